use std::time::Duration;

use host_core::sim::{Script, Sim};
use lookout_core::{BuiltIn, Command, Config, Event, Judge, Notice, Outcome, Report, Stdin, run};

pub fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count)
}

/// Prints each line after `pause` seconds.
pub fn printing(
    script: Script,
    pause: f64,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
) -> Script {
    lines.into_iter().fold(script, |script, line| {
        script.wait(seconds(pause)).stdout(format!("{}\n", line.as_ref()))
    })
}

/// `template` for each number from 1, which replaces `#`.
pub fn numbered(count: usize, template: &str) -> Vec<String> {
    (1..=count).map(|number| template.replace('#', &number.to_string())).collect()
}

pub const REFUSED: &str =
    "test_query_# ... ERROR (fixture 'db' failed: Connection refused to localhost:5432)";

pub fn config(purpose: &str, stdin: Stdin) -> Config {
    let mut config = Config::default();
    (config.purpose, config.stdin) = (Some(purpose.into()), stdin);
    config
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub outcome: Outcome,
    pub reports: Vec<Report>,
}

impl Ran {
    pub fn stop(&self) -> Option<&Notice> {
        if let Outcome::Stopped(notice) = &self.outcome { Some(notice) } else { None }
    }

    pub fn suspect(&self) -> Option<&Notice> {
        self.reports.iter().find_map(|report| {
            if let Report::Suspect(notice) = report { Some(notice) } else { None }
        })
    }
}

pub fn play_with(
    sim: &Sim,
    judge: &dyn Judge,
    command: &str,
    config: Config,
    script: Script,
) -> Ran {
    supervised(sim, judge, &Command::shell(command), config, script)
}

fn supervised(
    sim: &Sim,
    judge: &dyn Judge,
    command: &Command,
    config: Config,
    script: Script,
) -> Ran {
    sim.on("", script);
    let mut reports = Vec::new();
    let on_event = |event| {
        if let Event::Report(report) = event {
            reports.push(report);
        }
        async {}
    };
    let outcome = sim.block_on(run(&sim.host(), judge, command, &config, on_event)).unwrap();
    assert_eq!(sim.running(), 0);
    Ran { outcome, reports }
}

pub fn play_command(command: &Command, config: Config, script: Script) -> Ran {
    supervised(&Sim::new(), &BuiltIn, command, config, script)
}

pub fn play(command: &str, config: Config, script: Script) -> Ran {
    play_with(&Sim::new(), &BuiltIn, command, config, script)
}
