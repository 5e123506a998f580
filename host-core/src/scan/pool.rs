//! The threads that scan.

use std::sync::LazyLock;

/// Walking recurses once for each level of folders, and a waiting thread takes on other walks.
const STACK_BYTES: usize = 32 << 20;

/// Absent if the system has no threads to spare; rayon's shared pool then does the work.
static POOL: LazyLock<Option<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());

pub(super) fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
