//! Writing a file so that a reader finds all of the old one or all of the new one.

use crate::{Error, ErrorKind, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, process};

/// Has `write` fill a neighbouring file, waits for the disk, and renames it to `path`. On an error the old file stays.
///
/// A link is followed, and the file keeps its permissions. A pipe or a device is written to, since a rename would put a
/// file in its place.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let (target, permissions) = match fs::metadata(path) {
            Ok(old) if old.is_file() => (fs::canonicalize(path)?, Some(old.permissions())),
            Ok(_) => return write(&mut File::options().write(true).open(path)?),
            Err(_) => (path.into(), None),
        };
        let (draft, mut file) = create_beside(&target)?;
        let written = permissions
            .map_or(Ok(()), |permissions| file.set_permissions(permissions))
            .and_then(|()| write(&mut file))
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::rename(&draft, target));
        // The first error is the one to report.
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    attempt().map_err(|cause| Error::new(ErrorKind::Io, format!("{}: cannot be written: {cause}", path.display())))
}

fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    loop {
        let name = format!(".flatwork-{}-{}.tmp", process::id(), DRAFTS.fetch_add(1, Ordering::Relaxed));
        let draft = path.with_file_name(name);
        match File::create_new(&draft) {
            // Left by a process that had this id, and was killed.
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((draft, created?)),
        }
    }
}
