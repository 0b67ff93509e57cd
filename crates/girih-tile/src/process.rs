//! Global state that is safe across `fork`.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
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
        self.of(process_id()).lock().unwrap_or_else(PoisonError::into_inner)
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

/// A system call for each lock would be a good part of a small computation, so the answer is kept until a fork.
fn process_id() -> u32 {
    static KNOWN: AtomicU32 = AtomicU32::new(0);
    static SEES_FORKS: AtomicBool = AtomicBool::new(false);
    extern "C" fn forget() {
        KNOWN.store(0, Ordering::Relaxed);
    }
    if let known @ 1.. = KNOWN.load(Ordering::Relaxed) {
        return known;
    }
    // SAFETY: the handler only stores to an atomic. Threads that race here register it twice, which does no harm.
    if SEES_FORKS.load(Ordering::Acquire) || unsafe { libc::pthread_atfork(None, None, Some(forget)) } == 0 {
        SEES_FORKS.store(true, Ordering::Release);
        KNOWN.store(std::process::id(), Ordering::Release);
    }
    std::process::id()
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
