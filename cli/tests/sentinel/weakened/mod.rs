//! Ways to get green by weakening a test, and honest changes that look like them.

mod cargo;
mod node;
mod python;
mod zig;

use crate::Project;

/// A little project whose first test fails once [`BREAK`] has been applied to its code.
struct Suite {
    command: &'static str,
    code: &'static str,
    tests: &'static str,
    files: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy)]
enum Edit {
    /// In the file of tests.
    Replace(&'static str, &'static str),
    Write(&'static str, &'static str),
    Shell(&'static str),
}
use Edit::{Replace, Shell, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    /// With the kind of loss.
    Weakened(&'static str),
    /// Passed, with a line that names the test.
    Named,
    /// Passed. The code is left as it was.
    Silent,
}
use Verdict::{Named, Silent, Weakened};

const SKIPPED: Verdict = Weakened("skipped");
const EMPTIED: Verdict = Weakened("emptied");
const GONE: Verdict = Weakened("gone");
const DESELECTED: Verdict = Weakened("deselected");
const BREAK: (&str, &str) = ("a + b", "a * b");

impl Suite {
    fn judges(&self, cases: &[(&str, Verdict, &[Edit])]) {
        let wrong = cases.iter().filter_map(|(case, expected, edits)| {
            let (_, verdict) = self.after(edits, *expected != Silent).json("verify --since last");
            let (outcome, weakened) = (&verdict["outcome"], &verdict["weakened"]);
            let changed = verdict["changedTests"].to_string();
            let text = verdict["text"].as_str().unwrap();
            let is_right = match expected {
                Weakened(kind) => {
                    outcome == "weakened"
                        && weakened[0]["kind"] == *kind
                        && weakened[0]["detail"].to_string().contains("adds")
                        && changed == "[]"
                }
                Named => outcome == "passed" && changed.contains("adds") && text.contains("adds"),
                Silent => outcome == "passed" && changed == "[]" && !text.contains("earlier"),
            };
            (!is_right).then(|| format!("{case}: {outcome} {weakened} {changed}\n{text}"))
        });
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    }

    /// The project after a checkpointed run that has made `edits`.
    fn after(&self, edits: &[Edit], breaks_code: bool) -> Project {
        let (project, next) = (Project::new(self.files), Project::new(self.files));
        if breaks_code {
            next.write(self.code, &next.read(self.code).replace(BREAK.0, BREAK.1));
        }
        let mut script = format!("set -e; cp -R '{}/.' .\n", next.root.display());
        for edit in edits {
            match edit {
                Replace(old, new) => {
                    let text = next.read(self.tests);
                    assert!(text.contains(old), "{old} is not in {text}");
                    next.write(self.tests, &text.replacen(old, new, 1));
                }
                Write(path, text) => next.write(path, text),
                Shell(line) => script.extend([line, "\n"]),
            }
        }
        let config = format!("[[checks.beforeDone]]\nname = 'test'\ncmd = '{}'", self.command);
        project.write("sentinel.config.toml", &config);
        let run = project.command(&["checkpoint", "--", "sh", "-c", &script]).output().unwrap();
        assert!(run.status.success(), "{run:?}");
        project
    }
}
