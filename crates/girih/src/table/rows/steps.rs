//! The computations that a query runs before its last plan.

use std::borrow::Borrow;
use std::cell::Cell;
use std::sync::Arc;

use girih_runtime::Stored;
use girih_strings::Dictionary;
use girih_tile::{DType, Error, Result, Scalar, TileSource};
use rustc_hash::FxHashMap;

use crate::array::{compress, sort_together};
use crate::patterns::{scatter, tabulate};
use crate::run::{Rehearsal, held_bytes, spilled};
use crate::terms::{Kind, Term};
use crate::{Array, HostArray, Settings, compute, persist};

/// What a query keeps in memory may take one part in so many of the limit. The rest is for its plans.
const KEPT_SHARE: usize = 3;
/// An array this small is not worth a file.
const NEVER_SPILLED_BYTES: usize = 1 << 14;

/// The dictionaries of a query's keys lie outside the limit. This has room for the largest that there can be.
const MOST_DICTIONARY_BYTES: usize = 16 << 20;

/// What one sort or one fold of groups carries at most. The memory and the code that they take grow with it.
pub const MOST_CARRIED: usize = 16;
/// What one plan gives at most. A plan lies outside the memory limit, and a table may have thousands of columns.
const MOST_PLANNED: usize = 256;

/// From a key and other vectors to new ones.
type RowWise<'a> = &'a dyn Fn(&Array, &[Array]) -> Result<Vec<Array>>;

/// Runs steps, or else only counts them and gives stand-ins for their results.
pub struct Steps {
    pub is_run: bool,
    pub count: Cell<usize>,
    dictionary_bytes: Cell<usize>,
}

impl Steps {
    pub fn new(is_run: bool) -> Self {
        Self { is_run, count: Cell::new(0), dictionary_bytes: Cell::new(0) }
    }

    /// Whether the query has room to keep one more dictionary, which is then counted.
    pub fn admits(&self, dictionary: &Dictionary) -> bool {
        let total = self.dictionary_bytes.get() + dictionary.bytes_with_pool();
        if total <= MOST_DICTIONARY_BYTES {
            self.dictionary_bytes.set(total);
        }
        total <= MOST_DICTIONARY_BYTES
    }

    /// The bytes of the memory limit that are not in use.
    pub fn room(&self) -> Result<usize> {
        let settings = Settings::current()?.runtime;
        Ok(settings.memory.saturating_sub(settings.reserved))
    }

    /// The same arrays, in memory or spilled. Scalars stay lazy.
    pub fn keep(&self, arrays: &[Array]) -> Result<Vec<Array>> {
        self.keep_about(arrays, 0)
    }

    pub fn keep_each<const N: usize>(&self, arrays: [Array; N]) -> Result<[Array; N]> {
        Ok(self.keep(&arrays)?.try_into().expect("each array is kept"))
    }

    pub fn keep_one(&self, array: Array) -> Result<Array> {
        Ok(self.keep(&[array])?.remove(0))
    }

    /// `guess` stands for any length that depends on the data.
    pub fn keep_about(&self, arrays: &[Array], guess: usize) -> Result<Vec<Array>> {
        let (mut wanted, mut positions) = (Vec::new(), FxHashMap::default());
        for array in arrays {
            if array.rank()? > 0 && !stored(array).is_ok_and(|stored| stored.is_kept()) {
                positions.entry(array.term()?.address()).or_insert_with(|| (wanted.len(), wanted.push(array)).0);
            }
        }
        let stand_in = |array: &&Array| {
            let shape: Vec<_> = array.partial_shape()?.iter().map(|length| length.unwrap_or(guess)).collect();
            Ok(Rehearsal::stand_in(&shape, array.dtype()?))
        };
        self.count.update(|count| count + usize::from(!wanted.is_empty()));
        let kept = match self.is_run && !wanted.is_empty() {
            true => (wanted.chunks(MOST_PLANNED))
                .try_fold(Vec::new(), |kept, some| within_share([kept, persist(some)?].concat()))?,
            false => wanted.iter().map(stand_in).collect::<Result<_>>()?,
        };
        let replaced =
            |array: &Array| Ok(positions.get(&array.term()?.address()).map_or(array, |&at| &kept[at]).clone());
        arrays.iter().map(replaced).collect()
    }

    /// The values of integer scalars, or else `guess` for each.
    pub fn integers(&self, scalars: &[Array], guess: usize) -> Result<Vec<i128>> {
        self.count.update(|count| count + usize::from(!scalars.is_empty()));
        if !self.is_run || scalars.is_empty() {
            return scalars.iter().map(|scalar| scalar.check().map(|_| guess as i128)).collect();
        }
        self.compute(scalars)?.iter().map(|scalar| Ok(scalar.item()?.as_integer())).collect()
    }

