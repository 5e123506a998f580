//! Taking in what is stored about the project. Only the user may add to its known failures.

use super::queue::Chore;
use super::{Ledger, Ticket};
use crate::memory::Memory;
use crate::{Known, Level, tools};

impl Ledger {
    pub fn known(&self) -> Known {
        self.memory.known.clone()
    }

    /// Gives the memory to store.
    pub fn forget_known(&mut self) -> std::io::Result<String> {
        (self.memory.known, self.reusable) = (Known::default(), None);
        self.saved.memory = Some(self.memory.encode()?);
        self.memory.encode()
    }

    /// Catches up with what other sessions have accepted or learnt. With `of_background`, the agent's
    /// background processes may have written since the last look.
    pub fn recalled(&mut self, text: Option<String>, of_background: bool) {
        let has_looked = std::mem::replace(&mut self.saved.has_recalled, true);
        let Some(text) = text.filter(|text| self.saved.memory.as_ref() != Some(text)) else {
            return;
        };
        let mut memory = Memory::decode(&text);
        self.saved.memory = Some(text);

        let added = memory.known.added_to(&self.memory.known);
        let may_be_agents = self.saved.span.may_write_anything
            || self.saved.background.may_have_written
            || of_background;
        if has_looked && !added.is_empty() {
            if may_be_agents {
                memory.known = self.memory.known.clone();
                self.is_memory_unstored = true;
                self.queue.push(Ticket::UNCLAIMED, [Chore::digest_if(|it| it.is_memory_unstored)]);
                self.tell(Level::Warning, tools::acceptance_undone(&added, &self.setup.config));
            } else if self.is_owed() {
                self.tell(Level::Warning, tools::accepted_elsewhere(&added));
            }
        }
        if memory.known != self.memory.known {
            self.reusable = None;
        }
        self.memory = memory;
    }
}
