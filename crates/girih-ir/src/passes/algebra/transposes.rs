//! Transposes move into the flags of products, and `Xᵀ X` is marked as symmetric.
//!
//! A map that walks its matrices by columns gets a *twin*, which computes its transpose and so walks them by rows. A
//! product takes the twin and flips its flag. Simplification does the rest: the twin of a plain transpose is a copy of
//! its array, the twin of `cast(Xᵀ)` is a common subexpression with `cast(X)`, and unused twins are dead code.

use rustc_hash::FxHashMap;

use crate::passes::Context;
use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::passes::survey::{Survey, as_map, is_index_map};
use crate::{BlockId, Matmul, NodeId, Op, Pattern, Program, Value};

/// A round takes one transpose off each operand, and the last one finds the operands equal.
pub(in crate::passes) fn fold_transposes(survey: &Survey<'_>, _: &mut Context<'_>) -> Option<Program> {
    let (program, mut products) = (survey.program, Vec::new());
    program.walk(Program::ROOT, &mut |node| {
        if let Op::Matmul(product) = program[node].op {
            products.push(product);
        }
    });
    if products.is_empty() {
        return None;
    }
    let walks = walks(survey);
    let by_columns = |operand| walks.get(&operand) == Some(&Walk::Columns);
    let changes = products.iter().any(|p| by_columns(p.left) || by_columns(p.right) || p.symmetric != is_symmetric(p));
    changes.then(|| Transposer { rebuilder: Rebuilder::new(program), walks, twins: FxHashMap::default() }.run())
}

fn is_symmetric(product: &Matmul) -> bool {
    product.left == product.right && product.left_transposed != product.right_transposed
}

/// How a map that has a twin reads its matrices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Walk {
    /// It reads none, as a broadcast does.
    Neither,
    Columns,
}

/// The results of the maps that get twins.
fn walks(survey: &Survey<'_>) -> FxHashMap<Value, Walk> {
    let (program, mut walks) = (survey.program, FxHashMap::default());
    program.walk(Program::ROOT, &mut |node| {
        let (Some(map), &[result]) = (as_map(&program[node].op), &program[node].results[..]) else { return };
        // With a second user, both the map and its twin would be computed.
        if let Some(walk) = walk_of(program, map, &walks)
            && (survey.use_count(result) == 1 || is_index_map(program, map))
        {
            walks.insert(result, walk);
        }
    });
    walks
}

/// `None` unless `map` makes a matrix, and reads no matrix by rows.
fn walk_of(program: &Program, map: &Pattern, walks: &FxHashMap<Value, Walk>) -> Option<Walk> {
    let [row, column] = program[map.body].parameters[..] else { return None };
    program[map.body].nodes.iter().try_fold(Walk::Neither, |walk, &node| match &program[node].op {
        Op::Read { index, .. } if index[..] == [column, row] => Some(Walk::Columns),
        Op::Read { array, index } if index[..] == [row, column] => walks.get(array).map(|&inner| walk.max(inner)),
        Op::Read { index, .. } => {
            let moving = index.iter().filter(|&&value| program.block_of(value) == map.body).count();
            (moving <= 1).then_some(walk)
        }
        op => op.blocks().is_empty().then_some(walk),
    })
}

struct Transposer<'a> {
    rebuilder: Rebuilder<'a>,
    walks: FxHashMap<Value, Walk>,
    /// In the new program, the transpose of each of the old one's values in `walks`.
    twins: FxHashMap<Value, Value>,
}

impl<'a> Rewrite<'a> for Transposer<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, id: NodeId, into: BlockId) {
        let node = &self.rebuilder.source[id];
        if let Op::Matmul(mut product) = node.op {
            (product.left, product.left_transposed) = self.operand(product.left, product.left_transposed);
            (product.right, product.right_transposed) = self.operand(product.right, product.right_transposed);
            product.symmetric = is_symmetric(&product);
            return self.rebuilder.define(&node.results, Op::Matmul(product), into);
        }
        self.copy_node(id, into);
        if let Some(map) = as_map(&node.op).filter(|_| self.walks.contains_key(&node.results[0])) {
            let twin = self.twin(map, into);
            self.twins.insert(node.results[0], twin);
        }
    }
}

impl Transposer<'_> {
    fn operand(&mut self, operand: Value, transposed: bool) -> (Value, bool) {
        match self.walks.get(&operand) {
            Some(Walk::Columns) => (self.twins[&operand], !transposed),
            _ => (self.rebuilder.get(operand), transposed),
        }
    }

    fn twin(&mut self, map: &Pattern, into: BlockId) -> Value {
        let source = self.rebuilder.source;
        let (indices, body) = (&source[map.body].parameters, self.rebuilder.target.add_block(into));
        let swapped = [indices[1], indices[0]];
        self.rebuilder.copy_parameters(&swapped, body);
        for &node in &source[map.body].nodes {
            match &source[node].op {
                Op::Read { array, index } if index[..] == indices[..] => {
                    let read = Op::Read { array: self.twins[array], index: self.rebuilder.get_all(&swapped) };
                    self.rebuilder.define(&source[node].results, read, body);
                }
                _ => self.copy_node(node, body),
            }
        }
        let mut twin = Op::from(Pattern { domain: map.domain.iter().rev().copied().collect(), body, ..map.clone() });
        twin.visit_mut(|value| *value = self.rebuilder.get(*value), |_| {});
        self.rebuilder.target.add_one(into, twin)
    }
}
