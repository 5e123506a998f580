//! What an error says is wrong outside the command.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

use crate::rule::{compile, compile_set};

/// Something outside a command that keeps it from working.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A password, token or key is rejected.
    Credential,
    /// A program is not installed.
    Program,
    /// A library, a toolchain or a package is missing or does not fit.
    Dependency,
    /// Something has not been set up, such as a script, a variable or a table.
    Setting,
    /// A runner has found no test.
    NoTests,
    /// The disk, the memory or the file descriptors have run out.
    Exhausted,
    /// A file or a port may not be used.
    Access,
    /// A certificate is not accepted.
    Certificate,
    /// A service or the network cannot be reached.
    Unreachable,
    /// A port is taken.
    PortInUse,
    /// Something is locked, overloaded or slow.
    Busy,
}

/// Who can have written the words, and so how much they prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wording {
    /// The system or a runtime, in a form that programs do not use for errors of their own.
    System,
    /// A library may, and so may the project.
    Plain,
    /// A tool that cannot do its job. Anywhere else, the words mean nothing.
    Tool,
    /// Anyone may, for many reasons. They point to the cause only together with other evidence.
    Hint,
}

/// Words in a line that point to a cause.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sign {
    /// What they point to.
    pub cause: Cause,
    /// How much they prove.
    pub wording: Wording,
    row: usize,
}

impl Sign {
    /// Whether `other`, such as a line of source, holds the same kind of words.
    pub fn is_in(self, other: &str) -> bool {
        static EACH: LazyLock<Vec<std::sync::OnceLock<Regex>>> =
            LazyLock::new(|| PHRASES.iter().map(|_| Default::default()).collect());
        EACH[self.row].get_or_init(|| compile(PHRASES[self.row].2)).is_match(other.as_bytes())
    }
}

/// Every sign in `line`.
pub fn causes(line: &str) -> impl Iterator<Item = Sign> + use<> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| compile_set(PHRASES.iter().map(|row| row.2)));
    let rows = SET.matches(line.as_bytes()).into_iter();
    rows.map(|row| Sign { cause: PHRASES[row].0, wording: PHRASES[row].1, row })
}

use Cause::*;
use Wording::{Hint, Plain, System, Tool};

