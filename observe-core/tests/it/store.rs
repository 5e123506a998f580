use std::fs;
use std::path::Path;

use observe_core::{Config, EngineEvent, Event, History, Outcome, Skill, Store, TaskRun};
use serde_json::json;

use crate::support::{Task, eventful};

fn read(path: &Path) -> History {
    History::open([path], Config::default()).unwrap()
}

/// The runs of `fixtures/task-runs-v2.jsonl`, which is never rewritten.
fn fixture_runs() -> [TaskRun; 2] {
    let skill = Skill::new(
        "run-checks",
        "/skills/SKILL.md",
        "Run them.",
        r#"{"checkpoints":[{"id":"test","tool":"bash"}]}"#,
    );
    let gated = Task::with("/skill:run-checks Add a test", "/work/shop", 1, Config::default())
        .event(Event::SkillLoaded(skill))
        .bash("node generate.js", Ok("wrote 2 files"))
        .event(Event::Engine(EngineEvent::GatePassed, "test".into()));
    [eventful("/work/shop", 0), gated.done()]
}

#[test]
fn runs_come_back_as_they_were_stored_and_only_their_user_can_read_them() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path().join("observability"));
    fixture_runs().iter().for_each(|run| store.append(run).unwrap());
    assert!(read(folder.path()).runs().eq(&fixture_runs()));
    assert!(
        fs::read_to_string(store.path())
            .unwrap()
            .starts_with(r#"{"schemaVersion":2,"producer":"deckwatch "#)
    );
    #[cfg(unix)]
    for (path, mode) in [(store.path(), 0o600), (store.path().parent().unwrap(), 0o700)] {
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions())
                & 0o777,
            mode
        );
    }
}

#[test]
fn a_file_from_the_first_release_opens_whole() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/task-runs-v2.jsonl");
    let history = read(&path);
    assert_eq!((history.runs().len(), history.skipped().len()), (2, 0));
    for (run, line) in history.runs().zip(fs::read_to_string(&path).unwrap().lines()) {
        let (stored, again): (serde_json::Value, _) =
            (serde_json::from_str(line).unwrap(), run.to_json());
        for (field, value) in
            stored.as_object().unwrap().iter().filter(|(field, _)| *field != "producer")
        {
            assert_eq!(again[field], *value, "{field}");
        }
    }
}

#[test]
fn a_record_cut_at_any_byte_costs_only_itself() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path());
    let runs =
        [0, 1, 2].map(|hour| Task::with("é€🙂", "/work/shop", hour, Config::default()).done());
    let length = |run| store.append(run).map(|()| fs::read(store.path()).unwrap().len()).unwrap();
    let (first, second, third) = (length(&runs[0]), length(&runs[1]), length(&runs[2]));
    let whole = fs::read(store.path()).unwrap();
    for cut in first + 1..second - 1 {
        for by_our_writer in [true, false] {
            fs::write(
                store.path(),
                [&whole[..cut], if by_our_writer { &[] } else { &whole[second..third] }].concat(),
            )
            .unwrap();
            if by_our_writer {
                store.append(&runs[2]).unwrap();
            }
            let history = read(store.path());
            assert!(history.runs().eq([&runs[0], &runs[2]]), "cut at {cut}");
            assert_eq!(history.skipped()[0].lines, [2]);
        }
    }
}

#[test]
fn several_writers_lose_nothing_and_there_is_no_ceiling() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let store = Store::new(folder.path());
            scope.spawn(move || {
                (0..200).for_each(|n| {
                    store
                        .append(
                            &Task::with("go", "/a", 1000 * writer + n, Config::default()).done(),
                        )
                        .unwrap()
                });
            });
        }
    });
    let history = read(folder.path());
    assert_eq!((history.runs().len(), history.skipped().len()), (800, 0));
    assert_eq!(history.position(&history.runs().nth(2).unwrap().id), Some((3, 800)));
}

#[test]
fn foreign_records_are_normalised_or_counted_and_the_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("task-runs.jsonl");
    let calls = json!([{ "toolName": "edit", "input": { "path": "a.ts" } }, { "name": "bash", "args": { "command": "npm test" }, "durationMs": 900 }]);
    let older = json!({ "schemaVersion": 2, "id": "da50b44b-1", "startedAt": "2026-01-01T00:00:00Z", "prompt": "Fix it", "toolCalls": calls });
    let text =
        format!("\u{feff}{older}\r\n\r\n{{\"type\":\"metrics\",\"schemaVersion\":9}}\r\n[1]\r\n");
    fs::write(&path, &text).unwrap();
    let history = read(&path);
    assert_eq!(history.find("da50").unwrap().outcome, Outcome::Verified);
    assert_eq!(history.skipped()[0].lines, [3, 4]);
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}
