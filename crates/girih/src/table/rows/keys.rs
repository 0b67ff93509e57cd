//! Turns the key columns of a group, a join or a sort into a few uint64 words.
//!
//! Each column gives digits of known ranges: one that tells whether it is null, and one or two for its value. They are packed
//! into words as into a number with mixed bases. So narrow keys make one small word, which can index an array, and words
//! order the rows as the keys do.

use girih_strings::Measure;
use girih_tile::{DType, Result};

use super::steps::{MOST_CARRIED, constant};
use super::{Column, Direction, Frame, Steps, both};
use crate::Array;
use crate::table::DataType;
use crate::table::value::range_of;

const WHOLE_WORD: u128 = 1 << 64;
const FINGERPRINT_KEYS: [u64; 2] = [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344];

pub struct Keys {
    /// The most significant comes first. There is at least one, which may be a scalar.
    pub words: Vec<Array>,
    /// A bound on the only word. It holds in the rows that count.
    pub range: Option<usize>,
    parts: Vec<Part>,
}

struct Part {
    column: Column,
    form: Form,
    direction: Direction,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The distance from the least. For strings, that is their code or their rank.
    Integer {
        least: i128,
        range: u128,
    },
    Float(DType),
    /// 128 bits of a hash stand for a string, in no order.
    Fingerprint,
}

/// A digit's value is its word over its place, modulo its range.
#[derive(Clone, Copy)]
struct Slot {
    word: usize,
    place: u128,
    range: u128,
}

impl Keys {
    /// Words that are equal where the columns are. Nulls are equal, and so are NaNs.
    pub fn for_matching(frame: &Frame, columns: Vec<Column>, steps: &Steps) -> Result<Self> {
        let part = |column: Column| {
            let is_new = column.text.as_ref().is_some_and(|text| text.dictionary.is_none());
            let can_keep =
                |coded: &Column| !is_new || coded.text().dictionary.as_ref().is_some_and(|own| steps.admits(own));
            let column = match &column.text {
                Some(_) => column.with_dictionary(steps)?.filter(can_keep).unwrap_or(column),
                None => column,
            };
            Ok(Part::new(column, Direction::default()))
        };
        Self::new(frame, columns.into_iter().map(part).collect::<Result<_>>()?, true, steps)
    }

    pub fn for_sorting(frame: &Frame, columns: Vec<(Column, Direction)>, steps: &Steps) -> Result<Self> {
        let part = |(mut column, direction): (Column, Direction)| {
            if column.text.is_some() {
                let (ranks, count) = column.ranks(steps)?;
                column = Column { bounds: Some((0, count as i128)), ..column.with(DType::I64, ranks) };
            }
            Ok(Part::new(column, direction))
        };
        let parts: Vec<_> = columns.into_iter().map(part).collect::<Result<_>>()?;
        let is_long = slots(&parts).last().is_some_and(|slot| slot.word > 0);
        Self::new(frame, parts, is_long, steps)
    }

    fn new(frame: &Frame, mut parts: Vec<Part>, narrows: bool, steps: &Steps) -> Result<Self> {
        if narrows {
            narrow(frame, &mut parts, steps)?;
        }
        let range = match slots(&parts)[..] {
            [] => Some(1),
            [first, .., Slot { word: 0, .. }] | [first] => usize::try_from(first.place * first.range).ok(),
            _ => None,
        };
        let mut keys = Self { words: Vec::new(), range, parts };
        let digits = keys.parts.iter().map(|part| part.digits(&part.column, steps));
        keys.words = keys.packed(digits.collect::<Result<Vec<_>>>()?.concat());
        Ok(keys)
    }

    /// Whether the words order the rows as the keys do.
    pub fn is_ordered(&self) -> bool {
        self.parts.iter().all(|part| part.form != Form::Fingerprint)
    }

