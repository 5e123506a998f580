use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use watch_core::host_core::sim::{Script, Sim};
use watch_core::{
    Command, Condition, Config, Exit, Poll, PollOutput, Source, Spec, Status, Step, Stream, Time,
    Watch, tools,
};

use crate::harness::{seconds, simulate, truth_of};

const PATHS: &[&str] = &["a", "b", "a.b", "a.0", "b.length"];

fn scalar() -> impl Strategy<Value = Value> {
    select(vec![
        json!(0),
        json!(1),
        json!(1.5),
        json!("1"),
        json!("1.0"),
        json!("x"),
        json!("x1"),
        json!(true),
    ])
}

fn any_json(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![6 => scalar(), 1 => Just(Value::Null), 1 => any::<f64>().prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        let object = btree_map(select(keys), inner.clone(), 0..4).prop_map(|fields| json!(fields));
        prop_oneof![1 => vec(inner, 0..3).prop_map(Value::from), 3 => object]
    })
}

fn condition(paths: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let test = prop_oneof![
        (select(&["eq", "ne", "contains"][..]), scalar()),
        (select(&["gt", "gte", "lt", "lte"][..]), select(vec![json!(0), json!(1), json!("1.5")])),
        (Just("in"), vec(scalar(), 1..3).prop_map(Value::from)),
        (Just("regex"), Just(json!("^x"))),
    ];
    let leaf =
        (select(paths), test).prop_map(|(path, (name, operand))| json!({path: {name: operand}}));
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|inner| json!({"not": inner})),
            (select(&["all", "any"][..]), vec(inner, 1..4))
                .prop_map(|(name, parts)| json!({name: parts})),
        ]
    })
}

/// Kleene's logic as arithmetic: 0 is false, 1 unknown and 2 true.
fn naive(condition: &Value, value: &Value) -> u8 {
    let (key, body) = condition.as_object().unwrap().iter().next().unwrap();
    let parts = || body.as_array().unwrap().iter().map(|part| naive(part, value));
    match key.as_str() {
        "all" => parts().min().unwrap(),
        "any" => parts().max().unwrap(),
        "not" => 2 - naive(body, value),
        path => naive_test(path, body, value).map_or(1, |truth| 2 * u8::from(truth)),
    }
}

fn naive_test(path: &str, test: &Value, value: &Value) -> Option<bool> {
    let seen = match (path, &value["b"]) {
        ("b.length", Value::Array(items)) => json!(items.len()),
        _ => value
            .pointer(&format!("/{}", path.replace('.', "/")))
            .filter(|seen| !seen.is_null())?
            .clone(),
    };
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let equal = |operand: &Value| {
        let numeric = (seen.is_number() || operand.is_number()) && number(&seen).is_some();
        if numeric { number(&seen) == number(operand) } else { seen == *operand }
    };
    let (name, operand) = test.as_object()?.iter().next()?;
    Some(match name.as_str() {
        "eq" => equal(operand),
        "ne" => !equal(operand),
        "in" => operand.as_array()?.iter().any(equal),
        "gt" => number(&seen)? > number(operand)?,
        "gte" => number(&seen)? >= number(operand)?,
        "lt" => number(&seen)? < number(operand)?,
        "lte" => number(&seen)? <= number(operand)?,
        "regex" => seen.as_str()?.starts_with('x'),
        _ => seen.as_str()?.contains(operand.to_string().trim_matches('"')),
    })
}