/// Each pattern with a line that it matches.
#[rustfmt::skip]
const PHRASES: &[(Cause, Wording, &str, &str)] = &[
    (Credential, Plain, r"password authentication failed", r#"FATAL: password authentication failed for user "app""#),
    (Credential, Tool, r"npm (error|ERR!) code E40[13]", "npm error code E401"),
    (Credential, Hint, r"(?i)unauthori[sz]ed|unauthenticated|not authori[sz]ed|\bnoauth\b|wrongpass|\be401\b|eneedauth", "NOAUTH Authentication required."),
    (Credential, Hint, r#"(?i)(error|status|code|http(/[.\d]+)?|->|returned|got|response|failed|rejected)["':= (]{1,4}401\b|: 401 [a-z]|\b401: "#, "The requested URL returned error: 401"),
    (Credential, Hint, r"(?i)(authentication|auth|login|logon) (has )?(failed|failure|required|error|incorrect|rejected|denied)", "530 Login incorrect."),
    (Credential, Hint, r"(?i)(invalid|bad|expired|revoked|incorrect|wrong)[ _-]?((access|api|auth|client|bearer)?[ _-]?(token|credential|password|username)|(access|api)[ _-]?key)", "Bad credentials"),
    (Credential, Hint, r"(?i)(token|key|credentials?|session|password)[ _](is |has |was |have |are )?(been )?(invalid|expired|revoked|rejected)|invalid_(auth|grant|client)", "The token has been revoked"),
    (Credential, Hint, r"(?i)(unable to locate|no valid|missing) credentials|could not read (username|password)|no (public|secret) key", "Unable to locate credentials"),
    (Credential, Hint, r"Permission denied \(publickey|Access denied for user|SignatureDoesNotMatch|bad decrypt", "git@example.com: Permission denied (publickey)."),

    (Program, System, r"\bspawn(Sync)? [^./]\S* ENOENT", "Error: spawn psql ENOENT"),
    (Program, System, r"executable file not found in", r#"exec: "gcc": executable file not found in $PATH"#),
    (Program, System, r"No CMAKE_\w+_COMPILER could be found", "No CMAKE_CXX_COMPILER could be found."),
    (Program, Plain, r"Executable doesn't exist|(?i:could not find (chrom|a valid docker))", "Could not find Chrome (ver. 131)"),
    (Program, Tool, r"(?i)command not found|is not recognized as an internal", "bash: line 1: mypy: command not found"),
    (Program, Tool, r"^\S*sh: (line )?(\d+: )?\S+: (not found|No such file)", "sh: 1: tsc: not found"),
    (Program, Tool, r"^(\S*env|g?make(\[\d+\])?): \S+: No such file or directory", "make: cc: No such file or directory"),
    (Program, Tool, r"no such (sub)?command|Failed to spawn: ", "error: no such command: `nextest`"),
    (Program, Tool, r"python[\d.]*: No module named", "/usr/bin/python3: No module named pytest"),
    (Program, Tool, r"npx canceled due to missing|could not determine executable", "npm error could not determine executable to run"),
    (Program, Tool, r"Cannot find module '\S*node_modules/[^']*'($|[^ ]| [^i])", "Cannot find module '/app/node_modules/.bin/jest'"),
    (Program, Tool, r"No module named '(_?pytest\w*|mypy|ruff|coverage|setuptools)'", "No module named 'pytest_cov'"),
    (Program, Tool, r"Cannot find (module|package) '(jest|ts-jest|vitest|mocha|typescript|ts-node|tsx|eslint|@eslint/js)[/']", "Cannot find package 'vitest'"),

    (Dependency, System, r"error while loading shared libraries|cannot open shared object file", "libpq.so.5: cannot open shared object file"),
    (Dependency, System, r"GLIBC(XX)?_[\d.]+' not found|NODE_MODULE_VERSION|(?i:exec format error)", "version `GLIBC_2.38' not found"),
    (Dependency, System, r"PDOException: could not find driver", "PDOException: could not find driver"),
    (Dependency, Tool, r"ERESOLVE|ENOTCACHED|EBAD(DEV)?ENGINE|(?i:unsupported (engine|environment))", "npm error code ERESOLVE"),
    (Dependency, Tool, r"node_modules (is )?missing|is not installed", "Local package.json exists, but node_modules missing"),
    (Dependency, Tool, r"linker \S+ not found|pkg-config|cannot find -l|bad interpreter", "error: linker `cc` not found"),
    (Dependency, Tool, r"(?i)toolchain .*not available|target may not be installed|rustup could not choose", "the target may not be installed"),
    (Dependency, Tool, r"requires (go|rustc|Python|Node(\.js)?|a different Python)\b", "go.mod requires go >= 1.99"),
    (Dependency, Tool, r"supports only Elixir|Your Ruby version is |requires? a PHP version", "it supports only Elixir ~> 1.15"),
    (Dependency, Tool, r"JAVA_HOME|UnsupportedClassVersionError|invalid target release|release version \d+ not supported", "release version 21 not supported"),
    (Dependency, Tool, r"Could not find (gem |.* in locally installed gems)|Run `bundle install`", "Run `bundle install` to install missing gems."),
    (Dependency, Tool, r"Unchecked dependencies for environment|Could not find Hex", "Unchecked dependencies for environment test:"),
    (Dependency, Tool, r"Failed opening required '\S*vendor/autoload\.php", "Failed opening required '/app/vendor/autoload.php'"),
    (Dependency, Tool, r"error (NETSDK1045|NU1301)|You must install or update \.NET", "You must install or update .NET to run this application."),
    (Dependency, Hint, r#"No module named |Cannot find (module|package) ['"][^./]|cannot load such file|Failed to resolve import "[^.]"#, "No module named 'requests'"),
    (Dependency, Hint, r"(?i)(cannot|can't|could not|unable to) (find|resolve|load) (module|package|crate) \W?\w|can't locate \S+\.pm", "Can't locate JSON.pm in @INC"),
    (Dependency, Hint, r"ClassNotFoundException|NoClassDefFoundError|UnsatisfiedLinkError|(?i:(class|module) \S+ not found)|Failed opening required", "module 'lfs' not found:"),
    (Dependency, Hint, r"\.h(pp)?(: No such file|' file not found)|cannot find -l|Library not loaded|could not find driver|No suitable driver", "fatal error: zlib.h: No such file or directory"),

    (Setting, Tool, r"(?i)missing script|ERR_PNPM_NO_SCRIPT|command \S+ not found|script not found", r#"npm error Missing script: "test""#),
    (Setting, Tool, r"(?i)couldn't find a (script|package\.json)|could not read package\.json", "Could not read package.json"),
    (Setting, Tool, r"No rule to make target \S+\.\s|No targets specified and no makefile", "make: *** No rule to make target 'test'.  Stop."),
    (NoTests, Tool, r"(?i)no test(s| files?| suites?| modules?)( were)? (found|to run)|^\W*no tests ran", "No tests found, exiting with code 1"),
    (Setting, Tool, r"unrecognized arguments: --|dubious ownership", "pytest: error: unrecognized arguments: --cov"),
    (Setting, Hint, r#"(?i)\w+_\w+['"`]? (is )?(not set|unset|must be set)|unbound variable|missing (required )?env"#, "DATABASE_URL is not set"),
    (Setting, Hint, r"(?i)environment variable.{0,60}(not set|not found|missing|required|not defined)", "Environment variable not found: PORT"),
    (Setting, Hint, r"(?i)(database|role|bucket|relation) \S+ does not exist|unknown database|nosuchbucket|no such (table|column)", "no such table: orders"),

    (Exhausted, System, r"\bE(NOSPC|NOMEM|DQUOT|MFILE|NFILE)\b|\[Errno (12|24|28|122)\]|os error (12|24|28|122)\b", "OSError: [Errno 28] No space left on device"),
    (Exhausted, System, r"(heap|runtime:|ERROR:) out of memory|OutOfMemoryError|memory allocation of \d+ bytes failed", "JavaScript heap out of memory"),
    (Exhausted, System, r"signal: (9|killed)|Killed signal terminated", "process didn't exit successfully (signal: 9, SIGKILL: kill)"),
    (Exhausted, System, r"(/\S*|IOException): (?i:no space left on device|too many open files)", "write /var/out: no space left on device"),
    (Exhausted, Plain, r"(?i)no space left on device|disk quota exceeded|cannot allocate memory|too many open files|\bSIGKILL\b", "cp: No space left on device"),
    (Exhausted, Tool, r"^\s*(Killed|Terminated)$|\d Killed\b", "Killed"),
    (Exhausted, Hint, r"(?i)no space left|disk (is )?full|disk quota|insufficient storage", "database or disk is full"),

    (Access, System, r"\bE(ACCES|PERM|ROFS)\b|\[Errno (1|13|30)\]|os error (1|13|30)\b|kind: PermissionDenied", "EACCES: permission denied, mkdir '/app'"),
    (Access, System, r"(/\S*|bind|socket): (permission denied|operation not permitted|read-only file system)", "open /etc/app: permission denied"),
    (Access, Plain, r"(?i)read-only file system|text file busy", "touch: Read-only file system"),
    (Access, Tool, r"(?i)permission denied|operation not permitted", "sh: 1: ./run: Permission denied"),
    (Access, Hint, r"(?i)(creat|writ|mkdir).*(permission denied|eacces)|read-?only (file system|database)", "cannot create regular file 'a': Permission denied"),
    (Access, Hint, r#"(?i)payment required|accessdenied|403:? forbidden|(error|status|code|http)["':= (]{1,4}403\b"#, "ERROR 403: Forbidden."),

    (Certificate, System, r"CERTIFICATE_VERIFY_FAILED|x509: |PKIX path", "x509: certificate signed by unknown authority"),
    (Certificate, Plain, r"(?i)certificate verify failed|self.signed certificate|unable to get local issuer", "self-signed certificate in chain"),
    (Certificate, Hint, r"(?i)certificate( verif| has expired| problem|.{0,80}is not trusted)|host key verification failed", "Host key verification failed."),

    (Unreachable, System, r"\bE(CONNREFUSED|CONNRESET|AI_AGAIN|NOTFOUND|ADDRNOTAVAIL|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b", "connect ECONNREFUSED ::1:6379"),
    (Unreachable, System, r"\[Errno (-[23]|6[01]|99|10[14]|11[013])\]|os error (6[01]|10[14]|11[013])\b|kind: ConnectionRefused", "[Errno 111] Connection refused"),
    (Unreachable, System, r"dial (tcp|udp|unix) |:(econnrefused|nxdomain)\b", "dial tcp 127.0.0.1:5432: connect: connection refused"),
    (Unreachable, System, r"\b(UnknownHost|Connect|NoRouteToHost)Exception|SocketException \(\d+\)", "java.net.ConnectException: Connection refused"),
    (Unreachable, System, r"ServerSelection(Timeout)?Error|NewConnectionError|connection to server (at|on socket) ", r#"connection to server at "db", port 5432 failed"#),
    (Unreachable, System, r"SQLSTATE\[\w+\] \[(2002|7)\]|\w\(\): .*(Connection refused|getaddrinfo)", "SQLSTATE[HY000] [2002] Connection refused"),
    (Unreachable, Plain, r"(?i)connection (refused|reset by peer|timed out)|network is unreachable|no route to host", "Error 111 connecting to redis. Connection refused."),
    (Unreachable, Plain, r"(?i)name or service not known|failure in name resolution|no such host|nodename nor servname", "Temporary failure in name resolution"),
    (Unreachable, Plain, r"(?i)(could not|couldn't|unable to) (resolve (host|proxy)|translate host name)", "Could not resolve host: db.example"),
    (Unreachable, Plain, r"(?i)(cannot|can't|could not|couldn't|failed to|unable to) connect to ", "Can't connect to MySQL server"),
    (Unreachable, Tool, r"(?i)network (error|failure)|offline mode|--offline\b|GOPROXY=off|npm (error|ERR!) network", "you're using offline mode (--offline)"),
    (Unreachable, Tool, r"(?i)failed to (download|fetch|update registry)|could not (transfer|resolve) (artifact|all files)", "Could not transfer artifact junit:junit"),
    (Unreachable, Hint, r"(?i)connection.?refused|(could not|couldn't|cannot|can't|unable to|failed to) (connect|reach)|fetch failed|no response|unreachable", "localhost:5432 - no response"),
    (Unreachable, Hint, r"(?i)not (yet |be )?(ready|up|available|reachable|responding|running)", "The database is not ready"),

    (PortInUse, System, r"\bEADDRINUSE\b|\[Errno (48|98)\]|os error (48|98)\b|kind: AddrInUse|BindException|bind: address already in use", "listen EADDRINUSE"),
    (PortInUse, Plain, r"(?i)address already in use|port \d+ is (already )?in use", "Port 5173 is already in use"),

    (Busy, Tool, r"(?i)(could not|unable to|failed to) (acquire|get|obtain) (the )?lock|resource temporarily unavailable", "could not acquire lock"),
    (Busy, Hint, r"(?i)timed ?out|timeout (while|exceeded|expired)|connection (reset|broken|aborted)", "Read timed out."),
    (Busy, Hint, r"(?i)too many (requests|connections)|rate.?limit|throttl|unavailable|bad gateway|\b(is locked|busy)\b", "database is locked"),
    (Busy, Hint, r#"(?i)(error|status|code|http)["':= (]{1,4}(429|50[0234])\b"#, "HTTP 503"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_phrase_matches_its_example() {
        for (row, (_, _, pattern, example)) in PHRASES.iter().enumerate() {
            assert!(causes(example).any(|sign| sign.row == row), "{pattern} on {example}");
        }
    }
}
