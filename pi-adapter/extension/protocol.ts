// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.

export const VERSION = 2;

export type ToSidecar = { "type": "hello", version: number, session: Session, taken: Array<Taken>, } | { "type": "request", id: number | null, request: Request, } | { "type": "cancel", id: number, } | { "type": "reply", id: number, value: unknown, } | { "type": "started", pid: number, variable: string | null, } | { "type": "exited", pid: number, } | { "type": "ping" };

export type FromSidecar = { "type": "ready", version: number, engines: Array<Description>, passiveTools: Array<string>, } | { "type": "reply", id: number, value: unknown, } | { "type": "failure", id: number, message: string, } | { "type": "action", id: number | null, action: Action, } | { "type": "cancel", id: number, } | { "type": "pong" };

export type Session = { id: string, cwd: string,
/**
 * Absent for a session in memory. It may not exist yet.
 */
file: string | null, hasUi: boolean, shellPath: string | null, commandPrefix: string | null,
/**
 * The last `Keep` of each key, from earlier sidecars of this session.
 */
kept: Array<[string, unknown]>, };

export type Taken = {
/**
 * A tool's name, or a command's with its slash.
 */
name: string,
/**
 * The package's source, or the extension's path.
 */
owner: string, isPackage: boolean, isLocal: boolean, };

export type Description = { name: string, tools: Array<Tool>,
/**
 * Names and descriptions.
 */
commands: Array<[string, string]>,
/**
 * Custom message and entry types. They show their `summary`, and expand to a message's
 * content or an entry's `text`.
 */
cards: Array<string>, };

export type Tool = { name: string, description: string, parameters: unknown, };

export type Request = { "type": "event", event: Event, } | { "type": "tool", engine: string, call: string, name: string, args: unknown, } | { "type": "command", engine: string, name: string, args: string, } | { "type": "engine", engine: string, payload: unknown, } | { "type": "kill", pid: number | null, variable: string, } | { "type": "states" };

export type Event = { "type": "prompt", user: boolean, text: string, skills: Array<Skill>, activeTools: Array<string>, } | { "type": "agentStart" } | { "type": "toolCall", id: string, parent: string | null, poll: boolean, tool: string, args: unknown, activeTools: Array<string>, } | { "type": "toolResult", id: string, parent: string | null, tool: string, args: unknown, isError: boolean, } | { "type": "toolEnd", id: string, parent: string | null, tool: string, isError: boolean, text: string, } | { "type": "message", message: unknown, } | { "type": "agentEnd", stopReason: string | null, } | { "type": "beforeSettle", outcome: string, } | { "type": "settled", aborted: boolean, } | { "type": "tree" };

export type Skill = { name: string, filePath: string, };

export type Reaction = {
/**
 * Sections of the system prompt: names and texts.
 */
guidance: Array<[string, string]>, block: string | null, append: Array<string>, messages: Array<Message>, resume: boolean, };

export type ToolResult = { text: string, details: unknown, isError: boolean, };

export type Message = { customType: string, content: string, details: unknown, };

export type Level = "info" | "warning" | "error";

export type Delivery = "wake" | "show" | "nextPrompt";

export type Shell = { "type": "local" } | { "type": "off" } | { "type": "foreign", owner: string, };

export type Verdict = { "type": "allowed", command: string, } | { "type": "blocked", reason: string, };

export type Action = { "type": "status", key: string, text: string | null, } | { "type": "widget", key: string, lines: Array<string> | null, } | { "type": "notify", level: Level, text: string, } | { "type": "send", message: Message, delivery: Delivery, } | { "type": "entry", customType: string, data: unknown, } | { "type": "keep", key: string, value: unknown, } | { "type": "select", title: string, options: Array<string>, } | { "type": "confirm", title: string, text: string, } | { "type": "shell" } | { "type": "askHooks", call: string, command: string, } | { "type": "engine", engine: string, payload: unknown, } | { "type": "wait", engine: string, id: string, ifLost: Message | null, } | { "type": "failed", engine: string, };
