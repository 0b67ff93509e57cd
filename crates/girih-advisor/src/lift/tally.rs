//! Scalars that iterations combine. An iteration is run from the tally's identity, and what it leaves is its contribution.

use girih::terms::{Monoid, Scope, Term};
use girih_ir::BinaryOp;
use girih_tile::{DType, Scalar};

use super::linear::Linear;
use super::machine::{Flow, Machine, Stop};
use super::number::{Kind, Number, both, cast, either};
use crate::analysis::{Fold, Nan};
use crate::model::{Operator, VariableId};

#[derive(Clone)]
pub struct Tally {
    pub variable: VariableId,
    /// `None` for the last value that it is given.
    pub fold: Option<Fold>,
    pub companions: Vec<VariableId>,
    /// The types of the variable and of each companion, once they are known.
    pub kinds: Vec<Kind>,
}

/// How a record's fields are combined. They are the value, then a position or a mark if there is one, and then the companions.
#[derive(Clone, Copy)]
enum Rule {
    Plain(BinaryOp),
    /// The better value wins, and the position decides between equal ones.
    Best {
        is_least: bool,
        takes_ties: bool,
    },
    Latest,
    /// A NaN wipes out what came before it.
    Restarting {
        is_least: bool,
    },
}

/// Floats are combined in float64, as they are summed everywhere.
pub fn working(dtype: DType) -> DType {
    if dtype.is_float() { DType::F64 } else { dtype }
}

pub fn operator_of(fold: Fold, dtype: DType) -> Flow<BinaryOp> {
    let op = match fold {
        Fold::Extreme { is_least, .. } => Some(if is_least { BinaryOp::Minimum } else { BinaryOp::Maximum }),
        Fold::Of(Operator::Add) => Some(BinaryOp::Add),
        Fold::Of(Operator::Multiply) => Some(BinaryOp::Multiply),
        Fold::Of(Operator::And | Operator::Or) if dtype != DType::Bool => None,
        Fold::Of(Operator::And | Operator::BitAnd) => Some(BinaryOp::And),
        Fold::Of(Operator::Or | Operator::BitOr) => Some(BinaryOp::Or),
        Fold::Of(_) => Some(BinaryOp::Xor),
    };
    op.filter(|op| op.accepts(dtype)).ok_or(Stop::Unfit("the order of the updates matters for these types"))
}

pub fn identity(op: BinaryOp, dtype: DType) -> Term {
    let (least, greatest) = dtype.integer_range().unwrap_or((0, 1));
    Term::constant(match op {
        BinaryOp::Minimum if dtype.is_float() => Scalar::from_float(dtype, f64::INFINITY),
        BinaryOp::Maximum if dtype.is_float() => Scalar::from_float(dtype, f64::NEG_INFINITY),
        BinaryOp::Minimum => Scalar::from_integer(dtype, greatest),
        BinaryOp::Maximum => Scalar::from_integer(dtype, least),
        BinaryOp::Multiply => Scalar::from_integer(dtype, 1),
        BinaryOp::And => Scalar::from_integer(dtype, if least < 0 { -1 } else { greatest }),
        _ => Scalar::from_integer(dtype, 0),
    })
}

/// For records of a value and a position, which is negative where there is none.
pub fn latest(dtype: DType) -> Monoid {
    Monoid::commutative([Term::zero(dtype), Term::constant(-1i64)], |[value, at], [other, later]| {
        [at.binary(BinaryOp::Less, &later).select(&other, &value), at.binary(BinaryOp::Maximum, &later)]
    })
}

fn better(is_least: bool, candidate: &Term, best: &Term) -> Term {
    if is_least { candidate.binary(BinaryOp::Less, best) } else { best.binary(BinaryOp::Less, candidate) }
}

impl Tally {
    fn rule(&self) -> Flow<Rule> {
        let dtype = working(self.kinds[0].dtype);
        Ok(match self.fold {
            None => Rule::Latest,
            Some(Fold::Extreme { is_least, takes_ties, .. }) if !self.companions.is_empty() => {
                Rule::Best { is_least, takes_ties }
            }
            Some(Fold::Extreme { is_least, nan: Nan::Restarts, .. }) if dtype.is_float() => {
                Rule::Restarting { is_least }
            }
            Some(fold) => Rule::Plain(operator_of(fold, dtype)?),
        })
    }

    pub fn monoid(&self) -> Flow<Monoid> {
        let (rule, dtype) = (self.rule()?, working(self.kinds[0].dtype));
        let extreme = |is_least: bool| identity(if is_least { BinaryOp::Minimum } else { BinaryOp::Maximum }, dtype);
        Ok(match rule {
            Rule::Plain(op) => Monoid::of(op, identity(op, dtype)),
            Rule::Latest => latest(dtype),
            Rule::Restarting { is_least } => {
                let monoid =
                    Monoid::commutative([extreme(is_least), Term::zero(DType::I64)], |[value, mark], [later, own]| {
                        let is = |level: i64| own.binary(BinaryOp::Equal, &Term::constant(level));
                        let stays = either(&is(0), &both(&is(1), &better(is_least, &value, &later)));
                        [stays.select(&value, &later), mark.binary(BinaryOp::Maximum, &own)]
                    });
                Monoid { commutative: false, ..monoid }
            }
            Rule::Best { is_least, takes_ties } => {
                let rest = self.kinds[1..].iter().map(|kind| Term::zero(kind.dtype));
                let identity: Vec<_> = [extreme(is_least), Term::constant(if takes_ties { -1 } else { i64::MAX })]
                    .into_iter()
                    .chain(rest)
                    .collect();
                let scope = Scope::new();
                let fields: Vec<_> = identity
                    .iter()
                    .chain(&identity)
                    .enumerate()
                    .map(|(at, field)| scope.parameter(at, field.ty().clone()))
                    .collect();
                let (own, other) = fields.split_at(identity.len());
                let wins_tie =
                    both(&other[0].binary(BinaryOp::Equal, &own[0]), &better(!takes_ties, &other[1], &own[1]));
                let wins = either(&better(is_least, &other[0], &own[0]), &wins_tie);
                Monoid {
                    scope,
                    combined: own.iter().zip(other).map(|(own, other)| wins.select(other, own)).collect(),
                    identity,
                    commutative: true,
                }
            }
        })
    }
}

