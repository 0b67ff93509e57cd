//! Whether linear equations and inequalities have a solution in integers, by the Omega test (Pugh, 1991).
//!
//! Equations are solved away exactly. A variable is then eliminated by pairing each of its lower bounds with each upper
//! one. That is exact if one side has only unit coefficients. Otherwise the pairs give a *real shadow*, which every solution
//! casts, and a narrower *dark shadow*, over which there is sure to be one. What lies between is close to a lower bound,
//! and is tried value by value.

use std::collections::BTreeMap;

/// A constant and then a coefficient for each variable. Their sum is zero, or at least zero.
pub type Row = Vec<i128>;

/// The rows that one question may make before it is left open.
const MOST_ROWS: usize = 50_000;
/// Products of two such numbers cannot overflow.
const GREATEST: i128 = 1 << 62;

#[derive(Clone, Debug, Default)]
pub struct System {
    pub equations: Vec<Row>,
    pub inequalities: Vec<Row>,
}

/// `None` if it is too hard to tell.
pub fn has_solution(system: System) -> Option<bool> {
    solve(system, &mut { MOST_ROWS })
}

pub fn gcd(numbers: &[i128]) -> i128 {
    fn of_two(a: i128, b: i128) -> i128 {
        if b == 0 { a.abs() } else { of_two(b, a % b) }
    }
    numbers.iter().copied().fold(0, of_two)
}

fn solve(mut system: System, budget: &mut usize) -> Option<bool> {
    loop {
        *budget = budget.checked_sub(1 + system.inequalities.len())?;
        if system.equations.iter().chain(&system.inequalities).flatten().any(|number| number.abs() > GREATEST) {
            return None;
        }
        let is_tightened = system.equations.is_empty();
        let is_consistent = match system.equations.pop() {
            Some(equation) => system.solve_away(equation),
            None => system.tighten(),
        };
        if !is_consistent {
            return Some(false);
        }
        // Rows with a common factor would give needless splinters.
        if !is_tightened
            || !system.equations.is_empty()
            || system.inequalities.iter().flatten().any(|number| number.abs() > GREATEST)
        {
            continue;
        }
        let Some((variable, is_exact)) = system.easiest() else {
            return Some(system.inequalities.iter().all(|row| row[0] >= 0));
        };
        let real = system.shadow(variable, false, budget)?;
        if is_exact {
            system = real;
        } else if !solve(real, budget)? {
            return Some(false);
        } else {
            return Some(
                solve(system.shadow(variable, true, budget)?, budget)? || system.has_splinter(variable, budget)?,
            );
        }
    }
}

fn combined(first: &Row, a: i128, second: &Row, b: i128) -> Row {
    first.iter().zip(second).map(|(x, y)| a * x + b * y).collect()
}

impl System {
    /// One step towards removing an equation. False if it has no solution.
    fn solve_away(&mut self, mut equation: Row) -> bool {
        let divisor = gcd(&equation[1..]);
        if divisor == 0 || equation[0] % divisor != 0 {
            return divisor == 0 && equation[0] == 0;
        }
        equation.iter_mut().for_each(|number| *number /= divisor);
        let present = (1..equation.len()).filter(|&at| equation[at] != 0);
        let least = present.min_by_key(|&at| equation[at].abs()).expect("the divisor is not zero");
        // The variable is replaced by itself less these multiples of the others. With a unit coefficient that removes it, and
        // otherwise it is a step of Euclid's algorithm on the coefficients.
        let mut multiples: Row = equation.iter().map(|number| number / equation[least]).collect();
        if equation[least].abs() != 1 {
            multiples[least] = 0;
            self.equations.push(equation);
        }
        for row in self.equations.iter_mut().chain(&mut self.inequalities) {
            *row = combined(row, 1, &multiples, -row[least]);
        }
        true
    }

    /// Keeps the tightest of parallel inequalities, and finds the equations among opposite ones. False if two contradict.
    fn tighten(&mut self) -> bool {
        let mut tightest = BTreeMap::<Row, i128>::new();
        for row in self.inequalities.drain(..) {
            match gcd(&row[1..]) {
                0 if row[0] < 0 => return false,
                0 => {}
                divisor => {
                    let (slope, constant) =
                        (row[1..].iter().map(|number| number / divisor).collect(), row[0].div_euclid(divisor));
                    tightest.entry(slope).and_modify(|own| *own = constant.min(*own)).or_insert(constant);
                }
            }
        }
        for (slope, &constant) in &tightest {
            let (opposite, row) =
                (slope.iter().map(|number| -number).collect::<Row>(), [&[constant], &slope[..]].concat());
            match tightest.get(&opposite).map(|other| constant + other) {
                Some(..0) => return false,
                Some(0) => self.equations.push(row),
                _ => self.inequalities.push(row),
            }
        }
        true
    }

