//! What the processes of a command on this machine are doing.

#[cfg(target_os = "linux")]
mod blocked;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub(super) use linux::of;
#[cfg(target_os = "macos")]
pub(super) use macos::of;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(super) fn of(_members: &[super::table::Entry]) -> Vec<crate::Activity> {
    Vec::new()
}
