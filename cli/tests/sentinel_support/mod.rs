//! A little project with the binary at hand.
#![allow(dead_code, reason = "each test target uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_deckwatch");

pub struct Project {
    top: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self { root: top.path().join("project"), top };
        fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("DECKWATCH_HOME", self.top.path().join("state"));
        command.env_remove("CI").env_remove("CARGO_TARGET_DIR");
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    /// Runs a script that finds `deckwatch` on its path.
    pub fn sh(&self, script: &str) -> Output {
        let folder = Path::new(BINARY).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        self.program("sh").args(["-c", script]).env("PATH", path).output().unwrap()
    }

    pub fn json(&self, args: &str) -> (i32, Value) {
        let output = self.sh(&format!("deckwatch {args} --json"));
        let value = serde_json::from_slice(&output.stdout);
        (output.status.code().unwrap(), value.unwrap_or_else(|_| panic!("{output:?}")))
    }

    /// Runs `verify` and gives its text, which must have all of `facts`.
    #[track_caller]
    pub fn verifies(&self, args: &str, outcome: &str, facts: &[&str]) -> String {
        let (_, verdict) = self.json(&format!("verify {args}"));
        let text = verdict["text"].as_str().unwrap();
        assert_eq!(verdict["outcome"], outcome, "{text}");
        facts.iter().for_each(|fact| assert!(text.contains(fact), "no {fact} in {text}"));
        text.to_owned()
    }

    /// The life of a failing test called "adds" in `file`: found, accepted, moved, joined by one
    /// called "fresh", mended, and new again.
    #[track_caller]
    pub fn breaks_and_mends(
        &self,
        file: &str,
        (right, wrong): (&str, &str),
        facts: &[&str],
        with_fresh_failure: impl Fn(&str) -> String,
    ) {
        let sound = self.read(file);
        let broken = sound.replace(right, wrong);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
        self.verifies("--accept", "known_failures", &["no new failures; 1 known"]);

        self.write(file, &format!("\n\n\n{broken}"));
        self.verifies("", "known_failures", &["no new failures; 1 known"]);
        self.write(file, &with_fresh_failure(&broken));
        let text = self.verifies("", "failed", &["fresh"]);
        assert!(!text.contains("adds"), "{text}");

        self.write(file, &sound);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
    }
}
