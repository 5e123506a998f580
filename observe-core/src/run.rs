//! A task run in memory. All its text is redacted and bounded.

use std::fmt;
use std::ops::AddAssign;
use std::time::{Duration, SystemTime};

use text_core::Redacted;

use crate::Finding;

/// An enum whose variants each have one permanent word, for people and for the store.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Its name in reports and in the store.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            #[allow(dead_code, reason = "not every such enum is stored")]
            pub(crate) fn parse(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;

/// Names a run. The live record and the import of the same task have the same id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub(crate) String);

impl RunId {
    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The first eight characters, which commands accept in its place.
impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0[..self.0.floor_char_boundary(8)])
    }
}

/// One task, from the user's prompt or a wake-up until the agent settled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskRun {
    /// Its id.
    pub id: RunId,
    /// Whose run it is.
    pub agent: Agent,
    /// Whether another agent gave the task.
    pub is_subagent: bool,
    /// The host's id for the session.
    pub session: String,
    /// The project's folder.
    pub project: String,
    /// When it began.
    pub started: SystemTime,
    /// How long it took, without idle hours.
    pub duration: Duration,
    /// The start of the prompt; for a wake-up, that of its task.
    pub prompt: String,
    /// The last model that replied.
    pub model: Option<String>,
    /// Who served it.
    pub provider: Option<String>,
    /// What kind of work the prompt asked for.
    pub task_type: TaskType,
    /// How it ended.
    pub outcome: Outcome,
    /// What it cost.
    pub usage: Usage,
    /// What happened, in order.
    pub timeline: Vec<Entry>,
    /// The model's replies; that of turn 1 is the first.
    pub(crate) replies: Vec<Reply>,
    /// Counted calls that the timeline had no room for: all, failed and unanswered.
    pub(crate) overflow: [u64; 3],
    /// The Skills that were available.
    pub skills: Vec<SkillUse>,
    /// What the rules found.
    pub findings: Vec<Finding>,
}

impl TaskRun {
    /// Its prompts are another agent's, which corrects nobody, and has the last word on checking.
    pub(crate) fn of_subagent(mut self) -> Self {
        self.is_subagent = true;
        for entry in self.timeline.iter_mut().filter(|it| it.kind == EntryKind::Correction) {
            entry.kind = EntryKind::Prompt;
        }
        self.findings.retain(|it| !["user-correction", "unverified-mutation"].contains(&&*it.id));
        self
    }

    /// Whether the agent ran its last check in a way that gave no verdict.
    pub(crate) fn ends_unclear(&self) -> bool {
        let last = self.timeline.iter().rfind(|entry| entry.check.is_some());
        last.is_some_and(|it| {
            it.is_call() && !it.begins_wait && it.verdict() == Some(Verdict::Unclear)
        })
    }

    /// The calls that the model made itself.
    pub fn calls(&self) -> impl Iterator<Item = &Entry> {
        self.timeline.iter().filter(|entry| entry.kind == EntryKind::Call)
    }

    /// Whether the user corrected the agent.
    pub fn was_corrected(&self) -> bool {
        self.timeline.iter().any(|entry| entry.kind == EntryKind::Correction)
    }

    /// How often a check ran right after one had failed.
    pub(crate) fn validation_retries(&self) -> usize {
        let verdicts: Vec<Verdict> =
            self.timeline.iter().filter_map(|entry| Some(entry.check?.verdict)).collect();
        verdicts.windows(2).filter(|pair| pair[0] == Verdict::Failed).count()
    }
}

/// One reply of the model.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reply {
    /// When the model was asked, from the start of the run.
    pub offset: Duration,
    pub duration: Duration,
    pub usage: Usage,
    /// Equal in each file that holds a copy of it.
    pub key: Option<u64>,
}

