//! How version 1 split an output into failures.

use std::collections::VecDeque;

use super::Found;
use super::block::{Block, Class, Line, Role};
use super::patterns::{GO_CALL, Shape, examined, indent, is_foreign, shape};

#[derive(Clone, Copy)]
enum Capture {
    UntilSection,
    Paragraph,
    IndentedUnder(usize),
}

#[derive(Default)]
pub(super) struct Splitter {
    found: Found,
    number: u64,
    open: Option<Block>,
    capture: Option<Capture>,
    previous: Option<Role>,
    before: Option<(Shape, Line)>,
    file: Option<Line>,
    place: Option<Line>,
    /// What each running Go test has printed.
    go: VecDeque<(String, Block)>,
}

impl Splitter {
    pub fn push(&mut self, raw: &str, shown: &str) {
        self.number += 1;
        let text = examined(raw);
        let shape = shape(text);
        if shape == Shape::Blank {
            self.blank();
            return;
        }
        let line = Line {
            number: self.number,
            role: Role::Other,
            text: text_core::clip_middle(shown.trim_end(), 400).into(),
        };
        if !self.is_captured(shape, text) {
            self.read(shape, text, line.clone());
        }
        self.before = Some((shape, line));
    }

    pub fn finish(mut self) -> Found {
        self.close();
        self.found
    }

    fn blank(&mut self) {
        if matches!(self.capture, Some(Capture::Paragraph)) {
            self.capture = None;
        }
        if self.class() == Some(Class::Warning) {
            self.close();
        }
        (self.previous, self.before) = (None, None);
    }

    fn is_captured(&mut self, shape: Shape, text: &str) -> bool {
        let ends = match self.capture {
            None => return false,
            Some(Capture::Paragraph) => shape == Shape::Pass,
            Some(Capture::IndentedUnder(depth)) => indent(text) <= depth,
            Some(Capture::UntilSection) => match shape {
                Shape::Section => text.starts_with(['=', ' ']),
                Shape::Summary | Shape::Test => text.starts_with(['_', '=', '!']),
                _ => false,
            },
        };
        if ends {
            self.capture = None;
        }
        !ends
    }

    fn class(&self) -> Option<Class> {
        self.open.as_ref().map(|block| block.class)
    }

    fn read(&mut self, shape: Shape, text: &str, line: Line) {
        let in_test = self.class() == Some(Class::Test);
        let in_report = in_test && self.open.as_ref().is_some_and(|block| !block.is_mention());
        let indented = indent(text) > 0;
        match shape {
            Shape::Noise => self.noise(text),
            Shape::Running | Shape::Pass => {
                self.close();
                self.follow_go(shape, text);
            }
            Shape::Section | Shape::Summary => self.close(),
            Shape::Captured => {
                self.close();
                self.capture = Some(match text.trim_start().chars().next() {
                    Some('-' | '=') => Capture::UntilSection,
                    Some('s') => Capture::Paragraph,
                    _ => Capture::IndentedUnder(indent(text)),
                });
            }
            Shape::Log => self.previous = None,
            Shape::Test if indented && self.is_lone_diagnostic() && !text.is_ascii() => {
                self.add(Role::Error, text, line);
            }
            Shape::Test => self.begin_test(text, line),
            Shape::Other if self.before.is_none() && self.found.mentioned.contains(text.trim()) => {
                self.begin(Class::Test, text, line);
            }
            Shape::Frame if text.ends_with("required from here") => {
                self.close();
                self.place = Some(Line { role: Role::Place, ..line });
            }
            Shape::Note if !indented && self.is_about_another_file(text) => self.close(),
            Shape::Warning if in_test => self.previous = None,
            Shape::Warning if text.starts_with("  ! ") && self.is_lone_diagnostic() => {
                self.open.iter_mut().for_each(|block| block.class = Class::Warning);
                self.add(Role::Error, text, line);
            }
            Shape::Warning => self.begin(Class::Warning, text, line),
            Shape::Diagnostic if indented && !in_test && !self.go.is_empty() => {
                self.previous = self.hold_go(Role::Error, text, line);
            }
            Shape::Diagnostic if in_test && (indented || !text.contains("error")) => {
                self.add(Role::Error, text, line);
            }
            Shape::Diagnostic => self.begin(Class::Diagnostic, text, line),
            Shape::Listed if !in_test => self.begin(Class::Diagnostic, text, line),
            Shape::Complaint if in_test && (indented || in_report) => {
                self.add(Role::Error, text, line)
            }
            Shape::Complaint if self.continues_complaint(text) => {
                self.add(Role::Detail, text, line)
            }
            Shape::Complaint => self.begin(Class::Diagnostic, text, line),
            Shape::Traceback | Shape::Raised | Shape::Assertion => self.raised(shape, text, line),
            Shape::Cause if self.open.is_none() => self.begin(Class::Diagnostic, text, line),
            Shape::Arrow if self.is_after_unknown_headline() => self.promote_headline(text, line),
            Shape::File if !indented && !in_test => {
                self.close();
                self.file = Some(Line { role: Role::File, ..line.clone() });
                self.loose(shape, text, line);
            }
            _ => self.body(shape, text, line),
        }
    }

