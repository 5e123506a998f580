//! Loaded or activated, and which checkpoints have evidence.

use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use text_core::Pattern;

use crate::analysis::{Project, short_hash};
use crate::{Activation, Entry, SkillUse, Status};

const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_CHECKPOINTS: usize = 32;
const NAME_CHARS: usize = 100;

/// A Skill that is available to the agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) version: String,
    pub(crate) checkpoints: Vec<Value>,
}

impl Skill {
    /// From the contents of its `SKILL.md`, which is at `path`, and of its `observability.json`.
    /// If that is empty or malformed, the Skill has no checkpoints.
    pub fn new(
        name: impl Into<String>,
        path: impl Into<String>,
        instructions: &str,
        observability: &str,
    ) -> Self {
        let clean = |text: &str| {
            text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().to_owned()
        };
        let settings: Value = serde_json::from_str(&clean(observability)).unwrap_or_default();
        let checkpoints: Vec<Value> = settings["checkpoints"]
            .as_array()
            .into_iter()
            .flatten()
            .take(MAX_CHECKPOINTS)
            .cloned()
            .collect();
        let version = short_hash(
            &format!("{}\n{}", clean(instructions), Value::from(checkpoints.clone())),
            12,
        );
        Self { name: name.into(), path: path.into(), version, checkpoints }
    }

    /// Reads `SKILL.md` at `path` and the `observability.json` beside it, up to 256 KiB of each.
    pub fn load(name: impl Into<String>, path: &Path) -> io::Result<Self> {
        let read = |path: &Path| {
            let mut bytes = Vec::new();
            // Opening a named pipe would wait for ever.
            if path.metadata()?.is_file() {
                std::fs::File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            }
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let observability = read(&path.with_file_name("observability.json")).unwrap_or_default();
        Ok(Self::new(name, path.to_string_lossy(), &read(path)?, &observability))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// `invoked` are the names that the user invoked; `prompts` are in lower case.
pub(crate) fn uses(
    project: &Project,
    loaded: &[Skill],
    invoked: &[text_core::Redacted],
    prompts: &[String],
    timeline: &[Entry],
) -> Vec<SkillUse> {
    let of_loaded = |skill: &Skill| {
        let (name, file) = (project.line(&skill.name, NAME_CHARS), project.path(&skill.path));
        let was_read = timeline.iter().any(|entry| {
            entry.explores && entry.status == Status::Ok && file == entry.input.as_str()
        });
        let activation = if invoked.contains(&name) {
            Activation::Explicit
        } else if was_read || prompts.iter().any(|prompt| names(prompt, &name.to_lowercase())) {
            Activation::Implicit
        } else {
            Activation::Loaded
        };
        let evaluate = |(number, checkpoint): (usize, &Value)| {
            let id = checkpoint["id"]
                .as_str()
                .map_or_else(|| (number + 1).to_string(), |id| project.line(id, NAME_CHARS).into());
            (id, evidence(checkpoint, timeline))
        };
        let checkpoints = skill
            .checkpoints
            .iter()
            .enumerate()
            .filter(|_| activation != Activation::Loaded)
            .map(evaluate)
            .collect();
        SkillUse { name: name.into(), version: skill.version.clone(), activation, checkpoints }
    };
    let mut uses: Vec<SkillUse> = loaded.iter().map(of_loaded).collect();
    for name in invoked {
        if !uses.iter().any(|known| known.name == name.as_str()) {
            uses.push(SkillUse {
                name: name.to_string(),
                version: String::new(),
                activation: Activation::Explicit,
                checkpoints: Vec::new(),
            });
        }
    }
    uses
}

/// A name that is an ordinary word, such as `review`, counts only beside the word "skill".
fn names(prompt: &str, name: &str) -> bool {
    let mut words = prompt.split(|c: char| !c.is_alphanumeric() && c != '-');
    (name.contains('-') || prompt.contains("skill")) && words.any(|word| word == name)
}

/// The first successful call that meets every condition. An invalid or empty checkpoint has none.
fn evidence(checkpoint: &Value, timeline: &[Entry]) -> Option<usize> {
    let pattern = |field: &str| match &checkpoint[field] {
        Value::Null => Some(None),
        source => Pattern::new(source.as_str()?).ok().map(Some),
    };
    let (tool, command, file) =
        (checkpoint["tool"].as_str(), pattern("commandPattern")?, pattern("filePattern")?);
    if tool.is_none() && command.is_none() && file.is_none() {
        return None;
    }
    timeline.iter().position(|entry| {
        entry.is_call()
            && entry.status == Status::Ok
            && tool.is_none_or(|tool| entry.name == tool)
            && command
                .as_ref()
                .is_none_or(|command| entry.is_command() && command.is_match(&entry.input))
            && file.as_ref().is_none_or(|file| {
                entry.reads.iter().chain(&entry.writes).any(|path| file.is_match(path))
            })
    })
}
