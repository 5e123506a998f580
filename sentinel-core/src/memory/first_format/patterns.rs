//! The patterns of version 1.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

const EXAMINED_BYTES: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Blank,
    Noise,
    Running,
    Pass,
    Section,
    Summary,
    Captured,
    Log,
    Test,
    Warning,
    Diagnostic,
    Listed,
    Complaint,
    Assertion,
    Raised,
    Traceback,
    Cause,
    Value,
    Arrow,
    Frame,
    File,
    Marked,
    Label,
    Source,
    Note,
    Detail,
    Other,
}

#[rustfmt::skip]
const SHAPES: &[(Shape, &[&str])] = &[
    (Shape::Section, &[
        r"^={3,} (FAILURES|ERRORS|short test summary info|test session starts|PASSES) =+$",
        r"^\s*(⎯+ .* ⎯+|[Ff]ailures:|Failed examples:|✖ failing tests:|Summary of all failing tests)$",
        r"^(# [^\s:]+( \[\S+\])?|\s+\.\.\.|FAIL|\s*Results:|\*{5,} Module .*)$",
    ]),
    (Shape::Noise, &[
        r"^[\s\-=_*~^|⎯─━│·.:+>╭╰┌└#]*(\[\d+/\d+\]⎯*)?$",
        r"^E\s*(\?.*|Use -v+ to get.*|Full diff:|Omitting \d+ identical.*)?$",
        r"^\s*(duration_ms|type|failureType|operator|stack|generatedMessage|diff|exitCode|signal):( |$)",
        r"^\s*(error|expected|actual): [|>]-?$",
        r"^\s*(code: 'ERR_(ASSERTION|TEST_FAILURE)'|name: '\w*Error')",
        r"^\s*([-+] (Expected|Received)(\s+[-+] \d+)?|\+ (actual|expected) - (actual|expected)|@@ .* @@.*)$",
        r"^\s*(note: run with `RUST_BACKTRACE|note: Some details are omitted|stack backtrace:|goroutine \d+ \[)",
        r"^(For more information about|Some errors have detailed|Node\.js v\d|TAP version|1\.\.\d+$)",
        r"^(During handling of the above|The above exception was the direct|Hint: make sure your test)",
        r"^\s+(Compiling|Checking|Finished|Running|Downloading|Downloaded|Doc-tests|Fresh|Blocking) \S",
        r"^(running \d+ tests?$|> \S+@\S+ \S+|> Task |(platform|rootdir:|cachedir:|configfile:|plugins:|collected|collecting) )",
        r"^(npm (error|ERR!)( A complete log.*)?$|npm (warn|WARN|notice) |make(\[\d+\])?: (Entering|Leaving))",
        r"^\s*(\S+ )?[.sxXFE]+\s+(\[\s*\d+%\]|\d+/\d+)$|^[.FEsx]{3,}$",
        r"^\s*(# Subtest: |# (tests|suites|pass|ok|cancelled|skipped|todo|duration_ms) |ℹ (tests|suites|pass|cancelled|skipped|todo|duration_ms) )",
        r"^\s*(Snapshots:|Time:|Start at |Duration |Ran all test suites|\.\.\. \d+ (more|lines))",
        r"potentially fixable with|^<frozen |^\s*(at <Jasmine>|Stack:|Message:|stderr:|stdout:|Require stack:)$|^E\s+(\^+|Full diff:.*)$",
        r"^\[INFO\]|^\[ERROR\]\s*($|-> |To see the full|Re-run Maven|For more info|\[Help|Please refer|See )",
    ]),
    (Shape::Running, &[r"^=== (RUN|CONT|NAME|PAUSE)\s", r"^\[ RUN +\]"]),
    (Shape::Assertion, &[r"^E\s+(assert |AssertionError|Failed: )"]),
    (Shape::Raised, &[r"^E\s+[\w.]*(Error|Exception|Exit|Warning|Timeout|error)\b", r"^E   [a-z][\w.]*\.[A-Z]\w+: "]),
    (Shape::Value, &[r"^E\s+([-+] |At index|.* != |(Left|Right) contains|Extra items|(Expected|Obtained|Actual|Regex|Input)\b)"]),
    (Shape::Detail, &[r"^E\s"]),
    (Shape::Marked, &[r"^\s*>\s*\d+\s*[|│:]", r"^>\s{3,}\S"]),
    (Shape::Label, &[r"^\s*[|│·]\s[\s|_]*(\^+|-{2,}|~+)[\^~-]* \S", r"^\s*\^-*\^? SC\d+"]),
    (Shape::Source, &[r"^\s*\d*\s*[|│]( |$|_)", r"^\s*\d+\|"]),
    (Shape::Pass, &[
        r"^\s*(ok\b|[✓✔√○↓﹣] |--- (PASS|SKIP)|PASS(ED)?\b|SKIP(PED)?\b|XFAIL\b|\(pass\)|\[ +OK \]|\[ +PASSED +\]|Passed \S|\?\s+\S+\s+\[no test)",
        r"(\.\.\.+ ?(ok|ignored|skipped|Passed)\b.{0,40}| (PASSED|SKIPPED|XFAIL)\b[^:]{0,40})$",
        r"^\s*not ok\b.*# (?i:todo|skip)",
        r"^test result: ok",
    ]),
    (Shape::Captured, &[
        r"^-+ (Captured|live log) .* -+$",
        r"^=+ (warnings summary|slowest .*|tests coverage) =+$",
        r"^\s*(console\.(log|error|warn|info|debug|trace)( \S+:\d+)?|● Console)$",
        r"^std(out|err) \| ",
    ]),
    (Shape::Summary, &[
        r"^(FAIL\t|FAILED \(|test result: |Found \d+ errors?|Ran \d+ tests?|exit status \d|Result: FAIL|Errors  Files|FAILURES!)",
        r"^\s*(Tests?( Files| Suites)?:?\s+\d|Test Summary|Summary \[|[✖×] \d+ problems?|[#ℹ] fail\s|ELIFECYCLE|Cancelling due)",
        r"^[=!\s]*\d+ (failed|passed|passing|failing|pending|errors?|warnings?|specs?|examples?|runs|tests?|problems?|FAILED TESTS?)(,|$| in | \(| (failed|passed|generated|and)\b)",
        r"^!+ .* !+$|^=+ .* in [\d.]+s.* =+$",
        r"^error: (could not compile|aborting due|(doc)?test (run )?failed|\d+ targets? failed|build failed|script .* exited)",
        r"^warning: (build failed|.* generated \d+ warning)",
        r"^(g?make(\[\d+\])?: (\*\*\* \[|Target .* not remade)|ninja: build stopped|collect2: error: ld returned|cc1\w*: (all|some) warnings|compilation terminated)",
        r"^(npm (error|ERR!) (Lifecycle|code \d|path|workspace|location|command)|error Command failed|BUILD FAILED|FAILURE: Build failed)",
        r"^(\[ERROR\] )?(Tests run: |Failures: *$|Errors: *$|COMPILATION ERROR)|^\[ERROR\] Failed to execute goal .*(test failures|Compilation failure)",
        r"^# Looks like you failed|^\[ +FAILED +\] \d+ tests?|^\s*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL",
    ]),
    (Shape::Test, &[
        r"^\s*(not ok\b|--- FAIL: |[●✖✗✘×✕❌⨯] |\(fail\) |\[ +FAILED +\] |\[FAIL(ED)?\] |#\s+Failed test|Failed \S+ \[)",
        r"^(---- .* stdout ----|_+ \S*[^\s_].* _+|(FAIL|ERROR): \S+ \(.*|ERROR \S+\.py(::.*| - .*)?|(Failure|Error):)$",
        r"^\s*(FAIL(ED)?:?|SIG(SEGV|ABRT)|TIMEOUT) +\S",
        r"^\s*\d+\) \S",
        r"(\.\.\.+ ?(\*+)?(FAIL(ED)?|ERROR|Failed)\b.{0,30}| (FAILED|ERROR)\s+\[\s*\d+%\]|\S FAILED( \(.*\))?|<<< (FAILURE|ERROR)!|\*\*\* FAILED \*\*\*)$",
    ]),
    (Shape::Log, &[
        r"^\W{0,2}(\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d:\d\d:\d\d)",
        r"^\s*\[?(TRACE|DEBUG|INFO|WARN|debug|info)\b[\]:\s]",
        r"^(ERROR|WARNING|CRITICAL)(:[\w.]+:\S| {2,}[\w.]+:)",
        r#"\blevel=\w+|^\{.*"level":"#,
    ]),
    (Shape::Raised, &[r"^WARNING: DATA RACE"]),
    (Shape::Warning, &[
        r"^\s*(\[WARNING\]|(warning|Warning|WARNING)(\[.*\])?:|w: |⚠)|^  ! \S",
        r"^\s*<path>(:\d+){1,2}:?\s+(- )?(warning|\w*Warning)\b",
        r"^\s*<path>\(\d+,\d+\): warning\b",
        r"^\s+\d+:\d+\s+(warning|⚠)\s",
        r"^\(node:\d+\) |^<path>:\d+:\d+: [CRW]\d{4}: ",
    ]),
    (Shape::Note, &[
        r"^\s*(= )?(note|help|hint|info|Hint):",
        r"^\s*<path>(:\d+){1,2}:?\s+(- )?(note|information|info)\b",
    ]),
    (Shape::Arrow, &[r"^\s*(-->|╭─+\[?|┌─|,-\[) ?\S+:\d+"]),
    (Shape::Frame, &[
        r"^\s*(#\s+)?(at|from|❯|›|Error Trace:|location:|test at|in) .*[\w>)](:\d+|:line \d+| line \d+)",
        r"^\s*(at .*\((native|<anonymous>|Native Method|Unknown Source|index \d+)\)|at <anonymous>|#\d+ +0x.*|\d+: +\S.*::.*)$",
        r#"^\s*File ".*", line \d+"#,
        r"^\s*(# )?<path>(:\d+){1,2}(:\s*(in .*|\w*(Error|Exception)|Failed|Skipped)?| \+0x\w+)?$",
        r"^\s+([^:]*\()?(file:|node:)?[^\s()]+:\d+:\d+\)?$",
        r"^(In file included from |<path>: In (function|member|instantiation|substitution)|<path>:\d+:\d+: +(recursively )?required (from|by))",
    ]),
    (Shape::Diagnostic, &[
        r"^\s*(\[(ERROR|error)\] |e: |vet: |ERROR in )?<path>(:\d+(:\d+)?[:\s]|\(\d+(,\d+)*\): |:\[\d+(,\d+)?\] |: line \d+)\s*\S",
        r"^(\S+: )?(<path>:)?(\(\S+\)|\d+): (undefined reference|multiple definition)",
        r"^(Makefile:\d+: |In \S+ line \d+:$|Diff in \S+|CMake Error|<path>: (error|SyntaxError)\b)",
    ]),
    (Shape::Listed, &[r"^\s+(Line )?\d+:\d+:?\s+\S", r"^\s+Line \d+: "]),
    (Shape::Assertion, &[
        r"^\s*(Uncaught )?[\w.$:]*(Assertion(Failed)?(Error|Exception)|ComparisonFailure|ExpectationFailed)",
        r"^\s*((error|Error): )?(expect\(.*\)\.|assertion\b.*failed|Assert\.\w+\(\) Failure|Failed asserting|Failure/Error:)",
        r"\bAssertion .* failed",
    ]),
    (Shape::Traceback, &[r"^\s*Traceback( \(most recent call last\))?:$"]),
    (Shape::Cause, &[r"^\s*(Caused by|\[cause\]|\* What went wrong):"]),
    (Shape::Raised, &[
        r"^\s*(# )?(Uncaught |Unhandled \w+ |PHP |thrown: )?([\w$]+(\.|::|\\))*\w*(Error|Exception)( \[\w+\])?(: |:$|$| \{)",
        r"^([a-z_]\w*\.)+([A-Z]\w+|error|gaierror): ",
        r"^\s*(panic: |thread .* (panicked|has overflowed)|Exception in thread|fatal error: [a-z ]+$|\*\* \(\w+)",
        r"^(==\d+==\s*ERROR|FATAL ERROR|Fatal (Python )?error|PHP (Fatal|Parse) error|.{0,60}(Segmentation fault|core dumped)|terminate called)",
    ]),
    (Shape::Complaint, &[
        r"^\s*(\S+: )?((fatal )?error|ERROR|fatal|FATAL)( ?\[[\w/-]+\]| [A-Z]+\d+)?: ",
        r"^\s*(\[(ERROR|error|FATAL)\]|npm (error|ERR!)|ERR_PNPM\w+|ERROR|error|g?make(\[\d+\])?: \*\*\*) +\S",
        r"^[A-Z]{1,5}\d{3,4} \S",
    ]),
    (Shape::Value, &[
        r"^\s*(#\s*)?(?i:expected|expecting|received|actual|got|want(ed)?|have|left|right|but was|but got|found|required|value of|which is|symbol|obtained)\b",
        r"^\s*(#\s*)?([-+]{1,2} ?[^\s+-]|[-+]\s+\S|[<>] \S)",
        r"^\s*(Error:\s{2,}|Messages:|Error Message:)",
    ]),
    (Shape::File, &[r"^\s*<path>:?$"]),
];

