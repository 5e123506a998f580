//! What the stated purpose wants. Only a short, plain English order allows a stop.

use text_core::{Rule, output};

const MAX_PLAIN_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    Unstated,
    /// To run tests.
    Test,
    /// To confirm something, which failing tests do not, but a refusal might.
    Check,
    /// To make or move something.
    Produce,
    /// To get a program running.
    Start,
    WantsFailures,
    /// To learn something, to which a refusal can be the answer.
    Inquiry,
    /// It goes on to explain, in whatever language. People do that when a run will look wrong.
    Qualified,
    Unclear,
}

static ASKS: Rule = Rule::any(&[
    r"\?|？|¿",
    r"^(which|what|how|who|where|see|look|find|work out|figure out|list|count|measure|survey|audit|probe|scan|watch|observe)\b",
    r"^(verify|check|confirm|ensure|make sure|prove|show)\b.*\b(which|how|no|none|nothing|nobody|cannot|can't)\b",
]);
static CHECKS: Rule = Rule::any(&[r"^(verify|validate|check|confirm|ensure|make sure)\b"]);
static TESTS: Rule = Rule::any(&[
    r"^(re-?)?(run|execute)\b.*\b(tests?|specs?|suites?|scenarios|features|checks)\b|^test\b",
]);
static PRODUCES: Rule = Rule::any(&[
    r"^(p?re-?)?(upload|download|copy|sync|push|pull|fetch|clone|mirror|send|transfer|move)\b",
    r"^(p?re-?)?(deploy|publish|release|ship|install|upgrade|provision|register|enable|stage)\b",
    r"^(p?re-?)?(migrate|apply|load|import|export|seed|backfill|index|ingest|insert|populate)\b",
    r"^(p?re-?)?(build|compile|generate|render|convert|resize|encode|transcode|thumbnail|embed)\b",
    r"^(p?re-?)?(compress|archive|back ?up|package|bundle|sign|encrypt|decrypt|extract|snapshot)\b",
    r"^(p?re-?)?(create|update|store|save|post|close|drain|tag|mark|add|assign|process|merge)\b",
    r"^(p?re-?)?(bump|e?mail|bring|put|grab|warm|write|restore|refresh|submit|deliver|replay|make the)\b",
]);
/// A condition, a second aim, or something that is meant not to work.
static RESERVATION: Rule = Rule::any(&[
    r"\b(so|while|until|even|although|though|but|because|if|unless|whether|once|as|only|whatever|regardless|despite)\b",
    r"\b(i|we|my|me|need|want|keep|let|may|might|should|will|can|some|any|few|rest|each)\b",
    r"\b(no|not|none|nobody|nothing|never|cannot|without)\b|n't",
    r"\b(off|offline|down|out|away|stopped|disabled|unset|removed|absent|gone|bare|empty|clean|fresh)\b",
    r"\b(old|stale|wrong|fake|dummy|revoked|retired|anonymous|unauth\w+|locked|private|blocked|read-?only)\b",
    r"\b(remov|disabl|stopp|revok|unsett|delet|kill|block|shutt|uninstall)ing\b",
    r"\b(red|baseline|negative|chaos|drill|outage|fault|traffic|noise|demo|timing|benchmark|test (data|requests))\b",
]);

impl Aim {
    pub fn of(purpose: Option<&str>) -> Self {
        static ON_PURPOSE: Rule =
            Rule::any(&[r"on purpose|deliberate|intentional|\brepro(duc\w+)?\b"]);
        static HOPE: Rule = Rule::any(&[r"(n't| not) break anything|nothing (broke|is broken)"]);
        // "Run the tests to get…" has a second aim, which a failing run may serve.
        static SECOND_AIM: Rule = Rule::any(&[r" (to|and) "]);
        static SAME_AIM: Rule =
            Rule::any(&[r" (after|before) .*| to (verify|confirm|validate|ensure|make sure) .*"]);

        let Some(purpose) = purpose else { return Self::Unstated };
        let text = output::nameless(purpose).to_lowercase();
        let text = HOPE.replace_all(text.trim().trim_end_matches(['.', '。']), "");
        // A next step explains nothing.
        let text = text.replace(", then ", " and ");
        // What was changed before the run says nothing of what the run is for.
        let order = SAME_AIM.replace_all(&text, "");
        let has_one_aim = !SECOND_AIM.is_match(&order);
        let speaks_of_failure = |text: &str| output::tone(text).failure;
        if ON_PURPOSE.is_match(&text) || speaks_of_failure(&order) && !order.contains("missing") {
            Self::WantsFailures
        } else if explains(&text) {
            Self::Qualified
        } else if ASKS.is_match(&text) {
            Self::Inquiry
        } else if !text.is_ascii() || RESERVATION.is_match(&text) || speaks_of_failure(&text) {
            Self::Unclear
        } else if has_one_aim && TESTS.is_match(&text) {
            Self::Test
        } else if has_one_aim && CHECKS.is_match(&text) {
            Self::Check
        } else if has_one_aim
            && ["start ", "launch ", "serve "].iter().any(|it| text.starts_with(it))
        {
            Self::Start
        } else if PRODUCES.is_match(&text) {
            Self::Produce
        } else {
            Self::Unclear
        }
    }
}

/// Whether it has a second clause, names a length of time, or is simply long.
fn explains(text: &str) -> bool {
    static CLAUSE: Rule =
        Rule::any(&[r"[;:(,]|\. | - |—|、|，|；|：|。|（", r"\d ?(s|sec\w*|min\w*)\b"]);
    // Chinese and Japanese have no spaces, and about three characters to a word.
    let unspaced = text.chars().filter(|c| ('\u{3040}'..='\u{9fff}').contains(c)).count();
    CLAUSE.is_match(text) || text.split_whitespace().count() + unspaced * 2 / 3 > MAX_PLAIN_WORDS
}
