//! Turns a top-level fold that multiplies two matrices into the product node. Lifting brings nested ones there.
//!
//! Each factor becomes a map, which the planner makes a tile at a time unless it is a plain read. Several axes on one
//! side are flattened into one. The factors are widened to float64, in which the fold promised to sum them.

use girih_tile::DType;
use rustc_hash::FxHashMap;

use super::Contraction;
use crate::passes::Context;
use crate::passes::nests::{Axes, select};
use crate::passes::rebuild::{Rebuilder, Rewrite};
use crate::passes::survey::{Survey, slice};
use crate::{BinaryOp, BlockId, Matmul, NodeId, Op, Program, Value, Values};

pub(in crate::passes) fn find_products(survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
    let folds = survey.top_level_patterns().into_iter();
    let sums = folds.filter_map(|(node, _)| Some((node, Contraction::of(survey, node)?)));
    let products: FxHashMap<_, _> = sums.filter(|(_, sum)| sum.is_worth_tuning(survey, &mut context.sizes)).collect();
    (!products.is_empty()).then(|| Multiplier { rebuilder: Rebuilder::new(survey.program), products }.run())
}

struct Multiplier<'a> {
    rebuilder: Rebuilder<'a>,
    products: FxHashMap<NodeId, Contraction<'a>>,
}

impl<'a> Rewrite<'a> for Multiplier<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let Some(sum) = self.products.remove(&node) else { return self.copy_node(node, into) };
        let left = self.factor_as_array(&sum, sum.left, [sum.rows, sum.terms], into);
        let right = self.factor_as_array(&sum, sum.right, [sum.columns, sum.terms], into);
        let product =
            Matmul { left, right, left_transposed: false, right_transposed: true, dtype: DType::F64, symmetric: false };
        let product = self.rebuilder.target.add_one(into, Op::Matmul(product));

        let (source, rebuilder) = (self.rebuilder.source, &mut self.rebuilder);
        let (old_index, kept) = (&source[sum.pattern.body].parameters, sum.rows | sum.columns);
        let domain = rebuilder.get_all(&sum.pattern.domain);
        let (body, index) = rebuilder.open(kept.count_ones() as usize, into);
        rebuilder.bind(&select(old_index, kept), &index);
        let position = [sum.rows, sum.columns].map(|axes| {
            let digits = rebuilder.get_all(&select(old_index, axes)).into_iter().zip(select(&domain, axes));
            digits.fold(rebuilder.integer(0), |high, (digit, extent)| {
                let shifted = rebuilder.binary(BinaryOp::Multiply, high, extent, body);
                rebuilder.binary(BinaryOp::Add, shifted, digit, body)
            })
        });
        let element = rebuilder.read(product, &position, body);
        let result = rebuilder.write(&select(&domain, kept), body, &[element]);
        rebuilder.bind(&source[node].results, &result);
    }
}

/// A rewrite that can take a contraction apart.
pub(super) trait Factors<'a>: Rewrite<'a> {
    /// The float64 array of a factor, with one axis for each group of the fold's.
    fn factor_as_array<const RANK: usize>(
        &mut self,
        sum: &Contraction<'_>,
        factor: Value,
        groups: [Axes; RANK],
        into: BlockId,
    ) -> Value {
        let (source, rebuilder) = (self.rebuilder().source, self.rebuilder());
        let (domain, one) = (rebuilder.get_all(&sum.pattern.domain), rebuilder.integer(1));
        let (body, index) = rebuilder.open(RANK, into);
        let mut shape = Values::new();
        for (axes, mut rest) in groups.into_iter().zip(index) {
            let (extents, digits) = (select(&domain, axes), select(&source[sum.pattern.body].parameters, axes));
            shape
                .push(extents.iter().fold(one, |all, &extent| rebuilder.binary(BinaryOp::Multiply, all, extent, into)));
            for (&digit, &extent) in digits.iter().zip(&extents).skip(1).rev() {
                let remainder = rebuilder.binary(BinaryOp::Remainder, rest, extent, body);
                rebuilder.bind(&[digit], &[remainder]);
                rest = rebuilder.binary(BinaryOp::FloorDivide, rest, extent, body);
            }
            rebuilder.bind(&digits[..1], &[rest]);
        }
        let nodes = slice(source, sum.pattern.body, &[factor], usize::MAX, |_| false);
        nodes.into_iter().flatten().for_each(|node| self.node(node, body));
        let rebuilder = self.rebuilder();
        let element = rebuilder.get(factor);
        let element = rebuilder.cast(DType::F64, element, body);
        rebuilder.write(&shape, body, &[element])[0]
    }
}

impl<'a> Factors<'a> for Multiplier<'a> {}
