//! `checkpoint` and `rewind`.

use serde_json::json;

use crate::Project;

#[test]
fn checkpoint_passes_the_command_through_and_rewind_reports_what_it_left() {
    let project = Project::new(&[("a", "first"), ("b", "first")]);
    let output = project
        .sh("echo in | deckwatch checkpoint -- sh -c 'cat; touch c; rm a; echo agent > b; exit 7'");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"in\n"[..]));
    project.write("b", "user");

    let (status, report) = project.json("rewind");
    let lists =
        ["restored", "deleted", "conflicts", "unrecoverable"].map(|key| report[key].clone());
    assert_eq!((status, lists), (1, [json!(["a"]), json!(["c"]), json!(["b"]), json!([])]));

    let (status, forced) = project.json("rewind --force");
    assert_eq!((status, project.read("b").as_str()), (0, "first"));
    project.json(&format!("rewind {}", forced["undo"].as_str().unwrap()));
    assert_eq!(project.read("b"), "user");
    assert_eq!(project.json("rewind --list").1["checkpoints"].as_array().unwrap().len(), 4);
}

#[test]
fn in_the_home_folder_nothing_is_copied_or_run() {
    let project = Project::new(&[("a", "")]);
    let output = project.sh("HOME=$PWD deckwatch checkpoint -- rm a");
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("home folder")
    );
    assert!(project.root.join("a").exists() && !project.root.join("../state").exists());
}

#[test]
fn an_interrupted_command_gets_its_checkpoint() {
    // Tests that are started in the background ignore it.
    const HEEDING_INT: &str = "perl -e '$SIG{INT} = q(DEFAULT); exec @ARGV'";
    for signal in ["INT $PPID $$", "TERM $PPID"] {
        let project = Project::new(&[("a", "first")]);
        project.sh(&format!(
            "{HEEDING_INT} deckwatch checkpoint -- sh -c 'rm a; kill -{signal}; exec sleep 600'"
        ));
        assert_eq!(project.json("rewind").1["restored"], json!(["a"]));
    }
}

#[test]
fn a_damaged_copy_is_told_from_the_file() {
    let project = Project::new(&[("d/a", "first")]);
    project.sh("deckwatch checkpoint -- rm d/a");
    let damaged = project.stderr("rm ../state/sentinel/*/checkpoints/packs/*; deckwatch rewind");
    assert!(damaged.contains("the saved copy of d/a is missing"), "{damaged}");
}

#[test]
fn the_project_is_found_from_a_subfolder() {
    let project = Project::new(&[("d/e/a", "first")]);
    project.sh("deckwatch checkpoint -- rm d/e/a");
    assert!(project.stderr("cd d/e; deckwatch rewind").contains("using the checkpoints of"));
    assert_eq!(project.read("d/e/a"), "first");
}

#[test]
fn a_newer_run_in_a_subfolder_is_not_passed_over() {
    let project = Project::new(&[("d/a", "first")]);
    project
        .sh("deckwatch checkpoint -- touch wanted; sleep 0.05; cd d; deckwatch checkpoint -- rm a");
    assert!(project.stderr("deckwatch rewind").contains("project/d; go there"));
    assert!(project.root.join("wanted").exists());
}

#[test]
fn the_project_is_found_after_its_folder_was_removed() {
    for way_back in ["true", "cd ..", "cd /; mkdir $folder; cd $folder"] {
        let project = Project::new(&[("d/a", "first")]);
        let run = "folder=$PWD; deckwatch checkpoint -- rm -r $folder";
        let output = project.sh(&format!("{run}; {way_back}; deckwatch rewind"));
        assert!(output.status.success(), "{way_back}: {output:?}");
        assert_eq!(project.read("d/a"), "first");
    }
}

#[test]
fn what_is_left_out_is_said_before_the_command_and_what_is_lost_after_it() {
    let project = Project::new(&[
        ("sentinel.config.toml", "checkpoints.maxMegabytes = 1"),
        ("model.bin", &"0".repeat(2 << 20)),
    ]);
    let said = project.stderr("deckwatch checkpoint -- sh -c 'echo running >&2; rm model.bin'");
    let (before, after) = said.split_once("running").unwrap();
    assert!(before.contains("model.bin") && before.contains("checkpoints.maxMegabytes"), "{said}");
    assert!(after.contains("cannot bring it back: model.bin"), "{said}");
    assert_eq!(project.json("rewind").1["unrecoverable"], json!(["model.bin"]));
}

#[test]
#[cfg(target_os = "linux")]
fn progress_shows_on_a_terminal_only() {
    let project = Project::new(&[("a", "first")]);
    project.sh("deckwatch checkpoint -- rm a");
    assert_eq!(project.stderr("deckwatch rewind --dry-run"), "");
    let screen = project.sh("TERM=xterm script -qec 'deckwatch rewind' /dev/null").stdout;
    let screen = String::from_utf8_lossy(&screen);
    let (progress, _) = screen.split_once("\r\x1b[KRewound").expect(&screen);
    assert!(progress.contains("comparing 1 of 1 files"), "{screen:?}");
}
