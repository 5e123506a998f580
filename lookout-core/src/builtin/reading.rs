//! What one line says about the work.

use std::borrow::Cow;

use super::cause::Cause;
use super::rule;
use super::template::Template;
use crate::review::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Success,
    /// The verdict on this many tests, from a runner that also shows each test that passes.
    FailedTests {
        count: usize,
        in_setup: bool,
    },
    Failure,
    /// A stack frame, quoted source, a skipped test or advice on a flag.
    Detail,
    Other,
}

pub(super) struct Reading<'a> {
    pub line: &'a Line,
    /// In lower case, and without a progress bar in front.
    pub text: String,
    pub kind: Kind,
    pub cause: Option<Cause>,
    /// Items done and in all, from a progress bar or a counter.
    pub progress: Option<(u64, u64)>,
    pub template: Template,
}

impl<'a> Reading<'a> {
    pub fn all(lines: &'a [Line]) -> Vec<Self> {
        let mut quotes_source = false;
        let read = |line: &'a Line| {
            let lower = line.text.to_lowercase();
            let progress = rule!(r"(?:^|[_\[(|])(\d+)(?:_?/_?|_of_)(\d+)(?:$|[_\]):,])")
                .captures(&lower)
                .and_then(|found| Some((found[1].parse().ok()?, found[2].parse().ok()?)))
                .filter(|(done, all)| done <= all);
            let text = rule!(r"^.*\d%\|[^|]*\|[^\]]*\]").replace(&lower, "").into_owned();
            let after_frame =
                std::mem::replace(&mut quotes_source, text.trim_start().starts_with("file \""));
            let is_detail = after_frame && text.starts_with("    ") || is_detail(&text);
            let cause = Cause::of(&without_test_names(&line.text, &text)).filter(|_| !is_detail);
            let kind = if is_detail { Kind::Detail } else { kind(&line.text, &text, cause) };
            Self { line, kind, cause, progress, template: Template::of(&text), text }
        };
        lines.iter().map(read).collect()
    }

    pub fn failed_tests(&self) -> usize {
        if let Kind::FailedTests { count, .. } = self.kind { count } else { 0 }
    }

    /// The numbers in it, but for those of dates and times.
    pub fn numbers(&self) -> Vec<u64> {
        let timeless = rule!(
            r"\d{4}[-/]\d\d[-/]\d\d | \d+:\d\d(:\d\d)?([.,]\d+)? | [.0-9]+_?(m?s|sec\w*)\b
            | \d+\.\d+ | \d{10,}"
        );
        let text = timeless.replace_all(&self.text, " ");
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    }

    /// The name of what is missing. Two different missing things are two failures.
    pub fn missing(&self) -> Option<&str> {
        let name = rule!(
            r"(?:named|module|package)_['\x22][^'\x22]+ | [\w/+-]+\.(?:h|hpp|pm)\b
            | [^_]+:_(?:command_)?not_found | --_[^_]+"
        );
        self.cause.filter(|&cause| cause == Cause::Dependency)?;
        Some(name.find(&self.text)?.as_str())
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.kind, Kind::Failure | Kind::FailedTests { .. })
    }
}

fn is_detail(text: &str) -> bool {
    rule!(r"_\.\.\._*(skipped|ignored)\b | ^(\s+(at_|file_\x22|from_[^_]+:\d)|[\s>]*\d*_+\|(_|$)|\s*[~^]+$|\s+\d+:_)")
        .is_match(text)
        || rule!(r"\b(re-?run|retry|run)_(it_|again_)?with_(the_)?--\w").is_match(text)
}

