use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use nix::unistd::Pid;

use super::child::{Feed, LocalChild, Phase};
use super::family::Family;
use super::guardian::Guardian;
use super::mark::Mark;
use super::pipe::Pipe;
use super::stand_in::StandIn;
use super::tree::Tree;
use super::{signals, table};
use crate::sync::lock;
use crate::{Child, Command, Input, Process, Program, SpawnError, Stream};

const SHELLS: [&str; 5] = ["bash", "dash", "ksh", "sh", "zsh"];
const DEFAULT_GRACE: Duration = Duration::from_secs(3);

/// Starts each command on this machine, in a process group of its own unless it shares this
/// program's input. Ending a command ends every descendant, whatever its group or session.
///
/// Clones share their commands. Dropping the last clone waits for those that are being ended, so
/// that a program which returns from `main` leaves nothing behind.
#[derive(Clone)]
pub struct LocalProcess {
    shell: PathBuf,
    prefix: Option<String>,
    grace: Duration,
    guardian: Option<Arc<Guardian>>,
    trees: Arc<Trees>,
    pub(super) shares_output: bool,
}

#[derive(Default)]
struct Trees(Mutex<Vec<Arc<Tree>>>);

impl Trees {
    fn live(&self) -> MutexGuard<'_, Vec<Arc<Tree>>> {
        let mut trees = lock(&self.0);
        trees.retain(|tree| !tree.is_over());
        trees
    }
}

impl Drop for Trees {
    fn drop(&mut self) {
        self.live().iter().filter(|tree| tree.is_ending()).for_each(|tree| tree.block_until_over());
    }
}

impl LocalProcess {
    /// Scripts run in `bash`, or `sh` where there is none; SIGKILL follows SIGTERM after 3 s.
    pub fn new() -> Self {
        let bash = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"]
            .into_iter()
            .find(|at| Path::new(at).exists());
        let shell = bash.unwrap_or("/bin/sh").into();
        Self {
            shell,
            prefix: None,
            grace: DEFAULT_GRACE,
            guardian: None,
            trees: Arc::default(),
            shares_output: false,
        }
    }

    /// Runs scripts with `shell -c`.
    #[must_use]
    pub fn shell(mut self, shell: impl Into<PathBuf>) -> Self {
        self.shell = shell.into();
        self
    }

    /// Puts `prefix` on a line before each script.
    #[must_use]
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Sets the time between SIGTERM and SIGKILL.
    #[must_use]
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Has the commands killed if this program is, even by SIGKILL. `program` is then run with
    /// `args` and some further words, which it must give to [`kill_abandoned`](super::kill_abandoned).
    /// It is usually this program itself, with a hidden subcommand.
    #[must_use]
    pub fn undertaker(mut self, program: impl Into<PathBuf>, args: &[&str]) -> Self {
        let args = args.iter().map(ToString::to_string).collect();
        self.guardian = Some(Arc::new(Guardian::new(program.into(), args)));
        self
    }

    /// Ends every command that was not released, and resolves when they are gone.
    pub async fn stop_all(&self) {
        let trees = self.trees.live().clone();
        trees.iter().for_each(Tree::end);
        for tree in trees {
            tree.over().await;
        }
    }

