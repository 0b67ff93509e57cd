//! The node of a top-level pattern.

use girih_ir::{IndexClass, Op, SinkKind, Value};
use girih_tile::{Error, Order, Pages, Region, Result, Scalar, Span};
use rustc_hash::FxHashMap;

use super::build::Builder;
use super::{ArrayId, Granule, Node, Pattern, Purpose, Work};
use crate::request::{Axes, Form};

/// An input is taken a tile at a time as long as one index of the domain needs no more than this share of the limit.
const TILED_SHARE: usize = 8;
/// A file that is read at random is first copied to memory, if it is no larger than this share of the limit.
const COPIED_SHARE: usize = 3;
/// More pages than this help neither a sequential read nor a random one.
const MOST_PAGE_BYTES: usize = 16 << 20;

impl Builder<'_> {
    pub(super) fn pattern(&mut self, id: girih_ir::NodeId, pattern: &girih_ir::Pattern) -> Result<Node> {
        let (program, domain) = (self.program, self.shape(&pattern.domain)?);
        if let Some((array, axes)) = self.view_of(pattern) {
            let node = self.node(Work::View(axes), vec![self.ids[&array]]);
            return Ok(Node { kept: (0..domain.len()).collect(), extents: domain, ..node });
        }
        if pattern.is_whole() {
            return Ok(self.serial(id));
        }
        let (results, sink) = (&program[id].results, &pattern.sinks[0]);
        let layout = |sink: &girih_ir::Sink| {
            let axes = pattern.result_axes(sink, &program[pattern.body].parameters);
            (std::mem::discriminant(&sink.kind), axes)
        };
        let shape = &program.type_of(results[0]).shape;
        let is_alike = |&result: &Value| program.same_shape(&program.type_of(result).shape, shape);
        if !(pattern.sinks.iter().all(|other| layout(other) == layout(sink)) && results.iter().all(is_alike)) {
            return Err(Error::Unsupported("the sinks of a top-level pattern must have one shape".into()));
        }
        let (mut extents, mut kept) = (domain.clone(), Axes::new());
        for (axis, extent) in layout(sink).1.into_iter().zip(self.shape(shape)?) {
            kept.push(axis.unwrap_or(extents.len()));
            axis.map(|axis| extents[axis] = extent).unwrap_or_else(|| extents.push(extent));
        }

        // No tile of an empty result is computed, so no kernel would find that there is no place for a record.
        let has_records = !domain.contains(&0) && pattern.sinks.iter().any(|sink| sink.guard.is_none());
        let is_placed = matches!(sink.kind, SinkKind::KeyedFold { .. } | SinkKind::Scatter { .. });
        if is_placed && has_records && extents.contains(&0) && self.depth == 0 {
            return Err(Error::Index("every key or index is out of range for an axis of size 0".into()));
        }

        let (kernel, bindings) = &self.phase.kernels[&id];
        let target = kernel.array_parameters().iter().position(
            |&array| matches!(kernel.pattern().sinks[0].kind, SinkKind::Scatter { target, .. } if target == array),
        );
        let mut inputs = self.arrays(&bindings.arrays);
        let (ragged, entry_window) = self.by_lines(id, bindings).unzip();
        let tiled = Pattern { kernel: kernel.clone(), array_count: inputs.len(), domain, target, entry_window };
        let scalars = self.arrays(&bindings.scalars);
        let mut direct = self.direct_inputs(&tiled, &mut inputs, &scalars);
        let page_bytes = MOST_PAGE_BYTES.min(self.memory / TILED_SHARE / direct.len().max(4));
        let granule = self.granule(sink, &extents, &mut inputs)?;
        direct.extend(tiled.array_count..inputs.len());
        let node = self.node(Work::Pattern(Box::new(tiled)), inputs);
        let ragged = ragged.into_iter().collect();
        Ok(Node { scalars, direct, page_bytes, ragged, extents, kept, granule, must_be_stored: is_placed, ..node })
    }

    fn serial(&mut self, id: girih_ir::NodeId) -> Node {
        let (kernel, bindings) = &self.phase.kernels[&id];
        let mut inputs = self.arrays(&bindings.arrays);
        let mut stores = FxHashMap::default();
        for input in &mut inputs {
            if !matches!(self.graph.producer(*input).work, Work::Argument(Form::Memory(_))) {
                *input = *stores.entry(*input).or_insert_with(|| self.store(*input, Purpose::Operand));
            }
        }
        Node { scalars: self.arrays(&bindings.scalars), ..self.node(Work::Serial(kernel.clone()), inputs) }
    }

    /// The array and its axes, if the pattern only transposes it or takes its first items.
    fn view_of(&self, pattern: &girih_ir::Pattern) -> Option<(Value, Axes)> {
        let body = &self.program[pattern.body];
        let ([sink], [_]) = (&pattern.sinks[..], &body.nodes[..]) else { return None };
        let (SinkKind::Write, &[value]) = (&sink.kind, &sink.values[..]) else { return None };
        let Op::Read { array, index } = self.program.op_of(value)? else { return None };
        let position = |parameter| index.iter().position(|index| index == parameter);
        let axes: Axes = body.parameters.iter().map(position).collect::<Option<_>>()?;
        (axes.len() == index.len()).then_some((*array, axes))
    }

    /// The blocks of a scan or an append. If there are several, their ends are added to `inputs`.
    fn granule(
        &mut self,
        sink: &girih_ir::Sink,
        extents: &[usize],
        inputs: &mut Vec<ArrayId>,
    ) -> Result<Option<Granule>> {
        let axis = match sink.kind {
            SinkKind::Scan { axis, .. } => axis,
            SinkKind::Append { .. } => 0,
            _ => return Ok(None),
        };
        let whole = extents[axis].max(1);
        let Some(blocks) = sink.blocks() else { return Ok(Some(Granule { axis, length: whole })) };
        let length = self.shape(&[blocks.length])?[0].clamp(1, whole);
        for ends in self.arrays(&blocks.ends).into_iter().filter(|_| length < whole) {
            // Every step of an append searches its ends, whereas a scan only takes one item of them.
            inputs.push(if sink.fold().is_some() { self.stored(ends) } else { self.store(ends, Purpose::Operand) });
        }
        Ok(Some(Granule { axis, length }))
    }

    /// The positions of the inputs of which no tile would be small enough, or nearly as small as what is used of it.
    /// Each is replaced by an array that is stored.
    fn direct_inputs(&mut self, pattern: &Pattern, inputs: &mut [ArrayId], scalars: &[ArrayId]) -> Vec<usize> {
        let Pattern { kernel, domain, .. } = pattern;
        let assumed: Vec<Scalar> = scalars.iter().map(|&scalar| self.graph[scalar].assumed()).collect();
        let assumed = pattern.scalars_on(&assumed, Span::new(0, 1));
        let middle: Region = domain.iter().map(|&extent| Span::new(extent / 2, extent.min(extent / 2 + 1))).collect();
        let (least, all) = (kernel.footprint(&middle, &assumed), kernel.footprint(&Region::whole(domain), &assumed));
        let mut direct = Vec::new();
        for (position, input) in inputs.iter_mut().enumerate().filter(|&(at, _)| Some(at) != pattern.target) {
            let (array, file) = (&self.graph[*input], self.plain_file_behind(*input));
            let (size, uses) = (array.dtype.size(), &kernel.index_uses()[position]);
            let slowest = file.filter(|&(_, order)| order == Order::ColumnMajor).map_or(uses.first(), |_| uses.last());
            let is_scattered = slowest.is_some_and(|index| index.class != IndexClass::Affine);
            let needed = if is_scattered { &all } else { &least }.regions[position].volume().saturating_mul(size);
            let is_sparse = is_scattered && all.operations * f64::from(1 << Pages::SHIFT) < array.volume() as f64;
            *input = match file {
                _ if pattern.entry_window.is_some() && needed <= size => continue,
                Some((file, _)) if is_sparse || needed > self.memory / COPIED_SHARE => file,
                _ if needed > self.memory / TILED_SHARE => self.stored(*input),
                _ => continue,
            };
            direct.push(position);
        }
        direct
    }

    /// The file of which `array` is the view, if any part of it can be read without the rest.
    fn plain_file_behind(&self, array: ArrayId) -> Option<(ArrayId, Order)> {
        let view = self.graph.producer(array);
        let file = *view.inputs.first().filter(|_| matches!(view.work, Work::View(_)))?;
        let Work::Argument(Form::File(access)) = &self.graph.producer(file).work else { return None };
        access.decoding.is_none().then_some((file, access.order))
    }

    pub(super) fn stored(&mut self, array: ArrayId) -> ArrayId {
        self.graph.nodes[self.graph.arrays[array.0].producer.0].must_be_stored = true;
        array
    }
}
