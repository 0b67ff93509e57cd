//! Patterns as pipes.

use std::collections::BTreeSet;

use girih_ir::{self as ir, BinaryOp, Op, Pattern, SinkKind};
use girih_tile::{DType, Result};

use super::{Flattener, Meaning, narrowed, no_template};
use crate::expression::{Affine, ArrayId, Axis, Counter, Id, Node};
use crate::nests::{Combine, Home, Pipe, Register, Side, Sink, Source, Step};

impl Flattener<'_> {
    fn open(&mut self, extents: &[Id]) -> Result<Vec<Axis>> {
        let (first, nests) = (self.nests.extents.len(), &mut self.nests);
        for &extent in extents {
            let is_unbounded = |&id: &Id| matches!(nests.graph[id].node, Node::Register(own) if matches!(nests.registers[own].source, Source::Step(None)));
            if self.depth > 0 && nests.graph.fixed(extent).is_none() {
                return Err(no_template("a nested pattern whose length is not fixed"));
            } else if nests.graph.reached([extent]).iter().any(is_unbounded) {
                return Err(no_template("a length that depends on the data, other than that of a filter"));
            }
            nests.extents.push(extent);
        }
        Ok((first..nests.extents.len()).collect())
    }

    pub(super) fn pattern(&mut self, pattern: &Pattern) -> Result<Vec<Meaning>> {
        let (axes, strips) = (self.open(&self.scalars(&pattern.domain))?, self.stripped.strips.get(&pattern.body));
        for (at, (&axis, &parameter)) in axes.iter().zip(&self.program[pattern.body].parameters).enumerate() {
            let graph = &mut self.nests.graph;
            let within = graph.count(axis, Counter::Index);
            let Some(strip) = strips.map(|strips| strips[at]) else {
                self.bind(&[parameter], [Meaning::Scalar(within)]);
                continue;
            };
            let [origin, length] = [Counter::Origin, Counter::Length].map(|counter| graph.count(axis, counter));
            let counts = [graph.binary(BinaryOp::Add, origin, within), origin, length, within];
            self.bind(&[parameter, strip.origin, strip.length, strip.within], counts.map(Meaning::Scalar));
        }
        self.depth += 1;
        self.block(pattern.body)?;
        self.depth -= 1;
        // Sinks of one kind over the same axes share a pipe, as one longer record.
        let mut meanings = vec![Vec::new(); pattern.sinks.len()];
        for (at, first) in pattern.sinks.iter().enumerate() {
            let fellows: Vec<_> =
                (at..pattern.sinks.len()).filter(|&other| are_alike(first, &pattern.sinks[other])).collect();
            if meanings[at].is_empty() {
                let sinks: Vec<_> = fellows.iter().map(|&own| &pattern.sinks[own]).collect();
                let mut results = self.sinks(&sinks, &axes)?.into_iter();
                fellows
                    .iter()
                    .zip(sinks)
                    .for_each(|(&own, sink)| meanings[own] = results.by_ref().take(sink.values.len()).collect());
            }
        }
        Ok(meanings.concat())
    }

    fn sinks(&mut self, sinks: &[&ir::Sink], axes: &[Axis]) -> Result<Vec<Meaning>> {
        let (mut values, mut combine, always) = (Vec::new(), Combine::default(), self.nests.graph.constant(true));
        for sink in sinks {
            if sink.values.iter().any(|&value| !self.program.type_of(value).is_scalar()) {
                return Err(no_template("a flat map whose items are arrays"));
            }
            let (guard, first) = (sink.guard.map_or(always, |guard| self.scalar(guard)), values.len());
            values.extend(self.scalars(&sink.values));
            let Some(fold) = sink.fold() else { continue };
            self.add_fields(&mut combine, fold)?;
            for (value, &identity) in values.iter_mut().zip(&combine.identity).skip(first) {
                *value = self.nests.graph.select(guard, *value, identity);
            }
        }
        let guard = sinks[0].guard.map_or(always, |guard| self.scalar(guard));
        let pick = |positions: &[usize]| positions.iter().map(|&at| axes[at]).collect::<Vec<_>>();
        let (sink, kept, first_extent) = match sinks[0].kind {
            SinkKind::Write => return Ok(self.mapped(axes, values)),
            SinkKind::Fold { ref kept, .. } if kept.len() == axes.len() => return Ok(self.mapped(axes, values)),
            SinkKind::Fold { ref kept, .. } => (Sink::Fold(combine), pick(kept), None),
            SinkKind::KeyedFold { key, size, ref kept, .. } => {
                let (extent, text) = (self.scalar(size), "a key is out of range for {} groups");
                let size = self
                    .nests
                    .graph
                    .fixed(extent)
                    .filter(|size| *size > 0)
                    .ok_or_else(|| no_template("groups whose number is not fixed, or is zero"))?;
                (
                    Sink::Keyed { combine, key: self.position(self.scalar(key), extent, guard, text), size },
                    pick(kept),
                    Some(extent),
                )
            }
            SinkKind::Scan { axis, .. } => (Sink::Scan(combine), [&axes[..axis], &axes[axis + 1..]].concat(), None),
            SinkKind::Append { size, leading, .. }
                if self.depth == 0 && axes[leading..].iter().all(|&own| self.nests.fixed_extent(own).is_some()) =>
            {
                (Sink::Append { guard }, axes[leading..].to_vec(), Some(self.scalar(size)))
            }
            SinkKind::Append { .. } => {
                return Err(no_template("a filter within a pattern, or of rows whose length is not fixed"));
            }
            ref kind => return Err(no_template(format!("`{}`", kind.name()))),
        };
        let fields = sinks.iter().flat_map(|sink| &sink.values);
        let counts: Vec<_> = fields.map(|&value| matches!(self.program.op_of(value), Some(&Op::Cast(DType::I64, own)) if self.program.dtype(own) == DType::Bool)).collect();
        Ok(self.add_pipe(axes, kept, sink, values, first_extent, &counts))
    }

    fn add_fields(&mut self, combine: &mut Combine, fold: &ir::Fold) -> Result<()> {
        let (block, first, count) = (&self.program[fold.combine], combine.identity.len(), fold.identity.len());
        for (at, &parameter) in block.parameters.iter().enumerate() {
            let field = Node::Field { is_later: at >= count, position: first + at % count };
            let field = self.nests.graph.add(field, narrowed(self.program.dtype(parameter))?);
            self.bind(&[parameter], [Meaning::Scalar(field)]);
        }
        self.depth += 1;
        self.block(fold.combine)?;
        self.depth -= 1;
        combine.identity.extend(self.scalars(&fold.identity));
        combine.results.extend(self.scalars(&block.yields));
        combine.is_ordered |= !fold.commutative;
        let graph = &self.nests.graph;
        let is_foreign = |&id: &Id| matches!(graph[id].node, Node::Count(..) | Node::Read(..) | Node::Checked(..));
        match graph.reached(combine.results.iter().chain(&combine.identity).copied()).iter().any(is_foreign) {
            true => Err(no_template("a fold whose combine or identity reads an array, uses an index or can fail")),
            false => Ok(()),
        }
    }

    fn mapped(&mut self, axes: &[Axis], values: Vec<Id>) -> Vec<Meaning> {
        if axes.is_empty() && (self.depth > 0 || values.iter().all(|&value| self.nests.graph[value].is_steady)) {
            return values.into_iter().map(Meaning::Scalar).collect();
        }
        if let Some(same) = values.iter().map(|&value| self.original(axes, value)).collect::<Option<Vec<_>>>() {
            return same.into_iter().map(|array| Meaning::Array(array, Vec::new())).collect();
        }
        self.add_pipe(axes, axes.into(), Sink::Write, values, None, &[])
    }

    /// The array that a top-level map only copies, as one does that narrows a sum to the float32 that it already is.
    fn original(&self, axes: &[Axis], value: Id) -> Option<ArrayId> {
        let (nests, graph) = (&self.nests, &self.nests.graph);
        let Node::Read(copy, index) = &graph[value].node else { return None };
        let Home::Copy(array, sides) = &nests.arrays[*copy].home else { return None };
        let is_in_place = |((&at, side), &axis): ((&Id, &Side), &Axis)| {
            let Some(Affine { offset, mut factors }) = graph[at].affine.clone() else { return false };
            side.start.iter().for_each(|(&counter, factor)| *factors.entry(counter).or_default() += factor);
            side.offset.into_iter().chain([offset]).all(|own| graph.fixed(own) == Some(0))
                && factors == [Counter::Origin, Counter::Index].map(|counter| ((axis, counter), 1)).into()
        };
        let has_its_shape = nests.in_memory(*array)?.0.iter().eq(axes.iter().map(|&axis| &nests.extents[axis]));
        (self.depth == 0 && has_its_shape && index.iter().zip(sides).zip(axes).all(is_in_place)).then_some(*array)
    }

    /// `counts` tells which values are one or zero. At the top level the pipe ends a step.
    fn add_pipe(
        &mut self,
        axes: &[Axis],
        kept: Vec<Axis>,
        sink: Sink,
        values: Vec<Id>,
        first_extent: Option<Id>,
        counts: &[bool],
    ) -> Vec<Meaning> {
        let reduced: Vec<_> = axes.iter().copied().filter(|axis| !kept.contains(axis)).collect();
        let layout = if matches!(sink, Sink::Scan(_)) { axes.to_vec() } else { kept.clone() };
        let shape: Vec<_> =
            first_extent.into_iter().chain(layout.iter().map(|&axis| self.nests.extents[axis])).collect();
        let mut pipe = Pipe { reduced, kept, sink, values, targets: Vec::new(), layout, reads: Vec::new() };
        let graph = &mut self.nests.graph;
        pipe.reads =
            graph.reached(pipe.roots()).into_iter().filter(|&id| matches!(graph[id].node, Node::Read(..))).collect();
        let outer: BTreeSet<_> =
            pipe.roots().flat_map(|root| &graph[root].axes).copied().filter(|axis| !axes.contains(axis)).collect();
        let outer_index: Vec<_> = outer.iter().map(|&axis| graph.count(axis, Counter::Index)).collect();
        let volume = graph.product(&pipe.reduced.iter().map(|&axis| self.nests.extents[axis]).collect::<Vec<_>>());
        pipe.kept.splice(..0, outer.clone());
        pipe.layout.splice(..0, outer);

        let mut meanings = Vec::new();
        for (field, &value) in pipe.values.iter().enumerate() {
            let (dtype, register) = (self.nests.graph[value].dtype, self.nests.registers.len());
            let home = match shape[..] {
                _ if self.depth > 0 => Home::Chip,
                [] => Home::Register(register),
                _ => self.memory(shape.clone(), None),
            };
            let array = self.add_array(dtype, home);
            pipe.targets.push(array);
            meanings.push(match shape[..] {
                [] if self.depth > 0 => {
                    Meaning::Scalar(self.nests.graph.add(Node::Read(array, outer_index.clone()), dtype))
                }
                [] => {
                    let bound = Some(volume).filter(|_| counts.get(field) == Some(&true));
                    self.nests.registers.push(Register { dtype, source: Source::Step(bound) });
                    Meaning::Scalar(self.nests.graph.add(Node::Register(register), dtype))
                }
                _ => Meaning::Array(array, outer_index.clone()),
            });
        }
        if self.depth > 0 {
            self.pipes.push(pipe)
        } else {
            self.end_step(pipe)
        }
        meanings
    }

    /// Adds a step of `last` and of the nested pipes that it needs.
    fn end_step(&mut self, last: Pipe) {
        let mut pipes = vec![last];
        for earlier in self.pipes.iter().rev() {
            if pipes.iter().flat_map(|pipe| &pipe.reads).any(|&read| earlier.targets.contains(&self.nests.read(read).0))
            {
                pipes.insert(0, earlier.clone());
            }
        }
        self.nests.steps.push(Step { pipes });
    }
}

fn are_alike(first: &ir::Sink, second: &ir::Sink) -> bool {
    use SinkKind::*;
    let same_guard = first.guard == second.guard;
    match (&first.kind, &second.kind) {
        (Fold { kept, .. }, Fold { kept: other, .. }) => kept == other,
        (KeyedFold { key, size, kept, .. }, KeyedFold { key: other, size: count, kept: axes, .. }) => {
            same_guard && (key, size, kept) == (other, count, axes)
        }
        (Scan { axis, .. }, Scan { axis: other, .. }) => axis == other,
        (own, other) => same_guard && own == other,
    }
}
