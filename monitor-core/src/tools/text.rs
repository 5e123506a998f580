//! The wake-up, the widget and the user's commands.

use std::time::Duration;

use host_core::millis;
use serde_json::json;
use text_core::clip_middle;
use text_core::phrase::{count, one_line, span};
use watch_core::Notice;

use crate::{Error, MonitorId, Outcome, Record, Session, Status, Time};

/// The [`Notice::kind`] of a monitor's wake-up.
pub const NOTICE_KIND: &str = "monitor";
const OBSERVED_CHARS: usize = 80;

/// One line for each running monitor.
pub fn widget(session: &Session) -> Vec<String> {
    session.running().iter().map(|record| line(record, session.now())).collect()
}

/// What `/monitor_status [id]` shows.
pub fn status_command(session: &Session, argument: &str) -> String {
    let wanted = argument.trim();
    let current = session.records().into_iter().map(|record| {
        let reason = record.outcome.as_ref().map(|outcome| format!("\n  {}", outcome.reason));
        (record.id.to_string(), line(&record, session.now()) + &reason.unwrap_or_default())
    });
    let earlier = session.recalled().into_iter().map(|record| {
        let text = |name: &str| one_line(record[name].as_str().unwrap_or_default());
        (
            text("id"),
            format!("○ {} · {}, before this session was loaded", text("tool"), text("status")),
        )
    });
    let shown = current.chain(earlier).filter(|(id, _)| wanted.is_empty() || id == wanted);
    let lines: Vec<_> = shown.map(|(id, text)| format!("{id} {text}")).collect();
    match (lines.is_empty(), wanted) {
        (false, _) => lines.join("\n"),
        (true, "") => "No monitors.".to_owned(),
        (true, id) => Error::UnknownMonitor(MonitorId::from(id)).to_string(),
    }
}

/// Does `/monitor_cancel [id|all]`, and says what it did. With no argument it acts only on a sole monitor.
pub fn cancel_command(session: &Session, argument: &str) -> String {
    let target = match (argument.trim(), &session.running()[..]) {
        ("", []) => return "No monitor is running.".to_owned(),
        ("", [only]) => only.id.to_string(),
        ("", several) => {
            let ids: Vec<_> = several.iter().map(|record| record.id.to_string()).collect();
            return format!("Name one, or \"all\": {}", ids.join(", "));
        }
        (target, _) => target.to_owned(),
    };
    super::cancel(session, &target, "cancelled by the user")
        .map_or_else(|error| error.to_string(), |reply| reply.text)
}

pub(crate) fn notice(record: &Record, outcome: &Outcome) -> Notice {
    let (id, status, elapsed) = (&record.id, outcome.status, span(outcome.elapsed));
    let queries = count(record.progress.attempts, "query", "queries");
    let summary = format!("{} {status} · {} · {elapsed}", badge(record), name(record));
    let text = format!(
        "Monitor {id} ({}) ended as {status} after {elapsed} and {queries}: {}.\nmonitor_status has the last result.",
        name(record),
        outcome.reason
    );
    Notice::new(NOTICE_KIND, summary, text).ending(id).details(json!({
        "monitorId": id.to_string(),
        "tool": record.tool,
        "status": status.to_string(),
        "durationMs": millis(outcome.elapsed),
        "attempts": record.progress.attempts,
    }))
}

fn line(record: &Record, now: Time) -> String {
    let (progress, options) = (&record.progress, &record.options);
    let elapsed = record.elapsed(now);
    let mut parts = vec![
        format!("{} {}", badge(record), name(record)),
        super::json::status(record),
        count(progress.attempts, "query", "queries"),
        format!("{} of {}", span(Duration::from_secs(elapsed.as_secs())), span(options.timeout)),
    ];
    parts.extend(progress.stability(options));
    if progress.consecutive_errors > 0 {
        parts.push(format!(
            "{} of {} failures",
            progress.consecutive_errors,
            options.max_retries.saturating_add(1)
        ));
    } else if let Some(observed) = &progress.observed {
        parts.push(clip_middle(&one_line(&observed.to_string()), OBSERVED_CHARS).into_owned());
    }
    parts.extend(progress.display.iter().map(ToString::to_string));
    parts.join(" · ")
}

fn name(record: &Record) -> &str {
    record.description.as_ref().unwrap_or(&record.tool)
}

fn badge(record: &Record) -> char {
    match record.outcome.as_ref().map(|outcome| outcome.status) {
        None if record.progress.consecutive_errors > 0 => '!',
        None => '●',
        Some(Status::Completed) => '✓',
        Some(Status::Failed) => '✗',
        Some(Status::TimedOut) => '◷',
        Some(Status::Cancelled | Status::Interrupted) => '○',
    }
}
