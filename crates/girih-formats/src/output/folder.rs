//! A Zarr store that is written under a hidden name, then put in place in one step.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use girih_tile::leftovers::{self, hidden};
use girih_tile::{Cancellation, Error, Result};
use tempfile::TempDir;

use super::Destination;
use super::writeback::Writeback;

/// The mode of any new folder, before the umask.
const NEW_FOLDER_MODE: u32 = 0o777;
/// The files that may be on their way to the disk at once.
const MOST_UNSYNCED: usize = 8;
/// Some file systems give a folder a new number each time.
const MOST_LOOKS: usize = 20;

pub struct StagedFolder {
    /// Removed, with all that is in it, when dropped.
    hidden: TempDir,
    _claim: File,
    destination: Destination,
    unsynced: VecDeque<Writeback>,
}

impl StagedFolder {
    pub fn create(path: &Path) -> Result<Self> {
        let destination = Destination::resolve_store(path)?;
        leftovers::clear(&destination.folder);
        let created = leftovers::folder_in(&destination.folder, NEW_FOLDER_MODE);
        let (hidden, handle) = created.map_err(|error| Error::io(path, error))?;
        if let Some(existing) = &destination.existing {
            // Some file systems have no modes.
            let _ = fs::set_permissions(hidden.path(), existing.permissions());
        }
        Ok(Self { hidden, _claim: handle, destination, unsynced: VecDeque::new() })
    }

    pub fn add(&mut self, name: &str, content: &[u8], cancellation: &Cancellation) -> Result<()> {
        self.wait_until_unsynced(MOST_UNSYNCED - 1, cancellation)?;
        let failed = |error| Error::io(&self.destination.path, error);
        let mut file = File::create_new(self.hidden.path().join(name)).map_err(failed)?;
        file.write_all(content).map_err(failed)?;
        let mut writeback = Writeback::new(&file, &self.destination.path)?;
        writeback.start(cancellation)?;
        self.unsynced.push_back(writeback);
        Ok(())
    }

    fn wait_until_unsynced(&mut self, most: usize, cancellation: &Cancellation) -> Result<()> {
        while self.unsynced.len() > most {
            self.unsynced[0].finish(cancellation)?;
            self.unsynced.pop_front();
        }
        Ok(())
    }

    /// Waits until all files are on the disk.
    pub fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.wait_until_unsynced(0, cancellation)
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush(&Cancellation::default())?;
        let Destination { path, target, folder, .. } = &self.destination;
        // Not every file system can sync a folder.
        let sync = |folder: &Path| drop(File::open(folder).and_then(|folder| folder.sync_all()));
        sync(self.hidden.path());
        // Another writer may come at any moment, so the rename is tried first. It replaces nothing but an empty folder.
        let placed = fs::rename(self.hidden.path(), target).or_else(|error| match fs::symlink_metadata(target) {
            Ok(_) => check_replaceable(target).and_then(|()| exchange(self.hidden.path(), target, folder)),
            Err(_) => Err(error),
        });
        placed.map_err(|error| Error::io(path, error))?;
        sync(folder);
        Ok(())
    }
}

/// A refusal counts only if no other writer replaced the folder while it was looked at.
pub fn check_replaceable(existing: &Path) -> io::Result<()> {
    for _ in 1..MOST_LOOKS {
        // While it is open, no new folder can take its number.
        let held = existing.is_dir().then(|| File::open(existing).ok()).flatten();
        let verdict = judge(existing);
        let numbers =
            held.as_ref().and_then(|held| Some((held.metadata().ok()?.ino(), existing.metadata().ok()?.ino())));
        if verdict.is_ok() || numbers.is_none_or(|(before, after)| before == after) {
            return verdict;
        }
    }
    judge(existing)
}

fn judge(existing: &Path) -> io::Result<()> {
    let cause = match existing.is_dir() {
        true if crate::zarr::is_array(existing) || fs::read_dir(existing)?.next().is_none() => return Ok(()),
        true if crate::zarr::is_store(existing) => {
            "this is a Zarr group, all of whose arrays would be lost; remove it or choose another name"
        }
        true => "this folder is no Zarr store, so it is not replaced; remove it or choose another name",
        false => "this is a file, and a Zarr store is a folder; remove it or choose another name",
    };
    Err(io::Error::new(ErrorKind::AlreadyExists, cause))
}

/// Puts `new` at `target`. The older store is removed, or left at `new` to be removed with that.
fn exchange(new: &Path, target: &Path, folder: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    exchange_in_steps(new, target, folder)
}

/// For file systems that cannot swap two names, such as NFS.
fn exchange_in_steps(new: &Path, target: &Path, folder: &Path) -> io::Result<()> {
    // It must not pass for a leftover.
    let aside = hidden().suffix(".older").tempdir_in(folder)?;
    fs::rename(target, aside.path())?;
    let Err(error) = fs::rename(new, target) else { return Ok(()) };
    let aside = aside.keep();
    match fs::rename(&aside, target) {
        Ok(()) => Err(error),
        Err(_) => Err(io::Error::new(error.kind(), format!("{error}; the older store is now {}", aside.display()))),
    }
}
