//! What Codex tells only its session file.

use std::fs::File;
use std::os::unix::fs::FileExt;

use memchr::memmem;
use serde_json::Value;
use supervisor_core::per_hook::Ran;

const FIRST_WINDOW: u64 = 64 << 10;
/// A command's record is written just before its hook, and that of a turn as the turn begins.
const COMMAND_WINDOW: u64 = 4 << 20;
const TURN_WINDOW: u64 = 256 << 20;
/// From this length on, an output may have been cut.
const KEPT_BYTES: usize = 30_000;

/// How the command of the call `id` ended.
pub(super) fn ran(payload: &Value, id: &str) -> Option<Ran> {
    let is_it = |record: &Value| {
        let item = &record["payload"]["item"];
        item["type"] == "CommandExecution" && item["id"] == id
    };
    let record = last_record(payload, id, COMMAND_WINDOW, is_it)?;
    let item = &record["payload"]["item"];
    let output = item["aggregated_output"].as_str().filter(|output| output.len() < KEPT_BYTES)?;
    Some(Ran { code: item["exit_code"].as_i64()?.try_into().ok()?, output: output.to_owned() })
}

/// The settings of the present turn.
pub(super) fn turn_context(payload: &Value) -> Option<Value> {
    let is_it = |record: &Value| record["type"] == "turn_context";
    Some(last_record(payload, "\"turn_context\"", TURN_WINDOW, is_it)?["payload"].take())
}

/// Looks at the lines with `needle`, from the end of the file and at most `reach` bytes back.
fn last_record(
    payload: &Value,
    needle: &str,
    reach: u64,
    is_it: impl Fn(&Value) -> bool,
) -> Option<Value> {
    let file = File::open(payload["transcript_path"].as_str()?).ok()?;
    let length = file.metadata().ok()?.len();
    let widen = |window: &u64| (*window < length.min(reach)).then(|| window * 8);
    std::iter::successors(Some(FIRST_WINDOW), widen).find_map(|window| {
        let mut tail = vec![0; window.min(length).try_into().ok()?];
        file.read_exact_at(&mut tail, length.saturating_sub(window)).ok()?;
        let lines = tail.rsplit(|byte| *byte == b'\n');
        let candidates = lines.filter(|line| memmem::find(line, needle.as_bytes()).is_some());
        candidates.filter_map(|line| serde_json::from_slice(line).ok()).find(&is_it)
    })
}
