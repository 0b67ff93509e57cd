//! The options' `GIRIH_<NAME>` variables.

use std::cell::Cell;
use std::env;
use std::sync::LazyLock;

use girih_tile::{Error, Result};

use super::{Options, Setting};

static VARIABLES: LazyLock<Vec<String>> =
    LazyLock::new(|| Options::NAMES.iter().map(|name| format!("GIRIH_{}", name.to_ascii_uppercase())).collect());

thread_local! {
    /// Within a call, a bit for each variable that was found not to be set. Even the smallest call asks several times.
    static UNSET: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Marks the start or the end of the outermost call on this thread.
pub(crate) fn note_call(is_open: bool) {
    UNSET.set(is_open.then_some(0));
}

/// For the option at this position of [`Options::NAMES`].
pub(super) fn setting(position: usize) -> Result<Option<Setting>> {
    let (unset, bit) = (UNSET.get(), 1 << position);
    if unset.is_some_and(|unset| unset & bit != 0) {
        return Ok(None);
    }
    let variable = &VARIABLES[position];
    let Some(text) = env::var_os(variable).filter(|text| !text.is_empty()) else {
        UNSET.set(unset.map(|unset| unset | bit));
        return Ok(None);
    };
    let setting = Setting::parse(Options::NAMES[position], &text);
    setting.map(Some).map_err(|cause| Error::Value(format!("{variable}: {cause}")))
}
