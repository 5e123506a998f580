//! A runner's arguments, taken apart and put together.

use crate::manifests::paths;

/// Options, and the words among and after them.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// What follows `--`, or the last operand that was asked for.
    pub rest: &'a [String],
}

impl<'a> Arguments<'a> {
    /// `valued` lists the options that take the next word.
    pub fn parse(words: &'a [String], valued: &[&str]) -> Self {
        Self::parse_until(words, valued, |_| false)
    }

    /// Stops after the first operand for which `is_last` holds.
    pub fn parse_until(
        mut words: &'a [String],
        valued: &[&str],
        is_last: impl Fn(&str) -> bool,
    ) -> Self {
        let mut parsed = Self::default();
        while let [word, rest @ ..] = words {
            words = rest;
            if word == "--" {
                break;
            } else if !word.starts_with('-') {
                parsed.operands.push(word);
                if is_last(word) {
                    break;
                }
            } else if valued.contains(&word.as_str()) {
                parsed.options.push((word, words.split_off_first().map(String::as_str)));
            } else if let Some((name, value)) = word.split_once('=') {
                parsed.options.push((name, Some(value)));
            } else {
                let glued = word.split_at_checked(2).filter(|(name, _)| valued.contains(name));
                parsed.options.push(glued.map_or((word, None), |(name, it)| (name, Some(it))));
            }
        }
        parsed.rest = words;
        parsed
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(name))
    }

    /// Whether `letter` is in a cluster such as `-sk`.
    pub fn has_letter(&self, letter: char) -> bool {
        self.options.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }

    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let named = self.options.iter().filter(|(name, _)| names.contains(name));
        named.filter_map(|(_, value)| *value).collect()
    }

    /// Where the options `names` lead from `folder`.
    pub fn folder(&self, folder: &str, names: &[&str]) -> Option<String> {
        let values = self.values(names);
        values.iter().try_fold(folder.to_owned(), |folder, next| paths::resolve(&folder, next))
    }
}

/// `word` as a shell would have to be given it.
pub(crate) fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@,+%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// `script` with `words` as further arguments of its last command.
pub(super) fn with_arguments(script: &str, words: &[impl AsRef<str>]) -> String {
    words.iter().fold(script.to_owned(), |script, word| script + " " + &quote(word.as_ref()))
}

/// Whether `name` fits a pattern in which `*` is any text without `:`, and `**` any text at all.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    if !pattern.contains(['*', '{']) {
        return pattern == name;
    }
    let as_path = |text: &str| text.replace('/', "\u{1}").replace(':', "/");
    let globs = crate::Globs::new([as_path(pattern)]);
    globs.is_ok_and(|globs| globs.matches(as_path(name).as_ref()))
}