/// One thing on the timeline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// What it is.
    pub kind: EntryKind,
    /// The tool's name, the engine's deed, `user` or `model`.
    pub name: String,
    /// The command, path, arguments or text, on one line.
    pub input: String,
    /// When it began, from the start of the run.
    pub offset: Duration,
    /// How long it took.
    pub duration: Duration,
    /// The number of the model's reply that it belongs to.
    pub turn: u32,
    /// How it ended.
    pub status: Status,
    /// The start of its output, unless that is a file's content.
    pub preview: String,
    /// Why it, or the check in it, failed.
    pub reason: Option<String>,
    /// The first test that failed.
    pub test: Option<String>,
    /// The file that the failure is in.
    pub file: Option<String>,
    /// Equal for failures that are the same but for times and ids. Absent for a search without a
    /// match or a call that the user aborted, which are nobody's mistake.
    pub fingerprint: Option<String>,
    /// Whether it only looked at things.
    pub explores: bool,
    /// The files that it read.
    pub reads: Vec<String>,
    /// The files that it changed or, if it failed, meant to.
    pub writes: Vec<String>,
    /// Whether it changed the project.
    pub mutation: Mutation,
    /// The validation that it ran.
    pub check: Option<Check>,
    /// The host's id of a call.
    pub(crate) call_id: String,
    /// Whether it left something running that may wake the agent.
    pub(crate) begins_wait: bool,
}

impl Entry {
    pub(crate) fn new(kind: EntryKind, name: Redacted, input: Redacted) -> Self {
        Self {
            kind,
            name: name.into(),
            input: input.into(),
            offset: Duration::ZERO,
            duration: Duration::ZERO,
            turn: 0,
            status: Status::Ok,
            preview: String::new(),
            reason: None,
            test: None,
            file: None,
            fingerprint: None,
            explores: false,
            reads: Vec::new(),
            writes: Vec::new(),
            mutation: Mutation::None,
            check: None,
            call_id: String::new(),
            begins_wait: false,
        }
    }

    pub(crate) fn is_call(&self) -> bool {
        matches!(self.kind, EntryKind::Call | EntryKind::NestedCall)
    }

    /// Whether its input is a shell command.
    pub(crate) fn is_command(&self) -> bool {
        self.is_call() && ["sh", "shell", "_command"].iter().any(|it| self.name.ends_with(it))
    }

    /// That command, without what filters its output.
    pub(crate) fn bare_command(&self) -> &str {
        // Finding one character is much quicker than finding three.
        let is_pipe =
            |at: &usize| self.input[..*at].ends_with(' ') && self.input[*at..].starts_with("| ");
        let pipe = self.input.match_indices('|').map(|(at, _)| at).find(is_pipe);
        let command = &self.input[..pipe.unwrap_or(self.input.len())];
        command.trim_end().trim_end_matches("2>&1").trim_end()
    }

    pub(crate) fn set_preview(&mut self, preview: Redacted) {
        self.preview = preview.into();
    }

    pub(crate) fn set_reason(&mut self, reason: Redacted) {
        self.reason = Some(reason.into());
    }

    pub(crate) fn set_reads(&mut self, paths: impl IntoIterator<Item = Redacted>) {
        self.reads = paths.into_iter().map(Into::into).collect();
    }

    pub(crate) fn set_writes(&mut self, paths: impl IntoIterator<Item = Redacted>) {
        self.writes = paths.into_iter().map(Into::into).collect();
    }

    pub(crate) fn verdict(&self) -> Option<Verdict> {
        self.check.map(|check| check.verdict)
    }
}

/// A validation and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// What it checks.
    pub kind: CheckKind,
    /// What it found.
    pub verdict: Verdict,
}

/// Tokens and money.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, without the cached ones.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// Tokens read from or written to the provider's cache.
    pub cached_tokens: u64,
    /// In US dollars, if it was recorded. A sum is of those that were.
    pub cost: Option<f64>,
}

