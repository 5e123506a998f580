//! Splitting output into one block for each failure.

use text_core::output::{self, Cause, Shape, Wording};

use super::block::{Block, Class};
use super::found::Found;
use super::go::{self, GoTests};
use super::line::{Line, Role, indent};
use super::outline::Outline;

/// A line at least this long may have been broken off for want of room.
const WRAPPED_BYTES: usize = 50;

/// How far captured output reaches.
#[derive(Clone, Copy)]
enum Capture {
    UntilSection,
    Paragraph,
    IndentedUnder(usize),
}

#[derive(Default)]
pub(super) struct Splitter {
    pub found: Found,
    /// What a task runner has put before the present line.
    label: String,
    outline: Outline,
    open: Option<Block>,
    capture: Option<Capture>,
    /// The role of the line before, if it belongs to the open block.
    previous: Option<Role>,
    /// The line before, in case this one shows it to be a headline or the source at fault.
    before: Option<(Shape, Line)>,
    /// The latest file name or place on a line of its own, outside a block.
    file: Option<Line>,
    place: Option<Line>,
    go: GoTests,
}

impl Splitter {
    /// Reads a line, of this shape, that came after `label`.
    pub fn push(&mut self, label: &str, shape: Shape, line: Line) {
        if shape == Shape::Blank {
            return self.blank();
        }
        label.clone_into(&mut self.label);
        self.found.add_to_tail(&line);
        if !self.is_captured(shape, &line.raw) {
            self.found.nearby.read(shape, &line);
            self.read(shape, line.clone());
        }
        self.before = Some((shape, line));
    }

