//! The bounded, redacted view of a command's output.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use host_core::{Activity, Stream};
use text_core::{LineSplitter, RedactStream, Redacted, Redactor};

use crate::builtin::{Intent, Memory};
use crate::config::Outlet;
use crate::idle::{LONG_SILENCE, Scene};
use crate::processes::Processes;
use crate::review::{Block, BlockId, Line, Review};
use crate::screen::Screen;
use crate::{Config, Idle};

/// In bytes, since a character outside ASCII can take several of Jev's tokens.
const WINDOW_TEXT: usize = 24_000;
/// Keeps the blocks of one check within the 255 options of a Jev question.
const WINDOW_LINES: usize = 1600;
/// Redrawn bars and endless lines complete no line, so the bytes read for one check are capped too.
const WINDOW_BYTES: usize = 512 * 1024;
pub(crate) const LINE_CHARS: usize = 1000;
const COMMAND_CHARS: usize = 2000;
const BLOCK_LINES: usize = 8;
const OVERLAP_LINES: usize = 4;

/// One stream. Each has its own, so that the other cannot land in the middle of a secret.
#[derive(Debug)]
struct Reader {
    stream: Stream,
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
    text: usize,
    lines: usize,
    bytes: usize,
}

#[derive(Debug)]
pub(crate) struct Window {
    command: Redacted,
    purpose: Option<Redacted>,
    stdin: crate::Stdin,
    intent: Arc<Intent>,
    outlet: Outlet,
    redactor: Redactor,
    readers: [Reader; 2],
    screen: Screen,
    processes: Option<Processes>,
    /// The longest silence that a check has seen since the last output.
    silence_seen: Duration,
    /// The lines since the last review.
    fresh: Vec<Line>,
    /// The last few lines before those.
    recent: VecDeque<Line>,
    /// How many of them a judge may be shown again.
    repeatable: usize,
    memory: Memory,
    intake: Intake,
    unreviewed_bytes: u64,
    retained: Option<Block>,
    blocks_made: u64,
}

impl Window {
    pub fn new(command: &str, config: &Config) -> Self {
        let redactor = config.redactor.clone().with_command([command]);
        let sanitised = |text: &str| redactor.clean(text).clip_middle(COMMAND_CHARS);
        let reader = |stream| Reader {
            stream,
            splitter: LineSplitter::new(),
            redaction: redactor.stream(),
            torn: false,
            last_output: Duration::ZERO,
            line_began: None,
        };
        let command = sanitised(command);
        let purpose = config.purpose.as_deref().map(str::trim);
        let purpose = purpose.filter(|purpose| !purpose.is_empty()).map(sanitised);
        Self {
            intent: Arc::new(Intent::of(&command, purpose.as_deref())),
            command,
            purpose,
            stdin: config.stdin,
            outlet: config.outlet,
            readers: [Stream::Stdout, Stream::Stderr].map(reader),
            redactor,
            screen: Screen::default(),
            processes: None,
            silence_seen: Duration::ZERO,
            fresh: Vec::new(),
            recent: VecDeque::new(),
            repeatable: 0,
            memory: Memory::default(),
            intake: Intake::default(),
            unreviewed_bytes: 0,
            retained: None,
            blocks_made: 0,
        }
    }

