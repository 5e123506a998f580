//! One file of runs or session entries, read from where the last reading ended.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use ruzstd::decoding::StreamingDecoder;
use serde_json::Value;

use crate::import::Session;
use crate::{Config, TaskRun, store};

const MAX_LINE_BYTES: u64 = 32 * 1024 * 1024;
const READ_BYTES: usize = 256 * 1024;
const OPENING_BYTES: u64 = 256;
const MAX_SKIPPED_LINES_NAMED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// Stored by a live record, which knows most.
    Stored,
    Imported,
    /// Copied into a forked session from its parent.
    Inherited,
}

#[derive(Debug)]
pub(super) struct Source {
    pub runs: Vec<(Arc<TaskRun>, Origin)>,
    /// Those that later entries may still extend, each with when it last did something.
    pub open_runs: Vec<(Arc<TaskRun>, Origin, SystemTime)>,
    pub created: Option<SystemTime>,
    pub skipped_lines: Vec<u64>,
    pub skipped_count: u64,
    /// The number of an unfinished last line, which may yet be completed.
    pub torn_line: Option<u64>,
    pub holds_json: bool,
    /// Absent in a store, and until a line has shown whose session it is.
    pub session: Option<Session>,
    /// The skipped lines that are no damage if the file turns out to be a session.
    unknown_entries: Vec<u64>,
    name: String,
    config: Config,
    /// The size and time that the file had when it was read.
    stamp: Option<(u64, Option<SystemTime>)>,
    opening: Vec<u8>,
    offset: u64,
    lines: u64,
}

impl Source {
    pub fn new(path: &Path, config: &Config) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self {
            runs: Vec::new(),
            open_runs: Vec::new(),
            created: None,
            skipped_lines: Vec::new(),
            skipped_count: 0,
            torn_line: None,
            holds_json: false,
            session: None,
            unknown_entries: Vec::new(),
            name: name.into(),
            config: config.clone(),
            stamp: None,
            opening: Vec::new(),
            offset: 0,
            lines: 0,
        }
    }

    pub fn all_runs(&self) -> impl Iterator<Item = &Arc<TaskRun>> {
        self.runs.iter().map(|it| &it.0).chain(self.open_runs.iter().map(|it| &it.0))
    }

    pub fn is_current(&self, metadata: &Metadata) -> bool {
        self.stamp.is_some_and(|stamp| {
            stamp == (metadata.len(), metadata.modified().ok()) || !metadata.is_file()
        })
    }

    pub fn read(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        // Codex compresses a session that is no longer in use.
        let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
        if is_compressed {
            *self = Self::new(path, &self.config);
        } else if metadata.is_file() {
            let mut opening = Vec::new();
            (&file).take(OPENING_BYTES).read_to_end(&mut opening)?;
            // Pi rewrites a session when it migrates it.
            if metadata.len() <= self.offset || !opening.starts_with(&self.opening) {
                *self = Self::new(path, &self.config);
            }
            self.opening = opening;
            file.seek(SeekFrom::Start(self.offset))?;
        }
        let file: Box<dyn Read> = match is_compressed {
            true => {
                Box::new(StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?)
            }
            false => Box::new(file),
        };
        self.stamp = Some((metadata.len(), metadata.modified().ok()));
        (self.torn_line, self.created) = (None, metadata.created().ok());

        let (mut reader, mut line) = (BufReader::with_capacity(READ_BYTES, file), Vec::new());
        loop {
            // Most lines lie whole in the buffer, and need no copy.
            if let Some(end) = memchr::memchr(b'\n', reader.fill_buf()?) {
                self.bytes(&reader.buffer()[..end]);
                reader.consume(end + 1);
                self.offset += end as u64 + 1;
                self.lines += 1;
                continue;
            }
            line.clear();
            let mut length =
                reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            let is_whole = line.ends_with(b"\n");
            if length == 0 {
                break;
            } else if !is_whole && length == MAX_LINE_BYTES {
                length += reader.skip_until(b'\n')? as u64;
                self.skip();
            } else if !is_whole
                && serde_json::from_str::<serde::de::IgnoredAny>(clean(&String::from_utf8_lossy(
                    &line,
                )))
                .is_err()
            {
                self.torn_line = (!line.trim_ascii().is_empty()).then_some(self.lines + 1);
                break;
            } else {
                self.bytes(&line);
            }
            self.offset += length;
            self.lines += u64::from(is_whole || length > MAX_LINE_BYTES);
        }
        let open = self.session.iter().flat_map(Session::open_runs).map(|(run, active)| {
            let (run, origin) = self.imported(run);
            (run, origin, active)
        });
        self.open_runs = open.collect();
        Ok(())
    }

    fn bytes(&mut self, line: &[u8]) {
        // The lossy form alone takes several times as long.
        match str::from_utf8(line) {
            Ok(text) => self.line(clean(text)),
            Err(_) => self.line(clean(&String::from_utf8_lossy(line))),
        }
    }

    fn line(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        let mut record = store::looks_like_own_record(line)
            .then(|| store::own_record(line, &self.config))
            .flatten();
        if record.is_none() && self.session.is_none() {
            record = self.look_at(line);
        }
        if let Some(run) = record {
            self.holds_json = true;
            return self.runs.push((Arc::new(run), Origin::Stored));
        }
        match self.session.as_mut().map(|session| session.entry(line)) {
            Some(Ok(ended)) => {
                self.holds_json = true;
                let ended = ended.map(|run| self.imported(run));
                self.runs.extend(ended);
            }
            _ => {
                self.holds_json |= line.starts_with('{')
                    && !line.contains(char::REPLACEMENT_CHARACTER)
                    && line[1..].trim_start().starts_with('"');
                self.skip();
                self.runs.extend(
                    store::record_behind_damage(line, &self.config)
                        .map(|run| (Arc::new(run), Origin::Stored)),
                );
            }
        }
    }

    /// Gives the run in a line of a file that may be a store, or else learns whose session it is.
    fn look_at(&mut self, line: &str) -> Option<TaskRun> {
        let json: Value = serde_json::from_str(line).ok()?;
        let is_store = !self.runs.is_empty();
        // In a store, an object that merely has a `type` is a record that we cannot read.
        self.session = Session::recognise(&json, &self.name, &self.config)
            .filter(|session| !is_store || matches!(session, Session::Pi(_)));
        if self.session.is_some() {
            self.skipped_lines.retain(|line| !self.unknown_entries.contains(line));
            self.skipped_count -= std::mem::take(&mut self.unknown_entries).len() as u64;
            return None;
        }
        let run = store::other_record(line, &json, &self.config);
        if run.is_none()
            && !is_store
            && json["type"].is_string()
            && self.unknown_entries.len() < MAX_SKIPPED_LINES_NAMED
        {
            self.unknown_entries.push(self.lines + 1);
        }
        run
    }

    fn imported(&self, mut run: TaskRun) -> (Arc<TaskRun>, Origin) {
        run.timeline.shrink_to_fit();
        run.replies.shrink_to_fit();
        let inherited = matches!(&self.session, Some(Session::Pi(session))
            if session.forked_at.is_some_and(|fork| run.started < fork));
        (Arc::new(run), if inherited { Origin::Inherited } else { Origin::Imported })
    }

    fn skip(&mut self) {
        self.skipped_count += 1;
        if self.skipped_lines.len() < MAX_SKIPPED_LINES_NAMED {
            self.skipped_lines.push(self.lines + 1);
        }
    }
}

fn clean(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}
