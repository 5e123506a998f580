//! A little project, and its gate.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use sentinel_core::{Config, Disk, Host, Session};
use tempfile::TempDir;

pub struct Project {
    top: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let project = Self { root: top.path().join("project"), top };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn session(&self) -> Session<Disk> {
        let project =
            sentinel_core::Project::open(&self.root, self.top.path().join("state")).unwrap();
        let (session, _) =
            Session::new(&Host::real(), Disk::new(project, "test", Default::default()), |_| {});
        session.configure(Config::default());
        session
    }

    /// `what` is "", "accept" or a check's name. Gives the text, which must have all of `facts`.
    #[track_caller]
    pub fn verifies(&self, what: &str, status: &str, facts: &[&str]) -> String {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let outcome = runtime.block_on(async {
            match what {
                "" => self.session().verify(None).await,
                "accept" => self.session().accept(None).await,
                name => self.session().verify(Some(name)).await,
            }
        });
        let outcome = outcome.unwrap();
        let text = outcome.to_string();
        assert_eq!(outcome.status.as_str(), status, "{text}");
        assert!(outcome.caveats.is_empty(), "{text}");
        facts.iter().for_each(|fact| assert!(text.contains(fact), "no {fact} in {text}"));
        text
    }

    /// The life of a failing test called "adds" in `file`: found, accepted, moved, joined by one
    /// called "fresh", mended, and new again.
    #[track_caller]
    pub fn breaks_and_mends(
        &self,
        file: &str,
        (right, wrong): (&str, &str),
        facts: &[&str],
        with_fresh_failure: impl Fn(&str) -> String,
    ) {
        let sound = fs::read_to_string(self.root.join(file)).unwrap();
        let broken = sound.replace(right, wrong);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
        self.verifies("accept", "known_failures", &["no new failures; 1 known"]);

        self.write(file, &format!("\n\n\n{broken}"));
        self.verifies("", "known_failures", &["no new failures; 1 known"]);
        self.write(file, &with_fresh_failure(&broken));
        let text = self.verifies("", "failed", &["fresh"]);
        assert!(!text.contains("adds"), "{text}");

        self.write(file, &sound);
        self.verifies("", "passed", &[]);
        self.write(file, &broken);
        self.verifies("", "failed", facts);
    }
}

/// Links something that the suite has installed in this checkout into `project`.
pub fn lend(installed: &str, project: &Project, name: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(installed);
    symlink(source.canonicalize().expect("run scripts/test"), project.root.join(name)).unwrap();
}
