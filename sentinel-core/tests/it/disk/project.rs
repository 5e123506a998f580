//! A real folder with a store beside it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use sentinel_core::Project;
use sentinel_core::checkpoint::{
    CheckpointId, Config, Left, Reason, Recorder, Report, Rewind, Store,
};
use tempfile::TempDir;

/// Each path with its mode, which includes its kind, and its bytes or target.
pub type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn picture(root: &Path) -> Picture {
    let (mut picture, mut folders) = (Picture::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let bytes = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            picture.insert(
                path.strip_prefix(root).unwrap().into(),
                (metadata.permissions().mode(), bytes),
            );
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

pub struct Scene {
    pub top: TempDir,
    pub root: PathBuf,
    pub config: Config,
}

impl Scene {
    pub fn new(setup: &str) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("project");
        fs::create_dir(&root).unwrap();
        let scene = Self { top, root, config: Config::default() };
        scene.sh(setup);
        scene
    }

    /// Gives what the script prints.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.root)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("EMAIL", "test@example.com")])
            .envs([("GIT_AUTHOR_NAME", "Test"), ("GIT_COMMITTER_NAME", "Test")])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn project(&self) -> Project {
        Project::open(&self.root, self.top.path().join("state")).unwrap()
    }

    pub fn store(&self) -> Store {
        Store::new(self.project(), self.config.clone())
    }

    pub fn store_folder(&self) -> PathBuf {
        self.project().state_folder().join("checkpoints")
    }

    /// A run that has taken its first snapshot.
    pub fn begin(&self) -> Recorder {
        let mut recorder = self.store().recorder();
        recorder.begin("a run", SystemTime::now());
        recorder.snapshot().unwrap();
        recorder
    }

    pub fn run_with(&self, work: impl FnOnce()) -> Option<CheckpointId> {
        self.finished(work).finish().unwrap()
    }

    /// The recorder of a run that has ended.
    pub fn finished(&self, work: impl FnOnce()) -> Recorder {
        let mut recorder = self.begin();
        work();
        recorder.record(|_| true).unwrap();
        recorder.finish().unwrap();
        recorder
    }

    pub fn run(&self, script: &str) -> CheckpointId {
        self.run_with(|| _ = self.sh(script)).unwrap()
    }

    pub fn rewind(&self, id: CheckpointId) -> Report {
        self.store().rewind(&Rewind::of(id), SystemTime::now()).unwrap().unwrap()
    }

    pub fn rewind_newest(&self) -> Report {
        self.store().rewind(&Rewind::newest(), SystemTime::now()).unwrap().unwrap()
    }

    pub fn force(&self, id: CheckpointId) -> Report {
        let mut request = Rewind::of(id);
        request.force = true;
        self.store().rewind(&request, SystemTime::now()).unwrap().unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap().trim_end().to_owned()
    }

    pub fn picture(&self) -> Picture {
        picture(&self.root)
    }
}

pub fn reasons(left: &[Left]) -> Vec<(&str, Reason)> {
    left.iter().map(|left| (left.path.to_str().unwrap(), left.reason)).collect()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn names(left: &[Left]) -> Vec<&str> {
    left.iter().map(|left| left.path.to_str().unwrap()).collect()
}
