use std::borrow::Cow;

use crate::decode;
use crate::escape::{Byte, Escape};
use crate::row::{MAX_LINE_BYTES, Row, is_c1_control};

const BYTE_ORDER_MARK: char = '\u{feff}';
const BACKSPACE: u8 = 0x08;

/// Turns bytes, cut anywhere, into the lines that a terminal would show.
///
/// Colours and control characters vanish, and a redrawn progress bar leaves its last state. A line
/// over 64 KiB keeps 32 KiB of each end around a mark such as `[…1024 bytes clipped…]`.
#[derive(Clone, Debug, Default)]
pub struct LineSplitter {
    row: Row,
    escape: Escape,
    /// The start of a character whose other bytes have not arrived.
    unfinished: Vec<u8>,
}

impl LineSplitter {
    /// A splitter at the start of a line.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `bytes` and calls `on_line` with each line that they complete, without its ending.
    pub fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(&str)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[start..end];
            start = end + 1;
            match self.as_plain_line(line) {
                Some(text) => {
                    self.row.clear();
                    on_line(text.trim_start_matches(BYTE_ORDER_MARK));
                }
                None => {
                    self.draw(line);
                    self.end_line(&mut on_line);
                }
            }
        }
        self.draw(&bytes[start..]);
    }

    /// The unfinished last line, such as a prompt; empty if there is none.
    pub fn partial(&self) -> Cow<'_, str> {
        self.row.text()
    }

    /// Ends the input, and calls `on_line` with the unfinished line if there is one.
    pub fn finish(&mut self, mut on_line: impl FnMut(&str)) {
        if !self.row.is_empty() || !self.unfinished.is_empty() {
            self.end_line(&mut on_line);
        }
        *self = Self::new();
    }

    /// Most lines need no drawing and are handed over in place.
    fn as_plain_line<'a>(&self, line: &'a [u8]) -> Option<&'a str> {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let fresh =
            self.row.is_empty() && self.unfinished.is_empty() && self.escape == Escape::Outside;
        if fresh && line.len() <= MAX_LINE_BYTES && !has_control(line) {
            str::from_utf8(line)
                .ok()
                .filter(|text| text.is_ascii() || !text.contains(is_c1_control))
        } else {
            None
        }
    }

    fn end_line(&mut self, on_line: &mut impl FnMut(&str)) {
        self.give_up_character();
        on_line(self.row.text().trim_start_matches(BYTE_ORDER_MARK));
        self.row.clear();
        self.escape = Escape::Outside;
    }

    fn draw(&mut self, mut bytes: &[u8]) {
        while let Some(&byte) = bytes.first() {
            let mut used = 1;
            match self.escape.read(byte) {
                Byte::Plain if !is_control(byte) => {
                    used = printable_prefix(bytes);
                    self.print(&bytes[..used]);
                }
                read => {
                    self.give_up_character();
                    self.control(read, byte);
                }
            }
            bytes = &bytes[used..];
        }
    }

    fn control(&mut self, read: Byte, byte: u8) {
        match read {
            Byte::Plain if byte == b'\r' => self.row.carriage_return(),
            Byte::Plain if byte == BACKSPACE => self.row.back(1),
            Byte::Control(b'K' | b'J', 0) => self.row.erase_to_end(),
            Byte::Control(b'K', _) => self.row.clear(),
            Byte::Control(b'C', columns) => self.row.forward(columns.max(1).into()),
            Byte::Control(b'D', columns) => self.row.back(columns.max(1).into()),
            Byte::Control(b'G', column) => {
                self.row.carriage_return();
                self.row.forward(column.saturating_sub(1).into());
            }
            _ => {}
        }
    }

    fn print(&mut self, bytes: &[u8]) {
        let mut joined = std::mem::take(&mut self.unfinished);
        let mut bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        if let Ok(text) = str::from_utf8(bytes) {
            return self.row.write(text);
        }
        while let Some(chunk) = bytes.utf8_chunks().next() {
            self.row.write(chunk.valid());
            bytes = &bytes[chunk.valid().len() + chunk.invalid().len()..];
            self.unfinished.extend_from_slice(chunk.invalid());
            let may_go_on =
                str::from_utf8(chunk.invalid()).is_err_and(|error| error.error_len().is_none());
            if !(bytes.is_empty() && may_go_on) {
                self.give_up_character();
            }
        }
    }

    fn give_up_character(&mut self) {
        if !self.unfinished.is_empty() {
            self.unfinished.clear();
            self.row.write("\u{fffd}");
        }
    }
}

/// A whole output or file as conditions see it: as a terminal would show it, and trimmed. Plain text
/// is left alone, so no long line is clipped.
pub fn readable(bytes: &[u8]) -> String {
    let mut text = decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned());
    if text.contains('\r') {
        text = text.replace("\r\n", "\n");
    }
    if text.contains(['\x1b', '\r']) {
        let mut shown = String::new();
        let mut splitter = LineSplitter::new();
        splitter.push(text.as_bytes(), |line| shown.extend([line, "\n"]));
        splitter.finish(|line| shown.push_str(line));
        text = shown;
    }
    text.trim_start_matches(BYTE_ORDER_MARK).trim().to_owned()
}

fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\t') | (byte == 0x7f)
}

/// Has no early exit, so that it compiles to vector instructions.
fn has_control(bytes: &[u8]) -> bool {
    bytes.iter().fold(false, |found, &byte| found | is_control(byte))
}

fn printable_prefix(bytes: &[u8]) -> usize {
    let clean: usize =
        bytes.chunks(64).take_while(|block| !has_control(block)).map(<[u8]>::len).sum();
    clean + bytes[clean..].iter().take_while(|&&byte| !is_control(byte)).count()
}
