//! Events in, a task run out.

mod earlier;
mod entries;
mod task;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use host_core::{Roles, epoch_millis};
use text_core::Redactor;

use crate::analysis::{self, Project, short_hash};
use crate::import::usual_roles;
use crate::import::{GateVerdict, Verdicts};
use crate::{
    Agent, Entry, Event, Mutation, Outcome, Rule, RunId, Skill, StopReason, TaskRun, Usage,
    Verdict, findings,
};
use earlier::Earlier;
use task::Task;

/// No reply takes this long, so such a silence means that nobody was working.
pub(crate) const IDLE: Duration = Duration::from_secs(3600);
const MAX_SKILLS: usize = 200;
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
    /// Where the gate's verdicts are, for an imported session whose file lacks them.
    pub verdicts: Option<Arc<dyn Verdicts>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            redactor: Redactor::default(),
            rules: Vec::new(),
            roles: usual_roles(),
            verdicts: None,
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("rules", &self.rules.len()).finish_non_exhaustive()
    }
}

/// Pairs the events of one session and turns each task into a [`TaskRun`]. It is pure: the same
/// events give the same runs.
#[derive(Clone, Debug)]
pub struct Correlator {
    session: String,
    project: Project,
    config: Config,
    agent: Agent,
    provider: Option<String>,
    skills: Vec<Skill>,
    task: Option<Task>,
    earlier: Earlier,
}

impl Correlator {
    /// For `session`, working in the folder `project`.
    pub fn new(session: impl Into<String>, project: impl Into<String>, config: Config) -> Self {
        Self {
            session: session.into(),
            project: Project::new(project.into(), config.redactor.clone()),
            config,
            agent: Agent::Other,
            provider: None,
            skills: Vec::new(),
            task: None,
            earlier: Earlier::default(),
        }
    }

    /// Notes an event. The first one after a settle begins a task, unless it only loads a Skill.
    pub fn record(&mut self, now: SystemTime, event: Event) {
        if let Event::SkillLoaded(skill) = event {
            self.skills.retain(|known| known.name != skill.name);
            self.skills.extend((self.skills.len() < MAX_SKILLS).then_some(skill));
            return;
        }
        let task = self.task.get_or_insert_with(|| Task::new(now));
        task.record(&self.project, &self.config.roles, now, event);
    }

    /// The task so far, as if it settled now; but one that is unfinished is `running`.
    pub fn peek(&self, now: SystemTime) -> Option<TaskRun> {
        Some(self.finish(self.task.clone()?, now, Outcome::Running))
    }

    /// Ends the task, if there is one, and forgets its Skills. Calls without a result are unanswered.
    pub fn settle(&mut self, now: SystemTime) -> Option<TaskRun> {
        let task = self.task.take()?;
        let run = self.finish(task, now, Outcome::Aborted);
        self.skills.clear();
        self.earlier.remember(&run);
        Some(run)
    }

    fn finish(&self, mut task: Task, now: SystemTime, if_unfinished: Outcome) -> TaskRun {
        task.advance(now, None);
        let outcome = match task.stop {
            _ if task.is_unfinished() => if_unfinished,
            Some(StopReason::Aborted) => Outcome::Aborted,
            Some(StopReason::Error(_)) => Outcome::Failed,
            _ => {
                match analysis::outcome(&self.project.folder, &self.earlier.with(&task.timeline)) {
                    Outcome::Verified if task.has_gaps() => Outcome::Completed,
                    outcome => outcome,
                }
            }
        };
        let (prompt, task_type) = self.earlier.task_of(&task.timeline).unwrap_or_else(|| {
            let opening = task.timeline.first().filter(|entry| !entry.is_call());
            let words = task.prompts.first().map_or("", String::as_str);
            let prompt = opening.map(|entry| entry.input.clone()).unwrap_or_default();
            (prompt, analysis::task_type(words, &task.timeline))
        });
        let mut run = TaskRun {
            id: RunId(short_hash(&format!("{} {}", self.session, epoch_millis(task.started)), 16)),
            agent: self.agent,
            is_subagent: false,
            session: self.session.clone(),
            project: self.project.folder.clone(),
            started: task.started,
            duration: task.offset(task.latest),
            task_type,
            prompt,
            model: task.model.map(Into::into),
            provider: self.provider.clone(),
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
            replies: task.replies,
            overflow: task.overflow,
            findings: Vec::new(),
        };
        findings::review(&mut run, &self.config);
        run
    }
}

