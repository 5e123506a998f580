//! The parser's place in the text: blanks, comments, operators, keywords and here-documents.

use super::ShellError;
use super::syntax::{Budget, Document, Part, Result, Word};

pub struct Parser<'a> {
    pub rest: &'a str,
    pub budget: &'a mut Budget,
    pub awaited: Vec<AwaitedDocument>,
}

/// A here-document that begins after the next newline.
pub struct AwaitedDocument {
    pub end: Word,
    pub strip_tabs: bool,
    pub document: Document,
}

pub fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r')
}

pub fn ends_word(character: char) -> bool {
    is_blank(character) || matches!(character, '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, budget: &'a mut Budget) -> Self {
        Self { rest: text, budget, awaited: Vec::new() }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|character| !accept(character)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    /// Passes blanks, continued lines and a comment.
    pub fn skip_blanks(&mut self) {
        while !self.take_while(is_blank).is_empty() || self.eat("\\\n") || self.eat("\\\r\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|character| character != '\n');
        }
    }

    pub fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks();
        while self.eat("\n") {
            for awaited in std::mem::take(&mut self.awaited) {
                self.read_document(&awaited)?;
            }
            self.skip_blanks();
        }
        Ok(())
    }

    pub fn operator(&mut self, operator: &str) -> bool {
        self.skip_blanks();
        self.eat(operator)
    }

    pub fn at_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(keyword)
            .is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub fn expect_keyword(&mut self, keyword: &'static str) -> Result<()> {
        self.keyword(keyword).then_some(()).ok_or(ShellError::Expected(keyword))
    }

    pub fn expect_operator(&mut self, operator: &'static str) -> Result<()> {
        self.operator(operator).then_some(()).ok_or(ShellError::Expected(operator))
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.budget.enter()?;
        let parsed = parse(self);
        self.budget.leave();
        parsed
    }

    fn read_document(&mut self, awaited: &AwaitedDocument) -> Result<()> {
        let (end, mut text) = (awaited.end.literal(), String::new());
        while !self.rest.is_empty() {
            let line = self.take_while(|character| character != '\n');
            self.eat("\n");
            let line = if awaited.strip_tabs { line.trim_start_matches('\t') } else { line };
            if line.trim_end_matches('\r') == end {
                break;
            }
            text.extend([line, "\n"]);
        }
        self.budget.spend(text.len())?;
        let mut word = Word::default();
        // Bash reads the expansions only when it runs the command, so a bad one is no syntax error.
        let expanded = !awaited.end.quoted
            && match Parser::new(&text, self.budget).quoted_text(&mut word, None) {
                Err(ShellError::TooLarge) => return Err(ShellError::TooLarge),
                result => result.is_ok(),
            };
        if !expanded {
            word.parts = vec![Part::Text(text)];
        }
        awaited.document.get_or_init(|| word);
        Ok(())
    }
}
