//! `deckwatch export`.

use std::process::ExitCode;

use host_core::real::HttpClient;
use observe_core::{Exported, Exporter, History};
use percent_encoding::percent_decode_str;
use serde_json::json;
use supervisor_core::Settings;
use text_core::phrase::{count, span};

use super::sources::Sources;
use crate::failure::{Failure, Result};
use crate::live_line::LiveLine;
use crate::output;
use crate::runtime::block_on;

pub const HELP: &str = "Headers come from OTEL_EXPORTER_OTLP_HEADERS, as key=value,key=value.
Spans keep their ids, so a store that keys them by id gains no duplicates.
Exit status: 0; 1 if the collector did not take them all; 2 bad input.";

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";
const NOT_TAKEN: u8 = 1;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The collector, such as http://localhost:4318 [default: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,
    /// Also send the redacted previews of prompts, arguments and results
    #[arg(long)]
    content: bool,
    /// Print one JSON object: runs, spans, rejectedSpans, runningRuns, skippedLines, error
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result {
        let exporter = self.exporter()?;
        let history = self.sources.read()?;
        let (done, error) = send(&exporter, &history)?;
        let skipped: u64 = history.skipped().iter().map(|file| file.count).sum();
        if self.json {
            output::print_json(&json!({
                "runs": done.runs,
                "spans": done.spans,
                "rejectedSpans": done.rejected_spans,
                "runningRuns": done.running,
                "skippedLines": skipped,
                "error": error,
            }));
        } else {
            output::print(format!(
                "Sent {} in {}.",
                count(done.runs, "run", "runs"),
                count(done.spans, "span", "spans")
            ));
        }
        if done.running > 0 {
            output::warn(format!(
                "left for later: {} still in progress",
                count(done.running, "run", "runs")
            ));
        }
        if skipped > 0 {
            output::warn(format!(
                "{} could not be read; `deckwatch review` says where",
                count(skipped, "line", "lines")
            ));
        }
        match (error, done.remark) {
            (Some(error), _) => return Err(Failure::with_status(NOT_TAKEN, error)),
            (None, Some(remark)) => output::warn(format!("the collector says: {remark}")),
            (None, None) => {}
        }
        Ok(ExitCode::SUCCESS)
    }

    fn exporter(&self) -> Result<Exporter> {
        let variable =
            |name| std::env::var(name).ok().filter(|value: &String| !value.trim().is_empty());
        let (name, endpoint) = match &self.otlp {
            Some(url) => ("--otlp", Some(url.clone())),
            None => (ENDPOINT, variable(ENDPOINT)),
        };
        let endpoint = endpoint
            .ok_or_else(|| Failure::bad_input(format!("expected --otlp URL, or {ENDPOINT}")))?;
        let mut exporter = Exporter::new(&endpoint)
            .map_err(|error| Failure::bad_input(format!("{name}: {error}")))?;
        exporter.headers = headers(&variable(HEADERS).unwrap_or_default())?;
        exporter.service = variable("OTEL_SERVICE_NAME").unwrap_or(exporter.service);
        exporter.with_content = self.content;
        exporter.redactor = Settings::from_env().complete_redactor()?;
        Ok(exporter)
    }
}

/// The message does not quote a pair, which may hold a key.
fn headers(list: &str) -> Result<Vec<(String, String)>> {
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let (name, value) = (name.trim(), percent_decode_str(value.trim()).decode_utf8().ok()?);
        let is_name = !name.is_empty()
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
        (is_name && !value.contains(char::is_control))
            .then(|| (name.to_owned(), value.into_owned()))
    };
    let bad =
        |number| Failure::bad_input(format!("{HEADERS}: expected key=value as item {number}"));
    let pairs = list.split(',').zip(1..).filter(|(pair, _)| !pair.trim().is_empty());
    pairs.map(|(pair, number): (_, usize)| header(pair).ok_or_else(|| bad(number))).collect()
}

/// Gives what the collector has taken, and why not all.
fn send(exporter: &Exporter, history: &History) -> Result<(Exported, Option<String>)> {
    block_on(async |host| {
        let (line, mut latest) = (LiveLine::open(), Exported::default());
        let show = |done: &Exported| {
            let sent = format!("sent {} of {} runs", done.runs, history.runs().len());
            let pause = done.pause.map(|it| {
                format!("; the collector is busy or away, so trying again in {}", span(it))
            });
            let text = sent + &pause.unwrap_or_default();
            match &line {
                Some(line) => line.show(&text),
                // In a log, a line for each thousand runs is enough.
                None if done.pause.is_some() || done.runs / 1000 > latest.runs / 1000 => {
                    output::warn(text)
                }
                None => {}
            }
            latest = done.clone();
        };
        Ok(match exporter.send(host, &HttpClient::new(), history.runs(), show).await {
            Ok(done) if done.rejected_spans > 0 => {
                let why = done.remark.as_deref().unwrap_or("it gave no reason");
                let error = format!(
                    "the collector rejected {}: {why}",
                    count(done.rejected_spans, "span", "spans")
                );
                (done, Some(error))
            }
            Ok(done) => (done, None),
            Err(error) => (latest, Some(error.to_string())),
        })
    })
}
