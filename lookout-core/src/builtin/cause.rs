//! What an error says is wrong, when it is something outside the command.

use super::rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Credential,
    Dependency,
    Setting,
    DiskFull,
    Damaged,
    Access,
    Certificate,
    /// May be a service that is still starting.
    Unreachable,
    /// Overload, a lock or a timeout, which tend to pass.
    Busy,
}

impl Cause {
    pub fn of(text: &str) -> Option<Self> {
        let rules = [
            (
                Self::Credential,
                rule!(
                    r"unauthori[sz]ed | unauthenticated | not_authori[sz]ed | \bnoauth\b
                    | wrongpass | \be401\b | eneedauth | (error|status|code|http(/[.0-9]+)?|->
                    |returned|got|response|failed|rejected)[\x22':=_(]{1,4}401\b | :_401_[a-z]
                    | (authentication|auth|login|logon)_(has_)?(failed|failure|required|error
                    |incorrect|rejected|denied) | permission_denied_\(publickey
                    | access_denied_for_user | signaturedoesnotmatch | expiredtoken | (invalid
                    |bad|expired|revoked|incorrect|wrong)[_\_-]?(access|api|auth|client
                    |bearer)?[_\_-]?(token|credential|password|username|apikey)
                    | (invalid|bad|expired|revoked|incorrect|wrong)[_\_-]?(access|api)[_\_-]?key
                    | bad_decrypt | (token|key|credentials?|session|password)_(is_|has_|was_
                    |have_|are_)?(been_)?(invalid|expired|revoked|rejected)
                    | (token|key|session)\_(revoked|expired|invalid)
                    | invalid\_(auth|grant|client) | \b401:_ | no_(public|secret)_key
                    | (unable_to_locate|no_valid|missing)_credentials
                    | could_not_read_(username|password)"
                ),
            ),
            (
                Self::Dependency,
                rule!(
                    r"no_module_named
                    | (cannot|can't|could_not|unable_to)_(find|resolve|load)_(module|package|crate|native)
                    | module\_not\_found | modulenotfounderror | cannot_load_such_file
                    | can't_locate_[^_]+\.pm | can't_find_package | module_'[^']+'_not_found
                    | classnotfoundexception | noclassdeffounderror | unsatisfiedlinkerror
                    | class_[^_]+_not_found | failed_opening_required | no_package_called
                    | cannot_open_shared_object | library_not_loaded | command_not_found
                    | :_\d+:_[^_]+:_not_found | \.h(pp)?:_no_such_file
                    | \.h(pp)?'_file_not_found | cannot_find_-l | spawn_[^_]+_enoent
                    | executable_(file_not_found|doesn't_exist) | could_not_find_driver
                    | extension_[^_]+_is_not_available | no_suitable_driver | package_[^_]+_does_not_exist"
                ),
            ),
            (
                Self::Setting,
                rule!(
                    r"\w+\_\w+['\x22`]?_(is_)?(not_set|unset|must_be_set) | unbound_variable
                    | missing_(required_)?env
                    | environment_variable.{0,60}(not_set|not_found|missing|required|not_defined)
                    | (database|role|bucket)_[^_]+_does_not_exist | unknown_database
                    | nosuchbucket | no_such_(table|column) | relation_[^_]+_does_not_exist"
                ),
            ),
            (
                Self::DiskFull,
                rule!(
                    r"no_space_left | enospc | disk_(is_)?full | quota_exceeded_\(122
                    | disk_quota | insufficient_storage | oom_command_not_allowed"
                ),
            ),
            (Self::Damaged, rule!(r"disk_image_is_malformed | file_is_not_a_database")),
            (
                Self::Access,
                rule!(
                    r"
                read-only_file_system | \berofs\b | readonly_database
                | (creat|writ|mkstemp|mkdir).*(permission_denied|eacces)
                | payment_required | accessdenied | 403:?_forbidden | (error|status|code|http)[\x22':=_(]{1,4}403\b"
                ),
            ),
            (
                Self::Certificate,
                rule!(
                    r"certificate_verif | certificate\_verify
                    | certificate_(has_expired|problem|signed_by_unknown)
                    | certificate.{0,80}is_not_trusted
                    | self.signed_certificate | host_key_verification_failed | pkix_path
                    | cannot_load_certificate"
                ),
            ),
            (
                Self::Unreachable,
                rule!(
                    r"connection.?refused | econnrefused
                    | (could_not|couldn't|cannot|can't|unable_to|failed_to)_(connect|reach)
                    | fetch_failed | no_response | no_route_to_host | unreachable | enotfound
                    | eai\_again | not_resolve_host | name_or_service_not_known
                    | not_(yet_)?(ready|up|available|reachable|responding|running)"
                ),
            ),
            (
                Self::Busy,
                rule!(
                    r"timed_?out | timeout_(while|exceeded|expired)
                    | too_many_(requests|connections) | rate.?limit | throttl | unavailable
                    | bad_gateway | \b(is_locked|busy)\b | connection_(reset|broken|aborted)
                    | (error|status|code|http)[\x22':=_(]{1,4}(429|50[0234])\b"
                ),
            ),
        ];
        rules.into_iter().find(|(_, rule)| rule.is_match(text)).map(|(cause, _)| cause)
    }

    /// Whether it stays until someone acts.
    pub fn lasts(self) -> bool {
        !matches!(self, Self::Unreachable | Self::Busy)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Credential => "a rejected credential",
            Self::Dependency => "a missing module or program",
            Self::Setting => "a missing setting, database or table",
            Self::DiskFull => "a full disk or store",
            Self::Damaged => "a damaged database",
            Self::Access => "access that is refused",
            Self::Certificate => "a certificate or host key that is not accepted",
            Self::Unreachable => "a service that cannot be reached",
            Self::Busy => "a busy or slow resource",
        }
    }
}
