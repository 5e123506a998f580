//! A command that has stopped working and yet does not end. Whatever the judge, it is suspect.

use std::time::Duration;

use host_core::Doing;
use text_core::output::{self, Shape as LineShape, Tally};
use text_core::tools::Role;
use text_core::{Redactor, Rule};

use crate::Stdin;
use crate::builtin::{Aim, Intent};
use crate::processes::{Process, Processes};
use crate::review::Line;
use crate::screen::Screen;

const SILENCE: Duration = Duration::from_secs(4);
/// For what may just as well be a slow step.
pub(crate) const LONG_SILENCE: Duration = Duration::from_secs(8);

/// A step that announces itself, and will end the line with its result.
static STEP: Rule = Rule::any(&[r"^[^a-zA-Z]*[a-zA-Z][a-z]+ing\b"]);
/// A count, dots or a bar.
static AT_WORK: Rule = Rule::any(&[r"\d ?%|\d/\d|(\.\.|…|[-=#.]{2}\W*)$"]);

/// What a command that does nothing is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Idle {
    /// An answer, a key or an edit, which nobody will give.
    AwaitsInput,
    /// Nothing: its tests have ended.
    OutlivesItsTests,
    /// Clients, on these TCP ports. It is healthy, and will not end by itself.
    Serves(Vec<u16>),
}

/// All that is known at one check.
pub(crate) struct Scene<'a> {
    pub intent: &'a Intent,
    pub stdin: Stdin,
    pub screen: &'a Screen,
    /// The last line, if it has not ended.
    pub unfinished: Option<&'a Line>,
    /// The two lines before it, newest first.
    pub earlier: Vec<&'a Line>,
    pub processes: Option<&'a Processes>,
    pub silence: Duration,
    pub redactor: &'a Redactor,
}

