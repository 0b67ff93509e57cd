//! Eigenvalues of symmetric matrices and singular values of square ones, by way of faer.
//!
//! faer begins by copying its operand, so a scaled copy can wait in the memory of a result.

use faer::diag::DiagMut;
use faer::dyn_stack::MemStack;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{ComputeSvdVectors, svd_scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, Par};
use girih_tile::{Error, Result};

use super::dense::{self, Arena, area, power_of_two};
use crate::micro::LINE;

/// faer's products pack at most this many terms of each operand, in a buffer of their own.
const PACKED_TERMS: usize = 512;
/// That buffer lasts as long as its thread. From this side it is large enough to be worth a thread that ends.
const OWN_THREAD_FROM: usize = 128;

/// `out` is the values, and maybe the vectors.
pub(super) fn eigh(matrix: MatRef<f64>, out: &mut [MatMut<f64>], mut arena: Arena) -> Result<()> {
    let (side, (values_out, vectors_out)) = (matrix.nrows(), out.split_at_mut(1));
    if side == 0 {
        return Ok(());
    }
    let (values, mut square) = (arena.vector(side), arena.matrix(side, side));
    let (mut lower, vectors) = match &mut *vectors_out {
        [out] => (out.rb_mut(), Some(square.rb_mut())),
        _ => (square.rb_mut(), None),
    };
    dense::copy(lower.rb_mut(), matrix);
    (0..side).for_each(|at| lower.rb_mut().get_mut(at, at + 1..).fill(0.0));
    let scale = normalise(lower.rb_mut(), "eigenvalues")?;
    self_adjoint_evd(lower.rb(), DiagMut::from_slice_mut(values), vectors, Par::Seq, stack(arena), Default::default())
        .map_err(|_| Error::LinAlg("the eigenvalues did not converge".into()))?;
    values.iter().enumerate().for_each(|(at, value)| values_out[0][(at, 0)] = value * scale);
    vectors_out.iter_mut().for_each(|out| dense::copy(out.rb_mut(), square.rb()));
    Ok(())
}

pub(super) fn eigh_elements(side: usize, with_vectors: bool) -> usize {
    let vectors = if with_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let scratch = self_adjoint_evd_scratch::<f64>(side.max(1), vectors, Par::Seq, Default::default());
    area(side, side + 1) + stack_elements(scratch.size_bytes())
}

/// `out` is the values alone, or `U`, the values and `Vᵀ`.
pub(super) fn svd(matrix: MatRef<f64>, out: &mut [MatMut<f64>], mut arena: Arena) -> Result<()> {
    let side = matrix.nrows();
    if side == 0 {
        return Ok(());
    }
    let (values, mut left) = (arena.vector(side), arena.matrix(side, side));
    let mut right = (out.len() > 1).then(|| arena.matrix(side, side));
    let (mut scaled, left_vectors) =
        if right.is_some() { (out[0].rb_mut(), Some(left.rb_mut())) } else { (left.rb_mut(), None) };
    dense::copy(scaled.rb_mut(), matrix);
    let scale = normalise(scaled.rb_mut(), "singular values")?;
    let (diagonal, stack) = (DiagMut::from_slice_mut(values), stack(arena));
    faer::linalg::svd::svd(scaled.rb(), diagonal, left_vectors, right.rb_mut(), Par::Seq, stack, Default::default())
        .map_err(|_| Error::LinAlg("the singular values did not converge".into()))?;
    values.iter().enumerate().for_each(|(at, value)| out[out.len() / 2][(at, 0)] = value * scale);
    if let Some(right) = right {
        dense::copy(out[0].rb_mut(), left.rb());
        dense::copy(out[2].rb_mut(), right.rb().transpose());
    }
    Ok(())
}

pub(super) fn svd_elements(side: usize, with_vectors: bool) -> usize {
    let (vectors, squares) = if with_vectors { (ComputeSvdVectors::Full, 2) } else { (ComputeSvdVectors::No, 1) };
    let scratch = svd_scratch::<f64>(side.max(1), side.max(1), vectors, vectors, Par::Seq, Default::default());
    area(side, squares * side + 1) + stack_elements(scratch.size_bytes())
}

pub(super) fn packing_bytes(side: usize) -> usize {
    2 * area(side, side.min(PACKED_TERMS)) * size_of::<f64>()
}

/// Runs faer's work on matrices of this side where its buffer does not outlast it.
pub(super) fn apart(side: usize, work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
    if side < OWN_THREAD_FROM {
        return work();
    }
    std::thread::scope(|scope| match std::thread::Builder::new().spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => Err(Error::MemoryLimit(format!("the system refused a thread: {error}"))),
    })
}

/// Divides by a power of two that brings the matrix near 1, so that no square overflows or vanishes. Returns that power.
fn normalise(matrix: MatMut<f64>, wanted: &str) -> Result<f64> {
    let mut largest = 0;
    faer::zip!(matrix.rb()).for_each(|faer::unzip!(element)| largest = element.abs().to_bits().max(largest));
    if !f64::from_bits(largest).is_finite() {
        return Err(Error::LinAlg(format!(
            "a matrix has {wanted} only if it is finite, but this holds NaN or infinity"
        )));
    }
    let scale = power_of_two(f64::from_bits(largest));
    dense::scale(matrix, 1.0 / scale);
    Ok(scale)
}

/// With room for faer to align it.
fn stack_elements(bytes: usize) -> usize {
    (bytes + 2 * LINE).div_ceil(size_of::<f64>())
}

fn stack(arena: Arena<'_>) -> &mut MemStack {
    // SAFETY: the memory is exclusive, and faer stores only numbers in it, so it stays initialised.
    MemStack::new(unsafe { std::slice::from_raw_parts_mut(arena.0.as_mut_ptr().cast(), size_of_val(arena.0)) })
}
