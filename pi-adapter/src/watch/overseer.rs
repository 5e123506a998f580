//! The lookout, reading a background process that has a watch. Here it never kills.

use std::time::Duration;

use lookout_core::{Alarm, Config, Report, supervise};
use watch_core::{Notice, ProcessInfo, Session, tools};

use crate::context::Context;

const LOOK_AT_SWITCH_EVERY: Duration = Duration::from_secs(1);

/// Reads `process` while it is watched, and gives the one warning that it may earn.
pub async fn oversee(
    context: &Context,
    session: &Session,
    process: &ProcessInfo,
    goal: String,
) -> Option<Notice> {
    let (chosen, id) = (context.lookout.borrow().clone()?, process.id);
    let mut config = Config::default();
    (config.purpose, config.redactor) =
        (Some(goal), session.redactor_for(id, chosen.redactor.clone()));
    let (feed, mut supervision) =
        supervise(&context.host, &*chosen.judge, &process.command, &config);
    let mut tap = std::pin::pin!(session.tap(id, move |stream, bytes| feed.output(stream, bytes)));
    let notice = loop {
        let alarm = tokio::select! {
            biased;
            () = &mut tap => return None,
            alarm = supervision.next() => alarm,
            () = context.host.clock().sleep_until(context.host.now() + LOOK_AT_SWITCH_EVERY) => {
                // `/lookout off` also covers the processes that are running.
                context.lookout.borrow().as_ref()?;
                continue;
            }
        };
        if let Alarm::Stop(notice) | Alarm::Report(Report::Suspect(notice)) = alarm {
            break notice;
        }
    };
    let evidence = notice.evidence.lines().collect::<Vec<_>>().join("\n");
    Some(tools::suspected(process, &notice.verdict.reason.unwrap_or_default(), &evidence))
}
