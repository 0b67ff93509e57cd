//! Keeps what was decoded lately. A page is read by several tiles, and a block of text by several columns.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use girih_tile::{Error, Result};

use crate::panics::lock;

/// What an entry takes beside its value.
const ENTRY_BYTES: usize = 256;

type Key = [usize; 4];
/// Locked while it is filled, so that threads which need it at once decode it once.
type Slot = Arc<Mutex<Option<Arc<dyn Any + Send + Sync>>>>;

#[derive(Debug)]
pub struct Cache {
    /// For each thread that has used it, up to so many.
    capacity: usize,
    most_threads: usize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    entries: HashMap<Key, Entry>,
    by_last_use: BTreeMap<u64, Key>,
    threads: HashSet<ThreadId>,
    uses: u64,
    bytes: usize,
}

#[derive(Debug, Default)]
struct Entry {
    slot: Slot,
    last_use: u64,
    bytes: usize,
}

impl Cache {
    pub fn new(capacity: usize, most_threads: usize) -> Self {
        Self { capacity, most_threads, state: Mutex::default() }
    }

    /// `make` also returns the bytes that its value takes.
    pub fn get<T: Any + Send + Sync>(&self, key: Key, make: impl FnOnce() -> Result<(T, usize)>) -> Result<Arc<T>> {
        let slot = self.touch(key);
        let mut held = lock(&slot);
        let value = match &*held {
            Some(value) => value.clone(),
            None => {
                let (value, bytes) = make()?;
                self.charge(key, bytes + ENTRY_BYTES);
                held.insert(Arc::new(value)).clone()
            }
        };
        value.downcast().map_err(|_| Error::Internal("two kinds of decoded data have one key".into()))
    }

    /// Whether [`get`](Self::get) would wait for another thread.
    pub fn is_being_made(&self, key: Key) -> bool {
        lock(&self.state).entries.get(&key).is_some_and(|entry| entry.bytes == 0 && entry.slot.try_lock().is_err())
    }

    fn touch(&self, key: Key) -> Slot {
        let State { entries, by_last_use, uses, .. } = &mut *lock(&self.state);
        let entry = entries.entry(key).or_default();
        by_last_use.remove(&entry.last_use);
        *uses += 1;
        entry.last_use = *uses;
        by_last_use.insert(*uses, key);
        entry.slot.clone()
    }

    fn charge(&self, key: Key, bytes: usize) {
        // Declared first, so that the memory is freed after the lock is.
        let mut evicted = Vec::new();
        let state = &mut *lock(&self.state);
        if let Some(entry) = state.entries.get_mut(&key) {
            state.bytes = state.bytes - std::mem::replace(&mut entry.bytes, bytes) + bytes;
        }
        if state.threads.len() < self.most_threads {
            state.threads.insert(thread::current().id());
        }
        while state.bytes > self.capacity * state.threads.len()
            && let Some(oldest) = state.by_last_use.pop_first().and_then(|(_, key)| state.entries.remove(&key))
        {
            state.bytes -= oldest.bytes;
            evicted.push(oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_goes_first() {
        let (cache, mut made) = (Cache::new(2 * (1000 + ENTRY_BYTES), 4), Vec::new());
        for key in [1, 2, 1, 3, 1, 2] {
            let make = || {
                made.push(key);
                Ok((key, 1000))
            };
            assert_eq!(*cache.get([key; 4], make).unwrap(), key);
        }
        assert_eq!(made, [1, 2, 3, 2]);
    }

    #[test]
    fn an_entry_is_being_made_only_meanwhile() {
        let (cache, key) = (Cache::new(1000, 1), [0; 4]);
        assert!(!cache.is_being_made(key));
        assert!(*cache.get(key, || Ok((cache.is_being_made(key), 1))).unwrap());
        assert!(!cache.is_being_made(key));
    }
}
