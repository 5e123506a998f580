//! The proof that every item of a batch fails. Not recognising a success is no evidence that there
//! was none, so the output has to account for each item.

use std::collections::HashSet;
use std::time::Duration;

use host_core::Stream;
use text_core::Rule;
use text_core::output::{self, Cause, Shape};

use super::purpose::Aim;
use super::reading::{Kind, Reading};
use super::series::Series;
use super::streak::Streak;
use super::{Proof, cause, doubts};
use crate::config::Outlet;

const MIN_ITEMS: usize = 6;
const MIN_SPAN: Duration = Duration::from_secs(10);
/// For a fault that came after successes, or has no known cause.
const LONG_SPAN: Duration = Duration::from_secs(18);

pub(super) fn every_item_fails(streak: &Streak, purpose: Option<&str>) -> Proof {
    let shape = &streak.record.intent.shape;
    let aim = streak.record.intent.aim;
    let by_known_tools = shape.produces || shape.may_produce && aim == Aim::Produce;
    // A program that crashes for want of a module does so whatever it is given.
    let cannot_start = shape.walks_items
        && matches!(streak.cause, Some(Cause::Dependency | Cause::Program))
        && streak.repeats.mostly(Reading::is_a_crash);
    let is_wanted = aim == Aim::Produce || aim == Aim::Unstated && (by_known_tools || cannot_start);
    if !is_wanted || shape.retries || !by_known_tools && may_hold_back_successes(streak) {
        return Proof::Lacking;
    }
    if shape.has_several_parts || shape.runs_statements && !refuses_every_statement(streak) {
        return Proof::Lacking;
    }
    // A script of the project's own may go on after an error, and finish its item in silence.
    let ends_its_item = by_known_tools || streak.body().iter().any(|it| it.is_a_crash());
    // Only a full disk is sure to stay once it has come: a token is renewed, and an outage ends.
    let may_pass = streak.follows_successes() && streak.cause != Some(Cause::Exhausted);
    let may_be_survived = streak.body().iter().any(|it| it.is_survivable || it.is_warning);
    // A build may run tests, whose failures need another proof.
    let has_tests = streak.body().iter().any(|it| it.failed_tests() > 0);
    if may_pass
        || may_be_survived
        || has_tests
        || has_stray_lines(streak)
        || lacks_something_else_each_time(streak)
    {
        return Proof::Lacking;
    }

    let announcement = announcement(streak);
    let is_accounted_for = if streak.body().iter().any(|it| it.retries) {
        aim == Aim::Produce && retries_a_rejected_credential(streak)
    } else if !streak.has_lasting_cause() {
        announcement.is_some() && ends_its_item && is_one_error_for_all(streak)
    } else if by_known_tools || cannot_start {
        // Permissions differ from one folder to the next, so those need each item to be shown.
        let is_general = streak.cause != Some(Cause::Access)
            && (shape.shows_each_item || is_steady_on_one_host(&streak.repeats));
        let is_whole = |it: &Series| !is_refused_a_path(streak) || fails_as_a_whole(streak, it);
        announcement.is_some_and(is_whole) || numbers_each_item(&streak.repeats) || is_general
    } else {
        let is_about_the_work = |it: &Series| is_about(streak, it, purpose.unwrap_or_default());
        numbers_each_item(&streak.repeats)
            || announcement
                .is_some_and(|it| shape.walks_items && ends_its_item || is_about_the_work(it))
    };
    let is_plain = streak.has_lasting_cause() && !streak.follows_successes();
    let span = if is_plain { MIN_SPAN } else { LONG_SPAN };
    match is_accounted_for {
        true => Proof::once(streak.repeats.len() >= MIN_ITEMS && streak.span() >= span),
        false => Proof::Lacking,
    }
}

/// Into a pipe, a program's errors come at once, while its successes may wait in a buffer.
pub(super) fn may_hold_back_successes(streak: &Streak) -> bool {
    let halfway = streak.repeats.last().line.at.saturating_sub(streak.span() / 2);
    let on_stdout = streak.body().iter().filter(|it| it.line.stream == Stream::Stdout);
    let stdout_flows =
        on_stdout.filter(|it| it.line.at >= halfway).count() * 4 >= streak.repeats.len();
    match streak.record.outlet {
        Outlet::Terminal => false,
        Outlet::TwoPipes if stdout_flows => false,
        _ => streak.record.only_shells_last != Some(true),
    }
}

/// Whether a client cannot connect or write at all, as opposed to one statement that goes wrong.
fn refuses_every_statement(streak: &Streak) -> bool {
    use Cause::{Access, Certificate, Credential, Exhausted};
    matches!(streak.cause, Some(Access | Certificate | Credential | Exhausted))
        || streak.repeats.first().words.contains("fatal")
}

/// Another table or variable for each item is a fault of that item, which may not even need it.
fn lacks_something_else_each_time(streak: &Streak) -> bool {
    // What comes before the message tells only which item it is.
    fn subject(failure: &Reading) -> Vec<&str> {
        let words: Vec<&str> = failure.line.text.split_whitespace().collect();
        let names_the_cause = |start: &usize| cause::of(&words[*start..].join(" ")).is_some();
        words[(0..words.len()).rfind(names_the_cause).unwrap_or(0)..].to_vec()
    }
    let [.., one, other] = &streak.repeats[..] else { return false };
    streak.cause == Some(Cause::Setting) && subject(one) != subject(other)
}

