//! Reading large JSON in little memory. A tree of small objects takes a hundred times its text.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use text_core::exact_json;

use crate::Field;

const WHOLE_DOCUMENT_BYTES: usize = 256 * 1024;
const WHOLE_PART_BYTES: usize = 64 * 1024;
/// Short values beside a wanted one are kept, since one may tell that it is a secret.
const NEIGHBOURS: usize = 64;
const NEIGHBOUR_BYTES: usize = 200;
/// Marks an object that stands for a larger object or array.
const OMISSION: &str = "…";

/// Parses JSON for the fields that will be looked at. Of a document over 256 KiB it keeps an
/// excerpt, in which those fields have the same values, except for large arrays and objects.
///
/// ```
/// use watch_core::{Field, JsonReader};
///
/// let text = format!("[{}7]", "0,".repeat(200_000));
/// let [last, length] = [Field::new("[200000]")?, Field::new("length")?];
/// let excerpt = JsonReader::of([&last, &length]).read(&text).unwrap();
/// assert_eq!(*last.get(&excerpt).unwrap(), 7);
/// assert_eq!(*length.get(&excerpt).unwrap(), 200_001);
/// # Ok::<(), watch_core::ConditionError>(())
/// ```
#[derive(Clone, Debug)]
pub struct JsonReader {
    /// `None` for all.
    paths: Option<Vec<Vec<String>>>,
}

impl JsonReader {
    /// One that keeps everything.
    pub fn whole() -> Self {
        Self { paths: None }
    }

    /// One that keeps `fields`.
    pub fn of<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Self {
        let path = |field: &Field| field.keys().map(str::to_owned).collect();
        Self { paths: Some(fields.into_iter().map(path).collect()) }
    }

    /// `text` as JSON, if it is that and nothing else.
    pub fn read(&self, text: &str) -> Option<Value> {
        if self.paths.is_none() || text.len() <= WHOLE_DOCUMENT_BYTES {
            return exact_json(text);
        }
        self.part(serde_json::from_str(text).ok()?)
    }

    /// Whether some of the document that `value` was read from is left out.
    pub fn is_excerpt(value: &Value) -> bool {
        value.get(OMISSION).is_some()
    }

    pub(crate) fn under(&self, key: &str) -> Self {
        let rest = |path: &Vec<String>| {
            path.split_first().filter(|(first, _)| *first == key).map(|(_, rest)| rest.to_vec())
        };
        Self { paths: self.paths.as_ref().map(|paths| paths.iter().filter_map(rest).collect()) }
    }

    fn keys(&self) -> impl Iterator<Item = &String> {
        self.paths.iter().flatten().filter_map(|path| path.first())
    }

    fn part(&self, raw: &RawValue) -> Option<Value> {
        if raw.get().len() <= WHOLE_PART_BYTES || !is_composite(raw) {
            return exact_json(raw.get());
        }
        serde_json::Deserializer::from_str(raw.get()).deserialize_any(self).ok().map(Value::Object)
    }
}

fn is_composite(raw: &RawValue) -> bool {
    raw.get().starts_with(['{', '['])
}

impl<'de> Visitor<'de> for &JsonReader {
    type Value = Map<String, Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut kept = Map::new();
        let mut total = 0;
        while let Some((name, raw)) = members.next_entry::<String, &RawValue>()? {
            total += 1;
            let is_neighbour = kept.len() < NEIGHBOURS
                && name.len() + raw.get().len() <= NEIGHBOUR_BYTES
                && !is_composite(raw);
            if is_neighbour || self.keys().any(|key| *key == name) {
                let value = self.under(&name).part(raw);
                kept.extend(value.map(|value| (name, value)));
            }
        }
        kept.entry(OMISSION).or_insert_with(|| format!("{total} fields in all").into());
        Ok(kept)
    }

    /// An object of the wanted indexes and `length`, which a path reads as it would the array.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let wanted: Vec<(usize, &String)> =
            self.keys().filter_map(|key| Some((key.parse().ok()?, key))).collect();
        let mut kept = Map::new();
        let mut length = 0;
        loop {
            let mut keys = wanted.iter().filter(|(index, _)| *index == length).peekable();
            if keys.peek().is_some() {
                let Some(raw) = items.next_element::<&RawValue>()? else { break };
                kept.extend(
                    keys.filter_map(|(_, key)| Some(((*key).clone(), self.under(key).part(raw)?))),
                );
            } else if items.next_element::<IgnoredAny>()?.is_none() {
                break;
            }
            length += 1;
        }
        kept.insert("length".into(), length.into());
        kept.insert(OMISSION.into(), "an array".into());
        Ok(kept)
    }
}
