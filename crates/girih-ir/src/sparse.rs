//! The named nodes on sparse matrices.
//!
//! A sparse matrix is no value of its own. It is three vectors, laid out as in a [`SparseTile`](girih_tile::SparseTile):
//! offsets, indices and values. Whatever works entry by entry is an ordinary pattern over those, and fuses as any other.
//! The nodes here are the few that lead from entries to rows and columns. None of them can lie inside a pattern.

use girih_tile::DType;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::{Program, Type, Value};

/// Each takes its arrays first, and then the extents that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sparse {
    /// Takes offsets and the number of entries, and gives the int64 line of each entry.
    Lines,
    /// Takes a sparse matrix and its rows and columns, and gives it with all its elements.
    Densify(Storage),
    /// Takes two matrices of float32 or of float64, and the rows, columns and inner extent. The product is dense, and of
    /// the operands' type or float64. An absent entry stays zero against anything, unless its matrix has a background.
    Product([Storage; 2], DType),
    /// Takes the offsets and indices of two matrices by rows, and the rows and columns of their product. Gives the int64
    /// number of entries in each of its rows.
    Counts,
    /// Takes two matrices by rows, the offsets that their counts give, and the product's entries and columns. Gives its
    /// indices, ascending in each row and of this type, and its values.
    Entries(DType),
    /// Takes a matrix by rows, one more than its columns, and its entries. Gives the same matrix by columns: int64 offsets,
    /// ascending indices of this type, and values.
    Turned(DType),
}

/// How the operands of a node make up a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Storage {
    /// One matrix.
    Dense { transposed: bool },
    /// Offsets, indices and values; and then, with a background, its vector, which runs along that axis.
    Sparse { by_columns: bool, background: Option<u8> },
}

impl Storage {
    pub const BY_ROWS: Self = Self::Sparse { by_columns: false, background: None };

    /// Each one's name in the text form.
    pub(crate) const NAMES: [(&str, Self); 8] = [
        ("dense", Self::Dense { transposed: false }),
        ("dense_transposed", Self::Dense { transposed: true }),
        ("by_rows", Self::BY_ROWS),
        ("by_rows_plus_column", Self::Sparse { by_columns: false, background: Some(0) }),
        ("by_rows_plus_row", Self::Sparse { by_columns: false, background: Some(1) }),
        ("by_columns", Self::Sparse { by_columns: true, background: None }),
        ("by_columns_plus_column", Self::Sparse { by_columns: true, background: Some(0) }),
        ("by_columns_plus_row", Self::Sparse { by_columns: true, background: Some(1) }),
    ];

    pub fn array_count(self) -> usize {
        match self {
            Self::Dense { .. } => 1,
            Self::Sparse { background, .. } => 3 + usize::from(background.is_some()),
        }
    }

    /// How the same operands make up the transpose.
    pub fn transposed(self) -> Self {
        match self {
            Self::Dense { transposed } => Self::Dense { transposed: !transposed },
            Self::Sparse { by_columns, background } => {
                Self::Sparse { by_columns: !by_columns, background: background.map(|axis| 1 - axis) }
            }
        }
    }

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, storage)| *storage == self).map_or("unknown", |(name, _)| name)
    }

    /// The type of the elements, if these are the arrays of such a matrix.
    fn dtype(self, arrays: &[&Type]) -> Option<DType> {
        let Self::Sparse { .. } = self else { return (arrays[0].shape.len() == 2).then_some(arrays[0].dtype) };
        let (structure, data) = arrays.split_at(2);
        let is_data = |ty: &&Type| ty.shape.len() == 1 && ty.dtype == data[0].dtype;
        (structure.iter().all(is_positions) && data.iter().all(is_data)).then_some(data[0].dtype)
    }
}

fn is_positions(ty: &&Type) -> bool {
    ty.shape.len() == 1 && matches!(ty.dtype, DType::I32 | DType::I64)
}

impl Sparse {
    /// The number of its operands that are arrays, and of those that are extents.
    pub fn operand_counts(self) -> (usize, usize) {
        match self {
            Self::Lines => (1, 1),
            Self::Densify(storage) => (storage.array_count(), 2),
            Self::Product([left, right], _) => (left.array_count() + right.array_count(), 3),
            Self::Counts => (4, 2),
            Self::Entries(_) => (7, 2),
            Self::Turned(_) => (3, 2),
        }
    }

    /// The operands that are extents.
    pub fn extents(self, operands: &[Value]) -> &[Value] {
        &operands[self.operand_counts().0..]
    }

    /// The words that stand before its operands in the text form.
    pub(crate) fn words(self) -> String {
        match self {
            Self::Lines => "lines".into(),
            Self::Densify(storage) => format!("densify {}", storage.name()),
            Self::Product([left, right], dtype) => format!("sparse_matmul {} {} {dtype}", left.name(), right.name()),
            Self::Counts => "product_counts".into(),
            Self::Entries(dtype) => format!("product_entries {dtype}"),
            Self::Turned(dtype) => format!("turn {dtype}"),
        }
    }

    /// The types of the results, unless the operands do not fit.
    pub(crate) fn result_types(self, program: &Program, operands: &[Value]) -> Option<SmallVec<[Type; 2]>> {
        let (array_count, extent_count) = self.operand_counts();
        let (arrays, extents) = operands.split_at_checked(array_count)?;
        let is_extent = |&extent: &Value| *program.type_of(extent) == Type::scalar(DType::I64);
        let arrays: Vec<_> = arrays.iter().map(|&array| program.type_of(array)).collect();
        let common = |left: Storage, right: Storage| {
            let (first, rest) = arrays.split_at(left.array_count());
            left.dtype(first).filter(|&dtype| right.dtype(&rest[..right.array_count()]) == Some(dtype))
        };
        match self {
            _ if extents.len() != extent_count || !extents.iter().all(is_extent) => None,
            Self::Lines | Self::Counts => {
                arrays.iter().all(is_positions).then(|| smallvec![Type::array(DType::I64, &extents[..1])])
            }
            Self::Densify(Storage::Dense { .. }) => None,
            Self::Densify(storage) => Some(smallvec![Type::array(storage.dtype(&arrays)?, extents)]),
            Self::Product([left, right], dtype) => {
                let fits = matches!(
                    (common(left, right)?, dtype),
                    (DType::F32, DType::F32) | (DType::F32 | DType::F64, DType::F64)
                );
                fits.then(|| smallvec![Type::array(dtype, &extents[..2])])
            }
            Self::Entries(index) => {
                let dtype = common(Storage::BY_ROWS, Storage::BY_ROWS)?;
                let types = [index, dtype].map(|dtype| Type::array(dtype, &extents[..1]));
                let fits = matches!(dtype, DType::F32 | DType::F64 | DType::I64) && arrays[6].dtype == DType::I64;
                (fits && is_positions(&&types[0])).then(|| types.into())
            }
            Self::Turned(index) => {
                let vectors = [(DType::I64, 0), (index, 1), (Storage::BY_ROWS.dtype(&arrays)?, 1)];
                let types = vectors.map(|(dtype, extent)| Type::array(dtype, &extents[extent..=extent]));
                is_positions(&&types[1]).then(|| types.into_iter().collect())
            }
        }
    }
}