static SET: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SHAPES.iter().map(|(_, it)| either(it))).expect("the built-in patterns are valid")
});

static RUNNER_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[r"^[@\w./-]+[: ](test|build|lint|typecheck|type-check|check)[\w:-]*:( |$)"])
});

static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"node_modules|\bnode:|\(internal/|<anonymous>\)?$|\(native\)|<frozen |<string>|\bext:",
        r"-packages/|/lib/python\d|/rustc/|\.cargo/(registry|git)|\.rustup/|/library/(std|core|alloc|test)/",
        r"/src/(runtime|testing|reflect|internal|sync|net)/[\w/]+\.(go|s):|/pkg/mod/|_testmain\.go",
        r"/usr/(include|lib|share)/|/gems/|/vendor/|sysdeps/|libsanitizer|libc\.so",
        r"at (java|jdk|sun|kotlin|scala|junit|org\.(junit|opentest4j|apache|gradle|testng|assertj|hamcrest)|System|Xunit|NUnit)\.",
        r"^\s*\d+: +\S.*::|\[0x\w+\]$|\(\S+\+0x\w+\)$|\.\./csu/|Native Method|Unknown Source|\(index \d+\)",
    ])
});

pub(super) fn examined(line: &str) -> &str {
    let line = line[..line.floor_char_boundary(EXAMINED_BYTES)].trim_end();
    let line = line.trim_start_matches('\u{feff}');
    RUNNER_PREFIX.find(line).map_or(line, |prefix| &line[prefix.end()..])
}

