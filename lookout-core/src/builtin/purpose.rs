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
    /// To learn something, to which a refusal can be the answer.
    Inquiry,
    /// It says that something will take a while.
    Waits,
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
        if is_inquiry(text) {
            return Self::Inquiry;
        }
        if rule!(r"\btakes?_(about|around|up_to|a_while|a_minute|~?\d)").is_match(text) {
            return Self::Waits;
        }
        if !is_plain(text) {
            return Self::Unclear;
        }
        let produces = rule!(
            r"^(p?re-?)?(upload|download|copy|sync|push|pull|fetch|clone|mirror|deploy|publish
            |release|ship|send|transfer | migrate|apply|load|import|export|seed|backfill|index
            |ingest|insert|build|compile|install|generate|render|convert | resize|encode
            |compress|archive|back_?up|package|sign|encrypt|decrypt|extract|create|update
            |upgrade|provision|register|store|save|post | close|drain|tag|mark|add|assign|enable
            |process|merge|bump|e?mail|bring|put|grab|move|transcode|snapshot|warm|write|restore
            |refresh|populate|bundle|embed|stage|thumbnail | run_(the_|all_)?(\w+_)?(migrations?
            |import|export|backfill|sync|backup|build|upload))\b"
        );
        // "Run the tests to get…" has a second aim, which a failing run may serve.
        let order =
            rule!(r"_(after|before)_.* | _to_(verify|confirm|validate|ensure|make_sure)_.*")
                .replace(text, "");
        let has_one_aim = !rule!(r"\b(to|and)\b").is_match(&order);
        if has_one_aim
            && rule!(
                r"^(re-?)?(run|execute)\b.*\b(tests?|specs?|suites?|scenarios|features|checks)\b
            | ^test\b"
            )
            .is_match(text)
        {
            Self::Test
        } else if has_one_aim
            && rule!(r"^(verify|validate|check|confirm|ensure|make_sure)\b").is_match(text)
        {
            Self::Check
        } else if produces.is_match(text)
            && !rule!(r"\b(test|traffic|requests?|noise|alerts?|logs?|load_on)\b").is_match(text)
        {
            Self::Produce
        } else {
            Self::Unclear
        }
    }
}

fn wants_failures(text: &str) -> bool {
    rule!(
        r"on_purpose | deliberate | intentional | \brepro(duc\w+)?\b | let_it_(finish|run)
        | to_(the_end|completion) | (do_not|don't|never)_(stop|kill|interrupt) | \b(collect|list
        |count|find|gather|record|capture|see|show|measure|report|know)\b.*\b(fail|error|reject
        |refus|broken|denied|crash) | \b(all|every|each)_(\w+_){0,2}(fail|error)
        | \b(complete|full|whole)_(list|report|output|picture|inventory) | how_(many|often)
        | \bexpect\w*_(\w+_){0,3}(fail|error|reject|refus|denied)
        | (fail|error)\w*_(\w+_){0,2}expected
        | (should|must)_(all_)?(fail|be_(rejected|refused|denied))"
    )
    .is_match(text)
}

/// A question, a search, or a check that something does not work. The few words of other languages
/// can only quieten the judge.
fn is_inquiry(text: &str) -> bool {
    rule!(
        r"[?？¿] | ^(which|what|how|who|where|see|look|find|work_out|figure_out|list|count|measure
        |survey|audit|probe|scan|watch|observe)\b | ^(verify|check|confirm|ensure|make_sure
        |prove|show)\b.*\b(which|how|no|none|nothing|nobody|cannot|can't|rejected|refused|denied
        |revoked|closed)\b | \b(wie_viele|welche|zählen|absichtlich|kein\w*|combien|quels?
        |aucun\w*|exprès|cuánt\w+|ningun\w*|quant[ioa]s?|nenhum\w*|nessun\w*)\b | reprodu
        | (doi|deb|dev|soll|m[uü]ss)\w*_(\w+_)?(échouer|fallar|falhar|fallire|fehlschlagen)
        | inventa | сколько | какие | намеренно | 再現 | わざと | 复现 | 重现 | 故意 | 哪些 | 多少 | 재현"
    )
    .is_match(text)
}

/// One clause with no condition, no second aim and no word of failure.
fn is_plain(text: &str) -> bool {
    let text =
        rule!(r"(didn't|doesn't|did_not|does_not)_break_anything | nothing_(broke|is_broken)")
            .replace(text, "");
    let qualified = rule!(
        r"[;:!?(—,] | \._ | _-_ | \b(so|while|until|even|although|though|but|because|if|unless
        |whether|which|what|how|where|when|who|why|once|as|only|whatever | i|we|my|me|nothing
        |need|want|keep|let|may|might|should|will|can|some|any|few|rest|each|regardless|despite
        |anyway|still_\w+ing | no|not|none|nobody|never|cannot|without|off|offline|down|out|away
        |stopped|disabled|unset|removed|missing|absent|gone|bare|empty|clean|fresh | old|stale
        |bad|wrong|fake|dummy|invalid|expired|revoked|retired|anonymous|unauth\w+|locked|private
        |blocked|read-?only | removing|disabling|stopping|revoking|unsetting|deleting|killing
        |blocking|taking|shutting|uninstalling | red|baseline|negative|chaos|drill|outage|fault
        |inventory|transcript|ticket|screenshot|demo|timing|benchmark|see|best.effort)\b | \b(to
        |and|then|for|into)_(the_|an?_)?(list|log|report|output|record|time|measure|profile
        |count|watch|observe|check|show|save|keep|note|get)\b | n't | fail | error | reject
        | refus | den(y|ie) | break | broke | crash"
    );
    text.is_ascii()
        && text.split_whitespace().count() <= MAX_PLAIN_WORDS
        && !qualified.is_match(&text)
}
