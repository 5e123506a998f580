//! `corpus/memory-1.json` is what the first release stored on accepting every recorded failure of the
//! code, each as a check of its name. It is never rewritten.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use sentinel_core::host_core::sim::{Script, Sim};
use sentinel_core::{
    Changed, Check, Config, Files, Moment, Scan, Session, Status, TreeId, Workspace,
};

use crate::corpus::{self, Recording};

struct Remembering(Mutex<String>);

impl Files for Remembering {
    fn read(&self, _: &str) -> Option<String> {
        None
    }
}

#[sentinel_core::async_trait]
impl Workspace for Remembering {
    fn root(&self) -> &Path {
        Path::new("/home/dev/shop")
    }

    async fn scan(&self, _: Moment) -> Scan {
        Changed::default().into()
    }

    fn tree(&self, _: &dyn Fn(&Path) -> bool) -> Option<TreeId> {
        None
    }

    fn recall(&self) -> Option<String> {
        Some(self.0.lock().unwrap().clone())
    }

    fn remember(&self, text: &str) -> std::io::Result<()> {
        text.clone_into(&mut self.0.lock().unwrap());
        Ok(())
    }
}

fn stored() -> String {
    std::fs::read_to_string(corpus::folder().join("memory-1.json")).unwrap()
}

/// The statuses of these runs of the check called `name`, one after another.
fn statuses(name: &str, runs: &[&Recording]) -> Vec<Status> {
    let sim = Sim::new();
    let (session, _) = Session::new(&sim.host(), Remembering(stored().into()), |_| {});
    let mut config = Config::default();
    config.before_done = Some(vec![Check::new(name, "check")]);
    session.configure(config);
    let verify = |run: &&Recording| {
        sim.on("check", Script::new().stdout(run.output.as_str()).exit(run.status));
        sim.block_on(session.verify(None)).unwrap().status
    };
    runs.iter().map(verify).collect()
}

#[test]
fn what_was_accepted_stays_accepted_unless_the_run_stopped_early() {
    let labelled = corpus::labelled()
        .into_iter()
        .map(|(case, run)| (case["name"].as_str().unwrap().to_owned(), run));
    let of_runners =
        corpus::runners().into_iter().map(|(name, runs)| (name, runs["failing"].clone()));
    let accepted: serde_json::Value = serde_json::from_str(&stored()).unwrap();
    let mut by_status: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, run) in
        labelled.chain(of_runners).filter(|(name, _)| accepted["known"].get(name).is_some())
    {
        let twice = statuses(&name, &[&run, &run]);
        assert_eq!(twice[0], twice[1], "{name}");
        by_status.entry(twice[0].to_string()).or_default().push(name);
    }
    assert_eq!(by_status.get("failed"), None);
    insta::assert_debug_snapshot!(by_status["environment"]);
}

#[test]
fn a_failure_that_is_carried_over_gets_its_identity() {
    for (name, runs) in corpus::runners()
        .into_iter()
        .filter(|(name, _)| ["go", "jest", "node-spec", "pytest"].contains(&&**name))
    {
        let [failing, fixed, other] =
            ["failing", "one-fixed", "other-value"].map(|state| &runs[state]);
        assert_eq!(
            statuses(&name, &[other, failing]),
            [Status::Failed, Status::KnownFailures],
            "{name}"
        );
        let fixed_and_back = statuses(&name, &[failing, fixed, failing]);
        assert_eq!(
            fixed_and_back,
            [Status::KnownFailures, Status::KnownFailures, Status::Failed],
            "{name}"
        );
    }
}
