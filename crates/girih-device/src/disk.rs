//! Compiled libraries, for the host or a GPU, that outlive the process.
//!
//! An entry is a library followed by a checksum of its key and its bytes. It appears by a rename, so processes need no
//! lock, and it is never synced: one that a crash or anything else damaged fails its checksum and is replaced. No
//! failure here is an error, since the cache only saves time.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use girih_tile::programs::private_folder;
use sha2::{Digest as _, Sha256};

/// Changes with the form of an entry.
const VERSIONED_FOLDER: &str = "kernels-1";
const MOST_BYTES: u64 = 64 << 20;
/// On average. Pruning looks at every entry, which in a full cache takes a good part of a compilation's time.
const WRITES_PER_PRUNING: u8 = 32;
const TEMPORARY_PREFIX: &str = "girih-kernel-";
/// Anything temporary that is older was left by a process that died.
const LONGEST_TEMPORARY_LIFE: Duration = Duration::from_secs(3600);

pub(crate) type Digest = [u8; 32];

pub(crate) struct DiskCache {
    folder: Option<PathBuf>,
}

impl DiskCache {
    pub fn open(cache_dir: Option<&Path>) -> Self {
        let root = cache_folder(cache_dir);
        Self { folder: root.and_then(|root| make_private(&root.join(VERSIONED_FOLDER)).ok()) }
    }

    /// Where temporary files may go, best first.
    pub fn work_folders(&self) -> Vec<PathBuf> {
        self.folder.iter().cloned().chain([std::env::temp_dir()]).collect()
    }

    pub fn read(&self, key: &Digest) -> Option<Vec<u8>> {
        let mut file = File::open(self.folder.as_ref()?.join(file_name(key))).ok()?;
        // Whoever can write to a folder further up can have put another in the place of the one that was checked.
        file.metadata().ok().filter(is_ours_alone)?;
        let mut library = Vec::new();
        file.read_to_end(&mut library).ok()?;
        let stored = library.split_off(library.len().checked_sub(size_of::<Digest>())?);
        // Pruning goes by this time.
        let _ = file.set_modified(SystemTime::now());
        (stored == checksum(key, &library)).then_some(library)
    }

    pub fn write(&self, key: &Digest, library: &[u8]) {
        let Some(folder) = &self.folder else { return };
        if key[0].is_multiple_of(WRITES_PER_PRUNING) {
            let _ = prune(folder, MOST_BYTES);
        }
        let _ = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder).and_then(|mut file| {
            file.write_all(&[library, &checksum(key, library)].concat())?;
            Ok(file.persist(folder.join(file_name(key)))?)
        });
    }
}

/// Runs `work` in a temporary folder within each of `parents` in turn, until it succeeds or is interrupted.
pub(crate) fn in_private_folder<T>(parents: &[PathBuf], work: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for parent in parents {
        outcome = private_folder(parent, TEMPORARY_PREFIX).and_then(|folder| work(folder.path()));
        if outcome.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::Interrupted) {
            break;
        }
    }
    outcome
}

/// The folder that was chosen for caches, or else the user's.
pub fn cache_folder(chosen: Option<&Path>) -> Option<PathBuf> {
    chosen.map(Path::to_owned).or_else(default_root)
}

fn default_root() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("girih"))
}

/// Whoever can write to the folder can run code in this process, so it must belong to this user alone.
fn make_private(folder: &Path) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = fs::canonicalize(folder)?;
    if is_ours_alone(&fs::metadata(&folder)?) { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn is_ours_alone(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

fn file_name(key: &Digest) -> String {
    key.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_entry_name(name: &str) -> bool {
    name.len() == 2 * size_of::<Digest>() && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn checksum(key: &Digest, library: &[u8]) -> Digest {
    Sha256::new().chain_update(key).chain_update(library).finalize().into()
}

/// Removes abandoned temporary files, and the least recently used entries beyond `most_bytes`. Nothing else is touched,
/// since the folder may be a link to one that holds more.
fn prune(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        // Another process may be pruning too.
        let Ok(metadata) = entry.metadata() else { continue };
        let (path, name, used) = (entry.path(), entry.file_name(), metadata.modified()?);
        let (name, is_old) = (name.to_string_lossy(), used.elapsed().is_ok_and(|age| age > LONGEST_TEMPORARY_LIFE));
        if is_entry_name(&name) {
            entries.push((used, metadata.len(), path));
        } else if name.starts_with(TEMPORARY_PREFIX) && is_old {
            let _ = if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
    }
    entries.sort_unstable();
    let mut total = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        total += bytes;
        if total > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn pruning_keeps_what_was_used_last_and_what_is_no_entry() {
        let root = tempfile::tempdir().unwrap();
        let cache = DiskCache::open(Some(root.path()));
        let folder = cache.folder.as_ref().unwrap();
        let keys = [[0; 32], [1; 32], [2; 32]];
        keys.iter().for_each(|key| cache.write(key, &[7; 968]));
        let names = keys.iter().map(file_name).chain([format!("{TEMPORARY_PREFIX}abandoned")]);
        for (seconds, name) in (1..).zip(names) {
            let file = File::options().create(true).append(true).open(folder.join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        fs::write(folder.join("notes"), [7; 3000]).unwrap();
        cache.read(&keys[0]).unwrap();
        prune(folder, 2000).unwrap();
        assert_eq!(keys.map(|key| cache.read(&key).is_some()), [true, false, true]);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 3);
    }

    #[test]
    fn an_entry_that_others_can_write_is_not_read() {
        let (root, key) = (tempfile::tempdir().unwrap(), [1; 32]);
        let cache = DiskCache::open(Some(root.path()));
        cache.write(&key, b"code");
        assert_eq!(cache.read(&key).unwrap(), b"code");
        let entry = cache.folder.as_ref().unwrap().join(file_name(&key));
        fs::set_permissions(entry, Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.read(&key), None);
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        let folder = DiskCache::open(Some(root.path())).folder.unwrap();
        fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
        assert_eq!(DiskCache::open(Some(root.path())).folder, None);
    }
}