    pub fn push(&mut self, at: Duration, stream: Stream, mut bytes: &[u8]) {
        let index = usize::from(stream == Stream::Stderr);
        self.readers[index].last_output = at;
        if !bytes.is_empty() {
            self.screen.push(at, bytes);
            self.silence_seen = Duration::ZERO;
        }
        if stream == Stream::Stderr && self.outlet == Outlet::AnyPipes {
            self.outlet = Outlet::TwoPipes;
        }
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
    pub fn note_gap(&mut self, at: Duration, count: u64) {
        self.unreviewed_bytes = self.unreviewed_bytes.saturating_add(count);
        self.screen = Screen::default();
        self.screen.last_output = at;
        for reader in &mut self.readers {
            reader.redaction.skip(b"-----BEGIN ");
            (reader.splitter, reader.torn, reader.line_began) = (LineSplitter::new(), true, None);
        }
    }

    pub fn has_unreviewed(&self) -> bool {
        self.unreviewed_bytes > 0
    }

    pub fn sampled(&mut self, at: Duration, sample: Vec<Activity>) {
        self.processes = Processes::since(self.processes.as_ref(), at, sample);
    }

    /// What the command waits for if it has stopped working, that in a sentence, and its last lines.
    pub fn idle(&mut self, elapsed: Duration) -> Option<(Idle, String, Block)> {
        let silence = elapsed.saturating_sub(self.screen.last_output);
        self.silence_seen = silence;
        // The last sample must cover the silence.
        if self.processes.as_ref().is_some_and(|it| it.at < self.screen.last_output) {
            return None;
        }
        let unfinished = self.unfinished_lines();
        let ended = self.recent.iter().chain(&self.fresh);
        let scene = Scene {
            intent: &self.intent,
            stdin: self.stdin,
            screen: &self.screen,
            unfinished: unfinished.last().filter(|line| line.at >= self.screen.last_output),
            earlier: ended.clone().rev().take(2).collect(),
            processes: self.processes.as_ref(),
            silence,
            redactor: &self.redactor,
        };
        let (idle, reason) = scene.idle()?;
        let mut last: Vec<Line> =
            ended.chain(&unfinished).rev().take(BLOCK_LINES).cloned().collect();
        last.reverse();
        Some((idle, reason, self.block(last)))
    }

    pub fn has_seen_its_silence(&self) -> bool {
        self.silence_seen >= LONG_SILENCE
    }

    /// The next check, unless there is nothing to look at.
    pub fn review(&mut self, elapsed: Duration) -> Option<Review> {
        let unfinished = self.unfinished_lines();
        let unreviewed_bytes = std::mem::take(&mut self.unreviewed_bytes);
        let fresh = std::mem::take(&mut self.fresh);
        let mut room = WINDOW_TEXT.saturating_sub(std::mem::take(&mut self.intake).text);
        if fresh.is_empty() && unfinished.is_empty() && unreviewed_bytes == 0 {
            return None;
        }

        let mut fits =
            |line: &Line| room.checked_sub(cost(&line.text)).map(|left| room = left).is_some();
        let retained = self.retained.clone().filter(|block| block.lines.iter().all(&mut fits));
        let earlier = self.recent.iter().rev().take(self.repeatable.min(OVERLAP_LINES));
        let overlap = earlier.take_while(|line| fits(line)).count();
        let shown: Vec<Line> =
            self.recent.range(self.recent.len() - overlap..).chain(&fresh).cloned().collect();
        let blocks = shown.chunks(BLOCK_LINES).map(|lines| self.block(lines.to_vec())).collect();

        self.memory.learn(&fresh);
        let record =
            self.memory.record(&self.intent, &unfinished, self.outlet, self.processes.as_ref());
        let review = Review {
            command: self.command.clone(),
            purpose: self.purpose.clone(),
            stdin: self.stdin,
            elapsed,
            blocks,
            new_lines: fresh.len(),
            retained,
            unreviewed_bytes,
            record,
            unfinished: (!unfinished.is_empty()).then(|| self.block(unfinished)),
        };
        self.repeatable = (self.repeatable + fresh.len()).min(BLOCK_LINES);
        self.recent.extend(fresh);
        self.recent.drain(..self.recent.len().saturating_sub(BLOCK_LINES));
        if unreviewed_bytes > 0 {
            self.forget();
        }
        (review.new_lines > 0 || review.unfinished.is_some()).then_some(review)
    }

    /// A judge has answered for the last review, and found `suspicious` worth keeping.
    pub fn judged(&mut self, review: &Review, suspicious: Option<&Block>) {
        if review.new_lines > 0 && review.unreviewed_bytes == 0 {
            self.retained =
                suspicious.filter(|block| block.lines.iter().all(|line| !line.unfinished)).cloned();
        }
    }

    /// No later review repeats a line of those so far.
    pub fn withhold_judged(&mut self) {
        (self.repeatable, self.retained) = (0, None);
    }

    /// Skipped output may have held a success, so what came before it proves nothing.
    fn forget(&mut self) {
        self.memory.forget();
        self.recent.clear();
        self.withhold_judged();
    }

    fn is_full(&self) -> bool {
        let Intake { text, lines, bytes } = self.intake;
        text >= WINDOW_TEXT || lines >= WINDOW_LINES || bytes >= WINDOW_BYTES
    }

    fn read(&mut self, index: usize, at: Duration, piece: &[u8]) {
        let Reader { stream, splitter, redaction, line_began, .. } = &mut self.readers[index];
        let began = line_began.unwrap_or(at);
        *line_began = (!piece.ends_with(b"\n")).then_some(began);
        splitter.push(piece, |raw| {
            let text = redaction.clean(raw).part(str::trim_end).clip_middle(LINE_CHARS);
            self.intake.text += cost(&text);
            self.intake.lines += 1;
            if !text.is_empty() {
                let (text, stream) = (text.into(), *stream);
                self.fresh.push(Line { text, stream, began, at, unfinished: false });
            }
        });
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
                stream: reader.stream,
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
    line.len() + 1
}

/// A word that is still being written may be the start of a secret. A prompt's last word and a
/// row of test marks are not.
fn without_half_word(partial: &str) -> &str {
    let start = partial.trim_end_matches(|c: char| !c.is_whitespace());
    let word = &partial[start.len()..];
    let is_marks = word.chars().all(|c| !c.is_ascii_alphanumeric() || "EFSsx".contains(c));
    if is_marks || word.ends_with("...") || word.ends_with([':', '?', '>', ')', ']', '：', '？'])
    {
        partial
    } else {
        start
    }
}
