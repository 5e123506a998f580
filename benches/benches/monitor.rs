//! Figures for the monitor engine.

mod support;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use host_core::sim::Sim;
use monitor_core::{
    Config, Grant, Outbox, Query, QueryError, Refusal, Session, Spec, Status, Time, ToolResult,
    Tools, async_trait,
};
use serde_json::{Value, json};
use support::{peak_mb, report, report_ratio, side_by_side};

const WEEK_SECONDS: u64 = 604_800;

struct NeverDone;

#[async_trait]
impl Tools for NeverDone {
    async fn admit(&self, _: &str, _: &Value) -> Result<Grant, Refusal> {
        Ok(Grant::ReadOnlyHint)
    }

    async fn call(&self, _: Query<'_>) -> Result<ToolResult, QueryError> {
        Ok(ToolResult::text(r#"{"status": "running", "done": 530, "total": 1000}"#))
    }
}

fn main() {
    monitor(WEEK_SECONDS / 10, 2);
    let small = peak_mb("self").unwrap_or(f64::NAN);
    let times =
        side_by_side(5, || _ = monitor(WEEK_SECONDS, 2), || _ = monitor(WEEK_SECONDS / 10, 2));
    let large = peak_mb("self").unwrap_or(f64::NAN);
    report_ratio("seven simulated days at 2 s against a tenth of that", times, 12.0);
    report(
        &format!("their peak memory ({large:.1} against {small:.1} MB)"),
        large / small,
        "×",
        1.1,
    );

    let (slow, fast) = (monitor(WEEK_SECONDS, 300), monitor(WEEK_SECONDS / 150, 2));
    report(
        &format!("wake-ups per query, 300 s apart against 2 s ({slow:.2} against {fast:.2})"),
        slow / fast,
        "×",
        1.0,
    );
}

/// Runs one monitor to its timeout, and gives how often the session was polled for each query.
fn monitor(timeout: u64, interval: u64) -> f64 {
    let spec = json!({
        "tool": "job_status", "condition": {"field": "status", "equals": "done"},
        "intervalSeconds": interval, "timeoutSeconds": timeout,
        "display": [{"field": "done", "totalField": "total"}],
    });
    let (sim, mut wake_ups) = (Sim::new(), 0_u32);
    let (session, driver) = Session::new(&sim.host(), &Outbox::new(), Config::default());
    let mut driver = pin!(driver);
    let counted = poll_fn(|context| {
        wake_ups += 1;
        driver.as_mut().poll(context)
    });
    sim.block_on(futures_lite::future::or(counted, async {
        session.start(Spec::from_json(&spec).unwrap(), Arc::new(NeverDone)).await.unwrap();
        session.idle(Time::ZERO).await;
    }));
    let outcome = session.records().remove(0).outcome.unwrap();
    assert_eq!((outcome.status, outcome.progress.attempts), (Status::TimedOut, timeout / interval));
    f64::from(wake_ups) / outcome.progress.attempts as f64
}
