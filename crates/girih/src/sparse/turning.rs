//! Stores a matrix the other way round: at one go if it is small, and otherwise by a sort, which threads share and which can
//! spill.

use girih_ir::Sparse;
use girih_tile::{DType, Result};

use super::lines::offsets_of;
use super::{Matrix, index_dtype};
use crate::array::sort_together;
use crate::terms::{Kind, Site, Term, Type};

/// The most entries, rows and columns together that one thread deals out. That takes some hundredths of a second.
const MOST_DEALT: f64 = (1 << 22) as f64;
/// Both forms are then held whole, in at most this share of the limit.
const DEALT_SHARE: f64 = 1.0 / 16.0;

impl Matrix {
    /// The same matrix, with its rows or its columns as lines.
    pub fn with_lines_along(self, axis: usize) -> Result<Self> {
        if axis == self.line_axis() {
            return Ok(self);
        }
        let turned = Term::deferred::<3>(vec![self.term()], |operands, site| {
            Self::of(&operands[0]).expect("the operand is a matrix").turned_vectors(site)
        });
        let types = self.turned_types();
        Ok(self.with_turned([0, 1, 2].map(|at| turned[at].with_type(types[at].clone()))))
    }

    /// The same, for a method that knows its site.
    pub(super) fn with_lines_along_at(self, axis: usize, site: Site) -> Result<Self> {
        if axis == self.line_axis() { Ok(self) } else { self.turned_vectors(site).map(|own| self.with_turned(own)) }
    }

    fn with_turned(self, [offsets, indices, values]: [Term; 3]) -> Self {
        Self { by_columns: !self.by_columns, offsets, indices, values, ..self }
    }

    fn turned_types(&self) -> [Type; 3] {
        let entries = std::slice::from_ref(self.entries());
        [
            Type::new(DType::I64, &[self.across().plus(&1.into())]),
            Type::new(index_dtype(&self.shape[self.line_axis()]), entries),
            Type::new(self.dtype(), entries),
        ]
    }

    fn turned_vectors(&self, site: Site) -> Result<[Term; 3]> {
        let (own, lengths) = (self.line_axis(), self.guess.lengths[0] + self.guess.lengths[1]);
        let bytes = 2.0 * self.bytes() + size_of::<i64>() as f64 * lengths;
        let is_small = self.guess.entries + lengths <= MOST_DEALT && bytes <= DEALT_SHARE * site.memory as f64;
        if is_small && site.top_level && !site.has_cluster {
            let types = self.turned_types();
            let vectors = [&self.offsets, &self.indices, &self.values].map(Term::clone);
            let operands = vectors.into_iter().chain([0, 1].map(|at| types[at].shape[0].value())).collect();
            let turned = Term::several(Kind::Sparse(Sparse::Turned(types[1].dtype)), operands, types);
            return Ok([0, 1, 2].map(|at| turned[at].clone()));
        }
        let lines = self.places(own)?.converted(index_dtype(&self.shape[own]))?;
        let sorted = sort_together(vec![self.indices.clone(), lines, self.values.clone()], false);
        let (offsets, _) = offsets_of(&self.counts(1 - own)?, self.across())?;
        Ok([offsets, sorted[1].clone(), sorted[2].clone()])
    }
}
