//! The hidden names of unfinished outputs and of a cluster's spills, and the removal of those that dead processes have left.
//!
//! A writer locks its file or folder before it puts anything there, and the system ends the lock with the process. The name
//! tells the machine, since a lock on shared storage may not be seen from another.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crate::programs::named_private_folder;

const SUFFIX: &str = ".partial";
/// One that is empty, and younger, may be about to be locked.
const GRACE: Duration = Duration::from_secs(60);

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

/// A new hidden folder that only its owner can enter, and the handle that claims it. The caller must remove it.
pub fn private_folder_in(parent: &Path) -> io::Result<(PathBuf, File)> {
    clear(parent);
    let folder = named_private_folder(parent, &mut hidden())?;
    let handle = File::open(folder.path()).inspect(claim)?;
    Ok((folder.keep(), handle))
}

/// Each process looks once, since the folder may have many shards.
pub fn clear(folder: &Path) {
    static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    // A fork can leave the lock held for ever.
    if CLEARED.try_lock().is_ok_and(|mut cleared| cleared.insert(folder.into())) {
        fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| _ = remove_if_dead(&entry));
    }
}

fn remove_if_dead(entry: &DirEntry) -> io::Result<()> {
    if !entry.file_name().to_str().is_some_and(|name| name.starts_with(&*PREFIX) && name.ends_with(SUFFIX)) {
        return Ok(());
    }
    let (path, metadata) = (entry.path(), entry.metadata()?);
    let is_empty = if metadata.is_dir() { fs::read_dir(&path)?.next().is_none() } else { metadata.len() == 0 };
    let is_new = is_empty && !metadata.modified()?.elapsed().is_ok_and(|age| age > GRACE);
    if is_new || metadata.uid() != rustix::process::geteuid().as_raw() || !(metadata.is_dir() || metadata.is_file()) {
        return Ok(());
    }
    let handle = File::open(&path)?;
    handle.try_lock()?;
    if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
