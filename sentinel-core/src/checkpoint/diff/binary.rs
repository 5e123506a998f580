//! Git's binary patch: each whole version, deflated and in base 85.

use std::io::{self, Write};

use miniz_oxide::deflate::{CompressionLevel, compress_to_vec_zlib};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with the letter for the number of bytes that it holds, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The old version comes second, for `git apply --reverse`.
pub fn write(out: &mut dyn Write, old: &[u8], new: &[u8]) -> io::Result<()> {
    writeln!(out, "GIT binary patch")?;
    for version in [new, old] {
        writeln!(out, "literal {}", version.len())?;
        let deflated = compress_to_vec_zlib(version, CompressionLevel::BestSpeed as u8);
        for bytes in deflated.chunks(LENGTHS.len()) {
            let mut line = vec![LENGTHS[bytes.len() - 1]];
            line.extend(bytes.chunks(4).flat_map(five_digits));
            line.push(b'\n');
            out.write_all(&line)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn five_digits(bytes: &[u8]) -> [u8; 5] {
    let mut padded = [0; 4];
    padded[..bytes.len()].copy_from_slice(bytes);
    let number = u32::from_be_bytes(padded);
    [4, 3, 2, 1, 0].map(|place| DIGITS[(number / 85u32.pow(place) % 85) as usize])
}
