//! A shard's file, which is closed while it is not among the last few that were opened. A process may have only so many.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use girih_tile::{Cancellation, Descriptor, Result};

use crate::input::Input;
use crate::panics::lock;
use crate::{OpenOptions, detect};

const FEWEST_OPEN: usize = 32;

#[derive(Debug)]
pub struct OpenFiles {
    options: OpenOptions,
    /// The oldest comes first.
    kept: Mutex<VecDeque<Arc<Input>>>,
}

#[derive(Debug)]
pub struct Handle {
    descriptor: Descriptor,
    open: Mutex<Weak<Input>>,
    files: Arc<OpenFiles>,
}

impl OpenFiles {
    pub fn new(options: &OpenOptions) -> Arc<Self> {
        Arc::new(Self { options: options.clone(), kept: Mutex::default() })
    }

    pub fn add(self: &Arc<Self>, input: &Arc<Input>) -> Handle {
        self.keep(input);
        Handle { descriptor: input.descriptor(""), open: Mutex::new(Arc::downgrade(input)), files: self.clone() }
    }

    fn keep(&self, input: &Arc<Input>) {
        let mut kept = lock(&self.kept);
        if kept.len() == FEWEST_OPEN.max(self.options.threads + 2) {
            kept.pop_front();
        }
        kept.push_back(input.clone());
    }
}

impl Handle {
    pub fn if_open(&self) -> Option<Arc<Input>> {
        self.open.try_lock().ok()?.upgrade()
    }

    pub fn get(&self, cancellation: &Cancellation) -> Result<Arc<Input>> {
        let mut open = lock(&self.open);
        if let Some(input) = open.upgrade() {
            return Ok(input);
        }
        let options = OpenOptions { cancellation: cancellation.clone(), ..self.files.options.clone() };
        let input = Arc::new(detect::open_unpacked(&self.descriptor.path, &options)?);
        if input.descriptor("") != self.descriptor {
            return Err(input.changed());
        }
        *open = Arc::downgrade(&input);
        self.files.keep(&input);
        Ok(input)
    }
}
