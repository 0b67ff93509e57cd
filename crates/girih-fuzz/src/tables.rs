//! Opens files as a table, and reads its columns.

use girih_formats::labels;
use girih_formats::table::{self, ColumnSource, CsvOptions, DataType, StringBatch, Strings, TimeUnit, Values};
use girih_tile::{DType, Result, Span};

use crate::arrays::{MOST_ELEMENTS, read_source, within_workspace, worst};
use crate::case::{Case, MEMORY};

const MOST_COLUMNS: usize = 24;

pub fn read(case: &Case<'_>) -> Result<()> {
    let typed = |(name, code): (&str, &str)| Some((name.to_owned(), data_type(code)?));
    let types = case.list("types").unwrap_or_default();
    let text = CsvOptions {
        separator: case.letter("separator"),
        header: case.flag("header"),
        null_values: case.list("nulls"),
        types: types.iter().filter_map(|pair| pair.split_once(':').and_then(typed)).collect(),
        comment: case.option("comment").map(String::from),
        names: case.list("names"),
    };
    let table = table::open(&[case.path().into()], &case.open_options(), &text)?;
    let is_readable = |&column: &usize| !matches!(table.fields()[column].data_type, DataType::Other(_));
    let columns: Vec<_> = (0..table.fields().len()).filter(is_readable).take(MOST_COLUMNS).collect();
    worst(table.project(&columns, &[])?.columns.iter().map(read_column))
}

pub fn data_type(code: &str) -> Option<DataType> {
    Some(match code {
        "string" => DataType::String,
        "date" => DataType::Date,
        "seconds" => DataType::Datetime(TimeUnit::Seconds, None),
        "instant" => DataType::Datetime(TimeUnit::Nanoseconds, Some("UTC".into())),
        "local" => DataType::Datetime(TimeUnit::Microseconds, Some("Europe/Berlin".into())),
        "duration" => DataType::Duration(TimeUnit::Milliseconds),
        "decimal" => DataType::Decimal { precision: 18, scale: 3 },
        _ => DType::from_name(code).filter(|&dtype| dtype != DType::F16)?.into(),
    })
}

fn read_column(column: &ColumnSource) -> Result<()> {
    let values = match &column.values {
        Values::Nulls => Ok(()),
        Values::Numbers(numbers) => read_source(&**numbers),
        Values::Strings(strings) => read_strings(&**strings),
    };
    worst(column.validity.iter().map(|validity| read_source(&**validity)).chain([values]))
}

fn read_strings(strings: &dyn Strings) -> Result<()> {
    let (rows, mut text) = (strings.rows(), String::new());
    let mut visit = |StringBatch { strings, picks }: StringBatch<'_>| {
        for row in 0..picks.map_or(strings.len(), <[u32]>::len) {
            text.clear();
            labels::write_cell(strings, picks.map_or(row, |picks| picks[row] as usize), &mut text);
        }
        Ok(())
    };
    within_workspace(&Strings::access(strings), |context| {
        let spans = [Span::new(0, rows.min(MOST_ELEMENTS)), Span::new(rows - (rows / 2).min(MOST_ELEMENTS), rows)];
        spans.into_iter().try_for_each(|span| strings.scan(span, context, &mut visit).map(drop))
    })
}

pub fn read_edges(case: &Case<'_>) -> Result<()> {
    let opening = girih::graph::OpenOptions::new().directed(case.flag("directed") != Some(false));
    let opening = case.flag("header").into_iter().fold(opening, girih::graph::OpenOptions::has_header);
    let options = girih::Options::new().memory(MEMORY).threads(1).tier(girih::Tier::Interpreter);
    options.scope(|| opening.open(case.path()).map(drop))
}
