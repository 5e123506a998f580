//! The way to Pi.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use host_core::sync::lock;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::protocol::{Action, FromSidecar, Level};

/// Clones share it.
#[derive(Clone)]
pub struct Pi {
    out: Sender<FromSidecar>,
    asked: Arc<Mutex<HashMap<u32, oneshot::Sender<Value>>>>,
    last_id: Arc<AtomicU32>,
}

/// Cancels an action that is still unanswered when nobody waits for it any more.
struct Question<'a>(&'a Pi, u32);

impl Drop for Question<'_> {
    fn drop(&mut self) {
        if lock(&self.0.asked).remove(&self.1).is_some() {
            self.0.send(FromSidecar::Cancel { id: self.1 });
        }
    }
}

impl Pi {
    pub fn new(out: Sender<FromSidecar>) -> Self {
        Self { out, asked: Arc::default(), last_id: Arc::default() }
    }

    pub fn send(&self, line: FromSidecar) {
        // If Pi is gone, the end of our input follows.
        let _ = self.out.send(line);
    }

    /// Has Pi do something, without waiting.
    pub fn act(&self, action: Action) {
        self.send(FromSidecar::Action { id: None, action });
    }

    pub fn notify(&self, level: Level, text: String) {
        self.act(Action::Notify { level, text });
    }

    /// Has Pi do something, and gives its reply unless that failed. Dropping the future aborts it.
    pub async fn ask<T: DeserializeOwned>(&self, action: Action) -> Option<T> {
        let (id, (sender, reply)) =
            (self.last_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        lock(&self.asked).insert(id, sender);
        let _question = Question(self, id);
        self.send(FromSidecar::Action { id: Some(id), action });
        serde_json::from_value(reply.await.ok()?).ok()
    }

    pub fn answered(&self, id: u32, value: Value) {
        if let Some(question) = lock(&self.asked).remove(&id) {
            let _ = question.send(value);
        }
    }
}
