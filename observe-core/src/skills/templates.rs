//! What the Skill for each built-in finding tells the agent.

pub(super) struct Template {
    pub name: &'static str,
    pub when: &'static str,
    pub steps: &'static [&'static str],
    /// Introduces the files or messages from the evidence.
    pub examples: &'static str,
}

pub(super) fn template(finding: &str) -> Option<Template> {
    let (name, when, steps, examples): (_, _, &[_], _) = match finding {
        "excessive-exploration" => (
            "start-from-known-files",
            "looking for where a change belongs",
            &[
                "Open the files below before searching the tree.",
                "Search for one exact name at a time, and stop once you know which file to change.",
            ],
            "After long searches, the changes went into these files",
        ),
        "failed-calls" => (
            "avoid-known-failures",
            "running commands or editing files",
            &[
                "Confirm that a path exists and read a file before you edit it.",
                "After a failed call, read its error and change the call accordingly.",
            ],
            "These calls failed before",
        ),
        "repeated-error" => (
            "stop-on-repeated-errors",
            "a command or an edit has failed",
            &[
                "If an error comes a second time, do not retry.",
                "Name its cause, remove that cause, and only then run the call again.",
            ],
            "These errors kept coming back",
        ),
        "repair-loops" => (
            "repair-in-one-round",
            "a check has failed",
            &[
                "Read the check's whole output, and list every problem in it.",
                "Fix them all, with their callers and tests, before you run the check again.",
            ],
            "These failures took several rounds",
        ),
        "file-churn" => (
            "plan-edits-first",
            "a change touches several parts of one file",
            &[
                "Read the whole file and list the places to change.",
                "Make those edits together, in one step.",
            ],
            "These files were edited piecemeal",
        ),
        "blind-repair" => (
            "reread-before-repair",
            "a check has failed",
            &[
                "Read the lines that the failure points to, as they are now.",
                "Edit only when you can say why the check failed.",
            ],
            "These files were repaired from memory",
        ),
        "unverified-mutation" => (
            "verify-before-done",
            "finishing a change to the code",
            &[
                "After your last edit, run the project's checks.",
                "Report which checks ran and what they said.",
            ],
            "These files were left unchecked",
        ),
        "failed-verification" => (
            "finish-with-passing-checks",
            "a check has failed and the task is about to end",
            &[
                "Run the failed check again after your fix.",
                "If it still fails, say so first in your answer, with the error.",
            ],
            "These failures were left standing",
        ),
        "user-correction" => (
            "confirm-the-goal",
            "a request can be read in more than one way",
            &[
                "Restate the goal, and what must stay as it is, before you change anything.",
                "Ask when the request names no file or could mean two things.",
            ],
            "The user had to say",
        ),
        "skill-checkpoint-missed" => (
            "follow-skill-steps",
            "another Skill is active",
            &[
                "List the active Skill's steps before you begin.",
                "Before you finish, do each step that is still open, or say why it does not apply.",
            ],
            "These steps were skipped",
        ),
        _ => return None,
    };
    Some(Template { name, when, steps, examples })
}
