//! Statements that fold something into a value, such as `s += x` and `if x < s: s = x`.

use super::Polynomial;
use crate::model::{Expression, Loop, Operator, Statement, VariableId};

/// How contributions are combined. Each is associative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// A sum, a product, a bitwise operator, `and` or `or`.
    Of(Operator),
    Extreme {
        is_least: bool,
        takes_ties: bool,
        nan: Nan,
    },
}

/// What a NaN among the candidates does to an extreme.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nan {
    Ignored,
    /// It takes the place of the best so far, and gives way to the next: `min(x, best)`.
    Restarts,
    Stays,
}

pub struct Update<'a> {
    pub fold: Fold,
    /// Each mention of the value that is updated.
    pub own: Vec<&'a Expression>,
    /// Each with whether it is subtracted.
    pub terms: Vec<(bool, &'a Expression)>,
    /// What must hold besides a comparison.
    pub conditions: Vec<&'a Expression>,
    /// The statement that sets the value, and those that run along with it.
    pub setter: Option<&'a Statement>,
    pub companions: Vec<&'a Statement>,
}

type IsOwn<'a> = &'a dyn Fn(&Expression) -> bool;

/// What an assignment or a store changes, and its new value.
fn target_of(statement: &Statement) -> Option<(Expression, &Expression)> {
    match statement {
        Statement::Assign { variable, value, .. } => Some((Expression::Variable(*variable), value)),
        Statement::Store { element, value } => Some((element.clone().into(), value)),
        _ => None,
    }
}

impl<'a> Update<'a> {
    /// The terms that each round of a loop adds to an induction variable, each with whether it is subtracted.
    pub fn increments(repeat: &'a Loop, variable: VariableId) -> impl Iterator<Item = (bool, &'a Expression)> {
        let updates = repeat.body.iter().filter_map(Self::of);
        updates.filter(move |update| update.own[0].as_variable() == Some(variable)).flat_map(|update| update.terms)
    }

    pub fn of(statement: &'a Statement) -> Option<Self> {
        let Statement::If { condition, then, otherwise, .. } = statement else {
            let (target, value) = target_of(statement)?;
            return Some(Self { setter: Some(statement), ..Self::of_value(value, &|part| *part == target)? });
        };
        let conjuncts = condition.conjuncts();
        let improves = |(at, setter): (usize, &'a Statement)| {
            let (target, value) = target_of(setter)?;
            let is_own = |part: &Expression| *part == target;
            let (test, update) = conjuncts
                .iter()
                .enumerate()
                .find_map(|(at, test)| Some((at, Self::compared(test, value, &is_own)?)))?;
            let (mut conditions, mut companions) = (conjuncts.clone(), then.iter().collect::<Vec<_>>());
            conditions.remove(test);
            companions.remove(at);
            // These are computed for every candidate, and not just for the better ones.
            let rest = companions
                .iter()
                .flat_map(|companion| companion.expressions())
                .chain(conditions[test..].iter().copied());
            let is_plain = companions.iter().all(|companion| target_of(companion).is_some())
                && rest.into_iter().all(|part| cannot_fail(part) && !part.any(&is_own))
                && !conditions.iter().any(|condition| condition.any(&is_own));
            is_plain.then_some(Self { conditions, companions, setter: Some(setter), ..update })
        };
        then.iter().enumerate().find_map(improves).filter(|_| otherwise.is_empty())
    }

    pub fn of_value(value: &'a Expression, is_own: IsOwn<'_>) -> Option<Self> {
        use Operator::*;
        let (Expression::Apply(operator, operands), [_, ..]) = (value, value.operands()) else { return None };
        let extreme = |is_least: bool, nan: Nan| Fold::Extreme { is_least, takes_ties: false, nan };
        let family = if *operator == Subtract { Add } else { *operator };
        let mut terms = Vec::new();
        gather(value, family, &mut terms);
        let at = terms.iter().position(|&(is_negated, term)| !is_negated && is_own(term));
        let fold = match family {
            AsElement => return Self::of_value(&operands[0], is_own),
            Choose => {
                let (candidate, own) = if is_own(&operands[2]) { (1, 2) } else { (2, 1) };
                let mut update =
                    Self::compared(&operands[0], &operands[candidate], is_own).filter(|_| is_own(&operands[own]))?;
                if let (Fold::Extreme { is_least, takes_ties, .. }, 2) = (update.fold, candidate) {
                    update.fold = Fold::Extreme { is_least: !is_least, takes_ties: !takes_ties, nan: Nan::Restarts };
                }
                update.own.push(&operands[own]);
                return Some(update);
            }
            Add | Multiply | BitAnd | BitOr | BitXor => Fold::Of(family),
            // What follows the value is computed only while the value leaves the outcome open.
            And | Or if terms[at? + 1..].iter().all(|(_, term)| cannot_fail(term)) => Fold::Of(family),
            Least | Greatest if at == Some(0) => extreme(family == Least, Nan::Ignored),
            Least | Greatest if terms.len() == 2 => extreme(family == Least, Nan::Restarts),
            NumPy(name @ ("minimum" | "maximum")) => extreme(name == "minimum", Nan::Stays),
            _ => return None,
        };
        let own = vec![terms.remove(at?).1];
        (!terms.iter().any(|(_, term)| term.any(is_own))).then(|| Self::new(fold, own, terms))
    }

    fn new(fold: Fold, own: Vec<&'a Expression>, terms: Vec<(bool, &'a Expression)>) -> Self {
        Self { fold, own, terms, conditions: Vec::new(), setter: None, companions: Vec::new() }
    }

    /// The update that takes `candidate` where `test` holds.
    fn compared(test: &'a Expression, candidate: &Expression, is_own: IsOwn<'_>) -> Option<Self> {
        let Expression::Apply(operator, sides) = test else { return None };
        let (is_less, takes_ties) = operator.order()?;
        let side =
            (0..2).find(|&side| sides[side] == *candidate && is_own(&sides[1 - side]) && !candidate.any(is_own))?;
        let fold = Fold::Extreme { is_least: is_less == (side == 0), takes_ties, nan: Nan::Ignored };
        Some(Self::new(fold, vec![&sides[1 - side]], vec![(false, &sides[side])]))
    }
}

/// The operands of a chain of one operator, in order. One that stands in brackets keeps its own type, and so stays whole.
fn gather<'a>(value: &'a Expression, family: Operator, terms: &mut Vec<(bool, &'a Expression)>) {
    match value {
        Expression::Apply(operator, operands)
            if *operator == family || (*operator, family) == (Operator::Subtract, Operator::Add) =>
        {
            operands.iter().take(1).for_each(|first| gather(first, family, terms));
            terms.extend(operands.iter().skip(1).map(|operand| (*operator == Operator::Subtract, operand)));
        }
        _ => terms.push((false, value)),
    }
}

fn cannot_fail(value: &Expression) -> bool {
    use Operator::*;
    !value.any(&|part| match part {
        Expression::Element(element) => !element.index.iter().all(|at| Polynomial::of_variables(at).is_some()),
        Expression::Apply(operator, _) => {
            matches!(operator, Divide | FloorDivide | Remainder | Power | ToInteger | Round | Math(_))
        }
        _ => matches!(part, Expression::Opaque(_)),
    })
}
