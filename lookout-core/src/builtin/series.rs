//! The lines of one template, and how they differ from one to the next.

use std::collections::{BTreeMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::reading::Reading;

/// Its numbers are followed over this many of the latest lines.
const FOLLOWED: usize = 40;

/// Never empty.
#[derive(Clone)]
pub(super) struct Series<'a>(Vec<&'a Reading>);

impl<'a> Deref for Series<'a> {
    type Target = [&'a Reading];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Series<'a> {
    pub fn of(lines: impl Iterator<Item = &'a Reading>) -> Option<Self> {
        Some(Self(lines.collect())).filter(|series| !series.is_empty())
    }

    /// One for each template, the oldest template first.
    pub fn all(lines: &'a [Arc<Reading>]) -> Vec<Self> {
        let mut all = BTreeMap::<u64, Vec<&Reading>>::new();
        for line in lines {
            all.entry(line.template).or_default().push(line);
        }
        all.into_values().map(Self).collect()
    }

    pub fn first(&self) -> &'a Reading {
        self.0[0]
    }

    pub fn last(&self) -> &'a Reading {
        self.0[self.len() - 1]
    }

    /// Whether `holds` for at least half of the lines.
    pub fn mostly(&self, holds: impl Fn(&Reading) -> bool) -> bool {
        self.iter().filter(|line| holds(line)).count() * 2 >= self.len()
    }

    /// Whether the lines are about one item after another, by name or by number.
    pub fn walks_items(&self) -> bool {
        self.names_items() || self.numbers_items()
    }

    /// A few lines may be about the same item, as when each is tried three times.
    pub fn names_items(&self) -> bool {
        let names: HashSet<&str> = self.latest().iter().map(|line| &*line.words).collect();
        names.len() >= self.len().clamp(2, 3) && names.len() * 4 >= self.latest().len()
    }

    /// A number that rises with each line of a retry counts attempts, not items.
    pub fn numbers_items(&self) -> bool {
        let counts_attempts = |steps: &[i128]| self.last().retries && are_all(steps, 1);
        let rises = |steps: &[i128]| {
            steps.iter().all(|step| *step >= 0)
                && steps.iter().filter(|step| **step > 0).count() * 4 >= steps.len()
        };
        // The pause before a retry grows too.
        let is_a_pause = |column: usize| self.last().retries && column > 0;
        self.steps()
            .enumerate()
            .any(|(column, steps)| rises(&steps) && !counts_attempts(&steps) && !is_a_pause(column))
    }

    pub fn counts_by_one(&self) -> bool {
        self.steps().any(|steps| are_all(&steps, 1))
    }

    /// Whether a number rises by uneven steps, so that the items between two lines had none.
    pub fn leaps(&self) -> bool {
        self.steps().any(|steps| {
            let least = steps.iter().copied().min().unwrap_or_default();
            least > 0 && steps.iter().any(|step| *step >= 3 * least)
        })
    }

    /// How many more lines until a number that keeps falling has run out.
    pub fn lines_until_zero(&self) -> Option<u64> {
        let falling = self.steps().enumerate().filter(|(_, steps)| steps.iter().all(|it| *it < 0));
        let lines = |(column, steps): (usize, Vec<i128>)| {
            let fallen = steps.iter().sum::<i128>().unsigned_abs();
            u64::try_from(u128::from(self.last().numbers[column]) * steps.len() as u128 / fallen)
                .ok()
        };
        falling.filter_map(lines).min()
    }

    /// The times between the lines.
    pub fn gaps(&self) -> Vec<Duration> {
        self.latest().windows(2).map(|it| it[1].line.at.saturating_sub(it[0].line.at)).collect()
    }

    fn latest(&self) -> &[&'a Reading] {
        &self[self.len().saturating_sub(FOLLOWED)..]
    }

    /// For each number that all the lines have, how it changes from one line to the next.
    fn steps(&self) -> impl Iterator<Item = Vec<i128>> {
        let lines = self.latest();
        let columns = lines.iter().map(|line| line.numbers.len()).min().filter(|_| lines.len() > 1);
        (0..columns.unwrap_or(0)).map(move |column| {
            let number = |line: &Reading| i128::from(line.numbers[column]);
            lines.windows(2).map(|pair| number(pair[1]) - number(pair[0])).collect()
        })
    }
}

fn are_all(steps: &[i128], size: i128) -> bool {
    steps.iter().all(|step| *step == size)
}
