//! Opens files as an array, and reads its values and labels.

use std::sync::Arc;

use girih_formats::{Data, Labels, labels};
use girih_tile::{Access, Budget, Cancellation, Error, IoContext, Region, Result, Span, TileMut, TilePool, TileSource};

use crate::case::{Case, MEMORY};

/// A small file may well describe a vast array, so only boxes of this many elements are read.
pub const MOST_ELEMENTS: usize = 2048;
const EXCESS: &str = "a read took more memory than its source declared";

pub fn read(case: &Case<'_>) -> Result<()> {
    let contents = girih_formats::open_all(&[case.path()], &case.open_options())?;
    let labels = contents.labels.into_iter().chain(contents.further_labels).flatten();
    worst([read_data(&contents.data)].into_iter().chain(labels.map(read_labels)))
}

/// Tries all, so that one bad part does not hide the others.
pub fn worst(outcomes: impl Iterator<Item = Result<()>>) -> Result<()> {
    let errors = outcomes.filter_map(Result::err);
    errors.max_by_key(|error| !matches!(error, Error::Format { .. } | Error::Repeats)).map_or(Ok(()), Err)
}

fn read_data(data: &Data) -> Result<()> {
    match data {
        Data::Dense(source) => read_source(&**source),
        Data::Coordinates(matrix) => read_source(&*matrix.entries),
        Data::Compressed(matrix) => {
            let vectors = [&matrix.offsets, &matrix.indices, &matrix.indices_with_repeats, &matrix.values];
            worst(vectors.into_iter().map(|vector| read_source(&**vector)))
        }
        Data::Joined(_, parts) => worst(parts.iter().map(read_data)),
    }
}

/// Reads the first corner, which is all of a small array, and then a part of the last.
pub fn read_source(source: &dyn TileSource) -> Result<()> {
    let (shape, access, mut room) = (source.shape(), source.access(), MOST_ELEMENTS);
    let mut corner = vec![0; shape.len()];
    for (length, &extent) in corner.iter_mut().zip(shape).rev() {
        *length = extent.min(room).min(if shape.len() > 1 { 256 } else { room });
        room /= (*length).max(1);
    }
    let last = shape.iter().zip(&corner).map(|(&extent, length)| Span::new(extent - length.div_ceil(2), extent));
    within_workspace(&access, |context| {
        [Region::whole(&corner), last.collect()].into_iter().try_for_each(|region| {
            source.prefetch(&region);
            let mut tile = TileMut::zeros(source.dtype(), region, access.order, &Budget::unlimited())?;
            source.read(&mut tile, context).map(drop)
        })
    })
}

/// Holds a reader to the memory that it declares. The planner would refuse one that declares too much.
pub fn within_workspace(access: &Access, read: impl FnOnce(IoContext<'_>) -> Result<()>) -> Result<()> {
    if access.workspace_bytes > MEMORY {
        return Ok(());
    }
    let pool = TilePool::new(&Budget::new(access.workspace_bytes), 0);
    read(IoContext { pool: &pool, cancellation: &Cancellation::default() }).map_err(|error| match error {
        Error::MemoryLimit(_) => Error::Internal(EXCESS.into()),
        other => other,
    })
}

pub fn excuse_excess(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if error == Error::Internal(EXCESS.into()) { Ok(()) } else { Err(error) })
}

fn read_labels(labels: Arc<dyn Labels>) -> Result<()> {
    labels.batches()?.take(3).try_for_each(|batch| {
        let batch = batch?;
        let start = batch.slice(0, batch.num_rows().min(64));
        start.columns().iter().for_each(|column| drop(labels::as_text(column)));
        Ok(())
    })
}
