use std::fmt;
use std::time::Duration;

use crate::{Block, Verdict};

/// Why a command was stopped or is suspect. `Display` gives the text for an agent or a person.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice {
    /// How long the command had run.
    pub elapsed: Duration,
    /// The judge's answer.
    pub verdict: Verdict,
    /// The output that shows it.
    pub evidence: Block,
    /// Only a stop has one.
    pub(crate) rerun_hint: Option<String>,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verdict { judge, intervention, continuation, reason, .. } = &self.verdict;
        let seconds = self.elapsed.as_secs();
        match self.rerun_hint {
            Some(_) => writeln!(
                f,
                "The lookout stopped this command after {seconds} s, so its output is partial."
            )?,
            None => writeln!(
                f,
                "The lookout suspects after {seconds} s that this command is stuck. It is still running."
            )?,
        }
        match reason {
            Some(reason) => writeln!(
                f,
                "{reason} (Judge: {judge}. Rule scores, not probabilities: \
                 intervention {intervention}, continuation {continuation}.)"
            )?,
            None => writeln!(
                f,
                "Judge {judge} scored \"needs intervention\" {intervention:.2} and \"worth continuing\" {continuation:.2}."
            )?,
        }
        write!(f, "Evidence ({}):", self.evidence.id())?;
        self.evidence.lines().try_for_each(|line| write!(f, "\n  {line}"))?;
        match &self.rerun_hint {
            Some(hint) => write!(
                f,
                "\nThe lookout ended only local processes: remote side effects are not undone. \
                 Fix the cause before you retry. {hint}"
            ),
            None => Ok(()),
        }
    }
}
