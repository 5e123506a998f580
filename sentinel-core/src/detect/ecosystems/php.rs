//! PHP, with Composer.

use serde_json::Value;
use text_core::shell::SimpleCommand;

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::Check;
use crate::detect::effects;
use crate::detect::folder::defined_in;
use crate::scripts::quote;

const SCRIPTS: [&str; 6] = ["test", "tests", "phpunit", "test:unit", "test-unit", "unit"];
const PHPUNIT_SETTINGS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
/// Each package with its command. The earlier ones are built on the later.
const FRAMEWORKS: [(&str, &str); 6] = [
    ("pestphp/pest", "pest"),
    ("codeception/codeception", "codecept run"),
    ("phpunit/phpunit", "phpunit"),
    ("symfony/phpunit-bridge", "simple-phpunit"),
    ("phpspec/phpspec", "phpspec run"),
    ("nette/tester", "tester tests"),
];

pub(super) const PHP: Ecosystem = Ecosystem {
    language: "PHP",
    manifests: &["composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    launchers: &["composer", "php", "phpunit", "vendor/bin/"],
    detect,
    install,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    let manifest = folder.project.json(&folder.file("composer.json")).unwrap_or_default();
    Found::tests(script(folder, &manifest).or_else(|| framework(folder, &manifest)))
}

fn script(folder: Folder, manifest: &Value) -> Option<Check> {
    SCRIPTS.into_iter().filter(|name| manifest["scripts"].get(name).is_some()).find_map(|name| {
        let cmd = format!("composer {name}");
        let trace = folder.harmless(&cmd)?;
        let why = defined_in(&folder.file("composer.json"), "script", name, &trace);
        let commands = || trace.calls.iter().map(|call| &call.command);
        // One that also lints and measures is for before a release, unless CI runs it as well.
        let is_in_ci = || {
            let is_it = |it: &SimpleCommand| {
                it.program() == "composer" && it.args().iter().any(|it| it == name)
            };
            folder.survey.ci().running(|call| is_it(&call.command)).is_some()
        };
        let is_for_tests = commands().any(effects::may_run_tests)
            && (!commands().any(effects::checks_statically)
                || folder.survey.ci().is_absent()
                || is_in_ci());
        is_for_tests.then(|| folder.test("php-test", cmd, why))
    })
}

fn framework(folder: Folder, manifest: &Value) -> Option<Check> {
    let default_programs = format!("{}/bin", vendor_folder(manifest));
    let programs = quote(manifest["config"]["bin-dir"].as_str().unwrap_or(&default_programs));
    let programs = programs.trim_end_matches('/');
    let mut frameworks = FRAMEWORKS.into_iter();
    if let Some((package, command)) =
        frameworks.find(|(it, _)| packages(manifest).any(|name| name == *it))
    {
        let why = format!("{} requires {package}", folder.file("composer.json"));
        return Some(folder.test("php-test", format!("{programs}/{command}"), why));
    }
    // Another package may bring PHPUnit along.
    let settings = folder.first_of(&PHPUNIT_SETTINGS)?;
    let is_vendored = manifest["require-dev"].as_object().is_some_and(|it| !it.is_empty());
    let cmd = if is_vendored { format!("{programs}/phpunit") } else { "phpunit".to_owned() };
    Some(folder.test("php-test", cmd, format!("{settings} exists")))
}

/// The requirements, without those on PHP itself and its extensions.
fn packages(manifest: &Value) -> impl Iterator<Item = &String> {
    let lists = ["require", "require-dev"].into_iter().filter_map(|key| manifest[key].as_object());
    lists.flat_map(|list| list.keys()).filter(|name| name.contains('/'))
}

fn vendor_folder(manifest: &Value) -> &str {
    manifest["config"]["vendor-dir"].as_str().unwrap_or("vendor")
}

fn install(folder: Folder) -> Option<InstallAdvice> {
    let manifest = folder.project.json(&folder.file("composer.json"))?;
    let is_missing =
        packages(&manifest).next().is_some() && !folder.has_folder(vendor_folder(&manifest));
    Some(InstallAdvice::new(folder.path, "composer install", is_missing))
}
