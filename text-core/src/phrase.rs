//! Values, durations and counts as parts of a sentence.

use std::time::Duration;

use serde_json::Value;

use crate::clip_middle;

const BRIEF_CHARS: usize = 200;

/// A value, short enough for a sentence.
pub fn brief(value: &Value) -> String {
    match value {
        Value::Object(_) => "[object]".to_owned(),
        Value::Array(items) => format!("[array: {}]", items.len()),
        Value::String(text) => Value::from(clip_middle(text, BRIEF_CHARS)).to_string(),
        other => other.to_string(),
    }
}

/// `text` on one line, with no control character that a terminal would act on.
pub fn one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A duration in its two largest units: `0.4s`, `45s`, `1m12s`, `2h`, `6d23h`.
pub fn span(duration: Duration) -> String {
    const UNITS: [(u64, char); 4] = [(86_400, 'd'), (3600, 'h'), (60, 'm'), (1, 's')];
    let seconds = duration.as_secs();
    match UNITS.windows(2).find(|pair| seconds >= pair[0].0) {
        Some(&[(large, unit), (small, rest)]) => match seconds % large / small {
            0 => format!("{}{unit}", seconds / large),
            count => format!("{}{unit}{count}{rest}", seconds / large),
        },
        _ if seconds < 10 => {
            format!("{}s", f64::from(duration.subsec_millis() / 100 + seconds as u32 * 10) / 10.0)
        }
        _ => format!("{seconds}s"),
    }
}

/// `1 watch`, `2 watches`.
pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
