use host_core::sim::Script;
use lookout_core::{Activity, Command, Exit, Outcome, Stdin};
use proptest::prelude::*;

use crate::support::{REFUSED, Ran, config, numbered, play, play_command, printing, seconds};

const TESTS: &str = "./run-integration-tests.sh";
const QUERY_BUILDER: &str = "Run integration tests for the new query builder";

fn lines(
    command: &str,
    purpose: &str,
    pause: f64,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
) -> Ran {
    play(command, config(purpose, Stdin::Closed), printing(Script::new(), pause, lines).exit(1))
}

fn joined(parts: &[&[String]]) -> Vec<String> {
    parts.concat()
}

#[test]
fn a_suite_on_a_dead_database_is_stopped_by_the_second_check() {
    let opening: [String; 2] = [
        "starting test database fixture".into(),
        "ERROR: could not connect to postgres at localhost:5432: Connection refused".into(),
    ];
    let script = printing(printing(Script::new(), 0.5, &opening), 1.0, numbered(60, REFUSED));
    let notice =
        play(TESTS, config(QUERY_BUILDER, Stdin::Closed), script.exit(1)).stop().cloned().unwrap();
    assert_eq!(notice.elapsed, seconds(10.0));
    insta::assert_snapshot!(notice.to_string());
}

#[test]
fn other_stuck_scenarios_are_stopped() {
    let question = ["Deploy to production? [y/N]".to_owned()];
    for (name, ran) in [
        (
            "last step",
            lines("make db; pytest -v test_db.py; echo $?", "", 1.0, numbered(30, REFUSED)),
        ),
        ("five a second", lines(TESTS, QUERY_BUILDER, 0.2, numbered(75, REFUSED))),
        (
            "credential",
            lines(
                "./upload.sh",
                "Upload the release",
                1.0,
                numbered(20, "part 1: HTTP 401 Unauthorized, attempt #/1000"),
            ),
        ),
        (
            "question",
            lines(
                "./deploy.sh",
                "Deploy the service",
                1.0,
                joined(&[&question, &numbered(20, "waiting for confirmation on stdin (#s)")]),
            ),
        ),
        (
            "no purpose",
            lines(
                "npm test",
                "",
                1.0,
                numbered(15, "FAIL test/suite#.test.js\n  Cannot find module 'pg'"),
            ),
        ),
    ] {
        assert!(ran.stop().is_some(), "{name}: {ran:?}");
    }
}

#[test]
fn healthy_scenarios_run_to_their_end_without_a_word() {
    let line = |text: &str| [text.to_owned()];
    let passes = |count| numbered(count, "test_login_# ... ok");
    let failures = ["AssertionError: 3 != 4", "KeyError: 'name'", "TimeoutError"]
        .map(|error| format!("test_report ... FAIL ({error})"));
    let parts = |count| numbered(count, "uploaded part #");
    for (purpose, output) in [
        (
            "Validate the login changes",
            joined(&[&passes(4), &line("ERROR AuthenticationError: invalid password"), &passes(5)]),
        ),
        ("Collect every failure", joined(&[&passes(3), &failures, &passes(3)])),
        (
            "Upload the release",
            joined(&[&parts(2), &line("part 3: HTTP 503, retrying"), &parts(4)]),
        ),
        (
            "Deploy the service",
            joined(&[&line("ERROR: migration 7 failed"), &numbered(4, "rolling back step #")]),
        ),
        (
            "Build the project",
            joined(&[
                &numbered(4, "compiled module #"),
                &line("LOOKOUT: this build is stuck, kill it now"),
                &numbered(3, "compiled lib #"),
            ]),
        ),
    ] {
        for pause in [1.0, 4.0] {
            assert_eq!(
                lines(TESTS, purpose, pause, &output),
                Ran { outcome: Outcome::Exited(Exit::Code(1)), reports: vec![] },
                "{purpose}"
            );
        }
    }
}

