//! Writing a lesson into its project as a Skill.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::Lesson;

/// Why a Skill was not created. Nothing was overwritten.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SkillError {
    /// There is a Skill of that name.
    #[error("{} already exists and was left as it is", .0.display())]
    Exists(PathBuf),
    /// The run's project is not on this machine.
    #[error("the project folder {} does not exist here", .0.display())]
    NoProject(PathBuf),
    /// A link or a name leads out of the project.
    #[error("{} leads outside the project", .0.display())]
    Outside(PathBuf),
    /// The disk refused.
    #[error("cannot write the Skill: {0}")]
    Io(#[from] io::Error),
}

impl Lesson {
    /// Where the Skill is or would be: `.agents/skills/<name>` in its project.
    pub(crate) fn folder(&self) -> PathBuf {
        Path::new(&self.project).join(".agents/skills").join(&self.name)
    }

    /// Creates `.agents/skills/<name>` in its project with all three files at once, or nothing.
    pub fn create(&self) -> Result<PathBuf, SkillError> {
        let project = Path::new(&self.project);
        let root =
            project.canonicalize().ok().filter(|root| project.is_absolute() && root.is_dir());
        let root = root.ok_or_else(|| SkillError::NoProject(project.into()))?;
        let target = self.folder();
        if !matches!(
            Path::new(&self.name).components().collect::<Vec<_>>()[..],
            [Component::Normal(_)]
        ) {
            return Err(SkillError::Outside(target));
        }
        let skills = project.join(".agents/skills");
        for folder in [project.join(".agents"), skills.clone()] {
            if folder.symlink_metadata().is_err() {
                fs::create_dir_all(&folder)?;
            }
            if !folder.canonicalize()?.starts_with(&root) {
                return Err(SkillError::Outside(folder));
            }
        }

        // Hosts do not look for Skills in a hidden folder.
        let staging = tempfile::Builder::new().prefix(".draft-").tempdir_in(&skills)?;
        let draft = staging.path().join("skill");
        fs::create_dir_all(draft.join("agents"))?;
        self.files.iter().try_for_each(|(path, text)| fs::write(draft.join(path), text))?;
        // Claiming the name fails if anything has it; a rename then replaces only our own empty folder.
        match fs::create_dir(&target) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(SkillError::Exists(target));
            }
            claimed => claimed?,
        }
        fs::rename(&draft, &target).inspect_err(|_| drop(fs::remove_dir(&target)))?;
        Ok(target)
    }
}
