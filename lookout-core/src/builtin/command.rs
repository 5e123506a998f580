//! What kind of command it is. The reading is rough, so that no shell parser is needed, and it errs
//! towards not understanding.

use super::{first_number, rule};

/// Words that come before the program.
const LEADING: &[&str] = &[
    "do", "then", "else", "if", "until", "while", "!", "time", "sudo", "env", "exec", "nice",
    "timeout", "stdbuf", "xargs", "sh", "bash", "npx", "{",
];
/// Words of a script that do none of its work.
const GLUE: &[&str] = &[
    "for", "done", "fi", "}", "echo", "printf", "sleep", "cd", "read", "set", "export", "true",
    "mkdir", "tee", "test", "[", "seq", "ls", "find", "source", ".",
];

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
        let lower = command.to_lowercase();
        let script = rule!(r"\$\([^()]*\) | \$\(\([^()]*\)\) | \d?>&\d").replace_all(&lower, " ");
        // Quotes hold data, except for those around a shell's script.
        let script =
            rule!(r#"(?s)\b(?:ba|z|da)?sh_+(?:-\w+_+)*-\w*c_+['"](.*)['"]"#).replace(&script, "$1");
        let script = script.replace(r"'\''", "'");
        let script = rule!(r#""[^"]*"|'[^']*'"#).replace_all(&script, "text");
        let pipelines: Vec<Vec<String>> = rule!(r"&&|\|\||[;&\n()]")
            .split(&script)
            .map(|pipeline| pipeline.split('|').filter_map(invocation).collect())
            .collect();
        let work = || pipelines.iter().flatten();
        let ends_in_reader =
            |pipeline: &Vec<String>| pipeline.last().is_some_and(|last| reads(last));
        let only_reads = work().next().is_some() && work().all(|it| reads(it));
        let retries =
            rule!(r"\buntil\b | \bwhile_+(!|true|:) | \b(break|exit|return)\b").is_match(&script);

        let has_known_runner = is_known_runner(&lower);

        Self {
            failures_are_its_product: only_reads || work().any(|it| finds_faults(it)),
            hides_output: pipelines.iter().any(ends_in_reader)
                || rule!(
                    r"(^|[^2-])>
                    | --(only-show-errors|errors-only|failures|hide-passed|quiet-pass)"
                )
                .is_match(&script),
            is_open_ended: rule!(
                r"\|\| | \btrap\b | \bif\b | watch
                | \b(serve|server|daemon|worker|dev|nodemon)(_|$|\.) | expect | negative
                | chaos | repro | \b(rollback|cleanup|teardown|uninstall|destroy)
                | --(no-fail-fast|continue-on|maxfail|junit|runxfail)"
            )
            .is_match(&script)
                || has_later_steps(&script),
            retries,
            attempts: attempts(&lower, retries),
            walks_items: rule!(
                r"\bfor_\w+_in_[^;]*(\*|\$\((cat|ls|find)_) | \bwhile_(ifs=[^_]*_)?read\b"
            )
            .is_match(&lower),
            assumes_yes: rule!(r"_(-y|--yes|--assume-yes|--non-?interactive)\b").is_match(&script),
            feeds_input: script.contains(['|', '<']),
            runs_tests: has_known_runner
                || rule!(r"(^|[^a-z])(tests?|specs?|suite)([^a-z]|$)").is_match(&lower),
            has_known_runner,
            may_produce: work().any(|it| !reads(it))
                && work().all(|it| produces(it) || is_client(it) || reads(it)),
            shows_each_item: rule!(r"\b(aws_.*s3|gsutil|twine)_").is_match(&script)
                && !rule!(r"_(-q|--quiet)\b").is_match(&script),
            produces: work().any(|it| produces(it)) && work().all(|it| produces(it) || reads(it)),
        }
    }
}

fn is_known_runner(command: &str) -> bool {
    rule!(
        r"\b(pytest|unittest|ctest|vitest|nextest|jest|mocha|rspec|ava|tap|bats|prove|behave
        |cucumber|phpunit|tox|nox|nose2 | busted|jasmine|playwright|(npm|pnpm|yarn|bun|deno
        |go|cargo|dotnet|mix|rake|make)_(run_)?test|make_check)\b | --test\b"
    )
    .is_match(command)
}

