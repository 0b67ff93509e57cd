//! One row's best elements so far, with the worst of them on top. A tie goes to the lower position.

use girih_tile::Element;

use super::keys::Coding;

pub(super) trait Ranked: Element + PartialOrd {
    fn bits(self) -> u64;
    /// The next value up or down, if there is one.
    fn beside(self, is_up: bool) -> Self;
}

macro_rules! ranked {
    ($($ty:ty: $bits:expr, $up:expr, $down:expr;)*) => {$(
        impl Ranked for $ty {
            #[inline(always)]
            fn bits(self) -> u64 {
                $bits(self)
            }

            #[inline(always)]
            fn beside(self, is_up: bool) -> Self {
                if is_up { $up(self) } else { $down(self) }
            }
        }
    )*};
}

ranked! {
    f32: |value| f32::to_bits(value).into(), f32::next_up, f32::next_down;
    f64: f64::to_bits, f64::next_up, f64::next_down;
    i64: i64::cast_unsigned, |value: i64| value.saturating_add(1), |value: i64| value.saturating_sub(1);
    u64: u64::from, |value: u64| value.saturating_add(1), |value: u64| value.saturating_sub(1);
}

pub(super) struct Heap<'a, T, const GREATEST: bool> {
    pub values: &'a mut [T],
    pub positions: &'a mut [i64],
}

impl<T: Ranked, const GREATEST: bool> Heap<'_, T, GREATEST> {
    /// No element from `position` on gets in if it [misses](Self::misses) this.
    #[inline(always)]
    pub fn bar(&self, position: i64) -> T {
        if position > self.positions[0] { self.values[0].beside(GREATEST) } else { self.values[0] }
    }

    /// NaN misses no bar, and nothing misses NaN.
    #[inline(always)]
    pub fn misses(value: T, bar: T) -> bool {
        if GREATEST { value < bar } else { value > bar }
    }

    #[inline(always)]
    pub fn offer(&mut self, value: T, position: i64) {
        if Self::is_worse(self.at(0), (value, position)) {
            self.replace_worst((value, position), self.values.len());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.values.iter().zip(&*other.positions).rev().for_each(|(&value, &position)| self.offer(value, position));
    }

    /// Puts the best first. It is a heap no more.
    pub fn sort(&mut self) {
        for last in (1..self.values.len()).rev() {
            let displaced = self.at(last);
            self.set(last, self.at(0));
            self.replace_worst(displaced, last);
        }
    }

    /// In the heap of the first `length` slots.
    fn replace_worst(&mut self, element: (T, i64), length: usize) {
        let mut slot = 0;
        while 2 * slot + 1 < length {
            let (left, right) = (2 * slot + 1, (2 * slot + 2).min(length - 1));
            let is_right = right != left && Self::is_worse(self.at(right), self.at(left));
            let worse = left + usize::from(is_right);
            if !Self::is_worse(self.at(worse), element) {
                break;
            }
            self.set(slot, self.at(worse));
            slot = worse;
        }
        self.set(slot, element);
    }

    #[inline(always)]
    fn is_worse(own: (T, i64), other: (T, i64)) -> bool {
        #[cold]
        fn rank<T: Ranked>((value, position): (T, i64), greatest: bool) -> (u64, i64) {
            (Coding::new(T::DTYPE, greatest).key(value.bits()), position)
        }
        match (own.0 < other.0) | (own.0 > other.0) {
            true => Self::misses(own.0, other.0),
            false => rank(own, GREATEST) > rank(other, GREATEST),
        }
    }

    #[inline(always)]
    fn at(&self, slot: usize) -> (T, i64) {
        (self.values[slot], self.positions[slot])
    }

    #[inline(always)]
    fn set(&mut self, slot: usize, element: (T, i64)) {
        (self.values[slot], self.positions[slot]) = element;
    }
}
