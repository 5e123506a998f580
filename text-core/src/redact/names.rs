//! What the name of a variable, field, header or flag says about its value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Chosen by a person, so it may look like a word.
    Password,
    /// Made by a machine.
    Token,
    /// Often no secret at all, so the value must look random.
    Doubtful,
    Authorization,
    Cookie,
}

/// Words that may follow the telling one, as in `SECRET_KEY_BASE`.
const SUFFIXES: &[&str] = &[
    "value",
    "base",
    "b64",
    "data",
    "string",
    "plain",
    "prod",
    "production",
    "dev",
    "staging",
    "old",
    "new",
];
/// Words that make a key a secret, unlike a cache key or a primary key.
const SECRET_KEYS: &[&str] = &[
    "api",
    "secret",
    "private",
    "access",
    "account",
    "signing",
    "encryption",
    "master",
    "license",
    "licence",
    "client",
    "app",
    "application",
    "auth",
    "shared",
    "subscription",
    "admin",
    "service",
    "deploy",
    "session",
    "hmac",
    "jwt",
];
const PLAIN_KEYS: &[&str] = &[
    "public",
    "pub",
    "cache",
    "idempotency",
    "primary",
    "foreign",
    "partition",
    "sort",
    "routing",
    "object",
    "s3",
    "host",
    "gpg",
    "row",
    "hash",
];
/// Tokens that only mark a place.
const PLAIN_TOKENS: &[&str] =
    &["page", "next", "continuation", "pagination", "eos", "bos", "pad", "unk", "per"];

pub(super) fn classify(name: &[u8]) -> Option<Kind> {
    let mut words = words(name);
    while words.len() > 1 && words.last().is_some_and(|last| is_suffix(last)) {
        words.pop();
    }
    let last = words.pop()?;
    let last = last.trim_end_matches(|c: char| c.is_ascii_digit());
    let after = |list: &[&str]| words.last().is_some_and(|word| list.contains(&word.as_str()));
    let ends = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    Some(match last {
        "authorization" => Kind::Authorization,
        "cookie" | "cookies" => Kind::Cookie,
        "pass" | "pw"
            if words.is_empty() || after(&["proxy", "first", "second", "tests", "test"]) =>
        {
            Kind::Doubtful
        }
        "pass" | "pw" | "pwd" | "dbpass" | "sshpass" => Kind::Password,
        "key" if after(PLAIN_KEYS) => return None,
        "key" if after(SECRET_KEYS) => Kind::Token,
        "token" if after(PLAIN_TOKENS) => return None,
        "pat" if !words.is_empty() => Kind::Token,
        "key" | "auth" | "sig" | "signature" | "session" | "login" => Kind::Doubtful,
        "credential" | "credentials" | "phpsessid" => Kind::Token,
        _ if ends(&[
            "password",
            "passwd",
            "passphrase",
            "passcode",
            "storepass",
            "keypass",
            "requirepass",
        ]) =>
        {
            Kind::Password
        }
        _ if ends(&["secret", "token"]) => Kind::Token,
        _ if last.strip_suffix("key").is_some_and(|start| SECRET_KEYS.contains(&start)) => {
            Kind::Token
        }
        _ => return None,
    })
}

fn is_suffix(word: &str) -> bool {
    SUFFIXES.contains(&word) || word == "base64" || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits `snake_case`, `kebab-case`, `dotted.names` and `camelCase`, in lower case.
fn words(name: &[u8]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = b'_';
    for &byte in name {
        if byte.is_ascii_alphanumeric() {
            let starts = !previous.is_ascii_alphanumeric()
                || previous.is_ascii_lowercase() && byte.is_ascii_uppercase();
            let letter = char::from(byte.to_ascii_lowercase());
            match words.last_mut() {
                Some(word) if !starts => word.push(letter),
                _ => words.push(letter.into()),
            }
        }
        previous = byte;
    }
    words
}
