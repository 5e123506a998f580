//! The secrets are made up at run time, so that no scanner finds one in this file.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::json;
use text_core::{LineSplitter, REDACTED, Redactor};

use crate::{pieces, seeded};

fn drawn(alphabet: &[u8], length: usize, seed: u64) -> String {
    let states = std::iter::successors(Some(seed + 1), |state| {
        Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1))
    });
    states
        .skip(2)
        .take(length)
        .map(|state| char::from(alphabet[(state >> 33) as usize % alphabet.len()]))
        .collect()
}

fn random(length: usize, seed: u64) -> String {
    drawn(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", length, seed)
}

fn hex(length: usize) -> String {
    drawn(b"0123456789abcdef", length, 0)
}

fn token() -> String {
    format!("{}_{}", "ghp", random(36, 1))
}

fn armour(edge: &str) -> String {
    format!("-----{edge} RSA {} KEY-----", "PRIVATE")
}

fn streamed(redactor: &Redactor, bytes: &[u8], sizes: &[usize]) -> Vec<u8> {
    let (mut stream, mut out) = (redactor.stream(), Vec::new());
    pieces(bytes, sizes).for_each(|piece| stream.push(piece, &mut out));
    stream.finish(&mut out);
    out
}

/// `§` marks where the secret goes; nothing else may change.
#[track_caller]
fn assert_only_the_secret_goes(template: &str, secret: &str) {
    assert_eq!(
        Redactor::new().redact(&template.replace('§', secret)),
        template.replace('§', REDACTED)
    );
}

const CONTEXTS: &[&str] = &[
    "dial amqp://guest:§@mq.internal:5672/ failed",
    "dsn app:§@tcp(db:3306)/shop",
    "GET /hook?api_key=§&page=2 401",
    "Proxy-Authorization: Basic §",
    "map[Accept:[*/*] X-Api-Key:[§]]",
    "map[Authorization:[Bearer §] Accept:[*/*]]",
    r#"{"Authorization":["Bearer §"],"Accept":["*/*"]}"#,
    "PRIVATE-TOKEN: §",
    "Authorization: Digest username=\"ci\", response=\"§\"",
    "Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature=§",
    "Incorrect API key provided: §.",
    "<add key=\"DbPassword\" value=\"§\"/>",
    "bad value for key: password=§",
    "export GH_PAT=§",
    "Cookie: lang=en; connect.sid=§",
    "export STRIPE_SECRET_KEY=\"§\"",
    "SECRET_KEY_BASE=§ rails s",
    "spring.datasource.password=§",
    "aws_secret_access_key = §",
    "  apiKey: '§',",
    ":password=>\"§\"",
    "{User:app Password:§}",
    "<password>§</password>",
    r#"body="{\"refreshToken\":\"§\"}""#,
    "- name: DB_PASSWORD\n  value: §\n- name: MODE\n  value: fast",
    "client_secret: |\n  §\nnext: kept",
    "machine git.internal login ci password §",
    "CREATE USER app IDENTIFIED BY '§';",
    "mysqldump -uroot -p§ shop",
    "redis-cli -h cache -a § ping",
    "sshpass -p '§' ssh ci@host",
    "curl --user ci:§ https://ci.internal",
    "tool --api-key § --verbose",
    "Command '['login', '--password', '§']' returned 1",
    "\x1b[36mAPI_TOKEN\x1b[0m=\x1b[33m§\x1b[0m",
    "\x1b]8;;https://ci:§@host/\x07link",
];

#[test]
fn context_gives_a_value_away() {
    for template in CONTEXTS {
        (0..20).for_each(|seed| {
            assert_only_the_secret_goes(template, &format!("{}7", random(23, seed)))
        });
    }
    assert_only_the_secret_goes("PGPASSWORD=§ psql", "letmein");
    assert_only_the_secret_goes("password: §", "letmein");
}

#[test]
fn known_formats_need_no_context() {
    let r = |length| random(length, 3);
    let shapes = [
        ("github", "_pat_", r(82)),
        ("gl", "pat-", r(20)),
        ("np", "m_", r(36)),
        ("nf", "p_", r(36)),
        ("pscale", "_pw_", r(43)),
        ("py", "pi-AgE", r(60)),
        ("ruby", "gems_", hex(48)),
        ("ci", "o", r(32)),
        ("dckr", "_oat_", r(32)),
        ("cmV", "md", r(59)),
        ("AK", "IA", r(16).to_uppercase()),
        ("AI", "za", r(35)),
        ("ya", "29.", r(30)),
        ("abc8", "Q~", r(31)),
        ("do", "p_v1_", hex(64)),
        ("HR", "KU-AA", r(58)),
        ("vc", "k_", r(56)),
        ("hv", "b.", r(138)),
        ("pu", "l-", hex(40)),
        ("dp", ".pt.", r(43)),
        ("da", "pi", hex(32)),
        ("sb_", "secret_", r(31)),
        ("sntr", "yu_", hex(64)),
        ("xa", "pp-1-", r(40)),
        ("sk", "_test_", r(24)),
        ("shp", "at_", hex(32)),
        ("sk-", "ant-api03-", r(95)),
        ("h", "f_", r(34)),
        ("api", "key_", r(40)),
        ("ey", "J", format!("{}.{}.{}", r(20), r(30), r(43))),
    ];
    for (start, middle, rest) in shapes {
        for template in ["§", "refused (§), giving up", r#""line\n§""#] {
            assert_only_the_secret_goes(template, &format!("{start}{middle}{rest}"));
        }
    }
    assert_only_the_secret_goes(
        "data: § end",
        &BASE64_STANDARD.encode(format!("#!/bin/sh\nlogin {}", token())),
    );
}

#[test]
fn talk_of_secrets_and_source_code_stay() {
    for line in [
        "const token = getToken(user)",
        "  password: string;",
        "    password: Option<String>,",
        "connect(user=user, password=password)",
        "self.api_key = config.api_key",
        "const secretKey = process.env.STRIPE_SECRET_KEY;",
        "if password == expected_password:",
        "--- PASS: TestOAuth2Refresh (0.00s)",
        "FATAL: password authentication failed for user \"app\"",
        "error: the --password option is deprecated",
        "token expired at 2026-01-01T10:00:00Z",
        "Authorization: Bearer ${API_TOKEN}",
        "secretName: db-credentials",
        "secret: shop-tls-2026",
        "Token: type=IDENT value=foo",
        "PWD=/home/dev/shop",
        "ok  shop/internal/auth 0.012s",
        "src/token.rs:12:5: warning",
        "mysql -h db -p shop",
        "http://localhost:4873/@shop/ui",
        &format!("cache key: linux-{} sha256:{}", hex(40), hex(64)),
        &format!("next_page_token={}", random(24, 0)),
    ] {
        assert_eq!(Redactor::new().redact(line), line);
    }
}

#[test]
fn exact_values_go_in_any_escaping_and_never_show_in_debug() {
    let redactor = Redactor::new().with_secret("a \"b\"/c\n").with_secret("");
    assert_eq!(redactor.redact(r#"a "b"/c, a \"b\"/c, a%20%22b%22%2Fc"#), [REDACTED; 3].join(", "));
    assert!(!format!("{redactor:?} {:?}", redactor.stream()).contains("/c"));
}

#[test]
fn a_private_key_goes_line_by_line_and_one_without_an_end_blinds_nobody() {
    let (full, short) = (random(64, 4), random(12, 5));
    let text = |full: &str, short: &str| {
        format!(
            "db | {}\ndb | {full}\nERROR: connection refused\ndb | {full}\ndb | {short}\n",
            armour("BEGIN")
        )
    };
    assert_eq!(
        streamed(&Redactor::new(), text(&full, &short).as_bytes(), &[7]),
        text(REDACTED, REDACTED).as_bytes()
    );

    let later = format!("{}\n{}{full}", armour("BEGIN"), "building\n".repeat(60));
    assert_eq!(Redactor::new().redact(&later), later);
    assert_only_the_secret_goes(
        &format!("{}\n§\n{}\n{full}", armour("BEGIN"), armour("END")),
        &random(64, 6),
    );
}

#[test]
fn a_key_that_begins_in_skipped_output_is_still_removed() {
    let opening = format!("noise\n{}\n", armour("BEGIN"));
    for cut in 0..opening.len() {
        let mut stream = Redactor::new().stream();
        stream.skip(&opening.as_bytes()[..cut]);
        stream.skip(&opening.as_bytes()[cut..]);
        assert_eq!(stream.line(&random(64, 7)), REDACTED, "cut at {cut}");
    }
}

#[test]
fn no_part_of_a_secret_survives_where_a_long_line_is_cut() {
    let (secret, filler) = (token(), "x ".repeat(700_000));
    let leaks = |text: &str| [&secret[..12], &secret[28..]].iter().any(|part| text.contains(part));
    for shift in [10, 30] {
        let line = format!(
            "{} {secret} {} {secret} {}\n",
            &filler[..32_768 - shift],
            &filler[..50_000],
            &filler[..32_768 - shift]
        );
        LineSplitter::new().push(line.as_bytes(), |line| {
            assert!(line.contains("clipped") && !leaks(&Redactor::new().redact(line)))
        });
        for cut in [(1 << 20) - (16 << 10), 1 << 20] {
            let line = format!("{} {secret} {}", &filler[..cut - shift], &filler[..50_000]);
            assert_eq!(
                streamed(&Redactor::new(), line.as_bytes(), &[70_001]),
                line.replace(&secret, REDACTED).as_bytes()
            );
        }
    }
}

#[test]
fn json_is_redacted_value_by_value() {
    let value = json!({ "apiKey": 1234, "max_tokens": 5, "password": null, "env": [{ "name": "DB_PASSWORD", "value": "x" }], "log": token() });
    let clean = json!({ "apiKey": REDACTED, "max_tokens": 5, "password": null, "env": [{ "name": "DB_PASSWORD", "value": REDACTED }], "log": REDACTED });
    assert_eq!(Redactor::new().redact_json(&value), clean);
}

fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let marks = [
        "\n",
        "\r\n",
        " ",
        "=",
        ": ",
        "\"",
        "\\",
        "'",
        "@",
        "://",
        "password",
        "name: ",
        "TOKEN",
        "value: ",
        "|",
        "Cookie",
        "Authorization",
        "curl -u ",
        "\x1b[0m",
        "\x1b]",
        "é",
        "\0",
        "\n  ",
        " \\\n",
        ",",
        "{",
        "}",
        "(",
        "│",
        "\"\"\"",
        "'\\''",
        "kind: Secret\n",
        "data:",
        "echo ",
        "| sudo -S",
        "htpasswd -b ",
        "mysql -p",
        "auth=(",
        "identified by ",
        "db:5432:a:b:",
        "passwords:",
        "[",
        "- ",
        "insert into a (password) values (",
        "@//",
        "<td>",
        "</td>",
    ];
    let made = vec![
        token(),
        armour("BEGIN"),
        armour("END"),
        random(64, 8),
        random(8, 9),
        "exact value".into(),
    ];
    prop_oneof![
        6 => prop::sample::select(marks.to_vec()).prop_map(Vec::from),
        3 => prop::sample::select(made).prop_map(Vec::from),
        1 => prop::sample::select(CONTEXTS).prop_map(|template| template.replace('§', &random(20, 10)).into_bytes()),
        1 => prop::collection::vec(any::<u8>(), 0..3),
    ]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn chunking_changes_no_redaction(parts in prop::collection::vec(fragment(), 0..24), sizes in prop::collection::vec(1..40usize, 1..4)) {
        let (redactor, bytes) = (Redactor::new().with_secret("exact value"), parts.concat());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        prop_assert_eq!(text(&streamed(&redactor, &bytes, &sizes)), text(&streamed(&redactor, &bytes, &[usize::MAX])));
        prop_assert!(!redactor.redact(&text(&bytes)).contains("exact value"));
        let words: Vec<_> = parts.iter().map(|part| text(part)).collect();
        prop_assert!(!redactor.clean_command(&words).contains("exact value"));
    }
}
