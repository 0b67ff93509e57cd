//! One data set of an HDF5 file.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use arrow_schema::DataType;
use girih_tile::{DType, IoContext, Order, Region, Result, TileSource};
use hdf5_reader::error::{Error as Fault, Result as Parsed};
use hdf5_reader::global_heap::GlobalHeapCollection;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::dataspace::DataspaceType;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::{Dataset, Hdf5File};

use super::index::Index;
use super::{Members, old_layout, parse, types};
use crate::convert::little_endian;
use crate::hierarchy::{Array, Column, Kind, Node, Storage, cells};
use crate::stored::{Chunk, ChunkedSource, Chunks, ContiguousSource, Element, Grid, Place, Visit, dense_strides};

/// HDF5 spreads new text over at most 16 collections at a time.
const COLLECTIONS_KEPT: usize = 16;

struct Stored {
    parent: Members,
    place: Place,
    dataset: Dataset,
    element: Element,
    /// Column-major for MATLAB, whose axes are the reverse of those that it stores.
    order: Order,
}

pub fn node(parent: Members, place: Place, dataset: Dataset) -> Result<Node> {
    let attributes = parse(&place, || Ok(types::attributes(&dataset.attributes())))?;
    let element = types::element(dataset.dtype(), Some(dataset.vlen_reference_size()));
    let mut stored = Stored { parent, place: place.clone(), dataset, element, order: Order::RowMajor };
    if let Some(crate::hierarchy::Attribute::Texts(class)) = attributes.get("MATLAB_class") {
        stored.element = match (class.concat().as_str(), stored.element) {
            _ if attributes.contains_key("MATLAB_empty") => Element::Other("an empty MATLAB array".into()),
            ("char", _) => Element::Other("MATLAB text".into()),
            ("logical", element) if element.size() == 1 => Element::Number { dtype: DType::Bool, big_endian: false },
            (_, element) => element,
        };
        stored.order = if stored.element.dtype().is_some() { Order::ColumnMajor } else { Order::RowMajor };
    }
    let (shape, element) = (stored.ordered(stored.dataset.shape()), stored.element.clone());
    Ok(Node { place, attributes, kind: Kind::Array(Array { shape, element, storage: Arc::new(stored) }) })
}

impl Stored {
    fn ordered<T: Copy + Into<u64>>(&self, stored: &[T]) -> Vec<usize> {
        self.order.axes(stored.len()).map(|axis| stored[axis].into() as usize).collect()
    }

    /// The layout and the codecs.
    fn describe(&self) -> Result<(DataLayout, Vec<crate::codec::Codec>)> {
        let unread = |what: &str| self.place.error(format!("{what}, which Girih cannot read"));
        let header = parse(&self.place, || self.parent.file.parser.get_or_parse_header(self.dataset.address()))?;
        let (shape, most) = (self.dataset.shape(), self.dataset.max_dims().unwrap_or_default());
        if shape.iter().zip(most).any(|(extent, most)| extent > most) {
            return Err(self.place.error(format!("the shape {shape:?} is beyond the greatest that it may have")));
        }
        let (mut layout, mut codecs) = (None, Vec::new());
        for message in &header.messages {
            match message {
                HdfMessage::DataLayout(message) => layout = Some(message.layout.clone()),
                HdfMessage::FilterPipeline(pipeline) => {
                    let found = pipeline.filters.iter().map(|filter| types::codec(filter, self.element.size()));
                    let found = found.collect::<Result<_, _>>();
                    codecs = found.map_err(|filter| unread(&format!("the data is packed by the filter {filter}")))?;
                }
                HdfMessage::ExternalFiles(_) => return Err(unread("the data is kept in other files")),
                HdfMessage::Dataspace(space) if space.dataspace_type == DataspaceType::Null => {
                    return Err(self.place.error("this data set has no shape and no elements"));
                }
                _ => {}
            }
        }
        if let Some(dtype) = self.element.dtype()
            && !types::has_usual_bits(&parse(&self.place, || self.dataset.raw_datatype())?, dtype)
        {
            return Err(unread("the numbers have an unusual layout of bits, as in bfloat16"));
        }
        let layout =
            parse(&self.place, || old_layout::find(&self.parent.file.parser, self.dataset.address()))?.or(layout);
        Ok((layout.ok_or_else(|| self.place.error("the data set has no layout"))?, codecs))
    }
}

