//! What the commands print and keep when the user's shell or command holds a secret.

use crate::project::Project;

fn printed(project: &Project, script: &str) -> String {
    String::from_utf8(project.sh(script).stdout).unwrap()
}

#[test]
fn the_values_of_secret_named_variables_stay_out_of_the_report_and_the_log() {
    let check = "echo \"error: $SHOP_PASSWORD and $MAILER_API_KEY were refused\"; exit 1";
    let config = "[[checks.beforeDone]]\nname = \"test\"\ncmd = \"sh check.sh\"\n";
    let project = Project::new(&[("check.sh", check), ("sentinel.config.toml", config)]);
    let shown = printed(
        &project,
        "SHOP_PASSWORD=blueheron MAILER_API_KEY=mk-grey-goose deckwatch verify 2>&1
         cat \"$DECKWATCH_HOME\"/sentinel/*/logs/*",
    );
    assert_eq!(shown.matches("[REDACTED] and [REDACTED] were refused").count(), 2, "{shown}");
    assert!(!shown.contains("heron") && !shown.contains("goose"), "{shown}");
}

#[test]
fn a_checkpoints_label_is_redacted_before_it_is_quoted() {
    let project = Project::new(&[]);
    let script = "deckwatch checkpoint -- sh -c 'touch made' --password \"it's my own\"
                  deckwatch rewind --list";
    let shown = printed(&project, script);
    assert!(shown.contains("sh -c 'touch made' --password [REDACTED]\n"), "{shown}");
}

#[test]
fn a_listed_variable_adds_to_the_others_and_a_short_one_wrecks_nothing() {
    let script = "echo 'test_1 at line 11: greygoose blueheron' |
                  PI_LOOKOUT_REDACT_ENV=WORD,PIN WORD=greygoose PIN=1 SHOP_PASSWORD=blueheron \
                  deckwatch redact";
    assert_eq!(printed(&Project::new(&[]), script), "test_1 at line 11: [REDACTED] [REDACTED]\n");
}
