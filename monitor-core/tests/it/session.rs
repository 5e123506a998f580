use std::sync::Arc;
use std::time::Duration;

use monitor_core::host_core::Clock;
use monitor_core::{Config, MonitorId, Outbox, QueryError, Session, Time, ToolResult, tools};
use serde_json::{Value, json};

use crate::harness::{Scripted, fake_token, seconds, status, until_done};

pub struct Agent {
    pub session: Session,
    pub outbox: Outbox,
    tool: Arc<Scripted>,
}

pub fn with_session(tool: &Arc<Scripted>, test: impl AsyncFnOnce(&Agent)) {
    let outbox = Outbox::new();
    let (session, driver) = Session::new(&tool.sim.host(), &outbox, Config::default());
    let agent = Agent { session, outbox, tool: tool.clone() };
    tool.sim.block_on(futures_lite::future::zip(driver, async {
        test(&agent).await;
        agent.session.shutdown().await;
    }));
}

impl Agent {
    async fn call(&self, name: &str, arguments: Value) -> Result<tools::Reply, String> {
        tools::call(&self.session, self.tool.clone(), name, &arguments)
            .await
            .map_err(|error| error.to_string())
    }

    pub async fn start(&self, arguments: Value) -> MonitorId {
        self.call("monitor_start", arguments).await.unwrap().details["recordId"]
            .as_str()
            .unwrap()
            .into()
    }

    pub async fn pause(&self, length: Duration) {
        self.tool.sim.sleep_until(self.tool.sim.now() + length).await;
    }
}

fn job(number: u32) -> Value {
    until_done(json!({"args": {"id": number}}))
}

#[test]
fn a_download_shows_its_progress() {
    let progress =
        r#"{"status": "busy", "downloaded": 530, "totalBytes": 1000, "speed": "1.2MB/s"}"#;
    let [progress, no_fields] = [progress, "half-written {"].map(|text| Ok(ToolResult::text(text)));
    let failure = Err(QueryError::Failed("gone".into()));
    let tool = Scripted::new([progress.clone(), no_fields, progress, failure, status("done")]);
    with_session(&tool, async |agent| {
        agent
            .start(json!({
                "tool": "read",
                "args": {"path": "/tmp/progress.json"},
                "condition": {"field": "status", "equals": "done"},
                "display": [
                    {"field": "downloaded", "label": "progress", "totalField": "totalBytes"},
                    {"field": "speed", "label": "speed"},
                ],
            }))
            .await;
        let mut widgets = Vec::new();
        for _ in 0..5 {
            agent.pause(seconds(5)).await;
            widgets.extend(tools::widget(&agent.session));
        }
        assert_eq!(
            widgets,
            [
                "● read · running · 1 query · 5s of 2m · status=\"busy\" · progress=530/1000 · speed=1.2MB/s",
                "● read · running · 2 queries · 10s of 2m · status absent",
                "● read · running · 3 queries · 15s of 2m · status=\"busy\" · progress=530/1000 · speed=1.2MB/s",
                "! read · running · 4 queries · 20s of 2m · 1 of 4 failures",
            ]
        );
    });
}

#[test]
fn what_the_model_and_the_user_read() {
    let tool =
        Scripted::new([Ok(ToolResult::json(json!({"status": "done", "log": fake_token()})))]);
    let mut texts = Vec::new();
    with_session(&tool, async |agent| {
        let arguments = until_done(json!({
            "args": {"job": "nightly-7", "auth": fake_token()}, "description": "The nightly job",
            "intervalSeconds": 40, "consecutiveMatches": 3, "stableForSeconds": 120, "timeoutSeconds": 600,
        }));
        texts.push(agent.call("monitor_start", arguments).await.unwrap().text);
        agent.pause(seconds(50)).await;
        texts.push(tools::status_command(&agent.session, ""));
        agent.session.idle(Time::ZERO).await;
        let notice = agent.outbox.take().unwrap().notices.remove(0);
        texts.extend([notice.summary, notice.text, notice.details.to_string()]);
        texts.push(agent.call("monitor_status", json!({})).await.unwrap().text);
        let journal = json!(agent.session.take_journal()).to_string();
        assert!(!journal.contains("nightly-7"));
        texts.push(journal);
    });
    assert!(!texts.concat().contains(&fake_token()));
    insta::assert_snapshot!(texts.join("\n\n"));
}