/// What a session file can tell, and events cannot.
impl Correlator {
    pub(crate) fn of(mut self, agent: Agent) -> Self {
        self.agent = agent;
        self
    }

    pub(crate) fn set_provider(&mut self, name: &str) {
        if self.provider.as_deref() != Some(name) {
            self.provider = Some(self.project.line(name, NAME_CHARS).into());
        }
    }

    /// When the open task last did something.
    pub(crate) fn active(&self) -> Option<SystemTime> {
        self.task.as_ref().map(|task| task.latest)
    }

    /// Whether the model has given its final reply.
    pub(crate) fn has_stopped(&self) -> bool {
        self.task
            .as_ref()
            .is_some_and(|it| !it.is_unfinished() && it.stop == Some(StopReason::Done))
    }

    /// Those of this session, oldest first.
    pub(crate) fn verdicts(&self) -> Vec<GateVerdict> {
        // Pi's own file has them all, and looking elsewhere would cost a system call for each run.
        let kept = self.config.verdicts.as_ref().filter(|_| self.agent != Agent::Pi);
        kept.map(|kept| kept.of(self.agent, &self.session)).unwrap_or_default()
    }

    pub(crate) fn started(&self) -> Option<SystemTime> {
        self.task.as_ref().map(|task| task.started)
    }

    pub(crate) fn has_open_calls(&self) -> bool {
        self.task.as_ref().is_some_and(Task::has_open_calls)
    }

    pub(crate) fn timeline(&self) -> &[Entry] {
        self.task.as_ref().map_or(&[], |task| &task.timeline)
    }

    /// Gives the last reply the key by which a copy of it is known.
    pub(crate) fn name_reply(&mut self, key: u64) {
        if let Some(reply) = self.task.as_mut().and_then(|task| task.replies.last_mut()) {
            reply.key = Some(key);
        }
    }

    /// A later part of the last reply has come, with the usage of all of it if that is known.
    pub(crate) fn restate(&mut self, now: SystemTime, stop: StopReason, usage: Usage) {
        self.task.iter_mut().for_each(|task| task.restate(now, stop.clone(), usage));
    }

    /// The next wake-up comes from the wait that has this id, or was begun by the call that has.
    pub(crate) fn expect_wake_up(&mut self, id: Option<&str>) {
        self.earlier.expect(id);
    }

    /// What the call `id` did is not all on record.
    pub(crate) fn may_have_changed(&mut self, id: &str) {
        self.amend(id, |entry| entry.mutation = entry.mutation.max(Mutation::Unknown));
    }

    /// The call `id` was refused, so it has checked and changed nothing.
    pub(crate) fn never_ran(&mut self, id: &str) {
        self.amend(id, |entry| (entry.check, entry.mutation) = (None, Mutation::None));
    }

    /// The call `id` has returned while its command goes on.
    pub(crate) fn goes_on(&mut self, id: &str) {
        self.amend(id, |entry| {
            entry.begins_wait = true;
            entry.check.iter_mut().for_each(|check| check.verdict = Verdict::Unclear);
        });
    }

    /// The call `id` has failed only because a call that it made has, which is one mistake.
    pub(crate) fn failed_within(&mut self, id: &str) {
        self.amend(id, |entry| (entry.fingerprint, entry.test, entry.file) = (None, None, None));
    }

    fn amend(&mut self, id: &str, change: impl FnOnce(&mut Entry)) {
        if let Some(task) = &mut self.task
            && let Some(at) = task.position(id)
        {
            change(&mut task.timeline[at]);
        }
    }
}
