//! Version 2 of the stored record. Fields may be added; none may change or go.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use text_core::{Redacted, Redactor};

use crate::run::Reply;
use crate::{
    Activation, Agent, Check, CheckKind, Entry, EntryKind, Finding, Mutation, Outcome, RunId,
    SkillUse, Status, TaskRun, TaskType, Usage, Verdict,
};

const SCHEMA_VERSION: u32 = 2;
const PRODUCER: &str = concat!("deckwatch ", env!("CARGO_PKG_VERSION"));

/// An id or a fixed word.
type Text<'a> = Cow<'a, str>;

/// `T` is the type of what came from the user, the agent or a command.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record<'a, T: Default + PartialEq> {
    schema_version: u32,
    producer: Text<'a>,
    id: Text<'a>,
    /// The first release, which knew only Pi's sessions, has none.
    agent: Option<Text<'a>>,
    #[serde(default, skip_serializing_if = "is_default")]
    subagent: bool,
    session_id: Text<'a>,
    project: Text<'a>,
    started_at_ms: u64,
    duration_ms: u64,
    prompt: T,
    model: Option<T>,
    #[serde(skip_serializing_if = "is_default")]
    provider: Option<T>,
    task_type: Text<'a>,
    outcome: Text<'a>,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    cost_usd: Option<f64>,
    /// Derived, for other readers.
    #[serde(skip_deserializing)]
    validation_retries: usize,
    timeline: Vec<EntryRecord<'a, T>>,
    #[serde(default, skip_serializing_if = "is_default")]
    replies: Vec<ReplyRecord>,
    #[serde(default, skip_serializing_if = "is_default")]
    calls_beyond_timeline: [u64; 3],
    skills: Vec<SkillRecord<'a>>,
    findings: Vec<FindingRecord<'a, T>>,
}

/// Offset and duration in milliseconds; input, output and cached tokens; cost.
type ReplyRecord = (u64, u64, u64, u64, u64, Option<f64>);

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct EntryRecord<'a, T: Default + PartialEq> {
    kind: Text<'a>,
    name: T,
    input: T,
    offset_ms: u64,
    duration_ms: u64,
    turn: u32,
    status: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    preview: T,
    #[serde(skip_serializing_if = "is_default")]
    reason: Option<T>,
    #[serde(skip_serializing_if = "is_default")]
    test: Option<T>,
    #[serde(skip_serializing_if = "is_default")]
    file: Option<T>,
    #[serde(skip_serializing_if = "is_default")]
    call_id: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    begins_wait: bool,
    #[serde(skip_serializing_if = "is_default")]
    fingerprint: Option<Text<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    explores: bool,
    #[serde(skip_serializing_if = "is_default")]
    reads: Vec<T>,
    #[serde(skip_serializing_if = "is_default")]
    writes: Vec<T>,
    #[serde(skip_serializing_if = "is_default")]
    mutation: Option<Text<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    check: Option<Text<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    verdict: Option<Text<'a>>,
}

#[derive(Deserialize, Serialize)]
struct SkillRecord<'a> {
    name: Text<'a>,
    version: Text<'a>,
    activation: Text<'a>,
    checkpoints: Cow<'a, [(String, Option<usize>)]>,
}

#[derive(Deserialize, Serialize)]
struct FindingRecord<'a, T> {
    id: Text<'a>,
    title: T,
    summary: T,
    threshold: T,
    advice: T,
    evidence: Cow<'a, [usize]>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn redacted(text: String, redactor: &Redactor) -> String {
    match redactor.redact(&text) {
        Cow::Owned(clean) => clean,
        Cow::Borrowed(_) => text,
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl<'a> Record<'a, Redacted> {
    /// What is written to the store. A run's fields are public, so the host may have changed them.
    pub fn to_store(run: &'a TaskRun) -> Self {
        let redactor = Redactor::new();
        let mut record = Self::new(run, |text| redactor.clean(text));
        let reply = |Reply { offset, duration, usage, .. }: &Reply| {
            let Usage { input_tokens, output_tokens, cached_tokens, cost } = *usage;
            (
                milliseconds(*offset),
                milliseconds(*duration),
                input_tokens,
                output_tokens,
                cached_tokens,
                cost,
            )
        };
        record.replies = run.replies.iter().map(reply).collect();
        for (stored, entry) in record.timeline.iter_mut().zip(&run.timeline) {
            stored.call_id = redactor.redact(&entry.call_id);
        }
        record
    }
}

impl<'a> Record<'a, &'a str> {
    /// The run as it is, without what only an export needs.
    pub fn to_show(run: &'a TaskRun) -> Self {
        Self::new(run, |text| text)
    }
}

impl<'a, T: Default + PartialEq> Record<'a, T> {
    fn new(run: &'a TaskRun, text: impl Fn(&'a str) -> T) -> Self {
        let skill = |skill: &'a SkillUse| SkillRecord {
            name: (&skill.name).into(),
            version: (&skill.version).into(),
            activation: skill.activation.as_str().into(),
            checkpoints: (&skill.checkpoints).into(),
        };
        let finding = |finding: &'a Finding| FindingRecord {
            id: (&finding.id).into(),
            title: text(&finding.title),
            summary: text(&finding.summary),
            threshold: text(&finding.threshold),
            advice: text(&finding.advice),
            evidence: (&finding.evidence).into(),
        };
        Self {
            schema_version: SCHEMA_VERSION,
            producer: PRODUCER.into(),
            id: run.id.as_str().into(),
            agent: Some(run.agent.as_str().into()),
            subagent: run.is_subagent,
            session_id: (&run.session).into(),
            project: (&run.project).into(),
            started_at_ms: milliseconds(
                run.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            ),
            duration_ms: milliseconds(run.duration),
            prompt: text(&run.prompt),
            model: run.model.as_deref().map(&text),
            provider: run.provider.as_deref().map(&text),
            task_type: run.task_type.as_str().into(),
            outcome: run.outcome.as_str().into(),
            input_tokens: run.usage.input_tokens,
            output_tokens: run.usage.output_tokens,
            cached_tokens: run.usage.cached_tokens,
            cost_usd: run.usage.cost,
            validation_retries: run.validation_retries(),
            timeline: run.timeline.iter().map(|entry| EntryRecord::new(entry, &text)).collect(),
            replies: Vec::new(),
            calls_beyond_timeline: run.overflow,
            skills: run.skills.iter().map(skill).collect(),
            findings: run.findings.iter().map(finding).collect(),
        }
    }
}

