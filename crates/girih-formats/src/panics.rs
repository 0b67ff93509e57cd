//! The libraries that parse and decode may panic on a damaged file. That must reach the caller as an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use girih_tile::Result;

use crate::input::Input;

/// Runs a library's decoder, which may panic on a damaged file.
pub fn guarded<T>(input: &Input, work: impl FnOnce() -> Result<T>) -> Result<T> {
    input.check_unchanged()?;
    let result = caught(work).unwrap_or_else(|cause| Err(input.error(format!("the file is damaged: {cause}"))));
    // A file that is written meanwhile looks damaged.
    result.map_err(|error| input.check_unchanged().err().unwrap_or(error))
}

/// The result, or what a panic said.
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref().map(String::as_str));
        cause.unwrap_or("it could not be decoded").to_owned()
    })
}

/// A panic that was caught leaves its locks usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
