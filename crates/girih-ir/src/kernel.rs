//! One pattern cut out of its program, to be run on one box of its domain at a time.

use std::hash::{Hash, Hasher};

use girih_tile::{Cancellation, DType, Error, Region, Result, Scalar, Span, Tile, TileMut, TilePool};
use rustc_hash::FxHashMap;

use crate::regions::Analysis;
use crate::{
    BlockId, Definition, Footprint, IndexUse, NodeId, Op, Pattern, Program, Sink, SinkKind, Type, Value, Values,
};

/// A program whose root holds constants and then one pattern, with write, fold and dense keyed-fold sinks only.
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
    /// For each result, a tile that contains its [`Kernel::output_region`], contiguous along its last axis. A write
    /// replaces what is there, and a fold combines with it.
    pub outputs: &'a mut [TileMut],
    /// Where the arrays of nested patterns come from.
    pub pool: &'a TilePool,
    pub cancellation: &'a Cancellation,
}

impl Kernel {
    /// Cuts out the pattern `node`.
    pub fn extract(source: &Program, node: NodeId) -> Result<(Self, Bindings)> {
        let tileable = |sink: &Sink| {
            matches!(sink.kind, SinkKind::Write | SinkKind::Fold { .. } | SinkKind::KeyedFold { size: Some(_), .. })
        };
        if !source[node].op.as_pattern().is_some_and(|pattern| pattern.sinks.iter().all(tileable)) {
            return Err(Error::Unsupported("only maps, folds and dense keyed folds can be run in tiles".into()));
        }
        let mut copier = Copier::new(source);
        for value in source.free_values(node) {
            match source.type_of(value) {
                ty if ty.is_scalar() => copier.import(value),
                ty => ty.shape.iter().for_each(|&extent| copier.import(extent)),
            }
        }
        let results = copier.copy_node(node, Program::ROOT);
        Ok(copier.finish(results))
    }