impl<'a, T: Default + PartialEq> EntryRecord<'a, T> {
    fn new(entry: &'a Entry, text: impl Fn(&'a str) -> T) -> Self {
        Self {
            kind: entry.kind.as_str().into(),
            name: text(&entry.name),
            input: text(&entry.input),
            offset_ms: milliseconds(entry.offset),
            duration_ms: milliseconds(entry.duration),
            turn: entry.turn,
            status: entry.status.as_str().into(),
            preview: text(&entry.preview),
            reason: entry.reason.as_deref().map(&text),
            test: entry.test.as_deref().map(&text),
            file: entry.file.as_deref().map(&text),
            call_id: "".into(),
            begins_wait: entry.begins_wait,
            fingerprint: entry.fingerprint.as_ref().map(Into::into),
            explores: entry.explores,
            reads: entry.reads.iter().map(|path| text(path)).collect(),
            writes: entry.writes.iter().map(|path| text(path)).collect(),
            mutation: (entry.mutation != Mutation::None).then(|| entry.mutation.as_str().into()),
            check: entry.check.map(|check| check.kind.as_str().into()),
            verdict: entry.check.map(|check| check.verdict.as_str().into()),
        }
    }
}

impl Record<'_, String> {
    /// A word from a later release is read as the one that claims least. The text is redacted
    /// again, since whoever wrote it may have known fewer secrets.
    pub fn into_run(self, redactor: &Redactor) -> Option<TaskRun> {
        if self.schema_version != SCHEMA_VERSION || !self.producer.starts_with("deckwatch") {
            return None;
        }
        let skill = |skill: SkillRecord| SkillUse {
            name: skill.name.into(),
            version: skill.version.into(),
            activation: Activation::parse(&skill.activation).unwrap_or(Activation::Loaded),
            checkpoints: skill.checkpoints.into(),
        };
        let finding = |finding: FindingRecord<String>| Finding {
            id: finding.id.into(),
            title: finding.title,
            summary: redacted(finding.summary, redactor),
            threshold: finding.threshold,
            advice: finding.advice,
            evidence: finding.evidence.into(),
        };
        let reply = |(offset, duration, input_tokens, output_tokens, cached_tokens, cost)| Reply {
            offset: Duration::from_millis(offset),
            duration: Duration::from_millis(duration),
            usage: Usage { input_tokens, output_tokens, cached_tokens, cost },
            key: None,
        };
        let Self { input_tokens, output_tokens, cached_tokens, cost_usd: cost, .. } = self;
        Some(TaskRun {
            id: RunId(self.id.into()),
            agent: self.agent.map_or(Agent::Pi, |word| Agent::parse(&word).unwrap_or(Agent::Other)),
            is_subagent: self.subagent,
            session: self.session_id.into(),
            project: self.project.into(),
            started: crate::import::Moment::from(serde_json::Value::from(self.started_at_ms)).0?,
            duration: Duration::from_millis(self.duration_ms),
            prompt: redacted(self.prompt, redactor),
            model: self.model,
            provider: self.provider,
            task_type: TaskType::parse(&self.task_type).unwrap_or(TaskType::Other),
            outcome: Outcome::parse(&self.outcome).unwrap_or(Outcome::Completed),
            usage: Usage { input_tokens, output_tokens, cached_tokens, cost },
            timeline: self.timeline.into_iter().map(|entry| entry.into_entry(redactor)).collect(),
            replies: self.replies.into_iter().map(reply).collect(),
            overflow: self.calls_beyond_timeline.map(|count| count.min(u32::MAX.into())),
            skills: self.skills.into_iter().map(skill).collect(),
            findings: self.findings.into_iter().map(finding).collect(),
        })
    }
}

impl EntryRecord<'_, String> {
    fn into_entry(self, redactor: &Redactor) -> Entry {
        let text = |text| redacted(text, redactor);
        let verdict =
            self.verdict.and_then(|word| Verdict::parse(&word)).unwrap_or(Verdict::Unclear);
        Entry {
            kind: EntryKind::parse(&self.kind).unwrap_or(EntryKind::Engine),
            name: self.name,
            input: text(self.input),
            offset: Duration::from_millis(self.offset_ms),
            duration: Duration::from_millis(self.duration_ms),
            turn: self.turn,
            status: Status::parse(&self.status).unwrap_or(Status::Unanswered),
            preview: text(self.preview),
            reason: self.reason.map(text),
            test: self.test.map(text),
            file: self.file.map(text),
            call_id: self.call_id.into(),
            begins_wait: self.begins_wait,
            fingerprint: self.fingerprint.map(Into::into),
            explores: self.explores,
            reads: self.reads.into_iter().map(text).collect(),
            writes: self.writes.into_iter().map(text).collect(),
            mutation: self
                .mutation
                .map_or(Mutation::None, |word| Mutation::parse(&word).unwrap_or(Mutation::Unknown)),
            check: self.check.map(|word| Check {
                kind: CheckKind::parse(&word).unwrap_or(CheckKind::Check),
                verdict,
            }),
        }
    }
}
