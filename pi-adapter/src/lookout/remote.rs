//! A command that Pi runs, as a [`Child`] that another engine can take over.

use host_core::{Child, Exit, ProcessEvent, async_trait};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;

pub struct RemoteChild {
    /// The extension bounds what it forwards, and so this queue.
    pub events: UnboundedReceiver<ProcessEvent>,
    /// Dropping it has Pi end the command.
    pub keep_alive: Option<oneshot::Sender<()>>,
    pub pid: Option<u32>,
    pub exit: Option<Exit>,
}

#[async_trait]
impl Child for RemoteChild {
    async fn next(&mut self) -> ProcessEvent {
        let event = match self.exit {
            Some(exit) => ProcessEvent::Exit(exit),
            None => self.events.recv().await.unwrap_or(ProcessEvent::Exit(Exit::Unknown)),
        };
        if let ProcessEvent::Exit(exit) = event {
            self.exit = Some(exit);
        }
        event
    }

    fn stop(&mut self) {
        self.keep_alive = None;
    }

    fn may_have_leftovers(&self) -> bool {
        false
    }

    fn pid(&self) -> Option<u32> {
        self.pid
    }
}
