//! Which folders hold projects, and which of the ways to test each one is taken.

use std::collections::VecDeque;

use text_core::shell::{self, SimpleCommand};

use super::ecosystems::{ECOSYSTEMS, Ecosystem};
use super::folder::{Folder, Found, Survey};
use super::{effects, tasks};
use crate::Globs;
use crate::manifests::paths;
use crate::scripts::{self, Call};

const MAX_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 500;
const MAX_PROJECTS: usize = 50;
/// Folders whose manifests are not those of the product.
const ASIDE: [&str; 30] = [
    "3rdparty",
    "_build",
    "archive",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "build",
    "contrib",
    "demo",
    "demos",
    "deps",
    "dist",
    "doc",
    "docs",
    "example",
    "examples",
    "extern",
    "external",
    "fixtures",
    "fuzz",
    "sample",
    "samples",
    "target",
    "template",
    "templates",
    "testdata",
    "third_party",
    "vendor",
    "venv",
];
/// Folders that count only if the project has no tests elsewhere.
const LAST_RESORT: [&str; 7] = ["e2e", "scripts", "spec", "test", "tests", "tools", "website"];

/// One kind of project in one folder.
struct Part {
    folder: String,
    /// `None` for a task runner.
    ecosystem: Option<&'static Ecosystem>,
    found: Found,
}

impl Part {
    fn has_tests(&self) -> bool {
        !self.found.tests.is_empty()
    }

    /// The CI file that runs this part's tools.
    fn in_ci<'a>(&self, survey: &'a Survey) -> Option<&'a str> {
        survey.ci().running(|it| paths::is_within(&it.folder, &self.folder) && self.is_used_by(it))
    }

    fn is_used_by(&self, call: &Call) -> bool {
        self.ecosystem.is_some_and(|ecosystem| ecosystem.is_used_by(&call.command))
    }
}

pub(super) fn search(survey: &Survey) -> Vec<Found> {
    let root = survey.folder("");
    let mut parts = parts_in(root, &ECOSYSTEMS.iter().collect::<Vec<_>>());
    let has_tests = |parts: &[Part]| parts.iter().any(Part::has_tests);
    search_below(survey, &mut parts, &LAST_RESORT);
    if !has_tests(&parts) {
        search_below(survey, &mut parts, &[]);
    }
    narrow_to_their_files(survey, &mut parts);
    let from_ci = (!has_tests(&parts)).then(|| Found::tests(tasks::from_ci(survey)));
    parts.into_iter().map(|part| part.found).chain(from_ci).collect()
}

#[cfg(all(feature = "disk", unix))]
pub(super) fn has_own_checks(survey: &Survey) -> bool {
    let root = survey.folder("");
    let present: Vec<_> = ECOSYSTEMS.iter().filter(|it| it.manifest_in(root).is_some()).collect();
    parts_in(root, &present).iter().any(|part| !part.found.is_empty())
        || !survey.project.broken().is_empty()
}

