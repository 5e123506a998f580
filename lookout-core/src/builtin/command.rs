//! What kind of command it is. The reading errs towards not understanding.

use text_core::Rule;
use text_core::shell::{self, Rounds, SimpleCommand, Target};
use text_core::tools::{self, Role, Task};

const ANSWERS_YES: &[&str] =
    &["-y", "--yes", "--assume-yes", "--non-interactive", "--noninteractive"];

#[derive(Debug, Default)]
pub(super) struct Shape {
    /// A log reader, a fuzzer, a probe, a load test or a linter.
    pub failures_are_its_product: bool,
    /// A filter, a redirection or a quiet flag may drop the successes.
    pub hides_output: bool,
    /// A server, a watcher, or a script with a plan for failure or with steps that a stop would skip.
    pub is_open_ended: bool,
    /// A loop that waits for one success.
    pub retries: bool,
    /// How often that loop, or a tool with a retry flag, tries.
    pub attempts: Option<u64>,
    /// Something in it supplies standard input.
    pub feeds_input: bool,
    /// A loop over files or lines, in which each round is another item.
    pub walks_items: bool,
    /// A flag answers its questions.
    pub assumes_yes: bool,
    pub runs_tests: bool,
    /// One that is known to show its passes, as a script of the project's own may not.
    pub has_known_runner: bool,
    /// All its work is done by known tools that make or move things.
    pub produces: bool,
    /// Such a tool that prints a line for each item that succeeds.
    pub shows_each_item: bool,
    /// The same, or by known clients, which may as well be probing.
    pub may_produce: bool,
}

impl Shape {
    pub fn of(command: &str) -> Self {
        static SPEAKS_OF_TESTS: Rule =
            Rule::any(&[r"(?i)(^|[^a-z])(tests?|specs?|suite)([^a-z]|$)"]);
        // The parser drops assignments.
        static SETS_UP_FAILURES: Rule =
            Rule::any(&[r"(?i)(chaos|expect|inject|negative|repro)\w*="]);

        let Ok(mut all) = shell::commands(command) else {
            return Self { is_open_ended: true, feeds_input: true, ..Self::default() };
        };
        all.retain(|it| !is_substituted(it));
        let work: Vec<&SimpleCommand> = all.iter().filter(|it| is_work(it)).collect();
        let any = |holds: fn(&SimpleCommand) -> bool| work.iter().any(|it| holds(it));
        let all_but_readers = |holds: &dyn Fn(&SimpleCommand) -> bool| {
            any(|it| !reads(it)) && work.iter().all(|it| reads(it) || holds(it))
        };
        // The file that a loop reads its lines from reaches every command in the loop.
        let reads_lines = all.iter().any(|it| it.program() == "read");
        let produces = |it: &SimpleCommand| produces(it) || loads_a_file(it) && !reads_lines;
        let only_looks = !work.is_empty()
            && work.iter().all(|it| reads(it) || tools::role(it) == Some(Role::Checker));
        let retries = all.iter().any(waits_for_success);

        Self {
            failures_are_its_product: any(finds_faults) || only_looks,
            hides_output: all.iter().any(hides_output),
            is_open_ended: all.iter().any(|it| it.on_branch)
                || any(is_open_ended)
                || SETS_UP_FAILURES.is_match(command)
                || has_later_steps(&work),
            retries,
            attempts: all.iter().find_map(if retries { looped_attempts } else { flagged_attempts }),
            walks_items: all.iter().any(|it| rounds(it) == Some(Rounds::Items)),
            assumes_yes: any(|it| has_any(it, ANSWERS_YES)),
            feeds_input: all.iter().any(|it| it.stream(0) != Target::Inherited(0)),
            runs_tests: any(runs_tests) || SPEAKS_OF_TESTS.is_match(command),
            has_known_runner: any(is_known_runner),
            may_produce: all_but_readers(&|it| produces(it) || is_client(it)),
            shows_each_item: any(shows_each_item),
            produces: all_but_readers(&produces),
        }
    }
}

fn has_any(command: &SimpleCommand, options: &[&str]) -> bool {
    let name = |word: &String| word.split('=').next().is_some_and(|it| options.contains(&it));
    command.args().iter().any(name)
}

/// Whether it only supplies a value, as in `$(cat hosts)`.
fn is_substituted(command: &SimpleCommand) -> bool {
    command.redirections.iter().any(|it| it.target == Target::Captured)
}

fn is_work(command: &SimpleCommand) -> bool {
    !matches!(tools::role(command), Some(Role::Glue | Role::Lister))
}

fn waits_for_success(command: &SimpleCommand) -> bool {
    rounds(command) == Some(Rounds::Conditional)
        || ["break", "exit", "return"].contains(&command.program())
}

fn rounds(command: &SimpleCommand) -> Option<Rounds> {
    command.in_loop.map(|it| it.rounds)
}

