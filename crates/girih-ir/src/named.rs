//! The named nodes: operations that are not written as patterns.
//!
//! Each works on the last few axes of its arrays, the *core*. All its arrays have the same axes before those, the
//! *batch*, and each index of the batch is a problem of its own.

use girih_tile::DType;
use smallvec::{SmallVec, smallvec};

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    /// The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns. Reads the lower triangle.
    Eigh,
    /// Each of its vectors in the order of the first one's [`sort_key`](girih_tile::Scalar::sort_key). Equal keys keep
    /// their order.
    Sort,
    SortDescending,
    /// Takes a vector and a block length, and gives whether each element is the first with its bits in its block.
    FirstInBlock,
}

impl Named {
    pub const ALL: &[Self] = &[Self::Eigh, Self::Sort, Self::SortDescending, Self::FirstInBlock];

    /// The node's name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eigh => "eigh",
            Self::Sort => "sort",
            Self::SortDescending => "sort_descending",
            Self::FirstInBlock => "first_in_block",
        }
    }

    /// The number of core axes in the first operand.
    pub fn core_rank(self) -> usize {
        match self {
            Self::Eigh => 2,
            Self::Sort | Self::SortDescending | Self::FirstInBlock => 1,
        }
    }

    /// The types of the results, or the rule that the operands break. Extents that must be equal and are different
    /// values are compared when the node runs.
    pub(crate) fn result_types(self, operands: &[&Type]) -> Result<SmallVec<[Type; 2]>, &'static str> {
        let first = operands.first().filter(|first| first.shape.len() >= self.core_rank());
        let Type { dtype, shape } = first.ok_or("the first operand has too few axes")?;
        match (self, &operands[1..]) {
            (Self::Eigh, []) if matches!(dtype, DType::F32 | DType::F64) => {
                Ok(smallvec![Type::array(*dtype, &shape[..shape.len() - 1]), Type::array(*dtype, shape)])
            }
            (Self::Eigh, _) => Err("expected a matrix of float32 or float64"),
            (Self::Sort | Self::SortDescending, others) if others.iter().all(|ty| ty.shape.len() == shape.len()) => {
                Ok(operands.iter().map(|ty| Type::array(ty.dtype, shape)).collect())
            }
            (Self::Sort | Self::SortDescending, _) => Err("the arrays that are sorted together must have one shape"),
            (Self::FirstInBlock, &[length]) if *length == Type::scalar(DType::I64) => {
                Ok(smallvec![Type::array(DType::Bool, shape)])
            }
            (Self::FirstInBlock, _) => Err("expected an array and a block length"),
        }
    }
}
