//! The native tier: C through the system's compiler, loaded as a shared library.
//!
//! A kernel is looked for in the process's memory, then in the [`DiskCache`], and only then given to the
//! [`compiler`]. Either of the last two yields the bytes of a library, which is [`loaded`] from a private copy, so
//! nothing that later happens to the cache can harm running code.

mod compiler;
mod loaded;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use girih_codegen::loops::Function;
use girih_codegen::{C, Specialisation, Target, print};
use girih_ir::Kernel;
use girih_tile::{Cancellation, Result};

use self::compiler::Compiler;
use self::loaded::Loaded;
use crate::cpu::{Code, Key, Maker};
use crate::disk::DiskCache;
use crate::{Compiled, Device};

/// The host's CPU, running compiled C. All values with one cache folder share their kernels.
#[derive(Clone, Debug)]
pub struct Native {
    cache_dir: Option<PathBuf>,
    target: Target,
}

impl Native {
    /// Keeps compiled kernels under `cache_dir`, or else in the user's cache folder. Touches no file yet.
    pub fn new(cache_dir: Option<&Path>) -> Self {
        Self { cache_dir: cache_dir.map(Path::to_owned), target: Target::host() }
    }

    /// Whether there is a C compiler. Only running it would show that it works.
    pub fn has_compiler() -> bool {
        Compiler::find().is_ok()
    }

    /// The compiler that the user can expect to work: the one that CC names, whether or not it exists, or else the system's.
    pub fn compiler_name() -> Option<String> {
        Compiler::name()
    }

    /// The same device, with code laid out for `target`. The compiler splits vectors that are too wide for the processor.
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    fn key(&self, kernel: &Arc<Kernel>, offer: &Specialisation) -> Key {
        Key::new(kernel, offer, self.target, Maker::Native { cache_dir: self.cache_dir.clone() })
    }

    fn build(&self, function: &Function, cancellation: &Cancellation) -> Result<Code> {
        let source = print(function, &C);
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
        Ok(Code { entry_point: loaded.entry_point, _owner: Box::new(loaded), was_cached })
    }
}

impl Device for Native {
    fn compile(&self, kernel: &Arc<Kernel>, offer: &Specialisation, cancellation: &Cancellation) -> Result<Compiled> {
        self.key(kernel, offer).compile(cancellation, |function| self.build(function, cancellation))
    }

    fn source(&self, kernel: &Arc<Kernel>, offer: &Specialisation) -> Result<String> {
        self.key(kernel, offer).source()
    }
}
