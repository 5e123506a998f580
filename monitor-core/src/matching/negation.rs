//! Telling `ready` from `not ready`, `NotReady` and `already`.

/// How far back a denial is looked for.
const REACH_BYTES: usize = 120;
const DENIALS: [&str; 7] = ["not", "no", "non", "un", "never", "cannot", "without"];
/// These deny only when they are joined on: `in-complete`, but not `in progress`.
const DENYING_PREFIXES: [&str; 2] = ["in", "dis"];
/// These may stand between a denial and what it denies.
const FILLERS: [&str; 9] =
    ["yet", "quite", "fully", "completely", "currently", "longer", "be", "been", "being"];
/// These deny the rest of their clause: `not all pods ready`.
const CLAUSE_DENIALS: [&str; 7] = ["not", "no", "none", "never", "cannot", "neither", "nor"];
/// So do these before `to`: `failed to complete`.
const FAILURES: [&str; 7] = ["failed", "fails", "fail", "failing", "failure", "unable", "refused"];
/// These start a new clause.
const CONJUNCTIONS: [&str; 6] = ["and", "but", "so", "then", "now", "finally"];

/// Whether `marker` occurs in `text` at the start of a word, at least once without being denied.
pub fn affirms(text: &str, marker: &str) -> bool {
    let first_word =
        marker.split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
    let is_itself_a_denial = is_denial(&first_word.to_lowercase());
    text.match_indices(marker).any(|(at, _)| {
        let before = &text[text.ceil_char_boundary(at.saturating_sub(REACH_BYTES))..at];
        let denied = || {
            is_denied(before)
                || is_in_denied_clause(before)
                || is_set_to_false(&text[at + marker.len()..])
        };
        !continues_word(before, marker) && (is_itself_a_denial || !denied())
    })
}

/// A clause reaches back to punctuation, a conjunction, a gap between columns or the line's start.
fn is_in_denied_clause(before: &str) -> bool {
    let in_word = |it: char| it.is_alphanumeric() || "'’\"`-_/.".contains(it);
    let clause = before.rsplit(|it| it != ' ' && !in_word(it)).next().unwrap_or_default();
    let clause = clause.to_lowercase();
    let continues = |word: &&str| {
        word.contains(char::is_alphanumeric) && !word.ends_with('.') && !CONJUNCTIONS.contains(word)
    };
    // The last piece is the start of the marker's own word.
    let mut next = "";
    clause.rsplit(' ').skip(1).take_while(continues).any(|word| {
        let word = word.trim_start_matches(['"', '\'', '`']);
        let before_to = std::mem::replace(&mut next, word) == "to";
        CLAUSE_DENIALS.contains(&word)
            || is_contraction(word)
            || before_to && FAILURES.contains(&word)
    })
}

/// As in `ready: false`, `Ready=False` and `"ready": false`.
fn is_set_to_false(after: &str) -> bool {
    let Some(value) = after.trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '=']) else {
        return false;
    };
    let mut words =
        value.trim_start_matches(['"', '\'', ' ']).split(|it: char| !it.is_alphanumeric());
    words.next().is_some_and(|word| word.eq_ignore_ascii_case("false"))
}

fn continues_word(before: &str, marker: &str) -> bool {
    let pair = before.chars().next_back().zip(marker.chars().next());
    pair.is_some_and(|(last, first)| {
        let is_cased = |letter: char| letter.is_lowercase() || letter.is_uppercase();
        let new_hump = last.is_lowercase() && first.is_uppercase();
        is_cased(last) && is_cased(first) && !new_hump
            || last.is_ascii_digit() && first.is_ascii_digit()
    })
}

fn is_denied(mut before: &str) -> bool {
    loop {
        let rest = before.trim_end_matches([' ', '\t', '-', '_', ':']);
        let joined = matches!(&before[rest.len()..], "" | "-");
        let word;
        (before, word) = split_last_word(rest);
        let word = word.to_lowercase();
        if !FILLERS.contains(&word.as_str()) {
            return is_denial(&word) || joined && DENYING_PREFIXES.contains(&word.as_str());
        }
    }
}

fn is_denial(word: &str) -> bool {
    DENIALS.contains(&word) || is_contraction(word)
}

fn is_contraction(word: &str) -> bool {
    word.ends_with("n't") || word.ends_with("n’t")
}

/// A capital after a small letter also starts a word, as in `KubeletNot`.
fn split_last_word(text: &str) -> (&str, &str) {
    let (mut start, mut after_is_capital) = (text.len(), false);
    for (at, character) in text.char_indices().rev() {
        let in_word = character.is_alphabetic() || matches!(character, '\'' | '’');
        if !in_word || after_is_capital && character.is_lowercase() {
            break;
        }
        (start, after_is_capital) = (at, character.is_uppercase());
    }
    (&text[..start], text[start..].trim_start_matches(['\'', '’']))
}
