//! Lets work of many steps keep to one memory limit, by counting the results that it still holds.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use girih_runtime::Stored;
use girih_tile::{Result, Tile, Watch};

use super::{Report, report};
use crate::Settings;

/// Less than this is not counted, and no remainder is, so that small results do not call for new plans.
const USUAL_UNIT: usize = 1 << 20;
/// Under a small limit the unit is this share of it, or what goes uncounted could fill it.
const UNIT_SHARE: usize = 16;

thread_local! {
    /// `None` outside any such work.
    static HELD: RefCell<Option<Vec<(Watch, usize)>>> = const { RefCell::new(None) };
    static UNIT: Cell<usize> = const { Cell::new(USUAL_UNIT) };
}

/// Runs `work` as if it were one call. What it computes or persists on this thread counts against the memory limit for as
/// long as it is held, and one report covers all its steps, as with [`measure`](super::measure). Data that its steps
/// reuse stays on the GPUs until it ends, so the files that it reads must not change meanwhile.
pub fn as_one_call<T>(work: impl FnOnce() -> T) -> T {
    /// Ends the count even if the work panics.
    struct Outermost;

    impl Drop for Outermost {
        fn drop(&mut self) {
            HELD.set(None);
        }
    }

    let _outermost = HELD.with_borrow(Option::is_none).then(|| {
        HELD.set(Some(Vec::new()));
        Outermost
    });
    super::report::measure_into(None, || super::in_one_session(work))
}

pub(super) fn count(results: &[Stored], limit: usize) {
    UNIT.set((limit / UNIT_SHARE).clamp(1, USUAL_UNIT));
    let watched =
        |result: &Stored| if let Stored::Memory(tile) = result { Some((tile.watch(), tile.bytes())) } else { None };
    HELD.with_borrow_mut(|held| held.iter_mut().for_each(|held| held.extend(results.iter().filter_map(watched))));
}

pub(crate) fn held_bytes() -> usize {
    HELD.with_borrow_mut(|held| {
        let Some(held) = held else { return 0 };
        held.retain(|(watch, _)| watch.is_alive());
        held.iter().map(|(_, bytes)| bytes).sum::<usize>() / UNIT.get() * UNIT.get()
    })
}

/// Moves a result to a spill, so that later steps have its memory.
pub(crate) fn spilled(tile: &Tile) -> Result<Stored> {
    let (settings, start) = (Settings::current()?, Instant::now());
    let stored = Stored::spilled(tile, &settings.runtime, &settings.cancellation)?;
    let (bytes_spilled, seconds) = (tile.bytes() as u64, start.elapsed().as_secs_f64());
    report::record(Report::of_run(girih_runtime::Report { bytes_spilled, seconds, ..Default::default() }), start);
    Ok(stored)
}
