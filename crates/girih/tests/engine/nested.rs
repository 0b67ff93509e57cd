//! Seeded random programs of nested patterns. Every operation can be met at the top level, on long arrays, and inside a
//! body, on short ones. Elements stay small whole numbers, so every tier must give the very same values.

use girih::patterns::{
    filter, flat_map, group_by, group_by_hash, lookup, map, reduce, scan, scatter, scatter_with, segments, tabulate,
    while_loop,
};
use girih::{Array, DType, linalg};

use crate::generator::Generator;

/// Keeps the interpreter quick: the items of the longest array, times the work for each.
const MOST_WORK: usize = 150_000;
/// No array that a body makes or walks is much longer.
const SHORT: usize = 5;

/// What an expression may use.
#[derive(Clone, Default)]
struct Scope {
    scalars: Vec<Array>,
    /// Vectors and matrices that may be walked from end to end.
    arrays: Vec<Array>,
    /// How many more patterns may be nested.
    depth: usize,
}

pub struct Nested<'a, 'b> {
    dice: &'a mut Generator<'b>,
    /// Short inputs, which bodies may walk.
    short: Vec<Array>,
    /// Arrays of the top level, which bodies may read at random.
    tables: Vec<Array>,
    in_body: bool,
}

/// The results of a new program.
pub fn results(dice: &mut Generator<'_>) -> Vec<Array> {
    // Only these have several blocks in a scan or a filter, but they take most of the time.
    let long = if dice.below(3) == 0 { 40_000 } else { 300 };
    let (length, columns) = (dice.pick(&[0, 1, 7, 40, 40, 300, 300, 2500, 2500, 6000, long]), 1 + dice.below(SHORT));
    let length = length - dice.below(length / 4 + 1);
    let depth = (MOST_WORK / length.max(1)).ilog(8).clamp(1, 3) as usize;
    let (matrix, square) = (dice.input(length, columns), dice.input(1 + columns % 3, columns));
    let arrays = vec![matrix, dice.input(length, 1).reshape(&[length as isize])];
    let mut nested = Nested { dice, short: vec![square.at(0), square], tables: arrays.clone(), in_body: false };
    let mut scope = Scope { scalars: Vec::new(), arrays, depth };
    for _ in 0..1 + nested.dice.below(4) {
        let array = nested.array(&scope);
        nested.dice.story.push(format!("gives {:?}", array.check().unwrap()));
        scope.scalars.extend((nested.dice.below(4) == 0).then(|| nested.summary(&array)));
        nested.tables.push(array.clone());
        scope.arrays.push(array);
    }
    let last = scope.arrays.pop().expect("an array was made");
    let (summary, other) = (nested.summary(&last), nested.recent(&scope.arrays));
    nested.dice.pick(&[vec![last.clone()], vec![summary.clone()], vec![last.clone(), other], vec![summary, last]])
}

fn small(x: impl Into<Array>) -> Array {
    x.into().astype(DType::I64) % 7 - 3
}

/// An integer in `0..bound`.
fn below(x: &Array, bound: impl Into<Array>) -> Array {
    x.astype(DType::I64) % bound
}

fn is_vector(x: &Array) -> bool {
    x.rank().unwrap() == 1
}

/// One number for each item.
fn per_item(x: &Array) -> Array {
    if is_vector(x) { x.astype(DType::I64) } else { x.sum(1).astype(DType::I64) }
}

/// Small numbers in memory, for the rules that only large arrays meet.
fn noise<const RANK: usize>(shape: [usize; RANK]) -> Array {
    Array::from_vec((0..shape.iter().product()).map(|at: usize| (at * at % 11) as i64 - 5).collect(), &shape)
}

/// Associative, and not commutative.
fn compose((a, b): (Array, Array), (c, d): (Array, Array)) -> (Array, Array) {
    (a * &c, b * c + d)
}

impl Nested<'_, '_> {
    fn recent(&mut self, all: &[Array]) -> Array {
        all[all.len() - 1 - self.dice.below(all.len()).min(self.dice.below(all.len()))].clone()
    }

    fn note(&mut self, scope: &Scope, name: &str) {
        self.dice.story.push(format!("{}{name}", "  ".repeat(3 - scope.depth)));
    }

