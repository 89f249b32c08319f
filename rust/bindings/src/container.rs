//! The machine, or a container on it, limits the memory that this process may use.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

use pyo3::prelude::*;

#[pyfunction]
pub fn default_memory() -> u64 {
    static HALF_OF_MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let total = sysinfo::System::new().map(|mut system| {
            system.refresh_memory();
            system.total_memory()
        });
        let groups =
            if cfg!(target_os = "linux") { read_to_string("/proc/self/cgroup").ok() } else { None };
        // A system that hides its memory gives 0.
        let machine = total.ok().filter(|&bytes| bytes > 0);
        let limits = groups.iter().flat_map(|groups| groups.lines()).filter_map(lowest_limit);
        limits.chain(machine).min().unwrap_or(u64::MAX) / 2
    });
    *HALF_OF_MEMORY
}

/// The line comes from `/proc/self/cgroup`. sysinfo reads only the root group, which is where
/// Docker shows its limit; systemd and Slurm put theirs on the process's group or on one above it.
fn lowest_limit(line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let (mount, files): (_, &[_]) = match controllers {
        "" => ("/sys/fs/cgroup", &["memory.max", "memory.high"]),
        "memory" => ("/sys/fs/cgroup/memory", &["memory.limit_in_bytes"]),
        _ => return None,
    };
    Path::new(group)
        .ancestors()
        .flat_map(|group| files.iter().map(move |file| Path::new(mount).join(group).join(file)))
        .filter_map(|file| read_to_string(file).ok()?.trim().parse().ok())
        .min()
}
