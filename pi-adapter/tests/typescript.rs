//! Keeps the generated TypeScript equal to the Rust types.

use std::path::Path;

const HEADER: &str = "// Generated from the Rust types by `UPDATE_TYPESCRIPT=1 cargo test -p deckwatch-pi-adapter`.\n";

#[test]
fn the_protocol_in_typescript_is_current() {
    let types = super::declarations(&ts_rs::Config::new().with_large_int("number"));
    let mut text = format!("{HEADER}\nexport const VERSION = {};\n", super::VERSION);
    for declaration in types {
        let words: Vec<_> = declaration.split_whitespace().filter(|word| *word != "*").collect();
        text += &format!("export {}\n", words.join(" ").replace("JsonValue", "unknown"));
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("extension/protocol.ts");
    if std::env::var_os("UPDATE_TYPESCRIPT").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|stored| stored == text),
        "out of date: {HEADER}"
    );
}
