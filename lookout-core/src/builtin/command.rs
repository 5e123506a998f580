//! What kind of command it is, by the table of tools and never by a file's name. The reading errs
//! towards not understanding.

use text_core::shell::{self, Rounds, SimpleCommand, Target};
use text_core::tools::{self, Role, Task};

/// The options with which a program makes its own failures.
const PROVOKING: &[&str] = &["--chaos", "--fuzz", "--inject", "-fuzz", "-max_total_time"];
const ANSWERS_YES: &[&str] =
    &["-y", "--yes", "--assume-yes", "--non-interactive", "--noninteractive"];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Shape {
    /// A log reader, a fuzzer, a probe, a load test or a linter.
    pub failures_are_its_product: bool,
    /// A filter, a redirection or a quiet flag may drop the successes.
    pub hides_output: bool,
    pub serves: bool,
    /// It runs again on each change, so its failures follow somebody's edits.
    pub watches: bool,
    /// A watcher, or a script with a plan for failure or with steps that a stop would skip.
    pub is_open_ended: bool,
    /// A loop that waits for one success.
    pub retries: bool,
    /// How often that loop, or a tool with a retry flag, tries.
    pub attempts: Option<u64>,
    /// A flag, a pipe or a file answers its questions.
    pub answers_itself: bool,
    /// A loop over files or lines, which runs one program for each.
    pub walks_items: bool,
    /// Each round of a loop has several steps or addresses, of which one may fail alone.
    pub has_several_parts: bool,
    /// It runs a program again, in another way, if that has failed.
    pub has_fallback: bool,
    /// It has a store's client, which goes on to the next statement after an error.
    pub runs_statements: bool,
    /// With a runner of the table, or a task such as `npm test`.
    pub runs_tests: bool,
    /// With a runner of the table.
    pub has_runner: bool,
    /// One that is known to show its passes, as a script of the project's own may not.
    pub shows_passes: bool,
    /// Its last step is a runner that does nothing after its totals.
    pub ends_with_a_runner: bool,
    pub has_steps_after_tests: bool,
    /// It runs tests more than once.
    pub tests_again: bool,
    /// The one file that it gives to a runner.
    pub test_file: Option<String>,
    /// All its work is done by known tools that make or move things.
    pub produces: bool,
    /// Such a tool that prints a line for each item that succeeds.
    pub shows_each_item: bool,
    /// The same, or by known clients, which may as well be probing.
    pub may_produce: bool,
}

