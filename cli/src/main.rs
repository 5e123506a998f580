//! The `deckwatch` command line. It holds no logic of its own: each command calls an engine.

mod failure;
mod foreground;
mod lookout;
mod monitor;
mod observe;
mod output;
mod redact;
mod runtime;
mod sentinel;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Reading sessions makes many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Supervises a coding agent: stops stuck commands, waits, verifies, rewinds and reviews.
#[derive(Debug, Parser)]
#[command(name = "deckwatch", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Lookout(lookout::Command),
    /// Copy standard input to standard output without its secrets
    Redact,
    #[command(flatten)]
    Watch(watch::Command),
    #[command(flatten)]
    Monitor(monitor::Command),
    #[command(flatten)]
    Sentinel(sentinel::Command),
    #[command(flatten)]
    Observe(observe::Command),
    /// Serve the Pi extension on standard input and output
    #[command(hide = true)]
    Sidecar,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Lookout(command) => command.run(),
        Command::Redact => redact::run(),
        Command::Watch(command) => command.run(),
        Command::Monitor(command) => command.run(),
        Command::Sentinel(command) => command.run(),
        Command::Observe(command) => command.run(),
        Command::Sidecar => pi_adapter::serve().map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(failure::Failure::report)
}

fn completions(shell: clap_complete::Shell) -> failure::Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "deckwatch", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end());
    Ok(ExitCode::SUCCESS)
}
