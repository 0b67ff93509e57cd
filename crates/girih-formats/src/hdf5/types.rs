//! HDF5's types, attributes and filters in the terms that all formats share.

use std::collections::BTreeMap;

use girih_tile::{DType, Kind, Scalar};
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::{ByteOrder, CompoundField, Datatype, StringSize, VarLenKind};

use crate::codec::Codec;
use crate::convert::little_endian;
use crate::hierarchy::Attribute;
use crate::stored::{Element, Field};

/// `reference_bytes` is the size of a reference to text in the heap, or `None` where none is followed.
pub fn element(stored: &Datatype, reference_bytes: Option<usize>) -> Element {
    let number = |kind, size: u8, order| match DType::of(kind, size.into()) {
        Some(dtype) => Element::Number { dtype, big_endian: order == ByteOrder::BigEndian },
        None => Element::Other(format!("numbers of {size} bytes")),
    };
    match (stored, reference_bytes) {
        (&Datatype::FixedPoint { size, signed: true, byte_order }, _) => number(Kind::Signed, size, byte_order),
        (&Datatype::FixedPoint { size, byte_order, .. }, _) => number(Kind::Unsigned, size, byte_order),
        (&Datatype::FloatingPoint { size, byte_order }, _) => number(Kind::Float, size, byte_order),
        // This is how PyTables stores bool.
        (&Datatype::Bitfield { size: 1, byte_order }, _) => number(Kind::Bool, 1, byte_order),
        (Datatype::Enum { base, members }, _) => match (element(base, None), &members[..]) {
            (base, [no, yes]) if base.size() == 1 && (&*no.name, &*yes.name) == ("FALSE", "TRUE") => {
                number(Kind::Bool, 1, ByteOrder::LittleEndian)
            }
            (base, _) => base,
        },
        (&Datatype::String { size: StringSize::Fixed(bytes), .. }, _) => Element::Text(bytes as usize),
        (Datatype::VarLen { kind: VarLenKind::String, .. }, Some(bytes)) => Element::VariableText(bytes),
        (Datatype::Compound { size, fields }, _) => match &fields[..] {
            [first, second] if matches!((&*first.name, &*second.name), ("r", "i") | ("real", "imag")) => {
                Element::Other("complex numbers".into())
            }
            _ => Element::Record { bytes: *size as usize, fields: fields.iter().map(field).collect() },
        },
        _ => Element::Other("references, sequences or opaque bytes".into()),
    }
}

fn field(stored: &CompoundField) -> Field {
    let (base, shape) = match &stored.datatype {
        Datatype::Array { base, dims } => (&**base, dims.iter().map(|&extent| extent as usize).collect()),
        other => (other, Vec::new()),
    };
    Field { name: stored.name.clone(), offset: stored.byte_offset as usize, shape, element: element(base, None) }
}

/// Whether the message of a number's type lays its bits out as `dtype` does. The parser leaves that out, and so takes
/// bfloat16 for float16.
pub fn has_usual_bits(message: &[u8], dtype: DType) -> bool {
    let bits = 8 * dtype.size() as u8;
    let (exponent, bias): (u8, u16) = match dtype {
        DType::F16 => (5, 15),
        DType::F32 => (8, 127),
        _ => (11, 1023),
    };
    let properties = message.get(8..).unwrap_or_default();
    match message.first().map(|first| first & 15) {
        Some(0) => properties.starts_with(&[0, 0, bits, 0]),
        Some(1) => {
            let (mantissa, [low, high]) = (bits.wrapping_sub(1 + exponent), bias.to_le_bytes());
            properties.starts_with(&[0, 0, bits, 0, mantissa, exponent, 0, mantissa, low, high])
        }
        _ => true,
    }
}

pub fn attributes(stored: &[hdf5_reader::Attribute]) -> BTreeMap<String, Attribute> {
    let convert = |stored: &hdf5_reader::Attribute| match element(&stored.datatype, None) {
        element @ Element::Number { dtype, .. } => {
            let mut bytes = stored.raw_data.clone();
            element.normalise(&mut bytes);
            let numbers = bytes.chunks_exact(dtype.size()).map(|bytes| Scalar::from_bits(dtype, little_endian(bytes)));
            Attribute::Numbers(numbers.take(stored.num_elements().unwrap_or(0) as usize).collect())
        }
        _ => stored.read_strings().map_or(Attribute::Other, Attribute::Texts),
    };
    stored.iter().map(|attribute| (attribute.name.clone(), convert(attribute))).collect()
}

/// The error names the filter.
pub fn codec(filter: &FilterDescription, element_size: usize) -> Result<Codec, String> {
    Ok(match filter.id {
        1 => Codec::Zlib,
        2 => Codec::Shuffle(filter.client_data.first().map_or(element_size, |&size| size as usize)),
        3 => Codec::Fletcher32,
        // SZIP, N-bit, scale-offset and LZ4.
        4..=6 | 32004 => Codec::Hdf5(filter.clone(), element_size),
        32000 => Codec::Lzf,
        32001 => Codec::Blosc,
        32015 => Codec::Zstd,
        id => return Err(format!("{id} {}", crate::input::excerpt(filter.name.as_deref().unwrap_or("").as_bytes()))),
    })
}
