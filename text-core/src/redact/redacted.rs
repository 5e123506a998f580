//! Text that has been through the redactor.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use crate::{Redactor, clip_end, clip_middle};

/// Text without its secrets. Only a [`Redactor`] makes one, so a function that
/// takes this type cannot be given raw text by mistake. It reads as a `str`, and can be shortened.
///
/// ```
/// use text_core::{Redacted, Redactor};
///
/// let label: Redacted = Redactor::new().clean("deploy --password hunter22 --all").clip_end(29);
/// assert_eq!(label, "deploy --password [REDACTED]…");
/// ```
///
/// ```compile_fail
/// let label: text_core::Redacted = String::from("deploy --password hunter22").into();
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Redacted(pub(super) String);

impl Redacted {
    /// Words of the program itself, which hold no secret.
    pub fn literal(text: &'static str) -> Self {
        Self(text.to_owned())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its start, in at most `max_chars` characters.
    #[must_use]
    pub fn clip_end(self, max_chars: usize) -> Self {
        self.clipped(clip_end, max_chars)
    }

    /// Both its ends, in at most `max_chars` characters.
    #[must_use]
    pub fn clip_middle(self, max_chars: usize) -> Self {
        self.clipped(clip_middle, max_chars)
    }

    /// On one line, with single spaces and no control character that a terminal would act on.
    #[must_use]
    pub fn one_line(&self) -> Self {
        let words = self.0.split(|c: char| c.is_whitespace() || c.is_control());
        let mut line = String::with_capacity(self.0.len());
        for word in words.filter(|word| !word.is_empty()) {
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        Self(line)
    }

    /// With a space for each control character.
    #[must_use]
    pub fn without_controls(self) -> Self {
        match self.0.contains(char::is_control) {
            true => Self(self.0.replace(char::is_control, " ")),
            false => self,
        }
    }

    /// The part that `choose` picks, as in `text.part(str::trim)`.
    #[must_use]
    pub fn part(&self, choose: impl FnOnce(&str) -> &str) -> Self {
        Self(choose(&self.0).to_owned())
    }

    /// Appends `more`.
    pub fn push(&mut self, more: &Self) {
        self.0.push_str(more);
    }

    fn clipped(self, clip: fn(&str, usize) -> Cow<'_, str>, max_chars: usize) -> Self {
        if self.0.len() <= max_chars { self } else { Self(clip(&self.0, max_chars).into_owned()) }
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Redacted {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<Redacted> for String {
    fn from(text: Redacted) -> Self {
        text.0
    }
}

impl PartialEq<&str> for Redacted {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl serde::Serialize for Redacted {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

/// What is read back passes the built-in rules again, so that this is no way around them.
impl<'de> serde::Deserialize<'de> for Redacted {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Redactor::new().clean(&String::deserialize(deserializer)?))
    }
}
