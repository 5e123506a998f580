//! A monitor's condition, compiled to the evaluator of `watch_core`.

mod digest;
mod negation;
mod operators;

use std::borrow::Cow;
use std::fmt;

use host_core::args::Args;
use serde_json::{Value, json};
use text_core::phrase::brief;
use text_core::{Pattern, REDACTED, clip_start};
use watch_core::Probe;

pub(crate) use digest::{canonical, sha256};
use operators::{Equals, Mentions, Numeric};

use crate::display::is_sensitive;
use crate::result::Sample;
use crate::{ArgumentError, Condition, Field, Redactor};

const MAX_PATH_CHARS: usize = 256;
const MAX_MARKER_CHARS: usize = 300;
const MAX_PATTERN_CHARS: usize = 200;
const MAX_CONDITION_BYTES: usize = 16 * 1024;
const DIGEST_CHARS: usize = 64;
const OBSERVED_CHARS: usize = 200;
const TEXT_SHAPES: [&str; 3] = ["textContains", "textMatches", "resultSha256"];
const OPERATORS: [&str; 8] = [
    "equals",
    "notEquals",
    "in",
    "contains",
    "greaterThan",
    "lessThan",
    "greaterThanOrEqual",
    "lessThanOrEqual",
];

/// What a tool's result must show.
#[derive(Clone, Debug)]
pub struct Matcher {
    condition: Condition,
    subject: Subject,
    /// The JSON that it was read from; null if it was built in Rust.
    source: Value,
}

/// The part of a result that the condition is evaluated on.
#[derive(Clone, Debug)]
enum Subject {
    Fields(Field),
    Text,
    Digests,
}

/// What the condition last looked at, redacted and short.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Observed {
    /// The field's path, or `text`, `sha256` or `exit_code`.
    pub field: String,
    /// Its value, if it was there. An object or an array is summed up in a string.
    pub value: Option<Value>,
    /// Whether the condition held.
    pub matched: bool,
}

impl Matcher {
    /// Any [`Condition`], on the result's fields. The first that it tests is the one reported.
    pub fn fields(condition: Condition) -> Self {
        let reported = condition.fields().next().cloned().unwrap_or_else(Field::root);
        Self { condition, subject: Subject::Fields(reported), source: Value::Null }
    }

    /// Reads the `condition` argument of `monitor_start`.
    pub(crate) fn from_json(json: &Value) -> Result<Self, ArgumentError> {
        let args =
            Args::new(json, "condition", &[&["field"][..], &OPERATORS, &TEXT_SHAPES].concat())?;
        let refuse = |problem: &str| Err(ArgumentError::new("condition", problem));
        if json.to_string().len() > MAX_CONDITION_BYTES {
            return refuse("expected at most 16 KiB");
        }
        // Null is a value to compare with, and otherwise stands for nothing.
        let is_given = |name: &&str| {
            json.get(name).is_some_and(|it| !it.is_null() || OPERATORS[..2].contains(name))
        };
        let given: Vec<_> = OPERATORS.into_iter().chain(TEXT_SHAPES).filter(is_given).collect();
        let (condition, subject) = match (args.text("field", MAX_PATH_CHARS)?, &given[..]) {
            (Some(path), &[name]) if OPERATORS.contains(&name) => {
                let field = Field::new(path)
                    .map_err(|error| args.error("field", error.problem.to_string()))?;
                (field_test(&args, field.clone(), name, &json[name])?, Subject::Fields(field))
            }
            (None, ["textContains"]) => {
                (mentions(&args, Field::root(), "textContains")?, Subject::Text)
            }
            (None, ["textMatches"]) => {
                let pattern = Pattern::new(not_empty(&args, "textMatches", MAX_PATTERN_CHARS)?);
                let pattern =
                    pattern.map_err(|error| args.error("textMatches", error.to_string()))?;
                (Field::root().matches(pattern), Subject::Text)
            }
            (None, ["resultSha256"]) => (digest_test(&args)?, Subject::Digests),
            _ => {
                let (operators, shapes) = (OPERATORS.join(", "), TEXT_SHAPES.join(", "));
                return refuse(&format!(
                    "expected field with exactly one of {operators}; or exactly one of {shapes}"
                ));
            }
        };
        Ok(Self { condition, subject, source: json.clone() })
    }

    /// Judges a sample, and says what was seen.
    pub(crate) fn observe(&self, sample: &Sample, clean: &Sample) -> Observed {
        let (field, matched, value) = match &self.subject {
            Subject::Fields(field) => {
                let matched = sample.fields.as_ref().is_some_and(|fields| match &sample.sighting {
                    Some(sighting) => sighting.satisfies(&self.condition, fields),
                    None => self.condition.matches(fields),
                });
                (field.to_string(), matched, shown_value(field, sample, clean))
            }
            Subject::Text => {
                let holds = |text: String| self.condition.matches(&text.into());
                // A marker or a pattern may spell out the final newline.
                let names_newline = self.source.to_string().contains(r"\n");
                let matched = sample.has_text()
                    && (holds(sample.text.clone())
                        || names_newline && holds(format!("{}\n", sample.text)));
                ("text".to_owned(), matched, Some(clean.text.trim().into()))
            }
            Subject::Digests => {
                let digests = digest::of_sample(sample);
                let found = digests
                    .iter()
                    .find(|digest| sample.has_text() && self.condition.matches(digest));
                ("sha256".to_owned(), found.is_some(), found.or(digests.first()).cloned())
            }
        };
        let short = |value: Value| match &value {
            Value::String(text) => clip_start(text, OBSERVED_CHARS).into(),
            Value::Array(_) | Value::Object(_) => brief(&value).into(),
            _ => value,
        };
        Observed { field, value: value.map(short), matched }
    }

