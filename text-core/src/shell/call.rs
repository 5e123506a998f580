//! One simple command: its wrappers, the script that it may run, and its effect on the shell.

use std::rc::Rc;

use super::grammar::parse;
use super::syntax::{Result, Word, is_name};
use super::walk::{Job, Place, Shell, Walker};
use super::wrappers::{has_flag, shell_call, unwrap};
use super::{Redirection, ShellError, SimpleCommand, Status, base_name, duration};

impl Walker {
    pub fn simple(
        &mut self,
        assignments: &[(String, Word)],
        words: &[Word],
        place: Place,
        input: Option<String>,
    ) -> Result<Option<String>> {
        let aside = place.hidden(Status::Ignored);
        let words = self.expand_all(words, aside)?;
        for (name, value) in assignments {
            // A bare assignment has the status of its substitution.
            let value = self.expand(value, if words.is_empty() { place } else { aside })?;
            if words.is_empty() {
                self.assign(name, Some(&value))?;
            }
        }
        let Some((name, args)) = words.split_first() else { return Ok(None) };
        if self.shell.functions.contains_key(name) {
            return self.call_function(name, args, place).map(|()| None);
        }
        self.command(&words, place, input.as_deref())?;
        Ok(match (name.as_str(), args) {
            ("cat", []) => input,
            ("echo", _) => Some(args.join(" ")),
            ("printf", [format]) => Some(format.replace("\\n", "\n")),
            _ => None,
        })
    }

    fn call_function(&mut self, name: &str, args: &[String], place: Place) -> Result<()> {
        let (functions, variables) = (self.shell.functions.clone(), self.shell.variables.clone());
        self.budget.spend(functions.keys().map(|name| name.len() + size_of::<String>()).sum())?;
        // Without its own name, a function that calls itself is followed once.
        let Some(body) = Rc::make_mut(&mut self.shell.functions).remove(name) else {
            return Ok(());
        };
        for position in 1..=9 {
            self.assign(&position.to_string(), args.get(position - 1).map(String::as_str))?;
        }
        self.nested(|walker| walker.stage(&body, place, None))?;
        // What the function assigned may or may not be local, so it is no longer known.
        let current = std::mem::replace(&mut self.shell.variables, variables);
        Rc::make_mut(&mut self.shell.variables)
            .retain(|name, value| current.get(name) == Some(value));
        self.shell.functions = functions;
        Ok(())
    }

    fn command(&mut self, words: &[String], mut place: Place, input: Option<&str>) -> Result<()> {
        if let Some(wrapped) = unwrap(words) {
            let limit =
                wrapped.operand.filter(|_| wrapped.name.ends_with("timeout")).and_then(duration);
            let limits = [place.time_limit, limit.filter(|limit| !limit.is_zero())];
            place.time_limit = limits.into_iter().flatten().min();
            let place = if wrapped.detached { place.detached() } else { place };
            let depth = usize::from(wrapped.detached);
            self.detached_depth += depth;
            self.wrapped(wrapped.name, |walker| walker.command(wrapped.command, place, input))?;
            self.detached_depth -= depth;
            return Ok(());
        }
        match self.inner_script(words, place, input) {
            Ok(true) => Ok(()),
            Ok(false) | Err(ShellError::Expected(_)) => self.record(words, place),
            Err(error) => Err(error),
        }
    }

    /// Follows the script that `words` hand to `eval` or a shell, if they do.
    fn inner_script(
        &mut self,
        words: &[String],
        place: Place,
        input: Option<&str>,
    ) -> Result<bool> {
        if words[0] == "eval" {
            let list = parse(&words[1..].join(" "), &mut self.budget)?;
            self.wrapped("eval", |walker| walker.list(&list, place))?;
            return Ok(true);
        }
        let Some(call) = shell_call(words) else { return Ok(false) };
        let Some(script) = call.script.or(input) else { return Ok(false) };
        let list = parse(script, &mut self.budget)?;
        self.subshell(Place { tested: false, ..place }, |walker, place| {
            walker.shell = Shell::default();
            walker.set_options(call.options);
            walker.wrapped(base_name(&words[0]), |walker| walker.list(&list, place))
        })?;
        Ok(true)
    }

    fn wrapped(&mut self, name: &str, walk: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.wrappers.push(name.to_owned());
        let result = self.nested(walk);
        self.wrappers.pop();
        result
    }

    pub fn record(&mut self, words: &[String], place: Place) -> Result<()> {
        let redirected: usize = self.redirections.iter().map(Redirection::bytes).sum();
        self.budget.spend(self.wrappers.len() * size_of::<String>() + redirected)?;
        self.detachments.push(self.detached_depth);
        self.found.push(SimpleCommand {
            words: words.to_vec(),
            wrappers: self.wrappers.clone(),
            redirections: self.redirections.clone(),
            statement: self.statement,
            on_branch: place.on_branch,
            status: place.status,
            background: place.background,
            time_limit: place.time_limit,
            in_loop: place.in_loop,
        });
        let args = &words[1..];
        match words[0].as_str() {
            "set" => self.set_options(args),
            "wait" | "kill" | "disown" => self.control_jobs(&words[0], args, place)?,
            "export" | "local" | "declare" | "readonly" | "typeset" => {
                for (name, value) in args.iter().filter_map(|arg| arg.split_once('=')) {
                    self.assign(name, Some(value))?;
                }
            }
            "read" | "unset" => {
                for name in args.iter().filter(|arg| is_name(arg)) {
                    self.assign(name, None)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn set_options(&mut self, options: &[String]) {
        for (sign, on) in [('-', true), ('+', false)] {
            let named = |name: &str| {
                options.windows(2).any(|pair| pair[1] == name && has_flag(&pair[..1], sign, 'o'))
            };
            if has_flag(options, sign, 'e') || named("errexit") {
                self.shell.errexit = on;
            }
            if named("pipefail") {
                self.shell.pipefail = on;
            }
        }
    }

    /// `wait` brings jobs to the foreground, unless `kill` or `disown` got to them first.
    fn control_jobs(&mut self, verb: &str, args: &[String], place: Place) -> Result<()> {
        let count = self.shell.jobs.len();
        self.budget.spend(count * (1 + args.len()))?;
        let targets: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
        let has = |option: &str| args.iter().any(|arg| arg == option);
        // `kill -0` only asks, and `wait -n` returns with the quickest job.
        if has("-0") || has("-n") && count > 1 {
            return Ok(());
        }
        for (index, job) in self.shell.jobs.iter_mut().enumerate() {
            let named = targets.iter().any(|target| names_job(target, job, index + 1, count));
            if job.forgotten || !(named || targets.is_empty()) {
                continue;
            }
            job.forgotten = true;
            for at in job.commands.clone().filter(|_| verb == "wait") {
                if self.detachments[at] == self.detached_depth + 1 {
                    self.detachments[at] = self.detached_depth;
                    let command = &mut self.found[at];
                    command.background = place.background;
                    command.in_loop = place.in_loop.or(command.in_loop);
                }
            }
        }
        Ok(())
    }
}

fn names_job(target: &str, job: &Job, number: usize, count: usize) -> bool {
    match target {
        "$!" | "${!}" | "%%" | "%+" => number == count,
        _ if target.starts_with("$(jobs") => true,
        _ if target.starts_with('%') => target[1..].parse() == Ok(number),
        _ => job.alias.as_deref() == Some(target.trim_matches(['$', '{', '}'])),
    }
}
