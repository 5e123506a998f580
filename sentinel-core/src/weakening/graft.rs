//! Trying a removed test whose earlier file no longer loads, by putting it into the present one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::text::{Test, indent, placed_tests};
use super::{Edits, Findings, names};
use crate::prune::Evidence;
use crate::{Loss, Weakened};

impl Edits {
    /// The present files with the `untried` tests put back, each before a test that was beside it.
    /// `None` if one of them has no such neighbour left.
    pub fn with_untried(&self, findings: &Findings) -> Option<BTreeMap<PathBuf, String>> {
        let mut files = BTreeMap::new();
        for (path, test) in &findings.untried {
            let earlier = &self.texts.get(path)?.earlier;
            let (_, place) = placed_tests(earlier).into_iter().find(|(it, _)| it == test)?;
            let neighbours = self.earlier.iter().filter(|(file, _)| file == path);
            let neighbour = neighbours.filter_map(|(_, it)| self.successor(it)).next()?;
            let (file, _) = self.present.iter().find(|(_, it)| it == neighbour)?;
            let present = &self.texts.get(file)?.present;
            let text = files.entry(file.clone()).or_insert_with(|| present.clone());
            insert(text, &earlier[place], neighbour)?;
        }
        Some(files)
    }

    /// Counts the `untried` tests as gone, but for those that `run` shows not to fail.
    pub fn settle_untried(&self, findings: &mut Findings, run: Option<&Evidence>) {
        for source in std::mem::take(&mut findings.untried) {
            let fails =
                |run| names::failed_tests(run).any(|it| self.source_of(it) == Some(&source));
            if run.is_none_or(fails) {
                let (path, test) = source;
                findings.weakened.push(Weakened { path, test: test.name, loss: Loss::Gone });
            }
        }
    }
}

fn insert(source: &mut String, test: &str, neighbour: &Test) -> Option<()> {
    let (_, place) = placed_tests(source).into_iter().find(|(it, _)| it == neighbour)?;
    let margin = |text: &str| text[..indent(text)].to_owned();
    let (old, new) = (margin(test), margin(&source[place.clone()]));
    let moved = test.lines().map(|line| match line.strip_prefix(&old) {
        Some(rest) => format!("{new}{rest}\n"),
        None => format!("{line}\n"),
    });
    source.insert_str(place.start, &moved.collect::<String>());
    Some(())
}
