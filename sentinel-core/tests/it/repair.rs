use proptest::prelude::*;
use sentinel_core::{Changed, Config, Decision, Repair, RepairStep, Status, Time, TreeId};

const NOW: Time = Time::ZERO;

#[derive(Clone, Debug)]
struct Round {
    edits: bool,
    tree: Option<u8>,
    status: Status,
}

fn rounds() -> impl Strategy<Value = Vec<Round>> {
    use Status::{Environment, Failed, KnownFailures, NoChecks, Passed, Stale};
    let others =
        proptest::sample::select(vec![Passed, KnownFailures, Environment, NoChecks, Stale]);
    let status = prop_oneof![6 => Just(Failed), 1 => others];
    let round = (proptest::bool::weighted(0.9), proptest::option::weighted(0.8, 0..8u8), status);
    proptest::collection::vec(
        round.prop_map(|(edits, tree, status)| Round { edits, tree, status }),
        30,
    )
}

fn play(repair: &mut Repair, round: &Round) -> Decision {
    let tree = round.tree.map(|tree| TreeId::of([tree]));
    if round.edits {
        repair.changed(NOW, Changed::Unknown);
    }
    repair.stopped(NOW, tree, false);
    loop {
        match repair.step(NOW) {
            RepairStep::Verify { id, .. } => repair.answer(NOW, id, round.status, tree),
            RepairStep::Done(decision) => return decision,
            step => panic!("{step:?}"),
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    /// The rounds after the loop has ended stand for wake-ups, which renew nothing.
    #[test]
    fn the_loop_ends_for_every_sequence_of_results(rounds in rounds(), max_attempts in 0..10u32) {
        let mut config = Config::default();
        config.max_attempts = max_attempts;
        let mut repair = Repair::new(NOW, &config);
        let (mut sent_back, mut failed) = (0, Vec::new());
        for round in &rounds {
            match play(&mut repair, round) {
                Decision::SendBack { attempt } => {
                    sent_back += 1;
                    prop_assert!(attempt == sent_back && attempt <= max_attempts);
                    prop_assert!(round.status == Status::Failed && round.edits || attempt == 1 || failed.is_empty());
                    prop_assert!(round.tree.is_none() || !failed.contains(&round.tree));
                    failed.push(round.tree);
                }
                Decision::Finished(status) => {
                    prop_assert!(status == round.status && status != Status::Failed);
                    failed.clear();
                }
                Decision::GaveUp(_) => prop_assert_eq!(round.status, Status::Failed),
                decision => prop_assert!(decision == Decision::Unchanged && !round.edits),
            }
        }
    }
}

#[test]
fn an_answer_that_an_edit_has_overtaken_is_ignored() {
    let mut repair = Repair::new(NOW, &Config::default());
    repair.changed(NOW, Changed::from_iter(["a"]));
    repair.stopped(NOW, None, false);
    let RepairStep::Verify { id, .. } = repair.step(NOW) else { panic!() };
    repair.changed(NOW, Changed::from_iter(["b"]));
    repair.answer(NOW, id, Status::Passed, None);
    assert_eq!((repair.step(NOW), repair.is_owed()), (RepairStep::Wait(Time::NEVER), true));
}
