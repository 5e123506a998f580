use regex::{Regex, RegexBuilder};

const MAX_SOURCE_BYTES: usize = 2000;
const MAX_COMPILED_BYTES: usize = 2 * 1024 * 1024;
const MAX_CACHE_BYTES: usize = 1024 * 1024;
const MAX_NESTING: u32 = 40;

/// A regular expression from a user or a model: bounded in size and depth, and linear in time.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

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
    /// Compiles `source`, which matches anywhere unless anchored.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(PatternError::TooLarge);
        }
        let mut builder = RegexBuilder::new(source);
        builder
            .size_limit(MAX_COMPILED_BYTES)
            .dfa_size_limit(MAX_CACHE_BYTES)
            .nest_limit(MAX_NESTING);
        builder.build().map(Self).map_err(|error| explain(source, &error))
    }

    /// Whether it matches somewhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// The source.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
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
