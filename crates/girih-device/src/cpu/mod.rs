//! What the two compiled tiers share.
//!
//! A kernel is looked for in the process's [`memory`]. If it is not there, it is lowered to loops, and a tier makes
//! [`Code`] of those. Either tier's code is then [launched](launch) alike, and calls the same [`host`].

mod host;
mod launch;
mod memory;

use std::any::Any;
use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::Arc;

use girih_codegen::loops::Function;
use girih_codegen::{C, Specialisation, Target, lower, print, specialise};
use girih_ir::Kernel;
use girih_tile::{Cancellation, Result};

use self::launch::CpuKernel;
use crate::Compiled;

/// The type that [`ENTRY_POINT`](girih_codegen::ENTRY_POINT) documents.
pub(crate) type EntryPoint = unsafe extern "C" fn(
    buffers: *const *mut c_void,
    words: *const i64,
    details: *mut i64,
    cancelled: *const u8,
    host: *mut c_void,
) -> i32;

/// A function of the loop IR, as machine code in this process.
pub(crate) struct Code {
    pub entry_point: EntryPoint,
    /// Dropping this frees the code.
    pub _owner: Box<dyn Any + Send + Sync>,
    /// Whether it was found on disk.
    pub was_cached: bool,
}

/// All that decides which code a kernel gets.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    kernel: Arc<Kernel>,
    specialisation: Specialisation,
    target: Target,
    maker: Maker,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Maker {
    Quick,
    Native { cache_dir: Option<PathBuf> },
}

impl Key {
    pub fn new(kernel: &Arc<Kernel>, offer: &Specialisation, target: Target, maker: Maker) -> Self {
        Self { kernel: kernel.clone(), specialisation: specialise(kernel, offer), target, maker }
    }

    /// The kernel, whose code `make` gives unless the process has it already.
    pub fn compile(
        &self,
        cancellation: &Cancellation,
        make: impl FnOnce(&Function) -> Result<Code>,
    ) -> Result<Compiled> {
        memory::get_or_build(self, cancellation, || {
            let function = self.lower()?;
            let code = make(&function)?;
            let was_cached = code.was_cached;
            let kernel = CpuKernel { key: self.clone(), signature: function.signature, code };
            Ok(Compiled { kernel: Arc::new(kernel), was_cached })
        })
    }

    /// The loops, spelled in C.
    pub fn source(&self) -> Result<String> {
        Ok(print(&self.lower()?, &C))
    }

    fn lower(&self) -> Result<Function> {
        lower(&self.kernel, &self.specialisation, &self.target)
    }
}
