//! The tests and files that a line names.

use super::file_name;
use crate::Rule;

/// The name in a line about one test, with its suites and without marks, numbers and times.
pub fn test_name(line: &str) -> String {
    static BEFORE: Rule = Rule::any(&[
        r"^\s*(not )?ok\b( \d+)?( -)?",
        r"^\s*(# Subtest:|# +Failed test|--- \w+:|TEST CASE:|(Failure|Error)(:| ->| →)|Test Case|----|_+( ERROR at \w+ of)?|\d+\)|\d+/\d+ Test +#\d+:)",
        r"^\s*(?u:[^\x00-\x7F\w])( \[fail\]:)?",
        r"^\s*(\[gw\d+\] \[ *\d+%\] )?(\[[A-Z ]+\]|\((pass|fail|skip|todo)\)|- \[\w+\])",
        r"^\s*(\[gw\d+\] \[ *\d+%\] )?(PASS(ED)?|FAIL(ED)?|ERROR|SKIP(PED)?|SIG[A-Z]+|TIMEOUT|Passed|Failed|Skipped)\b:?( +\[ *[\d.]+s\])?( \( *\d+/\d+\))?",
    ]);
    static AFTER: Rule = Rule::any(&[
        r"( \.\.\..*| stdout ----| _+|\s+Time elapsed.*| <<< .*| => \S+|:| (─)+| # (?i:skip|todo|time=).*)$",
        r"( ---)? (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)( \(.*\))?(\s+\[ *\d+%\])?$",
        r" [(\[](< )?[\d.]+ ?(µs|ms|s)[)\]]$",
    ]);
    // Vitest's times have no brackets, and some lists go on with the message.
    static AFTER_A_MARK: Rule = Rule::any(&[
        r"^(\s*(?:✓|×|⨯) .*) [\d.]+m?s$",
        r"^(?:Test Case '|\S+\.swift:\d+: error: )(?:-\[)?([\w. ]+?)\]?(?:' | : ).*",
        r"^\[info\] +- (.*?)(?: \*\*\* FAILED.*| !!! [A-Z]+ !!!.*)?$",
        r"^((?:FAILED|ERROR) \S+\.py\S*(?:\[.*?\])?) - .*",
        r"^(Error: \w+\(\S+\)): .*",
        r"^(\[ERROR\]   [\w$.]+).*",
        r"^\d+/\d+ (\S+\.(?:decl)?test\..*?)\.\.\..*",
        r"^(?:FAIL: |TIMEOUT: )?(\S*//\S*:\S+) +(?:\(see |(?:\(cached\) )?[A-Z]+ in ).*",
        r"^error: '(\S+\.(?:decl)?test\..*?)' failed.*",
        r"^ *\d+/\d+ (.*?) +(?:OK|FAIL|TIMEOUT|SKIP|EXPECTEDFAIL) +[\d.]+s.*",
    ]);

    let name = AFTER_A_MARK.group(line.trim_end()).unwrap_or(line.trim_end());
    let name = &name[BEFORE.find(name).map_or(0, str::len)..];
    // A time may stand before the reason for skipping.
    let name = AFTER.replace_all(&AFTER.replace_all(name, ""), "").into_owned();
    // Rust's test harness, and ExUnit, say what kind of thing it is.
    let name = name.trim();
    name.strip_prefix("test ").unwrap_or(name).to_owned()
}

/// The last part of a test's `name`, which is the same however a runner writes its suites.
pub fn own_name(name: &str) -> &str {
    static SUITES: Rule = Rule::any(&[r"^[^\[]*(::| > | › )", r"^([\w$]+[.#])+"]);
    static CLASS: Rule = Rule::any(&[r" ?\([\w.$:]+\)$"]);
    let name = &name[SUITES.find(name).map_or(0, str::len)..];
    &name[..name.len() - CLASS.find(name).map_or(0, str::len)]
}

