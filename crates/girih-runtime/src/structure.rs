//! All that follows from a program and from the rough sizes of its arguments: its optimised form and its kernels.

use std::sync::{Arc, OnceLock};

use girih_ir::{Assumptions, Bindings, BlockId, Definition, Hints, Kernel, LineFold, NodeId, Op, Program, Value};
use girih_tile::{Cancellation, Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache;
use crate::phases::Script;

pub(crate) struct Structure {
    pub course: Course,
    /// For an explanation: the rules that fired, and why others did not.
    pub remarks: Vec<String>,
    /// The rough sizes for which the program was optimised.
    pub assumptions: Assumptions,
}

pub(crate) enum Course {
    /// The arguments tell every size. The script is written when a sink first needs its result's shape.
    Straight(Box<Phase>, OnceLock<Result<Script>>),
    /// The program, and how to run it a phase at a time.
    Phased(Program, Script),
}

/// A program that one plan can run.
pub(crate) struct Phase {
    pub program: Program,
    /// The kernel of each top-level pattern. Equal kernels are shared.
    pub kernels: FxHashMap<NodeId, (Arc<Kernel>, Bindings)>,
    pub line_folds: Vec<LineFold>,
    /// The program before those were nested, if there are any.
    unnested: Option<Box<Program>>,
    /// For each parameter, whether its value sets a size or an index, so that a plan depends on it.
    pub shaping: Vec<bool>,
    /// The same in every process.
    pub digest: [u8; 32],
}

impl Structure {
    pub fn new(source: Program, fusion: bool, hints: &Hints, cancellation: &Cancellation) -> Result<Self> {
        let girih_ir::Optimised { program, refusals, assumptions, rules } =
            girih_ir::optimise(source, fusion, hints, cancellation)?;
        let course = match Script::new(&program)? {
            Some(script) => Course::Phased(program, script),
            None => {
                let digest = cache::digest(&program);
                Course::Straight(Box::new(Phase::new(program, digest)?), OnceLock::new())
            }
        };
        let names: Vec<_> = rules.iter().map(|rule| rule.name()).collect();
        let fired = (!names.is_empty()).then(|| format!("rewritten by {}", names.join(", ")));
        let remarks = fired.into_iter().chain(refusals.iter().map(|refusal| format!("not fused: {refusal}"))).collect();
        Ok(Self { course, remarks, assumptions })
    }
}

impl Phase {
    pub fn new(program: Program, digest: [u8; 32]) -> Result<Self> {
        let cut = girih_ir::cut_into_blocks(program)?;
        let (program, line_folds, unnested) = match girih_ir::nest_line_folds(&cut) {
            Some((nested, line_folds)) => (nested, line_folds, Some(Box::new(cut))),
            None => (cut, Vec::new(), None),
        };
        Ok(Self { unnested, ..Self::restored(program, line_folds, digest)? })
    }

    /// From those fields of a phase that another process made. No further phases can be cut from it.
    pub fn restored(program: Program, line_folds: Vec<LineFold>, digest: [u8; 32]) -> Result<Self> {
        let mut finder = Finder { program: &program, distinct: FxHashSet::default(), kernels: FxHashMap::default() };
        let mut shaping = extents(&program, &program[Program::ROOT].parameters).collect();
        finder.block(Program::ROOT, &mut shaping)?;
        let (kernels, shaping) = (finder.kernels, parameters_behind(&program, shaping));
        Ok(Self { program, kernels, line_folds, unnested: None, shaping, digest })
    }

    /// The program in a form from which other phases can be cut.
    pub fn source(&self) -> &Program {
        self.unnested.as_deref().unwrap_or(&self.program)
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
                Op::Pattern(pattern) => {
                    shaping.extend(&pattern.domain);
                    shaping.extend(pattern.sinks.iter().filter_map(|sink| Some(sink.blocks()?.length)));
                    let (kernel, bindings) = Kernel::extract(self.program, id)?;
                    shaping.extend(kernel.shaping_scalars().map(|position| bindings.scalars[position]));
                    let kernel = self.distinct.get(&kernel).cloned().unwrap_or_else(|| Arc::new(kernel));
                    self.distinct.insert(kernel.clone());
                    self.kernels.insert(id, (kernel, bindings));
                }
                Op::While { body, .. } => self.block(*body, shaping)?,
                Op::Named(named, operands) if named.takes_length() => shaping.push(operands[1]),
                Op::Sparse(sparse, operands) => shaping.extend(sparse.extents(operands)),
                Op::If { .. } => return Err(Error::Internal("a phase has an `if` outside its patterns".into())),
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