impl Usage {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Undoes the addition of `other`.
    pub(crate) fn take_back(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_sub(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_sub(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_sub(other.cached_tokens);
        self.cost = self.cost.map(|cost| (cost - other.cost.unwrap_or(0.0)).max(0.0));
    }

    /// For sharing a known cost: providers charge about five times as much for output as for input,
    /// and a tenth for what is cached.
    pub(crate) fn weight(&self) -> f64 {
        self.input_tokens as f64 + 5.0 * self.output_tokens as f64 + 0.1 * self.cached_tokens as f64
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        // JSON has no infinity.
        let sum = other.cost.map(|cost| cost + self.cost.unwrap_or(0.0));
        self.cost = sum.filter(|sum| sum.is_finite()).or(self.cost);
    }
}

/// A Skill in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SkillUse {
    /// Its name.
    pub name: String,
    /// A hash of its files; empty if they were not seen.
    pub version: String,
    /// Whether it was used.
    pub activation: Activation,
    /// For one that was used: each checkpoint's id, and the timeline entry that meets it.
    pub checkpoints: Vec<(String, Option<usize>)>,
}

words! {
    /// A coding agent.
    pub enum Agent {
        /// Pi.
        Pi = "pi",
        /// Claude Code.
        Claude = "claude",
        /// Codex.
        Codex = "codex",
        /// A harness that feeds a [`Correlator`](crate::Correlator) itself.
        Other = "other",
    }
}

impl Agent {
    /// All of them.
    pub const ALL: [Self; 4] = [Self::Pi, Self::Claude, Self::Codex, Self::Other];
}

words! {
    /// How a run ended.
    pub enum Outcome {
        /// Its last check passed, no check is left failing, and nothing changed afterwards.
        Verified = "verified",
        /// The agent finished, without such evidence.
        Completed = "completed",
        /// A check is left failing, or the provider failed.
        Failed = "failed",
        /// The user interrupted it, or the record ends in the middle.
        Aborted = "aborted",
        /// It has not ended yet.
        Running = "running",
    }
}

words! {
    /// What a prompt asks for, judged by its words.
    pub enum TaskType {
        /// Mending a fault.
        BugFix = "bug-fix",
        /// Adding or changing behaviour.
        Feature = "feature",
        /// Reshaping code.
        Refactor = "refactor",
        /// Writing or running tests.
        Testing = "testing",
        /// Writing documents.
        Docs = "docs",
        /// Releases, dependencies, git and set-up.
        Operations = "operations",
        /// An answer or a review.
        Question = "question",
        /// Anything else.
        Other = "other",
    }
}

words! {
    /// What a timeline entry is.
    pub enum EntryKind {
        /// The user wrote.
        Prompt = "prompt",
        /// The user said that the agent had it wrong.
        Correction = "correction",
        /// The model called a tool.
        Call = "call",
        /// A tool called a tool.
        NestedCall = "nested-call",
        /// A reply failed or was interrupted.
        Reply = "reply",
        /// Another engine acted.
        Engine = "engine",
    }
}

words! {
    /// How an entry ended.
    pub enum Status {
        /// Well.
        Ok = "ok",
        /// With an error.
        Failed = "failed",
        /// It never got a result.
        Unanswered = "unanswered",
    }
}

words! {
    /// Whether an entry changed the project.
    pub enum Mutation {
        /// It did not.
        None = "none",
        /// It may have: no scan of the tree could tell.
        Unknown = "unknown",
        /// It did; `writes` names the files if they are known.
        Certain = "certain",
    }
}

words! {
    /// What a validation checks.
    pub enum CheckKind {
        /// Style.
        Lint = "lint",
        /// That the code compiles or its types hold.
        Build = "build",
        /// Whatever a script called `check` or `verify` does.
        Check = "check",
        /// Behaviour.
        Test = "test",
        /// All of the project's checks.
        Gate = "gate",
    }
}

words! {
    /// What a validation found.
    pub enum Verdict {
        /// No fault.
        Passed = "passed",
        /// A fault.
        Failed = "failed",
        /// Only faults that are older than the work, or that the user has accepted.
        NoNewFailures = "no-new-failures",
        /// Its status was hidden, as by a pipe, and its output says neither.
        Unclear = "unclear",
    }
}

words! {
    /// Whether a Skill was used.
    pub enum Activation {
        /// It was only available.
        Loaded = "loaded",
        /// The prompt named it, or the agent read it.
        Implicit = "implicit",
        /// The user invoked it.
        Explicit = "explicit",
    }
}
