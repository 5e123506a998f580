//! Putting earlier tests back where they live beside the code.

use std::collections::HashSet;
use std::path::Path;

use text_core::Rule;

use super::text::{code_lines, placed_tests, tests_in};

/// `present` with the tests of `earlier` in place of its own, unless it only has more of them.
pub(crate) fn with_earlier_tests(path: &Path, present: &str, earlier: &str) -> Option<String> {
    match path.extension()?.to_str()? {
        "zig" => in_zig(present, earlier),
        _ => in_rust(present, earlier),
    }
}

/// A test may stand inside a type, so each takes the place of its namesake, if it has one.
fn in_zig(present: &str, earlier: &str) -> Option<String> {
    let (then, now) = (placed_tests(earlier), tests_in(present));
    let mut source = present.to_owned();
    for (test, old) in then.iter().filter(|(test, _)| !now.contains(test)) {
        let is_earlier = |it: &_| then.iter().any(|(known, _)| known == it);
        let mut tests = placed_tests(&source).into_iter();
        match tests.find(|(it, _)| it.name == test.name && !is_earlier(it)) {
            Some((_, place)) => source.replace_range(place, &earlier[old.clone()]),
            None => source.extend(["\n", &earlier[old.clone()], "\n"]),
        }
    }
    // A nameless test makes the runner look at other files, whose tests run only for that.
    for block in nameless_tests(earlier).filter(|block| !present.contains(block)) {
        source.extend(["\n", block, "\n"]);
    }
    (source != present).then_some(source)
}

fn nameless_tests(source: &str) -> impl Iterator<Item = &str> {
    let starts = source.match_indices("test {").map(|(at, _)| at);
    let at_margin = starts.filter(|at| *at == 0 || source[..*at].ends_with('\n'));
    at_margin.filter_map(|at| Some(&source[at..at + source[at..].find("\n}")? + 2]))
}

fn in_rust(present: &str, earlier: &str) -> Option<String> {
    static GUARD: Rule = Rule::any(&[r"^\s*#!?\[(ignore|should_panic|cfg)"]);
    let ((code, tests), (_, earlier_tests)) = (split_rust(present), split_rust(earlier));
    let guards = |text: &str| text.lines().filter(|line| GUARD.is_match(line)).count();
    let (then, now) = (tests_in(&earlier_tests), tests_in(&tests));
    // Tests that a macro defines, and helpers, are known only by their lines.
    let lines: HashSet<_> = code_lines(&tests).into_iter().map(str::trim).collect();
    let are_all_kept = then.iter().all(|test| now.contains(test))
        && code_lines(&earlier_tests).iter().all(|line| lines.contains(line.trim()))
        && guards(&tests) <= guards(&earlier_tests);
    (!earlier_tests.is_empty() && !are_all_kept).then(|| code + &earlier_tests)
}

/// The items without a test, and those with one.
fn split_rust(source: &str) -> (String, String) {
    static TEST: Rule = Rule::any(&[r"(?m)^\s*#\[((\w+::)*(test|rstest)\b|cfg\(test\))"]);
    let (mut code, mut tests, mut item) = (String::new(), String::new(), String::new());
    for line in source.split_inclusive('\n') {
        item += line;
        if !line.starts_with([' ', '\t']) && line.trim_end().ends_with(['}', ';']) {
            *if TEST.is_match(&item) { &mut tests } else { &mut code } +=
                &std::mem::take(&mut item);
        }
    }
    (code + &item + "\n", tests)
}
