//! Parsing words: quotes, escapes and expansions.

use super::ShellError::Expected;
use super::grammar::parse;
use super::scanner::{Parser, ends_word};
use super::syntax::{Expansion, Part, Result, Word, is_name_character};

/// Stands for itself wherever it is, so a run of them is taken at once.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.' | '/')
}

impl Parser<'_> {
    /// The next word, unless an operator or the end comes first.
    pub fn word(&mut self) -> Result<Option<Word>> {
        self.skip_blanks();
        let (start, mut word) = (self.rest, Word::default());
        while let Some(character) = self.peek() {
            let before = self.rest;
            let so_far = &start[..start.len() - before.len()];
            if is_plain(character) {
                word.push_str(self.take_while(is_plain));
            } else if self.eat("<(") || self.eat(">(") {
                let commands = self.substitution()?;
                self.record(&mut word, commands, before)?;
            } else if so_far.ends_with('=') && self.eat("(") {
                let items = self.nested(Self::array)?;
                self.record(&mut word, items, before)?;
            } else if so_far.ends_with(['?', '*', '+', '@', '!']) && self.eat("(") {
                // An extended pattern, such as `@(a|b)`.
                let pattern = self.balanced('(', ')')?;
                self.record(&mut word, Expansion::Array(vec![pattern]), before)?;
            } else if ends_word(character) {
                break;
            } else {
                self.piece(&mut word)?;
            }
        }
        let length = start.len() - self.rest.len();
        if length == 0 {
            return Ok(None);
        }
        self.budget.spend(length)?;
        Ok(Some(word))
    }

    pub fn expect_word(&mut self) -> Result<Word> {
        self.word()?.ok_or(Expected("a word"))
    }

    /// The inside of `((…))`, if that comes next. `((a); b)` is two subshells.
    pub fn arithmetic(&mut self) -> Result<Option<Word>> {
        let before = self.rest;
        if self.eat("((") {
            match self.balanced('(', ')') {
                Ok(inside) if self.eat(")") => return Ok(Some(inside)),
                Ok(_) | Err(Expected(_)) => self.budget.spend(before.len() - self.rest.len())?,
                Err(error) => return Err(error),
            }
        }
        self.rest = before;
        Ok(None)
    }

    /// Text in double quotes up to `closer`, or all of a here-document.
    pub fn quoted_text(&mut self, word: &mut Word, closer: Option<char>) -> Result<()> {
        loop {
            match self.peek() {
                next if next == closer => {
                    self.next();
                    return Ok(());
                }
                None => return Err(Expected("a closing quote")),
                Some('$' | '`') => self.expansion(word)?,
                Some(character) if is_plain(character) => word.push_str(self.take_while(is_plain)),
                Some(character) => {
                    self.next();
                    let escapes =
                        |next| matches!(next, '$' | '`' | '\\' | '\n') || Some(next) == closer;
                    if character == '\\' && self.peek().is_some_and(escapes) {
                        self.escaped(word);
                    } else {
                        word.push(character);
                    }
                }
            }
        }
    }

    /// One character, quoted string or expansion.
    fn piece(&mut self, word: &mut Word) -> Result<()> {
        if self.eat("\\") {
            self.escaped(word);
        } else if self.eat("'") {
            self.take_while(|character| character != '\'').chars().for_each(|next| word.push(next));
            self.next().ok_or(Expected("a closing quote"))?;
        } else if self.eat("\"") || self.eat("$\"") {
            self.quoted_text(word, Some('"'))?;
        } else if self.eat("$'") {
            self.c_string(word)?;
        } else if self.rest.starts_with(['$', '`']) {
            return self.expansion(word);
        } else {
            self.next().into_iter().for_each(|character| word.push(character));
            return Ok(());
        }
        word.quoted = true;
        Ok(())
    }

    fn escaped(&mut self, word: &mut Word) {
        if let Some(character) = self.next().filter(|&character| character != '\n') {
            word.push(character);
        }
    }

    fn c_string(&mut self, word: &mut Word) -> Result<()> {
        loop {
            match self.next().ok_or(Expected("a closing quote"))? {
                '\'' => return Ok(()),
                '\\' if self.eat("n") => word.push('\n'),
                '\\' if self.eat("t") => word.push('\t'),
                '\\' if self.rest.starts_with(['\\', '\'', '"']) => self.escaped(word),
                character => word.push(character),
            }
        }
    }

    fn expansion(&mut self, word: &mut Word) -> Result<()> {
        let before = self.rest;
        let expansion = if self.next() == Some('`') {
            self.backticks()?
        } else if let Some(inside) = self.arithmetic()? {
            Expansion::Arithmetic(inside)
        } else if self.eat("(") {
            self.substitution()?
        } else if self.eat("{") {
            Expansion::Braced(self.balanced('}', '}')?)
        } else if self
            .rest
            .starts_with(|next: char| next.is_ascii_digit() || "!?#@*$-".contains(next))
        {
            Expansion::Variable(self.next().into_iter().collect())
        } else if self.rest.starts_with(is_name_character) {
            Expansion::Variable(self.take_while(is_name_character).to_owned())
        } else {
            word.push('$');
            return Ok(());
        };
        self.record(word, expansion, before)
    }

    fn record(&mut self, word: &mut Word, expansion: Expansion, before: &str) -> Result<()> {
        let source = &before[..before.len() - self.rest.len()];
        self.budget.spend(source.len())?;
        word.parts.push(Part::Expansion(expansion, source.to_owned()));
        Ok(())
    }

    fn substitution(&mut self) -> Result<Expansion> {
        // A newline in here does not begin the outer line's here-documents.
        let outer = std::mem::take(&mut self.awaited);
        let list = self.list();
        self.awaited = outer;
        let list = list?;
        self.expect_operator(")")?;
        Ok(Expansion::Commands(list))
    }

    fn backticks(&mut self) -> Result<Expansion> {
        let mut script = String::new();
        loop {
            match self.next().ok_or(Expected("a closing backtick"))? {
                '`' => break,
                '\\' if self.rest.starts_with(['`', '\\', '$']) => script.extend(self.next()),
                character => script.push(character),
            }
        }
        match parse(&script, self.budget) {
            // As in a here-document, Bash only complains when it gets there.
            Err(Expected(_)) => Ok(Expansion::Array(Vec::new())),
            list => list.map(Expansion::Commands),
        }
    }

    fn array(&mut self) -> Result<Expansion> {
        let mut items = Vec::new();
        self.skip_lines()?;
        while !self.eat(")") {
            items.push(self.expect_word()?);
            self.skip_lines()?;
        }
        Ok(Expansion::Array(items))
    }

    /// Everything up to the `close` that matches, which is passed.
    fn balanced(&mut self, open: char, close: char) -> Result<Word> {
        self.nested(|parser| {
            let (mut inside, mut depth) = (Word::default(), 0_usize);
            loop {
                match parser.peek().ok_or(Expected("a closing bracket"))? {
                    next if next == close && depth == 0 => break,
                    next if next == close => depth -= 1,
                    next if next == open => depth += 1,
                    _ => {}
                }
                parser.piece(&mut inside)?;
            }
            parser.next();
            Ok(inside)
        })
    }
}