    fn noise(&mut self, text: &str) {
        let text = text.trim();
        if text.starts_with("failureType: 'subtestsFailed'") {
            self.open = None;
            self.capture = Some(Capture::UntilSection);
        } else if text.starts_with("error: |") {
            self.previous = Some(Role::Error);
        } else if text.contains('^')
            && let (Some(block), Some((Shape::Source | Shape::Other, source))) =
                (&mut self.open, &self.before)
        {
            block.lines.retain(|line| line.number != source.number);
            if block.lines.last().is_none_or(|line| line.role != Role::ForeignPlace) {
                block.add(Line { role: Role::Marked, ..source.clone() });
            }
        } else if text.ends_with(':') || text.ends_with("|-") {
            self.previous = None;
        }
    }

    fn is_lone_diagnostic(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|it| it.class == Class::Diagnostic && it.located && it.lines.len() == 1)
    }

    fn is_about_another_file(&self, note: &str) -> bool {
        let file = note.split(':').next().filter(|file| file.contains('.'));
        file.zip(self.open.as_ref())
            .is_some_and(|(file, block)| block.lines.iter().all(|it| !it.text.contains(file)))
    }

    fn continues_complaint(&self, text: &str) -> bool {
        let prefix =
            ["npm error", "npm ERR!", "[ERROR]"].into_iter().find(|it| text.starts_with(it));
        let head = self.open.as_ref().and_then(|block| block.lines.first());
        prefix.zip(head).is_some_and(|(prefix, head)| head.text.starts_with(prefix))
    }

    fn is_after_unknown_headline(&self) -> bool {
        matches!(&self.before, Some((Shape::Other, line)) if indent(&line.text) <= 2)
    }

    fn promote_headline(&mut self, text: &str, line: Line) {
        let Some((_, head)) = self.before.take() else { return };
        if let Some(block) = &mut self.open {
            block.lines.retain(|line| line.number != head.number);
        }
        self.begin(Class::Diagnostic, "", head);
        self.add(Role::Place, text, line);
    }

    fn raised(&mut self, shape: Shape, text: &str, line: Line) {
        let belongs = self.open.as_ref().is_some_and(|block| match block.class {
            Class::Test => true,
            Class::Raised => {
                indent(text) > 0
                    || shape == Shape::Traceback && block.innermost_last
                    || block.innermost_last && self.previous.is_some()
            }
            Class::Diagnostic => !block.located || indent(text) > 0,
            Class::Warning => false,
        });
        if !belongs {
            self.close();
            let mut block = Block::new(Class::Raised);
            block.lines.extend(self.place.take().filter(|place| place.number + 5 >= line.number));
            self.open = Some(block);
        }
        match (shape, &mut self.open) {
            (Shape::Traceback, Some(block)) => block.innermost_last = true,
            (Shape::Assertion, _) => self.add(Role::Assertion, text, line),
            _ if text.contains(" panicked at ") && text.ends_with(':') => {
                self.add(Role::Place, text, line);
                self.previous = Some(Role::Error);
            }
            _ => self.add(Role::Error, text, line),
        }
    }

    fn begin(&mut self, class: Class, text: &str, line: Line) {
        self.close();
        let shape = shape(text);
        let mut block = Block::new(class);
        block.located = matches!(shape, Shape::Diagnostic | Shape::Listed);
        if indent(text) > 0 && class != Class::Test {
            block.lines.extend(self.file.clone());
        }
        block.lines.extend(self.place.take_if(|place| place.text.ends_with("required from here")));
        self.open = Some(block);
        self.add(Role::Head, text, line);
    }

    fn begin_test(&mut self, text: &str, line: Line) {
        self.begin(Class::Test, text, line);
        let held = self.take_go(text);
        let Some(block) = &mut self.open else { return };
        block.innermost_last = text.starts_with('_');
        if let Some(mut held) = held {
            held.lines.append(&mut block.lines);
            *block = held;
        }
        if text.starts_with("FAILED ") && text.contains("::") {
            self.close();
        }
    }

    fn body(&mut self, shape: Shape, text: &str, line: Line) {
        let carries_on =
            matches!(self.previous, Some(Role::Assertion | Role::Error | Role::Detail));
        let indented = indent(text) > 0;
        let role = match shape {
            Shape::Frame | Shape::Arrow if is_foreign(text) => Role::ForeignPlace,
            Shape::Frame | Shape::Arrow => Role::Place,
            Shape::Value | Shape::Label => Role::Value,
            Shape::Cause => Role::Error,
            Shape::Detail => Role::Detail,
            Shape::Marked => Role::Marked,
            Shape::Note => Role::Note,
            Shape::Source => return,
            _ if carries_on => Role::Detail,
            _ => Role::Other,
        };
        let Some(block) = &self.open else {
            if indented && self.previous.is_some() && !self.go.is_empty() {
                self.previous = self.hold_go(role, text, line);
                return;
            }
            return self.loose(shape, text, line);
        };
        let after_head = self.previous == Some(Role::Head);
        let ends_in_colon = self.before.as_ref().is_some_and(|(_, it)| it.text.ends_with(':'));
        let role = match (role, block.class) {
            (Role::Other, Class::Test) if after_head && wraps_its_name(block, text) => Role::Head,
            (Role::Other, _) if self.previous == Some(Role::Value) && ends_in_colon => Role::Value,
            (Role::Other | Role::Value, _) if block.innermost_last && text.starts_with("    ") => {
                return;
            }
            (Role::Other, _) if GO_CALL.is_match(text) => return,
            (Role::Other, Class::Diagnostic) if after_head && (indented || !block.located) => {
                Role::Detail
            }
            (Role::Other, Class::Diagnostic) if after_head => Role::Other,
            (Role::Other, class) if class != Class::Test && !indented && shape == Shape::Other => {
                if !block.innermost_last || block.has(Role::Error) {
                    self.close();
                    return self.loose(shape, text, line);
                }
                Role::Error
            }
            (role, _) => role,
        };
        if shape == Shape::Label {
            self.noise("^");
        }
        self.add(role, text, line);
    }

    fn add(&mut self, role: Role, text: &str, line: Line) {
        let Some(block) = &mut self.open else { return };
        self.previous = Some(block.read(role, text, line));
    }

    fn loose(&mut self, shape: Shape, text: &str, line: Line) {
        self.previous = None;
        match shape {
            Shape::Note | Shape::Marked | Shape::Label => return,
            Shape::Frame if is_foreign(text) => return,
            Shape::Frame => self.place = Some(Line { role: Role::Place, ..line.clone() }),
            _ => {}
        }
        self.found.add_loose(text, &line);
    }

    fn follow_go(&mut self, shape: Shape, text: &str) {
        let held = self.take_go(text);
        if let Some(name) = go_test(text).filter(|_| shape == Shape::Running) {
            self.go.retain(|(_, block)| !block.lines.is_empty());
            self.go.drain(..self.go.len().saturating_sub(63));
            self.go.push_back((name.to_owned(), held.unwrap_or_else(|| Block::new(Class::Test))));
        } else if text.starts_with("ok") {
            self.go.clear();
        }
    }

    fn take_go(&mut self, text: &str) -> Option<Block> {
        let index = self.go.iter().position(|(name, _)| Some(name.as_str()) == go_test(text))?;
        self.go.remove(index).map(|(_, block)| block)
    }

    fn hold_go(&mut self, role: Role, text: &str, line: Line) -> Option<Role> {
        self.go.back_mut().map(|(_, block)| block.read(role, text, line))
    }

    fn close(&mut self) {
        self.previous = None;
        if let Some(block) = self.open.take().filter(|block| !block.lines.is_empty()) {
            self.found.add_block(&block);
        }
    }
}

fn go_test(text: &str) -> Option<&str> {
    let text = text.trim_start();
    text.strip_prefix("=== ").or(text.strip_prefix("--- "))?.split_whitespace().nth(1)
}

fn wraps_its_name(block: &Block, text: &str) -> bool {
    let mut heads = block.with(Role::Head).map(|line| line.text.trim());
    let (first, last) = (heads.next().unwrap_or(""), heads.next_back());
    let numbered = first.starts_with(|c: char| c.is_ascii_digit());
    let unfinished = last.is_none_or(|last| !last.ends_with(':'));
    unfinished
        && (first.ends_with("Failure:")
            || first.ends_with("Error:")
            || (numbered && indent(text) > 6))
}
