//! What can be told of a check before it runs, from its command and the project's files.

use std::collections::VecDeque;

use text_core::Rule;
use text_core::shell::{SimpleCommand, Status, commands};
use text_core::tools::{self, Junit, Role, Tool};

use crate::detect::{InstallAdvice, install_advice};
use crate::{Check, Files, scripts};

/// How many folders are searched for a test before the project is taken to have some.
const MAX_FOLDERS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outlook {
    /// The commands that it runs and that may find a fault, in order.
    steps: Vec<Step>,
    /// The runner that the command ends in, if further arguments would reach it.
    pub runner: Option<&'static Tool>,
    /// The flag or file that makes a runner stop at its first failure.
    stops_early: Option<String>,
    /// Whether a pipe keeps the status of some of its work from showing.
    pub has_piped_step: bool,
    /// Whether the command itself has pipes, none of which is meant to decide the status.
    pub takes_pipefail: bool,
    pub lacks_test_files: bool,
    pub install: Option<InstallAdvice>,
}

#[derive(Clone, Debug)]
struct Step {
    /// `None` for a program that may do anything.
    tool: Option<&'static Tool>,
    status: Status,
    program: String,
}

impl Step {
    fn has_role(&self, role: Role) -> bool {
        self.tool.is_some_and(|tool| tool.role == role)
    }
}

fn may_find_a_fault(command: &SimpleCommand) -> bool {
    !tools::of(command).is_some_and(|tool| tool.is_plumbing)
}

/// The row for `command`, unless it may do anything, as `make` or `docker` may.
fn known_tool(command: &SimpleCommand) -> Option<&'static Tool> {
    tools::of(command).filter(|tool| {
        matches!(tool.role, Role::TestRunner | Role::Checker | Role::Builder) && !tool.runs_tasks
    })
}

impl Outlook {
    pub fn of(check: &Check, files: &dyn Files) -> Self {
        let cwd = check.folder();
        let own = commands(&check.cmd).unwrap_or_default();
        let calls = scripts::calls(files, &cwd, &check.cmd).unwrap_or_default();
        let runner = last_runner(&check.cmd, &own);
        let step = |call: &SimpleCommand| Step {
            tool: known_tool(call),
            status: call.status,
            program: call.program().to_owned(),
        };
        let steps: Vec<_> = calls.iter().filter(|call| may_find_a_fault(call)).map(step).collect();
        let is_piped_work = |it: &SimpleCommand| it.status == Status::Piped && may_find_a_fault(it);
        let is_one_runner = matches!(&steps[..], [only] if only.has_role(Role::TestRunner));
        Self {
            stops_early: calls.iter().find_map(|call| stops_early(call, runner, files, &cwd)),
            has_piped_step: own.iter().chain(&calls).any(is_piped_work),
            takes_pipefail: takes_pipefail(&own, &calls),
            lacks_test_files: is_one_runner && !may_have_tests(files, &cwd),
            install: install_advice(files, check),
            runner,
            steps,
        }
    }

    /// Whether all its work is known, and none of it is testing.
    pub fn runs_no_tests(&self) -> bool {
        let only_checks = |step: &Step| step.has_role(Role::Checker);
        !self.steps.is_empty() && self.steps.iter().all(only_checks)
    }

    /// The folder in each module to which its runner writes reports.
    pub fn report_folder(&self) -> Option<&'static str> {
        self.steps.iter().find_map(|step| match step.tool?.junit? {
            Junit::Folder(folder) => Some(folder),
            _ => None,
        })
    }

    /// What a failure keeps from running, as a reason that tells the user what to change.
    pub fn left_unrun(&self, has_failed_test: bool) -> Option<String> {
        if let Some(cause) = self.stops_early.as_ref().filter(|_| has_failed_test) {
            return Some(format!(
                "{cause} stops the run at a failure. Leave that out of this check"
            ));
        }
        // Nothing tells which step has failed, so it is taken to be the first that can have.
        let may_be_it = |step: &Step| {
            !has_failed_test || step.tool.is_none() || step.has_role(Role::TestRunner)
        };
        let first_runner =
            self.steps.iter().position(|step| has_failed_test && step.has_role(Role::TestRunner));
        let failed = first_runner.or_else(|| self.steps.iter().position(may_be_it))?;
        let stopper = failed
            + self.steps[failed..].iter().position(|step| step.status == Status::Reported)?;
        // A compiler only prepares the step after it, whose name says more.
        let later = &self.steps[stopper + 1..];
        let unrun = later.iter().find(|step| !step.has_role(Role::Builder)).or(later.first())?;
        Some(format!(
            "a failure of `{}` keeps `{}` from running. Make each a check of its own",
            self.steps[stopper].program, unrun.program
        ))
    }
}

