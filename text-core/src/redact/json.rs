//! Redacting JSON value by value, so that no escaping hides a secret and the result is still JSON.

use serde_json::{Map, Value};

use super::names::{self, Kind};
use super::values::is_generated;
use super::{REDACTED, Redactor, command, pairs};

pub(super) fn redact(redactor: &Redactor, value: &Value) -> Value {
    match value {
        Value::String(text) => redactor.redact(text).into(),
        Value::Array(items) => array(redactor, items),
        Value::Object(fields) => object(redactor, fields),
        Value::Number(number) if redactor.redact(&number.to_string()).contains(REDACTED) => {
            REDACTED.into()
        }
        other => other.clone(),
    }
}

/// Strings in a row may be a command's arguments, of which one gives the next away.
fn array(redactor: &Redactor, items: &[Value]) -> Value {
    let words: Option<Vec<&str>> = items.iter().map(Value::as_str).collect();
    match words {
        Some(words) => command::redact(redactor, &words).into(),
        None => items.iter().map(|item| redact(redactor, item)).collect(),
    }
}

fn object(redactor: &Redactor, fields: &Map<String, Value>) -> Value {
    let label = fields
        .iter()
        .filter(|(name, _)| pairs::holds_name(name.as_bytes()))
        .find_map(|(_, value)| names::classify(value.as_str()?.as_bytes()));
    let is_manifest = fields.get("kind").is_some_and(|kind| kind == "Secret");
    let field = |(name, value): (&String, &Value)| {
        let kind = label.filter(|_| pairs::holds_value(name.as_bytes()));
        let is_secret = match (kind.or_else(|| names::classify(name.as_bytes())), value) {
            (_, Value::Null | Value::Bool(_)) => false,
            (Some(Kind::Qualified), Value::String(text)) => is_generated(text.as_bytes()),
            (Some(kind), _) => kind.is_certain(),
            (None, _) => is_manifest && matches!(name.as_str(), "data" | "stringData"),
        };
        let clean = if is_secret { REDACTED.into() } else { redact(redactor, value) };
        (redactor.redact(name).into_owned(), clean)
    };
    Value::Object(fields.iter().map(field).collect())
}
