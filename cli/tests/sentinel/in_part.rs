//! `diff`, `rewind --path` and `rewind --merge`.

use serde_json::json;

use crate::Project;

fn stdout(project: &Project, script: &str) -> String {
    let output = project.sh(script);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn git_applies_the_diff_wherever_in_the_repository_the_run_was_made() {
    for (made_in, asked_in) in [(".", "app"), ("app", "app"), ("app", "app/src")] {
        let project = Project::new(&[("app/src/a", "first\n")]);
        let run = format!(
            "deckwatch checkpoint -- sh -c 'echo run > {}/app/src/a'",
            project.root.display()
        );
        stdout(&project, &format!("git init -q; cd {made_in}; {run}"));
        stdout(&project, &format!("cd {asked_in}; deckwatch diff | git apply --reverse"));
        assert_eq!(project.read("app/src/a"), "first\n");
    }
}

#[test]
fn a_pipe_gets_the_very_bytes_unless_it_asks_for_redaction() {
    let secret = ["ghp", "_", &"aB3dE6gH9j".repeat(4)[..36]].concat();
    let project = Project::new(&[("../new", &format!("\x1b[1m\ntoken {secret}\n"))]);
    project.sh("deckwatch checkpoint -- cp ../new a");
    assert!(stdout(&project, "deckwatch diff").ends_with(&format!("+\x1b[1m\n+token {secret}\n")));
    assert!(stdout(&project, "deckwatch diff --redact").ends_with("+^[[1m\n+token [REDACTED]\n"));
}

#[test]
fn diff_lists_its_files_and_tells_what_it_lacks() {
    let project = Project::new(&[(".gitignore", ".env"), (".env", "x"), ("a", "1\n"), ("b", "\0")]);
    assert_eq!(project.json("diff").1["id"], json!(null));
    assert!(project.stderr("deckwatch diff").contains("There is no run to show."));

    project.sh("deckwatch checkpoint -- sh -c 'rm .env b; seq 2 3 > a; touch c'");
    let (status, diff) = project.json("diff");
    let files = json!([
        {"path": "a", "change": "modified", "added": 2, "removed": 1},
        {"path": "b", "change": "deleted", "added": null, "removed": null},
        {"path": "c", "change": "added", "added": 0, "removed": 0},
    ]);
    assert_eq!((status, &diff["files"]), (0, &files));
    assert_eq!(diff["gaps"], json!([{"path": ".env", "reason": "ignored"}]));
    assert_eq!(diff["patch"], stdout(&project, "deckwatch diff 1"));
    assert!(project.stderr("deckwatch diff").contains(".env (ignored)"));
    assert_eq!(project.json("diff 1 --path a").1["files"], json!([files[0]]));
}

#[test]
fn paths_are_meant_from_where_the_user_stands() {
    let project = Project::new(&[("a", "first"), ("b", "first"), ("d/a", "first")]);
    project.sh("deckwatch checkpoint -- sh -c 'printf run | tee a b d/a'");
    let refused = project.sh("cd d; deckwatch rewind --path b");
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("checkpoint 1 has no change to d/b"));

    stdout(&project, "cd d; deckwatch rewind --path . ../b");
    assert_eq!(["a", "b", "d/a"].map(|it| project.read(it)), ["run", "first", "first"]);
    assert_eq!(project.json("rewind").1["restored"], json!(["a"]));
}

#[test]
fn the_command_that_a_conflict_offers_merges_and_keeps_to_the_named_paths() {
    let project = Project::new(&[("it's", "1\n2\n3\n"), ("b", "1\n")]);
    project.sh("deckwatch checkpoint -- sh -c 'seq 2 3 | tee *'; echo user >> \"it's\"");
    assert_eq!(project.json("rewind --dry-run").1["mergeable"], json!(["it's"]));

    let text = stdout(&project, "! deckwatch rewind --path \"it's\"");
    let offer = text.lines().find(|line| line.ends_with("--merge")).unwrap();
    let (status, report) = project.json(offer.split_once(": deckwatch ").unwrap().1);
    assert_eq!((status, &report["merged"]), (0, &json!(["it's"])));
    assert_eq!([project.read("it's"), project.read("b")], ["1\n2\n3\nuser\n", "2\n3\n"]);
}

/// A limit on the size of files fails a write just as a full disk does.
#[test]
fn a_merge_that_could_not_be_written_is_not_taken_for_done() {
    let project = Project::new(&[]);
    project.sh("seq 50000 > a; deckwatch checkpoint -- sh -c 'seq 2 50000 > a'; echo user >> a");
    // The store then holds both versions, so only the project's file cannot be written.
    project.sh("deckwatch rewind --merge; deckwatch rewind 2");
    let limited = project.sh("trap '' XFSZ; ulimit -f 64; deckwatch rewind --merge");
    assert_eq!(limited.status.code(), Some(1), "{limited:?}");

    assert_eq!(project.json("rewind").1["mergeable"], json!(["a"]));
    assert_eq!(project.json("rewind --merge").1["merged"], json!(["a"]));
}