    /// Reads a failed test's `head` and the `details` that a report has of it, as one block.
    pub fn push_report(&mut self, head: Line, details: impl IntoIterator<Item = Line>) {
        self.begin(Class::Test, head);
        for line in details {
            let shape = output::shape(&line.raw);
            let is_python =
                matches!(shape, Shape::Marked | Shape::Traceback) || line.raw.starts_with("E ");
            self.open.iter_mut().for_each(|block| block.innermost_last |= is_python);
            match shape {
                Shape::Blank => self.previous = None,
                Shape::Noise => {}
                Shape::Assertion | Shape::Raised | Shape::Traceback => self.raised(shape, line),
                Shape::Diagnostic | Shape::Complaint => self.add(Role::Error, line),
                _ if line.raw.starts_with("    ") && !line.raw.starts_with("    at ") => {}
                _ => self.body(shape, line),
            }
        }
        self.close();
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
            Some(Capture::Paragraph) => matches!(shape, Shape::Passed | Shape::GroupPassed),
            Some(Capture::IndentedUnder(depth)) => indent(text) <= depth,
            Some(Capture::UntilSection) => match shape {
                Shape::Section => !text.starts_with('#'),
                Shape::Totals => !text.starts_with(' '),
                Shape::Summary | Shape::Failed => text.starts_with(['_', '=', '!']),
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

    fn read(&mut self, shape: Shape, line: Line) {
        let raw = line.raw.clone();
        let text = &*raw;
        let in_test = self.class() == Some(Class::Test);
        let in_report = in_test && self.open.as_ref().is_some_and(|block| !block.is_mention());
        let indented = indent(text) > 0;
        match shape {
            Shape::Noise => self.noise(text),
            Shape::Heading => {
                self.close();
                self.outline.heading(&line);
            }
            Shape::Running | Shape::Passed | Shape::GroupPassed | Shape::Skipped => {
                self.close();
                self.go.follow(shape, text);
            }
            Shape::Section => {
                self.close();
                self.outline.comment(&line);
            }
            Shape::Summary | Shape::Totals => self.summary(shape, line),
            Shape::Captured => {
                self.close();
                self.capture = Some(match text.trim_start().chars().next() {
                    Some('s') => Capture::Paragraph,
                    Some('c' | '●') => Capture::IndentedUnder(indent(text)),
                    _ => Capture::UntilSection,
                });
            }
            Shape::Log => self.previous = None,
            // Some tools put a cross before the message of a complaint that they have just placed.
            Shape::Failed if indented && self.is_lone_diagnostic() && !text.is_ascii() => {
                self.add(Role::Error, line);
            }
            // Bun and GoogleTest name a test after its report.
            Shape::Failed if text.starts_with("(fail)") || text.starts_with("[  FAILED") => {
                match self
                    .open
                    .as_mut()
                    .filter(|it| matches!(it.class, Class::Diagnostic | Class::Raised))
                {
                    Some(report) => {
                        report.become_a_test();
                        self.add(Role::Head, line);
                    }
                    None => self.begin_test(line),
                }
                self.close();
            }
            Shape::Failed => self.begin_test(line),
            // Some runners head a report with nothing but the name that they listed earlier.
            Shape::Other if self.before.is_none() && self.was_mentioned(text.trim()) => {
                self.begin(Class::Test, line);
            }
            // The place in the project from which a template's error comes.
            Shape::Frame if text.ends_with("required from here") => {
                self.close();
                self.place = Some(line.with_role(Role::Place));
            }
            // Node and doctest give a test's place ahead of its name.
            Shape::Frame
                if text.starts_with("test at ")
                    || self.before.as_ref().is_some_and(|(_, it)| it.raw.starts_with("=====")) =>
            {
                self.close();
                self.place = Some(line.with_role(Role::Place));
            }
            Shape::Note if !indented && self.is_about_another_file(text) => self.close(),
            Shape::Warning if in_test => self.previous = None,
            Shape::Warning if text.starts_with("  ! ") && self.is_lone_diagnostic() => {
                self.open.iter_mut().for_each(|block| block.class = Class::Warning);
                self.add(Role::Error, line);
            }
            Shape::Warning => self.begin(Class::Warning, line),
            Shape::Diagnostic if indented && !in_test && self.go.is_running() => {
                self.previous = self.go.hold(Role::Error, line);
            }
            // Playwright's closing list gives each failed test by its place.
            Shape::Diagnostic if indented && text.contains(" › ") => self.begin_test(line),
            Shape::Diagnostic if in_test && (indented || !text.contains("error")) => {
                self.add(Role::Error, line);
            }
            Shape::Diagnostic => self.begin(Class::Diagnostic, line),
            Shape::Listed if !in_test => self.begin(Class::Diagnostic, line),
            Shape::Complaint if in_test && (indented || in_report || self.is_just_named()) => {
                self.add(Role::Error, line)
            }
            Shape::Complaint if self.continues_complaint(text) => self.add(Role::Detail, line),
            Shape::Complaint => self.begin(Class::Diagnostic, line),
            Shape::Traceback | Shape::Raised | Shape::Assertion => self.raised(shape, line),
            Shape::Cause if self.open.is_none() => self.begin(Class::Diagnostic, line),
            Shape::Arrow if self.is_after_unknown_headline() => self.promote_headline(line),
            Shape::File if !indented && !in_test => {
                self.close();
                self.file = Some(line.clone().with_role(Role::File));
                self.loose(shape, line);
            }
            _ => self.body(shape, line),
        }
    }

    fn summary(&mut self, shape: Shape, line: Line) {
        self.close();
        self.found.add_summary(&line);
        if shape == Shape::Totals {
            self.found.last_totals = line.number;
        } else if let Some(package) = line.raw.strip_prefix("FAIL\t") {
            self.go.name_package(package, &mut self.found);
        }
    }

    /// AVA lists a test that threw with its reason after the name.
    fn was_mentioned(&self, name: &str) -> bool {
        let follows = |rest: &str| {
            rest.is_empty() || rest.starts_with(" Error thrown") || rest.starts_with(" Rejected")
        };
        self.found.mentioned.iter().any(|mention| mention.strip_prefix(name).is_some_and(follows))
    }

    fn noise(&mut self, text: &str) {
        let text = text.trim();
        if text.starts_with("failureType: 'subtestsFailed'") {
            // A suite that fails only because of its tests adds nothing to them.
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
                block.note_source(source);
                block.add(source.clone().with_role(Role::Marked));
            }
        } else if text.ends_with(':') || text.ends_with("|-") {
            self.previous = None;
        }
        if let Some(block) = self.open.as_mut().filter(|_| text.contains("ERR_ASSERTION")) {
            block.asserts = true;
        }
    }

    /// Whether the open block is a name with its place, which Deno puts above a report.
    fn is_just_named(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|it| matches!(&it.lines[..], [head] if head.raw.contains(" => ")))
    }

