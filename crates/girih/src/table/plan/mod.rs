//! A query as a graph of a few operations on columns by position, and the way from it to a frame.
//!
//! The methods of [`Table`] bind names and build these nodes. When a query is computed, its [`needs`] go down the graph, and
//! frames come up.

mod building;
mod describing;
mod needs;
mod pruning;
mod summaries;

use std::sync::Arc;

use girih_formats::table::TableSource;
use girih_tile::{DType, Error, Result};
use rustc_hash::FxHashMap;

pub use self::describing::describe;
use self::needs::{Need, needs};
use super::evaluate::{evaluate, truth};
use super::rows::{self, Aggregation, Column, Direction, Frame, Join, Steps, counting};
use super::schema::check_readable;
use super::tree::Tree;
use super::{Expr, Field, Table};
use crate::Array;
use crate::patterns::{scatter, tabulate};

pub struct Node {
    pub operation: Operation,
    pub fields: Arc<[Field]>,
    /// The number of rows if it `is_counted`, and otherwise a guess that errs on the large side.
    pub rows: usize,
    pub is_counted: bool,
}

/// Expressions are bound, and have no aggregates.
pub enum Operation {
    Source(Arc<dyn TableSource>),
    Kept(Frame),
    /// A vector, or the columns of a matrix.
    Array(Array),
    Select(Vec<Expr>),
    Filter(Expr),
    /// The keys, and then the aggregates.
    Aggregate {
        keys: Vec<usize>,
        aggregates: Vec<(Aggregation, usize)>,
    },
    /// The left's columns, and then any of the right's.
    Join(Join),
    Sort(Vec<(usize, Direction)>),
    Slice {
        offset: i64,
        length: usize,
    },
    /// Adds a last column that rises from row to row. If it `is_dense`, it counts them from 0.
    Number {
        is_dense: bool,
    },
    Concat,
    /// The columns of two tables with as many rows.
    Beside,
    /// Adds so many columns to the first table. The second has a row, a column and a value for each of their cells.
    Spread(usize),
}

impl Table {
    pub(super) fn node(&self) -> &Node {
        self.0.value()
    }

    fn input(&self, position: usize) -> Self {
        Self(self.0.inputs()[position].clone())
    }

    /// The most columns that any step of the query has to make.
    pub(super) fn greatest_width(&self) -> usize {
        needs(self, true).iter().map(|(_, need)| need.wanted().count()).max().unwrap_or(0)
    }

    /// Runs the query's steps, and gives its rows. Without `is_ordered`, they may come in any order.
    pub(super) fn frame(&self, is_ordered: bool, steps: &Steps) -> Result<Frame> {
        let plan = needs(self, is_ordered);
        let mut frames = FxHashMap::<usize, (Frame, usize)>::default();
        for (node, need) in &plan {
            let mut take = |input: &Tree<Node>| {
                let (frame, users) = frames.remove(&input.address()).expect("an input comes before its users");
                frames.extend((users > 1).then(|| (input.address(), (frame.clone(), users - 1))));
                frame
            };
            let inputs = node.inputs().iter().map(&mut take).collect();
            let mut frame = run(node, inputs, need, steps)?.keeping(&need.columns);
            if let Some(first) = need.first.filter(|&first| first < frame.rows) {
                frame = frame.slice(0, first, steps)?;
            }
            frames.insert(node.address(), (frame, need.users));
        }
        Ok(frames.remove(&self.0.address()).expect("the query is a node").0)
    }
}