fn parts_in(folder: Folder, ecosystems: &[&'static Ecosystem]) -> Vec<Part> {
    let part = |ecosystem, found| Part { folder: folder.path.to_owned(), ecosystem, found };
    let found = ecosystems.iter().map(|it| part(Some(*it), (it.detect)(folder)));
    let mut parts: Vec<_> = found.filter(|part| !part.found.is_empty()).collect();
    drop_rivals(folder.survey, &mut parts);

    let Some(task) = tasks::test_task(folder) else { return parts };
    let calls = || task.trace.calls.iter().chain(&task.trace.followed);
    let is_reached = |part: &Part| calls().any(|call| part.is_used_by(call));
    let is_second_choice = |part: &Part| part.ecosystem.is_some_and(|it| it.yields_to_others);
    let stays_beside_task = |part: &Part| !is_reached(part) && part.in_ci(folder.survey).is_some();
    let stands = |part: &Part| !is_second_choice(part) || part.in_ci(folder.survey).is_some();
    // CI may have put on the path what, here, only the ecosystem's own command would find.
    let is_only_bare = |part: &Part| {
        let own = part.found.tests.iter().filter_map(|it| shell::commands(&it.cmd).ok());
        own.flatten().any(|command| names_its_environment(&command))
            && is_reached(part)
            && !calls().any(|call| part.is_used_by(call) && names_its_environment(&call.command))
    };
    let is_preferred = task.is_in_ci && !parts.iter().any(is_only_bare);
    if is_preferred || !parts.iter().any(|part| part.has_tests() && stands(part)) {
        for part in parts.iter_mut().filter(|part| !stays_beside_task(part)) {
            part.found.tests.clear();
        }
        parts.push(part(None, Found::tests([task.check])));
    }
    parts
}

/// As `uv run pytest` and `.venv/bin/python` do.
fn names_its_environment(command: &SimpleCommand) -> bool {
    !command.wrappers.is_empty() || command.words[0].contains('/')
}

/// Of two ways to build one language, keeps the one that CI uses, or else the first.
fn drop_rivals(survey: &Survey, parts: &mut Vec<Part>) {
    let loses = |at: usize, part: &Part| {
        let Some(own) = part.ecosystem.filter(|_| part.has_tests()) else { return false };
        let mut others =
            parts.iter().enumerate().filter(|(it, other)| *it != at && other.has_tests());
        others.any(|(other_at, other)| {
            let is_rival = other.ecosystem.is_some_and(|it| it.language == own.language);
            let is_in_ci = |part: &Part| part.in_ci(survey).is_some();
            match (is_rival, own.yields_to_others) {
                (true, _) => (is_in_ci(other), at) > (is_in_ci(part), other_at),
                (false, true) => !is_in_ci(part),
                (false, false) => false,
            }
        })
    };
    let lost: Vec<_> = parts.iter().enumerate().map(|(at, part)| loses(at, part)).collect();
    let mut lost = lost.into_iter();
    parts.retain(|_| lost.next() == Some(false));
}

fn search_below(survey: &Survey, parts: &mut Vec<Part>, passed_over: &[&str]) {
    let mut queue = VecDeque::from([(String::new(), 0)]);
    for _ in 0..MAX_FOLDERS {
        let Some((path, depth)) = queue.pop_front() else { break };
        let folder = survey.folder(&path);
        if parts.len() >= MAX_PROJECTS {
            let sentence = format!("the search ended at {path}, after {MAX_PROJECTS} projects");
            return survey.leave_out(sentence);
        }
        if depth > 0 && parts.iter().all(|part| part.folder != path) {
            let added = parts_below(folder, parts);
            parts.extend(added);
        }
        for name in survey.project.subfolders(&path).iter().filter(|_| depth < MAX_DEPTH) {
            let plain = name.to_lowercase().replace('-', "_");
            let is_aside = ASIDE.contains(&plain.as_str()) || passed_over.contains(&plain.as_str());
            let is_template = name.contains("{{");
            if !is_aside && !is_template {
                queue.push_back((paths::join(&path, name), depth + 1));
            }
        }
    }
}

/// What `folder` adds to the `known` parts, among which are all those above it.
fn parts_below(folder: Folder, known: &[Part]) -> Vec<Part> {
    let survey = folder.survey;
    let above = || known.iter().filter(|part| paths::is_within(folder.path, &part.folder));
    let is_claimed = |ecosystem: &Ecosystem| {
        let mut same = above().filter(|part| part.ecosystem == Some(ecosystem));
        same.any(|part| (ecosystem.includes)(survey.folder(&part.folder), folder.path))
    };
    let open = ECOSYSTEMS.iter().filter(|it| it.manifest_in(folder).is_some() && !is_claimed(it));
    let open: Vec<_> = open.collect();
    if !above().any(Part::has_tests) {
        return parts_in(folder, &open);
    }
    if open.is_empty() {
        return Vec::new();
    }

    // Below a project with tests, a manifest is more often a tool or a sample than a product.
    let is_tested_here =
        |call: &Call| call.folder == folder.path && effects::runs_tests(&call.command);
    let is_new_kind = |it: &&Ecosystem| above().all(|part| part.ecosystem != Some(*it));
    // React Native, Flutter and Capacitor generate these two around the real project.
    let is_beside_root = !folder.path.contains('/') && !["android", "ios"].contains(&folder.path);
    let is_wanted = survey.ci().running(is_tested_here).is_some()
        || open.iter().any(|it| (it.lists_as_module)(folder))
        || survey.ci().is_absent() && is_beside_root && open.iter().all(is_new_kind);
    let is_run_from_above = || {
        let mut tests = above().flat_map(|part| &part.found.tests);
        tests.any(|test| {
            let trace = scripts::trace(folder.project, &test.folder(), &test.cmd);
            trace.is_some_and(|trace| trace.calls.iter().any(is_tested_here))
        })
    };
    if is_wanted && !is_run_from_above() { parts_in(folder, &open) } else { Vec::new() }
}

/// The tests of a subfolder run for any change, except one in a project that it does not mention.
fn narrow_to_their_files(survey: &Survey, parts: &mut [Part]) {
    let mut projects: Vec<_> = parts.iter().map(|part| part.folder.clone()).collect();
    projects.retain(|folder| !folder.is_empty());
    projects.dedup();
    let mut common = survey.project.subfolders("");
    common.retain(|name| projects.iter().all(|project| !paths::is_within(project, name)));

    for part in parts.iter_mut().filter(|part| !part.folder.is_empty()) {
        let manifest = part.ecosystem.and_then(|it| it.manifest_in(survey.folder(&part.folder)));
        let manifest = manifest.and_then(|path| survey.project.text(&path));
        let is_used = |project: &&String| {
            let mentions = |text: &String| text.contains(paths::name(project));
            **project == part.folder || manifest.as_ref().is_none_or(mentions)
        };
        let folders = projects.iter().filter(is_used).chain(&common);
        let patterns =
            folders.map(|it| format!("{}/**", Globs::escape(it))).chain(["*".to_owned()]);
        let files = Globs::detected(patterns.collect());
        for test in part.found.tests.iter_mut().filter(|it| it.files.patterns().is_empty()) {
            test.files = files.clone();
        }
    }
}
