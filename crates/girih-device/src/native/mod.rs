//! The native tier: C through the system's compiler, loaded as a shared library.
//!
//! A kernel is looked for in the process's [`memory`], then in the [`disk`] cache, and only then given to the
//! [`compiler`]. Either of the last two yields the bytes of a library, which is [`loaded`] from a private copy, so
//! nothing that later happens to the cache can harm running code.

mod compiler;
mod disk;
mod host;
mod launch;
mod loaded;
mod memory;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_codegen::{C, Specialisation, Target, lower, print, specialise};
use girih_ir::Kernel;
use girih_tile::{Cancellation, Result};

use self::compiler::Compiler;
use self::disk::DiskCache;
use self::launch::NativeKernel;
use self::loaded::Loaded;
use self::memory::Key;
use crate::{Compiled, Device};

/// The host's CPU, running compiled C. All values with one cache folder share their kernels.
#[derive(Clone, Debug)]
pub struct Native {
    cache_dir: Option<PathBuf>,
}

impl Native {
    /// Keeps compiled kernels under `cache_dir`, or else in the user's cache folder. Touches no file yet.
    pub fn new(cache_dir: Option<&Path>) -> Self {
        Self { cache_dir: cache_dir.map(Path::to_owned) }
    }

    /// Whether a C compiler can be found.
    pub fn has_compiler() -> bool {
        Compiler::find().is_ok()
    }

    fn build(&self, key: &Key, cancellation: &Cancellation) -> Result<Compiled> {
        let function = lower(&key.kernel, &key.specialisation, &Target::host())?;
        let source = print(&function, &C);
        let (compiler, disk) = (Compiler::find()?, DiskCache::open(self.cache_dir.as_deref()));
        let (digest, folders) = (compiler.digest(&source), disk.work_folders());
        let cached = disk.read(&digest).and_then(|library| Loaded::new(&library, &folders).ok());
        let was_cached = cached.is_some();
        let loaded = match cached {
            Some(loaded) => loaded,
            None => {
                let library = compiler.compile(&source, &folders, cancellation)?;
                disk.write(&digest, &library);
                Loaded::new(&library, &folders)?
            }
        };
        let (kernel, specialisation) = (key.kernel.clone(), key.specialisation.clone());
        let kernel = NativeKernel { kernel, specialisation, signature: function.signature, source, loaded };
        Ok(Compiled { kernel: Arc::new(kernel), was_cached })
    }
}

impl Device for Native {
    fn name(&self) -> &'static str {
        "cpu"
    }

    fn compile(&self, kernel: &Arc<Kernel>, offer: &Specialisation, cancellation: &Cancellation) -> Result<Compiled> {
        let specialisation = specialise(kernel, offer);
        let key = Key { kernel: kernel.clone(), specialisation, cache_dir: self.cache_dir.clone() };
        memory::get_or_build(&key, cancellation, || self.build(&key, cancellation))
    }
}