/// Whether its name or an argument says so. A quoted phrase is data.
fn is_named(command: &SimpleCommand, words: &Rule) -> bool {
    command.words.iter().any(|word| !word.contains(char::is_whitespace) && words.is_match(word))
}

fn runs_tests(command: &SimpleCommand) -> bool {
    tools::role(command) == Some(Role::TestRunner)
        || matches!(tools::task(command), Some(Task::Test | Task::Check))
}

fn is_known_runner(command: &SimpleCommand) -> bool {
    runs_tests(command) && tools::of(command).is_none_or(|tool| tool.shows_successes)
}

fn shows_each_item(command: &SimpleCommand) -> bool {
    tools::of(command).is_some_and(|tool| tool.role == Role::Uploader && tool.shows_successes)
        && !has_any(command, &["-q", "--quiet"])
}

fn reads(command: &SimpleCommand) -> bool {
    matches!(tools::role(command), Some(Role::Reader | Role::Pager))
        // Many tools have such a subcommand.
        || has_any(command, &["logs"]) && tools::of(command).is_none_or(|_| is_client(command))
}

fn finds_faults(command: &SimpleCommand) -> bool {
    static NAME: Rule = Rule::any(&[r"(?i)fuzz|mutant|mutat|inject|chaos|lint\b"]);
    // A compiler's errors are not wanted, unless it is there to report them as they come.
    let watches = command.args().iter().any(|word| word == "-w" || tools::asks_to_watch(word));
    let by_role = tools::of(command).is_some_and(|tool| {
        tool.role == Role::Prober || tool.role == Role::Checker && (!tool.checks_types || watches)
    });
    by_role || is_named(command, &NAME)
}

fn hides_output(command: &SimpleCommand) -> bool {
    const QUIET: &[&str] =
        &["--errors-only", "--failures", "--hide-passed", "--only-show-errors", "--quiet-pass"];
    let filters = command.stream(0) == Target::Pipe
        && command.stream(1) != Target::Pipe
        && (reads(command) || tools::role(command) == Some(Role::Lister));
    filters
        || matches!(command.stream(1), Target::Written(_) | Target::Closed)
        || has_any(command, QUIET)
}

fn is_open_ended(command: &SimpleCommand) -> bool {
    static NAME: Rule = Rule::any(&[
        r"(?i)^trap$|watch|\b(serve|server|daemon|worker|dev)($|\.)",
        r"(?i)expect|negative|repro|\b(rollback|cleanup|teardown|uninstall|destroy)",
        r"^--(no-fail-fast|continue-on|maxfail|junit|runxfail)",
    ]);
    tools::role(command) == Some(Role::Server) || is_named(command, &NAME)
}

/// Whether work follows that would run even after a failure, as in `git stash; pytest; git stash pop`.
fn has_later_steps(work: &[&SimpleCommand]) -> bool {
    // If only the last step runs tests, then it is the one whose tests fail.
    let failing = work.iter().find(|it| is_known_runner(it)).or(work.first());
    failing.zip(work.last()).is_some_and(|(failing, last)| last.statement > failing.statement)
}

fn produces(command: &SimpleCommand) -> bool {
    let Some(tool) = tools::of(command) else { return false };
    match tool.role {
        // What it throws away, it has only asked for.
        _ if has_any(command, &["/dev/null", "--spider"]) => false,
        Role::Builder if tool.runs_tasks => {
            tools::task(command) == Some(Task::Build) || has_any(command, &["-k"])
        }
        Role::Builder | Role::Downloader | Role::Installer | Role::Uploader | Role::Writer => true,
        _ => false,
    }
}

fn loads_a_file(command: &SimpleCommand) -> bool {
    tools::role(command) == Some(Role::Client) && matches!(command.stream(0), Target::Read(_))
}

fn is_client(command: &SimpleCommand) -> bool {
    matches!(
        tools::role(command),
        Some(Role::Builder | Role::Client | Role::Containers | Role::Remote)
    )
}

/// The bound of the loop around it, or of a test such as `[ $n -lt 5 ]`.
fn looped_attempts(command: &SimpleCommand) -> Option<u64> {
    match rounds(command)? {
        Rounds::Counted(count) => Some(count),
        _ => number_after(command, &["-lt", "-le", "-ge", "-gt"]),
    }
}

fn flagged_attempts(command: &SimpleCommand) -> Option<u64> {
    number_after(
        command,
        &[
            "--attempts",
            "--max-attempts",
            "--max-retries",
            "--max-tries",
            "--retries",
            "--retry",
            "--tries",
        ],
    )
}

fn number_after(command: &SimpleCommand, options: &[&str]) -> Option<u64> {
    let words = command.args().iter().flat_map(|word| word.splitn(2, '='));
    words.skip_while(|word| !options.contains(word)).nth(1)?.parse().ok()
}
