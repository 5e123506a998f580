//! What a terminal would show when the output falls silent. It sees all the output, even of a
//! flood, and unredacted, so none of its text is passed on.

use std::sync::LazyLock;
use std::time::Duration;

use memchr::memmem::Finder;
use text_core::LineSplitter;

/// Enough for the reports that some runners print after their totals.
const TAIL_BYTES: usize = 16 * 1024;
/// Longer than a sequence that sets a mode.
const SEAM_BYTES: usize = 24;
/// Output after a longer pause belongs to another step.
const SAME_BURST: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct Screen {
    /// The end of the last burst of output.
    tail: Vec<u8>,
    pub last_output: Duration,
    /// Whether a full-screen program has taken over.
    pub is_alternate: bool,
    pub hides_cursor: bool,
}

impl Screen {
    pub fn push(&mut self, at: Duration, bytes: &[u8]) {
        if at.saturating_sub(self.last_output) > SAME_BURST {
            self.tail.clear();
        }
        self.last_output = at;

        let seam = [end(&self.tail, SEAM_BYTES), &bytes[..bytes.len().min(SEAM_BYTES)]].concat();
        self.set_modes(&seam);
        self.set_modes(bytes);

        if self.tail.len() + bytes.len() > 2 * TAIL_BYTES {
            let kept = TAIL_BYTES.saturating_sub(bytes.len());
            self.tail.drain(..self.tail.len().saturating_sub(kept));
        }
        self.tail.extend(end(bytes, TAIL_BYTES));
    }

    /// Whether the cursor was last moved along by spaces.
    pub fn ends_in_padding(&self) -> bool {
        self.tail.ends_with(b"  ")
    }

    /// The lines of the last burst of output.
    pub fn last_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut splitter = LineSplitter::new();
        splitter.push(end(&self.tail, TAIL_BYTES), |line| lines.push(line.to_owned()));
        splitter.finish(|line| lines.push(line.to_owned()));
        lines
    }

    /// Follows each `ESC [ ? modes h`, which sets modes, and `ESC [ ? modes l`, which resets them.
    fn set_modes(&mut self, bytes: &[u8]) {
        static OPENING: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\x1b[?"));
        // Most output has no escape at all, and one byte is found faster than three.
        let bytes = &bytes[memchr::memchr(0x1b, bytes).unwrap_or(bytes.len())..];
        for start in OPENING.find_iter(bytes) {
            let rest = &bytes[start + OPENING.needle().len()..];
            let length = rest.iter().take_while(|it| it.is_ascii_digit() || **it == b';').count();
            let is_set = match rest.get(length) {
                Some(b'h') => true,
                Some(b'l') => false,
                _ => continue,
            };
            for mode in rest[..length].split(|byte| *byte == b';') {
                match mode {
                    b"47" | b"1047" | b"1049" => self.is_alternate = is_set,
                    b"25" => self.hides_cursor = !is_set,
                    _ => {}
                }
            }
        }
    }
}

fn end(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}
