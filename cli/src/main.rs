//! The `deckwatch` command line. It holds no logic of its own: each command calls an engine.

mod agents;
mod closed_output;
mod failure;
mod foreground;
mod live_line;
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
    #[command(flatten)]
    Agents(agents::Command),
    /// Serve the Pi extension on standard input and output
    #[command(hide = true)]
    Sidecar,
    /// Kill the commands of a deckwatch that was killed
    #[command(hide = true, name = runtime::UNDERTAKER)]
    Undertaker { commands: Vec<String> },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    if agents::hook::answer_if_asked() {
        return ExitCode::SUCCESS;
    }
    let status = match Cli::try_parse() {
        Ok(cli) => run(cli.command).unwrap_or_else(failure::Failure::report),
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            output::check(output::stdout().and_then(|_| help.print()));
            ExitCode::SUCCESS
        }
    };
    if status == ExitCode::SUCCESS && output::was_lost() {
        failure::BAD_INPUT.into()
    } else {
        status
    }
}

fn run(command: Command) -> failure::Result {
    match command {
        Command::Lookout(command) => command.run(),
        Command::Redact => redact::run(),
        Command::Watch(command) => command.run(),
        Command::Monitor(command) => command.run(),
        Command::Sentinel(command) => command.run(),
        Command::Observe(command) => command.run(),
        Command::Agents(command) => command.run(),
        Command::Sidecar => pi_adapter::serve(runtime::local_process())
            .map(|()| ExitCode::SUCCESS)
            .map_err(Into::into),
        Command::Undertaker { commands } => {
            host_core::real::kill_abandoned(&commands)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> failure::Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "deckwatch", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end());
    Ok(ExitCode::SUCCESS)
}
