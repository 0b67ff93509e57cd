//! Arrow lets the slot of a null string hold anything: bytes that are not UTF-8, or a view that points nowhere. Those who scan
//! strings read every slot, and must not meet these.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, LargeStringArray, OffsetSizeTrait, StringViewArray};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};

/// The first row from `start` on that is null and holds no string.
pub fn next_unreadable(strings: &dyn Array, start: usize) -> Option<usize> {
    let nulls = strings.nulls().filter(|nulls| nulls.null_count() > 0)?;
    let present = nulls.inner().slice(start, strings.len() - start);
    let mut rows = present.bit_chunks().iter_padded().zip((start..).step_by(64)).flat_map(|(word, first)| {
        let lowest_cleared = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        let set_bits = std::iter::successors(Some(!word), lowest_cleared).take_while(|&bits| bits != 0);
        set_bits.map(move |bits| first + bits.trailing_zeros() as usize).take_while(|&row| row < strings.len())
    });
    let is_bad = |slot: Option<&[u8]>| slot.is_none_or(|bytes| !bytes.is_empty() && str::from_utf8(bytes).is_err());
    match (strings.as_string_opt::<i32>(), strings.as_string_opt::<i64>(), strings.as_string_view_opt()) {
        (Some(small), ..) => rows.find(|&row| is_bad(slot_by_offsets(small, row))),
        (_, Some(large), _) => rows.find(|&row| is_bad(slot_by_offsets(large, row))),
        (.., Some(views)) => rows.find(|&row| is_bad(slot_by_view(views, row))),
        _ => None,
    }
}

/// The same strings with every slot readable, which seldom takes a copy.
pub fn readable(strings: &ArrayRef) -> ArrayRef {
    if next_unreadable(strings, 0).is_none() {
        return strings.clone();
    }
    Arc::new(match (strings.as_string_opt::<i32>(), strings.as_string_opt::<i64>()) {
        (Some(small), _) => LargeStringArray::from_iter(small),
        (_, Some(large)) => LargeStringArray::from_iter(large),
        _ => LargeStringArray::from_iter(strings.as_string_view()),
    })
}

fn slot_by_offsets<Offset: OffsetSizeTrait>(strings: &GenericStringArray<Offset>, row: usize) -> Option<&[u8]> {
    let offsets = strings.value_offsets();
    strings.value_data().get(offsets[row].as_usize()..offsets[row + 1].as_usize())
}

fn slot_by_view(strings: &StringViewArray, row: usize) -> Option<&[u8]> {
    let ByteView { length, buffer_index, offset, .. } = strings.views()[row].into();
    let rest = match length <= MAX_INLINE_VIEW_LEN {
        true => &strings.views().inner()[row * size_of::<u128>() + size_of_val(&length)..],
        false => strings.data_buffers().get(buffer_index as usize)?.get(offset as usize..)?,
    };
    rest.get(..length as usize)
}