#[derive(Clone, Copy, Debug)]
enum Input {
    Line(&'static str),
    Exit(i32),
    Tick(u64),
    Cancel,
    Take,
    Acknowledge,
    Lose,
}

fn inputs() -> impl Strategy<Value = Vec<Input>> {
    use Input::{Acknowledge, Cancel, Exit, Line, Lose, Take, Tick};
    let all = [
        Line("ok"),
        Line("bad"),
        Line("-"),
        Exit(0),
        Exit(1),
        Tick(1),
        Tick(4),
        Tick(5),
        Cancel,
        Take,
        Acknowledge,
        Lose,
    ];
    vec(select(all.to_vec()), 0..12)
}

const TIMEOUT: u64 = 10;

/// The first decisive input before the deadline.
fn expected_status(inputs: &[Input]) -> Status {
    let mut clock = 0;
    for input in inputs {
        match input {
            _ if clock >= TIMEOUT => break,
            Input::Tick(length) => clock += length,
            Input::Line("ok") | Input::Exit(0) => return Status::Success,
            Input::Line("bad") | Input::Exit(_) => return Status::Failure,
            Input::Cancel => return Status::Cancelled,
            _ => {}
        }
    }
    Status::Timeout
}

fn watch_arguments() -> Value {
    json!({
        "goal": "g", "timeoutMs": TIMEOUT * 1000, "failure": {"line": {"eq": "bad"}},
        "success": {"any": [{"line": {"eq": "ok"}}, {"exitCode": {"eq": 0}}]},
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_evaluator_agrees_with_a_naive_one(
        condition in condition(PATHS),
        fields in btree_map(select(&["a", "b"][..]), any_json(&["b", "0"]), 0..3),
    ) {
        let (compiled, value) = (Condition::from_json(&condition).unwrap(), json!(fields));
        let truth = truth_of(&compiled, &value);
        prop_assert_eq!(truth.map_or(1, |truth| 2 * u8::from(truth)), naive(&condition, &value));
        prop_assert_eq!(compiled.explain(&value).to_string().is_empty(), truth == Some(true));
    }

    #[test]
    fn a_condition_refused_as_a_whole_matches_nothing(condition in condition(&["json"]), json in scalar()) {
        let spec = Spec::new("g", Condition::from_json(&condition).unwrap(), seconds(1));
        if spec.check(&Source::Poll(Poll::new(Command::shell("x"))), &Config::default()).is_err() {
            let observation = json!({"json": json});
            prop_assert!(!spec.success.matches(&observation));
        }
    }

    #[test]
    fn no_json_causes_a_panic(
        json in any_json(&["all", "any", "not", "eq", "in", "gt", "regex", "line", "json[", "é.", "", "json.a"]),
        value in any_json(&["line", "json", "a"]),
    ) {
        if let Ok(condition) = Condition::from_json(&json) {
            let explanation = condition.explain(&value);
            prop_assert_eq!(explanation.to_string().is_empty(), condition.matches(&value));
        }
        let arguments = json!({"goal": "g", "poll": {"cmd": "x"}, "success": json, "timeoutMs": 1});
        if let Ok(tools::Request::WatchCreate(spec, _)) = tools::Request::from_json("watch_create", &arguments) {
            drop(spec.check(&Source::Process, &Config::default()));
        }
    }

    #[test]
    fn the_first_ending_stands(inputs in inputs()) {
        let start = json!({"cmd": "x", "watch": watch_arguments()});
        let Ok(tools::Request::ProcessStart(launch)) = tools::Request::from_json("process_start", &start) else { panic!() };
        let mut now = Time::ZERO;
        let mut watch = Watch::new(now, launch.watch.unwrap(), Source::Process, &Config::default()).unwrap();
        let mut endings = Vec::new();
        for input in inputs.iter().chain(&[Input::Tick(TIMEOUT), Input::Take]) {
            match *input {
                Input::Line(text) => watch.line(now, Stream::Stdout, text),
                Input::Exit(code) => watch.exit(now, Exit::Code(code)),
                Input::Tick(length) => now = now + seconds(length),
                Input::Cancel => watch.cancel(now),
                _ => endings.extend(Some(watch.step(now)).filter(|step| matches!(step, Step::Done(_)))),
            }
        }
        endings.dedup();
        let expected = expected_status(&inputs);
        let as_expected = matches!(&endings[..], [Step::Done(outcome)] if outcome.status == expected);
        prop_assert!(as_expected, "{:?}", endings);
    }

    #[test]
    fn a_session_delivers_exactly_one_outcome(inputs in inputs()) {
        // Each input has a millisecond of its own, so that their order is the one generated.
        let gap = |input: &Input| seconds(1) / 1000 + if let Input::Tick(length) = input { seconds(*length) } else { seconds(0) };
        let script = inputs.iter().fold(Script::new(), |script, input| match *input {
            Input::Line(text) => script.wait(gap(input)).stdout(format!("{text}\n")),
            Input::Exit(code) => script.wait(gap(input)).exit(code),
            _ => script.wait(gap(input)),
        });
        let (sim, mut received) = (Sim::new(), Vec::new());
        sim.on("job", script);
        simulate(&sim, async |agent| {
            agent.call("process_start", json!({"cmd": "job", "watch": watch_arguments()})).await;
            let mut in_flight = None;
            for input in inputs.iter().chain(&[Input::Tick(TIMEOUT), Input::Lose, Input::Take, Input::Acknowledge]) {
                agent.pause(gap(input)).await;
                futures_lite::future::yield_now().await;
                match input {
                    Input::Cancel => drop(agent.session.cancel("w2".parse().unwrap())),
                    Input::Take => in_flight = agent.outbox.take().or(in_flight),
                    Input::Lose => in_flight.take().into_iter().for_each(|lost| agent.outbox.retry(lost.id)),
                    Input::Acknowledge => if let Some(delivery) = in_flight.take() {
                        agent.outbox.acknowledge(delivery.id);
                        received.extend(delivery.notices.iter().map(|notice| notice.details["outcome"].clone()));
                    },
                    _ => {}
                }
            }
            assert!(agent.outbox.is_empty());
        });
        let expected = Some(expected_status(&inputs)).filter(|status| *status != Status::Cancelled);
        prop_assert_eq!(received, Vec::from_iter(expected.map(|status| json!(status.to_string()))));
    }
}

#[test]
fn a_stale_answer_is_ignored() {
    let spec = Spec::new(
        "g",
        Condition::from_json(&json!({"stdout": {"eq": "ok"}})).unwrap(),
        seconds(60),
    );
    let source = Source::Poll(Poll::new(Command::shell("x")));
    let mut watch = Watch::new(Time::ZERO, spec, source, &Config::default()).unwrap();
    let reply = |text: &str| Ok(PollOutput::new(Some(Exit::Code(0)), text, ""));
    let Step::Run { id, .. } = watch.step(Time::ZERO) else {
        panic!("the first poll is immediate")
    };
    watch.answer(Time::ZERO, id, reply("no"));
    watch.answer(Time::ZERO, id, reply("ok"));
    let later = Time::ZERO + seconds(15);
    assert!(matches!(watch.step(later), Step::Run { .. }));
    watch.answer(later, id, reply("ok"));
    assert_eq!(watch.step(later), Step::Wait(watch.deadline()));
}
