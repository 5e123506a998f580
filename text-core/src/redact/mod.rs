//! Finding secrets and replacing them, and nothing around them.

mod context;
mod exact;
mod finder;
mod formats;
mod headers;
mod multiline;
mod names;
mod redacted;
mod stream;
mod values;
mod variables;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use redacted::Redacted;
pub use stream::RedactStream;

/// What stands in a secret's place.
pub const REDACTED: &str = "[REDACTED]";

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

    /// `text`, of one line or many, without its secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.stream().line(text)
    }

    /// Like [`redact`](Self::redact), as the type that an outlet asks for.
    pub fn clean(&self, text: &str) -> Redacted {
        self.stream().clean(text)
    }

    /// A program and its arguments as a shell would take them. Each word is redacted before it is
    /// quoted, and again beside its neighbours. A single word is a script, and is not quoted.
    pub fn clean_command<W: AsRef<str>>(&self, words: impl IntoIterator<Item = W>) -> Redacted {
        let words: Vec<W> = words.into_iter().collect();
        if let [script] = &words[..] {
            return self.clean(script.as_ref());
        }
        let shown = |word: &W| match word.as_ref().split_once('=') {
            Some((flag, value)) if flag.starts_with('-') && is_plain_word(flag) => {
                format!("{flag}={}", shell_quoted(&self.redact(value)))
            }
            _ => shell_quoted(&self.redact(word.as_ref())),
        };
        self.clean(&words.iter().map(shown).collect::<Vec<_>>().join(" "))
    }

    /// `value` with each string redacted, and with the values of secret-named fields removed.
    pub fn redact_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => {
                let label =
                    fields.get("name").or_else(|| fields.get("key")).and_then(Value::as_str);
                let field = |(name, value): (&String, &Value)| {
                    let named = if name == "value" { label.unwrap_or(name) } else { name };
                    let hidden = Self::is_secret_name(named)
                        && !matches!(value, Value::Null | Value::Bool(_));
                    (
                        self.redact(name).into_owned(),
                        if hidden { REDACTED.into() } else { self.redact_json(value) },
                    )
                };
                Value::Object(fields.iter().map(field).collect())
            }
            other => other.clone(),
        }
    }

    /// Whether a field or variable called `name` holds a secret: `apiKey` does, `max_tokens` does not.
    pub fn is_secret_name(name: &str) -> bool {
        names::classify(name.as_bytes()).is_some_and(names::Kind::is_certain)
    }

    /// A redaction of one stream, which remembers a private key from one line to the next.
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

fn is_plain_word(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@%+,".contains(c))
}

fn shell_quoted(word: &str) -> String {
    if is_plain_word(&word.replace(REDACTED, "_")) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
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
