//! Going on with the waits that an earlier deck of this conversation has saved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_lite::future;
use host_core::{Command, Time, millis};
use sentinel_core::Level;
use serde_json::{Value, json};
use text_core::phrase::span;
use watch_core::Target;
use watch_core::tools::Request;

use super::core::Core;
use super::polls::Polls;
use crate::store::{self, Claim, Record, Stage, Unreadable};
use crate::{Engine, Event, Outcome};

/// How often a wait that another deck runs is tried for.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A deck that is just ending lets go sooner than this.
const TELL_AFTER_TRIES: u32 = 2;

/// What one look through the store has to tell the user.
#[derive(Default)]
struct Found {
    resumed: Vec<String>,
    interrupted: Vec<String>,
    elsewhere: Vec<String>,
}

impl Core {
    /// Notes which waits are saved, before the agent can make any with the same id.
    pub fn find_saved(&self) {
        let Some(store) = self.state.lock().saved.store.clone() else { return };
        store.sweep(self.host.clock().wall());
        let records = store.files().into_iter().filter_map(|path| store::read(&path).ok());
        let found: Vec<_> = records.map(|record| record.wait()).collect();
        found.iter().filter_map(|wait| wait.1.parse().ok()).for_each(|id| self.watches.reserve(id));
        self.state.lock().saved.found = found;
    }

    /// Resumes the saved waits: at the start, on another branch, and when another deck lets go.
    pub async fn keep_resuming(self: &Arc<Self>) {
        let mut passed_over = BTreeSet::new();
        let mut tries = 0;
        loop {
            let rescans = self.state.lock().saved.rescans;
            let found = self.resume_saved(&mut passed_over).await;
            self.state.update(|state| state.saved.found.clear());
            tries = if found.elsewhere.is_empty() { 0 } else { tries + 1 };
            self.tell(&found, tries == TELL_AFTER_TRIES);
            let again = if tries > 0 { self.host.now() + RETRY_AFTER } else { Time::NEVER };
            self.host.until(again, self.state.when(|state| state.saved.rescans != rescans)).await;
        }
    }

    /// Resolves when the saved waits have been resumed, and each has had its first look.
    pub async fn caught_up(&self) {
        self.state.when(|state| state.saved.found.is_empty()).await;
        future::zip(self.watches.caught_up(), self.monitors.caught_up()).await;
    }

    fn tell(&self, found: &Found, with_elsewhere: bool) {
        let tell = |level, names: &[String], what: &str| {
            if !names.is_empty() {
                self.notify(level, format!("{what}: {}.", names.join(", ")));
            }
        };
        tell(Level::Info, &found.resumed, "Resumed");
        tell(Level::Warning, &found.interrupted, "Could not be resumed, and the agent is told");
        if with_elsewhere {
            tell(Level::Info, &found.elsewhere, "Left to another window of this session");
        }
    }

    async fn resume_saved(self: &Arc<Self>, passed_over: &mut BTreeSet<PathBuf>) -> Found {
        let mut found = Found::default();
        let files = self.state.lock().saved.store.as_ref().map(store::Store::files);
        for path in files.unwrap_or_default() {
            let is_skipped = {
                let saved = &self.state.lock().saved;
                saved.is_frozen || saved.has_file(&path) || passed_over.contains(&path)
            };
            if !is_skipped && let Err(problem) = self.resume_file(&path, &mut found).await {
                let text = format!("The wait in {} is not resumed: {problem}.", path.display());
                self.notify(Level::Warning, text);
                passed_over.insert(path);
            }
        }
        found
    }

    async fn resume_file(self: &Arc<Self>, path: &Path, found: &mut Found) -> Result<(), String> {
        let read = || match store::read(path) {
            Ok(record) => Ok(Some(record)),
            Err(Unreadable::Gone) => Ok(None),
            Err(problem) => Err(problem.to_string()),
        };
        let Some(record) = read()? else { return Ok(()) };
        if !self.belongs_here(&record).await {
            return Ok(());
        }
        let Some(claim) = Claim::take(path).map_err(|error| error.to_string())? else {
            found.elsewhere.push(record.name());
            return Ok(());
        };
        // Its last owner may have moved it on meanwhile.
        match read()? {
            Some(record) => self.resume(claim, record, found).await,
            None => claim.remove(),
        }
        Ok(())
    }

    async fn belongs_here(&self, record: &Record) -> bool {
        let ours = self.state.lock().saved.transcript.clone();
        let real = |path: &Option<String>| std::fs::canonicalize(path.as_ref()?).ok();
        // A transcript that is no longer where it was has been moved, not copied.
        let is_copy = real(&record.transcript).is_some_and(|its| real(&ours) != Some(its));
        if is_copy || !self.is_on(record.engine) {
            return false;
        }
        match &record.position {
            Some(position) => self.harness.is_on_branch(position).await,
            None => true,
        }
    }

