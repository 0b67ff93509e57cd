//! A folder in which a job keeps its finished work, so that another process can go on with it.
//!
//! The second process simply runs the job again. Each plan has an entry, named by a digest of its program, its options and
//! the contents of its arguments, and takes from it whatever is there. Equal inputs give equal bits, so the plans of a loop
//! on the host meet their entries in turn. Nothing else needs to know of a checkpoint, and none can give a wrong answer: a
//! plan that differs in anything has another name, and a damaged record fails its checksum.

mod fingerprint;
mod records;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use girih_tile::{Descriptor, Error, Result};
use serde::{Deserialize, Serialize};

use self::fingerprint::Digests;
pub(crate) use self::records::{Mark, Reader, Record, Subject, Writer};
use crate::Stored;

const VERSION: u32 = 1;
/// Its presence marks a folder as ours, and it is locked while the folder is in use.
const LOCK: &str = "girih-checkpoint";
const MANIFEST: &str = "inputs.json";
const ENTRIES: &str = "plans";

/// Differs once a file, or anything in a store, has been written again.
pub type Stamp = fn(&Descriptor) -> String;

#[derive(Debug)]
pub struct Checkpoint {
    folder: PathBuf,
    _lock: File,
    stamp: Stamp,
    /// Scales all the times and costs by which work is judged worth saving. At zero, everything is saved as soon as can be.
    pub thrift: f64,
    /// What earlier processes have read.
    earlier: Manifest,
    state: Mutex<State>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Manifest {
    version: u32,
    /// The stamps that were seen for each path.
    inputs: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Default)]
struct State {
    manifest: Manifest,
    stamps: BTreeMap<String, String>,
    digests: Digests,
}

impl Checkpoint {
    /// Makes the folder if there is none. Fails if it is in use, is another user's, or holds anything else.
    pub fn open(folder: &Path, stamp: Stamp) -> Result<Self> {
        let failed =
            |error| Error::io(folder, error).reworded(|cause| format!("cannot keep a checkpoint here: {cause}"));
        let lock = make_private(folder).and_then(|()| lock(folder)).map_err(failed)?;
        let found =
            fs::read(folder.join(MANIFEST)).ok().and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
        let earlier = found.filter(|found| found.version == VERSION).unwrap_or_else(|| {
            _ = fs::remove_dir_all(folder.join(ENTRIES));
            Manifest { version: VERSION, ..Manifest::default() }
        });
        let state = Mutex::new(State { manifest: earlier.clone(), ..State::default() });
        Ok(Self { folder: folder.into(), _lock: lock, stamp, thrift: 1.0, earlier, state })
    }

    /// Whether `folder` is one, whoever uses it.
    pub fn is_at(folder: &Path) -> bool {
        folder.join(LOCK).is_file()
    }

    pub fn has_work(&self) -> bool {
        self.folder.join(ENTRIES).exists()
    }

    /// Removes its own files, and then the folder if that is empty.
    pub fn remove(&self) {
        _ = fs::remove_dir_all(self.folder.join(ENTRIES));
        for name in [MANIFEST, LOCK] {
            _ = fs::remove_file(self.folder.join(name));
        }
        _ = fs::remove_dir(&self.folder);
    }

    /// Fails if a file among the arguments is not as an earlier process found it.
    pub(crate) fn check_inputs(&self, arguments: &[Stored]) -> Result<()> {
        for argument in arguments {
            let Stored::Source(source) = argument else { continue };
            let Some(descriptor) = source.descriptor() else { continue };
            let (mut state, path) = (self.state(), descriptor.path.display().to_string());
            let Entry::Vacant(unseen) = state.stamps.entry(format!("{descriptor:?}")) else { continue };
            let stamp = unseen.insert((self.stamp)(&descriptor)).clone();
            if self.earlier.inputs.get(&path).is_some_and(|stamps| !stamps.contains(&stamp)) && self.has_work() {
                let folder = self.folder.display();
                let cause = format!("this has changed since the checkpoint was made; remove {folder} to start again");
                return Err(Error::format(&descriptor.path, cause));
            }
            let stamps = state.manifest.inputs.entry(path).or_default();
            if !stamps.contains(&stamp) {
                stamps.push(stamp);
                self.write(&state.manifest).map_err(|error| Error::io(&self.folder, error))?;
            }
        }
        Ok(())
    }

    fn write(&self, manifest: &Manifest) -> io::Result<()> {
        let draft = self.folder.join(MANIFEST).with_extension("new");
        File::create(&draft)?.write_all(&serde_json::to_vec(manifest)?)?;
        fs::rename(draft, self.folder.join(MANIFEST))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It holds the user's data, and whoever can write to it can change the results.
fn make_private(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        made => return made,
    }
    let metadata = fs::symlink_metadata(folder)?;
    let cause = match () {
        () if !metadata.is_dir() => "this is no folder",
        () if metadata.uid() != rustix::process::geteuid().as_raw() => "it belongs to another user",
        () if !Checkpoint::is_at(folder) && fs::read_dir(folder)?.next().is_some() => "it holds other files",
        () => return Ok(()),
    };
    Err(io::Error::new(ErrorKind::AlreadyExists, cause))
}

fn lock(folder: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(folder.join(LOCK))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::new(ErrorKind::ResourceBusy, "another job is using it")),
        // Some file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
