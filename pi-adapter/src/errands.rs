//! Reaching Pi from an engine. The engines' futures are `Send` and the context is not, so actions
//! travel through a channel.

use std::rc::Rc;

use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use crate::context::Context;
use crate::protocol::Action;

#[derive(Clone)]
pub struct Errands(UnboundedSender<(Action, Option<oneshot::Sender<Value>>)>);

impl Errands {
    pub fn new(context: &Rc<Context>) -> Self {
        let (sender, mut queue) = unbounded_channel();
        let errands = Self(sender);
        let context = context.clone();
        spawn_local(async move {
            while let Some((action, asker)) = queue.recv().await {
                spawn_local(run(context.clone(), action, asker));
            }
        });
        errands
    }

    /// As [`Context::ask`].
    pub async fn ask(&self, action: Action) -> Value {
        let (sender, reply) = oneshot::channel();
        drop(self.0.send((action, Some(sender))));
        reply.await.unwrap_or_default()
    }

    /// As [`Context::act`].
    pub fn tell(&self, action: Action) {
        drop(self.0.send((action, None)));
    }
}

async fn run(context: Rc<Context>, action: Action, asker: Option<oneshot::Sender<Value>>) {
    let Some(mut asker) = asker else { return context.act(action) };
    tokio::select! {
        biased;
        () = asker.closed() => {}
        reply = context.ask(action) => drop(asker.send(reply)),
    }
}