fn run(tree: &Tree<Node>, mut inputs: Vec<Frame>, need: &Need, steps: &Steps) -> Result<Frame> {
    let (node, below) = (tree.value(), || &*tree.inputs()[0].value().fields);
    let wanted: Vec<_> = need.wanted().collect();
    let placed = |rows: usize, mask: Option<Array>, found: Vec<Column>| {
        let mut columns = vec![None; node.fields.len()];
        wanted.iter().zip(found).for_each(|(&position, column)| columns[position] = Some(column));
        Frame { rows, mask, columns }
    };
    Ok(match &node.operation {
        Operation::Source(source) => {
            wanted.iter().try_for_each(|&position| check_readable(&node.fields[position]))?;
            let projection = source.project(&wanted, &need.conditions)?;
            let columns =
                wanted.iter().zip(projection.columns).map(|(&at, own)| Column::read(&node.fields[at].data_type, own));
            placed(projection.rows, None, columns.collect())
        }
        Operation::Kept(frame) => frame.clone(),
        Operation::Array(array) => {
            // What computes a matrix should not be repeated for each of its columns.
            let is_read = rows::stored(array).is_ok();
            let array = if is_read {
                array.clone()
            } else {
                steps.keep_about(std::slice::from_ref(array), node.rows)?.remove(0)
            };
            let (rows, is_vector) = (array.shape()?[0], array.rank()? == 1);
            let column = |&at: &usize| {
                let values = tabulate([rows], |[row]| if is_vector { array.at(row) } else { array.at((row, at)) });
                Column::plain(values.astype(node.fields[at].data_type.storage().expect("an array has numbers")))
            };
            placed(rows, None, wanted.iter().map(column).collect::<Result<_>>()?)
        }
        Operation::Select(exprs) => {
            let columns =
                evaluate(&wanted.iter().map(|&at| &exprs[at]).collect::<Vec<_>>(), &inputs[0], below(), steps)?;
            placed(inputs[0].rows, inputs[0].mask.clone(), columns)
        }
        Operation::Filter(condition) => {
            let is_kept = truth(&evaluate(&[condition], &inputs[0], below(), steps)?[0])?;
            inputs.remove(0).filtered(Some(is_kept))
        }
        Operation::Aggregate { keys, aggregates } => {
            let (frame, wanted) = (&inputs[0], &need.columns[keys.len()..]);
            let each = aggregates
                .iter()
                .zip(wanted)
                .map(|(&(how, at), wanted)| wanted.then(|| (how, frame.column(at).clone())));
            let keys = keys.iter().map(|&key| frame.column(key).clone()).collect();
            rows::aggregate(frame, keys, &each.collect::<Vec<_>>(), need.is_ordered, steps)?
        }
        Operation::Join(join) => {
            rows::join([inputs.remove(0), inputs.remove(0)], join, &need.columns, need.is_ordered, need.first, steps)?
        }
        Operation::Sort(keys) if need.is_ordered => {
            rows::sort(inputs.remove(0), keys, &need.columns, need.first, steps)?
        }
        Operation::Sort(_) => inputs.remove(0),
        &Operation::Slice { offset, length } => inputs.remove(0).keeping(&need.columns).slice(offset, length, steps)?,
        Operation::Number { is_dense } => {
            let frame = inputs.remove(0).keeping(&need.columns);
            let mut frame =
                if *is_dense && need.columns.last() == Some(&true) { frame.compacted(steps)? } else { frame };
            frame
                .columns
                .push(Some(Column { bounds: Some((0, frame.rows as i128)), ..Column::plain(counting(frame.rows))? }));
            frame
        }
        Operation::Concat => {
            Frame::concat(&inputs.into_iter().map(|own| own.keeping(&need.columns)).collect::<Vec<_>>(), steps)?
        }
        Operation::Beside => {
            let (mut left, right) = (inputs.remove(0).compacted(steps)?, inputs.remove(0).compacted(steps)?);
            if left.rows != right.rows && steps.is_run {
                return Err(building::unequal_rows(left.rows, right.rows));
            }
            let rows = left.rows.min(right.rows);
            left = left.slice(0, rows, steps)?;
            left.columns.extend(right.slice(0, rows, steps)?.columns);
            left
        }
        &Operation::Spread(width) => {
            spread(inputs.remove(0).compacted(steps)?, inputs.remove(0).compacted(steps)?, width, steps)?
        }
    })
}

fn spread(mut frame: Frame, cells: Frame, width: usize, steps: &Steps) -> Result<Frame> {
    let (rows, value) = (frame.rows, cells.column(2));
    let places = cells.vector(&(&cells.column(1).values * rows + &cells.column(0).values));
    let filled = |cells: &Array| Ok::<_, Error>(scatter(Array::zeros(&[width * rows], cells.dtype()?), &places, cells));
    let [values, valid] = steps.keep_each([filled(&value.values)?, filled(&value.is_valid().astype(DType::Bool))?])?;
    for start in (0..width).map(|column| column * rows) {
        frame.columns.push(Some(value.rearranged(values.at(start..start + rows), Some(valid.at(start..start + rows)))));
    }
    Ok(frame)
}
