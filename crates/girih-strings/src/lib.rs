//! What patterns cannot do with strings.
//!
//! A vector of strings is a [`Pool`]. Everything here makes another pool, or a source of numbers, that is computed a tile at
//! a time when a plan reads it. So the planner's tiles, threads and memory limit serve strings too, and nothing here filters,
//! groups or sorts rows.

#![forbid(unsafe_code)]

mod batches;
mod collector;
mod derived;
mod dictionary;
mod edits;
mod measures;
mod packing;
mod pairs;
mod parsing;
mod spelling;
mod vectors;
mod views;

use std::sync::Arc;

pub use girih_formats::table::Strings;

pub use self::batches::{listed, pool_of};
pub use self::collector::Collector;
pub use self::dictionary::Dictionary;
pub use self::edits::{Edit, Pattern, edited};
pub use self::measures::{Measure, WORD_BYTES, measured};
pub use self::packing::{as_arrow, buffer_of, packed, unpacked};
pub use self::pairs::{compared, concatenated};
pub use self::parsing::Parser;
pub use self::spelling::{Speller, spelled, time_zone};
pub use self::views::{chained, picked, sliced, thinned};

pub type Pool = Arc<dyn Strings>;
