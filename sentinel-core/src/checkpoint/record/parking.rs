//! Handing an open run from one process to the next, for a host that starts one for each hook.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use host_core::scan::{Arrivals, Series, Stat};
use serde::{Deserialize, Serialize};

use super::run::Run;
use super::{Recorder, Span, WORTH_CACHING};
use crate::checkpoint::store::lease::Parked;
use crate::checkpoint::store::manifest_format::{decode, encode};
use crate::checkpoint::{CheckpointId, Interrupt};

/// Change it with [`Memo`]. A run of another version goes on under a new checkpoint.
const VERSION: u32 = 1;
/// While a run seems to be writing, other runs cannot be sure which changes are their own.
const KEPT_WHILE_WRITING: Duration = Duration::from_secs(15 * 60);
const KEPT_AT_REST: Duration = Duration::from_secs(24 * 60 * 60);

/// Names a parked run.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ParkingTicket {
    version: u32,
    lease: String,
    at: SystemTime,
}

/// What a recorder knows, apart from its scans and its census.
#[derive(Serialize, Deserialize)]
struct Memo {
    id: Option<u64>,
    manifest: String,
    is_unsaved: bool,
    mark: i64,
    named: Vec<OsString>,
    only_in_background: Vec<OsString>,
    arrivals: Arrivals,
    series: Series,
    records: Vec<(u64, Stat)>,
    has_census: bool,
    uncached: u64,
    is_narrowed: bool,
    span: Span,
}

impl Recorder {
    /// Leaves the run on disk for [`unpark`](Self::unpark). If that fails, it is recorded as any
    /// run whose process has died.
    pub(crate) fn park(&mut self) -> Option<ParkingTicket> {
        let (latest, layout) = (self.latest.clone()?, self.store.layout.clone());
        let lock = layout.lock(&Interrupt::default()).ok()?;
        if self.lease.is_none() {
            self.claim().ok()?;
        }
        let memo = postcard::to_stdvec(&self.memo()?).ok()?;
        let lease = self.lease.as_mut()?;
        if !self.tree_is_leased || self.uncached > self.uncached_when_unparked + WORTH_CACHING {
            lease.keep_tree(&layout, &lock, &latest).ok()?;
        }
        if let Some(first) = self.run.first.get_or_insert_with(|| latest.into()).if_new() {
            lease.keep_first_tree(&layout, &lock, first).ok()?;
        }
        let census = self.census.as_ref().and_then(|census| census.if_new());
        if let Some(census) = census.filter(|_| !self.census_is_leased) {
            lease.keep_census(&layout, &lock, census).ok()?;
        }
        lease.keep_recorder(&layout, &lock, &memo).ok()?;

        let ticket = ParkingTicket { version: VERSION, lease: lease.name(), at: SystemTime::now() };
        let kept_for = if self.span == Span::Open { KEPT_WHILE_WRITING } else { KEPT_AT_REST };
        self.claim_as(Some(Parked { at: ticket.at, until: ticket.at + kept_for })).ok()?;
        self.lease = None;
        Some(ticket)
    }

    fn memo(&self) -> Option<Memo> {
        let names = |paths: &HashSet<PathBuf>| paths.iter().map(Into::into).collect();
        Some(Memo {
            id: self.run.id.map(|id| id.0),
            manifest: encode(&self.run.manifest).ok()?,
            is_unsaved: self.run.unsaved,
            mark: self.run.mark,
            named: names(&self.run.named),
            only_in_background: names(&self.run.only_in_background),
            arrivals: self.run.arrivals.clone(),
            series: self.scanner.as_ref()?.series(),
            records: self.overlap.records.iter().map(|(id, stat)| (id.0, *stat)).collect(),
            has_census: self.census.is_some(),
            uncached: self.uncached,
            is_narrowed: self.narrowed,
            span: self.span,
        })
    }

    /// Goes on with a parked run. `None` if that has been recorded meanwhile, or is damaged.
    pub(crate) fn unpark(&mut self, ticket: &ParkingTicket) -> Option<()> {
        let layout = &self.store.layout;
        let lock = layout.lock(&self.interrupt).ok()?;
        let mut lease = layout.unpark(&lock, &ticket.lease, ticket.at)?;
        let memo = lease.files.recorder().filter(|_| ticket.version == VERSION)?;
        let memo: Memo = postcard::from_bytes(&memo).ok()?;
        let manifest = decode(memo.manifest.as_bytes())?;
        // In a large project these take most of a hook's time. A failed refresh is tried again.
        let (base, _) = rayon::join(|| lease.files.base(), || self.catalog.refresh(layout, &lock));
        drop(lock);
        let (scanner, base) = self.store.scanner().go_on(memo.series, base?);
        let latest = lease.files.brought_up_to_date(&base)?;
        let mut scanner = scanner.primed(latest.clone());
        lease.base = Some(base);

        let paths = |names: Vec<OsString>| names.into_iter().map(PathBuf::from).collect();
        self.run = Run {
            id: memo.id.map(CheckpointId),
            manifest,
            mark: memo.mark,
            named: paths(memo.named),
            arrivals: memo.arrivals,
            first: Some(lease.files.first_tree()),
            only_in_background: paths(memo.only_in_background),
            unsaved: memo.is_unsaved,
        };
        self.run.named.iter().for_each(|file| scanner.pin(file));
        self.scanner = Some(scanner);
        self.latest = Some(latest);
        self.overlap.records =
            memo.records.into_iter().map(|(id, stat)| (CheckpointId(id), stat)).collect();
        self.census = memo.has_census.then(|| lease.files.census());
        self.uncached = memo.uncached;
        self.uncached_when_unparked = memo.uncached;
        self.narrowed = memo.is_narrowed;
        self.span = memo.span;
        self.tree_is_leased = true;
        self.census_is_leased = true;
        self.lease = Some(lease);
        Some(())
    }
}
