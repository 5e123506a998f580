//! The ignore rules that come from the user's own git settings.

use serde_json::json;

use crate::Project;

const OWN_HOME: &str = "unset GIT_CONFIG_GLOBAL XDG_CONFIG_HOME; export HOME=$PWD/../home
    mkdir -p ~/.config/git; git init -q";

#[test]
fn the_global_ignore_file_is_found_wherever_git_finds_it() {
    for setup in [
        "echo notes > ~/.config/git/ignore",
        "export XDG_CONFIG_HOME=~/xdg; mkdir -p ~/xdg/git; echo notes > ~/xdg/git/ignore",
        "echo notes > ~/rules; git config --global core.excludesFile '~/rules'",
        "echo notes > ~/rules; git config core.excludesFile ../home/rules",
        "echo notes > ~/rules; git config -f ~/more core.excludesFile ~/rules
         git config --global includeIf.gitdir:project/.path more",
        "echo NOTES > ~/.config/git/ignore; git config --global core.ignoreCase true",
    ] {
        let project = Project::new(&[("a", "first"), ("notes", "first")]);
        let output = project.sh(&format!(
            "{OWN_HOME}; {setup}; git check-ignore -q notes || exit
             deckwatch checkpoint -- rm a notes; deckwatch rewind --json"
        ));
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).expect(setup);
        assert_eq!(
            [&report["restored"], &report["unrecoverable"]],
            [&json!(["a"]), &json!(["notes"])],
            "{setup}"
        );
    }
}

#[test]
fn settings_that_git_cannot_read_stop_the_run_and_are_named() {
    let project = Project::new(&[("a", "first")]);
    let script = format!("{OWN_HOME}; echo '[core' > ~/.gitconfig; deckwatch checkpoint -- rm a");
    let said = project.stderr(&script);
    assert!(said.contains("cannot tell what git ignores") && said.contains(".gitconfig"), "{said}");
    assert_eq!(project.read("a"), "first");
}
