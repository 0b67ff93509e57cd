//! Reads the schema, and finds each batch.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_ipc::{Endianness, MessageHeader};
use arrow_schema::DataType;
use girih_tile::{Result, Span};

use super::FILE_MAGIC;
use super::batch::{Batch, Envelope, MOST_METADATA_BYTES, Place, damage, limits_of};
use crate::OpenOptions;
use crate::columnar::{Choice, Column, Kind, number_type};
use crate::input::Input;

#[derive(Debug)]
pub struct Index {
    pub input: Arc<Input>,
    pub fields: Vec<Field>,
    /// Where each batch that has rows lies in the file, and the rows up to its end.
    batches: Vec<(u64, usize)>,
    pub dictionaries: Dictionaries,
    /// Whether a column of the matrix has a null.
    pub has_nulls: bool,
    pub is_compressed: bool,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
    pub place: Place,
    pub dictionary: Option<i64>,
}

#[derive(Debug)]
pub struct Dictionaries {
    pub messages: Vec<Dictionary>,
    /// In a file, each dictionary holds for all batches. In a stream, it holds from where it stands.
    pub is_stream: bool,
}

#[derive(Debug)]
pub struct Dictionary {
    pub id: i64,
    pub offset: u64,
    pub is_delta: bool,
}

impl Dictionaries {
    /// Those that have come by the batch at `offset`.
    pub fn before(&self, offset: u64) -> &[Dictionary] {
        &self.messages[..self.messages.partition_point(|message| !self.is_stream || message.offset < offset)]
    }
}

/// What a reader learns of a file while it is indexed.
pub trait Survey: Sized {
    fn new(input: &Input, columns: &[Column], metadata: &HashMap<&str, &str>, options: &OpenOptions) -> Result<Self>;

    /// Returns whether the batch has nulls that matter.
    fn add(&mut self, fields: &[Field], batch: &Batch) -> Result<bool>;
}

impl Survey for Choice {
    fn new(input: &Input, columns: &[Column], metadata: &HashMap<&str, &str>, options: &OpenOptions) -> Result<Self> {
        Choice::new(input, columns, |key| metadata.get(key).copied(), options)
    }

    fn add(&mut self, fields: &[Field], batch: &Batch) -> Result<bool> {
        let mut has_nulls = false;
        for Field { data_type, place, .. } in self.matrix.iter().map(|&column| &fields[column]) {
            let items = item_type(data_type).map(|_| batch.node(place.inside(data_type))).transpose()?;
            has_nulls |= batch.column(*place)?.has_nulls || items.is_some_and(|items| items.has_nulls);
        }
        Ok(has_nulls)
    }
}

impl Index {
    pub fn read<S: Survey>(input: Arc<Input>, options: &OpenOptions) -> Result<(Self, S)> {
        let is_stream = input.head(FILE_MAGIC.len())? != FILE_MAGIC;
        let (fields, batches, dictionaries) =
            (Vec::new(), Vec::new(), Dictionaries { messages: Vec::new(), is_stream });
        let mut index = Self { input, fields, batches, dictionaries, has_nulls: false, is_compressed: false };
        let survey = if is_stream { index.read_stream(options) } else { index.read_file(options) }?;
        Ok((index, survey))
    }

    fn read_stream<S: Survey>(&mut self, options: &OpenOptions) -> Result<S> {
        let input = self.input.clone();
        let no_schema = || damage(&input, 0, "it is not a schema");
        let first = Envelope::read(&input, 0)?.ok_or_else(no_schema)?;
        let (message, mut offset) = first.message(&input)?;
        let mut survey = self.take_schema(message.header_as_schema().ok_or_else(no_schema)?, options)?;
        while offset < input.bytes
            && let Some(envelope) = Envelope::read(&input, offset)?
        {
            offset = self.add(&envelope, &mut survey, options)?;
        }
        if offset + 8 < input.bytes {
            return Err(input.error(format!("the stream ends at byte {offset}, but more data follows it")));
        }
        Ok(survey)
    }