impl Storage for Stored {
    fn source(&self) -> Result<Arc<dyn TileSource>> {
        let (place, file, element, order) = (self.place.clone(), &self.parent.file, self.element.clone(), self.order);
        let (shape, superblock) = (self.ordered(self.dataset.shape()), file.parser.superblock());
        let bytes = place.bytes_of(&shape, &element)? as u64;
        let is_unwritten = |address| Cursor::is_undefined_offset(address, superblock.offset_size);
        let whole = || shape.iter().map(|&extent| extent.max(1)).collect();
        let (chunk, codecs, chunks): (Vec<_>, _, Box<dyn Chunks>) = match self.describe()? {
            (DataLayout::Compact { data }, _) => (whole(), Vec::new(), Box::new(InHeader(Some(data)))),
            (DataLayout::Contiguous { address, .. } | DataLayout::Chunked { address, .. }, _)
                if is_unwritten(address) =>
            {
                (whole(), Vec::new(), Box::new(InHeader(None)))
            }
            (DataLayout::Contiguous { size, .. }, _) if size != bytes => {
                return Err(place.error(format!("the shape {shape:?} needs {bytes} bytes, but {size} are stored")));
            }
            (DataLayout::Contiguous { address, .. }, _) => {
                let offset = address.saturating_add(superblock.base_address);
                return Ok(Arc::new(ContiguousSource::new(place, file.input.clone(), offset, element, &shape, order)?));
            }
            (DataLayout::Chunked { address, chunk_indexing, dims: mut chunk, .. }, codecs) => {
                // Newer files end it with the size of an element.
                chunk.truncate(shape.len());
                let index = Index {
                    file: file.clone(),
                    place: place.clone(),
                    dataset: self.dataset.clone(),
                    chunk: chunk.clone(),
                    address,
                    kind: chunk_indexing,
                    element_size: element.size(),
                    is_filtered: !codecs.is_empty(),
                    order,
                };
                (self.ordered(&chunk), codecs, Box::new(index))
            }
        };
        let fill = self.dataset.fill_value().and_then(|fill| fill.value.clone());
        let fill = fill.filter(|fill| fill.len() == element.size()).unwrap_or_default();
        let strides = dense_strides(&chunk, order.axes(chunk.len()), element.size());
        Ok(Arc::new(ChunkedSource::new(place, Grid { shape, element, chunk, strides, order, codecs, fill }, chunks)?))
    }

    fn texts(&self) -> Result<Column> {
        let (place, parser) = (self.place.clone(), self.parent.file.parser.clone());
        Ok(Column::converted(&self.place, self.source()?, DataType::Utf8, move |references| {
            let mut heap = Heap { parser: &parser, collections: HashMap::new() };
            let mut text = |reference| heap.get(reference, 1).map(|text| String::from_utf8_lossy(text).into_owned());
            Column::texts(&place, cells(references).map(|reference| parse(&place, || text(reference))))
        }))
    }

    /// netCDF-4 names an axis by attaching to it the data set of that name, as a scale.
    fn dimensions(&self) -> Result<Option<Vec<String>>> {
        let (parser, rank) = (&self.parent.file.parser, self.dataset.ndim());
        parse(&self.place, || {
            let Ok(scales) = self.dataset.attribute("DIMENSION_LIST") else {
                let is_netcdf = self.parent.lineage[0].attribute("_NCProperties").is_ok();
                let is_scale = self.dataset.attribute("_Netcdf4Dimid").is_ok();
                let name = |axis| if is_scale && axis == 0 { self.place.name().to_owned() } else { String::new() };
                return Ok((is_netcdf || is_scale).then(|| (0..rank).map(name).collect()));
            };
            let mut heap = Heap { parser, collections: HashMap::new() };
            let address_size = usize::from(parser.superblock().offset_size);
            let name = |reference| {
                let address = heap.get(reference, address_size)?.get(..address_size).map(little_endian);
                let mut groups = self.parent.lineage.iter().rev();
                let name = groups.find_map(|group| group.child_name_by_address(address?).ok().flatten());
                Ok(name.unwrap_or_default())
            };
            scales.raw_data.chunks_exact(self.dataset.vlen_reference_size()).map(name).collect::<Parsed<_>>().map(Some)
        })
    }
}

/// Follows references to data of variable length. The parser's own cache would keep 64 MiB of it.
struct Heap<'a> {
    parser: &'a Hdf5File,
    collections: HashMap<u64, GlobalHeapCollection>,
}

impl Heap<'_> {
    fn get(&mut self, reference: &[u8], item_size: usize) -> Parsed<&[u8]> {
        let (superblock, mut cursor) = (self.parser.superblock(), Cursor::new(reference));
        let (offset_size, length_size) = (superblock.offset_size, superblock.length_size);
        let (count, address, index) = (cursor.read_u32_le()?, cursor.read_offset(offset_size)?, cursor.read_u32_le()?);
        if count == 0 {
            return Ok(&[]);
        }
        if self.collections.len() > COLLECTIONS_KEPT {
            self.collections.retain(|&kept, _| kept == address);
        }
        let storage = self.parser.storage();
        let collection = match self.collections.entry(address) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(GlobalHeapCollection::parse_at_storage(storage, address, offset_size, length_size)?)
            }
        };
        let object = index.try_into().ok().and_then(|index| collection.get_object(index));
        let bytes = object.and_then(|object| object.data.get(..count as usize * item_size));
        bytes.ok_or_else(|| Fault::Other(format!("the heap at byte {address} lacks its object {index}")))
    }
}

/// The only chunk of a data set that is stored in its header, or was never written.
#[derive(Debug)]
struct InHeader(Option<Vec<u8>>);

impl Chunks for InHeader {
    fn visit(&self, positions: &Region, _context: IoContext<'_>, visit: Visit<'_>) -> Result<()> {
        let bytes = self.0.as_deref().unwrap_or_default();
        let read_at = &|target: &mut [u8], position: u64| {
            target.copy_from_slice(&bytes[position as usize..][..target.len()]);
            Ok(())
        };
        let chunk = |_| Chunk { read_at, position: 0, length: bytes.len() as u64, skipped: 0 };
        positions.try_for_each_index(|position| visit(position, self.0.as_ref().map(chunk)))
    }

    fn workspace_bytes(&self) -> usize {
        0
    }
}
