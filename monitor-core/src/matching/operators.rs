//! The operators that monitors add to the evaluator. None of them converts between types.

use std::fmt;

use serde_json::Value;
use watch_core::Operator;

use super::{canonical, negation};

/// Deep equality with one of some values, null among them.
#[derive(Debug)]
pub struct Equals(Vec<String>);

/// Text that has this marker in it, and does not deny it.
#[derive(Debug)]
pub struct Mentions(pub String);

/// A number, and not text that reads as one.
#[derive(Debug)]
pub struct Numeric;

impl Equals {
    pub fn any_of<'a>(choices: impl IntoIterator<Item = &'a Value>) -> Self {
        Self(choices.into_iter().map(canonical).collect())
    }
}

impl Operator for Equals {
    fn test(&self, value: &Value) -> Option<bool> {
        Some(self.0.contains(&canonical(value)))
    }
}

impl Operator for Mentions {
    fn test(&self, value: &Value) -> Option<bool> {
        Some(negation::affirms(value.as_str()?, &self.0))
    }
}

impl Operator for Numeric {
    fn test(&self, value: &Value) -> Option<bool> {
        value.is_number().then_some(true)
    }
}

impl fmt::Display for Equals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" or "))
    }
}

impl fmt::Display for Mentions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a mention of {:?}", self.0)
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }
}