    fn is_lone_diagnostic(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|it| it.class == Class::Diagnostic && it.located && it.lines.len() == 1)
    }

    fn is_about_another_file(&self, note: &str) -> bool {
        let file = note.split(':').next().filter(|file| file.contains('.'));
        file.zip(self.open.as_ref()).is_some_and(|(file, block)| !block.mentions(file))
    }

    /// npm and Maven repeat their prefix on every line of one message.
    fn continues_complaint(&self, text: &str) -> bool {
        let prefix =
            ["npm error", "npm ERR!", "[ERROR]"].into_iter().find(|it| text.starts_with(it));
        let head = self.open.as_ref().and_then(|block| block.lines.first());
        prefix.zip(head).is_some_and(|(prefix, head)| head.text.starts_with(prefix))
    }

    fn is_after_unknown_headline(&self) -> bool {
        matches!(&self.before, Some((Shape::Other, line)) if indent(&line.text) <= 2)
    }

    /// An arrow to a place makes the line above it a headline, whatever its words.
    fn promote_headline(&mut self, line: Line) {
        let Some((_, head)) = self.before.take() else { return };
        if let Some(block) = &mut self.open {
            block.lines.retain(|line| line.number != head.number);
        }
        self.begin(Class::Diagnostic, head);
        self.add(Role::Place, line);
    }

    fn raised(&mut self, shape: Shape, line: Line) {
        let raw = line.raw.clone();
        let text = &*raw;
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
            let mut block = Block { scope: self.label.clone(), ..Block::new(Class::Raised) };
            // Node quotes the place and the source ahead of the error.
            block.lines.extend(self.place.take().filter(|place| place.number + 5 >= line.number));
            self.open = Some(block);
        }
        match (shape, &mut self.open) {
            (Shape::Traceback, Some(block)) => block.innermost_last = true,
            (Shape::Assertion, _) => self.add(Role::Assertion, line),
            // A Rust panic gives its place here and its message on the next line.
            _ if text.contains(" panicked at ") && text.ends_with(':') => {
                self.add(Role::Place, line);
                self.previous = Some(Role::Error);
            }
            _ => self.add(Role::Error, line),
        }
    }

    fn begin(&mut self, class: Class, line: Line) {
        self.close();
        let mut block = Block { scope: self.label.clone(), ..Block::new(class) };
        block.located = matches!(output::shape(&line.raw), Shape::Diagnostic | Shape::Listed);
        if class == Class::Test {
            block.within = self.outline.test_of_assertion(&line.raw);
            block.scope += &self.outline.around(&line.raw);
            block.lines.extend(
                self.place
                    .take_if(|place| place.number + 1 == line.number && indent(&place.raw) == 0),
            );
        } else if indent(&line.raw) > 0 {
            block.lines.extend(self.file.clone());
        }
        block.lines.extend(self.place.take_if(|place| place.text.ends_with("required from here")));
        self.open = Some(block);
        self.add(Role::Head, line);
    }

    fn begin_test(&mut self, line: Line) {
        let raw = line.raw.clone();
        let text = &*raw;
        self.begin(Class::Test, line);
        let held = self.go.take(text);
        let Some(block) = &mut self.open else { return };
        block.innermost_last = text.starts_with('_');
        if let Some(mut held) = held {
            held.lines.append(&mut block.lines);
            *block = held;
        }
        // pytest's closing list repeats the start of each report.
        if text.starts_with("FAILED ") && text.contains("::") {
            self.close();
            self.capture = Some(Capture::IndentedUnder(0));
        }
    }

    fn body(&mut self, shape: Shape, line: Line) {
        let raw = line.raw.clone();
        let text = &*raw;
        let carries_on =
            matches!(self.previous, Some(Role::Assertion | Role::Error | Role::Detail));
        let indented = indent(text) > 0;
        let role = match shape {
            Shape::Frame | Shape::Arrow if output::is_foreign(text) => Role::ForeignPlace,
            Shape::Frame | Shape::Arrow => Role::Place,
            Shape::Value | Shape::Label => Role::Value,
            Shape::Cause => Role::Error,
            Shape::Detail => Role::Detail,
            Shape::Marked => Role::Marked,
            Shape::Note => Role::Note,
            Shape::Source => {
                return self.open.iter_mut().for_each(|block| block.note_source(&line));
            }
            _ if carries_on => Role::Detail,
            _ => Role::Other,
        };
        let Some(block) = &mut self.open else {
            if indented && self.previous.is_some() && self.go.is_running() {
                self.previous = self.go.hold(role, line);
                return;
            }
            if text.starts_with("# ") {
                self.outline.comment(&line);
            }
            return self.loose(shape, line);
        };
        let after_head = self.previous == Some(Role::Head);
        let ends_in_colon = self.before.as_ref().is_some_and(|(_, it)| it.text.ends_with(':'));
        let last = block.lines.last();
        let is_announced = last.is_some_and(|it| it.raw.ends_with(':'));
        let is_wrapped = self.previous.is_some()
            && last.is_some_and(|it| {
                it.role == Role::Other && indent(&it.raw) == 0 && it.raw.len() > WRAPPED_BYTES
            });
        let role = match (role, block.class) {
            (Role::Other, Class::Test) if after_head && wraps_its_name(block, text) => Role::Head,
            (Role::Other, _) if self.previous == Some(Role::Value) && ends_in_colon => Role::Value,
            // Python quotes source between its frames, and Go names a function before each.
            (Role::Other | Role::Value, _) if block.innermost_last && text.starts_with("    ") => {
                return block.note_source(&line);
            }
            (Role::Other, _) if go::is_call(text) => return,
            (Role::Other, Class::Diagnostic) if after_head && (indented || !block.located) => {
                Role::Detail
            }
            // Perhaps source, quoted as it is; a caret under it will tell.
            (Role::Other, Class::Diagnostic) if after_head => Role::Other,
            // A colon announces more, and some tools wrap a long message at the margin.
            (Role::Other, _) if is_announced || text.ends_with(':') && !text.contains('.') => {
                Role::Other
            }
            (Role::Other, Class::Diagnostic) if is_wrapped => Role::Other,
            // What starts at the margin is no longer part of a compiler's message or a stack.
            (Role::Other, class) if class != Class::Test && !indented && shape == Shape::Other => {
                if !block.innermost_last || block.has(Role::Error) {
                    self.close();
                    return self.loose(shape, line);
                }
                Role::Error
            }
            (role, _) => role,
        };
        if shape == Shape::Label {
            self.noise("^");
        }
        self.add(role, line);
    }

    fn add(&mut self, role: Role, line: Line) {
        let Some(block) = &mut self.open else { return };
        let own_words = matches!(role, Role::Error | Role::Detail | Role::Head | Role::Note);
        let is_exhaustion = |sign: output::Sign| {
            sign.cause == Cause::Exhausted
                && matches!(sign.wording, Wording::System | Wording::Plain)
        };
        if block.class == Class::Diagnostic
            && !block.located
            && own_words
            && output::causes(&line.raw).any(is_exhaustion)
        {
            self.found.exhausted.get_or_insert_with(|| line.clipped());
        }
        self.previous = Some(block.read(role, line));
    }

    fn loose(&mut self, shape: Shape, line: Line) {
        let text = &*line.raw;
        self.previous = None;
        match shape {
            Shape::Note | Shape::Marked | Shape::Label => return,
            Shape::Frame if output::is_foreign(text) => return,
            Shape::Frame => self.place = Some(line.clone().with_role(Role::Place)),
            _ => {}
        }
        self.found.add_loose(shape, &line);
    }

    pub fn close(&mut self) {
        self.previous = None;
        if let Some(block) = self.open.take().filter(|block| !block.lines.is_empty()) {
            self.found.add_block(block);
        }
    }
}

/// Mocha puts each suite of a name on its own line, Minitest the name under `Failure:`, and busted
/// under its place.
fn wraps_its_name(block: &Block, text: &str) -> bool {
    let mut heads = block.with(Role::Head).map(|line| line.text.trim());
    let (first, last) = (heads.next().unwrap_or(""), heads.next_back());
    let numbered = first.starts_with(|c: char| c.is_ascii_digit());
    let unfinished = last.is_none_or(|last| !last.ends_with(':') && !first.contains(" @ "));
    unfinished
        && (first.contains(" @ ")
            || first.ends_with("Failure:")
            || first.ends_with("Error:")
            || (numbered && indent(text) > 6))
}
