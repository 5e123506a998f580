//! The dashboard's refusals and its one write, over real HTTP.

use observe_core::{Config, Dashboard, History, Store};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::support::eventful;

struct Site {
    project: TempDir,
    address: String,
    token: String,
    run: String,
    server: JoinHandle<std::io::Result<()>>,
}

impl Site {
    async fn start() -> Self {
        let project = tempfile::tempdir().unwrap();
        let run = eventful(project.path().to_str().unwrap(), 0);
        Store::new(project.path()).append(&run).unwrap();
        let dashboard =
            Dashboard::bind(History::new([project.path()], Config::default()), 0).await.unwrap();
        let url = dashboard.url();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?").unwrap();
        assert!(address.starts_with("127.0.0.1:"));
        let site = Self {
            project,
            address: address.into(),
            token: token.into(),
            run: run.id.as_str().into(),
            server: tokio::spawn(dashboard.serve()),
        };
        assert_eq!(site.send("GET /api/summary", &site.token, &site.address, None).await.0, 200);
        site
    }

    async fn send(
        &self,
        request: &str,
        query: &str,
        host: &str,
        origin: Option<&str>,
    ) -> (u16, String) {
        let origin = origin.map(|origin| format!("Origin: {origin}\r\n")).unwrap_or_default();
        let mut stream = TcpStream::connect(&self.address).await.unwrap();
        stream.write_all(format!("{request}?{query} HTTP/1.1\r\nHost: {host}\r\n{origin}Connection: close\r\n\r\n").as_bytes()).await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        (reply[9..12].parse().unwrap(), reply)
    }
}

#[tokio::test]
async fn a_foreign_host_a_foreign_origin_or_no_token_is_refused() {
    let site = Site::start().await;
    let (own_origin, rebound) = (
        format!("http://{}", site.address),
        site.address.replace("127.0.0.1", "127.0.0.1.example"),
    );
    let wrong_token = format!("token={}", "0".repeat(32));
    for request in [
        "GET /".into(),
        "GET /api/summary".into(),
        format!("GET /api/runs/{}", site.run),
        format!("POST /api/runs/{}/skills/1", site.run),
    ] {
        for (query, host, origin) in [
            (&*site.token, &*rebound, &*format!("http://{rebound}")),
            (&site.token, &site.address, "http://other.example"),
            (&site.token, &site.address, "null"),
            ("", &site.address, &own_origin),
            ("token=", &site.address, &own_origin),
            (&wrong_token, &site.address, &own_origin),
        ] {
            let (status, reply) = site.send(&request, query, host, Some(origin)).await;
            assert_eq!(status, 403, "{request} {query} {host} {origin}");
            assert!(!reply.contains("cart"));
        }
    }
    let create = format!("POST /api/runs/{}/skills/1", site.run);
    assert_eq!(site.send(&create, &site.token, &site.address, None).await.0, 403);
    assert!(!site.project.path().join(".agents").exists());
    assert_eq!(site.send(&create, &site.token, &site.address, Some(&own_origin)).await.0, 201);
    assert!(site.project.path().join(".agents/skills/verify-before-done/SKILL.md").exists());
}

#[tokio::test]
async fn only_listed_assets_are_served_and_all_under_a_strict_policy() {
    let site = Site::start().await;
    let create_by_get = format!("/api/runs/{}/skills/1", site.run);
    for (path, expected) in [
        ("/", 200),
        ("/assets/main.js", 200),
        ("/assets/tsconfig.json", 404),
        ("/assets/../task-runs.jsonl", 404),
        (&create_by_get, 404),
    ] {
        let (status, reply) =
            site.send(&format!("GET {path}"), &site.token, &site.address, None).await;
        assert_eq!(status, expected, "{path}");
        assert!(reply.contains("content-security-policy: default-src 'none'; script-src 'self';"));
    }
}

#[tokio::test]
async fn a_refresh_with_nothing_new_sends_nothing_and_dropping_stops_the_server() {
    let site = Site::start().await;
    let query = format!("{}&revision=1", site.token);
    assert_eq!(site.send("GET /api/summary", &query, &site.address, None).await.0, 204);
    Store::new(site.project.path()).append(&eventful("/other", 5)).unwrap();
    assert_eq!(site.send("GET /api/summary", &query, &site.address, None).await.0, 200);

    site.server.abort();
    let _ = site.server.await;
    assert!(TcpStream::connect(&site.address).await.is_err());
}
