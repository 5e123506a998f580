//! The engines' own patterns. Those of a user or a model are a [`Pattern`](crate::Pattern).

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

/// Built-in regular expressions of which any may match, compiled on first use.
///
/// The syntax is the regex crate's, with Unicode off so that any text is searched at full speed:
/// `\w`, `\d` and `\b` are ASCII, and a class of other characters is written `(?u:[✓✗])`.
///
/// ```
/// static DURATION: text_core::Rule = text_core::Rule::any(&[r"\d+ ms", r"\d+ s"]);
/// assert_eq!(DURATION.replace_all("took 12 ms", "…"), "took …");
/// ```
///
/// # Panics
/// On first use, if a pattern is invalid.
#[derive(Debug)]
pub struct Rule {
    patterns: &'static [&'static str],
    compiled: OnceLock<Regex>,
}

impl Rule {
    /// A rule that matches where one of `patterns` does.
    pub const fn any(patterns: &'static [&'static str]) -> Self {
        Self { patterns, compiled: OnceLock::new() }
    }

    /// Whether it matches somewhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    /// Where it matches in `text`, from left to right.
    pub(crate) fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex().find_iter(text.as_bytes()).map(|found| whole_characters(text, found.range()))
    }

    /// The first match.
    pub fn find<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.find_all(text).next().map(|range| &text[range])
    }

    /// For each match, the groups that took part in it.
    pub fn groups<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Vec<&'a str>> + 'a {
        self.regex().captures_iter(text.as_bytes()).map(|found| {
            let groups = found.iter().skip(1).flatten();
            groups.map(|group| &text[whole_characters(text, group.range())]).collect()
        })
    }

    /// The first group that took part in the first match.
    pub fn group<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        self.groups(text).next()?.first().copied()
    }

    /// `text` with `replacement` for each match. It may name a group, as in `${1}`.
    pub fn replace_all<'a>(&self, text: &'a str, replacement: &str) -> Cow<'a, str> {
        match self.regex().replace_all(text.as_bytes(), replacement.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&either(self.patterns.iter().copied())))
    }
}

/// With Unicode off, `.` is one byte, so a match can end inside a character.
fn whole_characters(text: &str, range: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start)..text.floor_char_boundary(range.end)
}

pub(crate) fn either<'a>(patterns: impl Iterator<Item = &'a str>) -> String {
    patterns.map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|")
}

pub(crate) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a built-in pattern is valid")
}

pub(crate) fn compile_set(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> RegexSet {
    const CACHE_BYTES: usize = 8 << 20;
    let mut builder = RegexSetBuilder::new(patterns);
    builder.unicode(false).dfa_size_limit(CACHE_BYTES).build().expect("built-in patterns are valid")
}
