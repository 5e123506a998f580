//! Saying why a condition did not match.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;
use text_core::phrase::brief;
use text_core::{REDACTED, Redactor, clip_middle};

use super::{Condition, Field, Node};

const MAX_MISMATCHES: usize = 8;
const EXPECTED_CHARS: usize = 200;

/// The clauses that kept a condition from matching: the first eight, or none if it matched.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The clauses, in the condition's order.
    pub(crate) mismatches: Vec<Mismatch>,
}

/// One clause that failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub(crate) struct Mismatch {
    /// The field that it tests.
    pub field: Field,
    /// What it asks for, such as `eq "done"` or `not contains "error"`.
    pub expected: String,
    /// What the field held, if it was there.
    pub observed: Option<Value>,
}

impl Condition {
    /// Which clauses fail on `value`, with what they expected and what they saw.
    pub fn explain(&self, value: &Value) -> Explanation {
        let mut mismatches = Vec::new();
        collect(&self.0, true, value, &mut mismatches);
        Explanation { mismatches }
    }
}

impl Explanation {
    /// Takes the observed values from `clean`, where each was redacted in its context.
    pub(crate) fn redacted(mut self, clean: &Value, redactor: &Redactor) -> Self {
        for Mismatch { field, expected, observed } in &mut self.mismatches {
            if observed.is_some() {
                *observed = Some(field.get(clean).map_or(REDACTED.into(), Cow::into_owned));
            }
            *expected =
                if field.is_secret() { REDACTED.into() } else { redactor.redact(expected).into() };
        }
        self
    }
}

fn collect(node: &Node, wanted: bool, value: &Value, mismatches: &mut Vec<Mismatch>) {
    if mismatches.len() == MAX_MISMATCHES || node.evaluate(value) == Some(wanted) {
        return;
    }
    match node {
        Node::Test(field, test) => mismatches.push(Mismatch {
            field: field.clone(),
            expected: if wanted { test.to_string() } else { format!("not {test}") },
            observed: field.get(value).map(Cow::into_owned),
        }),
        Node::Not(node) => collect(node, !wanted, value, mismatches),
        Node::All(nodes) | Node::Any(nodes) => {
            nodes.iter().for_each(|node| collect(node, wanted, value, mismatches));
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: expected {}, ", self.field, clip_middle(&self.expected, EXPECTED_CHARS))?;
        match &self.observed {
            Some(observed) => write!(f, "saw {}", brief(observed)),
            None => f.write_str("but it is absent"),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clauses: Vec<_> = self.mismatches.iter().map(Mismatch::to_string).collect();
        f.write_str(&clauses.join("; "))
    }
}
