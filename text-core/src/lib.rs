//! Text handling that the Deckwatch engines share: the lines that a terminal would show, secret
//! redaction, bounded regular expressions, what [`tools`] and their [`output`] mean, and (feature `shell`) shell parsing.
//!
//! Split first, redact whole lines, and clip last, so that no cut exposes part of a secret:
//!
//! ```
//! use text_core::{LineSplitter, Redactor, clip_middle};
//!
//! let mut redaction = Redactor::new().with_secret("hunter2!").stream();
//! let mut shown = Vec::new();
//! LineSplitter::new().push(b"10%\r\x1b[Klogin with hunter2! failed\n", |line| {
//!     shown.push(clip_middle(&redaction.line(line), 200).into_owned());
//! });
//! assert_eq!(shown, ["login with [REDACTED] failed"]);
//! ```

mod clip;
mod decode;
mod escape;
mod lines;
pub mod output;
mod pattern;
pub mod phrase;
mod redact;
mod row;
mod rule;
#[cfg(feature = "shell")]
pub mod shell;
pub mod tools;

pub use clip::{clip_end, clip_middle, clip_start};
pub use decode::{decode, exact_json, without_surrogates};
pub use lines::{LineSplitter, readable};
pub use pattern::{Pattern, PatternError};
pub use redact::{REDACTED, RedactStream, Redacted, Redactor};
pub use rule::Rule;
