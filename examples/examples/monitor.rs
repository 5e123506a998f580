//! Waits until a queue is not just empty for a moment, but stays empty.

use monitor_core::{Config, Field, Host, Matcher, Shell, Spec};
use serde_json::json;

/// The queue is empty on the first look, has a job on the second, and is empty from then on.
const QUEUE: &str = r#"echo >> looks; echo "{\"waiting\": $(( $(wc -l < looks) == 2 ))}""#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (host, folder) = (Host::real(), tempfile::tempdir()?);
    std::env::set_current_dir(&folder)?;

    let empty = Matcher::fields(Field::new("waiting")?.equals(0));
    let mut spec = Spec::new("bash", json!({"command": QUEUE}), empty);
    spec.options.interval = std::time::Duration::from_secs(2);
    spec.options.consecutive_matches = 2;

    let outcome = monitor_core::run(&host, &Shell::new(&host), spec, &Config::default()).await?;
    let progress = outcome.progress;
    println!(
        "{} after {} queries and {} flap: {}",
        outcome.status, progress.attempts, progress.flaps, outcome.reason
    );
    Ok(())
}