    /// The fields of a result that it looks at; `None` if it may need all of it.
    pub(crate) fn fields_needed(&self) -> Option<Vec<&Field>> {
        match &self.subject {
            Subject::Text => Some(Vec::new()),
            Subject::Fields(field) if !self.source.is_null() => Some(vec![field]),
            _ => None,
        }
    }

    /// Refuses a field that `probe` does not have.
    pub(crate) fn check(&self, probe: &Probe) -> Result<(), ArgumentError> {
        let problem = match (&self.subject, probe) {
            (Subject::Fields(_), _) => probe.check(&self.condition).err().map(|it| it.to_string()),
            (_, Probe::Port(..)) => Some("a port has no text; test the field ready".into()),
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(ArgumentError::new("condition", problem)))
    }

    /// The JSON form, without secrets.
    pub(crate) fn redacted(&self, redactor: &Redactor) -> Value {
        let mut json = redactor.redact_json(&self.source);
        if matches!(&self.subject, Subject::Fields(field) if is_sensitive(field)) {
            let entries = json.as_object_mut().into_iter().flatten();
            entries
                .filter(|(name, _)| *name != "field")
                .for_each(|(_, operand)| *operand = REDACTED.into());
        }
        json
    }

    pub(crate) fn identity(&self) -> Value {
        if self.source.is_null() {
            json!(format!("{:?}", self.condition))
        } else {
            self.source.clone()
        }
    }
}

/// A field's value as it may be shown: from `clean`, the redacted copy of `sample`.
pub(crate) fn shown_value(field: &Field, sample: &Sample, clean: &Sample) -> Option<Value> {
    field.get(sample.fields.as_ref()?)?;
    let shown =
        clean.fields.as_ref().and_then(|fields| field.get(fields)).filter(|_| !is_sensitive(field));
    Some(shown.map_or(REDACTED.into(), Cow::into_owned))
}

fn field_test(
    args: &Args,
    field: Field,
    name: &str,
    operand: &Value,
) -> Result<Condition, ArgumentError> {
    let numeric = |compare: fn(Field, Value) -> Condition| match operand {
        Value::Number(_) => Ok(Condition::all([
            field.clone().satisfies(Numeric),
            compare(field.clone(), operand.clone()),
        ])),
        _ => Err(args.error(name, "expected a number")),
    };
    // A command's output is trimmed, so `"done\n"` also stands for `"done"`.
    let is_output = field.keys().eq(["output"]);
    let any_of = |choices: &[Value]| {
        let texts = choices.iter().filter_map(Value::as_str).filter(|_| is_output);
        let trimmed: Vec<Value> = texts.map(|text| text.trim().into()).collect();
        Equals::any_of(choices.iter().chain(&trimmed))
    };
    match name {
        "equals" => Ok(field.satisfies(any_of(std::slice::from_ref(operand)))),
        "notEquals" => Ok(!field.satisfies(any_of(std::slice::from_ref(operand)))),
        "in" => match operand.as_array().filter(|choices| !choices.is_empty()) {
            Some(choices) => Ok(field.satisfies(any_of(choices))),
            None => Err(args.error(name, "expected a list of one or more values")),
        },
        "contains" => mentions(args, field, name),
        "greaterThan" => numeric(Field::greater_than),
        "lessThan" => numeric(Field::less_than),
        "greaterThanOrEqual" => numeric(Field::at_least),
        _ => numeric(Field::at_most),
    }
}

fn mentions(args: &Args, field: Field, name: &str) -> Result<Condition, ArgumentError> {
    Ok(field.satisfies(Mentions(not_empty(args, name, MAX_MARKER_CHARS)?.to_owned())))
}

fn digest_test(args: &Args) -> Result<Condition, ArgumentError> {
    let digest = not_empty(args, "resultSha256", DIGEST_CHARS)?;
    if digest.len() != DIGEST_CHARS
        || !digest.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    {
        return Err(args.error("resultSha256", "expected 64 lowercase hex digits"));
    }
    Ok(Field::root().equals(digest))
}

fn not_empty<'a>(args: &Args<'a>, name: &str, max: usize) -> Result<&'a str, ArgumentError> {
    args.text(name, max)?
        .filter(|text| !text.is_empty())
        .ok_or_else(|| args.error(name, "must not be empty"))
}

/// `status="running"`, or `status absent`.
impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{}={value}", self.field),
            None => write!(f, "{} absent", self.field),
        }
    }
}
