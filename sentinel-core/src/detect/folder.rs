//! One folder under examination, and the ways to propose a check for it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::ci::Ci;
use super::effects;
use crate::manifests::{Manifests, paths};
use crate::scripts::{self, Trace};
use crate::{Check, Files, Globs};

const TEST_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_LEFT_OUT: usize = 20;
const MAX_QUOTED_BYTES: usize = 1000;

/// One run of detection.
pub(super) struct Survey<'a> {
    pub project: Manifests<'a>,
    ci: OnceCell<Ci>,
    left_out: RefCell<Vec<String>>,
}

impl<'a> Survey<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { project: Manifests::new(files), ci: OnceCell::new(), left_out: RefCell::default() }
    }

    pub fn folder<'s>(&'s self, path: &'s str) -> Folder<'s> {
        Folder { survey: self, project: &self.project, path }
    }

    /// Read only when there is a choice to make.
    pub fn ci(&self) -> &Ci {
        self.ci.get_or_init(|| Ci::read(&self.project))
    }

    pub fn leave_out(&self, sentence: String) {
        let mut left_out = self.left_out.borrow_mut();
        if left_out.len() < MAX_LEFT_OUT && !left_out.contains(&sentence) {
            left_out.push(sentence);
        }
    }

    pub fn into_left_out(self) -> Vec<String> {
        self.left_out.into_inner()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    pub survey: &'a Survey<'a>,
    pub project: &'a Manifests<'a>,
    pub path: &'a str,
}

/// The checks of one kind of project in one folder.
#[derive(Default)]
pub(super) struct Found {
    pub after_edit: Vec<Check>,
    /// Compilers and linters.
    pub before_tests: Vec<Check>,
    pub tests: Vec<Check>,
}

impl Found {
    pub fn tests(tests: impl IntoIterator<Item = Check>) -> Self {
        Self { tests: tests.into_iter().collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.before_tests.is_empty() && self.tests.is_empty()
    }
}

impl Folder<'_> {
    /// The path from the project's root to `name`.
    pub fn file(&self, name: &str) -> String {
        paths::join(self.path, name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.project.exists(&self.file(name))
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.project.is_folder(&self.file(name))
    }

    pub fn first_of(&self, names: &[&str]) -> Option<String> {
        self.project.first_of(self.path, names)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.project.text(&self.file(name))
    }

    pub fn names_ending_in(&self, endings: &[&str]) -> Vec<String> {
        let names = self.project.list(self.path);
        names.iter().filter(|name| endings.iter().any(|it| name.ends_with(it))).cloned().collect()
    }

    /// This folder and those above it in its repository, each with the way there, such as `../`.
    pub fn upwards(&self) -> Vec<(String, String)> {
        const MAX_ABOVE_ROOT: usize = 6;
        let mut folders = vec![self.path.to_owned()];
        while let Some(below) = folders.last().filter(|folder| !folder.is_empty()) {
            folders.push(paths::parent(below).to_owned());
        }
        let above = |levels| vec![".."; levels].join("/");
        let is_top = |levels: &usize| self.project.exists(&paths::join(&above(*levels), ".git"));
        folders.extend((1..=(0..=MAX_ABOVE_ROOT).find(is_top).unwrap_or(0)).map(above));
        folders.into_iter().enumerate().map(|(levels, it)| (it, "../".repeat(levels))).collect()
    }

    /// The path of the nearest `name`, here or above.
    pub fn nearest(&self, name: &str) -> Option<String> {
        let mut paths = self.upwards().into_iter().map(|(folder, _)| paths::join(&folder, name));
        paths.find(|path| self.project.exists(path) || self.project.is_folder(path))
    }

    pub fn check(&self, name: &str, cmd: impl Into<String>, why: impl Into<String>) -> Check {
        let is_root = self.path.is_empty();
        let name = if is_root { name.to_owned() } else { format!("{name}:{}", self.path) };
        Check {
            why: why.into(),
            cwd: (!is_root).then(|| self.path.into()),
            ..Check::new(name, cmd)
        }
    }

    pub fn test(&self, name: &str, cmd: impl Into<String>, why: impl Into<String>) -> Check {
        self.check(name, cmd, why).within(TEST_TIMEOUT)
    }

    /// `patterns`, which are relative to this folder.
    pub fn globs(&self, patterns: &[&str]) -> Globs {
        Globs::detected(
            patterns.iter().map(|it| paths::join(&Globs::escape(self.path), it)).collect(),
        )
    }

    /// What `cmd` would run, unless that is something that nobody has asked a check to do.
    pub fn harmless(&self, cmd: &str) -> Option<Trace> {
        // What cannot be parsed is the project's to report.
        let trace = scripts::trace(self.project, self.path, cmd).unwrap_or_default();
        let mut calls = trace.calls.iter().chain(&trace.followed);
        let Some((call, harm)) = calls.find_map(|it| Some((it, effects::harm(&it.command)?)))
        else {
            return Some(trace);
        };
        let place = if self.path.is_empty() { String::new() } else { format!(" in {}", self.path) };
        let words = call.command.words.join(" ");
        let culprit = text_core::clip_end(&words, MAX_QUOTED_BYTES);
        self.survey.leave_out(format!("`{cmd}`{place} {harm}: `{culprit}`"));
        None
    }
}

/// The reason for running the `kind` of thing called `name`, which quotes all that it is made of,
/// so that a change to any of it shows.
pub(super) fn defined_in(file: &str, kind: &str, name: &str, trace: &Trace) -> String {
    let mut definitions = trace.definitions.clone();
    let own = definitions.iter().position(|(defined, _)| defined == name);
    let own = own.map(|at| definitions.remove(at).1);
    let own = own.map_or(String::new(), |text| format!(": {}", shortened(format!("`{text}`"))));
    format!("{file} has the {kind} {name}{own}{}", quoted(&definitions))
}

pub(super) fn quoted(definitions: &[(String, String)]) -> String {
    let mut seen = HashSet::new();
    let distinct = definitions.iter().filter(|definition| seen.insert(*definition));
    shortened(distinct.map(|(name, text)| format!(", with {name}: `{text}`")).collect())
}

/// A digest stands for what is cut. The cut is between words, so it leaves no part of a secret.
fn shortened(text: String) -> String {
    if text.len() <= MAX_QUOTED_BYTES {
        return text;
    }
    let end = text[..text.floor_char_boundary(MAX_QUOTED_BYTES)].rfind(' ').unwrap_or(0);
    let digest: String = Sha256::digest(&text)[..4].iter().map(|it| format!("{it:02x}")).collect();
    format!("{} … (and more; digest {digest})", &text[..end])
}

impl Check {
    pub(super) fn on(self, files: Globs) -> Self {
        Self { files, ..self }
    }

    pub(super) fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(super) fn warning(self) -> Self {
        Self { warn_only: true, ..self }
    }
}
