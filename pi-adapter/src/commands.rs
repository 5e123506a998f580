//! The commands of Pi's `bash`. Pi runs them, and the supervisor sees each as a [`Child`].

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use host_core::real::Family;
use host_core::{Activity, Child, Exit, ProcessEvent, Sampler, Stream, async_trait};
use supervisor_core::watch_core::Adopted;
use supervisor_core::{Call, Ending, Hooks};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::pi::Pi;
use crate::protocol::{Action, CutShort, Progress};

const SIGKILL: i32 = 9;

/// Those that are running. The extension bounds what it forwards, and so their queues.
#[derive(Default)]
pub struct Commands(RefCell<HashMap<u32, UnboundedSender<Progress>>>);

impl Commands {
    /// Pi holds the command to its timeout, also after a move to the background.
    pub async fn follow(&self, pi: &Pi, hooks: &Hooks, run: u32, call: &Call) -> Option<CutShort> {
        let ((sender, progress), has_moved) = (unbounded_channel(), Arc::<AtomicBool>::default());
        self.0.borrow_mut().insert(run, sender);
        let child = Remote {
            pi: pi.clone(),
            run,
            progress,
            has_moved: has_moved.clone(),
            leader: Arc::default(),
            skipped: 0,
            exit: None,
        };
        match hooks
            .follow(call, Adopted::new(call.args["command"].as_str()?, Box::new(child)))
            .await
        {
            Ending::Stopped(text) => Some(CutShort { keep_running: false, text }),
            Ending::Moved(text) => {
                has_moved.store(true, Relaxed);
                Some(CutShort { keep_running: true, text })
            }
            _ => None,
        }
    }

    /// Pi will report no more, so nobody may wait for their ends.
    pub fn close(&self) {
        self.0.take();
    }

    pub fn forward(&self, run: u32, progress: Progress) {
        let (mut running, is_last) = (self.0.borrow_mut(), matches!(progress, Progress::Exited(_)));
        if running.get(&run).is_some_and(|command| command.send(progress).is_err() || is_last) {
            running.remove(&run);
        }
    }
}

/// The id of a command's shell, once Pi has told it.
#[derive(Default)]
struct Leader(OnceLock<u32>);

#[async_trait]
impl Sampler for Leader {
    async fn sample(&self) -> Vec<Activity> {
        Family::find(self.0.get().copied(), None).activity()
    }
}

struct Remote {
    pi: Pi,
    run: u32,
    progress: UnboundedReceiver<Progress>,
    /// Until then the command is Pi's, and outlives this value.
    has_moved: Arc<AtomicBool>,
    leader: Arc<Leader>,
    skipped: u64,
    exit: Option<Exit>,
}

#[async_trait]
impl Child for Remote {
    async fn next(&mut self) -> ProcessEvent {
        let output = |bytes| ProcessEvent::Output(Stream::Stdout, bytes);
        loop {
            if let Some(exit) = self.exit {
                return ProcessEvent::Exit(exit);
            }
            match self.progress.recv().await {
                Some(Progress::Pid(pid)) => drop(self.leader.0.set(pid)),
                Some(Progress::Base64(text)) => {
                    return output(BASE64_STANDARD.decode(text).unwrap_or_default());
                }
                Some(Progress::SkippedBytes(count)) if self.has_moved.load(Relaxed) => {
                    return output(format!("\n[{count} bytes dropped]\n").into());
                }
                Some(Progress::SkippedBytes(count)) => {
                    self.skipped += count;
                    return output(Vec::new());
                }
                Some(Progress::Exited(code)) => {
                    self.exit = Some(code.map_or(Exit::Signal(SIGKILL), Exit::Code))
                }
                None => self.exit = Some(Exit::Unknown),
            }
        }
    }

    fn stop(&mut self) {
        self.pi.act(Action::Stop { run: self.run, interrupts: false });
    }

    fn interrupt(&mut self) {
        self.pi.act(Action::Stop { run: self.run, interrupts: true });
    }

    fn sampler(&self) -> Option<Arc<dyn Sampler>> {
        Some(self.leader.clone())
    }

    fn may_have_leftovers(&self) -> bool {
        false
    }

    fn skipped(&mut self) -> u64 {
        std::mem::take(&mut self.skipped)
    }

    fn pid(&self) -> Option<u32> {
        self.leader.0.get().copied()
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if self.has_moved.load(Relaxed) && self.exit.is_none() {
            self.stop();
        }
    }
}