    /// Traces a body. One that is traced twice must come out the same, so its dice are set anew each time.
    fn body<T>(&mut self, scope: &Scope, seed: u64, items: &[Array], make: impl FnOnce(&mut Self, &Scope) -> T) -> T {
        let mut inner = Scope { depth: scope.depth.saturating_sub(1), ..scope.clone() };
        if !self.in_body {
            inner.arrays.clone_from(&self.short);
        }
        for item in items {
            if item.rank().unwrap() == 0 { &mut inner.scalars } else { &mut inner.arrays }.push(item.clone());
        }
        let around = (std::mem::replace(&mut self.dice.state, seed), std::mem::replace(&mut self.in_body, true));
        let result = make(self, &inner);
        (self.dice.state, self.in_body) = around;
        result
    }

    /// A vector or a matrix.
    fn array(&mut self, scope: &Scope) -> Array {
        let mut x = self.recent(&scope.arrays);
        if self.in_body && scope.depth > 0 && self.dice.below(3) == 0 {
            x = self.array(&Scope { depth: scope.depth - 1, ..scope.clone() });
        }
        let (seed, keys) = (self.dice.below(1 << 40) as u64, per_item(&x));
        let is_known = x.shape().is_ok_and(|shape| !shape.contains(&0));
        let scalar = |this: &mut Self, items: &[Array]| this.body(scope, seed, items, Self::number);
        let (name, result) = match self.dice.below(26) {
            0 | 1 => ("map", map(&x, |item| scalar(self, &[item]))),
            2 => ("map of two", map((&x, &keys), |(item, key)| scalar(self, &[key, item]))),
            3 => {
                let row = |item| tabulate([2 + seed as usize % 3], |[j]| scalar(self, &[j, Array::clone(&item)]));
                ("map to rows", map(&x, row))
            }
            4 => ("tabulate", tabulate([x.length(0)], |[i]| scalar(self, &[x.at(&i), i]))),
            5 => {
                let (left, right) = filter((&x, &x * 2), |(item, _)| below(&scalar(self, &[item]), 3).greater(0));
                ("filter of a pair", small(left.flip(0) + right))
            }
            6 => ("filter", filter(&x, |item| below(&scalar(self, &[item]), 3).greater(0))),
            7 => ("mask", x.at(x.greater(0))),
            8 => {
                let spread = |key: Array| tabulate([below(&key, 3)], |[j]| scalar(self, &[j, key.clone()]));
                ("flat map", flat_map(&keys, spread))
            }
            9 => ("cumulative sum", small(x.cumulative_sum(-(self.dice.below(2) as isize)))),
            10 => ("ordered scan", small(scan((below(&x, 2) * 2 - 1, small(&x)), (1, 0), compose).1)),
            11 => ("sort", x.sort(-(self.dice.below(2) as isize), self.dice.below(2) == 0)),
            12 => ("take in order", x.take(keys.argsort(0, self.dice.below(2) == 0), 0)),
            13 => {
                let places = map(&keys, |key| below(&(scalar(self, &[key]) * 1237), x.length(0)));
                match self.dice.below(2) {
                    0 => ("scatters", scatter(scatter(&x, &places, x.flip(0)), places.at(..1), 2)),
                    _ => ("combining scatter", small(scatter_with(small(&x), places, small(&x), |a, b| b - a))),
                }
            }
            14 => {
                let size = if self.dice.below(2) == 0 { Array::from(3) } else { x.length(0) + 1 };
                let spread = tabulate([x.length(0)], |[i]| below(&(keys.at(&i) + i * 5), &size));
                ("dense groups", small(group_by(spread, &x, size).sum()))
            }
            15 => {
                let divisor = self.dice.pick(&[1, 3, 1000]);
                let spread = tabulate([x.length(0)], |[i]| keys.at(&i) * 1_000_003 + i.floor_divide(divisor));
                ("hashed groups", small(group_by_hash(spread, &x).max()))
            }
            16 => {
                let ends = below(&keys, 3).cumulative_sum(0).minimum(x.length(0));
                let rows = segments(Array::concat(&[Array::zeros(&[1], DType::I64), ends], 0), &keys);
                ("segments", map(rows, |row| scalar(self, &[row])))
            }
            17 => (
                "lookup",
                small(lookup(keys.cumulative_sum(0), (keys * 3).astype(self.dice.pick(&[DType::I64, DType::F32])))),
            ),
            18 => {
                let step = |(y, round): (Array, Array)| {
                    let moved = filter(&y, |item| below(&scalar(self, &[item]), 2).equal(0)).length(0);
                    (small(y + moved), round + 1)
                };
                ("loop", while_loop((small(&x), 0), |(_, round)| round.less(2), step).0)
            }
            19 if is_known && !is_vector(&x) => {
                let (x, weights) = (x.astype(DType::F64), self.recent(&self.short.clone()).astype(DType::F64));
                match (weights.shape().unwrap().last() == x.shape().unwrap().last(), self.dice.below(3)) {
                    (true, 0) => ("product", small(x.matmul(weights.transpose()))),
                    (true, 1) => ("product as a nest", small(map(&x, |row| map(&weights, |w| (&row * w).sum(..))))),
                    _ => ("product with a Gram matrix", small(x.matmul(linalg::gram(&x)))),
                }
            }
            21 | 22 if is_known && !self.in_body && !is_vector(&x) => {
                let (x, rows) = (x.astype(DType::F64), x.shape().unwrap()[0]);
                let few = x.at(..rows.min(20));
                match self.dice.below(2) {
                    0 if rows <= 300 => ("chain", small(linalg::gram_rows(&x).matmul(&x))),
                    _ => ("all pairs", small(map(few, |row| map(&x, |other| (&row - other).abs().sum(..)).max(..)))),
                }
            }
            23 if !self.in_body && self.dice.below(2) == 0 => {
                self.dice.least_limit = 32_000_000;
                let (long, shift) = (noise([190_000]), self.summary(&x));
                ("long inner loop", small(tabulate([16], |[i]| (&long ^ (i + &shift)).sum(..))))
            }
            24 if !self.in_body && self.dice.below(4) == 0 => {
                let (square, shift) = (noise([104, 104]).astype(DType::F64), self.summary(&x));
                let dots = |row: Array| map(&square, |other| ((&row + &shift) * other).sum(..));
                ("large product as a nest", small(map(&square, dots).at((.., ..3)) + map(&square, dots).sum(..)))
            }
            20 => ("concat", Array::concat(&[x.at(1..), x.at(..1)], 0)),
            _ => ("broadcast", small(&x * self.summary(&x) + 1)),
        };
        self.note(scope, name);
        result
    }

