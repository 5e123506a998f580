//! Reading session files' JSON, whose bulky fields stay unparsed until needed.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use text_core::without_surrogates;

/// A field of any shape.
pub(super) type Raw<'a> = Option<&'a RawValue>;

/// A string that is copied only if it has escapes. Inside an `Option`, serde copies a bare `Cow`.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The field, if it is there and is a `T`.
pub(super) fn get<T: for<'a> Deserialize<'a>>(field: Raw) -> Option<T> {
    lenient(field?)
}

/// The text of content that is a string, or a list of parts.
pub(super) fn text_of(content: Raw) -> String {
    #[derive(Deserialize)]
    struct Part {
        text: Option<String>,
    }
    get(content).unwrap_or_else(|| {
        let parts: Vec<Part> = get(content).unwrap_or_default();
        parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n")
    })
}

/// What stands between `<name…>` and `</name>`.
pub(super) fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}"))?.1.split_once('>')?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) fn lenient<T: for<'a> Deserialize<'a>>(json: &RawValue) -> Option<T> {
    serde_json::from_str(json.get())
        .ok()
        .or_else(|| serde_json::from_str(&without_surrogates(json.get())?).ok())
}

/// Milliseconds since 1970, or an ISO 8601 time; `None` for anything else.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Moment(pub Option<SystemTime>);

impl From<Value> for Moment {
    fn from(value: Value) -> Self {
        const YEAR_9000_MS: f64 = 2.2e14;
        let from_text =
            |text: &str| Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64);
        let milliseconds = value
            .as_f64()
            .or_else(|| from_text(value.as_str()?))
            .filter(|ms| (0.0..YEAR_9000_MS).contains(ms));
        Self(milliseconds.map(|ms| SystemTime::UNIX_EPOCH + Duration::from_millis(ms as u64)))
    }
}
