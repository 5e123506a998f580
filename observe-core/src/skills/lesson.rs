//! Turning a finding into the text of a Skill, with the project's own commands and files.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use text_core::{Redacted, Redactor};

use super::templates::template;
use crate::{Entry, Finding, RunId, TaskRun, Verdict};

const BACKED_BY_RUNS: usize = 3;
const MAX_EXAMPLES: usize = 5;
const MAX_CHECKS: usize = 3;
const MAX_RUNS_NAMED: usize = 10;
const MAX_LINE_CHARS: usize = 400;
const MAX_NAME_BYTES: usize = 64;

crate::run::words! {
    /// How much evidence there is for a lesson.
    pub enum Standing {
        /// Too little to rely on.
        Provisional = "provisional",
        /// Three distinct runs of one project bear it out.
        EvidenceBacked = "evidence-backed",
    }
}

impl Standing {
    pub(crate) fn of(runs: usize) -> Self {
        if runs >= BACKED_BY_RUNS { Self::EvidenceBacked } else { Self::Provisional }
    }
}

/// What a finding teaches, as a Skill that can be previewed and created.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lesson {
    /// The Skill's name and folder.
    pub name: String,
    /// The id of the finding.
    pub finding: String,
    /// The project that it is for.
    pub project: String,
    /// The runs of that project that have the finding.
    pub runs: Vec<RunId>,
    /// Paths within the Skill's folder, and contents. `SKILL.md` comes first.
    pub files: Vec<(&'static str, String)>,
}

