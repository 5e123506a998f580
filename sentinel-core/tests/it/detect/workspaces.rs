use std::collections::BTreeMap;

use sentinel_core::detect;

use super::{checks, gate, run_for};

#[test]
fn a_workspace_checks_the_changed_packages_and_their_dependents() {
    let members = [
        (
            "libs/app/package.json",
            r#"{"name": "app", "scripts": {"test": "x"}, "dependencies": {"ui": "*"}}"#,
        ),
        ("libs/ui/package.json", r#"{"name": "ui", "dependencies": {"core": "*"}}"#),
        ("libs/core/package.json", r#"{"name": "core", "scripts": {"test": "x"}}"#),
        ("libs/old/package.json", r#"{"name": "old", "scripts": {"test": "x"}}"#),
        ("tools/deep/cli/package.json", r#"{"name": "cli", "scripts": {"test": "x"}}"#),
        ("shared/rate.js", ""),
        ("libs/fixtures/rates.csv", ""),
    ];
    for root in [
        ("package.json", r#"{"workspaces": ["libs/*", "./tools/**", "!libs/old"]}"#),
        (
            "package.json",
            r#"{"workspaces": {"packages": ["libs/{app,ui,core}", "tools/deep/cli/"]}}"#,
        ),
        (
            "pnpm-workspace.yaml",
            "packages:\n  # ours\n  - 'libs/*' # all\n  - tools/**\n  - \"!**/old\"\nother:\n  - libs/old",
        ),
        ("pnpm-workspace.yaml", "packages: [libs/*, 'tools/*/*', '!libs/old']"),
    ] {
        let checks = checks(&[&members[..], &[root]].concat());
        assert_eq!(run_for(&checks, "libs/core/a.js"), ["test:core", "test:app"], "{root:?}");
        assert_eq!(run_for(&checks, "libs/ui/a.css"), ["test:app"]);
        for outside in ["tsconfig.base.json", ".env", "shared/rate.js", "libs/fixtures/rates.csv"] {
            assert_eq!(run_for(&checks, outside), ["test:core", "test:cli", "test:app"]);
        }
    }
    let scripted =
        ("package.json", r#"{"workspaces": ["libs/*"], "scripts": {"test": "turbo test"}}"#);
    assert_eq!(gate(&[&members[..], &[scripted]].concat()), ["npm test"]);
}

const MEMBER: &str = r#"{"scripts": {"test": "x"}}"#;

/// Which of some folders `root` makes members.
fn members(root: (&str, &str)) -> String {
    let folders =
        ["a/one", "a/one/test", "a/two", "a/.hidden", "a/node_modules/x", "b/1/2/3/4/5/6"];
    let manifests = folders.map(|folder| format!("{folder}/package.json"));
    let mut files: Vec<_> = manifests.iter().map(|path| (path.as_str(), MEMBER)).collect();
    files.push(root);
    let folders =
        checks(&files).before_done.into_iter().map(|it| it.cwd.unwrap().display().to_string());
    folders.collect::<Vec<_>>().join(" ")
}

#[test]
fn patterns_match_as_npm_matches_them() {
    for (patterns, expected) in [
        (r#""**""#, "a/one a/one/test a/two b/1/2/3/4/5/6"),
        (r#""a/**", "!a/two/**", "!**/test/**""#, "a/one"),
        (r#""{a/two,b/**/6}""#, "a/two b/1/2/3/4/5/6"),
        (r#""a/[no]*""#, "a/one"),
        (r#""a/@(one|three)", "a/.*""#, "a/.hidden a/one"),
        (r#""a/*", "!a/t*", "a/two""#, "a/one a/two"),
    ] {
        let manifest = format!(r#"{{"workspaces": [{patterns}]}}"#);
        assert_eq!(members(("package.json", &manifest)), expected, "{patterns}");
    }
}

#[test]
fn pnpms_file_may_be_any_yaml() {
    for yaml in [
        "{packages: [\"a/{one,two}\"]}",
        "---\n\"packages\":\n- a/one\t# first\n- >-\n  a/two\n",
        "ours: &ours [a/*]\npackages: *ours\n",
    ] {
        assert_eq!(members(("pnpm-workspace.yaml", yaml)), "a/one a/two", "{yaml}");
    }
}

#[test]
fn a_template_among_the_members_is_named_and_passed_over() {
    let checks = detect(&BTreeMap::from([
        ("package.json", r#"{"workspaces": ["packages/**"]}"#),
        ("packages/create/package.json", MEMBER),
        ("packages/create/template/package.json", "{ {{name}} }"),
    ]))
    .unwrap();
    assert_eq!(checks.before_done.len(), 1);
    assert!(checks.unreadable[0].to_string().starts_with("packages/create/template/package.json"));
}

#[test]
fn a_long_chain_of_packages_gives_short_patterns_that_miss_no_dependent() {
    let member = |n: usize| {
        let manifest = serde_json::json!({
            "name": format!("p{n}"),
            "scripts": {"test": "x"},
            "dependencies": {format!("p{}", n + 1): "*"},
        });
        (format!("packages/p{n}/package.json"), manifest.to_string())
    };
    let mut files: BTreeMap<_, _> = (0..600).map(member).collect();
    files.insert("package.json".into(), r#"{"workspaces": ["packages/*"]}"#.into());
    let checks = detect(&files).unwrap();
    assert!(checks.before_done.iter().all(|check| check.files.patterns().len() < 30));
    let names = run_for(&checks, "packages/p599/index.js");
    assert_eq!((names.len(), &*names[0], &*names[599]), (600, "test:p599", "test:p0"));
    assert!(checks.to_toml().contains("beforeDone stays detected"));
}
