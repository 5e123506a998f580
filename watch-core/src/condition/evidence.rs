//! What a match rests on.

use serde_json::Value;
use text_core::clip_middle;
use text_core::phrase::brief;

use super::test::{Seen, Test};
use super::{Condition, Field, Node};

/// The fields that hold what was printed, served or read.
const CONTENT: [&str; 6] = ["stdout", "stderr", "json", "body", "text", "headers"];
const MAX_QUOTES: usize = 4;
const QUOTED_LINE_CHARS: usize = 500;

/// The ground on which a condition holds, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// Something is not in the content, which is also so if the attempt got nowhere.
    Absence,
    Presence,
    /// It expects the attempt's status, whatever else it asks.
    Status,
}

impl Condition {
    /// Whether it is true of what a failed attempt has left. A negative test (`not`, `ne`) of the
    /// output counts only together with a test of one of the `status` fields.
    ///
    /// ```
    /// use serde_json::json;
    /// use watch_core::{Condition, Field};
    ///
    /// let failed = json!({"exitCode": 1, "stdout": ""});
    /// let none_pending = !Field::new("stdout")?.contains("Pending");
    /// assert!(!none_pending.matches_failed(&failed, &["exitCode"]));
    /// let expected = Condition::all([none_pending, Field::new("exitCode")?.equals(1)]);
    /// assert!(expected.matches_failed(&failed, &["exitCode"]));
    /// # Ok::<(), watch_core::ConditionError>(())
    /// ```
    pub fn matches_failed(&self, value: &Value, status: &[&str]) -> bool {
        ground(&self.0, true, value, status) > Some(Ground::Absence)
    }

    /// Whether it is true, and through a test of one of the `status` fields.
    pub(crate) fn matches_by_status(&self, value: &Value, status: &[&str]) -> bool {
        ground(&self.0, true, value, status) == Some(Ground::Status)
    }

    /// The lines and the values in the content of `value` that it has found.
    pub(crate) fn quotes(&self, value: &Value) -> Vec<String> {
        let mut quotes = Vec::new();
        quote(&self.0, true, value, &mut quotes);
        quotes
    }

    /// Whether it tests one of `fields`, or a part of one.
    pub(crate) fn tests_any(&self, fields: &[&str]) -> bool {
        self.fields().any(|field| fields.contains(&field.first_key()))
    }

    pub(crate) fn has_own_operator(&self) -> bool {
        self.tests().any(|(_, test)| matches!(test, Test::Custom(_)))
    }
}

/// `None` unless `node` evaluates to `wanted`.
fn ground(node: &Node, wanted: bool, value: &Value, status: &[&str]) -> Option<Ground> {
    let each = |node| ground(node, wanted, value, status);
    match (node, wanted) {
        (Node::Test(..), _) if node.evaluate(value) != Some(wanted) => None,
        (Node::Test(field, _), _) if status.contains(&field.first_key()) => Some(Ground::Status),
        (Node::Test(field, test), _) if is_content(field) && is_negative(test) == wanted => {
            Some(Ground::Absence)
        }
        (Node::Test(..), _) => Some(Ground::Presence),
        (Node::Not(node), _) => ground(node, !wanted, value, status),
        (Node::All(nodes), true) | (Node::Any(nodes), false) => {
            let grounds: Vec<_> = nodes.iter().map(each).collect::<Option<_>>()?;
            let weakest = grounds.iter().copied().min().unwrap_or(Ground::Presence);
            Some(if grounds.contains(&Ground::Status) { Ground::Status } else { weakest })
        }
        (Node::All(nodes) | Node::Any(nodes), _) => nodes.iter().filter_map(each).max(),
    }
}

fn is_content(field: &Field) -> bool {
    CONTENT.contains(&field.first_key())
}

/// `{"ne": null}` asks that the field is there.
fn is_negative(test: &Test) -> bool {
    matches!(test, Test::Ne(operand) if !operand.value.is_null())
}

fn quote(node: &Node, wanted: bool, value: &Value, quotes: &mut Vec<String>) {
    if quotes.len() == MAX_QUOTES || node.evaluate(value) != Some(wanted) {
        return;
    }
    match node {
        Node::Not(node) => quote(node, !wanted, value, quotes),
        Node::All(nodes) | Node::Any(nodes) => {
            nodes.iter().for_each(|node| quote(node, wanted, value, quotes));
        }
        Node::Test(field, test) => {
            let Some(seen) = field.get(value).filter(|_| is_content(field)) else { return };
            let found = match (seen.as_str().filter(|_| field.keys().count() == 1), test) {
                (None, _) => Some(format!("{field} = {}", brief(&seen))),
                (Some(text), Test::Contains(_) | Test::Regex(_)) if wanted => {
                    let line = text.lines().find(|it| test.apply(Seen::Text(it)) == Some(true));
                    line.map(|line| clip_middle(line, QUOTED_LINE_CHARS).into_owned())
                }
                (Some(_), _) => None,
            };
            if let Some(found) = found.filter(|found| !quotes.contains(found)) {
                quotes.push(found);
            }
        }
    }
}
