//! Which loops lie around each block, and on which of them each value depends.

use crate::{BlockId, NodeId, Program, Value, Values};

/// A bit for each axis of the patterns around a value, from the outermost.
pub(super) type Axes = u64;

/// Axes further in than this share a bit, and no rule moves them.
pub(super) const MOST_AXES: usize = Axes::BITS as usize - 1;

pub(super) struct Nests {
    axes: Vec<Axes>,
    extents: Vec<Values>,
}

impl Nests {
    pub fn new(program: &Program) -> Self {
        let mut nests =
            Self { axes: vec![0; program.value_count()], extents: vec![Values::new(); program.block_count()] };
        program.walk(Program::ROOT, &mut |node| nests.node(program, node));
        nests
    }

    fn node(&mut self, program: &Program, id: NodeId) {
        let node = &program[id];
        let around = self.extents[node.block.index()].clone();
        let axes = if around.is_empty() { 0 } else { self.of_all(&uses(program, id)) };
        node.results.iter().for_each(|result| self.axes[result.index()] = axes);
        for block in node.op.blocks() {
            self.extents[block.index()] = around.clone();
            let domain = node.op.as_pattern().filter(|pattern| pattern.body == block).map(|pattern| &pattern.domain);
            self.extents[block.index()].extend(domain.into_iter().flatten().copied());
            for (position, parameter) in (around.len()..).zip(&program[block].parameters) {
                self.axes[parameter.index()] = if domain.is_some() { 1 << position.min(MOST_AXES) } else { axes };
            }
        }
    }

    pub fn of(&self, value: Value) -> Axes {
        self.axes[value.index()]
    }

    pub fn of_all(&self, values: &[Value]) -> Axes {
        values.iter().fold(0, |axes, &value| axes | self.of(value))
    }

    /// The extent of each axis around `block`. Those of its own pattern come last.
    pub fn extents(&self, block: BlockId) -> &[Value] {
        &self.extents[block.index()]
    }

    /// All the axes around `block`.
    pub fn around(&self, block: BlockId) -> Axes {
        (1 << self.extents(block).len().min(MOST_AXES)) - 1
    }
}

/// Those of `values` whose bits are in `axes`.
pub(super) fn select(values: &[Value], axes: Axes) -> Values {
    values.iter().take(MOST_AXES).zip(0..).filter(|(_, axis)| axes >> axis & 1 == 1).map(|(&value, _)| value).collect()
}

/// What `node` takes from outside itself.
pub(super) fn uses(program: &Program, node: NodeId) -> Values {
    let op = &program[node].op;
    if op.blocks().is_empty() { op.operands() } else { program.free_values(node).into() }
}
