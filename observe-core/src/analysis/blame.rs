//! Which test a failed check is about, and which file.

use text_core::Rule;
use text_core::output::{self, Shape};

use super::output::Printed;
use super::text::{Project, is_inside};
use crate::Entry;

const NAME_CHARS: usize = 160;
/// How far from a fault its place is looked for.
const NEARBY_LINES: usize = 60;

/// Gives a failed `entry` its test and file, and names the file in its reason.
pub(crate) fn blame(project: &Project, entry: &mut Entry, printed: &Printed<'_>) {
    let Some(fault) = printed.diagnostic() else { return };
    let text = printed.text;
    // The fault is a slice of the text.
    let (before, rest) = text.split_at(fault.as_ptr().addr() - text.as_ptr().addr());
    let shape = output::shape(bare(fault));
    let test = match shape {
        Shape::Failed => Some(bare(fault)),
        Shape::Diagnostic | Shape::Listed | Shape::Complaint => None,
        _ => text.lines().map(bare).find(|line| output::shape(line) == Shape::Failed),
    };
    let name = test.map(output::test_name).filter(|name| name.contains(char::is_alphabetic));
    entry.test = name.map(|name| project.line(&name, NAME_CHARS).into());

    let is_ours = |file: &&str| is_inside(&project.path(file));
    let file = match shape {
        Shape::Listed => heading(before),
        // A tool's complaint has its place right there, or has none.
        Shape::Complaint => places(rest.lines().take(3)).find(is_ours),
        // A stack may come before its exception.
        _ => (test.and_then(output::test_group).filter(is_file))
            .or_else(|| places(rest.lines()).find(is_ours))
            .or_else(|| {
                places(before.lines().rev()).find(is_ours).filter(|_| shape == Shape::Raised)
            }),
    };
    let Some(file) = file.map(|file| project.path(file)) else { return };
    let name = file.rsplit('/').next().unwrap_or_default();
    if let Some(reason) = entry.reason.as_mut().filter(|reason| !reason.contains(name)) {
        reason.push_str(&format!(" (in {file})"));
    }
    entry.file = Some(file.into());
}

fn bare(line: &str) -> &str {
    output::split_label(line).1
}

/// The file that a list of complaints stands under.
fn heading(before: &str) -> Option<&str> {
    before.lines().rev().map(bare).find(|line| output::shape(line) == Shape::File).map(str::trim)
}

/// A module, a class or a function is none.
fn is_file(name: &&str) -> bool {
    static EXTENSION: Rule = Rule::any(&[r"\.[a-z]{1,6}$"]);
    EXTENSION.is_match(name)
}

fn places<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let ours = lines.take(NEARBY_LINES).filter(|line| !output::is_foreign(line));
    ours.filter_map(output::place_in).filter(is_file)
}