    /// One number for a whole array, which may be empty.
    fn summary(&mut self, x: &Array) -> Array {
        let (keys, is_known) = (per_item(x), x.shape().is_ok_and(|shape| !shape.contains(&0)));
        small(match self.dice.below(6) {
            0 if is_known => keys.argmin(..),
            1 => reduce((below(&keys, 2) * 2 - 1, small(&keys)), (1, 0), compose).1,
            2 => reduce(&keys, -100, |a, b| a.maximum(b)),
            3 => x.length(0) + x.greater(2).any(..).astype(DType::I64),
            _ => x.sum(..),
        })
    }

    /// An int64 scalar that depends on the latest item.
    fn number(&mut self, scope: &Scope) -> Array {
        let (left, right) = (self.scalar(scope, 2), self.scalar(scope, 1));
        let latest = scope.scalars.last().cloned().unwrap_or_else(|| 1.into());
        small(left * right + small(latest))
    }

    fn scalar(&mut self, scope: &Scope, size: usize) -> Array {
        if size == 0 {
            return match self.dice.below(5) {
                0 => small(self.dice.below(7) as i64),
                _ if scope.scalars.is_empty() || self.dice.below(4) == 0 => {
                    self.recent(&scope.arrays).sum(..).astype(DType::I64)
                }
                _ => small(self.recent(&scope.scalars)),
            };
        }
        let (a, b) = (self.scalar(scope, size - 1), self.scalar(scope, 0));
        small(match self.dice.below(14) {
            0 => a.floor_divide(&b) + a % b,
            1 => (a.astype(DType::I8) * 100 + b.astype(DType::I8)).astype(DType::U8).astype(DType::I64),
            2 => (a.astype(DType::F32) / 2).floor() + b.astype(DType::F64).square().sqrt(),
            3 => a.less(&b).select(&a * 2, a ^ b),
            4 => (a * (i64::MAX / 3) * b) >> 5,
            5 => a.astype(DType::F64).minimum(b.astype(DType::F64) / 0.0).isnan().astype(DType::I64),
            6 | 7 => {
                let table = per_item(&self.recent(&self.tables.clone()));
                let padded = Array::concat(&[table, Array::ones(&[1], DType::I64)], 0);
                padded.at(below(&(a * 7919 + b), padded.length(0)))
            }
            8 => {
                while_loop(
                    (a.abs(), b),
                    |(n, _)| n.greater(0),
                    |(n, sum)| (&n - 1, sum * 3 + n + small(a.exp().floor())),
                )
                .1
            }
            9..=12 if scope.depth > 0 => {
                let mut inner = scope.clone();
                inner.scalars.push(a);
                let array = self.array(&inner);
                self.summary(&array) + b
            }
            _ => a * 2 - b,
        })
    }
}
