//! Room on a disk, in a file that has no name, so that nothing can leave it behind.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{Error, Result, format_bytes};

#[derive(Debug)]
pub struct SpillFile {
    pub file: File,
    /// The name that errors give.
    pub folder: PathBuf,
}

impl SpillFile {
    /// An empty file in `folder`, or else in a temporary folder that is on a disk. Fails unless `bytes` would fit, since
    /// running out of disk should be known before the work and not after it.
    pub fn create(folder: Option<&Path>, bytes: u64) -> Result<Self> {
        let folder = folder.map_or_else(Self::default_folder, Path::to_owned);
        let file = private_file_in(&folder).map_err(|error| explain(&folder, bytes, error))?;
        let spill = Self { file, folder };
        spill.check_room(0, bytes).map(|()| spill)
    }

    /// The usual temporary folder is often in memory, where a spill would defeat its purpose.
    pub fn default_folder() -> PathBuf {
        let usual = std::env::temp_dir();
        let other = PathBuf::from("/var/tmp");
        if is_in_memory(&usual) && other.is_dir() && !is_in_memory(&other) { other } else { usual }
    }

    /// Fails unless the file, which has `bytes` now, could grow by `more`.
    pub fn check_room(&self, bytes: u64, more: u64) -> Result<()> {
        match rustix::fs::fstatvfs(&self.file) {
            Ok(disk) if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < more => {
                Err(self.error(bytes.saturating_add(more), Errno::NOSPC.into()))
            }
            _ => Ok(()),
        }
    }

    /// A failure to make the file hold `bytes`.
    pub fn error(&self, bytes: u64, error: io::Error) -> Error {
        explain(&self.folder, bytes, error)
    }
}

/// A wide table spills a file for each column, and the usual soft limit on open files is far below the hard one. So that is
/// doubled whenever `file` comes near it, which leaves room for the files that others open.
fn allow_more_files(file: &File) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if let Some(current) = current.filter(|&current| file.as_raw_fd() as u64 >= current - current / 4) {
        let current = Some(current.saturating_mul(2).min(maximum.unwrap_or(u64::MAX)));
        // If that is refused, a later spill says so.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}

/// A file without a name, which only its owner could read.
pub fn private_file_in(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    allow_more_files(&file);
    // Some file systems have no modes.
    let _ = file.set_permissions(Permissions::from_mode(0o600));
    Ok(file)
}

fn explain(folder: &Path, bytes: u64, error: io::Error) -> Error {
    let size = format_bytes(bytes);
    let advice = if Errno::from_io_error(&error) == Some(Errno::MFILE) {
        "raise `ulimit -n`"
    } else {
        "set the `spill_dir` option"
    };
    Error::io(folder, error).reworded(|cause| format!("cannot spill {size} here ({cause}); {advice}"))
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    const TMPFS_AND_RAMFS: [u32; 2] = [0x0102_1994, 0x8584_58f6];
    rustix::fs::statfs(folder).is_ok_and(|system| TMPFS_AND_RAMFS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}
