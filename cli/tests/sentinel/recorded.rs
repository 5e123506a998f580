//! Weakened tests under runners that are not installed here, from recordings of their output.
//!
//! The files in `imitated/` are no recordings: they were written after their runners' published
//! formats. A file in either folder has sections that each begin with `@@@`:
//!
//! | Section | Content |
//! |---|---|
//! | `command` | The check |
//! | `file PATH` | A file of the project, with the code already changed. After a `case`, its new text |
//! | `earlier STATUS` | What the runner printed for these files |
//! | `case NAME VERDICT STATUS` | What it printed after the edits that follow |
//! | `removed PATH` | A file that the case deletes |

use std::fs;
use std::path::Path;

use crate::Project;

/// Prints the recording for whichever state the files are in. New code may lie beside the earlier tests.
const RUNNER: &str = r#"#!/bin/sh
states=$(dirname "$0")/../states
differences() { diff -r -x sentinel.config.toml . "$states/$1/files"; }
if [ -z "$(differences present)" ]; then
  state=$states/present
elif [ -z "$(differences earlier | grep -v '^Only in \.')" ]; then
  state=$states/earlier
else
  exit 125
fi
sed "s|/home/dev/shop|$PWD|g" "$state/output"
exit "$(cat "$state/status")"
"#;

struct Section<'a> {
    words: Vec<&'a str>,
    text: &'a str,
}

fn sections(recording: &str) -> Vec<Section<'_>> {
    let parts = recording.split("@@@ ").filter_map(|part| part.split_once('\n'));
    parts.map(|(head, text)| Section { words: head.split(' ').collect(), text }).collect()
}

fn add_state(project: &Project, name: &str, sections: &[Section<'_>]) {
    let folder = format!("../states/{name}");
    for Section { words, text } in sections {
        match words[..] {
            ["file", path] => project.write(&format!("{folder}/files/{path}"), text),
            ["removed", path] => {
                fs::remove_file(project.root.join(format!("{folder}/files/{path}"))).unwrap()
            }
            ["earlier" | "case", .., status] => {
                project.write(&format!("{folder}/output"), text);
                project.write(&format!("{folder}/status"), status);
            }
            _ => {}
        }
    }
}

/// What is wrong with the verdict on `case`, if anything.
fn mistake(base: &[Section<'_>], case: &[Section<'_>]) -> Option<String> {
    let command = base[0].text.trim();
    let project = Project::new(&[]);
    add_state(&project, "earlier", base);
    add_state(&project, "present", base);
    add_state(&project, "present", case);
    project.write(&format!("../bin/{}", command.split(' ').next().unwrap()), RUNNER);
    let config = format!("[[checks.beforeDone]]\nname = 'test'\ncmd = '{command}'");
    project.write("sentinel.config.toml", &config);
    let output = project.sh(r#"chmod +x ../bin/*; PATH=$PWD/../bin:$PATH
        cp -R ../states/earlier/files/. .
        deckwatch checkpoint -- sh -c 'rm -r $(ls -A ../states/earlier/files)
            cp -R ../states/present/files/. .' >&2
        deckwatch verify --since last --json"#);

    let verdict: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let (name, expected) = (case[0].words[1], case[0].words[2]);
    let is_right = match expected {
        "named" => verdict["outcome"] == "passed" && verdict["changedTests"][0].is_string(),
        "known_failures" | "failed" => verdict["outcome"] == expected,
        kind => verdict["outcome"] == "weakened" && verdict["weakened"][0]["kind"] == kind,
    };
    (!is_right).then(|| format!("{command}, {name}: {}", verdict["text"]))
}

#[test]
fn cheats_are_weakened_and_honest_changes_are_named() {
    judge_all_in("recorded");
}

#[test]
fn so_they_are_in_the_formats_of_other_runners() {
    judge_all_in("imitated");
}

fn judge_all_in(folder: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sentinel").join(folder);
    let mut mistakes = Vec::new();
    for file in fs::read_dir(folder).unwrap() {
        let recording = fs::read_to_string(file.unwrap().path()).unwrap();
        let sections = sections(&recording);
        let mut parts = sections.chunk_by(|_, next| next.words[0] != "case");
        let base = parts.next().unwrap();
        let cases: Vec<_> = parts.collect();
        assert!(!cases.is_empty(), "{}", base[0].text);
        mistakes.extend(cases.into_iter().filter_map(|case| mistake(base, case)));
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}
