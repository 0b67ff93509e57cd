//! Applies a variable's scale, offset and missing values, with the types and the rounding that xarray has.

use std::sync::Arc;

use girih_tile::{
    Access, DType, Descriptor, Element, IoContext, Kind, Layout, Region, Result, Scalar, Span, TileMut, TileSource, f16,
};

use super::Node;
use crate::bounds::{bytes_to_fill, check_tile};
use crate::stored::{dense_strides, for_each_block, grown, offset_of};

/// The stored elements that are read at once, unless one chunk has more.
const PIECE: usize = 128 << 10;
const MOST_MISSING_VALUES: usize = 64;

#[derive(Debug)]
struct Unpacked {
    stored: Arc<dyn TileSource>,
    /// What the stored bits mean, which may differ from their type in sign.
    meant: DType,
    missing: Vec<Scalar>,
    scale: f64,
    offset: f64,
    whole: Layout,
    /// The smallest box that is worth reading.
    unit: Vec<usize>,
}

pub fn is_scaled(node: &Node) -> bool {
    !node.numbers_of("scale_factor").is_empty() || !node.numbers_of("add_offset").is_empty()
}

/// The elements of type `dtype` that stand for no value, but for NaN.
pub fn missing_values(node: &Node, dtype: DType) -> Vec<Scalar> {
    let values = ["_FillValue", "missing_value"].into_iter().flat_map(|name| node.numbers_of(name).iter().copied());
    let convert = |value: Scalar| match value.cast(dtype) {
        _ if dtype == DType::Bool || value.as_f64().is_nan() => None,
        converted => (dtype.is_float() || converted.as_f64() == value.as_f64()).then_some(converted),
    };
    values.filter_map(convert).take(MOST_MISSING_VALUES).collect()
}

/// `stored` itself, if the node's attributes change nothing.
pub fn unpacked(node: &Node, stored: Arc<dyn TileSource>) -> Arc<dyn TileSource> {
    let size = stored.dtype().size();
    let kind = match (stored.dtype().kind(), node.text_of("_Unsigned")) {
        (Kind::Signed, Some("true")) => Kind::Unsigned,
        (Kind::Unsigned, Some("false")) => Kind::Signed,
        (kind, _) => kind,
    };
    let meant = DType::of(kind, size).unwrap_or(stored.dtype());
    // A missing value may be given with either sign.
    let mut missing = missing_values(node, stored.dtype());
    missing.extend(missing_values(node, meant).into_iter().filter(|_| meant != stored.dtype()));
    let [scale, offset] = ["scale_factor", "add_offset"].map(|name| node.numbers_of(name).first().copied());
    let dtype = match (scale.map(Scalar::dtype), offset.map(Scalar::dtype)) {
        (Some(DType::F32), Some(DType::F32)) if size == 4 && meant.is_integer() => DType::F64,
        (Some(DType::F32), Some(DType::F32) | None) => DType::F32,
        (None, None) if missing.is_empty() && size == 1 && node.text_of("dtype") == Some("bool") => DType::Bool,
        (None, None) if missing.is_empty() && meant == stored.dtype() => return stored,
        (None, None) if missing.is_empty() => meant,
        (None, None) if size <= 2 || meant == DType::F32 => DType::F32,
        _ => DType::F64,
    };
    let Access { order, decoding, .. } = stored.access();
    let unit = decoding.map_or_else(|| vec![1; stored.shape().len()], |decoding| decoding.chunk.to_vec());
    let whole = Layout::dense(dtype, Region::whole(stored.shape()), order);
    // Only adding a negative zero leaves every value as it is.
    let (scale, offset) = (scale.map_or(1.0, Scalar::as_f64), offset.map_or(-0.0, Scalar::as_f64));
    Arc::new(Unpacked { stored, meant, missing, scale, offset, whole, unit })
}

