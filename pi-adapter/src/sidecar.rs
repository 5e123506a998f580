//! The protocol loop. It only reads lines and starts tasks, so no engine can hold it up.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::mpsc::{self};
use std::thread;
use std::time::Duration;

use host_core::Host;
use host_core::real::{Family, LocalProbes, LocalProcess, SystemClock};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{Receiver, channel};
use tokio::task::{AbortHandle, LocalSet, spawn_local};

use crate::pi::Pi;
use crate::protocol::{FromSidecar, ToSidecar, VERSION};
use crate::session::Session;

const MAX_LINE_BYTES: u64 = 8 * 1024 * 1024;
const QUEUED_LINES: usize = 64;
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

/// Serves one Pi session on standard input and output. When the input ends, for whatever reason,
/// it ends every command that it has started with `process`, and returns.
pub fn serve(process: LocalProcess) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (out, outgoing) = mpsc::channel();
    let (incoming, lines) = channel(QUEUED_LINES);
    thread::spawn(move || read_lines(|line| incoming.blocking_send(line).is_ok()));
    thread::spawn(move || write_lines(&outgoing));
    let result = LocalSet::new().block_on(&runtime, session(lines, Pi::new(out), process));
    runtime.shutdown_background();
    result
}

/// A line that is too long or malformed is passed over; if it has an id, it is refused.
fn read_lines(mut deliver: impl FnMut(Result<ToSidecar, FromSidecar>) -> bool) -> io::Result<()> {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    loop {
        line.clear();
        if input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let message = match serde_json::from_slice(&line) {
            Ok(message) => Ok(message),
            Err(error) => match request_id(&line) {
                Some(id) => Err(FromSidecar::Failure {
                    id,
                    message: format!("Deckwatch cannot read this request: {error}"),
                }),
                None => continue,
            },
        };
        if !deliver(message) {
            return Ok(());
        }
    }
}

fn request_id(line: &[u8]) -> Option<u32> {
    let rest = line.strip_prefix(br#"{"type":"request","id":"#)?;
    str::from_utf8(rest.split(|&byte| byte == b',').next()?).ok()?.parse().ok()
}

fn write_lines(outgoing: &mpsc::Receiver<FromSidecar>) -> io::Result<()> {
    let mut output = io::stdout().lock();
    outgoing.iter().try_for_each(|message| {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        output.write_all(&line)
    })
}

async fn session(
    mut lines: Receiver<Result<ToSidecar, FromSidecar>>,
    pi: Pi,
    mut process: LocalProcess,
) -> io::Result<()> {
    let (mut terminated, mut hung_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let Some(Ok(ToSidecar::Hello { version: VERSION, session })) = lines.recv().await else {
        return Err(io::Error::other(format!(
            "expected the hello of protocol {VERSION}, from Deckwatch's Pi extension"
        )));
    };
    if let Some(shell) = &session.shell_path {
        process = process.shell(shell);
    }
    if let Some(prefix) = &session.command_prefix {
        process = process.prefix(prefix);
    }
    let session = Rc::new(Session::start(
        pi.clone(),
        Host::new(SystemClock::new(), process.clone()).with_probes(LocalProbes::new()),
        &session,
    ));

    let tasks: Rc<RefCell<HashMap<u32, AbortHandle>>> = Rc::default();
    let mut commands_of_pi = HashMap::new();
    loop {
        let line = tokio::select! {
            line = lines.recv() => line,
            _ = terminated.recv() => None,
            _ = hung_up.recv() => None,
        };
        match line {
            None => break,
            Some(Err(refusal)) => pi.send(refusal),
            Some(Ok(ToSidecar::Ping)) => pi.send(FromSidecar::Pong),
            Some(Ok(ToSidecar::Hello { .. })) => {}
            Some(Ok(ToSidecar::Reply { id, value })) => pi.answered(id, value),
            Some(Ok(ToSidecar::Cancel { id })) => {
                tasks.borrow_mut().remove(&id).iter().for_each(AbortHandle::abort)
            }
            Some(Ok(ToSidecar::Started { pid, variable })) => {
                drop(commands_of_pi.insert(pid, variable))
            }
            Some(Ok(ToSidecar::Exited { pid })) => drop(commands_of_pi.remove(&pid)),
            Some(Ok(ToSidecar::Request { id, request })) => {
                let (session, running) = (session.clone(), tasks.clone());
                let task = spawn_local(async move {
                    let value = session.answer(request).await;
                    if let Some(id) = id {
                        running.borrow_mut().remove(&id);
                        session.pi.send(FromSidecar::Reply { id, value });
                    }
                });
                tasks.borrow_mut().extend(id.map(|id| (id, task.abort_handle())));
                // Lets the task begin before the next line is read, which keeps the queue bounded.
                tokio::task::yield_now().await;
            }
        }
    }

    tasks.take().values().for_each(AbortHandle::abort);
    for (pid, variable) in commands_of_pi {
        Family::find(Some(pid), variable).kill();
    }
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, session.shutdown()).await;
    process.stop_all().await;
    Ok(())
}
