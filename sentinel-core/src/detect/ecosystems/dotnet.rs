//! .NET.

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::manifests::paths;
use crate::scripts::quote;

const SOLUTIONS: [&str; 2] = [".sln", ".slnx"];
const PROJECTS: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];
/// In lower case.
const TEST_PACKAGES: [&str; 5] = ["microsoft.net.test.sdk", "xunit", "nunit", "mstest", "tunit"];

pub(super) const DOTNET: Ecosystem = Ecosystem {
    language: ".NET",
    manifests: &["*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"],
    launchers: &["dotnet"],
    detect,
    install: |folder| Some(InstallAdvice::new(folder.path, "dotnet restore", false)),
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let solutions = folder.names_ending_in(&SOLUTIONS);
    let projects = folder.names_ending_in(&PROJECTS);
    let mut tested: Vec<_> = solutions.iter().filter(|it| lists_tests(folder, it)).collect();
    if tested.len() > 1 {
        let is_in_ci = |name: &str| {
            let ci = folder.survey.ci();
            ci.running(|call| call.command.args().iter().any(|it| paths::name(it) == name))
                .is_some()
        };
        // A longer name is usually that of a part, such as `Shop.Samples.sln`.
        tested.sort_by_cached_key(|name| (!is_in_ci(name), name.len()));
    }
    let (name, option, why) = match tested.first() {
        Some(solution) => (*solution, "--solution ", "lists a test project"),
        None => match projects.iter().find(|it| uses_test_package(folder, &folder.file(it))) {
            Some(project) => (project, "--project ", "uses a test framework"),
            None => return Found::default(),
        },
    };
    let mut cmd = "dotnet test".to_owned();
    if solutions.len() + projects.len() > 1 {
        let settings = folder.nearest("global.json").and_then(|path| folder.project.text(&path));
        let needs_option = settings.is_some_and(|text| text.contains("Microsoft.Testing.Platform"));
        cmd += &format!(" {}{}", if needs_option { option } else { "" }, quote(name));
    }
    Found::tests([folder.test("dotnet-test", cmd, format!("{} {why}", folder.file(name)))])
}

fn lists_tests(folder: Folder, solution: &str) -> bool {
    let text = folder.text(solution).unwrap_or_default().replace('\\', "/");
    let mut projects = text.split('"').filter(|it| PROJECTS.iter().any(|end| it.ends_with(end)));
    // The packages may come from a file that all projects import, so the name counts too.
    projects.any(|project| {
        project.to_lowercase().contains("test")
            || paths::resolve(folder.path, project).is_some_and(|it| uses_test_package(folder, &it))
    })
}

fn uses_test_package(folder: Folder, path: &str) -> bool {
    let text = folder.project.text(path).unwrap_or_default().to_lowercase();
    text.contains("<istestproject>true")
        || TEST_PACKAGES.iter().any(|package| text.contains(&format!("\"{package}")))
}
