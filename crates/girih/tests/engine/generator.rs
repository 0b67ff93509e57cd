//! Seeded random programs. Their elements stay small whole numbers, so that every order of summing gives one answer
//! and any difference from the interpreter is a fault.

use std::path::Path;

use girih::patterns::{group_by, map, reduce, tabulate, until_converged, while_loop};
use girih::{Array, DType, Index, linalg};

/// Keeps the interpreter quick.
const MOST_ELEMENTS: usize = 60_000;

pub struct Generator<'a> {
    pub state: u64,
    folder: &'a Path,
    /// Few, so that shapes often agree.
    extents: Vec<usize>,
    matrices: Vec<Array>,
    /// What was done, for the report of a failure.
    pub story: Vec<String>,
    /// The memory that the program should have, for the sake of a rule that only large arrays in memory meet.
    pub least_limit: usize,
}

impl<'a> Generator<'a> {
    pub fn new(seed: u64, folder: &'a Path) -> Self {
        let mut generator =
            Self { state: seed, folder, extents: Vec::new(), matrices: Vec::new(), story: Vec::new(), least_limit: 0 };
        let bounds = generator.pick(&[[4, 12, 40], [3, 40, 240], [8, 150, 240], [2, 9, 6000]]);
        generator.extents = bounds.map(|bound| 1 + bound / 3 + generator.below(bound - bound / 3)).into();
        generator.extents[0] -= generator.below(2);
        if generator.below(25) == 0 {
            generator.extents[0] = 0;
        }
        generator
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.state ^= self.state >> 29;
        (self.state >> 16) as usize % bound
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// The results of a new program. Only the last operation on each may round.
    pub fn results(&mut self) -> Vec<Array> {
        let rows = self.extents[2];
        let columns = self.extent(MOST_ELEMENTS / rows);
        let first = self.input(rows, columns);
        self.matrices.push(first);
        for _ in 0..1 + self.below(7) {
            let source = self.recent();
            let (name, next) = self.operation(&source);
            let shape = next.shape().unwrap_or_else(|error| panic!("{name} of {source:?}: {error}"));
            self.story.push(format!("{name} of {source:?} gives {next:?}"));
            if shape.iter().product::<usize>() <= MOST_ELEMENTS {
                self.matrices.push(next);
            }
        }
        let result = |_| {
            let (x, axis) = (self.recent(), self.below(2) as isize);
            self.pick(&[x.clone(), x.clone(), x.sum(axis), x.sum(..), x.mean(axis), x.var(axis, 0.0), (&x / 3).sum(0)])
        };
        let mut results: Vec<_> = (0..3).map(result).collect();
        results.truncate(1 + self.below(3));
        results
    }

    fn recent(&mut self) -> Array {
        let back = self.below(self.matrices.len()).min(self.below(self.matrices.len()));
        self.matrices[self.matrices.len() - 1 - back].clone()
    }

    fn extent(&mut self, most: usize) -> usize {
        let extents = self.extents.clone();
        self.pick(&extents).min(most.max(1))
    }

    /// An earlier matrix of this shape, or else a new one, in memory or in a file, by rows or by columns.
    pub fn input(&mut self, rows: usize, columns: usize) -> Array {
        let earlier = self.matrices.iter().flat_map(|x| [x.clone(), x.transpose()]);
        let earlier: Vec<_> = earlier.filter(|x| x.shape().unwrap() == [rows, columns]).collect();
        if !earlier.is_empty() && self.below(4) > 0 {
            return self.pick(&earlier);
        }
        let (transposed, dtype) = (self.below(3) == 0, self.pick(&[DType::F64, DType::F64, DType::F32, DType::I32]));
        let values = (0..rows * columns).map(|_| self.below(7) as f64 - 3.0).collect();
        let stored = Array::from_vec(values, &if transposed { [columns, rows] } else { [rows, columns] }).astype(dtype);
        let kind = self.pick(&["memory", "npy", "npy", if rows * columns > 0 { "csv" } else { "npy" }]);
        self.story.push(format!("{kind} input {stored:?}, transposed: {transposed}"));
        let stored = match kind {
            "memory" => super::options().scope(|| stored.compute()).unwrap().into(),
            _ => super::through_file(&self.folder.join(format!("{}.{kind}", self.story.len())), &stored),
        };
        if transposed { stored.transpose() } else { stored }
    }

    fn operation(&mut self, x: &Array) -> (&'static str, Array) {
        let &[rows, columns] = x.shape().unwrap() else { unreachable!("only matrices are kept") };
        let small = |x: Array| x % 7 - 3;
        let (axis, side) = (self.below(2) as isize, self.extent(MOST_ELEMENTS / rows.max(columns).max(1)));
        match self.below(17) {
            0 => ("transpose", x.transpose()),
            1 => ("map", small(x * self.input(rows, columns) + 1)),
            2 => ("broadcast sum", small(x - x.sum(axis).expand_dims(axis))),
            3 => ("total", small(x + x.sum(..))),
            4 => ("product", small(x.matmul(self.input(columns, side)))),
            5 if columns * columns <= MOST_ELEMENTS => ("gram", small(linalg::gram(x))),
            6 if rows * rows <= MOST_ELEMENTS => ("row gram", small(linalg::gram_rows(x))),
            7 => ("slice", x.at((self.below(rows / 2 + 1).., Index::every(self.pick(&[1, 2, -1, -3]))))),
            8 if rows > 1 => ("stencil", small(x.at(1..) * x.at(..rows - 1) + x.flip(0).at(1..))),
            9 => ("reshape", x.reshape(&[columns as isize, rows as isize])),
            10 => ("concat", Array::concat(&[x, &self.input(rows, columns)], axis)),
            11 if rows * columns > 0 => {
                let centres = self.input(side.clamp(1, 5), columns);
                let nearest = map(x, |row| map(&centres, |centre| (&row - centre).square().sum(..)).argmin(..));
                ("nearest groups", small(group_by(nearest, x, 5).sum().astype(DType::F64)))
            }
            12 => {
                let scale = x.abs() % 2 * 2 - 1;
                let (_, shift) = reduce((scale, x), (1, 0), |(a, b), (c, d)| (a * &c, b * c + d));
                ("ordered reduce", small(x + shift))
            }
            13 => {
                let step = |y: Array| small(&y * x + y.sum(axis).expand_dims(axis)).astype(DType::F64);
                ("until converged", until_converged(x.astype(DType::F64), 0.0, self.below(4), step))
            }
            14 if rows * rows <= MOST_ELEMENTS => {
                let step = |(y, round): (Array, Array)| (small(linalg::gram_rows(x).matmul(y)), round + 1);
                ("loop of products", while_loop((x.astype(DType::F64), 0), |(_, round)| round.less(2), step).0)
            }
            15 if rows * columns > 0 => {
                let row = x.sum(1).argmax(..);
                ("chosen row", small(tabulate([rows, columns], |[i, j]| x.at((&row, &j)) + x.at((i, j)))))
            }
            _ => ("select", x.greater(0).select(x, x * 2 + 3)),
        }
    }
}
