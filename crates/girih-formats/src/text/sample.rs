//! The first records of a file, under the delimiter that makes the most sense of them.

use super::cursor::{BUFFER_BYTES, Cursor, Delimiter};
use super::fault::{Fault, Parsed};
use super::header;
use super::record::{Record, Roles};
use crate::OpenOptions;
use crate::input::Input;

pub const MOST_RECORDS: usize = 200;
/// Past this many bytes, a few rows of numbers are enough.
const ENOUGH_BYTES: u64 = 1 << 20;
const ENOUGH_ROWS: usize = 4;
/// In order of preference: the later a character comes, the likelier it is to stand within a field.
pub const CANDIDATES: [Delimiter; 5] =
    [Delimiter::TAB, Delimiter::SEMICOLON, Delimiter(b'|'), Delimiter::COMMA, Delimiter::BLANKS];

pub struct Sample {
    pub delimiter: Delimiter,
    pub records: Vec<Record>,
    /// What ended the sample early.
    fault: Option<Box<Fault>>,
}

/// How well a delimiter fits.
struct Fit {
    numbers: usize,
    /// Records that are not a row of numbers.
    misfits: usize,
    changes_of_width: usize,
}

impl Sample {
    pub fn take(input: &Input, options: &OpenOptions) -> Parsed<Self> {
        let content = super::content(input)?;
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut under = |delimiter| {
            Self::read(
                Cursor::new(input, content.clone(), delimiter, &mut buffer, &options.cancellation),
                delimiter,
                if options.row_names == Some(true) { Roles::Named } else { Roles::Unknown },
            )
        };
        let mut best = under(options.delimiter.map_or(CANDIDATES[0], Delimiter))?;
        let rivals = if options.delimiter.is_some() { &[] } else { &CANDIDATES[1..] };
        let has_decimal_commas = options.decimal == Some(b',');
        for &delimiter in rivals {
            if best.is_certain() {
                break;
            }
            let rival = under(delimiter)?;
            if rival.is_certain() || rival.fit(has_decimal_commas).beats(&best.fit(has_decimal_commas), delimiter) {
                best = rival;
            }
        }
        best.checked()
    }

    /// Fails if damage ended the sample.
    pub fn checked(mut self) -> Parsed<Self> {
        self.fault.take().map_or(Ok(self), Err)
    }

    pub fn read(mut cursor: Cursor, delimiter: Delimiter, roles: Roles) -> Parsed<Self> {
        let mut sample = Self { delimiter, records: Vec::new(), fault: None };
        let (mut line_ends, mut rows) = (0, 0);
        while sample.records.len() < MOST_RECORDS && cursor.next_record()? {
            let follows_gap = cursor.line_ends() > line_ends + 1;
            line_ends = cursor.line_ends();
            match Record::read(&mut cursor, delimiter, follows_gap, roles) {
                Ok(record) => {
                    rows += usize::from(record.numbers > 0);
                    sample.records.push(record);
                }
                Err(fault) if matches!(*fault, Fault::Content { .. }) => sample.fault = Some(fault),
                Err(fault) => return Err(fault),
            }
            let length = cursor.offset() - sample.records.first().map_or(0, |record| record.offset);
            if sample.fault.is_some() || (length >= ENOUGH_BYTES && rows >= ENOUGH_ROWS) {
                break;
            }
        }
        Ok(sample)
    }

    /// A header whose every field is in quotes shows its delimiter.
    fn is_certain(&self) -> bool {
        self.fault.is_none() && header::is_quoted(&self.records) && self.records[0].fields > 1
    }

    fn fit(&self, has_decimal_commas: bool) -> Fit {
        let changes_of_width = self.records.windows(2).filter(|pair| pair[0].fields != pair[1].fields).count();
        let mut fit = Fit { numbers: 0, misfits: 0, changes_of_width };
        for (position, record) in self.records.iter().enumerate() {
            // Titles come first, so later records count for more.
            let weight = if position < self.records.len() / 2 { 1 } else { 3 };
            // `1,5` alone on a line is two numbers, unless the caller says otherwise.
            let is_unsplit = record.fields == 1 && record.spellings.commas > 0 && !has_decimal_commas;
            let splits_numbers =
                has_decimal_commas && self.delimiter == Delimiter::COMMA && record.spellings.commas == 0;
            let is_title = record.has_name && record.fields == 1;
            fit.numbers += if is_unsplit || splits_numbers { 0 } else { weight * record.numbers };
            fit.misfits += weight * usize::from(is_unsplit || is_title || record.texts > 0);
        }
        if self.fault.is_some() {
            fit.misfits += 3 * MOST_RECORDS;
        }
        fit
    }
}

impl Fit {
    /// Whether this fit, under `delimiter`, is better than that of a delimiter which is preferred to it.
    fn beats(&self, other: &Self, delimiter: Delimiter) -> bool {
        if other.numbers == 0 && self.numbers > 0 {
            return true;
        }
        if self.numbers < other.numbers || self.misfits > other.misfits {
            return false;
        }
        // Blanks find more numbers in `gene 1<tab>5` than tabs do, and some in `1 234,5`, so they must do more.
        if delimiter == Delimiter::BLANKS {
            return self.misfits < other.misfits && self.changes_of_width <= other.changes_of_width;
        }
        self.misfits < other.misfits || self.numbers > other.numbers || self.changes_of_width < other.changes_of_width
    }
}
