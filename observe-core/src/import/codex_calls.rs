//! Codex's tool calls, whose results have no flag for failure, and whose commands may outlast them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use text_core::Rule;

use super::codex_format::{Payload, script_of};
use super::json::{Moment, get, hash, text_of};
use super::{ABORTED, roles, with_status};
use crate::analysis::excerpt;
use crate::{Correlator, Event};

/// The tool that runs a script, which calls the others.
const CODE_MODE: &str = "exec";
const SHELLS: [&str; 4] = ["shell", "shell_command", "exec_command", "local_shell"];

#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    /// The calls that the model made. Events repeat what their outputs say.
    direct: HashSet<u64>,
    open: HashMap<String, Open>,
    /// By their number, the commands that still run: the call that began each, and its output so far.
    running: HashMap<i64, (String, String)>,
    /// The output of a command that a script has run and that has failed.
    failed_within: Option<String>,
}

#[derive(Clone, Debug)]
struct Open {
    tool: String,
    /// The command that it polls.
    polls: Option<i64>,
}

/// What the head of an output says.
enum Ending<'a> {
    Exited(i64, &'a str),
    Running(i64, &'a str),
    Threw(&'a str),
    Refused,
    Aborted,
    Plain,
}

impl Calls {
    pub fn call(
        &mut self,
        correlator: &mut Correlator,
        now: SystemTime,
        call: &Payload,
        project: &str,
    ) {
        let id: String = get(call.call_id).or_else(|| get(call.id)).unwrap_or_default();
        let tool =
            get(call.name).unwrap_or_else(|| call.kind().trim_end_matches("_call").to_owned());
        let text: Option<String> = get(call.arguments).or_else(|| get(call.input));
        let args: Value = match &text {
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| json!({ "input": text })),
            None => get(call.action).or_else(|| get(call.arguments)).unwrap_or_default(),
        };
        let command = args.get("cmd").or(args.get("command")).filter(|_| SHELLS.contains(&&*tool));
        let folder = args["workdir"].as_str().or(args["working_directory"].as_str());
        let polls = args["session_id"].as_i64().filter(|_| tool == "write_stdin");
        let args = match command.and_then(script_of) {
            Some(script) if script.starts_with("apply_patch") => roles::patch(
                command
                    .and_then(|it| it[1].as_str().filter(|it| it.contains('\n')))
                    .unwrap_or(&script),
            ),
            Some(script) => roles::script(&script, folder, project),
            None if tool == "apply_patch" => {
                roles::patch(args["input"].as_str().unwrap_or_default())
            }
            // A patch in it is a file's content.
            None if tool == CODE_MODE => {
                args["input"].as_str().and_then(|code| code.split("*** Begin Patch").next()).into()
            }
            None => args,
        };
        self.direct.insert(hash(&id));
        self.open.insert(id.clone(), Open { tool: tool.clone(), polls });
        correlator.record(now, Event::call(id, tool, args));
    }

    pub fn output(&mut self, correlator: &mut Correlator, now: SystemTime, result: &Payload) {
        let id: String = get(result.call_id).unwrap_or_default();
        let Some(Open { tool, polls }) = self.open.remove(&id) else { return };
        let text = unwrapped(text_of(result.output));
        let ending = ending(&text, &tool);
        let within = if tool == CODE_MODE { self.failed_within.take() } else { None };
        let mut end = |id: &str, result: Result<&str, &str>| {
            correlator.record(now, Event::result(id, result))
        };
        match (ending, polls.and_then(|number| self.running.remove(&number))) {
            (Ending::Running(number, more), Some((first, output))) => {
                self.running.insert(number, (first, excerpt(&(output + more)).into_owned()));
                end(&id, Ok(more));
            }
            (Ending::Running(number, output), None) if polls.is_none() => {
                self.running.insert(number, (id, output.into()));
            }
            // The call that began the command gets its verdict.
            (Ending::Exited(code, more), Some((first, output))) => {
                let output = output + more;
                match code {
                    0 => end(&first, Ok(&output)),
                    _ => end(&first, Err(&with_status(&output, code))),
                }
                end(&id, Ok(""));
            }
            (ending, polled) => {
                self.running.extend(polls.zip(polled));
                match (ending, within) {
                    (Ending::Exited(0, output) | Ending::Running(_, output), _) => {
                        end(&id, Ok(output))
                    }
                    (Ending::Exited(code, output), _) => end(&id, Err(&with_status(output, code))),
                    (Ending::Aborted, _) => end(&id, Err(ABORTED)),
                    (Ending::Refused, _) => {
                        end(&id, Err(&text));
                        correlator.never_ran(&id);
                    }
                    (_, Some(failure)) => {
                        end(&id, Err(&failure));
                        correlator.failed_within(&id);
                    }
                    (Ending::Threw(error), None) => end(&id, Err(error)),
                    // What a script prints is often a file.
                    (Ending::Plain, None) => {
                        end(&id, Ok(if tool == CODE_MODE { "" } else { &text }))
                    }
                }
            }
        }
        if tool == "spawn_agent" {
            correlator.may_have_changed(&get::<String>(result.call_id).unwrap_or_default());
        }
    }

    /// A command or a patch has ended, which a script may have run. `event` is the record of `item`.
    pub fn item(
        &mut self,
        correlator: &mut Correlator,
        now: SystemTime,
        event: &Payload,
        item: &Payload,
        project: &str,
    ) {
        let id: String = get(item.call_id).or_else(|| get(item.id)).unwrap_or_default();
        let is_the_users = get::<String>(item.source).is_some_and(|it| it == "user_shell");
        if is_the_users || !self.direct.insert(hash(&id)) {
            return;
        }
        let status = get::<String>(item.status).unwrap_or_default();
        let code =
            get(item.exit_code).unwrap_or(i64::from(matches!(&*status, "failed" | "declined")));
        let (tool, args, output) = match get(item.command).as_ref().and_then(script_of) {
            Some(script) => {
                let args = roles::script(&script, get::<String>(item.cwd).as_deref(), project);
                ("exec_command", args, text_of(item.aggregated_output))
            }
            None => {
                let changes: BTreeMap<String, IgnoredAny> = get(item.changes).unwrap_or_default();
                (
                    "apply_patch",
                    json!({ "paths": Vec::from_iter(changes.keys()) }),
                    text_of(item.stderr),
                )
            }
        };
        let began =
            get::<Moment>(event.started_at_ms).and_then(|it| it.0).map_or(now, |it| it.min(now));
        correlator
            .record(began, Event::Call { id: id.clone(), tool: tool.into(), args, nested: true });
        let text = if code == 0 { output } else { with_status(&output, code) };
        if code != 0 && self.open.values().any(|call| call.tool == CODE_MODE) {
            self.failed_within = Some(text.clone());
        }
        correlator.record(now, Event::Result { id: id.clone(), is_error: code != 0, text });
        if status == "declined" {
            correlator.never_ran(&id);
        }
    }

    /// The run ends, and the commands that still run have given no verdict.
    pub fn leave(&mut self, correlator: &mut Correlator) {
        for (_, (id, output)) in self.running.drain() {
            correlator.record(SystemTime::UNIX_EPOCH, Event::result(&id, Ok(&output)));
            correlator.goes_on(&id);
        }
        (self.open, self.failed_within) = Default::default();
    }
}

/// Old versions give a command's output as JSON.
fn unwrapped(text: String) -> String {
    let json: Option<Value> = (text.starts_with('{') && text.contains("\"exit_code\""))
        .then(|| serde_json::from_str(&text).ok())
        .flatten();
    let parts = json
        .as_ref()
        .and_then(|it| it["output"].as_str().zip(it["metadata"]["exit_code"].as_i64()));
    parts.map_or(text, |(output, code)| format!("Exit code: {code}\nOutput:\n{output}"))
}

fn ending<'a>(text: &'a str, tool: &str) -> Ending<'a> {
    static EXITED: Rule = Rule::any(&[r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$"]);
    static RUNNING: Rule = Rule::any(&[r"(?m)^Process running with session ID (\d+)$"]);
    static BY_THE_USER: Rule =
        Rule::any(&[r"^(Wall time.*\n)?(aborted|.*\b(aborted|rejected) by (the )?user)\b"]);
    static REFUSED: Rule = Rule::any(&[
        r"^(\w+ (verification )?failed|Command blocked by|patch rejected|unsupported (custom tool )?call)\b",
        r"^(failed (to parse function arguments|in sandbox)|execution error)\b",
    ]);
    let (head, output) = text.split_once("Output:\n").unwrap_or((text, ""));
    let number = |rule: &Rule| rule.group(head).filter(|_| head.lines().count() <= 6)?.parse().ok();
    if let Some(code) = number(&EXITED) {
        Ending::Exited(code, output)
    } else if let Some(session) = number(&RUNNING) {
        Ending::Running(session, output)
    } else if BY_THE_USER.is_match(head) {
        Ending::Aborted
    } else if tool == CODE_MODE && head.starts_with("Script failed") {
        Ending::Threw(output.rsplit_once("Script error:\n").map_or(output, |it| it.1))
    } else if REFUSED.is_match(head) {
        Ending::Refused
    } else {
        Ending::Plain
    }
}
