//! All that follows from a program alone, whatever its arguments: its optimised form and its kernels.

use std::sync::Arc;

use girih_ir::{Assumptions, Bindings, BlockId, Definition, Kernel, NodeId, Op, Optimised, Program, Value};
use girih_tile::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Structure {
    pub program: Program,
    /// Why patterns were not fused.
    pub refusals: Vec<String>,
    /// The kernel of each top-level pattern. Equal kernels are shared.
    pub kernels: FxHashMap<NodeId, (Arc<Kernel>, Bindings)>,
    /// For each parameter, whether its value sets a size or an index, so that a plan depends on it.
    pub shaping: Vec<bool>,
    /// The rough sizes for which the program was optimised.
    pub assumptions: Assumptions,
    /// The same in every process.
    pub digest: [u8; 32],
}

impl Structure {
    pub fn new(optimised: Optimised, digest: [u8; 32]) -> Result<Self> {
        let Optimised { program, refusals, assumptions, .. } = optimised;
        let mut finder = Finder { program: &program, distinct: FxHashSet::default(), kernels: FxHashMap::default() };
        let mut shaping = extents(&program, &program[Program::ROOT].parameters).collect();
        finder.block(Program::ROOT, &mut shaping)?;
        let (kernels, shaping) = (finder.kernels, parameters_behind(&program, shaping));
        Ok(Self { program, refusals, kernels, shaping, assumptions, digest })
    }
}

struct Finder<'a> {
    program: &'a Program,
    distinct: FxHashSet<Arc<Kernel>>,
    kernels: FxHashMap<NodeId, (Arc<Kernel>, Bindings)>,
}

impl Finder<'_> {
    fn block(&mut self, block: BlockId, shaping: &mut Vec<Value>) -> Result<()> {
        for &id in &self.program[block].nodes {
            let node = &self.program[id];
            shaping.extend(extents(self.program, &node.results));
            match &node.op {
                Op::Pattern(_) => {
                    let (kernel, bindings) = Kernel::extract(self.program, id)?;
                    shaping.extend(kernel.shaping_scalars().map(|position| bindings.scalars[position]));
                    let kernel = self.distinct.get(&kernel).cloned().unwrap_or_else(|| Arc::new(kernel));
                    self.distinct.insert(kernel.clone());
                    self.kernels.insert(id, (kernel, bindings));
                }
                Op::While { body, .. } => self.block(*body, shaping)?,
                Op::If { .. } => return Err(Error::Unsupported("an `if` must be inside a pattern's body".into())),
                _ => {}
            }
        }
        Ok(())
    }
}

fn extents(program: &Program, arrays: &[Value]) -> impl Iterator<Item = Value> {
    arrays.iter().flat_map(|&array| program.type_of(array).shape.iter().copied())
}

/// Which parameters reach `pending` by scalar arithmetic alone.
fn parameters_behind(program: &Program, mut pending: Vec<Value>) -> Vec<bool> {
    let mut reached = vec![false; program[Program::ROOT].parameters.len()];
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        match program.definition(value) {
            Definition::Parameter(Program::ROOT, position) => reached[position] = true,
            Definition::Result(node, _) if program[node].op.blocks().is_empty() && seen.insert(node) => {
                pending.extend(program[node].op.operands());
            }
            _ => {}
        }
    }
    reached
}
