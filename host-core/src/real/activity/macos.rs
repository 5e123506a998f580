//! macOS tells programs, processor time, disk traffic and ports, but not what a process waits for.

use std::time::Duration;

use listeners::{Protocol, SocketState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::Activity;
use crate::real::table::Entry;

pub fn of(members: &[Entry]) -> Vec<Activity> {
    let id = |member: &Entry| Pid::from_u32(member.identity.pid.as_raw().cast_unsigned());
    let ids: Vec<Pid> = members.iter().map(id).collect();
    let wanted =
        ProcessRefreshKind::nothing().with_cpu().with_disk_usage().with_cmd(UpdateKind::Always);
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, wanted);

    let mut sockets = listeners::get_all().unwrap_or_default();
    sockets.retain(|it| it.protocol == Protocol::TCP && it.state == SocketState::Listen);

    let activity = |id: &Pid| {
        let process = system.process(*id)?;
        let disk = process.disk_usage();
        let own_sockets = sockets.iter().filter(|it| it.process.pid == id.as_u32());
        Some(Activity {
            parent: process.parent().map(Pid::as_u32),
            processor: Duration::from_millis(process.accumulated_cpu_time()),
            bytes: disk.total_read_bytes.saturating_add(disk.total_written_bytes),
            ports: own_sockets.map(|it| it.socket.port()).collect(),
            ..Activity::new(id.as_u32(), process.cmd().iter().map(|word| word.to_string_lossy()))
        })
    };
    ids.iter().filter_map(activity).collect()
}
