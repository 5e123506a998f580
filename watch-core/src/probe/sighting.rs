//! What one look has shown.

use std::fmt;

use host_core::Response;
use serde_json::{Map, Value};
use text_core::phrase::count;
use text_core::readable;

use crate::{Condition, JsonReader, Redactor};

/// What one look at a [`Probe`](crate::Probe) has shown, unredacted. It displays in a few words,
/// such as `status 503` or `connection refused`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    /// `None` if the look could not tell, which is neither there nor gone.
    ready: Option<bool>,
    facts: Map<String, Value>,
    /// The body or the file's text, with the name of its field.
    content: Option<(&'static str, String)>,
    is_partial: bool,
    pub(crate) is_late: bool,
}

impl Sighting {
    pub(super) fn open() -> Self {
        Self { ready: Some(true), ..Self::default() }
    }

    pub(super) fn absent(cause: String) -> Self {
        Self { ready: Some(false), ..Self::unknown(cause) }
    }

    pub(super) fn unknown(cause: String) -> Self {
        Self { facts: Map::from_iter([("error".into(), cause.into())]), ..Self::default() }
    }

    pub(super) fn late(cause: String) -> Self {
        Self { is_late: true, ..Self::unknown(cause) }
    }

    /// With the first `keep` bytes of the body, if that is not 0.
    pub(super) fn reply(Response { status, headers, mut body, .. }: Response, keep: usize) -> Self {
        let mut by_name = Map::new();
        for (name, value) in headers {
            match by_name.entry(name.to_lowercase()).or_insert(Value::Null) {
                Value::String(earlier) => earlier.extend([", ", &value]),
                vacant => *vacant = value.into(),
            }
        }
        let is_partial = keep > 0 && body.len() > keep;
        if is_partial {
            body.truncate(memchr::memrchr(b'\n', &body[..keep]).unwrap_or(keep));
        }
        Self {
            ready: Some((200..400).contains(&status)),
            facts: Map::from_iter([
                ("status".into(), status.into()),
                ("headers".into(), by_name.into()),
            ]),
            content: (keep > 0).then(|| ("body", readable(&body))),
            is_partial,
            is_late: false,
        }
    }

    pub(super) fn file(size: Option<u64>, content: Option<&[u8]>, is_partial: bool) -> Self {
        Self {
            facts: size.map(|size| ("size".into(), size.into())).into_iter().collect(),
            content: content.map(|bytes| ("text", readable(bytes))),
            is_partial,
            ..Self::open()
        }
    }

    /// Whether the target is ready; `None` if the look could not tell.
    pub fn ready(&self) -> Option<bool> {
        self.ready
    }

    /// The body or the file's text, if it was read.
    pub fn content(&self) -> Option<&str> {
        self.content.as_ref().map(|(_, text)| text.as_str())
    }

    /// The fields for conditions. `reader` is for the paths from here, such as `json.state`.
    pub fn fields(&self, reader: &JsonReader) -> Value {
        let mut fields = self.facts.clone();
        fields.extend(self.ready.map(|ready| ("ready".into(), ready.into())));
        if let Some((name, text)) = &self.content {
            fields.insert((*name).into(), text.as_str().into());
            let json = (!self.is_partial).then(|| reader.under("json").read(text)).flatten();
            fields.extend(json.map(|json| ("json".into(), json)));
        }
        fields.into()
    }

    /// Such [`fields`](Self::fields), without their secrets.
    pub fn redacted(fields: &Value, redactor: &Redactor) -> Value {
        crate::watch::redacted(fields, redactor)
    }

    /// Whether `condition` holds for its [`fields`](Self::fields). What an error page or a part of
    /// a file lacks proves nothing.
    pub fn satisfies(&self, condition: &Condition, fields: &Value) -> bool {
        match self.ready {
            _ if self.is_partial => condition.matches_failed(fields, &[]),
            Some(true) => condition.matches(fields),
            _ => condition.matches_failed(fields, &["ready", "status"]),
        }
    }
}

impl fmt::Display for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fact = |name| self.facts.get(name).unwrap_or(&Value::Null);
        match (fact("error").as_str(), fact("status").as_u64(), fact("size").as_u64()) {
            (Some(error), ..) => f.write_str(error),
            (_, Some(status), _) => write!(f, "status {status}"),
            (_, _, Some(size)) => f.write_str(&count(size, "byte", "bytes")),
            _ => f.write_str("ready"),
        }?;
        if self.is_partial { f.write_str(", of which only 4 MiB are tested") } else { Ok(()) }
    }
}
