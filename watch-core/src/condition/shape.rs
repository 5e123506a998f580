//! What each source can report, and refusing a condition that none of it could match.

use host_core::args::nearest;
use serde_json::Value;

use super::test::{Operand, Order, Seen, Test};
use super::{Condition, ConditionError, Field, Node, Problem};

/// The fields of one kind of observation.
pub type Event = &'static [(&'static str, Kind)];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Boolean,
    Line,
    Trimmed,
    Signal,
    OneOf(&'static [&'static str]),
    Json,
    /// By their names, in lower case.
    Headers,
}

const ELAPSED: (&str, Kind) = ("elapsedMs", Kind::Number);
const ATTEMPT: (&str, Kind) = ("attempt", Kind::Number);
const PROCESS_EVENT: (&str, Kind) = ("event", Kind::OneOf(&["line", "exit"]));

pub const PROCESS_EVENTS: &[Event] = &[
    &[("line", Kind::Line), ("stream", Kind::OneOf(&["stdout", "stderr"])), PROCESS_EVENT, ELAPSED],
    &[("exitCode", Kind::Number), PROCESS_EVENT, ELAPSED],
    &[("signal", Kind::Signal), PROCESS_EVENT, ELAPSED],
];

pub const POLL_EVENTS: &[Event] = &[&[
    ("exitCode", Kind::Number),
    ("stdout", Kind::Trimmed),
    ("stderr", Kind::Trimmed),
    ("json", Kind::Json),
    ATTEMPT,
    ("execTimedOut", Kind::Boolean),
    ("event", Kind::OneOf(&["poll"])),
    ELAPSED,
]];

const READY: (&str, Kind) = ("ready", Kind::Boolean);
const ERROR: (&str, Kind) = ("error", Kind::Trimmed);
const PROBE_EVENT: (&str, Kind) = ("event", Kind::OneOf(&["probe"]));

pub const PORT_EVENTS: &[Event] = &[&[READY, ERROR, ATTEMPT, PROBE_EVENT, ELAPSED]];

pub const URL_EVENTS: &[Event] = &[&[
    READY,
    ("status", Kind::Number),
    ("headers", Kind::Headers),
    ("body", Kind::Trimmed),
    ("json", Kind::Json),
    ERROR,
    ATTEMPT,
    PROBE_EVENT,
    ELAPSED,
]];

pub const FILE_EVENTS: &[Event] = &[&[
    READY,
    ("size", Kind::Number),
    ("text", Kind::Trimmed),
    ("json", Kind::Json),
    ERROR,
    ATTEMPT,
    PROBE_EVENT,
    ELAPSED,
]];

/// Names for the same thing: the first that the source has is the one to suggest.
const KINDRED: [&[&str]; 3] = [
    &["line", "stdout", "stderr", "output", "body", "text", "content", "json"],
    &["exitCode", "signal", "code", "exit"],
    &["ready", "open", "exists", "ok", "up", "connected", "listening"],
];
const CLOSE_SPELLING: usize = 2;

impl Condition {
    /// Refuses the condition unless one of `events` could match it.
    pub(crate) fn check_against(&self, events: &[Event]) -> Result<(), ConditionError> {
        check_tests(&self.0, events)?;
        if events.iter().any(|event| possible(&self.0, true, event)) {
            return Ok(());
        }
        let union: Vec<_> = events.concat();
        let cause = if possible(&self.0, true, &union) {
            "each line and the exit are tested apart, and an exit has a code or a signal; use \"any\""
        } else {
            "its clauses contradict each other; use \"any\" or \"in\" for alternatives"
        };
        Err(Problem::NeverMatches(cause.into()).at(""))
    }
}

fn check_tests(node: &Node, events: &[Event]) -> Result<(), ConditionError> {
    match node {
        Node::Not(node) => check_tests(node, events),
        Node::All(nodes) | Node::Any(nodes) => {
            nodes.iter().try_for_each(|node| check_tests(node, events))
        }
        Node::Test(field, test) => {
            let problem = match events.iter().find_map(|event| kind_of(field, event)) {
                None => Some(unknown_field(field, events)),
                Some(Kind::Headers) => misnamed_header(field).map(Problem::NeverMatches),
                Some(kind) => misfit(kind, test).map(Problem::NeverMatches),
            };
            problem.map_or(Ok(()), |problem| Err(problem.at(field.to_string())))
        }
    }
}

fn kind_of(field: &Field, event: &[(&str, Kind)]) -> Option<Kind> {
    let (_, kind) = event.iter().find(|(name, _)| *name == field.first_key())?;
    (matches!(kind, Kind::Json | Kind::Headers) || field.keys().count() == 1).then_some(*kind)
}

fn misnamed_header(field: &Field) -> Option<String> {
    let names: Vec<_> = field.keys().skip(1).collect();
    let is_name = matches!(names[..], [name] if name == name.to_lowercase());
    (!is_name).then(|| "name one header, in lower case, such as headers.content-type".into())
}

