//! Gives a scalar's name to a running value that a loop keeps in an array, so that one rule finds all scans and reductions.
//!
//! `b[i] = b[i - 1] + a[i]` becomes `s = s + a[i]; b[i] = s`. `if a[i] < a[k]: k = i` keeps `a[k]` beside `k`.

use super::each_block;
use crate::analysis::{Aliases, Polynomial, Update};
use crate::model::{Block, Element, Expression, Function, Loop, Mentions, Operator, Range, Statement, VariableId};

pub fn name_running_values(function: &mut Function, aliases: &Aliases) {
    each_block(function, &mut |function, block| {
        for at in (0..block.len()).rev() {
            let Statement::Loop(repeat) = &mut block[at] else { continue };
            let Some(range) =
                repeat.range().filter(|range| range.step.as_integer().is_some_and(|step| step != 0)).cloned()
            else {
                continue;
            };
            let mut first = Block::new();
            for position in (0..repeat.body.len()).rev() {
                let found = prefix(function, repeat, &range, position, aliases)
                    .or_else(|| best(function, repeat, position, aliases));
                let Some((variable, value, statements)) = found else { continue };
                repeat.body.splice(position..=position, statements);
                first.push(Statement::Assign {
                    variable,
                    value: value.replaced(range.index, &range.start),
                    place: repeat.place,
                });
            }
            if !first.is_empty() {
                let runs = if range.step.as_integer() > Some(0) { Operator::Less } else { Operator::Greater };
                let (condition, place) = (runs.of([range.start, range.end]), repeat.place);
                // Without a value for an empty loop, each would seem to come from an earlier round of a loop around.
                let unset = |own: &Statement| {
                    Some(Statement::Assign { variable: own.assigned()?, value: Expression::Bool(false), place })
                };
                let otherwise = first.iter().filter_map(unset).collect();
                block.insert(at, Statement::If { condition, then: first, otherwise, place });
            }
        }
    });
}

/// The new variable, its value in the first round, and the statements that replace one.
type Naming = (VariableId, Expression, Block);

fn stores_to(repeat: &Loop, array: VariableId, aliases: &Aliases) -> usize {
    let mentions = Mentions::of(&repeat.body);
    let is_plain = mentions.effect().is_none() && mentions.exits.is_empty() && !mentions.assigned.contains(&array);
    let may_meet = |store: &&&Element| aliases.within(repeat.id, store.array, array).is_some();
    if is_plain && !aliases.overlaps_itself(repeat.id, array) {
        mentions.stores.iter().filter(may_meet).count()
    } else {
        usize::MAX
    }
}

fn prefix(function: &mut Function, repeat: &Loop, range: &Range, at: usize, aliases: &Aliases) -> Option<Naming> {
    let Statement::Store { element, value } = &repeat.body[at] else { return None };
    let mentions = Mentions::of(&repeat.body);
    let earlier = Operator::Subtract.of([Expression::Variable(range.index), range.step.clone()]);
    let forms = |index: &[Expression]| index.iter().map(Polynomial::of_variables).collect::<Option<Vec<_>>>();
    let before = forms(&element.index.iter().map(|at| at.replaced(range.index, &earlier)).collect::<Vec<_>>())?;
    let is_before = |part: &Expression| {
        part.as_element().is_some_and(|read| {
            read.array == element.array
                && forms(&read.index).as_ref() == Some(&before)
                && read.index.iter().all(|at| mentions.keep(at))
        })
    };
    if forms(&element.index)? == before
        || stores_to(repeat, element.array, aliases) != 1
        || !element.index.iter().all(|at| mentions.keep(at))
    {
        return None;
    }
    let own = Update::of_value(value, &is_before)?.own[0].clone();
    let (variable, mut value) = (function.temporary(&own.as_element()?.text), value.clone());
    value.visit_mut(&mut |part| *part = if is_before(part) { Expression::Variable(variable) } else { part.clone() });
    let value = Operator::AsElement.of([value, Expression::Measure(element.array, crate::model::Measure::Rank)]);
    let store = Statement::Store { element: element.clone(), value: Expression::Variable(variable) };
    Some((variable, own, vec![Statement::Assign { variable, value, place: element.place }, store]))
}

fn best(function: &mut Function, repeat: &Loop, at: usize, aliases: &Aliases) -> Option<Naming> {
    let Statement::If { condition: Expression::Apply(test, sides), then, otherwise, place } = &repeat.body[at] else {
        return None;
    };
    let ([Statement::Assign { variable: position, value, .. }], []) = (&then[..], &otherwise[..]) else { return None };
    let (mentions, _) = (Mentions::of(&repeat.body), test.order()?);
    let side = (0..2)
        .find(|&side| sides[side] != sides[1 - side] && sides[side].replaced(*position, value) == sides[1 - side])?;
    let is_fixed = |variable: &VariableId| match function.is_array(*variable) {
        true => stores_to(repeat, *variable, aliases) == 0,
        false => {
            mentions.assignments_of(*variable) == usize::from(variable == position)
                && Some(*variable) != repeat.range().map(|own| own.index)
        }
    };
    let held = sides[side]
        .as_element()
        .filter(|_| sides[side].variables().iter().all(is_fixed) && !value.variables().contains(position))?;
    let (variable, mut compared) = (function.temporary(&held.text), sides.clone());
    compared[side] = Expression::Variable(variable);
    let then =
        [vec![Statement::Assign { variable, value: sides[1 - side].clone(), place: *place }], then.clone()].concat();
    let statement =
        Statement::If { condition: Expression::Apply(*test, compared), then, otherwise: Block::new(), place: *place };
    Some((variable, sides[side].clone(), vec![statement]))
}
