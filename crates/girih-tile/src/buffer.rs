//! Leased, aligned, zeroed memory.

use memmap2::MmapMut;

use crate::{Budget, Error, Lease, Result, format_bytes};

/// From this size a buffer is a mapping of its own, so that freeing it lowers resident memory at once.
const MAPPED_FROM: usize = 64 << 10;
/// From this size, huge pages save more in faults and TLB misses than they can waste.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 2 << 20;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "accessed through raw pointers")] [u8; 64]);

enum Memory {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

pub(crate) struct Buffer {
    memory: Memory,
    capacity: usize,
    _lease: Lease,
}

impl Buffer {
    pub fn new(capacity: usize, budget: &Budget) -> Result<Self> {
        let lease = budget.lease(capacity)?;
        let memory = if capacity < MAPPED_FROM {
            Memory::Heap(vec![CacheLine([0; 64]); capacity.div_ceil(64)])
        } else {
            let mapping = MmapMut::map_anon(capacity).map_err(|error| {
                Error::MemoryLimit(format!("the system refused {} of memory: {error}", format_bytes(capacity as u64)))
            })?;
            #[cfg(target_os = "linux")]
            if capacity >= HUGE_PAGES_FROM {
                // Only a hint: a kernel without huge pages refuses it.
                let _ = mapping.advise(memmap2::Advice::HugePage);
            }
            Memory::Mapped(mapping)
        };
        Ok(Self { memory, capacity, _lease: lease })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The address stays valid when the buffer is moved.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        match &mut self.memory {
            Memory::Heap(lines) => lines.as_mut_ptr().cast(),
            Memory::Mapped(mapping) => mapping.as_mut_ptr(),
        }
    }
}
