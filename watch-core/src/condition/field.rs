//! Paths into a JSON value.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;
use text_core::{Redactor, clip_end};

use super::{ConditionError, Number, Problem, Seen};

const MAX_PATH_CHARS: usize = 256;
const QUOTED_PATH_CHARS: usize = 40;
const SCANNED_FIELDS: usize = 11;

/// A path into a JSON value: `a.b`, `a[0]`, `a.0`, `a["b.c"]`, or an array's `length`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    source: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Step {
    key: String,
    index: Option<usize>,
}

impl Field {
    /// Parses `path`.
    pub fn new(path: &str) -> Result<Self, ConditionError> {
        if path.chars().nth(MAX_PATH_CHARS).is_some() {
            let problem = Problem::TooLarge(MAX_PATH_CHARS, "characters in a path");
            return Err(problem.at(clip_end(path, QUOTED_PATH_CHARS)));
        }
        let malformed = || Problem::Expected("a path such as a.b, a[0] or a[\"b.c\"]").at(path);
        Ok(Self { source: path.to_owned(), steps: steps(path).ok_or_else(malformed)? })
    }

    /// The whole value.
    pub fn root() -> Self {
        Self { source: "result".to_owned(), steps: Vec::new() }
    }

    pub(crate) fn named(key: &str) -> Self {
        Self { source: key.to_owned(), steps: vec![Step { key: key.to_owned(), index: None }] }
    }

    /// What the path leads to in `value`.
    pub fn get<'a>(&self, value: &'a Value) -> Option<Cow<'a, Value>> {
        self.find(value).map(Seen::to_json)
    }

    /// The names and indexes along the path.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|step| step.key.as_str())
    }

    pub(crate) fn first_key(&self) -> &str {
        self.keys().next().unwrap_or_default()
    }

    pub(super) fn is_secret(&self) -> bool {
        self.keys().any(Redactor::is_secret_name)
    }

    #[inline(always)]
    pub(super) fn find<'a>(&self, mut value: &'a Value) -> Option<Seen<'a>> {
        for (position, step) in self.steps.iter().enumerate() {
            value = match value {
                // Testing for equality starts with the lengths, which a search of the tree cannot.
                Value::Object(fields) if fields.len() <= SCANNED_FIELDS => {
                    fields.iter().find(|(name, _)| is_same(name, &step.key))?.1
                }
                Value::Object(fields) => fields.get(&step.key)?,
                Value::Array(items) if step.key == "length" && position + 1 == self.steps.len() => {
                    return Some(Seen::Number(Number::Integer(items.len() as i128)));
                }
                Value::Array(items) => items.get(step.index?)?,
                _ => return None,
            };
        }
        Some(Seen::Json(value))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// For names this short, a call to `memcmp` costs more than the comparison.
fn is_same(name: &str, key: &str) -> bool {
    name.len() == key.len() && name.bytes().zip(key.bytes()).all(|(a, b)| a == b)
}

fn steps(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while steps.is_empty() || !rest.is_empty() {
        let key;
        if let Some(quoted) = rest.strip_prefix("[\"") {
            (key, rest) = quoted.split_once("\"]")?;
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            (key, rest) = bracketed.split_once(']')?;
            key.parse::<usize>().ok()?;
        } else {
            let name = if steps.is_empty() { rest } else { rest.strip_prefix('.')? };
            (key, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
        }
        if key.is_empty() {
            return None;
        }
        steps.push(Step { key: key.to_owned(), index: key.parse().ok() });
    }
    Some(steps)
}
