//! The hidden names of unfinished outputs and of a cluster's spills, and the removal of those that dead processes have left.
//!
//! A writer locks its file or folder before it puts anything there, and the system ends the lock with the process. So
//! whatever is not locked may be removed, and a writer that loses its name before it has the lock takes another. The name
//! tells the machine, since a lock on shared storage may not be seen from another.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use tempfile::{NamedTempFile, TempDir};

use crate::programs::PRIVATE_FOLDER_MODE;

const SUFFIX: &str = ".partial";
const MOST_ATTEMPTS: usize = 100;

static PREFIX: LazyLock<String> =
    LazyLock::new(|| format!(".girih-{:08x}-", crc32c::crc32c(rustix::system::uname().nodename().to_bytes())));

pub fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(&*PREFIX).suffix(SUFFIX);
    builder
}

/// Marks a file or a folder as in use, while `handle` is open. Where there are no locks, nothing is ever cleared.
pub fn claim(handle: &File) {
    let _ = handle.lock();
}

/// A new hidden file, which is claimed while it is open.
pub fn file_in(parent: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let make = || hidden().permissions(Permissions::from_mode(mode)).tempfile_in(parent);
    // The copies of a descriptor share its lock.
    make_claimed(make, |file| file.as_file().try_clone()).map(|(file, _)| file)
}

/// A new hidden folder, and the handle that claims it.
pub fn folder_in(parent: &Path, mode: u32) -> io::Result<(TempDir, File)> {
    make_claimed(|| hidden().permissions(Permissions::from_mode(mode)).tempdir_in(parent), |folder| File::open(folder))
}

/// A new hidden folder that only its owner can enter, and the handle that claims it. The caller must remove it.
pub fn private_folder_in(parent: &Path) -> io::Result<(PathBuf, File)> {
    clear(parent);
    folder_in(parent, PRIVATE_FOLDER_MODE).map(|(folder, handle)| (folder.keep(), handle))
}

fn make_claimed<Made: AsRef<Path>>(
    make: impl Fn() -> io::Result<Made>,
    open: impl Fn(&Made) -> io::Result<File>,
) -> io::Result<(Made, File)> {
    for _ in 0..MOST_ATTEMPTS {
        let made = make()?;
        let handle = open(&made).inspect(claim);
        // Whoever removes it holds the lock until it is gone.
        if made.as_ref().try_exists()? {
            return Ok((made, handle?));
        }
    }
    Err(io::Error::new(ErrorKind::NotFound, "whatever is made in its folder is removed at once"))
}

/// Each process looks once, since the folder may have many shards.
pub fn clear(folder: &Path) {
    static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    // A fork can leave the lock held for ever.
    if CLEARED.try_lock().is_ok_and(|mut cleared| cleared.insert(folder.into())) {
        remove_unclaimed(folder);
    }
}

fn remove_unclaimed(folder: &Path) {
    fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| _ = remove_if_unclaimed(&entry));
}

fn remove_if_unclaimed(entry: &DirEntry) -> io::Result<()> {
    if !entry.file_name().to_str().is_some_and(|name| name.starts_with(&*PREFIX) && name.ends_with(SUFFIX)) {
        return Ok(());
    }
    let (path, metadata) = (entry.path(), entry.metadata()?);
    if metadata.uid() != rustix::process::geteuid().as_raw() || !(metadata.is_dir() || metadata.is_file()) {
        return Ok(());
    }
    let handle = File::open(&path)?;
    handle.try_lock()?;
    if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn paths_in(folder: &Path) -> BTreeSet<PathBuf> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn only_a_claim_saves_what_is_new_and_empty() {
        let scratch = TempDir::new().unwrap();
        let parent = scratch.path();
        let (file, folder) = (file_in(parent, 0o600).unwrap(), folder_in(parent, 0o700).unwrap());
        let _dead =
            (hidden().make_in(parent, |name| fs::write(name, "")).unwrap(), hidden().tempdir_in(parent).unwrap());
        assert_eq!(paths_in(parent).len(), 4);
        remove_unclaimed(parent);
        assert_eq!(paths_in(parent), [file.path().into(), folder.0.path().into()].into());
    }

    #[test]
    fn a_writer_that_loses_its_name_takes_another() {
        let scratch = TempDir::new().unwrap();
        let (parent, attempts) = (scratch.path(), Cell::new(0));
        let make = || hidden().tempdir_in(parent).inspect(|_| attempts.set(attempts.get() + 1));
        let remove_in = |attempt| (attempts.get() == attempt).then(|| remove_unclaimed(parent));
        // It is lost before it is opened, and then before it is locked.
        let open = |folder: &TempDir| (remove_in(1), File::open(folder), remove_in(2)).1;
        let (folder, _claim) = make_claimed(make, open).unwrap();
        remove_unclaimed(parent);
        assert_eq!((attempts.get(), paths_in(parent)), (3, [folder.path().into()].into()));
        let always_lost = make_claimed(make, |folder| File::open(folder).inspect(|_| remove_unclaimed(parent)));
        assert_eq!(always_lost.unwrap_err().kind(), ErrorKind::NotFound);
    }
}
