//! Small parts that watches and monitors share.

mod args;
mod shared;

use std::time::{Duration, SystemTime};

use serde_json::Value;
use text_core::clip_middle;

pub use args::Args;
pub use shared::{Shared, Tasks};

const BRIEF_CHARS: usize = 200;
const COMPARED_CHARS: usize = 64;

/// The candidate whose spelling is closest to `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> &'a str {
    let name = name.chars().take(COMPARED_CHARS).collect::<String>().to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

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

/// Whole milliseconds.
pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Milliseconds since 1970.
pub fn epoch_millis(time: SystemTime) -> u64 {
    millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

/// `duration` × `factor`, saturating.
pub fn scale(duration: Duration, factor: f64) -> Duration {
    Duration::try_from_secs_f64((duration.as_secs_f64() * factor).max(0.0)).unwrap_or(Duration::MAX)
}

/// `text` as JSON, if it is that and nothing else. A byte order mark does not count.
pub fn exact_json(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}
