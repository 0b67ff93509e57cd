//! One pattern cut out of its program, to be run on one box of its domain at a time.

use std::hash::{Hash, Hasher};

use girih_tile::{Cancellation, DType, Error, Layout, Pages, Region, Result, Scalar, Span, Tile, TileMut, TilePool};
use smallvec::SmallVec;

use crate::copier::Copier;
use crate::regions::Analysis;
use crate::{Definition, Footprint, IndexUse, NodeId, Op, Pattern, Program, Sink, SinkKind, Type, Value, Values};

/// A program whose root holds constants and then one pattern.
///
/// Its parameters are scalars and then arrays. Each array parameter is used once, so that two distant reads of one
/// array can be given two small tiles. Patterns that differ only in their surroundings give equal kernels.
#[derive(Clone, Debug)]
pub struct Kernel {
    program: Program,
    scalar_count: usize,
    analysis: Analysis,
}

/// The values of the original program that a kernel's parameters stand for.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub scalars: Vec<Value>,
    pub arrays: Vec<Value>,
}

/// One run of a kernel. Tiles are addressed by their arrays' own indices.
pub struct Launch<'a> {
    /// The box of the pattern's domain to run.
    pub domain: &'a Region,
    pub scalars: &'a [Scalar],
    /// For each array parameter, a tile that contains its region in [`Kernel::footprint`].
    pub arrays: &'a [Tile],
    /// Empty, or for each array parameter the pages through which it is read in place of its tile.
    pub paged: &'a mut [Option<Pages>],
    /// For each result, a tile that is contiguous along its last axis and contains its [`Kernel::output_region`],
    /// except along [window axes](Pattern::result_axes): there the tiles of a sink span one range, and records outside
    /// it are dropped. A fold or a scatter changes what the tile holds, so a scatter's target is not read. A scan
    /// starts from what it holds at the box's first position.
    pub outputs: &'a mut [TileMut],
    /// The position of the first item that an append takes.
    pub first: usize,
    /// Where the arrays of nested patterns come from.
    pub pool: &'a TilePool,
    pub cancellation: &'a Cancellation,
}

impl Launch<'_> {
    /// How the array parameter at this position is addressed.
    pub fn input_layout(&self, position: usize) -> &Layout {
        match self.paged.get(position) {
            Some(Some(pages)) => pages.layout(),
            _ => &self.arrays[position],
        }
    }
}

impl Kernel {
    /// Cuts out the pattern `node`.
    pub fn extract(source: &Program, node: NodeId) -> Result<(Self, Bindings)> {
        let Some(mut pattern) = source[node].op.as_pattern().cloned() else {
            return Err(Error::Internal(format!("`{}` is not a pattern", source.describe(node))));
        };
        // Whoever launches a block supplies its start.
        let mut unused = Values::new();
        for sink in &mut pattern.sinks {
            if let SinkKind::Scan { blocks, .. } | SinkKind::Append { blocks, .. } = &mut sink.kind {
                unused.extend(blocks.take().into_iter().flat_map(|blocks| blocks.ends));
            }
        }
        let mut copier = Copier::new(source);
        for value in source.free_values(node).into_iter().filter(|value| !unused.contains(value)) {
            match source.type_of(value) {
                ty if ty.is_scalar() => _ = copier.import(value),
                ty => ty.shape.iter().for_each(|&extent| _ = copier.import(extent)),
            }
        }
        let results = copier.copy_op(pattern.into(), Program::ROOT);
        Ok(Self::finish(copier, results))
    }

    fn finish(copier: Copier<'_>, results: Values) -> (Self, Bindings) {
        let mut program = copier.target;
        program.set_yields(Program::ROOT, results);
        let parameters = program[Program::ROOT].parameters.iter();
        let scalar_count = parameters.take_while(|&&value| program.type_of(value).is_scalar()).count();
        let analysis = Analysis::new(&program, scalar_count);
        (Self { program, scalar_count, analysis }, copier.bindings)
    }

