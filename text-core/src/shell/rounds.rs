//! What decides how often a loop goes round.

use super::syntax::{Body, List};

/// What a loop's rounds stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounds {
    /// As many as the script spells out, with a list, a range or `seq`.
    Counted(u64),
    /// One for each file, line or value that is only known when it runs.
    Items,
    /// As many as it takes for a condition to change.
    Conditional,
}

impl Rounds {
    /// Of a `for` loop over `items`, which are expanded as far as that is possible.
    pub(super) fn over(items: &[String]) -> Self {
        let is_unknown = |item: &String| item.contains(['*', '?', '$', '`']);
        match items {
            [only] if let Some(bounds) = range(only) => {
                count(&bounds).map_or(Self::Conditional, Self::Counted)
            }
            _ if items.is_empty() || items.iter().any(is_unknown) => Self::Items,
            _ => Self::Counted(items.len() as u64),
        }
    }

    /// Of a `while` or `until` loop.
    pub(super) fn under(condition: &List) -> Self {
        let first = condition.first().and_then(|chain| chain.pipelines.first()?.stages.first());
        match first.map(|stage| &stage.body) {
            Some(Body::Simple { words, .. })
                if words.first().is_some_and(|word| word.literal() == "read") =>
            {
                Self::Items
            }
            _ => Self::Conditional,
        }
    }
}

/// The bounds of `$(seq 1 9)` or `{1..9}`, in the order that `seq` takes them.
fn range(item: &str) -> Option<Vec<&str>> {
    if let Some(args) = item.strip_prefix("$(seq ").or(item.strip_prefix("`seq ")) {
        let args = args.trim_end_matches([')', '`']).split_whitespace();
        return Some(args.filter(|arg| *arg != "-w").collect());
    }
    match item.strip_prefix('{')?.strip_suffix('}')?.split("..").collect::<Vec<_>>()[..] {
        [first, last] => Some(vec![first, last]),
        [first, last, step] => Some(vec![first, step, last]),
        _ => None,
    }
}

fn count(bounds: &[&str]) -> Option<u64> {
    let numbers: Option<Vec<u64>> = bounds.iter().map(|bound| bound.parse().ok()).collect();
    let (first, step, last) = match numbers?[..] {
        [last] => (1, 1, last),
        [first, last] => (first, 1, last),
        [first, step, last] => (first, step, last),
        _ => return None,
    };
    first.abs_diff(last).checked_div(step)?.checked_add(1)
}
