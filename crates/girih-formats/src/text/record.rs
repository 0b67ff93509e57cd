//! A summary of one record, of a fixed size however many fields it has.

use super::cursor::{Cursor, Delimiter, Field};
use super::fault::Parsed;
use super::number::{Cell, Spelling, is_list_of_numbers, may_be_name};
use super::picks::Picks;
use super::quantity::{Quantity, announces_names};
use crate::input::excerpt;

/// A field that an error can point to.
#[derive(Clone)]
pub struct Example {
    pub offset: u64,
    pub field: usize,
    pub excerpt: String,
}

impl Example {
    fn of(field: &Field, position: usize) -> Self {
        Self { offset: field.offset, field: position, excerpt: excerpt(field.text.trim_ascii()) }
    }
}

/// How many numbers are written in each way.
#[derive(Clone, Copy, Default)]
pub struct Spellings {
    pub whole: usize,
    pub points: usize,
    pub commas: usize,
    /// Those of `points` that cannot be separators of thousands.
    pub sure_points: usize,
    pub sure_commas: usize,
}

/// How the numbers in a record follow one another.
#[derive(Clone, Copy)]
pub struct Progression {
    pub start: f64,
    /// The difference between the first two.
    pub step: f64,
    pub is_even: bool,
    pub is_rising: bool,
    last: f64,
}

pub struct Record {
    pub offset: u64,
    pub end: u64,
    /// Whether a blank line or a comment comes before it.
    pub follows_gap: bool,
    pub fields: usize,
    /// The fields up to the last that is not empty.
    pub filled_fields: usize,
    pub quoted_fields: usize,
    pub first: Cell,
    pub first_is_quoted: bool,
    /// Whether the first field is text that could name a row.
    pub has_name: bool,
    /// That name, if it could be a measurement too.
    pub quantity: Option<(Quantity, Example)>,
    /// Whether the first field is a header such as `id`.
    pub announces_names: bool,
    pub numbers: usize,
    /// The fields of text that would be numbers under another delimiter.
    pub lists: usize,
    /// The fields that hold text, other than a name in the first.
    pub texts: usize,
    pub first_text: Option<Example>,
    pub first_point: Option<Example>,
    pub spellings: Spellings,
    pub progression: Progression,
}

/// What is known of the fields beforehand.
#[derive(Clone, Copy)]
pub enum Roles<'a> {
    Unknown,
    /// The first of several is a name, whatever it looks like.
    Named,
    /// The others count neither as numbers nor as text.
    Picked(&'a Picks),
}

impl Record {
    /// Reads the record that starts at the cursor.
    pub fn read(cursor: &mut Cursor, delimiter: Delimiter, follows_gap: bool, roles: Roles) -> Parsed<Self> {
        let mut record = Self {
            offset: cursor.offset(),
            end: 0,
            follows_gap,
            fields: 0,
            filled_fields: 0,
            quoted_fields: 0,
            first: Cell::Empty,
            first_is_quoted: false,
            has_name: false,
            quantity: None,
            announces_names: false,
            numbers: 0,
            lists: 0,
            texts: 0,
            first_text: None,
            first_point: None,
            spellings: Spellings::default(),
            progression: Progression { start: f64::NAN, step: 1.0, is_even: true, is_rising: true, last: f64::NAN },
        };
        loop {
            let field = cursor.field()?;
            record.add(&field, delimiter, roles);
            if field.is_last {
                record.end = cursor.offset();
                return Ok(record);
            }
        }
    }

    /// All the fields that hold text.
    pub fn words(&self) -> usize {
        self.texts + usize::from(self.has_name)
    }

    pub fn is_empty(&self) -> bool {
        self.filled_fields == 0
    }

    fn add(&mut self, field: &Field, delimiter: Delimiter, roles: Roles) {
        let (position, cell) = (self.fields, Cell::of(field.text));
        let is_stated_name = matches!(roles, Roles::Named) && position == 0 && !field.is_last && cell != Cell::Empty;
        let cell = if is_stated_name { Cell::Text } else { cell };
        self.fields += 1;
        self.quoted_fields += usize::from(field.is_quoted);
        if cell != Cell::Empty {
            self.filled_fields = self.fields;
        }
        if position == 0 {
            // Split at its blanks, `1,2,class 5` would be a name and a number.
            let hides_fields = delimiter == Delimiter::BLANKS
                && !field.is_quoted
                && field.text.iter().any(|byte| b",;".contains(byte));
            (self.first, self.first_is_quoted) = (cell, field.is_quoted);
            self.has_name = cell == Cell::Text && (is_stated_name || may_be_name(field.text)) && !hides_fields;
            if self.has_name {
                self.quantity = Quantity::of(field.text).map(|quantity| (quantity, Example::of(field, 0)));
                self.announces_names = announces_names(field.text);
            }
        }
        match cell {
            _ if matches!(roles, Roles::Picked(picks) if !picks.has(position)) => {}
            Cell::Number(value, spelling) => {
                self.progression.add(value, self.numbers);
                self.spellings.add(spelling);
                self.numbers += 1;
                if matches!(spelling, Spelling::Point { .. }) {
                    self.first_point.get_or_insert_with(|| Example::of(field, position));
                }
            }
            Cell::Text => {
                let is_name = position == 0 && self.has_name;
                self.texts += usize::from(!is_name);
                self.lists += usize::from(!is_stated_name && is_list_of_numbers(field.text));
                // A name serves as the example only while there is no other text.
                if is_name || self.texts == 1 {
                    self.first_text = Some(Example::of(field, position));
                }
            }
            Cell::Empty | Cell::Missing => {}
        }
    }
}

impl Spellings {
    fn add(&mut self, spelling: Spelling) {
        match spelling {
            Spelling::Whole => self.whole += 1,
            Spelling::Point { may_group } => {
                self.points += 1;
                self.sure_points += usize::from(!may_group);
            }
            Spelling::Comma { may_group } => {
                self.commas += 1;
                self.sure_commas += usize::from(!may_group);
            }
            Spelling::Other => {}
        }
    }
}

impl Progression {
    fn add(&mut self, value: f64, numbers_before: usize) {
        match numbers_before {
            0 => self.start = value,
            1 => self.step = value - self.last,
            _ => self.is_even &= value - self.last == self.step,
        }
        self.is_rising &= numbers_before == 0 || value > self.last;
        self.last = value;
    }
}
