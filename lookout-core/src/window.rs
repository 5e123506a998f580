//! The bounded, redacted view of a command's output.

use std::collections::VecDeque;
use std::time::Duration;

use host_core::Stream;
use text_core::{LineSplitter, RedactStream, Redacted};

use crate::Config;
use crate::review::{Block, BlockId, Line, Review};

const WINDOW_CHARS: usize = 24_000;
/// Keeps the blocks of one check within the 255 options of a Jev question.
const WINDOW_LINES: usize = 1600;
/// Redrawn bars and endless lines complete no line, so the bytes read for one check are capped too.
const WINDOW_BYTES: usize = 512 * 1024;
const LINE_CHARS: usize = 1000;
const COMMAND_CHARS: usize = 2000;
const BLOCK_LINES: usize = 8;
const OVERLAP_LINES: usize = 4;
const HISTORY_LINES: usize = 3000;

/// One stream. Each has its own, so that the other cannot land in the middle of a secret.
#[derive(Debug)]
struct Reader {
    splitter: LineSplitter,
    redaction: RedactStream,
    /// The start of this line was skipped, so the rest of it is too.
    torn: bool,
    last_output: Duration,
    /// When the unfinished line began, if there is one.
    line_began: Option<Duration>,
}

#[derive(Debug, Default)]
struct Intake {
    chars: usize,
    lines: usize,
    bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Window {
    command: Redacted,
    purpose: Option<Redacted>,
    stdin: crate::Stdin,
    readers: [Reader; 2],
    history: VecDeque<Line>,
    history_is_cut: bool,
    /// How many lines at the end of `history` no judge has answered for.
    unjudged: usize,
    /// How many of those the check in flight holds.
    in_flight: usize,
    intake: Intake,
    unreviewed_bytes: u64,
    retained: Option<Block>,
    blocks_made: u64,
}

impl Window {
    pub fn new(command: &str, config: &Config) -> Self {
        let redactor = config.redactor.clone().with_command([command]);
        let sanitised = |text: &str| redactor.clean(text).clip_middle(COMMAND_CHARS);
        let reader = |_| Reader {
            splitter: LineSplitter::new(),
            redaction: redactor.stream(),
            torn: false,
            last_output: Duration::ZERO,
            line_began: None,
        };
        Self {
            command: sanitised(command),
            purpose: config
                .purpose
                .as_deref()
                .map(str::trim)
                .filter(|purpose| !purpose.is_empty())
                .map(sanitised),
            stdin: config.stdin,
            readers: std::array::from_fn(reader),
            history: VecDeque::new(),
            history_is_cut: false,
            unjudged: 0,
            in_flight: 0,
            intake: Intake::default(),
            unreviewed_bytes: 0,
            retained: None,
            blocks_made: 0,
        }
    }

    pub fn push(&mut self, at: Duration, stream: Stream, mut bytes: &[u8]) {
        let index = usize::from(stream == Stream::Stderr);
        self.readers[index].last_output = at;
        while !bytes.is_empty() {
            if self.is_full() {
                return self.pass_over(index, bytes);
            }
            let room = &bytes[..bytes.len().min(WINDOW_BYTES - self.intake.bytes)];
            let (piece, rest) =
                bytes.split_at(memchr::memchr(b'\n', room).map_or(room.len(), |end| end + 1));
            bytes = rest;
            self.intake.bytes += piece.len();
            if self.readers[index].torn {
                self.pass_over(index, piece);
            } else {
                self.read(index, at, piece);
            }
        }
    }

    /// The host dropped `count` bytes, which may have held anything, even the start of a key.
    pub fn note_gap(&mut self, count: u64) {
        self.unreviewed_bytes = self.unreviewed_bytes.saturating_add(count);
        for reader in &mut self.readers {
            reader.redaction.skip(b"-----BEGIN ");
            (reader.splitter, reader.torn, reader.line_began) = (LineSplitter::new(), true, None);
        }
    }

    pub fn has_unreviewed(&self) -> bool {
        self.unreviewed_bytes > 0
    }

