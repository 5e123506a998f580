//! One line of a trust file. An Allow rule must be exact, while a Deny rule is read generously.

use super::names::is_shell;

/// Where the explanation after a pattern begins.
const REMARKS: [&str; 6] = [" - ", " -- ", " – ", " — ", "  ", "\t"];
/// What people and word processors put before an item.
const BULLETS: [char; 10] = ['-', '+', '–', '—', '•', '◦', '▪', '·', '‣', '|'];

/// A list item without its bullet or number.
pub fn without_marker(item: &str) -> &str {
    let unnumbered = item.trim_start_matches(|it: char| it.is_ascii_digit());
    unnumbered.strip_prefix(['-', '*', '+', '.', ')']).unwrap_or(item).trim_start()
}

/// In lower case, without comments and escapes.
pub fn plain(line: &str) -> String {
    let mut pieces = line.split("<!--");
    let head = pieces.next().unwrap_or_default().to_owned();
    let tails = pieces.filter_map(|piece| piece.split_once("-->"));
    tails.fold(head, |kept, (_, tail)| kept + tail).trim().replace('\\', "").to_lowercase()
}

/// The names and patterns in `text`, without the punctuation around them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|it: char| !it.is_alphanumeric() && !"_-.*?".contains(it));
    pieces
        .map(|piece| piece.trim_matches(['.', '-']))
        .map(|word| if word.starts_with('_') { word.trim_matches('_') } else { word })
        .filter(|word| !word.is_empty())
}

/// The one pattern of an item under Allow.
pub fn allowed(text: &str) -> String {
    let pattern = match text.strip_prefix('`') {
        Some(code) => code.trim_start_matches('`').split('`').next().unwrap_or_default(),
        None => without_remark(text),
    };
    pattern.trim().to_owned()
}

/// Every name in an item under Deny, as in `- a, b: too costly` or `- [x] the "bash" tool`.
pub fn denied(text: &str) -> Vec<String> {
    let text = without_remark(text);
    let mut names = Vec::new();
    if text.starts_with('`') {
        let code = text.split('`').filter(|piece| !piece.is_empty()).step_by(2);
        names.extend(code.flat_map(words));
    } else {
        // What follows a colon or a parenthesis is a remark, once a tool has been named.
        for part in text.split([':', '(']) {
            names.extend(words(part));
            if words(part).any(is_surely_a_tool) {
                break;
            }
        }
    }
    // Stars beside other words are a bullet or emphasis, and do not mean every tool.
    if names.len() > 1 {
        names.retain(|name| !name.trim_matches('*').is_empty());
    }
    names.into_iter().map(str::to_owned).collect()
}

/// Whether `word` can hardly be English.
pub fn is_surely_a_tool(word: &str) -> bool {
    let bare = word.trim_matches('*');
    is_shell(bare) || bare.contains('_')
}

pub fn names_a_tool(text: &str) -> bool {
    let pattern = without_remark(text);
    let is_glob = |word: &str| word.ends_with('*') != word.starts_with('*');
    let is_alone = words(pattern).count() == 1;
    words(pattern)
        .any(|word| is_surely_a_tool(word) || is_alone && (is_usual_tool(word) || is_glob(word)))
}

pub fn is_bullet_like(line: &str) -> bool {
    line.trim_start().starts_with(BULLETS)
}

/// Whether a line that is no list item reads like one, and not like a sentence.
pub fn is_rule_like(text: &str) -> bool {
    let is_tag = text.starts_with('<') && text.ends_with('>');
    let Some(first) = words(text).next() else { return false };
    let only_names = text.split(',').all(|part| words(without_remark(part)).count() <= 1);
    match is_tag {
        true => names_a_tool(text),
        false if is_bullet_like(text) || is_surely_a_tool(first) => true,
        false if text.contains(':') => names_a_tool(text),
        false => only_names && !text.ends_with('.') && first != "none",
    }
}

fn without_remark(text: &str) -> &str {
    REMARKS.iter().fold(text, |text, remark| text.split(remark).next().unwrap_or(text))
}

fn is_usual_tool(word: &str) -> bool {
    let role = host_core::Roles::default().of(word, &serde_json::Value::Null);
    role != host_core::Role::Other
}
