//! `deckwatch redact`.

use std::io::{self, ErrorKind, Read, Write};
use std::process::ExitCode;

use supervisor_core::Settings;
use text_core::RedactStream;

const READ_BYTES: usize = 128 * 1024;

pub fn run() -> crate::failure::Result {
    match copy(Settings::from_env().complete_redactor()?.stream()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn copy(mut redaction: RedactStream) -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), crate::output::stdout()?.lock());
    let (mut raw, mut clean) = (vec![0; READ_BYTES], Vec::new());
    loop {
        let count = match input.read(&mut raw) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            count => count?,
        };
        clean.clear();
        match count {
            0 => redaction.finish(&mut clean),
            _ => redaction.push(&raw[..count], &mut clean),
        }
        output.write_all(&clean)?;
        output.flush()?;
        if count == 0 {
            return Ok(());
        }
    }
}
