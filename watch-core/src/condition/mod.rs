//! Declarative conditions on JSON values. Nothing here is async or touches the world.

mod evidence;
mod explain;
mod field;
mod parse;
mod shape;
mod test;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use text_core::Pattern;

pub use explain::Explanation;
pub use field::Field;
pub(crate) use shape::{Event, FILE_EVENTS, POLL_EVENTS, PORT_EVENTS, PROCESS_EVENTS, URL_EVENTS};
pub(crate) use test::{Number, Seen};
use test::{Operand, Order, Test};

/// A compiled test of a JSON value.
///
/// The logic has three values. A test of an absent or null field, or of a field of the wrong type,
/// is *unknown*; `not` leaves it unknown; and only *true* matches.
///
/// ```
/// use serde_json::json;
/// use watch_core::{Condition, Field};
///
/// let parsed = Condition::from_json(&json!({"jobs[0].state": {"ne": "queued"}}))?;
/// assert!(parsed.matches(&json!({"jobs": [{"state": "done"}]})));
/// assert!(!parsed.matches(&json!({"jobs": []})));
///
/// let built = Field::new("load")?.less_than(0.5);
/// assert_eq!(built.explain(&json!({"load": 2})).to_string(), "load: expected lt 0.5, saw 2");
/// # Ok::<(), watch_core::ConditionError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Condition(Node);

#[derive(Clone, Debug)]
enum Node {
    Test(Field, Test),
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
}

/// An operator of your own, for [`Field::satisfies`]. It displays as what it expects.
pub trait Operator: fmt::Debug + fmt::Display + Send + Sync {
    /// Whether `value`, which is present but may be null, passes; `None` for unknown.
    fn test(&self, value: &Value) -> Option<bool>;
}

/// Why a condition was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{at}{}{problem}", if at.is_empty() { "" } else { ": " })]
#[non_exhaustive]
pub struct ConditionError {
    /// Where in the condition, such as `all[1].exitCode`; empty for the whole of it.
    pub at: String,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a part of a condition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Something else belongs here.
    #[error("expected {0}")]
    Expected(&'static str),
    /// There is no such operator.
    #[error("unknown operator; did you mean \"{nearest}\"?")]
    #[non_exhaustive]
    UnknownOperator {
        /// The nearest one that exists.
        nearest: &'static str,
    },
    /// The source has no such field.
    #[error("this source has no such field; did you mean \"{nearest}\"? It has {known}")]
    #[non_exhaustive]
    UnknownField {
        /// The nearest one that it has.
        nearest: String,
        /// All that it has.
        known: String,
    },
    /// Nothing that the source can do would match, for this reason.
    #[error("can never match: {0}")]
    NeverMatches(String),
    /// A regular expression was refused.
    #[error(transparent)]
    Pattern(#[from] text_core::PatternError),
    /// It is over the named limit.
    #[error("over the limit of {0} {1}")]
    TooLarge(usize, &'static str),
}

impl Problem {
    fn at(self, at: impl Into<String>) -> ConditionError {
        ConditionError { at: at.into(), problem: self }
    }
}

/// Something with fields. Output lines implement it, so that they need not become JSON.
pub(crate) trait Subject {
    fn get(&self, field: &Field) -> Option<Seen<'_>>;
}

// The path from here to a verdict is always inlined, so that a `Seen` stays in registers.
impl Subject for Value {
    #[inline(always)]
    fn get(&self, field: &Field) -> Option<Seen<'_>> {
        field.find(self)
    }
}

impl Condition {
    /// Compiles the JSON form, such as `{"exitCode": {"eq": 0}}`.
    pub fn from_json(json: &Value) -> Result<Self, ConditionError> {
        parse::parse(json).map(Self)
    }

    /// True if all of `conditions` are.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self(Node::All(conditions.into_iter().map(|condition| condition.0).collect()))
    }

    /// True if any of `conditions` is.
    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self(Node::Any(conditions.into_iter().map(|condition| condition.0).collect()))
    }

    /// Whether it is true of `value`.
    pub fn matches(&self, value: &Value) -> bool {
        self.holds_for(value)
    }

    /// The field of each of its tests, in order.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.tests().map(|(field, _)| field)
    }

    fn tests(&self) -> impl Iterator<Item = (&Field, &Test)> {
        let mut pending = vec![&self.0];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Node::Test(field, test) => return Some((field, test)),
                    Node::Not(node) => pending.push(node),
                    Node::All(nodes) | Node::Any(nodes) => pending.extend(nodes.iter().rev()),
                }
            }
        })
    }

    pub(crate) fn holds_for(&self, subject: &impl Subject) -> bool {
        self.0.evaluate(subject) == Some(true)
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(Node::Not(Box::new(self.0)))
    }
}

impl Node {
    #[inline]
    fn evaluate(&self, subject: &impl Subject) -> Option<bool> {
        match self {
            Self::Test(field, test) => test.apply(subject.get(field)?),
            Self::Not(node) => node.evaluate(subject).map(|truth| !truth),
            Self::All(nodes) => combine(nodes, false, subject),
            Self::Any(nodes) => combine(nodes, true, subject),
        }
    }
}

/// `decisive` if any node is; else unknown if any is; else its opposite.
fn combine(nodes: &[Node], decisive: bool, subject: &impl Subject) -> Option<bool> {
    let mut result = Some(!decisive);
    for node in nodes {
        match node.evaluate(subject) {
            Some(truth) if truth == decisive => return Some(decisive),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

/// Building conditions. A number compares with text that is wholly a number.
impl Field {
    /// `eq`. Arrays and objects equal nothing.
    pub fn equals(self, value: impl Into<Value>) -> Condition {
        self.test(Test::Eq(Operand::new(value.into())))
    }

    /// `ne`.
    pub fn differs_from(self, value: impl Into<Value>) -> Condition {
        self.test(Test::Ne(Operand::new(value.into())))
    }

    /// `in`.
    pub fn one_of(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Condition {
        self.test(Test::In(values.into_iter().map(|value| Operand::new(value.into())).collect()))
    }

    /// `gt`.
    pub fn greater_than(self, number: impl Into<Value>) -> Condition {
        self.test(Test::Order(Order::Gt, Operand::new(number.into())))
    }

    /// `gte`.
    pub fn at_least(self, number: impl Into<Value>) -> Condition {
        self.test(Test::Order(Order::Gte, Operand::new(number.into())))
    }

    /// `lt`.
    pub fn less_than(self, number: impl Into<Value>) -> Condition {
        self.test(Test::Order(Order::Lt, Operand::new(number.into())))
    }

    /// `lte`.
    pub fn at_most(self, number: impl Into<Value>) -> Condition {
        self.test(Test::Order(Order::Lte, Operand::new(number.into())))
    }

    /// `contains`: the field is text with `part` in it.
    pub fn contains(self, part: &str) -> Condition {
        self.test(Test::contains(part))
    }

    /// `regex`: the field is text that `pattern` matches.
    pub fn matches(self, pattern: Pattern) -> Condition {
        self.test(Test::Regex(pattern))
    }

    /// The field passes an operator of your own.
    pub fn satisfies(self, operator: impl Operator + 'static) -> Condition {
        self.test(Test::Custom(Arc::new(operator)))
    }

    fn test(self, test: Test) -> Condition {
        Condition(Node::Test(self, test))
    }
}