/// A test may be named after the error that it expects, so its name is no cause.
fn without_test_names<'a>(raw: &str, text: &'a str) -> Cow<'a, str> {
    if failed_tests(raw).is_some() {
        let after_verdict = rule!(r"(?:_\.\.\._*|::[^_]+_)(?:error|fail|failed)\b(.*)");
        return after_verdict
            .captures(text)
            .and_then(|it| it.get(1))
            .map_or("", |it| it.as_str())
            .into();
    }
    rule!(
        r"^\s*(===_(run|name|cont)|\#_subtest:|\[_run_+\]|start_|scenario:|●|▶).* | .*_\.\.\._*$
        | \btest\_\w+ | \btest[a-z]{3,}\w* | [^_]+::[^_]*test[^_]* | [^_]*test[^_]*::[^_]+"
    )
    .replace_all(text, " ")
}

fn kind(raw: &str, text: &str, cause: Option<Cause>) -> Kind {
    if has_success_mark(raw, text) {
        return Kind::Success;
    }
    if let Some(failed) = failed_tests(raw) {
        return failed;
    }
    // A compiler's warning may quote anything.
    if cause.is_none()
        && rule!(r"^[^_]+:\d+:_(warning|note): | ^[^_]+:_in_(\w+_)?function_").is_match(text)
    {
        return Kind::Other;
    }
    // A count of zero says the opposite of its word. A flag or a file name says nothing, nor does
    // a bar's "completed 3/9", which advances while every item fails.
    let meant = rule!(
        r"\b(0|no)_(\w+_)?(errors?|failures?|failed|passed|ok|written|succeeded|uploaded|sent|loaded|done)\b
        | \w+[\x22']?_?[:=]_?(0|false|null)\b($|[^.]) | ^completed_[.0-9]+_?\w*/
        | (^|_)-[-\w=]+ | [\w/-]+\.(c|h|o|js|ts|py|rs|go|rb|java)\b"
    )
    .replace_all(text, " ");
    if cause.is_some() || says_failure(&meant) {
        let tallies_successes = rule!(
            r"\b[1-9]\d*_(passed|ok|succeeded|successful)\b|\b(passed|ok|succeeded)[:=]_?[1-9]"
        );
        if tallies_successes.is_match(text) { Kind::Success } else { Kind::Failure }
    } else if says_success(&meant) {
        Kind::Success
    } else {
        Kind::Other
    }
}

/// Marks that mean a pass even on a line that is full of errors.
fn has_success_mark(raw: &str, text: &str) -> bool {
    let marked = rule!(
        r"[✓✔√✅] | \b(PASS|PASSED|XFAIL|XPASS)\b
        | \.\.\._*(ok|OK|Passed|passed|expected_failure)\b | ^\s*ok(\s|$) | \[_*OK_*\] | \sok$ | \d_s_=_\.$
        | (?i:\#_*todo)
        # Dots, alone or glued to the front of the next line.
        | ^([^_]+\.py_)?[EFSsx]*\.[.EFSsx]*(_+\[_*\d+%\])?$ | ^\.+[^./_] | ^\.{1,2}_
        | ^[.EFS]*\.[.EFS]*_+\d+_/_\d+"
    );
    marked.is_match(raw)
        || rule!(r"\b(failures?|failed):_0\b").is_match(text)
            && !rule!(r"errors?:_[1-9]").is_match(text)
}

fn failed_tests(raw: &str) -> Option<Kind> {
    if let Some(marks) =
        rule!(r"^(?:[^_]+\.py_([EFs]+)|([EF]{2,}))(?:_+\[_*\d+%\]|_+\d+_/_\d+.*)?$").captures(raw)
    {
        let marks = marks.get(1).or(marks.get(2))?.as_str();
        let count = marks.matches(['E', 'F']).count();
        // Only pytest keeps `E` for set-up; elsewhere it is any exception.
        let in_setup = !marks.contains('F') && (raw.contains(".py ") || raw.ends_with("%]"));
        return (count > 0).then_some(Kind::FailedTests { count, in_setup });
    }
    let in_setup =
        rule!(r"^[^_]+::.*_ERROR(_+\[_*\d+%\])?$ | ^ERROR_+\[_*\d+%\]$ | %\]_ERROR_[^_]+::")
            .is_match(raw);
    let failed = rule!(
        r"
        ^[^_]+::.*_FAILED\b | ^FAILED_+\[_*\d+%\]$ | %\]_FAILED_[^_]+::   # pytest
        | _\.\.\._*(ERROR|FAIL|FAILED)\b | ^(ERROR|FAIL|FAILED)$         # unittest, cargo
        | ^\s*not_ok\b | ^\s*[✖✗✘×✕]_ | ^\s+\d+\)_[^_] | \(FAILED_-_\d+\)$ # TAP, marks, mocha, rspec
        | ^\s*FAIL\s+([^_]+[./][^_]+|\[) | ^---_FAIL: | \[_+FAILED_+\]    # jest, nextest, go, gtest
        | \d_s_=_[EF]$ | \*\*\*(Failed|Exception|Not_Run) | \.t_\.{2,}_*Dubious | ^Dubious,"
    );
    (in_setup || failed.is_match(raw)).then_some(Kind::FailedTests { count: 1, in_setup })
}

fn says_failure(text: &str) -> bool {
    rule!(
        r"(error|exception)s?\b | \b(err|fail(s|ed|ure|ing)?|fatal|panic(ked)?|emerg|crit(ical)?
        |severe|traceback|abort(ed|ing)? | denied | refused | rejected | forbidden | invalid
        | illegal | cannot | can't | couldn't | unable | missing | expired | could_not
        | did_not | does_not | do_not | is_not | not_(a|found|permitted|allowed|supported
        |\w+ed) | no_such | unknown | corrupt(ed)? | malformed | crash(ed|loopbackoff)?
        | killed | segmentation | exceeded | gave_up | giving_up | unhealthy | exited_with
        | in_use | retrying | still_waiting | waiting_(for|on) | bad | broken | unsupported
        | too_(large|many|long))\b
        | (http/[.0-9]+\x22?|status[\x22:=]*|code[\x22:=]*|->|http)_?[45]\d\d\b | ^[45]\d\d\b
        | \b[45]\d\d_(payment|method|conflict|gone|precondition|unprocessable|internal)
        | _[45]0\d$ | fehler | fehlgeschlagen | verweigert | erreur | échec | échoué
        | impossible | refusé | \berro(re)?\b | fall[oó]\b | falh(a|ou) | no_se_p | denegado
        | fallit | mislukt | błąd | ошибка | не_удалось | отказано | エラー | 失敗 | できません | 错误 | 失败
        | 无法 | 오류 | 실패"
    )
    .is_match(text)
}

fn says_success(text: &str) -> bool {
    rule!(
        r"\b(ok|okay|pass(ed|es)?|success(ful(ly)?)?|succeeded|done|finished|completed?|ready
        |healthy|recovered|up.to.date | (up|down|re)?loaded | applied | wrote | written
        | created | saved | stored | sent | delivered | copied | pushed | pulled | published
        | installed | built | compiled | generated | imported | exported | inserted | updated
        | deleted | removed | migrated | synced | indexed | verified | accepted | accepting
        | converted | rendered | committed | fetched | acquired)\b
        | (http/[.0-9]+\x22?|status[\x22:=]*|code[\x22:=]*|->|http)_?[23]\d\d\b | ^20\d(_|$)
        | ->_[^_]+_+\(?[.0-9]+_?[kmg]i?b\b
        | _20[0-6]$ | \b100%($|[^_]|_[^/]) | ^[0-9a-f]{32,}__ | geschrieben | gespeichert | importiert | hochgeladen | enregistré | envoyé | importé
        | guardad[oa] | enviad[oa] | importad[oa] | erfolgreich | fertig | réussi | terminé
        | éxito | correcto | sucesso | успешно | готово | 成功 | 完了 | 完成 | 성공 | 완료"
    )
    .is_match(text)
}
