//! Householder QR, with LAPACK's signs.
//!
//! Several reflectors `V` act together as `I - V T Vᵀ`, where the inverse of `T` is the upper triangle of `VᵀV` with
//! the reciprocals of their weights on its diagonal. faer's QR does not serve here: it drops what is left of a column
//! below `16 * rows * epsilon` of its length, which for a tall matrix is far more than rounding.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use girih_tile::Result;

use super::Sizes;
use super::dense::{self, Arena, Half, LEAF, area, columns, dot, halfway, multiply, power_of_two, substitute};
use crate::instructions::vectorised;
use crate::{Context, Update};

/// The most reflectors that act together, unless the matrix is so tall that they all do.
const PANEL: usize = 64;
/// From this many rows for each column, the work on `T` is small beside that on `V`.
const TALL: usize = 4;
/// Squares that vanished cannot have mattered to a sum of at least this.
const SAFE_SQUARES: f64 = f64::MIN_POSITIVE / f64::EPSILON / f64::EPSILON;

pub(super) fn elements(sizes: Sizes, reflects: bool) -> usize {
    let Sizes { rows, columns, right_columns } = sizes;
    let width = if reflects { reflection_width(rows, columns) } else { columns.min(PANEL) };
    area(rows, columns) + area(columns, columns + 1) + area(width, width + columns.max(right_columns))
}

fn reflection_width(rows: usize, columns: usize) -> usize {
    if rows >= TALL * columns { columns } else { columns.min(PANEL) }
}

pub(super) fn triangle(matrix: MatRef<f64>, out: MatMut<f64>, arena: Arena, context: &Context<'_>) -> Result<()> {
    Factors::of(matrix, arena, context).map(|factors| dense::copy(out, factors.triangle.rb()))
}

pub(super) fn reflect(
    matrix: MatRef<f64>,
    top: MatRef<f64>,
    mut out: MatMut<f64>,
    arena: Arena,
    context: &Context<'_>,
) -> Result<()> {
    let Factors { vectors, weights, spare, .. } = Factors::of(matrix, arena, context)?;
    let (mut filled, width) = (top.nrows(), reflection_width(matrix.nrows(), matrix.ncols()));
    out.fill(0.0);
    dense::copy(out.rb_mut().get_mut(..filled, ..), top);
    for (number, weights) in weights.chunks(width.max(1)).enumerate().rev() {
        let start = number * width;
        let block = Block { vectors: vectors.rb().get(start.., start..start + weights.len()), weights };
        let target = out.rb_mut().get_mut(start.., ..);
        block.apply(Half::Upper, target, filled.saturating_sub(start), Arena(spare), context)?;
        filled = matrix.nrows();
    }
    Ok(())
}

struct Factors<'a> {
    /// A column that is done holds its whole reflector: zeros, a one on the diagonal, and the rest.
    vectors: MatMut<'a, f64>,
    weights: &'a mut [f64],
    triangle: MatMut<'a, f64>,
    spare: &'a mut [f64],
}

impl<'a> Factors<'a> {
    fn of(matrix: MatRef<f64>, mut arena: Arena<'a>, context: &Context<'_>) -> Result<Self> {
        let count = matrix.ncols();
        let (vectors, weights, triangle) = (arena.copy_of(matrix), arena.vector(count), arena.matrix(count, count));
        let mut factors = Self { vectors, weights, triangle, spare: arena.0 };
        factors.factor(0, count, context)?;
        Ok(factors)
    }

    fn factor(&mut self, mut start: usize, end: usize, context: &Context<'_>) -> Result<()> {
        while end - start > LEAF {
            let cut = start + halfway(end - start).min(PANEL);
            self.factor(start, cut, context)?;
            let (vectors, rest) = self.vectors.rb_mut().get_mut(start.., start..end).split_at_col_mut(cut - start);
            let block = Block { vectors: vectors.rb(), weights: &self.weights[start..cut] };
            block.apply(Half::Lower, rest, vectors.nrows(), Arena(self.spare), context)?;
            start = cut;
        }
        vectorised(
            #[inline(always)]
            || self.factor_leaf(start, end),
        );
        Ok(())
    }

    #[inline(always)]
    fn factor_leaf(&mut self, start: usize, end: usize) {
        for (at, finished) in (start..end).zip(columns(self.triangle.rb_mut().get_mut(.., start..end))) {
            let mut columns = columns(self.vectors.rb_mut().get_mut(.., at..end));
            let (above, vector) = columns.next().expect("the column is in the range").split_at_mut(at);
            finished[..at].copy_from_slice(above);
            finished[at..].fill(0.0);
            above.fill(0.0);
            (finished[at], self.weights[at]) = make_reflector(vector);
            for column in columns.filter(|_| self.weights[at] != 0.0) {
                let factor = self.weights[at] * dot(vector, &column[at..]);
                dense::subtract_multiple(&mut column[at..], factor, vector);
            }
        }
    }
}

/// Turns a column into the `v` for which `I - weight * v vᵀ` leaves only its first element. Returns what that element
/// becomes, and the weight.
#[inline(always)]
fn make_reflector(column: &mut [f64]) -> (f64, f64) {
    let (mut squares, mut scale) = (dot(&column[1..], &column[1..]), 1.0);
    if !(SAFE_SQUARES..1.0 / SAFE_SQUARES).contains(&(squares + column[0] * column[0])) {
        scale = power_of_two(column.iter().fold(0.0, |largest, value| value.abs().max(largest)).min(f64::MAX));
        column.iter_mut().for_each(|value| *value /= scale);
        squares = dot(&column[1..], &column[1..]);
    }
    let first = std::mem::replace(&mut column[0], 1.0);
    if squares == 0.0 {
        return (first * scale, 0.0);
    }
    let image = -(squares + first * first).sqrt().copysign(first);
    let factor = 1.0 / (first - image);
    column[1..].iter_mut().for_each(|value| *value *= factor);
    (image * scale, (image - first) / image)
}

/// Reflectors that act together.
struct Block<'a> {
    vectors: MatRef<'a, f64>,
    weights: &'a [f64],
}

impl Block<'_> {
    /// Multiplies `target`, which is zero after `filled` rows, by the block's `Q` if `half` is the upper, or by `Qᵀ`.
    fn apply(
        &self,
        half: Half,
        target: MatMut<f64>,
        filled: usize,
        mut arena: Arena,
        context: &Context<'_>,
    ) -> Result<()> {
        let (count, across) = (self.weights.len(), self.vectors.transpose());
        let (mut inverse, mut parts) =
            (arena.matrix(count, count).transpose_mut(), arena.matrix(count, target.ncols()));
        multiply(inverse.rb_mut(), across, None, Update::Overwrite, context)?;
        // A weight of zero gives infinity, and dividing by that leaves the reflector out, as it should.
        self.weights.iter().enumerate().for_each(|(at, weight)| inverse[(at, at)] = 1.0 / weight);
        let top = target.rb().get(..filled, ..);
        multiply(parts.rb_mut(), across.get(.., ..filled), Some(top), Update::Overwrite, context)?;
        let inverse = if half == Half::Upper { inverse.rb() } else { inverse.rb().transpose() };
        substitute(inverse, half, parts.rb_mut(), context)?;
        dense::scale(parts.rb_mut(), -1.0);
        multiply(target, self.vectors, Some(parts.rb()), Update::Add, context)
    }
}
