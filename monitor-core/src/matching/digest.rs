//! Canonical JSON and SHA-256.

use serde_json::{Number, Value, json};
use sha2::{Digest, Sha256};

use crate::result::Sample;

/// JavaScript writes numbers in this range without an exponent.
const PLAIN_RANGE: std::ops::Range<f64> = 1e-6..1e21;

/// Compact JSON with sorted keys, and numbers as JavaScript writes them: `1.0` is `1`.
pub fn canonical(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            let entry = |(name, value): (&String, _)| {
                format!("{}:{}", Value::from(name.as_str()), canonical(value))
            };
            format!("{{{}}}", fields.into_iter().map(entry).collect::<Vec<_>>().join(","))
        }
        Value::Number(number) => canonical_number(number),
        other => other.to_string(),
    }
}

fn canonical_number(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        None => number.to_string(),
        Some(0.0) => "0".to_owned(),
        Some(float) if PLAIN_RANGE.contains(&float.abs()) => float.to_string(),
        Some(float) if float.abs() < 1.0 => format!("{float:e}"),
        Some(float) => format!("{float:e}").replace('e', "e+"),
    }
}

pub fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The digests of the text as `sha256sum` reads it, of the text as a JSON string, and of the fields.
/// Nothing is trimmed for them.
pub fn of_sample(sample: &Sample) -> Vec<Value> {
    let quoted = Value::from(sample.raw.as_str()).to_string();
    let fields = sample.fields.as_ref().map(|fields| match sample.is_plain_output {
        true => canonical(&json!({"output": sample.raw, "exit_code": 0})),
        false => canonical(fields),
    });
    [Some(&sample.raw), Some(&quoted), fields.as_ref()]
        .into_iter()
        .flatten()
        .map(|text| sha256(text).into())
        .collect()
}
