//! One message, and where the columns of its batch lie.

use std::fmt::Display;
use std::sync::Arc;

use arrow_ipc::{CompressionType, Message, MessageHeader, RecordBatch};
use arrow_schema::{DataType, UnionMode};
use flatbuffers::VerifierOptions;
use girih_tile::{Error, Result};

use super::CONTINUATION;
use super::buffer::{Codec, Stored};
use crate::input::Input;

pub const MOST_METADATA_BYTES: u64 = 64 << 20;
/// A batch's metadata, stored and parsed, for each column of the table.
pub const METADATA_BYTES: usize = 160;

/// The metadata of a message, which has not been verified yet.
pub struct Envelope {
    pub offset: u64,
    metadata: Vec<u8>,
    body: u64,
}

impl Envelope {
    /// `None` for the mark that ends a stream.
    pub fn read(input: &Input, offset: u64) -> Result<Option<Self>> {
        let truncated = || damage(input, offset, "the file ends within it");
        let mut prefix = [0; 8];
        offset.checked_add(8).filter(|&end| end <= input.bytes).ok_or_else(truncated)?;
        input.read_at(&mut prefix, offset)?;
        // Before Arrow 0.15, a message started with its length.
        let skipped = if prefix.starts_with(CONTINUATION) { 4 } else { 0 };
        let length = u64::from(bytemuck::pod_read_unaligned::<u32>(&prefix[skipped..][..4]));
        let start = offset + skipped as u64 + 4;
        if length > input.bytes - start {
            return Err(truncated());
        } else if length > MOST_METADATA_BYTES {
            return Err(damage(input, offset, "its metadata is longer than 64 MiB"));
        }
        let mut metadata = vec![0; length as usize];
        input.read_at(&mut metadata, start)?;
        Ok((length > 0).then_some(Self { offset, metadata, body: start + length }))
    }

    /// Also returns where the message ends.
    pub fn message(&self, input: &Input) -> Result<(Message<'_>, u64)> {
        let message = arrow_ipc::root_as_message_with_opts(&limits_of(&self.metadata), &self.metadata);
        let message = message.map_err(|_| damage(input, self.offset, "its metadata is damaged"))?;
        let length = u64::try_from(message.bodyLength()).ok().filter(|&length| length <= input.bytes - self.body);
        Ok((message, self.body + length.ok_or_else(|| damage(input, self.offset, "the file ends within it"))?))
    }
}

/// Many fields may point to one long name, of which each would get a copy. So the size with those copies is bounded.
pub fn limits_of(metadata: &[u8]) -> VerifierOptions {
    VerifierOptions { max_apparent_size: 8 * metadata.len() + (16 << 20), ..VerifierOptions::default() }
}

pub fn damage(input: &Input, offset: u64, cause: impl Display) -> Error {
    input.error(format!("the message at byte {offset} cannot be read: {cause}"))
}

/// Where a column starts in a batch's lists of nodes and buffers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    node: usize,
    /// Not counting the data buffers of views, whose number differs from batch to batch.
    buffer: usize,
    views: usize,
}

impl Place {
    /// The place that follows a column of this type.
    pub fn after(self, data_type: &DataType) -> Self {
        use DataType::*;
        let inside = self.inside(data_type);
        match data_type {
            List(item)
            | LargeList(item)
            | FixedSizeList(item, _)
            | ListView(item)
            | LargeListView(item)
            | Map(item, _) => inside.after(item.data_type()),
            Struct(fields) => fields.iter().fold(inside, |place, field| place.after(field.data_type())),
            Union(fields, _) => fields.iter().fold(inside, |place, (_, field)| place.after(field.data_type())),
            RunEndEncoded(ends, values) => inside.after(ends.data_type()).after(values.data_type()),
            _ => inside,
        }
    }

    /// The place of its first child.
    pub fn inside(self, data_type: &DataType) -> Self {
        use DataType::*;
        let buffers = match data_type {
            Null | RunEndEncoded(..) => 0,
            Struct(_) | FixedSizeList(..) | Union(_, UnionMode::Sparse) => 1,
            Utf8 | LargeUtf8 | Binary | LargeBinary | ListView(_) | LargeListView(_) => 3,
            _ => 2,
        };
        let views = self.views + usize::from(matches!(data_type, Utf8View | BinaryView));
        Self { node: self.node + 1, buffer: self.buffer + buffers, views }
    }
}

