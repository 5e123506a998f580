//! The JSON lines between the extension and the sidecar. `extension/protocol.ts` is generated from
//! these types. Whatever the model will read is a [`Redacted`].

#[cfg(test)]
#[path = "../tests/typescript.rs"]
mod typescript;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use supervisor_core::Redacted;

/// Raised with every change that an older peer would misread.
pub const VERSION: u32 = 5;

/// Declares types that cross the pipe: camelCase, and known to the TypeScript generator.
macro_rules! wire {
    ($($(#[$meta:meta])* pub $kind:ident $name:ident { $($body:tt)* })*) => {
        $(wire!(@$kind $(#[$meta])* $name { $($body)* });)*

        #[cfg(test)]
        fn declarations(config: &ts_rs::Config) -> Vec<String> {
            vec![$(<$name as ts_rs::TS>::decl(config)),*]
        }
    };
    (@struct $(#[$meta:meta])* $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Debug, Default, Deserialize, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name { $($body)* }
    };
    (@enum $(#[$meta:meta])* $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Debug, Deserialize, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
        $(#[$meta])*
        pub enum $name { $($body)* }
    };
}

wire! {
    #[serde(tag = "type")]
    pub enum ToSidecar {
        /// The first line.
        Hello { version: u32, session: Box<Session> },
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
        Ready { version: u32, offer: Offer },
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
        pub node: String,
        pub shell_path: Option<String>,
        pub command_prefix: Option<String>,
        /// The last `Keep` of each key, from earlier sidecars of this session.
        pub kept: Vec<(String, Value)>,
        /// The monitors' latest entries on this branch.
        pub monitors: Vec<Value>,
        /// The names that other extensions have registered; a command's has its slash.
        pub taken: Vec<(String, Source)>,
    }

    /// Pi's `SourceInfo`.
    pub struct Source { pub origin: String, pub source: String, pub path: String, pub scope: String }

    /// What the extension registers for the engines that are on.
    pub struct Offer {
        pub tools: Vec<Tool>,
        /// What the lookout adds to `bash`.
        pub lookout: Option<Tool>,
        /// Names and descriptions.
        pub commands: Vec<(String, String)>,
        /// Custom message and entry types. They show their `summary`, and expand to a message's
        /// content or an entry's `text`.
        pub cards: Vec<String>,
        /// Pi's tools that change nothing. No engine has a say in them, so Pi does not wait for us.
        pub passive_tools: Vec<String>,
        /// Other extensions' tools that ours replace.
        pub superseded_tools: Vec<String>,
    }

    pub struct Tool { pub name: String, pub description: String, pub parameters: Value }

    pub struct ToolCall { pub id: String, pub parent: Option<String>, pub tool: String, pub args: Value }

    /// Unless it says otherwise, the reply is a `Reaction`. Long texts in Pi's events are clipped.
    #[serde(tag = "type")]
    pub enum Request {
        /// A run begins, for the user's prompt or a wake-up. Skills are names and files.
        Prompt { user: bool, text: String, skills: Vec<(String, String)>, active_tools: Vec<String> },
        /// Also fires for repair rounds and queued wake-ups.
        AgentStart,
        /// The only event of a monitor's `poll`. A passive tool's has no `active_tools`.
        ToolCall { call: ToolCall, poll: bool, active_tools: Option<Vec<String>> },
        /// Not sent for blocked calls. A passive tool's `text` is a digest.
        ToolResult { call: ToolCall, is_error: bool, is_passive: bool, text: String },
        /// Every call's end, with the result that the model sees.
        ToolEnd { call: ToolCall, is_error: bool, text: String },
        /// A message has entered the transcript, in Pi's own shape. An assistant's text is left out.
        Message { message: Value },
        /// The agent has ended its turn, and was neither aborted nor failed.
        Stopped,
        BeforeSettle,
        Settled { aborted: bool },
        /// The user moved to another branch of the session.
        Tree,
        /// A session in memory is ending, and cannot be resumed.
        Discard,
        /// The user sent a prompt while Pi was busy.
        Typed,
        /// A call of one of our tools. The reply is a `ToolResult`.
        Tool { call: ToolCall },
        Command { name: String, args: String },
        /// The reply is a line for each engine.
        States,
        /// `bash` has begun the `run`th command of the session. The reply is a `CutShort`, or null.
        Follow { run: u32, call: ToolCall },
        Progress { run: u32, progress: Progress },
        /// Kills a command of Pi's with its descendants, who have inherited `variable`, given as
        /// `NAME=value`. `pid` is absent unless its first process is running. `interrupts` is as in `Stop`.
        Kill { pid: Option<u32>, variable: String, interrupts: bool },
    }

    pub enum Progress {
        Pid(u32),
        Base64(String),
        SkippedBytes(u64),
        /// Without a code, it was killed.
        Exited(Option<i32>),
    }

    pub struct CutShort {
        pub keep_running: bool,
        #[cfg_attr(test, ts(type = "string"))]
        pub text: Redacted,
    }

    pub struct Reaction {
        /// Sections of the system prompt: names and texts.
        #[cfg_attr(test, ts(type = "Array<[string, string]>"))]
        pub guidance: Vec<(String, Redacted)>,
        #[cfg_attr(test, ts(type = "string | null"))]
        pub block: Option<Redacted>,
        /// Hints for a result, or messages for the transcript.
        pub messages: Vec<Message>,
        pub resume: bool,
        pub has_given_up: bool,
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

    pub enum Level { Info, Warning, Error }

    pub enum Trust { Trusted, Untrusted, NeverAsked }

    /// The agent's `bash`, and the extension that provides it unless that is Pi or we.
    pub struct Shell { pub is_active: bool, pub owner: Option<String> }

    /// A hook may have rewritten the command.
    pub enum Verdict { Allowed(String), Blocked(String) }

    pub struct Polled { pub text: String, pub structured: Value, pub is_error: bool, pub truncated: bool }

    /// What the extension does for the sidecar. `call` is the id of a call of one of our tools.
    #[serde(tag = "type")]
    pub enum Action {
        Status { key: String, text: Option<String> },
        Widget { key: String, lines: Option<Vec<String>> },
        /// On standard error when there is no interface.
        Notify { level: Level, text: String },
        /// Adds a message that starts no turn, at once or with the user's next prompt.
        Note { message: Message, now: bool },
        /// The reply is false if Pi is busy, and then nothing was sent.
        Deliver { message: Message, wake: bool },
        /// The reply is whether the transcript has the message with this `details.delivery`.
        HasReceived { delivery: String },
        /// What wakes the agent if this sidecar dies, and is `restarted` or not.
        IfLost { message: Option<Message>, restarted: bool },
        /// The reply is the id of the branch's last entry.
        Position,
        /// The reply is whether the branch has the entry with this id.
        IsOnBranch { position: String },
        /// The reply is whether `tool` is active, and Pi's own.
        IsBuiltIn { tool: String },
        /// `text` replaces the earlier failures of `check` in what the model is shown.
        Supersede { check: String, #[cfg_attr(test, ts(type = "string"))] text: Redacted },
        Entry { custom_type: String, data: Value },
        /// Stores a value with the session, for the next sidecar's `Session::kept`.
        Keep { key: String, value: Value },
        /// The reply is the chosen option, or null.
        Select { title: String, options: Vec<String> },
        /// The reply is true or false.
        Confirm { title: String, text: String },
        /// The reply is a `Trust`.
        Trust,
        /// The reply is a `Shell`.
        Shell,
        /// Puts `command` to the hooks on `bash`. The reply is a `Verdict`.
        AskHooks { call: String, command: String },
        /// Ends the command of a `Follow`. If it `interrupts`, SIGINT comes first.
        Stop { run: u32, interrupts: bool },
        /// From now until `Release`, the nested calls of `call` are a monitor's polls.
        Retain { call: String },
        /// The reply is a list of one item, the tool's annotations; null if it cannot be called.
        Inspect { call: String, tool: String },
        /// The reply is a `Polled`, or null if the tool is gone.
        Poll { call: String, monitor_id: String, tool: String, args: Value },
        Release { call: String },
        /// Their engine has panicked.
        Withdraw { tools: Vec<String> },
    }
}

/// `value` as JSON. The wire types hold nothing that JSON lacks.
pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
