//! Little Node, Cargo, Python and Go projects with the real tools. `scripts/suites/sentinel` runs
//! the first three and `.ci/suites/sentinel-go` the last.

mod node;
mod project;
mod python;

use project::Project;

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
