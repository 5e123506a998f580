//! Maven and Gradle.

use super::{Ecosystem, Folder, Found, ROW};
use crate::manifests::paths::join;

pub(super) const MAVEN: Ecosystem = Ecosystem {
    language: "Java",
    manifests: &["pom.xml"],
    launchers: &["mvn", "mvnw"],
    detect: maven,
    ..ROW
};

pub(super) const GRADLE: Ecosystem = Ecosystem {
    language: "Java",
    manifests: &["settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle"],
    launchers: &["gradle", "gradlew"],
    detect: gradle,
    ..ROW
};

fn maven(folder: Folder) -> Found {
    let Some(path) = MAVEN.manifest_in(folder) else { return Found::default() };
    let (program, why) = launcher(folder, "mvn", &path);
    Found::tests([folder.test("maven-test", format!("{program} --batch-mode test"), why)])
}

fn gradle(folder: Folder) -> Found {
    let Some(path) = GRADLE.manifest_in(folder) else { return Found::default() };
    let (program, mut why) = launcher(folder, "gradle", &path);
    let mut settings = GRADLE.manifests.iter().chain(&["gradle/libs.versions.toml"]);
    let mut task = "test";
    if settings.any(|name| folder.text(name).is_some_and(|text| text.contains("multiplatform"))) {
        task = "check";
        why += "; Kotlin Multiplatform has no task named test";
    }
    Found::tests([folder.test("gradle-test", format!("{program} {task} --continue"), why)])
}

/// The project's wrapper for `program` if it has one, and the reason for the check.
fn launcher(folder: Folder, program: &str, manifest: &str) -> (String, String) {
    let wrapper = format!("{program}w");
    let mut upwards = folder.upwards().into_iter();
    match upwards.find(|(above, _)| folder.project.exists(&join(above, &wrapper))) {
        Some((above, way)) => {
            let way = if way.is_empty() { "./" } else { &way };
            (format!("{way}{wrapper}"), format!("{manifest} and {} exist", join(&above, &wrapper)))
        }
        None => (program.to_owned(), format!("{manifest} exists")),
    }
}
