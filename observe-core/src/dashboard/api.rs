//! The page's data, and its one write.

use std::collections::BTreeSet;
use std::time::SystemTime;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};

use crate::store::milliseconds;
use crate::{Activation, History, Lesson, SkillError, TaskRun, Totals, report};

pub(super) struct Api {
    history: History,
    /// Counts the changes to the history.
    revision: u64,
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
        Self { history, revision: 0 }
    }

    pub fn answer(
        &mut self,
        method: &Method,
        path: &str,
        known_revision: Option<&str>,
    ) -> Response {
        let segments: Vec<&str> = path.split('/').skip(1).collect();
        let answer = match (method.as_str(), &segments[..]) {
            ("GET", ["api", "summary"]) => return self.summary(known_revision),
            ("GET", ["api", "runs", id]) => {
                self.history.find(id).ok().map(|run| reply(StatusCode::OK, &self.details(run)))
            }
            ("POST", ["api", "runs", id, "skills", number]) => self.create_skill(id, number),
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

    fn details(&self, run: &TaskRun) -> Value {
        let lesson = |lesson: &Lesson| {
            json!({
                "name": lesson.name,
                "finding": lesson.finding,
                "standing": lesson.standing().as_str(),
                "runs": lesson.runs.len(),
                "files": lesson.files,
                "exists": lesson.folder().symlink_metadata().is_ok(),
            })
        };
        let lessons: Vec<Value> = Lesson::of(run, self.history.runs()).iter().map(lesson).collect();
        json!({ "run": run.to_json(), "row": self.row(run), "lessons": lessons })
    }

    /// The request names only a run and a number; the place comes from the run.
    fn create_skill(&self, id: &str, number: &str) -> Option<Response> {
        let lessons = Lesson::of(self.history.find(id).ok()?, self.history.runs());
        let (status, message) =
            match lessons.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.create() {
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
