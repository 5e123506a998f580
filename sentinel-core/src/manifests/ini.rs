//! INI files as Python reads them, in which an indented line continues a value, and keys have no case.

use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Ini {
    /// The values by section and key.
    pub sections: BTreeMap<String, BTreeMap<String, String>>,
}

impl Ini {
    pub fn parse(text: &str) -> Self {
        let mut ini = Self::default();
        let mut section = ini.sections.entry(String::new()).or_default();
        let mut key = String::new();
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|it| it.rsplit_once(']')) {
                section = ini.sections.entry(name.to_owned()).or_default();
                key.clear();
            } else if line.starts_with(char::is_whitespace)
                && let Some(value) = section.get_mut(&key)
            {
                value.push('\n');
                value.push_str(line.trim());
            } else if let Some((name, value)) = line.split_once(['=', ':']) {
                key = name.trim().to_lowercase();
                section.insert(key.clone(), value.trim().to_owned());
            }
        }
        ini
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        self.sections.get(section)?.get(key).map(String::as_str)
    }
}