/// Whether work follows that would run even after a failure, as in `git stash; pytest; git stash pop`.
fn has_later_steps(script: &str) -> bool {
    let mut steps = vec![String::new()];
    let mut open_loops = 0_usize;
    for statement in script.split([';', '\n']) {
        open_loops += rule!(r"(^|&&|\|)_*(for|while|until)_").find_iter(statement).count();
        open_loops = open_loops.saturating_sub(rule!(r"^_*done\b").is_match(statement).into());
        let continues = statement.trim_end().ends_with(['&', '|', '\\']);
        steps.last_mut().into_iter().for_each(|step| *step += &format!("{statement};"));
        steps.extend((open_loops == 0 && !continues).then(String::new));
    }
    steps.retain(|step| step.split([';', '&', '|', '(', ')']).any(|it| invocation(it).is_some()));
    // If only the last step runs tests, then it is the one whose tests fail.
    let first_runner = steps.iter().position(|step| is_known_runner(step));
    steps.len() > first_runner.unwrap_or(0) + 1
}

/// The program, without its folder, and its arguments.
fn invocation(text: &str) -> Option<String> {
    let leads = |word: &&str| {
        LEADING.contains(word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || *word == "{}"
    };
    let mut words = text.split_whitespace().skip_while(leads);
    let program = words.next()?.rsplit('/').next()?;
    (!GLUE.contains(&program) && !program.starts_with('<'))
        .then(|| [program].into_iter().chain(words).collect::<Vec<_>>().join(" "))
}

fn reads(invocation: &str) -> bool {
    rule!(
        r"^((z|bz|xz|zstd)?(cat|[ef]?grep|less)|rg|ag|tail|head|tac|sed|g?awk|jq|yq|cut|sort|uniq
        |strings|diff|pv|journalctl|dmesg)(_|$) | ^git_(.*_)?(log|show|diff|grep|blame)(_|$)
        | ^[\w-]+_(.*_)?(logs|--log|--log-failed)(_|$) | ^(gunzip|gzip|xz|unzip)_-d?[cp]"
    )
    .is_match(invocation)
}

fn finds_faults(invocation: &str) -> bool {
    rule!(
        r"fuzz | mutant | mutat | mutmut | inject | chaos | ^configure\b | ^git_bisect
        | ^nc_-\w*z | stryker | lint\b
        | ^(shellcheck|mypy|ruff|flake8|pyright|rubocop|wrk|ab|hey|k6|locust|siege|vegeta|nmap
        |cppcheck|clang-tidy|staticcheck|phpstan|psalm|bandit|semgrep|checkstyle|codespell)(_|$)
        | \bclippy\b | ^tsc_.*(--watch|-w)\b"
    )
    .is_match(invocation)
}

fn produces(invocation: &str) -> bool {
    rule!(
        r"^(cp|mv|scp|sftp|rsync|rclone|lftp|tar|zip|gzip|xz|zstd|dd|install|wget|ffmpeg|convert
        |magick|pandoc|twine|mosquitto\_pub | gcc|g\+\+|cc|clang|javac|ninja|pg\_dump
        |pg\_restore|mysqldump|mongoimport)(_|$) | ^make(_-\w+)*(_all|_install|_build)?$
        | ^make_(-\w+_)*-k_ | ^git_(.*_)?(push|pull|fetch|clone)(_|$)
        | ^(aws|gsutil|gcloud|az|mc|s3cmd)_.*\b(sync|cp|put|upload)\b
        | ^curl_.*(_-[a-z]*[to]_|--upload-file|--output|--data-binary_@)
        | ^(psql|mysql|sqlite3|redis-cli)_.*(_-f_|<|--pipe)
        | ^redis-cli_([^_$]+_)*(set|hset|[lr]push|[sxz]add|publish)_
        | ^(docker|podman|npm|pnpm|yarn|pip3?|cargo|gem|helm|kubectl)_(push|pull|publish|install|apply)(_|$)
        | ^(gpg|openssl)_.*(-d|--decrypt|--sign|-out)_"
    )
    .is_match(invocation)
}

fn is_client(invocation: &str) -> bool {
    rule!(
        r"^(curl|http|psql|mysql|mariadb|sqlite3|mongosh|redis-cli|ssh|git|gh|aws|gcloud|az
        |kubectl|helm|docker|openssl|gpg|make)(_|$)"
    )
    .is_match(invocation)
}

fn attempts(command: &str, in_retry_loop: bool) -> Option<u64> {
    let looped = rule!(
        r"\bseq_(?:\d+_)?(\d+) | \{\d+\.\.(\d+)\} | \bin_(?:\d+_)+(\d+)_?; | -(?:lt|le|ge|gt)_(\d+)"
    );
    let flagged = rule!(r"--(?:max-)?(?:tries|retry|retries|attempts)[_=](\d+)");
    first_number(if in_retry_loop { looped } else { flagged }, command)
}
