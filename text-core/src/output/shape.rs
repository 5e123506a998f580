//! What a line looks like on its own. What it means depends on the lines around it.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

use super::file_name;
use crate::Rule;
use crate::rule::{compile_set, either};
use crate::tools::{self, Prints};

/// Shapes show at the start of a line; a minified bundle need not be read to its end.
const EXAMINED_BYTES: usize = 600;

/// The kind of a line of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Nothing but spaces.
    Blank,
    /// A runner's counts of its tests.
    Totals,
    /// A title that ends whatever came before.
    Section,
    /// The name of a suite or a test, ahead of its results.
    Heading,
    /// Decoration, progress or boilerplate.
    Noise,
    /// A test begins, and what follows may belong to it.
    Running,
    /// A test has passed.
    Passed,
    /// A whole file or package has.
    GroupPassed,
    /// A test was skipped, or failed as it was expected to.
    Skipped,
    /// A test has failed.
    Failed,
    /// Any other line that sums up a run.
    Summary,
    /// What follows was printed by the code under test, or is advice.
    Captured,
    /// A record of a log.
    Log,
    /// A compiler's or a tool's warning.
    Warning,
    /// A compiler's or linter's complaint that begins with its place.
    Diagnostic,
    /// A complaint whose place is its file's name on an earlier line.
    Listed,
    /// A tool's own error, with no place on this line.
    Complaint,
    /// A failed assertion's headline.
    Assertion,
    /// An exception, panic or crash.
    Raised,
    /// A stack follows, with its innermost frame last.
    Traceback,
    /// The error behind an error.
    Cause,
    /// An expected or actual value, or a changed line of a diff.
    Value,
    /// The place of the complaint on the line before.
    Arrow,
    /// A stack frame, or a place on its own.
    Frame,
    /// A file's name on its own.
    File,
    /// The quoted source line at fault.
    Marked,
    /// Words under quoted source.
    Label,
    /// Other quoted source.
    Source,
    /// A compiler's note or hint.
    Note,
    /// A marked line of an error's message that is none of the above.
    Detail,
    /// None of these.
    Other,
}

enum Patterns {
    These(&'static [&'static str]),
    /// Those that the rows of the table of tools have.
    OfTools(fn(&Prints) -> &'static [&'static str]),
}
use Patterns::{OfTools, These};

