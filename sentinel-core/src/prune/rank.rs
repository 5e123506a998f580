//! How much each line of a failure matters. The lowest ranks are shown first.

use super::block::Block;
use super::line::{Line, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Head,
    /// What failed, where and with which values: a failure is shown with all of these or none.
    Core,
    Useful,
    Context,
    Filler,
}

impl Block {
    /// The lines of these ranks, best first.
    pub fn ranked(&self, ranks: std::ops::RangeInclusive<Rank>) -> Vec<&Line> {
        let ranked = self.lines.iter().filter_map(|line| Some((self.rank(line)?, line)));
        let mut ranked: Vec<_> = ranked.filter(|(rank, _)| ranks.contains(rank)).collect();
        ranked.sort_by_key(|(rank, line)| (*rank, line.number));
        ranked.into_iter().map(|(_, line)| line).collect()
    }

    /// The lines that say what went wrong, as opposed to where.
    pub fn gist(&self) -> impl Iterator<Item = &Line> {
        let says_what = |line: &&Line| !matches!(line.role, Role::Place | Role::ForeignPlace);
        let is_core = |line: &&Line| self.rank(line).is_some_and(|rank| rank <= Rank::Core);
        self.lines.iter().filter(says_what).filter(is_core)
    }

    fn rank(&self, line: &Line) -> Option<Rank> {
        use Rank::{Context, Core, Filler, Head, Useful};
        let ahead = self.with(line.role).filter(|it| it.number < line.number).count();
        let behind = self.with(line.role).filter(|it| it.number > line.number).count();
        let (nearest, farthest) =
            if self.innermost_last { (behind, ahead) } else { (ahead, behind) };
        let explained = self.has(Role::Assertion) || self.has(Role::Error) || self.has(Role::Value);
        Some(match line.role {
            Role::Head | Role::File => Head,
            Role::Assertion if ahead == 0 => Core,
            Role::Error if nearest == 0 && !self.has(Role::Assertion) => Core,
            Role::Error if !self.asserts && self.has(Role::Assertion) && ahead == 0 => Useful,
            Role::Error if self.has(Role::Assertion) && (ahead == 0 || behind == 0) => Context,
            Role::Error if self.has(Role::Assertion) => return None,
            Role::Assertion | Role::Error if ahead <= 1 || behind == 0 => Useful,
            Role::Assertion | Role::Error if ahead < 6 => Context,
            Role::Value if ahead == 0 || self.second_value() == Some(line.number) => Core,
            Role::Value if ahead < 8 => Useful,
            Role::Value => Context,
            Role::Detail if ahead == 0 && !self.has(Role::Value) => Core,
            Role::Detail if ahead < 3 => Useful,
            Role::Detail if ahead < 8 => Context,
            Role::Place if nearest == 0 => Core,
            Role::Place if nearest == 1 || farthest == 0 => Useful,
            Role::Place if nearest < 5 => Context,
            Role::ForeignPlace if nearest == 0 && !self.has(Role::Place) => Context,
            Role::Marked if ahead == 0 || behind == 0 => Context,
            Role::Note if ahead < 2 => Context,
            Role::Other if !explained && !self.is_mention() && ahead == 0 => Core,
            Role::Other if self.gives_a_value(line) => Useful,
            Role::Other if !explained && (ahead < 3 || behind < 2) => Useful,
            Role::Other if !self.has(Role::Value) && (ahead < 4 || behind < 2) => Filler,
            _ => return None,
        })
    }

    /// The number of the line to set against the first value. In a diff, it is of the other side.
    fn second_value(&self) -> Option<u64> {
        let side = |line: &Line| {
            let text = line.raw.strip_prefix("E ").unwrap_or(&line.raw);
            text.trim_start().chars().next().filter(|sign| ['-', '+'].contains(sign))
        };
        let mut values = self.with(Role::Value);
        let first = side(values.next()?);
        let opposed =
            self.with(Role::Value).find(|it| first.zip(side(it)).is_some_and(|(a, b)| a != b));
        opposed.or(values.next()).map(|line| line.number)
    }

    /// Whether the line before `line` announces it, as `Expected:` does.
    fn gives_a_value(&self, line: &Line) -> bool {
        let before = self.lines.iter().rfind(|it| it.number < line.number);
        before.is_some_and(|it| it.role != Role::Head && it.text.ends_with(':'))
    }
}
