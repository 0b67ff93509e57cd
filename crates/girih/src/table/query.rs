//! Choosing, grouping and ordering the rows and columns of one table.

use std::fmt;

use girih_tile::{Error, Result};

use super::expr::{Named, bind};
use super::plan::Operation;
use super::rows::Aggregation;
use super::schema::{Names, check_distinct, check_readable};
use super::{Direction, Expr, Table};

/// A table's rows in groups, from [`Table::group_by`].
#[derive(Clone)]
#[must_use]
pub struct GroupBy {
    table: Table,
    keys: Vec<Named>,
    /// The columns that the user knows of, which come first.
    width: usize,
}

/// Which of the rows with equal keys [`Table::unique`] keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The first.
    First,
    /// The last.
    Last,
    /// None of them, unless there is only one.
    None,
}

pub(super) fn listed(exprs: impl IntoIterator<Item = impl Into<Expr>>) -> Vec<Expr> {
    exprs.into_iter().map(Into::into).collect()
}

pub(super) fn exprs_of(named: &[Named]) -> Vec<Expr> {
    named.iter().map(|own| own.expr.clone()).collect()
}

fn renamed(named: Vec<Named>, exprs: Vec<Expr>) -> Vec<Named> {
    named.into_iter().zip(exprs).map(|(own, expr)| Named { expr, ..own }).collect()
}

impl Table {
    pub(super) fn bind(&self, exprs: Vec<Expr>) -> Result<Vec<Named>> {
        bind(exprs, self.schema(), &[])
    }

    pub(super) fn positions(&self, names: &[&str]) -> Result<Vec<usize>> {
        Names::new(self.schema()).positions(names)
    }

    /// A table for the user, whose names do not repeat.
    pub(super) fn finished(&self, outputs: Vec<Named>) -> Result<Self> {
        let (table, exprs) = self.windowed(&exprs_of(&outputs), &[])?;
        let table = table.selected(renamed(outputs, exprs))?;
        check_distinct(table.schema()).map(|()| table)
    }

    /// These columns. If they are all aggregates or constants, the result has one row.
    pub fn select(&self, columns: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        match self.bind(listed(columns))? {
            outputs if outputs.is_empty() || !outputs.iter().all(|own| own.expr.is_scalar()) => self.finished(outputs),
            outputs => GroupBy { table: self.clone(), keys: Vec::new(), width: self.width() }.with(outputs),
        }
    }

    /// The table with these columns in place of those that have their names, or else at its end.
    pub fn with_columns(&self, columns: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        self.with_bound(self.bind(listed(columns))?)
    }

    pub(super) fn with_bound(&self, columns: Vec<Named>) -> Result<Self> {
        let (names, mut outputs, mut is_new) =
            (Names::new(self.schema()), self.copies(0..self.width()), vec![false; self.width()]);
        for column in columns {
            match names.get(&column.name).filter(|&at| !std::mem::replace(&mut is_new[at], true)) {
                Some(position) => outputs[position] = column,
                None => outputs.push(column),
            }
        }
        self.finished(outputs)
    }

    /// The rows in which `condition` is true, and not false or null.
    pub fn filter(&self, condition: impl Into<Expr>) -> Result<Self> {
        let (table, conditions) = self.windowed(&exprs_of(&self.bind(vec![condition.into()])?), &[])?;
        let Some(condition) = conditions.into_iter().reduce(|all, next| all & next) else { return Ok(self.clone()) };
        let table = table.filtered(&condition)?;
        if table.width() == self.width() { Ok(table) } else { table.picked(0..self.width()) }
    }

    /// The rows in groups with equal keys. Nulls form a group, and so do NaNs.
    pub fn group_by(&self, keys: impl IntoIterator<Item = impl Into<Expr>>) -> Result<GroupBy> {
        let keys = self.bind(listed(keys))?;
        if keys.is_empty() {
            return Err(Error::Value(
                "group_by needs at least one key; to aggregate a whole table, use `select`".into(),
            ));
        }
        let (table, exprs) = self.windowed(&exprs_of(&keys), &[])?;
        let (table, positions) = table.having(&exprs)?;
        let keys = renamed(keys, positions.into_iter().map(Expr::field).collect());
        Ok(GroupBy { table, keys, width: self.width() })
    }

