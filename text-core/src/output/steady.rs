//! The parts of a line that vary from run to run.

use std::borrow::Cow;

use super::file_name;
use crate::Rule;

/// `line` without what differs between two runs that do the same: line numbers, addresses, thread
/// ids and the random parts of temporary paths. What may be a value stays, such as a date or `5s`.
pub fn steady(line: &str) -> String {
    static INCIDENTAL: Rule = Rule::any(&[
        r"\bat 0x[0-9a-fA-F]+|\+0x[0-9a-f]+|: 0x[0-9a-f]+ in\b|__anon_\d+",
        // Where systems put the heap and the stack. Any other number may be a value.
        r"\b0x0*(5[56][0-9a-f]{10}|7f[0-9a-f]{10}|(aaaa|ffff|6000)[0-9a-f]{8}|1[0-6][0-9a-f]{7}|(c0|140|40)0[0-9a-f]{7})\b",
        r"\.\.\.[0-9a-f]{4,12}>|\b0x[0-9a-f]*\.\.\.",
        r"\b@[0-9a-f]{6,8}\b",
        // Bazel's folder for the project, named after its place.
        r"/[0-9a-f]{32}/execroot/",
        r"#(PID|Reference|Port)<[\d.]+>| id='\d+'>|^\s*==\d+==| \(\d+\) panicked",
        r"^\s*(\d+:\d+|Line \d+(:\d+)?:|\d+\))\s",
        r"\b(on|at) line \d+",
        r"(127\.0\.0\.1|localhost|\[::1?\]):[3-6]\d{4}\b",
    ]);
    INCIDENTAL.replace_all(&without_random_folders(&without_positions(line)), "").into_owned()
}

fn without_random_folders(line: &str) -> String {
    static TEMPORARY: Rule =
        Rule::any(&[r#"(/private)?(/tmp|/var/tmp|/var/folders/[^/\s]+/[^/\s]+/T)/[^\s'"),:]*"#]);
    static ENDS_IN_A_WORD: Rule = Rule::any(&[r"/(tmp|T)/.+/[a-z_-]+(\.[a-z]+)?$"]);
    let (mut steady, mut end) = (String::new(), 0);
    for range in TEMPORARY.find_all(line) {
        let path = &line[range.clone()];
        let name = path.rsplit('/').next().filter(|_| ENDS_IN_A_WORD.is_match(path));
        steady.extend([&line[end..range.start], "<temporary>/", name.unwrap_or_default()]);
        end = range.end;
    }
    steady + &line[end..]
}

fn without_positions(line: &str) -> String {
    static POSITION: Rule = Rule::any(&[
        concat!(
            "(",
            file_name!(),
            r#"|\bMakefile)(?:(?::\d+)+\b|:\[\d+(?:,\d+)?\]|\(\d+(?:,\d+)*\)|:line \d+|"?,? line \d+| @ \d+)"#
        ),
        r"\b(\w+Test\.\w+):\d+",
    ]);
    // A host and its port, or a call such as `math.sqrt(4)`, look like a file and a line.
    static SOURCE_FILE: Rule = Rule::any(&[
        r"\.(c|cc|cjs|clj|cpp|cs|css|cts|cxx|dart|erl|exs?|fs|go|groovy|h|hpp|hs|html|java|jsx?|json|kts?)$",
        r"\.(lua|m|md|mjs|ml|mts|php|p[lm]|pyi?|r|rb|rs|scala|scss|sh|bats|bash|sql|svelte|swift|t|tcl|toml|tsx?|txt|vue|xml|ya?ml|zig)$",
        r"^Makefile$|Test\.\w+$",
    ]);
    let (mut steady, mut end) = (String::new(), 0);
    for (range, groups) in POSITION.find_all(line).zip(POSITION.groups(line)) {
        if SOURCE_FILE.is_match(groups[0]) {
            steady.extend([&line[end..range.start], groups[0]]);
            end = range.end;
        }
    }
    steady + &line[end..]
}

/// `line` without dates, times of day, lengths of time and long ids.
pub fn timeless(line: &str) -> Cow<'_, str> {
    static TIME_OR_ID: Rule = Rule::any(&[
        r"\d{4}[-/]\d\d[-/]\d\d",
        r"\d+:\d\d(:\d\d)?([.,]\d+)?",
        r"[.\d]+ ?(m?s|sec\w*)\b",
        r"\b(0x)?[0-9a-f]{7,}\b",
    ]);
    TIME_OR_ID.replace_all(line, "#")
}

/// `line` without any number, so that the lines which one statement prints are equal.
pub fn template(line: &str) -> Cow<'_, str> {
    static NUMBER: Rule = Rule::any(&[r"\b(0x)?[0-9a-f]{7,}\b", r"\d+([.,]\d+)?"]);
    NUMBER.replace_all(line.trim(), "#")
}
