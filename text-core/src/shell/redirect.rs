//! Where a command's input comes from and its output goes.

use super::SimpleCommand;
use super::syntax::{Redirect, Result};
use super::walk::{Place, Walker};

/// One change to a file descriptor, by an operator, a pipe or a substitution.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redirection {
    /// 0 for standard input, 1 for standard output, 2 for standard error.
    pub(crate) descriptor: u32,
    /// What it then leads to.
    pub target: Target,
}

/// What a file descriptor leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The script's own descriptor of this number.
    Inherited(u32),
    /// A file that is read.
    Read(String),
    /// A file that is replaced or added to.
    Written(String),
    /// A here-document or a here-string.
    Text,
    /// Another command.
    Pipe,
    /// The value of a substitution.
    Captured,
    /// Nothing, after `>&-`.
    Closed,
}

impl SimpleCommand {
    /// What `descriptor` leads to once all redirections are made.
    pub fn stream(&self, descriptor: u32) -> Target {
        resolve(&self.redirections, descriptor)
    }

    /// The files that its redirections open for writing. One may come more than once.
    pub fn written_files(&self) -> impl Iterator<Item = &str> {
        self.redirections.iter().filter_map(|redirection| match &redirection.target {
            Target::Written(path) => Some(path.as_str()),
            _ => None,
        })
    }
}

impl Redirection {
    pub(super) fn new(descriptor: u32, target: Target) -> Self {
        Self { descriptor, target }
    }

    /// What a copy costs.
    pub(super) fn bytes(&self) -> usize {
        match &self.target {
            Target::Read(path) | Target::Written(path) => size_of::<Self>() + path.len(),
            _ => size_of::<Self>(),
        }
    }
}

fn resolve(redirections: &[Redirection], descriptor: u32) -> Target {
    let last = redirections.iter().rfind(|it| it.descriptor == descriptor);
    last.map_or(Target::Inherited(descriptor), |it| it.target.clone())
}

impl Walker {
    /// Runs `walk`, and then takes back the redirections that it has made.
    pub fn redirected<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.redirections.len();
        let result = walk(self);
        self.redirections.truncate(outer);
        result
    }

    pub fn connect(&mut self, descriptor: u32, target: Target) {
        self.redirections.push(Redirection::new(descriptor, target));
    }

    pub fn redirect(&mut self, redirect: &Redirect, place: Place) -> Result<()> {
        let Redirect { descriptor, operator, target } = redirect;
        let word = self.expand(target, place)?;
        let copies = operator.ends_with('&');
        let target = match word.trim_end_matches('-').parse() {
            Ok(source) if copies => resolve(&self.redirections, source),
            _ if copies && word == "-" => Target::Closed,
            _ if !target.quoted && (word.starts_with("<(") || word.starts_with(">(")) => {
                Target::Pipe
            }
            _ if operator.contains('>') => Target::Written(word.clone()),
            _ => Target::Read(word.clone()),
        };
        let both = operator.starts_with('&')
            || *operator == ">&" && descriptor.is_none() && target == Target::Written(word);
        let descriptor = descriptor.unwrap_or(u32::from(!operator.starts_with('<')));
        for descriptor in [descriptor].into_iter().chain(both.then_some(2)) {
            self.connect(descriptor, target.clone());
        }
        // Each later redirection may search this list, and each command copies it.
        self.budget.spend(self.redirections.iter().map(Redirection::bytes).sum())
    }
}
