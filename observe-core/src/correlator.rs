//! Events in, a task run out.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use host_core::{Role, Roles};
use serde_json::Value;
use text_core::{Redacted, Redactor};

use crate::analysis::{self, Intent, Project, excerpt, short_hash};
use crate::{
    Check, CheckKind, EngineEvent, Entry, EntryKind, Event, Mutation, Outcome, Rule, RunId, Skill,
    Status, StopReason, TaskRun, Usage, Verdict, findings,
};

const MAX_ENTRIES: usize = 5000;
const MAX_OPEN_CALLS: usize = 10_000;
const MAX_EARLY_RESULTS: usize = 256;
const MAX_SKILLS: usize = 200;
const MAX_FILES_OF_A_CALL: usize = 100;
const PROMPT_CHARS: usize = 300;
const NAME_CHARS: usize = 100;

/// How runs are recorded and reviewed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Applied to all text before it enters a run.
    pub redactor: Redactor,
    /// Rules of your own, beside the built-in ones.
    pub rules: Vec<Arc<dyn Rule>>,
    /// What the host's tools do. The default knows the names in the sessions that can be imported.
    pub roles: Roles,
}

impl Default for Config {
    fn default() -> Self {
        Self { redactor: Redactor::default(), rules: Vec::new(), roles: usual_roles() }
    }
}

fn usual_roles() -> Roles {
    let file = |args: &Value| args["path"].as_str().or(args["file_path"].as_str()).map(Into::into);
    let edit = move |args: &Value| Some(Role::Edit(Vec::from_iter(file(args))));
    let roles = Roles::default().shell("shell", "command").shell("hypa_shell", "command");
    let roles = roles.tool("read", move |args| Some(file(args).map_or(Role::Search, Role::Read)));
    roles.tool("edit", edit).tool("write", edit)
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("rules", &self.rules.len()).finish_non_exhaustive()
    }
}

/// A call that has no result yet.
#[derive(Clone, Debug)]
struct OpenCall {
    /// Absent if the timeline is full.
    entry: Option<usize>,
    counted: bool,
    intent: Intent,
    /// What a scan has found before the result came.
    changed: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
struct Task {
    started: SystemTime,
    latest: SystemTime,
    timeline: Vec<Entry>,
    overflow: [u64; 3],
    turn: u32,
    stop: Option<StopReason>,
    model: Option<Redacted>,
    usage: Usage,
    open: HashMap<String, Vec<OpenCall>>,
    entry_of: HashMap<String, usize>,
    early_results: HashMap<String, (bool, String)>,
    /// The user's own words, bounded but not yet clipped to a preview.
    prompts: Vec<String>,
    invoked_skills: Vec<Redacted>,
}

/// Pairs the events of one session and turns each task into a [`TaskRun`]. It is pure: the same
/// events give the same runs.
#[derive(Clone, Debug)]
pub struct Correlator {
    session: String,
    project: Project,
    config: Config,
    skills: Vec<Skill>,
    task: Option<Task>,
}

impl Correlator {
    /// For `session`, working in the folder `project`.
    pub fn new(session: impl Into<String>, project: impl Into<String>, config: Config) -> Self {
        let project = Project::new(project.into(), config.redactor.clone());
        Self { session: session.into(), project, config, skills: Vec::new(), task: None }
    }

    /// Notes an event. The first one after a settle begins a task, unless it only loads a Skill.
    pub fn record(&mut self, now: SystemTime, event: Event) {
        if let Event::SkillLoaded(skill) = event {
            self.skills.retain(|known| known.name != skill.name);
            self.skills.extend((self.skills.len() < MAX_SKILLS).then_some(skill));
            return;
        }
        let task = self.task.get_or_insert_with(|| Task::new(now));
        task.latest = task.latest.max(now);
        task.record(&self.project, &self.config.roles, now, event);
    }

    /// The task so far, as if it settled now.
    pub fn peek(&self, now: SystemTime) -> Option<TaskRun> {
        Some(self.finish(self.task.clone()?, now))
    }

    /// Ends the task, if there is one, and forgets its Skills. Calls without a result are unanswered.
    pub fn settle(&mut self, now: SystemTime) -> Option<TaskRun> {
        let task = self.task.take()?;
        let run = self.finish(task, now);
        self.skills.clear();
        Some(run)
    }

