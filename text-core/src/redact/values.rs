//! What a value looks like.

const PLACEHOLDERS: &[&str] = &[
    "null",
    "none",
    "nil",
    "undefined",
    "true",
    "false",
    "yes",
    "no",
    "on",
    "off",
    "empty",
    "unset",
    "missing",
    "required",
    "optional",
    "invalid",
    "expired",
    "redacted",
    "hidden",
    "masked",
    "filtered",
    "string",
    "str",
    "text",
    "bytes",
    "number",
    "any",
    "bearer",
    "basic",
    "default",
    "auto",
    "include",
    "omit",
    "same-origin",
    "error",
    "ok",
    "incorrect",
    "denied",
    "failed",
    "enabled",
    "disabled",
    "set",
    "not",
];

/// What local set-ups use as a password, and ordinary output uses as a word.
const COMMON: &str = "\
    admin administrator app changeit changeme database debug demo dev development django docker \
    dummy elastic example fake foobar grafana guest keycloak laravel local localhost localstack \
    mariadb minio minioadmin mock mongo mongodb mysql neo4j oracle pass passwd password placeholder \
    postgres postgresql production public rabbit rabbitmq redis root sample secret staging test \
    testing tests token ubuntu unused user vagrant value wordpress 0000 1234 12345 123456";

/// A word that is no secret, whichever variable holds it.
pub(super) fn is_common(value: &[u8]) -> bool {
    let mut words = COMMON.split(' ').chain(PLACEHOLDERS.iter().copied());
    words.any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
        || value.iter().all(|byte| Some(byte) == value.first())
}

fn count(value: &[u8], class: fn(&u8) -> bool) -> usize {
    value.iter().filter(|byte| class(byte)).count()
}

/// A mask, a template, a reference or a keyword that stands where a secret would.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    let starts = |marks: &[&str]| marks.iter().any(|mark| lower.starts_with(mark.as_bytes()));
    let variable =
        |name: &[u8]| name.iter().all(|&byte| is_identifier(byte)) && !looks_random(name);
    let masked = memchr::memmem::find(value, b"***").is_some();
    !value.iter().any(u8::is_ascii_alphanumeric)
        || masked
        || lower.iter().all(|&byte| byte == b'x')
        || starts(&[
            "${",
            "$(",
            "{{",
            "#{",
            "%(",
            "%s",
            "your_",
            "your-",
            "[redacted",
            "(sensitive",
            "arn:",
            "$env:",
        ])
        || matches!(
            value,
            [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] | [b'%', .., b'%']
        )
        || matches!(value, [b'$' | b'<' | b'[' | b'{' | b'(' | b'&', name @ ..] if variable(name))
        || PLACEHOLDERS.iter().any(|word| lower == word.as_bytes())
        || is_location(value)
}

/// A path or an address. Base64 can start with a slash too.
pub(super) fn is_location(value: &[u8]) -> bool {
    let rooted = [&b"/"[..], b"./", b"../", b"~/"].iter().any(|root| value.starts_with(root));
    rooted && !has_random_case(value)
        || value.starts_with(b"http://")
        || value.starts_with(b"https://")
}

fn is_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A call, an index, a generic type or a dotted name: source code that fetches a secret.
pub(super) fn is_code(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"&").or(value.strip_prefix(b"++")).unwrap_or(value);
    let head =
        &value[..super::run_end(value, 0, |byte| is_identifier(byte) || b".:?!".contains(&byte))];
    let worded = head.first().is_some_and(|byte| !byte.is_ascii_digit()) && !looks_random(head);
    let applied = matches!(value.get(head.len()), Some(b'(' | b'[' | b'<'));
    let dotted =
        head.len() == value.len() && head.contains(&b'.') && !head.iter().any(u8::is_ascii_digit);
    // `process.env.API_KEY` has the mix of cases of a random value, but none of its parts has.
    let has_one_case = |part: &[u8]| {
        !part.iter().any(u8::is_ascii_uppercase) || !part.iter().any(u8::is_ascii_lowercase)
    };
    // So has `HTTPBasicAuth(`.
    let is_call = value.get(head.len()) == Some(&b'(')
        && head.iter().all(u8::is_ascii_alphabetic)
        && head.windows(4).any(|letters| letters.iter().all(u8::is_ascii_lowercase));
    is_call
        || worded && (applied || dotted)
        || dotted && head.split(|&byte| byte == b'.').all(has_one_case)
}

/// Capitals scattered as in random text, not as in `camelCase` or `CAPITALS`.
fn has_random_case(value: &[u8]) -> bool {
    let (upper, lower) =
        (count(value, u8::is_ascii_uppercase), count(value, u8::is_ascii_lowercase));
    upper >= 3 && upper * 4 >= upper + lower && lower * 5 >= upper + lower
}

/// Made by a random generator rather than of words.
pub(super) fn looks_random(value: &[u8]) -> bool {
    let switches = value
        .windows(2)
        .filter(|pair| {
            pair.iter().all(u8::is_ascii_alphanumeric)
                && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
        })
        .count();
    value.len() >= 8 && (has_random_case(value) || switches >= 3 && switches * 10 >= value.len())
}

/// Random, and not in the way of a date, a version or a name with numbers in it.
pub(super) fn is_generated(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| b" -_.:/,".contains(byte));
    !value.contains(&b' ') && parts.any(|part| looks_random(part) && !is_worded(part))
}

/// A name with many capitals, such as `CFStringRef`.
fn is_worded(value: &[u8]) -> bool {
    let syllables = value.split(|byte| !byte.is_ascii_lowercase()).filter(|run| run.len() >= 3);
    count(value, u8::is_ascii_digit) == 0
        && syllables.map(<[u8]>::len).sum::<usize>() * 5 >= value.len() * 2
}

/// More than words: letters with digits or symbols, as a password policy asks.
pub(super) fn looks_chosen(value: &[u8]) -> bool {
    let symbol = |byte: &u8| b"!@#$%^&*+~".contains(byte);
    let spiced = value.iter().any(|byte| byte.is_ascii_digit() || symbol(byte));
    looks_random(value) || value.len() >= 6 && spiced && count(value, u8::is_ascii_alphabetic) >= 3
}
