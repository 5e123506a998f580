//! Runs a minute-long suite whose database is down, and stops it after ten seconds.

use std::io::Write;

use lookout_core::{BuiltIn, Command, Config, Event, Host, Outcome};

const SUITE: &str =
    r#"for n in $(seq 120); do echo "test_$n ... ERROR: connection refused"; sleep 0.5; done"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut config = Config::default();
    config.purpose = Some("Run the tests".into());

    let show = |event| {
        if let Event::Output(_, bytes) = event {
            let _ = std::io::stdout().write_all(&bytes);
        }
        async {}
    };
    match lookout_core::run(&Host::real(), &BuiltIn, &Command::shell(SUITE), &config, show).await? {
        Outcome::Stopped(notice) => println!("\n{notice}"),
        other => println!("It was not stopped: {other:?}"),
    }
    Ok(())
}
