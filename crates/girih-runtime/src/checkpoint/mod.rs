//! A folder in which a job keeps its finished work, so that another process can go on with it.
//!
//! The second process simply runs the job again. Each plan has an entry, named by a digest of its program, its options and
//! the contents of its arguments, and takes from it whatever is there. Equal inputs give equal bits, so the plans of a loop
//! on the host meet their entries in turn. Nothing else needs to know of a checkpoint, and none can give a wrong answer: a
//! plan that differs in anything has another name, and a damaged record fails its checksum.

mod fingerprint;
mod records;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use girih_tile::{Error, Result};
use serde::{Deserialize, Serialize};

use self::fingerprint::Digests;
pub(crate) use self::records::{Mark, Reader, Record, Subject, Writer};

const VERSION: u32 = 1;
/// Its presence marks a folder as ours, and it is locked while the folder is in use.
const LOCK: &str = "girih-checkpoint";
const MANIFEST: &str = "inputs.json";
const ENTRIES: &str = "plans";

#[derive(Debug)]
pub struct Checkpoint {
    folder: PathBuf,
    _lock: File,
    /// Scales all the times and costs by which work is judged worth saving. At zero, everything is saved as soon as can be.
    pub thrift: f64,
    digests: Mutex<Digests>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    memory: usize,
    inputs: BTreeMap<String, String>,
}

impl Checkpoint {
    /// Makes the folder if there is none. Fails if it is in use, is another user's, or holds anything else.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = make_private(folder).and_then(|()| lock(folder)).map_err(|error| unusable(folder, error))?;
        Ok(Self { folder: folder.into(), _lock: lock, thrift: 1.0, digests: Mutex::default() })
    }

    /// Takes a stamp for the path of each input, and fails unless the work that it has was done on just those. Gives the memory
    /// limit of that work, if there is any.
    pub fn begin(&self, inputs: BTreeMap<String, String>, memory: usize) -> Result<Option<usize>> {
        let path = self.folder.join(MANIFEST);
        let found = fs::read(&path).ok().and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
        let Some(earlier) = found.filter(|found| found.version == VERSION && self.has_work()) else {
            _ = fs::remove_dir_all(self.folder.join(ENTRIES));
            let text = serde_json::to_vec(&Manifest { version: VERSION, memory, inputs }).expect("its keys are text");
            return fs::write(path, text).map(|()| None).map_err(|error| unusable(&self.folder, error));
        };
        let differs = |path: &&String| inputs.get(*path) != earlier.inputs.get(*path);
        let Some(changed) = inputs.keys().chain(earlier.inputs.keys()).find(differs) else {
            return Ok(Some(earlier.memory));
        };
        let cause = match [&earlier.inputs, &inputs].map(|stamps| stamps.contains_key(changed)) {
            [true, true] => "has changed since",
            [false, _] => "was no input when",
            [true, false] => "is no longer an input, but was when",
        };
        Err(Error::format(
            changed,
            format!("this {cause} the checkpoint was made; remove {} to start again", self.folder.display()),
        ))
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
}

fn unusable(folder: &Path, error: io::Error) -> Error {
    Error::io(folder, error).reworded(|cause| format!("cannot keep a checkpoint here: {cause}"))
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
