use std::sync::Arc;

use regex::{Regex, RegexBuilder};

const MAX_SOURCE_BYTES: usize = 2000;
const MAX_COMPILED_BYTES: usize = 2 * 1024 * 1024;
/// A class of all the world's letters compiles to 50 KB each time that it is repeated.
const MAX_COMPILED_WITH_LETTERS: usize = 8 * 1024 * 1024;
const LETTER_CLASSES: [&str; 4] = [r"\w", r"\W", r"\p", r"\P"];
const MAX_CACHE_BYTES: usize = 1024 * 1024;
const MAX_NESTING: u32 = 40;

/// A regular expression from a user or a model: bounded in size and depth, and linear in time.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    source: Arc<str>,
}

/// Why a pattern was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It is too long, too deep, or repeats too much.
    #[error("the pattern is too large; use a shorter one with smaller repetition counts")]
    TooLarge,
    /// It uses the named syntax, which cannot be matched in linear time.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// It is malformed.
    #[error("invalid pattern: {0}")]
    Invalid(String),
}

impl Pattern {
    /// Compiles `source`, which matches anywhere unless anchored. If `\w` or `\d` repeats hundreds
    /// of times, they match only ASCII, as in JavaScript.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(PatternError::TooLarge);
        }
        let has_letters = LETTER_CLASSES.iter().any(|class| source.contains(class));
        let limit = if has_letters { MAX_COMPILED_WITH_LETTERS } else { MAX_COMPILED_BYTES };
        let regex = match compile(source, limit) {
            Err(regex::Error::CompiledTooBig(_)) => {
                compile(&with_ascii_classes(source), MAX_COMPILED_BYTES)
            }
            compiled => compiled,
        };
        Ok(Self { regex: regex.map_err(|error| explain(source, &error))?, source: source.into() })
    }

    /// Whether it matches somewhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// The source.
    pub fn as_str(&self) -> &str {
        &self.source
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

fn compile(source: &str, size_limit: usize) -> Result<Regex, regex::Error> {
    let mut builder = RegexBuilder::new(source);
    builder.size_limit(size_limit).dfa_size_limit(MAX_CACHE_BYTES).nest_limit(MAX_NESTING).build()
}

fn with_ascii_classes(source: &str) -> String {
    let mut narrowed = String::new();
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('w') => narrowed.push_str("[[:word:]]"),
            Some('W') => narrowed.push_str("[[:^word:]]"),
            Some('d') => narrowed.push_str("[0-9]"),
            Some('D') => narrowed.push_str("[^0-9]"),
            escaped => narrowed.extend([character].into_iter().chain(escaped)),
        }
    }
    narrowed
}

fn explain(source: &str, error: &regex::Error) -> PatternError {
    let regex::Error::Syntax(report) = error else { return PatternError::TooLarge };
    // The report draws the pattern, then gives the cause on its last line.
    let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
    if cause.contains("look-around") {
        let behind = source.contains("(?<=") || source.contains("(?<!");
        PatternError::Unsupported(if behind { "lookbehind" } else { "lookahead" })
    } else if cause.contains("backreference") || source.contains(r"\k<") {
        PatternError::Unsupported("a backreference")
    } else if cause.contains("nested") {
        PatternError::TooLarge
    } else {
        PatternError::Invalid(cause.to_owned())
    }
}
