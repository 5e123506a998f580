//! Records an "agent" that changes a script after its check has passed, and reviews the run.

use std::process::Command;
use std::time::SystemTime;

use observe_core::{ChangeTracker, Config, Correlator, Event, Lesson, Store, report};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(project.path().join("test.sh"), "sh greet.sh")?;
    let mut correlator =
        Correlator::new("example", project.path().to_string_lossy(), Config::default());
    let mut tracker = ChangeTracker::new(project.path());
    let mut record = |event| correlator.record(SystemTime::now(), event);

    record(Event::Prompt("Add a greeting".into()));
    for (id, command) in
        [("1", "echo 'echo hi' > greet.sh"), ("2", "sh test.sh"), ("3", "echo exit >> greet.sh")]
    {
        record(Event::call(id, "bash", json!({ "command": command })));
        tracker.before(id);
        let output = Command::new("sh").args(["-c", command]).current_dir(&project).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        record(Event::result(id, if output.status.success() { Ok(&text) } else { Err(&text) }));
        tracker.after(id).into_iter().for_each(&mut record);
    }

    let run = correlator.settle(SystemTime::now()).ok_or("nothing was recorded")?;
    Store::new(state.path()).append(&run)?;
    println!("{}\n\n{}", report::trace(&run), report::review(&run, &Lesson::of(&run, [])));
    Ok(())
}
