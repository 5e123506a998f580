//! Which engines run in a session, and keeping one's panic from the others.

use std::cell::RefCell;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use futures_lite::FutureExt;
use futures_util::future::join_all;
use host_core::real::Family;
use serde_json::Value;
use tokio::sync::Notify;

use crate::binding::{Binding, Engine};
use crate::context::Context;
use crate::protocol::{Action, Description, Event, Level, Reaction, Request, Taken, to_json};

const DISABLE: &str = "DECKWATCH_DISABLE";

/// In the order in which they hear of an event.
pub fn all() -> Vec<Engine> {
    let engines = [
        crate::lookout::engine(),
        crate::watch::engine(),
        crate::monitor::engine(),
        crate::sentinel::engine(),
        crate::observe::engine(),
    ];
    engines.into_iter().flatten().collect()
}

pub struct Engines {
    pub context: Rc<Context>,
    names: Vec<String>,
    /// Why each engine that is not running is off.
    off: RefCell<Vec<(String, String)>>,
    one_failed: Notify,
}

impl Engines {
    /// Starts the engines that are wanted and that no other extension stands in for.
    pub fn start(
        context: Rc<Context>,
        engines: Vec<Engine>,
        taken: &[Taken],
    ) -> (Rc<Self>, Vec<Description>) {
        let names: Vec<String> =
            engines.iter().map(|engine| engine.description.name.clone()).collect();
        let disabled: Vec<String> =
            crate::environment::list(DISABLE).iter().map(|name| name.to_lowercase()).collect();
        for unknown in disabled.iter().filter(|name| !names.contains(name)) {
            context.notify(
                Level::Warning,
                format!("{DISABLE} names \"{unknown}\"; expected some of {}.", names.join(", ")),
            );
        }
        let this =
            Rc::new(Self { context, names, off: RefCell::default(), one_failed: Notify::new() });
        let mut descriptions = Vec::new();
        for engine in engines {
            let name = engine.description.name.clone();
            if disabled.contains(&name) {
                this.off.borrow_mut().push((name, format!("off ({DISABLE})")));
            } else if let Some(reason) = original_of(&engine, taken) {
                this.context.notify(Level::Warning, format!("Deckwatch's {name} is {reason}"));
                this.off.borrow_mut().push((name, reason));
            } else if let Ok(binding) =
                std::panic::catch_unwind(AssertUnwindSafe(|| (engine.start)(this.context.clone())))
            {
                this.context.bindings.borrow_mut().push((name.clone(), binding));
                descriptions.push(engine.description);
                let this = this.clone();
                tokio::task::spawn_local(async move {
                    this.call(&name, async |it| it.background().await).await
                });
            } else {
                this.fail(&name);
            }
        }
        (this, descriptions)
    }

    pub async fn answer(&self, request: Request) -> Result<Value, String> {
        match request {
            Request::Event { event } => Ok(to_json(self.react(&event).await)),
            Request::Tool { engine, call, name, args } => {
                self.call(&engine, async |it| to_json(it.tool(&call, &name, args).await)).await
            }
            Request::Command { engine, name, args } => self
                .call(&engine, async |it| it.command(&name, args.trim()).await)
                .await
                .map(to_json),
            Request::Engine { engine, payload } => {
                self.call(&engine, async |it| it.request(payload).await).await
            }
            Request::Kill { pid, variable } => {
                let kill = move || Family::find(pid, Some(variable)).kill();
                tokio::task::spawn_blocking(kill).await.map(to_json).map_err(|it| it.to_string())
            }
            Request::States => {
                let mut lines = Vec::new();
                for name in &self.names {
                    let state = self.call(name, async |it| it.state()).await;
                    lines
                        .push(format!("{name:<9}{}", state.unwrap_or_else(|_| self.why_off(name))));
                }
                Ok(to_json(lines))
            }
        }
    }

    pub async fn shutdown(&self) {
        join_all(self.names.iter().map(|name| self.call(name, async |it| it.shutdown().await)))
            .await;
    }

    async fn react(&self, event: &Event) -> Reaction {
        if matches!(event, Event::Prompt { user: true, .. }) {
            self.context.note_user_prompt();
        }
        let reactions = join_all(
            self.names.iter().map(|name| self.call(name, async |it| it.event(event).await)),
        )
        .await;
        let mut merged = Reaction::default();
        reactions.into_iter().flatten().for_each(|reaction| merged.merge(reaction));
        merged
    }

