//! A complete agent loop with all five engines.
//!
//! It works in a temporary demo project, with a scripted model. For a real one, set `HARNESS_URL`
//! to an OpenAI-compatible base such as `http://localhost:8080/v1`, `HARNESS_MODEL` and, if needed,
//! `HARNESS_KEY`; an argument replaces the prompt. The model's commands run unconfined, as you.

mod demo;
mod model;

use std::path::Path;

use model::Model;
use serde_json::{Value, json};
use supervisor_core::{
    Call, Deck, Host, Next, Settings, ToolSpec, Update, lookout_core, observe_core,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_REPLIES: usize = 50;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let prompt = std::env::args().nth(1).unwrap_or_else(|| demo::PROMPT.into());
    let (project, state) = (demo::project()?, tempfile::tempdir()?);
    let (deck, driver) = Deck::builder(Host::real(), project.path(), Settings::from_env())
        .state(state.path())
        .harness(|update| {
            if let Update::Notice(_, text) = update {
                println!("[to the user] {text}");
            }
        })
        .build();
    tokio::spawn(driver);

    let worked = work(&deck, Model::from_env()?, project.path(), &prompt).await;
    deck.shutdown().await;
    worked
}

/// Follows one prompt until the agent is done, with nothing to wait for and nothing to mend.
async fn work(deck: &Deck, mut model: Model, project: &Path, prompt: &str) -> Result<()> {
    let rules = deck.prompt(prompt).await.to_string();
    let mut messages = vec![json!({"role": "system", "content": rules}), from_user(prompt)];
    let tools = [own_tools(), deck.tools()].concat();
    for _ in 0..MAX_REPLIES {
        let (message, calls) = model.reply(&messages, &tools).await?;
        message["content"].as_str().inspect(|text| println!("[agent] {text}"));
        messages.push(message);
        for call in &calls {
            println!("[call] {} {}", call.tool, call.args);
            let (Ok(text) | Err(text)) = deck.tool(call, run(deck, project, call)).await;
            println!("[result] {text}");
            messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
        }
        if calls.is_empty() {
            match deck.stop().await {
                Next::Continue(failure) => messages.push(from_user(&failure)),
                Next::Waiting(wait) => messages.push(from_user(&wait.await)),
                Next::Done(report) => {
                    report.run.inspect(|run| println!("\n{}", observe_core::report::trace(run)));
                    return Ok(());
                }
            }
        }
    }
    Err(format!("the agent was not done after {MAX_REPLIES} replies").into())
}

fn from_user(text: &str) -> Value {
    println!("[to the agent] {text}");
    json!({"role": "user", "content": text})
}

/// Their names and arguments are those of the default `Roles`.
fn own_tools() -> Vec<ToolSpec> {
    let text = json!({"type": "string"});
    let bash = json!({"type": "object", "properties": {"command": text}, "required": ["command"]});
    let write = json!({
        "type": "object",
        "properties": {"path": text, "content": text},
        "required": ["path", "content"],
    });
    vec![
        lookout_core::tools::extend(ToolSpec::new("bash", "Run a shell command.", bash)),
        ToolSpec::new("write", "Write a whole file.", write),
    ]
}

async fn run(deck: &Deck, project: &Path, call: &Call) -> Result<String> {
    let text = |name: &str| call.args[name].as_str().ok_or(format!("{name}: expected text"));
    match call.tool.as_str() {
        "bash" => Ok(deck.shell(call).await?),
        "write" => {
            std::fs::write(project.join(text("path")?), text("content")?)?;
            Ok("Written.".into())
        }
        other => Err(format!("there is no tool {other}").into()),
    }
}