impl Scene<'_> {
    /// What the command waits for, and that in a sentence.
    pub fn idle(&self) -> Option<(Idle, String)> {
        // A person at a terminal sees all this, and can act on it.
        if self.stdin == Stdin::Terminal || self.silence < SILENCE {
            return None;
        }
        if self.processes.is_some_and(|processes| !processes.are_idle()) {
            return None;
        }
        self.after_summary()
            .or_else(|| self.serving(self.processes?))
            .or_else(|| self.blocked_on_input(self.processes?))
            .or_else(|| self.shows_a_wait())
    }

    fn after_summary(&self) -> Option<(Idle, String)> {
        let shape = &self.intent.shape;
        if self.silence < LONG_SILENCE || shape.failures_are_its_product || shape.tests_again {
            return None;
        }
        let runner_is_alive = self.processes.is_some_and(|it| it.has(Role::TestRunner));
        let may_be_a_later_step =
            shape.has_steps_after_tests || self.processes.is_some_and(Processes::any_sleeps);
        if may_be_a_later_step && !runner_is_alive {
            return None;
        }
        let lines = self.screen.last_lines();
        let is_totals = |line: &String| output::shape(line) == LineShape::Totals;
        let after = &lines[lines.iter().rposition(is_totals)? + 1..];
        let tests = lines.iter().map(String::as_str).collect::<Tally>().tests()?;
        let closes = |line: &String| {
            use LineShape::{Blank, Noise, Summary};
            line.len() <= "OK".len() || matches!(output::shape(line), Blank | Noise | Summary)
        };
        // What a script prints after the totals may announce its next step.
        let is_the_end = !after.iter().any(|line| output::begins_a_step(line))
            && (runner_is_alive || shape.ends_with_a_runner || after.iter().all(closes));
        let reason = format!(
            "Its tests have ended, with {} passed and {} failed, but {} s later it has not. \
             It may be watching for changes, or a test may have left something open.",
            tests.passed,
            tests.failed,
            self.silence.as_secs()
        );
        (is_the_end && tests.ran() > 0).then_some((Idle::OutlivesItsTests, reason))
    }

    fn serving(&self, processes: &Processes) -> Option<(Idle, String)> {
        let listeners: Vec<&Process> =
            processes.all.iter().filter(|it| !it.activity.ports.is_empty()).collect();
        let mut ports: Vec<u16> =
            listeners.iter().flat_map(|it| &it.activity.ports).copied().collect();
        ports.sort_unstable();
        ports.dedup();

        let (shape, aim) = (&self.intent.shape, self.intent.aim);
        let has_other_work = shape.runs_tests
            || shape.produces
            || processes.has(Role::TestRunner)
            || aim == Aim::Test && !shape.serves;
        let is_known = |it: &Process| it.role == Some(Role::Server);
        let calls_it = |it: &Process| it.activity.peer_ports.iter().any(|to| ports.contains(to));
        let belongs = |process: &Process| {
            let line = || listeners.iter().filter(|it| processes.are_in_line(it, process));
            // A reloader sleeps between its looks at the files, and shares its parent's socket.
            let shares_a_socket = processes.parent(process).is_some_and(|parent| {
                process.activity.ports.iter().any(|port| parent.activity.ports.contains(port))
            });
            is_known(process)
                || line().any(|it| is_known(it))
                || line().next().is_some()
                    && !calls_it(process)
                    && (!process.is(Doing::Sleeping) || shares_a_socket)
        };
        if ports.is_empty() || has_other_work || !processes.all.iter().all(belongs) {
            return None;
        }
        let numbers: Vec<String> = ports.iter().map(u16::to_string).collect();
        let noun = if ports.len() == 1 { "port" } else { "ports" };
        let reason = format!("It is idle, and listens on {noun} {}.", numbers.join(", "));
        Some((Idle::Serves(ports), reason))
    }

    fn blocked_on_input(&self, processes: &Processes) -> Option<(Idle, String)> {
        let needs_a_person = |process: &&Process| match process.role {
            // Such a program may wait on a window of its own.
            Some(Role::Editor | Role::Pager) if !process.is(Doing::ReadingInput) => {
                process.activity.peer_ports.is_empty()
                    && processes.all.iter().all(|it| processes.are_in_line(it, process))
            }
            Some(Role::Editor) => true,
            _ => process.is(Doing::ReadingInput) && !processes.has_children(process),
        };
        let process = processes.all.iter().find(needs_a_person)?;
        if processes.any_sleeps() {
            return None;
        }
        let name = self.redactor.clean(&text_core::phrase::one_line(process.program()));
        let reason = match (process.role, self.unfinished) {
            (Some(Role::Editor), _) => format!("It is waiting in an editor, {name}"),
            (Some(Role::Pager), _) => format!("It is waiting in a pager, {name}"),
            (_, Some(line)) => format!(
                "It is waiting for input: it printed \"{}\", and {name} is reading",
                line.text.trim()
            ),
            _ => format!("It is waiting for input: {name} is reading"),
        };
        Some((Idle::AwaitsInput, format!("{reason}, with nobody at the keyboard.")))
    }

    fn shows_a_wait(&self) -> Option<(Idle, String)> {
        if self.processes.is_some_and(Processes::any_sleeps) {
            return None;
        }
        let can_read = self.stdin == Stdin::OpenPipe && !self.intent.shape.answers_itself;
        let question = self.unfinished.filter(|line| {
            can_read && self.silence_for_a_question(line).is_some_and(|it| self.silence >= it)
        });
        let deed = match question {
            _ if self.screen.is_alternate => "took over the screen".to_owned(),
            Some(line) => format!("printed \"{}\"", line.text.trim()),
            None if can_read && self.has_drawn_a_question() => "drew a question".to_owned(),
            None if can_read && self.shows_a_menu() => "hid the cursor".to_owned(),
            None => return None,
        };
        let seconds = self.silence.as_secs();
        let reason = format!(
            "It seems to be waiting for input: it {deed} and then printed nothing for {seconds} s."
        );
        Some((Idle::AwaitsInput, reason))
    }

    /// A library that draws its prompt keeps empty lines below it, and pads the last up to the cursor.
    fn has_drawn_a_question(&self) -> bool {
        let lines = self.screen.last_lines();
        let last = lines.iter().rfind(|line| !line.trim().is_empty());
        self.silence >= LONG_SILENCE
            && self.screen.ends_in_padding()
            && last.is_some_and(|line| line.contains(['?', '？']))
    }

    /// A spinner, a progress bar or a test runner hides the cursor too.
    fn shows_a_menu(&self) -> bool {
        const MIN_LINES: usize = 3;
        if !self.screen.hides_cursor || self.silence < LONG_SILENCE || self.intent.shape.runs_tests
        {
            return false;
        }
        let mut lines = self.screen.last_lines();
        lines.retain(|line| !line.trim().is_empty());
        let shows_work = |line: &String| STEP.is_match(line) || AT_WORK.is_match(line.trim_end());
        lines.len() >= MIN_LINES && !lines.last().is_some_and(shows_work)
    }

    /// How long a silence after the unfinished `line` takes it for a question, if any does.
    fn silence_for_a_question(&self, line: &Line) -> Option<Duration> {
        // A question mark, the answers to choose from, a default, or an interpreter's prompt.
        static QUESTION: Rule = Rule::any(&[
            r"(\?|？)( |$|:)|^(\?|¿)",
            r"[\[(] ?\w+ ?(/ ?\w+ ?)+[\])]|: ?[\[(][^\])]*[\])]$|[\])] ?:$",
            r"(^|[^-=])>$|^\(\w+\+*\)$|=[>#]$|[$#]$",
        ]);
        static KEY: Rule = Rule::any(&[r"(?i)\b(press|hit)\b"]);

        let text = line.text.trim();
        let is_marks = output::has_pass_mark(text) || output::failed_tests(text).is_some();
        let is_at_work = AT_WORK.is_match(text) && !text.contains('?');
        if KEY.is_match(text) || QUESTION.is_match(text) && !is_marks && !is_at_work {
            return Some(SILENCE);
        }
        let is_label = STEP.is_match(text) || self.continues_a_row_of_labels();
        (text.ends_with([':', '：']) && !is_label).then_some(LONG_SILENCE)
    }

    /// The lines before were each left open for a while, and then ended with a result.
    fn continues_a_row_of_labels(&self) -> bool {
        let is_label = |line: &&Line| line.began < line.at && line.text.contains(": ");
        !self.earlier.is_empty() && self.earlier.iter().all(is_label)
    }
}