impl Shape {
    pub fn of(command: &str) -> Self {
        let Ok(mut all) = shell::commands(command) else {
            return Self { is_open_ended: true, answers_itself: true, ..Self::default() };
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
        let lists = all.iter().any(|it| tools::role(it) == Some(Role::Lister));
        let only_looks = (lists || !work.is_empty())
            && work.iter().all(|it| reads(it) || tools::role(it) == Some(Role::Checker));
        let retries = all.iter().any(waits_for_success);

        let testing: Vec<&SimpleCommand> =
            work.iter().copied().filter(|it| runs_tests(it)).collect();
        let last_step = all.iter().rfind(|it| is_work(it) && !reads(it) || it.program() == "sleep");
        let serves = any(|it| tools::role(it) == Some(Role::Server));
        let watches = any(tools::watches);

        Self {
            failures_are_its_product: any(finds_faults) || only_looks,
            hides_output: all.iter().any(hides_output),
            serves,
            watches,
            is_open_ended: watches
                || all.iter().any(|it| it.on_branch)
                || any(plans_for_failure)
                || sets_up_failures(command)
                || has_later_steps(&work),
            retries,
            attempts: all.iter().find_map(if retries { looped_attempts } else { flagged_attempts }),
            walks_items: matches!(work[..], [only] if rounds(only) == Some(Rounds::Items)),
            has_several_parts: work.iter().filter(|it| it.in_loop.is_some() && !reads(it)).count()
                > 1
                || any(|it| it.args().iter().filter(|word| word.starts_with("http")).count() > 1),
            has_fallback: work
                .windows(2)
                .any(|it| it[1].on_branch && it[0].program() == it[1].program()),
            runs_statements: any(|it| tools::role(it) == Some(Role::Client)),
            answers_itself: any(|it| has_any(it, ANSWERS_YES))
                || work.iter().any(|it| it.stream(0) != Target::Inherited(0) && !reads(it)),
            runs_tests: !testing.is_empty(),
            has_runner: any(is_runner),
            shows_passes: any(is_known_runner),
            ends_with_a_runner: last_step.is_some_and(ends_with_its_totals),
            has_steps_after_tests: match testing.last() {
                Some(_) => last_step.is_some_and(|it| !runs_tests(it)),
                None => work.iter().filter(|it| !reads(it)).count() > 1,
            },
            tests_again: testing.len() > 1 || testing.iter().any(|it| it.in_loop.is_some()),
            test_file: only_test_file(&work),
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

fn is_runner(command: &SimpleCommand) -> bool {
    tools::role(command) == Some(Role::TestRunner)
}

/// The likes of Maven, tox and make go on to other steps.
fn ends_with_its_totals(command: &SimpleCommand) -> bool {
    const GO_ON: [&str; 7] = ["gradle", "gradlew", "mvn", "mvnw", "nox", "sbt", "tox"];
    let runs_tasks = tools::of(command).is_some_and(|tool| tool.runs_tasks);
    runs_tests(command) && !runs_tasks && !GO_ON.contains(&command.program())
}

/// The file that a runner or an interpreter is given, if it is given no other file or folder.
fn only_test_file(work: &[&SimpleCommand]) -> Option<String> {
    const INTERPRETERS: [&str; 3] = ["node", "perl", "ruby"];
    let [.., command] = work else { return None };
    let paths: Vec<&String> = command
        .args()
        .iter()
        .filter(|it| !it.starts_with('-') && it.contains(['.', '/']))
        .collect();
    let [path] = paths[..] else { return None };
    let name = path.split("::").next()?.rsplit('/').next()?;
    let is_a_file = name.split_once('.').is_some_and(|(stem, _)| !stem.is_empty())
        && !path.contains(['*', '$']);
    let is_last = command.args().iter().rfind(|it| !it.starts_with('-')) == Some(path);
    let is_a_setting = command.args().windows(2).any(|it| {
        it[1] == *path && it[0].starts_with("--") && !matches!(&*it[0], "--test" | "--verbose")
            || it[1] == *path && it[0] == "-c"
    });
    let takes_tests = is_runner(command) || INTERPRETERS.contains(&command.program());
    (takes_tests && is_a_file && is_last && !is_a_setting).then(|| path.clone())
}

fn runs_tests(command: &SimpleCommand) -> bool {
    is_runner(command) || matches!(tools::task(command), Some(Task::Test | Task::Check))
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
    // A compiler's errors are not wanted, unless it is there to report them as they come.
    let watches = command.args().iter().any(|word| word == "-w" || tools::asks_to_watch(word));
    let by_role = tools::of(command).is_some_and(|tool| {
        tool.role == Role::Prober || tool.role == Role::Checker && (!tool.checks_types || watches)
    });
    by_role || tools::task(command) == Some(Task::Lint) || has_any(command, PROVOKING)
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

fn plans_for_failure(command: &SimpleCommand) -> bool {
    const WANT_EVERY_FAILURE: [&str; 6] =
        ["--continue-on", "--expect", "--junit", "--maxfail", "--no-fail-fast", "--runxfail"];
    let wants_them = |word: &String| WANT_EVERY_FAILURE.iter().any(|it| word.starts_with(it));
    command.program() == "trap" || command.args().iter().any(wants_them)
}

/// By a variable such as `EXPECT_OUTAGE`. The parser drops assignments.
fn sets_up_failures(command: &str) -> bool {
    let variables = command.split_whitespace().filter_map(|word| word.split_once('='));
    let mut names = variables.map(|(name, _)| name);
    names.any(|name| ["CHAOS", "EXPECT", "INJECT", "REPRO"].iter().any(|it| name.contains(it)))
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
