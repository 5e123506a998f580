use std::fs;

use monitor_core::{Annotations, Grant, McpCache, Policy, Refusal, Trust};
use serde_json::json;

fn trusting(markdown: &str) -> Policy {
    let mut policy = Policy::default();
    policy.trust = Trust::parse(markdown);
    policy
}

fn decide(policy: &Policy, tool: &str, hint: Option<&str>) -> Result<Grant, Refusal> {
    let live = hint.and_then(|hint| Annotations::from_json(&json!({hint: true})));
    policy.decide(tool, &json!({"command": "ls"}), live)
}

const READ_ONLY: Option<&str> = Some("readOnlyHint");

#[test]
fn the_default_is_to_refuse() {
    let policy = Policy::default();
    assert_eq!(decide(&policy, "job_status", None), Err(Refusal::Unproven));
    assert_eq!(decide(&policy, "mcp__ci__read", None), Err(Refusal::Unproven));
    assert_eq!(decide(&policy, "mcp__ci__job_status", READ_ONLY), Ok(Grant::ReadOnlyHint));
    for tool in ["read", "grep", "find", "ls", "hypa_ls", "hypa_outline"] {
        assert_eq!(decide(&policy, tool, None), Ok(Grant::BuiltIn));
    }
    assert_eq!(decide(&policy, "bash", None), Ok(Grant::Shell));
    assert_eq!(
        policy.decide("hypa_shell", &json!({"command": " "}), None),
        Err(Refusal::NoCommand)
    );
}

#[test]
fn nothing_overrides_a_hard_block() {
    let policy = trusting("# Allow\n- *\n");
    for tool in [
        "mcp",
        "mcpScript",
        "mcp__ci",
        "mcp__ci__",
        "mcp_ci",
        "mcp__ci__exec",
        "codemode",
        "zsh",
        "monitor_status",
    ] {
        assert_eq!(decide(&policy, tool, READ_ONLY), Err(Refusal::Gateway), "{tool}");
    }
    assert_eq!(decide(&policy, "tidy", Some("destructiveHint")), Err(Refusal::Destructive));
    for tool in [
        "write",
        "deleteUser",
        "DBDelete",
        "user.Remove",
        "mcp__ci__restart-job",
        "db_set_value",
        "update_status",
        "get_or_create",
        "get_and_deploy",
        "search_replace",
        "list_remove",
        "get_print_3mf_status",
    ] {
        assert!(
            matches!(decide(&policy, tool, READ_ONLY), Err(Refusal::MutatingName(_))),
            "{tool}"
        );
    }
    for tool in [
        "get_deploy_status",
        "getDeploy",
        "list_print_jobs",
        "mcp__deploy__status",
        "editor_state",
        "dataset_info",
    ] {
        assert_eq!(decide(&policy, tool, READ_ONLY), Ok(Grant::ReadOnlyHint), "{tool}");
    }
}

const TRUST: &str = "\
# pi-monitor trust

- intro

## Allow
- `mail_list_*` — read-only listings; the server omits annotations
- index_search
* *_peek_* - stars are no emphasis
+ job_? <!-- one character -->

```
# Deny
- fenced
```

<!--
- commented
-->

> - quoted

### Not yet
- undecided

## Deny
- mail_get_emails_content
### Costly
- mail_list_all: too slow
- bash

## Notes
- index_search
";

#[test]
fn a_trust_file_however_it_was_saved() {
    for text in
        [TRUST.to_owned(), format!("\u{feff}{}", TRUST.replace('\n', "\r\n")), TRUST.to_uppercase()]
    {
        let policy = trusting(&text);
        for tool in ["mail_list_inbox", "Index_Search", "a_peek_b", "job_1"] {
            assert!(matches!(decide(&policy, tool, None), Ok(Grant::Rule(_))), "{tool}");
        }
        for tool in ["fenced", "commented", "quoted", "job_12"] {
            assert_eq!(decide(&policy, tool, None), Err(Refusal::Unproven), "{tool}");
        }
        for tool in [
            "mail_get_emails_content",
            "mcp__mail__mail_get_emails_content",
            "mail_list_all",
            "bash",
            "intro",
            "undecided",
        ] {
            assert!(matches!(decide(&policy, tool, READ_ONLY), Err(Refusal::Denied(_))), "{tool}");
        }
    }
}

#[test]
fn a_deny_rule_holds_however_its_item_is_written() {
    for item in [
        "1. bash",
        "12) bash",
        "- [x] bash",
        "- **bash**",
        "- _bash_",
        "- \u{201c}bash\u{201d}",
        "- `job_status`, `bash` \u{2014} too costly",
        "- job_status and bash",
        "- the bash tool",
        "- Shell: bash",
        "- `bash` is slower than read",
        "- Bash(rm:*)",
        "- [bash](https://example.com)",
        "- bash\u{a0}",
        "-\n  bash",
        "- Shells\n  - bash",
        "- job_status\n        - bash",
        "### bash",
    ] {
        let policy = trusting(&format!("## Deny\n{item}\n"));
        assert!(matches!(decide(&policy, "bash", None), Err(Refusal::Denied(_))), "{item}");
        assert_eq!(decide(&policy, "read", None), Ok(Grant::BuiltIn), "{item}");
    }
}

