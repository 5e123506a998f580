//! Storing each run, its card, and the commands. Nothing here reaches the model.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use host_core::async_trait;
use observe_core::import::PiSession;
use observe_core::{Dashboard, EngineEvent, History, Lesson, Store, TaskRun, report};
use serde_json::json;
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};

use super::recorder::Recorder;
use super::{config_from_env, default_paths, store_of};
use crate::binding::{Binding, Deed, Engine};
use crate::context::Context;
use crate::protocol::{Action, Description, Event, Level, Reaction};

const COMMANDS: [(&str, &str); 5] = [
    ("trace", "Show the timeline of the active or the last run: [run-id]"),
    ("review", "Show the findings and Skill lessons of the last run: [run-id]"),
    ("skill-draft", "Preview the Skills that a run suggests: [run-id]"),
    ("skill-create", "Create one of those Skills in this project: <number> [run-id]"),
    ("observe", "Start the dashboard and show its address, or stop it: [stop]"),
];

pub fn engine() -> Option<Engine> {
    let description = Description {
        name: "observe".into(),
        tools: Vec::new(),
        commands: COMMANDS.map(|(name, description)| (name.into(), description.into())).into(),
        cards: vec![PiSession::CARD.into()],
    };
    let start = |context: Rc<Context>| -> Rc<dyn Binding> {
        let store = store_of(&context.session);
        let sessions = context.session.file.as_ref().and_then(|file| Path::new(file).parent());
        let paths: Vec<PathBuf> =
            [store.path()].into_iter().chain(sessions).map(Into::into).collect();
        let history = Arc::new(Mutex::new(History::new(paths.clone(), config_from_env())));
        let (recorded, unstored, dashboard) = Default::default();
        Rc::new(Observe {
            recorder: Recorder::new(context.clone()),
            context,
            store,
            paths,
            history,
            recorded,
            unstored,
            dashboard,
        })
    };
    Some(Engine { description, marks: &["/observe", "/skill-draft"], start })
}

struct Observe {
    context: Rc<Context>,
    recorder: Recorder,
    store: Store,
    /// This project's store and sessions, which are read only when a command needs them.
    paths: Vec<PathBuf>,
    history: Arc<Mutex<History>>,
    recorded: Cell<u64>,
    /// How many runs could not be stored, and the last cause.
    unstored: RefCell<(u64, String)>,
    dashboard: RefCell<Option<(String, JoinHandle<std::io::Result<()>>)>>,
}

impl Observe {
    async fn keep(&self, run: TaskRun) {
        let summary = format!("[observe] {}", report::headline(&run));
        let data =
            json!({ "summary": summary, "text": report::review(&run, &[]), "run": run.to_json() });
        self.context.act(Action::Entry { custom_type: PiSession::CARD.into(), data });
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
            (self.history.clone(), prefix.to_owned(), self.context.session.id.clone());
        let work = move || {
            let mut history = history.lock().unwrap_or_else(PoisonError::into_inner);
            history.refresh();
            let run = match prefix.as_str() {
                "" => history
                    .runs()
                    .rfind(|run| run.session == session)
                    .ok_or("No run has finished in this session yet.")?,
                prefix => history.find(prefix).map_err(|error| error.to_string())?,
            };
            show(run, &Lesson::of(run, history.runs()))
        };
        spawn_blocking(work).await.unwrap_or_else(|error| Err(error.to_string()))
    }

    async fn serve(&self) -> Result<String, String> {
        if self.dashboard.borrow().is_none() {
            let paths = default_paths(Path::new(&self.context.session.cwd))
                .into_iter()
                .chain(self.paths.clone());
            let dashboard = Dashboard::bind(History::new(paths, config_from_env()), 0)
                .await
                .map_err(|error| error.to_string())?;
            self.dashboard.replace(Some((dashboard.url(), spawn_local(dashboard.serve()))));
        }
        Ok(self.dashboard.borrow().iter().map(|(url, _)| format!("Dashboard: {url}")).collect())
    }

    async fn answer(&self, name: &str, args: &str) -> Result<String, String> {
        const NO_LESSON: &str = "This run has no findings, so there is no Skill to draft.";
        match (name, args, self.recorder.peek()) {
            ("trace", "", Some(active)) => {
                Ok(report::trace(&active).replacen("aborted", "running", 1))
            }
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

#[async_trait(?Send)]
impl Binding for Observe {
    fn state(&self) -> String {
        let (count, cause) = &*self.unstored.borrow();
        let lost = if *count > 0 {
            format!("; {count} could not be stored ({cause})")
        } else {
            String::new()
        };
        format!("on, {} stored in {}{lost}", self.recorded.get(), self.store.path().display())
    }

    async fn event(&self, event: &Event) -> Reaction {
        if let Some(run) = self.recorder.record(event).await {
            self.keep(run).await;
        }
        Reaction::default()
    }

    async fn command(&self, name: &str, args: &str) {
        match self.answer(name, args).await {
            Ok(text) => self.context.notify(Level::Info, text),
            Err(problem) => self.context.notify(Level::Warning, problem),
        }
    }

    fn hear(&self, deed: &Deed) {
        let (event, text) = match deed {
            Deed::Stopped { reason, .. } => (EngineEvent::Stopped, reason),
            Deed::HandedBack { reason, .. } => (EngineEvent::HandedBack, reason),
            Deed::Gate { passed: true, detail, .. } => (EngineEvent::GatePassed, detail),
            Deed::Gate { status, detail, .. } if status == "failed" => {
                (EngineEvent::GateFailed, detail)
            }
            Deed::Gate { detail, .. } => (EngineEvent::GateUnclear, detail),
            Deed::Rewound { summary } => (EngineEvent::Rewound, summary),
        };
        self.recorder.note(observe_core::Event::Engine(event, text.clone()));
    }

    async fn shutdown(&self) {
        if let Some(run) = self.recorder.settle() {
            self.keep(run).await;
        }
    }
}
