use std::fmt;
use std::time::Duration;

use crate::{Block, Idle, Verdict};

/// Why a command was stopped or is suspect. `Display` gives the text for an agent or a person.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Notice {
    /// How long the command had run.
    pub elapsed: Duration,
    /// The judge's answer.
    pub verdict: Verdict,
    /// The output that shows it. An idle command may have printed none.
    pub evidence: Block,
    /// What the command waits for, if it does nothing rather than fails.
    pub idle: Option<Idle>,
    /// Only a stop has one.
    pub(crate) rerun_hint: Option<String>,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verdict { judge, intervention, continuation, reason, .. } = &self.verdict;
        let seconds = self.elapsed.as_secs();
        if let (Some(Idle::Serves(_)), Some(reason)) = (&self.idle, reason) {
            return write!(
                f,
                "The lookout finds after {seconds} s that this command is a server, which will not end by itself. {reason}"
            );
        }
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
            Some(reason) if self.idle.is_some() => f.write_str(reason)?,
            Some(reason) => write!(f, "{reason} (Judge: {judge}.)")?,
            None => write!(
                f,
                "Judge {judge} scored \"needs intervention\" {intervention:.2} and \"worth continuing\" {continuation:.2}."
            )?,
        }
        if self.evidence.lines().next().is_some() {
            f.write_str("\nEvidence:")?;
        }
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
