//! A second opinion on secrets, from the Betterleaks scanner.

use std::path::PathBuf;
use std::time::Duration;

use host_core::{Command, Host, Input};
use serde_json::Value;
use text_core::Redacted;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_REPORT_BYTES: usize = 4 * 1024 * 1024;
/// The scanner reads in chunks, and misses a token on a seam; below this size there is none.
const MAX_SCAN_BYTES: usize = 24_000;
/// Version 1 skips input that opens like a binary file.
const FIRST_LINE: &str = "command output follows\n";
const MARKER: &str = "[REDACTED: a line that Betterleaks flagged]";

const COMMON_FLAGS: &[&str] =
    &["stdin", "--no-banner", "--log-level=error", "--redact", "--exit-code=0"];
const V1_FLAGS: &[&str] = &["--report-format=json", "--report-path=-", "--ignore-gitleaks-allow"];
const V2_FLAGS: &[&str] =
    &["--output=-", "--no-allow-signatures", "--validate=false", "--analyze=false"];

/// Why Betterleaks cannot be used, or a scan cannot be trusted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScannerError {
    /// Its flags are unknown, or it may contact the issuers of what it finds.
    #[error("Betterleaks {0} is not supported (1.3 or a later 1.x, or 2.0 from rc.4)")]
    Unsupported(String),
    /// It did not start, or did not end well.
    #[error("Betterleaks failed: {0}")]
    Failed(String),
    /// Its report is incomplete or malformed.
    #[error("Betterleaks gave a report that cannot be read")]
    BadReport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Major {
    One,
    Two,
}

impl Major {
    /// A finding may be only a key's id, with the secret half among its components.
    fn gather_lines(self, findings: &Value, lines: &mut Vec<(usize, usize)>) -> Option<()> {
        let (first, last, sets) = match self {
            Self::One => ("/StartLine", "/EndLine", "RequiredSets"),
            Self::Two => ("/location/start_line", "/location/end_line", "component_sets"),
        };
        for finding in findings.as_array()? {
            let line = |field| finding.pointer(field)?.as_u64()?.try_into().ok();
            lines.push((line(first)?, line(last)?));
            if !finding[sets].is_null() {
                for set in finding[sets].as_array()? {
                    self.gather_lines(&set["components"], lines)?;
                }
            }
        }
        Some(())
    }
}

/// A supported `betterleaks` program.
#[derive(Clone, Debug)]
pub struct Betterleaks {
    host: Host,
    program: PathBuf,
    folder: PathBuf,
    major: Major,
}

impl Betterleaks {
    /// Asks `program` for its version. Scans run without any variable and in `empty_folder`, where
    /// no project's settings can weaken them.
    pub async fn probe(
        host: &Host,
        program: PathBuf,
        empty_folder: PathBuf,
    ) -> Result<Self, ScannerError> {
        let mut scanner =
            Self { host: host.clone(), program, folder: empty_folder, major: Major::One };
        let printed = scanner.call(&["version"], Input::Closed).await?;
        let version = String::from_utf8_lossy(&printed);
        let version = version.trim().trim_start_matches('v');
        let unsupported = || {
            ScannerError::Unsupported(text_core::clip_end(version, 40).escape_debug().to_string())
        };
        scanner.major = supported(version).ok_or_else(unsupported)?;
        Ok(scanner)
    }

    /// Replaces each text in which the scanner finds something.
    pub(super) async fn scrub(&self, mut texts: Vec<&mut Redacted>) -> Result<(), ScannerError> {
        let mut rest = &mut texts[..];
        while !rest.is_empty() {
            let mut input = FIRST_LINE.to_owned();
            // For each line after the first, the text that it belongs to.
            let mut owners = Vec::new();
            for (index, text) in rest.iter().enumerate() {
                if index > 0 && input.len() + text.len() >= MAX_SCAN_BYTES {
                    break;
                }
                input.extend([text.as_str(), "\n"]);
                owners.extend(text.split('\n').map(|_| index));
            }
            let (batch, later) = rest.split_at_mut(owners.last().map_or(1, |last| last + 1));
            for (first, last) in self.scan(input).await? {
                let flagged =
                    owners.get(first.saturating_sub(2)..last.saturating_sub(1).min(owners.len()));
                let flagged =
                    flagged.filter(|owners| !owners.is_empty()).ok_or(ScannerError::BadReport)?;
                flagged.iter().for_each(|&owner| *batch[owner] = Redacted::literal(MARKER));
            }
            rest = later;
        }
        Ok(())
    }

    /// The first and last line of each finding and of each of its parts, from 1.
    async fn scan(&self, input: String) -> Result<Vec<(usize, usize)>, ScannerError> {
        let flags =
            [COMMON_FLAGS, if self.major == Major::One { V1_FLAGS } else { V2_FLAGS }].concat();
        let report = self.call(&flags, Input::Bytes(input.into())).await?;
        let report: Value = serde_json::from_slice(&report).map_err(|_| ScannerError::BadReport)?;
        let findings = match self.major {
            Major::One if report.is_null() => return Ok(Vec::new()),
            Major::One => &report,
            Major::Two if report["scan"]["state"] != "complete" => {
                return Err(ScannerError::BadReport);
            }
            Major::Two => &report["findings"],
        };
        let mut lines = Vec::new();
        self.major.gather_lines(findings, &mut lines).ok_or(ScannerError::BadReport)?;
        Ok(lines)
    }

    async fn call(&self, args: &[&str], input: Input) -> Result<Vec<u8>, ScannerError> {
        let command = Command::exec(&self.program, args).cwd(&self.folder).clear_env().input(input);
        match self.host.output(&command, TIME_LIMIT, MAX_REPORT_BYTES).await {
            Err(error) => Err(ScannerError::Failed(error.to_string())),
            Ok(output) if output.timed_out => Err(ScannerError::Failed("it took over 10 s".into())),
            Ok(output) if !output.exit.success() => {
                Err(ScannerError::Failed(output.exit.to_string()))
            }
            Ok(output) => Ok(output.stdout),
        }
    }
}

fn supported(version: &str) -> Option<Major> {
    let (release, candidate) =
        version.split_once('-').map_or((version, None), |(release, rest)| (release, Some(rest)));
    let numbers: Vec<u32> =
        release.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    match (&numbers[..], candidate) {
        ([1, (3..), _], None) => Some(Major::One),
        ([2, 0, _], None) => Some(Major::Two),
        ([2, 0, 0], Some(candidate)) => {
            (candidate.strip_prefix("rc.")?.parse::<u32>().ok()? >= 4).then_some(Major::Two)
        }
        _ => None,
    }
}
