use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

/// What to start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Program {
    /// A script for the host's shell.
    Shell(String),
    /// A program and its arguments, with no shell in between.
    Exec(OsString, Vec<OsString>),
}

/// What a process reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// Nothing: a read ends at once.
    #[default]
    Closed,
    /// The host's own standard input. The process shares the host's terminal.
    Inherit,
    /// These bytes, then the end.
    Bytes(Vec<u8>),
}

/// A process to start. The fields are public for implementers of [`Process`](crate::Process).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// What to start.
    pub program: Program,
    /// The working folder, as the executor understands paths; its own if absent.
    pub cwd: Option<PathBuf>,
    /// Variables to add.
    pub env: Vec<(String, String)>,
    /// Those of the executor's variables that are not passed on.
    pub unset: Vec<String>,
    /// Whether the executor's own variables are passed on.
    pub inherit_env: bool,
    /// What it reads.
    pub input: Input,
    /// Whether both streams share one pipe, which keeps their exact order. All output then
    /// arrives as [`Stream::Stdout`](crate::Stream::Stdout).
    pub merge_streams: bool,
    /// Whether a script should stay out of the list of processes, where it would find itself.
    pub unlisted: bool,
    /// A private folder in which it must be able to write, for an executor that confines it.
    pub scratch: Option<PathBuf>,
}

impl Command {
    /// Runs `script` in the host's shell.
    pub fn shell(script: impl Into<String>) -> Self {
        Self::new(Program::Shell(script.into()))
    }

    /// The program and its arguments without any quoting, or the script as one word.
    pub fn words(&self) -> Vec<std::borrow::Cow<'_, str>> {
        match &self.program {
            Program::Shell(script) => vec![script.into()],
            Program::Exec(program, args) => {
                std::iter::once(program).chain(args).map(|word| word.to_string_lossy()).collect()
            }
        }
    }

    /// Runs `program` directly.
    pub fn exec<A: Into<OsString>>(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = A>,
    ) -> Self {
        Self::new(Program::Exec(program.into(), args.into_iter().map(Into::into).collect()))
    }

    fn new(program: Program) -> Self {
        Self {
            program,
            cwd: None,
            env: Vec::new(),
            unset: Vec::new(),
            inherit_env: true,
            input: Input::Closed,
            merge_streams: false,
            unlisted: false,
            scratch: None,
        }
    }

    /// Sets the working folder.
    #[must_use]
    pub fn cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        self.cwd = Some(cwd.into());
        self
    }

    /// Adds a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Passes on only the variables added with [`env`](Self::env).
    #[must_use]
    pub fn clear_env(mut self) -> Self {
        self.inherit_env = false;
        self
    }

    /// Sets what the process reads.
    #[must_use]
    pub fn input(mut self, input: Input) -> Self {
        self.input = input;
        self
    }

    /// Sends both streams through one pipe.
    #[must_use]
    pub fn merge_streams(mut self) -> Self {
        self.merge_streams = true;
        self
    }

    /// Keeps a script out of its shell's arguments, which `pgrep -f` and `ps` read.
    #[must_use]
    pub fn unlisted(mut self) -> Self {
        self.unlisted = true;
        self
    }
}

/// The command as one would type it.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.program {
            Program::Shell(script) => f.write_str(script),
            Program::Exec(program, args) => {
                f.write_str(&quoted(&program.to_string_lossy()))?;
                args.iter().try_for_each(|arg| write!(f, " {}", quoted(&arg.to_string_lossy())))
            }
        }
    }
}

fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
