//! Tables: named columns of several types, with nulls.
//!
//! Each format implements `Shard`. A `Stack` joins shards into a table and prunes them, and hands out a `Vector` for each
//! column. The vectors of one projection share a `Cache` of what they have decoded.

mod arrow;
mod cache;
mod csv;
mod files;
mod handle;
mod ipc;
mod memory;
mod null_slots;
mod parquet;
mod reopening;
mod shard;
mod sink;
mod source;
mod stack;
mod storage;
mod types;
mod vector;

pub use self::arrow::{arrow_schema, data_type_of, numbers_to_arrow};
pub use self::csv::CsvOptions;
pub use self::files::open;
pub use self::memory::{from_batches, strings_of};
pub use self::reopening::{reopen, take_own_options};
pub use self::sink::{TableSink, create};
pub use self::source::{
    ColumnSource, Condition, Projection, StringBatch, Strings, TableSource, Values, Visit, Within, pick_entries,
};
pub use self::types::{DataType, Field, MOST_DIGITS, TimeUnit};
