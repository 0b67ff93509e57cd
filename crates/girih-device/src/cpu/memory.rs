//! The kernels that this process has loaded.

use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::time::Duration;

use girih_tile::{Cancellation, PerProcess, Result};
use rustc_hash::FxHashMap;

use super::Key;
use crate::{Compiled, CompiledKernel};

/// Each kernel keeps a few pages mapped.
const CAPACITY: usize = 512;
const POLL_INTERVAL: Duration = Duration::from_millis(1);

static LOADED: PerProcess<Entries> = PerProcess::new();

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

/// Of the threads that want one kernel, one builds it while the others wait. If it fails, the next one tries.
pub(super) fn get_or_build(
    key: &Key,
    cancellation: &Cancellation,
    build: impl FnOnce() -> Result<Compiled>,
) -> Result<Compiled> {
    let slot = LOADED.lock().slot(key);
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

impl Entries {
    fn slot(&mut self, key: &Key) -> Arc<Slot> {
        let Self { slots, clock } = self;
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
    use girih_codegen::{Specialisation, Target};
    use girih_ir::{Kernel, Program, parse};

    use super::*;
    use crate::cpu::Maker;

    fn key(number: usize) -> Key {
        let program = parse("%one = constant int64 1 %result = pattern [] { write %one }").unwrap();
        let (kernel, _) = Kernel::extract(&program, program[Program::ROOT].nodes[1]).unwrap();
        let cache_dir = Some(number.to_string().into());
        Key::new(&Arc::new(kernel), &Specialisation::default(), Target::host(), Maker::Native { cache_dir })
    }

    #[test]
    fn the_least_recently_used_kernel_makes_room() {
        let mut cache = Entries::default();
        (0..CAPACITY).chain([0, CAPACITY]).for_each(|number| drop(cache.slot(&key(number))));
        let slots = &cache.slots;
        assert_eq!([0, 1, 2, CAPACITY].map(|number| slots.contains_key(&key(number))), [true, false, true, true]);
    }
}