#[test]
fn a_line_that_seems_meant_to_deny_refuses_every_tool() {
    for (text, line) in [
        ("## Denny\n- bash", 2),
        ("## Never poll\n\n1. `mail_*`", 3),
        ("## Verboten\n- grep", 2),
        ("- bash", 1),
        ("bash", 1),
        ("## Allow\n- a_b\n\n**Deny**\n- bash", 4),
        ("## Allow\n- a_b\n##Deny\n- bash", 3),
        ("## Allow\n- a_b\n- Deny\n  - bash", 3),
        ("## Allow\n- a_b\n\n<h2>Deny</h2>\n\n- bash", 4),
        ("## Notes\nDeny:\n- bash", 2),
        ("    ## Deny\n    - bash", 1),
        ("Deny: bash, job_status and so on", 1),
        (r#"{"allow": ["a"], "deny": ["b"]}"#, 1),
        ("## Deny\nbash", 2),
        ("## Deny\npeek, glance", 2),
        ("## Deny\n-bash", 2),
        ("## Deny\n\u{2022} bash", 2),
        ("## Deny\n- job_status\n-bash", 3),
        ("## Deny\n\n    - bash", 3),
        ("## Deny\nbash\n---", 2),
        ("## Deny\n| Tool | Why |\n|-|-|\n| bash | slow |", 2),
        ("```\nan example\n\n## Deny\n- bash", 1),
        ("<!-- a remark\n\n## Deny\n- bash", 1),
    ] {
        let verdict = decide(&trusting(text), "read", None);
        let expected = format!("line {line} ");
        assert!(
            matches!(&verdict, Err(Refusal::UnclearTrust(why)) if why.starts_with(&expected)),
            "{text}: {verdict:?}"
        );
    }
}

#[test]
fn explanations_are_neither_rules_nor_problems() {
    let text = "# Tools that monitors may poll\n\nA Deny rule wins over an Allow rule.\n\n\
        - Ask the team before you add one.\n\n\
        ## Deny\n\nThese cost too much:\n\n<!-- bash\nwas here -->\n\n\
        - mail_get_body: use job_status, or\n  read\n\n---\n\nNone of the others.\n\n\
        ## Notes\n- bash is fine\n";
    let policy = trusting(text);
    for tool in ["bash", "read", "job_status"] {
        assert!(decide(&policy, tool, READ_ONLY).is_ok(), "{tool}: {policy:?}");
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_text_after_a_deny_rule_undoes_it(
        rest in "(#|##|-|1\\.|>|```|<!--|-->|\\*|`|:|\\t| |    |\n|\n\n|é|•|Deny|Allow|bash){0,30}",
    ) {
        let policy = trusting(&format!("## Deny\n- bash\n\n{rest}"));
        proptest::prop_assert!(decide(&policy, "bash", None).is_err());
    }
}

#[test]
#[cfg(unix)]
fn a_broken_link_is_not_a_missing_file() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("moved", &link).unwrap();
    assert!(Trust::read(&link).is_err());
    assert!(Trust::read(&link.join("trust.md")).is_err());
    assert_eq!(Trust::read(&folder.path().join("absent/trust.md")).unwrap(), Trust::default());
}

#[test]
fn files_that_are_missing_renamed_or_unreadable() {
    let folder = tempfile::tempdir().unwrap();
    let (asked, saved) = (folder.path().join("PI-MONITOR.md"), folder.path().join("Pi-Monitor.MD"));
    assert_eq!(Trust::read(&asked).unwrap(), Trust::default());

    let utf16: Vec<u8> =
        format!("\u{feff}{TRUST}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, [TRUST.as_bytes(), b"\ncaf\xe9\n"].concat()] {
        fs::write(&saved, bytes).unwrap();
        assert_eq!(Trust::read(&asked).unwrap(), Trust::parse(TRUST));
    }
    fs::write(&saved, TRUST.repeat(1000)).unwrap();
    assert!(
        Trust::read(&asked)
            .unwrap_err()
            .to_string()
            .ends_with("cannot be used: it is over 128 KiB")
    );
    assert!(Trust::read(folder.path()).unwrap_err().to_string().ends_with("it is not a file"));
    assert!(McpCache::read(&saved).unwrap_err().to_string().ends_with("it is not JSON"));
}

#[test]
fn the_cache_is_evidence_only() {
    let tool = |name: &str, hint: &str| json!({"name": name, "annotations": {hint: true}});
    let read_only =
        ["queue.size", "status", "delete_all", "secrets"].map(|name| tool(name, "readOnlyHint"));
    let mut policy = trusting("# Deny\n- *secrets\n# Allow\n- purge\n");
    policy.cache = McpCache::from_json(&json!({"servers": {
        "my-ci-mcp": {"tools": read_only},
        "other": {"tools": [{"name": "status"}, tool("purge", "destructiveHint"), 7]},
    }}));
    for name in
        ["my_ci_queue_size", "my-ci-mcp__queue.size", "mcp__my_ci_mcp__status", "queue_size"]
    {
        assert_eq!(decide(&policy, name, None), Ok(Grant::CachedHint), "{name}");
    }
    assert_eq!(decide(&policy, "status", None), Err(Refusal::Unproven), "two servers have it");
    assert_eq!(decide(&policy, "delete_all", None), Err(Refusal::MutatingName("delete")));
    assert_eq!(decide(&policy, "purge", None), Err(Refusal::Destructive));
    assert!(matches!(decide(&policy, "my_ci_secrets", None), Err(Refusal::Denied(_))));
    let live = Annotations::from_json(&json!({"readOnlyHint": false}));
    assert_eq!(policy.decide("queue_size", &json!({}), live), Err(Refusal::Unproven));
}

#[test]
fn a_read_only_tool_is_admitted_whatever_its_destructive_hint() {
    let decide = |read_only: bool| {
        let hints = json!({"readOnlyHint": read_only, "destructiveHint": true});
        Policy::default().decide("mcp__ci__get_job", &json!({}), Annotations::from_json(&hints))
    };
    assert_eq!([decide(true), decide(false)], [Ok(Grant::ReadOnlyHint), Err(Refusal::Destructive)]);
}
