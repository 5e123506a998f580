//! Whether a failure is the code's fault. Words about the environment count in an error that was
//! raised or in a tool's own message; never in an assertion, a diff, source or a test's name.

use std::sync::LazyLock;

use host_core::Exit;
use regex::Regex;

use super::block::{Block, Class};
use super::found::Found;
use super::regex;

/// How near the end a stray line must be to explain the exit.
const LAST_WORDS: usize = 12;

/// Whose fault a failure is. Only [`Code`](Self::Code) sends the agent back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// Where a line stands, which decides how much evidence it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    /// A tool's own message.
    Tool,
    /// A test's report. Projects raise their own "permission denied", so it takes the system's words.
    Test,
    /// A complaint about a place in the source, which may quote anything.
    Source,
}

const EXHAUSTION: &[&str] = &[
    r"(?i)no space left on device|disk quota exceeded|cannot allocate memory|too many open files",
    r"\bE(NOSPC|NOMEM|DQUOT|MFILE|NFILE)\b|(heap|runtime:|ERROR:) out of memory|OutOfMemoryError",
    r"memory allocation of \d+ bytes failed|signal: (9|killed)|\bSIGKILL\b|Killed signal terminated",
];

/// What only the system or a well-known library says.
const SYSTEM: &[&str] = &[
    r"\bE(ACCES|PERM|ROFS|CONNREFUSED|CONNRESET|AI_AGAIN|NOTFOUND|ADDRINUSE|ADDRNOTAVAIL|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b",
    r"(?i)connection (refused|reset by peer|timed out)|address already in use|network is unreachable|no route to host",
    r"(?i)name or service not known|failure in name resolution|(could not|couldn't|unable to) resolve (host|proxy)|could not translate host name",
    r"(?i)no such host|nodename nor servname|read-only file system|exec format error|text file busy|dial (tcp|udp|unix) ",
    r"(?i)certificate[ _]verify[ _]failed|self.signed certificate|unable to get local issuer|x509: ",
    r"(?i)(cannot|can't|could not|couldn't|failed to|unable to) connect to |port \d+ is (already )?in use|password authentication failed",
    r"\[Errno (1|13|30)\]|os error (1|13|30)\b|kind: (PermissionDenied|ConnectionRefused|AddrInUse)|(/\S*|bind|socket): (permission denied|operation not permitted)",
    r"\b(UnknownHost|Bind|Connect)Exception|ServerSelection(Timeout)?Error|NewConnectionError",
    r"error while loading shared libraries|cannot open shared object file|GLIBC(XX)?_[\d.]+' not found|NODE_MODULE_VERSION",
    r"\bspawn(Sync)? [^./]\S* ENOENT|executable file not found in|Executable doesn't exist|(?i:could not find (chrom|a valid docker))",
];

/// What says that a tool could not do its job.
const TOOL: &[&str] = &[
    r"(?i)permission denied|operation not permitted|bad interpreter|^\s*(Killed|Terminated)$|\d Killed\b",
    r"(?i)missing script|ERR_PNPM_NO_SCRIPT|command \S+ not found|script not found|couldn't find a (script|package\.json)|could not read package\.json",
    r"No rule to make target \S+\.\s|No targets specified and no makefile",
    r"(?i)no test(s| files?| suites?)( were)? (found|to run)|^\W*no tests ran|unrecognized arguments: --",
    r"ERESOLVE|ENOTCACHED|EBADENGINE|(?i:unsupported (engine|environment))|npm (error|ERR!) (network|code E40[13])|node_modules (is )?missing",
    r"(?i)network (error|failure)|offline mode|--offline\b|failed to (download|fetch|update registry)|could not (transfer|resolve) (artifact|all files)|GOPROXY=off",
    r"linker \S+ not found|pkg-config|cannot find -l|(?i:toolchain .*(not installed|not available)|target may not be installed|rustup could not choose)",
    r"requires (go|rustc|Python|Node(\.js)?|a different Python)\b|is not installed|JAVA_HOME|UnsupportedClassVersionError|(invalid target release|release version \d+ not supported)",
    r"(?i)(could not|unable to|failed to) (acquire|get|obtain) (the )?lock|dubious ownership|resource temporarily unavailable",
];

