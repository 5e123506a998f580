//! Showing the sentinel the checks that the agent runs itself, so that it need not run them again.

use std::sync::Arc;

use host_core::{Child, Command, Exit, ProcessEvent, Role, Sampler, Stream, async_trait};
use sentinel_core::{Session, Workspace};
use watch_core::Target;
use watch_core::tools::Request;

use super::core::Core;
use crate::{Call, Caller, Engine};

/// A check that prints more is left for the gate to run.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

impl Core {
    /// Tells the sentinel which command `call` will run, if any.
    pub async fn announce(&self, call: &Call) -> Option<()> {
        let (script, folder) = match self.role(call) {
            _ if call.caller == Caller::Monitor => return None,
            Role::Shell { command, .. } => {
                (command, call.folder.clone().unwrap_or_else(|| self.folder.clone()))
            }
            Role::Other if self.owner(&call.tool) == Some(Engine::Watch) => {
                match Request::from_json(&call.tool, &call.args).ok()? {
                    Request::ProcessStart(launch) if launch.command.env.is_empty() => {
                        let folder = launch.command.cwd.clone().unwrap_or_default();
                        (launch.command.to_string(), self.folder.join(folder))
                    }
                    Request::WatchCreate(_, Target::Process(_)) => {
                        (String::new(), self.folder.clone())
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        self.sentinel()?;
        self.begin_run(None).await;
        let is_check = self.with_sentinel(|session| {
            let may_write = !script.is_empty() && observe_core::may_write(&self.folder, &script);
            session.announce(&call.id, &script, &folder, may_write)
        })?;
        is_check.then(|| _ = self.state.lock().gate.own_runs.insert(call.id.clone(), script))
    }

    /// `child`, which reports its end to the sentinel if the call `id` runs a check. Another hook may
    /// have rewritten the `script` since it was announced.
    pub fn witness(&self, id: &str, script: &str, child: Box<dyn Child>) -> Box<dyn Child> {
        let is_check = self.state.lock().gate.own_runs.remove(id).is_some_and(|it| it == script);
        match self.sentinel().filter(|_| is_check) {
            Some(session) => {
                let (session, call) = (session.clone(), id.to_owned());
                Box::new(Witnessed { child, session, call, output: Some(Vec::new()) })
            }
            None => child,
        }
    }

    /// The same for a background process, whose executor is not told which call starts it.
    pub fn witness_started(&self, command: &Command, child: Box<dyn Child>) -> Box<dyn Child> {
        let started =
            self.state.lock().gate.starting.take_if(|(_, it)| it.program == command.program);
        match started {
            Some((id, _)) => self.witness(&id, &command.to_string(), child),
            None => child,
        }
    }
}

struct Witnessed {
    child: Box<dyn Child>,
    session: Session<dyn Workspace>,
    call: String,
    /// `None` once some of it is lost, or the command has been stopped.
    output: Option<Vec<u8>>,
}

#[async_trait]
impl Child for Witnessed {
    async fn next(&mut self) -> ProcessEvent {
        let event = self.child.next().await;
        match &event {
            ProcessEvent::Output(_, bytes) => {
                self.output.take_if(|output| output.len() + bytes.len() > MAX_OUTPUT_BYTES);
                self.output.iter_mut().for_each(|output| output.extend(bytes));
            }
            // A signal, as from an abort or a timeout, says nothing about the code.
            ProcessEvent::Exit(exit) => {
                if let (Exit::Code(_), Some(output)) = (exit, self.output.take()) {
                    self.session.ran(&self.call, *exit, output);
                }
            }
        }
        event
    }

    fn stop(&mut self) {
        self.output = None;
        self.child.stop();
    }

    fn interrupt(&mut self) {
        self.output = None;
        self.child.interrupt();
    }

    fn sampler(&self) -> Option<Arc<dyn Sampler>> {
        self.child.sampler()
    }

    fn release(&mut self) {
        self.child.release();
    }

    fn may_have_leftovers(&self) -> bool {
        self.child.may_have_leftovers()
    }

    async fn leftover_output(&mut self) -> Option<(Stream, Vec<u8>)> {
        self.child.leftover_output().await
    }

    fn skipped(&mut self) -> u64 {
        let skipped = self.child.skipped();
        self.output.take_if(|_| skipped > 0);
        skipped
    }

    fn pid(&self) -> Option<u32> {
        self.child.pid()
    }
}