    /// The rows in ascending order of these keys, with nulls first. NaN is the greatest number.
    pub fn sort(&self, keys: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        self.sort_by(keys.into_iter().map(|key| (key, Direction::default())))
    }

    /// The same, with a direction for each key.
    ///
    /// ```
    /// use girih::table::{Direction, Table, Value};
    ///
    /// let scores = Table::from_values([("score", [Value::from(1), Value::Null, Value::from(3)])])?;
    /// let best = scores.sort_by([("score", Direction::DESCENDING.nulls_last(true))])?.head(2);
    /// assert_eq!(best.to_vector("score", None)?.compute()?.to_vec::<i64>(), [3, 1]);
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn sort_by(&self, keys: impl IntoIterator<Item = (impl Into<Expr>, Direction)>) -> Result<Self> {
        let (mut exprs, mut directions) = (Vec::new(), Vec::new());
        for (key, direction) in keys {
            exprs.extend(exprs_of(&self.bind(vec![key.into()])?));
            directions.resize(exprs.len(), direction);
        }
        let (table, exprs) = self.windowed(&exprs, &[])?;
        let (table, positions) = table.having(&exprs)?;
        table.then(Operation::Sort(positions.into_iter().zip(directions).collect())).picked(0..self.width())
    }

    /// At most `length` rows from `offset` on, which counts from the end if it is negative.
    pub fn slice(&self, offset: i64, length: Option<usize>) -> Self {
        self.then(Operation::Slice { offset, length: length.unwrap_or(usize::MAX) })
    }

    /// The first rows. Little more than those is read, and after a sort little more than those is sorted.
    pub fn head(&self, rows: usize) -> Self {
        self.slice(0, Some(rows))
    }

    /// The last rows.
    pub fn tail(&self, rows: usize) -> Self {
        self.slice(-i64::try_from(rows).unwrap_or(i64::MAX), Some(rows))
    }

    /// With a first column that counts the rows from `offset`, as int64.
    pub fn with_row_index(&self, name: &str, offset: i64) -> Result<Self> {
        let number = Expr::field(self.width());
        let index = Named { name: name.into(), expr: if offset == 0 { number } else { number + offset } };
        self.numbered(true).finished([vec![index], self.copies(0..self.width())].concat())
    }

    /// One of the rows that agree in the columns of `subset`, or in all. They keep their order.
    pub fn unique(&self, subset: Option<&[&str]>, keep: Keep) -> Result<Self> {
        let width = self.width();
        let keys = subset.map_or_else(|| Ok((0..width).collect()), |subset| self.positions(subset))?;
        if keys.is_empty() {
            return Err(Error::Value("unique needs at least one column".into()));
        }
        keys.iter().try_for_each(|&key| check_readable(&self.schema()[key]))?;
        let (how, place) = if keep == Keep::Last {
            (Aggregation::Last, Aggregation::Max)
        } else {
            (Aggregation::First, Aggregation::Min)
        };
        let each = (0..width).map(|column| (how, column)).chain([(place, width), (Aggregation::Rows, width)]);
        let mut groups = self.numbered(false).folded(&keys, &each.collect::<Vec<_>>())?;
        if keep == Keep::None {
            groups = groups.filtered(&Expr::field(groups.width() - 1).eq(1))?;
        }
        let sorted = groups.then(Operation::Sort(vec![(keys.len() + width, Direction::default())]));
        sorted
            .picked((0..width).map(|column| keys.iter().position(|&key| key == column).unwrap_or(keys.len() + column)))
    }
}

impl GroupBy {
    /// A row for each group, with its keys and these aggregates, in ascending order of the keys.
    pub fn agg(&self, aggregates: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Table> {
        let keys: Vec<_> = self.keys.iter().filter_map(|key| key.expr.as_field()).collect();
        self.with(bind(listed(aggregates), &self.table.schema()[..self.width], &keys)?)
    }

    fn with(&self, aggregates: Vec<Named>) -> Result<Table> {
        let (groups, exprs) = self.table.summarised(&exprs_of(&self.keys), &exprs_of(&aggregates))?;
        let keys = renamed(self.keys.clone(), (0..self.keys.len()).map(Expr::field).collect());
        groups.finished([keys, renamed(aggregates, exprs)].concat())
    }
}

impl fmt::Debug for GroupBy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "GroupBy({:?})", self.keys.iter().map(|key| &key.name).collect::<Vec<_>>())
    }
}
