//! Tokens that their own shape gives away.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use regex::bytes::{Match, Regex, RegexBuilder};

use super::values::is_generated;
use super::{Span, run_end, run_start};

/// No known token is shorter, so other words are passed over unread.
const MIN_TOKEN_BYTES: usize = 20;
const MIN_BASE64_BYTES: usize = 24;

/// These count also when glued to a word before them. `%A` stands for a letter or digit, `%U` adds `-` and `_`, `%H` is a hex
/// digit. Lengths are minimums, since issuers lengthen their tokens.
const SHAPES: &[&str] = &[
    r"ghs_[0-9]+_eyJ[%U.]{30,}",                                  // GitHub
    r"gh[pousr]_[%A]{36,}|github_pat_[%U]{60,}",                  // GitHub
    r"gl(?:pat|rt|dt|cbt|ptt|ft|soat|oas)-[%U]{20,}(?:\.[%U]+)*", // GitLab
    r"npm_[%A]{36,}|pypi-Ag[%U]{50,}|rubygems_[%H]{48,}",
    r"dckr_[po]at_[%U]{27,}",                                    // Docker
    r"A[KS]IA[A-Z0-9]{16}\b",                                    // AWS
    r"AIza[%U]{35,}|ya29\.[%U.]{30,}|GOCSPX-[%U]{28,}",          // Google
    r"do[opr]_v1_[%H]{64,}",                                     // DigitalOcean
    r"HRKU-[%U]{36,}|vc[pkiar]_[%U]{50,}",                       // Heroku, Vercel
    r"hv[sbr]\.[%U]{24,}",                                       // Vault
    r"pul-[%H]{40,}|dp\.(?:pt|st|sa|ct)\.(?:[%U]+\.)?[%A]{40,}", // Pulumi, Doppler
    r"dapi[%H]{32,}(?:-[0-9])?",                                 // Databricks
    r"sbp_[%U]{40,}|sb_secret_[%U]{31,}",                        // Supabase
    r"glsa_[%A]{32,}_[%H]{8}|glc_[%A+/=]{32,}",                  // Grafana
    r"sntryu_[%H]{64,}|sntrys_[%U+/=]{60,}",                     // Sentry
    r"nf[pcoub]_[%A]{36,}|pscale_(?:tkn|pw|oauth)_[%U]{32,}",    // Netlify, PlanetScale
    r"AGE-SECRET-KEY-1[%A]{58,}",
    r"(?:xox[abeprs]|xapp)-[0-9]+-[%A-]{10,}", // Slack
    r"[sr]k_(?:live|test)_[%A]{24,}|whsec_[%A+/=]{32,}", // Stripe
    r"SG\.[%U]{22,}\.[%U]{43,}|shp(?:at|ca|pa|ss)_[%H]{32,}", // SendGrid, Shopify
    r"sk-(?:ant|proj|svcacct|admin|or-v1)-[%U]{40,}|sk-[%U]*T3BlbkFJ[%U]+", // Model providers
    r"hf_[%A]{34,}|gsk_[%A]{48,}|xai-[%A]{60,}|r8_[%A]{37,}|pplx-[%A]{48,}|apikey_[%U]{24,}",
    r"lin_api_[%A]{40,}|ntn_[%A]{40,}|ATATT3[%U=]{100,}|PMAK-[%H]{24}-[%H]{34}|tskey-[a-z]+-[%A-]{24,}",
    r"apify_api_[%A]{36,}|tvly-[%U]{32,}|pcsk_[%U]{60,}|figd_[%U]{40,}|lsv2_(?:pt|sk)_[%H_]{40,}",
    r"eyJ[%U]{8,}\.[%U]{2,}(?:\.[%U]*[%U])+", // JWT
];

/// These are so plain that other words and base64 hold them by chance, so they must start a word.
const PLAIN_SHAPES: &[&str] = &[
    r"cio[%A]{32,}",                    // Cargo
    r"AKCp[%A]{60,}|cmVmd[%A]{55,}",    // Artifactory
    r"[%U~.]{3}[0-9]Q~[%U~.]{31,}",     // Azure
    r"[%A]{14}\.atlasv1\.[%U]{60,}",    // Terraform
    r"sk-[%A]{32,}",                    // Model providers
    r"(?:bot)?[0-9]{8,10}:AA[%U]{33,}", // Telegram
];

/// Addresses whose last part is the secret.
const WEBHOOKS: &str =
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let source = format!(
        r"({})|(?:^|[^%A]|\\[nrt]|%[%H]{{2}})(?:({})|{WEBHOOKS}([%U/]{{40,}}))",
        SHAPES.join("|"),
        PLAIN_SHAPES.join("|")
    );
    let source =
        source.replace("%U", r"%A_\-").replace("%A", "A-Za-z0-9").replace("%H", "0-9a-fA-F");
    RegexBuilder::new(&source).unicode(false).build().expect("a fixed pattern")
});

static WORD_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        let mark =
            matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'~' | b'=' | b':' | b'%' | b'\\');
        table[byte as usize] = mark || byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

/// The words that are long enough to hold a token, found by looking at few of the other bytes.
pub(super) fn long_words(text: &[u8]) -> impl Iterator<Item = Span> {
    let in_word = |byte: u8| WORD_BYTES[usize::from(byte)];
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let probe = text.get(from..from + MIN_TOKEN_BYTES)?;
            let start = from + run_start(probe, MIN_TOKEN_BYTES, in_word);
            if start == from {
                from = run_end(text, from + MIN_TOKEN_BYTES, in_word);
                return Some(start..from);
            }
            from = start;
        }
    })
}

pub(super) fn tokens(text: &[u8], word: Span, spans: &mut Vec<Span>) {
    let bytes = &text[word.clone()];
    if TOKEN.is_match(bytes) {
        let found =
            TOKEN.captures_iter(bytes).filter_map(|groups| groups.iter().skip(1).flatten().next());
        // The end of a word and a long name after it, as in `task_test_…`, can look like a token.
        let is_token = |token: &Match| match bytes[..token.start()] {
            [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
            [.., last] if last.is_ascii_alphanumeric() => {
                is_generated(token.as_bytes())
                    || last.is_ascii_lowercase() && token.as_bytes()[0].is_ascii_uppercase()
            }
            _ => true,
        };
        spans.extend(
            found.filter(is_token).map(|it| word.start + it.start()..word.start + it.end()),
        );
    }
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// The stretches of `word` that are base64 for text, each with that text.
pub(super) fn base64_texts(text: &[u8], word: Span) -> impl Iterator<Item = (Span, Vec<u8>)> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let text = &text[..word.end];
    let mut from = word.start;
    std::iter::from_fn(move || {
        while from + MIN_BASE64_BYTES <= text.len() {
            let (start, end) = (from, run_end(text, from, is_base64));
            from = end + 1;
            let mut opening = [0; MIN_BASE64_BYTES / 4 * 3];
            let is_text = end - start >= MIN_BASE64_BYTES
                && LENIENT
                    .decode_slice(&text[start..start + MIN_BASE64_BYTES], &mut opening)
                    .is_ok()
                && opening.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
            // One character alone, as in a cut-off value, encodes nothing.
            let usable = end - usize::from((end - start) % 4 == 1);
            if is_text && let Ok(decoded) = LENIENT.decode(&text[start..usable]) {
                return Some((start..run_end(text, end, |byte| byte == b'='), decoded));
            }
        }
        None
    })
}