    /// A kernel that combines a later partial result of this kernel's folds into an earlier one, which is its output.
    /// It takes the same scalars and then each partial result, which counts as a scalar if its rank is 0. All results
    /// must have one shape.
    pub fn merger(&self) -> Self {
        let source = &self.program;
        let mut copier = Copier::new(source);
        self.scalar_parameters().iter().for_each(|&scalar| _ = copier.import(scalar));
        let constants = source[Program::ROOT].nodes.iter().map(|&node| &source[node]);
        constants.filter(|node| matches!(node.op, Op::Constant(_))).for_each(|node| _ = copier.import(node.results[0]));

        let domain: Values = source.type_of(self.results()[0]).shape.iter().map(|&e| copier.get(e)).collect();
        let body = copier.target.add_block(Program::ROOT);
        let index: Values =
            domain.iter().map(|_| copier.target.add_parameter(body, Type::scalar(DType::I64))).collect();
        let mut sinks = Vec::new();
        for sink in &self.pattern().sinks {
            let mut fold = sink.fold().expect("only folds have partial results").clone();
            fold.identity.iter_mut().for_each(|field| *field = copier.get(*field));
            fold.combine = copier.copy_block(fold.combine, Program::ROOT);
            let read = |&field: &Value| {
                let partial = copier.target.add_parameter(Program::ROOT, Type::array(source.dtype(field), &domain));
                match index.is_empty() {
                    true => partial,
                    false => copier.target.add_one(body, Op::Read { array: partial, index: index.clone() }),
                }
            };
            let values: Vec<_> = sink.values.iter().map(read).collect();
            sinks.push(Sink::new(SinkKind::Fold { kept: (0..domain.len()).collect(), fold }, &values));
        }
        let results = copier.target.add(Program::ROOT, Pattern { domain, body, sinks }.into());
        Self::finish(copier, results).0
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn pattern(&self) -> &Pattern {
        let last = self.program[Program::ROOT].nodes.last().and_then(|&node| self.program[node].op.as_pattern());
        last.expect("a kernel ends with its pattern")
    }

    /// Whether the body has loops or branches of its own.
    pub fn is_nested(&self) -> bool {
        self.program[self.pattern().body].nodes.iter().any(|&node| !self.program[node].op.blocks().is_empty())
    }

    /// Whether it holds a `while`, or a loop whose extent it computes, so that its work cannot be told beforehand.
    pub fn iterates(&self) -> bool {
        let mut found = false;
        let is_computed = |&extent: &Value| self.program.block_of(extent) != Program::ROOT;
        self.program.walk(Program::ROOT, &mut |node| {
            let op = &self.program[node].op;
            found |= matches!(op, Op::While { .. })
                || op.as_pattern().is_some_and(|inner| inner.domain.iter().any(is_computed));
        });
        found
    }

    /// Whether it holds a `while` that [changes an array in place](crate::Reuse).
    pub fn changes_in_place(&self) -> bool {
        self.analysis.changes_in_place
    }

    /// The position of the array parameter that a loop changes into the [whole](SinkKind::Whole) result at `position`. A
    /// launch's output for that result is the same memory as that input.
    pub fn changed_input(&self, position: usize) -> Option<usize> {
        let pattern = Some(self.pattern()).filter(|pattern| pattern.is_whole())?;
        let Definition::Result(node, carried) = self.program.definition(pattern.sinks[0].values[position]) else {
            return None;
        };
        let Op::While { initial, .. } = &self.program[node].op else { return None };
        self.array_parameters().iter().position(|&array| array == initial[carried])
    }

    pub fn scalar_parameters(&self) -> &[Value] {
        &self.program[Program::ROOT].parameters[..self.scalar_count]
    }

    pub fn array_parameters(&self) -> &[Value] {
        &self.program[Program::ROOT].parameters[self.scalar_count..]
    }

    pub fn results(&self) -> &[Value] {
        &self.program[Program::ROOT].yields
    }

    /// The value of a scalar of the root block: a parameter or a constant.
    pub fn root_scalar(&self, value: Value, scalars: &[Scalar]) -> Scalar {
        match self.program.definition(value) {
            Definition::Parameter(_, position) => scalars[position],
            Definition::Result(..) => self.program.constant(value).expect("a kernel's root holds only constants"),
        }
    }

    /// For each result, what a fold's output holds before the first launch.
    pub fn identities(&self, scalars: &[Scalar]) -> Vec<Option<Scalar>> {
        let fields = self.pattern().sinks.iter().flat_map(|sink| (0..sink.values.len()).map(move |at| (sink, at)));
        fields.map(|(sink, at)| sink.fold().map(|fold| self.root_scalar(fold.identity[at], scalars))).collect()
    }

    /// See [`Pattern::result_axes`].
    pub fn result_axes(&self, sink: &Sink) -> SmallVec<[Option<usize>; 4]> {
        self.pattern().result_axes(sink, &self.program[self.pattern().body].parameters)
    }

    /// The part of the result at `position` that a launch on `domain` may change.
    pub fn output_region(&self, position: usize, domain: &Region, scalars: &[Scalar]) -> Region {
        let (sink, shape) = (self.pattern().sink_of(position).0, &self.program.type_of(self.results()[position]).shape);
        let whole = |extent| Span::new(0, self.root_scalar(extent, scalars).as_integer().max(0) as usize);
        let axes = self.result_axes(sink).into_iter().zip(shape);
        axes.map(|(axis, &extent)| axis.map_or_else(|| whole(extent), |axis| domain[axis])).collect()
    }

    /// How each axis of each array parameter is indexed.
    pub fn index_uses(&self) -> &[Vec<IndexUse>] {
        &self.analysis.uses
    }

    /// The positions of the scalar parameters on which [`footprint`](Self::footprint) depends.
    pub fn shaping_scalars(&self) -> impl Iterator<Item = usize> {
        self.analysis.shaping_scalars()
    }

    /// Of those, the ones that change the size of a box that is read, as a stride does, and not just its place.
    pub fn stretching_scalars(&self) -> impl Iterator<Item = usize> + use<> {
        self.analysis.stretching_scalars().into_iter()
    }

    /// What a launch on `domain` reads and costs.
    pub fn footprint(&self, domain: &Region, scalars: &[Scalar]) -> Footprint {
        self.analysis.evaluate(domain, scalars)
    }

    /// Whether a box lies within the domain.
    pub fn contains(&self, domain: &Region, scalars: &[Scalar]) -> bool {
        let extents = self.pattern().domain.iter().map(|&extent| self.root_scalar(extent, scalars));
        domain.iter().zip(extents).all(|(span, extent)| span.end as i128 <= extent.as_integer())
    }

    /// Fails unless `launch` has the kernel's types, and all that it can read or write lies within its tiles. Compiled
    /// code relies on this to stay in bounds.
    pub fn check(&self, launch: &Launch<'_>) -> Result<()> {
        let inputs: SmallVec<[_; 8]> = (0..launch.arrays.len()).map(|position| launch.input_layout(position)).collect();
        let outputs: SmallVec<[&Layout; 4]> = launch.outputs.iter().map(|tile| &**tile).collect();
        self.check_layouts(launch.domain, launch.scalars, &inputs, &outputs)
    }

    /// The same, for tiles that may be anywhere.
    pub fn check_layouts(
        &self,
        domain: &Region,
        scalars: &[Scalar],
        arrays: &[&Layout],
        outputs: &[&Layout],
    ) -> Result<()> {
        let inputs = || arrays.iter().copied();
        let dtypes = |values: &[Value]| values.iter().map(|&value| self.program.dtype(value)).collect::<Vec<_>>();
        let typed = domain.len() == self.pattern().domain.len()
            && scalars.iter().map(|scalar| scalar.dtype()).eq(dtypes(self.scalar_parameters()))
            && inputs().map(Layout::dtype).eq(dtypes(self.array_parameters()))
            && outputs.iter().map(|tile| tile.dtype()).eq(dtypes(self.results()));
        let covers = |tile: &Region, needed: &Region| needed.volume() == 0 || tile.contains(needed);
        let reads_fit = || {
            let footprint = self.footprint(domain, scalars);
            footprint.in_range && inputs().zip(&footprint.regions).all(|(tile, read)| covers(tile.region(), read))
        };
        let writes_fit = || {
            outputs.iter().enumerate().all(|(position, tile)| {
                if self.pattern().is_whole() {
                    let shape = self.program.type_of(self.results()[position]).shape.iter();
                    let lengths = shape.map(|&extent| self.root_scalar(extent, scalars).as_integer() as usize);
                    let is_laid_out = match self.changed_input(position) {
                        Some(input) => tile == &arrays[input],
                        None => tile.is_dense(girih_tile::Order::RowMajor),
                    };
                    return is_laid_out && *tile.region() == Region::whole(&lengths.collect::<Vec<_>>());
                }
                let (sink, field) = self.pattern().sink_of(position);
                let (axes, window) = (self.result_axes(sink), outputs[position - field].region());
                let span = |(axis, &window): (&Option<usize>, &Span)| axis.map_or(window, |axis| domain[axis]);
                let last = tile.region().last().zip(tile.strides().last());
                last.is_none_or(|(span, &stride)| span.len() <= 1 || stride == 1)
                    && window.len() == axes.len()
                    && covers(tile.region(), &axes.iter().zip(window.iter()).map(span).collect())
            })
        };
        match typed && (domain.volume() == 0 || reads_fit() && writes_fit()) {
            true => Ok(()),
            false => Err(Error::Internal(format!("a launch on {domain:?} does not fit its tiles {arrays:?}"))),
        }
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.program == other.program
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.program.hash(state);
    }
}
