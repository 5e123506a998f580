// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.

export type SentinelAction = { "type": "trust" } | { "type": "load", file: string, } | { "type": "cleared", check: string, text: string, };

export type Trust = "trusted" | "untrusted" | "neverAsked";

export type Loaded = { "exported": unknown } | { "failed": string };
