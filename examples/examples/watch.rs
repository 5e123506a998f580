//! Waits for a service to say that it is ready, then polls for the file that it writes.

use std::time::Duration;

use watch_core::{Command, Config, Field, Host, Poll, Spec};

const SERVICE: &str =
    r#"sleep 1; echo "Listening on :3000"; sleep 1; echo '{"rows": 42}' > export.json; sleep 600"#;
const PATIENCE: Duration = Duration::from_secs(30);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (host, config, folder) = (Host::real(), Config::default(), tempfile::tempdir()?);

    // The service outlives its watch, and ends when `service` is dropped.
    let mut service = host.spawn(&Command::shell(SERVICE).cwd(folder.path())).await?;
    let ready =
        Spec::new("the service listens", Field::new("line")?.contains("Listening"), PATIENCE)
            .failure(Field::new("stream")?.equals("stderr"));
    println!("{}", watch_core::follow(&host, ready, &mut *service, &config).await?);

    let exported =
        Spec::new("the export has rows", Field::new("json.rows")?.greater_than(0), PATIENCE);
    let poll = Poll::new(Command::shell("cat export.json").cwd(folder.path()))
        .every(Duration::from_secs(2));
    let outcome = watch_core::run(&host, exported, poll, &config).await?;
    println!("{outcome}\n{}", outcome.observation["json"]);
    Ok(())
}
