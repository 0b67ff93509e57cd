//! From constraints on polynomials to the integer tests. A product of symbols counts as a variable of its own.

use std::collections::BTreeMap;

use super::omega::{System, has_solution};
use super::polynomial::Monomial;
use super::quick::{banerjee_refutes, gcd_refutes};
use super::symbols::{Choice, Constraint};

/// The cases into which one question may be split before it is left open.
const MOST_CASES: usize = 256;

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    Gcd,
    Banerjee,
    Omega,
}

/// The last test that was needed to show that the choices cannot all be met, if they cannot.
pub fn refute(choices: &[Choice]) -> Option<Test> {
    let mut columns = BTreeMap::from([(Monomial::new(), 0)]);
    for (factors, _) in choices.iter().flatten().flatten().flat_map(|constraint| constraint.value.terms()) {
        let next = columns.len();
        columns.entry(factors.clone()).or_insert(next);
    }
    let (sure, open): (Vec<_>, Vec<_>) = choices.iter().partition(|choice| choice.len() == 1);
    let mut search = Search { columns, cases: MOST_CASES };
    search.refute(sure.iter().fold(System::default(), |system, choice| search.extended(system, &choice[0])), &open)
}

struct Search {
    columns: BTreeMap<Monomial, usize>,
    cases: usize,
}

impl Search {
    fn extended(&self, mut system: System, constraints: &[Constraint]) -> System {
        for Constraint { value, is_equation } in constraints {
            let mut row = vec![0; self.columns.len()];
            value.terms().for_each(|(factors, coefficient)| row[self.columns[factors]] = coefficient);
            if *is_equation { &mut system.equations } else { &mut system.inequalities }.push(row);
        }
        system
    }

    fn refute(&mut self, system: System, open: &[&Choice]) -> Option<Test> {
        self.cases = self.cases.checked_sub(1)?;
        if gcd_refutes(&system) {
            return Some(Test::Gcd);
        }
        if banerjee_refutes(&system) {
            return Some(Test::Banerjee);
        }
        if has_solution(system.clone()) == Some(false) {
            return Some(Test::Omega);
        }
        let (choice, rest) = open.split_first()?;
        choice
            .iter()
            .try_fold(Test::Gcd, |last, case| Some(last.max(self.refute(self.extended(system.clone(), case), rest)?)))
    }
}
