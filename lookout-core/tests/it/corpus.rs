#[path = "../corpus/score.rs"]
mod score;

use lookout_core::{Config, Recording};

#[test]
fn no_healthy_recording_is_stopped_and_each_verdict_is_pinned() {
    let at =
        |seconds: f64| if seconds.is_finite() { format!("{seconds:.0} s") } else { "-".into() };
    for folder in score::folders() {
        let mut table = String::new();
        let score = score::score(std::slice::from_ref(&folder), |case, suspect, stop| {
            let name = case["name"].as_str().unwrap();
            let label = if case["expect"] == "stop" { "stuck" } else { "healthy" };
            table += &format!("{name} ({label}): suspect {}, stop {}\n", at(suspect), at(stop));
        });
        assert_eq!(score.wrong_stops, [""; 0]);
        table += &format!(
            "# of {} stuck, {} stopped and {} caught after {:.1} s; of {} healthy, {} suspected",
            score.stuck,
            score.stopped,
            score.caught,
            score.median_seconds,
            score.healthy,
            score.suspected
        );
        insta::assert_snapshot!(folder.file_name().unwrap().to_str().unwrap(), table);
    }
}

#[test]
fn the_names_of_folders_files_and_tests_change_no_verdict() {
    let names = [
        "error",
        "failed",
        "passed",
        "ok",
        "done",
        "dev",
        "server",
        "watch",
        "fuzz",
        "inject",
        "rollback",
        "cleanup",
        "retry",
        "cache",
        "optional",
        "unauthorized",
        "timeout",
    ];
    let mut renamed_cases = 0;
    for folder in score::folders() {
        for (case, name) in score::cases(&folder).iter().zip(names.iter().cycle()) {
            let rename = |text: &str| {
                let home = text.replace("/home/dev/", &format!("/home/{name}/"));
                let project = home.replace("/shop/", &format!("/{name}/"));
                let files = project.replace("scripts/", &format!("{name}/"));
                files.replace("test_", &format!("test_{name}_"))
            };
            let recording = score::recording(&folder, case);
            let (command, purpose) = (case["command"].as_str().unwrap(), case["purpose"].as_str());
            let (other_recording, other_command) = (rename(&recording), rename(command));
            if (&other_recording, &*other_command) != (&recording, command) {
                renamed_cases += 1;
                assert_eq!(
                    score::alarms(&other_recording, &other_command, purpose),
                    score::alarms(&recording, command, purpose),
                    "{} with {name}",
                    case["name"]
                );
            }
        }
    }
    assert!(renamed_cases > 50);
}

fn stopped_at(recording: &str) -> Option<u64> {
    let replay = Recording::parse(recording).unwrap().replay(Some("pytest -v"), &Config::default());
    replay.stop.map(|notice| notice.elapsed.as_secs())
}

#[test]
fn version_3_and_a_cut_last_line_read_like_a_whole_version_2() {
    let events = |time: fn(usize) -> usize| -> String {
        let event = |n| {
            let line = format!("tests/test_{}.py::test_{n} ERROR [ {n}%]\\r\\n", n % 4);
            format!("[{}, \"o\", \"{line}\"]\n", time(n))
        };
        (1..=60).map(event).collect()
    };
    let second = format!("{{\"version\": 2}}\n{}", events(|n| n));
    let third = format!("{{\"version\": 3}}\n# a comment\n{}[1, \"x\", \"1\"]", events(|_| 1));
    assert_eq!(stopped_at(&second), Some(24));
    assert_eq!(stopped_at(&third), Some(24));
    assert_eq!(stopped_at(&format!("{second}[61, \"o\", \"cut sho")), Some(24));
}

#[test]
fn a_recording_may_be_saved_any_way_and_a_bad_line_is_named() {
    assert!(
        Recording::parse("\u{feff}{\"version\":2}\r\n\r\n[1,\"r\",\"80x24\"]\r\n[2,\"o\",\"hi\"]")
            .is_ok()
    );
    for (text, line) in [
        ("", 1),
        ("{\"version\":4}", 1),
        ("{\"version\":2}\n[1,\"o\",\"cut\n[2,\"o\",\"\"]", 2),
        ("{\"version\":2}\n\n[1,\"o\"]", 3),
        ("{\"version\":2}\n[1e99,\"o\",\"\"]", 2),
    ] {
        assert_eq!(Recording::parse(text).unwrap_err().line, line, "{text}");
    }
}
