//! The choice of an instruction set at run time.

use std::sync::LazyLock;

use crate::micro::{Kernels, RANKED, Target, rank};

/// The micro-kernels for one instruction set.
pub(crate) struct InstructionSet {
    pub name: &'static str,
    pub single: Kernels,
    pub double: Kernels,
    /// [`rank`].
    pub rank: fn(&mut [u32; RANKED], &[u32; RANKED], &[u32]),
    is_available: fn() -> bool,
}

/// From the fastest to the slowest.
static ALL: &[InstructionSet] = &[
    #[cfg(target_arch = "x86_64")]
    InstructionSet::new::<pulp::x86::V4>("avx512"),
    #[cfg(target_arch = "x86_64")]
    InstructionSet::new::<pulp::x86::V3>("avx2"),
    #[cfg(target_arch = "aarch64")]
    InstructionSet::new::<pulp::aarch64::Neon>("neon"),
    InstructionSet::new::<pulp::Scalar>("scalar"),
];

/// The instruction set that products use: `avx512`, `avx2`, `neon` or `scalar`.
///
/// It is the best that the processor has, unless `GIRIH_INSTRUCTION_SET` names another that it has. The variable is
/// read once.
pub fn instruction_set() -> &'static str {
    InstructionSet::chosen().name
}

/// Compiles `work`, which must be inlined, for each instruction set, and runs the best. A closure that pulp is given directly
/// can be called through a shim, which has only the oldest instructions.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

impl InstructionSet {
    const fn new<S: Target>(name: &'static str) -> Self {
        let (single, double) = (Kernels::new::<S, f32>(), Kernels::new::<S, f64>());
        Self { name, single, double, rank: rank::<S>, is_available: || S::detect().is_some() }
    }

    /// Those that this processor can run, the fastest first.
    pub fn available() -> impl Iterator<Item = &'static Self> {
        ALL.iter().filter(|set| (set.is_available)())
    }

    pub fn chosen() -> &'static Self {
        static CHOSEN: LazyLock<&InstructionSet> =
            LazyLock::new(|| InstructionSet::named(&std::env::var("GIRIH_INSTRUCTION_SET").unwrap_or_default()));
        *CHOSEN
    }

    /// The one with this name if it is available, or else the fastest that is.
    fn named(name: &str) -> &'static Self {
        let wanted = Self::available().find(|set| set.name.eq_ignore_ascii_case(name.trim()));
        wanted.or_else(|| Self::available().next()).expect("scalar code runs everywhere")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_only_lower_the_choice() {
        let best = InstructionSet::available().next().unwrap().name;
        assert_eq!(InstructionSet::named("scalar").name, "scalar");
        assert_eq!(InstructionSet::named("").name, best);
        assert_eq!(InstructionSet::named("altivec").name, best);
    }
}
