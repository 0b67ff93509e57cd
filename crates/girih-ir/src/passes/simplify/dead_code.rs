//! Removal of all that the program's results do not need: nodes, sinks, fields of records and carried values.
//!
//! Liveness spreads from the root's yields through a work list. A carried value or a fold's field is a *slot*, named
//! by its result, which lives if that result is used or if a live slot is computed from it.

use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::{BlockId, Definition, NodeId, Op, Pattern, Program, Sink, SinkKind, Value, Values};

pub(super) fn remove_dead_code(program: &Program) -> Program {
    let slots = slots(program);
    let mut liveness = Liveness {
        program,
        slots: &slots,
        live: vec![false; program.value_count()],
        pending: program[Program::ROOT].yields.clone(),
        counted: Vec::new(),
    };
    liveness.spread();
    Pruner { rebuilder: Rebuilder::new(program), live: liveness.live, slots: &slots }.run()
}

/// Each sink with its results, split into those that come first and those of its fields.
fn sink_results<'a>(
    pattern: &'a Pattern,
    mut results: &'a [Value],
) -> impl Iterator<Item = (&'a Sink, [&'a [Value]; 2])> {
    pattern.sinks.iter().map(move |sink| {
        let own;
        (own, results) = results.split_at(sink.result_count());
        (sink, own.split_at(own.len() - sink.values.len()).into())
    })
}

/// For each block, the slots that its last yields feed. Its parameters stand for the same slots, once or twice over.
fn slots(program: &Program) -> Vec<&[Value]> {
    let mut slots = vec![&[][..]; program.block_count()];
    program.walk(Program::ROOT, &mut |node| match (&program[node].op, &program[node].results) {
        (Op::Pattern(pattern), results) => {
            for (sink, [_, fields]) in sink_results(pattern, results) {
                sink.combine().into_iter().for_each(|block| slots[block.index()] = fields);
            }
        }
        (op, results) => op.blocks().into_iter().for_each(|block| slots[block.index()] = results),
    });
    slots
}

struct Liveness<'a> {
    program: &'a Program,
    slots: &'a [&'a [Value]],
    live: Vec<bool>,
    pending: Vec<Value>,
    /// The fields of each sink whose count or keys are used. A sink cannot lose all of its fields.
    counted: Vec<&'a [Value]>,
}

impl Liveness<'_> {
    fn spread(&mut self) {
        loop {
            while let Some(value) = self.pending.pop() {
                if !std::mem::replace(&mut self.live[value.index()], true) {
                    self.need(value);
                }
            }
            let Some(fields) = self.counted.pop() else { return };
            if !fields.iter().any(|field| self.live[field.index()]) {
                self.pending.push(fields[0]);
            }
        }
    }

    fn need(&mut self, value: Value) {
        let program = self.program;
        let (node, position) = match program.definition(value) {
            Definition::Result(node, position) => (&program[node], position),
            Definition::Parameter(block, position) => {
                let slots = self.slots[block.index()];
                return self.pending.extend(position.checked_rem(slots.len()).map(|slot| slots[slot]));
            }
        };
        let yielded = |block: BlockId, position: usize| program[block].yields[position];
        match node.op {
            Op::If { condition, then, otherwise } => {
                self.pending.extend([condition, yielded(then, position), yielded(otherwise, position)]);
            }
            Op::While { condition, ref initial, body } => {
                self.pending.extend([condition, yielded(body, 0), initial[position], yielded(body, position + 1)]);
            }
            Op::Pattern(ref pattern) => {
                let (sink, field) = pattern.sink_of(position);
                self.pending.extend(pattern.domain.iter().chain(&sink.guard));
                match &sink.kind {
                    SinkKind::KeyedFold { key, size, .. } => self.pending.extend([key].into_iter().chain(size)),
                    SinkKind::Scatter { target, index, .. } => self.pending.extend([target].into_iter().chain(index)),
                    _ => {}
                }
                let Some(field) = field else {
                    let mut sinks = sink_results(pattern, &node.results);
                    return self
                        .counted
                        .extend(sinks.find(|(_, [first, _])| first.contains(&value)).map(|(_, own)| own[1]));
                };
                self.pending.push(sink.values[field]);
                self.pending.extend(sink.fold().map(|fold| fold.identity[field]));
                self.pending.extend(sink.combine().map(|block| yielded(block, field)));
            }
            ref op => self.pending.extend(op.operands()),
        }
    }
}

struct Pruner<'a> {
    rebuilder: Rebuilder<'a>,
    slots: &'a [&'a [Value]],
    live: Vec<bool>,
}

impl Pruner<'_> {
    /// Those of `values` whose slots live; `values` may go round the slots twice. With no slots, all of them.
    fn kept(&self, values: &[Value], slots: &[Value]) -> Values {
        let lives = |position: usize| slots.is_empty() || self.live[slots[position % slots.len()].index()];
        (0..values.len()).filter(|&position| lives(position)).map(|position| values[position]).collect()
    }

    /// The pattern's live sinks and fields, and their results.
    fn prune(&self, pattern: &Pattern, results: &[Value]) -> (Op, Values) {
        let (mut sinks, mut kept) = (Vec::new(), Values::new());
        for (sink, [first, fields]) in sink_results(pattern, results) {
            let mut sink = Sink { values: self.kept(&sink.values, fields), ..sink.clone() };
            if let SinkKind::Fold { fold, .. } | SinkKind::KeyedFold { fold, .. } | SinkKind::Scan { fold, .. } =
                &mut sink.kind
            {
                fold.identity = self.kept(&fold.identity, fields);
            }
            if !sink.values.is_empty() {
                sinks.push(sink);
                kept.extend(first.iter().copied().chain(self.kept(fields, fields)));
            }
        }
        (Pattern { domain: pattern.domain.clone(), body: pattern.body, sinks }.into(), kept)
    }
}

impl<'a> Rewrite<'a> for Pruner<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn block(&mut self, block: BlockId, into: BlockId) {
        let (original, slots) = (&self.rebuilder.source[block], self.slots[block.index()]);
        self.rebuilder.copy_parameters(&self.kept(&original.parameters, slots), into);
        self.nodes(block, into);
        let (first, last) = original.yields.split_at(original.yields.len() - slots.len());
        self.rebuilder.copy_yields(&[first, &self.kept(last, slots)].concat(), into);
    }

    fn node(&mut self, id: NodeId, into: BlockId) {
        let node = &self.rebuilder.source[id];
        let results = self.kept(&node.results, &node.results);
        let (op, results) = match node.op {
            _ if results.is_empty() => return,
            Op::Pattern(ref pattern) => self.prune(pattern, &node.results),
            Op::While { condition, ref initial, body } => {
                (Op::While { condition, initial: self.kept(initial, &node.results), body }, results)
            }
            Op::If { .. } => (node.op.clone(), results),
            _ => return self.copy_node(id, into),
        };
        let op = self.translate(op, into);
        self.rebuilder.define(&results, op, into);
    }
}
