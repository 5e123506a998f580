//! Shared state and a set of tasks, for drivers that need no runtime.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use event_listener::Event;
use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;

/// State that futures can wait on, with no runtime.
#[derive(Debug, Default)]
pub struct Shared<T> {
    state: Mutex<T>,
    changed: Event,
}

impl<T> Shared<T> {
    /// Shares `state`.
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new(state), changed: Event::new() }
    }

    /// The state, for a look or for a change that nobody waits for.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.state)
    }

    /// Changes the state and wakes those who wait.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.lock());
        self.changed.notify(usize::MAX);
        result
    }

    /// Resolves with the first answer that `check` gives, now or after an update.
    pub async fn until<R>(&self, mut check: impl FnMut(&mut T) -> Option<R>) -> R {
        loop {
            let changed = self.changed.listen();
            if let Some(answer) = check(&mut self.lock()) {
                return answer;
            }
            changed.await;
        }
    }

    /// Resolves once `check` holds.
    pub async fn when(&self, mut check: impl FnMut(&T) -> bool) {
        self.until(|state| check(state).then_some(())).await;
    }
}

type Task = BoxFuture<'static, ()>;

/// Adds futures to a set that one driver polls.
pub struct Tasks(UnboundedSender<Task>);

impl Tasks {
    /// The set, and its driver, which ends once the set is closed or dropped, and empty.
    pub fn new() -> (Self, impl Future<Output = ()> + Send + 'static) {
        let (sender, receiver): (_, UnboundedReceiver<Task>) = unbounded();
        (Self(sender), receiver.for_each_concurrent(None, |task| task))
    }

    /// Adds `task`, or drops it if the set is closed.
    pub fn add(&self, task: impl Future<Output = ()> + Send + 'static) {
        drop(self.0.unbounded_send(Box::pin(task)));
    }

    /// Takes no more.
    pub fn close(&self) {
        self.0.close_channel();
    }

    /// Whether it was closed, or its driver dropped.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").finish_non_exhaustive()
    }
}

/// Locks `mutex`, even if a thread has panicked with it.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
