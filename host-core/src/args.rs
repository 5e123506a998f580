//! Reading the arguments of a tool call.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use crate::ArgumentError;

const QUOTED_NAME_CHARS: usize = 40;
const COMPARED_CHARS: usize = 64;
const CLOSE_SPELLING: f64 = 0.8;

type Result<T> = std::result::Result<T, ArgumentError>;

/// The candidate whose spelling is closest to `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> &'a str {
    let name = name.chars().take(COMPARED_CHARS).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// Reads a tool's arguments, with errors that name the field. Null counts as absent.
#[derive(Debug)]
pub struct Args<'a> {
    fields: &'a Map<String, Value>,
    at: String,
}

impl<'a> Args<'a> {
    /// `json`, which must be an object with no field but those `known`. `at` is its own name.
    pub fn new(json: &'a Value, at: &str, known: &[&str]) -> Result<Self> {
        let name = if at.is_empty() { "arguments" } else { at };
        let fields =
            json.as_object().ok_or_else(|| ArgumentError::new(name, "expected an object"))?;
        let args = Self { fields, at: at.to_owned() };
        let Some(unknown) = fields.keys().find(|name| !known.contains(&name.as_str())) else {
            return Ok(args);
        };
        let name = match unknown.char_indices().nth(QUOTED_NAME_CHARS) {
            Some((end, _)) => format!("{}…", &unknown[..end]),
            None => unknown.clone(),
        };
        let hint = match nearest(&name, known.iter().copied()) {
            close if strsim::jaro_winkler(&name, close) >= CLOSE_SPELLING => {
                format!("did you mean \"{close}\"?")
            }
            _ => format!("expected only {}", known.join(", ")),
        };
        Err(args.error(&name, format!("unknown field; {hint}")))
    }

    /// The full name of a field.
    pub fn path(&self, name: &str) -> String {
        if self.at.is_empty() { name.to_owned() } else { format!("{}.{name}", self.at) }
    }

    /// An error about a field.
    pub fn error(&self, name: &str, problem: impl Into<String>) -> ArgumentError {
        ArgumentError::new(self.path(name), problem)
    }

    /// A field of any type.
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.fields.get(name).filter(|value| !value.is_null())
    }

    /// What `read` gives for a field that must be there.
    pub fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        read(self, name)?.ok_or_else(|| self.error(name, "is required"))
    }

    /// A nested object.
    pub fn object(&self, name: &str, known: &[&str]) -> Result<Option<Self>> {
        self.get(name).map(|json| Self::new(json, &self.path(name), known)).transpose()
    }

    /// Text of at most `max` characters.
    pub fn text(&self, name: &str, max: usize) -> Result<Option<&'a str>> {
        let read = |value: &'a Value| match value.as_str() {
            Some(text) if text.chars().nth(max).is_none() => Ok(text),
            Some(_) => Err(self.error(name, format!("expected at most {max} characters"))),
            None => Err(self.error(name, "expected text")),
        };
        self.get(name).map(read).transpose()
    }

    /// Text that must be there, and not be blank.
    pub fn filled(&self, name: &str, max: usize) -> Result<&'a str> {
        let text = self.required(name, |args, name| args.text(name, max))?;
        if text.trim().is_empty() { Err(self.error(name, "must not be blank")) } else { Ok(text) }
    }

    /// A number in `range`, whose end may be infinite.
    pub fn number(&self, name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        self.bounded(name, range, "a number", |_| true)
    }

    /// A whole number in `range`.
    pub fn integer(&self, name: &str, range: RangeInclusive<f64>) -> Result<Option<u32>> {
        let number = self.bounded(name, range, "a whole number", |number| number.fract() == 0.0)?;
        Ok(number.map(|number| number as u32))
    }

    fn bounded(
        &self,
        name: &str,
        range: RangeInclusive<f64>,
        kind: &str,
        accept: fn(f64) -> bool,
    ) -> Result<Option<f64>> {
        let expected = || match (range.start(), range.end()) {
            (low, high) if high.is_finite() => format!("expected {kind} from {low} to {high}"),
            (low, _) => format!("expected {kind}, at least {low}"),
        };
        let read = |value: &Value| {
            let number = value.as_f64().filter(|number| range.contains(number) && accept(*number));
            number.ok_or_else(|| self.error(name, expected()))
        };
        self.get(name).map(read).transpose()
    }
}
