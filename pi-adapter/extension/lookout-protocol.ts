// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.

export type LookoutRequest = { "type": "supervise", run: number, call: string, args: unknown, canHandBack: boolean, } | { "type": "started", run: number, pid: number, } | { "type": "output", run: number, base64: string, } | { "type": "skipped", run: number, bytes: number, } | { "type": "exited", run: number, code: number | null, } | { "type": "displaced", by: string | null, };

export type Ending = { keepRunning: boolean, text: string, };

export type Kill = { run: number, };