impl Machine<'_> {
    /// Puts the identity in the tally's variable.
    pub fn start_tally(&mut self, tally: &Tally) -> Flow<()> {
        tally.companions.iter().chain([&tally.variable]).for_each(|&variable| self.state.slots[variable] = None);
        if let Some(fold) = tally.fold {
            // A bool that is added to becomes an integer, which the next trace starts from.
            let (kind, is_logical) = (tally.kinds[0], matches!(fold, Fold::Of(Operator::And | Operator::Or)));
            let op = operator_of(
                fold,
                if kind.dtype == DType::Bool && !is_logical { DType::U8 } else { working(kind.dtype) },
            )?;
            let mut start = Number::new(self.anchored(&identity(op, kind.dtype)), kind.is_python);
            start.is_neutral = matches!(op, BinaryOp::Add | BinaryOp::Multiply);
            self.state.slots[tally.variable] = Some(start);
        }
        let mark = self.mark_of(tally.variable);
        self.state.slots[mark] = Some(Number::written(0i64));
        Ok(())
    }

    /// What the iteration at `position` has contributed.
    pub fn record(&mut self, tally: &Tally, position: &Linear) -> Flow<Vec<Term>> {
        let value = |at: usize, variable: VariableId| {
            let dtype = tally.kinds[at].dtype;
            self.state.slots[variable].as_ref().map_or_else(|| Term::zero(dtype), |own| cast(&own.term, dtype))
        };
        let mark = self.state.slots[self.mark_of(tally.variable)].clone().expect("the tally was started");
        let second = match tally.rule()? {
            Rule::Plain(_) => None,
            Rule::Best { takes_ties: false, .. } => Some(position.term()),
            Rule::Restarting { .. } => Some(mark.term),
            _ => Some(mark.truth().select(&position.term(), &Term::constant(-1i64))),
        };
        let companions = tally.companions.iter().enumerate().map(|(at, &variable)| value(at + 1, variable));
        Ok([cast(&value(0, tally.variable), working(tally.kinds[0].dtype))]
            .into_iter()
            .chain(second)
            .chain(companions)
            .collect())
    }

    /// Combines `totals` into the tally's variables, where `condition` holds.
    pub fn add_totals(&mut self, tally: &Tally, totals: &[Term], condition: &Term) -> Flow<()> {
        let (kind, rule) = (tally.kinds[0], tally.rule()?);
        let old = self.state.slots[tally.variable].clone().unwrap_or(Number::written(0i64)).converted(kind);
        let (own, total) = (cast(&old.term, working(kind.dtype)), &totals[0]);
        let is_set = |least: i64| Term::constant(least).binary(BinaryOp::LessEqual, &totals[1]);
        let (value, is_taken) = match (rule, tally.fold) {
            (Rule::Plain(_), Some(Fold::Extreme { is_least, nan: Nan::Ignored, .. })) => {
                (total.clone(), better(is_least, total, &own))
            }
            (Rule::Plain(_), _) if old.is_neutral => (total.clone(), Term::constant(true)),
            (Rule::Plain(op), _) => (own.binary(op, total), Term::constant(true)),
            (Rule::Latest, _) => (total.clone(), is_set(0)),
            (Rule::Best { is_least, takes_ties: false }, _) => (total.clone(), better(is_least, total, &own)),
            (Rule::Best { is_least, .. }, _) => (
                total.clone(),
                both(&is_set(0), &either(&better(is_least, total, &own), &total.binary(BinaryOp::Equal, &own))),
            ),
            (Rule::Restarting { is_least }, _) => {
                let stays = both(&super::number::not(&is_set(2)), &better(is_least, &own, total));
                let mark = self.mark_of(tally.variable);
                // The loop around must know of a NaN that has since given way.
                let raise = |old: Number| {
                    Number::new(old.term.binary(BinaryOp::Maximum, &totals[1]), true).or_else(condition, &old)
                };
                self.state.slots[mark] = self.state.slots[mark].take().map(raise);
                (stays.select(&own, total), is_set(1))
            }
        };
        let is_taken = both(condition, &is_taken);
        self.set(tally.variable, Number::new(cast(&value, kind.dtype), kind.is_python), &is_taken)?;
        let mut companions = tally.companions.iter().zip(&tally.kinds[1..]).zip(totals.iter().skip(2));
        companions.try_for_each(|((&variable, kind), total)| {
            self.set(variable, Number::new(total.clone(), kind.is_python), &is_taken)
        })
    }
}
