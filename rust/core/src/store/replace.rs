//! An earlier file stays whole until the new one is on the disk.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::base::Result;

pub fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write_to = |file: &File| {
        let mut buffered = BufWriter::with_capacity(1 << 18, file);
        write(&mut buffered).and_then(|()| Ok(buffered.flush()?))
    };
    // A pipe or a device must not be replaced by a file.
    if path.metadata().is_ok_and(|target| !target.is_file()) {
        return write_to(&File::options().write(true).open(path)?);
    }
    // Through a link, it is the target that is replaced.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let draft = tempfile::Builder::new().prefix(".rocsweep-").make_in(folder, create)?;
    if let Ok(earlier) = path.metadata() {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    write_to(draft.as_file())?;
    sync(draft.as_file())?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    // This makes the new name outlast a power cut. Some systems cannot open or sync a folder, and
    // the file is in place by now, so a failure here is none of the caller's.
    let _ = File::open(folder).and_then(|folder| sync(&folder));
    Ok(())
}

fn sync(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    // On macOS that asks for a full flush of the drive, which network shares do not offer.
    #[cfg(target_vendor = "apple")]
    let synced = synced.or_else(|error| match rustix::io::Errno::from_io_error(&error) {
        Some(rustix::io::Errno::NOTSUP | rustix::io::Errno::INVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    });
    synced
}
