//! The recipes of a justfile.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::arguments::Arguments;
use super::shell_file::{failure_options, shebang_options};
use super::{MAX_DEPTH, Step};
use crate::manifests::{Manifests, paths};

const FILES: [&str; 4] = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
const MAX_IMPORTS: usize = 20;
const MAX_VALUE_BYTES: usize = 1024;

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^@?([A-Za-z_][\w-]*)((?:"[^"]*"|'[^']*'|[^:"'])*):([^#]*)"#)
        .expect("a valid pattern")
});
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([*+]?)\$?([\w-]+)(?:\s*=\s*("[^"]*"|'[^']*'|\(.*\)|\S+))?"#)
        .expect("a valid pattern")
});
/// A name, a name with arguments in brackets, or the `&&` before those that run afterwards.
static DEPENDENCY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\(\s*([\w-]+)[^)]*\)|([\w-]+|&&)").expect("a valid pattern"));
static INTERPOLATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(.*?)\s*\}\}").expect("a valid pattern"));

#[derive(Default)]
pub(crate) struct Justfile {
    pub path: String,
    recipes: HashMap<String, Recipe>,
    first: Option<String>,
    aliases: HashMap<String, String>,
    variables: HashMap<String, String>,
    shell_options: String,
}

#[derive(Default)]
struct Recipe {
    /// Each with its default; `None` if it must be given.
    parameters: Vec<(String, Option<String>)>,
    dependencies: Vec<String>,
    attributes: String,
    body: Vec<String>,
}

pub(super) fn steps(project: &Manifests, folder: &str, args: &[String]) -> Option<Vec<Step>> {
    let arguments = Arguments::parse_until(args, &[], |word| !word.contains('='));
    let only_runs = ["-q", "--quiet", "-v", "--verbose", "--yes", "--unstable"];
    let mut options = args.iter().take_while(|word| word.starts_with('-'));
    if !options.all(|option| only_runs.contains(&option.as_str())) {
        return None;
    }
    let justfile = Justfile::read(project, folder)?;
    let named = arguments.operands.last().copied().filter(|word| !word.contains('='));
    let mut words = vec![named.or(justfile.first.as_deref())?];
    words.extend(arguments.rest.iter().map(String::as_str));

    let mut run = Run { justfile: &justfile, folder, done: HashSet::new(), steps: Vec::new() };
    let mut words = words.as_slice();
    while let [name, rest @ ..] = words {
        let takes_arguments = !justfile.recipe(name)?.parameters.is_empty();
        let (passed, next) = rest.split_at(if takes_arguments { rest.len() } else { 0 });
        run.recipe(name, passed, 0)?;
        words = next;
    }
    Some(run.steps)
}

impl Justfile {
    pub fn read(project: &Manifests, folder: &str) -> Option<Self> {
        let path = project.first_of(folder, &FILES)?;
        let mut justfile = Self { path: path.clone(), ..Self::default() };
        let mut files = vec![path];
        for _ in 0..MAX_IMPORTS {
            let Some(path) = files.pop() else { break };
            let imports = justfile.add(&project.text(&path).unwrap_or_default());
            files.extend(imports.iter().filter_map(|it| paths::resolve(paths::parent(&path), it)));
        }
        Some(justfile)
    }

    /// Whether `just name` runs without arguments and without asking.
    pub fn can_run(&self, name: &str) -> bool {
        self.recipe(name).is_some_and(|recipe| {
            !recipe.attributes.contains("confirm")
                && recipe.parameters.iter().all(|(_, default)| default.is_some())
        })
    }

    fn recipe(&self, name: &str) -> Option<&Recipe> {
        self.recipes.get(self.aliases.get(name).map_or(name, String::as_str))
    }

    /// Returns the files that `text` imports.
    fn add(&mut self, text: &str) -> Vec<String> {
        let mut imports = Vec::new();
        let mut attributes = String::new();
        let mut current = None;
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty()) {
            if line.starts_with([' ', '\t']) {
                if let Some(recipe) = current.as_ref().and_then(|name| self.recipes.get_mut(name)) {
                    recipe.body.push(line.trim().to_owned());
                }
                continue;
            }
            current = None;
            if line.starts_with('[') {
                attributes.push_str(line);
            } else if let Some(file) =
                line.strip_prefix("import ").or(line.strip_prefix("import? "))
            {
                imports.extend(literal(file));
            } else if let Some((name, value)) = line.split_once(":=") {
                self.assign(name, value.trim());
            } else if let Some(header) = HEADER.captures(line) {
                let recipe = Recipe::new(&header, std::mem::take(&mut attributes));
                if !recipe.is_only_for_windows() {
                    self.first.get_or_insert_with(|| header[1].to_owned());
                    self.recipes.insert(header[1].to_owned(), recipe);
                    current = Some(header[1].to_owned());
                }
            }
        }
        imports
    }

    fn assign(&mut self, target: &str, value: &str) {
        match target.split_whitespace().collect::<Vec<_>>()[..] {
            ["alias", name] => _ = self.aliases.insert(name.to_owned(), value.to_owned()),
            ["set", "shell"] => self.shell_options = failure_options(value.split(['"', '\''])),
            [name] | ["export", name] => {
                self.variables.extend(literal(value).map(|value| (name.to_owned(), value)));
            }
            _ => {}
        }
    }
}

