//! A query's rows as arrays, and the operations on whole rows.
//!
//! A [`Frame`] has a known number of rows, of which a mask may drop some. Its columns are lazy maps of stored arrays, so
//! filters, expressions and joins on a unique key only add to one program, which whatever reads the frame then runs as one
//! pass. Work that needs all the rows first is run at once, as one of the query's [`Steps`], and the next method is chosen by
//! what it found.

mod column;
mod frame;
mod groups;
mod joins;
mod keys;
mod ranks;
mod sorting;
mod steps;
mod text;
mod totals;

pub use self::column::{Column, both};
pub use self::frame::Frame;
pub use self::groups::{Aggregation, aggregate};
pub use self::joins::{Join, Matching, join};
pub use self::sorting::{Direction, sort};
pub use self::steps::{Steps, constant, counting, source, stored};
pub use self::text::{Text, chain, measure_aligned};