    async fn resume(self: &Arc<Self>, claim: Claim, mut record: Record, found: &mut Found) {
        let created_at =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(record.created_at));
        let created_at = created_at.unwrap_or(SystemTime::UNIX_EPOCH);
        let age = self.host.clock().wall().duration_since(created_at).unwrap_or_default();
        let resumed = match &record.stage {
            Stage::Ended { delivery, .. } => {
                if let Some(delivery) = delivery
                    && self.harness.has_received(delivery).await
                {
                    return claim.remove();
                }
                self.post_again(&record);
                return self.hold_saved(claim, record);
            }
            Stage::Following { process } => Err(format!(
                "its process, {process}, ended with the session, so the outcome is unknown. Check the \
                 state yourself, and start it again if need be"
            )),
            Stage::Calling { tool, timeout_ms } => {
                Err(start_again(tool, Duration::from_millis(*timeout_ms).checked_sub(age)))
            }
            Stage::Polling { is_refused: true, .. } => {
                Err(format!("its last query was refused or failed. {CHECK_YOURSELF}"))
            }
            Stage::Polling { arguments, script, .. } => {
                let going_on = async {
                    match record.engine {
                        Engine::Watch => {
                            self.resume_watch(&record.id, created_at, arguments, script).await
                        }
                        _ => self.resume_monitor(&record.id, created_at, arguments, script).await,
                    }
                };
                let id = self.guard(record.engine, going_on).await;
                let id = id.unwrap_or_else(|| Err(self.why_off(record.engine)));
                id.map_err(|cause| format!("{cause}. {CHECK_YOURSELF}"))
            }
        };
        match resumed {
            Ok(id) => {
                record.id = id;
                found.resumed.push(record.name());
                self.sync_waits();
                if self.state.lock().has_prompted {
                    self.feed(Event::Outlasted(record.wait()));
                }
            }
            Err(cause) => {
                found.interrupted.push(record.name());
                self.post_interruption(&record, &cause, age);
            }
        }
        self.hold_saved(claim, record);
    }

    /// Gives its id, which is a new one if the old is taken.
    async fn resume_watch(
        &self,
        id: &str,
        created_at: SystemTime,
        arguments: &Value,
        script: &Option<String>,
    ) -> Result<String, String> {
        let request = Request::from_json("watch_create", arguments).map_err(|it| it.to_string())?;
        let (Request::WatchCreate(spec, mut target), Ok(id)) = (request, id.parse()) else {
            return Err("its file is damaged".into());
        };
        match &mut target {
            Target::Poll(poll) => {
                self.refuse_if_withheld().await.map_err(|it| it.to_string())?;
                self.not_denied("bash", &json!({"command": poll.command.to_string()}))?;
                if let Some(script) = script {
                    poll.command = Command::shell(script);
                }
            }
            Target::Probe(probing) => {
                self.expand_home(&mut probing.probe);
                self.may_probe(&probing.probe, spec.tests_content()).await?;
                self.not_denied(monitor_core::PROBE, &probing.probe.to_json())?;
            }
            _ => return Err("its file is damaged".into()),
        }
        let watch = self.watches.resume(id, created_at, spec, target);
        watch.map(|watch| watch.id.to_string()).map_err(|error| error.to_string())
    }

    async fn resume_monitor(
        self: &Arc<Self>,
        id: &str,
        created_at: SystemTime,
        arguments: &Value,
        script: &Option<String>,
    ) -> Result<String, String> {
        let spec = monitor_core::Spec::from_json(arguments).map_err(|it| it.to_string())?;
        let polls = Arc::new(Polls::resumed(self, script.clone()));
        match self.monitors.resume(id.into(), created_at, spec, polls).await {
            Ok(started) if started.reused => {
                Err(format!("monitor {} does the same, and goes on", started.record.id))
            }
            Ok(started) => Ok(started.record.id.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }

    fn post_again(&self, record: &Record) {
        if let Stage::Ended { outcome_id, summary, text, details, delivery } = record.stage.clone()
        {
            let outcome =
                Outcome { id: outcome_id, wait: Some(record.wait()), summary, text, details };
            self.feed(Event::Reposted { outcome, delivery });
        }
    }

    fn post_interruption(&self, record: &Record, cause: &str, age: Duration) {
        let reason = self.clean(cause);
        let text = format!("The {} was interrupted and is not resumed: {reason}.", record.name());
        let details = match record.engine {
            Engine::Watch => json!({
                "watchId": record.id,
                "goal": record.label,
                "outcome": "error",
                "reason": reason,
                "observation": {},
                "tail": "",
                "elapsedMs": millis(age),
            }),
            _ => {
                json!({"monitorId": record.id, "status": "interrupted", "durationMs": millis(age)})
            }
        };
        self.state.update(|state| {
            let id = state.supervisor.next_outcome_id(self.now());
            let mut outcome = Outcome::new(id, Some(record.wait()), self.clean(text));
            outcome.summary = format!("○ interrupted · {}", record.name());
            outcome.details = details;
            state.supervisor.handle(self.now(), Event::Posted(outcome));
        });
    }
}

const CHECK_YOURSELF: &str = "Check the state yourself, and wait again if need be";

fn start_again(tool: &str, time_left: Option<Duration>) -> String {
    const SHORTEST_SECONDS: u64 = 5;
    match time_left {
        Some(left) => format!(
            "only you can call {tool} after a restart. If you still need it, call monitor_start again \
             with the same arguments, and timeoutSeconds {} for the {} that were left",
            left.as_secs().max(SHORTEST_SECONDS),
            span(left),
        ),
        None => {
            format!("its deadline has passed meanwhile. Call {tool} once yourself, for a last look")
        }
    }
}
