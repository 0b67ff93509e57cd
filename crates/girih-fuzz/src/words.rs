//! The parsers of text that is no data: programs, subscripts, options and the like.

use girih::{Array, DType, Options};
use girih_strings::Parser;
use girih_tile::Result;

use crate::arrays::worst;
use crate::case::Case;
use crate::tables::data_type;

/// The name of each file says what it is the text of.
pub fn parse(case: &Case<'_>) -> Result<()> {
    worst(case.files.iter().map(|&(name, text)| parse_one(name, &String::from_utf8_lossy(text), case)))
}

fn parse_one(name: &str, text: &str, case: &Case<'_>) -> Result<()> {
    match (name, data_type(name)) {
        ("program", _) => {
            // Only Girih makes programs, so it calls a bad one a bug of its own.
            if let Some(program) = girih_ir::parse(text).ok().filter(|program| girih_ir::verify(program).is_ok()) {
                let printed = program.to_string();
                assert_eq!(girih_ir::parse(&printed)?.to_string(), printed);
            }
            Ok(())
        }
        ("subscripts", _) => {
            let shapes = case.list("shapes").unwrap_or_default();
            let operand = |shape: &String| {
                let shape: Vec<_> = shape.bytes().take(6).map(|digit| usize::from(digit % 4)).collect();
                Array::ones(&shape, DType::F32)
            };
            girih::linalg::einsum(text, &shapes.iter().take(6).map(operand).collect::<Vec<_>>()).shape().map(drop)
        }
        ("interval", _) => {
            let times = girih::table::col("time").dt();
            drop((times.truncate(text), times.offset_by(text)));
            Ok(())
        }
        (_, Some(data_type)) => {
            Parser::new(&data_type, case.option("format").map(String::from))?.parse(text);
            Ok(())
        }
        _ => Options::new().set(name, text),
    }
}

/// `scripts/fuzz` names no preprocessor, so that no input includes another file.
pub fn advise(case: &Case<'_>) -> Result<()> {
    girih_advisor::advise(case.path()).map(|advice| drop((advice.to_string(), advice.to_json())))
}
