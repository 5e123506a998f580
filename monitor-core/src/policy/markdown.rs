//! Finding the rules in a trust file, and the lines that were meant as rules but are none.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::Trust;
use super::rule::{self, words};

const ALLOW_HEADINGS: [&str; 6] = ["allow", "allowed", "trust", "trusted", "permit", "permitted"];
const DENY_HEADINGS: [&str; 7] =
    ["deny", "denied", "block", "blocked", "forbid", "forbidden", "denylist"];
const NOTES_HEADINGS: [&str; 6] = ["note", "notes", "comments", "remarks", "example", "examples"];
/// A line of more words is a sentence.
const MAX_LABEL_WORDS: usize = 3;

const STRAY: &str = "names a tool, but is under no heading Allow, Deny or Notes";
const NO_ITEM: &str = "is under Deny, but is no list item; write it as \"- name\"";
const NO_HEADING: &str = "is no heading; write \"## Deny\", and each tool below it as \"- name\"";
const UNCLOSED: &str = "opens a block that is never closed, which hides the rest";

pub fn parse(markdown: &str) -> Trust {
    let source = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader { source: &source, ..Reader::default() };
    for (event, range) in Parser::new(&source).into_offset_iter() {
        reader.take(event, range);
    }
    reader.trust
}

/// In doubt a tool is refused: Allow ends at the next heading of any level, while Deny takes in
/// its subheadings.
#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Other,
    Allow,
    Deny(HeadingLevel),
    Notes,
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    trust: Trust,
    section: Section,
    title: String,
    open_quotes: usize,
    open_items: usize,
}

impl Reader<'_> {
    fn take(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => self.open_quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => self.open_quotes -= 1,
            _ if self.open_quotes > 0 => {}
            Event::Start(Tag::Heading { .. }) => {
                self.title.clear();
                // A line of dashes makes a heading of the paragraph above it.
                if !self.source[range.clone()].starts_with('#') && self.is_denying() {
                    self.underlined(range);
                }
            }
            Event::Text(text) | Event::Code(text) => self.title.push_str(&text),
            Event::End(TagEnd::Heading(level)) => self.enter(level),
            Event::Start(Tag::Item) => {
                self.item(range);
                self.open_items += 1;
            }
            Event::End(TagEnd::Item) => self.open_items -= 1,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => self.fence(range),
            Event::Start(Tag::Paragraph | Tag::HtmlBlock | Tag::CodeBlock(_))
                if self.open_items == 0 =>
            {
                self.prose(range);
            }
            _ => {}
        }
    }

    fn is_denying(&self) -> bool {
        matches!(self.section, Section::Deny(_))
    }

    fn enter(&mut self, level: HeadingLevel) {
        let title = self.title.to_lowercase();
        let title_words: Vec<_> =
            title.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        self.section = match (self.section, &title_words[..]) {
            (Section::Deny(outer), _) if level > outer => self.section,
            (_, [first, ..]) if DENY_HEADINGS.contains(first) => Section::Deny(level),
            (_, [word] | [word, "tools" | "list"]) if ALLOW_HEADINGS.contains(word) => {
                Section::Allow
            }
            (_, [first, ..]) if NOTES_HEADINGS.contains(first) => Section::Notes,
            _ => Section::Other,
        };
        // As in `## Deny: bash`, or `### bash` below Deny.
        if self.is_denying() {
            let named = words(&title).filter(|word| rule::is_surely_a_tool(word));
            self.trust.deny.extend(named.map(str::to_owned));
        }
    }

    /// Reads the source, since Markdown would take the stars of a glob for emphasis.
    fn item(&mut self, range: Range<usize>) {
        let source = self.source;
        let item = source[range.clone()].trim_start();
        let start = range.end - item.len();
        let body = rule::without_marker(item);
        let text = rule::plain(body.lines().next().unwrap_or_default());
        match self.section {
            Section::Notes => return,
            Section::Deny(_) => self.trust.deny.extend(rule::denied(&text)),
            _ if is_deny_label(&text) => self.doubt(start, NO_HEADING),
            Section::Allow => self.trust.allow.push(rule::allowed(&text)),
            Section::Other if rule::names_a_tool(&text) => self.doubt(start, STRAY),
            // A lone word may be a tool all the same.
            Section::Other if words(&text).count() == 1 => {
                self.trust.deny.extend(rule::denied(&text));
            }
            Section::Other => {}
        }
        // Markdown joins the lines that follow an item to it.
        for (at, line) in lines(source, range.end - body.len()..range.end).skip(1) {
            if !line.starts_with([' ', '\t']) {
                self.check_line(at, line);
            } else if self.is_denying() && rule::is_bullet_like(line) {
                self.trust.deny.extend(rule::denied(&rule::plain(line)));
            }
        }
    }

    fn underlined(&mut self, range: Range<usize>) {
        let text = rule::plain(&self.source[range.clone()]);
        if rule::is_rule_like(&text) && rule::names_a_tool(&text) {
            self.doubt(range.start, NO_ITEM);
        }
    }

    fn fence(&mut self, range: Range<usize>) {
        let block = self.source[range.clone()].trim();
        let mark = block.get(..3).unwrap_or_default();
        let is_closed = block.lines().skip(1).last().is_some_and(|it| it.trim().starts_with(mark));
        if !is_closed {
            self.doubt(range.start, UNCLOSED);
        }
    }

    fn prose(&mut self, range: Range<usize>) {
        let mut comment = None;
        for (at, line) in lines(self.source, range) {
            match comment.and(line.split_once("-->")) {
                Some((_, rest)) => self.check_line(at, rest),
                None if comment.is_none() => self.check_line(at, line),
                None => {}
            }
            match (line.rfind("<!--"), line.rfind("-->")) {
                (Some(open), close) if close < Some(open) && !line[..open].ends_with('`') => {
                    comment = comment.or(Some(at));
                }
                (_, Some(_)) => comment = None,
                _ => {}
            }
        }
        if let Some(at) = comment {
            self.doubt(at, UNCLOSED);
        }
    }

    /// Checks a line that is no list item.
    fn check_line(&mut self, at: usize, line: &str) {
        let text = rule::plain(line);
        match self.section {
            Section::Deny(_) if rule::is_rule_like(&text) => self.doubt(at, NO_ITEM),
            Section::Deny(_) => {}
            _ if is_deny_label(&text) => self.doubt(at, NO_HEADING),
            Section::Other if rule::is_rule_like(&text) && rule::names_a_tool(&text) => {
                self.doubt(at, STRAY);
            }
            _ => {}
        }
    }

    fn doubt(&mut self, at: usize, why: &str) {
        self.trust.problem.get_or_insert_with(|| {
            format!("line {} {why}", self.source[..at].matches('\n').count() + 1)
        });
    }
}

/// Each line in `range`, with where it starts.
fn lines(source: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    source[range.clone()].split_inclusive('\n').scan(range.start, |next, line| {
        let at = *next;
        *next += line.len();
        Some((at, line.trim_end()))
    })
}

/// Such as `**Deny**`, `##Deny`, `Deny: bash` or `"deny": ["bash"]`.
fn is_deny_label(text: &str) -> bool {
    let is_deny = |word: &str| DENY_HEADINGS.contains(&word.trim_matches('*'));
    let mut labels = text.split([':', '=']).rev().skip(1);
    let is_label = |label: &str| {
        let label = label.rsplit([',', '{']).next().unwrap_or_default();
        words(label).count() <= MAX_LABEL_WORDS && words(label).any(is_deny)
    };
    labels.any(is_label) || words(text).count() <= MAX_LABEL_WORDS && words(text).any(is_deny)
}
