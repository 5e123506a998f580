//! Which failure this is: the test or rule, its file, and what was asserted.
//!
//! All three come from raw text, before any clipping or redaction, without the parts that
//! [`output::steady`] removes. They are stored, so a change here needs a migration.

use std::fmt;

use sha2::{Digest, Sha256};
use text_core::{Rule, clip_middle, output};

use super::block::{Block, Class};
use super::line::{Line, Role, message_after_name};

const NAME_CHARS: usize = 160;

/// Identifies one failure, whatever its line numbers and timings. It displays as hexadecimal.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(into = "[u64; 2]", from = "[u64; 2]")]
pub(crate) struct Fingerprint(pub(crate) u128);

/// JSON has no numbers of its size.
impl From<Fingerprint> for [u64; 2] {
    fn from(Fingerprint(all): Fingerprint) -> Self {
        [(all >> 64) as u64, all as u64]
    }
}

impl From<[u64; 2]> for Fingerprint {
    fn from([high, low]: [u64; 2]) -> Self {
        Self(u128::from(high) << 64 | u128::from(low))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// What a sign of failure in an output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Part {
    Test,
    /// A compiler's or linter's complaint, or a tool's own.
    Rule,
    /// One more line that names a failed test or its suite.
    Mention,
    /// Any other line that speaks of trouble.
    Stray,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Identity {
    pub part: Part,
    /// The test or rule, its file, and what was asserted.
    pub fingerprint: Fingerprint,
    /// The first two alone.
    pub test: Fingerprint,
    /// The test's name as a line that tells of its passing has it.
    pub own_name: Fingerprint,
    /// For people, without secrets.
    pub name: String,
    /// The file that it is in; empty if unknown.
    pub file: String,
    /// The file and line at which a test has failed. It is no part of a fingerprint, since lines move.
    pub place: Option<(String, u32)>,
}

/// Hashes words, however they are spaced.
#[derive(Clone, Debug, Default)]
pub(super) struct Hasher(Sha256);

impl Hasher {
    pub fn add_words(&mut self, text: &str) {
        for word in text.split_whitespace() {
            self.0.update(word);
            self.0.update(" ");
        }
    }

    /// Spaces count here: they may be all that is wrong with a value.
    pub fn add_steadily(&mut self, line: &str) {
        self.0.update(output::steady(line).trim());
        self.0.update("\n");
    }

    /// For a line that is no part of a message, where a time is not a value.
    pub fn add_loosely(&mut self, line: &str) {
        static TIME: Rule = Rule::any(&[
            r"\d{4}-\d\d-\d\d[T ][\d:.,]+Z?|\b\d\d:\d\d:\d\d\b[.,\d]*",
            r"\b\d+(\.\d+)? ?(µs|ms|s|secs?|seconds)\b|\[\s*\d+%\]|(?i:\bseed\b\D{0,3}\d+)",
        ]);
        self.add_words(&output::steady(&TIME.replace_all(line, "")));
    }

    fn add(&mut self, fingerprint: Fingerprint) {
        self.0.update(fingerprint.0.to_be_bytes());
    }

    pub fn finish(&self) -> Fingerprint {
        let digest: [u8; 32] = self.0.clone().finalize().into();
        Fingerprint(digest[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte)))
    }
}

pub(crate) fn hash_words<'a>(texts: impl IntoIterator<Item = &'a str>) -> Fingerprint {
    let mut hasher = Hasher::default();
    texts.into_iter().for_each(|text| hasher.add_words(text));
    hasher.finish()
}

/// The [`Identity::own_name`] of the test with this `name`.
pub(super) fn own_name(name: &str) -> Fingerprint {
    hash_words([output::own_name(&output::steady(name))])
}

impl Identity {
    /// Its name without the quotes, the place or the assertion that some runners add.
    pub fn plain_name(&self) -> &str {
        static INSIDE: Rule = Rule::any(&[
            r"^(?:(?:Failure|Error) )?(.+?) \[.*\]$",
            r"^(.+?) # \S+:\d+",
            r"^(\S+:\d+): FAILED:",
            r"^\S+\.feature:\d+ +(.+)",
            r#"^(?:.*  )?"(.+)"$|^'(.+)'$"#,
        ]);
        INSIDE.group(&self.name).unwrap_or(&self.name)
    }

    pub(super) fn of_block(block: &Block) -> Self {
        if block.class == Class::Test { Self::of_test(block) } else { Self::of_rule(block) }
    }

    /// `shown` is the name without secrets.
    pub(super) fn of_case(name: &str, shown: &str, message: &str) -> Self {
        let test = hash_words([name]);
        let mut hasher = Hasher::default();
        hasher.add(test);
        message.lines().for_each(|line| hasher.add_steadily(line));
        let (fingerprint, name, own_name) = (hasher.finish(), clip(shown), own_name(name));
        Self {
            part: Part::Test,
            fingerprint,
            test,
            own_name,
            name,
            file: String::new(),
            place: None,
        }
    }

