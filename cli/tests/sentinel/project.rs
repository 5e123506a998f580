//! A little project with the binary at hand.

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
        command.env_remove("CI");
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

    pub fn stderr(&self, script: &str) -> String {
        String::from_utf8(self.sh(script).stderr).unwrap()
    }

    pub fn outcome(&self, args: &str) -> String {
        self.json(args).1["outcome"].as_str().unwrap().to_owned()
    }

    pub fn json(&self, args: &str) -> (i32, Value) {
        let output = self.sh(&format!("deckwatch {args} --json"));
        let value = serde_json::from_slice(&output.stdout);
        (output.status.code().unwrap(), value.unwrap_or_else(|_| panic!("{output:?}")))
    }
}