/// A line that is not part of each failure may be a success in words that are not known.
fn has_stray_lines(streak: &Streak) -> bool {
    // A tool's own message, or a line that only draws.
    static TRAILER: Rule = Rule::any(&[r"^[\w.-]+: |^\W*$"]);
    let first = streak.repeats.first();
    let is_stray = |series: &Series| {
        let since = series.iter().filter(|it| it.number > first.number).count();
        let comes_each_time = since + 1 + streak.repeats.len() / 5 >= streak.repeats.len();
        let line = series.first();
        let belongs = line.number < first.number
            || line.is_indented()
            || line.shape != Shape::Other
            || TRAILER.is_match(&line.line.text);
        since > 0 && !(comes_each_time && belongs)
    };
    let is_in_doubt = |it: &Reading| it.kind == Kind::Other && !it.line.unfinished;
    let in_doubt = || streak.series.iter().filter(|it| is_in_doubt(it.last()));
    // One line announces an item, so a second about it may tell of its result.
    let trouble = streak.lines.iter().find(|it| it.is_failure()).map_or(0, |it| it.number);
    let is_about_items =
        |it: &&Series| it.first().number < trouble && it.len() > 2 && it.walks_items();
    in_doubt().any(is_stray) || in_doubt().filter(is_about_items).count() > 1
}

/// The lines that each begin an item which then fails.
fn announcement<'a>(streak: &'a Streak) -> Option<&'a Series<'a>> {
    let is_one = |it: &&Series| {
        it.first().kind == Kind::Other && it.walks_items() && doubts::announces(streak, it)
    };
    let series = streak.series.iter().find(is_one)?;
    // Two in a row mean that an item had no failure.
    let templates = [series.first().template, streak.repeats.first().template];
    let order: Vec<u64> =
        streak.body().iter().map(|it| it.template).filter(|it| templates.contains(it)).collect();
    let skips = order.windows(2).filter(|pair| pair == &[templates[0]; 2]).count();
    (skips == 0).then_some(series)
}

/// The item that a line announces, which is its last word.
fn item(announcement: &Reading) -> Option<String> {
    let text = announcement.line.text.to_lowercase();
    let word = text.split_whitespace().rfind(|word| word.contains(char::is_alphanumeric))?;
    Some(word.trim_matches(|c: char| !c.is_alphanumeric()).to_owned())
}

fn is_refused_a_path(streak: &Streak) -> bool {
    let text = &streak.repeats.first().line.text;
    streak.cause == Some(Cause::Access) && text.contains('/') && !text.contains("://")
}

/// Whether the paths that fail are the announced ones, and not some of the files inside them.
fn fails_as_a_whole(streak: &Streak, announcements: &Series) -> bool {
    let paths =
        streak.repeats.iter().flat_map(|it| it.line.text.split([' ', ':', '\'', '"', '‘', '’']));
    let names: HashSet<_> =
        paths.filter_map(|it| it.rsplit('/').next()).map(str::to_lowercase).collect();
    let is_named = |item: String| item.rsplit('/').next().is_some_and(|it| names.contains(it));
    announcements.mostly(|it| item(it).is_some_and(is_named))
}

/// Whether the failures are about the announced items or the purpose, and not something beside them.
fn is_about(streak: &Streak, announcements: &Series, purpose: &str) -> bool {
    let failures = || streak.body().iter().filter(|it| it.is_failure());
    let is_named = |name: &str| failures().any(|it| it.line.text.to_lowercase().contains(name));
    let verb = purpose.split_whitespace().next().unwrap_or_default().to_lowercase();
    let stem = verb.trim_end_matches(['e', 'y']);
    failures().any(|it| output::nameless(&it.line.text).to_lowercase().contains(stem))
        || announcements.mostly(|it| item(it).is_some_and(|it| it.len() >= 3 && is_named(&it)))
}

/// A number that names an item, and rises by one, shows that there is none between two failures.
fn numbers_each_item(failures: &Series) -> bool {
    // Two items in one line may be a part and its whole, of which the other parts go through.
    static ITEM: Rule = Rule::any(&[r"\d\.[a-z]{2,4}\b|^\W*[a-z]+[ #-]+#|[:\]] +[a-z]+[ #-]+#"]);
    let is_numbered = |it: &Reading| it.counter.is_some() || ITEM.is_match(&it.words);
    failures.counts_by_one() && failures.mostly(is_numbered)
}

fn retries_a_rejected_credential(streak: &Streak) -> bool {
    const FAR_BOUND: u64 = 100;
    let is_far = |(done, all): (u64, u64)| all - done >= FAR_BOUND;
    streak.cause == Some(Cause::Credential)
        && streak.repeats.counts_by_one()
        && streak.repeats.last().counter.is_some_and(is_far)
}

/// Without a known cause, it takes the very same error from each run of one program.
fn is_one_error_for_all(streak: &Streak) -> bool {
    let first = streak.repeats.first();
    // The same last words may follow any error.
    let blames_an_item = streak.body().iter().any(|it| it.is_failure() && it.blames_its_item());
    streak.cause.is_none()
        && streak.record.intent.shape.walks_items
        && !blames_an_item
        && streak.repeats.iter().all(|it| it.words == first.words)
}

/// Where a success prints nothing, it shows as a longer gap, or hides behind a list of hosts.
fn is_steady_on_one_host(failures: &Series) -> bool {
    static HOST: Rule = Rule::any(&[r"(@|://)[\w.-]+"]);
    let hosts: HashSet<&str> = failures.iter().filter_map(|it| HOST.find(&it.line.text)).collect();
    let mut gaps = failures.gaps();
    gaps.sort_unstable();
    hosts.len() <= 1
        && gaps.last().is_some_and(|longest| *longest <= gaps[gaps.len() / 4].mul_f64(1.7))
}
