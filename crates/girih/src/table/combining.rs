//! Joins, and tables as sets of rows.

use girih_tile::{Error, Result};

use super::expr::Named;
use super::query::{exprs_of, listed};
use super::rows::Matching;
use super::schema::{Names, check_distinct};
use super::{Expr, Keep, Table};

/// Which rows a [join](Table::join) gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinType {
    /// A row for each pair that matches.
    #[default]
    Inner,
    /// Those, and each left row without a match, beside nulls.
    Left,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
    /// A row for each pair. It takes no keys.
    Cross,
}

/// How two tables are [joined](Table::join).
#[derive(Clone, Debug)]
#[must_use]
pub struct JoinOptions {
    how: JoinType,
    suffix: String,
    nulls_equal: bool,
}

impl JoinOptions {
    /// A join of this type.
    pub fn new(how: JoinType) -> Self {
        Self { how, suffix: "_right".into(), nulls_equal: false }
    }

    /// What is added to the name of a right column that the left has too, in place of `_right`.
    pub fn suffix(self, suffix: impl Into<String>) -> Self {
        Self { suffix: suffix.into(), ..self }
    }

    /// Whether a null key matches another. By default it matches nothing.
    pub fn nulls_equal(self, nulls_equal: bool) -> Self {
        Self { nulls_equal, ..self }
    }
}

impl From<JoinType> for JoinOptions {
    fn from(how: JoinType) -> Self {
        Self::new(how)
    }
}

/// The rows of all the tables, in order. They have the same names, in any order, and each column takes their common type.
pub fn concat(tables: &[Table]) -> Result<Table> {
    let first = tables.first().ok_or_else(|| Error::Value("there are no tables to concatenate".into()))?;
    Table::stacked(&tables.iter().map(|table| table.in_order_of(first)).collect::<Result<Vec<_>>>()?)
}

impl Table {
    /// The left columns, and then the right ones that are not keys. The two lists of keys are matched in order.
    ///
    /// ```
    /// use girih::table::{JoinType, Table, Value};
    ///
    /// let sales = Table::from_values([("shop", [2, 1, 2].map(Value::from))])?;
    /// let shops = Table::from_values([("id", [1, 2].map(Value::from)), ("area", [50, 80].map(Value::from))])?;
    /// let both = sales.join(&shops, ["shop"], ["id"], JoinType::Inner)?;
    /// assert_eq!(both.to_vector("area", None)?.compute()?.to_vec::<i64>(), [80, 50, 80]);
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn join(
        &self,
        right: &Self,
        left_on: impl IntoIterator<Item = impl Into<Expr>>,
        right_on: impl IntoIterator<Item = impl Into<Expr>>,
        options: impl Into<JoinOptions>,
    ) -> Result<Self> {
        self.join_by(right, [listed(left_on), listed(right_on)], &options.into())
    }

    fn join_by(&self, right: &Self, [left_on, right_on]: [Vec<Expr>; 2], options: &JoinOptions) -> Result<Self> {
        let (left, left_keys) = self.windowed(&exprs_of(&self.bind(left_on)?), &[])?;
        let (wide, right_keys) = right.windowed(&exprs_of(&right.bind(right_on)?), &[])?;
        let (own, other) = (left_keys.len(), right_keys.len());
        if own != other || (own == 0) != (options.how == JoinType::Cross) {
            let rule = "a cross join takes no keys, and any other as many on each side";
            return Err(Error::Value(format!("{rule}, but there are {own} on the left and {other} on the right")));
        }
        let matching = match options.how {
            JoinType::Inner | JoinType::Cross => Matching::Inner,
            JoinType::Left => Matching::Left,
            JoinType::Semi => Matching::Semi,
            JoinType::Anti => Matching::Anti,
        };
        let joined = left.joined(&wide, [&left_keys, &right_keys], matching, options.nulls_equal)?;
        // A right key says nothing new if it was matched with a plain column.
        let is_key = |at: usize| {
            left_keys.iter().zip(&right_keys).any(|(own, key)| own.as_field().is_some() && key.as_field() == Some(at))
        };
        let (names, mut outputs) = (Names::new(self.schema()), self.copies(0..self.width()));
        for (at, field) in
            right.schema().iter().enumerate().filter(|(at, _)| matching.has_right_columns() && !is_key(*at))
        {
            let suffix = if names.get(&field.name).is_some() { options.suffix.as_str() } else { "" };
            outputs.push(Named { name: format!("{}{suffix}", field.name), expr: Expr::field(left.width() + at) });
        }
        joined.finished(outputs)
    }

    /// The columns of both tables, which have as many rows.
    pub fn hstack(&self, other: &Self) -> Result<Self> {
        let both = self.beside(other)?;
        check_distinct(both.schema()).map(|()| both)
    }

    /// The distinct rows that are in either table.
    pub fn union(&self, other: &Self) -> Result<Self> {
        concat(&[self.clone(), other.clone()])?.unique(None, Keep::First)
    }

    /// The distinct rows that are in both tables. Here nulls are equal.
    pub fn intersection(&self, other: &Self) -> Result<Self> {
        self.distinct_rows(other, Matching::Semi)
    }

    /// The distinct rows that are not in the other table.
    pub fn difference(&self, other: &Self) -> Result<Self> {
        self.distinct_rows(other, Matching::Anti)
    }

    fn distinct_rows(&self, other: &Self, matching: Matching) -> Result<Self> {
        let keys: Vec<_> = (0..self.width()).map(Expr::field).collect();
        self.joined(&other.in_order_of(self)?, [&keys, &keys], matching, true)?.unique(None, Keep::First)
    }

    /// The same columns in the order of a table that has their names.
    fn in_order_of(&self, model: &Self) -> Result<Self> {
        let positions = |own: &Self, other: &Self| {
            Names::new(own.schema()).positions(other.schema().iter().map(|field| &field.name))
        };
        let found = positions(model, self).and(positions(self, model));
        self.picked(
            found
                .map_err(|error| Error::Value(format!("the tables must have the same columns, but in one {error}")))?,
        )
    }
}
