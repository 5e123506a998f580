//! Following the syntax tree as a shell would, down every branch.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use super::grammar::parse;
use super::syntax::{Body, Budget, Chain, List, Pipeline, Result, Stage};
use super::{Loop, Redirection, Rounds, SimpleCommand, Status, Target};

/// Where a command stands in the script.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub status: Status,
    /// What becomes of the status of the shell that it runs in, should that exit early.
    pub shell_status: Status,
    /// Whether something tests its status, which turns `set -e` off.
    pub tested: bool,
    pub on_branch: bool,
    pub background: bool,
    pub time_limit: Option<Duration>,
    pub in_loop: Option<Loop>,
}

impl Place {
    pub fn hidden(mut self, how: Status) -> Self {
        if self.status == Status::Reported {
            self.status = how;
        }
        self
    }

    pub fn detached(self) -> Self {
        Self { background: true, in_loop: None, ..self.hidden(Status::Ignored) }
    }

    fn tested(self) -> Self {
        Self { tested: true, ..self }
    }
}

/// What one shell process knows.
#[derive(Clone, Default)]
pub struct Shell {
    pub variables: Rc<HashMap<String, Rc<str>>>,
    pub functions: Rc<HashMap<String, Rc<Stage>>>,
    pub errexit: bool,
    pub pipefail: bool,
    pub jobs: Vec<Job>,
}

/// Something started with `&`.
#[derive(Clone)]
pub struct Job {
    pub commands: Range<usize>,
    /// The variable that was given its `$!`.
    pub alias: Option<String>,
    pub forgotten: bool,
}

#[derive(Default)]
pub struct Walker {
    pub budget: Budget,
    pub found: Vec<SimpleCommand>,
    /// For each command found, how many `&` stand between it and the script's own shell.
    pub detachments: Vec<usize>,
    pub detached_depth: usize,
    pub wrappers: Vec<String>,
    pub redirections: Vec<Redirection>,
    pub statement: usize,
    pub shell: Shell,
}

impl Walker {
    pub fn run(script: &str) -> Result<Vec<SimpleCommand>> {
        let mut walker = Self::default();
        let list = parse(script, &mut walker.budget)?;
        walker.list(&list, Place::default())?;
        Ok(walker.found)
    }

    pub fn list(&mut self, list: &List, place: Place) -> Result<()> {
        for (index, chain) in list.iter().enumerate() {
            self.statement += usize::from(index > 0 && place.in_loop.is_none());
            if chain.background {
                self.job(chain, place)?;
            } else if index + 1 == list.len() {
                self.chain(chain, place)?;
            } else {
                self.chain(chain, place.hidden(Status::Ignored))?;
            }
        }
        Ok(())
    }

    /// Runs `walk` in a copy of the shell.
    pub fn subshell<T>(
        &mut self,
        place: Place,
        walk: impl FnOnce(&mut Self, Place) -> Result<T>,
    ) -> Result<T> {
        let jobs = std::mem::take(&mut self.shell.jobs);
        let outer = Shell { jobs, ..self.shell.clone() };
        let result =
            self.nested(|walker| walk(walker, Place { shell_status: place.status, ..place }));
        self.shell = outer;
        result
    }

