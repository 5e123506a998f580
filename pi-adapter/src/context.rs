//! What the bindings of one session share: the host, the way to Pi, and each other.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::Sender;

use host_core::Host;
use serde_json::Value;
use text_core::{Redacted, Redactor};
use tokio::sync::{Notify, oneshot};

use crate::binding::{Binding, Deed};
use crate::lookout::ChosenJudge;
use crate::protocol::{Action, FromSidecar, Level, Message, Session, to_json};

pub struct Context {
    pub session: Session,
    /// Runs scripts with Pi's shell and command prefix.
    pub host: Host,
    pub redactor: Redactor,
    /// The judge, while the lookout is on.
    pub lookout: RefCell<Option<Rc<ChosenJudge>>>,
    /// Wakes its waiters when a wait begins or ends.
    pub waits_changed: Notify,
    pub(crate) bindings: RefCell<Vec<(String, Rc<dyn Binding>)>>,
    /// Each wait's engine and id, and whether it began after the user's last prompt.
    waits: RefCell<HashMap<(String, String), bool>>,
    kept: RefCell<HashMap<String, Value>>,
    shared: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
    out: Sender<FromSidecar>,
    asked: RefCell<HashMap<u32, oneshot::Sender<Value>>>,
    last_id: Cell<u32>,
}

impl Context {
    pub fn new(session: Session, host: Host, out: Sender<FromSidecar>) -> Self {
        Self {
            kept: RefCell::new(session.kept.iter().cloned().collect()),
            session,
            host,
            redactor: crate::environment::redactor(),
            lookout: RefCell::default(),
            waits_changed: Notify::new(),
            bindings: RefCell::default(),
            waits: RefCell::default(),
            shared: RefCell::default(),
            out,
            asked: RefCell::default(),
            last_id: Cell::default(),
        }
    }

    /// `text` as the model may read it.
    pub fn clean(&self, text: impl ToString) -> Redacted {
        self.redactor.clean(&text.to_string())
    }

    pub fn send(&self, line: FromSidecar) {
        // If Pi is gone, the end of our input follows.
        let _ = self.out.send(line);
    }

    /// Has Pi do something, without waiting.
    pub fn act(&self, action: Action) {
        self.send(FromSidecar::Action { id: None, action });
    }

    /// Has Pi do something, and gives its reply: null if that failed. Dropping the future aborts it.
    pub async fn ask(&self, action: Action) -> Value {
        struct Question<'a>(&'a Context, u32);
        impl Drop for Question<'_> {
            fn drop(&mut self) {
                if self.0.asked.borrow_mut().remove(&self.1).is_some() {
                    self.0.send(FromSidecar::Cancel { id: self.1 });
                }
            }
        }
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        let (sender, reply) = oneshot::channel();
        self.asked.borrow_mut().insert(id, sender);
        let _question = Question(self, id);
        self.send(FromSidecar::Action { id: Some(id), action });
        reply.await.unwrap_or_default()
    }

    pub fn answered(&self, id: u32, value: Value) {
        if let Some(question) = self.asked.borrow_mut().remove(&id) {
            let _ = question.send(value);
        }
    }

    /// An action for `engine`'s own TypeScript.
    pub fn for_engine(engine: &str, payload: impl serde::Serialize) -> Action {
        Action::Engine { engine: engine.into(), payload: to_json(payload) }
    }

    pub fn notify(&self, level: Level, text: impl ToString) {
        self.act(Action::Notify { level, text: text.to_string() });
    }

    pub fn status(&self, key: &str, text: Option<String>) {
        self.act(Action::Status { key: key.into(), text });
    }

    /// Keeps `value` across a restart, a reload or a resume. Gives the one before it, or null.
    pub fn keep(&self, key: &str, value: Value) -> Value {
        let earlier = self.kept.borrow_mut().insert(key.into(), value.clone()).unwrap_or_default();
        if earlier != value {
            self.act(Action::Keep { key: key.into(), value });
        }
        earlier
    }

    pub fn kept(&self, key: &str) -> Value {
        self.kept.borrow().get(key).cloned().unwrap_or_default()
    }

    /// The engines that are on.
    pub fn engines(&self) -> Vec<Rc<dyn Binding>> {
        self.bindings.borrow().iter().map(|(_, binding)| binding.clone()).collect()
    }

    /// Tells the other engines. A listener's panic is not the speaker's.
    pub fn announce(&self, deed: &Deed) {
        for binding in self.engines() {
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| binding.hear(deed)));
        }
    }

    /// The one `T` of this session, for state that two engines share.
    pub fn shared<T: 'static>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let known = self.shared.borrow().get(&TypeId::of::<T>()).cloned();
        known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| {
            let value = Rc::new(make());
            self.shared.borrow_mut().insert(TypeId::of::<T>(), value.clone());
            value
        })
    }

    /// Notes a watch or a monitor. If the sidecar or the engine dies first, `if_lost` wakes the agent.
    pub fn begin_wait(&self, engine: &str, id: &str, if_lost: Message) {
        self.waits.borrow_mut().entry((engine.into(), id.into())).or_insert(true);
        self.act(Action::Wait { engine: engine.into(), id: id.into(), if_lost: Some(if_lost) });
        self.waits_changed.notify_waiters();
    }

    /// Its outcome has reached the agent, or it was cancelled.
    pub fn end_wait(&self, engine: &str, id: &str) {
        if self.waits.borrow_mut().remove(&(engine.into(), id.into())).is_some() {
            self.act(Action::Wait { engine: engine.into(), id: id.into(), if_lost: None });
            self.waits_changed.notify_waiters();
        }
    }

    /// Whether a wait that began after the user's last prompt is still open.
    pub fn is_waiting_since_prompt(&self) -> bool {
        self.waits.borrow().values().any(|&recent| recent)
    }

    pub(crate) fn note_user_prompt(&self) {
        self.waits.borrow_mut().values_mut().for_each(|recent| *recent = false);
    }

    pub(crate) fn drop_waits_of(&self, failed: &str) {
        self.waits.borrow_mut().retain(|(engine, _), _| engine != failed);
        self.waits_changed.notify_waiters();
    }
}
