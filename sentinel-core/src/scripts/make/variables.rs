//! Make's variables, as far as the Makefile itself gives their values.

use std::cell::Cell;
use std::collections::HashMap;

const MAX_NESTING: usize = 32;
const MAX_BYTES_READ: usize = 4 << 20;
/// A shell variable, so that what follows is not mistaken for the program.
const UNKNOWN: &str = "${UNKNOWN}";
const BUILT_IN: [(&str, &str); 7] = [
    ("AR", "ar"),
    ("CC", "cc"),
    ("CURDIR", "."),
    ("CXX", "c++"),
    ("MAKE", "make"),
    ("PWD", "."),
    ("RM", "rm -f"),
];

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, String>,
    overrides: HashMap<String, String>,
    bytes_read: Cell<usize>,
}

impl Variables {
    pub fn new(overrides: &[(&str, &str)]) -> Self {
        let owned = |pairs: &[(&str, &str)]| {
            pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        Self { values: owned(&BUILT_IN), overrides: owned(overrides), bytes_read: Cell::new(0) }
    }

    pub fn assign(&mut self, name: &str, value: &str) {
        self.values.insert(name.to_owned(), value.to_owned());
    }

    pub fn assign_default(&mut self, name: &str, value: &str) {
        self.values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    pub fn append(&mut self, name: &str, value: &str) {
        self.values.entry(name.to_owned()).or_default().extend([" ", value]);
    }

    /// Whether so much was expanded that later results are incomplete.
    pub fn is_spent(&self) -> bool {
        self.bytes_read.get() > MAX_BYTES_READ
    }

    /// `local` holds the automatic variables, such as `@`.
    pub fn expand(&self, text: &str, local: &[(&str, &str)]) -> String {
        self.expand_nested(text, local, 0)
    }

    fn expand_nested(&self, mut text: &str, local: &[(&str, &str)], depth: usize) -> String {
        self.bytes_read.set(self.bytes_read.get() + text.len() + 1);
        if depth > MAX_NESTING || self.is_spent() {
            return UNKNOWN.to_owned();
        }
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            expanded.push_str(before);
            let (reference, after) = match rest.strip_prefix(['(', '{']) {
                Some(inside) => match find_outside_references(inside, &[')', '}']) {
                    Some(end) => (&inside[..end], &inside[end + 1..]),
                    None => (inside, ""),
                },
                None => rest.split_at(rest.ceil_char_boundary(1)),
            };
            expanded.push_str(&self.value(reference, local, depth + 1));
            text = after;
        }
        expanded + text
    }

    fn value(&self, reference: &str, local: &[(&str, &str)], depth: usize) -> String {
        let expand = |text: &str| self.expand_nested(text, local, depth);
        let Some((function, arguments)) = reference.split_once(' ') else {
            let name = if reference == "$" { return "$".to_owned() } else { expand(reference) };
            return match local.iter().find(|(known, _)| *known == name) {
                Some((_, value)) => expand(value),
                None if name == "shell" || name.contains(':') => UNKNOWN.to_owned(),
                None => expand(self.text_of(&name)),
            };
        };
        match (function, &split_arguments(arguments)[..]) {
            ("call", [name, given @ ..]) => {
                let given: Vec<_> = given.iter().map(|text| expand(text)).collect();
                let positions = ["1", "2", "3", "4", "5"].into_iter();
                let mut local_in_call: Vec<_> =
                    positions.zip(given.iter().map(|it| &**it)).collect();
                local_in_call.extend(local);
                self.expand_nested(self.text_of(name.trim()), &local_in_call, depth)
            }
            ("if", [condition, branches @ ..]) => {
                let is_false = expand(condition).trim().is_empty();
                expand(branches.get(usize::from(is_false)).unwrap_or(&""))
            }
            ("foreach", [name, _, body]) => {
                self.expand_nested(body, &[&[(name.trim(), "$(shell)")], local].concat(), depth)
            }
            ("strip" | "abspath" | "realpath", [text]) => expand(text.trim()),
            ("info" | "warning" | "error" | "eval", _) => String::new(),
            _ => UNKNOWN.to_owned(),
        }
    }

    fn text_of(&self, name: &str) -> &str {
        self.overrides.get(name).or(self.values.get(name)).map_or("", String::as_str)
    }
}

fn split_arguments(mut text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    while let Some(at) = find_outside_references(text, &[',']) {
        arguments.push(&text[..at]);
        text = &text[at + 1..];
    }
    arguments.push(text);
    arguments
}

/// The place of the first of `wanted` that is not inside brackets.
pub(super) fn find_outside_references(text: &str, wanted: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            _ if depth == 0 && wanted.contains(&character) => return Some(at),
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
