//! A spill file is append-only and has no name, so the system removes it however the process ends.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::{Error, Result};

/// The temporary folder serves, unless it lives in memory and a folder on a disk is at hand.
pub fn default_spill_dir() -> PathBuf {
    let temporary = std::env::temp_dir();
    if !is_in_memory(&temporary) {
        return temporary;
    }
    let others = [PathBuf::from("/var/tmp")].into_iter().chain(std::env::home_dir());
    let mut usable = others.filter(|dir| !is_in_memory(dir) && tempfile::tempfile_in(dir).is_ok());
    usable.next().unwrap_or(temporary)
}

#[cfg(target_os = "linux")]
fn is_in_memory(dir: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    rustix::fs::statfs(dir).is_ok_and(|system| matches!(system.f_type as u32, TMPFS | RAMFS))
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

pub struct SpillFile {
    file: File,
    dir: PathBuf,
    end: AtomicU64,
}

impl SpillFile {
    pub fn create(dir: Option<&Path>) -> Result<Self> {
        let dir = dir.map_or_else(default_spill_dir, Path::to_owned);
        let private = |file: File| {
            #[cfg(unix)]
            let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
            file
        };
        match tempfile::tempfile_in(&dir) {
            Ok(file) => Ok(Self { file: private(file), dir, end: AtomicU64::new(0) }),
            Err(source) => Err(Error::Spill { dir, source }),
        }
    }

    pub fn len(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    /// The result is the offset at which the bytes now stand.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        write_at(&self.file, bytes, offset).map(|()| offset).map_err(|source| self.failure(source))
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        read_at(&self.file, bytes, offset).map_err(|source| self.failure(source))
    }

    /// These bytes will not be read again, so the system may take back their space.
    pub fn discard(&self, offset: u64, len: usize) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, hole, offset, len as u64);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = (offset, len);
    }

    fn failure(&self, source: io::Error) -> Error {
        Error::Spill { dir: self.dir.clone(), source }
    }
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let write = std::os::windows::fs::FileExt::seek_write;
    repeat(bytes.len(), |done| write(file, &bytes[done..], offset + done as u64))
}

#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let read = std::os::windows::fs::FileExt::seek_read;
    repeat(bytes.len(), |done| read(file, &mut bytes[done..], offset + done as u64))
}

#[cfg(windows)]
fn repeat(len: usize, mut transfer: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        match transfer(done)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            moved => done += moved,
        }
    }
    Ok(())
}
