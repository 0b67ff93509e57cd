//! From a table to arrays. They are lazy: the query's steps run when the array is lowered, and its last pass fuses with
//! whatever reads the array.

use girih_tile::{DType, Error, Result};

use super::expr::Named;
use super::expr::op::Op;
use super::rows::{Matching, Steps};
use super::{DataType, Expr, Field, Table, Value, lit};
use crate::Array;
use crate::array::compress;
use crate::run::note_on_plan;
use crate::sparse::{Guess, Matrix, index_dtype};
use crate::terms::{Extent, Term, Type, tabulate};

/// How [`Table::to_matrix`] makes its matrix.
#[derive(Clone, Debug)]
#[must_use]
pub struct MatrixOptions {
    dtype: DType,
    one_hot: Vec<(String, Option<Vec<Value>>)>,
}

impl Default for MatrixOptions {
    fn default() -> Self {
        Self { dtype: DType::F64, one_hot: Vec::new() }
    }
}

impl MatrixOptions {
    /// A dense matrix of float64.
    pub fn new() -> Self {
        Self::default()
    }

    /// The type of the elements.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Makes the matrix sparse, and gives it a column for each of the `categories` of this one, with a 1 in the rows that have
    /// it. Any other value has a 1 nowhere. By default they are the distinct values but null in ascending order, and finding
    /// them reads the table at once.
    pub fn one_hot(mut self, column: impl Into<String>, categories: Option<Vec<Value>>) -> Self {
        self.one_hot.push((column.into(), categories));
        self
    }
}

impl Table {
    /// A matrix of these columns, followed by any others that are one-hot. Its columns have [labels](Array::labels) such as
    /// `price` and `fruit=fig`. A null is NaN, and an error in a matrix of integers.
    ///
    /// ```
    /// use girih::table::{MatrixOptions, Table, Value};
    ///
    /// let (prices, fruit) = ([0.5, 2.0].map(Value::from), ["lime", "fig"].map(Value::from));
    /// let sales = Table::from_values([("price", prices), ("fruit", fruit)])?;
    /// let features = sales.to_matrix(&["price"], &MatrixOptions::new().one_hot("fruit", None))?;
    /// assert_eq!(features.compute()?.to_vec::<f64>(), [0.5, 0.0, 1.0, 2.0, 1.0, 0.0]);
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn to_matrix(&self, columns: &[&str], options: &MatrixOptions) -> Result<Array> {
        let MatrixOptions { dtype, one_hot } = options;
        let further = one_hot.iter().map(|(name, _)| name.as_str()).filter(|name| !columns.contains(name));
        let positions = self.positions(&columns.iter().copied().chain(further).collect::<Vec<_>>())?;
        if positions.is_empty() {
            return Err(Error::Value("a matrix needs at least one column".into()));
        }
        let (mut table, mut width, mut places, mut values) = (self.clone(), 0, Vec::new(), Vec::new());
        let (mut labels, mut names) = (Vec::new(), Vec::new());
        for (at, name) in positions.into_iter().map(|at| (at, &self.schema()[at].name)) {
            let Some((_, given)) = one_hot.iter().find(|(own, _)| own == name) else {
                names.push(Value::String(name.clone()));
                places.push(lit(width as i64));
                values.push(self.number(at, *dtype)?);
                width += 1;
                continue;
            };
            let categories = self.categories(at, given.as_deref(), false)?;
            let count = categories.count()?;
            if count > 0 {
                table = table.joined(&categories, [&[Expr::field(at)], &[Expr::field(0)]], Matching::Left, true)?;
                // Every row has as many entries, so that no pass is needed to count them.
                let category = Expr::field(table.width() - 1);
                places.push(category.fill_null(0) + width as i64);
                values.push(Named { name: name.clone(), expr: category.is_not_null().try_cast(*dtype) });
                let expr = lit(format!("{name}=")) + Expr::field(0).cast(DataType::String).fill_null(lit("null"));
                labels.push(Self::from_values([("name", std::mem::take(&mut names))])?);
                labels.push(categories.selected(vec![Named { name: "name".into(), expr }])?);
                width += count;
            }
        }
        labels.push(Self::from_values([("name", names)])?);
        let matrix = match (one_hot.is_empty(), values.len()) {
            (true, count) => table.selected(values)?.arrays([Some(count)])?.into_iter().next().expect("there is one"),
            (false, 0) => {
                return Err(Error::Value("the one-hot columns have no values, so the matrix has no columns".into()));
            }
            (false, count) => {
                let dtype = index_dtype(&width.into());
                let places =
                    places.iter().map(|place| Named { name: "a place".into(), expr: place.apply(Op::Narrow(dtype)) });
                let [places, values] = table.selected(places.chain(values).collect())?.arrays([Some(count); 2])?;
                sparse_rows(&places, &values, width, table.node().rows)?
            }
        };
        matrix.with_labels(1, Self::stacked(&labels)?.into_labels(width)).check().cloned()
    }

