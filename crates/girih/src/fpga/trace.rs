//! Traces a function on arguments that have no values, and some of which have no fixed number of rows.

use std::any::Any;
use std::sync::Arc;

use girih_fpga::Parameter;
use girih_ir::{Hints, Program};
use girih_runtime::Stored;
use girih_tile::{Access, DType, Error, IoContext, Order, Result, Scalar, Tile, TileMut, TileSource};

use crate::terms::{Extent, Site, Term, lower};
use crate::{Array, Settings};

pub struct Trace {
    pub program: Program,
    pub parameters: Vec<Parameter>,
    /// For each parameter that is given, its argument. `None` is the number of rows.
    pub inputs: Vec<Option<usize>>,
}

#[derive(Clone, Debug)]
pub struct Example {
    dtype: DType,
    shape: Vec<usize>,
}

/// An argument, or without a position the number of rows. Whatever is computed from it while tracing fails.
#[derive(Debug)]
struct StandIn(Option<usize>, Example);

impl Example {
    pub fn of(array: &Array) -> Result<Self> {
        if array.is_sparse() {
            return Err(Error::Type("there is no hardware template for sparse arrays".into()));
        }
        let (term, unknown) =
            (Term::of_array(array)?, || Error::Value("an example needs a known shape; compute it first".into()));
        Ok(Self { dtype: term.dtype(), shape: term.lengths().ok_or_else(unknown)?.to_vec() })
    }

    pub fn rows(&self) -> Option<usize> {
        self.shape.first().copied()
    }

    /// An array like it that takes no memory, with other rows if they are given.
    pub fn zeros(&self, rows: Option<usize>) -> Tile {
        let mut shape = self.shape.clone();
        shape.iter_mut().zip(rows).for_each(|(first, rows)| *first = rows);
        Tile::repeated(Scalar::from_bits(self.dtype, 0), &shape)
    }
}

/// The sets of arguments that may share a number of rows, the likeliest first: those with the most, and then the first of them.
pub fn candidates(examples: &[Example]) -> Vec<Vec<usize>> {
    let mut lengths: Vec<_> = examples.iter().filter_map(Example::rows).collect();
    lengths.sort_unstable();
    lengths.dedup();
    let with = |rows: usize| Vec::from_iter((0..examples.len()).filter(|&at| examples[at].rows() == Some(rows)));
    let mut sets: Vec<_> =
        lengths.into_iter().rev().take(2).map(with).flat_map(|all| [all.clone(), vec![all[0]]]).collect();
    sets.dedup();
    sets
}

pub fn trace<E: From<Error>>(
    examples: &[Example],
    open: &[usize],
    mut program: impl FnMut(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Trace, E> {
    let term = |own: StandIn, shape: &[Extent]| Term::stand_in(Stored::Source(Arc::new(own)), shape);
    let rows = Extent::open(&term(StandIn(None, Example { dtype: DType::I64, shape: Vec::new() }), &[]));
    let stand_in = |(at, example): (usize, &Example)| {
        let mut shape: Vec<Extent> = example.shape.iter().copied().map(Extent::from).collect();
        shape.iter_mut().take(open.contains(&at).into()).for_each(|first| *first = rows.clone());
        term(StandIn(Some(at), example.clone()), &shape).to_array()
    };
    let results = program(&examples.iter().enumerate().map(stand_in).collect::<Vec<_>>())?;
    // What the function captures becomes part of the design, so a query behind it must run, and give no stand-ins.
    let site = Site { memory: Settings::current()?.memory(), top_level: true, is_run: true, ..Site::default() };
    let (program, arguments) = lower(&Array::terms(results.iter())?, site)?;
    let mut inputs = Vec::new();
    let parameter = |stored| match stored {
        Stored::Memory(tile) => Ok(Parameter::Fixed(tile)),
        Stored::Source(source) => {
            let unread = || Error::Type("a design cannot read a file; pass it as an argument".into());
            let StandIn(position, example) = (&*source as &dyn Any).downcast_ref().ok_or_else(unread)?;
            inputs.push(*position);
            let count = || Tile::from_scalar((examples[open[0]].shape[0] as i64).into());
            Ok(match position {
                Some(at) => Parameter::Given(format!("argument {at}"), example.zeros(None)),
                None => Parameter::Given("rows".into(), count()),
            })
        }
    };
    let parameters = arguments.into_iter().map(parameter).collect::<Result<_>>()?;
    Ok(Trace {
        program: girih_ir::optimise(program, true, &Hints::default(), crate::Settings::current()?.cancellation())?
            .program,
        parameters,
        inputs,
    })
}

impl TileSource for StandIn {
    fn dtype(&self) -> DType {
        self.1.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.1.shape
    }

    fn access(&self) -> Access {
        Access { order: Order::RowMajor, stored_bytes: 0, decoding: None, workspace_bytes: 0 }
    }

    fn read(&self, _: &mut TileMut, _: IoContext<'_>) -> Result<u64> {
        Err(Error::Type(
            match self.0 {
                Some(_) => {
                    "a design's arguments have no values while it is built, so nothing can be computed from them; \
                        use `gr.where` in place of `if`"
                }
                None => "the number of rows is not known while a design is built; use `x.length()`",
            }
            .into(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Table, Value};

    #[test]
    fn a_captured_query_has_its_real_values() {
        let table = Table::from_values([("weight", [3.0, 1.0, 2.0].map(Value::from))]).unwrap();
        let weights = table.sort(["weight"]).unwrap().to_vector("weight", None).unwrap();
        let examples = [Example { dtype: DType::F64, shape: vec![3] }];
        let traced = trace::<Error>(&examples, &[], |given| Ok(vec![&given[0] * &weights])).unwrap();
        let is_sorted = |parameter: &Parameter| match parameter {
            Parameter::Fixed(tile) => tile.as_slice::<f64>() == Some(&[1.0, 2.0, 3.0]),
            _ => false,
        };
        assert!(traced.parameters.iter().any(is_sorted));
    }
}
