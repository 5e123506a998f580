//! What the name of a variable, field, header or flag says about its value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Chosen by a person, so it may look like a word.
    Password,
    /// Made by a machine.
    Token,
    /// Often no secret at all, so the value must look random.
    Doubtful,
    /// Goes on after the telling word, as `APP_SECRET_EU` does, so it may only describe a secret.
    Qualified,
    Authorization,
    Cookie,
}

impl Kind {
    /// Whether the name alone is proof, whatever the value looks like.
    pub fn is_certain(self) -> bool {
        !matches!(self, Self::Doubtful | Self::Qualified)
    }
}

/// Words that, after the telling one, name a fact about a secret, as in `TOKEN_TTL`.
const DESCRIPTORS: &str = "\
    address age alg algo algorithm alias annotation arn at attempts audience auth backend bytes \
    cache changed checksum class cmd command context count created date days digest dir directory \
    duration enabled encoder encoding endpoint env error expiration expire expired expires expiry \
    field file filename fingerprint folder format handler hash hasher hashers header helper hint \
    host hours id ids index issuer key kind label last len length lifetime limit location manager \
    max message method min minutes mode model mount ms name names namespace param path pattern \
    policy port prefix prompt provider ref regex region required reset rotation rounds scheme \
    scope scopes seconds selector sha sha256 size source status store strategy suffix symbol \
    template time timeout timestamp ttl type uid updated uri url usage user username uuid \
    validator validators var variable version";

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
    by_last_word(&words).or_else(|| is_qualified(&words).then_some(Kind::Qualified))
}

/// Whether a secret's name is followed by a few words that say whose it is.
fn is_qualified(words: &[String]) -> bool {
    const MAX_QUALIFIERS: usize = 3;
    let describes = |word: &String| DESCRIPTORS.split(' ').any(|known| known == word);
    (1..words.len())
        .rev()
        .take(MAX_QUALIFIERS)
        .find(|&end| matches!(by_last_word(&words[..end]), Some(Kind::Password | Kind::Token)))
        .is_some_and(|end| !words[end..].iter().any(describes))
}

fn by_last_word(words: &[String]) -> Option<Kind> {
    let (last, words) = words.split_last()?;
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
        "pass" | "pw" | "pwd" | "dbpass" | "sshpass" | "masterauth" => Kind::Password,
        "key" if after(PLAIN_KEYS) => return None,
        "key" if after(SECRET_KEYS) => Kind::Token,
        "token" if after(PLAIN_TOKENS) => return None,
        "pat" if !words.is_empty() => Kind::Token,
        "key" | "psk" | "auth" | "sig" | "signature" | "session" | "login" => Kind::Doubtful,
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
