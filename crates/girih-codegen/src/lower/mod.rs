//! Lowers a kernel to loops.
//!
//! The kernel's pattern and those nested in it take one road. Its [`Schedule`](crate::schedule::Schedule) orders a
//! pattern's loops and gives each node of its body the outermost level that it can have; [`nest`] opens those loops;
//! [`sinks`] feeds the results. The only difference is where results go: to the launch's tiles, or to variables and the
//! scratch of [`arrays`].

mod append;
mod arrays;
mod emit;
mod folds;
mod gangs;
pub(crate) mod gpu;
mod jam;
mod nest;
mod nodes;
mod pace;
mod prefetch;
mod sinks;
mod sort;
mod staging;

use girih_ir::{Kernel, NodeId, Program, Value};
use girih_tile::{DType, Result};
use rustc_hash::FxHashMap;

use self::arrays::{Destination, Paging, View};
use self::gangs::Lane;
use self::nest::Bounds;
use self::prefetch::{Jam, OpenLoop};
use self::staging::Staged;
use crate::facts::Facts;
use crate::loops::{Function, Operand, Signature, Statement, Storage, TileId, Word};
use crate::tidy::tidy;
use crate::vectorise::vectorise;
use crate::{Specialisation, Target, maths};

/// The function that runs `kernel` on a box, given that `specialisation` holds. Fails with `Error::Unsupported` if the
/// kernel nests a named node other than a sort.
///
/// The function stays within its buffers if the launch passes `Kernel::check` and the box lies within the domain.
pub fn lower(kernel: &Kernel, specialisation: &Specialisation, target: &Target) -> Result<Function> {
    let facts = Facts::new(kernel, specialisation, *target);
    let (mut lowerer, bounds, outputs) = Lowerer::start(kernel, &facts);
    match kernel.pattern().is_whole() {
        true => lowerer.whole(kernel, &outputs)?,
        false => lowerer.nest(kernel.pattern(), &bounds, &outputs)?,
    }
    lowerer.signature.streams_outputs = specialisation.streams_outputs;
    Ok(lowerer.finish())
}

struct Lowerer<'a> {
    program: &'a Program,
    facts: &'a Facts<'a>,
    signature: Signature,
    /// The innermost list that is being written.
    statements: Vec<Statement>,
    variable_count: u32,
    /// What each value stands for. A block that is lowered again replaces its entries.
    scalars: FxHashMap<Value, Operand>,
    arrays: FxHashMap<Value, View>,
    pagings: FxHashMap<Value, Paging>,
    /// In a jammed round, the scalars of each copy after the first.
    copies: Vec<FxHashMap<Value, Operand>>,
    /// Which rounds those are.
    jam: Option<Jam>,
    /// Whether one of several such copies is being written.
    is_in_copy: bool,
    /// Where the statements are run by the lanes of a gang together.
    lane: Option<Lane>,
    /// From the outermost.
    open_loops: Vec<OpenLoop>,
    staged: FxHashMap<NodeId, Staged>,
    /// Where the statements are run by a thread of a GPU.
    thread: Option<gpu::Thread>,
}

impl<'a> Lowerer<'a> {
    /// Takes a launch's arguments, and gives its box and its outputs.
    fn start(kernel: &'a Kernel, facts: &'a Facts<'a>) -> (Self, Vec<Bounds>, Vec<Destination>) {
        let program = kernel.program();
        let mut lowerer = Self {
            program,
            facts,
            signature: Signature::default(),
            statements: Vec::new(),
            variable_count: 0,
            scalars: FxHashMap::default(),
            arrays: FxHashMap::default(),
            pagings: FxHashMap::default(),
            copies: Vec::new(),
            jam: None,
            is_in_copy: false,
            lane: None,
            open_loops: Vec::new(),
            staged: FxHashMap::default(),
            thread: None,
        };
        let bounds = |axis| Bounds {
            start: lowerer.word(DType::I64, Word::Start(axis)),
            end: lowerer.word(DType::I64, Word::End(axis)),
        };
        let bounds = (0..kernel.pattern().domain.len()).map(bounds).collect();
        for (position, &scalar) in kernel.scalar_parameters().iter().enumerate() {
            let operand = match facts.known(scalar) {
                Some(value) => value.into(),
                None => lowerer.word(program.dtype(scalar), Word::Scalar(position)),
            };
            lowerer.scalars.insert(scalar, operand);
        }
        for (position, &array) in kernel.array_parameters().iter().enumerate() {
            let view = lowerer.tile(TileId::Input(position), array);
            lowerer.arrays.insert(array, view);
        }
        let output = |(position, &result)| Destination::Array(lowerer.tile(TileId::Output(position), result));
        let outputs = kernel.results().iter().enumerate().map(output).collect();
        (lowerer, bounds, outputs)
    }

    fn finish(self) -> Function {
        let mut function =
            Function { signature: self.signature, body: self.statements, variables: self.variable_count };
        maths::expand(&mut function, &self.facts.target);
        vectorise(&mut function, &self.facts.target);
        tidy(&mut function);
        function
    }
}

impl Lowerer<'_> {
    fn scalar(&self, value: Value) -> Operand {
        self.program.constant(value).map_or_else(|| self.scalars[&value], Operand::Constant)
    }

    fn scalars(&self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    fn word(&mut self, dtype: DType, word: Word) -> Operand {
        let variable = self.variable(dtype);
        self.signature.words.push((variable, word));
        variable.into()
    }

    /// Takes the tile that holds part of `array` as an argument.
    fn tile(&mut self, tile: TileId, array: Value) -> View {
        let (ty, unit_axis) = (self.program.type_of(array), self.facts.unit_axis(array));
        let buffer = match tile {
            TileId::Input(position) if self.facts.is_paged(array) => {
                let (tags, slots) =
                    (self.buffer(DType::I64, Storage::Tags(position)), self.word(DType::I64, Word::Slots(position)));
                self.pagings.insert(array, Paging { tags, slots });
                self.buffer(ty.dtype, Storage::Pages(position))
            }
            _ => self.buffer(ty.dtype, Storage::Tile(tile)),
        };
        let origin = if ty.is_scalar() { 0.into() } else { self.word(DType::I64, Word::Origin { tile, unit_axis }) };
        let stride = |axis| match Some(axis) == unit_axis {
            true => 1.into(),
            false => self.word(DType::I64, Word::Stride { tile, axis }),
        };
        View { buffer, origin, strides: (0..ty.shape.len()).map(stride).collect() }
    }
}
