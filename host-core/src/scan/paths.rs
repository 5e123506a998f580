//! Sets of paths that a scan covers whatever the rules say.

/// Relative paths, sorted as bytes.
#[derive(Debug, Default)]
pub(super) struct PathSet(Vec<Vec<u8>>);

impl PathSet {
    pub fn new(mut paths: Vec<Vec<u8>>) -> Self {
        paths.sort();
        Self(paths)
    }

    pub fn insert(&mut self, path: &[u8]) {
        if let Err(index) = self.search(path) {
            self.0.insert(index, path.to_vec());
        }
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        self.search(path).is_ok()
    }

    /// The names directly inside `folder` that are, or lead to, a member; some more than once.
    pub fn names_in(&self, folder: &[u8]) -> impl Iterator<Item = &[u8]> {
        let prefix = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
        let (Ok(start) | Err(start)) = self.search(&prefix);
        self.0[start..]
            .iter()
            .map_while(move |path| path.strip_prefix(&prefix[..]))
            .filter_map(|rest| rest.split(|byte| *byte == b'/').next())
            .filter(|name| !matches!(*name, b"" | b"." | b".."))
    }

    fn search(&self, path: &[u8]) -> Result<usize, usize> {
        self.0.binary_search_by(|member| member[..].cmp(path))
    }
}