pub(super) fn shape(line: &str) -> Shape {
    if line.is_empty() {
        return Shape::Blank;
    }
    SET.matches(line).iter().next().map_or(Shape::Other, |row| SHAPES[row].0)
}

pub(super) fn is_foreign(frame: &str) -> bool {
    FOREIGN.is_match(frame)
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub(super) static COMPARES: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"(?i)\b(expect(ed|ing)?|want(ed|s)?|got|assert\w*|should|mismatch|not equal|differs?)\b",
    ])
});

pub(super) static ALARMING: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"(?i)\b(errors?|fail(s|ed|ures?)?|fatal|cannot|can't|could ?n[o']t|unable|invalid|missing|denied|refused)\b",
        r"(?i)\b(not (found|defined|ok)|no such|undefined|unexpected|mismatch|killed|abort(ed)?|timed out|would reformat)\b",
    ])
});

const EXHAUSTION: &[&str] = &[
    r"(?i)no space left on device|disk quota exceeded|cannot allocate memory|too many open files",
    r"\bE(NOSPC|NOMEM|DQUOT|MFILE|NFILE)\b|(heap|runtime:|ERROR:) out of memory|OutOfMemoryError",
    r"memory allocation of \d+ bytes failed|signal: (9|killed)|\bSIGKILL\b|Killed signal terminated",
];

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

