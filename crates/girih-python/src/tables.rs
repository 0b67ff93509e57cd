//! The handle on a lazy table.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{RecordBatch, RecordBatchIterator};
use girih::table::{self, Direction, JoinOptions, JoinType, Keep, MatrixOptions, OpenOptions, Table};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrow::{export, import};
use crate::error::{Result, guarded, unknown};
use crate::expressions::{Constant, Expression, data_type, exprs, values};
use crate::node::{Node, dtype_named};
use crate::work::perform;

#[pyclass(frozen, from_py_object, module = "girih._girih")]
#[derive(Clone)]
pub struct Query(pub Table);

/// The keywords of `girih.table.open`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TableReading {
    separator: Option<char>,
    has_header: Option<bool>,
    null_values: Option<Vec<String>>,
    types: Vec<(String, String)>,
    comment_prefix: Option<String>,
    new_columns: Option<Vec<String>>,
}

/// Computed rows, for whatever takes an Arrow stream.
#[pyclass(frozen, module = "girih._girih")]
pub struct Rows(RecordBatch);

#[pyclass(frozen, module = "girih._girih")]
pub struct Batches(Arc<Mutex<table::Batches>>);

fn borrowed(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn build(operation: impl FnOnce() -> girih::Result<Table>) -> Result<Query> {
    Ok(guarded(operation).map(Query)?)
}

/// Calls `operation` with the names, if there are any.
fn with_names(
    names: Option<Vec<String>>,
    operation: impl FnOnce(Option<&[&str]>) -> girih::Result<Table>,
) -> Result<Query> {
    build(|| operation(names.as_deref().map(borrowed).as_deref()))
}

impl Query {
    fn perform<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Table) -> girih::Result<T> + Send + 'static,
    ) -> Result<T> {
        let table = self.0.clone();
        perform(py, move || work(&table))
    }
}

