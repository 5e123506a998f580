//! Ruby: RSpec, Rails, and the tests that Rake runs.

use std::sync::LazyLock;

use regex::Regex;

use super::{Ecosystem, Folder, Found, InstallAdvice, ROW};
use crate::Check;

const RAKEFILES: [&str; 3] = ["Rakefile", "rakefile", "Rakefile.rb"];
const GEMFILES: [&str; 2] = ["Gemfile", "gems.rb"];

/// A task for tests from Rake's or Minitest's library, and its name if it is given one.
static TEST_TASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[^#\n]*TestTask\.(?:new|create)[ (]*(?::?["']([\w:-]+)["']|:(\w+))?"#)
        .expect("a valid pattern")
});
static TASK_NAMED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^task[ (]+(:test\b|["']test["']|test:)"#).expect("a valid pattern")
});

/// A task that is named after tests, and that a bare `rake` runs.
static DEFAULT_TASK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^task[ (]+[:"']?default\b.*?[ \[]:?["']?((?:spec|test)s?)["']?(?:[\]), ]|$)"#)
        .expect("a valid pattern")
});

pub(super) const RUBY: Ecosystem = Ecosystem {
    language: "Ruby",
    manifests: &["Gemfile", "gems.rb", "*.gemspec", "Rakefile", ".rspec"],
    launchers: &["bundle", "rails", "rake", "rspec", "ruby"],
    detect,
    install: |folder| {
        folder.first_of(&GEMFILES).map(|_| InstallAdvice::new(folder.path, "bundle install", false))
    },
    ..ROW
};

fn detect(folder: Folder) -> Found {
    if RUBY.manifest_in(folder).is_none() {
        return Found::default();
    }
    let bundler = if folder.first_of(&GEMFILES).is_some() { "bundle exec " } else { "" };
    let rspec = rspec(folder, bundler);
    // Beside RSpec, a task named test is usually another name for it.
    let others = (rspec.is_none() || folder.has("test/test_helper.rb")).then(|| {
        rails(folder).or_else(|| rake(folder, bundler)).or_else(|| test_files(folder, bundler))
    });
    Found::tests(rspec.into_iter().chain(others.flatten()))
}

fn rspec(folder: Folder, bundler: &str) -> Option<Check> {
    let why = if folder.has(".rspec") {
        format!("{} exists", folder.file(".rspec"))
    } else {
        let mut lists = folder.names_ending_in(&[".gemspec"]);
        lists.extend(GEMFILES.iter().chain(&["spec/spec_helper.rb"]).map(|it| it.to_string()));
        let names_rspec = |line: &str| {
            let code = line.split('#').next().unwrap_or(line);
            ["\"rspec", "'rspec", "RSpec."].iter().any(|name| code.contains(name))
        };
        let uses = |name: &&String| folder.text(name).is_some_and(|it| it.lines().any(names_rspec));
        let list = lists.iter().find(uses).filter(|_| folder.has_folder("spec"))?;
        format!("{} uses RSpec", folder.file(list))
    };
    Some(folder.test("rspec", format!("{bundler}rspec"), why))
}

fn rails(folder: Folder) -> Option<Check> {
    let why = format!("{} and {} exist", folder.file("bin/rails"), folder.file("test"));
    let is_rails = folder.has("bin/rails") && folder.has("config/application.rb");
    (is_rails && folder.has_folder("test")).then(|| folder.test("ruby-test", "bin/rails test", why))
}

fn rake(folder: Folder, bundler: &str) -> Option<Check> {
    let path = folder.first_of(&RAKEFILES)?;
    let text = folder.project.text(&path)?;
    let names = TEST_TASK
        .captures_iter(&text)
        .map(|task| task.get(1).or(task.get(2)).map_or("test", |name| name.as_str()));
    let names: Vec<_> = names.collect();
    let has_test =
        names.contains(&"test") || TASK_NAMED_TEST.is_match(&text) || text.contains("Hoe.spec");
    // Inside a namespace, a task's full name is more than is written beside it.
    let first = names.first().copied().filter(|_| !text.contains("namespace"));
    let default = DEFAULT_TASK.captures(&text).and_then(|task| task.get(1));
    let name = if has_test { "test" } else { first.or(default.map(|name| name.as_str()))? };
    let why = format!("{path} has the task {name}");
    Some(folder.test("ruby-test", format!("{bundler}rake {name}"), why))
}

fn test_files(folder: Folder, bundler: &str) -> Option<Check> {
    let is_test = |name: &String| {
        name.ends_with("_test.rb") || name.starts_with("test_") && name.ends_with(".rb")
    };
    // In a project of another language, they drive the built program and need more than Ruby.
    let is_ruby_project =
        RUBY.is_alone_in(folder) || !folder.names_ending_in(&[".gemspec"]).is_empty();
    (is_ruby_project && folder.project.list(&folder.file("test")).iter().any(is_test)).then(|| {
        let load = r#"Dir.glob("./test/**/{test_*,*_test}.rb") { |file| require file }"#;
        let why = format!("{} holds tests in Ruby", folder.file("test"));
        folder.test("ruby-test", format!("{bundler}ruby -Ilib -Itest -e '{load}'"), why)
    })
}
