//! Adds only the lookout and the gate to a loop that has an executor of its own.

use std::process::Stdio;

use lookout_core::host_core::{Child, Process, ProcessEvent, real::SystemClock};
use lookout_core::{BuiltIn, Command, Exit, Host, SpawnError, Stream, async_trait};
use sentinel_core::{Check, Status};
use tokio::io::AsyncReadExt;

/// What the "agent" runs in each turn before it says that it is done.
const TURNS: [&str; 2] = [
    r#"for n in $(seq 120); do echo "test_$n ... ERROR: connection refused"; sleep 0.5; done"#,
    "echo 42 > answer.txt",
];

/// Runs commands with `sh`; yours might use a container or another machine.
struct Executor;
struct Job(tokio::process::Child);

#[async_trait]
impl Process for Executor {
    async fn spawn(&self, command: &Command) -> Result<Box<dyn Child>, SpawnError> {
        let mut sh = tokio::process::Command::new("sh");
        sh.args(["-c", &format!("exec 2>&1; {command}")]).envs(command.env.clone());
        sh.current_dir(command.cwd.as_deref().unwrap_or(".".as_ref()));
        let child = sh.stdin(Stdio::null()).stdout(Stdio::piped()).process_group(0).spawn();
        let child = child.map_err(|source| SpawnError::Failed { program: "sh".into(), source })?;
        Ok(Box::new(Job(child)))
    }
}

#[async_trait]
impl Child for Job {
    async fn next(&mut self) -> ProcessEvent {
        let mut bytes = Vec::with_capacity(8192);
        if let Some(output) = &mut self.0.stdout
            && let Ok(1..) = output.read_buf(&mut bytes).await
        {
            return ProcessEvent::Output(Stream::Stdout, bytes);
        }
        let code = self.0.wait().await.ok().and_then(|status| status.code());
        ProcessEvent::Exit(code.map_or(Exit::Unknown, Exit::Code))
    }

    fn stop(&mut self) {
        if let Some(group) = self.0.id() {
            let kill = format!("kill -s KILL -- -{group}");
            let _ = std::process::Command::new("sh").args(["-c", &kill]).output();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (host, project) = (Host::new(SystemClock::new(), Executor), tempfile::tempdir()?);
    let (lookout, gate) = (lookout_core::Config::default(), sentinel_core::Config::default());
    let check = Check::new("answer", "grep -qs 42 answer.txt || { echo 'FAIL: no 42'; exit 1; }");

    for turn in TURNS {
        let command = Command::shell(turn).cwd(project.path());
        let ran = lookout_core::run(&host, &BuiltIn, &command, &lookout, async |_| {}).await?;
        println!("Tool result: {ran}\n");

        let checked = sentinel_core::run(&host, project.path(), vec![check.clone()], &gate).await;
        if checked.status != Status::Failed {
            println!("Finished: {checked}");
            break;
        }
        println!("Sent back: {checked}\n");
    }
    Ok(())
}
