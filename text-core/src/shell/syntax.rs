//! The syntax tree, and the allowance that bounds both building and walking it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::ShellError;

pub type Result<T> = std::result::Result<T, ShellError>;

pub const MAX_SCRIPT_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 48;
/// A word is counted when it is read and again when it is expanded.
const MAX_STEPS: usize = 40_000;
const MAX_COPIED_BYTES: usize = 16 * MAX_SCRIPT_BYTES;

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub pipelines: Vec<Pipeline>,
    pub background: bool,
}

pub struct Pipeline {
    pub after_or: bool,
    pub negated: bool,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub body: Body,
    pub redirects: Vec<Redirect>,
    pub input: Option<Document>,
    /// Whether `|&` follows it.
    pub pipes_errors: bool,
}

pub struct Redirect {
    pub descriptor: Option<u32>,
    pub operator: &'static str,
    pub target: Word,
}

/// A here-string, or a here-document, whose text only comes after the end of the line.
pub type Document = Rc<OnceCell<Word>>;

pub enum Body {
    Simple {
        assignments: Vec<(String, Word)>,
        words: Vec<Word>,
    },
    Group(List),
    Subshell(List),
    /// `if` and `case`: what decides, and the alternatives.
    Choice {
        subjects: Vec<Word>,
        arms: Vec<(List, List)>,
    },
    Loop {
        variable: Option<String>,
        items: Vec<Word>,
        condition: List,
        body: List,
    },
    Function(String, Rc<Stage>),
    /// `[[ … ]]` and `(( … ))`.
    Expression(Vec<Word>),
}

#[derive(Default)]
pub struct Word {
    pub parts: Vec<Part>,
    pub quoted: bool,
}

pub enum Part {
    Text(String),
    /// An expansion, with its source.
    Expansion(Expansion, String),
}

pub enum Expansion {
    Variable(String),
    /// The inside of `${…}`.
    Braced(Word),
    Arithmetic(Word),
    Commands(List),
    /// The items of `name=(…)`.
    Array(Vec<Word>),
}

impl Word {
    pub fn push(&mut self, character: char) {
        self.push_str(character.encode_utf8(&mut [0; 4]));
    }

    pub fn push_str(&mut self, more: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(text)) => text.push_str(more),
            _ => self.parts.push(Part::Text(more.into())),
        }
    }

    /// Without quotes, and with nothing expanded.
    pub fn literal(&self) -> String {
        let text = |(Part::Text(text) | Part::Expansion(_, text)): &Part| text.clone();
        self.parts.iter().map(text).collect()
    }
}

/// The work done so far for one script, the scripts inside it included.
#[derive(Default)]
pub struct Budget {
    depth: usize,
    steps: usize,
    bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.steps += 1;
        self.bytes += bytes;
        within(self.steps <= MAX_STEPS && self.bytes <= MAX_COPIED_BYTES)
    }

    pub fn enter(&mut self) -> Result<()> {
        self.depth += 1;
        within(self.depth <= MAX_DEPTH)
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}

pub fn within(limit: bool) -> Result<()> {
    if limit { Ok(()) } else { Err(ShellError::TooLarge) }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_name_character)
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