    /// Any number of arrays, in memory.
    pub fn compute(&self, arrays: &[impl Borrow<Array>]) -> Result<Vec<HostArray>> {
        Ok(arrays.chunks(MOST_PLANNED).map(compute).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The value of a scalar that is not negative.
    pub fn number(&self, scalar: Array, guess: usize) -> Result<usize> {
        Ok(self.integers(&[scalar], guess)?[0] as usize)
    }

    /// The number of true elements in `mask`, and those of each vector there, kept.
    pub fn compress(&self, vectors: &[Array], mask: &Array) -> Result<(usize, Vec<Array>)> {
        let length = mask.shape()?[0];
        if vectors.is_empty() {
            return Ok((self.number(mask.sum(..), length)?, Vec::new()));
        }
        // Every plan must see the very same mask.
        let mask = if vectors.len() > MOST_PLANNED { self.keep_one(mask.clone())? } else { mask.clone() };
        let some = |vectors: &[Array]| {
            let lazy = compress(&Array::terms(vectors)?, mask.term()?)?;
            self.keep_about(&Vec::from_iter(lazy.into_iter().map(Array::new)), length)
        };
        let kept = vectors.chunks(MOST_PLANNED).map(some).collect::<Result<Vec<_>>>()?.concat();
        Ok((kept[0].shape()?[0], kept))
    }

    /// The vectors in the order of the first, kept. Equal elements keep their order.
    pub fn sort<const N: usize>(&self, vectors: [Array; N]) -> Result<[Array; N]> {
        self.keep_each(sorted(&vectors)?.try_into().expect("each vector is sorted"))
    }

    /// Any number of vectors in the order of `key`, kept.
    pub fn sort_by(&self, key: &Array, vectors: &[Array]) -> Result<Vec<Array>> {
        let key = if vectors.len() > MOST_CARRIED { self.keep_one(key.clone())? } else { key.clone() };
        let some = |vectors: &[Array]| self.keep(&sorted(&[std::slice::from_ref(&key), vectors].concat())?[1..]);
        Ok(vectors.chunks(MOST_CARRIED).map(some).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The elements of each vector at `positions`, which are in range. That is lazy if the vectors can be read at random.
    pub fn take(&self, vectors: &[Array], positions: &Array) -> Result<Vec<Array>> {
        let vectors = self.keep(vectors)?;
        let gathered = |positions: &Array| Ok(vectors.iter().map(|vector| gather(vector, positions)).collect());
        match positions.rank()? == 0 || vectors.iter().all(is_in_memory) {
            true => gathered(positions),
            false => self.in_order_of(positions, &[], &|positions, _| gathered(positions)),
        }
    }

    pub fn take_one(&self, vector: &Array, positions: &Array) -> Result<Array> {
        Ok(self.take(std::slice::from_ref(vector), positions)?.remove(0))
    }

    /// What `map` gives for each element of `key` and of `others`, when it is shown them in the key's order. It can thus walk
    /// through a file once.
    pub fn in_order_of(&self, key: &Array, others: &[Array], map: RowWise<'_>) -> Result<Vec<Array>> {
        let inputs = self.keep(&sorted(&[&[key.clone(), counting(key.shape()?[0])], others].concat())?)?;
        self.sort_by(&inputs[1], &map(&inputs[0], &inputs[2..])?)
    }

    /// The start of each of the runs with these lengths, then the end of the last, and that as a number.
    pub fn offsets(&self, lengths: &Array) -> Result<(Array, usize)> {
        let offsets = self.keep_one(self.lazy_offsets(lengths)?)?;
        Ok((offsets.clone(), self.number(offsets.at(-1), lengths.shape()?[0])?))
    }

    /// The lengths are kept, since a scan reads them twice.
    pub fn lazy_offsets(&self, lengths: &Array) -> Result<Array> {
        Ok(self.keep_one(lengths.clone())?.astype(DType::I64).cumulative_sum(0).prepend(0, 0))
    }

    /// The run that each of `total` items belongs to. No run is empty.
    pub fn owners(&self, offsets: &Array, total: usize) -> Result<Array> {
        let marks = scatter(Array::zeros(&[total], DType::I8), offsets.at(..-1), 1);
        self.keep_one(marks.cumulative_sum(0) - 1)
    }
}

/// Whether the query holds more in memory than it should go on holding.
pub fn exceeds_share() -> Result<bool> {
    Ok(held_bytes() > Settings::current()?.memory() / KEPT_SHARE)
}

/// Spills the largest of these results until the query holds no more than its share.
fn within_share(mut kept: Vec<Array>) -> Result<Vec<Array>> {
    while exceeds_share()? {
        let tiles = kept.iter().enumerate().filter_map(|(at, array)| match stored(array) {
            Ok(Stored::Memory(tile)) if tile.bytes() > NEVER_SPILLED_BYTES => Some((at, tile)),
            _ => None,
        });
        let Some((at, tile)) = tiles.max_by_key(|(_, tile)| tile.bytes()) else { break };
        kept[at] = Array::new(Term::input(spilled(&tile)?, None));
    }
    Ok(kept)
}

pub fn sorted(vectors: &[Array]) -> Result<Vec<Array>> {
    Ok(sort_together(Array::terms(vectors)?, false).into_iter().map(Array::new).collect())
}

/// Whether each element of a vector differs from the one before it.
pub fn starts_of_runs(vector: &Array) -> Array {
    Array::attempt(|| crate::array::starts_of_runs(vector.term()?))
}

/// An empty vector gives zeros, for the rows that a mask has dropped.
pub fn gather(vector: &Array, positions: &Array) -> Array {
    match (vector.shape(), vector.dtype(), positions.shape()) {
        (Ok([0]), Ok(dtype), Ok(shape)) => Array::zeros(shape, dtype),
        _ => vector.at(positions),
    }
}

pub fn is_in_memory(array: &Array) -> bool {
    matches!(stored(array), Ok(Stored::Memory(_)))
}

/// The storage of an array that is no computation.
pub fn stored(array: &Array) -> Result<Stored> {
    match array.term()?.kind() {
        Kind::Input(input) => Ok(input.stored.clone()),
        _ => Err(Error::Internal("an array was not kept".into())),
    }
}

pub fn source(source: Arc<dyn TileSource>) -> Array {
    Array::new(Term::input(Stored::Source(source), None))
}

/// A number that is part of the program, so that the compiler can simplify what uses it.
pub fn constant(value: impl Into<Scalar>) -> Array {
    Array::new(Term::constant(value))
}

pub fn counting(length: usize) -> Array {
    tabulate([length], |[index]| index)
}
