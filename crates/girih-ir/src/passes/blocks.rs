//! Gives each scan and append at the top level its [`Blocks`], so that it needs no state between tiles.
//!
//! A copy of the pattern folds each whole block, and a scan of those totals tells where each block starts. That scan is
//! thousands of times shorter, and is cut in the same way once more. The last block's total is never needed, so no
//! index has to be clamped.

use girih_tile::DType;

use super::rebuild::{Rebuilder, Rewrite};
use super::survey::Survey;
use crate::{BinaryOp, BlockId, Blocks, Fold, NodeId, Op, Pattern, Program, Sink, SinkKind, Value, Values};

/// The elements in a block, where the other axes leave the choice.
const BLOCK_ELEMENTS: i64 = 1 << 14;
/// A scan's totals are this many times smaller than its result, however long its rows.
const SHORTEST_SCAN_BLOCK: i64 = 64;

pub(super) fn add_blocks(program: &Program) -> Option<Program> {
    let survey = Survey::new(program);
    let mut found = false;
    program.walk(Program::ROOT, &mut |node| found |= uncut(&survey, node).is_some());
    found.then(|| Cutter { rebuilder: Rebuilder::new(program), survey: &survey }.run())
}

fn uncut<'a>(survey: &Survey<'a>, node: NodeId) -> Option<&'a Pattern> {
    let node = &survey.program[node];
    let is_uncut = |pattern: &&Pattern| {
        let [sink] = &pattern.sinks[..] else { return false };
        matches!(sink.kind, SinkKind::Scan { blocks: None, .. } | SinkKind::Append { blocks: None, .. })
    };
    node.op.as_pattern().filter(is_uncut).filter(|_| survey.is_top_level(node.block))
}

struct Cutter<'a> {
    rebuilder: Rebuilder<'a>,
    survey: &'a Survey<'a>,
}

/// The axis that is cut, and the length of its blocks.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    length: Value,
}

impl<'a> Rewrite<'a> for Cutter<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let Some(pattern) = uncut(self.survey, node) else { return self.copy_node(node, into) };
        let (sink, domain) = (&pattern.sinks[0], self.rebuilder.get_all(&pattern.domain));
        let (axis, shortest, rank) = match sink.kind {
            SinkKind::Scan { axis, .. } => (axis, SHORTEST_SCAN_BLOCK, domain.len()),
            SinkKind::Append { leading, .. } => (0, 1, leading),
            _ => unreachable!("only scans and appends are cut"),
        };
        let cut = Cut { axis, length: self.block_length(&domain[axis + 1..], shortest, into) };
        let totals =
            self.totals(sink, &domain[..rank], cut, into, &mut |this, index, body| this.record(pattern, index, body));
        let ends = self.prefixes(sink, &totals, axis, true, into);

        let mut op = self.translate(pattern.clone().into(), into);
        if let Op::Pattern(pattern) = &mut op
            && let SinkKind::Scan { blocks, .. } | SinkKind::Append { blocks, .. } = &mut pattern.sinks[0].kind
        {
            *blocks = Some(Blocks { length: cut.length, ends });
        }
        self.rebuilder.define(&self.survey.program[node].results, op, into);
    }
}

/// Fills a body, given its index, and returns a record and its guard.
type Record<'r, 'a> = &'r mut dyn FnMut(&mut Cutter<'a>, &[Value], BlockId) -> (Values, Option<Value>);

impl<'a> Cutter<'a> {
    fn block_length(&mut self, inner: &[Value], shortest: i64, into: BlockId) -> Value {
        let (whole, shortest) = (self.rebuilder.integer(BLOCK_ELEMENTS), self.rebuilder.integer(shortest));
        let share = inner
            .iter()
            .fold(whole, |share, &extent| self.rebuilder.binary(BinaryOp::FloorDivide, share, extent, into));
        self.rebuilder.binary(BinaryOp::Maximum, share, shortest, into)
    }

    /// What the original body gives its scan, or the number of items that it appends.
    fn record(&mut self, pattern: &Pattern, index: &[Value], body: BlockId) -> (Values, Option<Value>) {
        let (source, sink) = (self.rebuilder.source, &pattern.sinks[0]);
        let mut index = Values::from(index);
        index.resize(pattern.domain.len(), self.rebuilder.integer(0));
        self.body_at(pattern, &index, body);
        let record = match (&sink.kind, &source.type_of(sink.values[0]).shape[..]) {
            (SinkKind::Scan { .. }, _) => self.rebuilder.get_all(&sink.values),
            (_, []) => Values::from_slice(&[self.rebuilder.integer(1)]),
            (_, length) => self.rebuilder.get_all(length),
        };
        (record, sink.guard.map(|guard| self.rebuilder.get(guard)))
    }

    /// A new copy of a scan's fold, or the sum that counts an append's items.
    fn fold(&mut self, sink: &Sink, into: BlockId) -> Fold {
        match sink.fold() {
            Some(fold) => self.translate_fold(fold, into),
            None => self.rebuilder.sum(DType::I64, into),
        }
    }

    /// The fold of each block but the last.
    fn totals(&mut self, sink: &Sink, domain: &[Value], cut: Cut, into: BlockId, record: Record<'_, 'a>) -> Values {
        let (Cut { axis, length }, one) = (cut, self.rebuilder.integer(1));
        let extent = self.rebuilder.binary(BinaryOp::Maximum, domain[axis], one, into);
        let last = self.rebuilder.binary(BinaryOp::Subtract, extent, one, into);
        let mut split = Values::from(domain);
        split[axis] = self.rebuilder.binary(BinaryOp::FloorDivide, last, length, into);
        split.insert(axis + 1, length);

        let (body, mut index) = self.rebuilder.open(split.len(), into);
        let (start, within) =
            (self.rebuilder.binary(BinaryOp::Multiply, index[axis], length, body), index.remove(axis + 1));
        index[axis] = self.rebuilder.binary(BinaryOp::Add, start, within, body);
        let (values, guard) = record(self, &index, body);
        let is_kept = |&other: &usize| other == axis || other != axis + 1 && sink.fold().is_some();
        let kind = SinkKind::Fold { kept: (0..split.len()).filter(is_kept).collect(), fold: self.fold(sink, into) };
        let sinks = vec![Sink { kind, values, guard }];
        self.rebuilder.close(&split, body, sinks)
    }

    /// The scan of `arrays`.
    fn prefixes(&mut self, sink: &Sink, arrays: &[Value], axis: usize, in_blocks: bool, into: BlockId) -> Values {
        let domain = self.rebuilder.target.type_of(arrays[0]).shape.clone();
        let mut read = |this: &mut Self, index: &[Value], body: BlockId| {
            let element = |&array: &Value| this.rebuilder.read(array, index, body);
            (arrays.iter().map(element).collect::<Values>(), None)
        };
        let blocks = in_blocks.then(|| {
            let length = self.block_length(&domain[axis + 1..], SHORTEST_SCAN_BLOCK, into);
            let totals = self.totals(sink, &domain, Cut { axis, length }, into, &mut read);
            Blocks { length, ends: self.prefixes(sink, &totals, axis, false, into) }
        });
        let (body, index) = self.rebuilder.open(domain.len(), into);
        let (values, _) = read(self, &index, body);
        let sinks = vec![Sink::new(SinkKind::Scan { axis, fold: self.fold(sink, into), blocks }, &values)];
        self.rebuilder.close(&domain, body, sinks)
    }
}
