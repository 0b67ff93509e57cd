//! Makes constants of the parameters that are known, and patterns of products and joins.

use girih_tile::Scalar;

use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::{BinaryOp, BlockId, Matmul, NodeId, Op, Program, Sink, SinkKind, Value, Values};

pub(super) fn expand(program: &Program, known: &[Option<Scalar>]) -> Program {
    let (mut expander, root) = (Expander(Rebuilder::new(program)), &program[Program::ROOT]);
    for (&parameter, known) in root.parameters.iter().zip(known) {
        expander.0.copy_parameters(&[parameter], Program::ROOT);
        if let Some(value) = *known {
            let constant = expander.0.constant(value);
            expander.0.bind(&[parameter], &[constant]);
        }
    }
    expander.nodes(Program::ROOT, Program::ROOT);
    expander.0.copy_yields(&root.yields, Program::ROOT);
    expander.0.target
}

struct Expander<'a>(Rebuilder<'a>);

impl<'a> Rewrite<'a> for Expander<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.0
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let own = &self.0.source[node];
        let results = match &own.op {
            Op::Matmul(product) => self.product(product, into),
            Op::Join { axis, parts, .. } => self.join(*axis, parts, own.results[0], into),
            _ => return self.copy_node(node, into),
        };
        self.0.bind(&own.results, &results);
    }
}

fn turned<T>([first, second]: [T; 2], is_turned: bool) -> [T; 2] {
    if is_turned { [second, first] } else { [first, second] }
}

impl Expander<'_> {
    fn product(&mut self, product: &Matmul, into: BlockId) -> Values {
        let rebuilder = &mut self.0;
        let sides = [(product.left, product.left_transposed), (product.right, product.right_transposed)]
            .map(|(matrix, is_turned)| (rebuilder.get(matrix), is_turned));
        let [[rows, terms], [_, columns]] = sides
            .map(|(matrix, is_turned)| turned([0, 1].map(|at| rebuilder.target.type_of(matrix).shape[at]), is_turned));
        let (body, index) = rebuilder.open(3, into);
        let [left, right] = [0, 1].map(|side| {
            let element = rebuilder.read(sides[side].0, &turned([index[side], index[side + 1]], sides[side].1), body);
            rebuilder.cast(product.dtype, element, body)
        });
        let (term, fold) =
            (rebuilder.binary(BinaryOp::Multiply, left, right, body), rebuilder.sum(product.dtype, into));
        rebuilder.close(
            &[rows, terms, columns],
            body,
            vec![Sink::new(SinkKind::Fold { kept: vec![0, 2], fold }, &[term])],
        )
    }

    /// Each part is read under a branch, and through a check, since it may be empty.
    fn join(&mut self, axis: usize, parts: &[Value], whole: Value, into: BlockId) -> Values {
        use BinaryOp::*;
        let rebuilder = &mut self.0;
        let domain = rebuilder.get_all(&rebuilder.source.type_of(whole).shape);
        let ((body, index), zero) = (rebuilder.open(domain.len(), into), rebuilder.integer(0));
        let (mut rest, mut chosen) = (index[axis], rebuilder.zero(rebuilder.source.dtype(whole)));
        for array in rebuilder.get_all(parts) {
            let (extent, mut at) = (rebuilder.target.type_of(array).shape[axis], index.clone());
            let [has_begun, goes_on] = [(LessEqual, zero, rest), (Less, rest, extent)]
                .map(|(op, low, high)| rebuilder.binary(op, low, high, body));
            let condition = rebuilder.binary(And, has_begun, goes_on, body);
            let [then, otherwise] = [(); 2].map(|()| rebuilder.target.add_block(body));
            at[axis] = rebuilder.target.add_one(then, Op::CheckIndex { index: rest, extent });
            let element = rebuilder.read(array, &at, then);
            rebuilder.target.set_yields(then, [element]);
            rebuilder.target.set_yields(otherwise, [chosen]);
            chosen = rebuilder.target.add_one(body, Op::If { condition, then, otherwise });
            rest = rebuilder.binary(Subtract, rest, extent, body);
        }
        rebuilder.write(&domain, body, &[chosen])
    }
}
