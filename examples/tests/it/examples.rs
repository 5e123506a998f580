use crate::{example, prints};

#[test]
fn lookout_stops_the_suite() {
    let facts = ["test_1 ... ERROR", "The lookout stopped this command", "connection refused"];
    assert!(!prints(&mut example("lookout"), &facts).contains("test_120"));
}

#[test]
fn watch_follows_the_service_and_polls_its_export() {
    prints(&mut example("watch"), &["success", "the service listens", "success", r#"{"rows":42}"#]);
}

#[test]
fn monitor_sits_out_the_flap() {
    prints(&mut example("monitor"), &["completed after 4 queries and 1 flap"]);
}

#[test]
fn sentinel_sends_back_passes_and_rewinds() {
    let facts = ["To the agent:", "greet.sh", "To the user:", "Passed:", "again: echo hello\n"];
    prints(&mut example("sentinel"), &facts);
}

#[test]
fn observe_finds_the_change_after_the_check() {
    prints(&mut example("observe"), &["Add a greeting", "sh test.sh", "unverified-mutation"]);
}

#[test]
fn no_runtime_sees_the_ready_line() {
    prints(&mut example("no_runtime"), &["success", "Starting\nListening on :3000"]);
}

#[test]
fn lookout_and_gate_stop_send_back_and_pass_on_their_own_executor() {
    let facts = [
        "The lookout stopped",
        "Sent back:",
        "FAIL: no 42",
        "exit status 0",
        "Finished:",
        "Passed:",
    ];
    prints(&mut example("lookout_and_gate"), &facts);
}
