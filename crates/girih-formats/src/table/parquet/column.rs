//! What the columns of a Parquet file mean, and what their statistics say.

use std::collections::HashMap;

use arrow_schema::{DataType as Arrow, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use girih_tile::{DType, Kind, Scalar};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::data_type::Int96;
use parquet::file::metadata::FileMetaData;
use parquet::file::statistics::Statistics;

use crate::columnar::decimal_value;
use crate::convert::widen;
use crate::ipc::CONTINUATION;
use crate::ipc::batch::limits_of;
use crate::parquet::leaf::Leaf;
use crate::table::shard::Extent;
use crate::table::storage::{convert, each};
use crate::table::{DataType, Field, data_type_of};

/// Arrow's writers keep their schema under this key, with the types that Parquet lacks.
pub const ARROW_SCHEMA: &str = "ARROW:schema";
/// Statistics may hold whole values, which are not kept if they are longer than this.
const MOST_BOUND_BYTES: usize = 128;

/// A column that can be read.
#[derive(Debug)]
pub struct Column {
    pub leaf: Leaf,
    /// Among the leaves of the schema.
    pub position: usize,
    pub data_type: DataType,
    /// An old version of Arrow's writer compared the bytes of decimals wrongly.
    has_sound_statistics: bool,
}

/// The top level of the schema.
pub fn columns(file: &FileMetaData) -> (Vec<Field>, Vec<Option<Column>>) {
    let (schema, hints) = (file.schema_descr(), arrow_hints(file).unwrap_or_else(Schema::empty));
    let hints: HashMap<_, _> = hints.fields().iter().map(|field| (&**field.name(), field.data_type())).collect();
    let leaves: HashMap<_, _> =
        (0..schema.num_columns()).map(|leaf| (schema.get_column_root_idx(leaf), leaf)).collect();
    let is_old = file.created_by().is_some_and(|writer| writer.starts_with("parquet-cpp version"));
    let roots = schema.root_schema().get_fields().iter().enumerate().map(|(number, root)| {
        let other = |name: &str| (Field::new(root.name(), DataType::Other(name.into())), None);
        let Some(&position) = leaves.get(&number).filter(|_| root.is_primitive()) else {
            return other(match root.get_basic_info().converted_type() {
                ConvertedType::LIST => "list",
                ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE => "map",
                _ => "struct",
            });
        };
        let (mut leaf, _) = Leaf::new(&schema.column(position));
        if leaf.column.max_rep_level() > 0 {
            return other("list");
        }
        leaf.meaning = hinted(leaf.meaning, hints.get(root.name()).copied());
        let data_type = data_type_of(&leaf.meaning);
        let has_sound_statistics = !is_old || leaf.column.physical_type() != Physical::FIXED_LEN_BYTE_ARRAY;
        let column = Column { leaf, position, data_type: data_type.clone(), has_sound_statistics };
        let is_readable = data_type.storage().is_some() || data_type == DataType::String;
        (Field::new(root.name(), data_type), is_readable.then_some(column))
    });
    roots.unzip()
}

fn arrow_hints(file: &FileMetaData) -> Option<Schema> {
    let pair = file.key_value_metadata()?.iter().find(|pair| pair.key == ARROW_SCHEMA)?;
    let bytes = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    let message = if bytes.starts_with(CONTINUATION) { bytes.get(8..)? } else { &bytes };
    let message = arrow_ipc::root_as_message_with_opts(&limits_of(message), message).ok()?;
    arrow_ipc::convert::try_fb_to_schema(message.header_as_schema()?).ok()
}

fn hinted(meaning: Arrow, hint: Option<&Arrow>) -> Arrow {
    match (meaning, hint) {
        (meaning, Some(Arrow::Dictionary(_, values))) => hinted(meaning, Some(values)),
        (Arrow::Timestamp(unit, _), Some(Arrow::Timestamp(_, zone))) => Arrow::Timestamp(unit, zone.clone()),
        (Arrow::Int64, Some(hint @ (Arrow::Duration(_) | Arrow::Date64 | Arrow::Timestamp(..)))) => hint.clone(),
        (meaning, _) => meaning,
    }
}

impl Column {
    pub fn physical(&self) -> Physical {
        self.leaf.column.physical_type()
    }

    /// The bytes in a plain value, unless they vary. A bool counts as one.
    pub fn width(&self) -> Option<usize> {
        match self.physical() {
            Physical::BOOLEAN => Some(1),
            Physical::INT32 | Physical::FLOAT => Some(4),
            Physical::INT64 | Physical::DOUBLE => Some(8),
            Physical::INT96 => Some(12),
            Physical::FIXED_LEN_BYTE_ARRAY => Some(self.leaf.column.type_length().max(1) as usize),
            Physical::BYTE_ARRAY => None,
        }
    }

    /// Zero for strings.
    pub fn size(&self) -> usize {
        self.data_type.storage().map_or(0, DType::size)
    }

    fn is_decimal(&self) -> bool {
        self.leaf.column.converted_type() == ConvertedType::DECIMAL
    }

    /// Whether plain values are their own storage.
    pub fn is_as_stored(&self) -> bool {
        let is_exact = matches!(self.data_type, DataType::Decimal { .. }) && self.physical() == Physical::INT64;
        self.width() == Some(self.size()) && (is_exact || !self.is_decimal())
    }

    /// Fills `target` with the storage of plain values that have `width` bytes each.
    pub fn store(&self, plain: &[u8], width: usize, target: &mut [u8]) {
        let is_big_endian = matches!(self.physical(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
        let pairs = |target| plain.chunks_exact(width.max(1)).zip(<[u8]>::as_chunks_mut::<8>(target).0);
        match (self.physical(), self.size()) {
            _ if self.is_as_stored() => target.copy_from_slice(plain),
            _ if self.is_decimal() && self.data_type == DType::F64.into() => {
                let scale = self.leaf.column.type_scale();
                for (decimal, float) in pairs(target) {
                    let value = match is_big_endian {
                        true => decimal_value(decimal.iter().copied(), scale),
                        false => decimal_value(decimal.iter().rev().copied(), scale),
                    };
                    *float = value.to_le_bytes();
                }
            }
            (_, 8) if is_big_endian => {
                for (decimal, integer) in pairs(target) {
                    let sign = i64::from(decimal[0] as i8 >> 7);
                    *integer = decimal.iter().fold(sign, |sum, &byte| sum << 8 | i64::from(byte)).to_le_bytes();
                }
            }
            (Physical::INT96, _) => each(plain, target, |instant: &[u8; 12]| {
                let ([low, high, day], mut stored) = (bytemuck::cast::<_, [u32; 3]>(*instant), Int96::new());
                stored.set_data(low, high, day);
                stored.to_micros().to_le_bytes()
            }),
            (Physical::INT32, 1) => each(plain, target, |&[low, _, _, _]| [low]),
            (Physical::INT32, 2) => each(plain, target, |&[low, high, _, _]| [low, high]),
            (Physical::INT32, _) => widen(DType::I32, plain, DType::I64, target),
            _ => convert(&self.leaf.meaning, plain, target),
        }
    }

    pub fn extent(&self, statistics: Option<&Statistics>, rows: usize) -> Extent {
        let Some(statistics) = statistics.filter(|_| self.has_sound_statistics) else { return Extent::Unknown };
        if self.leaf.column.max_def_level() > 0 && statistics.null_count_opt() == Some(rows as u64) {
            return Extent::Empty;
        }
        self.bounds(statistics).unwrap_or(Extent::Unknown)
    }

    fn bounds(&self, statistics: &Statistics) -> Option<Extent> {
        let (least, most, dtype) = (statistics.min_bytes_opt()?, statistics.max_bytes_opt()?, self.data_type.storage());
        // Old writers compared everything as if it were signed, and instants of 96 bits have no order.
        let is_signed = !matches!(self.physical(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY)
            && dtype.is_some_and(|dtype| dtype.kind() != Kind::Unsigned);
        if self.physical() == Physical::INT96 || (statistics.is_min_max_deprecated() && !is_signed) {
            return None;
        }
        let Some(dtype) = dtype else {
            let is_kept = least <= most && least.len().max(most.len()) <= MOST_BOUND_BYTES;
            return is_kept.then(|| Extent::Strings(least.into(), most.into()));
        };
        let stored = |plain: &[u8]| {
            let mut bits = [0; 8];
            self.width().is_none_or(|width| width == plain.len()).then_some(())?;
            self.store(plain, plain.len(), &mut bits[..dtype.size()]);
            Some(Scalar::from_bits(dtype, u64::from_le_bytes(bits)))
        };
        let (least, most) = (stored(least)?, stored(most)?);
        if dtype.is_float() {
            let (least, most) = (least.as_f64(), most.as_f64());
            let may_have_nan = !self.is_decimal() && statistics.nan_count_opt() != Some(0);
            return (least <= most).then_some(Extent::Floats { least, most, may_have_nan });
        }
        let (least, most) = (least.as_integer(), most.as_integer());
        (least <= most).then_some(Extent::Integers(least, most))
    }
}
