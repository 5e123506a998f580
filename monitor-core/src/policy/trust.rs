//! Markdown trust files.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

const ALLOW_HEADINGS: [&str; 6] = ["allow", "allowed", "trust", "trusted", "permit", "permitted"];
const DENY_HEADINGS: [&str; 7] =
    ["deny", "denied", "block", "blocked", "forbid", "forbidden", "denylist"];
/// Where the explanation after a pattern begins.
const REMARKS: [&str; 6] = [" - ", " -- ", " – ", " — ", "  ", "\t"];

/// The Allow and Deny rules of trust files: globs with `*` and `?`, in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    allow: Vec<String>,
    deny: Vec<String>,
}

/// Where a bullet stands. In doubt a tool is refused: Allow ends at the next heading of any level,
/// while Deny takes in its subheadings.
#[derive(Default)]
struct Section {
    allowing: bool,
    denying_under: Option<HeadingLevel>,
}

impl Trust {
    /// The bullets under Allow and Deny headings. Code, quotes, comments and prose are no rules.
    pub fn parse(markdown: &str) -> Self {
        let markdown =
            markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let (mut trust, mut section) = (Self::default(), Section::default());
        let (mut title, mut quotes) = (String::new(), 0_usize);
        for (event, range) in Parser::new(&markdown).into_offset_iter() {
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                _ if quotes > 0 => {}
                Event::Start(Tag::Heading { .. }) => title.clear(),
                Event::Text(text) | Event::Code(text) => title.push_str(&text),
                Event::End(TagEnd::Heading(level)) => section.enter(level, &title),
                // From the source, since Markdown would read the stars of a glob as emphasis.
                Event::Start(Tag::Item) => trust.add(&section, &markdown[range]),
                _ => {}
            }
        }
        trust
    }

    /// Adds the rules of another file.
    pub fn merge(&mut self, other: Self) {
        self.allow.extend(other.allow);
        self.deny.extend(other.deny);
    }

    pub(super) fn allows(&self, tool: &str) -> Option<&str> {
        first_match(&self.allow, tool)
    }

    pub(super) fn denies(&self, tool: &str) -> Option<&str> {
        first_match(&self.deny, tool)
    }

    fn add(&mut self, section: &Section, item: &str) {
        let line = item.trim_start().lines().next().unwrap_or_default();
        let Some(line) = line.strip_prefix(['-', '*', '+']) else { return };
        let line = without_comments(line).replace('\\', "").to_lowercase();
        let pattern = match line.trim().strip_prefix('`') {
            Some(code) => code.trim_start_matches('`').split('`').next(),
            None => REMARKS.iter().try_fold(line.trim(), |line, remark| line.split(remark).next()),
        };
        let pattern = pattern.unwrap_or_default().trim();
        if section.allowing {
            self.allow.push(pattern.to_owned());
        } else if section.denying_under.is_some() {
            // `- a, b: too costly` denies both, though it would allow neither.
            let names = pattern.split(',').filter_map(|part| part.split_whitespace().next());
            self.deny.extend(names.map(|name| name.trim_end_matches([':', ';', '.']).to_owned()));
        }
    }
}

impl Section {
    fn enter(&mut self, level: HeadingLevel, title: &str) {
        let title = title.to_lowercase();
        let words: Vec<_> =
            title.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        self.denying_under.take_if(|outer| level <= *outer);
        self.allowing = matches!(words[..], [word] | [word, "tools" | "list"] if ALLOW_HEADINGS.contains(&word));
        if words.first().is_some_and(|word| DENY_HEADINGS.contains(word)) {
            self.denying_under.get_or_insert(level);
        }
    }
}

fn without_comments(line: &str) -> String {
    let mut pieces = line.split("<!--");
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.filter_map(|piece| piece.split_once("-->")).fold(head, |kept, (_, after)| kept + after)
}

fn first_match<'a>(rules: &'a [String], tool: &str) -> Option<&'a str> {
    let name: Vec<_> = tool.to_lowercase().chars().collect();
    rules.iter().map(String::as_str).find(|rule| glob_matches(rule, &name))
}

fn glob_matches(glob: &str, name: &[char]) -> bool {
    // Whether the glob so far can match the name's first 0, 1, 2… characters.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for symbol in glob.chars() {
        if symbol == '*' {
            (1..reached.len()).for_each(|end| reached[end] |= reached[end - 1]);
        } else {
            for end in (1..reached.len()).rev() {
                reached[end] = reached[end - 1] && (symbol == '?' || symbol == name[end - 1]);
            }
            reached[0] = false;
        }
    }
    reached[name.len()]
}
