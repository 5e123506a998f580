//! What a command's processes are doing, for a host that can tell.

use std::time::Duration;

use async_trait::async_trait;

/// Looks at the processes of one command. It is asked once for each of the lookout's checks.
#[async_trait]
pub trait Sampler: Send + Sync {
    /// Each process that is alive; none if that cannot be told just now.
    async fn sample(&self) -> Vec<Activity>;
}

/// One process at one moment. Leave at its default whatever the system does not say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Tells it from the others, in this sample and the next.
    pub id: u32,
    /// The id of the process that started it.
    pub parent: Option<u32>,
    /// Its program and arguments.
    pub words: Vec<String>,
    /// What it is doing at this moment.
    pub doing: Doing,
    /// The processor time that it has used since it began, with that of its ended children.
    pub processor: Duration,
    /// How much it has written anywhere or read from a disk since it began.
    pub bytes: u64,
    /// The TCP ports that it listens on.
    pub ports: Vec<u16>,
    /// The ports at the other end of its TCP connections.
    pub peer_ports: Vec<u16>,
}

impl Activity {
    /// A process of which only the program and its arguments are known.
    pub fn new<W: Into<String>>(id: u32, words: impl IntoIterator<Item = W>) -> Self {
        Self { id, words: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// What a process is doing at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doing {
    /// It runs, or waits for a processor or a disk.
    Working,
    /// It waits for nothing but time to pass.
    Sleeping,
    /// It waits, with no time limit, to read the command's standard input or a terminal.
    ReadingInput,
    /// It waits for a child or a connection, or the system does not say for what.
    #[default]
    Waiting,
}
