//! Reading the SPEC of `wait` and `monitor`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use text_core::decode;

use crate::failure::{Failure, Result};

const MAX_BYTES: usize = 1024 * 1024;

/// The JSON in the file at `path`, or on standard input for `-`.
pub fn read(path: &Path) -> Result<Value> {
    let from_stdin = path == Path::new("-");
    let name = if from_stdin { "standard input".into() } else { path.to_string_lossy() };
    let bytes =
        if from_stdin { read_capped(io::stdin()) } else { File::open(path).and_then(read_capped) };
    let not_text = || io::Error::other("expected text in UTF-8");
    let text = bytes.and_then(|bytes| decode(&bytes).ok_or_else(not_text));
    let json = text.map_err(|error| error.to_string()).and_then(|text| {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("expected JSON: {error}"))
    });
    json.map_err(|problem| Failure::bad_input(format!("{name}: {problem}")))
}

fn read_capped(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    Ok(bytes)
}
