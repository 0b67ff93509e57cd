//! Tells a first column of measurements, such as `1.5kg` or `1_000`, from one of names, such as `1A` or `1007_s_at`.

use super::number::{Cell, Spelling};

/// In lower case. Most single letters are left out, since they also end the names of wells, seats and classes.
const UNITS: &str = "kg mg ug µg μg g lb lbs oz km cm mm um µm μm nm m ft in mi ml ul µl μl dl l ms us µs μs ns s sec \
                     min h hr hz khz mhz ghz kb mb gb tb kib mib gib mv ma kw kwh pa kpa hpa bar psi db kcal mph \
                     km/h m/s ° °c °f deg ppm px usd eur gbp k";
/// The last words of a header that mark its column as names.
const NAMING_WORDS: [&str; 6] = ["id", "name", "label", "sample", "subject", "key"];

/// A field that is a number but for a suffix, or for underscores between its thousands.
pub struct Quantity {
    suffix: String,
    has_fraction: bool,
}

impl Quantity {
    pub fn of(text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text);
        let text = text.trim();
        let number = text.trim_end_matches(|character: char| !character.is_ascii_digit());
        let whole = number.split(['.', ',']).next()?.trim_start_matches(['+', '-']);
        let mut groups = whole.split('_');
        let is_grouped = (1..=3).contains(&groups.next()?.len()) && groups.all(|group| group.len() == 3);
        if number.contains('_') && (!is_grouped || whole.starts_with('0')) {
            return None;
        }
        let Cell::Number(_, spelling) = Cell::of(number.replace('_', "").as_bytes()) else { return None };
        let has_fraction = matches!(spelling, Spelling::Point { .. } | Spelling::Comma { .. });
        Some(Self { suffix: text[number.len()..].trim().to_lowercase(), has_fraction })
    }
}

/// Whether all have known units or none, or else share a suffix that follows a fraction somewhere.
pub fn are_measurements(column: &[&Quantity]) -> bool {
    let is_known = |it: &&Quantity| it.suffix.is_empty() || UNITS.split(' ').any(|unit| unit == it.suffix);
    let is_uniform = column.windows(2).all(|pair| pair[0].suffix == pair[1].suffix);
    column.iter().all(is_known) || (is_uniform && column.iter().any(|it| it.has_fraction))
}

/// Whether a column under this header holds names, however they look.
pub fn announces_names(header: &[u8]) -> bool {
    let header = header.trim_ascii();
    let last_word = header.rsplit(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_naming = NAMING_WORDS.iter().any(|word| last_word.eq_ignore_ascii_case(word.as_bytes()));
    is_naming || header.ends_with(b"ID") || header.ends_with(b"Id")
}
