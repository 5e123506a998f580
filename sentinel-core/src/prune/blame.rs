//! Whether a failure is the code's fault. Words about the environment count in an error that the
//! system or a library raised, or in a tool's own message. They never count in an error of the
//! project's own, an assertion, a diff, source or a test's name.

use host_core::Exit;
use text_core::Rule;
use text_core::output::{self, Cause, Sign, Wording};

use super::block::{Block, Class};
use super::found::Found;
use super::line::Role;

/// How near the end a stray line must be to explain the exit.
const LAST_WORDS: usize = 12;

/// Whose fault a failure is. Only [`Code`](Self::Code) sends the agent back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// The code's, or unknown.
    Code,
    /// The check ran out of time.
    Timeout,
    /// The check's program is not installed.
    MissingCommand,
    /// The machine's: a service, the network, a permission, the disk or the memory.
    Environment,
    /// Only accepted failures showed, but they kept the rest of the check from running.
    Incomplete,
}

/// What `message` says about the environment. A complaint about `source` may quote anything.
pub(super) fn signs(message: &str, is_about_source: bool) -> Vec<Sign> {
    static QUOTED: Rule = Rule::any(&[r#"'[^']*'|"[^"]*"|`[^`]*`|‘.*?’"#]);
    static ABOUT_DATA: Rule =
        Rule::any(&[r"\b(Key|Name|Attribute|Reference|Syntax|Value)Error\b|undefined: "]);

    let signs_in = |text: &str| {
        output::causes(text).filter(|it| it.wording != Wording::Hint).collect::<Vec<_>>()
    };
    let signs = signs_in(message);
    if signs.is_empty() || ABOUT_DATA.is_match(message) || misses_a_project_file(message) {
        Vec::new()
    } else if is_about_source {
        signs_in(&QUOTED.replace_all(message, ""))
    } else {
        signs
    }
}

/// Whether a shell or `make` looked for a program by a path in the project that no installer fills.
pub(super) fn misses_a_project_file(line: &str) -> bool {
    static MISSING: Rule =
        Rule::any(&[r"(^|: )(\.\.?|[\w-][\w.-]*)/\S+: (not found|No such file or directory)$"]);
    static INSTALLED: Rule = Rule::any(&[r"(node_modules|vendor|v?env|\.tox|\.bundle)/"]);
    MISSING.find(line).is_some_and(|missing| !INSTALLED.is_match(missing))
}

impl Block {
    /// Whether the machine is surely at fault.
    pub fn is_machines(&self) -> bool {
        let written_by_project = |sign: &Sign| self.raising_source.iter().any(|it| sign.is_in(it));
        let has_own_frame = self.has(Role::Place);
        let convinces = |sign: &Sign| match (sign.wording, self.class) {
            _ if written_by_project(sign) => false,
            (Wording::System, _) => true,
            (Wording::Tool, Class::Test) => false,
            (_, Class::Test) => self.was_raised_by_a_library(),
            (Wording::Tool, Class::Raised) if sign.cause == Cause::Program => true,
            _ => self.was_raised_by_a_library() || !(self.located || has_own_frame),
        };
        !self.asserts && self.signs.iter().any(convinces)
    }

    /// Whether it may be, so that the test may never have reached the code.
    pub fn may_be_machines(&self) -> bool {
        self.is_machines()
            || (!self.asserts && self.signs.iter().any(|it| it.wording == Wording::System))
    }

    fn was_raised_by_a_library(&self) -> bool {
        let is_frame = |role| matches!(role, Role::Place | Role::ForeignPlace);
        // Node's runner gives the test's own place ahead of the stack.
        let mut frames =
            self.lines.iter().filter(|it| is_frame(it.role) && !it.raw.contains("location:"));
        let innermost = if self.innermost_last { frames.next_back() } else { frames.next() };
        // A mock raises what the project has told it to.
        innermost
            .is_some_and(|frame| frame.role == Role::ForeignPlace && !frame.raw.contains("mock"))
    }
}

pub(super) fn judge(found: &Found, exit: Exit) -> Kind {
    let failures = found.failures();
    let (machines, others): (Vec<&Block>, Vec<_>) =
        failures.iter().partition(|it| it.is_machines());
    // One thing that the agent can surely mend is reason enough to send it back.
    let is_surely_code = others.iter().any(|block| block.asserts || block.located);
    let status = exit.shell_status();
    if status == 124 {
        let has_failed_test =
            found.tally.has_failed_test() && machines.is_empty() && !found.hides_known;
        let has_report = others.iter().any(|block| block.class == Class::Test);
        return if is_surely_code || has_report || has_failed_test {
            Kind::Code
        } else {
            Kind::Timeout
        };
    }
    if found.exhausted.is_some() {
        return Kind::Environment;
    }
    if is_surely_code || (found.misses_a_project_file && machines.is_empty()) {
        return Kind::Code;
    }

    // A dead service also breaks the teardown, so not every error has to name it.
    let unexplained = others.iter().filter(|it| it.class != Class::Diagnostic).count();
    let has_test_of_its_own = found.tally.has_failed_test() && machines.is_empty();
    let last_words = found.last_loose.iter().rev().take(LAST_WORDS);
    let last_words =
        last_words.filter(|it| !it.signs.is_empty() && unexplained == 0 && !has_test_of_its_own);
    let evidence: Vec<_> =
        machines.iter().map(|it| &it.signs).chain(last_words.map(|it| &it.signs)).collect();
    let outweighs = !evidence.is_empty() && evidence.len() >= unexplained;
    let misses_a_program = evidence.into_iter().flatten().any(|sign| sign.cause == Cause::Program);
    match status {
        127 if !has_test_of_its_own => Kind::MissingCommand,
        _ if outweighs && misses_a_program => Kind::MissingCommand,
        _ if outweighs => Kind::Environment,
        // Not executable, or ended from outside: by a hang-up, Ctrl+C, SIGKILL or SIGTERM.
        126 | 129 | 130 | 137 | 143 => Kind::Environment,
        _ if failures.is_empty()
            && found.tally.tests().is_some_and(|it| it.ran() == 0)
            && found.alarms.is_empty() =>
        {
            Kind::Environment
        }
        _ => Kind::Code,
    }
}
