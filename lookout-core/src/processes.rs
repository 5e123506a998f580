//! What two samples of a command's processes say about the time between them.

use std::time::Duration;

use host_core::{Activity, Doing};
use text_core::tools::{self, Role};

const MAX_PROCESSES: usize = 1000;
/// The share of a core below which nothing is being computed.
const IDLE_SHARE: f64 = 0.02;
/// A development server keeps looking for changed files.
const IDLE_SERVER_SHARE: f64 = 0.1;
/// An event loop writes a few bytes to wake itself.
const IDLE_BYTES: u64 = 128;
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "ksh", "sh", "zsh"];

#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub activity: Activity,
    pub role: Option<Role>,
    /// Whether the sample before had it too.
    is_old: bool,
}

impl Process {
    /// Its name without a folder.
    pub fn program(&self) -> &str {
        let name = self.activity.words.first().and_then(|word| word.split(' ').next());
        name.and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    pub fn is(&self, doing: Doing) -> bool {
        self.activity.doing == doing
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Processes {
    pub all: Vec<Process>,
    /// When the sample was taken, since the command began.
    pub at: Duration,
    /// Whether processes have come or gone, moved data or been seen at work.
    is_stirring: bool,
    /// Of one core.
    share: f64,
}

impl Processes {
    /// `None` if `sample` says nothing.
    pub fn since(earlier: Option<&Self>, at: Duration, mut sample: Vec<Activity>) -> Option<Self> {
        if sample.is_empty() || sample.len() > MAX_PROCESSES {
            return None;
        }
        sample.sort_by_key(|activity| activity.id);
        let mut processor = Duration::ZERO;
        let mut bytes = 0u64;
        let mut all = Vec::new();
        for activity in sample {
            let before = earlier.and_then(|it| it.find(activity.id)).map(|it| &it.activity);
            let (used, moved) = before.map_or_else(Default::default, |it| (it.processor, it.bytes));
            processor = processor.saturating_add(activity.processor.saturating_sub(used));
            bytes = bytes.saturating_add(activity.bytes.saturating_sub(moved));
            let role = tools::of_process(&activity.words).map(|tool| tool.role);
            all.push(Process { activity, role, is_old: before.is_some() });
        }
        let has_turned_over =
            earlier.is_some_and(|it| it.all.len() != all.len() || all.iter().any(|it| !it.is_old));
        let is_stirring =
            has_turned_over || bytes > IDLE_BYTES || all.iter().any(|it| it.is(Doing::Working));
        let time = at.saturating_sub(earlier.map_or(Duration::ZERO, |it| it.at));
        let share = processor.as_secs_f64() / time.as_secs_f64();
        Some(Self { all, at, is_stirring, share })
    }

    pub fn are_idle(&self) -> bool {
        let limit = if self.has(Role::Server) { IDLE_SERVER_SHARE } else { IDLE_SHARE };
        !self.is_stirring && self.share <= limit
    }

    pub fn has(&self, role: Role) -> bool {
        self.all.iter().any(|it| it.role == Some(role))
    }

    pub fn any_sleeps(&self) -> bool {
        self.all.iter().any(|it| it.is(Doing::Sleeping))
    }

    /// Whether only shells last, so that whatever prints soon ends, and empties its buffer. It
    /// takes a second sample to tell.
    pub fn only_shells_last(&self) -> Option<bool> {
        let holds_nothing_back =
            |it: &Process| SHELLS.contains(&it.program()) || it.role == Some(Role::Glue);
        let mut lasting = self.all.iter().filter(|it| it.is_old).peekable();
        lasting.peek()?;
        Some(lasting.all(holds_nothing_back))
    }

    pub fn has_children(&self, process: &Process) -> bool {
        self.all.iter().any(|it| it.activity.parent == Some(process.activity.id))
    }

    pub fn parent(&self, process: &Process) -> Option<&Process> {
        self.find(process.activity.parent?)
    }

    /// Whether the two are the same, or one has descended from the other.
    pub fn are_in_line(&self, one: &Process, other: &Process) -> bool {
        let descends = |from: &Process, ancestor: &Process| {
            let line = std::iter::successors(Some(from), |it| self.parent(it));
            line.take(self.all.len()).any(|it| it.activity.id == ancestor.activity.id)
        };
        descends(one, other) || descends(other, one)
    }

    fn find(&self, id: u32) -> Option<&Process> {
        self.all.binary_search_by_key(&id, |it| it.activity.id).ok().map(|at| &self.all[at])
    }
}
