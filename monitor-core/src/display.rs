//! Fields of a result, shown as progress.

use std::fmt;

use host_core::args::Args;
use serde_json::{Value, json};
use text_core::clip_end;
use text_core::phrase::{brief, one_line};

use crate::matching::shown_value;
use crate::result::Sample;
use crate::{ArgumentError, Field};

const MAX_FIELDS: usize = 4;
const MAX_PATH_CHARS: usize = 256;
const MAX_LABEL_CHARS: usize = 60;
const MAX_VALUE_CHARS: usize = 80;
const SENSITIVE: [&str; 8] =
    ["key", "token", "secret", "passw", "credential", "cookie", "authorization", "private"];

/// A field of the result to show.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DisplayField {
    /// Its path.
    pub field: Field,
    /// What to call it.
    pub label: String,
    /// A fixed total to show it against.
    pub total: Option<f64>,
    /// A field that holds the total, from the top of the result or beside `field`. It wins over `total`.
    pub total_field: Option<Field>,
}

/// One reading, redacted and at most 80 characters long. It displays as `progress=530/1000`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DisplayValue {
    /// The field's label.
    pub label: String,
    /// Its value, and its total if it has one.
    pub value: String,
}

impl DisplayField {
    /// Shows `field` under its own path.
    pub fn new(field: Field) -> Self {
        Self { label: field.to_string(), field, total: None, total_field: None }
    }

    pub(crate) fn read_list(json: &Value) -> Result<Vec<Self>, ArgumentError> {
        let items = json.as_array().filter(|items| items.len() <= MAX_FIELDS);
        let items = items
            .ok_or_else(|| ArgumentError::new("display", "expected a list of at most 4 fields"))?;
        let mut fields: Vec<Self> = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let known = ["field", "label", "total", "totalField"];
            let field = Self::read(&Args::new(item, &format!("display[{index}]"), &known)?)?;
            if fields.iter().all(|earlier| earlier.label != field.label) {
                fields.push(field);
            }
        }
        Ok(fields)
    }

    fn read(args: &Args) -> Result<Self, ArgumentError> {
        let path = |args: &Args, name: &str| {
            let field = args.text(name, MAX_PATH_CHARS)?.map(Field::new).transpose();
            field.map_err(|error| args.error(name, error.problem.to_string()))
        };
        let mut shown = Self::new(args.required("field", path)?);
        if let Some(label) =
            args.text("label", MAX_LABEL_CHARS)?.filter(|label| !label.trim().is_empty())
        {
            shown.label = label.to_owned();
        }
        shown.total = args.number("total", 0.0..=f64::INFINITY)?;
        shown.total_field = path(args, "totalField")?;
        Ok(shown)
    }

    pub(crate) fn to_json(&self) -> Value {
        let total_field = self.total_field.as_ref().map(Field::to_string);
        json!({"field": self.field.to_string(), "label": self.label, "total": self.total, "totalField": total_field})
    }

    /// `clean` is the redacted copy of `sample`.
    pub(crate) fn reading(&self, sample: &Sample, clean: &Sample) -> Option<DisplayValue> {
        let text = |field: &Field| match shown_value(field, sample, clean)? {
            Value::String(text) => Some(text),
            other => Some(brief(&other)),
        };
        let sibling = |total: &Field| {
            let path = self.field.to_string();
            text(&Field::new(&format!("{}.{total}", path.rsplit_once('.')?.0)).ok()?)
        };
        let total =
            self.total_field.as_ref().and_then(|total| text(total).or_else(|| sibling(total)));
        let mut value = text(&self.field)?;
        if let Some(total) = total.or(self.total.map(|total| total.to_string())) {
            value = format!("{value}/{total}");
        }
        let value = clip_end(&one_line(&value), MAX_VALUE_CHARS).into_owned();
        Some(DisplayValue { label: one_line(&self.label), value })
    }
}

pub(crate) fn is_sensitive(field: &Field) -> bool {
    field.keys().map(str::to_lowercase).any(|key| SENSITIVE.iter().any(|word| key.contains(word)))
}

impl fmt::Display for DisplayValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.label, self.value)
    }
}
