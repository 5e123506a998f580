//! What a judge is shown. Only the window can make a review, and it redacts all that goes in.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use host_core::Stream;
use text_core::Redacted;

use crate::Stdin;
use crate::builtin::Record;

/// Names a [`Block`]: `b1`, `b2`, and so on through one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub(crate) u64);

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

/// One redacted line of output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub text: Arc<Redacted>,
    pub stream: Stream,
    /// When its first and its last byte came, since the command began.
    pub began: Duration,
    pub at: Duration,
    pub unfinished: bool,
}

/// Up to eight lines that a verdict can name as its evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub(crate) id: BlockId,
    pub(crate) lines: Vec<Line>,
}

impl Block {
    /// Its name.
    pub fn id(&self) -> BlockId {
        self.id
    }

    /// Its lines, redacted.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }
}

/// The redacted command, purpose and output for one check. It can hold nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    pub(crate) command: Redacted,
    pub(crate) purpose: Option<Redacted>,
    pub(crate) stdin: Stdin,
    pub(crate) elapsed: Duration,
    pub(crate) blocks: Vec<Block>,
    pub(crate) new_lines: usize,
    pub(crate) retained: Option<Block>,
    pub(crate) unreviewed_bytes: u64,
    /// For the built-in judge.
    pub(crate) record: Record,
    pub(crate) unfinished: Option<Block>,
}

impl Review {
    /// The command.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// What it should achieve.
    pub fn purpose(&self) -> Option<&str> {
        self.purpose.as_deref()
    }

    /// What its standard input is.
    pub fn stdin(&self) -> Stdin {
        self.stdin
    }

    /// How long it has run.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// A few lines that were already reviewed, then the new ones. Empty if there is no new line.
    pub fn blocks(&self) -> &[Block] {
        if self.new_lines == 0 { &[] } else { &self.blocks }
    }

    /// The evidence of an earlier check, which later output may bear out or overturn.
    pub fn retained(&self) -> Option<&Block> {
        self.retained.as_ref()
    }

    /// How much output since the last check no judge will see.
    pub fn unreviewed_bytes(&self) -> u64 {
        self.unreviewed_bytes
    }

    pub(crate) fn block(&self, id: BlockId) -> Option<&Block> {
        self.blocks
            .iter()
            .chain(&self.retained)
            .chain(&self.unfinished)
            .find(|block| block.id == id)
    }
}