#[test]
fn the_same_monitor_is_reused_and_a_sixth_refused() {
    with_session(&Scripted::new([status("busy")]), async |agent| {
        let first = agent.start(until_done(json!({"args": {"a": 1, "b": [2]}}))).await;
        for number in 0..4 {
            agent.start(job(number)).await;
        }
        let same = until_done(
            json!({"args": {"b": [2.0], "a": 1}, "intervalSeconds": 5, "description": "again"}),
        );
        let details = agent.call("monitor_start", same).await.unwrap().details;
        assert_eq!(
            details,
            json!({"recordId": first.to_string(), "status": "running", "reused": true})
        );
        for change in [json!({"maxRetries": 1}), json!({"display": [{"field": "a"}]})] {
            let mut different = until_done(change);
            different["args"] = json!({"id": 0});
            assert!(
                agent
                    .call("monitor_start", different)
                    .await
                    .unwrap_err()
                    .starts_with("5 monitors are running")
            );
        }
    });
}

#[test]
fn a_refused_tool_is_never_called() {
    let tool = Scripted::new([status("done")]);
    with_session(&tool, async |agent| {
        let refusal = agent
            .call("monitor_start", until_done(json!({"tool": "deleteUser"})))
            .await
            .unwrap_err();
        assert!(refusal.starts_with("deleteUser cannot be monitored: \"delete\""), "{refusal}");
        agent.pause(seconds(60)).await;
    });
    assert!(tool.start_times().is_empty());
}

#[test]
fn cancelling_and_the_history_of_ten() {
    with_session(&Scripted::new([status("busy")]), async |agent| {
        for number in 0..12 {
            let id = agent.start(job(number)).await;
            assert_eq!(tools::cancel_command(&agent.session, ""), format!("Cancelled {id}."));
        }
        let ids = [agent.start(job(1)).await, agent.start(job(2)).await];
        assert!(tools::cancel_command(&agent.session, "").starts_with("Name one"));
        let cancel = async |id: &str| {
            agent.call("monitor_cancel", json!({"monitorId": id})).await.map(|reply| reply.details)
        };
        assert_eq!(cancel("all").await, Ok(json!({"cancelledCount": 2})));
        assert_eq!(cancel(&ids[0].to_string()).await.unwrap()["cancelled"], false);
        assert!(cancel("mon_x").await.is_err());
        assert!(agent.session.records().len() == 10 && agent.outbox.is_empty());
    });
}

#[test]
fn an_interruption_is_silent_and_is_recalled_later() {
    let (tool, mut journal) = (Scripted::new([status("done"), status("busy")]), Vec::new());
    with_session(&tool, async |agent| {
        agent.start(job(1)).await;
        agent.pause(seconds(1)).await;
        agent.start(job(2)).await;
        assert!(!agent.outbox.is_empty());
        agent.session.interrupt("branch switch");
        assert!(agent.outbox.is_empty() && !agent.session.is_waiting(Time::ZERO));
        agent.start(job(3)).await;
        journal = agent.session.take_journal();
    });
    with_session(&tool, async |agent| {
        journal.extend([json!(7), json!({"version": 2, "monitorId": "newer"})]);
        assert_eq!(agent.session.recall(&journal).len(), 1);
        assert_eq!(agent.session.take_journal()[0]["status"], "interrupted");
        let records =
            agent.call("monitor_status", json!({})).await.unwrap().details["records"].take();
        let causes: Vec<_> = records
            .as_array()
            .unwrap()
            .iter()
            .map(|record| record["interruptedBy"].as_str())
            .collect();
        assert_eq!(causes, [Some("restart"), Some("branch switch"), None]);
        assert!(agent.session.running().is_empty());
    });
}

#[test]
fn the_prompt_stays_within_its_budget() {
    let size = |spec: &tools::ToolSpec| {
        json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters})
            .to_string()
            .len()
    };
    let total = tools::specs().iter().map(size).sum::<usize>() + tools::GUIDANCE.len();
    assert!(total <= 2700, "{total}");
}