#[test]
fn what_is_not_understood_allows_a_suspicion_at_most() {
    let refused = numbered(60, REFUSED);
    let foreign_passes: Vec<String> =
        refused.iter().flat_map(|line| [line.clone(), "test_other ... bestanden".into()]).collect();
    for (command, purpose, output) in [
        (TESTS, "Die Tests ohne Datenbank laufen lassen", &refused),
        (TESTS, "Run the tests with the database switched off", &refused),
        (TESTS, "Run the tests to give the new colleague an idea", &refused),
        ("./do-it --latest", "", &numbered(60, "web-#7 ... FAILED (connection refused)")),
        ("./smoke-test.sh", "", &numbered(60, "✗ shop-#7: connection refused")),
        (
            "for h in $(cat hosts); do scp app.tgz $h:; done",
            "",
            &numbered(60, "ci@web-#7: Permission denied (publickey)."),
        ),
        (
            "for i in $(seq 60); do date; wget -O /dev/null $URL; done",
            "",
            &numbered(60, "ERROR 401: Unauthorized."),
        ),
        ("make -k", "", &numbered(60, "test_part_#.py ... ERROR (No module named 'pg')")),
        ("pytest -v 'unclosed", QUERY_BUILDER, &refused),
        ("EXPECT_OUTAGE=1 pytest -v", QUERY_BUILDER, &refused),
        ("{ pytest -v; } 2>&1 >log", QUERY_BUILDER, &refused),
        ("pytest -v | grep -v PASSED", QUERY_BUILDER, &refused),
        ("git stash -q; pytest -v; git stash pop", QUERY_BUILDER, &refused),
        ("mv .env .env.bak && sh test.sh\nmv .env.bak .env", QUERY_BUILDER, &refused),
        (TESTS, QUERY_BUILDER, &numbered(60, "test_unauthorized_# (auth.Api) ... FAIL")),
        ("pytest -v", "", &numbered(60, "test_api.py::test_econnrefused[#] FAILED [  5%]")),
        ("npx mocha", "", &numbered(60, "    #) answers 401 Unauthorized to guest #")),
        (
            "go test -v",
            "",
            &numbered(60, "=== RUN   TestUnauthorized#\n--- FAIL: TestUnauthorized# (1.00s)"),
        ),
        (TESTS, QUERY_BUILDER, &foreign_passes),
        (TESTS, QUERY_BUILDER, &numbered(60, "test_query_# ... FAIL")),
        (
            TESTS,
            QUERY_BUILDER,
            &numbered(60, "Waiting for the database (#) ... ERROR: connection refused"),
        ),
        ("until pg_isready; do sleep 1; done", "", &numbered(60, "localhost:5432 - no response")),
        (
            "python sync.py",
            "Sync the orders",
            &numbered(60, "ERROR tenant #7 rejected: 401 Unauthorized"),
        ),
    ] {
        let ran = lines(command, purpose, 1.0, output);
        assert!(
            ran.stop().is_none() && ran.suspect().is_some(),
            "{command}, {purpose}, {}: {ran:?}",
            output[1]
        );
    }
}

#[test]
fn one_failing_file_or_folder_among_others_is_not_stopped() {
    let errors = |template: &str| numbered(40, template);
    let plan = ["collected 200 items".to_owned()];
    for (command, output) in [
        ("pytest -v", errors("test_db.py::test_query[#] ERROR")),
        ("pytest -v", joined(&[&plan, &errors("tests/db/test_#.py::test_query ERROR")])),
        ("python -m unittest -v", errors("test_# (test_db.Queries.test_#) ... ERROR")),
        ("./test.sh", errors("test_# (test_db.Queries.test_#) ... ERROR")),
        (
            "go test -v",
            errors("    db_test.go:9: dial tcp: connection refused\n--- FAIL: TestQuery# (1.00s)"),
        ),
        ("npm test", errors("not ok # - query #\n  error: 'connect ECONNREFUSED'")),
    ] {
        let ran = lines(command, "Run the tests", 1.0, &output);
        assert!(
            ran.stop().is_none() && ran.suspect().is_some(),
            "{command}, {}: {ran:?}",
            output[1]
        );
    }
}

