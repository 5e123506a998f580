//! The parts of Pi's session entries that matter here. Bulky fields stay unparsed until needed.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    pub id: Option<String>,
    pub parent_id: Option<String>,
    pub timestamp: Option<Moment>,
    pub cwd: Option<String>,
    pub parent_session: Option<String>,
    #[serde(borrow)]
    pub message: Option<Message<'a>>,
    pub custom_type: Option<String>,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
    #[serde(borrow)]
    pub details: Option<&'a RawValue>,
    pub usage: Option<Usage>,
}

/// Only the type, for an entry whose other fields are not ours to judge.
#[derive(Deserialize)]
pub(super) struct Kind {
    pub r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(borrow)]
    pub role: Cow<'a, str>,
    #[serde(borrow, default)]
    pub content: Content<'a>,
    pub timestamp: Option<Moment>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub stop_reason: Option<String>,
    pub error_message: Option<String>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub is_error: Option<bool>,
    pub custom_type: Option<String>,
    #[serde(borrow)]
    pub details: Option<&'a RawValue>,
    pub nested_calls: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Part<'a> {
    #[serde(borrow)]
    pub r#type: Option<Cow<'a, str>>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// A message's content: text or parts.
#[derive(Default)]
pub(super) struct Content<'a> {
    text: Option<String>,
    pub parts: Vec<Part<'a>>,
}

impl Content<'_> {
    pub fn text(&mut self) -> String {
        let of_parts = || {
            let texts = self.parts.iter().filter_map(|part| lenient::<String>(part.text?));
            texts.reduce(|all, text| all + "\n" + &text).unwrap_or_default()
        };
        self.text.take().unwrap_or_else(of_parts)
    }
}

/// By hand, since an untagged enum would parse the bulk of each line twice.
impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrParts;
        impl<'de> Visitor<'de> for TextOrParts {
            type Value = Content<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("text or a list of parts")
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(Content::default())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Content { text: Some(text.to_owned()), parts: Vec::new() })
            }

            fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
                Ok(Content {
                    text: None,
                    parts: Deserialize::deserialize(SeqAccessDeserializer::new(parts))?,
                })
            }
        }
        deserializer.deserialize_any(TextOrParts)
    }
}

impl Part<'_> {
    pub fn arguments(&self) -> Value {
        #[derive(Deserialize)]
        struct OnlyPath {
            #[serde(alias = "file_path")]
            path: String,
        }
        let Some(arguments) = self.arguments else { return Value::Null };
        match self.name.as_deref() {
            // The rest is a file's content, which is large and never kept.
            Some("edit" | "write") => leading_path(arguments)
                .or_else(|| lenient(arguments).map(|OnlyPath { path }| path))
                .map_or(Value::Null, |path| serde_json::json!({ "path": path })),
            _ => lenient(arguments).unwrap_or_default(),
        }
    }
}

/// Models nearly always write the path first, which spares a second pass over the content.
fn leading_path(arguments: &RawValue) -> Option<String> {
    let rest = arguments.get().strip_prefix(r#"{"path":"#)?;
    String::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
}

fn lenient<T: for<'a> Deserialize<'a>>(json: &RawValue) -> Option<T> {
    serde_json::from_str(json.get())
        .ok()
        .or_else(|| serde_json::from_str(&without_surrogates(json.get())?).ok())
}

/// JavaScript can write half of a surrogate pair, as in a truncated result, which Rust refuses.
pub(super) fn without_surrogates(json: &str) -> Option<String> {
    static SURROGATE: text_core::Rule = text_core::Rule::any(&[r"(?i)\\ud[89a-f][0-9a-f]{2}"]);
    match SURROGATE.replace_all(json, r"\ufffd") {
        Cow::Owned(mended) => Some(mended),
        Cow::Borrowed(_) => None,
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Usage {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    total: Option<f64>,
}

impl From<Usage> for crate::Usage {
    fn from(usage: Usage) -> Self {
        let tokens = |count: Option<f64>| count.unwrap_or(0.0) as u64;
        Self {
            input_tokens: tokens(usage.input),
            output_tokens: tokens(usage.output),
            cached_tokens: tokens(usage.cache_read).saturating_add(tokens(usage.cache_write)),
            cost: usage.cost.and_then(|cost| cost.total).unwrap_or(0.0),
        }
    }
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
