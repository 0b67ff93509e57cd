//! Machine code in pages of its own, which are never writable and executable at once.

use girih_tile::{Error, Result};
use memmap2::MmapMut;

use crate::cpu::{Code, EntryPoint};

/// `bytes` must be a translated function. The pages are private, so a forked child keeps its copy.
pub(super) fn load(bytes: &[u8]) -> Result<Code> {
    let pages = MmapMut::map_anon(bytes.len()).and_then(|mut pages| {
        pages.copy_from_slice(bytes);
        // Where instruction caches need it, the system refreshes them when a new page first becomes executable.
        pages.make_exec()
    });
    let pages = pages.map_err(|error| {
        let way_out = "set the `tier` option to \"native\" or \"interpreter\"";
        Error::Device(format!("the system gave no memory from which code may be run: {error}; {way_out}"))
    })?;
    // SAFETY: the translated function starts at the first byte, and has this type.
    let entry_point = unsafe { std::mem::transmute::<*const u8, EntryPoint>(pages.as_ptr()) };
    Ok(Code { entry_point, _owner: Box::new(pages), was_cached: false })
}