    fn finish(&self, task: Task, now: SystemTime) -> TaskRun {
        let prompt = task
            .timeline
            .first()
            .filter(|entry| !matches!(entry.kind, EntryKind::Call | EntryKind::NestedCall));
        let prompt = prompt.map(|entry| entry.input.clone()).unwrap_or_default();
        let started_ms =
            task.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        let outcome = match task.stop {
            Some(StopReason::Aborted | StopReason::ToolUse) => Outcome::Aborted,
            Some(StopReason::Error(_)) => Outcome::Failed,
            _ => match analysis::outcome(&self.project.folder, &task.timeline) {
                // A result without its call: what that call did is lost.
                Outcome::Verified if !task.early_results.is_empty() => Outcome::Completed,
                outcome => outcome,
            },
        };
        let mut run = TaskRun {
            id: RunId(short_hash(&format!("{} {started_ms}", self.session), 16)),
            session: self.session.clone(),
            project: self.project.folder.clone(),
            started: task.started,
            duration: task.latest.max(now).duration_since(task.started).unwrap_or_default(),
            task_type: analysis::task_type(
                task.prompts.first().map_or("", String::as_str),
                &task.timeline,
            ),
            prompt,
            model: task.model.map(Into::into),
            outcome,
            usage: task.usage,
            skills: crate::skills::uses(
                &self.project,
                &self.skills,
                &task.invoked_skills,
                &task.prompts,
                &task.timeline,
            ),
            timeline: task.timeline,
            overflow: task.overflow,
            findings: Vec::new(),
        };
        run.findings = findings::built_in(&run);
        let custom: Vec<_> = self.config.rules.iter().filter_map(|rule| rule.check(&run)).collect();
        run.findings.extend(custom.into_iter().map(|it| it.redacted(&self.config.redactor)));
        run
    }
}

impl Task {
    fn new(now: SystemTime) -> Self {
        Self {
            started: now,
            latest: now,
            timeline: Vec::new(),
            overflow: [0; 3],
            turn: 0,
            stop: None,
            model: None,
            usage: Usage::default(),
            open: HashMap::new(),
            entry_of: HashMap::new(),
            early_results: HashMap::new(),
            prompts: Vec::new(),
            invoked_skills: Vec::new(),
        }
    }

    fn record(&mut self, project: &Project, roles: &Roles, now: SystemTime, event: Event) {
        match event {
            Event::Prompt(text) => self.prompt(project, now, &text),
            Event::Reply { stop, model } => {
                self.turn = self.turn.saturating_add(1);
                if model.is_some() && model.as_deref() != self.model.as_deref() {
                    self.model = model.map(|name| project.line(&name, NAME_CHARS));
                }
                if let Some(entry) = reply_entry(project, &stop) {
                    self.push(now, entry);
                }
                self.stop = Some(stop);
            }
            Event::Usage(usage) => self.usage += usage,
            Event::Call { id, tool, args, nested } => {
                let kind = if nested { EntryKind::NestedCall } else { EntryKind::Call };
                let (role, tool) = (roles.of(&tool, &args), project.line(&tool, NAME_CHARS));
                let (entry, intent) = analysis::call(project, kind, &tool, &role, &args);
                self.call(now, &id, entry, intent);
                if let Some((is_error, text)) = self.early_results.remove(&id) {
                    self.result(project, now, id, is_error, &text);
                }
            }
            Event::Result { id, is_error, text } => self.result(project, now, id, is_error, &text),
            Event::Changed { id, files } => {
                match self.open.get_mut(&id).and_then(|it| it.last_mut()) {
                    Some(call) => call.changed = Some(files),
                    None => self.changed(project, &id, &files),
                }
            }
            Event::Engine(deed, text) => {
                self.push(now, engine_entry(deed, project.line(&text, PROMPT_CHARS)));
            }
            Event::SkillLoaded(_) => {}
        }
    }

    fn push(&mut self, now: SystemTime, mut entry: Entry) -> Option<usize> {
        if self.timeline.len() == MAX_ENTRIES {
            // What is not recorded may have changed anything, so no earlier pass stands.
            let last = self.timeline.last_mut()?;
            (last.mutation, last.check) = (last.mutation.max(Mutation::Unknown), None);
            return None;
        }
        (entry.offset, entry.turn) =
            (now.duration_since(self.started).unwrap_or_default(), self.turn);
        self.timeline.push(entry);
        Some(self.timeline.len() - 1)
    }

