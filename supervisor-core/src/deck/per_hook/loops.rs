//! Looking for loops. This has a small file of its own, since it follows even the calls that only read.

use std::collections::{BTreeMap, VecDeque};
use std::io::{Read, Write};

use serde::{Deserialize, Serialize};

use super::file::open_private;
use super::{Answer, Conversation};
use crate::deck::hooks::step_of;
use crate::machine::loops::Loops;
use crate::{Call, Engine};

/// How many calls are remembered, to know a hook that repeats.
const MAX_SEEN: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// By sub-agent, since their calls interleave.
    loops: BTreeMap<String, Loops>,
    seen: VecDeque<String>,
}

impl Conversation {
    /// Looks for a loop, given the `result` of `call` as the model sees it, and adds any word of
    /// one to `answer`. Call it for each result, after the call's [`After`](super::Hook::After).
    pub fn answered(&self, call: &Call, result: Result<&str, &str>, answer: &mut Answer) {
        let found = self.with_loops(|stored| {
            if !call.id.is_empty() && stored.seen.contains(&call.id) {
                return None;
            }
            stored.seen.push_front(call.id.clone());
            stored.seen.truncate(MAX_SEEN);
            let step = step_of(call, &self.roles.of(&call.tool, &call.args), result, &self.folder);
            stored.loops.entry(self.sub_agent.clone()).or_default().step(step)
        });
        if let Some(found) = found.flatten() {
            let text = self.settings.redactor().clean(&found.text());
            if found.is_for_user { &mut answer.notices } else { &mut answer.context }.push(text);
        }
    }

    pub(super) fn scanned(&self, has_changed: bool) {
        self.with_loops(|stored| {
            if has_changed {
                stored.loops.clear();
            }
            stored.loops.entry(self.sub_agent.clone()).or_default().scanned(has_changed);
        });
    }

    /// The count begins afresh.
    pub(super) fn forget_loops(&self) {
        self.with_loops(|stored| stored.loops.clear());
    }

    /// The file is changed in place. If it is torn, the count only begins afresh.
    fn with_loops<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> Option<T> {
        let file = self.file().ok().filter(|_| !self.settings.disables(Engine::Lookout))?;
        let mut file = open_private(&file.loops()).ok()?;
        let mut bytes = Vec::new();
        file.lock().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        let mut stored = serde_json::from_slice(&bytes).unwrap_or_default();
        let result = change(&mut stored);
        file.set_len(0).and_then(|()| file.write_all(&serde_json::to_vec(&stored)?)).ok()?;
        Some(result)
    }
}
