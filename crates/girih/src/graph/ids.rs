//! Graphs whose vertices have ids, such as strings or any integers.

use super::{Edges, Graph};
use crate::table::{self, DataType, Table, Value, col, lit};
use crate::{DType, Error, Result, as_one_call};

impl Graph {
    /// The graph with an edge for each row. Its vertices are the distinct values of the two columns in ascending order, which it
    /// keeps as its [`ids`](Self::ids). If one column has strings and the other has not, both are taken as text.
    pub fn from_table(
        edges: &Table,
        [source, target]: [&str; 2],
        weight: Option<&str>,
        is_directed: bool,
    ) -> Result<Self> {
        let mut ends = edges.select([col(source).alias("source"), col(target).alias("target")])?;
        let has = |wanted: &dyn Fn(&DataType) -> bool| ends.schema().iter().any(|field| wanted(&field.data_type));
        if has(&DataType::is_float) {
            let cause =
                format!("the ids in {source:?} or {target:?} are floats, which may have been rounded into one another");
            return Err(Error::Type(format!("{cause}; `cast` them to integers or strings")));
        }
        if let Some(common) = [DataType::String, DType::U64.into()].into_iter().find(|common| has(&|own| own == common))
        {
            ends = ends.select([table::all().cast(common)])?;
        }
        let weights = weight.map(|name| edges.to_vector(name, Some(DType::F64))).transpose()?;
        as_one_call(|| {
            let [sources, targets] = ["source", "target"].map(|end| ends.select([col(end).alias("id")]));
            let ids = table::concat(&[sources?, targets?])?.categories(0, None, true)?;
            if ids.filter(col("id").is_null())?.count()? > 0 {
                let is_missing = col("source").is_null() | col("target").is_null();
                let row = first_row(&ends, is_missing)?.unwrap_or(0);
                return Err(Error::Value(format!(
                    "edge {row} has null as its {source:?} or {target:?}; use `drop_nulls`"
                )));
            }
            if let Some(name) = weight
                && let Some(row) = first_row(edges, col(name).is_nan().fill_null(true))?
            {
                return Err(Error::Value(format!(
                    "edge {row} has null or NaN as its {name:?}, but a weight must be a number"
                )));
            }
            let numbered = ends.with_position(0, &ids)?.with_position(1, &ids)?;
            let [sources, targets] = numbered.vectors_at([2, 3])?;
            let edges = Edges::new(sources, targets).size(ids.count()?).directed(is_directed);
            weights.into_iter().fold(edges, Edges::weights).build()?.with_ids(ids.select(["id"])?)
        })
    }

    /// The vertex with this [id](Self::ids).
    pub fn vertex(&self, id: impl Into<Value>) -> Result<usize> {
        let (id, ids) = (id.into(), self.ids().and_then(|ids| Some((ids, &ids.schema().first()?.name))));
        let (ids, name) = ids.ok_or_else(|| Error::Value(format!("the graph has no ids, so {id} names no vertex")))?;
        let found = first_row(&ids.select([name])?, col(name).eq(lit(id.clone())))?;
        found.ok_or_else(|| Error::Value(format!("no vertex has the id {id}")))
    }
}

pub(super) fn first_row(table: &Table, condition: table::Expr) -> Result<Option<usize>> {
    let rows = table.select([condition.alias("holds")])?.with_row_index("row", 0)?.filter("holds")?.head(1);
    Ok(rows.to_vector("row", None)?.compute()?.to_vec::<u64>().first().map(|&row| row as usize))
}
