//! Stores a sparse matrix the other way round, by a counting sort.

use girih_tile::{Error, Result, SparseTile, TileMut};

use crate::lines::Lines;
use crate::micro::write;
use crate::strided::Strided;

/// Writes the vectors that have a line for each index of `matrix`, whose indices ascend. It is one short, serial step, for
/// a whole matrix of modest size.
///
/// The offsets are int64, and the other two vectors are as long as the matrix's own.
pub fn turn(matrix: &SparseTile, [offsets, indices, values]: &mut [TileMut; 3]) -> Result<()> {
    let (lines, entries) = (Lines::new(matrix)?.checked()?, matrix.entries());
    let ends = offsets.as_mut_slice::<i64>().filter(|offsets| offsets.len() == lines.width() + 1);
    let (Some([start, ends @ ..]), true) = (ends, values.dtype() == matrix.values.dtype()) else {
        return Err(Error::Value("the vectors do not suit the matrix that is to be turned".into()));
    };
    *start = 0;
    if entries.start != 0 || lines.stored() != entries || find_starts(lines, ends) != entries.len() {
        return Err(Error::Value("a sparse matrix has entries outside its lines or its shape".into()));
    }
    let indices = Strided::of_integers(indices.as_mut_ptr(), indices, entries, "indices")?;
    let values = Strided::new(values.as_mut_ptr(), values, entries, "values")?;
    let deal = match lines.value_size() {
        1 => deal::<u8>,
        2 => deal::<u16>,
        4 => deal::<u32>,
        _ => deal::<u64>,
    };
    deal(lines, ends, [indices, values]);
    Ok(())
}

/// Writes how many entries have an index below each, and returns how many are in the box.
fn find_starts(lines: Lines<'_>, starts: &mut [i64]) -> usize {
    starts.fill(0);
    lines.places(lines.stored(), |place, _| starts[place] += 1);
    starts.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total)) as usize
}

/// Moves each new line's start to its end. The outputs must be writable at the positions of all of `lines`, from zero.
fn deal<Word: Copy>(lines: Lines<'_>, next: &mut [i64], [indices, values]: [Strided; 2]) {
    let count = lines.stored().len();
    for line in 0..lines.count() {
        lines.entries(lines.line(line), |place, value: Word, _| {
            let position = next[place] as usize;
            next[place] += 1;
            assert!(position < count, "a sparse matrix changed while it was read");
            // SAFETY: the position is in both vectors, which are exclusive, and a value has this size.
            unsafe {
                indices.set_integer(position, line);
                write(values.at(position), value);
            }
        });
    }
}
