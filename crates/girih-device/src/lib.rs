//! Compiles, caches, loads and launches kernels: on the host behind one trait for its tiers, and on a [`gpu`].

mod cpu;
mod disk;
pub mod gpu;
mod installation;
mod native;
mod quick;
mod words;

use std::sync::Arc;

pub use disk::cache_folder;
pub use girih_codegen::{Specialisation, Target, specialise};
use girih_ir::{Kernel, Launch};
use girih_tile::{Cancellation, Result};
pub use installation::own_package_folder;
pub use native::Native;
pub use quick::Quick;

/// Something that runs kernels.
pub trait Device: Send + Sync {
    /// Makes `kernel` ready for launches in which `offer` holds. Many threads may call this at once.
    ///
    /// Fails with `Error::Unsupported` if this kernel cannot be compiled, and with `Error::Device` if the compiler is
    /// missing or fails.
    fn compile(&self, kernel: &Arc<Kernel>, offer: &Specialisation, cancellation: &Cancellation) -> Result<Compiled>;

    /// The source of what [`compile`](Self::compile) would give. Runs no compiler.
    fn source(&self, kernel: &Arc<Kernel>, offer: &Specialisation) -> Result<String>;
}

/// What [`Device::compile`] gives.
#[derive(Clone)]
pub struct Compiled {
    pub kernel: Arc<dyn CompiledKernel>,
    /// Whether it was found in memory or on disk.
    pub was_cached: bool,
}

/// A kernel that is ready to run.
pub trait CompiledKernel: Send + Sync {
    /// Runs on one box, on the calling thread. A launch that does not fit its tiles, or that breaks a promise of the
    /// specialisation, fails with `Error::Internal` before anything is written.
    fn launch(&self, launch: &mut Launch<'_>) -> Result<()>;

    /// The generated source.
    fn source(&self) -> String;
}
