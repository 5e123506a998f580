//! The protocol loop. It only reads lines and starts tasks, so no engine can hold it up.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use host_core::Host;
use host_core::real::{Family, LocalProcess, SystemClock};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{Receiver, channel};
use tokio::task::{AbortHandle, LocalSet, spawn_local};

use crate::context::Context;
use crate::engines::{self, Engines};
use crate::protocol::{FromSidecar, Session, ToSidecar, VERSION};

const MAX_LINE_BYTES: u64 = 8 * 1024 * 1024;
const QUEUED_LINES: usize = 64;
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);
/// Pi's tools that change nothing. No engine has a say in them, so Pi does not wait for us.
const PASSIVE_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];

/// Serves one Pi session on standard input and output. When the input ends, for whatever reason,
/// it ends every process that it started and returns.
pub fn serve() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (out, outgoing) = mpsc::channel();
    let (incoming, lines) = channel(QUEUED_LINES);
    thread::spawn(move || read_lines(|line| incoming.blocking_send(line).is_ok()));
    thread::spawn(move || write_lines(&outgoing));
    let result = LocalSet::new().block_on(&runtime, session(lines, out));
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
    out: Sender<FromSidecar>,
) -> io::Result<()> {
    let (mut terminated, mut hung_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let Some(Ok(ToSidecar::Hello { version: VERSION, session, taken })) = lines.recv().await else {
        return Err(io::Error::other(format!(
            "expected the hello of protocol {VERSION}, from Deckwatch's Pi extension"
        )));
    };
    let process = local_process(&session);
    let context =
        Rc::new(Context::new(session, Host::new(SystemClock::new(), process.clone()), out));
    let (engines, descriptions) = Engines::start(context.clone(), engines::all(), &taken);
    context.send(FromSidecar::Ready {
        version: VERSION,
        engines: descriptions,
        passive_tools: PASSIVE_TOOLS.map(Into::into).into(),
    });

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
            Some(Err(refusal)) => context.send(refusal),
            Some(Ok(ToSidecar::Ping)) => context.send(FromSidecar::Pong),
            Some(Ok(ToSidecar::Hello { .. })) => {}
            Some(Ok(ToSidecar::Reply { id, value })) => context.answered(id, value),
            Some(Ok(ToSidecar::Cancel { id })) => {
                tasks.borrow_mut().remove(&id).iter().for_each(AbortHandle::abort)
            }
            Some(Ok(ToSidecar::Started { pid, variable })) => {
                drop(commands_of_pi.insert(pid, variable))
            }
            Some(Ok(ToSidecar::Exited { pid })) => drop(commands_of_pi.remove(&pid)),
            Some(Ok(ToSidecar::Request { id, request })) => {
                let (engines, running) = (engines.clone(), tasks.clone());
                let task = spawn_local(async move {
                    let answer = engines.answer(request).await;
                    if let Some(id) = id {
                        running.borrow_mut().remove(&id);
                        engines.context.send(match answer {
                            Ok(value) => FromSidecar::Reply { id, value },
                            Err(message) => FromSidecar::Failure { id, message },
                        });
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
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, engines.shutdown()).await;
    process.stop_all().await;
    // The bindings and the context hold each other; this lets the bindings clean up on drop.
    drop((context.bindings.take(), context.lookout.take()));
    Ok(())
}

fn local_process(session: &Session) -> LocalProcess {
    let mut process = crate::local_process();
    if let Some(shell) = &session.shell_path {
        process = process.shell(shell);
    }
    if let Some(prefix) = &session.command_prefix {
        process = process.prefix(prefix);
    }
    process
}
