//! The thread that works while Python's main thread listens for signals. It is kept from call to call, because starting
//! a thread costs more than a tiny computation does.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, iter, mem, process, thread};

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// Waking a thread takes longer than a small call, so each side looks out for the other this long before it sleeps.
const VIGIL: Duration = Duration::from_micros(100);

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    /// Empty during a call, so that a signal handler that computes gets a helper of its own.
    static IDLE: Cell<Option<Helper>> = const { Cell::new(None) };
}

/// If this is dropped, its thread ends after the task that it is on.
pub struct Helper {
    tasks: Option<Sender<Task>>,
    process: u32,
}

impl Helper {
    /// The idle helper, or a new one.
    pub fn take() -> io::Result<Self> {
        if let Some(helper) = IDLE.take().filter(Self::is_in_this_process) {
            return Ok(helper);
        }
        let (tasks, queue) = mpsc::channel::<Task>();
        let builder = thread::Builder::new().name("girih-call".into()).stack_size(STACK_BYTES);
        builder.spawn(move || iter::from_fn(|| soon(&queue).or_else(|| queue.recv().ok())).for_each(|task| task()))?;
        Ok(Self { tasks: Some(tasks), process: process::id() })
    }

    /// The receiver is disconnected if the work is lost.
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        if let Some(tasks) = &self.tasks {
            drop(tasks.send(Box::new(move || drop(sender.send(work())))));
        }
        receiver
    }

    /// Keeps a helper that has finished its task for the next call.
    pub fn put_back(self) {
        IDLE.set(Some(self));
    }

    fn is_in_this_process(&self) -> bool {
        self.process == process::id()
    }
}

/// What comes within a moment. The core is left to any other thread that wants it.
pub fn soon<T>(receiver: &Receiver<T>) -> Option<T> {
    let start = Instant::now();
    iter::repeat_with(thread::yield_now)
        .take_while(|()| start.elapsed() < VIGIL)
        .find_map(|()| receiver.try_recv().ok())
}

impl Drop for Helper {
    /// A fork leaves the thread behind, perhaps with the channel locked, so the child must not touch the channel.
    fn drop(&mut self) {
        if !self.is_in_this_process() {
            mem::forget(self.tasks.take());
        }
    }
}
