//! One file's change in git's patch format.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sha1::{Digest, Sha1};

use super::hunks::NO_FINAL_NEWLINE;
use super::{FileDiff, Part, Version, binary};

const HASH_DIGITS: usize = 40;
const SHORT_HASH_DIGITS: usize = 12;

/// What the lines of a patch may hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Any,
    Utf8,
}

pub fn write(
    out: &mut dyn Write,
    prefix: &Path,
    file: &FileDiff,
    encoding: Encoding,
) -> io::Result<()> {
    let path = prefix.join(&file.path);
    for part in file.parts() {
        let [old, new] = part.contents();
        let is_binary = part.is_binary()
            || (encoding == Encoding::Utf8
                && [old, new].iter().any(|it| str::from_utf8(it).is_err()));
        header(&path, part, quoted).iter().try_for_each(|line| writeln!(out, "{line}"))?;
        // Git applies a binary patch only to a file with just this hash.
        write_hashes(out, part, if is_binary { HASH_DIGITS } else { SHORT_HASH_DIGITS })?;
        match (part.changes_bytes(), is_binary) {
            (false, _) => {}
            (true, true) => binary::write(out, old, new)?,
            (true, false) => write_text(out, &path, part)?,
        }
    }
    Ok(())
}

/// The lines that name the file and its modes. `name` spells a path.
pub fn header(path: &Path, part: Part<'_>, name: fn(&Path) -> String) -> Vec<String> {
    let [old, new] = ["a", "b"].map(|side| name(&Path::new(side).join(path)));
    let mut lines = vec![format!("diff --git {old} {new}")];
    match (part.before, part.after) {
        (None, Some(new)) => lines.push(format!("new file mode {:o}", new.mode)),
        (Some(old), None) => lines.push(format!("deleted file mode {:o}", old.mode)),
        (Some(old), Some(new)) if old.mode != new.mode => {
            lines.push(format!("old mode {:o}", old.mode));
            lines.push(format!("new mode {:o}", new.mode));
        }
        _ => {}
    }
    lines
}

/// The two lines before the first hunk.
pub fn sides(path: &Path, part: Part<'_>, name: fn(&Path) -> String) -> [String; 2] {
    [("---", "a", part.before), ("+++", "b", part.after)].map(|(mark, side, version)| {
        let name = version.map_or("/dev/null".to_owned(), |_| name(&Path::new(side).join(path)));
        // Without the tab, what follows a space could be a date.
        format!("{mark} {name}{}", if name.contains(' ') { "\t" } else { "" })
    })
}

fn write_hashes(out: &mut dyn Write, part: Part<'_>, digits: usize) -> io::Result<()> {
    let [old, new] = [part.before, part.after].map(blob_hash);
    if old == new {
        return Ok(());
    }
    write!(out, "index {old:.digits$}..{new:.digits$}")?;
    match part.before.zip(part.after).filter(|(old, new)| old.mode == new.mode) {
        Some((same, _)) => writeln!(out, " {:o}", same.mode),
        None => writeln!(out),
    }
}

fn blob_hash(version: Option<&Version>) -> String {
    let Some(Version { bytes, .. }) = version else { return "0".repeat(HASH_DIGITS) };
    let hash = Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes);
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn write_text(out: &mut dyn Write, path: &Path, part: Part<'_>) -> io::Result<()> {
    sides(path, part, quoted).iter().try_for_each(|line| writeln!(out, "{line}"))?;
    let compared = part.lines();
    for (heading, lines) in compared.hunks() {
        writeln!(out, "{heading}")?;
        for (sign, text) in lines.map(|line| line.among(&compared.old, &compared.new)) {
            write!(out, "{sign}")?;
            out.write_all(text)?;
            if !text.ends_with(b"\n") {
                writeln!(out, "\n{NO_FINAL_NEWLINE}")?;
            }
        }
    }
    Ok(())
}

/// A path as git spells it: as a C string unless it is plain ASCII.
fn quoted(path: &Path) -> String {
    let bytes = path.as_os_str().as_bytes();
    let escape = |byte: &u8| match *byte {
        b'"' => "\\\"".to_owned(),
        b'\\' => "\\\\".to_owned(),
        b'\t' => "\\t".to_owned(),
        b'\n' => "\\n".to_owned(),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = bytes.iter().map(escape).collect();
    if escaped.len() == bytes.len() { escaped } else { format!("\"{escaped}\"") }
}
