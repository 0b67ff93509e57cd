//! Small files that once cost a reader its stack, gigabytes of memory, or minutes.

use arrow_ipc::{FieldBuilder, IntBuilder, MessageBuilder, MessageHeader, MetadataVersion, SchemaBuilder, Type};
use flatbuffers::FlatBufferBuilder;

use super::sparse_support::label_rows;
use super::table_files::all_cells;
use super::*;
use crate::table::{self, CsvOptions, TableSource};

fn limited() -> OpenOptions {
    OpenOptions { memory: 64 << 20, ..OpenOptions::default() }
}

fn open_table(path: &Path) -> Result<Arc<dyn TableSource>> {
    table::open(&[path.into()], &limited(), &CsvOptions::default())
}

/// Asserts that the readers of arrays and of tables both refuse a file, with these words.
#[track_caller]
fn check_both_refuse(content: &[u8], expected: &str) {
    let scratch = Scratch::new();
    let path = scratch.file("input", content);
    let as_array = open(&path, &limited()).and_then(|contents| label_rows(&contents.labels[0])).map(drop);
    for outcome in [as_array, open_table(&path).and_then(|table| all_cells(&*table)).map(drop)] {
        let error = outcome.unwrap_err();
        assert!(matches!(error, Error::Format { .. } | Error::MemoryLimit(_)), "{error:?}");
        assert!(error.to_string().contains(expected), "{error}");
    }
}

fn varint(value: usize) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], varint(value >> 7)].concat() }
}

/// A field of Thrift. The tag has the step from the last field's number, and the kind.
fn field(tag: u8, value: usize) -> Vec<u8> {
    [vec![tag], varint(2 * value)].concat()
}

fn group(name: &[u8], children: usize) -> Vec<u8> {
    [&field(0x35, 0), &[0x18][..], &varint(name.len()), name, &field(0x15, children), &[0]].concat()
}

const NUMBERS: &[u8] = b"\x15\x02\x25\x00\x18\x01n\0";
const STRINGS: &[u8] = b"\x15\x0c\x25\x00\x18\x01s\x25\x00\0";

