// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.

export type CourierAction = { "type": "deliver", customType: string, content: string, details: unknown, wake: boolean, } | { "type": "confirm", delivery: string, } | { "type": "isIdle" };