    fn bounds(&self, variable: usize, sign: i128) -> impl Iterator<Item = &Row> {
        self.inequalities.iter().filter(move |row| row[variable].signum() == sign)
    }

    /// The variable to eliminate next, and whether that is exact.
    fn easiest(&self) -> Option<(usize, bool)> {
        let present =
            (1..self.inequalities.first()?.len()).filter(|&at| self.inequalities.iter().any(|row| row[at] != 0));
        let is_exact = |at: usize| [1, -1].into_iter().any(|sign| self.bounds(at, sign).all(|row| row[at] == sign));
        let variable =
            present.min_by_key(|&at| (!is_exact(at), self.bounds(at, 1).count() * self.bounds(at, -1).count()))?;
        Some((variable, is_exact(variable)))
    }

    fn shadow(&self, variable: usize, is_dark: bool, budget: &mut usize) -> Option<Self> {
        let mut inequalities: Vec<_> = self.bounds(variable, 0).cloned().collect();
        for (lower, upper) in
            self.bounds(variable, 1).flat_map(|lower| self.bounds(variable, -1).map(move |upper| (lower, upper)))
        {
            *budget = budget.checked_sub(1)?;
            let (a, b) = (lower[variable], -upper[variable]);
            let mut row = combined(lower, b, upper, a);
            row[0] -= if is_dark { (a - 1) * (b - 1) } else { 0 };
            inequalities.push(row);
        }
        Some(Self { equations: Vec::new(), inequalities })
    }

    fn has_splinter(&self, variable: usize, budget: &mut usize) -> Option<bool> {
        let steepest = self.bounds(variable, -1).map(|row| -row[variable]).max()?;
        for lower in self.bounds(variable, 1) {
            for slack in 0..=(steepest * lower[variable] - steepest - lower[variable]).div_euclid(steepest) {
                let equation = [&[lower[0] - slack], &lower[1..]].concat();
                if solve(Self { equations: vec![equation], inequalities: self.inequalities.clone() }, budget)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    const REACH: i128 = 4;

    /// Three variables in a box, and whether any point there is a solution.
    pub fn random_system(seed: u64) -> (System, bool) {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        let mut next = |reach: i128| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            i128::from(state >> 33) % (2 * reach + 1) - reach
        };
        let mut rows = |count: u64| (0..count).map(|_| vec![next(20), next(7), next(7), next(7)]).collect::<Vec<_>>();
        let mut system = System { equations: rows(seed % 3), inequalities: rows(1 + seed % 5) };
        for (variable, sign) in (1..4).flat_map(|variable| [(variable, 1), (variable, -1)]) {
            system
                .inequalities
                .push((0..4).map(|at| if at == 0 { REACH } else { sign * i128::from(at == variable) }).collect());
        }
        let range = || -REACH..=REACH;
        let found = range().flat_map(|x| range().flat_map(move |y| range().map(move |z| [1, x, y, z]))).any(|point| {
            let value = |row: &Row| row.iter().zip(point).map(|(a, b)| a * b).sum::<i128>();
            system.equations.iter().all(|row| value(row) == 0) && system.inequalities.iter().all(|row| value(row) >= 0)
        });
        (system, found)
    }

    #[test]
    fn it_agrees_with_a_search_of_every_point() {
        let mut solvable = 0;
        for seed in 0..5000 {
            let (system, found) = random_system(seed);
            assert_eq!(has_solution(system.clone()), Some(found), "{system:?}");
            solvable += usize::from(found);
        }
        assert!((1000..4000).contains(&solvable));
    }

    #[test]
    fn a_sliver_with_real_points_only_has_no_solution() {
        // 27 <= 11x + 13y <= 45 and -10 <= 7x - 9y <= 4.
        let inequalities = vec![vec![-27, 11, 13], vec![45, -11, -13], vec![10, 7, -9], vec![4, -7, 9]];
        assert_eq!(has_solution(System { equations: Vec::new(), inequalities }), Some(false));
    }
}
