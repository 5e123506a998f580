//! Which tools may be polled.

mod cache;
mod files;
mod markdown;
mod names;
mod rule;
mod trust;

use host_core::{Role, Roles};
use serde_json::Value;
use watch_core::Probe;

use crate::{Direct, PROBE};

pub use cache::McpCache;
pub use files::PolicyFileError;
pub(crate) use names::is_shell;
pub use trust::Trust;

/// The rules and the evidence that decide whether a tool may be polled. The default is to refuse.
///
/// ```
/// use monitor_core::{Grant, Policy, Refusal, Trust};
/// use serde_json::json;
///
/// let mut policy = Policy::default();
/// policy.trust = Trust::parse("## Allow\n- mail_*\n");
/// assert_eq!(policy.decide("mail_list", &json!({}), None), Ok(Grant::Rule("mail_*".into())));
/// assert_eq!(policy.decide("mail_send", &json!({}), None), Err(Refusal::MutatingName("send")));
/// assert_eq!(policy.decide("job_status", &json!({}), None), Err(Refusal::Unproven));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// The rules of the trust files.
    pub trust: Trust,
    /// Annotations for tools that were registered without theirs.
    pub cache: McpCache,
    /// Which of the host's tools are shells, and which only read.
    pub roles: Roles,
}

/// What a tool declares about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Annotations {
    /// `readOnlyHint`.
    pub read_only: Option<bool>,
    /// `destructiveHint`.
    pub destructive: Option<bool>,
}

/// Why a tool may be polled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grant {
    /// It is a shell, under the host's own permissions.
    Shell,
    /// It is a probe, or a built-in that only reads.
    BuiltIn,
    /// It declares `readOnlyHint`.
    ReadOnlyHint,
    /// The MCP cache says that its server declares `readOnlyHint`.
    CachedHint,
    /// This Allow rule names it.
    Rule(String),
}

/// Why a tool may not be polled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It runs other tools or commands. Nothing overrides this.
    #[error(
        "it is a gateway to other tools or commands, which no rule can allow; monitor one tool, or the shell"
    )]
    Gateway,
    /// It declares `destructiveHint`, and not `readOnlyHint`. Nothing overrides this.
    #[error("it declares itself destructive, which no rule can allow")]
    Destructive,
    /// Its name has this verb. Nothing overrides this.
    #[error("\"{0}\" in its name means that it changes things, which no rule can allow")]
    MutatingName(&'static str),
    /// This Deny rule names it.
    #[error("the Deny rule \"{0}\" in a trust file names it")]
    Denied(String),
    /// A trust file has a line that may be meant to deny it.
    #[error("no tool is polled until the user mends a trust file: {0}")]
    UnclearTrust(String),
    /// It is a shell, with no command.
    #[error("args.command must not be blank")]
    NoCommand,
    /// Nothing shows that it only reads.
    #[error("nothing shows that it is read-only; the user can list it under Allow in a trust file")]
    Unproven,
    /// The host does not have it.
    #[error("there is no such tool, or it is not active")]
    NoSuchTool,
    /// The host has a reason of its own.
    #[error("{0}")]
    Host(String),
}

impl Annotations {
    /// Reads an MCP `annotations` object; `None` if it has neither hint.
    pub fn from_json(json: &Value) -> Option<Self> {
        let (read_only, destructive) =
            (json["readOnlyHint"].as_bool(), json["destructiveHint"].as_bool());
        read_only.or(destructive).map(|_| Self { read_only, destructive })
    }
}

impl Policy {
    /// Decides on a call of `tool`, which declares `live`. Hard blocks come first, then Deny rules.
    pub fn decide(
        &self,
        tool: &str,
        args: &Value,
        live: Option<Annotations>,
    ) -> Result<Grant, Refusal> {
        if tool == PROBE {
            let probe = Direct::probe(args).map_err(|error| Refusal::Host(error.to_string()))?;
            let alike = if matches!(probe, Probe::File(_)) { "read" } else { "bash" };
            return self.not_denied([PROBE, alike]).map(|()| Grant::BuiltIn);
        }
        let declared = live.or_else(|| self.cache.get(tool)).unwrap_or_default();
        // The `hypa` extension offers the host's tools again, under its own prefix.
        let role = self.roles.of(tool.strip_prefix("hypa_").unwrap_or(tool), args);
        let shell_command = match &role {
            Role::Shell { command, .. } => Some(command.as_str()),
            _ => is_shell(tool).then(|| args["command"].as_str().unwrap_or_default()),
        };
        if shell_command.is_none() && names::is_gateway(tool) {
            return Err(Refusal::Gateway);
        }
        // By MCP's schema the hint means nothing for a read-only tool, and some servers set it on all.
        if declared.destructive == Some(true) && declared.read_only != Some(true) {
            return Err(Refusal::Destructive);
        }
        if let Some(verb) = names::mutating_verb(tool) {
            return Err(Refusal::MutatingName(verb));
        }
        self.not_denied([tool, names::own_name(tool)])?;
        if let Some(command) = shell_command {
            return if command.trim().is_empty() {
                Err(Refusal::NoCommand)
            } else {
                Ok(Grant::Shell)
            };
        }
        let only_reads = matches!(role, Role::Read(_) | Role::Search) || names::reads_symbols(tool);
        match declared.read_only {
            _ if only_reads => Ok(Grant::BuiltIn),
            Some(true) if live.is_some() => Ok(Grant::ReadOnlyHint),
            Some(true) => Ok(Grant::CachedHint),
            _ => self
                .trust
                .allows(tool)
                .map(|rule| Grant::Rule(rule.to_owned()))
                .ok_or(Refusal::Unproven),
        }
    }

    fn not_denied(&self, names: [&str; 2]) -> Result<(), Refusal> {
        if let Some(rule) = names.into_iter().find_map(|name| self.trust.denies(name)) {
            return Err(Refusal::Denied(rule.to_owned()));
        }
        self.trust.problem.clone().map_or(Ok(()), |problem| Err(Refusal::UnclearTrust(problem)))
    }
}