    pub fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.budget.enter()?;
        let result = walk(self);
        self.budget.leave();
        result
    }

    fn job(&mut self, chain: &Chain, place: Place) -> Result<()> {
        let first = self.found.len();
        self.detached_depth += 1;
        self.subshell(place.detached(), |walker, place| walker.chain(chain, place))?;
        self.detached_depth -= 1;
        self.shell.jobs.push(Job {
            commands: first..self.found.len(),
            alias: None,
            forgotten: false,
        });
        Ok(())
    }

    fn chain(&mut self, chain: &Chain, mut place: Place) -> Result<()> {
        // A failure falls through each `&&` to the next `||`.
        let mut rescues =
            chain.pipelines.iter().enumerate().filter(|(_, next)| next.after_or).peekable();
        for (index, pipeline) in chain.pipelines.iter().enumerate() {
            rescues.next_if(|(at, _)| *at == index);
            place.on_branch |= pipeline.after_or;
            let fatal = Place { status: place.shell_status, ..place };
            let place = match rescues.peek() {
                Some((_, rescue)) if exits_with_failure(rescue) => fatal.tested(),
                Some(_) => place.hidden(Status::Ignored).tested(),
                None if index + 1 < chain.pipelines.len() => place.tested(),
                None if self.shell.errexit && !place.tested => fatal,
                None => place,
            };
            self.pipeline(pipeline, place)?;
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline, mut place: Place) -> Result<()> {
        if pipeline.negated {
            place = place.hidden(Status::Ignored).tested();
        }
        if let [only] = &pipeline.stages[..] {
            return self.stage(only, place, None).map(drop);
        }
        let mut piped = None;
        for (index, stage) in pipeline.stages.iter().enumerate() {
            let is_last = index + 1 == pipeline.stages.len();
            let counts = self.shell.pipefail || is_last;
            let place = if counts { place } else { place.hidden(Status::Piped) };
            piped = self.redirected(|walker| {
                for (descriptor, is_piped) in
                    [(0, index > 0), (1, !is_last), (2, stage.pipes_errors)]
                {
                    if is_piped {
                        walker.connect(descriptor, Target::Pipe);
                    }
                }
                walker.subshell(place, |walker, place| walker.stage(stage, place, piped))
            })?;
        }
        Ok(())
    }

    /// Takes the stage's standard input and gives its output, where the script spells them out.
    pub fn stage(
        &mut self,
        stage: &Stage,
        place: Place,
        piped: Option<String>,
    ) -> Result<Option<String>> {
        self.budget.spend(0)?;
        let aside = place.hidden(Status::Ignored);
        self.redirected(|walker| {
            for redirect in &stage.redirects {
                walker.redirect(redirect, aside)?;
            }
            let input = match stage.input.as_ref().and_then(|document| document.get()) {
                Some(document) => {
                    walker.connect(0, Target::Text);
                    Some(walker.expand(document, aside)?)
                }
                None => piped,
            };
            if matches!(&stage.body, Body::Simple { words, .. } if words.is_empty())
                && !stage.redirects.is_empty()
            {
                walker.record(&[":".into()], place)?;
            }
            walker.body(&stage.body, place, input)
        })
    }

    fn body(&mut self, body: &Body, place: Place, input: Option<String>) -> Result<Option<String>> {
        let aside = place.hidden(Status::Ignored);
        match body {
            Body::Simple { assignments, words } => {
                return self.simple(assignments, words, place, input);
            }
            Body::Group(list) => self.nested(|walker| walker.list(list, place))?,
            Body::Subshell(list) => {
                self.subshell(place, |walker, place| walker.list(list, place))?
            }
            Body::Expression(words) => drop(self.expand_all(words, aside)?),
            Body::Function(name, body) => {
                self.budget.spend(size_of::<(String, Rc<Stage>)>() * self.shell.functions.len())?;
                Rc::make_mut(&mut self.shell.functions).insert(name.clone(), body.clone());
            }
            Body::Choice { subjects, arms } => {
                self.expand_all(subjects, aside)?;
                for (condition, body) in arms {
                    self.nested(|walker| walker.list(condition, aside.tested()))?;
                    self.nested(|walker| walker.list(body, Place { on_branch: true, ..place }))?;
                }
            }
            Body::Loop { variable, items, condition, body } => {
                let items = self.expand_all(items, aside)?;
                let rounds = match variable {
                    Some(name) => self.assign(name, None).map(|()| Rounds::over(&items))?,
                    None => Rounds::under(condition),
                };
                // Only the last round's status is the loop's.
                let time_limit = place.in_loop.map_or(place.time_limit, |outer| outer.time_limit);
                let round = Place { in_loop: Some(Loop { time_limit, rounds }), ..aside };
                self.nested(|walker| walker.list(condition, round.tested()))?;
                self.nested(|walker| walker.list(body, round))?;
            }
        }
        Ok(None)
    }
}

/// Whether this right side of `||` is `exit`, `exit 1` or `{ …; exit 1; }`.
fn exits_with_failure(rescue: &Pipeline) -> bool {
    let exit_args = |pipeline: &Pipeline| match &pipeline.stages[..] {
        [Stage { body: Body::Simple { words, .. }, .. }] if words.first()?.literal() == "exit" => {
            Some(words.get(1).map(|status| status.literal()))
        }
        _ => None,
    };
    let is_failure = |status: &str| status.parse::<u8>().is_ok_and(|status| status != 0);
    if let [Stage { body: Body::Group(list), .. }] = &rescue.stages[..] {
        let last = list.last().and_then(|chain| exit_args(chain.pipelines.first()?));
        return last.flatten().is_some_and(|status| is_failure(&status));
    }
    exit_args(rescue)
        .is_some_and(|status| status.is_none_or(|status| status == "$?" || is_failure(&status)))
}
