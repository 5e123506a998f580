//! Little Node, Cargo, Python and Go projects with the real tools. `scripts/suites/sentinel` runs
//! the first three and `.ci/suites/sentinel-go` the last.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use sentinel_core::{Config, Disk, Host, Session, Writes};
use tempfile::TempDir;

struct Project {
    top: TempDir,
    root: PathBuf,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self { root: top.path().join("project"), top };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn session(&self) -> Session<Disk> {
        let project =
            sentinel_core::Project::open(&self.root, self.top.path().join("state")).unwrap();
        let (session, _) =
            Session::new(&Host::real(), Disk::new(project, "test", Default::default()), |_| {});
        session.configure(Config::default());
        session
    }

    /// `what` is "", "accept" or a check's name. Gives the text, which must have all of `facts`.
    #[track_caller]
    fn verifies(&self, what: &str, status: &str, facts: &[&str]) -> String {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let outcome = runtime.block_on(async {
            match what {
                "" => self.session().verify(None).await,
                "accept" => self.session().accept(None).await,
                name => self.session().verify(Some(name)).await,
            }
        });
        let outcome = outcome.unwrap();
        let text = outcome.to_string();
        assert_eq!(outcome.status.as_str(), status, "{text}");
        assert!(outcome.caveats.is_empty(), "{text}");
        facts.iter().for_each(|fact| assert!(text.contains(fact), "no {fact} in {text}"));
        text
    }

    /// The life of a failing test called "adds" in `file`: found, accepted, moved, joined by one
    /// called "fresh", mended, and new again.
    #[track_caller]
    fn breaks_and_mends(
        &self,
        file: &str,
        (right, wrong): (&str, &str),
        facts: &[&str],
        with_fresh_failure: impl Fn(&str) -> String,
    ) {
        let sound = fs::read_to_string(self.root.join(file)).unwrap();
        let broken = sound.replace(right, wrong);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
        self.verifies("accept", "known_failures", &["no new failures; 1 known"]);

        self.write(file, &format!("\n\n\n{broken}"));
        self.verifies("", "known_failures", &["no new failures; 1 known"]);
        self.write(file, &with_fresh_failure(&broken));
        let text = self.verifies("", "failed", &["fresh"]);
        assert!(!text.contains("adds"), "{text}");

        self.write(file, &sound);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
    }
}

/// Links something that the suite has installed in this checkout into `project`.
fn lend(installed: &str, project: &Project, name: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(installed);
    symlink(source.canonicalize().expect("run scripts/test"), project.root.join(name)).unwrap();
}

fn node_test(name: &str, body: &str) -> String {
    format!(
        "require('node:test')('{name}', () => {{ const assert = require('node:assert'); {body} }});\n"
    )
}

#[test]
fn node() {
    let source = format!(
        "const sum = (a, b) => a + b;\n{}",
        node_test("adds", "assert.equal(sum(2, 3), 5)")
    );
    Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("sum.test.js", &source),
    ])
    .breaks_and_mends(
        "sum.test.js",
        ("a + b", "a * b"),
        &["adds", "6", "sum.test.js:2"],
        |source| format!("{source}{}", node_test("fresh", "assert.equal(1, 2)")),
    );
}

#[test]
fn node_in_watch_mode_unless_ci_is_set() {
    let script = "if (!process.env.CI) require('node:fs').watch('.', () => {});";
    Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node run.js"}}"#),
        ("run.js", script),
    ])
    .verifies("", "passed", &[]);
}