    /// One column as a vector. It keeps a type of numbers unless `dtype` is given, and a decimal is float64. A null is NaN, and an
    /// error among integers.
    pub fn to_vector(&self, column: &str, dtype: Option<DType>) -> Result<Array> {
        let at = self.positions(&[column])?[0];
        let own = if let DataType::Number(dtype) = self.schema()[at].data_type { dtype } else { DType::F64 };
        let [vector] = self.selected(vec![self.number(at, dtype.unwrap_or(own))?])?.arrays([None])?;
        Ok(vector)
    }

    /// A sparse float matrix with an entry for each row, of which those with one place add up. Without `value`, each is 1. Rows
    /// with a null in any of the three are left out.
    ///
    /// With a `shape`, the ids are integer positions. Otherwise they may have any type: the distinct ones are found at once and
    /// numbered in ascending order, and are the matrix's [labels](Array::labels).
    pub fn to_sparse(&self, row: &str, column: &str, value: Option<&str>, shape: Option<[usize; 2]>) -> Result<Array> {
        let names: Vec<_> = [row, column].into_iter().chain(value).collect();
        let (mut table, mut positions) = (self.drop_nulls(Some(&names))?, self.positions(&names)?);
        let value = match positions.get(2) {
            Some(&at) if self.schema()[at].data_type == DType::F32.into() => self.number(at, DType::F32)?,
            Some(&at) => self.number(at, DType::F64)?,
            None => Named { name: "one".into(), expr: lit(1.0) },
        };
        let (mut lengths, mut labels, present) = (shape.unwrap_or_default(), [None, None], table.clone());
        for (axis, at) in positions.iter_mut().enumerate().take(2) {
            let Field { name, data_type, .. } = &self.schema()[*at];
            match (shape, data_type) {
                (Some(_), DataType::Number(dtype)) if dtype.is_integer() => {}
                (Some(_), _) => {
                    return Err(Error::Type(format!(
                        "with a shape, ids must be integers, but {name:?} is {data_type}"
                    )));
                }
                (None, _) => {
                    let ids = present.categories(*at, None, false)?;
                    (lengths[axis], table) = (ids.count()?, table.with_position(*at, &ids)?);
                    labels[axis] = Some(ids.picked([0])?.into_labels(lengths[axis]));
                    *at = table.width() - 1;
                }
            }
        }
        let [rows, columns, values] =
            table.selected([table.copies(positions[..2].to_vec()), vec![value]].concat())?.arrays([None; 3])?;
        let [row_labels, column_labels] = labels;
        Array::from_coo(lengths, &rows, &columns, &values)
            .with_labels(0, row_labels)
            .with_labels(1, column_labels)
            .check()
            .cloned()
    }

    /// With a last column that has the position of each of a column's values among `ids`, which are [categories](Self::categories)
    /// that have them all.
    pub(crate) fn with_position(&self, column: usize, ids: &Self) -> Result<Self> {
        let joined = self.joined(ids, [&[Expr::field(column)], &[Expr::field(0)]], Matching::Total, false)?;
        joined.picked((0..self.width()).chain([joined.width() - 1]))
    }

    /// Columns of numbers as vectors that are computed together.
    pub(crate) fn vectors_at<const N: usize>(&self, positions: [usize; N]) -> Result<[Array; N]> {
        self.picked(positions)?.arrays([None; N])
    }

