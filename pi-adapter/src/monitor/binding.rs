//! The monitor tools and commands, the widget and the session entries.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::Boxed;
use host_core::{Time, async_trait};
use monitor_core::{Config, Session, tools};
use serde_json::{Value, json};
use text_core::Redacted;

use super::remote::PiTools;
use crate::binding::{Binding, Engine};
use crate::context::Context;
use crate::errands::Errands;
use crate::protocol::{Action, Description, Event, Level, Reaction, ToolResult};
use crate::watch::courier::{Courier, MONITOR_CARD};

const NAME: &str = tools::NOTICE_KIND;
const ENTRY: &str = "pi-monitor-state";
const WIDGET_TICK: Duration = Duration::from_secs(1);

pub fn engine() -> Option<Engine> {
    let description = Description {
        name: NAME.into(),
        tools: tools::specs().into_iter().map(Into::into).collect(),
        commands: vec![
            ("monitor_status".into(), "Show the monitors, or one: [id]".into()),
            ("monitor_cancel".into(), "Stop a monitor: [id|all]".into()),
        ],
        cards: vec![MONITOR_CARD.into()],
    };
    Some(Engine {
        description,
        marks: &["/monitor_status"],
        start: |context| Rc::new(Monitors::new(context)),
    })
}

struct Monitors {
    context: Rc<Context>,
    session: Session,
    courier: Rc<Courier>,
    errands: Errands,
    driver: Cell<Option<Boxed<()>>>,
}

impl Monitors {
    fn new(context: Rc<Context>) -> Self {
        let (mut config, courier) = (Config::default(), Courier::of(&context));
        (config.session_id, config.redactor) =
            (context.session.id.clone(), context.redactor.clone());
        let (session, driver) = Session::new(&context.host, &courier.outbox, config);
        let errands = Errands::new(&context);
        Self { context, session, courier, errands, driver: Cell::new(Some(Box::pin(driver))) }
    }

    /// Stores each start and ending with the conversation, and keeps the waits in step with them.
    fn write_journal(&self) {
        for entry in self.session.take_journal() {
            let id = entry["monitorId"].as_str().unwrap_or_default();
            match entry["event"].as_str() {
                Some("started") => self.courier.begin_wait(NAME, id),
                Some("cancelled" | "interrupted") => self.courier.end_wait(NAME, Some(id)),
                _ => {}
            }
            self.context.act(Action::Entry { custom_type: ENTRY.into(), data: entry });
        }
    }

    async fn report(&self) {
        let (host, mut shown) = (&self.context.host, Vec::new());
        loop {
            let changed = self.session.changed();
            self.write_journal();
            let lines =
                if self.context.session.has_ui { tools::widget(&self.session) } else { Vec::new() };
            if lines != shown {
                self.context.act(Action::Widget {
                    key: NAME.into(),
                    lines: (!lines.is_empty()).then(|| lines.clone()),
                });
                shown = lines;
            }
            host.until(
                if shown.is_empty() { Time::NEVER } else { host.now() + WIDGET_TICK },
                changed,
            )
            .await;
        }
    }
}

#[async_trait(?Send)]
impl Binding for Monitors {
    fn state(&self) -> String {
        match self.session.running().len() {
            0 => "on".into(),
            count => format!("on ({count} running)"),
        }
    }

    async fn background(&self) {
        if let Some(driver) = self.driver.take() {
            tokio::join!(driver, self.courier.run(), self.report());
        }
    }

    async fn event(&self, event: &Event) -> Reaction {
        let mut reaction = Reaction::default();
        match event {
            Event::Prompt { active_tools, .. }
                if active_tools.iter().any(|tool| tool == "monitor_start") =>
            {
                reaction.guidance.push((NAME.into(), Redacted::literal(tools::GUIDANCE)));
            }
            Event::ToolCall { tool, .. } if tool == "agent_wait_policy" => {
                reaction.block = Some(Redacted::literal(
                    "Blocked: call monitor_start instead, and end your turn.",
                ));
            }
            Event::Tree => {
                self.session.interrupt("branch switch");
                self.courier.end_wait(NAME, None);
            }
            _ => {}
        }
        reaction.merge(self.courier.event(NAME, event).await);
        reaction
    }

    async fn tool(&self, call: &str, name: &str, args: Value) -> ToolResult {
        let (project, errands) = ((&self.context.session.cwd).into(), self.errands.clone());
        let reply = tools::call(
            &self.session,
            Arc::new(PiTools { call: call.into(), project, errands }),
            name,
            &args,
        )
        .await;
        self.write_journal();
        match reply {
            Ok(reply) => ToolResult {
                text: self.context.clean(reply.text),
                details: reply.details,
                is_error: false,
            },
            Err(error) => {
                let text = self.context.clean(error);
                ToolResult { details: json!({"error": text}), text, is_error: true }
            }
        }
    }

    async fn command(&self, name: &str, args: &str) {
        let run =
            if name == "monitor_cancel" { tools::cancel_command } else { tools::status_command };
        self.context.notify(Level::Info, run(&self.session, args));
    }

    /// The one request is the list of this branch's entries, when the engine starts.
    async fn request(&self, entries: Value) -> Value {
        let lost = self.session.recall(entries.as_array().map_or(&[], Vec::as_slice));
        if !lost.is_empty() {
            let ids: Vec<_> = lost.iter().map(ToString::to_string).collect();
            self.context.notify(
                Level::Warning,
                format!("Interrupted, and not restarted: monitor {}.", ids.join(", ")),
            );
        }
        Value::Null
    }

    async fn shutdown(&self) {
        self.session.shutdown().await;
    }
}
