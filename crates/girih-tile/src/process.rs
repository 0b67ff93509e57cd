//! Global state that is safe across `fork`.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A value behind a lock, of which each process has its own. A child made by `fork` starts with a new one, since
/// threads that it lacks may hold its parent's lock, or be part of its parent's value. The old one is never dropped.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, Mutex<T>)>,
    shared_as: PhantomData<Mutex<T>>,
}

impl<T: Default> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "it is only of use as a static")]
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), shared_as: PhantomData }
    }

    pub fn lock(&'static self) -> MutexGuard<'static, T> {
        self.of(std::process::id()).lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of(&'static self, process: u32) -> &'static Mutex<T> {
        loop {
            let current = self.current.load(Ordering::Acquire);
            // SAFETY: the pointer is null or comes from a box that is never freed.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|(owner, _)| *owner == process) {
                return value;
            }
            // A thread that loses the race leaks one empty value, and finds the winner's in its next round.
            let fresh = Box::into_raw(Box::new((process, Mutex::default())));
            let _ = self.current.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_needs_none_of_its_parents_locks() {
        static COUNT: PerProcess<u8> = PerProcess::new();
        *COUNT.of(1).lock().unwrap() = 7;
        let held = COUNT.of(1).lock().unwrap();
        assert_eq!((*held, *COUNT.of(2).try_lock().unwrap()), (7, 0));
    }
}
