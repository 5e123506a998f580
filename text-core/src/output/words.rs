//! What the words of a line of no known shape suggest.

use crate::Rule;

/// Whether `line` speaks of an expectation.
pub fn compares(line: &str) -> bool {
    static WORDS: Rule = Rule::any(&[
        r"(?i)\b(expect(ed|ing)?|want(ed|s)?|got|assert\w*|should|mismatch|not equal|differs?)\b",
    ]);
    WORDS.is_match(line)
}

/// Whether `line` speaks of trouble.
pub fn is_alarming(line: &str) -> bool {
    static WORDS: Rule = Rule::any(&[
        r"(?i)\b(errors?|fail(s|ed|ures?)?|fatal|cannot|can't|could ?n[o']t|unable|invalid|missing|denied|refused)\b",
        r"(?i)\b(not (found|defined|ok)|no such|undefined|unexpected|mismatch|killed|abort(ed)?|timed out|would reformat)\b",
    ]);
    WORDS.is_match(line)
}

/// What a line's words say of the work. A line may say both, or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tone {
    /// Something has gone wrong.
    pub failure: bool,
    /// Something has gone well.
    pub success: bool,
}

/// The tone of `line`, in one of several languages or as an HTTP status.
pub fn tone(line: &str) -> Tone {
    // A count of zero says the opposite of its word. An option or a file's name says nothing.
    static UNMEANT: Rule = Rule::any(&[
        r"\b(0|no) (\w+ )?(errors?|failures?|failed|passed|ok|written|succeeded|uploaded|sent|loaded|done)\b",
        r#"\w+["']? ?[:=] ?(0|false|null)\b($|[^.])"#,
        r"(^| )-[-\w=]+",
        r"[\w/-]+\.(c|h|o|js|ts|py|rs|go|rb|java)\b",
        // A total is no HTTP status.
        r"\d (/|of|av|de|di|sur|v[ao]n|z|из) \d+$",
        // A bar's "completed 3/9" advances while every item fails.
        r"^completed [.\d]+ ?\w*/",
    ]);
    static FAILURE: Rule = Rule::any(&[
        r"(error|exception)s?\b|\b(err|failing|panic(ked)?|emerg|crit(ical)?|severe|traceback|aborting)\b",
        r"\b(rejected|forbidden|illegal|expired|unknown|corrupt(ed)?|malformed|bad|broken|unsupported|exceeded)\b",
        r"\b(crash(ed|loopbackoff)?|segmentation|unhealthy|exited with|in use|too (large|many|long))\b",
        r"\b((did|does|do|is) not|not (a|\w+ed)|gave up|giving up|retrying|still waiting|waiting (for|on))\b",
        r#"(http/[.\d]+"?|status[":=]*|code[":=]*|->|http) ?[45]\d\d\b|^[45]\d\d\b| [45]0\d$|: (40[134]|429|50[23]) "#,
        r"\b[45]\d\d (payment|method|conflict|gone|precondition|unprocessable|internal)",
        r"fehler|fehlgeschlagen|verweigert|erreur|échec|échoué|impossible|refusé|mislukt|błąd",
        r"\b(erro(re)?|eroare|fout|fe[ij]l|virhe|chyba|hiba|hata|gagal)\b|fallo\b|falló|falh(a|ou)|no se p|denegado|fallit",
        r"ошибка|помилка|lỗi|не удалось|отказано|エラー|失敗|できません|错误|失败|无法|오류|실패",
    ]);
    static SUCCESS: Rule = Rule::any(&[
        r"\b(ok|okay|pass(ed|es)?|success(ful(ly)?)?|succeeded|done|finished|completed?|ready|healthy|recovered|up.to.date)\b",
        r"\b((up|down|re)?loaded|applied|wrote|written|created|saved|stored|sent|delivered|copied|pushed|pulled|published)\b",
        r"\b(installed|built|compiled|generated|imported|exported|inserted|updated|deleted|removed|migrated|synced|indexed)\b",
        r"\b(verified|accepted|accepting|converted|rendered|committed|fetched|acquired)\b",
        r#"(http/[.\d]+"?|status[":=]*|code[":=]*|->|http) ?[23]\d\d\b|^20\d( |$)| 20[0-6]$"#,
        r"^\s*[1-9]\d* \w+ [a-z]+ed$",
        // A branch that git has moved, a file and its size, a full bar, or a checksum.
        r"^ [*+ ] (\[new \w+\]|[0-9a-f]+\.\.\.?[0-9a-f]+) +\S+ +-> |-> \S+ +\(?[.\d]+ ?[kmg]i?b\b|\b100%($|[^ ]| [^/])|^[0-9a-f]{32,}  ",
        r"geschrieben|gespeichert|importiert|hochgeladen|erfolgreich|fertig|enregistré|envoyé|importé|réussi|terminé",
        r"guardad[oa]|enviad[oa]|importad[oa]|éxito|correcto|sucesso",
        r"успешно|готово|成功|完了|完成|성공|완료",
    ]);
    let lower = line.to_lowercase();
    let meant = UNMEANT.replace_all(&lower, " ");
    Tone {
        failure: is_alarming(&meant) || FAILURE.is_match(&meant),
        success: SUCCESS.is_match(&meant),
    }
}
