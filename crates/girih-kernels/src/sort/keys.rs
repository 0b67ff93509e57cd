//! Elements as unsigned numbers in the order in which they are to be sorted.

use girih_tile::{DType, Kind};

/// Turns the bits of an element into its key, and back, without a branch.
#[derive(Clone, Copy)]
pub(super) struct Coding {
    /// The key of zero, in an ascending sort.
    sign: u64,
    /// The bits of infinity, if the type is a float.
    infinity: Option<u64>,
    /// All ones in a descending sort.
    flip: u64,
    /// The greatest bits that differ in value: any byte other than zero is true.
    most: u64,
}

impl Coding {
    pub fn new(dtype: DType, descending: bool) -> Self {
        let is_signed = matches!(dtype.kind(), Kind::Signed | Kind::Float);
        let infinity = match dtype {
            DType::F16 => Some(0x7c00),
            DType::F32 => Some(f32::INFINITY.to_bits().into()),
            DType::F64 => Some(f64::INFINITY.to_bits()),
            _ => None,
        };
        Self {
            sign: u64::from(is_signed) << (8 * dtype.size() - 1),
            infinity,
            flip: if descending { u64::MAX } else { 0 },
            most: if dtype == DType::Bool { 1 } else { u64::MAX },
        }
    }

    /// Ordered as `Scalar::sort_key` is, but NaN lies just above infinity, so that narrow types have narrow keys.
    #[inline(always)]
    pub fn key(self, bits: u64) -> u64 {
        let Some(infinity) = self.infinity else { return bits.min(self.most) ^ self.sign ^ self.flip };
        let magnitude = (bits & (self.sign - 1)) as i64;
        let signed = std::hint::select_unpredictable(bits & self.sign == 0, magnitude, -magnitude);
        let signed = if magnitude > infinity as i64 { infinity as i64 + 1 } else { signed };
        self.sign.wrapping_add_signed(signed) ^ self.flip
    }

    /// The bits of an element that has this key.
    #[inline(always)]
    pub fn bits(self, key: u64) -> u64 {
        let signed = (key ^ self.flip).wrapping_sub(self.sign);
        if self.infinity.is_none() {
            return signed;
        }
        (signed as i64).unsigned_abs() | (signed as i64 >> 63) as u64 & self.sign
    }

    /// The keys that elements with different bits share: those of zero and of NaN.
    pub fn shared_keys(self) -> impl Iterator<Item = u64> {
        self.infinity.into_iter().flat_map(move |infinity| [self.key(0), self.key(infinity + 1)])
    }
}
