//! Reading the files in which a project describes itself.

mod files;
mod ini;
mod package;
pub(crate) mod paths;
mod workspace;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use crate::ConfigError;
pub use files::Files;
pub(crate) use ini::Ini;
pub(crate) use package::Package;
pub(crate) use workspace::matching_folders;

/// A project's files, parsed on request. A broken one counts as absent, and is remembered.
pub(crate) struct Manifests<'a> {
    files: &'a dyn Files,
    broken: RefCell<Vec<ConfigError>>,
    bytes_read: Cell<usize>,
    packages: Cache<Option<Rc<Package>>>,
    members: Cache<Rc<[Rc<Package>]>>,
    listings: Cache<Rc<[String]>>,
}

/// What has been worked out for each folder.
struct Cache<T>(RefCell<HashMap<String, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Cache<T> {
    fn get(&self, folder: &str, compute: impl FnOnce() -> T) -> T {
        if let Some(known) = self.0.borrow().get(folder) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(folder.to_owned(), value.clone());
        value
    }
}

impl<'a> Manifests<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self {
            files,
            broken: RefCell::default(),
            bytes_read: Cell::default(),
            packages: Cache::default(),
            members: Cache::default(),
            listings: Cache::default(),
        }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.files.exists(path)
    }

    /// The path of the first of `names` that `folder` holds.
    pub fn first_of(&self, folder: &str, names: &[&str]) -> Option<String> {
        names.iter().map(|name| paths::join(folder, name)).find(|path| self.exists(path))
    }

    pub fn list(&self, folder: &str) -> Rc<[String]> {
        self.listings.get(folder, || self.files.list(folder).into())
    }

    /// The names of the folders in `folder`, without hidden ones and installed packages.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        let mut names = self.files.folders(folder);
        names.retain(|name| !is_hidden_or_installed(name));
        names
    }

    /// Whether `folder` exists and holds anything.
    pub fn is_folder(&self, folder: &str) -> bool {
        !self.list(folder).is_empty()
    }

    /// Without a byte order mark, and with `\n` at the end of each line.
    pub fn text(&self, path: &str) -> Option<String> {
        let text = self.files.read(path)?;
        self.bytes_read.set(self.bytes_read() + text.len());
        Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// A measure of the work done so far.
    pub fn bytes_read(&self) -> usize {
        self.bytes_read.get()
    }

    pub fn json(&self, path: &str) -> Option<Value> {
        self.parsed(path, |text| serde_json::from_str(text).map_err(|error| error.to_string()))
    }

    /// JSON that may have comments and trailing commas.
    pub fn jsonc(&self, path: &str) -> Option<Value> {
        self.parsed(path, |text| {
            jsonc_parser::parse_to_serde_value(text, &Default::default())
                .map_err(|error| error.to_string())
        })
    }

    pub fn toml(&self, path: &str) -> Option<Value> {
        self.parsed(path, |text| toml::from_str(text).map_err(|error| toml_problem(text, &error)))
    }

    pub fn yaml(&self, path: &str) -> Option<Value> {
        self.parsed(path, |text| {
            let mut options = serde_saphyr::Options::default();
            // The quoted source could hold a secret.
            options.with_snippet = false;
            options.strict_booleans = true;
            options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
            serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
        })
    }

    pub fn ini(&self, path: &str) -> Option<Ini> {
        self.text(path).map(|text| Ini::parse(&text))
    }

    fn parsed(&self, path: &str, parse: impl Fn(&str) -> Result<Value, String>) -> Option<Value> {
        parse(&self.text(path)?).map_err(|problem| self.note_broken(path, problem)).ok()
    }

    fn note_broken(&self, path: &str, problem: impl ToString) {
        const MAX_NAMED: usize = 20;
        let error = ConfigError::invalid(path, problem);
        let mut broken = self.broken.borrow_mut();
        if broken.len() < MAX_NAMED && !broken.contains(&error) {
            broken.push(error);
        }
    }

    /// Reads without remembering what is broken.
    pub fn quietly<T>(&self, read: impl FnOnce(&Self) -> T) -> T {
        let count = self.broken.borrow().len();
        let value = read(self);
        self.broken.borrow_mut().truncate(count);
        value
    }

    /// The files that were asked for and could not be parsed.
    pub fn broken(&self) -> Vec<ConfigError> {
        self.broken.borrow().clone()
    }
}

fn is_hidden_or_installed(name: &str) -> bool {
    name.starts_with('.') || ["node_modules", "bower_components"].contains(&name)
}

/// A value that is one string or a list of them.
pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        _ => value.as_str().into_iter().collect(),
    }
}

/// One line, without the quoted source, which could hold a secret.
pub(crate) fn toml_problem(text: &str, error: &toml::de::Error) -> String {
    let offset = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
    format!("line {}: {}", text[..offset].matches('\n').count() + 1, error.message())
}
