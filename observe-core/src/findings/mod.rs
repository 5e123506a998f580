//! Explainable findings about one run.

mod rules;

use crate::{Config, Redactor, TaskRun};

pub(crate) use rules::is_minor;

/// Gives `run` the findings of the built-in rules, and of those in `config`.
pub(crate) fn review(run: &mut TaskRun, config: &Config) {
    run.findings = rules::built_in(run);
    let custom: Vec<_> = config.rules.iter().filter_map(|rule| rule.check(run)).collect();
    run.findings.extend(custom.into_iter().map(|it| it.redacted(&config.redactor)));
}

/// Something that cost time or left doubt, with the events that prove it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's permanent id, such as `repeated-error`.
    pub id: String,
    /// The rule's name for people.
    pub title: String,
    /// What happened in this run.
    pub summary: String,
    /// When the rule fires.
    pub threshold: String,
    /// What to do differently.
    pub advice: String,
    /// Positions in the run's timeline.
    pub evidence: Vec<usize>,
}

impl Finding {
    /// A finding whose title is its id, with no threshold or advice yet.
    pub fn new(id: impl Into<String>, summary: impl Into<String>, evidence: Vec<usize>) -> Self {
        let id = id.into();
        Self {
            title: id.clone(),
            id,
            summary: summary.into(),
            threshold: String::new(),
            advice: String::new(),
            evidence,
        }
    }

    /// A host's rule may quote anything.
    pub(crate) fn redacted(mut self, redactor: &Redactor) -> Self {
        for text in [&mut self.title, &mut self.summary, &mut self.threshold, &mut self.advice] {
            *text = redactor.clean(text).into();
        }
        self
    }
}

/// A rule of your own, for [`Config::rules`](crate::Config::rules). A closure is one.
pub trait Rule: Send + Sync {
    /// Looks at a run that has its built-in findings.
    fn check(&self, run: &TaskRun) -> Option<Finding>;
}

impl<F: Fn(&TaskRun) -> Option<Finding> + Send + Sync> Rule for F {
    fn check(&self, run: &TaskRun) -> Option<Finding> {
        self(run)
    }
}
