//! The parts of Pi's session entries that matter here. Bulky fields stay unparsed until needed.

use std::borrow::Cow;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{Moment, Raw, Text, get, lenient};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    pub id: Option<String>,
    #[serde(borrow)]
    pub parent_id: Option<Text<'a>>,
    pub timestamp: Option<Moment>,
    pub cwd: Option<String>,
    pub parent_session: Option<String>,
    /// The same, in older versions.
    pub branched_from: Option<String>,
    #[serde(borrow)]
    pub message: Option<Message<'a>>,
    pub custom_type: Option<String>,
    #[serde(borrow)]
    pub content: Raw<'a>,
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
    #[serde(borrow)]
    pub provider: Option<Text<'a>>,
    pub usage: Option<Usage>,
    #[serde(borrow)]
    pub stop_reason: Option<Text<'a>>,
    pub error_message: Option<String>,
    pub tool_call_id: Option<String>,
    #[serde(borrow)]
    pub tool_name: Option<Text<'a>>,
    pub is_error: Option<bool>,
    pub custom_type: Option<String>,
    #[serde(borrow)]
    pub details: Option<&'a RawValue>,
    pub nested_calls: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Part<'a> {
    #[serde(borrow)]
    pub r#type: Option<Text<'a>>,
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Usage {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cost: Option<Cost>,
}

/// A number, or parts with a `total`.
struct Cost(Option<f64>);

/// By hand, since an untagged enum would copy every part.
impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Parts {
            total: Option<f64>,
        }
        struct PartsOrSum;
        impl<'de> Visitor<'de> for PartsOrSum {
            type Value = Cost;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a cost or its parts")
            }

            fn visit_u64<E>(self, sum: u64) -> Result<Cost, E> {
                Ok(Cost(Some(sum as f64)))
            }

            fn visit_i64<E>(self, sum: i64) -> Result<Cost, E> {
                Ok(Cost(Some(sum as f64)))
            }

            fn visit_f64<E>(self, sum: f64) -> Result<Cost, E> {
                Ok(Cost(Some(sum)))
            }

            fn visit_map<A: MapAccess<'de>>(self, parts: A) -> Result<Cost, A::Error> {
                Parts::deserialize(MapAccessDeserializer::new(parts)).map(|it| Cost(it.total))
            }
        }
        deserializer.deserialize_any(PartsOrSum)
    }
}

/// What the sub-agents that a tool has run have spent, by the `details` of its result.
pub(super) fn spent_by_subagents(details: Raw) -> Vec<Usage> {
    #[derive(Deserialize)]
    struct Details {
        results: Vec<Child>,
    }
    #[derive(Deserialize)]
    struct Child {
        usage: Option<Usage>,
    }
    let details: Option<Details> = get(details.filter(|it| it.get().contains("\"usage\"")));
    details.into_iter().flat_map(|it| it.results).filter_map(|child| child.usage).collect()
}

impl From<Usage> for crate::Usage {
    fn from(usage: Usage) -> Self {
        let tokens = |count: Option<f64>| count.unwrap_or(0.0) as u64;
        Self {
            input_tokens: tokens(usage.input),
            output_tokens: tokens(usage.output),
            cached_tokens: tokens(usage.cache_read).saturating_add(tokens(usage.cache_write)),
            cost: usage.cost.and_then(|Cost(total)| total),
        }
    }
}
