//! Between UTC and a zone's local time, by a search among the zone's changes.

use girih_strings::time_zone;
use girih_tile::Result;
use jiff::Timestamp;

use crate::shorthands::vector;
use crate::table::DataType;
use crate::{Array, Side};

/// The seconds from 1970 to 2400, from which on a zone's offset is taken not to change.
const LAST_CHANGE: i64 = 13_569_465_600;

/// The local time of instants of this type, counted as if it were UTC.
pub fn to_local(instants: &Array, data_type: &DataType) -> Result<Array> {
    Ok(offsets(instants, data_type, false)?.map_or_else(|| instants.clone(), |offsets| instants + offsets))
}

/// The reverse. Around a change, the offset before it holds for as long as it can.
pub fn from_local(times: &Array, data_type: &DataType) -> Result<Array> {
    Ok(offsets(times, data_type, true)?.map_or_else(|| times.clone(), |offsets| times - offsets))
}

fn offsets(times: &Array, data_type: &DataType, are_local: bool) -> Result<Option<Array>> {
    let DataType::Datetime(unit, Some(_)) = data_type else { return Ok(None) };
    let zone = time_zone(data_type)?;
    let (mut changes, mut offsets) = (Vec::new(), vec![i64::from(zone.to_offset(Timestamp::MIN).seconds())]);
    for change in zone.following(Timestamp::MIN).take_while(|change| change.timestamp().as_second() < LAST_CHANGE) {
        let (old, new) = (offsets[offsets.len() - 1], i64::from(change.offset().seconds()));
        changes.push(change.timestamp().as_second() + if are_local { old.max(new) } else { 0 });
        offsets.push(new);
    }
    let in_units =
        |seconds: Vec<i64>| vector(seconds.into_iter().map(|own| own.saturating_mul(unit.per_second())).collect());
    Ok(match offsets[..] {
        [0] => None,
        [fixed] => Some((fixed * unit.per_second()).into()),
        _ => Some(in_units(offsets).at(in_units(changes).search_sorted(times, Side::Right))),
    })
}
