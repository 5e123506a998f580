//! The three tools and two commands: names, schemas, arguments and texts.
//!
//! Register [`specs`], add [`GUIDANCE`] to the prompt, and pass each call to [`call`].

mod json;
mod specs;
mod text;

use std::sync::Arc;

use host_core::args::Args;
use serde_json::{Value, json};
use text_core::phrase::count;

pub use host_core::{Reply, ToolSpec};
pub(crate) use json::{journal_entry, last_entries, mark_lost, record_from_entry};
pub use specs::{GUIDANCE, specs};
pub(crate) use text::notice;
pub use text::{NOTICE_KIND, cancel_command, status_command, widget};

use crate::{ArgumentError, Error, MonitorId, Session, Spec, Started, Tools};

const MAX_ID_CHARS: usize = 100;
const MAX_REASON_CHARS: usize = 300;

/// Runs the tool `name`. A monitor that it starts queries through `tools`. An error displays as
/// the text for the model.
pub async fn call(
    session: &Session,
    tools: Arc<dyn Tools>,
    name: &str,
    arguments: &Value,
) -> Result<Reply, Error> {
    match name {
        "monitor_start" => Ok(started(&session.start(Spec::from_json(arguments)?, tools).await?)),
        "monitor_status" => {
            let id = Args::new(arguments, "", &["monitorId"])?.text("monitorId", MAX_ID_CHARS)?;
            status(session, id.map(str::trim).filter(|id| !id.is_empty()))
        }
        "monitor_cancel" => {
            let args = Args::new(arguments, "", &["monitorId", "reason"])?;
            let reason = args.text("reason", MAX_REASON_CHARS)?.unwrap_or("cancelled by the agent");
            cancel(session, args.filled("monitorId", MAX_ID_CHARS)?.trim(), reason)
        }
        _ => Err(ArgumentError::new(name, "there is no such tool").into()),
    }
}

fn started(Started { record, reused }: &Started) -> Reply {
    let message = match (reused, record.options.can_complete()) {
        (_, false) => {
            "timeoutSeconds is too short for the stability that you ask for, so this can only time out. Cancel it and start another."
        }
        (true, _) => {
            "The same monitor is running already. End your turn or do other work: you will be woken."
        }
        (false, _) => {
            "End your turn or do other work: you will be woken. Do not poll monitor_status."
        }
    };
    let (id, options) = (record.id.to_string(), record.options.to_json());
    let text = json!({
        "started": true,
        "reused": reused,
        "monitorId": id,
        "status": "running",
        "tool": record.tool,
        "intervalSeconds": options["intervalSeconds"],
        "timeoutSeconds": options["timeoutSeconds"],
        "consecutiveMatches": options["consecutiveMatches"],
        "stableForSeconds": options["stableForSeconds"],
        "description": record.description,
        "message": message,
    });
    Reply::new(text.to_string(), json!({"recordId": id, "status": "running", "reused": reused}))
}

fn status(session: &Session, id: Option<&str>) -> Result<Reply, Error> {
    let mut records: Vec<_> =
        session.records().iter().map(json::record).chain(session.recalled()).collect();
    records.retain(|record| id.is_none_or(|id| record["id"] == id));
    let text = match id {
        Some(id) => records.first().ok_or_else(|| Error::UnknownMonitor(id.into()))?.to_string(),
        None => json!(records).to_string(),
    };
    Ok(Reply::new(text, json!({"count": records.len(), "records": records})))
}

fn cancel(session: &Session, id: &str, reason: &str) -> Result<Reply, Error> {
    if id == "all" {
        let running = session.running();
        let cancelled = running
            .iter()
            .filter(|record| session.cancel(&record.id, reason).unwrap_or(false))
            .count();
        let text = format!("Cancelled {}.", count(cancelled as u64, "monitor", "monitors"));
        return Ok(Reply::new(text, json!({"cancelledCount": cancelled})));
    }
    let cancelled = session.cancel(&MonitorId::from(id), reason)?;
    let text =
        if cancelled { format!("Cancelled {id}.") } else { format!("{id} had ended already.") };
    Ok(Reply::new(text, json!({"monitorId": id, "cancelled": cancelled})))
}
