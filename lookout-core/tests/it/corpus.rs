#[path = "../corpus/score.rs"]
mod score;

use lookout_core::Recording;

#[test]
fn no_healthy_recording_is_stopped_and_most_stuck_ones_are_caught() {
    for (folder, stopped_percent) in [
        ("first", 50),
        ("second", 30),
        ("third", 30),
        ("fourth", 0),
        ("fifth", 30),
        ("sixth", 10),
        ("seventh", 30),
    ] {
        let score = score::score(folder);
        assert!(score.wrong_stops.is_empty(), "{folder}: {score:?}");
        assert!(
            score.stopped * 100 >= score.stuck * stopped_percent
                && score.caught * 10 >= score.stuck * 9,
            "{folder}: {score:?}"
        );
        assert!(
            score.suspected * 5 <= score.healthy && score.median_seconds <= 15.0,
            "{folder}: {score:?}"
        );
    }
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
