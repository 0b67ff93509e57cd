//! Writes labels as AnnData's `obs` or `var`. They are read twice: first to find the categories and the columns with
//! missing values, on which the layout depends.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_schema::{DataType, Field};
use girih_tile::{Cancellation, DType, Result, f16};
use rust_hdf5::{DatatypeMessage, H5Dataset, H5Group};

use super::Writer;
use super::arrays::{Numbers, create_array, mark_group};
use crate::Labels;
use crate::labels::{self, Cursor, as_text};

/// What the first pass learns of a column.
#[derive(Default)]
struct Survey {
    has_nulls: bool,
    codes: HashMap<String, i32>,
    /// The last dictionary, which the next batch is likely to share.
    dictionary: Option<ArrayRef>,
}

enum Values {
    Numbers(Numbers),
    Texts(H5Dataset),
    Codes(Numbers, HashMap<String, i32>),
}

struct Column {
    values: Values,
    mask: Option<Numbers>,
}

/// Without labels, the rows are named by their numbers, as AnnData names them.
pub fn write(
    writer: &mut Writer,
    name: &str,
    rows: usize,
    labels: Option<&Arc<dyn Labels>>,
    cancellation: &Cancellation,
) -> Result<()> {
    let numbers = || labels::from_strings("index", move || Ok((0..rows).map(|row| Ok(row.to_string()))));
    let labels = labels.filter(|labels| !labels.schema().fields().is_empty()).map_or_else(numbers, Arc::clone);
    let schema = labels.schema();
    let mut surveys: Vec<_> = schema.fields().iter().map(|_| Survey::default()).collect();
    for batch in Cursor::new(&labels)?.take(if surveys.len() > 1 { rows } else { 0 }) {
        cancellation.check()?;
        surveys.iter_mut().zip(batch?.columns()).skip(1).for_each(|(survey, column)| survey.add(column));
    }
    let names = usable_names(schema.fields().iter().map(|field| field.name().as_str()));
    let group = writer.note(create_table(&writer.root()?, name, &names), 0, cancellation)?;
    let mut columns = Vec::new();
    for (position, (survey, name)) in surveys.into_iter().zip(&names).enumerate() {
        let field = schema.field(position).clone().with_name(name);
        let field = if position == 0 { field.with_data_type(DataType::Utf8) } else { field };
        columns.push(writer.note(Column::create(&group, &field, rows, survey), 0, cancellation)?);
    }
    let mut start = 0;
    for batch in Cursor::new(&labels)?.take(rows) {
        let batch = batch?;
        for (column, cells) in columns.iter().zip(batch.columns()) {
            writer.note(column.write(start, cells), 48 * cells.len(), cancellation)?;
        }
        start += batch.num_rows();
    }
    Ok(())
}

/// Names that HDF5 and AnnData allow, each once. The first is that of the index.
fn usable_names<'a>(given: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for name in given {
        let mut name = match name {
            "" | "index" | "_index" if names.is_empty() => "_index".into(),
            "" | "." | "_index" => format!("{name}_"),
            _ => name.replace(['/', '\0'], "_"),
        };
        while names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    names
}

fn create_table(root: &H5Group, name: &str, columns: &[String]) -> rust_hdf5::Result<H5Group> {
    let group = root.create_group(name)?;
    mark_group(&group, "dataframe", "0.2.0")?;
    group.set_attr_string("_index", &columns[0])?;
    group.set_attr_string_array("column-order", &columns[1..].iter().map(String::as_str).collect::<Vec<_>>())?;
    Ok(group)
}

fn create_texts(group: &H5Group, name: &str, rows: usize) -> rust_hdf5::Result<H5Dataset> {
    create_array(group, name, DatatypeMessage::vlen_string_utf8(), &[rows], "string-array")
}

/// HDF5's text ends at a zero byte, so that is all of it that any reader would give.
fn write_texts<'a>(dataset: &H5Dataset, start: usize, texts: impl Iterator<Item = &'a str>) -> rust_hdf5::Result<()> {
    let texts: Vec<_> = texts.map(|text| text.split('\0').next().unwrap_or_default()).collect();
    if texts.is_empty() { Ok(()) } else { dataset.write_vlen_strings_slice(start as u64, &texts) }
}

