//! A harness in miniature: an "agent" breaks a script and says that it is done, is sent back, and
//! mends it. Then the user rewinds the whole prompt.

use std::fs;

use sentinel_core::checkpoint::Rewind;
use sentinel_core::{Check, Config, Decision, Disk, Event, Host, Project, Session, Writes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let script = folder.path().join("greet.sh");
    fs::write(&script, "echo hello\n")?;

    let disk = Disk::new(Project::open(&folder, &state)?, "example", Default::default());
    let (session, driver) = Session::new(&Host::real(), disk, |event| {
        if let Event::Notice(_, text) = event {
            println!("To the user: {text}\n");
        }
    });
    tokio::spawn(driver);
    // Left alone, this detects the checks of a Node, Cargo, Go or Python project.
    let mut config = Config::default();
    config.before_done = Some(vec![Check::new("runs", "sh greet.sh")]);
    session.configure(config);

    session.prompt("Greet the world");
    for attempt in ["echo 'hello, world\n", "echo 'hello, world'\n"] {
        session.before_tool("call", Writes::File(script.clone())).await;
        fs::write(&script, attempt)?;
        session.after_tool("call", true).await;

        let stop = session.stopped(false).await;
        match (stop.decision, stop.message) {
            (Decision::SendBack { .. }, Some(message)) => {
                println!("To the agent: {}\n", message.text)
            }
            _ => break,
        }
    }
    session.settled().await;

    if let Some(report) = session.rewind(Rewind::newest()).await? {
        println!("{report}\nThe script is again: {}", fs::read_to_string(&script)?);
    }
    session.shutdown().await;
    Ok(())
}
