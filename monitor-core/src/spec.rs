//! What a monitor is asked to do.

use std::time::Duration;

use host_core::args::Args;
use serde_json::{Value, json};
use watch_core::JsonReader;

use crate::matching::{canonical, sha256};
use crate::{ArgumentError, Direct, DisplayField, Matcher, PROBE, Redactor};

const WEEK_SECONDS: f64 = 604_800.0;
const MAX_TOOL_CHARS: usize = 256;
const MAX_ARGS_BYTES: usize = 128 * 1024;
const MAX_DESCRIPTION_CHARS: usize = 100;
const FIELDS: [&str; 10] = [
    "tool",
    "args",
    "condition",
    "intervalSeconds",
    "timeoutSeconds",
    "maxRetries",
    "consecutiveMatches",
    "stableForSeconds",
    "description",
    "display",
];

/// Settings for monitors and for a [`Session`](crate::Session).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// How long one query may take: 60 s.
    pub query_timeout: Duration,
    /// How many monitors a session may have running: 5.
    pub max_monitors: usize,
    /// The host's name for the session, which records carry.
    pub session_id: String,
    /// Applied to everything that comes out. Conditions see the raw result.
    pub redactor: Redactor,
}

/// Which tool to poll, and until when.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spec {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// What its result must show.
    pub condition: Matcher,
    /// The timing.
    pub options: Options,
    /// What to call the monitor.
    pub description: Option<String>,
    /// Fields of the result to show as progress.
    pub display: Vec<DisplayField>,
}

/// A monitor's timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The pause between the end of a query and the next: 5 s. No pause is ever under 2 s.
    pub interval: Duration,
    /// When to give up: after 120 s.
    pub timeout: Duration,
    /// How many failed queries in a row are forgiven: 3.
    pub max_retries: u32,
    /// How many matches in a row are needed: 1.
    pub consecutive_matches: u32,
    /// For how long they must have been seen to hold: no time.
    pub stable_for: Duration,
}

impl Default for Config {
    fn default() -> Self {
        let query_timeout = Duration::from_secs(60);
        Self {
            query_timeout,
            max_monitors: 5,
            session_id: String::new(),
            redactor: Redactor::new(),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            interval: Duration::from_secs(5),
            timeout: Duration::from_secs(120),
            max_retries: 3,
            consecutive_matches: 1,
            stable_for: Duration::ZERO,
        }
    }
}

impl Spec {
    /// Polls `tool` with `args` until `condition` holds, with the default timing.
    pub fn new(tool: impl Into<String>, args: Value, condition: Matcher) -> Self {
        let (tool, options) = (tool.into(), Options::default());
        Self { tool, args, condition, options, description: None, display: Vec::new() }
    }

    /// Reads the arguments of `monitor_start`.
    pub fn from_json(json: &Value) -> Result<Self, ArgumentError> {
        let args = Args::new(json, "", &FIELDS)?;
        let tool_args = args.get("args").cloned().unwrap_or_else(|| json!({}));
        if !tool_args.is_object() || tool_args.to_string().len() > MAX_ARGS_BYTES {
            return Err(args.error("args", "expected an object of at most 128 KiB"));
        }
        let description = args.text("description", MAX_DESCRIPTION_CHARS)?;
        let tool = args.filled("tool", MAX_TOOL_CHARS)?.trim().to_owned();
        let probe = (tool == PROBE).then(|| Direct::probe(&tool_args)).transpose()?;
        let is_ready = probe.as_ref().map(|_| json!({"field": "ready", "equals": true}));
        let condition =
            args.required("condition", |args, name| Ok(args.get(name).or(is_ready.as_ref())))?;
        let condition = Matcher::from_json(condition)?;
        probe.map_or(Ok(()), |probe| condition.check(&probe))?;
        Ok(Self {
            tool,
            args: tool_args,
            condition,
            options: Options::read(&args)?,
            description: description.filter(|text| !text.trim().is_empty()).map(str::to_owned),
            display: args
                .get("display")
                .map(DisplayField::read_list)
                .transpose()?
                .unwrap_or_default(),
        })
    }

    pub(crate) fn json_reader(&self) -> JsonReader {
        let Some(tested) = self.condition.fields_needed() else { return JsonReader::whole() };
        let shown =
            self.display.iter().flat_map(|it| [&it.field].into_iter().chain(&it.total_field));
        JsonReader::of(tested.into_iter().chain(shown))
    }

    /// Equal for two specs that would do the same, whatever their key order or description.
    pub(crate) fn fingerprint(&self) -> String {
        let display: Value = self.display.iter().map(DisplayField::to_json).collect();
        sha256(&canonical(&json!([
            self.tool,
            self.args,
            self.condition.identity(),
            self.options.to_json(),
            display
        ])))
    }
}

impl Options {
    fn read(args: &Args) -> Result<Self, ArgumentError> {
        let default = Self::default();
        let seconds = |name, range| {
            Ok::<_, ArgumentError>(args.number(name, range)?.map(Duration::from_secs_f64))
        };
        Ok(Self {
            interval: seconds("intervalSeconds", 2.0..=300.0)?.unwrap_or(default.interval),
            timeout: seconds("timeoutSeconds", 5.0..=WEEK_SECONDS)?.unwrap_or(default.timeout),
            max_retries: args.integer("maxRetries", 0.0..=10.0)?.unwrap_or(default.max_retries),
            consecutive_matches: args.integer("consecutiveMatches", 1.0..=1000.0)?.unwrap_or(1),
            stable_for: seconds("stableForSeconds", 0.0..=WEEK_SECONDS)?.unwrap_or_default(),
        })
    }

    pub(crate) fn to_json(self) -> Value {
        json!({
            "intervalSeconds": seconds_json(self.interval),
            "timeoutSeconds": seconds_json(self.timeout),
            "maxRetries": self.max_retries,
            "consecutiveMatches": self.consecutive_matches,
            "stableForSeconds": seconds_json(self.stable_for),
        })
    }

    /// Whether the deadline leaves time for both stability rules, were every query to match.
    pub fn can_complete(&self) -> bool {
        let matches = self.interval.saturating_mul(self.consecutive_matches.saturating_sub(1));
        matches.max(self.stable_for) < self.timeout
    }
}

fn seconds_json(duration: Duration) -> Value {
    if duration.subsec_nanos() == 0 {
        duration.as_secs().into()
    } else {
        duration.as_secs_f64().into()
    }
}
