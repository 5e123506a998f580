//! Running checks in copies of the project, to compare it with what it was.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use host_core::scan::{Change, Omission, State, Tree};

use super::Event;
use super::worker::Worker;
use crate::disk::{Neighbours, Plan, Replica, Tripwire, Version, WaysBack, elsewhere};
use crate::driver::{Surroundings, Transcripts, drive};
use crate::known::Accepted;
use crate::ledger::Order;
use crate::memory::Memory;
use crate::prune::{Fingerprint, Identity, Part, hash_words};
use crate::workspace::inside;
use crate::{Check, CheckResult, CheckStatus, Disk, Gate, Kind, Known, Outcome, Workspace, tools};

/// What one run of the gate can learn from the checkpoints.
pub(super) struct Past<'a> {
    worker: &'a Worker,
    pub disk: &'a Disk,
    pub order: &'a Order,
    /// The failures at the origin, for each check that has been tried there; `None` without an origin.
    ages: Option<Known>,
    /// Those of them that now arise at another line of a file that has not changed.
    displaced: HashSet<Fingerprint>,
}

/// A failure is known by its report if there is one, and else by its text.
fn key(check: &Check, has_report: bool) -> String {
    hash_words([&*check.name, &*check.cmd, if has_report { "report" } else { "text" }]).to_string()
}

impl<'a> Past<'a> {
    pub fn of(worker: &'a Worker, order: &'a Order) -> Option<Self> {
        let disk = worker.workspace.disk().filter(|_| order.is_gate)?;
        Some(Self {
            worker,
            disk,
            order,
            ages: disk.notes().map(|text| Memory::decode(&text).known),
            displaced: HashSet::new(),
        })
    }

    /// The failures of `check` at the origin, but for those that the user has asked about.
    /// `None` if it has yet to be tried there.
    pub fn old(&self, check: &Check, has_report: bool) -> Option<Accepted> {
        let Some(ages) = &self.ages else { return Some(Accepted::default()) };
        let old = ages.0.get(&key(check, has_report))?.clone();
        let old = old.without(|it| self.displaced.contains(&it.fingerprint));
        Some(old.unless_named_in(&format!("{}\n{}", self.order.prompts, self.disk.label())))
    }

    /// Whether `result` has a failure that only reads like an old one, as when an earlier assertion of
    /// the same test now fails with the same words. From then on it is not among the [`old`](Self::old).
    pub async fn finds_displaced(&mut self, old: &Accepted, result: &CheckResult) -> bool {
        let is_displaced = |now: &&Identity| {
            let alike = old.failures.iter().filter(|it| it.fingerprint == now.fingerprint);
            let places: Vec<_> = alike.filter_map(|it| it.place.as_ref()).collect();
            now.part == Part::Test
                && !places.is_empty()
                && now.place.as_ref().is_some_and(|place| !places.contains(&place))
        };
        let moved: Vec<_> =
            result.evidence.seen.iter().map(|it| &it.identity).filter(is_displaced).collect();
        if moved.is_empty() {
            return false;
        }
        let Some((origin, present)) = self.disk.origin().await.zip(self.disk.present()) else {
            return false;
        };
        let changes = present.changes_since(&origin);
        // Some runners give a file's name without its folder.
        let is_edited = |(file, _): &(String, u32)| {
            changes.iter().any(|it| it.path.ends_with(file.trim_start_matches("../")))
        };
        let before = self.displaced.len();
        self.displaced.extend(
            moved
                .iter()
                .filter(|it| !it.place.as_ref().is_some_and(is_edited))
                .map(|it| it.fingerprint),
        );
        self.displaced.len() > before
    }

    pub async fn try_at_origin(&mut self, check: &Check) {
        let found = self.failures_at_origin(check).await.unwrap_or_default();
        self.note(check, |has_report, old| *old = found[usize::from(has_report)].clone());
    }

    /// A failure that was mended is new if it comes back.
    pub fn forget_mended(&mut self, check: &Check, result: &CheckResult) {
        if result.status == CheckStatus::Passed && result.weakened.is_empty() {
            self.note(check, |_, old| *old = Accepted::default());
        } else if self.old(check, true).is_some() {
            self.note(check, |_, old| {
                old.failures.retain(|it| !result.evidence.passed.contains(&it.own_name))
            });
            let mended = |has_report| {
                self.old(check, has_report).filter(|old| old.is_shown_by(&result.evidence))
            };
            if let Some(has_report) =
                [true, false].into_iter().find(|it| result.is_complete && mended(*it).is_some())
            {
                let evidence = &result.evidence;
                self.note(check, |mode, old| {
                    if mode == has_report {
                        *old = old.after(evidence)
                    }
                });
            }
        }
    }

    fn note(&mut self, check: &Check, change: impl Fn(bool, &mut Accepted)) {
        let Some(ages) = &mut self.ages else { return };
        let before = ages.clone();
        for has_report in [false, true] {
            change(has_report, ages.0.entry(key(check, has_report)).or_default());
        }
        if *ages != before {
            Memory::of(ages.clone()).encode().iter().for_each(|text| self.disk.keep_notes(text));
        }
    }

