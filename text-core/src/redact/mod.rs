//! Finding secrets and replacing them, and nothing around them.

mod calls;
mod carry;
mod command;
mod connections;
mod context;
mod cues;
mod exact;
mod finder;
mod formats;
mod headers;
mod json;
mod lists;
mod manifest;
mod names;
mod nested;
mod pairs;
mod private_key;
mod programs;
mod quotes;
mod redacted;
mod sql;
mod stream;
mod tables;
mod values;
mod variables;
mod visible;
mod words;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use redacted::Redacted;
pub use stream::RedactStream;

/// What stands in a secret's place.
pub const REDACTED: &str = "[REDACTED]";

/// A script may hold a whole file of secrets, and each one makes the search larger.
const MAX_COMMAND_SECRETS: usize = 64;
const MAX_COMMAND_SECRET_BYTES: usize = 1024;

type Span = std::ops::Range<usize>;

/// Removes secrets from text: the exact values that it was given, known token formats, values that
/// their surroundings give away, private keys, and any of those under one layer of base64.
///
/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Redactor {
    exact: Arc<exact::Exact>,
}

impl Redactor {
    /// A redactor with the built-in rules only.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also removes `value` wherever it appears, plainly or escaped.
    ///
    /// So that other text stays readable, a short value is removed only as a whole word. One of
    /// under four bytes, or a common one such as `test`, goes only where its context gives it away.
    #[must_use]
    pub fn with_secret(mut self, value: &str) -> Self {
        Arc::make_mut(&mut self.exact).add(value);
        self
    }

    /// Also removes the secrets among environment variables: the values of those with a secret's
    /// name, and the passwords in addresses.
    ///
    /// ```
    /// let variables = [("DB_PASSWORD", "opensesame"), ("CI_TOKEN", "1"), ("EDITOR", "vim")];
    /// let redactor = text_core::Redactor::new().with_variables(variables);
    /// assert_eq!(redactor.redact("vim: opensesame, try 1"), "vim: [REDACTED], try 1");
    /// ```
    #[must_use]
    pub fn with_variables(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let owned: Vec<_> = variables.into_iter().collect();
        let pairs: Vec<_> =
            owned.iter().map(|(name, value)| (name.as_ref(), value.as_ref())).collect();
        variables::secrets(&pairs).into_iter().fold(self, Self::with_secret)
    }

    /// Also removes the secrets that a command holds, since its output may quote them bare. `words`
    /// are a program and its arguments, or one script.
    ///
    /// ```
    /// let redactor = text_core::Redactor::new().with_command(["PGPASSWORD=opensesame psql"]);
    /// assert_eq!(redactor.redact("rejected: opensesame"), "rejected: [REDACTED]");
    /// ```
    #[must_use]
    pub fn with_command(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let owned: Vec<_> = words.into_iter().collect();
        let words: Vec<&str> = owned.iter().map(AsRef::as_ref).collect();
        let lengths = variables::MIN_BYTES..=MAX_COMMAND_SECRET_BYTES;
        let secrets = command::secrets(&words).filter(|secret| lengths.contains(&secret.len()));
        secrets.take(MAX_COMMAND_SECRETS).fold(self, Self::with_secret)
    }

    /// `text`, of one line or many, without its secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.stream().line(text)
    }

    /// Like [`redact`](Self::redact), as the type that an outlet asks for.
    pub fn clean(&self, text: &str) -> Redacted {
        self.stream().clean(text)
    }

    /// A program and its arguments as a shell would take them. Each word is redacted, by itself
    /// and beside its neighbours, before it is quoted. A single word is a script, and is not
    /// quoted.
    pub fn clean_command<W: AsRef<str>>(&self, words: impl IntoIterator<Item = W>) -> Redacted {
        let owned: Vec<W> = words.into_iter().collect();
        let words: Vec<&str> = owned.iter().map(AsRef::as_ref).collect();
        if let [script] = words[..] {
            return self.clean(script);
        }
        let clean = command::redact(self, &words);
        Redacted(clean.iter().map(|word| command::shell_quoted(word)).collect::<Vec<_>>().join(" "))
    }

    /// `value` with each string redacted, and with the values of secret-named fields removed.
    pub fn redact_json(&self, value: &Value) -> Value {
        json::redact(self, value)
    }

    /// Like [`redact_json`](Self::redact_json), as compact text of the type that an outlet asks for.
    pub fn clean_json(&self, value: &Value) -> Redacted {
        Redacted(self.redact_json(value).to_string())
    }

    /// Whether a field or variable called `name` holds a secret: `apiKey` does, `max_tokens` does not.
    pub fn is_secret_name(name: &str) -> bool {
        names::classify(name.as_bytes()).is_some_and(names::Kind::is_certain)
    }

    /// A redaction of one stream, which remembers what a line announces, such as a private key.
    pub fn stream(&self) -> RedactStream {
        RedactStream::new(self.clone())
    }
}

/// Keeps the secrets out of logs.
impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// Where the run of bytes that `accept` takes, starting at `from`, ends.
fn run_end(text: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|&&byte| accept(byte)).count()
}

/// Where the run of bytes that `accept` takes, ending at `to`, starts.
fn run_start(text: &[u8], to: usize, accept: impl Fn(u8) -> bool) -> usize {
    to - text[..to].iter().rev().take_while(|&&byte| accept(byte)).count()
}

/// The rest of the line from `from`, or its first `limit` bytes: bounded looks keep the scan linear.
fn ahead(text: &[u8], from: usize, limit: usize) -> &[u8] {
    let rest = &text[from..text.len().min(from.saturating_add(limit))];
    &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]
}

/// The line up to `to`, or its last `limit` bytes.
fn behind(text: &[u8], to: usize, limit: usize) -> &[u8] {
    let before = &text[to.saturating_sub(limit)..to];
    &before[memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1)..]
}