#[test]
fn node_with_a_tsconfig_of_only_references() {
    let project = Project::new(&[
        ("package.json", r#"{"devDependencies": {"typescript": "*"}}"#),
        (
            "tsconfig.json",
            "{\"files\": [], // a solution\n\"references\": [{\"path\": \"./app\"}]}",
        ),
        ("app/tsconfig.json", r#"{"compilerOptions": {"noEmit": true, "types": []}}"#),
        ("app/a.ts", "export const a: number = 'one';"),
    ]);
    lend("node_modules", &project, "node_modules");
    project.verifies("", "failed", &["app/a.ts", "TS2322"]);
}

#[tokio::test]
async fn node_workspace() {
    let manifest = |name: &str, dependencies: &str| {
        format!(
            r#"{{"name": "{name}", "scripts": {{"test": "node --test"}}, "dependencies": {{{dependencies}}}}}"#
        )
    };
    let project = Project::new(&[
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/core/package.json", &manifest("core", "")),
        ("packages/core/index.js", "exports.rate = 2;"),
        ("packages/app/package.json", &manifest("app", r#""core": "*""#)),
        (
            "packages/app/a.test.js",
            &node_test("uses the rate", "assert.equal(require('../core').rate, 2)"),
        ),
        ("packages/apart/package.json", &manifest("apart", "")),
    ]);
    let session = project.session();
    session.prompt("raise the rate");
    session.before_tool("1", Writes::Anything).await;
    project.write("packages/core/index.js", "exports.rate = 3;");
    session.after_tool("1", true).await;

    let outcome = session.stopped(false).await.outcome.unwrap();
    let ran: Vec<_> = outcome.results.iter().map(|result| result.check.name.as_str()).collect();
    assert_eq!(ran, ["test:core", "test:app"]);
    assert!(outcome.to_string().contains("uses the rate"), "{outcome}");
}

#[test]
fn python() {
    let source = "def total(a: int, b: int) -> int:\n    return a + b\n\n\ndef test_adds() -> None:\n    assert total(2, 3) == 5\n";
    let manifest = "[project]\nname = \"little\"\n[dependency-groups]\ndev = [\"mypy\", \"ruff\", \"pytest\"]\n";
    let project = Project::new(&[("pyproject.toml", manifest), ("test_total.py", source)]);
    lend(".tools/sentinel-python", &project, ".venv");
    project.breaks_and_mends(
        "test_total.py",
        ("a + b", "a * b"),
        &["test_adds", "assert 6 == 5", "test_total.py:6"],
        |source| format!("{source}\n\ndef test_fresh() -> None:\n    assert total(0, 0)\n"),
    );

    project.write("test_total.py", &format!("import os\n{source}"));
    project.verifies("", "passed", &["Warning: `ruff` failed", "`os` imported but unused"]);
    project.write("test_total.py", &source.replace("a + b", "'ab'"));
    project.verifies("", "failed", &["`mypy` failed", "test_total.py:2"]);
}

#[test]
fn golang() {
    let source = "package little\nimport \"testing\"\nfunc sum(a, b int) int { return a + b }\n\
        func Test_adds(t *testing.T) { if got := sum(2, 3); got != 5 { t.Errorf(\"got %d, want 5\", got) } }\n";
    let project =
        Project::new(&[("go.mod", "module example.com/little\n"), ("sum_test.go", source)]);
    project.breaks_and_mends(
        "sum_test.go",
        ("a + b", "a * b"),
        &["Test_adds", "sum_test.go:4: got 6, want 5"],
        |source| format!("{source}func Test_fresh(t *testing.T) {{ t.Fatal(\"no\") }}\n"),
    );
    project.write("sum_test.go", &source.replace("%d", "%s"));
    project.verifies("go-vet", "failed", &["sum_test.go:4", "wrong type"]);
}

#[test]
fn cargo() {
    let source = "pub fn sum(a: u8, b: u8) -> u8 { a + b }\n#[test]\nfn adds() { assert_eq!(sum(2, 3), 5); }\n";
    let manifest = "[package]\nname = \"little\"\nedition = \"2021\"\n[workspace]\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    project.breaks_and_mends(
        "src/lib.rs",
        ("a + b", "a * b"),
        &["adds", "left: 6", "right: 5", "src/lib.rs:3"],
        |source| format!("{source}#[test]\nfn fresh() {{ assert!(sum(0, 0) > 0); }}"),
    );
    project.write("src/lib.rs", &source.replace("a + b", "\"ab\""));
    project.verifies("cargo-check", "failed", &["mismatched types", "src/lib.rs:1"]);
}