fn unknown_field(field: &Field, events: &[Event]) -> Problem {
    let mut known = Vec::new();
    for (name, _) in events.concat() {
        if !known.contains(&name) {
            known.push(name);
        }
    }
    let (path, first) = (field.to_string(), field.first_key());
    let below = path.strip_prefix(first).unwrap_or_default();
    let by_spelling = nearest(first, known.iter().copied());
    let misspelt =
        strsim::osa_distance(&first.to_lowercase(), &by_spelling.to_lowercase()) <= CLOSE_SPELLING;
    let kindred = KINDRED.iter().filter(|names| names.contains(&first));
    let kindred = kindred.copied().flatten().copied().find(|name| known.contains(name));
    let nearest = match (known.contains(&"json"), kindred) {
        (true, _) if !below.is_empty() && (misspelt || kindred.is_some()) => format!("json{below}"),
        (_, Some(name)) => name.to_owned(),
        (true, None) if !misspelt => format!("json.{path}"),
        _ => by_spelling.to_owned(),
    };
    Problem::UnknownField { nearest, known: known.join(", ") }
}

/// Why no value of this kind passes `test`.
fn misfit(kind: Kind, test: &Test) -> Option<String> {
    let textual = !matches!(kind, Kind::Number | Kind::Boolean);
    let cause = match (kind, test) {
        (Kind::Json, _) | (_, Test::Custom(_)) => return None,
        (Kind::OneOf(values), _) => {
            let passes = values.iter().any(|value| test.apply(Seen::Text(value)) == Some(true));
            return (!passes).then(|| format!("it is always {}", values.join(" or ")));
        }
        (_, Test::Contains(_) | Test::Regex(_)) if !textual => "it is not text; use eq",
        (Kind::Line, Test::Contains(part)) if part.needle().contains(&b'\n') => {
            "a line has no newline"
        }
        (Kind::Boolean | Kind::Signal, Test::Order(..)) => "it is not a number; use eq",
        _ => {
            let causes = test.candidates()?.iter().map(|operand| cannot_equal(kind, operand));
            causes.collect::<Option<Vec<_>>>()?.into_iter().next()?
        }
    };
    Some(cause.to_owned())
}

fn cannot_equal(kind: Kind, operand: &Operand) -> Option<&'static str> {
    match (kind, &operand.value) {
        (Kind::Number, _) => operand.number.is_none().then_some("it is a number"),
        (Kind::Boolean, value) => {
            (!value.is_boolean()).then_some("it is true or false, without quotes")
        }
        (Kind::Signal, value) if !value.as_str().is_some_and(|name| name.starts_with("SIG")) => {
            Some("it is a name such as \"SIGTERM\"")
        }
        (Kind::Line, Value::String(text)) if text.contains('\n') => Some("a line has no newline"),
        (Kind::Trimmed, Value::String(text)) if text.trim() != text => {
            Some("it is trimmed; drop the white space at the ends")
        }
        (_, Value::String(_) | Value::Number(_)) => None,
        _ => Some("it is text; put the value in quotes"),
    }
}

/// Whether `node` could evaluate to `wanted` on `event`. In doubt, it could.
fn possible(node: &Node, wanted: bool, event: &[(&str, Kind)]) -> bool {
    let each = |node| possible(node, wanted, event);
    match (node, wanted) {
        (Node::Test(field, _), _) => kind_of(field, event).is_some(),
        (Node::Not(node), _) => possible(node, !wanted, event),
        (Node::All(nodes), true) => nodes.iter().all(each) && !contradictory(nodes),
        (Node::Any(nodes), false) => nodes.iter().all(each),
        (Node::All(nodes) | Node::Any(nodes), _) => nodes.iter().any(each),
    }
}

fn contradictory(nodes: &[Node]) -> bool {
    let tests: Vec<_> = nodes
        .iter()
        .filter_map(
            |node| if let Node::Test(field, test) = node { Some((field, test)) } else { None },
        )
        .collect();
    tests.iter().any(|(field, first)| {
        tests.iter().any(|(other, second)| field.keys().eq(other.keys()) && excludes(first, second))
    })
}

fn excludes(first: &Test, second: &Test) -> bool {
    if let (
        Test::Order(low @ (Order::Gt | Order::Gte), Operand { number: Some(floor), .. }),
        Test::Order(high @ (Order::Lt | Order::Lte), Operand { number: Some(ceiling), .. }),
    ) = (first, second)
    {
        return !(low.accepts(ceiling.compare(*floor)) && high.accepts(floor.compare(*ceiling)));
    }
    let fails = |operand: &Operand| {
        // A number has many spellings, of which a test of text might pass one.
        let spelling_matters = match second {
            Test::Eq(_) | Test::In(_) | Test::Order(..) => false,
            Test::Ne(other) => other.value != operand.value,
            _ => true,
        };
        !(operand.number.is_some() && spelling_matters)
            && second.apply(Seen::Json(&operand.value)) != Some(true)
    };
    first.candidates().is_some_and(|candidates| candidates.iter().all(fails))
}
