//! The shell parser, by example and against Bash itself.

use std::process::{Command, Stdio};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use text_core::shell::{Rounds, ShellError, SimpleCommand, Status, Target, commands, duration};

fn listed(script: &str) -> Vec<String> {
    let found = commands(script).unwrap_or_else(|error| panic!("{script:?}: {error}"));
    found.iter().map(|command| command.words.join("·")).collect()
}

fn check_in(script: &str) -> SimpleCommand {
    let found = commands(script).unwrap().into_iter().find(|command| command.program() == "check");
    found.unwrap_or_else(|| panic!("no check in {script:?}"))
}

#[test]
fn lists_commands_with_their_words() {
    let cases: &[(&str, &[&str])] = &[
        ("", &[]),
        ("\u{feff}a 1\r\n\r\nb \\\r\n 2\r\n", &["a·1", "b·2"]),
        (r#"a 'b c' "d \"e\" \n" f\ g $'h\ti' '' # j"#, &["a·b c·d \"e\" \\n·f g·h\ti·"]),
        ("A=1 B=(x y) a 2>&1 b >out <in &>>log c", &["a·b·c"]),
        ("a | b | c\nd 2>&1", &["a", "b", "c", "d"]),
        ("a\n\\b; ec\\\nho", &["a", "b", "echo"]),
        ("a `b` `c` \"$(d \")\")\" <(e)", &["b", "c", "d·)", "e", "a·`b`·`c`·$(d \")\")·<(e)"]),
        ("a - <<E 2>&1 | b; c\nx $(d)\nE\ne", &["d", "a·-", "b", "c", "e"]),
        ("a <<'A' <<-B\n$(x)\nA\n\ty\n\tB\nb", &["a", "b"]),
        (
            "a \"$(cat <<'E'\nit's ) fine\nE\n)\"; b",
            &["cat", "a·$(cat <<'E'\nit's ) fine\nE\n)", "b"],
        ),
        ("time for i in $(a); do b; done; time -p { c; }", &["a", "b", "c"]),
        ("for ((i=0; i<3; i++)) { a; }; for i do b; done", &["a", "b"]),
        ("if a; then b; elif c; then d; else e; fi", &["a", "b", "c", "d", "e"]),
        ("case $(a) in (x|y) b;; @(z|w)) c;& *) d; esac", &["a", "b", "c", "d"]),
        ("[[ $(a) =~ ^(x|y)$ && 1 < 2 ]] && ((n << 2)) && ((b); c)", &["a", "b", "c"]),
        ("f() { a $1; f; }; function g { b; }; f 7", &["a·7", "f"]),
        (
            "N=5; C='a b'; $C $((N * 60)) ${M:-3} $M; read N; c $N",
            &["a·b·300·3·$M", "read·N", "c·$N"],
        ),
        ("(N=1); a $N", &["a·$N"]),
        ("sudo -u me env -i A=1 nice -n 5 npx -y a b", &["a·b"]),
        ("command -v a; env; uv run --with x b", &["command·-v·a", "env", "b"]),
        (
            "bash -o pipefail -lc 'a; b'; eval c d; sh <<< e; echo f | sh",
            &["a", "b", "c·d", "e", "echo·f", "f"],
        ),
        ("bash -n <<< a; bash x.sh <<< b; sh -c '('", &["bash·-n", "bash·x.sh", "sh·-c·("]),
    ];
    for (script, expected) in cases {
        assert_eq!(listed(script), *expected, "{script:?}");
    }
}

#[test]
fn statuses_agree_with_bash() {
    use Status::{Ignored, Piped, Reported};
    let cases = [
        ("cd . && check", Reported),
        ("check && true 2>&1 | cat", Reported),
        ("cd . && check 2>&1 | tail -3", Piped),
        ("(check) | cat", Piped),
        ("set -o pipefail; check | cat", Reported),
        ("set -euo pipefail; check | cat; true", Reported),
        ("check; true", Ignored),
        ("check\n", Reported),
        ("check || true", Ignored),
        ("check && true || true", Ignored),
        ("false || check", Reported),
        ("check || exit 1; true", Reported),
        ("check || { echo no; exit 2; }; true", Reported),
        ("check || exit 0", Ignored),
        ("(check || exit 1); true", Ignored),
        ("set -e; check; true", Reported),
        ("set -e; check && true; true", Ignored),
        ("set -e; set +e; check; true", Ignored),
        ("set -e; { check; true; } && true", Ignored),
        ("bash -ec 'check; true'", Reported),
        ("set -e; bash -c 'check; true'", Ignored),
        ("! check", Ignored),
        ("check &", Ignored),
        ("if check; then true; fi", Ignored),
        ("if true; then check; fi", Reported),
        ("echo $(check)", Ignored),
        ("out=$(check)", Reported),
    ];
    for (script, status) in cases {
        assert_eq!(check_in(script).status, status, "{script:?}");
        let failing = format!("check() {{ return 1; }}; export -f check\n{script}");
        let real =
            Command::new("bash").args(["-c", &failing]).stdout(Stdio::null()).status().unwrap();
        assert_eq!(!real.success(), status == Reported, "Bash disagrees on {script:?}");
    }
}

#[test]
fn knows_what_the_script_waits_for() {
    let cases = [
        ("check &", true),
        ("check && a &", true),
        ("check &>log", false),
        ("check & wait", false),
        ("check & a & wait $!", true),
        ("check & p=$!; a & wait \"$p\"", false),
        ("check & p=$!; kill $p; wait", true),
        ("check & a & wait %1", false),
        ("(check &); wait", true),
        ("(check &) & wait", true),
        ("(check & wait) &", true),
        ("(check & wait) & wait", false),
        ("check & disown; wait", true),
        ("setsid -f check", true),
    ];
    for (script, background) in cases {
        assert_eq!(check_in(script).background, background, "{script:?}");
    }
}

#[test]
fn knows_loops_time_limits_and_wrappers() {
    let five = Some(Duration::from_secs(5));
    let inside = check_in("timeout -k 20 1m timeout 5 sh -c 'while check; do :; done'");
    assert_eq!((inside.time_limit, inside.in_loop.unwrap().time_limit), (five, five));
    assert_eq!(inside.wrappers, ["timeout", "timeout", "sh"]);

    let outside = check_in("until a; do timeout 5 /bin/check; done");
    assert_eq!((outside.time_limit, outside.in_loop.unwrap().time_limit), (five, None));

    assert_eq!(check_in("timeout 0 check").time_limit, None);
    assert_eq!(check_in("for x in $(check); do a; done").in_loop, None);
    assert_eq!(check_in("for x in a b; do check & done; wait").in_loop, None);
    assert!(check_in("for x in a b; do check & wait; done").in_loop.is_some());
}

#[test]
fn reads_durations() {
    assert_eq!(duration(".5m"), Some(Duration::from_secs(30)));
    assert_eq!(duration("infinity"), Some(Duration::MAX));
    assert_eq!([duration("-1"), duration("nan"), duration("$N"), duration("")], [None; 4]);
}

#[test]
fn redirections_are_made_in_order_and_reach_into_compound_commands() {
    use Target::{Captured, Closed, Inherited, Pipe, Text};
    let (read, written) =
        (|path: &str| Target::Read(path.into()), |path: &str| Target::Written(path.into()));
    for (script, expected) in [
        ("check '>' a", [Inherited(0), Inherited(1), Inherited(2)]),
        ("check <in >out 2>&1", [read("in"), written("out"), written("out")]),
        ("check 2>&1 >>out", [Inherited(0), written("out"), Inherited(1)]),
        ("F='a b'; check &>\"$F\" <&-", [Closed, written("a b"), written("a b")]),
        ("check >&all <<<x", [Text, written("all"), written("all")]),
        ("{ check >&2; } 2>err", [Inherited(0), written("err"), written("err")]),
        ("a | check 2>&1 | b", [Pipe, Pipe, Pipe]),
        ("check |& b >out", [Inherited(0), Pipe, Pipe]),
        ("check > >(tee log)", [Inherited(0), Pipe, Inherited(2)]),
        ("a $(check)", [Inherited(0), Captured, Inherited(2)]),
        ("while read x; do sh -c check; done <list", [read("list"), Inherited(1), Inherited(2)]),
        ("a >out; check <<E\n> x\nE", [Text, Inherited(1), Inherited(2)]),
    ] {
        assert_eq!([0, 1, 2].map(|number| check_in(script).stream(number)), expected, "{script}");
    }
    let bare = &commands(">a 3>b").unwrap()[0];
    assert_eq!((bare.program(), bare.written_files().collect()), (":", vec!["a", "b"]));
}

#[test]
fn a_loop_says_what_its_rounds_are() {
    for (head, expected) in [
        ("for x in a b c", Rounds::Counted(3)),
        ("for x in $(seq 10 2 20)", Rounds::Counted(6)),
        ("for x in {1..30}", Rounds::Counted(30)),
        ("for x in $(seq $N)", Rounds::Conditional),
        ("for x in *.sql", Rounds::Items),
        ("while IFS= read -r x", Rounds::Items),
        ("until a", Rounds::Conditional),
        ("for ((;;))", Rounds::Conditional),
    ] {
        let script = format!("for outer in 1 2; do {head}; do check; done; done");
        assert_eq!(check_in(&script).in_loop.map(|it| it.rounds), Some(expected), "{head}");
    }
}

#[test]
fn statements_and_branches_are_told_apart() {
    let found = commands("a && b || c; for x in 1; do d; e; done\nif f; then g; fi").unwrap();
    let places: Vec<_> = found.iter().map(|it| (it.statement, it.on_branch)).collect();
    assert_eq!(
        places,
        [(0, false), (0, false), (0, true), (1, false), (1, false), (2, false), (2, true)]
    );
}

#[test]
fn refuses_what_bash_refuses() {
    for script in ["a 'b", "a \"b", "a $(b", "a |", "if a; then b", "a; done", "a )", "; a", "a >"]
    {
        assert!(matches!(commands(script), Err(ShellError::Expected(_))), "{script:?}");
    }
}

#[test]
fn refuses_scripts_past_its_limits() {
    for unit in
        ["a|", "(", "$(", "$((", "${", "{ ", "a;", "eval ", "env ", "f()", "a=(", "cat <<E "]
    {
        assert_eq!(
            commands(&unit.repeat(200_000 / unit.len())),
            Err(ShellError::TooLarge),
            "{unit}"
        );
    }
    assert_eq!(commands(&"a".repeat(1 << 20)), Err(ShellError::TooLarge));
    assert_eq!(commands(&format!("x=ab;{}", "x=$x$x;".repeat(60))), Err(ShellError::TooLarge));
    let doubling: String = (0..30).map(|n| format!("f{}() {{ f{n}; f{n}; }};", n + 1)).collect();
    assert_eq!(commands(&format!("{doubling} f30")), Err(ShellError::TooLarge));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_answered(pieces in prop::collection::vec(prop::sample::select(&[
        " ", "\n", ";", "&", "|", "(", ")", "{ ", "}", "<<", "<", ">", "'", "\"", "`", "\\", "$", "é",
        "a", "=", "#", "if ", "then ", "fi", "for ", "do ", "done", "case ", " in ", "esac", "[[ ",
        " ]]", "eval ", "sh -c ", "wait ", "%", "timeout ", "''", "1",
    ][..]), 0..16)) {
        for command in commands(&pieces.concat()).unwrap_or_default() {
            prop_assert!(!command.words.is_empty());
        }
    }
}
