//! A file that is written out of sight, then put in place in one step.
//!
//! On Linux it has no name until then, so the kernel frees it however the process ends. Where the file system cannot
//! do that, it has a hidden name, which a drop removes.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use girih_tile::leftovers::{self, hidden};
use girih_tile::{Cancellation, Error, Opening, Result, format_bytes};
use rustix::process::{Resource, getrlimit};
use tempfile::TempPath;

use super::Destination;
use super::writeback::Writeback;

/// The mode of any new file, before the umask.
const NEW_FILE_MODE: u32 = 0o666;

pub struct StagedFile {
    file: File,
    destination: Destination,
    /// `None` for a file with no name.
    hidden_name: Option<TempPath>,
    writeback: Writeback,
}

impl StagedFile {
    pub fn create(path: &Path) -> Result<Self> {
        let destination = Destination::resolve(path)?;
        match nameless::create(&destination.folder) {
            Some(file) => {
                // It may be given a hidden name later.
                leftovers::claim(&file);
                Self::new(file, None, destination)
            }
            None => Self::create_named(destination),
        }
    }

    pub fn create_named(destination: Destination) -> Result<Self> {
        let created = leftovers::file_in(&destination.folder, NEW_FILE_MODE);
        let (file, name) = created.map_err(|error| Error::io(&destination.path, error))?.into_parts();
        Self::new(file, Some(name), destination)
    }

    fn new(file: File, hidden_name: Option<TempPath>, destination: Destination) -> Result<Self> {
        leftovers::clear(&destination.folder);
        if let Some(existing) = &destination.existing {
            // Only root may give a file away, and some file systems have neither owners nor modes.
            let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()))
                .or_else(|_| fchown(&file, None, Some(existing.gid())));
            let _ = file.set_permissions(Permissions::from_mode(existing.mode() & 0o777));
        }
        let writeback = Writeback::new(&file, &destination.path)?;
        Ok(Self { file, destination, hidden_name, writeback })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// `None` for a file with no name.
    pub fn hidden_name(&self) -> Option<&Path> {
        self.hidden_name.as_deref()
    }

    /// Gives the file a hidden name if it has none, so that other processes can write to it from `offset` on.
    pub fn opening(&mut self, offset: u64) -> Result<Opening> {
        let name = match self.hidden_name.take() {
            Some(name) => name,
            None => self.link_hidden().map_err(|error| self.error(error))?,
        };
        let path = std::path::absolute(self.hidden_name.insert(name));
        Ok(Opening { path: path.map_err(|error| self.error(error))?, offset })
    }

    fn link_hidden(&self) -> io::Result<TempPath> {
        let linked = hidden().make_in(&self.destination.folder, |name| nameless::link(&self.file, name));
        linked.map(|linked| linked.into_temp_path())
    }

    pub fn error(&self, error: io::Error) -> Error {
        Error::io(&self.destination.path, error)
    }

    /// Gives the file its final length, so that a lack of space shows before the work and not after it.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        let too_large = |kind, reason: &str, available| {
            let cause = format!("the output needs {}, but {reason} {}", format_bytes(bytes), format_bytes(available));
            Err(self.error(io::Error::new(kind, cause)))
        };
        // Passing this limit raises a signal that ends the process.
        if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| limit < bytes) {
            return too_large(ErrorKind::FileTooLarge, "this process may only write files of up to", limit);
        }
        // An attempt that is bound to fail would first fill the disk for everyone else.
        if let Ok(disk) = rustix::fs::fstatvfs(&self.file) {
            let free = disk.f_bavail.saturating_mul(disk.f_frsize);
            if disk.f_blocks > 0 && free < bytes {
                return too_large(ErrorKind::StorageFull, "the free space on its disk is", free);
            }
        }
        #[cfg(target_os = "linux")]
        {
            use rustix::io::Errno;
            // Any other failure means that this file system cannot reserve space.
            let reserved = rustix::fs::fallocate(&self.file, rustix::fs::FallocateFlags::empty(), 0, bytes);
            if let Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) = reserved {
                return Err(self.error(error.into()));
            }
        }
        self.file.set_len(bytes).map_err(|error| self.error(error))
    }

    /// To be called after each write. Waits if the disk has fallen behind.
    pub fn note_written(&mut self, bytes: u64, cancellation: &Cancellation) -> Result<()> {
        self.writeback.note_written(bytes, cancellation)
    }

    /// Waits until all that was written is on the disk.
    pub fn flush(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.writeback.finish(cancellation)
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush(&Cancellation::default())?;
        let Destination { path, target, folder, .. } = &self.destination;
        let rename = |name: TempPath| name.persist(target).map_err(|failure| failure.error);
        let placed = match self.hidden_name.take() {
            Some(name) => rename(name),
            None => match nameless::link(&self.file, target) {
                // A link cannot replace a file, but a rename can.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => self.link_hidden().and_then(rename),
                linked => linked,
            },
        };
        placed.map_err(|error| Error::io(path, error))?;
        // The output is in place by now, so a folder that cannot be synced is no reason to report a failure.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, NEW_FILE_MODE, Path, io};

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(NEW_FILE_MODE)).ok()?);
        // Without /proc, the file could never be given a name.
        path_in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, path_in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn path_in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{ErrorKind, File, Path, io};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _name: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
