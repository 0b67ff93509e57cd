//! The unknowns of a function's arithmetic, and what is known of each.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, SymbolId};
use crate::model::{LoopId, Operator};

/// Stands for a size that the source does not tell.
pub const TYPICAL_SIZE: f64 = 1000.0;

/// Its value is zero, or at least zero.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub value: Polynomial,
    pub is_equation: bool,
}

/// All the constraints of at least one case hold.
pub type Choice = Vec<Vec<Constraint>>;

impl Constraint {
    pub fn at_most(lesser: &Polynomial, greater: &Polynomial) -> Self {
        Self { value: greater.minus(lesser), is_equation: false }
    }

    pub fn below(lesser: &Polynomial, greater: &Polynomial) -> Self {
        Self::at_most(&lesser.shifted(1), greater)
    }

    pub fn equal(left: &Polynomial, right: &Polynomial) -> Self {
        Self { value: left.minus(right), is_equation: true }
    }

    pub fn alone(self) -> Choice {
        vec![vec![self]]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    /// How many of the loops around it may change it. It has one value within an iteration of the innermost of those.
    pub depth: usize,
    /// The loops whose counters it is computed from.
    pub loops: BTreeSet<LoopId>,
    pub facts: Vec<Choice>,
    pub is_integer: bool,
    /// Whether it depends on elements, or on anything else that is not followed.
    pub is_data: bool,
    /// Whether it is computed from no other symbol, and is no loop's counter.
    pub is_free: bool,
    /// Its value if all sizes are typical, and if they are twice that.
    pub typical: [f64; 2],
}

#[derive(Default)]
pub struct Symbols {
    pub all: Vec<Symbol>,
    computed: FxHashMap<(Operator, Vec<Polynomial>), Polynomial>,
}

impl Symbol {
    pub fn free(name: &str, depth: usize) -> Self {
        Self { name: name.into(), depth, is_free: true, typical: [TYPICAL_SIZE, 2.0 * TYPICAL_SIZE], ..Self::default() }
    }
}

impl Symbols {
    pub fn add(&mut self, symbol: Symbol) -> Polynomial {
        self.all.push(symbol);
        Polynomial::symbol(self.all.len() - 1)
    }

    pub fn of<'a>(&'a self, value: &'a Polynomial) -> impl Iterator<Item = &'a Symbol> {
        value.symbols().map(|symbol| &self.all[symbol])
    }

    pub fn is_integer(&self, value: &Polynomial) -> bool {
        self.of(value).all(|symbol| symbol.is_integer)
    }

    pub fn moves_with(&self, value: &Polynomial, repeat: LoopId) -> bool {
        self.of(value).any(|symbol| symbol.loops.contains(&repeat))
    }

    pub fn is_data(&self, value: &Polynomial) -> bool {
        self.of(value).any(|symbol| symbol.is_data)
    }

    pub fn typical(&self, value: &Polynomial) -> [f64; 2] {
        [0, 1].map(|scale| value.evaluate(&|symbol| self.all[symbol].typical[scale]))
    }

    /// In brackets if it is a sum.
    pub fn spell(&self, value: &Polynomial, is_factor: bool) -> String {
        let text = value.spell(&|symbol| self.all[symbol].name.clone());
        let text = if text.len() > 80 { "…".into() } else { text };
        if is_factor && value.terms().count() > 1 { format!("({text})") } else { text }
    }

    /// A symbol that changes whenever one of the operands does.
    pub fn derived(&self, name: String, operands: &[Polynomial]) -> Symbol {
        let parts = || operands.iter().flat_map(|operand| self.of(operand));
        Symbol {
            loops: parts().flat_map(|part| &part.loops).copied().collect(),
            is_integer: parts().all(|part| part.is_integer),
            is_data: parts().any(|part| part.is_data),
            ..Symbol::free(&name, parts().map(|part| part.depth).max().unwrap_or(0))
        }
    }

    /// Equal operands give the same symbol.
    pub fn apply(&mut self, operator: Operator, operands: Vec<Polynomial>) -> Polynomial {
        if let Some(value) =
            Polynomial::apply(operator, &operands).or_else(|| self.computed.get(&(operator, operands.clone())).cloned())
        {
            return value;
        }
        let is_integer = operands.iter().all(|operand| self.is_integer(operand));
        let exact = if is_integer { self.of_integers(operator, &operands) } else { None };
        let value = exact.unwrap_or_else(|| {
            use Operator::*;
            let rounds = matches!(operator, ToInteger | Round | Math("floor" | "ceil" | "trunc"));
            let name = operands.first().filter(|_| rounds).map_or("…".into(), |only| self.spell(only, true));
            let stays_whole =
                matches!(operator, FloorDivide | Remainder | TruncatedDivide | TruncatedRemainder | Abs | BitAnd);
            self.add(Symbol { is_integer: rounds || is_integer && stays_whole, ..self.derived(name, &operands) })
        });
        self.computed.insert((operator, operands), value.clone());
        value
    }