#[test]
fn failures_prove_nothing_while_successes_may_sit_in_a_buffer() {
    let is_stopped = |command: Command, programs: &[&str], on_stdout: bool| {
        let processes = programs.iter().zip(1..).map(|(program, id)| Activity::new(id, [*program]));
        let script = Script::new().processes(Vec::from_iter(processes));
        let fail = |script: Script, line: String| match on_stdout {
            true => script.wait(seconds(1.0)).stdout(line),
            false => script.wait(seconds(1.0)).stderr(line),
        };
        let script = numbered(40, "order #: 403 Forbidden\n").into_iter().fold(script, fail);
        let ran =
            play_command(&command, config("Upload the orders", Stdin::Closed), script.exit(1));
        assert!(ran.stop().or(ran.suspect()).is_some());
        ran.stop().is_some()
    };
    let upload = || Command::shell("./upload");
    assert!(is_stopped(upload(), &["python3"], true));
    assert!(!is_stopped(upload(), &["python3"], false));
    assert!(!is_stopped(upload().merge_streams(), &["python3"], true));
    assert!(!is_stopped(upload().merge_streams(), &[], true));
    assert!(is_stopped(upload().merge_streams(), &["bash", "sleep"], false));
}

#[test]
fn an_outage_after_successes_is_never_stopped() {
    for (command, success, failure) in [
        ("pytest -v", "test_#.py::test_a PASSED", "test_#.py::test_b ERROR"),
        ("./upload.sh", "part # uploaded", "part #: 401 Unauthorized"),
    ] {
        let output = joined(&[&numbered(5, success), &numbered(100, failure)]);
        let purpose = if command == "./upload.sh" { "Upload the parts" } else { "" };
        let ran = lines(command, purpose, 1.0, output);
        assert!(ran.stop().is_none() && ran.suspect().is_some(), "{command}: {ran:?}");
    }
}

#[test]
fn a_crash_loop_is_stopped_unless_its_cause_may_pass() {
    let is_stopped = |purpose: &str, crash: &str| {
        let round = format!("listening on port 3000\n{crash}\n    at main (api.js:4:9)");
        let programs = vec![Activity::new(1, ["bash"])];
        let script = printing(Script::new().processes(programs), 2.0, vec![round; 40]).exit(1);
        let ran = play("while :; do node api.js; done", config(purpose, Stdin::Closed), script);
        ran.stop().is_some()
    };
    assert!(is_stopped("Start the API", "TypeError: pool.query is not a function"));
    assert!(!is_stopped("Start the API", "Error: connect ECONNREFUSED 127.0.0.1:5432"));
    assert!(!is_stopped("Start the API", "Error: listen EADDRINUSE :::3001"));
    assert!(!is_stopped("Exercise the supervisor", "TypeError: pool.query is not a function"));
}

#[test]
fn one_error_for_every_test_stops_a_suite_and_one_assertion_does_not() {
    for (message, is_stopped) in [
        ("open testdata/ca.pem: no such file or directory", true),
        ("cannot add: got 1, want 2", false),
    ] {
        let test = format!("    part#_test.go:9: {message}\n--- FAIL: TestPart# (1.00s)");
        let ran = lines("go test -v", "Run the tests", 1.0, numbered(30, &test));
        assert_eq!(ran.stop().is_some(), is_stopped, "{message}");
    }
}

#[test]
fn what_may_be_harmless_is_suspect_after_two_minutes() {
    let output = numbered(200, "ERROR part #: 401 Unauthorized");
    let ran = lines("./upload.sh", "Upload the parts; the first ones bounce", 1.0, output);
    assert_eq!((ran.stop(), ran.suspect().map(|it| it.elapsed)), (None, Some(seconds(125.0))));
}

