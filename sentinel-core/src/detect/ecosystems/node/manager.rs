//! Which of npm, pnpm, Yarn and Bun a project uses.

use crate::detect::folder::Folder;
use crate::manifests::paths::join;

const NAMES: [&str; 4] = ["pnpm", "yarn", "bun", "npm"];
/// In order of precedence.
const FILES: [(&str, &str); 8] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lockb", "bun"),
    ("bun.lock", "bun"),
    ("pnpm-workspace.yaml", "pnpm"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
    (".yarnrc.yml", "yarn"),
];

pub(super) struct Manager {
    pub name: &'static str,
    /// The folder in which it installs.
    pub root: String,
    /// What names it, if anything does.
    source: Option<String>,
}

impl Manager {
    pub fn of(folder: Folder) -> Self {
        let mut upwards = folder.upwards().into_iter();
        let named = upwards.find_map(|(above, _)| Self::named_in(folder.survey.folder(&above)));
        named.unwrap_or_else(|| Self { name: "npm", root: folder.path.to_owned(), source: None })
    }

    fn named_in(folder: Folder) -> Option<Self> {
        let found =
            |name, source| Self { name, root: folder.path.to_owned(), source: Some(source) };
        let package = folder.project.package(folder.path).unwrap_or_default();
        let engine = &package.manifest["devEngines"]["packageManager"];
        let fields = [
            ("packageManager", &package.manifest["packageManager"]),
            ("devEngines", &engine.get(0).unwrap_or(engine)["name"]),
        ];
        for (field, value) in fields {
            let declared = value.as_str().unwrap_or_default().trim_start_matches('^');
            if let Some(name) = NAMES.into_iter().find(|name| declared.starts_with(name)) {
                return Some(found(name, field.to_owned()));
            }
        }
        let mut present: Vec<_> = FILES.into_iter().filter(|(file, _)| folder.has(file)).collect();
        if present.iter().any(|(_, name)| *name != present[0].1) {
            let ci = folder.survey.ci();
            present
                .sort_by_key(|(_, name)| ci.running(|it| it.command.program() == *name).is_none());
        }
        present.first().map(|(file, name)| found(name, join(folder.path, file)))
    }

    /// The command for a script.
    pub fn run(&self, script: &str) -> String {
        match (self.name, script) {
            ("npm", "test") => "npm test".to_owned(),
            ("npm" | "bun", _) => format!("{} run {script}", self.name),
            _ => format!("{} {script}", self.name),
        }
    }

    /// The command `run` for a script, with an option for the script's last program.
    pub fn passing(&self, run: &str, option: &str) -> String {
        format!("{run}{} {option}", if self.name == "npm" { " --" } else { "" })
    }

    /// The command for an installed program, which never downloads it.
    pub fn exec(&self, program: &str) -> String {
        match self.name {
            "npm" => format!("npx --no-install {program}"),
            "pnpm" => format!("pnpm exec {program}"),
            "bun" => format!("bun run {program}"),
            _ => format!("yarn {program}"),
        }
    }

    /// To be added to a check's reason.
    pub fn reason(&self) -> String {
        self.source.as_ref().map_or(String::new(), |it| format!("; {it} selects {}", self.name))
    }
}