pub(super) static BY_SYSTEM: LazyLock<Regex> =
    LazyLock::new(|| regex(&[EXHAUSTION, SYSTEM].concat()));
pub(super) static BY_TOOL: LazyLock<Regex> =
    LazyLock::new(|| regex(&[TOOL, MISSING_COMMAND].concat()));
pub(super) static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r#"'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’"#]));
pub(super) static ABOUT_DATA: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r"\b(Key|Name|Attribute|Reference|Syntax|Value)Error\b|undefined: "]));

pub(super) static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"\d{4}-\d\d-\d\d[T ][\d:.,]+Z?|\b0x[0-9a-fA-F]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"(/private)?(/tmp|/var/folders)/\S+",
        r"(:\d+)+\b|\(\d+(,\d+)*\)|:\[\d+(,\d+)?\]|\b[Ll]ine \d+",
        r"[(\[]?\s*\b\d+(\.\d+)? ?(ms|s|sec|µs)\b[)\]]?|\[\s*\d+%\]|\(\s*\d+/\d+\)",
        r"^\s*(not ok \d+|\d+\)|\d+:\d+|==\d+==|✖ \d+)|^_+|_+$",
    ])
});

pub(super) static GO_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(&[r"^\s*(created by .*|[\w./*()\[\]-]+\((\{?0x.*|\.\.\.)?\))$"]));

pub(super) static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(&[
        r"^\W*((not ok|FAIL(ED)?|ERROR|test)\b|fail[\])]|\d+\))?\W*([\d.]+s\]\s*(\(.*?\))?|\d+ -)?\s*",
        r"\s+(\.\.\.|---|- |FAILED|ERROR|\(|\[\s*[\d.]+ ?m?s|[\d.]+ ?m?s$).*",
    ])
});

fn regex(alternatives: &[&str]) -> Regex {
    Regex::new(&either(alternatives)).expect("a built-in pattern is valid")
}

fn either(alternatives: &[&str]) -> String {
    format!("(?:{})", alternatives.join(")|(?:"))
        .replace("<path>", r#"(?:[A-Z]:|file:)?[^\s:()\[\]'"]*\.[A-Za-z][\w+]{0,9}"#)
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\d", "[0-9]")
}
