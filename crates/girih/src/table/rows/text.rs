//! Columns of strings. Their rows are codes into a pool, so that filters, joins and sorts move only integers.

use std::sync::Arc;

use girih_runtime::Stored;
use girih_strings::{
    Collector, Dictionary, Measure, Pool, as_arrow, chained, measured, packed, picked, pool_of, thinned, unpacked,
};
use girih_tile::{DType, Result};

use super::steps::{counting, exceeds_share, gather, sorted, source, stored};
use super::{Column, Steps};
use crate::shorthands::{computed, vector};
use crate::{Array, Settings};

/// Reading a pool recurses through those that it is made from, each as often as it is used. One that takes more is stored.
const DEEPEST: usize = 24;
/// A function is applied to a whole pool unless it has this many strings for each row, and more than a few.
const STRINGS_PER_ROW: usize = 4;
const FEW_STRINGS: usize = 1 << 12;
/// A pool is read at random from memory if it takes at most one part in so many of the room.
const LOADED_SHARE: usize = 4;

#[derive(Clone)]
pub struct Text {
    pub pool: Pool,
    /// Whether row `i` has string `i`.
    pub is_aligned: bool,
    /// Set if the pool is this ascending dictionary, so that codes order the rows.
    pub dictionary: Option<Arc<Dictionary>>,
    pub(super) depth: usize,
}

impl Text {
    pub fn new(pool: Pool) -> Self {
        Self { pool, is_aligned: false, dictionary: None, depth: 0 }
    }

    /// A pool that reads this one.
    pub fn derived(&self, pool: Pool) -> Self {
        Self { depth: self.depth + 1, ..Self::new(pool) }
    }

    /// A pool that reads this one and another.
    pub fn derived_with(&self, other: &Self, pool: Pool) -> Self {
        Self { depth: self.depth + other.depth + 1, ..Self::new(pool) }
    }

    pub fn is_small(&self) -> bool {
        self.pool.rows() <= FEW_STRINGS
    }

    /// The same strings, kept as bytes.
    fn stored(&self, steps: &Steps) -> Result<Self> {
        let (offsets, total) = steps.offsets(&measure_aligned(&self.pool, Measure::Bytes))?;
        let bytes = steps.keep_one(source(packed(&self.pool, stored(&offsets)?, DType::U8, total)))?;
        Ok(Self { pool: unpacked(stored(&offsets)?, stored(&bytes)?), depth: 0, ..self.clone() })
    }
}

/// A number for each string of a pool.
pub fn measure_aligned(pool: &Pool, measure: Measure) -> Array {
    source(measured(pool, measure))
}

/// Gives columns of strings one pool, and codes into it. `None` if they are not strings.
pub fn chain(columns: &mut [Column], steps: &Steps) -> Result<Option<Text>> {
    let (mut pools, mut start, mut depth) = (Vec::new(), 0, 0);
    for column in columns.iter_mut().filter(|column| column.text.is_some()) {
        *column = column.focused(steps)?;
        let text = column.text().clone();
        column.values = column.values.astype(DType::I64) + start;
        (start, depth) = (start + text.pool.rows(), depth.max(text.depth + 1));
        pools.push(text.pool);
    }
    Ok((!pools.is_empty()).then(|| Text { depth, ..Text::new(chained(pools)) }))
}

impl Column {
    pub fn text(&self) -> &Text {
        self.text.as_ref().expect("the column holds strings")
    }