    pub(super) fn start(
        &self,
        command: &Command,
        stand_in: Option<&Arc<StandIn>>,
    ) -> Result<LocalChild, SpawnError> {
        if let Some(cwd) = command.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(SpawnError::NoSuchFolder(cwd.clone()));
        }
        let prepared = self.prepare(command);
        let program = prepared.as_std().get_program().to_string_lossy().into_owned();
        let mark = Mark::random();
        self.guardian.iter().for_each(|guardian| guardian.guard(mark, None));
        self.launch(command, prepared, mark, stand_in).map_err(|source| {
            self.guardian.iter().for_each(|guardian| guardian.forget(mark));
            match source.kind() {
                io::ErrorKind::NotFound => SpawnError::NotFound(program),
                _ => SpawnError::Failed { program, source },
            }
        })
    }

    fn prepare(&self, command: &Command) -> tokio::process::Command {
        let (program, mut args) = match (&command.program, &self.prefix) {
            (Program::Exec(program, args), _) => (program.as_os_str(), args.clone()),
            (Program::Shell(script), None) => {
                (self.shell.as_os_str(), vec!["-c".into(), script.into()])
            }
            (Program::Shell(script), Some(prefix)) => {
                (self.shell.as_os_str(), vec!["-c".into(), format!("{prefix}\n{script}").into()])
            }
        };
        let mut prepared = tokio::process::Command::new(program);
        if !command.inherit_env {
            prepared.env_clear();
        }
        for name in &command.unset {
            prepared.env_remove(name);
        }
        // A wrapper around a shell may drop its variables.
        let is_shell =
            self.shell.file_name().is_some_and(|name| SHELLS.iter().any(|it| name == *it));
        if let (Program::Shell(_), [_, script]) = (&command.program, &mut args[..])
            && command.unlisted
            && is_shell
        {
            // A short name, since a search could find that too.
            prepared.env("_0", std::mem::replace(script, r#"eval "unset _0;${_0?}""#.into()));
        }
        if let Some(cwd) = &command.cwd {
            prepared.current_dir(cwd);
        }
        prepared.args(args).envs(command.env.iter().cloned()).stdin(match command.input {
            Input::Closed => Stdio::null(),
            Input::Inherit => Stdio::inherit(),
            Input::Bytes(_) => Stdio::piped(),
        });
        prepared
    }

    fn launch(
        &self,
        command: &Command,
        mut prepared: tokio::process::Command,
        mark: Mark,
        stand_in: Option<&Arc<StandIn>>,
    ) -> io::Result<LocalChild> {
        let mut stdout = Pipe::closed(Stream::Stdout);
        let mut stderr = Pipe::closed(Stream::Stderr);
        if !self.shares_output {
            // Only a command that has our input has its output passed on.
            let reader = stand_in.filter(|_| command.input == Input::Inherit);
            let out = stdout.open(reader)?;
            let err = if command.merge_streams { out.try_clone()? } else { stderr.open(reader)? };
            prepared.stdout(out).stderr(err);
        }
        // Only the terminal's own group may read from it.
        if stand_in.is_none() && command.input != Input::Inherit {
            prepared.process_group(0);
        }
        mark.put_on(prepared.as_std_mut());
        signals::keep_ignored(prepared.as_std_mut());
        let spawned = prepared.spawn();
        // It holds the pipes' other ends.
        drop(prepared);
        let mut leader = spawned?;

        let pid = leader.id().ok_or_else(|| io::Error::other("it has no id"))?;
        let tree = self.answer_for(pid, mark);
        let feed = match (&command.input, leader.stdin.take()) {
            (Input::Bytes(bytes), Some(stdin)) => Some(Feed { stdin, rest: bytes.clone().into() }),
            _ => None,
        };
        let stand_in = stand_in.cloned();
        Ok(LocalChild {
            leader,
            tree,
            pipes: [stdout, stderr],
            feed,
            stand_in,
            phase: Phase::Running,
        })
    }

    fn answer_for(&self, pid: u32, mark: Mark) -> Arc<Tree> {
        let leader = Pid::from_raw(pid.cast_signed());
        let identity = table::one(leader).map(|entry| entry.identity);
        let guardian = self.guardian.clone();
        guardian.iter().for_each(|guardian| guardian.guard(mark, identity));
        let when_over = move || guardian.iter().for_each(|guardian| guardian.forget(mark));
        let tree = Tree::new(leader, Family::new(identity, Some(mark)), self.grace, when_over);
        self.trees.live().push(tree.clone());
        tree
    }
}

impl Default for LocalProcess {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for LocalProcess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalProcess").field("shell", &self.shell).finish_non_exhaustive()
    }
}

#[async_trait]
impl Process for LocalProcess {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        Ok(Box::new(self.start(command, None)?))
    }
}
