//! Secrets that come from the environment, or are given by value.

use text_core::{REDACTED, Redactor};

fn shown(variables: &[(&str, &str)], text: &str) -> String {
    Redactor::new().with_variables(variables.iter().copied()).redact(text).into_owned()
}

#[test]
fn what_a_command_gives_away_goes_from_other_text_too() {
    let words = ["env", "SHOP_PASSWORD=blueheron", "DB_PASSWORD=postgres", "mysql", "-pgrey goose"];
    let redactor = Redactor::new().with_command(words);
    assert_eq!(
        redactor.redact("mysql: blueheron, grey goose, postgres"),
        "mysql: [REDACTED], [REDACTED], postgres"
    );
}

#[test]
fn the_value_of_a_variable_with_a_secret_name_goes_without_its_name() {
    let key = ["8fK2", "x9Lq", "7Tb4", "Zm1c", "Wd"].concat();
    for (name, value, secret) in [
        ("SMTP_PASSWORD", "purplemonkeydishwasher", None),
        ("MYSQL_PWD", "tulip field", None),
        ("PGPASSWORD", "$ecret-Garden", None),
        ("KEYSTORE_PASS", "tulip7", None),
        ("MAILER_TOKEN_READONLY", &*key, None),
        ("MAPS_KEY", &key, None),
        ("HTTP_AUTHORIZATION", &format!("Bearer {key}"), Some(&*key)),
        ("DATABASE_URL", "postgres://shop:tulipfield@db/shop", Some("tulipfield")),
    ] {
        let text = format!("refused: {} (twice)", secret.unwrap_or(value));
        assert_eq!(shown(&[(name, value)], &text), "refused: [REDACTED] (twice)", "{name}");
    }
}

#[test]
fn other_variables_and_stand_in_values_wreck_nothing() {
    for (name, value) in [
        ("DB_PASSWORD", "1"),
        ("DB_PASSWORD", "shop"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("USE_TOKEN", "disabled"),
        ("MAX_TOKEN", "128000"),
        ("PWD", "/tmp/QxZtKvB"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/shop/account.json"),
        ("DB_PASSWORD_FILE", "secrets/db2.txt"),
        ("CLIENT_SECRET_NAME", "billing-client-2"),
        ("CACHE_KEY", "9f86d081884c7d659a2feaa0c55ad015"),
        ("DESKTOP_SESSION", "cinnamon"),
        ("LANGUAGE", "esperanto"),
    ] {
        let text = format!("saw {value} here");
        assert_eq!(shown(&[(name, value)], &text), text, "{name}");
    }
}

#[test]
fn a_password_that_is_the_name_of_the_user_or_the_project_is_none() {
    let (password, text) = (("DB_PASSWORD", "bookshop"), "no role bookshop");
    assert_eq!(shown(&[password], text), "no role [REDACTED]");
    assert_eq!(shown(&[password, ("DB_USER", "bookshop")], text), text);
    assert_eq!(shown(&[password, ("PWD", "/srv/bookshop")], text), text);
    assert_eq!(shown(&[password, ("MYSQL_PWD", "bookshop")], text), "no role [REDACTED]");
}

#[test]
fn a_short_value_goes_only_as_a_whole_word() {
    let redactor = Redactor::new().with_secret("cart").with_secret("7").with_secret("test");
    let names = "test 7 of cart/test_cart.py, cart.rs, my-cart and carts";
    assert_eq!(redactor.redact(names), names);
    assert_eq!(redactor.redact("wrong: 'cart', cart."), "wrong: '[REDACTED]', [REDACTED].");
    assert_eq!(redactor.redact("DB_PASSWORD=test"), "DB_PASSWORD=[REDACTED]");
}

#[test]
fn a_given_value_goes_however_it_was_quoted() {
    let redactor = Redactor::new().with_secret("it's <né> \"x\"");
    for spelling in [
        r#"it'\''s <né> "x""#,
        r#"it'"'"'s <né> "x""#,
        r#"it\'s <né> "x""#,
        r#"it's <n\u00e9> \"x\""#,
        r#"it's <né> \\\"x\\\""#,
        "it's &lt;né&gt; &quot;x&quot;",
        "it%27s+%3Cn%C3%A9%3E+%22x%22",
    ] {
        assert_eq!(redactor.redact(spelling), REDACTED);
    }
}

#[test]
fn values_that_overlap_both_go() {
    let redactor = Redactor::new().with_secret("north-by-west").with_secret("west-of-eden");
    assert_eq!(redactor.redact("(north-by-west-of-eden)"), "([REDACTED])");
}
