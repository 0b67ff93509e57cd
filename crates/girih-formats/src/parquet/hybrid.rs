//! Parquet's mixture of repeated and bit-packed runs, in which levels and the keys of a dictionary are stored.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::thrift::varint;
use crate::convert::little_endian;

/// A repeated run of at most so many values is written as a block of this length.
const SHORT_RUN: usize = 32;

/// The start of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// The values before it.
    pub first: usize,
    offset: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// From this byte on.
    Packed(usize),
}

/// Every method gives `None` if the data ends too soon.
pub struct Runs<'a> {
    bytes: &'a [u8],
    width: usize,
    /// Of the present run.
    pub place: Place,
    run: Run,
    next: Place,
}

impl<'a> Runs<'a> {
    pub fn new(bytes: &'a [u8], width: u8, from: Place) -> Option<Self> {
        (width <= 32).then_some(Self { bytes, width: width.into(), place: from, run: Run::Repeated(0), next: from })
    }

    pub fn of_flags(bytes: &'a [u8]) -> Self {
        Self { bytes, width: 1, place: Place::default(), run: Run::Repeated(0), next: Place::default() }
    }

    #[inline]
    fn advance(&mut self) -> Option<()> {
        let mut rest = self.bytes.get(self.next.offset..)?;
        let header = u32::try_from(varint(&mut rest)?).ok()? as usize;
        let (start, mut count) = (self.bytes.len() - rest.len(), header >> 1);
        let length = if header & 1 == 0 {
            let value = rest.get(..self.width.div_ceil(8))?;
            self.run = Run::Repeated(little_endian(value) as u32);
            value.len()
        } else {
            // Some writers leave out the padding of the last run.
            let length = count * self.width;
            count = if length <= rest.len() { 8 * count } else { 8 * rest.len() / self.width };
            self.run = Run::Packed(start);
            length
        };
        self.place = self.next;
        self.next = Place { first: self.next.first + count, offset: start + length };
        Some(())
    }

    /// Fills `target` with the values from position `first` on, which is not before the present run.
    pub fn read(&mut self, first: usize, target: &mut [u32]) -> Option<()> {
        self.fill(first, target, |value| value, UNPACK[self.width])
    }

    /// The same for values of one bit.
    pub fn read_flags(&mut self, first: usize, target: &mut [u8]) -> Option<()> {
        let unpack = |bytes: &[u8], first: usize, part: &mut [u8]| {
            part.iter_mut().zip(first..).for_each(|(flag, bit)| *flag = (bytes[bit / 8] >> (bit % 8)) & 1);
        };
        self.fill(first, target, |value| value as u8, unpack)
    }

    #[inline]
    fn fill<T: Copy>(
        &mut self,
        mut first: usize,
        mut target: &mut [T],
        narrow: impl Fn(u32) -> T,
        unpack: impl Fn(&[u8], usize, &mut [T]),
    ) -> Option<()> {
        while !target.is_empty() {
            while self.next.first <= first {
                self.advance()?;
            }
            let length = target.len().min(self.next.first - first);
            match (self.run, target.first_chunk_mut::<SHORT_RUN>()) {
                // The length of a short run is hard to predict. The runs after it overwrite what is too much.
                (Run::Repeated(value), Some(block)) if length <= SHORT_RUN => *block = [narrow(value); SHORT_RUN],
                (Run::Repeated(value), _) => target[..length].fill(narrow(value)),
                (Run::Packed(start), _) => {
                    unpack(&self.bytes[start..], first - self.place.first, &mut target[..length])
                }
            }
            (first, target) = (first + length, &mut target[length..]);
        }
        Some(())
    }
}

/// The first `count` values, which have one bit each.
pub fn bits(bytes: &[u8], count: usize) -> Option<BooleanBuffer> {
    let (mut runs, mut bits) = (Runs::of_flags(bytes), BooleanBufferBuilder::new(count));
    while bits.len() < count {
        runs.advance()?;
        let length = runs.next.first.min(count) - bits.len();
        match runs.run {
            Run::Repeated(value) => bits.append_n(length, value != 0),
            Run::Packed(start) => bits.append_packed_range(0..length, &bytes[start..]),
        }
    }
    Some(bits.finish())
}

type Unpack = fn(&[u8], usize, &mut [u32]);

macro_rules! for_widths {
    ($($width:literal)*) => { [|_, _, target| target.fill(0), $(unpack::<$width>),*] };
}

static UNPACK: [Unpack; 33] =
    for_widths!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// Eight values take `WIDTH` bytes, so within such a group every shift is a constant.
fn unpack<const WIDTH: usize>(bytes: &[u8], first: usize, target: &mut [u32]) {
    let (head, rest) = target.split_at_mut(target.len().min(first.wrapping_neg() % 8));
    unpack_singly(bytes, WIDTH, first, head);
    let aligned = bytes.get(first.div_ceil(8) * WIDTH..).unwrap_or_default();
    // Each load takes eight bytes.
    let (groups, tail) = rest.split_at_mut(8 * (rest.len() / 8).min(aligned.len().saturating_sub(8) / WIDTH));
    for (number, group) in groups.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let window = &aligned[number * WIDTH..][..WIDTH + 8];
        *group = std::array::from_fn(|position| {
            let word = window[position * WIDTH / 8..].first_chunk().copied().unwrap_or_default();
            (u64::from_le_bytes(word) >> (position * WIDTH % 8)) as u32 & (u32::MAX >> (32 - WIDTH))
        });
    }
    unpack_singly(aligned, WIDTH, groups.len(), tail);
}

#[inline(never)]
fn unpack_singly(bytes: &[u8], width: usize, first: usize, target: &mut [u32]) {
    for (value, bit) in target.iter_mut().zip((first * width..).step_by(width)) {
        let word = bytes.iter().skip(bit / 8).take(5).rfold(0, |word, &byte| word << 8 | u64::from(byte));
        *value = (word >> (bit % 8)) as u32 & (u32::MAX >> (32 - width));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_is_read_from_any_position() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 1..=32usize {
            let packed: Vec<_> = (0..160).map(|_| random.u32(..) >> (32 - width)).collect();
            let bit = |at: usize| packed[at / width] >> (at % width) & 1 == 1;
            let mut bytes = [&[5 << 1][..], &packed[0].to_le_bytes()[..width.div_ceil(8)], &[20 << 1 | 1]].concat();
            bytes.extend_from_slice(&BooleanBuffer::collect_bool(160 * width, bit).values()[..20 * width]);
            let all = [&[packed[0]; 5][..], &packed].concat();
            let runs = || Runs::new(&bytes, width as u8, Place::default()).unwrap();
            for (first, count) in [(0, 165), (3, 4), (6, 3), (7, 158), (164, 1)] {
                let mut found = vec![0; count];
                runs().read(first, &mut found).unwrap();
                assert_eq!(found, all[first..first + count], "{width} bits from {first}");
            }
            assert_eq!(runs().read(160, &mut [0; 6]), None);
        }
    }
}
