//! Compiling the JSON form.

use host_core::args::nearest;
use serde_json::Value;
use text_core::{Pattern, clip_end};

use super::test::{Operand, Order, Test};
use super::{ConditionError, Field, Node, Problem};

const MAX_DEPTH: usize = 16;
const MAX_TESTS: usize = 64;
const MAX_CHOICES: usize = 256;
const MAX_OPERAND_BYTES: usize = 4096;
const QUOTED_NAME_CHARS: usize = 40;
const OPERATORS: [&str; 10] =
    ["eq", "ne", "gt", "gte", "lt", "lte", "in", "regex", "contains", "not"];
/// What other condition languages call them.
const SYNONYMS: [(&str, &str); 10] = [
    ("equals", "eq"),
    ("==", "eq"),
    ("notEquals", "ne"),
    ("!=", "ne"),
    ("greaterThan", "gt"),
    ("lessThan", "lt"),
    ("greaterThanOrEqual", "gte"),
    ("lessThanOrEqual", "lte"),
    ("matches", "regex"),
    ("includes", "contains"),
];

type Result<T> = std::result::Result<T, ConditionError>;

pub fn parse(json: &Value) -> Result<Node> {
    Compiler { tests: 0 }.condition(json, "", 0)
}

struct Compiler {
    tests: usize,
}

impl Compiler {
    fn condition(&mut self, json: &Value, at: &str, depth: usize) -> Result<Node> {
        let example = r#"a condition such as {"exitCode": {"eq": 0}}"#;
        each_entry(json, at, depth, example, |key, value, at| match key {
            "all" => self.conditions(value, at, depth).map(Node::All),
            "any" => self.conditions(value, at, depth).map(Node::Any),
            "not" => Ok(Node::Not(self.condition(value, at, depth + 1)?.into())),
            path => {
                let field = Field::new(path).map_err(|error| error.problem.at(at))?;
                self.operators(&field, value, at, depth)
            }
        })
    }

    fn conditions(&mut self, json: &Value, at: &str, depth: usize) -> Result<Vec<Node>> {
        let items = json.as_array().filter(|items| !items.is_empty());
        let items =
            items.ok_or_else(|| Problem::Expected("a list of one or more conditions").at(at))?;
        let compile = |(index, item)| self.condition(item, &format!("{at}[{index}]"), depth + 1);
        items.iter().enumerate().map(compile).collect()
    }

    fn operators(&mut self, field: &Field, json: &Value, at: &str, depth: usize) -> Result<Node> {
        let example =
            r#"an operator such as {"eq": …}: eq, ne, gt, gte, lt, lte, in, regex, contains"#;
        each_entry(json, at, depth, example, |name, operand, at| {
            if name == "not" {
                return Ok(Node::Not(self.operators(field, operand, at, depth + 1)?.into()));
            }
            self.tests += 1;
            if self.tests > MAX_TESTS {
                return Err(Problem::TooLarge(MAX_TESTS, "tests in a condition").at(at));
            }
            Ok(Node::Test(field.clone(), test(name, operand).map_err(|problem| problem.at(at))?))
        })
    }
}

/// Compiles the entries of an object, all of which must hold.
fn each_entry(
    json: &Value,
    at: &str,
    depth: usize,
    expected: &'static str,
    mut compile: impl FnMut(&str, &Value, &str) -> Result<Node>,
) -> Result<Node> {
    if depth > MAX_DEPTH {
        return Err(Problem::TooLarge(MAX_DEPTH, "levels of nesting").at(at));
    }
    let entries = json.as_object().filter(|entries| !entries.is_empty());
    let mut nodes = Vec::new();
    for (key, value) in entries.ok_or_else(|| Problem::Expected(expected).at(at))? {
        let dot = if at.is_empty() { "" } else { "." };
        nodes.push(compile(key, value, &format!("{at}{dot}{}", clip_end(key, QUOTED_NAME_CHARS)))?);
    }
    Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::All(nodes) })
}

fn test(name: &str, operand: &Value) -> std::result::Result<Test, Problem> {
    if let Some(order) = Order::ALL.into_iter().find(|order| order.name() == name) {
        let operand = scalar(operand).ok().filter(|operand| operand.number.is_some());
        return Ok(Test::Order(order, operand.ok_or(Problem::Expected("a number"))?));
    }
    let text = || {
        let value = scalar(operand)?.value;
        Ok::<_, Problem>(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    Ok(match (name, operand) {
        ("eq", _) => Test::Eq(scalar(operand)?),
        ("ne", Value::Null) => Test::Ne(Operand::new(Value::Null)),
        ("ne", _) => Test::Ne(scalar(operand)?),
        ("in", Value::Array(choices)) if choices.len() > MAX_CHOICES => {
            return Err(Problem::TooLarge(MAX_CHOICES, "values in a list"));
        }
        ("in", Value::Array(choices)) if choices.iter().any(|choice| !choice.is_null()) => {
            let choices = choices.iter().filter(|choice| !choice.is_null());
            Test::In(choices.map(scalar).collect::<std::result::Result<_, _>>()?)
        }
        ("in", _) => return Err(Problem::Expected("a list of one or more values")),
        ("contains", _) => Test::contains(&text()?),
        ("regex", _) => Test::Regex(Pattern::new(&text()?)?),
        _ => {
            let synonym = SYNONYMS.iter().find(|(other, _)| *other == name).map(|(_, ours)| *ours);
            let nearest = synonym.unwrap_or_else(|| nearest(name, OPERATORS));
            return Err(Problem::UnknownOperator { nearest });
        }
    })
}

fn scalar(operand: &Value) -> std::result::Result<Operand, Problem> {
    match operand {
        Value::Null => Err(Problem::NeverMatches("a null field fails every operator".into())),
        Value::Array(_) | Value::Object(_) => Err(Problem::Expected(
            "text, a number or a boolean; test a part by its path, such as a[0].b",
        )),
        Value::String(text) if text.len() > MAX_OPERAND_BYTES => {
            Err(Problem::TooLarge(MAX_OPERAND_BYTES, "bytes in a value"))
        }
        _ => Ok(Operand::new(operand.clone())),
    }
}
