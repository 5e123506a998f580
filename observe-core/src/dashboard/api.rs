//! The page's data, and its one write.

use std::collections::{BTreeSet, VecDeque};
use std::time::SystemTime;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};

use super::parameter;
use crate::analysis::short_hash;
use crate::store::milliseconds;
use crate::{Activation, History, Lesson, SkillError, TaskRun, Totals, report};

const MAX_PREVIEWS: usize = 256;

pub(super) struct Api {
    history: History,
    /// Counts the changes to the history.
    revision: u64,
    /// The lessons that pages have been shown, by version. The newest is first.
    previews: VecDeque<(String, Lesson)>,
}

/// What the sidebar, its filters and the charts need of a run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    id: &'a str,
    session: &'a str,
    project: &'a str,
    position: Option<(usize, usize)>,
    started_at_ms: u64,
    duration_ms: u64,
    prompt: &'a str,
    outcome: &'a str,
    task_type: &'a str,
    agent: &'a str,
    subagent: bool,
    cost_usd: Option<f64>,
    calls: u64,
    failed_calls: u64,
    corrected: bool,
    unclear: bool,
    findings: Vec<&'a str>,
    tools: BTreeSet<&'a str>,
    skills: Vec<String>,
}

impl Api {
    pub fn new(history: History) -> Self {
        Self { history, revision: 0, previews: VecDeque::new() }
    }

    pub fn answer(&mut self, request: &Parts) -> Response {
        let segments: Vec<&str> = request.uri.path().split('/').skip(1).collect();
        let answer = match (request.method.as_str(), &segments[..]) {
            ("GET", ["api", "summary"]) => return self.summary(parameter(request, "revision")),
            ("GET", ["api", "runs", id]) => self.details(id),
            ("POST", ["api", "runs", id, "skills", lesson]) => {
                self.create_skill(id, lesson, parameter(request, "version"))
            }
            _ => None,
        };
        answer.unwrap_or_else(|| {
            reply(StatusCode::NOT_FOUND, &json!({ "message": "There is no such page or run." }))
        })
    }

    fn summary(&mut self, known_revision: Option<&str>) -> Response {
        #[derive(Serialize)]
        struct Summary<'a> {
            revision: u64,
            #[serde(flatten)]
            figures: Value,
            runs: Vec<Row<'a>>,
        }
        self.revision += u64::from(self.history.refresh());
        if known_revision == Some(&self.revision.to_string()) {
            return StatusCode::NO_CONTENT.into_response();
        }
        let runs = self.history.runs().rev().map(|run| self.row(run)).collect();
        reply(
            StatusCode::OK,
            &Summary { revision: self.revision, figures: report::summary(&self.history), runs },
        )
    }

    fn row<'a>(&self, run: &'a TaskRun) -> Row<'a> {
        let totals = Totals::of([run]);
        let active = run.skills.iter().filter(|skill| skill.activation != Activation::Loaded);
        Row {
            id: run.id.as_str(),
            session: &run.session,
            project: &run.project,
            position: self.history.position(&run.id),
            started_at_ms: milliseconds(
                run.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            ),
            duration_ms: milliseconds(run.duration),
            prompt: &run.prompt,
            outcome: run.outcome.as_str(),
            task_type: run.task_type.as_str(),
            agent: run.agent.as_str(),
            subagent: run.is_subagent,
            cost_usd: run.usage.cost,
            calls: totals.tool_calls,
            failed_calls: totals.failed_calls,
            corrected: run.was_corrected(),
            unclear: run.ends_unclear(),
            findings: run.findings.iter().map(|finding| &*finding.id).collect(),
            tools: run.calls().map(|call| &*call.name).collect(),
            skills: active.map(|skill| format!("{}@{}", skill.name, skill.version)).collect(),
        }
    }

    fn details(&mut self, id: &str) -> Option<Response> {
        let run = self.history.find(id).ok()?;
        let mut lessons = Vec::new();
        for lesson in Lesson::of(run, self.history.runs()) {
            let version = short_hash(&format!("{} {:?}", lesson.project, lesson.files), 16);
            lessons.push(json!({
                "name": lesson.name,
                "version": version,
                "finding": lesson.finding,
                "standing": lesson.standing().as_str(),
                "runs": lesson.runs.len(),
                "files": lesson.files,
                "exists": lesson.folder().symlink_metadata().is_ok(),
            }));
            self.previews.retain(|(known, _)| *known != version);
            self.previews.push_front((version, lesson));
        }
        self.previews.truncate(MAX_PREVIEWS);
        Some(reply(
            StatusCode::OK,
            &json!({ "run": run.to_json(), "row": self.row(run), "lessons": lessons }),
        ))
    }

    /// The request names only a run and a lesson, by name or number; the place comes from the run.
    /// With a `version`, it is the lesson as it was shown, whatever has been added since.
    fn create_skill(&self, id: &str, wanted: &str, version: Option<&str>) -> Option<Response> {
        let created = match version {
            Some(version) => {
                let shown = self.previews.iter().find(|it| it.0 == version && it.1.name == wanted);
                let Some((_, lesson)) = shown else {
                    let message =
                        "Nothing was written, since this preview is out of date. Look at it again.";
                    return Some(reply(StatusCode::CONFLICT, &json!({ "message": message })));
                };
                lesson.create()
            }
            None => {
                let lessons = Lesson::of(self.history.find(id).ok()?, self.history.runs());
                let is_wanted = |(it, number): &(&Lesson, usize)| {
                    it.name == wanted || wanted.parse() == Ok(*number)
                };
                lessons.iter().zip(1..).find(is_wanted)?.0.create()
            }
        };
        let (status, message) = match created {
            Ok(folder) => (
                StatusCode::CREATED,
                format!("Created {}. Run /reload in Pi to load it.", folder.display()),
            ),
            // Nothing went wrong: what the user wants is there.
            Err(error @ SkillError::Exists(_)) => (StatusCode::OK, error.to_string()),
            Err(error) => (StatusCode::CONFLICT, error.to_string()),
        };
        Some(reply(status, &json!({ "message": message })))
    }
}

fn reply(status: StatusCode, body: &impl Serialize) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], serde_json::to_vec(body).unwrap_or_default())
        .into_response()
}