/// `schema` has so many elements, and `groups` is all that follows it in the footer.
fn parquet(pages: &[u8], elements: usize, schema: &[u8], groups: &[u8]) -> Vec<u8> {
    let footer = [b"\x15\x02\x19\xfc", &varint(elements)[..], schema, groups].concat();
    [b"PAR1", pages, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

fn without_rows(elements: usize, schema: &[&[u8]]) -> Vec<u8> {
    parquet(&[], elements, &schema.concat(), b"\x16\x00\x19\x0c\0")
}

/// One row of a number, and of a string whose page is as given.
fn one_row(codec: usize, encoding: usize, unpacked: usize, values: &[u8]) -> Vec<u8> {
    let page = |encoding, unpacked, values: &[u8]| {
        let sizes = [0, unpacked, values.len()].map(|value| field(0x15, value)).concat();
        [&sizes, &[0x2c][..], &[1, encoding, 3, 3].map(|value| field(0x15, value)).concat(), &[0, 0], values].concat()
    };
    let chunk = |kind, codec, start, unpacked, page: &[u8]| {
        let sizes = [1, unpacked + page.len(), page.len()].map(|value| field(0x16, value)).concat();
        let head =
            [b"\x26\x00\x1c", &field(0x15, kind)[..], b"\x19\x15\x00\x19\x18\x01x", &field(0x15, codec)].concat();
        [head, sizes, field(0x26, start), vec![0, 0]].concat()
    };
    let pages = [page(0, 4, &[7, 0, 0, 0]), page(encoding, unpacked, values)];
    let chunks = [chunk(1, 0, 4, 0, &pages[0]), chunk(6, codec, 4 + pages[0].len(), unpacked, &pages[1])].concat();
    let groups = [b"\x16\x02\x19\x1c\x19\x2c", &chunks[..], b"\x16\x00\x16\x02\0\0"].concat();
    parquet(&pages.concat(), 3, &[&group(b"root", 2), NUMBERS, STRINGS].concat(), &groups)
}

#[test]
fn a_parquet_schema_has_a_bounded_depth() {
    let nested = |depth: usize| without_rows(depth + 1, &[&group(b"g", 1).repeat(depth), NUMBERS]);
    assert_eq!(open_table(&Scratch::new().file("input", nested(100))).unwrap().fields().len(), 1);
    check_both_refuse(&nested(100_000), "beyond the limit of 100 levels");
}

#[test]
fn the_paths_in_a_parquet_schema_count_as_memory() {
    let schema = [&group(b"root", 1), &group(&[b'g'; 100_000], 20_000), &NUMBERS.repeat(20_000)[..]];
    check_both_refuse(&without_rows(20_002, &schema), "needs 6.00 GB of memory");
}

#[test]
fn the_counts_in_delta_encodings_are_checked() {
    let run = |count: usize, first: u8| [&[128, 1, 4], &varint(count)[..], &[2 * first]].concat();
    let file = |encoding, values: Vec<u8>| one_row(0, encoding, values.len(), &values);
    let sound = file(7, [run(1, 0), run(1, 2), b"ab".into()].concat());
    let table = open_table(&Scratch::new().file("input", sound)).unwrap();
    assert_eq!(all_cells(&*table).unwrap()[1], [Some("ab".into())]);
    for damaged in [file(6, run(1 << 40, 0)), file(7, run(1 << 40, 0)), file(7, [run(1, 0), run(1 << 40, 0)].concat())]
    {
        check_both_refuse(&damaged, "it has more values than its header says");
    }
}

#[test]
fn a_page_claims_no_more_than_its_codec_can_give() {
    for codec in [1, 2, 6, 7] {
        check_both_refuse(&one_row(codec, 0, i32::MAX as usize, &[0; 8]), "its header is damaged");
    }
}

#[test]
fn arrow_fields_that_share_a_long_name_are_not_copied() {
    let mut builder = FlatBufferBuilder::new();
    let name = builder.create_string(&"n".repeat(50_000));
    let mut integer = IntBuilder::new(&mut builder);
    integer.add_bitWidth(8);
    let integer = integer.finish();
    let mut field = FieldBuilder::new(&mut builder);
    field.add_name(name);
    field.add_type_type(Type::Int);
    field.add_type_(integer.as_union_value());
    let field = field.finish();
    let fields = builder.create_vector(&vec![field; 20_000]);
    let mut schema = SchemaBuilder::new(&mut builder);
    schema.add_fields(fields);
    let schema = schema.finish();
    let mut message = MessageBuilder::new(&mut builder);
    message.add_version(MetadataVersion::V5);
    message.add_header_type(MessageHeader::Schema);
    message.add_header(schema.as_union_value());
    let message = message.finish();
    builder.finish(message, None);
    let metadata = builder.finished_data();
    let stream = [&[0xff; 4], &(metadata.len() as u32).to_le_bytes(), metadata].concat();
    check_both_refuse(&stream, "its metadata is damaged");
}

#[test]
fn many_columns_of_one_name_are_told_apart_in_linear_time() {
    let text = format!("{}a_duplicated_1,a\n{}1\n", "a,".repeat(100_000), "1,".repeat(100_001));
    let table = open_table(&Scratch::new().file("t.csv", text)).unwrap();
    let last: Vec<_> = table.fields()[99_999..].iter().map(|field| &*field.name).collect();
    assert_eq!(last, ["a_duplicated_99998", "a_duplicated_1_duplicated_0", "a_duplicated_99999"]);
}

#[test]
fn many_rows_that_start_as_comments_do_are_found_in_linear_time() {
    let text = format!("{}white,y\n", "#ff0000,x\n".repeat(100_000));
    assert_eq!(open_table(&Scratch::new().file("t.csv", text)).unwrap().rows(), 100_000);
}
