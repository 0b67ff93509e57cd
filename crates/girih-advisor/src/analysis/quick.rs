//! The GCD and Banerjee tests, which look at one equation at a time and settle most questions.

use super::omega::{Row, System, gcd};

/// Stands for a missing bound. An extreme that it enters is taken to be endless.
const FAR: i128 = 1 << 62;
const GREATEST: i128 = 1 << 30;

/// The constant of an equation must be a multiple of what divides all its coefficients.
pub fn gcd_refutes(system: &System) -> bool {
    system.equations.iter().any(|row| row[0].checked_rem(gcd(&row[1..])).unwrap_or(row[0]) != 0)
}

/// Zero must lie between an equation's extremes over the variables' bounds. Two variables that are known to be in order,
/// as two iterations of one loop are, range over a triangle rather than a square.
pub fn banerjee_refutes(system: &System) -> bool {
    let Some(width) = system.equations.first().map(Vec::len) else { return false };
    let (mut bounds, mut orders) = (vec![[-FAR, FAR]; width], vec![None]);
    for row in system.inequalities.iter().filter(|row| is_small(row)) {
        match (1..width).filter(|&at| row[at] != 0).map(|at| (at, row[at])).collect::<Vec<_>>()[..] {
            [(at, slope @ 1..)] => bounds[at][0] = bounds[at][0].max(-row[0].div_euclid(slope)),
            [(at, slope)] => bounds[at][1] = bounds[at][1].min(row[0].div_euclid(-slope)),
            [(earlier, -1), (later, 1)] | [(later, 1), (earlier, -1)] if row[0] < 0 => {
                orders.push(Some((earlier, later)))
            }
            _ => {}
        }
    }
    let least = |row: &Row, sign: i128, ordered: Option<(usize, usize)>| {
        let (earlier, later) = ordered.unwrap_or((0, 0));
        let at_corner = |terms: &[(i128, i128)]| terms.iter().map(|(slope, at)| sign * slope * at).sum::<i128>();
        let mut parts: Vec<_> = (1..width)
            .filter(|&at| at != earlier && at != later)
            .map(|at| bounds[at].map(|end| at_corner(&[(row[at], end)])).into_iter().min())
            .collect();
        let (low, high) = (bounds[earlier][0], bounds[later][1]);
        let corners = [(low, low + 1), (low, high), (high - 1, high)].into_iter().filter(|_| ordered.is_some());
        parts.push(corners.map(|(x, y)| at_corner(&[(row[earlier], x), (row[later], y)])).min());
        let is_bounded = parts.iter().flatten().all(|part| part.abs() < FAR / 2);
        is_bounded.then(|| sign * row[0] + parts.into_iter().flatten().sum::<i128>())
    };
    let misses_zero = |row: &Row| {
        let mut useful =
            orders.iter().filter(|order| order.is_none_or(|(earlier, later)| row[earlier] != 0 && row[later] != 0));
        useful.any(|&order| [1, -1].into_iter().any(|sign| least(row, sign, order) > Some(0)))
    };
    system.equations.iter().filter(|row| is_small(row)).any(misses_zero)
}

fn is_small(row: &Row) -> bool {
    row.iter().all(|number| number.abs() < GREATEST)
}

#[cfg(test)]
mod tests {
    use super::super::omega::tests::random_system;
    use super::*;

    #[test]
    fn neither_refutes_what_has_a_solution() {
        for (mut system, _) in (0..5000).map(random_system) {
            // The first two variables are in order, and some bounds are missing.
            system.inequalities.truncate(system.inequalities.len() - system.inequalities[0][0].rem_euclid(7) as usize);
            system.inequalities.push(vec![-1, -1, 1, 0]);
            let is_refuted = gcd_refutes(&system) || banerjee_refutes(&system);
            assert!(!is_refuted || super::super::omega::has_solution(system.clone()) == Some(false), "{system:?}");
        }
    }

    #[test]
    fn each_settles_its_own_kind() {
        let system = |equation: Row| System {
            equations: vec![equation],
            inequalities: vec![vec![0, 1, 0], vec![9, 0, -1], vec![-1, -1, 1]],
        };
        // a[2 * i] against a[2 * i + 1], and a[i] against a[i + 10] and against a[i + 1].
        assert!(gcd_refutes(&system(vec![1, 2, -2])));
        assert!(banerjee_refutes(&system(vec![10, 1, -1])) && !gcd_refutes(&system(vec![10, 1, -1])));
        assert!(!banerjee_refutes(&system(vec![1, 1, -1])));
    }
}
