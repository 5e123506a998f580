#[path = "../corpus/score.rs"]
mod score;

use lookout_core::Recording;

#[test]
fn no_healthy_recording_is_stopped_and_each_verdict_is_pinned() {
    let at =
        |seconds: f64| if seconds.is_finite() { format!("{seconds:.0} s") } else { "-".into() };
    let mut table = String::new();
    for folder in score::FOLDERS {
        let score = score::score(folder, |case, suspect, stop| {
            let name = case["name"].as_str().unwrap();
            let label = if case["expect"] == "stop" { "stuck" } else { "healthy" };
            table += &format!("{name} ({label}): suspect {}, stop {}\n", at(suspect), at(stop));
        });
        assert_eq!(score.wrong_stops, [""; 0], "{folder}");
        table += &format!(
            "# {folder}: of {} stuck, {} stopped and {} caught after {:.1} s; of {} healthy, {} suspected\n",
            score.stuck,
            score.stopped,
            score.caught,
            score.median_seconds,
            score.healthy,
            score.suspected
        );
    }
    insta::assert_snapshot!("verdicts", table);
}

#[test]
fn a_recording_may_be_saved_any_way_and_a_bad_line_is_named() {
    assert!(
        Recording::parse("\u{feff}{\"version\":2}\r\n\r\n[1,\"r\",\"80x24\"]\r\n[2,\"o\",\"hi\"]")
            .is_ok()
    );
    for (text, line) in [
        ("", 1),
        ("{\"version\":3}", 1),
        ("{\"version\":2}\n\n[1,\"o\"]", 3),
        ("{\"version\":2}\n[1e99,\"o\",\"\"]", 2),
    ] {
        assert_eq!(Recording::parse(text).unwrap_err().line, line, "{text}");
    }
}
