//! Looking up one reference in one reftable, as `gitformat-reftable` lays it out.

use super::varint::varint;

const REFERENCE_BLOCK: u8 = b'r';
const BLOCK_HEADER_BYTES: usize = 4;
const RESTART_BYTES: usize = 3;

pub(super) enum Target {
    Reference(String),
    /// In hexadecimal.
    Object(String),
}

/// `None` if the table does not mention `name`, or is damaged; `Some(None)` if it deletes it.
pub(super) fn find(table: &[u8], name: &str) -> Option<Option<Target>> {
    let (header_bytes, hash_bytes) = match table.strip_prefix(b"REFT")?.first()? {
        1 => (24, 20),
        2 => (28, if table.get(24..28)? == b"s256" { 32 } else { 20 }),
        _ => return None,
    };
    // The first block's length counts the file's header too.
    let (mut start, mut header_at) = (0, header_bytes);
    while *table.get(header_at)? == REFERENCE_BLOCK {
        let end = start + number(table.get(header_at + 1..header_at + BLOCK_HEADER_BYTES)?);
        let (body, restarts) =
            table.get(header_at + BLOCK_HEADER_BYTES..end)?.split_last_chunk::<2>()?;
        let records = body.get(..body.len().checked_sub(number(restarts) * RESTART_BYTES)?)?;
        if let Some(found) = find_in_block(records, name, hash_bytes) {
            return Some(found);
        }
        start = end + table.get(end..)?.iter().take_while(|padding| **padding == 0).count();
        header_at = start;
    }
    None
}

fn find_in_block(mut records: &[u8], name: &str, hash_bytes: usize) -> Option<Option<Target>> {
    let mut key: Vec<u8> = Vec::new();
    loop {
        key.truncate(varint(&mut records)?);
        let length_and_kind = varint(&mut records)?;
        key.extend(records.split_off(..length_and_kind >> 3)?);
        let _update_index = varint(&mut records)?;
        let kind = length_and_kind & 7;
        let value_bytes = match kind {
            // A deletion, an id, or a tag's id and that of its commit.
            0..=2 => kind * hash_bytes,
            _ => varint(&mut records)?,
        };
        let value = records.split_off(..value_bytes)?;
        if key == name.as_bytes() {
            let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect();
            return Some(match kind {
                0 => None,
                1 | 2 => Some(Target::Object(hex(&value[..hash_bytes]))),
                _ => Some(Target::Reference(String::from_utf8_lossy(value).into_owned())),
            });
        }
    }
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}
