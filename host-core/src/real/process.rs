use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use rustix::process::{Pid, Signal};
use tokio::net::unix::pipe::Receiver;

use super::child::{Feed, LocalChild, Phase, Pipe};
use super::group::Group;
use super::terminal::Terminal;
use crate::{Child, Command, Input, Process, Program, SpawnError, Stream};

const DEFAULT_GRACE: Duration = Duration::from_secs(3);

pub(super) type Observer = Arc<dyn Fn(GroupEvent) + Send + Sync>;

/// A change in the process groups that a [`LocalProcess`] answers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupEvent {
    /// The group with this id exists.
    Started(u32),
    /// It is gone, or was released.
    Ended(u32),
}

/// Starts each command on this machine, in a process group of its own.
///
/// Clones share their groups. Dropping the last clone waits for those that are being ended, so
/// that a program which returns from `main` leaves nothing behind.
#[derive(Clone)]
pub struct LocalProcess {
    shell: PathBuf,
    prefix: Option<String>,
    grace: Duration,
    observer: Option<Observer>,
    groups: Arc<Groups>,
}

#[derive(Default)]
struct Groups(Mutex<Vec<Arc<Group>>>);

impl Groups {
    fn live(&self) -> MutexGuard<'_, Vec<Arc<Group>>> {
        let mut groups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        groups.retain(|group| !group.is_over());
        groups
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        self.live()
            .iter()
            .filter(|group| group.is_ending())
            .for_each(|group| group.block_until_over());
    }
}

impl LocalProcess {
    /// Scripts run in `bash`, or `sh` where there is none; SIGKILL follows SIGTERM after 3 s.
    pub fn new() -> Self {
        let bash = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"]
            .into_iter()
            .find(|at| Path::new(at).exists());
        let shell = bash.unwrap_or("/bin/sh").into();
        Self { shell, prefix: None, grace: DEFAULT_GRACE, observer: None, groups: Arc::default() }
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

    /// Reports groups, from any thread, to a supervisor that can end them if this program is killed.
    #[must_use]
    pub fn on_group(mut self, observer: impl Fn(GroupEvent) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Passes on a Ctrl+C: SIGINT to every group, which is ended if it outlasts the grace period.
    pub fn interrupt_all(&self) {
        for group in self.groups.live().iter() {
            group.end_after_interrupt();
            group.signal(Signal::INT);
        }
    }

    /// Ends every group, and resolves when they are gone.
    pub async fn stop_all(&self) {
        let groups = self.groups.live().clone();
        groups.iter().for_each(Group::end);
        for group in groups {
            group.over().await;
        }
    }

    fn prepare(&self, command: &Command) -> tokio::process::Command {
        let (program, args) = match (&command.program, &self.prefix) {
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

    fn start(
        &self,
        command: &Command,
        mut prepared: tokio::process::Command,
    ) -> io::Result<LocalChild> {
        let (stdout, stdout_writer) = pipe()?;
        let (stderr, stderr_writer) = if command.merge_streams {
            (None, stdout_writer.try_clone()?)
        } else {
            pipe().map(|(receiver, writer)| (Some(receiver), writer))?
        };
        let terminal = if command.input == Input::Inherit { Terminal::open() } else { None };
        let joined = terminal.as_ref().map(Terminal::group);
        let mut leader = prepared
            .stdout(stdout_writer)
            .stderr(stderr_writer)
            .process_group(Pid::as_raw(joined))
            .spawn()?;

        let pid = leader.id();
        let id = joined.or_else(|| Pid::from_raw(pid?.try_into().ok()?));
        let group = Group::new(
            id.ok_or_else(|| io::Error::other("it has no id"))?,
            self.grace,
            self.observer.clone(),
        );
        self.groups.live().push(group.clone());
        let feed = match (&command.input, leader.stdin.take()) {
            (Input::Bytes(bytes), Some(stdin)) => Some(Feed { stdin, rest: bytes.clone().into() }),
            _ => None,
        };
        let pipes = [Pipe::new(Stream::Stdout, Some(stdout)), Pipe::new(Stream::Stderr, stderr)];
        Ok(LocalChild { leader, pid, group, pipes, feed, terminal, phase: Phase::Running })
    }
}

fn pipe() -> io::Result<(Receiver, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    Ok((Receiver::from_owned_fd(reader.into())?, writer))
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
        if let Some(cwd) = command.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(SpawnError::NoSuchFolder(cwd.clone()));
        }
        let prepared = self.prepare(command);
        let program = prepared.as_std().get_program().to_string_lossy().into_owned();
        match self.start(command, prepared) {
            Ok(child) => Ok(Box::new(child)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(SpawnError::NotFound(program))
            }
            Err(source) => Err(SpawnError::Failed { program, source }),
        }
    }
}
