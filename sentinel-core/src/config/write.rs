//! Checks written out as a configuration to edit.

use toml::Value;

use super::Check;
use super::file::MAX_CHECKS;
use crate::Checks;

const HEADER: &str = "\
# The checks that Deckwatch runs on this project. They were detected, and are yours to edit.
# Remove a whole list to have it detected again.
";
const EXAMPLE: &str = r#"
# No check was detected. Name the command that tests this project:
# [[checks.beforeDone]]
# name = "test"
# cmd = "make test"
# timeoutMs = 600_000
"#;

impl Checks {
    /// The text of a `sentinel.config.toml` that gives these checks, with their reasons as comments.
    pub fn to_toml(&self) -> String {
        let mut text = HEADER.to_owned();
        text.extend(self.left_out.iter().map(|it| comment(&format!("Left out: {it}"))));
        text.extend(self.unreadable.iter().map(|it| comment(&format!("Not read: {it}"))));
        text += &list("afterEdit", "After an edit: a failure is a hint.", &self.after_edit);
        text +=
            &list("beforeDone", "Before done: a failure sends the agent back.", &self.before_done);
        if self.before_done.is_empty() {
            text += EXAMPLE;
        }
        text
    }
}

fn list(key: &str, title: &str, checks: &[Check]) -> String {
    match checks.len() {
        0 => String::new(),
        1..=MAX_CHECKS => {
            let steps: String = checks.iter().map(|check| step(key, check)).collect();
            format!("\n{}{steps}", comment(title))
        }
        count => {
            format!("\n# {key} stays detected: its {count} checks are too many for this file.\n")
        }
    }
}

fn step(key: &str, check: &Check) -> String {
    let mut text = format!("\n{}[[checks.{key}]]\n", comment(&check.why));
    let mut set = |key: &str, value: Value| text += &format!("{key} = {value}\n");
    set("name", check.name.as_str().into());
    set("cmd", check.cmd.as_str().into());
    if let Some(cwd) = &check.cwd {
        set("cwd", cwd.to_string_lossy().as_ref().into());
    }
    if !check.env.is_empty() {
        set("env", check.env.clone().into());
    }
    if !check.files.patterns().is_empty() {
        set("files", check.files.patterns().to_vec().into());
    }
    set("timeoutMs", i64::try_from(check.timeout.as_millis()).unwrap_or(i64::MAX).into());
    if check.warn_only {
        set("warnOnly", true.into());
    }
    text
}

fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect()
}
