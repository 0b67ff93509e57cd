//! Classic netCDF, in its versions 1, 2 and 5. netCDF-4 is HDF5.

use std::collections::BTreeMap;
use std::sync::Arc;

use girih_tile::{DType, IoContext, Order, Region, Result, Scalar, TileSource};
use netcdf_reader::classic::header::{ClassicHeader, parse_header};
use netcdf_reader::{NcAttrValue, NcAttribute, NcFormat, NcType, NcVariable};

use crate::hierarchy::{self, Array, Attribute, Group, Kind, Node, Storage};
use crate::input::Input;
use crate::panics::caught;
use crate::stored::{Chunk, ChunkedSource, Chunks, ContiguousSource, Element, Grid, Place, Visit, dense_strides};
use crate::{Contents, OpenOptions};

/// The header does not say how long it is, so ever longer starts of the file are tried.
const HEADER_BYTES: [usize; 3] = [64 << 10, 1 << 20, 16 << 20];

pub fn open(input: Input, options: &OpenOptions) -> Result<Contents> {
    let place = Place::root(&input.path, input.descriptor("netcdf"));
    let (header, is_streamed) = read_header(&input)?;
    let sizes: Vec<_> = header.variables.iter().filter(|v| v.is_record_var).map(|v| v.record_size).collect();
    // Each variable's part of a record is padded, unless it is the only one.
    let record_bytes = match sizes[..] {
        [only] => only,
        _ => sizes.iter().fold(0, |sum: u64, size| sum.saturating_add(size.saturating_add(3) & !3)),
    };
    let first_record = header.variables.iter().filter(|v| v.is_record_var).map(|v| v.data_offset).min().unwrap_or(0);
    let records = match is_streamed {
        true => input.bytes.saturating_sub(first_record) / record_bytes.max(1),
        false => header.numrecs,
    };
    let attributes = attributes(&header.global_attributes);
    let variables = header.variables.into_iter().map(|variable| (variable.name.clone(), variable)).collect();
    let root = Root { place: place.clone(), input: Arc::new(input), variables, records, record_bytes };
    let root = Node { place, attributes, kind: Kind::Group(Arc::new(root)) };
    hierarchy::open(&root, options.key.as_deref().unwrap_or_default(), options)
}

/// Also tells whether the file was written as a stream, which leaves its number of records open.
fn read_header(input: &Input) -> Result<(ClassicHeader, bool)> {
    let mut cause = String::new();
    for length in HEADER_BYTES {
        let head = input.head(length)?;
        let format = match head.get(3) {
            Some(1) => NcFormat::Classic,
            Some(2) => NcFormat::Offset64,
            _ => NcFormat::Cdf5,
        };
        match caught(|| parse_header(&head, format)) {
            Ok(Ok(header)) => return Ok((header, format != NcFormat::Cdf5 && head[4..8] == [0xff; 4])),
            Ok(Err(error)) => cause = error.to_string(),
            Err(_) => cause = "it contradicts itself".into(),
        }
    }
    Err(input.error(format!("the netCDF header is damaged, or is over the limit of 16 MiB: {cause}")))
}

fn attributes(stored: &[NcAttribute]) -> BTreeMap<String, Attribute> {
    fn numbers<T: Copy + Into<Scalar>>(values: &[T]) -> Attribute {
        Attribute::Numbers(values.iter().map(|&value| value.into()).collect())
    }
    let convert = |value: &NcAttrValue| match value {
        NcAttrValue::Chars(text) => Attribute::Texts(vec![text.clone()]),
        NcAttrValue::Bytes(values) => numbers(values),
        NcAttrValue::Shorts(values) => numbers(values),
        NcAttrValue::Ints(values) => numbers(values),
        NcAttrValue::Int64s(values) => numbers(values),
        NcAttrValue::UBytes(values) => numbers(values),
        NcAttrValue::UShorts(values) => numbers(values),
        NcAttrValue::UInts(values) => numbers(values),
        NcAttrValue::UInt64s(values) => numbers(values),
        NcAttrValue::Floats(values) => numbers(values),
        NcAttrValue::Doubles(values) => numbers(values),
        _ => Attribute::Other,
    };
    stored.iter().map(|attribute| (attribute.name.clone(), convert(&attribute.value))).collect()
}

