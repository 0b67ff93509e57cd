//! Enough of Thrift's compact protocol to learn what a structure would cost before the `parquet` crate parses it. Every
//! function gives `None` if the bytes end too soon, or make no sense.

pub const LIST: u8 = 9;
const STRUCTURE: u8 = 12;
const MOST_NESTING: usize = 8;

type Visit<'a> = &'a mut dyn FnMut(&[i64], i64) -> Option<()>;

/// Visits each integer of a structure and the length of each string, with the field numbers that lead to it.
pub fn walk(rest: &mut &[u8], visit: Visit<'_>) -> Option<()> {
    value(rest, STRUCTURE, &mut Vec::new(), visit)
}

/// Moves from the start of a structure to the value of a field, which must be of this kind.
pub fn seek(rest: &mut &[u8], wanted: i64, wanted_kind: u8) -> Option<()> {
    let mut field = 0;
    loop {
        let kind = next_field(rest, &mut field)?;
        if field == wanted {
            return (kind == wanted_kind).then_some(());
        }
        value(rest, kind, &mut Vec::new(), &mut |_, _| Some(()))?;
    }
}

/// The number of items in a list, and their kind.
pub fn start_list(rest: &mut &[u8]) -> Option<(u64, u8)> {
    let tag = *rest.split_off_first()?;
    Some((if tag >> 4 == 15 { varint(rest)? } else { (tag >> 4).into() }, tag & 15))
}

/// Its kind, which is 0 at the end of the structure.
fn next_field(rest: &mut &[u8], field: &mut i64) -> Option<u8> {
    let tag = *rest.split_off_first()?;
    if tag != 0 {
        *field = if tag >> 4 == 0 { signed(rest)? } else { field.checked_add((tag >> 4).into())? };
    }
    Some(tag & 15)
}

fn value(rest: &mut &[u8], kind: u8, path: &mut Vec<i64>, visit: Visit<'_>) -> Option<()> {
    match kind {
        1 | 2 => {}
        3 => _ = rest.split_off(..1)?,
        4..=6 => visit(path, signed(rest)?)?,
        7 => _ = rest.split_off(..8)?,
        8 => {
            let length = usize::try_from(varint(rest)?).ok()?;
            visit(path, rest.split_off(..length)?.len() as i64)?;
        }
        LIST if path.len() < MOST_NESTING => {
            let (count, kind) = start_list(rest)?;
            path.push(0);
            // A bool takes a byte here, though none as a field.
            (0..count).try_for_each(|_| value(rest, if matches!(kind, 1 | 2) { 3 } else { kind }, path, visit))?;
            path.pop();
        }
        STRUCTURE if path.len() < MOST_NESTING => {
            let mut field = 0;
            while let kind @ 1.. = next_field(rest, &mut field)? {
                path.push(field);
                value(rest, kind, path, visit)?;
                path.pop();
            }
        }
        _ => return None,
    }
    Some(())
}

fn signed(rest: &mut &[u8]) -> Option<i64> {
    varint(rest).map(|bits| (bits >> 1) as i64 ^ -((bits & 1) as i64))
}

pub fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(value);
        }
    }
    None
}
