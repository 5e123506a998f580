//! Zig.

use text_core::Rule;

use super::{Ecosystem, Folder, Found, ROW};

pub(super) const ZIG: Ecosystem = Ecosystem {
    language: "Zig",
    manifests: &["build.zig"],
    launchers: &["zig"],
    detect,
    // Libraries in C often have a `build.zig` beside their own way to build.
    yields_to_others: true,
    ..ROW
};

fn detect(folder: Folder) -> Found {
    static TEST_STEP: Rule = Rule::any(&[r#"(?m)^[^/\n]*\.step\(\s*"test""#]);
    let has_tests = folder.text("build.zig").is_some_and(|text| TEST_STEP.is_match(&text));
    let path = ZIG.manifest_in(folder).filter(|_| has_tests);
    let why = path.map(|path| format!("{path} has the step test"));
    Found::tests(why.map(|why| folder.test("zig-test", "zig build test", why)))
}