/// The file, module or class that a line about one test puts it in.
pub fn test_group(line: &str) -> Option<&str> {
    static GROUP: Rule = Rule::any(&[
        concat!(
            r"^\W*(?:\[gw\d+\] \[ *\d+%\] )?(?:[A-Z]+ +)?(",
            file_name!(),
            r")(?:::| > | › | \(|$| \.| [.EFsxX]+( |$))"
        ),
        r"^\w+ \(([\w.]+?)\.[A-Z][\w.]+\)",
        r"^test ([\w:]+)::\w+ ",
        r"^([A-Z][\w:]+)#\w",
    ]);
    GROUP.group(line)
}

/// `line` with an `x` for each name of a folder, a file or a test, since those may hold any word.
pub fn nameless(line: &str) -> String {
    static NAME: Rule = Rule::any(&[
        r"^[\w.@~+%-]*(/[\w.@~+%-]*)+$",
        r"^[\w.@+-]+\.[a-z][a-z0-9]{0,4}$",
        r"^([Tt]est_?[A-Z_a-z]{3}|\w+_test$)",
    ]);
    // A protocol, a count, a choice or a logger's level.
    static NO_NAME: Rule = Rule::any(&[r"^([A-Z]{3,}/|[\d./]+$|testing$|tested$)"]);
    static PART: Rule = Rule::any(&[r"[^/]*[^/.][^/]*(/|$)"]);
    let is_edge =
        |c: char| !c.is_ascii() || c.is_whitespace() || r#":,;()[]{}<>'"`=|?&"#.contains(c);

    let mut plain = String::with_capacity(line.len());
    for piece in line.split_inclusive(is_edge) {
        let word = piece.trim_end_matches(is_edge).trim_end_matches('.');
        if NAME.is_match(word) && !NO_NAME.is_match(word) {
            // The extension stays, since it tells a header from a module.
            let stem =
                word.rsplit_once('.').filter(|it| !it.1.contains('/')).map_or(word, |it| it.0);
            plain.extend([&PART.replace_all(stem, "x${1}"), &piece[stem.len()..]]);
        } else {
            plain.push_str(piece);
        }
    }
    plain
}

static PLACE: Rule = Rule::any(&[concat!(file_name!(), r#"(:|:\[|\(|"?,? line |:line | @ )\d+"#)]);

/// The line number of the [`place_in`] `line`.
pub fn line_number_in(line: &str) -> Option<u32> {
    PLACE.find(line)?.rsplit(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

/// The first file that `line` names together with a line number.
pub fn place_in(line: &str) -> Option<&str> {
    static FILE: Rule = Rule::any(&[concat!("^", file_name!())]);
    let file = PLACE.find(line)?;
    FILE.find(file).map(|file| file.trim_start_matches("file://").trim_start_matches("./"))
}

/// Whether a stack frame lies in other people's code.
pub fn is_foreign(frame: &str) -> bool {
    static FOREIGN: Rule = Rule::any(&[
        r"node_modules|\bnode:|\(internal/|<anonymous>\)?$|\(native\)|<frozen |<string>|\bext:",
        r"-packages/|/lib/python\d|/rustc/|\.cargo/(registry|git)|\.rustup/|/library/(std|core|alloc|test)/",
        r"/src/(runtime|testing|reflect|internal|sync|net)/[\w/]+\.(go|s):|/pkg/mod/|_testmain\.go",
        r"/usr/(include|lib|share)/|/gems/|/vendor/|sysdeps/|libsanitizer|libc\.so",
        r"(^\s+|at )(java|jdk|sun|kotlin|scala|junit|org\.(junit|opentest4j|apache|gradle|testng|assertj|hamcrest)|System|Xunit|NUnit)\.",
        r"^\s*\d+: +\S.*::|\[0x\w+\]$|\(\S+\+0x\w+\)$|\.\./csu/|Native Method|Unknown Source|\(index \d+\)",
    ]);
    FOREIGN.is_match(frame)
}
