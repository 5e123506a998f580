//! Expanding words, as far as the script itself says what they hold.

use std::rc::Rc;

use super::Target;
use super::syntax::{Expansion, Part, Result, Word, is_name};
use super::walk::{Place, Walker};

/// What a variable costs when a subshell copies it.
const VARIABLE_BYTES: usize = 16;

impl Walker {
    pub fn expand_all(&mut self, words: &[Word], place: Place) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        for word in words {
            let text = self.expand(word, place)?;
            match &word.parts[..] {
                [Part::Expansion(_, source)] if !word.quoted && *source != text => {
                    for field in text.split_whitespace() {
                        self.budget.spend(0)?;
                        expanded.push(field.to_owned());
                    }
                }
                _ => expanded.push(text),
            }
        }
        Ok(expanded)
    }

    pub fn expand(&mut self, word: &Word, place: Place) -> Result<String> {
        let mut text = String::new();
        for part in &word.parts {
            let before = text.len();
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Expansion(expansion, source) => {
                    let value = self.nested(|walker| walker.value(expansion, place))?;
                    text.push_str(value.as_deref().unwrap_or(source));
                }
            }
            self.budget.spend(text.len() - before)?;
        }
        Ok(text)
    }

    /// Sets a variable, or forgets it if its value is unknown or only a part of it changes.
    pub fn assign(&mut self, target: &str, value: Option<&str>) -> Result<()> {
        if value == Some("$!")
            && let Some(job) = self.shell.jobs.last_mut()
        {
            job.alias = Some(target.to_owned());
        }
        if Rc::strong_count(&self.shell.variables) > 1 {
            let copied = self.shell.variables.keys().map(|name| name.len() + VARIABLE_BYTES);
            self.budget.spend(copied.sum())?;
        }
        let variables = Rc::make_mut(&mut self.shell.variables);
        let name = target.split(['+', '[']).next().unwrap_or(target);
        match value.filter(|value| name == target && !value.contains(['$', '`', '('])) {
            Some(value) => variables.insert(name.to_owned(), value.into()),
            None => variables.remove(name),
        };
        Ok(())
    }

    fn value(&mut self, expansion: &Expansion, place: Place) -> Result<Option<String>> {
        Ok(match expansion {
            Expansion::Variable(name) => self.variable(name).map(str::to_owned),
            Expansion::Braced(inside) => {
                let inside = self.expand(inside, place)?;
                match inside.split_once(":-").filter(|(name, _)| is_name(name)) {
                    Some((name, default)) => {
                        Some(self.variable(name).unwrap_or(default).to_owned())
                    }
                    None => self.variable(&inside).map(str::to_owned),
                }
            }
            Expansion::Arithmetic(inside) => {
                let inside = self.expand(inside, place)?;
                self.sum_of_products(&inside).map(|number| number.to_string())
            }
            Expansion::Commands(list) => {
                self.redirected(|walker| {
                    walker.connect(1, Target::Captured);
                    walker.subshell(place, |walker, place| walker.list(list, place))
                })?;
                None
            }
            Expansion::Array(items) => {
                self.expand_all(items, place)?;
                None
            }
        })
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.shell.variables.get(name).map(|value| &**value)
    }

    /// The value of arithmetic such as `5 * 60 + n`.
    fn sum_of_products(&self, expression: &str) -> Option<i64> {
        let number = |factor: &str| self.variable(factor).unwrap_or(factor).parse::<i64>().ok();
        let product = |term: &str| {
            term.split('*')
                .try_fold(1_i64, |product, factor| product.checked_mul(number(factor.trim())?))
        };
        expression.split('+').try_fold(0_i64, |sum, term| sum.checked_add(product(term)?))
    }
}
