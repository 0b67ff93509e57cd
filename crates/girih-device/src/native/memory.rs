//! The kernels that this process has loaded.

use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, TryLockError};
use std::time::Duration;

use girih_codegen::Specialisation;
use girih_ir::Kernel;
use girih_tile::{Cancellation, Result};
use rustc_hash::FxHashMap;

use crate::{Compiled, CompiledKernel};

/// Each kernel keeps a few pages mapped.
const CAPACITY: usize = 512;
const POLL_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub kernel: Arc<Kernel>,
    pub specialisation: Specialisation,
    pub cache_dir: Option<PathBuf>,
}

pub(super) struct MemoryCache {
    process: u32,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    /// Each with the time of its last use.
    slots: FxHashMap<Key, (Arc<Slot>, u64)>,
    clock: u64,
}

#[derive(Default)]
struct Slot {
    kernel: OnceLock<Arc<dyn CompiledKernel>>,
    building: Mutex<()>,
}

impl MemoryCache {
    /// A child made by `fork` starts a cache of its own, as threads that it lacks may hold the locks of its parent's.
    pub fn of_process(process: u32) -> &'static Self {
        static CURRENT: AtomicPtr<MemoryCache> = AtomicPtr::new(std::ptr::null_mut());
        loop {
            let current = CURRENT.load(Ordering::Acquire);
            // SAFETY: the pointer is null or comes from a box that is never freed.
            if let Some(cache) = unsafe { current.as_ref() }.filter(|cache| cache.process == process) {
                return cache;
            }
            // A thread that loses the race leaks one empty cache, and finds the winner's in its next round.
            let fresh = Box::into_raw(Box::new(Self { process, entries: Mutex::default() }));
            let _ = CURRENT.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire);
        }
    }

    /// Of the threads that want one kernel, one builds it while the others wait. If it fails, the next one tries.
    pub fn get_or_build(
        &self,
        key: &Key,
        cancellation: &Cancellation,
        build: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Compiled> {
        let slot = self.slot(key);
        let _building = loop {
            let attempt = slot.building.try_lock();
            if let Some(kernel) = slot.kernel.get() {
                return Ok(Compiled { kernel: kernel.clone(), was_cached: true });
            }
            cancellation.check()?;
            match attempt {
                Ok(guard) => break guard,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL_INTERVAL),
            }
        };
        let compiled = build()?;
        slot.kernel.get_or_init(|| compiled.kernel.clone());
        Ok(compiled)
    }

    fn slot(&self, key: &Key) -> Arc<Slot> {
        let Entries { slots, clock } = &mut *self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        *clock += 1;
        if let Some((slot, used)) = slots.get_mut(key) {
            *used = *clock;
            return slot.clone();
        }
        if slots.len() >= CAPACITY {
            let oldest = slots.values().map(|&(_, used)| used).min();
            slots.retain(|_, (_, used)| Some(*used) != oldest);
        }
        slots.entry(key.clone()).or_insert((Arc::default(), *clock)).0.clone()
    }
}

#[cfg(test)]
mod tests {
    use girih_ir::{Program, parse};

    use super::*;

    fn key(number: usize) -> Key {
        let program = parse("%one = constant int64 1 %result = pattern [] { write %one }").unwrap();
        let (kernel, _) = Kernel::extract(&program, program[Program::ROOT].nodes[1]).unwrap();
        let cache_dir = Some(number.to_string().into());
        Key { kernel: Arc::new(kernel), specialisation: Specialisation::default(), cache_dir }
    }

    #[test]
    fn a_child_process_needs_none_of_its_parents_locks() {
        let _held = MemoryCache::of_process(1).entries.lock().unwrap();
        assert!(MemoryCache::of_process(2).entries.try_lock().is_ok());
    }

    #[test]
    fn the_least_recently_used_kernel_makes_room() {
        let cache = MemoryCache { process: 0, entries: Mutex::default() };
        (0..CAPACITY).chain([0, CAPACITY]).for_each(|number| drop(cache.slot(&key(number))));
        let slots = &cache.entries.lock().unwrap().slots;
        assert_eq!([0, 1, 2, CAPACITY].map(|number| slots.contains_key(&key(number))), [true, false, true, true]);
    }
}
