//! Helps the processor to fetch memory before it is read.

/// In bytes.
pub const CACHE_LINE: usize = 64;
/// A core gets half as much again from memory if it reads in so many places at once, since each has a prefetcher of its own.
pub const STRANDS: usize = 4;

/// Asks for the line at any `address` to be brought into the first-level cache if `NEAR`, or else the second.
#[inline(always)]
pub fn prefetch<const NEAR: bool>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAR { _mm_prefetch::<_MM_HINT_T0>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// For a loop that goes through an array in order: asks for what lies a little way beyond `items`. The processor's own
/// prefetching falls behind a loop that also computes.
#[inline(always)]
pub fn prefetch_after<T: ?Sized>(items: &T) {
    const BYTES_AHEAD: usize = 2048;
    let ahead = std::ptr::from_ref(items).cast::<u8>().wrapping_add(BYTES_AHEAD);
    (0..size_of_val(items)).step_by(CACHE_LINE).for_each(|offset| prefetch::<true>(ahead.wrapping_add(offset)));
}