fn last_runner(script: &str, commands: &[SimpleCommand]) -> Option<&'static Tool> {
    let (last, earlier) = commands.split_last()?;
    let words = script.trim().rsplit("&&").next()?;
    let is_plain = !words.contains([';', '&', '|', '<', '>', '#', '`', '(', ')', '\n'])
        && !last.args().iter().any(|word| word == "--")
        && !last.wrappers.iter().any(|wrapper| {
            wrapper.ends_with("sh") || wrapper == "eval" || wrapper.starts_with("npm")
        });
    tools::of(last).filter(|tool| {
        is_plain && tool.role == Role::TestRunner && !earlier.iter().any(may_find_a_fault)
    })
}

fn stops_early(
    call: &SimpleCommand,
    direct: Option<&Tool>,
    files: &dyn Files,
    cwd: &str,
) -> Option<String> {
    static SETTING: Rule = Rule::any(&[
        r#"(?m)^[^#/\n]*\b(bail|fail_fast|failFast|stopOn(Defect|Error|Failure|SpecFailure))["']?\s*[:=]\s*["']?(true|[1-9])"#,
        r"(?m)^--fail-fast",
    ]);
    let tool = known_tool(call);
    let is_flag = |word: &&String| {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        // A program that is not in the table may be built on any of the runners that are libraries.
        let mut rows = tool
            .into_iter()
            .chain(tools::all().filter(|row| tool.is_none() && row.calls.is_empty()));
        rows.any(|row| row.stops_early_with.contains(&name)) && !["0", "false"].contains(&value)
    };
    if let Some(flag) = call.args().iter().find(is_flag) {
        return Some(format!("`{flag}`"));
    }
    let is_overridden = direct.is_some_and(|runner| runner.goes_on_with.is_some());
    let mut paths = tool?.settings_files.iter().map(|file| inside(cwd, file));
    let file = paths.find(|path| {
        !is_overridden && files.read(path).is_some_and(|text| SETTING.is_match(&text))
    })?;
    Some(format!("a setting in {file}"))
}

/// A pipe may be meant to decide, as when a checker's findings go to `grep` or to a filter of old ones.
/// One that only shows the output is not, and nor is one behind a test runner.
fn takes_pipefail(own: &[SimpleCommand], calls: &[SimpleCommand]) -> bool {
    const DISPLAYS: [&str; 5] = ["cat", "head", "tail", "tee", "ts"];
    let pipes: Vec<_> = own.windows(2).filter(|pair| pair[0].status == Status::Piped).collect();
    let piped_roles: Vec<_> = (calls.iter().filter(|call| call.status == Status::Piped))
        .filter(|call| may_find_a_fault(call))
        .map(|call| tools::of(call).map(|tool| tool.role))
        .collect();
    let only_tests = piped_roles.iter().all(|role| *role == Some(Role::TestRunner));
    let only_displays = pipes.iter().all(|pair| DISPLAYS.contains(&pair[1].program()));
    !pipes.is_empty() && (only_displays || (only_tests && !piped_roles.is_empty()))
}

fn may_have_tests(files: &dyn Files, cwd: &str) -> bool {
    static TEST: Rule = Rule::any(&[
        r"(?i)^(test_.+|.+[._-](test|spec)s?|tests?)\.[a-z]+$",
        r"(Test|Spec)s?\.\w+$",
    ]);
    static TEST_FOLDER: Rule = Rule::any(&[r"(^|/)(t|tests?|specs?|__tests__)$"]);
    let mut folders = VecDeque::from([cwd.to_owned()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop_front() else { return false };
        for name in files.list(&folder) {
            let is_source = crate::products::is_source(name.as_ref())
                && !name.starts_with("__")
                && name != "conftest.py";
            if TEST.is_match(&name) || (is_source && TEST_FOLDER.is_match(&folder)) {
                return true;
            }
            if !name.contains('.')
                && !["node_modules", "target", "vendor", "venv"].contains(&name.as_str())
            {
                folders.push_back(inside(&folder, &name));
            }
        }
    }
    true
}

fn inside(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
