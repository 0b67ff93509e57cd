//! Keeps a few shards open, and opens the others again when they are needed. A process may have only so many files.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use girih_tile::{Cancellation, Descriptor, Error, Result};

use crate::panics::lock;
use crate::{Contents, OpenOptions};

const FEWEST_OPEN: usize = 16;

#[derive(Debug)]
pub struct Shelf {
    options: OpenOptions,
    shards: Vec<Shard>,
    /// The least recently used comes first.
    kept: Mutex<VecDeque<Arc<Contents>>>,
}

#[derive(Debug)]
struct Shard {
    /// Absolute, so that a change of directory does not move it.
    path: PathBuf,
    descriptor: Descriptor,
    /// Locked while it is opened, so that threads which need it at once open it once.
    open: Mutex<Weak<Contents>>,
}

impl Shelf {
    pub fn new(options: &OpenOptions) -> Self {
        Self { options: options.clone(), shards: Vec::new(), kept: Mutex::default() }
    }

    pub fn add(&mut self, path: PathBuf, contents: Contents) {
        let (descriptor, contents) = (contents.descriptor.clone(), Arc::new(contents));
        self.shards.push(Shard { path, descriptor, open: Mutex::new(Arc::downgrade(&contents)) });
        // A pass starts with the first shards.
        if self.shards.len() <= self.capacity() {
            self.keep(contents);
        }
    }

    pub fn descriptors(&self) -> impl ExactSizeIterator<Item = &Descriptor> {
        self.shards.iter().map(|shard| &shard.descriptor)
    }

    pub fn if_open(&self, number: usize) -> Option<Arc<Contents>> {
        self.shards[number].open.try_lock().ok()?.upgrade()
    }

    pub fn get(&self, number: usize, cancellation: &Cancellation) -> Result<Arc<Contents>> {
        let shard = &self.shards[number];
        let mut open = lock(&shard.open);
        let contents = match open.upgrade() {
            Some(contents) => contents,
            None => {
                // The caller is one of the threads that compute.
                let options = OpenOptions { threads: 1, cancellation: cancellation.clone(), ..self.options.clone() };
                Arc::new(crate::open(&shard.path, &options)?)
            }
        };
        if contents.descriptor != shard.descriptor {
            return Err(self.changed(number));
        }
        *open = Arc::downgrade(&contents);
        self.keep(contents.clone());
        Ok(contents)
    }

    pub fn changed(&self, number: usize) -> Error {
        Error::format(&self.shards[number].path, "the file was changed after it was opened; open it again")
    }

    fn capacity(&self) -> usize {
        FEWEST_OPEN.max(self.options.threads + 2)
    }

    fn keep(&self, contents: Arc<Contents>) {
        let mut kept = lock(&self.kept);
        kept.retain(|other| !Arc::ptr_eq(other, &contents));
        if kept.len() == self.capacity() {
            kept.pop_front();
        }
        kept.push_back(contents);
    }
}
