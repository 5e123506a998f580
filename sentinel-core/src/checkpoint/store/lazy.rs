//! A large value that an earlier process has left in a file, and that most processes never need.

use std::path::PathBuf;
use std::sync::OnceLock;

type Decode<T> = fn(&[u8]) -> Option<T>;

#[derive(Debug)]
pub struct Lazy<T> {
    value: OnceLock<Option<T>>,
    source: Option<(PathBuf, Decode<T>)>,
}

impl<T> Lazy<T> {
    pub fn in_file(file: PathBuf, decode: Decode<T>) -> Self {
        Self { value: OnceLock::new(), source: Some((file, decode)) }
    }

    /// `None` if the file is lost or damaged.
    pub fn get(&self) -> Option<&T> {
        let read = |(file, decode): &(PathBuf, Decode<T>)| decode(&std::fs::read(file).ok()?);
        self.value.get_or_init(|| self.source.as_ref().and_then(read)).as_ref()
    }

    /// The value, unless it came from a file.
    pub fn if_new(&self) -> Option<&T> {
        self.source.is_none().then(|| self.get())?
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self { value: Some(value).into(), source: None }
    }
}
