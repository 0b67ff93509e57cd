//! Lets the runs of one call share what they have put on devices.

use std::cell::RefCell;

use girih_runtime::Session;
use girih_tile::Result;

use crate::Settings;
use crate::options::environment;

thread_local! {
    /// `None` outside any such call.
    static OPEN: RefCell<Option<Session>> = const { RefCell::new(None) };
}

/// Keeps what `work` reuses on its devices until the outermost such call ends. It is a part of
/// [`as_one_call`](super::as_one_call), and is used alone by work that reserves the memory for what it holds by itself.
pub fn in_one_session<T>(work: impl FnOnce() -> T) -> T {
    /// Frees the devices even if the work panics.
    struct Outermost;

    impl Drop for Outermost {
        fn drop(&mut self) {
            environment::note_call(false);
            drop(OPEN.take());
        }
    }

    let _outermost = OPEN.with_borrow(Option::is_none).then(|| {
        environment::note_call(true);
        OPEN.set(Some(Session::default()));
        Outermost
    });
    work()
}

/// The current settings, with the open session if there is one. Those that a user can keep never have it, so that they
/// cannot hold on to a device's memory.
pub(super) fn settings() -> Result<Settings> {
    let mut settings = Settings::current()?;
    if let Some(session) = OPEN.with_borrow(Clone::clone) {
        settings.runtime.session = session;
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::as_one_call;

    fn is_open() -> bool {
        OPEN.with_borrow(Option::is_some)
    }

    #[test]
    fn a_session_ends_with_the_outermost_call() {
        as_one_call(|| {
            assert!(as_one_call(is_open));
            assert!(is_open());
        });
        assert!(!is_open());
        assert!(std::panic::catch_unwind(|| as_one_call(|| panic!("in a call"))).is_err());
        assert!(!is_open());
    }
}
