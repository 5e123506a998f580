//! What the stated purpose wants. Only a short, plain English order is taken as understood.

use super::rule;

const MAX_PLAIN_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    Unstated,
    /// To run tests.
    Test,
    /// To confirm something, which failing tests do not, but a refusal might.
    Check,
    /// To make or move something.
    Produce,
    WantsFailures,
    Unclear,
}

impl Aim {
    pub fn of(purpose: Option<&str>) -> Self {
        let Some(purpose) = purpose else { return Self::Unstated };
        let text = purpose.to_lowercase();
        let text = text.trim().trim_end_matches('.');
        if wants_failures(text) {
            return Self::WantsFailures;
        }
        if !is_plain(text) {
            return Self::Unclear;
        }
        let produces = rule!(
            r"^(re-?)?(upload|download|copy|sync|push|pull|fetch|clone|mirror|deploy|publish|release|ship|send|transfer
            | migrate|apply|load|import|export|seed|backfill|index|ingest|insert|build|compile|install|generate|render|convert
            | resize|encode|compress|archive|back_?up|package|sign|encrypt|decrypt|extract|create|update|upgrade|provision|register|store|save|post)\b"
        );
        if rule!(r"^(re-?)?(run|execute)\b.*\b(tests?|specs?|suites?|scenarios|features|checks)\b | ^test\b").is_match(text) {
            Self::Test
        } else if rule!(r"^(verify|validate|check|confirm|ensure|make_sure)\b").is_match(text) {
            Self::Check
        } else if produces.is_match(text) && !rule!(r"\b(test|traffic|requests?|noise|alerts?|logs?|load_on)\b").is_match(text) {
            Self::Produce
        } else {
            Self::Unclear
        }
    }
}

fn wants_failures(text: &str) -> bool {
    rule!(r"
        on_purpose | deliberate | intentional | \brepro(duc\w+)?\b | let_it_(finish|run) | to_(the_end|completion) | (do_not|don't|never)_(stop|kill|interrupt)
        | \b(collect|list|count|find|gather|record|capture|see|show|measure|report|know)\b.*\b(fail|error|reject|refus|broken|denied|crash)
        | \b(all|every|each)_(\w+_){0,2}(fail|error) | \b(complete|full|whole)_(list|report|output|picture|inventory) | how_many
        | \bexpect\w*_(\w+_){0,3}(fail|error|reject|refus|denied) | (fail|error)\w*_(\w+_){0,2}expected | (should|must)_(all_)?(fail|be_(rejected|refused|denied))")
    .is_match(text)
}

/// One clause with no condition, no second aim and no word of failure.
fn is_plain(text: &str) -> bool {
    let text =
        rule!(r"(didn't|doesn't|did_not|does_not)_break_anything | nothing_(broke|is_broken)")
            .replace(text, "");
    let qualified = rule!(
        r"
        [;:!?(—,] | \._ | _-_
        | \b(so|while|until|even|although|though|but|because|if|unless|whether|which|what|how|where|when|who|why|once|as|only|whatever
        | i|we|my|me|need|want|keep|let|may|might|should|will|can|some|any|few|rest|each|regardless|despite|anyway|still_\w+ing
        | no|not|none|nobody|never|cannot|without|off|offline|down|out|away|stopped|disabled|unset|removed|missing|absent|gone|bare|empty|clean|fresh
        | old|stale|bad|wrong|fake|dummy|invalid|expired|revoked|retired|anonymous|unauth\w+|locked|private|blocked|read-?only|full
        | red|baseline|negative|chaos|drill|outage|fault|inventory|list|log|logs|report|output|record|transcript|ticket|screenshot|demo
        | time|timing|measure|profile|benchmark|count|see|watch|observe|best.effort)\b
        | n't | fail | error | reject | refus | den(y|ie) | break | broke | crash"
    );
    text.is_ascii()
        && text.split_whitespace().count() <= MAX_PLAIN_WORDS
        && !qualified.is_match(&text)
}
