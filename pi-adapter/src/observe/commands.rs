//! Storing each run, its card, and the commands.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use host_core::sync::lock;
use observe_core::import::PiSession;
use observe_core::{Dashboard, History, Lesson, Outcome, Store, TaskRun, report};
use serde_json::json;
use supervisor_core::Settings;
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};

use super::recorder::Recorder;
use crate::pi::Pi;
use crate::protocol::{Action, Level, Request, Session};

pub const COMMANDS: [(&str, &str); 5] = [
    ("trace", "Show the timeline of the active or the last run: [run-id]"),
    ("review", "Show the findings and Skill lessons of the last run: [run-id]"),
    ("skill-draft", "Preview the Skills that a run suggests: [run-id]"),
    ("skill-create", "Create one of those Skills in this project: <number> [run-id]"),
    ("observe", "Start the dashboard and show its address, or stop it: [stop]"),
];

pub struct Observe {
    pub recorder: Arc<Recorder>,
    pub store: Store,
    pi: Pi,
    settings: Settings,
    session: String,
    /// All sessions and stores, for the dashboard.
    paths: Vec<PathBuf>,
    /// This project's, which are read only when a command needs them.
    history: Arc<Mutex<History>>,
    recorded: Cell<u64>,
    /// How many runs could not be stored, and the last cause.
    unstored: RefCell<(u64, String)>,
    dashboard: RefCell<Option<(String, JoinHandle<std::io::Result<()>>)>>,
}

impl Observe {
    pub fn new(pi: &Pi, settings: &Settings, session: &Session) -> Self {
        let (project, file) = (Path::new(&session.cwd), session.file.as_deref().map(Path::new));
        let store = settings.run_store(project, file);
        let own: Vec<PathBuf> =
            [store.path()].into_iter().chain(file.and_then(Path::parent)).map(Into::into).collect();
        Self {
            recorder: Arc::new(Recorder::new(pi, session, settings.observe())),
            store,
            pi: pi.clone(),
            settings: settings.clone(),
            session: session.id.clone(),
            paths: [settings.history_paths(project), own.clone()].concat(),
            history: Arc::new(Mutex::new(History::new(own, settings.observe()))),
            recorded: Cell::default(),
            unstored: RefCell::default(),
            dashboard: RefCell::default(),
        }
    }

    pub fn state(&self) -> String {
        let (count, cause) = &*self.unstored.borrow();
        let lost = (*count > 0).then(|| format!("; {count} could not be stored ({cause})"));
        format!(
            "on, {} stored in {}{}",
            self.recorded.get(),
            self.store.path().display(),
            lost.unwrap_or_default()
        )
    }

    pub async fn command(&self, name: &str, args: &str) {
        match self.answer(name, args).await {
            Ok(text) => self.pi.notify(Level::Info, text),
            Err(problem) => self.pi.notify(Level::Warning, problem),
        }
    }

    pub async fn event(&self, event: &Request) {
        let Some(run) = self.recorder.record(event).await else { return };
        let summary = format!("[observe] {}", report::headline(&run));
        let data =
            json!({ "summary": summary, "text": report::review(&run, &[]), "run": run.to_json() });
        self.pi.act(Action::Entry { custom_type: PiSession::CARD.into(), data });
        let store = self.store.clone();
        match spawn_blocking(move || store.append(&run)).await {
            Ok(Err(error)) => {
                drop(self.unstored.replace_with(|(count, _)| (*count + 1, error.to_string())))
            }
            _ => self.recorded.set(self.recorded.get() + 1),
        }
    }

    /// Applies `show` to the run that `prefix` names, or to this session's last, and to its lessons.
    async fn with_run(
        &self,
        prefix: &str,
        show: impl FnOnce(&TaskRun, &[Lesson]) -> Result<String, String> + Send + 'static,
    ) -> Result<String, String> {
        let (history, prefix, session) =
            (self.history.clone(), prefix.to_owned(), self.session.clone());
        let work = move || {
            let mut history = lock(&history);
            history.refresh();
            let run = match prefix.as_str() {
                "" => history
                    .runs()
                    .rfind(|run| run.session == session && run.outcome != Outcome::Running)
                    .ok_or("No run has finished in this session yet.")?,
                prefix => history.find(prefix).map_err(|error| error.to_string())?,
            };
            show(run, &Lesson::of(run, history.runs()))
        };
        spawn_blocking(work).await.unwrap_or_else(|error| Err(error.to_string()))
    }

    async fn serve(&self) -> Result<String, String> {
        if self.dashboard.borrow().is_none() {
            let dashboard =
                Dashboard::bind(History::new(self.paths.clone(), self.settings.observe()), 0)
                    .await
                    .map_err(|error| error.to_string())?;
            self.dashboard.replace(Some((dashboard.url(), spawn_local(dashboard.serve()))));
        }
        Ok(self.dashboard.borrow().iter().map(|(url, _)| format!("Dashboard: {url}")).collect())
    }

    async fn answer(&self, name: &str, args: &str) -> Result<String, String> {
        const NO_LESSON: &str = "This run has no findings, so there is no Skill to draft.";
        match (name, args, self.recorder.peek()) {
            ("trace", "", Some(active)) => Ok(report::trace(&active)),
            ("trace", ..) => self.with_run(args, |run, _| Ok(report::trace(run))).await,
            ("review", ..) => {
                self.with_run(args, |run, lessons| {
                    Ok(format!("{}\n{}", report::headline(run), report::review(run, lessons)))
                })
                .await
            }
            ("skill-draft", ..) => {
                self.with_run(args, |_, lessons| {
                    Ok(if lessons.is_empty() { NO_LESSON.into() } else { report::drafts(lessons) })
                })
                .await
            }
            ("skill-create", ..) => {
                let (number, prefix) = args.split_once(' ').unwrap_or((args, ""));
                let number: usize = number.parse().map_err(
                    |_| "Usage: /skill-create <number> [run-id]; /skill-draft shows the numbers.",
                )?;
                let create = move |_: &TaskRun, lessons: &[Lesson]| {
                    let lesson = lessons.get(number.wrapping_sub(1)).ok_or(format!(
                        "This run has {} lessons, and no number {number}.",
                        lessons.len()
                    ))?;
                    let folder = lesson.create().map_err(|error| error.to_string())?;
                    Ok(format!("Created {}. Run /reload to load it.", folder.display()))
                };
                self.with_run(prefix.trim(), create).await
            }
            (_, "", _) => self.serve().await,
            (_, "stop", _) => {
                let (_, server) = self.dashboard.take().ok_or("The dashboard is not running.")?;
                server.abort();
                let _ = server.await;
                Ok("The dashboard has stopped.".into())
            }
            _ => Err("Usage: /observe, or /observe stop".into()),
        }
    }
}