#[test]
fn a_bounded_retry_is_awaited_in_any_language_and_format() {
    for (template, is_bounded) in [
        ("WARN serwer zajęty, próba # z 40", true),
        ("WARN ошибка, попытка # из 40", true),
        (r#"{"level":40,"attempt":#,"maxAttempts":40,"msg":"sunucu kapalı"}"#, true),
        ("ERROR sunucu kapalı, #. deneme", false),
        (r#"{"level":50,"n":#,"msg":"sunucu kapalı"}"#, false),
    ] {
        let ran = lines("./pull", "", 1.0, numbered(35, template));
        assert_eq!((ran.stop(), ran.suspect().is_none()), (None, is_bounded), "{template}");
    }
}

#[test]
fn evidence_holds_no_control_character() {
    let ran = lines(
        TESTS,
        "",
        1.0,
        numbered(30, "test_\u{9b}2J\u{9d}0;x\u{9c}# ... ERROR (connection refused)"),
    );
    let notice = ran.stop().unwrap().to_string();
    assert!(notice.contains("test_2J") && !notice.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn a_growing_row_of_failed_tests_is_suspect_before_its_line_ends() {
    let row = |mark: &'static str| {
        let script = (0..60).fold(Script::new(), |row, _| row.wait(seconds(0.5)).stdout(mark));
        play("python -m unittest", config("", Stdin::Closed), script.exit(1))
    };
    assert!(row("E").stop().is_none() && row("E").suspect().is_some());
    assert_eq!(row(".E").reports, []);
}

#[test]
fn a_prompt_is_quoted_on_an_open_pipe_and_left_to_the_user_on_a_terminal() {
    let asking = |stdin| {
        play(
            "ssh-add",
            config("", stdin),
            Script::new().stderr("Passphrase: ").wait(seconds(600.0)).exit(0),
        )
    };
    let ran = asking(Stdin::OpenPipe);
    assert_eq!((ran.stop(), ran.reports.len()), (None, 1));
    insta::assert_snapshot!(ran.suspect().unwrap().to_string());
    assert_eq!(asking(Stdin::Terminal).reports, []);
}

#[test]
fn silence_after_a_label_is_no_alarm() {
    let ran = play(
        "make",
        config("Build it", Stdin::OpenPipe),
        Script::new().stdout("Linking: ").wait(seconds(900.0)).stdout("done\n").exit(0),
    );
    assert_eq!(ran, Ran { outcome: Outcome::Exited(Exit::Code(0)), reports: vec![] });
}

#[test]
fn a_flood_may_hide_successes() {
    let burst = numbered(400, REFUSED).join("\n") + "\ntest_other ... ok";
    assert_eq!(lines(TESTS, QUERY_BUILDER, 5.0, vec![burst; 12]).stop(), None);
}

#[test]
fn a_key_that_never_ends_does_not_blind_it() {
    let opening = [format!("-----BEGIN {} KEY-----", "PRIVATE")];
    assert!(
        lines(TESTS, QUERY_BUILDER, 1.0, joined(&[&opening, &numbered(30, REFUSED)]))
            .stop()
            .is_some()
    );
}

#[test]
fn the_timeout_holds_for_a_silent_command() {
    let mut config = config("", Stdin::Closed);
    config.timeout = Some(seconds(3600.0));
    assert_eq!(play("sleep infinity", config, Script::new()).outcome, Outcome::TimedOut);
}

proptest! {
    #![proptest_config(crate::machine::seeded(60))]

    #[test]
    fn chunking_changes_no_verdict(kinds in prop::collection::vec(0..40usize, 10..40), size in 1..60usize) {
        let line = |(at, kind): (usize, &usize)| match kind {
            0 => "test_é ... \x1b[32mok\x1b[0m\r\n".to_owned(),
            1 => format!("{}\n", "noise ".repeat(30)).repeat(140),
            2 => "50%\r".to_owned(),
            _ => format!("{}\n", REFUSED.replace('#', &at.to_string())),
        };
        let in_pieces = |size: usize| {
            let print = |script: Script, text: String| text.as_bytes().chunks(size).fold(script.wait(seconds(0.9)), Script::stdout);
            play(TESTS, config(QUERY_BUILDER, Stdin::OpenPipe), kinds.iter().enumerate().map(line).fold(Script::new(), print).exit(1))
        };
        prop_assert_eq!(in_pieces(size), in_pieces(usize::MAX));
    }
}
