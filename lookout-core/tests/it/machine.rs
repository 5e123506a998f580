use std::collections::HashSet;
use std::sync::Arc;

use host_core::sim::Sim;
use lookout_core::{
    Alarm, BuiltIn, CheckId, Config, JudgeError, Lookout, Report, Review, Step, Stream, Time,
    Verdict, supervise,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{REFUSED, numbered, seconds};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn at(count: f64) -> Time {
    seconds(count).into()
}

fn lookout(output: &str) -> Lookout {
    let mut lookout = Lookout::new(Time::ZERO, "make", &Config::default());
    lookout.output(Time::ZERO, Stream::Stdout, output.as_bytes());
    lookout
}

#[track_caller]
fn check(lookout: &mut Lookout, now: f64) -> (CheckId, Arc<Review>) {
    match lookout.step(at(now)) {
        Step::Check { id, review, .. } => (id, review),
        other => panic!("expected a check, got {other:?}"),
    }
}

fn scored(review: &Review, intervention: f64, continuation: f64) -> Result<Verdict, JudgeError> {
    Ok(Verdict::new(
        "test",
        intervention,
        continuation,
        review.blocks().first().map(|block| block.id()),
    ))
}

fn shown(review: &Review) -> Vec<&str> {
    review.blocks().iter().flat_map(|block| block.lines()).collect()
}

#[test]
fn there_is_no_check_before_five_seconds_or_without_output() {
    assert_eq!(lookout("error\n").step(at(4.9)), Step::Wait(at(5.0)));
    assert_eq!(lookout("").step(at(5.0)), Step::Wait(at(10.0)));
}

#[test]
fn the_thresholds_decide() {
    for (intervention, continuation, expected) in [
        (0.7, 0.25, "Done"),
        (0.7, 0.26, "Report(Suspect"),
        (0.7, 0.51, "Wait"),
        (0.69, 0.0, "Wait"),
        (1.1, 0.0, "Report(Degraded"),
        (f64::NAN, 0.0, "Report(Degraded"),
    ] {
        let mut lookout = lookout("error\n");
        let (id, review) = check(&mut lookout, 5.0);
        lookout.answer(at(5.0), id, scored(&review, intervention, continuation));
        assert!(
            format!("{:?}", lookout.step(at(5.0))).starts_with(expected),
            "{intervention} {continuation}"
        );
    }
}

#[test]
fn a_check_holds_new_lines_an_overlap_and_the_suspicious_excerpt() {
    let mut lookout = lookout(&(numbered(10, "old #").join("\n") + "\n"));
    let (id, first) = check(&mut lookout, 5.0);
    assert_eq!(
        first
            .blocks()
            .iter()
            .map(|block| (block.id().to_string(), block.lines().count()))
            .collect::<Vec<_>>(),
        [("b1".into(), 8), ("b2".into(), 2)]
    );
    lookout.answer(at(5.0), id, scored(&first, 0.5, 0.9));
    lookout.output(at(6.0), Stream::Stderr, b"new\n");
    let (_, second) = check(&mut lookout, 10.0);
    assert_eq!(shown(&second), ["old 7", "old 8", "old 9", "old 10", "new"]);
    assert_eq!(second.retained(), first.blocks().first());
}

#[test]
fn output_past_the_cap_is_counted_even_if_its_lines_are_empty() {
    for (line, count) in
        [("x".repeat(99), 1000), (String::new(), 100_000), ("x".repeat(600_000), 2)]
    {
        let (_, review) =
            check(&mut lookout(&format!("first\n{}", format!("{line}\n").repeat(count))), 5.0);
        assert!(shown(&review).iter().map(|line| line.len() + 1).sum::<usize>() <= 24_100);
        assert!(review.unreviewed_bytes() > 70_000);
    }
}

#[test]
fn output_during_a_verdict_means_a_second_check_that_must_agree() {
    for agrees in [true, false] {
        let mut lookout = lookout("error\n");
        let (id, first) = check(&mut lookout, 5.0);
        lookout.output(at(5.2), Stream::Stdout, b"meanwhile\n");
        lookout.answer(at(5.5), id, scored(&first, 0.9, 0.1));
        let (id, second) = check(&mut lookout, 5.5);
        assert!(shown(&second).contains(&"meanwhile"));
        lookout.answer(at(6.0), id, scored(&second, 0.9, if agrees { 0.1 } else { 0.9 }));
        assert_eq!(matches!(lookout.step(at(6.0)), Step::Done(_)), agrees);
    }
}

#[test]
fn errors_double_the_judges_pause_and_no_line_is_sent_twice() {
    let mut lookout = lookout("");
    let (mut asked_at, mut sent, mut reports) = (Vec::new(), Vec::new(), Vec::new());
    for second in 1..=200 {
        let now = at(second.into());
        lookout.output(now, Stream::Stdout, format!("line {second}\n").as_bytes());
        loop {
            match lookout.step(now) {
                Step::Check { id, review, .. } => {
                    asked_at.push(second);
                    sent.extend(shown(&review).into_iter().map(str::to_owned));
                    let refusal = Err(JudgeError::Firewall);
                    lookout.answer(
                        now,
                        id,
                        if second < 190 { refusal } else { scored(&review, 0.0, 1.0) },
                    );
                }
                Step::Report(report) => reports.push(report),
                _ => break,
            }
        }
        if second == 195 {
            assert_eq!(sent.iter().collect::<HashSet<_>>().len(), sent.len());
        }
    }
    assert_eq!(asked_at, [5, 15, 35, 75, 135, 195, 200]);
    assert_eq!(reports, [Report::Degraded(JudgeError::Firewall), Report::Recovered]);
}

#[test]
fn text_outside_ascii_counts_by_its_size() {
    let (_, review) = check(&mut lookout(&format!("{}\n", "接続".repeat(50)).repeat(200)), 5.0);
    let characters: usize = shown(&review).iter().map(|line| line.chars().count()).sum();
    assert!((7000..=8100).contains(&characters) && review.unreviewed_bytes() > 0);
}

#[test]
fn no_part_of_a_secret_reaches_a_review() {
    let secret = format!("{}_{}", "ghp", "a1B2c3".repeat(6));
    let mut lookout = lookout(&format!(
        "{} {secret} {}\nusing {}",
        "x".repeat(485),
        "x".repeat(900),
        &secret[..20]
    ));
    lookout.output(at(1.0), Stream::Stderr, b"a warning in between\n");
    let (id, first) = check(&mut lookout, 5.0);
    lookout.answer(at(5.0), id, scored(&first, 0.0, 1.0));
    lookout.output(at(6.0), Stream::Stdout, format!("{}\n", &secret[20..]).as_bytes());
    let (_, second) = check(&mut lookout, 10.0);
    assert!(!format!("{first:?} {second:?}").contains("a1B"));
    assert_eq!(shown(&second).last(), Some(&"using [REDACTED]"));
}

#[test]
fn a_host_that_runs_the_command_feeds_its_output() {
    for drops_output in [false, true] {
        let sim = Sim::new();
        let host = sim.host();
        let (feed, mut supervision) =
            supervise(&host, &BuiltIn, "pytest -v test_db.py", &Config::default());
        let alarm = numbered(30, REFUSED).into_iter().find_map(|line| {
            feed.output(Stream::Stdout, format!("\n{line}\n").as_bytes());
            feed.skipped(drops_output.into());
            sim.block_on(host.until(host.now() + seconds(1.0), supervision.next()))
        });
        assert_eq!(matches!(alarm, Some(Alarm::Stop(_))), !drops_output);
    }
}

#[derive(Clone, Debug)]
enum Input {
    Print,
    Skip,
    Pass(u8),
    /// To the check this far back: the two scores, and whether it names evidence.
    Answer(usize, f64, f64, bool),
    Fail,
}

fn input() -> impl Strategy<Value = Input> {
    let answer =
        (prop_oneof![4 => Just(0), 1 => 1..3usize], 0.6..1.0, 0.0..0.35, prop::bool::weighted(0.8));
    prop_oneof![
        6 => Just(Input::Print),
        1 => Just(Input::Skip),
        6 => prop_oneof![9 => 0..7u8, 1 => Just(40)].prop_map(Input::Pass),
        6 => answer.prop_map(|(back, intervention, continuation, named)| Input::Answer(back, intervention, continuation, named)),
        1 => Just(Input::Fail),
    ]
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_stop_needs_evidence_and_a_fresh_verdict(inputs in prop::collection::vec(input(), 0..60)) {
        let (mut lookout, mut now, mut printed) = (lookout(""), Time::ZERO, 0);
        // Each check, with when it began and how much had been printed by then.
        let mut checks: Vec<(CheckId, Arc<Review>, Time, u32)> = Vec::new();
        // The checks that were answered with a stop while they were the newest, and in time.
        let mut said_stop = Vec::new();
        let mut skipped_since_check = false;
        for input in inputs {
            match input {
                Input::Print => {
                    lookout.output(now, Stream::Stdout, b"error\n");
                    printed += 1;
                }
                Input::Skip => {
                    lookout.skipped(now, 1);
                    skipped_since_check = true;
                }
                Input::Pass(count) => now = now + seconds(count.into()),
                Input::Fail => checks.last().into_iter().for_each(|check| lookout.answer(now, check.0, Err(JudgeError::TimedOut))),
                Input::Answer(back, intervention, continuation, named) => {
                    let Some((id, review, began, _)) = checks.iter().rev().nth(back) else { continue };
                    let evidence = review.blocks().first().map(|block| block.id()).filter(|_| named);
                    lookout.answer(now, *id, Ok(Verdict::new("test", intervention, continuation, evidence)));
                    if back == 0 && named && intervention >= 0.7 && continuation <= 0.25 && now.since(*began) < seconds(30.0) {
                        said_stop.push(checks.len());
                    }
                }
            }
            loop {
                match lookout.step(now) {
                    Step::Check { id, review, .. } => {
                        checks.push((id, review, now, printed));
                        skipped_since_check = false;
                    }
                    Step::Done(notice) => {
                        let (_, review, _, seen) = checks.last().unwrap();
                        prop_assert!(said_stop.contains(&checks.len()) && review.blocks().contains(&notice.evidence));
                        prop_assert!(*seen == printed || said_stop.contains(&(checks.len() - 1)));
                        prop_assert!(review.unreviewed_bytes() == 0 && !skipped_since_check);
                        return Ok(());
                    }
                    Step::Wait(_) => break,
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn a_lookout_that_is_off_never_checks() {
    let mut config = Config::default();
    config.enabled = false;
    let mut lookout = Lookout::new(Time::ZERO, "make", &config);
    lookout.output(Time::ZERO, Stream::Stdout, b"connection refused\n");
    assert_eq!(lookout.step(at(3600.0)), Step::Wait(Time::NEVER));
}
