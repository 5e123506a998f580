//! Drives a pure core with the standard library alone: waits for a real process to say that it is
//! ready.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use watch_core::{Config, Exit, Field, Source, Spec, Step, Stream, Time, Watch};

const SERVICE: &str = "echo Starting; sleep 1; echo Listening on :3000; exec sleep 600";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A core has no clock: any origin will do.
    let origin = Instant::now();
    let now = || Time::from(origin.elapsed());

    let listens = Field::new("line")?.contains("Listening");
    let spec = Spec::new("the service listens", listens, Duration::from_secs(30));
    let mut watch = Watch::new(now(), spec, Source::Process, &Config::default())?;

    let mut service = Command::new("sh").args(["-c", SERVICE]).stdout(Stdio::piped()).spawn()?;
    let output = BufReader::new(service.stdout.take().ok_or("no pipe")?);
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));

    let outcome = loop {
        match watch.step(now()) {
            Step::Done(outcome) => break outcome,
            Step::Wait(deadline) => match lines.recv_timeout(deadline.since(now())) {
                Ok(line) => watch.line(now(), Stream::Stdout, &line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let exit = service.wait()?.code().map_or(Exit::Unknown, Exit::Code);
                    watch.exit(now(), exit);
                }
            },
            other => unreachable!("only a poll asks for {other:?}"),
        }
    };
    println!("{outcome}\n{}", outcome.tail);
    service.kill()?;
    service.wait()?;
    Ok(())
}