    /// By text and by report. `None` if the earlier files cannot be run faithfully.
    async fn failures_at_origin(&self, check: &Check) -> Option<[Accepted; 2]> {
        let (origin, present) = (self.disk.origin().await?, self.disk.present()?);
        let mut changes = present.changes_since(&origin);
        changes.retain(|it| it.is_file() || !self.is_made(it));
        let real_code: Vec<_> =
            changes.iter().filter(|it| it.is_file()).map(|it| it.path.clone()).collect();
        let is_new = |it: &&Change| it.is_file() && it.before == State::Absent;
        let created: Vec<_> = changes.iter().filter(is_new).map(|it| it.path.clone()).collect();
        let replaced = changes.into_iter().map(|it| (it.path, Version::Saved(it.before))).collect();
        let replica =
            self.disk.replica(self.plan(present, replaced, Some(origin.started()))).await?;

        let replica = blocking::unblock({
            let (root, origin) = (self.disk.root().to_owned(), origin.clone());
            move || replica.order_times(&root, &origin).map(|()| replica)
        });
        let replica = replica.await.ok()?;

        let tripwire = Tripwire::set(self.disk.root(), &real_code);
        let prelude = match tripwire {
            Some(_) => String::new(),
            None => self.without_ways_back(&replica, &real_code).await?,
        };
        let in_copy = Tripwire::set(&replica.root, &replica.too_new);
        if in_copy.is_none() && !replica.too_new.is_empty() {
            return None;
        }
        let neighbours = Neighbours::stand_in(self.disk.root(), &replica.root);
        let trial = Trial::new(self, &replica, "on the earlier files", &prelude);
        let reported = trial.run(check).await?;
        trial.transcripts.drop_reports();
        let printed = trial.run(check).await?;
        let lacks_a_build = replica.missing_builds().any(|it| origin.get(it) != State::Absent);
        let is_tripped = tripwire.iter().chain(&in_copy).any(Tripwire::is_tripped);
        (!is_tripped && !lacks_a_build && !neighbours.were_missed()).then(|| {
            [printed, reported].map(|it| it.if_accepted.unwrap_or_default().unless_about(&created))
        })
    }

    /// Shell lines that end a check whose environment leads to the real project; `None` if the
    /// copy itself may lead there.
    async fn without_ways_back(&self, replica: &Replica, changed: &[PathBuf]) -> Option<String> {
        let search = WaysBack {
            root: self.disk.root().to_owned(),
            copy: replica.root.clone(),
            changed: changed.to_owned(),
            python: self.order.config.python_environment.clone(),
        };
        blocking::unblock(move || (!search.may_exist()).then(|| search.guard())).await
    }

    /// Whether a change that no scan covers is only of what tools make. The copy has a rule for those.
    fn is_made(&self, change: &Change) -> bool {
        let is_still_there = matches!(change.after, State::Unrecorded(_));
        is_still_there
            || self.order.products.contains(&change.path)
            || matches!(change.before, State::Unrecorded(Omission::Cache))
    }

    pub fn plan(
        &self,
        present: Tree,
        replaced: BTreeMap<PathBuf, Version>,
        as_of: Option<i64>,
    ) -> Plan {
        Plan {
            root: self.disk.root().to_owned(),
            present,
            replaced,
            as_of,
            products: self.order.products.clone(),
        }
    }

    /// Says if the checks have judged the code of another checkout.
    pub fn look_elsewhere(&self, outcome: &mut Outcome) {
        let root = self.disk.root();
        for result in &mut outcome.results {
            let failed = result
                .evidence
                .seen
                .iter()
                .filter(|it| matches!(it.identity.part, Part::Test | Part::Rule));
            let folder = result.check.cwd.clone().unwrap_or_default();
            let places: Vec<_> = failed
                .map(|it| elsewhere::nested_work_tree(root, &folder.join(&it.identity.file)))
                .collect();
            if let (CheckStatus::Failed(failure), Some(tree)) =
                (&mut result.status, places.iter().flatten().next())
            {
                failure.advice = Some(tools::in_other_work_tree(tree));
                if places.iter().all(Option::is_some) && result.is_complete {
                    failure.pruned.kind = Kind::Environment;
                }
            }
        }
        let borrowed = outcome.is_green().then(|| {
            elsewhere::borrowed_code(root, self.order.config.python_environment.as_deref())
        });
        outcome.caveats.extend(borrowed.flatten().map(|folder| tools::borrowed_code(&folder)));
    }
}

/// Runs of a check in a copy. The second only reads the output of the first again.
pub(super) struct Trial<'a> {
    past: &'a Past<'a>,
    replica: &'a Replica,
    purpose: &'a str,
    prelude: String,
    transcripts: Transcripts,
}

impl<'a> Trial<'a> {
    pub fn new(past: &'a Past<'a>, replica: &'a Replica, purpose: &'a str, prelude: &str) -> Self {
        Self {
            past,
            replica,
            purpose,
            prelude: prelude.to_owned() + &replica.prelude,
            transcripts: Transcripts::default(),
        }
    }

    pub async fn run(&self, check: &Check) -> Option<CheckResult> {
        let Past { worker, disk, order, .. } = self.past;
        // A command that names the real folder would run there.
        let root = disk.root().to_string_lossy();
        if check.cmd.contains(&*root) || check.env.values().any(|value| value.contains(&*root)) {
            return None;
        }
        let gate = Gate::in_project(*disk, vec![check.clone()], &order.config)
            .within(disk.root())
            .in_copy(&self.replica.root, &self.prelude)
            .reporting_to(disk.report_file());
        drive(&worker.host, gate, self).await.results.pop()
    }
}

impl Surroundings for Trial<'_> {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf> {
        inside(&self.replica.root, relative)
    }

    fn scratch(&self) -> Option<&Path> {
        self.past.disk.scratch()
    }

    fn transcripts(&self) -> Option<&Transcripts> {
        Some(&self.transcripts)
    }

    fn reports(&self, cwd: &Path, place: &Path, since: SystemTime) -> Vec<String> {
        self.past.disk.reports(&self.replica.root.join(cwd), place, since)
    }

    fn progress(&self, check: &str, elapsed: Duration) {
        (self.past.worker.listener)(Event::Running {
            check: format!("{check} {}", self.purpose),
            elapsed,
        });
    }
}
