//! A run as a trace, by OpenTelemetry's conventions for generative AI.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde_json::json;
use sha2::{Digest, Sha256};
use text_core::Redactor;

use super::otlp::{Event, KIND_CLIENT, KIND_INTERNAL, Span, Value};
use crate::{Entry, EntryKind, Outcome, Status, TaskRun, Usage};

/// The spans of `run`, its own last. `content` is there if prompts and results are to be sent.
pub(super) fn of(run: &TaskRun, content: Option<&Redactor>) -> Vec<Span> {
    let trace = Trace { run, content };
    let mut spans: Vec<Span> = (0..run.replies.len()).map(|at| trace.reply(at)).collect();
    // Numbered by kind, so that a live record and its import give the same ids.
    let mut numbers = HashMap::<EntryKind, usize>::new();
    for call in run.timeline.iter().filter(|entry| entry.is_call()) {
        spans.push(
            trace.call(call, *numbers.entry(call.kind).and_modify(|it| *it += 1).or_default()),
        );
    }
    spans.push(trace.root());
    spans
}

struct Trace<'a> {
    run: &'a TaskRun,
    content: Option<&'a Redactor>,
}

impl Trace<'_> {
    fn root(&self) -> Span {
        let run = self.run;
        let mut span =
            self.span("invoke_agent", run.agent.as_str(), 0, Duration::ZERO, run.duration);
        span.parent_span_id.clear();
        span.text("gen_ai.operation.name", "invoke_agent");
        span.text("gen_ai.agent.name", run.agent.as_str());
        self.spending(&mut span, run.usage);
        span.text("deckwatch.run.id", run.id.as_str());
        span.text(
            "deckwatch.project",
            run.project.rsplit('/').find(|it| !it.is_empty()).unwrap_or_default(),
        );
        span.text("deckwatch.outcome", run.outcome.as_str());
        span.text("deckwatch.task_type", run.task_type.as_str());
        span.set("deckwatch.subagent", Value::Flag(run.is_subagent));
        span.text(
            "deckwatch.findings",
            &Vec::from_iter(run.findings.iter().map(|it| &*it.id)).join(","),
        );
        if self.content.is_some() {
            let parts = [json!({ "type": "text", "content": self.quoted(&run.prompt) })];
            span.text(
                "gen_ai.input.messages",
                &json!([{ "role": "user", "parts": parts }]).to_string(),
            );
        }
        let deeds = run.timeline.iter().filter(|entry| entry.kind == EntryKind::Engine);
        let event = |deed: &Entry| Event {
            nanos: self.nanos(deed.offset),
            name: format!("deckwatch.{}", deed.name),
        };
        span.events = deeds.map(event).collect();
        if run.outcome == Outcome::Failed {
            let last = run.timeline.iter().rfind(|entry| entry.reason.is_some());
            let by_provider = last.is_some_and(|entry| entry.kind == EntryKind::Reply);
            span.fail(if by_provider { "provider_error" } else { "check_failed" }, "");
        }
        span
    }

    fn reply(&self, at: usize) -> Span {
        let (reply, model) = (&self.run.replies[at], self.run.model.as_deref().unwrap_or_default());
        let mut span = self.span("chat", model, at, reply.offset, reply.duration);
        span.kind = KIND_CLIENT;
        span.text("gen_ai.operation.name", "chat");
        self.spending(&mut span, reply.usage);
        let is_its = |it: &&Entry| it.kind == EntryKind::Reply && it.turn as usize == at + 1;
        if let Some(reason) =
            self.run.timeline.iter().find(is_its).and_then(|it| it.reason.as_ref())
        {
            span.fail("provider_error", &self.quoted(reason));
        }
        span
    }

    /// A script's calls are not the model's, so they do not count as `execute_tool`.
    fn call(&self, call: &Entry, number: usize) -> Span {
        let is_own = call.kind == EntryKind::Call;
        let operation = if is_own { "execute_tool" } else { "nested_call" };
        let mut span = self.span(operation, &call.name, number, call.offset, call.duration);
        if is_own {
            span.text("gen_ai.operation.name", operation);
            span.text("gen_ai.tool.name", &call.name);
            span.text("gen_ai.tool.call.id", &call.call_id);
        }
        span.text("deckwatch.status", call.status.as_str());
        if let Some(check) = call.check {
            span.text("deckwatch.check", check.kind.as_str());
            span.text("deckwatch.verdict", check.verdict.as_str());
        }
        let result = self.quoted(call.reason.as_ref().unwrap_or(&call.preview));
        span.text("gen_ai.tool.call.arguments", &self.quoted(&call.input));
        span.text("gen_ai.tool.call.result", &result);
        if call.status == Status::Failed {
            span.fail("tool_error", &result);
        }
        span
    }

    fn span(
        &self,
        operation: &str,
        subject: &str,
        number: usize,
        offset: Duration,
        duration: Duration,
    ) -> Span {
        let id = |part: &str, bytes| {
            Sha256::digest(format!("{} {part}", self.run.id.as_str()))[..bytes].to_vec()
        };
        let mut span = Span {
            trace_id: id("trace", 16),
            span_id: id(&format!("{operation} {number}"), 8),
            parent_span_id: id("invoke_agent 0", 8),
            name: format!("{operation} {subject}").trim_end().into(),
            kind: KIND_INTERNAL,
            start_nanos: self.nanos(offset),
            end_nanos: self.nanos(offset.saturating_add(duration)),
            ..Span::default()
        };
        span.text("gen_ai.conversation.id", &self.run.session);
        span
    }

    fn spending(&self, span: &mut Span, usage: Usage) {
        span.text("gen_ai.provider.name", self.run.provider.as_deref().unwrap_or_default());
        span.text("gen_ai.request.model", self.run.model.as_deref().unwrap_or_default());
        // The conventions count cached tokens as input.
        span.count(
            "gen_ai.usage.input_tokens",
            usage.input_tokens.saturating_add(usage.cached_tokens),
        );
        span.count("gen_ai.usage.output_tokens", usage.output_tokens);
        span.count("deckwatch.usage.cached_tokens", usage.cached_tokens);
        usage
            .cost
            .into_iter()
            .for_each(|cost| span.set("deckwatch.usage.cost_usd", Value::Real(cost)));
    }

    /// Empty unless content is sent. A run's fields are public, so they are redacted once more.
    fn quoted(&self, text: &str) -> String {
        self.content.map(|redactor| redactor.clean(text).into()).unwrap_or_default()
    }

    fn nanos(&self, offset: Duration) -> u64 {
        let start = self.run.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        start.saturating_add(offset).as_nanos().try_into().unwrap_or(u64::MAX)
    }
}
