//! The operators, and the values that they compare.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use memchr::memmem::Finder;
use serde_json::Value;
use text_core::Pattern;

use super::Operator;

#[derive(Clone, Debug)]
pub enum Test {
    Eq(Operand),
    Ne(Operand),
    In(Vec<Operand>),
    Order(Order, Operand),
    Contains(Arc<Finder<'static>>),
    Regex(Pattern),
    Custom(Arc<dyn Operator>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Gt,
    Gte,
    Lt,
    Lte,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub value: Value,
    pub number: Option<Number>,
}

/// Integers stay exact, since ids are often past what a float can hold.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// The value of a field.
#[derive(Clone, Copy)]
pub enum Seen<'a> {
    Text(&'a str),
    Number(Number),
    Json(&'a Value),
}

impl Test {
    pub fn contains(part: &str) -> Self {
        Self::Contains(Arc::new(Finder::new(part).into_owned()))
    }

    #[inline(always)]
    pub fn apply(&self, seen: Seen<'_>) -> Option<bool> {
        match self {
            Self::Custom(operator) => operator.test(&seen.to_json()),
            _ if matches!(seen, Seen::Json(Value::Null)) => None,
            Self::Eq(operand) => Some(operand.equals(seen)),
            Self::Ne(operand) => Some(!operand.equals(seen)),
            Self::In(operands) => Some(operands.iter().any(|operand| operand.equals(seen))),
            Self::Order(order, operand) => {
                Some(order.accepts(seen.number()?.compare(operand.number?)))
            }
            Self::Contains(finder) => Some(finder.find(seen.text()?.as_bytes()).is_some()),
            Self::Regex(pattern) => Some(pattern.is_match(seen.text()?)),
        }
    }

    /// The only values that pass, if it lists them.
    pub fn candidates(&self) -> Option<&[Operand]> {
        match self {
            Self::Eq(operand) => Some(std::slice::from_ref(operand)),
            Self::In(operands) => Some(operands),
            _ => None,
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, operand) = match self {
            Self::Custom(operator) => return write!(f, "{operator}"),
            Self::Eq(operand) => ("eq", operand.value.clone()),
            Self::Ne(operand) => ("ne", operand.value.clone()),
            Self::In(operands) => ("in", operands.iter().map(|each| each.value.clone()).collect()),
            Self::Order(order, operand) => (order.name(), operand.value.clone()),
            Self::Contains(finder) => ("contains", String::from_utf8_lossy(finder.needle()).into()),
            Self::Regex(pattern) => ("regex", pattern.as_str().into()),
        };
        write!(f, "{name} {operand}")
    }
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Gt, Self::Gte, Self::Lt, Self::Lte];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gt => "gt",
            Self::Gte => "gte",
            Self::Lt => "lt",
            Self::Lte => "lte",
        }
    }

    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Gt => ordering.is_gt(),
            Self::Gte => ordering.is_ge(),
            Self::Lt => ordering.is_lt(),
            Self::Lte => ordering.is_le(),
        }
    }
}

impl Operand {
    pub fn new(value: Value) -> Self {
        Self { number: Seen::Json(&value).number(), value }
    }

    #[inline(always)]
    fn equals(&self, seen: Seen<'_>) -> bool {
        match (&self.value, seen.text()) {
            (Value::String(expected), Some(text)) => expected == text,
            (Value::Bool(_), _) => matches!(seen, Seen::Json(value) if *value == self.value),
            _ => self
                .number
                .is_some_and(|ours| seen.number().is_some_and(|its| ours.compare(its).is_eq())),
        }
    }
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float);
        text.parse().ok().map(Self::Integer).or_else(float)
    }

    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.cmp(&right),
            // Neither is NaN.
            _ => self.float().partial_cmp(&other.float()).unwrap_or(Ordering::Equal),
        }
    }

    fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

impl<'a> Seen<'a> {
    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Json(value) => value.as_str(),
            Self::Number(_) => None,
        }
    }

    #[inline(always)]
    fn number(self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number),
            Self::Json(Value::Number(number)) => {
                number.as_i128().map(Number::Integer).or_else(|| number.as_f64().map(Number::Float))
            }
            _ => Number::parse(self.text()?),
        }
    }

    pub fn to_json(self) -> Cow<'a, Value> {
        Cow::Owned(match self {
            Self::Json(value) => return Cow::Borrowed(value),
            Self::Text(text) => text.into(),
            Self::Number(Number::Float(float)) => float.into(),
            Self::Number(Number::Integer(integer)) => serde_json::Number::from_i128(integer).into(),
        })
    }
}
