//! Sums of products, as folds spell them.

use girih_tile::DType;

use crate::passes::hints::Sizes;
use crate::passes::nests::{Axes, MOST_AXES, select};
use crate::passes::survey::Survey;
use crate::{BinaryOp, Fold, NodeId, Op, Pattern, Program, Sink, SinkKind, Value};

/// With fewer rows or columns, or fewer terms, the operands cost more to pack than the tuned kernel saves.
const FEWEST_SIDE: f64 = 16.0;
const FEWEST_TERMS: f64 = 8.0;
/// The multiplications below which a generated kernel has finished before the difference shows.
const LEAST_WORK: f64 = (1 << 20) as f64;

/// A float64 sum of `left * right`. The axes include those of the patterns around it.
pub(in crate::passes) struct Contraction<'a> {
    pub pattern: &'a Pattern,
    pub left: Value,
    pub right: Value,
    /// The axes that move only `left`, of which the outermost comes before all of the columns.
    pub rows: Axes,
    /// The axes that move only `right`.
    pub columns: Axes,
    /// The axes that are summed over. Each moves both factors.
    pub terms: Axes,
}

impl<'a> Contraction<'a> {
    pub fn of(survey: &Survey<'a>, node: NodeId) -> Option<Self> {
        let program = survey.program;
        let pattern = program[node].op.as_pattern()?;
        let [Sink { kind: SinkKind::Fold { kept, fold }, values, guard: None }] = &pattern.sinks[..] else {
            return None;
        };
        let term = widened_from(program, *values.first().filter(|_| is_float_sum(program, fold))?);
        let &Op::Binary(BinaryOp::Multiply, first, second) = program.op_of(term)? else { return None };

        let (nests, index) = (survey.nests(), &program[pattern.body].parameters);
        let own = nests.of_all(index);
        let terms = kept.iter().fold(own, |terms, &axis| terms & !nests.of(index[axis]));
        let mut factors = [first, second].map(|factor| (factor, nests.of(factor) & !terms));
        factors.sort_by_key(|(_, axes)| axes.trailing_zeros());
        let [(left, rows), (right, columns)] = factors;
        let is_product = terms != 0
            && nests.of(left) & nests.of(right) == terms
            && own & !(rows | columns) == terms
            && nests.extents(pattern.body).len() <= MOST_AXES;
        is_product.then_some(Self { pattern, left, right, rows, columns, terms })
    }

    /// Whether it multiplies two matrices that are large enough for the tuned kernel to be faster.
    pub fn is_worth_tuning(&self, survey: &Survey<'_>, sizes: &mut Sizes<'_>) -> bool {
        let extents = survey.nests().extents(self.pattern.body);
        let mut count = |axes| sizes.volume(survey.program, &select(extents, axes)).unwrap_or(0.0);
        if self.columns == 0 {
            return false;
        }
        let [rows, columns, terms] = [self.rows, self.columns, self.terms].map(&mut count);
        rows.min(columns) >= FEWEST_SIDE && terms >= FEWEST_TERMS && rows * columns * terms >= LEAST_WORK
    }
}

/// The float32 of which `value` is a wider copy, or else `value`.
pub(super) fn widened_from(program: &Program, value: Value) -> Value {
    match program.op_of(value) {
        Some(&Op::Cast(DType::F64, narrow)) if program.dtype(narrow) == DType::F32 => narrow,
        _ => value,
    }
}

fn is_float_sum(program: &Program, fold: &Fold) -> bool {
    fold.adds(program) && program.constant(fold.identity[0]) == Some(0f64.into())
}
