//! The rules of trust files.

/// The Allow and Deny rules of trust files: globs with `*` and `?`, in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    pub(super) allow: Vec<String>,
    pub(super) deny: Vec<String>,
    /// The first line that may be meant to deny something, but is no rule.
    pub(super) problem: Option<String>,
}

impl Trust {
    /// The list items under Allow and Deny headings. Code, quotes, comments and prose are no rules.
    /// If a line seems meant as a Deny rule and is none, every tool is refused.
    pub fn parse(markdown: &str) -> Self {
        super::markdown::parse(markdown)
    }

    /// Adds the rules of another file.
    pub fn merge(&mut self, other: Self) {
        self.allow.extend(other.allow);
        self.deny.extend(other.deny);
        self.problem = self.problem.take().or(other.problem);
    }

    /// What counts of a file whose author the user has not trusted.
    #[must_use]
    pub fn only_denials(self) -> Self {
        Self { allow: Vec::new(), ..self }
    }

    pub(super) fn allows(&self, tool: &str) -> Option<&str> {
        first_match(&self.allow, tool)
    }

    pub(super) fn denies(&self, tool: &str) -> Option<&str> {
        first_match(&self.deny, tool)
    }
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
