//! The model: an OpenAI-compatible endpoint, or the demo's script.

use std::env;
use std::time::Duration;

use host_core::real::HttpClient;
use host_core::{Host, Http, Request, ToolSpec};
use serde_json::{Value, json};
use supervisor_core::Call;

use crate::{Result, demo};

const PATIENCE: Duration = Duration::from_secs(600);

pub enum Model {
    Scripted(std::vec::IntoIter<Value>),
    Remote { http: HttpClient, url: String, name: String, key: Option<String> },
}

impl Model {
    pub fn from_env() -> Result<Self> {
        let Ok(base) = env::var("HARNESS_URL") else {
            return Ok(Self::Scripted(script().into_iter()));
        };
        Ok(Self::Remote {
            http: HttpClient::new(),
            url: format!("{}/chat/completions", base.trim_end_matches('/')),
            name: env::var("HARNESS_MODEL").or(Err("HARNESS_URL needs HARNESS_MODEL"))?,
            key: env::var("HARNESS_KEY").ok(),
        })
    }

    /// The assistant's next message, and the tool calls in it.
    pub async fn reply(
        &mut self,
        messages: &[Value],
        tools: &[ToolSpec],
    ) -> Result<(Value, Vec<Call>)> {
        let message = match self {
            Self::Scripted(script) => script.next().ok_or("the script has run out")?,
            Self::Remote { http, url, name, key } => {
                let tools: Value = tools.iter().map(function).collect();
                let body = json!({"model": name, "messages": messages, "tools": tools});
                let mut request = Request::post(&*url, body.to_string())
                    .header("content-type", "application/json");
                if let Some(key) = key {
                    request = request.header("authorization", format!("Bearer {key}"));
                }
                let host = Host::real();
                let response = host.until(host.now() + PATIENCE, http.send(request)).await;
                let response = response.ok_or("the model did not answer in time")??;
                let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
                let message = body.pointer("/choices/0/message").cloned();
                message.ok_or(format!("HTTP {} with no message: {body}", response.status))?
            }
        };
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(call).collect();
        Ok((message, calls))
    }
}

fn function(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    let function = json!({"name": name, "description": description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

/// Arguments that are not JSON stay text, which the tool then refuses in words for the model.
fn call(json: &Value) -> Call {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let args = text(&json["function"]["arguments"]);
    let args = serde_json::from_str(&args).unwrap_or(Value::String(args));
    Call::new(text(&json["id"]), text(&json["function"]["name"]), args)
}

fn script() -> Vec<Value> {
    let shell = |command: &str| ("bash", json!({"command": command}));
    let write = |path: &str, content: &str| ("write", json!({"path": path, "content": content}));
    let message = |(serial, reply)| match reply {
        demo::Reply::Say(text) => json!({"role": "assistant", "content": text}),
        demo::Reply::Call((name, args)) => {
            let function = json!({"name": name, "arguments": args.to_string()});
            let call =
                json!({"id": format!("call_{serial}"), "type": "function", "function": function});
            json!({"role": "assistant", "tool_calls": [call]})
        }
    };
    demo::script(shell, write).into_iter().enumerate().map(message).collect()
}
