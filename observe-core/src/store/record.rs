//! Version 2 of the stored record. Fields may be added; none may change or go.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{
    Activation, Check, CheckKind, Entry, EntryKind, Finding, Mutation, Outcome, RunId, SkillUse,
    Status, TaskRun, TaskType, Usage, Verdict,
};

const SCHEMA_VERSION: u32 = 2;
const PRODUCER: &str = concat!("deckwatch ", env!("CARGO_PKG_VERSION"));

type Text<'a> = Cow<'a, str>;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record<'a> {
    schema_version: u32,
    producer: Text<'a>,
    id: Text<'a>,
    session_id: Text<'a>,
    project: Text<'a>,
    started_at_ms: u64,
    duration_ms: u64,
    prompt: Text<'a>,
    model: Option<Text<'a>>,
    task_type: Text<'a>,
    outcome: Text<'a>,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    cost_usd: f64,
    /// Derived, for other readers.
    #[serde(skip_deserializing)]
    validation_retries: usize,
    timeline: Vec<EntryRecord<'a>>,
    #[serde(default, skip_serializing_if = "is_default")]
    calls_beyond_timeline: [u64; 3],
    skills: Vec<SkillRecord<'a>>,
    findings: Vec<FindingRecord<'a>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct EntryRecord<'a> {
    kind: Text<'a>,
    name: Text<'a>,
    input: Text<'a>,
    offset_ms: u64,
    duration_ms: u64,
    turn: u32,
    status: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    preview: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    reason: Option<Text<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    fingerprint: Option<Text<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    explores: bool,
    #[serde(skip_serializing_if = "is_default")]
    reads: Cow<'a, [String]>,
    #[serde(skip_serializing_if = "is_default")]
    writes: Cow<'a, [String]>,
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
struct FindingRecord<'a> {
    id: Text<'a>,
    title: Text<'a>,
    summary: Text<'a>,
    threshold: Text<'a>,
    advice: Text<'a>,
    evidence: Cow<'a, [usize]>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl<'a> From<&'a TaskRun> for Record<'a> {
    fn from(run: &'a TaskRun) -> Self {
        let skill = |skill: &'a SkillUse| SkillRecord {
            name: (&skill.name).into(),
            version: (&skill.version).into(),
            activation: skill.activation.as_str().into(),
            checkpoints: (&skill.checkpoints).into(),
        };
        let finding = |finding: &'a Finding| FindingRecord {
            id: (&finding.id).into(),
            title: (&finding.title).into(),
            summary: (&finding.summary).into(),
            threshold: (&finding.threshold).into(),
            advice: (&finding.advice).into(),
            evidence: (&finding.evidence).into(),
        };
        Self {
            schema_version: SCHEMA_VERSION,
            producer: PRODUCER.into(),
            id: run.id.as_str().into(),
            session_id: (&run.session).into(),
            project: (&run.project).into(),
            started_at_ms: milliseconds(
                run.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            ),
            duration_ms: milliseconds(run.duration),
            prompt: (&run.prompt).into(),
            model: run.model.as_ref().map(Into::into),
            task_type: run.task_type.as_str().into(),
            outcome: run.outcome.as_str().into(),
            input_tokens: run.usage.input_tokens,
            output_tokens: run.usage.output_tokens,
            cached_tokens: run.usage.cached_tokens,
            cost_usd: run.usage.cost,
            validation_retries: run.validation_retries(),
            timeline: run.timeline.iter().map(Into::into).collect(),
            calls_beyond_timeline: run.overflow,
            skills: run.skills.iter().map(skill).collect(),
            findings: run.findings.iter().map(finding).collect(),
        }
    }
}

impl<'a> From<&'a Entry> for EntryRecord<'a> {
    fn from(entry: &'a Entry) -> Self {
        Self {
            kind: entry.kind.as_str().into(),
            name: (&entry.name).into(),
            input: (&entry.input).into(),
            offset_ms: milliseconds(entry.offset),
            duration_ms: milliseconds(entry.duration),
            turn: entry.turn,
            status: entry.status.as_str().into(),
            preview: (&entry.preview).into(),
            reason: entry.reason.as_ref().map(Into::into),
            fingerprint: entry.fingerprint.as_ref().map(Into::into),
            explores: entry.explores,
            reads: (&entry.reads).into(),
            writes: (&entry.writes).into(),
            mutation: (entry.mutation != Mutation::None).then(|| entry.mutation.as_str().into()),
            check: entry.check.map(|check| check.kind.as_str().into()),
            verdict: entry.check.map(|check| check.verdict.as_str().into()),
        }
    }
}

impl Record<'_> {
    /// A word from a later release is read as the one that claims least.
    pub fn into_run(self) -> Option<TaskRun> {
        if self.schema_version != SCHEMA_VERSION || !self.producer.starts_with("deckwatch") {
            return None;
        }
        let skill = |skill: SkillRecord| SkillUse {
            name: skill.name.into(),
            version: skill.version.into(),
            activation: Activation::parse(&skill.activation).unwrap_or(Activation::Loaded),
            checkpoints: skill.checkpoints.into(),
        };
        let finding = |finding: FindingRecord| Finding {
            id: finding.id.into(),
            title: finding.title.into(),
            summary: finding.summary.into(),
            threshold: finding.threshold.into(),
            advice: finding.advice.into(),
            evidence: finding.evidence.into(),
        };
        let Self { input_tokens, output_tokens, cached_tokens, cost_usd: cost, .. } = self;
        Some(TaskRun {
            id: RunId(self.id.into()),
            session: self.session_id.into(),
            project: self.project.into(),
            started: crate::import::Moment::from(serde_json::Value::from(self.started_at_ms)).0?,
            duration: Duration::from_millis(self.duration_ms),
            prompt: self.prompt.into(),
            model: self.model.map(Into::into),
            task_type: TaskType::parse(&self.task_type).unwrap_or(TaskType::Other),
            outcome: Outcome::parse(&self.outcome).unwrap_or(Outcome::Completed),
            usage: Usage { input_tokens, output_tokens, cached_tokens, cost },
            timeline: self.timeline.into_iter().map(EntryRecord::into_entry).collect(),
            overflow: self.calls_beyond_timeline.map(|count| count.min(u32::MAX.into())),
            skills: self.skills.into_iter().map(skill).collect(),
            findings: self.findings.into_iter().map(finding).collect(),
        })
    }
}

impl EntryRecord<'_> {
    fn into_entry(self) -> Entry {
        let verdict =
            self.verdict.and_then(|word| Verdict::parse(&word)).unwrap_or(Verdict::Unclear);
        Entry {
            kind: EntryKind::parse(&self.kind).unwrap_or(EntryKind::Engine),
            name: self.name.into(),
            input: self.input.into(),
            offset: Duration::from_millis(self.offset_ms),
            duration: Duration::from_millis(self.duration_ms),
            turn: self.turn,
            status: Status::parse(&self.status).unwrap_or(Status::Unanswered),
            preview: self.preview.into(),
            reason: self.reason.map(Into::into),
            fingerprint: self.fingerprint.map(Into::into),
            explores: self.explores,
            reads: self.reads.into(),
            writes: self.writes.into(),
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