    /// The words of other rows with keys of the same types, and where those could equal any of these.
    pub fn of_others(&self, columns: &[Column], steps: &Steps) -> Result<(Vec<Array>, Option<Array>)> {
        let (mut digits, mut is_possible) = (Vec::new(), None);
        for (part, column) in self.parts.iter().zip(columns) {
            let mut column = match part.column.text.as_ref().and_then(|text| text.dictionary.clone()) {
                Some(dictionary) => column.with(DType::I32, column.measure(Measure::Position(dictionary), steps)?),
                None => column.clone(),
            };
            let mut is_within = match part.form {
                Form::Integer { least, range } if range < WHOLE_WORD => {
                    Some(distance(&column.values, least).less(Array::scalar(range as u64)))
                }
                _ => None,
            };
            match (&part.column.valid, &column.valid) {
                (None, _) => is_within = both(&is_within, &column.valid.take()),
                (_, Some(valid)) => is_within = is_within.map(|is_within| is_within | !valid),
                _ => {}
            }
            digits.extend(part.digits(&column, steps)?);
            is_possible = both(&is_possible, &is_within);
        }
        Ok((self.packed(digits), is_possible))
    }

    fn packed(&self, digits: Vec<Array>) -> Vec<Array> {
        let mut words: Vec<Array> = Vec::new();
        for (digit, Slot { word, place, .. }) in digits.into_iter().zip(slots(&self.parts)) {
            // Only a digit that is always zero has a place that does not fit.
            let term = if place == 1 { digit } else { digit * Array::scalar(place as u64) };
            match words.get_mut(word) {
                Some(sum) => *sum = &*sum + term,
                None => words.push(term),
            }
        }
        if words.is_empty() { vec![constant(0u64)] } else { words }
    }

    /// The codes of the strings that the words cannot give back.
    pub fn lost_codes(&self) -> impl Iterator<Item = &Array> {
        self.parts.iter().filter(|part| part.form == Form::Fingerprint).map(|part| &part.column.values)
    }

    /// The keys that have these words and [codes](Self::lost_codes).
    pub fn decoded(&self, words: &[Array], mut codes: impl Iterator<Item = Array>) -> Result<Vec<Column>> {
        let mut digits = slots(&self.parts).into_iter().map(|Slot { word, place, range }| {
            let digit = if place == 1 { words[word].clone() } else { words[word].floor_divide(place as u64) };
            if place * range >= WHOLE_WORD && range > 1 { digit } else { digit % range as u64 }
        });
        let column = |Part { column, form, .. }: &Part| {
            let valid = column.valid.as_ref().and_then(|_| digits.next()).map(|digit| digit.astype(DType::Bool));
            let digit = digits.next().expect("a value has a digit");
            let values = match *form {
                Form::Integer { least, .. } => (digit + Array::scalar(least as u64)).astype(column.values.dtype()?),
                Form::Float(dtype) => float_of(&digit, dtype),
                Form::Fingerprint => digits.next().and(codes.next()).expect("a fingerprint has a code"),
            };
            Ok(column.rearranged(values, valid))
        };
        self.parts.iter().map(column).collect()
    }
}

/// One word for several, which is the same for others by rare chance, and then not for every seed.
pub fn hashed(words: &[Array], seed: u64, steps: &Steps) -> Result<Array> {
    if let [only] = words {
        return Ok(only.clone());
    }
    let mixed = |bits: Array| (&bits ^ (&bits >> constant(32u64))) * constant(0xd6e8_feb8_6659_fd93u64);
    words.chunks(MOST_CARRIED).try_fold(Array::scalar(seed), |hash, words| {
        Ok(words.iter().fold(steps.keep_one(hash)?, |hash, word| mixed(mixed(mixed(hash) ^ word))))
    })
}

/// A word that never falls as the key rises, though many keys may share one.
pub fn leading_word(column: &Column, direction: Direction, steps: &Steps) -> Result<Array> {
    let values = match &column.text {
        Some(_) => Column::plain(column.measure(Measure::Word(0), steps)?)?,
        None => Column { valid: None, bounds: None, ..column.clone() },
    };
    let word = Part::new(values, direction);
    let word = column.with(DType::U64, word.digits(&word.column, steps)?.remove(0));
    Ok(word.or(if direction.nulls_last { u64::MAX } else { 0 }))
}

impl Part {
    fn new(column: Column, direction: Direction) -> Self {
        let between =
            |(least, greatest): (i128, i128)| Form::Integer { least, range: (greatest - least + 1).max(1) as u128 };
        let form = match (&column.text, &column.data_type) {
            (Some(text), _) if text.dictionary.is_some() => between((0, text.pool.rows() as i128 - 1)),
            (Some(_), _) => Form::Fingerprint,
            (_, &DataType::Number(dtype)) if dtype.is_float() => Form::Float(dtype),
            // The storage's range, since nothing has checked that a file's decimals keep to their digits.
            (_, data_type) => {
                between(column.bounds.or_else(|| range_of(&data_type.storage()?.into())).unwrap_or((0, 0)))
            }
        };
        Self { column, form, direction }
    }

