//! The `PI_WATCH_*` variables.

use std::time::Duration;

use sentinel_core::Pruner;
use watch_core::{Config, Exit, Guard, LongCommands, Pattern};

use super::{Settings, VariableError};

const SECOND: Duration = Duration::from_secs(1);

impl Settings {
    /// The settings for watches.
    pub fn watch(&self) -> Result<Config, VariableError> {
        const MAX_TIMEOUT: &str = "PI_WATCH_MAX_TIMEOUT_MS";
        let mut config = Config::default();
        config.redactor = self.redactor();
        config.prune = Some(prune_as_the_gate_does);
        config.max_timeout =
            self.duration(MAX_TIMEOUT, SECOND / 1000)?.unwrap_or(config.max_timeout);
        if config.max_timeout.is_zero() {
            return Err(VariableError::new(MAX_TIMEOUT, "must be above 0"));
        }
        Ok(config)
    }

    /// The guard on shell calls.
    pub fn guard(&self) -> Result<Guard, VariableError> {
        let mut guard = Guard::default();
        let unless_zero = |name, default| {
            Ok(self
                .duration(name, SECOND)?
                .or(default)
                .filter(|length: &Duration| !length.is_zero()))
        };
        guard.max_timeout = unless_zero("PI_WATCH_BASH_TIMEOUT_S", guard.max_timeout)?;
        guard.slow_call = unless_zero("PI_WATCH_SLOW_BASH_HINT_S", guard.slow_call)?;
        guard.sleep_threshold =
            self.duration("PI_WATCH_SLEEP_THRESHOLD_S", SECOND)?.unwrap_or(guard.sleep_threshold);
        guard.blocking = self.text("PI_WATCH_BLOCK_SLEEP").is_none_or(|value| value != "0");

        const LONG_COMMANDS: &str = "PI_WATCH_LONG_COMMANDS";
        let unusable =
            |error| VariableError::new(LONG_COMMANDS, format!("must be 1 or a regex: {error}"));
        guard.long_commands = match self.text(LONG_COMMANDS).as_deref() {
            None | Some("0") => LongCommands::Off,
            Some("1") => LongCommands::BuiltIn,
            Some(pattern) => LongCommands::Matching(Pattern::new(pattern).map_err(unusable)?),
        };
        Ok(guard)
    }

    fn duration(&self, name: &str, unit: Duration) -> Result<Option<Duration>, VariableError> {
        let parse = |value: String| {
            let seconds = value.parse::<f64>().ok().map(|count| count * unit.as_secs_f64());
            let length = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            length.ok_or_else(|| {
                VariableError::new(name, format!("must be a number, 0 or more, not {value:?}"))
            })
        };
        self.text(name).map(parse).transpose()
    }
}

fn prune_as_the_gate_does(output: &str, exit: Exit) -> String {
    let mut pruner = Pruner::new(&sentinel_core::Config::default());
    pruner.push(output.as_bytes());
    pruner.finish("", exit).text
}
