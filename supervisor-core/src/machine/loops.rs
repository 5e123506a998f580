//! Noticing that the agent goes round in circles: the same calls, the same results, the same files.

use std::collections::VecDeque;

use host_core::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use text_core::{Rule, output, shell, tools};

use crate::digest::digest;

const LONGEST_CYCLE: usize = 4;
const TELL_AGENT_AT: usize = 4;
const TELL_USER_AT: usize = 6;

/// A call together with its result, as far as it takes to know it again. It holds nothing of either.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    digest: String,
    may_write: bool,
}

impl Step {
    /// That of a call of `tool`. `may_write` says whether only a scan can show that it changed no file.
    pub fn new(
        tool: &str,
        args: &Value,
        role: &Role,
        result: Result<&str, &str>,
        may_write: bool,
    ) -> Self {
        static LENGTH_OF_TIME: Rule = Rule::any(&[r"\b\d+(\.\d+)? ?(m?s|seconds?)\b"]);
        let (Ok(text) | Err(text)) = result;
        // A model words its description of one command anew each time.
        let (call, is_check) = match role {
            Role::Shell { command, .. } => (command.trim().to_owned(), is_check(command)),
            _ => (args.to_string(), false),
        };
        // A check differs in its timings each time. In any other answer, what moves may be the news.
        let answer = match result {
            _ if is_check => text
                .lines()
                .map(|line| output::timeless(&output::steady(line)).into_owned())
                .collect(),
            Err(_) => LENGTH_OF_TIME.replace_all(text, "").into_owned(),
            Ok(_) => text.to_owned(),
        };
        Self { digest: digest(&format!("{tool}\0{call}\0{}\0{answer}", result.is_ok())), may_write }
    }
}

fn is_check(script: &str) -> bool {
    use tools::Role::{Builder, Checker, TestRunner};
    shell::commands(script).unwrap_or_default().iter().any(|command| {
        tools::task(command).or_else(|| tools::script_task(command)).is_some()
            || matches!(tools::role(command), Some(TestRunner | Checker | Builder))
    })
}

/// A loop that someone is to be told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    /// How many calls one round has.
    calls: usize,
    rounds: usize,
    pub is_for_user: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Loops {
    /// The latest steps' digests, newest first.
    recent: VecDeque<String>,
    /// For each length of a cycle: how many steps in a row have equalled the one that far back.
    repeats: [usize; LONGEST_CYCLE],
    /// The round of the present loop at which someone was last told.
    told_at: usize,
    /// Whether a scan since the last step has found the files unchanged.
    is_unchanged: bool,
}

impl Loops {
    pub fn scanned(&mut self, has_changed: bool) {
        if has_changed {
            *self = Self::default();
        }
        self.is_unchanged = !has_changed;
    }

    pub fn step(&mut self, step: Step) -> Option<Loop> {
        if !std::mem::take(&mut self.is_unchanged) && step.may_write {
            *self = Self::default();
        }
        for (back, repeats) in self.repeats.iter_mut().enumerate() {
            *repeats = if self.recent.get(back) == Some(&step.digest) { *repeats + 1 } else { 0 };
        }
        self.recent.push_front(step.digest);
        self.recent.truncate(LONGEST_CYCLE);

        let mut cycles =
            self.repeats.iter().zip(1..).map(|(repeats, calls)| (calls, 1 + repeats / calls));
        let Some((calls, rounds)) = cycles.find(|(_, rounds)| *rounds >= TELL_AGENT_AT) else {
            self.told_at = 0;
            return None;
        };
        let due = [TELL_AGENT_AT, TELL_USER_AT]
            .into_iter()
            .find(|due| (self.told_at + 1..=rounds).contains(due))?;
        self.told_at = due;
        Some(Loop { calls, rounds, is_for_user: due == TELL_USER_AT })
    }
}

impl Loop {
    pub fn text(self) -> String {
        let Self { calls, rounds, is_for_user } = self;
        let what = match calls {
            1 => format!("the same call {rounds} times, with the same result"),
            _ => format!("the same {calls} calls {rounds} times over, with the same results"),
        };
        match is_for_user {
            true => format!(
                "Lookout: the agent has made {what} and no change to the files. It was told so, and goes on; you may want to interrupt it."
            ),
            false => format!(
                "[lookout] You have made {what} and no change to the files. Another round will tell you nothing new. \
                 Try something else, or say what blocks you. If you are waiting for something, wait for it instead of asking again."
            ),
        }
    }
}
