//! A secret on the lines below its name.

use memchr::memmem;

use super::Span;
use super::carry::Line;
use super::context::{is_setting_value, value_at};
use super::names::Kind;
use super::quotes::after_quotes;

/// A string that is never closed is given up after this many lines.
const MAX_STRING_LINES: u8 = 50;

#[derive(Clone, Copy)]
pub(super) enum Nested {
    /// After `password: |`: every line that is indented further.
    Block { indent: usize },
    /// After `password:` and nothing else: a value alone on the next line.
    Scalar { indent: usize, kind: Kind },
    /// After `password = """`: everything up to the same three quotes.
    String { quote: u8, lines: u8 },
}

impl Nested {
    /// What is announced by a line that holds only a name at `indent`, its sign, and `rest`.
    pub fn after(indent: usize, kind: Kind, rest: &[u8]) -> Option<Self> {
        match rest.trim_ascii_end() {
            [] | [b'(' | b'\\'] => Some(Self::Scalar { indent, kind }),
            _ if !kind.is_certain() => None,
            [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => Some(Self::Block { indent }),
            [quote @ (b'"' | b'\''), second, third, rest @ ..]
                if [second, third] == [quote; 2] && memmem::find(rest, &[*quote; 3]).is_none() =>
            {
                Some(Self::String { quote: *quote, lines: 0 })
            }
            _ => None,
        }
    }

    /// Whether the lines in it are a secret's text, and so announce nothing themselves.
    pub fn is_text(self) -> bool {
        !matches!(self, Self::Scalar { .. })
    }

    pub fn read(self, line: &Line, spans: &mut Vec<Span>) -> Option<Self> {
        let content = line.content();
        match self {
            Self::Block { indent } => (content.is_empty() || line.indent() > indent).then(|| {
                spans.push(content);
                self
            }),
            Self::Scalar { indent, kind } => {
                let (value, is_quoted) = value_at(line.text, content.start, b"");
                let rest = line.text[after_quotes(line.text, value.end)..].trim_ascii_start();
                let is_alone = matches!(rest, [] | [b'#' | b'\\', ..])
                    || is_quoted && matches!(rest, [b',' | b';']);
                if line.indent() > indent
                    && is_alone
                    && is_setting_value(kind, &line.text[value.clone()], is_quoted)
                {
                    spans.push(value);
                }
                None
            }
            Self::String { quote, lines } => {
                let closing = memmem::find(&line.text[content.clone()], &[quote; 3]);
                spans.push(content.start..closing.map_or(content.end, |at| content.start + at));
                (closing.is_none() && lines < MAX_STRING_LINES)
                    .then_some(Self::String { quote, lines: lines + 1 })
            }
        }
    }
}
