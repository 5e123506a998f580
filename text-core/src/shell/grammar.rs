//! Bash's grammar, by recursive descent.

use std::rc::Rc;

use super::ShellError::Expected;
use super::scanner::{AwaitedDocument, Parser};
use super::syntax::{
    Body, Budget, Chain, Document, List, MAX_SCRIPT_BYTES, Part, Pipeline, Redirect, Result, Stage,
    Word, is_name, within,
};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// Longest first.
const FILE_REDIRECTS: [&str; 9] = ["&>>", "&>", ">>", ">&", ">|", "<&", "<>", ">", "<"];
const CASE_ENDS: [&str; 3] = [";;&", ";;", ";&"];

pub fn parse(script: &str, budget: &mut Budget) -> Result<List> {
    within(script.len() <= MAX_SCRIPT_BYTES)?;
    budget.spend(script.len())?;
    let mut parser = Parser::new(script.trim_start_matches('\u{feff}'), budget);
    let list = parser.list()?;
    if parser.rest.is_empty() { Ok(list) } else { Err(Expected("a command")) }
}

impl Parser<'_> {
    pub fn list(&mut self) -> Result<List> {
        self.nested(|parser| {
            let mut list = Vec::new();
            loop {
                parser.skip_lines()?;
                if parser.at_list_end() {
                    return Ok(list);
                }
                let pipelines = parser.chain()?;
                let background = parser.operator("&");
                list.push(Chain { pipelines, background });
                let ended = background || parser.at_list_end() || parser.peek() == Some('\n');
                if !ended {
                    parser.expect_operator(";")?;
                }
            }
        })
    }

    fn at_list_end(&mut self) -> bool {
        CLOSERS.iter().any(|closer| self.at_keyword(closer))
            || CASE_ENDS.iter().any(|end| self.rest.starts_with(end))
            || matches!(self.peek(), None | Some(')'))
    }

    fn chain(&mut self) -> Result<Vec<Pipeline>> {
        let mut pipelines = vec![self.pipeline(false)?];
        loop {
            let after_or = self.operator("||");
            if !after_or && !self.operator("&&") {
                return Ok(pipelines);
            }
            self.skip_lines()?;
            pipelines.push(self.pipeline(after_or)?);
        }
    }

    fn pipeline(&mut self, after_or: bool) -> Result<Pipeline> {
        let mut negated = false;
        loop {
            if self.keyword("time") {
                self.keyword("-p");
            } else if self.keyword("!") {
                negated = !negated;
            } else {
                break;
            }
        }
        let mut stages = Vec::new();
        loop {
            let stage = self.stage()?;
            let pipes_errors = self.operator("|&");
            stages.push(Stage { pipes_errors, ..stage });
            if !pipes_errors && (self.rest.starts_with("||") || !self.eat("|")) {
                return Ok(Pipeline { after_or, negated, stages });
            }
            self.skip_lines()?;
        }
    }

    fn stage(&mut self) -> Result<Stage> {
        let mut stage = Stage {
            body: Body::Group(Vec::new()),
            redirects: Vec::new(),
            input: None,
            pipes_errors: false,
        };
        stage.body = match self.compound()? {
            Some(body) => body,
            None => self.simple(&mut stage)?,
        };
        while self.redirect(&mut stage)? {}
        Ok(stage)
    }

    fn compound(&mut self) -> Result<Option<Body>> {
        self.skip_blanks();
        let body = if let Some(expression) = self.arithmetic()? {
            Body::Expression(vec![expression])
        } else if self.eat("(") {
            let list = self.list()?;
            self.expect_operator(")")?;
            Body::Subshell(list)
        } else if self.keyword("{") {
            Body::Group(self.list_until("}")?)
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("case") {
            self.case_clause()?
        } else if self.keyword("for") || self.keyword("select") {
            self.for_clause()?
        } else if self.keyword("while") || self.keyword("until") {
            let (condition, body) = (self.list_until("do")?, self.list_until("done")?);
            Body::Loop { variable: None, items: Vec::new(), condition, body }
        } else if self.keyword("[[") {
            self.test_clause()?
        } else if self.keyword("function") {
            let name = self.expect_word()?;
            self.empty_parentheses();
            self.function(&name)?
        } else {
            return Ok(None);
        };
        self.budget.spend(0)?;
        Ok(Some(body))
    }

    fn list_until(&mut self, closer: &'static str) -> Result<List> {
        let list = self.list()?;
        self.expect_keyword(closer)?;
        Ok(list)
    }

    fn if_clause(&mut self) -> Result<Body> {
        let mut arms = vec![(self.list_until("then")?, self.list()?)];
        while self.keyword("elif") {
            arms.push((self.list_until("then")?, self.list()?));
        }
        if self.keyword("else") {
            arms.push((Vec::new(), self.list()?));
        }
        self.expect_keyword("fi")?;
        Ok(Body::Choice { subjects: Vec::new(), arms })
    }

    fn case_clause(&mut self) -> Result<Body> {
        let (mut subjects, mut arms) = (vec![self.expect_word()?], Vec::new());
        self.skip_lines()?;
        self.expect_keyword("in")?;
        self.skip_lines()?;
        while !self.keyword("esac") {
            self.operator("(");
            subjects.push(self.expect_word()?);
            while self.operator("|") {
                subjects.push(self.expect_word()?);
            }
            self.expect_operator(")")?;
            arms.push((Vec::new(), self.list()?));
            CASE_ENDS.iter().any(|end| self.eat(end));
            self.skip_lines()?;
        }
        Ok(Body::Choice { subjects, arms })
    }

    fn for_clause(&mut self) -> Result<Body> {
        self.skip_blanks();
        let mut items = Vec::from_iter(self.arithmetic()?);
        let mut variable = None;
        if items.is_empty() {
            variable = Some(self.expect_word()?.literal());
            self.skip_lines()?;
            if self.keyword("in") {
                while let Some(item) = self.word()? {
                    items.push(item);
                }
            }
        }
        self.operator(";");
        self.skip_lines()?;
        let body = if self.keyword("{") {
            self.list_until("}")?
        } else {
            self.expect_keyword("do")?;
            self.list_until("done")?
        };
        Ok(Body::Loop { variable, items, condition: Vec::new(), body })
    }

    fn test_clause(&mut self) -> Result<Body> {
        let mut words = Vec::new();
        while !self.keyword("]]") {
            match self.word()? {
                Some(word) => words.push(word),
                // Brackets, `<`, `|` and the like are part of the expression here.
                None => drop(self.next().ok_or(Expected("]]"))?),
            }
        }
        Ok(Body::Expression(words))
    }

    fn empty_parentheses(&mut self) -> bool {
        let before = self.rest;
        let found = self.operator("(") && self.operator(")");
        if !found {
            self.rest = before;
        }
        found
    }

    fn function(&mut self, name: &Word) -> Result<Body> {
        self.skip_lines()?;
        Ok(Body::Function(name.literal(), Rc::new(self.nested(Self::stage)?)))
    }

    fn simple(&mut self, stage: &mut Stage) -> Result<Body> {
        let start = self.rest.len();
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        loop {
            while self.redirect(stage)? {}
            let Some(mut word) = self.word()? else { break };
            if !words.is_empty() {
                words.push(word);
            } else if let Some(name) = take_assigned_name(&mut word) {
                assignments.push((name, word));
            } else if self.empty_parentheses() {
                return self.function(&word);
            } else {
                words.push(word);
            }
        }
        if self.rest.len() == start {
            return Err(Expected("a command"));
        }
        Ok(Body::Simple { assignments, words })
    }

    fn redirect(&mut self, stage: &mut Stage) -> Result<bool> {
        self.skip_blanks();
        let before = self.rest;
        let descriptor = self.take_while(|character| character.is_ascii_digit());
        let is_word = self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
            || !descriptor.is_empty() && self.rest.starts_with('&');
        if self.eat("<<<") {
            stage.input = Some(Rc::new(self.expect_word()?.into()));
        } else if self.eat("<<") {
            let (strip_tabs, document) = (self.eat("-"), Document::default());
            let end = self.expect_word()?;
            stage.input = Some(document.clone());
            self.awaited.push(AwaitedDocument { end, strip_tabs, document });
        } else if !is_word
            && let Some(operator) = FILE_REDIRECTS.into_iter().find(|it| self.eat(it))
        {
            let target = self.expect_word()?;
            stage.redirects.push(Redirect {
                descriptor: descriptor.parse().ok(),
                operator,
                target,
            });
        } else {
            self.rest = before;
            return Ok(false);
        }
        Ok(true)
    }
}

/// Removes `name=` from an assignment. For `name+=` and `name[0]=` the name keeps its suffix.
fn take_assigned_name(word: &mut Word) -> Option<String> {
    let Some(Part::Text(text)) = word.parts.first_mut() else { return None };
    let (target, value) = text.split_once('=')?;
    let target = is_name(target.split(['+', '[']).next()?).then(|| target.to_owned())?;
    *text = value.to_owned();
    Some(target)
}
