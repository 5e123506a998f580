//! The recipes that Make runs for a target.

mod makefile;
mod variables;

use std::collections::HashSet;

use super::Step;
use super::arguments::Arguments;
use super::shell_file::failure_options;
use crate::manifests::{Manifests, paths};
pub(crate) use makefile::Makefile;
use makefile::Rule;

const MAX_CHAIN: usize = 64;
const FOLDER_OPTIONS: [&str; 2] = ["-C", "--directory"];
const FILE_OPTIONS: [&str; 3] = ["-f", "--file", "--makefile"];

pub(super) fn steps(project: &Manifests, folder: &str, args: &[String]) -> Option<Vec<Step>> {
    let arguments = Arguments::parse(args, &[&FOLDER_OPTIONS[..], &FILE_OPTIONS, &["-I"]].concat());
    if arguments.has(&["-n", "--dry-run", "-q", "-v", "--version"]) {
        return None;
    }
    let folder = arguments.folder(folder, &FOLDER_OPTIONS)?;
    let path = match arguments.values(&FILE_OPTIONS).first() {
        Some(file) => paths::resolve(&folder, file)?,
        None => Makefile::path_in(project, &folder)?,
    };
    let overrides: Vec<_> = arguments.operands.iter().filter_map(|it| it.split_once('=')).collect();
    let makefile = Makefile::read(project, &folder, &path, &overrides)?;

    // A number or a variable is the value of `-j`.
    let is_goal = |word: &&str| !word.contains(['=', '$']) && word.parse::<u32>().is_err();
    let mut goals: Vec<_> = arguments.operands.iter().copied().filter(is_goal).collect();
    let default_goal = makefile.default_goal();
    if goals.is_empty() {
        goals.push(default_goal.as_deref()?);
    }
    let goes_on = arguments.has_letter('k')
        || arguments.has_letter('i')
        || arguments.has(&["--keep-going", "--ignore-errors"])
        || makefile.has_target(".IGNORE");
    let shell = makefile.variables.expand("$(SHELL) $(.SHELLFLAGS)", &[]);
    let mut run = Run {
        makefile: &makefile,
        folder: &folder,
        shell_options: failure_options(shell.split_whitespace()),
        done: HashSet::new(),
        steps: Vec::new(),
    };
    for goal in goals {
        makefile.rule(goal)?;
        run.target(goal, 0)?;
    }
    let is_whole = !makefile.variables.is_spent();
    is_whole.then(|| run.steps.into_iter().map(|step| step.fatal_if(!goes_on)).collect())
}

struct Run<'a> {
    makefile: &'a Makefile,
    folder: &'a str,
    shell_options: String,
    done: HashSet<String>,
    steps: Vec<Step>,
}

impl Run<'_> {
    fn target(&mut self, name: &str, depth: usize) -> Option<()> {
        if depth > MAX_CHAIN {
            return None;
        }
        if !self.done.insert(name.to_owned()) {
            return Some(());
        }
        // A prerequisite without a rule is a source file.
        let Some((rule, stem)) = self.makefile.rule(name) else { return Some(()) };
        let prerequisites: Vec<_> =
            rule.prerequisites.iter().map(|it| it.replace('%', stem)).collect();
        for prerequisite in &prerequisites {
            self.target(prerequisite, depth + 1)?;
        }
        let first = prerequisites.first().map_or("", String::as_str);
        let all = prerequisites.join(" ");
        self.recipe(name, rule, &[("@", name), ("*", stem), ("<", first), ("^", &all)]);
        Some(())
    }

    fn recipe(&mut self, name: &str, rule: &Rule, automatic: &[(&str, &str)]) {
        let expanded = rule.recipe.iter().map(|it| self.makefile.variables.expand(it, automatic));
        let text = expanded.collect::<Vec<_>>().join("\n");
        let mut lines: Vec<_> = text.lines().map(without_prefix).collect();
        let whole;
        if self.makefile.has_target(".ONESHELL") && !lines.is_empty() {
            whole = lines.iter().map(|(script, _)| *script).collect::<Vec<_>>().join("\n");
            lines = vec![(&whole, lines[0].1)];
        }
        // The rule for a file changes with ordinary work, and says little about the check.
        let is_task = !name.contains(['.', '/']);
        for (at, (script, is_fatal)) in lines.into_iter().enumerate() {
            let options = self.shell_options.clone();
            let definition =
                (at == 0 && is_task).then(|| (name.to_owned(), rule.recipe.join("; ")));
            self.steps.push(Step {
                options,
                is_fatal,
                definition,
                ..Step::new(self.folder, script)
            });
        }
    }
}

/// The script in a line of a recipe, and whether its failure counts.
fn without_prefix(line: &str) -> (&str, bool) {
    let script = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
    (script, !line[..line.len() - script.len()].contains('-'))
}
