//! What the micro-kernels need to know of an instruction set and of an element type.

use std::ops::{Add, Mul, Sub};

use girih_tile::Element;
pub(crate) use girih_tile::prefetch;
use pulp::Simd;

/// An instruction set, with the blocking that suits its registers and caches.
pub(crate) trait Target: Simd {
    /// Rows of three vectors that leave registers over for one term's operands. They divide the columns of a block, so
    /// that a panel of the right operand can also serve as panels of the left.
    const ROWS: usize;
    /// Half of the smallest second-level cache that is common with these instructions.
    const CACHED_BYTES: usize = 256 << 10;

    fn detect() -> Option<Self>;

    /// Runs `work`, which must be inlined, compiled for this instruction set.
    #[inline(always)]
    fn enter(work: impl FnOnce(Self)) {
        let simd = Self::detect().expect("only the kernels of an available instruction set are called");
        Simd::vectorize(
            simd,
            #[inline(always)]
            || work(simd),
        )
    }
}

#[cfg(target_arch = "x86_64")]
impl Target for pulp::x86::V4 {
    const ROWS: usize = 8;
    const CACHED_BYTES: usize = 512 << 10;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Self::try_new()
    }
}

#[cfg(target_arch = "x86_64")]
impl Target for pulp::x86::V3 {
    const ROWS: usize = 4;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Self::try_new()
    }
}

#[cfg(target_arch = "aarch64")]
impl Target for pulp::aarch64::Neon {
    const ROWS: usize = 6;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Self::try_new()
    }
}

impl Target for pulp::Scalar {
    const ROWS: usize = 3;

    #[inline(always)]
    fn detect() -> Option<Self> {
        Some(Self)
    }
}

/// `f32` or `f64`, under one set of names.
pub(crate) trait Float:
    Element + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Into<f64>
{
    type Vector<S: Simd>: Copy;
    const ZERO: Self;

    fn round_from(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn add_vectors<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a * b + sum`, fused where the instruction set can.
    fn multiply_add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, sum: Self::Vector<S>) -> Self::Vector<S>;
    fn sum_lanes<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
}

macro_rules! float {
    ($float:ty, $vector:ident, $splat:ident, $add:ident, $multiply_add:ident, $sum:ident) => {
        impl Float for $float {
            type Vector<S: Simd> = S::$vector;
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn round_from(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn add_vectors<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, sum: S::$vector) -> S::$vector {
                simd.$multiply_add(a, b, sum)
            }

            #[inline(always)]
            fn sum_lanes<S: Simd>(simd: S, vector: S::$vector) -> Self {
                simd.$sum(vector)
            }
        }
    };
}

float!(f32, f32s, splat_f32s, add_f32s, mul_add_e_f32s, reduce_sum_f32s);
float!(f64, f64s, splat_f64s, add_f64s, mul_add_e_f64s, reduce_sum_f64s);

/// Elements in a vector.
pub(crate) const fn lanes<S: Simd, T: Float>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// Lets a vector or an array be moved at any address, without the checks that debug builds add to `read_unaligned`.
#[repr(C, packed)]
struct Unaligned<V>(V);

/// # Safety
/// `address` must point to a readable `V`, which need not be aligned.
#[inline(always)]
pub(crate) unsafe fn read<V: Copy>(address: *const u8) -> V {
    // SAFETY: the caller's promise.
    unsafe { (*address.cast::<Unaligned<V>>()).0 }
}

/// # Safety
/// `address` must point to room for a `V`, which need not be aligned, that nothing else is using.
#[inline(always)]
pub(crate) unsafe fn write<V: Copy>(address: *mut u8, value: V) {
    // SAFETY: the caller's promise.
    unsafe { (*address.cast::<Unaligned<V>>()).0 = value }
}

/// The same address, hidden from the optimiser. Left to itself, it derives each address of an unrolled loop from the
/// one before, and those additions take issue slots from the multiplications.
#[inline(always)]
pub(super) fn opaque(address: *mut u8) -> *mut u8 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    let address = address.map_addr(|mut bits| {
        // SAFETY: the assembly is only a comment.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) bits, options(pure, nomem, nostack, preserves_flags)) };
        bits
    });
    address
}

/// The same vector, which the optimiser must have in a register at this point. With only sixteen registers, it
/// otherwise moves loads so far ahead that a sum is kept in memory, and every term waits for that sum.
#[inline(always)]
pub(super) fn settled<S: Simd, T: Float>(_: S, vector: T::Vector<S>) -> T::Vector<S> {
    #[cfg(target_arch = "x86_64")]
    if size_of_val(&vector) == size_of::<std::arch::x86_64::__m256d>() {
        #[inline]
        #[target_feature(enable = "avx")]
        fn in_register(mut vector: std::arch::x86_64::__m256d) -> std::arch::x86_64::__m256d {
            // SAFETY: the assembly is only a comment.
            unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) vector, options(nostack, preserves_flags)) };
            vector
        }
        // SAFETY: both vectors are plain bits of one size, and an instruction set that has such vectors includes AVX.
        return unsafe { std::mem::transmute_copy(&in_register(std::mem::transmute_copy(&vector))) };
    }
    vector
}
