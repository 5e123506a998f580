//! `init`, and detected checks that really run.

use serde_json::json;

use crate::project::Project;

const MAKEFILE: (&str, &str) = ("Makefile", "test:\n\tgrep -x 41 src/total.txt\n");

#[test]
fn a_make_target_is_verified_from_a_subfolder() {
    let project = Project::new(&[MAKEFILE, ("src/total.txt", "41\n")]);
    let verify = || project.sh("cd src && deckwatch verify").status.code();
    assert_eq!(verify(), Some(0));
    project.write("src/total.txt", "42\n");
    assert_eq!(verify(), Some(1));
    assert!(project.stderr("cd src && deckwatch checks").contains("using the project in"));
}

#[test]
fn init_writes_what_was_detected_with_the_reasons() {
    let lint = ("package.json", r#"{"scripts": {"lint": "eslint --fix"}}"#);
    let project = Project::new(&[MAKEFILE, lint]);
    let (_, detected) = project.json("checks");
    assert_eq!(detected["leftOut"], json!(["`npm run lint` edits files: `eslint --fix`"]));
    assert_eq!(project.json("init").0, 0);
    insta::assert_snapshot!(project.read("sentinel.config.toml"));

    let (_, configured) = project.json("checks");
    for field in ["name", "cmd", "timeoutMs"] {
        assert_eq!(configured["beforeDone"][0][field], detected["beforeDone"][0][field]);
    }
}

#[test]
fn init_replaces_no_configuration() {
    for file in ["sentinel.config.toml", "sentinel.config.ts"] {
        let project = Project::new(&[MAKEFILE, (file, "mine")]);
        assert_eq!(project.sh("deckwatch init").status.code(), Some(2));
        assert!(project.stderr("deckwatch init").contains(&format!("{file} already exists")));
        assert_eq!(project.sh("cat sentinel.config.*").stdout, b"mine");
    }
}
