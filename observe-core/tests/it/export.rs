//! Runs as traces, on the simulated host. `scripts/check-collector` sends them to a real collector.

use std::time::Duration;

use observe_core::host_core::sim::Sim;
use observe_core::host_core::{HttpError, Response};
use observe_core::{ExportError, Exported, Exporter, Outcome, TaskRun};

use crate::support::{Task, eventful};

fn exporter() -> Exporter {
    Exporter::new("http://localhost:4318/").unwrap()
}

fn taken() -> Result<Response, HttpError> {
    Ok(Response::new(200, []))
}

/// Also gives the bodies that were sent, and the time that it took.
fn send(
    exporter: &Exporter,
    runs: &[TaskRun],
    replies: impl IntoIterator<Item = Result<Response, HttpError>>,
) -> (Result<Exported, ExportError>, Vec<Vec<u8>>, Duration) {
    let sim = Sim::new();
    replies.into_iter().for_each(|reply| sim.reply(Duration::ZERO, reply));
    let (host, started) = (sim.host(), sim.host().now());
    let result = sim.block_on(exporter.send(&host, &sim, runs, |_| {}));
    for request in sim.requests() {
        assert_eq!(request.url, "http://localhost:4318/v1/traces");
        assert_eq!(request.headers[0].1, "application/x-protobuf");
    }
    (result, sim.requests().into_iter().map(|it| it.body).collect(), host.now().since(started))
}

#[test]
fn a_run_gives_the_same_bytes_each_time_and_no_content_unless_asked() {
    let mut runs = [eventful("/work/shop", 0)];
    runs[0].prompt += " with PGPASSWORD=blue-heron";
    let (done, bodies, _) = send(&exporter(), &runs, [taken()]);
    assert_eq!(done.map(|it| (it.runs, it.spans)), Ok((1, 1 + 8 + 9)));
    assert_eq!(send(&exporter(), &runs, [taken()]).1, bodies);
    let text = String::from_utf8_lossy(&bodies[0]);
    assert_eq!(text.matches("execute_tool edit").count(), 4);
    assert!(!text.contains("cart") && !text.contains("exact text") && !text.contains("/work"));

    let mut with_content = exporter();
    with_content.with_content = true;
    let text = String::from_utf8_lossy(&send(&with_content, &runs, [taken()]).1[0]).into_owned();
    assert!(text.contains("Fix the cart total") && text.contains("Could not find the exact text"));
    assert!(!text.contains("blue-heron"));
}

#[test]
fn many_spans_go_in_batches_and_a_run_in_progress_waits() {
    let mut runs =
        [Task::new("Read").times(600, |task, _| task.read("a")).done(), eventful("/a", 1)];
    runs[1].outcome = Outcome::Running;
    let (done, bodies, _) = send(&exporter(), &runs, [taken(), taken(), taken()]);
    assert_eq!(
        (done.map(|it| (it.runs, it.spans, it.running)), bodies.len()),
        (Ok((1, 1202, 1)), 3)
    );
}

#[test]
fn only_what_the_protocol_allows_is_tried_again() {
    let runs = [eventful("/work/shop", 0)];
    let busy = Ok(Response::new(429, []).header("Retry-After", "7"));
    let (done, bodies, took) = send(&exporter(), &runs, [busy, taken()]);
    assert_eq!((done.unwrap().runs, bodies.len(), took.as_secs()), (1, 2, 7));

    let down = [502, 503, 504, 503].map(|status| Ok(Response::new(status, [])));
    let (done, bodies, took) = send(
        &exporter(),
        &runs,
        down.into_iter().chain([Err(HttpError::Transport("refused".into()))]),
    );
    assert_eq!((done, bodies.len()), (Err(ExportError::Unreachable("refused".into())), 5));
    assert!((7.5..9.5).contains(&took.as_secs_f64()), "{took:?}");

    let mut with_key = exporter();
    with_key.headers.push(("Authorization".into(), "Bearer blue-heron".into()));
    for status in [400, 401, 500] {
        let (done, bodies, _) =
            send(&with_key, &runs, [Ok(Response::new(status, "not blue-heron"))]);
        assert_eq!(
            (done, bodies.len()),
            (Err(ExportError::Refused(status, "not [REDACTED]".into())), 1)
        );
    }
}

#[test]
fn rejected_spans_are_reported_and_a_web_page_is_no_success() {
    let runs = [eventful("/work/shop", 0)];
    let partial = Response::new(200, *b"\x0a\x07\x08\x03\x12\x03old");
    let done = send(&exporter(), &runs, [Ok(partial)]).0.unwrap();
    assert_eq!((done.spans, done.rejected_spans, done.remark.as_deref()), (15, 3, Some("old")));
    let page = Response::new(200, "<html>").header("Content-Type", "text/html");
    assert_eq!(send(&exporter(), &runs, [Ok(page)]).0, Err(ExportError::NotACollector));
}