    fn prompt(&mut self, project: &Project, now: SystemTime, text: &str) {
        let (skill, words) = analysis::split_skill(text);
        let skill = skill.map(|skill| project.line(skill, NAME_CHARS));
        let mut shown = Redacted::default();
        if let Some(skill) = &skill {
            [&Redacted::literal("/skill:"), skill, &Redacted::literal(" ")]
                .into_iter()
                .for_each(|it| shown.push(it));
        }
        shown.push(&project.line(words, PROMPT_CHARS));
        let kind =
            if analysis::is_correction(words) { EntryKind::Correction } else { EntryKind::Prompt };
        let entry = Entry::new(kind, Redacted::literal("user"), shown.part(str::trim_end));
        if self.push(now, entry).is_some() {
            self.invoked_skills.extend(skill);
            self.prompts.push(excerpt(words).to_lowercase());
        }
    }

    fn call(&mut self, now: SystemTime, id: &str, entry: Entry, intent: Intent) {
        let counted = entry.kind == EntryKind::Call;
        let entry = self.push(now, entry);
        match entry {
            Some(at) => drop(self.entry_of.insert(id.to_owned(), at)),
            None if counted => {
                self.overflow = [self.overflow[0] + 1, self.overflow[1], self.overflow[2] + 1]
            }
            None => {}
        }
        if self.open.len() < MAX_OPEN_CALLS {
            self.open.entry(id.to_owned()).or_default().push(OpenCall {
                entry,
                counted,
                intent,
                changed: None,
            });
        }
    }

    /// Some providers use an id again, so a result goes to the newest open call that has it.
    fn result(
        &mut self,
        project: &Project,
        now: SystemTime,
        id: String,
        is_error: bool,
        text: &str,
    ) {
        let Some(call) = self.open.get_mut(&id).and_then(Vec::pop) else {
            if self.early_results.len() < MAX_EARLY_RESULTS && !self.entry_of.contains_key(&id) {
                self.early_results.insert(id, (is_error, excerpt(text).into_owned()));
            }
            return;
        };
        if self.open.get(&id).is_some_and(Vec::is_empty) {
            self.open.remove(&id);
        }
        match call.entry.map(|at| &mut self.timeline[at]) {
            Some(entry) => {
                entry.duration = now
                    .duration_since(self.started)
                    .unwrap_or_default()
                    .saturating_sub(entry.offset);
                analysis::result(project, entry, &call.intent, is_error, &excerpt(text));
                call.changed.into_iter().for_each(|files| self.changed(project, &id, &files));
            }
            None if call.counted => {
                self.overflow =
                    [self.overflow[0], self.overflow[1] + u64::from(is_error), self.overflow[2] - 1]
            }
            None => {}
        }
    }

    fn changed(&mut self, project: &Project, id: &str, files: &[String]) {
        let Some(&at) = self.entry_of.get(id) else { return };
        // An edit that ran beside the command shows in the scan too.
        let turn = self.timeline[at].turn;
        let siblings = self
            .timeline
            .iter()
            .rev()
            .take_while(|entry| entry.turn >= turn)
            .filter(|entry| entry.name != self.timeline[at].name);
        let edited: Vec<&str> =
            siblings.flat_map(|entry| &entry.writes).map(String::as_str).collect();
        let files = files
            .iter()
            .map(|file| project.path(file))
            .filter(|file| !edited.contains(&file.as_str()));
        let writes: Vec<Redacted> = files.take(MAX_FILES_OF_A_CALL).collect();
        let entry = &mut self.timeline[at];
        entry.mutation = if writes.is_empty() { Mutation::None } else { Mutation::Certain };
        entry.set_writes(writes);
    }
}

/// Only a reply that went wrong is on the timeline.
fn reply_entry(project: &Project, stop: &StopReason) -> Option<Entry> {
    let entry =
        |text| Entry::new(EntryKind::Reply, Redacted::literal("model"), Redacted::literal(text));
    match stop {
        StopReason::Aborted => Some(entry("interrupted by the user")),
        StopReason::Error(message) => {
            let mut failed = Entry { status: Status::Failed, ..entry("the reply failed") };
            failed.set_reason(project.line(message, PROMPT_CHARS));
            Some(failed)
        }
        StopReason::Done | StopReason::ToolUse => None,
    }
}

fn engine_entry(deed: EngineEvent, text: Redacted) -> Entry {
    let mut entry = Entry::new(EntryKind::Engine, Redacted::literal(deed.as_str()), text);
    let gate = |verdict| Some(Check { kind: CheckKind::Gate, verdict });
    match deed {
        EngineEvent::GatePassed => entry.check = gate(Verdict::Passed),
        EngineEvent::GateFailed => {
            (entry.check, entry.status, entry.reason) =
                (gate(Verdict::Failed), Status::Failed, Some(std::mem::take(&mut entry.input)));
            entry.input = "the project's checks".into();
        }
        EngineEvent::Rewound => entry.mutation = Mutation::Unknown,
        _ => {}
    }
    entry
}
