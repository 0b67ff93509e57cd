//! Operations that keep the elements and change their arrangement.

use girih_ir::BinaryOp;
use girih_tile::{Error, Result};

use super::axes::resolve_axis;
use super::{Array, Axes};
use crate::graph::{Shape, Term, broadcast_shapes, describe, tabulate, volume};

impl Array {
    /// The array with the order of its axes reversed: NumPy's `.T`.
    pub fn transpose(&self) -> Self {
        Self::attempt(|| self.term()?.permuted(&(0..self.rank()?).rev().collect::<Vec<_>>()))
    }

    /// The array with its last two axes swapped.
    pub fn matrix_transpose(&self) -> Self {
        Self::attempt(|| match self.rank()? {
            rank @ ..2 => Err(Error::Value(format!("a matrix transpose needs at least 2 axes, not {rank}"))),
            rank => self.term()?.permuted(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>()),
        })
    }

    /// The array whose axis `i` is this one's axis `axes[i]`.
    pub fn permute_dims(&self, axes: &[isize]) -> Self {
        Self::attempt(|| {
            let rank = self.rank()?;
            if Axes::from(axes).mask(rank)?.contains(&false) {
                return Err(Error::Value(format!("the axes {} do not name all {rank} axes", describe(axes))));
            }
            self.term()?.permuted(&axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Vec<_>>>()?)
        })
    }

    /// The same elements in row-major order, in another shape. One length may be -1, and then follows from the rest.
    pub fn reshape(&self, shape: &[isize]) -> Self {
        Self::attempt(|| self.term()?.reshaped(&infer_shape(self.shape()?, shape)?))
    }

    /// The array with a new axis of length 1, which is `axis` of the result.
    pub fn expand_dims(&self, axis: isize) -> Self {
        Self::attempt(|| {
            let mut shape = Shape::from(self.shape()?);
            shape.insert(resolve_axis(axis, shape.len() + 1)?, 1);
            self.term()?.reshaped(&shape)
        })
    }

    /// The array without `axes`, which must have length 1. With `..`, without every axis of length 1.
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        Self::attempt(|| {
            let mut shape = Shape::new();
            for (axis, (named, &extent)) in axes.mask(self.rank()?)?.into_iter().zip(self.shape()?).enumerate() {
                if named && extent != 1 && !axes.is_all() {
                    return Err(Error::Value(format!("axis {axis} has length {extent}, so it cannot be squeezed out")));
                }
                shape.extend((!named || extent != 1).then_some(extent));
            }
            self.term()?.reshaped(&shape)
        })
    }

    /// The array repeated along new leading axes, and along its axes of length 1, to fill `shape`.
    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        Self::attempt(|| {
            let array = self.term()?;
            if array.shape() == shape {
                return Ok(array.clone());
            }
            if !broadcast_shapes([array.shape(), shape]).is_ok_and(|common| *common == *shape) {
                let (own, shape) = (describe(array.shape()), describe(shape));
                return Err(Error::Value(format!("the shape {own} cannot be broadcast to {shape}")));
            }
            tabulate(shape, |index| array.read_broadcast(index, shape))
        })
    }
}

fn infer_shape(own: &[usize], wanted: &[isize]) -> Result<Shape> {
    let refuse = || Error::Value(format!("the shape {} cannot be reshaped to {}", describe(own), describe(wanted)));
    let mut shape: Shape = wanted.iter().map(|extent| extent.unsigned_abs()).collect();
    let (count, given) = (volume(own)?, volume(&shape)?);
    let mut open = wanted.iter().enumerate().filter(|&(_, &extent)| extent < 0);
    match (open.next(), open.next()) {
        (None, _) if given == count => {}
        (Some((axis, -1)), None) if count.checked_rem(given) == Some(0) => shape[axis] = count / given,
        _ => return Err(refuse()),
    }
    Ok(shape)
}

impl Term {
    pub(crate) fn permuted(&self, axes: &[usize]) -> Result<Self> {
        if axes.is_sorted() {
            return Ok(self.clone());
        }
        if let Some(matrix) = self.untransposed() {
            return Ok(matrix.clone());
        }
        let shape: Shape = axes.iter().map(|&axis| self.shape()[axis]).collect();
        tabulate(&shape, |index| {
            let mut by_source: Vec<_> = axes.iter().zip(index).collect();
            by_source.sort_by_key(|&(axis, _)| axis);
            self.read(by_source.into_iter().map(|(_, index)| index))
        })
    }

    /// Splits both shapes into the shortest runs of axes with equal volumes, and flattens only within a run. An axis
    /// that is merely moved then keeps its plain index, and a tile of the result reads a tile of the array.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let own = self.shape();
        if own == shape {
            return Ok(self.clone());
        }
        if shape.contains(&0) {
            return tabulate(shape, |_| Self::zero(self.dtype()));
        }
        tabulate(shape, |index| {
            let mut source = vec![Self::position(0); own.len()];
            let mut new_axes = index.iter().zip(shape.iter().copied()).filter(|&(_, extent)| extent != 1);
            let (mut old_run, mut new_run, mut old_volume, mut new_volume) = (Vec::new(), Vec::new(), 1, 1);
            for axis in (0..own.len()).filter(|&axis| own[axis] != 1) {
                old_run.push(axis);
                old_volume *= own[axis];
                while new_volume < old_volume
                    && let Some(new_axis) = new_axes.next()
                {
                    new_volume *= new_axis.1;
                    new_run.push(new_axis);
                }
                if new_volume == old_volume {
                    let mut rest = Self::flattened(new_run.drain(..));
                    for inner in old_run.drain(1..).rev() {
                        let extent = Self::extent(own[inner]);
                        source[inner] = rest.binary(BinaryOp::Remainder, &extent);
                        rest = rest.binary(BinaryOp::FloorDivide, &extent);
                    }
                    source[old_run.remove(0)] = rest;
                }
            }
            self.read(&source)
        })
    }
}
