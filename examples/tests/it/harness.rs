use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::{example, prints};

#[test]
fn the_scripted_model_meets_all_five_engines() {
    let facts = [
        "The lookout stopped this command",
        "sleep 30",
        "Call watch_create",
        "[to the agent] Watch w2 ended in success",
        "[agent] Waiting for its migrations.\n[to the agent]",
        "completed",
        "120 passed",
        "[agent] Done.\n[to the agent]",
        "FAIL answer.txt is not 42",
        "[agent] Mended.",
        "verified",
        "· stopped",
        "woke",
        "woke",
        "gate-failed",
        "gate-passed",
    ];
    assert!(!prints(&mut example("harness"), &facts).contains("unverified"));
}

#[cfg(feature = "rig")]
#[test]
fn an_agent_on_rig_meets_all_five_engines() {
    let facts = [
        "[to the agent] Watch w2 ended in success",
        "ended as completed",
        "FAIL answer.txt is not 42",
        "run_command",
        "· stopped",
        "sleep 30",
        "woke",
        "woke",
        "save_file",
        "gate-failed",
        "gate-passed",
    ];
    assert!(!prints(&mut example("rig"), &facts).contains("unverified"));
}

/// The harness, aimed at a loopback server that gives `replies`, and each request's head and body.
fn with_server(replies: Vec<(u16, Value)>) -> (Command, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut harness = example("harness");
    harness.env("HARNESS_URL", format!("http://{}/v1/", listener.local_addr().unwrap()));
    harness.env("HARNESS_MODEL", "small").env("HARNESS_KEY", "open-sesame");
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for (status, reply) in replies {
            let (mut stream, mut head) =
                (BufReader::new(listener.accept().unwrap().0), String::new());
            while stream.read_line(&mut head).unwrap() > "\r\n".len() {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            sender.send((head, serde_json::from_slice(&body).unwrap())).unwrap();

            let reply = reply.to_string();
            let head = format!(
                "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}",
                reply.len()
            );
            write!(stream.get_mut(), "{head}\r\n\r\n{reply}").unwrap();
        }
    });
    (harness, requests)
}

fn calls(id: &str, name: &str, arguments: &str) -> (u16, Value) {
    let call =
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    (
        200,
        json!({"choices": [{"message": {"role": "assistant", "content": null, "tool_calls": [call]}}]}),
    )
}

fn says(text: &str) -> (u16, Value) {
    (200, json!({"choices": [{"message": {"role": "assistant", "content": text}}]}))
}

#[test]
fn an_endpoint_gets_the_tools_their_results_and_the_gate() {
    let (mut harness, requests) = with_server(vec![
        calls("a", "bash", r#"{"command": "echo 41 | tee answer.txt", "lookout": false}"#),
        calls("b", "watch_create", "{not JSON"),
        says("Done."),
        calls("c", "sentinel_rewind", r#"{"action": "restore"}"#),
        calls("d", "write", r#"{"path": "answer.txt", "content": "42"}"#),
        calls("e", "sentinel_verify", "{}"),
        says("Mended."),
    ]);
    prints(harness.arg("Find the answer"), &["Mended.", "gate-failed", "gate-passed"]);

    let requests: Vec<_> = requests.try_iter().collect();
    let (head, first) = &requests[0];
    assert!(head.starts_with("POST /v1/chat/completions "), "{head}");
    assert!(head.contains("authorization: Bearer open-sesame\r\n"), "{head}");
    assert_eq!(first["model"], "small");
    assert!(first["messages"][0]["content"].as_str().unwrap().ends_with("The checks: answer."));
    let tools = first["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 2 + 7 + 3 + 2);
    assert_eq!(tools[0]["function"]["parameters"]["properties"]["lookout"]["type"], "boolean");

    let expected = [
        (None, "Find the answer"),
        (Some("a"), "41\nThe command ended with exit status 0."),
        (Some("b"), "arguments: expected an object"),
        (None, "FAIL answer.txt is not 42"),
        (Some("c"), "answer.txt"),
        (Some("d"), "Written."),
        (Some("e"), "Passed: answer."),
    ];
    assert_eq!(requests.len(), expected.len());
    for ((_, body), (call, text)) in requests.iter().zip(expected) {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["tool_call_id"].as_str(), call);
        assert!(last["content"].as_str().unwrap().contains(text), "{last}");
    }
}

#[test]
fn an_endpoint_that_refuses_ends_the_run_with_its_reason() {
    let (mut harness, _requests) = with_server(vec![(404, json!({"error": "no such model"}))]);
    let output = harness.output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && error.contains("404") && error.contains("no such model"));
}