impl Recipe {
    fn new(header: &Captures, attributes: String) -> Self {
        let parameter = |parts: Captures| {
            let default = parts.get(3).map(|it| literal(it.as_str()).unwrap_or_default());
            (parts[2].to_owned(), default.or((&parts[1] == "*").then(String::new)))
        };
        let dependency = |parts: Captures| Some(parts.get(1).or(parts.get(2))?.as_str().to_owned());
        Self {
            parameters: PARAMETER.captures_iter(&header[2]).map(parameter).collect(),
            dependencies: DEPENDENCY.captures_iter(&header[3]).filter_map(dependency).collect(),
            attributes,
            body: Vec::new(),
        }
    }

    fn is_only_for_windows(&self) -> bool {
        self.attributes.contains("[windows]") && !self.attributes.contains("[unix]")
    }
}

/// The text of a quoted string, if that is how `expression` starts.
fn literal(expression: &str) -> Option<String> {
    let quote = expression.chars().next().filter(|first| ['"', '\''].contains(first))?;
    let (text, _) = expression[1..].split_once(quote)?;
    (text.len() <= MAX_VALUE_BYTES).then(|| text.to_owned())
}

struct Run<'a> {
    justfile: &'a Justfile,
    folder: &'a str,
    done: HashSet<&'a str>,
    steps: Vec<Step>,
}

impl<'a> Run<'a> {
    fn recipe(&mut self, name: &'a str, passed: &[&str], depth: usize) -> Option<()> {
        let recipe = self.justfile.recipe(name).filter(|_| depth < MAX_DEPTH)?;
        if !self.done.insert(name) {
            return Some(());
        }
        let mut dependencies = recipe.dependencies.iter();
        for before in dependencies.by_ref().take_while(|name| *name != "&&") {
            self.recipe(before, &[], depth + 1)?;
        }
        let first = self.steps.len();
        self.body(recipe, passed)?;
        if let Some(step) = self.steps.get_mut(first) {
            step.definition = Some((name.to_owned(), recipe.body.join("; ")));
        }
        dependencies.try_for_each(|after| self.recipe(after, &[], depth + 1))
    }

    fn body(&mut self, recipe: &Recipe, passed: &[&str]) -> Option<()> {
        let value = |parts: &Captures| {
            let position = recipe.parameters.iter().position(|(name, _)| *name == parts[1]);
            let value = match position {
                Some(at) if at >= passed.len() => recipe.parameters[at].1.clone(),
                Some(at) if at + 1 == recipe.parameters.len() => Some(passed[at..].join(" ")),
                Some(at) => Some(passed[at].to_owned()),
                None if &parts[1] == "just_executable()" => Some("just".to_owned()),
                None if &parts[1] == "justfile_directory()" => Some(".".to_owned()),
                None => self.justfile.variables.get(&parts[1]).cloned(),
            };
            value.unwrap_or_else(|| "$JUST".to_owned())
        };
        let folder = match recipe.attributes.split_once("working-directory") {
            Some((_, rest)) => {
                paths::resolve(self.folder, &literal(rest.trim_start_matches([':', '(', ' ']))?)?
            }
            None => self.folder.to_owned(),
        };
        let mut lines = recipe.body.iter().map(|line| INTERPOLATION.replace_all(line, value));
        if recipe.body.first().is_some_and(|line| line.starts_with("#!")) {
            let script = lines.by_ref().collect::<Vec<_>>().join("\n");
            let options = shebang_options(&script)?;
            self.steps.push(Step { options, ..Step::new(&folder, script) });
        }
        for line in lines {
            let script = line.trim_start_matches(['@', '-']);
            let may_fail = line[..line.len() - script.len()].contains('-');
            let options = self.justfile.shell_options.clone();
            self.steps.push(Step { options, ..Step::new(&folder, script) }.fatal_if(!may_fail));
        }
        Some(())
    }
}
