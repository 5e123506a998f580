//! Keeps the generated TypeScript equal to the Rust types. `UPDATE_TYPESCRIPT=1 cargo test` rewrites it.

use std::path::Path;

const HEADER: &str = "// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.\n";

pub fn config() -> ts_rs::Config {
    ts_rs::Config::new().with_large_int("number")
}

/// Fails unless `extension/<file>` holds exactly these declarations.
pub fn check(file: &str, declarations: Vec<String>) {
    let body: String =
        declarations.iter().map(|declaration| format!("\nexport {declaration}\n")).collect();
    let lines = body
        .replace("JsonValue", "unknown")
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect::<String>();
    let (path, text) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("extension").join(file),
        format!("{HEADER}{lines}"),
    );
    if std::env::var_os("UPDATE_TYPESCRIPT").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|stored| stored == text),
        "{file} is out of date: {HEADER}"
    );
}
