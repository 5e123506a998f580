use std::time::{Duration, SystemTime};

use observe_core::import::PiSession;
use observe_core::{
    Config, Correlator, EngineEvent, Event, Lesson, Mutation, Outcome, StopReason, TaskRun, Totals,
    Verdict, report,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::TYPE_ERROR;

fn event() -> impl Strategy<Value = Event> {
    let id = || select(vec!["a", "b", "c", ""]);
    let text = || {
        prop_oneof![
            select(vec![
                "npm test",
                "pytest | tail",
                "sed -i x a.ts",
                "No, stop",
                TYPE_ERROR,
                "{\"errors\":[1"
            ])
            .prop_map(String::from),
            "\\PC{0,40}",
            "[ -~\n]{0,40}"
        ]
    };
    let stop = select(vec![
        StopReason::Done,
        StopReason::ToolUse,
        StopReason::Aborted,
        StopReason::Error("é".into()),
    ]);
    prop_oneof![
        1 => text().prop_map(Event::Prompt),
        1 => stop.prop_map(|stop| Event::Reply { stop, model: None }),
        4 => (id(), select(vec!["bash", "edit", "read", "verify"]), text()).prop_map(|(id, tool, text)| Event::call(id, tool, json!({ "command": text, "path": text }))),
        4 => (id(), any::<bool>(), text()).prop_map(|(id, is_error, text)| Event::Result { id: id.into(), is_error, text }),
        1 => (id(), proptest::collection::vec(text(), 0..2)).prop_map(|(id, files)| Event::Changed { id: id.into(), files }),
        1 => select(vec![EngineEvent::GatePassed, EngineEvent::GateFailed, EngineEvent::Rewound]).prop_map(|deed| Event::Engine(deed, String::new())),
    ]
}

fn correlate(events: &[(u16, Event)]) -> TaskRun {
    let mut correlator = Correlator::new("s", "/work/shop", Config::default());
    for (second, event) in events {
        correlator
            .record(SystemTime::UNIX_EPOCH + Duration::from_secs((*second).into()), event.clone());
    }
    correlator.settle(SystemTime::UNIX_EPOCH).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_order_is_safe_and_the_same_events_give_the_same_bytes(events in proptest::collection::vec((any::<u16>(), event()), 1..40)) {
        let run = correlate(&events);
        let bytes = |run: &TaskRun| format!("{} {} {}", run.to_json(), report::review(run, &Lesson::of(run, [])), report::trace(run));
        prop_assert_eq!(bytes(&run), bytes(&correlate(&events)));

        let calls = events.iter().filter(|(_, event)| matches!(event, Event::Call { .. })).count();
        prop_assert_eq!(Totals::of([&run]).tool_calls, calls as u64);
        prop_assert!(run.findings.iter().flat_map(|finding| &finding.evidence).all(|&at| at < run.timeline.len()));
        if run.outcome == Outcome::Verified {
            let passed = |entry: &observe_core::Entry| entry.check.is_some_and(|check| check.verdict == Verdict::Passed);
            prop_assert!(run.timeline.iter().rfind(|entry| passed(entry) || entry.mutation != Mutation::None).is_some_and(passed));
        }
    }

    #[test]
    fn no_damage_to_an_entry_panics(at in 0..230usize, noise in "[ -~]{0,3}") {
        let entry = r#"{"type":"message","timestamp":1767225600000,"message":{"role":"assistant","timestamp":1e12,"usage":{"input":1e9,"cost":{"total":1e30}},"content":[{"type":"toolCall","id":"a","name":"bash","arguments":{"command":"cd a && ls > b"}}]}}"#;
        let mut session = PiSession::new("s", "/", Config::default());
        let read = session.entry(&format!("{}{noise}{}", &entry[..at], &entry[at + 1..]));
        prop_assert!(read.is_ok() || session.settle().is_none());
    }
}
