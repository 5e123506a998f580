//! Terminal escape sequences, a byte at a time. None outlasts its line.

pub(crate) const ESC: u8 = 0x1b;
const BELL: u8 = 0x07;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Escape {
    #[default]
    Outside,
    Begun,
    /// After `ESC [`, with the first number so far and whether it is complete.
    Control(u16, bool),
    /// A title, link or other string, which runs to a bell or the next `ESC`.
    Text,
}

pub(crate) enum Byte {
    /// Not part of a sequence.
    Plain,
    Hidden,
    /// The end of `ESC [ number … letter`.
    Control(u8, u16),
}

impl Escape {
    pub fn read(&mut self, byte: u8) -> Byte {
        let (next, read) = match (*self, byte) {
            (_, ESC) => (Self::Begun, Byte::Hidden),
            (Self::Outside, _) | (_, b'\n' | b'\r') => (Self::Outside, Byte::Plain),
            (Self::Text, BELL) => (Self::Outside, Byte::Hidden),
            (Self::Text, _) => (Self::Text, Byte::Hidden),
            (Self::Begun, b'[') => (Self::Control(0, false), Byte::Hidden),
            (Self::Begun, b']' | b'P' | b'X' | b'^' | b'_') => (Self::Text, Byte::Hidden),
            (Self::Begun, 0x20..=0x2f) => (Self::Begun, Byte::Hidden),
            (Self::Begun, 0x30..=0x7e) => (Self::Outside, Byte::Hidden),
            (Self::Control(number, false), b'0'..=b'9') => (
                Self::Control(
                    number.saturating_mul(10).saturating_add((byte - b'0').into()),
                    false,
                ),
                Byte::Hidden,
            ),
            (Self::Control(number, _), 0x20..=0x3f) => (Self::Control(number, true), Byte::Hidden),
            (Self::Control(number, _), 0x40..=0x7e) => (Self::Outside, Byte::Control(byte, number)),
            _ => (Self::Outside, Byte::Plain),
        };
        *self = next;
        read
    }
}