    /// A kernel that combines a later partial result of this kernel's folds into an earlier one, which is its output.
    /// It takes the same scalars and then each partial result, which counts as a scalar if its rank is 0. All results
    /// must have one shape.
    pub fn merger(&self) -> Self {
        let source = &self.program;
        let mut copier = Copier::new(source);
        self.scalar_parameters().iter().for_each(|&scalar| copier.import(scalar));
        let constants = source[Program::ROOT].nodes.iter().map(|&node| &source[node]);
        constants.filter(|node| matches!(node.op, Op::Constant(_))).for_each(|node| copier.import(node.results[0]));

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
        copier.finish(results).0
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

    /// Whether it holds a `while`, so that its work cannot be told beforehand.
    pub fn iterates(&self) -> bool {
        let mut found = false;
        self.program.walk(Program::ROOT, &mut |node| found |= matches!(self.program[node].op, Op::While { .. }));
        found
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

    /// The sink of each result.
    pub fn result_sinks(&self) -> impl Iterator<Item = &Sink> {
        self.pattern().sinks.iter().flat_map(|sink| sink.values.iter().map(move |_| sink))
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

    /// The part of each of `sink`'s results that a launch on `domain` may change.
    pub fn output_region(&self, sink: &Sink, domain: &Region, scalars: &[Scalar]) -> Region {
        match &sink.kind {
            SinkKind::Fold { kept, .. } => domain.select(kept),
            SinkKind::KeyedFold { size: Some(size), kept, .. } => {
                let keys = Span::new(0, self.root_scalar(*size, scalars).as_integer().max(0) as usize);
                [keys].into_iter().chain(kept.iter().map(|&axis| domain[axis])).collect()
            }
            _ => domain.clone(),
        }
    }

    /// How each axis of each array parameter is indexed.
    pub fn index_uses(&self) -> &[Vec<IndexUse>] {
        &self.analysis.uses
    }

    /// The positions of the scalar parameters on which [`footprint`](Self::footprint) depends.
    pub fn shaping_scalars(&self) -> impl Iterator<Item = usize> {
        self.analysis.shaping_scalars()
    }

    /// What a launch on `domain` reads and costs.
    pub fn footprint(&self, domain: &Region, scalars: &[Scalar]) -> Footprint {
        self.analysis.evaluate(domain, scalars)
    }

    /// Fails unless `launch` has the kernel's types, and all that it can read or write lies within its tiles. Compiled
    /// code relies on this to stay in bounds.
    pub fn check(&self, launch: &Launch<'_>) -> Result<()> {
        let Launch { domain, scalars, arrays, outputs, .. } = launch;
        let dtypes = |values: &[Value]| values.iter().map(|&value| self.program.dtype(value)).collect::<Vec<_>>();
        let typed = domain.len() == self.pattern().domain.len()
            && scalars.iter().map(|scalar| scalar.dtype()).eq(dtypes(self.scalar_parameters()))
            && arrays.iter().map(|tile| tile.dtype()).eq(dtypes(self.array_parameters()))
            && outputs.iter().map(|tile| tile.dtype()).eq(dtypes(self.results()));
        let covers = |tile: &Region, needed: &Region| needed.volume() == 0 || tile.contains(needed);
        let reads_fit = || {
            let footprint = self.footprint(domain, scalars);
            footprint.in_range && arrays.iter().zip(&footprint.regions).all(|(tile, read)| covers(tile.region(), read))
        };
        let writes_fit = || {
            outputs.iter().zip(self.result_sinks()).all(|(tile, sink)| {
                let last = tile.region().last().zip(tile.strides().last());
                last.is_none_or(|(span, &stride)| span.len() <= 1 || stride == 1)
                    && covers(tile.region(), &self.output_region(sink, domain, scalars))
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

/// Copies nodes into a new program, turning what they use from outside into parameters.
struct Copier<'a> {
    source: &'a Program,
    target: Program,
    copies: FxHashMap<Value, Value>,
    bindings: Bindings,
}

impl<'a> Copier<'a> {
    fn new(source: &'a Program) -> Self {
        Self { source, target: Program::default(), copies: FxHashMap::default(), bindings: Bindings::default() }
    }

    fn import(&mut self, scalar: Value) {
        self.copies.entry(scalar).or_insert_with(|| match self.source.constant(scalar) {
            Some(constant) => self.target.add_one(Program::ROOT, Op::Constant(constant)),
            None => {
                self.bindings.scalars.push(scalar);
                self.target.add_parameter(Program::ROOT, self.source.type_of(scalar).clone())
            }
        });
    }

    /// A value that was neither imported nor copied is an outer array, and each use of it gets a parameter.
    fn get(&mut self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or_else(|| {
            self.bindings.arrays.push(value);
            let ty = self.copy_type(value);
            self.target.add_parameter(Program::ROOT, ty)
        })
    }

    fn copy_type(&self, value: Value) -> Type {
        let Type { dtype, shape } = self.source.type_of(value);
        Type { dtype: *dtype, shape: shape.iter().map(|extent| self.copies[extent]).collect() }
    }

    fn copy_node(&mut self, node: NodeId, block: BlockId) -> Values {
        let mut op = self.source[node].op.clone();
        op.visit_mut(|_| {}, |inner| *inner = self.copy_block(*inner, block));
        op.visit_mut(|value| *value = self.get(*value), |_| {});
        let results = self.target.add(block, op);
        self.copies.extend(self.source[node].results.iter().copied().zip(results.iter().copied()));
        results
    }

    fn copy_block(&mut self, block: BlockId, parent: BlockId) -> BlockId {
        let (original, copy) = (&self.source[block], self.target.add_block(parent));
        for &parameter in &original.parameters {
            let ty = self.copy_type(parameter);
            self.copies.insert(parameter, self.target.add_parameter(copy, ty));
        }
        for &node in &original.nodes {
            self.copy_node(node, copy);
        }
        let yields: Vec<_> = original.yields.iter().map(|&value| self.get(value)).collect();
        self.target.set_yields(copy, yields);
        copy
    }

    fn finish(self, results: Values) -> (Kernel, Bindings) {
        let mut program = self.target;
        program.set_yields(Program::ROOT, results);
        let parameters = program[Program::ROOT].parameters.iter();
        let scalar_count = parameters.take_while(|&&value| program.type_of(value).is_scalar()).count();
        let analysis = Analysis::new(&program, scalar_count);
        (Kernel { program, scalar_count, analysis }, self.bindings)
    }
}