    fn number(&self, position: usize, dtype: DType) -> Result<Named> {
        let Field { name, data_type, .. } = &self.schema()[position];
        if !matches!(data_type, DataType::Number(_) | DataType::Decimal { .. } | DataType::Null) {
            let way_out = "leave it out, make it `one_hot`, or turn it into numbers first";
            return Err(Error::Type(format!("the column {name:?} holds {data_type}, and not numbers; {way_out}")));
        }
        Ok(Named { name: name.clone(), expr: Expr::field(position).cast(dtype) })
    }

    /// The columns, which are numbers, in order: a vector for each `None`, and a matrix of so many for each other.
    fn arrays<const N: usize>(&self, widths: [Option<usize>; N]) -> Result<[Array; N]> {
        let table = self.clone();
        let method = move |_: &[Term], site: crate::terms::Site| table.lowered(&widths, &Steps::new(site.is_run));
        let results = Term::deferred_list(Vec::new(), N + 1, method);
        let length = match self.node().is_counted {
            true => self.node().rows.into(),
            false => Extent::open(&results[N].with_type(Type::scalar(DType::I64))),
        };
        let mut first = 0;
        Ok(std::array::from_fn(|at| {
            let dtype = self.schema()[first].data_type.storage().expect("the columns are numbers");
            first += widths[at].unwrap_or(1);
            let shape: Vec<_> = [length.clone()].into_iter().chain(widths[at].map(Extent::from)).collect();
            Array::new(results[at].with_type(Type::new(dtype, &shape)))
        }))
    }

    /// Those arrays, and their length.
    fn lowered(&self, widths: &[Option<usize>], steps: &Steps) -> Result<Vec<Term>> {
        let (frame, mut vectors) = (self.frame(true, steps)?, Vec::new());
        for (column, Field { name, .. }) in frame.columns.iter().flatten().zip(self.schema()) {
            let is_float = column.values.dtype()?.is_float();
            if let Some(valid) = column.valid.as_ref().filter(|_| !is_float)
                && steps.number(frame.masked(&!valid, false).sum(..), 0)? > 0
            {
                let way_out = "use `fill_null` or `drop_nulls`, or ask for floats, which have NaN there";
                return Err(Error::Value(format!(
                    "the column {name:?} has nulls, which {} cannot hold; {way_out}",
                    column.data_type
                )));
            }
            vectors.push(frame.vector(&if is_float { column.or(f64::NAN) } else { column.values.clone() }));
        }
        if !steps.is_run && steps.count.get() > 0 {
            let (count, query) = (steps.count.get(), self.explain()?.replace('\n', "\n  "));
            note_on_plan(format!(
                "about {count} step(s) of this query run first, and their sizes are guessed here:\n  {query}"
            ));
        }
        let mut vectors = vectors.into_iter();
        let mut array = |width: &Option<usize>| match *width {
            Some(width) => Array::stack(&vectors.by_ref().take(width).collect::<Vec<_>>(), 1).term().cloned(),
            None => vectors.next().expect("each array has its columns").term().cloned(),
        };
        let mut arrays = widths.iter().map(&mut array).collect::<Result<Vec<_>>>()?;
        if let Some(mask) = &frame.mask {
            arrays = compress(&arrays, frame.vector(mask).term()?)?;
        }
        arrays.push(arrays[0].shape()[0].value());
        Ok(arrays)
    }
}

/// A sparse matrix from the ascending columns and the values of as many entries in each row.
fn sparse_rows(places: &Array, values: &Array, width: usize, most_rows: usize) -> Result<Array> {
    let [rows, each] = [0, 1].map(|axis| places.term().map(|term| term.shape()[axis].clone()));
    let (rows, each) = (rows?, each?);
    let (entries, offsets) =
        ([rows.times(&each)], tabulate(&[rows.plus(&1.into())], |index| index[0].times(&each.value()))?);
    let vectors = [offsets, places.term()?.reshaped(&entries)?, values.term()?.reshaped(&entries)?];
    let most =
        Guess { lengths: [most_rows as f64, width as f64], entries: (most_rows * each.known().unwrap_or(1)) as f64 };
    Ok(Array::new(Matrix::new([rows, width.into()], false, vectors, most).term()))
}