impl Unpacked {
    fn convert(&self, from: &[u8], to: &mut [u8]) {
        match self.meant {
            _ if self.dtype() == DType::Bool => to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.min(1)),
            _ if self.dtype().is_integer() => to.copy_from_slice(from),
            DType::I8 => self.convert_from::<i8>(from, to, f64::from),
            DType::I16 => self.convert_from::<i16>(from, to, f64::from),
            DType::I32 => self.convert_from::<i32>(from, to, f64::from),
            DType::I64 => self.convert_from::<i64>(from, to, |value| value as f64),
            DType::U16 => self.convert_from::<u16>(from, to, f64::from),
            DType::U32 => self.convert_from::<u32>(from, to, f64::from),
            DType::U64 => self.convert_from::<u64>(from, to, |value| value as f64),
            DType::F16 => self.convert_from::<f16>(from, to, f64::from),
            DType::F32 => self.convert_from::<f32>(from, to, f64::from),
            DType::F64 => self.convert_from::<f64>(from, to, f64::from),
            _ => self.convert_from::<u8>(from, to, f64::from),
        }
    }

    fn convert_from<T: Element + PartialEq>(&self, from: &[u8], to: &mut [u8], widen: impl Fn(T) -> f64) {
        let from: &[T] = bytemuck::cast_slice(from);
        if self.dtype() == DType::F32 {
            let (scale, offset) = (self.scale as f32, self.offset as f32);
            self.fill(from, bytemuck::cast_slice_mut(to), f32::NAN, |value| widen(value) as f32 * scale + offset);
        } else {
            self.fill(from, bytemuck::cast_slice_mut(to), f64::NAN, |value| widen(value) * self.scale + self.offset);
        }
    }

    fn fill<T: Element + PartialEq, U: Copy>(&self, from: &[T], to: &mut [U], nan: U, unpack: impl Fn(T) -> U) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = unpack(from));
        for missing in &self.missing {
            let missing: T = bytemuck::pod_read_unaligned(&missing.bits().to_le_bytes()[..size_of::<T>()]);
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = if from == missing { nan } else { *to });
        }
    }
}

impl TileSource for Unpacked {
    fn dtype(&self) -> DType {
        self.whole.dtype()
    }

    fn shape(&self) -> &[usize] {
        self.stored.shape()
    }

    fn access(&self) -> Access {
        let access = self.stored.access();
        let piece_bytes = Region::whole(&self.unit).volume().max(PIECE) * self.meant.size();
        Access { workspace_bytes: access.workspace_bytes + piece_bytes, ..access }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let (region, order, size) = (tile.region().clone(), self.stored.access().order, self.dtype().size());
        let strides = dense_strides(&region.shape(), order.axes(region.len()), size);
        let (target, mut bytes_read) = (bytes_to_fill(tile, order)?, 0);
        for_each_block(&region, &grown(&self.unit, &region.shape(), order, PIECE), |part| {
            let mut piece = context.pool.take(self.stored.dtype(), part.clone(), order)?;
            bytes_read += self.stored.read(&mut piece, context)?;
            // The piece lies in the tile as runs, each of which starts at one index of `starts`.
            let (mut starts, mut run) = (part, 1);
            for axis in order.axes(region.len()).rev() {
                let span = starts[axis];
                (starts[axis], run) = (Span::new(span.start, span.start + 1), run * span.len());
                if span != region[axis] {
                    break;
                }
            }
            let axes: Vec<_> = order.axes(region.len()).collect();
            let strides: Vec<_> = axes.iter().map(|&axis| strides[axis]).collect();
            let mut runs = bytes_to_fill(&mut piece, order)?.chunks_exact(run * self.meant.size());
            starts.select(&axes).for_each_index(|index| {
                let start = offset_of(index.iter().zip(&axes).map(|(at, &axis)| at - region[axis].start), &strides);
                runs.next().into_iter().for_each(|from| self.convert(from, &mut target[start..][..run * size]));
            });
            Ok(())
        })?;
        Ok(bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        self.stored.prefetch(region);
    }

    fn descriptor(&self) -> Option<Descriptor> {
        let mut descriptor = self.stored.descriptor()?;
        descriptor.options.push(("decode".into(), "true".into()));
        Some(descriptor)
    }
}