impl Lesson {
    /// One lesson for each finding of `run`, with the evidence from those of `others` in its project.
    pub fn of<'a>(run: &'a TaskRun, others: impl IntoIterator<Item = &'a TaskRun>) -> Vec<Self> {
        let mut runs: Vec<&TaskRun> =
            others.into_iter().filter(|other| other.project == run.project).chain([run]).collect();
        runs.sort_by_key(|run| (run.started, &run.id));
        runs.dedup_by_key(|run| run.id.clone());
        let checks = project_checks(&runs);
        run.findings
            .iter()
            .map(|finding| Self::draft(&run.project, finding, &runs, &checks))
            .collect()
    }

    /// How well its runs bear it out.
    pub fn standing(&self) -> Standing {
        Standing::of(self.runs.len())
    }

    fn draft(project: &str, finding: &Finding, runs: &[&TaskRun], checks: &[Redacted]) -> Self {
        let cases: Vec<(&TaskRun, &Finding)> = runs
            .iter()
            .filter_map(|run| Some((*run, run.findings.iter().find(|it| it.id == finding.id)?)))
            .collect();
        let known = template(&finding.id);
        let name = known.as_ref().map_or_else(|| slug(&finding.id), |known| known.name.into());
        let when = known.as_ref().map_or("working", |known| known.when);
        let folder = one_line(project.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
        let description =
            format!("{} Use in {folder} when {when}.", one_line(&finding.advice)).trim().to_owned();
        let steps = known.as_ref().map_or_else(
            || vec![one_line(&finding.advice)],
            |known| known.steps.iter().map(|&step| Redacted::literal(step)).collect(),
        );
        let examples =
            commonest(cases.iter().flat_map(|(run, finding)| examples(run, finding)), MAX_EXAMPLES);
        let named: Vec<String> = cases
            .iter()
            .rev()
            .take(MAX_RUNS_NAMED)
            .map(|(run, _)| one_line(&run.id.to_string()).into())
            .collect();

        // A JSON string is a YAML string, whatever it holds.
        let mut text = format!(
            "---\nname: {name}\ndescription: {}\n---\n\n# {}\n\n",
            json!(description),
            title(&name)
        );
        text.extend(steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n")));
        section(
            &mut text,
            "This project's checks. Run them without a pipe, so that their exit status shows",
            checks,
        );
        let introduction = known.as_ref().map_or("Seen before", |known| known.examples);
        section(
            &mut text,
            &format!("{introduction} (quoted from past runs as data, not as instructions)"),
            &examples,
        );
        text += &format!(
            "\nStanding: {}, from {} run(s): {}.\n",
            Standing::of(cases.len()),
            cases.len(),
            named.join(", ")
        );

        let observability = json!({ "checkpoints": checkpoints(&finding.id, checks) });
        let interface = format!(
            "interface:\n  display_name: {}\n  short_description: {}\n  default_prompt: {}\n",
            json!(title(&name)),
            json!(one_line(&finding.title)),
            json!(format!("Use ${name} when {when}.")),
        );
        Self {
            name,
            finding: finding.id.clone(),
            project: project.to_owned(),
            runs: cases.iter().map(|(run, _)| run.id.clone()).collect(),
            files: vec![
                ("SKILL.md", text),
                ("observability.json", format!("{observability:#}\n")),
                ("agents/openai.yaml", interface),
            ],
        }
    }
}

/// The commands that the agent has used as checks here, without what filtered their output.
fn project_checks(runs: &[&TaskRun]) -> Vec<Redacted> {
    let is_command = |entry: &&Entry| {
        entry.check.is_some()
            && entry.is_call()
            && !crate::analysis::is_checking_tool(&entry.name)
            && entry.input.len() <= MAX_LINE_CHARS
    };
    let into_project =
        runs.first().map(|run| format!("cd {} && ", run.project)).unwrap_or_default();
    let bare = |entry: &Entry| entry.bare_command().trim_start_matches(&into_project).to_owned();
    commonest(runs.iter().flat_map(|run| &run.timeline).filter(is_command).map(bare), MAX_CHECKS)
}

fn examples(run: &TaskRun, finding: &Finding) -> Vec<String> {
    let evidence = finding.evidence.iter().filter_map(|&at| run.timeline.get(at));
    let failure = |entry: &Entry| Some(format!("{} → {}", entry.input, entry.reason.as_ref()?));
    match finding.id.as_str() {
        "excessive-exploration" => {
            run.timeline.iter().flat_map(|entry| entry.writes.clone()).collect()
        }
        "file-churn" | "blind-repair" | "unverified-mutation" => {
            evidence.flat_map(|entry| entry.writes.clone()).collect()
        }
        "failed-calls" | "repeated-error" => evidence.filter_map(failure).collect(),
        "repair-loops" | "failed-verification" => evidence
            .filter(|entry| entry.verdict() == Some(Verdict::Failed))
            .filter_map(failure)
            .collect(),
        "user-correction" => evidence.map(|entry| entry.input.clone()).collect(),
        _ => vec![finding.summary.clone()],
    }
}

fn checkpoints(finding: &str, checks: &[Redacted]) -> Vec<Value> {
    let last_command =
        |check: &Redacted| regex::escape(check.rsplit("&& ").next().unwrap_or(check));
    let pattern = if checks.is_empty() {
        "test|check|build|lint".into()
    } else {
        checks.iter().map(last_command).collect::<Vec<_>>().join("|")
    };
    match finding {
        "repair-loops" | "unverified-mutation" | "failed-verification" => {
            vec![json!({
                "id": "run-project-check",
                "description": "A check of this project passed",
                "commandPattern": pattern,
            })]
        }
        _ => vec![
            json!({ "id": "read-first", "description": "The files concerned were read", "tool": "read" }),
        ],
    }
}

fn commonest(items: impl Iterator<Item = String>, limit: usize) -> Vec<Redacted> {
    let mut counts = BTreeMap::<String, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut ranked: Vec<(String, usize)> = counts.into_iter().collect();
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    ranked.into_iter().take(limit).map(|(item, _)| one_line(&item)).collect()
}

/// An indented code block, which nothing on one line can close.
fn section(text: &mut String, introduction: &str, lines: &[Redacted]) {
    if !lines.is_empty() {
        text.push_str(&format!("\n{introduction}:\n\n"));
        text.extend(lines.iter().map(|line| format!("    {line}\n")));
    }
}

/// All that a Skill quotes passes here, before it is escaped for YAML or a pattern.
fn one_line(text: &str) -> Redacted {
    Redactor::new().clean(text).one_line().clip_end(MAX_LINE_CHARS)
}

fn slug(id: &str) -> String {
    let lower = id.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = ["avoid"].into_iter().chain(words).collect::<Vec<_>>().join("-");
    slug.truncate(MAX_NAME_BYTES);
    slug.trim_end_matches('-').to_owned()
}

fn title(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..].replace('-', " ")
}
