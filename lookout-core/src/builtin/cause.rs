//! Which outside cause a line points to, and whether waiting can mend it.

use text_core::output::{self, Cause, Sign, Wording};

/// The causes that count, each in words for a notice. Of several in a line, the first here decides.
const CAUSES: [(Cause, &str); 9] = [
    (Cause::Credential, "a rejected credential"),
    (Cause::Dependency, "a missing module"),
    (Cause::Program, "a missing program"),
    (Cause::Setting, "a missing setting, database or table"),
    (Cause::Exhausted, "a full disk or store"),
    (Cause::Access, "access that is refused"),
    (Cause::Certificate, "a certificate or host key that is not accepted"),
    (Cause::Busy, "a busy or slow resource"),
    (Cause::Unreachable, "a service that cannot be reached"),
];

pub(super) fn of(line: &str) -> Option<Cause> {
    let counts = |sign: &Sign| match (sign.cause, sign.wording) {
        (Cause::Program, _) => true,
        // Nothing here tells a tool's own message from other text.
        (_, Wording::Tool) => false,
        // One file or process may be refused or run out while the others are not.
        (Cause::Access | Cause::Exhausted, Wording::System | Wording::Plain) => false,
        _ => true,
    };
    let rank = |sign: Sign| CAUSES.iter().position(|(cause, _)| *cause == sign.cause);
    output::causes(line).filter(counts).filter_map(rank).min().map(|rank| CAUSES[rank].0)
}

/// Whether it stays until someone acts. A service may still be starting, and overload tends to pass.
pub(super) fn lasts(cause: Cause) -> bool {
    !matches!(cause, Cause::Unreachable | Cause::Busy)
}

pub(super) fn words(cause: Cause) -> Option<&'static str> {
    CAUSES.iter().find(|(known, _)| *known == cause).map(|(_, words)| *words)
}