#[pymethods]
impl Query {
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, reading: TableReading) -> Result<Self> {
        let TableReading { separator, has_header, null_values, types, comment_prefix, new_columns } = reading;
        let mut options = separator.into_iter().fold(OpenOptions::new(), OpenOptions::separator);
        options = has_header.into_iter().fold(options, OpenOptions::has_header);
        options = null_values.into_iter().fold(options, OpenOptions::null_values);
        options = comment_prefix.into_iter().fold(options, OpenOptions::comment_prefix);
        options = new_columns.into_iter().fold(options, OpenOptions::new_columns);
        for (column, name) in types {
            options = options.column_type(column, data_type(&name)?);
        }
        perform(py, move || options.open_all(&paths)).map(Self)
    }

    #[staticmethod]
    fn from_stream(py: Python<'_>, capsule: &Bound<'_, PyCapsule>) -> Result<Self> {
        let reader = import(capsule)?;
        // The stream's maker may need the GIL on a thread of its own.
        py.detach(|| build(|| Table::from_arrow(reader)))
    }

    /// Without `names` it reads the array's labels, which may be in a file or come from a query.
    #[staticmethod]
    fn from_array(py: Python<'_>, array: Node, names: Option<Vec<String>>) -> Result<Self> {
        perform(py, move || Table::from_array(&array.0, names.as_deref().map(borrowed).as_deref())).map(Self)
    }

    #[staticmethod]
    fn concat(tables: Vec<Self>) -> Result<Self> {
        build(|| table::concat(&tables.into_iter().map(|table| table.0).collect::<Vec<_>>()))
    }

    fn schema(&self) -> Vec<(String, String)> {
        self.0.schema().iter().map(|field| (field.name.clone(), field.data_type.to_string())).collect()
    }

    fn explain(&self, py: Python<'_>) -> Result<String> {
        self.perform(py, Table::explain)
    }

    fn select(&self, columns: Vec<Expression>) -> Result<Self> {
        build(|| self.0.select(exprs(columns)))
    }

    fn with_columns(&self, columns: Vec<Expression>) -> Result<Self> {
        build(|| self.0.with_columns(exprs(columns)))
    }

    fn filter(&self, condition: Expression) -> Result<Self> {
        build(|| self.0.filter(condition.0))
    }

    fn aggregate(&self, keys: Vec<Expression>, aggregates: Vec<Expression>) -> Result<Self> {
        build(|| self.0.group_by(exprs(keys))?.agg(exprs(aggregates)))
    }

    fn sort(&self, keys: Vec<(Expression, bool, bool)>) -> Result<Self> {
        let directed = |(key, descending, nulls_last): (Expression, bool, bool)| {
            (key.0, if descending { Direction::DESCENDING } else { Direction::ASCENDING }.nulls_last(nulls_last))
        };
        build(|| self.0.sort_by(keys.into_iter().map(directed)))
    }

    fn slice(&self, offset: i64, length: Option<usize>) -> Self {
        Self(self.0.slice(offset, length))
    }

    fn with_row_index(&self, name: &str, offset: i64) -> Result<Self> {
        build(|| self.0.with_row_index(name, offset))
    }

    fn unique(&self, subset: Option<Vec<String>>, keep: &str) -> Result<Self> {
        let keep = match keep {
            "first" | "any" => Keep::First,
            "last" => Keep::Last,
            "none" => Keep::None,
            _ => return Err(unknown(keep).into()),
        };
        with_names(subset, |subset| self.0.unique(subset, keep))
    }

    fn join(
        &self,
        right: &Self,
        keys: [Vec<Expression>; 2],
        how: &str,
        suffix: &str,
        nulls_equal: bool,
    ) -> Result<Self> {
        let how = match how {
            "inner" => JoinType::Inner,
            "left" => JoinType::Left,
            "semi" => JoinType::Semi,
            "anti" => JoinType::Anti,
            "cross" => JoinType::Cross,
            _ => return Err(unknown(how).into()),
        };
        let [left_on, right_on] = keys.map(exprs);
        build(|| {
            self.0.join(&right.0, left_on, right_on, JoinOptions::new(how).suffix(suffix).nulls_equal(nulls_equal))
        })
    }

    fn combine(&self, name: &str, other: &Self) -> Result<Self> {
        build(|| match name {
            "hstack" => self.0.hstack(&other.0),
            "union" => self.0.union(&other.0),
            "intersection" => self.0.intersection(&other.0),
            "difference" => self.0.difference(&other.0),
            _ => Err(unknown(name)),
        })
    }

    fn drop(&self, columns: Vec<String>) -> Result<Self> {
        build(|| self.0.drop(&borrowed(&columns)))
    }

    fn rename(&self, names: Vec<(String, String)>) -> Result<Self> {
        build(|| self.0.rename(&names.iter().map(|(old, new)| (old.as_str(), new.as_str())).collect::<Vec<_>>()))
    }

    fn drop_nulls(&self, subset: Option<Vec<String>>) -> Result<Self> {
        with_names(subset, |subset| self.0.drop_nulls(subset))
    }

    fn fill_each(&self, fill: Expression) -> Result<Self> {
        build(|| self.0.fill_each(fill.0))
    }

    fn split(&self, column: &str, separator: &str, into: Vec<String>) -> Result<Self> {
        build(|| self.0.split(column, separator, &borrowed(&into)))
    }

    fn merge(&self, columns: Vec<String>, into: &str, separator: &str) -> Result<Self> {
        build(|| self.0.merge(&borrowed(&columns), into, separator))
    }

    fn extract(&self, column: &str, pattern: &str, into: Option<Vec<String>>) -> Result<Self> {
        with_names(into, |into| self.0.extract(column, pattern, into))
    }

    fn pivot(
        &self,
        py: Python<'_>,
        on: String,
        index: Vec<String>,
        cell: Expression,
        on_columns: Option<Vec<Constant>>,
    ) -> Result<Self> {
        let on_columns = on_columns.map(values).transpose()?;
        self.perform(py, move |table| table.pivot(&on, &borrowed(&index), cell.0, on_columns.as_deref())).map(Self)
    }

    fn unpivot(
        &self,
        on: Option<Vec<String>>,
        index: Vec<String>,
        variable_name: &str,
        value_name: &str,
    ) -> Result<Self> {
        with_names(on, |on| self.0.unpivot(on, &borrowed(&index), variable_name, value_name))
    }

    fn to_matrix(
        &self,
        py: Python<'_>,
        columns: Vec<String>,
        one_hot: Vec<(String, Option<Vec<Constant>>)>,
        dtype: &str,
    ) -> Result<Node> {
        let mut options = MatrixOptions::new().dtype(dtype_named(dtype)?);
        for (column, categories) in one_hot {
            options = options.one_hot(column, categories.map(values).transpose()?);
        }
        self.perform(py, move |table| table.to_matrix(&borrowed(&columns), &options)).map(Node)
    }

    fn to_vector(&self, column: &str, dtype: Option<&str>) -> Result<Node> {
        let dtype = dtype.map(dtype_named).transpose()?;
        Ok(guarded(|| self.0.to_vector(column, dtype)).map(Node)?)
    }

    fn to_sparse(
        &self,
        py: Python<'_>,
        ids: [String; 2],
        value: Option<String>,
        shape: Option<[usize; 2]>,
    ) -> Result<Node> {
        self.perform(py, move |table| table.to_sparse(&ids[0], &ids[1], value.as_deref(), shape)).map(Node)
    }

    fn compute(&self, py: Python<'_>) -> Result<Rows> {
        self.perform(py, Table::compute).map(Rows)
    }

    fn persist(&self, py: Python<'_>) -> Result<Self> {
        self.perform(py, Table::persist).map(Self)
    }

    fn count(&self, py: Python<'_>) -> Result<usize> {
        self.perform(py, Table::count)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        self.perform(py, move |table| table.save(path))
    }

    fn batches(&self, py: Python<'_>) -> Result<Batches> {
        self.perform(py, Table::batches).map(|batches| Batches(Arc::new(batches.into())))
    }
}

#[pymethods]
impl Batches {
    fn next(&self, py: Python<'_>) -> Result<Option<Rows>> {
        let batches = self.0.clone();
        Ok(perform(py, move || batches.lock().unwrap_or_else(PoisonError::into_inner).next().transpose())?.map(Rows))
    }
}

#[pymethods]
impl Rows {
    /// The protocol lets a request be ignored.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        export(py, Box::new(RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema())))
    }
}