fn element(stored: &NcType) -> Element {
    let dtype = match stored {
        NcType::Byte => DType::I8,
        NcType::Short => DType::I16,
        NcType::Int => DType::I32,
        NcType::Int64 => DType::I64,
        NcType::UByte => DType::U8,
        NcType::UShort => DType::U16,
        NcType::UInt => DType::U32,
        NcType::UInt64 => DType::U64,
        NcType::Float => DType::F32,
        NcType::Double => DType::F64,
        _ => return Element::Text(1),
    };
    Element::Number { dtype, big_endian: true }
}

struct Root {
    place: Place,
    input: Arc<Input>,
    variables: BTreeMap<String, NcVariable>,
    records: u64,
    record_bytes: u64,
}

impl Group for Root {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.variables.keys().cloned().collect())
    }

    fn child(&self, name: &str) -> Result<Option<Node>> {
        let Some(stored) = self.variables.get(name) else { return Ok(None) };
        let (place, element) = (self.place.child(name), element(&stored.dtype));
        if stored.dimensions.iter().skip(1).any(|dimension| dimension.is_unlimited) {
            return Err(place.error("an unlimited dimension is not the first"));
        }
        let extents = stored.dimensions.iter().map(|axis| if axis.is_unlimited { self.records } else { axis.size });
        let shape: Vec<_> = extents.map(|extent| extent as usize).collect();
        let is_interleaved = stored.is_record_var && stored.record_size != self.record_bytes && self.records > 1;
        let storage = Arc::new(Variable {
            place: place.clone(),
            input: self.input.clone(),
            shape: shape.clone(),
            element: element.clone(),
            dimensions: stored.dimensions.iter().map(|dimension| dimension.name.clone()).collect(),
            offset: stored.data_offset,
            record: is_interleaved.then_some((stored.record_size, self.record_bytes)),
        });
        let kind = Kind::Array(Array { shape, element, storage });
        Ok(Some(Node { place, attributes: attributes(&stored.attributes), kind }))
    }
}

struct Variable {
    place: Place,
    input: Arc<Input>,
    shape: Vec<usize>,
    element: Element,
    dimensions: Vec<String>,
    offset: u64,
    /// Where other variables lie between its records: its own bytes in a record, and those of all.
    record: Option<(u64, u64)>,
}

impl Storage for Variable {
    fn source(&self) -> Result<Arc<dyn TileSource>> {
        let (place, input, element) = (self.place.clone(), self.input.clone(), self.element.clone());
        let (shape, offset, order) = (self.shape.clone(), self.offset, Order::RowMajor);
        let Some((own, pitch)) = self.record else {
            return Ok(Arc::new(ContiguousSource::new(place, input, offset, element, &shape, order)?));
        };
        let length = pitch.saturating_mul(shape[0] as u64 - 1).saturating_add(own);
        if offset.saturating_add(length) > input.bytes {
            let sizes = format!("its {} bytes are too few for {} records of {pitch}", input.bytes, shape[0]);
            return Err(place.error(format!("the file is truncated: {sizes}")));
        }
        let mut strides = dense_strides(&shape, 0..shape.len(), element.size());
        strides[0] = pitch as usize;
        let grid = Grid { chunk: shape.clone(), shape, element, strides, order, codecs: Vec::new(), fill: Vec::new() };
        Ok(Arc::new(ChunkedSource::new(place, grid, Box::new(Records { input, offset, length }))?))
    }

    fn dimensions(&self) -> Result<Option<Vec<String>>> {
        Ok(Some(self.dimensions.clone()))
    }
}

/// All records of a variable, as one chunk with gaps in it.
#[derive(Debug)]
struct Records {
    input: Arc<Input>,
    offset: u64,
    length: u64,
}

impl Chunks for Records {
    fn visit(&self, positions: &Region, _context: IoContext<'_>, visit: Visit<'_>) -> Result<()> {
        let read_at = &|target: &mut [u8], position| self.input.read_at(target, position);
        let chunk = || Chunk { read_at, position: self.offset, length: self.length, skipped: 0 };
        positions.try_for_each_index(|position| visit(position, Some(chunk())))?;
        self.input.check_unchanged()
    }

    fn workspace_bytes(&self) -> usize {
        0
    }
}
