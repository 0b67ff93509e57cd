//! What generated code may count on in the processor that runs it.

use girih_tile::DType;

/// The abilities of a processor, as one back end can use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The size of a vector register: 16, 32 or 64. With zero, all code is scalar.
    pub vector_bytes: usize,
    /// Whether [`MultiplyAdd`](crate::loops::Expression::MultiplyAdd) is one instruction. If not, it is never used.
    pub has_fma: bool,
}

impl Target {
    /// The processor that this program runs on.
    #[cfg(target_arch = "x86_64")]
    pub fn host() -> Self {
        use std::is_x86_feature_detected as has;
        let vector_bytes = match () {
            () if has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl") => 64,
            () if has!("avx2") => 32,
            () => 16,
        };
        Self { vector_bytes, has_fma: has!("fma") }
    }

    /// The processor that this program runs on.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn host() -> Self {
        Self { vector_bytes: 16, has_fma: cfg!(target_arch = "aarch64") }
    }

    /// What both targets have.
    pub fn within(self, other: Self) -> Self {
        Self { vector_bytes: self.vector_bytes.min(other.vector_bytes), has_fma: self.has_fma && other.has_fma }
    }

    /// How many elements of this type a register holds.
    pub fn lanes(&self, dtype: DType) -> usize {
        (self.vector_bytes / dtype.size()).max(1)
    }
}
