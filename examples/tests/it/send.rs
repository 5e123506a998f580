//! Every driver's future can move to another thread, as a multi-threaded runtime requires.

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::zip;
use host_core::sim::{Script, Sim};
use host_core::{Command, Exit, Host};
use lookout_core::{Alarm, BuiltIn, Stream};
use sentinel_core::{Check, Decision, Disk, Project, Writes};
use serde_json::json;
use watch_core::{Field, Outbox, Poll};

/// Makes the future here and runs it on another thread.
fn elsewhere<F>(work: impl FnOnce(Host) -> F) -> F::Output
where
    F: Future<Output: Send> + Send + 'static,
{
    let sim = Sim::new();
    sim.on("status", Script::new().stdout(r#"{"ready": true}"#).exit(0));
    let work = work(sim.host());
    std::thread::spawn(move || sim.block_on(work)).join().unwrap()
}

#[test]
fn the_lookout() {
    elsewhere(|host| async move {
        let (config, mut events) = (lookout_core::Config::default(), Vec::new());
        let command = Command::shell("status");
        let keep = |event| {
            events.push(event);
            async {}
        };
        let outcome = lookout_core::run(&host, &BuiltIn, &command, &config, keep).await.unwrap();
        assert_eq!((outcome, events.len()), (lookout_core::Outcome::Exited(Exit::Code(0)), 1));

        let (feed, mut supervision) = lookout_core::supervise(&host, &BuiltIn, "make", &config);
        feed.output(Stream::Stdout, b"compiling\n");
        let minute = host.now() + Duration::from_secs(60);
        assert_eq!(host.until(minute, supervision.next()).await, None::<Alarm>);
    });
}

#[test]
fn watches() {
    elsewhere(|host| async move {
        let (config, command) = (watch_core::Config::default(), Command::shell("status"));
        let ends = Field::new("exitCode").unwrap().equals(0);
        let spec = watch_core::Spec::new("it ends", ends, Duration::from_secs(60));
        let mut child = host.spawn(&command).await.unwrap();
        let followed = watch_core::follow(&host, spec.clone(), &mut *child, &config).await.unwrap();
        let polled = watch_core::run(&host, spec, Poll::new(command), &config).await.unwrap();
        assert_eq!([followed.status, polled.status], [watch_core::Status::Success; 2]);

        let (session, driver) = watch_core::Session::new(&host, &Outbox::new(), config);
        let agent = async {
            let args = json!({"cmd": "status"});
            let reply = watch_core::tools::call(&session, "process_start", &args).await.unwrap();
            assert_eq!(reply.details["process"]["id"], "p1");
            session.shutdown().await;
        };
        zip(driver, agent).await;
    });
}

#[test]
fn monitors() {
    elsewhere(|host| async move {
        let ready = json!({"field": "ready", "equals": true});
        let args = json!({"tool": "bash", "args": {"command": "status"}, "condition": ready});
        let (shell, config) = (monitor_core::Shell::new(&host), monitor_core::Config::default());
        let spec = monitor_core::Spec::from_json(&args).unwrap();
        let outcome = monitor_core::run(&host, &shell, spec, &config).await.unwrap();
        assert_eq!(outcome.status, monitor_core::Status::Completed);

        let outbox = Outbox::new();
        let (session, driver) = monitor_core::Session::new(&host, &outbox, config);
        let agent = async {
            let shell = Arc::new(shell);
            monitor_core::tools::call(&session, shell, "monitor_start", &args).await.unwrap();
            outbox.due(&host).await;
            assert!(outbox.take().unwrap().text().contains("completed"));
            session.shutdown().await;
        };
        zip(driver, agent).await;
    });
}

#[test]
fn the_gate() {
    let outcome = elsewhere(|host| async move {
        let checks = vec![Check::new("status", "status")];
        sentinel_core::run(&host, "/app".as_ref(), checks, &Default::default()).await
    });
    assert_eq!(outcome.status, sentinel_core::Status::Passed);
}

/// On the real host, since the disk works on threads that the simulation cannot wait for.
#[tokio::test]
async fn the_sentinel_whose_driver_ends_at_shutdown() {
    let (root, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let disk = Disk::new(Project::open(&root, &state).unwrap(), "one", Default::default());
    let (session, driver) = sentinel_core::Session::new(&Host::real(), disk, |_| {});
    let driver = tokio::spawn(driver);
    let agent = tokio::spawn(async move {
        session.configure(Default::default());
        session.prompt("Look around");
        session.before_tool("call", Writes::Anything).await;
        session.after_tool("call", true).await;
        let reply = sentinel_core::tools::call(&session, &[], "sentinel_verify", &json!({})).await;
        assert_eq!(reply.unwrap().details["status"], "no_checks");
        assert_eq!(session.stopped(false).await.decision, Decision::Unchanged);
        session.settled().await;
        session.shutdown().await;
    });
    agent.await.unwrap();
    driver.await.unwrap();
}