    fn read_file<S: Survey>(&mut self, options: &OpenOptions) -> Result<S> {
        let (input, mut tail) = (self.input.clone(), [0; 10]);
        if input.bytes >= 18 {
            input.read_at(&mut tail, input.bytes - 10)?;
        }
        let [a, b, c, d, ending @ ..] = tail;
        if ending != FILE_MAGIC[..6] {
            return Err(input.error("this Arrow file has no footer: it is truncated, or is still being written"));
        }
        let length = u64::from(u32::from_le_bytes([a, b, c, d]));
        if length > MOST_METADATA_BYTES.min(input.bytes - 18) {
            return Err(
                input.error(format!("the footer claims {length} bytes: more than the file has, or than 64 MiB"))
            );
        }
        let (mut bytes, start) = (vec![0; length as usize], input.bytes - 10 - length);
        input.read_at(&mut bytes, start)?;
        let damaged = || input.error(format!("the footer at byte {start} is damaged"));
        let footer = arrow_ipc::root_as_footer_with_opts(&limits_of(&bytes), &bytes).map_err(|_| damaged())?;
        let mut survey = self.take_schema(footer.schema().ok_or_else(damaged)?, options)?;
        for block in [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten() {
            let envelope = Envelope::read(&input, u64::try_from(block.offset()).map_err(|_| damaged())?)?;
            self.add(&envelope.ok_or_else(damaged)?, &mut survey, options)?;
        }
        Ok(survey)
    }

    fn take_schema<S: Survey>(&mut self, stored: arrow_ipc::Schema<'_>, options: &OpenOptions) -> Result<S> {
        if stored.endianness() != Endianness::Little {
            return Err(self.input.error("this Arrow data is big-endian, which Girih cannot read"));
        }
        let schema = arrow_ipc::convert::try_fb_to_schema(stored);
        let schema = schema.map_err(|error| self.input.error(format!("the schema is damaged: {error}")))?;
        let (mut place, mut columns) = (Place::default(), Vec::new());
        for (field, stored) in schema.fields().iter().zip(stored.fields().into_iter().flatten()) {
            let (name, data_type) = (field.name().clone(), field.data_type().clone());
            let kind = match item_type(&data_type) {
                Some(item) if item_type(item).and_then(number_type).is_some() => Some(Kind::Nested),
                Some(item) => number_type(item).map(Kind::Lists),
                None => number_type(&data_type).map(Kind::Numbers),
            };
            columns.push(Column {
                name: name.clone(),
                kind: kind.unwrap_or(Kind::Other),
                label: label_type(&data_type),
            });
            let (next, dictionary) = (place.after(&data_type), stored.dictionary().map(|encoding| encoding.id()));
            self.fields.push(Field { name, data_type, place: std::mem::replace(&mut place, next), dictionary });
        }
        let metadata: HashMap<_, _> =
            stored.custom_metadata().into_iter().flatten().filter_map(|pair| pair.key().zip(pair.value())).collect();
        S::new(&self.input, &columns, &metadata, options)
    }

    /// Returns where the message ends.
    fn add(&mut self, envelope: &Envelope, survey: &mut impl Survey, options: &OpenOptions) -> Result<u64> {
        options.cancellation.check()?;
        let ((message, end), offset) = (envelope.message(&self.input)?, envelope.offset);
        if let Some(dictionary) = message.header_as_dictionary_batch() {
            self.dictionaries.messages.push(Dictionary { id: dictionary.id(), offset, is_delta: dictionary.isDelta() });
            return Ok(end);
        } else if message.header_type() != MessageHeader::RecordBatch {
            return Err(damage(&self.input, offset, "it is not a batch"));
        }
        let batch = Batch::read(&self.input, offset)?;
        self.has_nulls |= survey.add(&self.fields, &batch)?;
        self.is_compressed |= batch.codec.is_some();
        if batch.rows > 0 {
            let rows = self.rows().checked_add(batch.rows).ok_or_else(|| batch.damage("it has too many rows"))?;
            self.batches.push((offset, rows));
        }
        Ok(end)
    }

    pub fn rows(&self) -> usize {
        self.batches.last().map_or(0, |&(_, rows)| rows)
    }

    /// Each batch that has some of these rows: where it lies in the file, and all its rows.
    pub fn batches(&self, rows: Span) -> impl Iterator<Item = (u64, Span)> {
        let located = |number: usize| {
            let (start, (offset, end)) =
                (number.checked_sub(1).map_or(0, |last| self.batches[last].1), self.batches[number]);
            (offset, Span::new(start, end))
        };
        let first = self.batches.partition_point(|&(_, end)| end <= rows.start);
        (first..self.batches.len()).map(located).take_while(move |(_, span)| span.start < rows.end)
    }
}

pub fn item_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

/// The type in which a column is given as labels, unless it is nested or impossible.
pub fn label_type(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    match data_type {
        Utf8 | LargeUtf8 | Utf8View => Some(Utf8),
        Binary | LargeBinary | BinaryView => Some(Binary),
        Dictionary(keys, values) => Some(Dictionary(keys.clone(), Box::new(label_type(values)?))),
        Decimal32(0 | 10.., _) | Decimal64(0 | 19.., _) | Decimal128(0 | 39.., _) | Decimal256(0 | 77.., _) => None,
        Null | Boolean | FixedSizeBinary(0..=0xffff) => Some(data_type.clone()),
        other => other.is_primitive().then(|| other.clone()),
    }
}