impl Survey {
    fn add(&mut self, column: &ArrayRef) {
        self.has_nulls |= column.logical_null_count() > 0;
        let Some(dictionary) = column.as_any_dictionary_opt().map(|column| column.values()) else { return };
        if !self.dictionary.replace(dictionary.clone()).is_some_and(|last| Arc::ptr_eq(&last, dictionary)) {
            for category in as_text(dictionary).iter().flatten() {
                let code = self.codes.len() as i32;
                self.codes.entry(category.to_owned()).or_insert(code);
            }
        }
    }
}

impl Column {
    fn create(table: &H5Group, field: &Field, rows: usize, survey: Survey) -> rust_hdf5::Result<Self> {
        let (name, of) = (field.name().as_str(), field.data_type());
        let own_group = |encoding, version| {
            let group = table.create_group(name)?;
            mark_group(&group, encoding, version).map(|()| group)
        };
        if let DataType::Dictionary(..) = of {
            let group = own_group("categorical", "0.2.0")?;
            group.set_attr_numeric("ordered", &rust_hdf5::HBool::from(field.dict_is_ordered() == Some(true)))?;
            let mut categories = vec![""; survey.codes.len()];
            survey.codes.iter().for_each(|(category, &code)| categories[code as usize] = category);
            write_texts(&create_texts(&group, "categories", categories.len())?, 0, categories.into_iter())?;
            let codes = Numbers::create(&group, "codes", DType::I32, &[rows])?;
            return Ok(Self { values: Values::Codes(codes, survey.codes), mask: None });
        }
        let dtype = match of {
            DataType::Boolean => Some(DType::Bool),
            _ => DType::from_name(&of.to_string().to_lowercase()),
        };
        let nullable = match dtype {
            _ if !survey.has_nulls || of.is_floating() => None,
            Some(DType::Bool) => Some(own_group("nullable-boolean", "0.1.0")?),
            Some(_) => Some(own_group("nullable-integer", "0.1.0")?),
            None => Some(own_group("nullable-string-array", "0.1.0")?),
        };
        let (group, name) = nullable.as_ref().map_or((table, name), |group| (group, "values"));
        let values = match dtype {
            Some(dtype) => Values::Numbers(Numbers::create(group, name, dtype, &[rows])?),
            None => Values::Texts(create_texts(group, name, rows)?),
        };
        let mask = nullable.map(|group| Numbers::create(&group, "mask", DType::Bool, &[rows])).transpose()?;
        Ok(Self { values, mask })
    }

    fn write(&self, start: usize, cells: &dyn Array) -> rust_hdf5::Result<()> {
        let (at, count) = ([start], [cells.len()]);
        if let Some(mask) = &self.mask {
            let nulls = cells.logical_nulls();
            let is_null = |row| u8::from(nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)));
            mask.write(&at, &count, &(0..cells.len()).map(is_null).collect::<Vec<_>>())?;
        }
        match &self.values {
            Values::Numbers(numbers) => numbers.write(&at, &count, &bytes_of(cells)),
            Values::Texts(texts) => write_texts(texts, start, as_text(cells).iter().map(Option::unwrap_or_default)),
            Values::Codes(numbers, codes) => {
                let code = |text: Option<&str>| text.and_then(|text| codes.get(text)).map_or(-1, |&code| code);
                numbers.write(
                    &at,
                    &count,
                    &as_text(cells).iter().map(code).flat_map(i32::to_le_bytes).collect::<Vec<_>>(),
                )
            }
        }
    }
}

/// A missing float is NaN.
fn bytes_of(cells: &dyn Array) -> Vec<u8> {
    fn filled<T: bytemuck::Pod>(cells: impl Iterator<Item = Option<T>>, missing: T) -> Vec<u8> {
        bytemuck::cast_slice(&cells.map(|cell| cell.unwrap_or(missing)).collect::<Vec<_>>()).to_vec()
    }
    downcast_integer_array!(
        cells => filled(cells.iter(), 0),
        DataType::Float16 => filled(cells.as_primitive::<Float16Type>().iter(), f16::NAN),
        DataType::Float32 => filled(cells.as_primitive::<Float32Type>().iter(), f32::NAN),
        DataType::Float64 => filled(cells.as_primitive::<Float64Type>().iter(), f64::NAN),
        _ => cells.as_boolean().iter().map(|cell| u8::from(cell == Some(true))).collect()
    )
}