#[derive(Clone, Copy)]
pub struct Node {
    pub length: usize,
    pub has_nulls: bool,
}

/// A batch of records, or of a dictionary's values.
pub struct Batch {
    pub input: Arc<Input>,
    pub offset: u64,
    pub end: u64,
    pub rows: usize,
    pub codec: Option<Codec>,
    nodes: Vec<Node>,
    /// The start and the length of each.
    buffers: Vec<[u64; 2]>,
    /// For each number of view columns, the data buffers that they have.
    view_buffers: Vec<usize>,
}

impl Batch {
    pub fn read(input: &Arc<Input>, offset: u64) -> Result<Self> {
        let envelope = Envelope::read(input, offset)?.ok_or_else(|| damage(input, offset, "it is empty"))?;
        let (message, end) = envelope.message(input)?;
        let batch = match message.header_type() {
            MessageHeader::DictionaryBatch => message.header_as_dictionary_batch().and_then(|batch| batch.data()),
            _ => message.header_as_record_batch(),
        };
        let batch = batch.ok_or_else(|| damage(input, offset, "it is not a batch"))?;
        Self::new(input, &envelope, end, batch).ok_or_else(|| damage(input, offset, "its sizes do not fit its body"))
    }

    fn new(input: &Arc<Input>, envelope: &Envelope, end: u64, batch: RecordBatch<'_>) -> Option<Self> {
        // Far more than any file has, and so few that no product with an element's size overflows.
        let size = |number: i64| usize::try_from(number).ok().filter(|&size| size < 1 << 52);
        let node = |node: &arrow_ipc::FieldNode| {
            Some(Node { length: size(node.length())?, has_nulls: node.null_count() != 0 })
        };
        let buffer = |buffer: &arrow_ipc::Buffer| {
            let (start, length) = (envelope.body + size(buffer.offset())? as u64, size(buffer.length())? as u64);
            (length == 0 || start + length <= end).then_some([start, length])
        };
        let buffers: Vec<_> = batch.buffers().into_iter().flatten().map(buffer).collect::<Option<_>>()?;
        let mut view_buffers = vec![0];
        for count in batch.variadicBufferCounts().into_iter().flatten() {
            view_buffers.push(Some(view_buffers.last()? + size(count)?).filter(|&sum| sum <= buffers.len())?);
        }
        let codec = match batch.compression().map(|compression| compression.codec()) {
            None => None,
            Some(CompressionType::LZ4_FRAME) => Some(Codec::Lz4),
            Some(CompressionType::ZSTD) => Some(Codec::Zstd),
            Some(_) => return None,
        };
        let nodes = batch.nodes().into_iter().flatten().map(node).collect::<Option<_>>()?;
        let (input, offset, rows) = (input.clone(), envelope.offset, size(batch.length())?);
        Some(Self { input, offset, end, rows, codec, nodes, buffers, view_buffers })
    }

    pub fn damage(&self, cause: impl Display) -> Error {
        damage(&self.input, self.offset, cause)
    }

    pub fn node(&self, place: Place) -> Result<Node> {
        self.nodes.get(place.node).copied().ok_or_else(|| self.too_few_columns())
    }

    /// The node of a column of the table, and not of the items of its lists.
    pub fn column(&self, place: Place) -> Result<Node> {
        let (node, rows) = (self.node(place)?, self.rows);
        if node.length == rows {
            Ok(node)
        } else {
            Err(self.damage(format!("a column has {} of its {rows} rows", node.length)))
        }
    }

    /// A column's buffer. The first marks its nulls.
    pub fn buffer(&self, place: Place, number: usize) -> Result<Stored> {
        let position = self.view_buffers.get(place.views).map(|before| before + place.buffer + number);
        let &[start, length] = position.and_then(|at| self.buffers.get(at)).ok_or_else(|| self.too_few_columns())?;
        Stored::new(&self.input, start, length, self.codec)
    }

    /// The number of data buffers of a column of views.
    pub fn view_buffers(&self, place: Place) -> usize {
        self.view_buffers.get(place.views..place.views + 2).map_or(0, |sums| sums[1] - sums[0])
    }

    fn too_few_columns(&self) -> Error {
        self.damage("it has fewer columns than the schema")
    }
}
