//! Lazy tables, spelled as in Polars, on the same patterns as arrays.
//!
//! A query keeps to the memory limit: its groups, joins and sorts spill. A matrix made from it is a lazy [`Array`](crate::Array)
//! that fuses with it. Each method checks its names and types at once, and reads no data unless it says so.
//!
//! ```
//! use girih::table::{Table, Value, col, lit};
//!
//! let fruit = ["fig", "lime", "fig"].map(Value::from);
//! let sales = Table::from_values([("fruit", fruit), ("price", [2.0, 0.5, 3.0].map(Value::from))])?;
//! let figs = sales.filter(col("fruit").eq(lit("fig")))?;
//! let total = figs.group_by(["fruit"])?.agg([col("price").sum()])?;
//! assert_eq!(total.to_vector("price", None)?.compute()?.to_vec::<f64>(), [5.0]);
//! # Ok::<(), girih::Error>(())
//! ```
//!
//! Rows come in an order that depends on neither the memory limit nor the threads: groups ascend by their keys, a join is in
//! the order of its left side and then of its right, and a sort keeps the order of ties.

mod combining;
mod evaluate;
mod expr;
mod labels;
mod matrices;
mod output;
mod plan;
mod query;
mod reshaping;
mod rows;
mod schema;
mod sources;
mod tree;
mod value;
mod wrangling;

use std::fmt;

/// The Arrow crate whose types [`Table::compute`], [`Table::batches`] and [`Table::from_arrow`] use.
pub use arrow_array;
pub use girih_formats::table::{DataType, Field, TimeUnit};

pub use self::combining::{JoinOptions, JoinType, concat};
pub use self::expr::{
    Expr, StringFunctions, TimeFunctions, all, coalesce, col, cols, concat_str, date, len, lit, when,
};
pub use self::matrices::MatrixOptions;
pub use self::output::Batches;
pub use self::query::{GroupBy, Keep};
pub use self::rows::Direction;
pub use self::sources::{OpenOptions, open};
pub use self::value::Value;

/// A lazy, immutable table of named columns, any of which may have nulls. Cloning is cheap.
#[derive(Clone)]
#[must_use = "a table is lazy: nothing happens until it is computed"]
pub struct Table(tree::Tree<plan::Node>);

impl Table {
    /// The columns' names and types.
    pub fn schema(&self) -> &[Field] {
        &self.node().fields
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.schema().len()
    }

    /// The operations that computing it would take, with the columns and rows that are read of each source.
    pub fn explain(&self) -> crate::Result<String> {
        plan::describe(self)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> =
            self.schema().iter().map(|field| format!("{}: {}", field.name, field.data_type)).collect();
        write!(formatter, "Table({})", columns.join(", "))
    }
}