    /// Runs `work` on an engine. A panic turns that engine off and ends its other work.
    async fn call<T>(
        &self,
        name: &str,
        work: impl AsyncFnOnce(&dyn Binding) -> T,
    ) -> Result<T, String> {
        let running = || {
            self.context
                .bindings
                .borrow()
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, it)| it.clone())
        };
        let gone = || format!("Deckwatch's {name} is {}", self.why_off(name));
        let binding = running().ok_or_else(gone)?;
        let turned_off = async {
            while running().is_some() {
                self.one_failed.notified().await;
            }
            None
        };
        let guarded = async {
            AssertUnwindSafe(work(&*binding)).catch_unwind().await.map_err(|_| self.fail(name)).ok()
        };
        turned_off.or(guarded).await.ok_or_else(gone)
    }

    fn fail(&self, name: &str) {
        self.context.bindings.borrow_mut().retain(|(known, _)| known != name);
        self.off
            .borrow_mut()
            .push((name.into(), "off after an internal error; /reload starts it again".into()));
        self.context.drop_waits_of(name);
        self.context.act(Action::Failed { engine: name.into() });
        self.context.status(name, Some(format!("{name}: failed")));
        self.context.notify(Level::Error, format!("Deckwatch's {name} is {}", self.why_off(name)));
        self.one_failed.notify_waiters();
    }

    fn why_off(&self, name: &str) -> String {
        self.off
            .borrow()
            .iter()
            .find(|(known, _)| known == name)
            .map_or("unknown".into(), |(_, why)| why.clone())
    }
}

/// Why `engine` steps aside, if another extension has its names. `bash` is the lookout's to sort out.
fn original_of(engine: &Engine, taken: &[Taken]) -> Option<String> {
    let is_ours = |name: &str| {
        engine.marks.contains(&name)
            || name != "bash" && engine.description.tools.iter().any(|tool| tool.name == name)
    };
    let Taken { name, owner, is_package, is_local } =
        taken.iter().find(|taken| is_ours(&taken.name))?;
    let removal = match (is_package, is_local) {
        (true, true) => format!("run: pi remove -l {}", host_core::Command::exec(owner, [""; 0])),
        (true, false) => format!("run: pi remove {}", host_core::Command::exec(owner, [""; 0])),
        (false, _) => "stop loading that file".to_owned(),
    };
    Some(format!("off, since {owner} already provides {name}. To use ours, {removal}"))
}

#[cfg(test)]
mod tests {
    use host_core::async_trait;

    use super::*;
    use crate::protocol::{FromSidecar, Session};

    struct Blocker(Option<&'static str>);

    #[async_trait(?Send)]
    impl Binding for Blocker {
        fn state(&self) -> String {
            "on".into()
        }

        async fn event(&self, _: &Event) -> Reaction {
            Reaction {
                block: Some(text_core::Redacted::literal(self.0.expect("a bug"))),
                ..Reaction::default()
            }
        }
    }

    #[tokio::test]
    async fn a_panic_turns_off_one_engine_and_the_others_still_answer() {
        let engine = |name: &str, start| Engine {
            description: Description { name: name.into(), ..Default::default() },
            marks: &[],
            start,
        };
        let both = vec![
            engine("broken", |_| Rc::new(Blocker(None))),
            engine("sound", |_| Rc::new(Blocker(Some("no")))),
        ];
        let session = Session {
            id: "s".into(),
            cwd: ".".into(),
            file: None,
            has_ui: true,
            shell_path: None,
            command_prefix: None,
            kept: Vec::new(),
        };
        let (out, sent) = std::sync::mpsc::channel();
        let context = Rc::new(Context::new(session, host_core::sim::Sim::new().host(), out));

        let states = tokio::task::LocalSet::new()
            .run_until(async {
                let (engines, _) = Engines::start(context, both, &[]);
                for _ in 0..2 {
                    assert_eq!(engines.answer(Request::Event { event: Event::Tree }).await.unwrap()["block"], "no");
                }
                engines.answer(Request::States).await.unwrap()
            })
            .await;

        assert_eq!(
            states,
            serde_json::json!([
                "broken   off after an internal error; /reload starts it again",
                "sound    on"
            ])
        );
        let failures = sent.try_iter().filter(|line| {
            matches!(line, FromSidecar::Action { action: Action::Failed { .. }, .. })
        });
        assert_eq!(failures.count(), 1);
    }
}