    pub(super) fn of_stray(line: &Line) -> Self {
        let mut hasher = Hasher::default();
        hasher.add_loosely(&line.raw);
        let all = hasher.finish();
        let (name, file) = Default::default();
        Self {
            part: Part::Stray,
            fingerprint: all,
            test: all,
            own_name: all,
            name,
            file,
            place: None,
        }
    }

    pub(super) fn put_in(&mut self, package: &str) {
        for fingerprint in [&mut self.fingerprint, &mut self.test] {
            *fingerprint = hash_words([package, &fingerprint.to_string()]);
        }
    }

    /// The same test, known by its name alone.
    pub(super) fn as_mention(&self) -> Self {
        Self { part: Part::Mention, fingerprint: self.test, ..self.clone() }
    }

    fn of_test(block: &Block) -> Self {
        let names: Vec<_> = block.with(Role::Head).map(|it| output::test_name(&it.raw)).collect();
        let steady_name = output::steady(&names.join(" "));
        let test = hash_words([&block.scope, &steady_name, file_of(block)]);

        let mut hasher = Hasher::default();
        hasher.add(test);
        let messages = block.with(Role::Head).filter_map(|head| message_after_name(&head.raw));
        messages.for_each(|message| hasher.add_steadily(message));
        add_what_was_said(&mut hasher, block);
        failed_statement(block).into_iter().for_each(|source| hasher.add_words(source));

        let shown: Vec<_> = block.with(Role::Head).map(|it| output::test_name(&it.text)).collect();
        let shown = match &block.within {
            Some(test) => format!("{test} [{}]", shown.join(" ")),
            None => shown.join(" "),
        };
        Self {
            part: Part::Test,
            fingerprint: hasher.finish(),
            test,
            own_name: own_name(names.last().map_or("", String::as_str)),
            name: clip(&shown),
            file: file_of(block).to_owned(),
            place: place_of(block),
        }
    }

    fn of_rule(block: &Block) -> Self {
        let first = block.lines.iter().find(|it| it.role == Role::Head || it.role.is_message());
        let mut hasher = Hasher::default();
        hasher.add_words(&block.scope);
        hasher.add_words(file_of(block));
        // Linters pad their columns to the longest complaint.
        block.with(Role::Head).for_each(|head| hasher.add_words(&output::steady(&head.raw)));
        let test = hasher.finish();
        add_what_was_said(&mut hasher, block);
        let shown = block.with(Role::File).chain(first).map(|line| line.text.trim());
        let name = clip(&shown.collect::<Vec<_>>().join(" "));
        let file = file_of(block).to_owned();
        let fingerprint = hasher.finish();
        Self { part: Part::Rule, fingerprint, test, own_name: test, name, file, place: None }
    }
}

/// What comes ahead of a message was printed by the code under test.
fn add_what_was_said(hasher: &mut Hasher, block: &Block) {
    let message = block.lines.iter().position(|line| line.role.is_message());
    for line in &block.lines[message.unwrap_or(0)..] {
        match line.role {
            Role::Other => hasher.add_loosely(&line.raw),
            role if role.is_message() => hasher.add_steadily(&line.raw),
            _ => {}
        }
    }
    hasher.add(block.dropped_message.finish());
    if message.is_none() {
        hasher.add(block.dropped_other.finish());
    }
}

/// Zig says nothing of an error that a test passes on, so only the statement tells two apart.
fn failed_statement(block: &Block) -> Option<&str> {
    static TESTS_FRAME: Rule = Rule::any(&[r": 0x[0-9a-f]+ in (decl)?test\."]);
    let frame = block.lines.iter().position(|line| TESTS_FRAME.is_match(&line.raw))?;
    block.lines.get(frame + 1).map(|line| &*line.raw)
}

/// The test's own file rather than the one in which its error arose, which an edit may move.
fn file_of(block: &Block) -> &str {
    let files = || block.with(Role::Place).filter_map(|line| output::place_in(&line.raw));
    let holds_tests = |file: &&str| ["test", "Test", "spec"].iter().any(|it| file.contains(it));
    let heading = block.with(Role::File).next().map(|line| line.raw.trim());
    heading.or_else(|| files().find(holds_tests)).or_else(|| files().next()).unwrap_or_default()
}

fn place_of(block: &Block) -> Option<(String, u32)> {
    let file = file_of(block);
    let places = block
        .lines
        .iter()
        .filter_map(|line| output::place_in(&line.raw).zip(output::line_number_in(&line.raw)));
    let own = places.filter(|(it, _)| file.is_empty() || *it == file);
    // Some runners name the line at which the test begins, and then the one that failed.
    own.max().map(|(file, line)| (file.to_owned(), line))
}

fn clip(name: &str) -> String {
    clip_middle(name, NAME_CHARS).into_owned()
}
