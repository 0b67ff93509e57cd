//! Turns Ctrl-C and a request to terminate into a cancellation, so that the command can clean up first.

use std::thread::JoinHandle;

use girih::Cancellation;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};
use signal_hook::low_level::emulate_default_handler;

pub struct Interrupt {
    cancellation: Cancellation,
    /// The thread gives the signal that came. Without one, a signal simply ends the process.
    watcher: Option<(Handle, JoinHandle<Option<i32>>)>,
}

impl Interrupt {
    pub fn watch() -> Self {
        let cancellation = Cancellation::default();
        let flag = cancellation.clone();
        let watcher = Signals::new([SIGINT, SIGTERM]).and_then(|mut signals| {
            let handle = signals.handle();
            let watch = move || {
                let mut arrivals = signals.forever();
                let first = arrivals.next()?;
                flag.cancel();
                // Whoever asks twice does not want to wait.
                arrivals.for_each(|signal| _ = emulate_default_handler(signal));
                Some(first)
            };
            Ok((handle, std::thread::Builder::new().spawn(watch)?))
        });
        Self { cancellation, watcher: watcher.ok() }
    }

    pub fn cancellation(&self) -> Cancellation {
        self.cancellation.clone()
    }

    /// If a signal came, ends the process as that signal would have.
    pub fn end(self) {
        let Some((handle, thread)) = self.watcher else { return };
        handle.close();
        if let Ok(Some(signal)) = thread.join() {
            let _ = emulate_default_handler(signal);
        }
    }
}
