//! The watch engine in Pi, and its settings.

pub(crate) fn engine() -> Option<crate::binding::Engine> {
    None
}