/// The first row that matches decides.
#[rustfmt::skip]
const SHAPES: &[(Shape, Patterns)] = &[
    (Shape::Totals, OfTools(|prints| prints.totals)),
    (Shape::Heading, These(&[r"^\s*(# Subtest:|▶) \S"])),
    (Shape::Section, These(&[
        r"^={3,} (FAILURES|ERRORS|short test summary info|test session starts|PASSES) =+$",
        r"^\s*((⎯)+ .* (⎯)+|[Ff]ailures:|Failed examples:|✖ failing tests:|Summary of all failing tests)$",
        r"^(# [^\s:]+( \[\S+\])?|\s+\.\.\.|FAIL|\s*Results:|\*{5,} Module .*| (ERRORS|FAILURES))$",
        r"^There (was|were) \d+ (failures?|errors?):$|^\[[-=]{10}\]",
        r"^  \((Run Starting|Results|Screenshots|Video|Run Finished)\)$",
    ])),
    (Shape::Noise, These(&[
        r"^(?u:[\s\-=_*~^|⎯─━│·.:+>╭╰┌└#])*(\[\d+/\d+\](⎯)*)?$",
        r"^E\s*(\?.*|Use -v+ to get.*|Full diff:.*|Omitting \d+ identical.*|\^+)?$",
        r"^\s*(duration_ms|type|failureType|operator|stack|generatedMessage|diff|exitCode|signal):( |$)",
        r"^\s*(error|expected|actual): [|>]-?$",
        r"^\s*(code: 'ERR_(ASSERTION|TEST_FAILURE)'|name: '\w*Error')",
        r"^\s*([-+] (Expected|Received)(\s+[-+] \d+)?|\+ (actual|expected) - (actual|expected)|@@ .* @@.*)$",
        r"^\s*(note: run with `RUST_BACKTRACE|note: Some details are omitted|stack backtrace:|goroutine \d+ \[)",
        r"^(For more information about|Some errors have detailed|Node\.js v\d|TAP version|\s*1\.\.\d+$)",
        r"^(During handling of the above|The above exception was the direct|Hint: make sure your test)",
        r"^\s+(Compiling|Checking|Finished|Running|Downloading|Downloaded|Doc-tests|Fresh|Blocking) \S",
        r"^(running \d+ tests?$|> \S+@\S+ \S+|> Task |(platform|rootdir:|cachedir:|configfile:|plugins:|collected|collecting) )",
        r"^(npm (error|ERR!)( A complete log.*)?$|npm (warn|WARN|notice) |make(\[\d+\])?: (Entering|Leaving))",
        r"^\s*(\S+ )?[.sxXFE]+\s+(\[\s*\d+%\]|\d+/\d+)$|^([.FEsxS*]{3,}|[.FE]{1,2})$",
        r"^\s*(# (suites|ok|duration_ms) |ℹ (suites|duration_ms) )",
        r"^\s*(Snapshots:|Time:|Start at |Duration[ :]|Ran all test suites|\.\.\. \d+ (more|lines))",
        r"potentially fixable with|^<frozen |^\s*(at <Jasmine>|Stack:|Message:|stderr:|stdout:|Require stack:)$",
        r"^(rake aborted!|Command failed with status|Tasks: TOP|\(See full trace|Errors while running CTest|The following tests )",
        r"^\[INFO\]|^\[ERROR\]\s*($|-> |To see the full|Re-run Maven|For more info|\[Help|Please refer|See )",
        r"^(Loading:( |$)|Analyzing: \d+ targets? |\[[\d,]+ / [\d,]+\] |There were tests whose specified size)",
        r"^Test Suite '.*' (started|passed) at |^\S+\.swift:\d+: .* : Test skipped",
        r"^-+ generated xml file: |^Loaded suite \S+$|^Started$|^\S+:\d+:\w+:PASS$",
    ])),
    (Shape::Running, These(&[r"^=== (RUN|CONT|NAME|PAUSE)\s", r"^\[ RUN +\]", r"^Test Case '.*' started"])),
    (Shape::Assertion, These(&[r"^E\s+(assert |AssertionError|Failed: )"])),
    (Shape::Raised, These(&[r"^E\s+[\w.]*(Error|Exception|Exit|Warning|Timeout|error)\b", r"^E   [a-z][\w.]*\.[A-Z]\w+: "])),
    (Shape::Value, These(&[r"^E\s+([-+] |At index|.* != |(Left|Right) contains|Extra items|(Expected|Obtained|Actual|Regex|Input)\b)"])),
    (Shape::Detail, These(&[r"^E\s", r"^\[info\] {3,}[^\s-]"])),
    (Shape::Marked, These(&[r"^\s*=?>\s*\d+\s*(\||│|:)", r"^>\s{3,}\S"])),
    (Shape::Label, These(&[r"^\s*(\||│|·)\s[\s|_]*(\^+|-{2,}|~+)[\^~-]* \S", r"^\s*\^-*\^? SC\d+"])),
    (Shape::Source, These(&[r"^\s*\d*\s*(\||│)( |$|_)", r"^\s*\d+\|", r"^ {3,}\d+:( {2,}\S|\s*$| (\}|end\b))"])),
    (Shape::Skipped, OfTools(|prints| prints.skipped)),
    (Shape::GroupPassed, OfTools(|prints| prints.group_passed)),
    (Shape::Passed, OfTools(|prints| prints.passed)),
    (Shape::Captured, These(&[
        r"^-+ (Captured|live log) .* -+$",
        r"^=+ (warnings summary|slowest .*|tests coverage) =+$",
        r"^[-_]+ coverage: .* [-_]+$",
        r"^\s*(console\.(log|error|warn|info|debug|trace)( \S+:\d+)?|● Console)$",
        r"^std(out|err) \| ",
        r"^Pending:( \(.*\))?$",
        r"^(There (was|were) )?\d+ (skipped|incomplete|risky|tests? triggered) .*:$",
    ])),
    (Shape::Summary, These(&[
        r"^(FAIL\t|FAILED \(|Found \d+ errors?|Ran \d+ tests?|exit status \d|Result: FAIL|Errors  Files|FAILURES!|ERRORS!)",
        r"^\s*(Tests?( Files| Suites)?:?\s+\d|Test Summary|Summary \[|(✖|×) \d+ problems?|ELIFECYCLE|Cancelling due|test result: )",
        r"^[=!\s]*\d+ (failed|passed|passing|failing|pending|errors?|warnings?|specs?|examples?|runs|tests?|problems?|FAILED TESTS?)(,|$| in | \(| (failed|passed|generated|and)\b)",
        r"^!+ .* !+$|^=+ .* in [\d.]+s.* =+$",
        r"^error: (could not compile|aborting due|(doc)?[Tt]est (run )?failed|\d+ targets? failed|build failed|script .* exited)",
        r"^warning: (build failed|.* generated \d+ warning)",
        r"^(g?make(\[\d+\])?: (\*\*\* \[|Target .* not remade)|ninja: build stopped|collect2: error: ld returned|cc1\w*: (all|some) warnings|compilation terminated)",
        r"^(npm (error|ERR!) (Lifecycle|code \d|path|workspace|location|command)|error Command failed|BUILD FAILED|FAILURE: Build failed)",
        r"^(\[ERROR\] )?(Tests run: |Failures: *$|Errors: *$|COMPILATION ERROR)|^\[ERROR\] Failed to execute goal .*(test failures|Compilation failure)",
        r"^# Looks like you failed|^\s*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|^Finished in [\d.]+|^assertions: \d",
        r"^\S+: exit \d+ \([\d.]+ seconds\) |^  \S+: FAIL code \d+ \(|^  evaluation failed :\(",
        r"^error: (while executing test '.*', )?the following (test|build) command failed|^\S+/(test|build) .*--seed[= ]0x",
        r"^Test (Case|Suite) '.*' failed (at |\()|^\s+Executed \d+ tests?, with ",
        r"^\[(info|error|success)\] (\*\*\* \d+ TESTS? FAILED|Failed tests:$|\t[\w.]+$|Total time: |\(.*\) sbt\.TestsFailedException)",
        r"^\s*✖ +\d+ of \d+ failed \(\d+%\)",
        r"^INFO: Build completed, \d+ tests? FAILED",
        r"^\S+ transitive failure$|^\s*\+- run \S+ \d+/\d+ passed",
    ])),
    (Shape::Failed, OfTools(|prints| prints.failed)),
    (Shape::Failed, These(&[r"^\s*\[FAIL(ED)?\] "])),
    (Shape::Passed, These(&[r"^\s*\[?PASS(ED)?\b"])),
    (Shape::Log, These(&[
        r"^\W{0,2}(\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d:\d\d:\d\d)",
        r"^\s*\[?(TRACE|DEBUG|INFO|WARN|debug|info)\b[\]:\s]",
        r"^(ERROR|WARNING|CRITICAL)(:[\w.]+:\S| {2,}[\w.]+:)",
        r#"\blevel=\w+|^\{.*"level":"#,
    ])),
    (Shape::Raised, These(&[r"^WARNING: DATA RACE"])),
    (Shape::Warning, These(&[
        r"^\s*(\[WARNING\]|(warning|Warning|WARNING)(\[.*\])?:|w: |⚠)|^  ! \S",
        concat!(r"^\s*", file_name!(), r"(:\d+){1,2}:?\s+(- )?(warning|\w*Warning)\b"),
        concat!(r"^\s*", file_name!(), r"\(\d+,\d+\): warning\b"),
        r"^\s+\d+:\d+\s+(warning|⚠)\s",
        r"^\(node:\d+\) ",
        concat!("^", file_name!(), r":\d+:\d+: [CRW]\d{4}: "),
    ])),
    (Shape::Note, These(&[
        r"^\s*(= )?(note|help|hint|info|Hint):",
        concat!(r"^\s*", file_name!(), r"(:\d+){1,2}:?\s+(- )?(note|information|info)\b"),
    ])),
    (Shape::Arrow, These(&[r"^\s*(-->|╭(─)+\[?|┌─|,-\[) ?\S+:\d+"])),
    (Shape::Frame, These(&[
        r"^\s*(#\s+)?(at|from|❯|›|Error Trace:|location:|test at|in) .*[\w>)](:\d+|:line \d+| line \d+)",
        r"^\s*(at .*\((native|<anonymous>|Native Method|Unknown Source|index \d+)\)|at <anonymous>|#\d+ +0x.*|\d+: +\S.*::.*)$",
        r#"^\s*File ".*", line \d+"#,
        concat!(r"^\s*(# )?", file_name!(), r"(:\d+){1,2}(:\s*(in .*|\w*(Error|Exception)|Failed|Skipped)?| \+0x\w+)?$"),
        r"^\s+([^:]*\()?(file:|node:)?[^\s()]+:\d+:\d+\)?$",
        r"^In file included from ",
        concat!("^", file_name!(), r"(: In (function|member|instantiation|substitution)|:\d+:\d+: +(recursively )?required (from|by))"),
    ])),
    (Shape::Diagnostic, These(&[
        concat!(r"^\s*(\[(ERROR|error)\] |e: |vet: |ERROR in )?", file_name!(), r"(:\d+(:\d+)?[:\s]|\(\d+(,\d+)*\): |:\[\d+(,\d+)?\] |: line \d+)\s*\S"),
        concat!(r"^(\S+: )?(", file_name!(), r":)?(\(\S+\)|\d+): (undefined reference|multiple definition)"),
        r"^(unknown file: Failure|Makefile:\d+: |In \S+ line \d+:$|Diff in \S+|CMake Error)",
        concat!("^", file_name!(), r": (error|SyntaxError)\b"),
        concat!(r"^[^\s#].* at ", file_name!(), r" line \d+(, <\w*> line \d+)?\.$"),
    ])),
    (Shape::Listed, These(&[r"^\s+(Line )?\d+:\d+:?\s+\S", r"^\s+Line \d+: "])),
    (Shape::Assertion, These(&[
        r"^\s*(Uncaught )?[\w.$:]*(Assertion(Failed)?(Error|Exception)|ComparisonFailure|ExpectationFailed)",
        r"^\s*((error|Error): )?(expect\(.*\)\.|assertion\b.*failed|Assert\.\w+\(\) Failure|Failed asserting|Failure/Error:)",
        r"\bAssertion .* failed",
    ])),
    (Shape::Traceback, These(&[r"^\s*Traceback( \(most recent call last\))?:$"])),
    (Shape::Cause, These(&[r"^\s*(Caused by|\[cause\]|\* What went wrong):"])),
    (Shape::Raised, These(&[
        r"^\s*(# )?(Uncaught |Unhandled \w+ |PHP |thrown: )?([\w$]+(\.|::|\\))*\w*(Error|Exception)( \[\w+\])?(: |:$|$| \{)",
        r"^([a-z_]\w*\.)+([A-Z]\w+|error|gaierror): ",
        r"^\s*(panic: |thread .* (panicked|has overflowed)|Exception in thread|fatal error: [a-z ]+$|\*\* \(\w+)",
        r"^(==\d+==\s*ERROR|FATAL ERROR|Fatal (Python )?error|PHP (Fatal|Parse) error|.{0,60}(Segmentation fault|core dumped)|terminate called)",
    ])),
    (Shape::Complaint, These(&[
        r"^\s*(\S+: )?((fatal )?error|ERROR|fatal|FATAL)( ?\[[\w/-]+\]| [A-Z]+\d+)?: ",
        r"^\s*(\[(ERROR|error|FATAL)\]|npm (error|ERR!)|ERR_PNPM\w+|ERROR|error|g?make(\[\d+\])?: \*\*\*) +\S",
        r"^[A-Z]{1,5}\d{3,4} \S",
    ])),
    (Shape::Value, These(&[
        r"^\s*(#\s*)?(?i:expected|expecting|received|actual|got|want(ed)?|have|left|right|but was|but got|found|required|value of|which is|symbol|obtained)\b",
        r"^\s*(#\s*)?([-+]{1,2} ?[^\s+-]|[-+]\s+\S|[<>] \S)",
        r"^\s*(Error:\s{2,}|Messages:|Error Message:)",
    ])),
    (Shape::File, These(&[concat!(r"^\s*", file_name!(), ":?$")])),
];

static SET: LazyLock<RegexSet> = LazyLock::new(|| {
    compile_set(SHAPES.iter().map(|(_, patterns)| match patterns {
        These(patterns) => either(patterns.iter().copied()),
        OfTools(pick) => {
            // Only one group may have a name, and here none needs one.
            static GROUP_NAME: Rule = Rule::any(&[r"\(\?<\w+>"]);
            GROUP_NAME.replace_all(&tools::printed(*pick), "(?:").into_owned()
        }
    }))
});

/// The shape of `line`, which is as a terminal shows it and has no label.
pub fn shape(line: &str) -> Shape {
    let start = line[..line.floor_char_boundary(EXAMINED_BYTES)].trim_end();
    if start.is_empty() {
        return Shape::Blank;
    }
    SET.matches(start.as_bytes()).iter().next().map_or(Shape::Other, |row| SHAPES[row].0)
}

/// The label that a task runner has put before a line of a package's output, if any, and the rest.
pub fn split_label(line: &str) -> (&str, &str) {
    static LABEL: Rule =
        Rule::any(&[r"^[@\w./-]+[: ](test|build|lint|typecheck|type-check|check)[\w:-]*:( |$)"]);
    line.split_at(LABEL.find(line).map_or(0, str::len))
}