    pub fn is_aligned(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.is_aligned)
    }

    /// The same strings, from a pool that is quick to go through: not far longer than the column, nor deep.
    pub fn focused(&self, steps: &Steps) -> Result<Self> {
        let (mut column, rows) = (self.clone(), self.values.shape()?.iter().product::<usize>());
        if !self.text().is_small() && self.text().pool.rows() > STRINGS_PER_ROW * rows {
            let (text, places) = self.in_pool_order(steps)?;
            let codes = steps.keep_one(sorted(&[places, counting(rows)])?.remove(1))?;
            column =
                Self::strings(text, if self.values.rank()? == 0 { codes.at(0) } else { codes }, self.valid.clone());
        }
        if rows > 0 && self.text().pool.rows() == 0 {
            // They are nulls, or do not count.
            column.text = Some(Text::new(pool_of([""])));
        }
        if column.text().depth >= DEEPEST {
            column.text = Some(column.text().stored(steps)?);
        }
        Ok(column)
    }

    /// A pool with a string for each row, in the order of their codes, and the row of each.
    fn in_pool_order(&self, steps: &Steps) -> Result<(Text, Array)> {
        let codes = self.values.astype(DType::I64).reshape(&[-1]);
        let [codes, places] = steps.sort([codes.clone(), counting(codes.shape()?[0])])?;
        Ok((self.text().derived(thinned(&self.text().pool, stored(&codes)?)), places))
    }

    /// For each row, the element of a vector that has one for each string of the pool.
    pub fn by_row(&self, of_pool: Array, steps: &Steps) -> Result<Array> {
        if self.is_aligned() { Ok(of_pool) } else { steps.take_one(&of_pool, &self.values) }
    }

    pub fn measure(&self, measure: Measure, steps: &Steps) -> Result<Array> {
        let column = self.focused(steps)?;
        column.by_row(measure_aligned(&column.text().pool, measure), steps)
    }

    /// Each string replaced by that of the pool which `map` makes.
    pub fn with_pool(&self, map: impl FnOnce(&Pool) -> Pool, steps: &Steps) -> Result<Self> {
        let column = self.focused(steps)?;
        let text = Text { is_aligned: column.is_aligned(), ..column.text().derived(map(&column.text().pool)) };
        Ok(Self::strings(text, column.values, column.valid))
    }

    pub(super) fn with_stored_pool(&self, steps: &Steps) -> Result<Self> {
        let column = self.focused(steps)?;
        match column.text() {
            Text { dictionary: Some(_), .. } => Ok(column),
            text => Ok(Self { text: Some(text.stored(steps)?), ..column }),
        }
    }

    /// The same strings as codes into an ascending dictionary, unless there are too many distinct ones.
    pub fn with_dictionary(&self, steps: &Steps) -> Result<Option<Self>> {
        if self.text().dictionary.is_some() {
            return Ok(Some(self.clone()));
        }
        let column = self.focused(steps)?;
        let expected = match steps.is_run && column.text().pool.access().workspace_bytes <= steps.room()? {
            true => Collector::first_strings(&column.text().pool, &Settings::current()?.cancellation)?,
            false => Dictionary::new([""; 0]),
        };
        let (count, (collector, found)) = (expected.texts().len(), Collector::new(&column.text().pool, expected));
        let found = steps.keep_one(source(found))?;
        let Some((dictionary, ranks)) = collector.finish() else { return Ok(None) };
        // Codes must be in range even where no row counts.
        let (dictionary, ranks) = if ranks.is_empty() { (Dictionary::new([""]), vec![0]) } else { (dictionary, ranks) };
        // If the first rows had them all, the codes ascend as they are.
        let found = column.by_row(found, steps)?;
        let codes = if ranks.len() == count { found } else { gather(&vector(ranks), &found) };
        let text = Text::new(pool_of(dictionary.texts()));
        Ok(Some(Self::strings(Text { dictionary: Some(Arc::new(dictionary)), ..text }, codes, column.valid)))
    }

    /// The same strings, from a pool that has one for each of the `rows`.
    pub fn to_aligned(&self, rows: usize, steps: &Steps) -> Result<Self> {
        let column = self.focused(steps)?;
        if column.is_aligned() {
            return Ok(column);
        }
        let (pool, codes) = (&column.text().pool, column.values.astype(DType::I64).broadcast_to(&[rows]));
        let (offsets, total) = steps.offsets(&measure_aligned(pool, Measure::Bytes))?;
        let fits = total + 8 * pool.rows() <= steps.room()? / LOADED_SHARE && u32::try_from(pool.rows()).is_ok();
        let reordered = match steps.is_run {
            true if fits => {
                let bytes = source(packed(pool, stored(&offsets)?, DType::U8, total));
                let [offsets, bytes] = computed([offsets, bytes])?;
                let loaded = as_arrow(offsets.tile().clone(), bytes.tile().clone(), None)?;
                let pool = picked(loaded, stored(&steps.keep_one(codes)?)?);
                // Many columns that each fit would fill the limit together.
                if exceeds_share()? { Text::new(pool).stored(steps)?.pool } else { pool }
            }
            _ => Self { values: codes, ..column.clone() }.reordered_by_sorting(steps)?,
        };
        Ok(Self::aligned(Text::new(reordered), column.valid))
    }

    /// The strings are read in the pool's order and cut into words, which are sorted by their rows.
    fn reordered_by_sorting(&self, steps: &Steps) -> Result<Pool> {
        let (Text { pool, .. }, places) = self.in_pool_order(steps)?;
        let lengths = steps.keep_one(((measure_aligned(&pool, Measure::Bytes) + 7) >> 3).maximum(1))?;
        let (offsets, total) = steps.offsets(&lengths)?;
        let words = source(packed(&pool, stored(&offsets)?, DType::U64, total));
        let words = steps.keep_one(sorted(&[gather(&places, &steps.owners(&offsets, total)?), words])?.remove(1))?;
        let offsets: Stored = stored(&steps.offsets(&sorted(&[places, lengths])?[1])?.0)?;
        Ok(unpacked(offsets, stored(&words)?))
    }
}
