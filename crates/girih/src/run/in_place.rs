//! Runs whose results may replace the elements of arrays that exist.

use girih_runtime::Destination;
use girih_tile::{Painter, Result, Tile};

use super::{Purpose, as_one_call, job, run_as_one_of, session};
use crate::terms::Term;

/// Where a result goes.
#[derive(Clone)]
pub enum Home {
    /// Into new memory.
    Memory,
    /// Into memory if there is room, and otherwise into a spill.
    Kept,
    /// Over a canvas of its shape and type. If the run reads that, it may have no other result.
    Canvas(Painter),
}

/// Computes the terms in one plan, and gives those that did not go to a canvas, as inputs. The caller expects
/// to make this many `runs` of the same kernels.
pub fn compute_at(results: &[(Term, Home)], runs: usize) -> Result<Vec<Term>> {
    let terms: Vec<_> = results.iter().map(|(term, _)| term.clone()).collect();
    let destination = |position: usize| match results[position].1.clone() {
        Home::Memory => Destination::Memory,
        Home::Kept => Destination::Kept,
        Home::Canvas(painter) => Destination::Sink(Box::new(painter)),
    };
    let job = |adds_repeats| job(&terms, Purpose::Run { adds_repeats }, &mut |at| Ok(destination(at)));
    let stored = as_one_call(|| run_as_one_of(runs, &job))?;
    Ok(stored.into_iter().map(|stored| Term::input(stored, None)).collect())
}

/// Says that a tile's memory has been written, so that no device goes on with an older copy.
pub fn note_change(tile: &Tile) -> Result<()> {
    session::settings().map(|settings| settings.runtime.session.forget(tile))
}
