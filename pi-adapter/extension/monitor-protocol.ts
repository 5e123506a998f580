// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.

export type MonitorAction = { "type": "inspect", call: string, tool: string, } | { "type": "poll", call: string, monitorId: string, tool: string, args: unknown, } | { "type": "release", call: string, };

export type Callable = { annotations: unknown,
/**
 * Whether the user has said that they trust the project.
 */
consent: boolean, };

export type Polled = { text: string, structured: unknown, isError: boolean, truncated: boolean, };
