//! The quick tier: machine code from Cranelift, in milliseconds and with no other program.
//!
//! The loops that the native tier prints are here lowered for 128-bit vectors, and translated statement by statement.
//! The code needs no linking: it reaches the [`library`] by addresses that are constants in it. It is too cheap to
//! make for a cache on disk to pay.

mod executable;
mod library;
mod memory;
mod operators;
mod scalars;
mod statements;
mod vectors;

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use girih_codegen::loops::Function;
use girih_codegen::{Specialisation, Target};
use girih_ir::Kernel;
use girih_tile::{Cancellation, Error, Result};

use crate::cpu::{Code, Key, Maker};
use crate::{Compiled, Device};

/// The widest vector that Cranelift has.
const VECTOR_BYTES: usize = 16;

const SETTINGS: &[(&str, &str)] = &[
    ("opt_level", "none"),
    ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
    ("unwind_info", "false"),
    // A large frame must not step over the stack's guard page.
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
];

/// The host's CPU, running code that this process compiles.
#[derive(Clone, Debug)]
pub struct Quick {
    target: Target,
}

impl Default for Quick {
    fn default() -> Self {
        Self { target: Target::host().within(Target { vector_bytes: VECTOR_BYTES, has_fma: true }) }
    }
}

impl Quick {
    /// The same device, using no more of the processor than `target` has.
    pub fn with_target(self, target: Target) -> Self {
        Self { target: target.within(self.target) }
    }

    fn key(&self, kernel: &Arc<Kernel>, offer: &Specialisation) -> Key {
        Key::new(kernel, offer, self.target, Maker::Quick)
    }
}

impl Device for Quick {
    fn compile(&self, kernel: &Arc<Kernel>, offer: &Specialisation, cancellation: &Cancellation) -> Result<Compiled> {
        self.key(kernel, offer).compile(cancellation, build)
    }

    fn source(&self, kernel: &Arc<Kernel>, offer: &Specialisation) -> Result<String> {
        self.key(kernel, offer).source()
    }
}

fn build(function: &Function) -> Result<Code> {
    let isa = instruction_set()?;
    let mut context = Context::for_function(statements::translate(function, &*isa));
    let compiled = context.compile(&*isa, &mut Default::default()).map_err(|error| failure(error.inner))?;
    if let Some(relocation) = compiled.buffer.relocs().first() {
        return Err(failure(relocation));
    }
    executable::load(compiled.code_buffer())
}

fn instruction_set() -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    SETTINGS.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(failure)?;
    cranelift_native::builder().map_err(failure)?.finish(settings::Flags::new(flags)).map_err(failure)
}

fn failure(cause: impl std::fmt::Debug) -> Error {
    Error::Device(format!("the quick tier could not compile a kernel: {cause:?}; set the `tier` option to \"native\""))
}
