//! One run of the checks, with all that is found out about its result.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Event;
#[cfg(all(feature = "disk", unix))]
use super::past::Past;
use super::worker::Worker;
use crate::driver::{Surroundings, Transcripts, drive};
use crate::ledger::{Order, Report};
use crate::workspace::{inside, outside};
use crate::{Gate, Known, Log, Outcome, Status, graph};

impl Worker {
    pub(super) async fn check(&self, mut order: Order) -> Report {
        if order.has_passed_for_agent && !self.may_have_touched_tests(&order).await {
            let passed = |check| Gate::taken_as_passed(check, &order.config);
            order.reusable = order.checks.iter().map(passed).collect();
        }
        if order.is_gate {
            self.workspace.before_checks().await;
        }
        let around = Around {
            worker: self,
            is_shown: order.is_gate,
            transcripts: Transcripts::of(order.own_runs.clone()),
        };
        let outcome = self.inquire(&order, &around).await;
        let wants_graph =
            order.config.mindplace && order.is_gate && outcome.status == Status::Failed;
        let graph = wants_graph.then(|| self.workspace.read(graph::FILE)).flatten();
        let dependents = graph.map(|json| graph::dependents(&json, order.changed.paths()));
        Report::Checked(outcome, dependents.unwrap_or_default())
    }

    async fn run(&self, order: &Order, known: Known, around: &Around<'_>) -> Outcome {
        let gate = Gate::in_project(&*self.workspace, order.checks.clone(), &order.config)
            .within(self.workspace.root())
            .reporting_to(self.workspace.report_file())
            .known(known)
            .accepting(order.accepts)
            .reusing(order.reusable.clone())
            .favouring(order.changed.paths().iter().map(|it| it.display().to_string()).collect());
        drive(&self.host, gate, around).await
    }

    #[cfg(not(all(feature = "disk", unix)))]
    async fn may_have_touched_tests(&self, _: &Order) -> bool {
        true
    }

    /// Then the gate needs the checks' own output, to compare it with that of the earlier tests.
    #[cfg(all(feature = "disk", unix))]
    async fn may_have_touched_tests(&self, order: &Order) -> bool {
        let Some(past) = Past::of(self, order) else { return true };
        past.may_have_touched_tests().await
    }

    #[cfg(not(all(feature = "disk", unix)))]
    async fn inquire(&self, order: &Order, around: &Around<'_>) -> Outcome {
        self.run(order, order.known.clone(), around).await
    }

    #[cfg(all(feature = "disk", unix))]
    async fn inquire(&self, order: &Order, around: &Around<'_>) -> Outcome {
        let Some(mut past) = Past::of(self, order) else {
            return self.run(order, order.known.clone(), around).await;
        };
        let old = |past: &Past<'_>, check: &crate::Check| {
            past.old(check, around.transcripts.has_report(&check.name))
        };
        let check_of = |name: &str| order.checks.iter().find(|check| check.name == name);
        let mut outcome = loop {
            let mut known = order.known.clone();
            for check in order.checks.iter().filter(|_| !order.accepts) {
                known.add_old(&check.name, old(&past, check).unwrap_or_default());
            }
            // What has run already is not run again, but judged anew.
            let outcome = self.run(order, known, around).await;
            let mut has_displaced = false;
            for result in &outcome.results {
                if let Some(old) = check_of(&result.check.name).and_then(|it| old(&past, it)) {
                    has_displaced |= Box::pin(past.finds_displaced(&old, result)).await;
                }
            }
            if has_displaced {
                continue;
            }
            let red = outcome
                .results
                .iter()
                .filter(|it| it.has_failures_to_date() && (it.blocks() || order.accepts));
            let mut red = red.filter_map(|result| check_of(&result.check.name));
            match red.find(|check| old(&past, check).is_none()) {
                Some(check) => Box::pin(past.try_at_origin(check)).await,
                None => break outcome,
            }
        };

        let examines_tests = outcome.blocking().is_none() && !order.accepts;
        for result in &mut outcome.results {
            let Some(check) = check_of(&result.check.name) else { continue };
            if !order.reusable.contains(result) {
                result.set_apart_old(
                    &order.known.of(&check.name),
                    &old(&past, check).unwrap_or_default(),
                    order.accepts,
                );
            }
            if examines_tests && !std::mem::replace(&mut result.are_tests_examined, true) {
                Box::pin(past.examine_tests(check, result)).await;
            }
            if result.are_tests_examined || result.failure().is_some() {
                past.forget_mended(check, result);
            }
        }
        past.look_elsewhere(&mut outcome);
        Outcome { caveats: outcome.caveats, ..Outcome::new(outcome.results) }
    }
}

struct Around<'a> {
    worker: &'a Worker,
    is_shown: bool,
    transcripts: Transcripts,
}

impl Surroundings for Around<'_> {
    fn folder(&self, relative: &Path) -> io::Result<PathBuf> {
        let workspace = &self.worker.workspace;
        inside(workspace.root(), &workspace.locate(relative).ok_or_else(|| outside(relative))?)
    }

    #[cfg(all(feature = "disk", unix))]
    fn scratch(&self) -> Option<&Path> {
        self.worker.workspace.disk()?.scratch()
    }

    fn transcripts(&self) -> Option<&Transcripts> {
        Some(&self.transcripts)
    }

    fn log(&self, check: &str) -> Option<Box<dyn Log>> {
        self.worker.workspace.log(check)
    }

    fn reports(&self, cwd: &Path, place: &Path, since: SystemTime) -> Vec<String> {
        self.worker.workspace.reports(cwd, place, since)
    }

    fn progress(&self, check: &str, elapsed: Duration) {
        if self.is_shown {
            (self.worker.listener)(Event::Running { check: check.to_owned(), elapsed });
        }
    }
}
