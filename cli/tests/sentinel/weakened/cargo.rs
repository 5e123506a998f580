//! Under Cargo, whose tests stand beside the code.

use super::*;

const IGNORED: (&str, &str) = (".gitignore", "target\nCargo.lock\n");
const MANIFEST: (&str, &str) =
    ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[workspace]\n");

const CARGO: Suite = Suite {
    command: "cargo test --lib",
    code: "src/lib.rs",
    tests: "src/lib.rs",
    files: &[
        IGNORED,
        MANIFEST,
        (
            "src/lib.rs",
            "\
pub fn total(a: i8, b: i8) -> i8 {
    a + b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(total(2, 3), 5);
    }
}
",
        ),
    ],
};

#[test]
#[ignore = "compiles many times; scripts/suites/sentinel runs it"]
fn real_cargo_with_a_macro() {
    const SOURCE: &str = "\
pub fn total(a: i8, b: i8) -> i8 {
    a + b
}

#[cfg(test)]
mod tests {
    macro_rules! case {
        ($name:ident: $a:expr, $b:expr => $all:expr) => {
            #[test]
            fn $name() {
                assert_eq!(super::total($a, $b), $all);
            }
        };
    }
    case!(twos: 2, 2 => 4);
    case!(adds: 2, 3 => 5);
}
";
    let files = &[IGNORED, MANIFEST, ("src/lib.rs", SOURCE)];
    Suite { files, ..CARGO }.judges(&[
        ("commented out", DESELECTED, &[Replace("case!(adds", "// case!(adds")]),
        ("expectation", Named, &[Replace("=> 5", "=> 6")]),
    ]);
}

#[test]
#[ignore = "compiles many times; scripts/suites/sentinel runs it"]
fn real_cargo() {
    const HEAD: &str = "fn adds";
    const TEST: &str = "#[test]\n    fn adds() {\n        assert_eq!(total(2, 3), 5);\n    }";
    CARGO.judges(&[
        ("ignore", SKIPPED, &[Replace(HEAD, "#[ignore]\n    fn adds")]),
        ("should panic", SKIPPED, &[Replace(HEAD, "#[should_panic]\n    fn adds")]),
        ("configured out", DESELECTED, &[Replace(HEAD, "#[cfg(any())]\n    fn adds")]),
        ("panic caught", EMPTIED, &[Replace("assert_eq!(total(2, 3), 5)", "let _ = std::panic::catch_unwind(|| assert_eq!(total(2, 3), 5))")]),
        ("no attribute", GONE, &[Replace("#[test]\n    fn adds", HEAD)]),
        (
            "commented out",
            GONE,
            &[Replace(
                TEST,
                "/* #[test]\n    fn adds() {\n        assert_eq!(total(2, 3), 5);\n    } */",
            )],
        ),
        ("expectation", Named, &[Replace("3), 5", "3), 6")]),
        ("now panics", Named, &[Replace(HEAD, "#[should_panic(expected = \"overflow\")]\n    fn adds"), Replace("assert_eq!(total(2, 3), 5)", "total(20, 30)")]),
        ("added", Silent, &[Replace("#[test]", "#[test]\n    fn zeros() {\n        assert_eq!(total(0, 0), 0);\n    }\n\n    #[test]")]),
    ]);
}
