//! The JSON lines between the extension and the sidecar. `extension/protocol.ts` is generated from
//! these types. Whatever the model will read is a [`Redacted`].

use serde::{Deserialize, Serialize};
use serde_json::Value;
use text_core::Redacted;

/// Raised with every change that an older peer would misread.
pub const VERSION: u32 = 2;

/// Declares types that cross the pipe: camelCase, and known to the TypeScript generator.
macro_rules! wire {
    ($($(#[$meta:meta])* pub $kind:ident $name:ident { $($body:tt)* })*) => {
        $($crate::protocol::wire!(@$kind $(#[$meta])* $name { $($body)* });)*

        #[cfg(test)]
        pub fn declarations() -> Vec<String> {
            vec![$(<$name as ts_rs::TS>::decl(&$crate::typescript::config())),*]
        }
    };
    (@struct $(#[$meta:meta])* $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name { $($body)* }
    };
    (@enum $(#[$meta:meta])* $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
        $(#[$meta])*
        pub enum $name { $($body)* }
    };
}
pub(crate) use wire;

wire! {
    #[serde(tag = "type")]
    pub enum ToSidecar {
        /// The first line. `taken` lists what other extensions have registered.
        Hello { version: u32, session: Session, taken: Vec<Taken> },
        /// Without an id, no reply is sent.
        Request { id: Option<u32>, request: Request },
        Cancel { id: u32 },
        Reply { id: u32, value: Value },
        /// Pi has started a command that must not outlive the session. `variable` is as in `Kill`.
        Started { pid: u32, variable: Option<String> },
        Exited { pid: u32 },
        Ping,
    }

    #[serde(tag = "type")]
    pub enum FromSidecar {
        Ready { version: u32, engines: Vec<Description>, passive_tools: Vec<String> },
        Reply { id: u32, value: Value },
        Failure { id: u32, message: String },
        /// Without an id, no reply is wanted.
        Action { id: Option<u32>, action: Action },
        Cancel { id: u32 },
        Pong,
    }

    pub struct Session {
        pub id: String,
        pub cwd: String,
        /// Absent for a session in memory. It may not exist yet.
        pub file: Option<String>,
        pub has_ui: bool,
        pub shell_path: Option<String>,
        pub command_prefix: Option<String>,
        /// The last `Keep` of each key, from earlier sidecars of this session.
        pub kept: Vec<(String, Value)>,
    }

    pub struct Taken {
        /// A tool's name, or a command's with its slash.
        pub name: String,
        /// The package's source, or the extension's path.
        pub owner: String,
        pub is_package: bool,
        pub is_local: bool,
    }

    /// What the extension registers for an engine that is on.
    #[derive(Default)]
    pub struct Description {
        pub name: String,
        pub tools: Vec<Tool>,
        /// Names and descriptions.
        pub commands: Vec<(String, String)>,
        /// Custom message and entry types. They show their `summary`, and expand to a message's
        /// content or an entry's `text`.
        pub cards: Vec<String>,
    }

    pub struct Tool {
        pub name: String,
        pub description: String,
        pub parameters: Value,
    }

    #[serde(tag = "type")]
    pub enum Request {
        /// For every engine; the reply is a `Reaction`.
        Event { event: Event },
        /// The reply is a `ToolResult`.
        Tool { engine: String, call: String, name: String, args: Value },
        Command { engine: String, name: String, args: String },
        /// From the engine's own TypeScript.
        Engine { engine: String, payload: Value },
        /// Kills a command of Pi's with its descendants, who have inherited `variable`, given as
        /// `NAME=value`. `pid` is absent unless its first process is running.
        Kill { pid: Option<u32>, variable: String },
        /// The reply is a line for each engine.
        States,
    }

    /// What Pi does. Long texts are clipped, and of a monitor's polls only `ToolCall` is sent.
    #[serde(tag = "type")]
    pub enum Event {
        /// A run begins, for the user's prompt or a wake-up. Reaction: `guidance`.
        Prompt { user: bool, text: String, skills: Vec<Skill>, active_tools: Vec<String> },
        /// Also fires for repair rounds and queued wake-ups.
        AgentStart,
        /// Reaction: `block`. Not awaited for passive tools.
        ToolCall { id: String, parent: Option<String>, poll: bool, tool: String, args: Value, active_tools: Vec<String> },
        /// Reaction: `append`. Not sent for passive tools or blocked calls.
        ToolResult { id: String, parent: Option<String>, tool: String, args: Value, is_error: bool },
        /// Every call's end, with the result that the model sees. Not awaited.
        ToolEnd { id: String, parent: Option<String>, tool: String, is_error: bool, text: String },
        /// A message has entered the transcript, in Pi's own shape. Not awaited. An assistant's text is left out.
        Message { message: Value },
        /// Awaited, and cancelled if the user aborts.
        AgentEnd { stop_reason: Option<String> },
        /// Awaited; cannot be cancelled. Reaction: `messages`, `resume`.
        BeforeSettle { outcome: String },
        /// Awaited.
        Settled { aborted: bool },
        /// The user moved to another branch of the session.
        Tree,
    }

    pub struct Skill {
        pub name: String,
        pub file_path: String,
    }

    #[derive(Default)]
    pub struct Reaction {
        /// Sections of the system prompt: names and texts.
        #[cfg_attr(test, ts(type = "Array<[string, string]>"))]
        pub guidance: Vec<(String, Redacted)>,
        #[cfg_attr(test, ts(type = "string | null"))]
        pub block: Option<Redacted>,
        #[cfg_attr(test, ts(type = "Array<string>"))]
        pub append: Vec<Redacted>,
        pub messages: Vec<Message>,
        pub resume: bool,
    }

    pub struct ToolResult {
        #[cfg_attr(test, ts(type = "string"))]
        pub text: Redacted,
        pub details: Value,
        pub is_error: bool,
    }

    pub struct Message {
        pub custom_type: String,
        #[cfg_attr(test, ts(type = "string"))]
        pub content: Redacted,
        pub details: Value,
    }

    #[derive(Copy)]
    pub enum Level { Info, Warning, Error }

    #[derive(Copy)]
    pub enum Delivery {
        /// Starts a turn, or queues behind the one that runs.
        Wake,
        /// Enters the transcript and starts no turn.
        Show,
        /// Goes with the user's next prompt.
        NextPrompt,
    }

    /// The agent's `bash` tool.
    #[serde(tag = "type")]
    pub enum Shell {
        /// Pi's own, which runs commands on this machine.
        Local,
        Off,
        Foreign { owner: String },
    }

    #[serde(tag = "type")]
    pub enum Verdict {
        /// A hook may have rewritten it.
        Allowed { command: String },
        Blocked { reason: String },
    }

    /// What the extension does for the sidecar.
    #[serde(tag = "type")]
    pub enum Action {
        Status { key: String, text: Option<String> },
        Widget { key: String, lines: Option<Vec<String>> },
        /// On standard error when there is no interface.
        Notify { level: Level, text: String },
        Send { message: Message, delivery: Delivery },
        Entry { custom_type: String, data: Value },
        /// Stores a value with the session, for the next sidecar's `Session::kept`.
        Keep { key: String, value: Value },
        /// The reply is the chosen option, or null.
        Select { title: String, options: Vec<String> },
        /// The reply is true or false.
        Confirm { title: String, text: String },
        /// The reply is a `Shell`.
        Shell,
        /// Puts `command` to the hooks on `bash`, on behalf of a running call of one of our tools.
        /// The reply is a `Verdict`.
        AskHooks { call: String, command: String },
        /// For the engine's own TypeScript.
        Engine { engine: String, payload: Value },
        /// A wait has begun, with the message that wakes the agent if it is lost; or has ended.
        Wait { engine: String, id: String, if_lost: Option<Message> },
        /// The engine panicked and is gone.
        Failed { engine: String },
    }
}

impl Reaction {
    pub fn merge(&mut self, other: Self) {
        self.guidance.extend(other.guidance);
        self.block = self.block.take().or(other.block);
        self.append.extend(other.append);
        self.messages.extend(other.messages);
        self.resume |= other.resume;
    }
}

impl From<host_core::ToolSpec> for Tool {
    fn from(spec: host_core::ToolSpec) -> Self {
        Self { name: spec.name, description: spec.description, parameters: spec.parameters }
    }
}

impl ToolResult {
    pub fn error(text: Redacted) -> Self {
        Self { text, details: Value::Null, is_error: true }
    }
}

/// `value` as JSON. The wire types hold nothing that JSON lacks.
pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// An engine's own request or reply, unless the peer sent something else.
pub fn from_json<T: for<'a> Deserialize<'a>>(value: Value) -> Option<T> {
    serde_json::from_value(value).ok()
}

#[test]
fn typescript_is_current() {
    let version = format!("const VERSION = {VERSION};");
    crate::typescript::check("protocol.ts", [vec![version], declarations()].concat());
}