    fn of_integers(&mut self, operator: Operator, operands: &[Polynomial]) -> Option<Polynomial> {
        use Operator::*;
        let (own, divisor) = (Polynomial::symbol(self.all.len()), operands.get(1).and_then(Polynomial::as_constant));
        let both = |apply: fn(f64, f64) -> f64| {
            [0, 1].map(|at| apply(self.typical(&operands[0])[at], self.typical(&operands[1])[at]))
        };
        let (name, facts, typical): (_, Choice, _) = match (operator, operands, divisor) {
            (ToInteger | Round | Math("floor" | "ceil" | "trunc"), [only], _) => return Some(only.clone()),
            (ShiftRight, [left, _], Some(bits @ 0..32)) => {
                return Some(self.apply(FloorDivide, vec![left.clone(), Polynomial::constant(1 << bits)]));
            }
            (FloorDivide, [left, _], Some(divisor @ ..=-1)) => {
                return Some(self.apply(FloorDivide, vec![left.scaled(-1), Polynomial::constant(-divisor)]));
            }
            (Remainder | TruncatedRemainder, [left, right], Some(1..)) => {
                let quotient =
                    self.apply(if operator == Remainder { FloorDivide } else { TruncatedDivide }, operands.to_vec());
                return left.minus(&quotient.times(right)).if_small();
            }
            (FloorDivide | TruncatedDivide, [left, _], Some(divisor @ 1..)) => {
                if let Some(value) = left.as_constant() {
                    return Some(Polynomial::constant(if operator == FloorDivide {
                        value.div_euclid(divisor)
                    } else {
                        value / divisor
                    }));
                }
                let (rest, zero) = (left.minus(&own.scaled(divisor)), Polynomial::default());
                let case = |sign: i128| {
                    let side = (operator == TruncatedDivide).then(|| Constraint::at_most(&zero, &left.scaled(sign)));
                    let rest = rest.scaled(sign);
                    side.into_iter()
                        .chain([Constraint::at_most(&zero, &rest), Constraint::below(&rest, &operands[1])])
                        .collect()
                };
                let name = format!(
                    "{} {} {divisor}",
                    self.spell(left, true),
                    if operator == FloorDivide { "//" } else { "/" }
                );
                (
                    name,
                    if operator == FloorDivide { vec![case(1)] } else { vec![case(1), case(-1)] },
                    both(|a, b| a / b),
                )
            }
            (Least | Greatest, [left, right], _) => {
                let sign = if operator == Least { 1 } else { -1 };
                if let Some(difference) = left.minus(right).as_constant() {
                    return Some(if difference * sign <= 0 { left } else { right }.clone());
                }
                let case = |(best, other): (&Polynomial, &Polynomial)| {
                    vec![Constraint::equal(&own, best), Constraint::at_most(&best.scaled(sign), &other.scaled(sign))]
                };
                let name = format!(
                    "{}({}, {})",
                    if sign > 0 { "min" } else { "max" },
                    self.spell(left, false),
                    self.spell(right, false)
                );
                (
                    name,
                    [(left, right), (right, left)].map(case).into(),
                    both(if sign > 0 { f64::min } else { f64::max }),
                )
            }
            _ => return None,
        };
        Some(self.add(Symbol { facts: vec![facts], is_free: false, typical, ..self.derived(name, operands) }))
    }

    /// `choices`, with the facts of every symbol in them. A symbol at or above `offset` is a second copy of the one so far below.
    pub fn with_facts(
        &self,
        mut choices: Vec<Choice>,
        offset: usize,
        second: &dyn Fn(SymbolId) -> SymbolId,
    ) -> Vec<Choice> {
        let (mut seen, mut at) = (BTreeSet::new(), 0);
        while let Some(choice) = choices.get(at) {
            let new: Vec<_> =
                choice.iter().flatten().flat_map(|own| own.value.symbols()).filter(|&own| seen.insert(own)).collect();
            for symbol in new {
                let facts = self.all[symbol % offset].facts.iter();
                choices.extend(facts.map(|fact| {
                    if symbol < offset { fact.clone() } else { changed(fact, &|value| value.renamed(second)) }
                }));
            }
            at += 1;
        }
        choices
    }
}

pub fn changed(choice: &Choice, change: &dyn Fn(&Polynomial) -> Polynomial) -> Choice {
    choice
        .iter()
        .map(|case| case.iter().map(|own| Constraint { value: change(&own.value), ..*own }).collect())
        .collect()
}
