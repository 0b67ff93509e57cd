//! What the text of a field can be read as.

use jiff::civil::{Date, date};

use crate::table::TimeUnit;
use crate::text::{Cell, Spelling, boolean, trim};

const SECONDS_IN_A_DAY: i64 = 86_400;

/// A date, with or without a time.
#[derive(Clone, Copy)]
pub struct Instant {
    pub day: i32,
    /// From the start of that day in UTC, if a time is given.
    seconds: Option<i64>,
    nanoseconds: i64,
    pub has_offset: bool,
}

/// Most fields have nothing to trim.
#[inline]
pub fn trimmed(text: &[u8]) -> &[u8] {
    match (text.first(), text.last()) {
        (Some(b'!'..=b'~'), Some(b'!'..=b'~')) => text,
        _ => trim(text),
    }
}

pub fn is_typed(text: &[u8]) -> bool {
    let text = trim(text);
    float(text).is_some() || comma_float(text).is_some() || boolean(text).is_some() || Instant::of(text).is_some()
}

#[inline]
pub fn signed(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// Of at most 19 digits.
#[inline]
fn digits(text: &[u8]) -> Option<u64> {
    text.iter()
        .try_fold(0, |sum, byte| Some(10 * sum + u64::from(Some(byte.wrapping_sub(b'0')).filter(|&it| it < 10)?)))
}

/// One that is too large for 128 bits becomes the nearest that is not.
#[inline]
pub fn integer(text: &[u8]) -> Option<i128> {
    let (is_negative, text) = signed(text);
    let magnitude = match text.len() {
        0 => return None,
        1..=19 => digits(text)?.into(),
        _ => {
            text.chunks(1).try_fold(0i128, |sum, it| Some(sum.saturating_mul(10).saturating_add(digits(it)?.into())))?
        }
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

#[inline]
pub fn float(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

pub fn comma_float(text: &[u8]) -> Option<f64> {
    if let Cell::Number(value, Spelling::Comma { .. }) = Cell::of(text) { Some(value) } else { None }
}

/// `None` unless it is exact.
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<i64> {
    let (is_negative, text) = signed(text);
    let (whole, rest) = text.split_at(text.iter().position(|&byte| byte == b'.').unwrap_or(text.len()));
    let fraction = rest.get(1..).unwrap_or_default();
    let (kept, dropped) = fraction.split_at(fraction.len().min(scale.into()));
    if whole.len() + fraction.len() == 0 || whole.len() > 19 || dropped.iter().any(|&byte| byte != b'0') {
        return None;
    }
    let scaled = |text: &[u8], zeros: usize| digits(text)?.checked_mul(10u64.checked_pow(zeros as u32)?);
    let magnitude = scaled(whole, scale.into())?.checked_add(scaled(kept, usize::from(scale) - kept.len())?)?;
    let magnitude = i64::try_from(magnitude).ok().filter(|&magnitude| magnitude < 10i64.pow(precision.into()))?;
    Some(if is_negative { -magnitude } else { magnitude })
}

impl Instant {
    /// As ISO 8601 has it, such as `2024-02-29` or `2024-02-29T13:05:59.25+01:00`. A space may stand for the `T`.
    pub fn of(text: &[u8]) -> Option<Self> {
        let (&[a, b, c, d, b'-', e, f, b'-', g, h], rest) = text.split_first_chunk()? else { return None };
        let civil = Date::new(digits(&[a, b, c, d])? as i16, digits(&[e, f])? as i8, digits(&[g, h])? as i8).ok()?;
        let day = (civil.duration_since(date(1970, 1, 1)).as_secs() / SECONDS_IN_A_DAY) as i32;
        let below = |limit: u64, pair: [u8; 2]| digits(&pair).filter(|&value| value < limit).map(|value| value as i64);
        let (mut seconds, mut rest) = match *rest {
            [] => return Some(Self { day, seconds: None, nanoseconds: 0, has_offset: false }),
            [b'T' | b' ', a, b, b':', c, d, ref rest @ ..] => {
                (3600 * below(24, [a, b])? + 60 * below(60, [c, d])?, rest)
            }
            _ => return None,
        };
        let mut nanoseconds = 0;
        if let [b':', a, b, ref after @ ..] = *rest {
            (seconds, rest) = (seconds + below(60, [a, b])?, after);
            if let [b'.', ref after @ ..] = *rest {
                let count = Some(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
                let count = count.filter(|count| (1..=9).contains(count))?;
                (nanoseconds, rest) = (digits(&after[..count])? as i64 * 10i64.pow(9 - count as u32), &after[count..]);
            }
        }
        let offset = match *rest.trim_ascii_start() {
            [] | [b'Z'] | [b'U', b'T', b'C'] => 0,
            [sign @ (b'+' | b'-'), a, b, ref minutes @ ..] => {
                let minutes = match *minutes {
                    [] => 0,
                    [b':', c, d] | [c, d] => below(60, [c, d])?,
                    _ => return None,
                };
                (3600 * below(24, [a, b])? + 60 * minutes) * if sign == b'-' { -1 } else { 1 }
            }
            _ => return None,
        };
        Some(Self { day, seconds: Some(seconds - offset), nanoseconds, has_offset: !rest.is_empty() })
    }

    pub fn has_time(self) -> bool {
        self.seconds.is_some()
    }

    /// `None` unless it is exact.
    pub fn count(self, unit: TimeUnit) -> Option<i64> {
        let (step, seconds) = (1_000_000_000 / unit.per_second(), self.seconds.unwrap_or(0));
        let whole = (i64::from(self.day) * SECONDS_IN_A_DAY + seconds).checked_mul(unit.per_second())?;
        whole.checked_add(self.nanoseconds / step).filter(|_| self.nanoseconds % step == 0)
    }
}
