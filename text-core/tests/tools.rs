//! The table of tools.

use std::collections::HashSet;

use text_core::shell::{SimpleCommand, commands};
use text_core::tools::{self, Changes, Role, Task};

fn parsed(command: &str) -> SimpleCommand {
    commands(command).unwrap().pop().unwrap()
}

#[test]
fn each_call_finds_its_own_row_and_stands_once() {
    let mut seen = HashSet::new();
    for tool in tools::all() {
        for call in tool.calls {
            assert!(seen.insert(call), "{call} has two rows");
            assert_eq!(tools::of(&parsed(call)).map(|it| it.calls), Some(tool.calls), "{call}");
        }
    }
}

#[test]
fn a_tool_is_found_through_wrappers_and_options_but_not_in_arguments() {
    use Role::*;
    for (command, expected) in [
        ("npx --no-install vitest run", Some(TestRunner)),
        ("bundle exec rspec", Some(TestRunner)),
        ("uv run python3.12 -X dev -m unittest", Some(TestRunner)),
        ("coverage run -m pytest", Some(TestRunner)),
        ("c8 mocha", Some(TestRunner)),
        ("pnpm --filter web exec jest", Some(TestRunner)),
        ("php artisan test", Some(TestRunner)),
        ("python manage.py runserver", Some(Server)),
        (".venv/bin/python -m pip install x", Some(Installer)),
        ("cargo +nightly --color never test", Some(TestRunner)),
        ("./mvnw -q clean verify", Some(TestRunner)),
        ("gradle build -x test", Some(Builder)),
        ("vite build", Some(Builder)),
        ("vite --port 3000", Some(Server)),
        ("git -C web --no-pager log", Some(Reader)),
        ("git commit -m log", Some(Client)),
        ("aws --profile ci s3 sync a b", Some(Uploader)),
        ("curl -fsSLo a b", Some(Downloader)),
        ("curl -XPOST a", Some(Remote)),
        ("/usr/bin/vim a", Some(Editor)),
        ("npx -y prettier@3 .", Some(Formatter)),
        ("cargo add test", None),
        ("cargo run -- test", None),
        ("npm install jest", Some(Installer)),
        ("npm view jest", None),
        ("node a.js -- --test", None),
        ("python install", None),
        ("pnpm test", None),
        ("./test", None),
    ] {
        assert_eq!(tools::role(&parsed(command)), expected, "{command}");
    }
}

#[test]
fn tasks_and_scripts_go_by_their_names() {
    for (command, expected) in [
        ("npm -w e2e run lint", Some(Task::Lint)),
        ("yarn workspace web run test:unit", Some(Task::Test)),
        ("mise run test", Some(Task::Test)),
        ("make -j 4 CC=clang", Some(Task::Build)),
        ("make lint test", Some(Task::Test)),
        ("./gradlew :app:check", Some(Task::Check)),
        ("sh scripts/run_tests.sh", Some(Task::Test)),
        ("npm ci", None),
        ("npm run test:watch", None),
        ("pnpm --filter e2e add test", None),
        ("/usr/bin/test -f a", None),
    ] {
        let parsed = parsed(command);
        assert_eq!(tools::task(&parsed).or(tools::script_task(&parsed)), expected, "{command}");
    }
}

#[test]
fn options_decide_what_changes() {
    for (command, expected) in [
        ("cargo fmt", Changes::Sources),
        ("cargo fmt -- --check", Changes::Nothing),
        ("prettier .", Changes::Nothing),
        ("prettier -w .", Changes::Sources),
        ("eslint --fix .", Changes::Sources),
        ("vue-cli-service lint", Changes::Sources),
        ("vue-cli-service lint --no-fix", Changes::Nothing),
        ("echo --fix", Changes::Nothing),
        ("sed -n 1p a", Changes::Nothing),
        ("sed -Ei.bak s/a/b/ a", Changes::InPlace),
        ("perl -Mstrict a.pl", Changes::Unknown),
    ] {
        assert_eq!(tools::changes(&parsed(command)), expected, "{command}");
    }
}
