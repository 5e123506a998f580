//! Reading a Makefile. Conditions are not evaluated: rules and recipes count on every branch.

use std::collections::HashMap;

use super::variables::{Variables, find_outside_references};
use crate::manifests::{Manifests, paths};

const FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const MAX_INCLUDES: usize = 20;
const MAX_BYTES: usize = 1 << 20;
/// For targets, prerequisites and lines of recipes together.
const MAX_ENTRIES: usize = 100_000;

#[derive(Default)]
pub(crate) struct Makefile {
    pub(super) variables: Variables,
    rules: HashMap<String, Rule>,
    /// The targets with a `%`, in order.
    patterns: Vec<String>,
    first_target: Option<String>,
    includes: usize,
    entries: usize,
}

#[derive(Default)]
pub(super) struct Rule {
    pub prerequisites: Vec<String>,
    pub recipe: Vec<String>,
}

impl Makefile {
    pub fn path_in(project: &Manifests, folder: &str) -> Option<String> {
        project.first_of(folder, &FILES)
    }

    /// `overrides` are the variables of the command line.
    pub fn read(
        project: &Manifests,
        folder: &str,
        path: &str,
        overrides: &[(&str, &str)],
    ) -> Option<Self> {
        let mut makefile = Self { variables: Variables::new(overrides), ..Self::default() };
        makefile.add_file(project, folder, path)?;
        (makefile.entries <= MAX_ENTRIES).then_some(makefile)
    }

    pub fn has_target(&self, name: &str) -> bool {
        self.rules.contains_key(name)
    }

    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.rules.keys().map(String::as_str)
    }

    pub(super) fn default_goal(&self) -> Option<String> {
        let named = self.variables.expand("$(.DEFAULT_GOAL)", &[]);
        if named.is_empty() { self.first_target.clone() } else { Some(named) }
    }

    /// The rule for `target`, and what its `%` stands for. Rules for a kind of file, such as
    /// `%.o`, are passed over.
    pub(super) fn rule<'a>(&self, target: &'a str) -> Option<(&Rule, &'a str)> {
        let by_pattern = |pattern: &String| {
            let prefix = pattern.strip_suffix('%').filter(|prefix| !prefix.is_empty())?;
            Some((self.rules.get(pattern)?, target.strip_prefix(prefix)?))
        };
        let exact = self.rules.get(target).map(|rule| (rule, ""));
        exact.or_else(|| self.patterns.iter().find_map(by_pattern))
    }

    fn add_file(&mut self, project: &Manifests, folder: &str, path: &str) -> Option<()> {
        let text = project.text(path).filter(|text| text.len() <= MAX_BYTES)?.replace("\\\n", " ");
        let mut lines = text.lines();
        let mut targets = Vec::new();
        // For each open condition, whether this is a branch after its first.
        let mut is_alternative = Vec::new();
        while let Some(raw) = lines.next().filter(|_| self.entries <= MAX_ENTRIES) {
            if let Some(script) = raw.strip_prefix('\t').filter(|_| !targets.is_empty()) {
                self.add_to_recipes(&targets, script);
                continue;
            }
            let line = raw.split('#').next().unwrap_or(raw).trim();
            let (word, rest) = line.split_once([' ', '\t', '(']).unwrap_or((line, ""));
            match word {
                "" => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => is_alternative.push(false),
                "else" => is_alternative.last_mut().into_iter().for_each(|it| *it = true),
                "endif" => _ = is_alternative.pop(),
                "define" => {
                    let body: Vec<_> =
                        lines.by_ref().take_while(|it| it.trim() != "endef").collect();
                    self.variables.assign(rest.trim_end_matches(['=', ':', ' ']), &body.join("\n"));
                }
                "include" | "-include" | "sinclude" => self.include(project, folder, rest),
                _ => targets = self.add_statement(line, is_alternative.last() == Some(&true)),
            }
        }
        Some(())
    }

    fn include(&mut self, project: &Manifests, folder: &str, files: &str) {
        let files = self.variables.expand(files, &[]);
        for path in files.split_whitespace().filter_map(|file| paths::resolve(folder, file)) {
            self.includes += 1;
            if self.includes <= MAX_INCLUDES {
                self.add_file(project, folder, &path);
            }
        }
    }

    /// An assignment or a rule. Returns the targets that a recipe after it belongs to.
    fn add_statement(&mut self, line: &str, is_alternative: bool) -> Vec<String> {
        let Some(at) = find_outside_references(line, &[':', '=']) else { return Vec::new() };
        let (left, right) = line.split_at(at);
        let right = right.trim_start_matches(':');
        if let Some(value) = right.strip_prefix('=') {
            let is_immediate = line[at..].starts_with(':');
            let value = value.trim();
            let value = if is_immediate { self.variables.expand(value, &[]) } else { value.into() };
            let name = left.trim_end_matches(['?', '+', '!']).split_whitespace().last();
            match (name, left.chars().last()) {
                (None, _) => {}
                (Some(name), Some('+')) => self.variables.append(name, &value),
                (Some(name), Some('!')) => self.variables.assign(name, "$(shell)"),
                (Some(name), Some('?')) => self.variables.assign_default(name, &value),
                (Some(name), _) if is_alternative => self.variables.assign_default(name, &value),
                (Some(name), _) => self.variables.assign(name, &value),
            }
            return Vec::new();
        }
        let (prerequisites, script) = match find_outside_references(right, &[';', '=']) {
            // A variable for these targets only.
            Some(at) if right[at..].starts_with('=') => return Vec::new(),
            Some(at) => (&right[..at], Some(&right[at + 1..])),
            None => (right, None),
        };
        let targets = self.words(left);
        let prerequisites = self.words(prerequisites);
        for target in &targets {
            self.add_rule(target, &prerequisites);
        }
        script.into_iter().for_each(|script| self.add_to_recipes(&targets, script));
        targets
    }

    fn add_rule(&mut self, target: &str, prerequisites: &[String]) {
        self.entries += 1 + prerequisites.len();
        if self.entries > MAX_ENTRIES {
            return;
        }
        if target.contains('%') {
            self.patterns.push(target.to_owned());
        } else if !target.starts_with('.') {
            self.first_target.get_or_insert_with(|| target.to_owned());
        }
        let rule = self.rules.entry(target.to_owned()).or_default();
        rule.prerequisites.extend_from_slice(prerequisites);
    }

    fn add_to_recipes(&mut self, targets: &[String], script: &str) {
        const BYTES_PER_ENTRY: usize = 100;
        for target in targets {
            self.entries += 1 + script.len() / BYTES_PER_ENTRY;
            if let Some(rule) = self.rules.get_mut(target).filter(|_| self.entries <= MAX_ENTRIES) {
                rule.recipe.push(script.trim().to_owned());
            }
        }
    }

    fn words(&self, text: &str) -> Vec<String> {
        let text = self.variables.expand(text, &[]);
        let known = text.split_whitespace().filter(|word| *word != "|" && !word.contains('$'));
        known.map(str::to_owned).collect()
    }
}
