//! Replaces a name for an array, or for a row of one, by what it stands for: after `row = a[i]`, `row[j]` is `a[i, j]`.

use super::each_block;
use crate::model::{
    Block, Element, ElementType, Expression, Function, Measure, Mentions, Origin, Statement, VariableId, walk_mut,
};

pub(super) fn substitute(function: &mut Function) {
    let mut candidates = Mentions::of(&function.body).assigned;
    candidates.retain(|&variable| function.is_array(variable) && !function.variables[variable].outlives);
    candidates.dedup();
    for view in candidates {
        if function.variables[view].origin != Origin::Local
            || function.exits.iter().any(|exit| exit.variables().contains(&view))
        {
            continue;
        }
        if is_reassigned_within(&function.body, view, false) {
            continue;
        }
        let mut trial = function.clone();
        each_block(&mut trial, &mut |function, block| substitute_in(function, block, view));
        // A use that is left may need one of the assignments that are gone.
        if Mentions::of(&trial.body).uses_of(view) == 0 {
            *function = trial;
        }
    }
}

/// Whether a branch or a loop assigns the name while it has a value from outside, so that a use may mean either.
fn is_reassigned_within(block: &[Statement], view: VariableId, has_outer_value: bool) -> bool {
    let mut has_value = has_outer_value;
    block.iter().any(|statement| {
        has_value |= statement.assigned() == Some(view);
        has_outer_value && statement.assigned() == Some(view)
            || statement.blocks().into_iter().any(|inner| is_reassigned_within(inner, view, has_value))
    })
}

fn substitute_in(function: &mut Function, block: &mut Block, view: VariableId) {
    for at in (0..block.len()).rev() {
        let Statement::Assign { variable, value, place } = block[at].clone() else { continue };
        let (array, mut prefix) = match value {
            Expression::Variable(array) => (array, Vec::new()),
            Expression::Element(row) if !row.index.iter().any(|at| matches!(at, Expression::Opaque(_))) => {
                (row.array, row.index)
            }
            _ => continue,
        };
        let (assigned, mut saves) = (Mentions::of(&block[at + 1..]), Block::new());
        if variable != view || array == view || [view, array].iter().any(|name| assigned.assigned.contains(name)) {
            continue;
        }
        for subscript in
            prefix.iter_mut().filter(|at| !assigned.keep(at) || at.any(&|part| part.as_element().is_some()))
        {
            let variable = function.temporary("a subscript");
            function.variables[variable].is_integer = true;
            saves.push(Statement::Assign {
                variable,
                value: std::mem::replace(subscript, Expression::Variable(variable)),
                place,
            });
        }
        function.variables[array].is_indirect |= function.variables[view].is_indirect;
        let row = Element { id: 0, array, index: prefix, place, text: function.name_of(view).into() };
        walk_mut(&mut block[at + 1..], &mut |statement| replace(statement, view, &row));
        block.splice(at..=at, saves);
    }
}

fn replace(statement: &mut Statement, view: VariableId, row: &Element) {
    statement.elements_mut(&mut |element| {
        if element.array == view {
            (element.array, element.index) = (row.array, [&row.index[..], &element.index].concat());
        }
    });
    if let Statement::Allocate { allocation, .. } = statement
        && matches!(allocation.dtype, ElementType::As(array) if array == view)
    {
        allocation.dtype = ElementType::As(row.array);
    }
    let skipped = row.index.len() as i64;
    for expression in statement.expressions_mut() {
        expression.visit_mut(&mut |part| match *part {
            Expression::Variable(own) if own == view => {
                *part = if skipped == 0 { Expression::Variable(row.array) } else { row.clone().into() };
            }
            Expression::Measure(own, Measure::Length(axis @ 0..)) if own == view => {
                *part = Expression::Measure(row.array, Measure::Length(axis + skipped));
            }
            Expression::Measure(own, measure)
                if own == view && (skipped == 0 || measure != Measure::Size && measure != Measure::Rank) =>
            {
                *part = Expression::Measure(row.array, measure);
            }
            _ => {}
        });
    }
}
