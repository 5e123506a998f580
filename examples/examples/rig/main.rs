//! All five engines in an agent built on rig: `cargo run --features rig --example rig`.

mod agent;

use std::sync::atomic::{AtomicU64, Ordering};

use rig_agent::AgentBuilder;
use rig_agent::tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput};
use supervisor_core::{Call, Deck, Host, Next, Roles, Settings, ToolSpec, observe_core};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (project, state) = (agent::enter_project()?, tempfile::tempdir()?);
    let (deck, driver) = Deck::builder(Host::real(), project.path(), Settings::from_env())
        .roles(Roles::new().shell("run_command", "cmd").write("save_file", "file"))
        .state(state.path())
        .build();
    tokio::spawn(driver);

    let tools = agent::tools().into_iter().chain(deck.tools()).map(|it| supervised(&deck, it));
    let agent = AgentBuilder::new(agent::model())
        .preamble(deck.prompt(agent::PROMPT).await.to_string())
        .dynamic_tools(tools.collect::<Result<_>>()?)
        .default_max_turns(20)
        .build();
    let (mut message, mut history) = (agent::PROMPT.to_owned(), Vec::new());
    let report = loop {
        println!("[to the agent] {message}");
        agent.chat(message, &mut history).await?;
        message = match deck.stop().await {
            Next::Continue(failure) => failure,
            Next::Waiting(wait) => wait.await,
            Next::Done(report) => break report,
        };
    };
    report.run.inspect(|run| println!("\n{}", observe_core::report::trace(run)));
    deck.shutdown().await;
    Ok(())
}

fn supervised(deck: &Deck, spec: ToolSpec) -> Result<DynamicTool> {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let (deck, name) = (deck.clone(), spec.name.clone());
    Ok(DynamicTool::new(spec.name.try_into()?, spec.description, spec.parameters, move |args| {
        let id = CALLS.fetch_add(1, Ordering::Relaxed).to_string();
        let (deck, call) = (deck.clone(), Call::new(id, &name, args));
        Box::pin(async move {
            let result = match call.tool.as_str() {
                "run_command" => deck.tool(&call, deck.shell(&call)).await,
                _ => deck.tool(&call, agent::save_file(&call.args)).await,
            };
            let error = |text| ToolExecutionError::new(ToolErrorKind::Other, text);
            result.map(ToolOutput::text).map_err(error)
        })
    }))
}
