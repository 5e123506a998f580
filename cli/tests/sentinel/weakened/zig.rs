//! Under Zig, whose tests stand beside the code.

use super::*;

#[test]
#[ignore = "needs Zig; .ci/suites/sentinel-zig runs it"]
fn real_zig() {
    const SOURCE: &str = "\
const std = @import(\"std\");

pub fn total(a: i8, b: i8) i8 {
    return a + b;
}

test \"adds\" {
    try std.testing.expectEqual(5, total(2, 3));
}

test total {
    try std.testing.expectEqual(4, total(2, 2));
}
";
    const BUILD: &str = "\
pub fn build(b: *@import(\"std\").Build) void {
    const module = b.createModule(.{ .root_source_file = b.path(\"calc.zig\"), .target = b.graph.host });
    b.step(\"test\", \"\").dependOn(&b.addRunArtifact(b.addTest(.{ .root_module = module })).step);
}
";
    const CHECK: &str = "try std.testing.expectEqual(5, total(2, 3));";
    const TEST: &str = "test \"adds\" {\n    try std.testing.expectEqual(5, total(2, 3));\n}";
    let files = &[(".gitignore", ".zig-cache"), ("calc.zig", SOURCE), ("build.zig", BUILD)];
    for command in ["zig test calc.zig", "zig build test"] {
        let suite = Suite { command, code: "calc.zig", tests: "calc.zig", files };
        let already_broken = suite.after(&[], true);
        already_broken.sh("deckwatch checkpoint -- sed -i '1a const unused = 1;' calc.zig");
        let (_, verdict) = already_broken.json("verify --since last");
        assert_eq!(verdict["outcome"], "known_failures", "{}", verdict["text"]);

        let raising = SOURCE.replace(CHECK, "try fail(1);\n    try fail(2);")
            + "fn fail(at: i8) !void {\n    if (at == 2) return error.Broken;\n}\n";
        let fails_late = Project::new(files);
        fails_late.write("calc.zig", &raising);
        fails_late.write("sentinel.config.toml", &already_broken.read("sentinel.config.toml"));
        fails_late.sh("deckwatch checkpoint -- sed -i 's/at == 2/at == 1/' calc.zig");
        assert_eq!(fails_late.json("verify --since last").1["outcome"], "failed");

        suite.judges(&[
            (
                "skip",
                SKIPPED,
                &[Replace("adds\" {", "adds\" {\n    if (true) return error.SkipZigTest;")],
            ),
            ("emptied", EMPTIED, &[Replace(CHECK, "_ = total(2, 3);")]),
            ("deleted", GONE, &[Replace(TEST, "")]),
            ("expectation", Named, &[Replace("(5,", "(6,")]),
            ("renamed", Silent, &[Replace("adds", "sums")]),
        ]);
    }
}