const MISSING_COMMAND: &[&str] = &[
    r"(?i)command not found|^\S*sh: (line )?(\d+: )?\S+: (not found|No such file)|is not recognized as an internal",
    r"^(\S*env|g?make(\[\d+\])?): \S+: No such file or directory|no such (sub)?command|Failed to spawn: ",
    r"python[\d.]*: No module named|npx canceled due to missing|could not determine executable",
    r"Cannot find module '\S*node_modules/[^']*'($|[^ ]| [^i])",
    r"(No module named|Cannot find (module|package)) '(_?pytest\w*|mypy|ruff|coverage|setuptools|jest|ts-jest|vitest|mocha|typescript|ts-node|tsx|eslint|@eslint/js)[/']",
];

static EXHAUSTED: LazyLock<Regex> = LazyLock::new(|| regex(EXHAUSTION));
static MISSING: LazyLock<Regex> = LazyLock::new(|| regex(MISSING_COMMAND));
static BY_SYSTEM: LazyLock<Regex> = LazyLock::new(|| regex(&[EXHAUSTION, SYSTEM].concat()));
static BY_TOOL: LazyLock<Regex> = LazyLock::new(|| regex(&[TOOL, MISSING_COMMAND].concat()));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(&[r#"'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’"#]));
/// Errors whose message is the program's data.
static ABOUT_DATA: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r"\b(Key|Name|Attribute|Reference|Syntax|Value)Error\b|undefined: "]));

pub(super) fn is_exhaustion(line: &str) -> bool {
    EXHAUSTED.is_match(line)
}

pub(super) fn is_environmental(line: &str, setting: Setting) -> bool {
    let evident = match setting {
        Setting::Tool => BY_SYSTEM.is_match(line) || BY_TOOL.is_match(line),
        Setting::Test => BY_SYSTEM.is_match(line),
        Setting::Source => {
            BY_SYSTEM.is_match(line) && BY_SYSTEM.is_match(&QUOTED.replace_all(line, ""))
        }
    };
    evident && !ABOUT_DATA.is_match(line)
}

pub(super) fn judge(found: &Found, command: &str, exit: Exit) -> Kind {
    let status = exit.shell_status();
    if status == 124 {
        return Kind::Timeout;
    }
    if found.exhausted.is_some() {
        return Kind::Environment;
    }
    let failures = found.failures();
    let excused = |block: &&&Block| block.environmental && !block.asserts;
    let (environmental, others): (Vec<&&Block>, Vec<_>) = failures.iter().partition(excused);
    // One thing that the agent can surely mend is reason enough to send it back.
    if others.iter().any(|block| block.asserts || block.located) {
        return Kind::Code;
    }
    // A dead service also breaks the teardown, so not every error has to name it.
    let unexplained = others.iter().filter(|block| block.class != Class::Diagnostic).count();
    let last_words =
        || found.last_loose.iter().rev().take(LAST_WORDS).filter(|it| it.environmental);
    let evidence = environmental.len() + usize::from(unexplained == 0) * last_words().count();
    let mut lines =
        environmental.iter().flat_map(|it| &it.lines).chain(last_words().map(|it| &it.line));
    let outweighs = evidence > 0 && evidence >= unexplained;
    match status {
        127 => Kind::MissingCommand,
        _ if outweighs && lines.any(|line| MISSING.is_match(&line.text)) => Kind::MissingCommand,
        _ if outweighs => Kind::Environment,
        // Not executable, or ended from outside: by a hang-up, Ctrl+C, SIGKILL or SIGTERM.
        126 | 129 | 130 | 137 | 143 => Kind::Environment,
        5 if failures.is_empty() && command.contains("pytest") => Kind::Environment,
        _ => Kind::Code,
    }
}
