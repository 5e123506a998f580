use sentinel_core::Checks;

use super::{CI, SCRIPTS, checks, gate, workflow};

const TYPESCRIPT: (&str, &str) = ("package.json", r#"{"devDependencies": {"typescript": "5"}}"#);

#[test]
fn the_lockfile_names_the_package_manager() {
    assert_eq!(gate(&[SCRIPTS]), ["npm run check-types", "npm run lint", "npm test"]);
    assert_eq!(gate(&[SCRIPTS, ("yarn.lock", "")])[2], "yarn test");
    assert_eq!(gate(&[SCRIPTS, ("bun.lock", "")])[2], "bun run test");
    let declared = r#"{"packageManager": "pnpm@9.0.0", "scripts": {"test": "x"}}"#;
    assert_eq!(gate(&[("package.json", declared)]), ["pnpm test"]);
}

#[test]
fn npms_placeholder_is_no_test() {
    let manifest = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    assert_eq!(checks(&[("package.json", manifest)]), Checks::default());
}

#[test]
fn a_tsconfig_with_only_references_is_built() {
    let plain = ("tsconfig.json", "{\n// a comment\n\"include\": [\"src/**/*\"],}");
    let references = (
        "tsconfig.json",
        "{ /* solution */ \"files\": [],\n\"references\": [{\"path\": \"./a\"},],\n}",
    );
    assert_eq!(gate(&[TYPESCRIPT, plain]), ["npx --no-install tsc --noEmit"]);
    assert_eq!(gate(&[TYPESCRIPT, references]), ["npx --no-install tsc --build"]);
    let hollow = ("package.json", r#"{"scripts": {"typecheck": "tsc --noEmit"}}"#);
    assert_eq!(gate(&[hollow, references]), ["npx --no-install tsc --build"]);
    assert_eq!(gate(&[hollow, plain]), ["npm run typecheck"]);
    assert!(gate(&[("package.json", "{}"), plain]).is_empty());
}

#[test]
fn a_declared_manager_beats_a_stray_lockfile_and_ci_decides_between_two() {
    for field in
        [r#""packageManager": "pnpm@9""#, r#""devEngines": {"packageManager": {"name": "pnpm"}}"#]
    {
        let manifest = format!(r#"{{{field}, "devDependencies": {{"typescript": "5"}}}}"#);
        let files =
            [("package.json", &*manifest), ("package-lock.json", ""), ("tsconfig.json", "{}")];
        assert_eq!(gate(&files), ["pnpm exec tsc --noEmit"]);
    }
    assert_eq!(gate(&[SCRIPTS, ("pnpm-workspace.yaml", "")])[2], "pnpm test");
    let both = [SCRIPTS, ("yarn.lock", ""), ("package-lock.json", ""), (CI, &workflow("npm ci"))];
    assert_eq!(gate(&both)[2], "npm test");
}

#[test]
fn the_compiler_gets_the_flags_that_another_script_gives_it() {
    let manifest = r#"{"scripts": {"lint": "tsc --noEmit --skipLibCheck && eslint"},
        "devDependencies": {"typescript": "5"}}"#;
    let found = gate(&[("package.json", manifest), ("tsconfig.json", "{}")]);
    assert_eq!(found[0], "npx --no-install tsc --noEmit --skipLibCheck");
}

fn with_scripts(scripts: &str) -> Vec<String> {
    gate(&[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))])
}

#[test]
fn a_lint_script_that_edits_is_left_out_and_named() {
    let manifest = r#"{"scripts": {"lint": "npm run style", "style": "eslint src --fix"}}"#;
    let checks = checks(&[("package.json", manifest)]);
    assert_eq!(checks.before_done, []);
    assert_eq!(checks.left_out, ["`npm run lint` edits files: `eslint src --fix`"]);
    assert_eq!(
        with_scripts(r#""lint": "prettier --write .", "lint:check": "eslint""#),
        ["npm run lint:check"]
    );
}

#[test]
fn a_harmful_test_script_gives_way_to_another_or_to_its_runner() {
    assert_eq!(with_scripts(r#""test": "jest --watch", "test:ci": "jest""#), ["npm run test:ci"]);
    assert_eq!(with_scripts(r#""test": "jest --watchAll src""#), ["npx --no-install jest src"]);
    assert_eq!(
        with_scripts(r#""pretest": "eslint --fix", "test": "node --test""#),
        ["node --test"]
    );
    assert!(with_scripts(r#""test": "TZ=UTC jest --watch""#).is_empty());
    assert!(with_scripts(r#""test": "docker compose run app jest""#).is_empty());
}

#[test]
fn tests_that_read_the_build_get_a_fresh_one() {
    let with = |test: &str, import: &str, ignored: &str, ci: &str| {
        let manifest = format!(
            r#"{{"name": "shop", "main": "dist/a.js", "scripts": {{"build": "tsc", "test": "{test}"}}}}"#
        );
        let source = format!("import {{ total }} from '{import}';");
        let files = [("package.json", &*manifest), ("test/a.js", &source), (".gitignore", ignored)];
        gate(&[&files[..], &[(CI, &workflow(ci))]].concat()).remove(0)
    };
    let built = "npm run build && npm test";
    assert_eq!(with("mocha ./dist/test", "../src/a.js", "/dist/", "true"), built);
    assert_eq!(with("mocha", "../dist/a.js", "dist", "true"), built);
    assert_eq!(with("mocha", "shop", "dist", "npm run build"), built);
    assert_eq!(with("mocha", "shop", "dist", "true"), "npm test");
    assert_eq!(with("mocha", "../src/a.js", "dist", "npm run build"), "npm test");
    assert_eq!(with("mocha", "../dist/a.js", "coverage", "true"), "npm test");
    assert_eq!(with("tsc && mocha", "../dist/a.js", "dist", "true"), "npm test");
}

#[test]
fn a_tool_may_edit_or_watch_without_the_usual_flag() {
    for script in ["vue-cli-service lint", "lint-staged", "dprint fmt", "tsc -w", "nodemon a.js"] {
        assert!(with_scripts(&format!(r#""lint": "{script}""#)).is_empty(), "{script}");
    }
    assert_eq!(with_scripts(r#""lint": "vue-cli-service lint --no-fix""#), ["npm run lint"]);
    assert_eq!(with_scripts(r#""test": "jest -w 2""#), ["npm test"]);
    assert_eq!(with_scripts(r#""test": "vitest watch src""#), ["npx --no-install vitest src"]);
    assert_eq!(with_scripts(r#""test": "ng test""#), ["npm test -- --watch=false"]);
    assert_eq!(with_scripts(r#""test": "ng test --no-watch""#), ["npm test"]);
}

#[test]
fn an_audit_of_the_dependencies_is_no_part_of_the_tests() {
    let scripts = r#""test": "npm run tests-only", "tests-only": "tape", "posttest": "npm audit""#;
    assert_eq!(with_scripts(scripts), ["npm run tests-only"]);
}