    fn ranges(&self) -> impl Iterator<Item = u128> {
        let values = match self.form {
            Form::Integer { range, .. } => vec![range],
            Form::Float(dtype) => vec![1 << (8 * dtype.size())],
            Form::Fingerprint => vec![WHOLE_WORD; 2],
        };
        self.column.valid.iter().map(|_| 2).chain(values)
    }

    fn digits(&self, column: &Column, steps: &Steps) -> Result<Vec<Array>> {
        let mut values = match self.form {
            Form::Integer { least, .. } => vec![distance(&column.values, least)],
            Form::Float(dtype) => vec![ordered_bits(&column.values, dtype)],
            Form::Fingerprint => {
                let column = column.focused(steps)?;
                FINGERPRINT_KEYS
                    .iter()
                    .map(|&key| column.measure(Measure::Fingerprint(key), steps))
                    .collect::<Result<_>>()?
            }
        };
        if self.direction.descending {
            values[0] = Array::scalar((self.ranges().last().unwrap_or(1) - 1) as u64) - &values[0];
        }
        let is_later = if self.direction.nulls_last { !column.is_valid() } else { column.is_valid() };
        let presence = self.column.valid.iter().map(|_| is_later.astype(DType::U64));
        Ok(presence.chain(values.into_iter().map(|digit| column.with(DType::U64, digit).or(0))).collect())
    }
}

/// Finds the bounds of the integers that have none, in one pass.
fn narrow(frame: &Frame, parts: &mut [Part], steps: &Steps) -> Result<()> {
    let is_loose = |part: &&mut Part| {
        let Column { text, bounds, .. } = &part.column;
        text.is_none() && bounds.is_none() && matches!(part.form, Form::Integer { range: 257.., .. })
    };
    let (mut loose, mut extremes): (Vec<_>, _) = (parts.iter_mut().filter(is_loose).collect(), Vec::new());
    for Part { column, .. } in loose.iter().map(|part| &**part).filter(|_| frame.rows > 0) {
        let (least, greatest) = column.values.dtype()?.integer_range().expect("it has integers");
        extremes.push(frame.masked(&column.or(greatest), greatest).min(..));
        extremes.push(frame.masked(&column.or(least), least).max(..));
    }
    for (part, found) in loose.iter_mut().zip(steps.integers(&extremes, 0)?.chunks(2)) {
        **part = Part::new(Column { bounds: Some((found[0], found[1])), ..part.column.clone() }, part.direction);
    }
    Ok(())
}

fn slots(parts: &[Part]) -> Vec<Slot> {
    let (mut slots, mut word, mut filled) = (Vec::<Slot>::new(), 0, 1u128);
    for range in parts.iter().flat_map(Part::ranges) {
        if filled.saturating_mul(range) > WHOLE_WORD {
            (word, filled) = (word + 1, 1);
        }
        filled *= range;
        slots.iter_mut().filter(|slot| slot.word == word).for_each(|slot| slot.place *= range);
        slots.push(Slot { word, place: 1, range });
    }
    slots
}

fn distance(integers: &Array, least: i128) -> Array {
    if least == 0 { integers.astype(DType::U64) } else { integers.astype(DType::U64) - Array::scalar(least as u64) }
}

fn reinterpreted(array: &Array, dtype: DType) -> Array {
    Array::attempt(|| crate::terms::elementwise([array.term()?], |[element]| element.reinterpreted(dtype)))
}

fn word_for(float: DType) -> (DType, u64) {
    if float == DType::F32 { (DType::U32, 1 << 31) } else { (DType::U64, 1 << 63) }
}

/// Both zeros are one, and all NaNs are one that comes last.
fn ordered_bits(floats: &Array, dtype: DType) -> Array {
    let (word, sign) = word_for(dtype);
    let bits = reinterpreted(&floats.isnan().select(f64::NAN, floats.equal(0).select(0, floats)), word);
    bits.less(sign).select(&bits | sign, !&bits).astype(DType::U64)
}

fn float_of(digit: &Array, dtype: DType) -> Array {
    let (word, sign) = word_for(dtype);
    let bits = digit.astype(word);
    reinterpreted(&bits.less(sign).select(!&bits, &bits ^ sign), dtype)
}
