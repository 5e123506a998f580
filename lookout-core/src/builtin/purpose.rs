//! What the stated purpose wants. Only a short, plain English order is taken as understood.

use text_core::Rule;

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
    /// To learn something, to which a refusal can be the answer.
    Inquiry,
    /// It says that something will take a while.
    Waits,
    Unclear,
}

static TAKES_TIME: Rule = Rule::any(&[r"\btakes? (about|around|up to|a while|a minute|~?\d)"]);
static TESTS: Rule = Rule::any(&[
    r"^(re-?)?(run|execute)\b.*\b(tests?|specs?|suites?|scenarios|features|checks)\b",
    r"^test\b",
]);
static CHECKS: Rule = Rule::any(&[r"^(verify|validate|check|confirm|ensure|make sure)\b"]);
static PRODUCES: Rule = Rule::any(&[
    r"^(p?re-?)?(upload|download|copy|sync|push|pull|fetch|clone|mirror|send|transfer|move)\b",
    r"^(p?re-?)?(deploy|publish|release|ship|install|upgrade|provision|register|enable|stage)\b",
    r"^(p?re-?)?(migrate|apply|load|import|export|seed|backfill|index|ingest|insert|populate)\b",
    r"^(p?re-?)?(build|compile|generate|render|convert|resize|encode|transcode|thumbnail|embed)\b",
    r"^(p?re-?)?(compress|archive|back ?up|package|bundle|sign|encrypt|decrypt|extract|snapshot)\b",
    r"^(p?re-?)?(create|update|store|save|post|close|drain|tag|mark|add|assign|process|merge)\b",
    r"^(p?re-?)?(bump|e?mail|bring|put|grab|warm|write|restore|refresh)\b",
    r"^(re-?)?run (the |all )?(\w+ )?(migrations?|import|export|backfill|sync|backup|build|upload)\b",
]);
/// Things that may well be made of failures.
static SIGNALS: Rule = Rule::any(&[r"\b(test|traffic|requests?|noise|alerts?|logs?|load on)\b"]);

static WANTS_FAILURES: Rule = Rule::any(&[
    r"on purpose|deliberate|intentional|\brepro(duc\w+)?\b",
    r"let it (finish|run)|to (the end|completion)|(do not|don't|never) (stop|kill|interrupt)",
    r"\b(collect|list|count|find|gather|record|capture|see|show|measure|report|know)\b.*\b(fail|error|reject|refus|broken|denied|crash)",
    r"\b(all|every|each) (\w+ ){0,2}(fail|error)",
    r"\b(complete|full|whole) (list|report|output|picture|inventory)|how (many|often)",
    r"\bexpect\w* (\w+ ){0,3}(fail|error|reject|refus|denied)",
    r"(fail|error)\w* (\w+ ){0,2}expected",
    r"(should|must) (all )?(fail|be (rejected|refused|denied))",
]);

/// A question, a search, or a check that something does not work. The few words of other languages
/// can only quieten the judge.
static INQUIRY: Rule = Rule::any(&[
    r"\?|？|¿",
    r"^(which|what|how|who|where|see|look|find|work out|figure out|list|count|measure|survey|audit|probe|scan|watch|observe)\b",
    r"^(verify|check|confirm|ensure|make sure|prove|show)\b.*\b(which|how|no|none|nothing|nobody|cannot|can't|rejected|refused|denied|revoked|closed)\b",
    r"\b(wie viele|welche|zählen|absichtlich|kein\w*|combien|quels?|aucun\w*|exprès)\b",
    r"\b(cuánt\w+|ningun\w*|quant[ioa]s?|nenhum\w*|nessun\w*)\b|reprodu|inventa",
    r"(doi|deb|dev|soll|muss|müss)\w* (\w+ )?(échouer|fallar|falhar|fallire|fehlschlagen)",
    r"сколько|какие|намеренно|再現|わざと|复现|重现|故意|哪些|多少|재현",
]);

/// More than one clause, a condition, a second aim or a word of failure.
static QUALIFIED: Rule = Rule::any(&[
    r"[;:!?(,]|\. | - ",
    r"\b(so|while|until|even|although|though|but|because|if|unless|whether|once|as|only)\b",
    r"\b(which|what|how|where|when|who|why|whatever|regardless|despite|anyway|still \w+ing)\b",
    r"\b(i|we|my|me|need|want|keep|let|may|might|should|will|can|some|any|few|rest|each)\b",
    r"\b(no|not|none|nobody|nothing|never|cannot|without)\b|n't",
    r"\b(off|offline|down|out|away|stopped|disabled|unset|removed|missing|absent|gone|bare|empty|clean|fresh)\b",
    r"\b(old|stale|bad|wrong|fake|dummy|invalid|expired|revoked|retired|anonymous|unauth\w+|locked|private|blocked|read-?only)\b",
    r"\b(removing|disabling|stopping|revoking|unsetting|deleting|killing|blocking|taking|shutting|uninstalling)\b",
    r"\b(red|baseline|negative|chaos|drill|outage|fault|inventory|transcript|ticket|screenshot|demo|timing|benchmark|see|best.effort)\b",
    r"\b(to|and|then|for|into) (the |an? )?(list|log|report|output|record|time|measure|profile|count|watch|observe|check|show|save|keep|note|get)\b",
    r"fail|error|reject|refus|den(y|ie)|break|broke|crash",
]);

impl Aim {
    pub fn of(purpose: Option<&str>) -> Self {
        let Some(purpose) = purpose else { return Self::Unstated };
        let text = purpose.to_lowercase();
        let text = text.trim().trim_end_matches('.');
        if WANTS_FAILURES.is_match(text) {
            Self::WantsFailures
        } else if INQUIRY.is_match(text) {
            Self::Inquiry
        } else if TAKES_TIME.is_match(text) {
            Self::Waits
        } else if !is_plain(text) {
            Self::Unclear
        } else if has_one_aim(text) && TESTS.is_match(text) {
            Self::Test
        } else if has_one_aim(text) && CHECKS.is_match(text) {
            Self::Check
        } else if PRODUCES.is_match(text) && !SIGNALS.is_match(text) {
            Self::Produce
        } else {
            Self::Unclear
        }
    }
}

/// "Run the tests to get…" has a second aim, which a failing run may serve.
fn has_one_aim(text: &str) -> bool {
    static SAME_AIM: Rule =
        Rule::any(&[r" (after|before) .*", r" to (verify|confirm|validate|ensure|make sure) .*"]);
    static JOINS: Rule = Rule::any(&[r"\b(to|and)\b"]);
    !JOINS.is_match(&SAME_AIM.replace_all(text, ""))
}

fn is_plain(text: &str) -> bool {
    static HOPE: Rule = Rule::any(&[
        r"(didn't|doesn't|did not|does not) break anything",
        r"nothing (broke|is broken)",
    ]);
    let text = HOPE.replace_all(text, "");
    text.is_ascii()
        && text.split_whitespace().count() <= MAX_PLAIN_WORDS
        && !QUALIFIED.is_match(&text)
}
