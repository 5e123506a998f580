/// The text of a file in UTF-8, or in UTF-16 with its byte order mark.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => str::from_utf8(bytes).ok().map(str::to_owned),
    }
}

/// `text` as JSON, if it is that and nothing else. A byte order mark does not count.
pub fn exact_json(text: &str) -> Option<serde_json::Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

/// `json` with U+FFFD for each surrogate escape; `None` if it has none.
///
/// JavaScript can write half of a surrogate pair, as in a truncated result, which Rust refuses.
pub fn without_surrogates(json: &str) -> Option<String> {
    static SURROGATE: crate::Rule = crate::Rule::any(&[r"(?i)\\ud[89a-f][0-9a-f]{2}"]);
    match SURROGATE.replace_all(json, r"\ufffd") {
        std::borrow::Cow::Owned(mended) => Some(mended),
        std::borrow::Cow::Borrowed(_) => None,
    }
}