    /// The next check, unless there is nothing to look at.
    pub fn review(&mut self, elapsed: Duration) -> Option<Review> {
        let unfinished = self.unfinished_lines();
        let mut unreviewed_bytes = std::mem::take(&mut self.unreviewed_bytes);
        self.intake = Intake::default();

        // After failed checks there can be more than fits; the newest lines matter most.
        let mut room = WINDOW_CHARS;
        let mut fits =
            |line: &Line| room.checked_sub(cost(&line.text)).map(|left| room = left).is_some();
        let mut newest_first = self.history.iter().rev();
        let new_lines = newest_first
            .by_ref()
            .take(self.unjudged.min(WINDOW_LINES))
            .take_while(|line| fits(line))
            .count();
        let left_out = self.history.iter().rev().take(self.unjudged).skip(new_lines);
        unreviewed_bytes += left_out.map(|line| line.text.len() as u64).sum::<u64>();
        let retained = self.retained.clone().filter(|block| block.lines.iter().all(&mut fits));
        let overlap = newest_first
            .take(OVERLAP_LINES)
            .take_while(|line| new_lines == self.unjudged && fits(line))
            .count();

        let history: Vec<Line> = self.history.iter().chain(&unfinished).cloned().collect();
        let shown = &history[self.history.len() - new_lines - overlap..self.history.len()];
        let blocks = shown.chunks(BLOCK_LINES).map(|lines| self.block(lines.to_vec())).collect();
        let review = Review {
            command: self.command.clone(),
            purpose: self.purpose.clone(),
            stdin: self.stdin,
            elapsed,
            blocks,
            new_lines,
            retained,
            unreviewed_bytes,
            history_is_cut: self.history_is_cut,
            unfinished: (!unfinished.is_empty()).then(|| self.block(unfinished)),
            history,
        };
        self.in_flight = self.unjudged;
        if unreviewed_bytes > 0 {
            self.forget();
        }
        (new_lines > 0 || review.unfinished.is_some()).then_some(review)
    }

    /// A judge has answered for the last review, and found `suspicious` worth keeping.
    pub fn judged(&mut self, review: &Review, suspicious: Option<&Block>) {
        self.unjudged -= std::mem::take(&mut self.in_flight).min(self.unjudged);
        if review.new_lines > 0 && review.unreviewed_bytes == 0 {
            self.retained =
                suspicious.filter(|block| block.lines.iter().all(|line| !line.unfinished)).cloned();
        }
    }

    /// Skipped output may have held a success, so what came before it proves nothing.
    fn forget(&mut self) {
        self.history.clear();
        (self.unjudged, self.in_flight, self.history_is_cut, self.retained) = (0, 0, false, None);
    }

    fn is_full(&self) -> bool {
        let Intake { chars, lines, bytes } = self.intake;
        chars >= WINDOW_CHARS || lines >= WINDOW_LINES || bytes >= WINDOW_BYTES
    }

    fn read(&mut self, index: usize, at: Duration, piece: &[u8]) {
        let Reader { splitter, redaction, line_began, .. } = &mut self.readers[index];
        let began = line_began.unwrap_or(at);
        *line_began = (!piece.ends_with(b"\n")).then_some(began);
        splitter.push(piece, |raw| {
            let text = redaction.clean(raw).part(str::trim_end).clip_middle(LINE_CHARS);
            self.intake.chars += cost(&text);
            self.intake.lines += 1;
            if !text.is_empty() {
                self.history.push_back(Line { text: text.into(), began, at, unfinished: false });
                self.unjudged += 1;
            }
        });
        if self.history.len() > HISTORY_LINES {
            self.history.pop_front();
            self.history_is_cut = true;
            self.unjudged = self.unjudged.min(HISTORY_LINES);
        }
    }

    fn pass_over(&mut self, index: usize, bytes: &[u8]) {
        let reader = &mut self.readers[index];
        reader.redaction.skip(reader.splitter.partial().as_bytes());
        reader.redaction.skip(bytes);
        (reader.splitter, reader.torn) = (LineSplitter::new(), !bytes.ends_with(b"\n"));
        reader.line_began = None;
        self.unreviewed_bytes += bytes.len() as u64;
    }

    fn unfinished_lines(&self) -> Vec<Line> {
        let line = |reader: &Reader| {
            let partial = reader.splitter.partial();
            let redacted = reader.redaction.clone().clean(&partial);
            let text = redacted.part(|it| without_half_word(it).trim_end()).clip_middle(LINE_CHARS);
            (!text.is_empty()).then(|| Line {
                text: text.into(),
                began: reader.line_began.unwrap_or(reader.last_output),
                at: reader.last_output,
                unfinished: true,
            })
        };
        let mut lines: Vec<Line> = self.readers.iter().filter_map(line).collect();
        lines.sort_by_key(|line| line.at);
        lines
    }

    fn block(&mut self, lines: Vec<Line>) -> Block {
        self.blocks_made += 1;
        Block { id: BlockId(self.blocks_made), lines }
    }
}

fn cost(line: &str) -> usize {
    line.chars().count() + 1
}

/// A word that is still being written may be the start of a secret. A prompt's last word and a
/// row of test marks are not.
fn without_half_word(partial: &str) -> &str {
    let start = partial.trim_end_matches(|c: char| !c.is_whitespace());
    let word = &partial[start.len()..];
    let is_marks = word.chars().all(|c| !c.is_ascii_alphanumeric() || "EFSsx".contains(c));
    if is_marks || word.ends_with([':', '?', '>', ')', ']']) { partial } else { start }
}
