//! Turns a `while` that steps an integer towards a fixed bound into a counted loop.

use super::each_block;
use crate::model::{
    Block, Expression, Function, Header, Language, Loop, Mentions, Operator, Origin, Range, Statement, VariableId, walk,
};

pub(super) fn find_counts(function: &mut Function) {
    let integers: Vec<_> = (0..function.variables.len()).map(|variable| is_counter(function, variable)).collect();
    each_block(function, &mut |function, block| {
        for at in (0..block.len()).rev() {
            let Statement::Loop(repeat) = &block[at] else { continue };
            if let Some(statements) = counted(function, repeat, &integers) {
                block.splice(at..=at, statements);
            }
        }
    });
}

/// Python declares no types, but a name that is a subscript, or is only ever given integers, is one.
fn is_counter(function: &Function, variable: VariableId) -> bool {
    let own = &function.variables[variable];
    if function.language == Language::C {
        return own.is_integer && !own.is_array && own.bytes.is_none_or(|bytes| bytes >= 4);
    }
    let (mut is_subscript, mut takes_integers) = (false, own.origin == Origin::Local);
    let is_whole = |value: &Expression| {
        !value.any(&|part| {
            !matches!(
                part,
                Expression::Integer(_)
                    | Expression::Measure(..)
                    | Expression::Apply(Operator::Add | Operator::Subtract, _)
            ) && part.as_variable() != Some(variable)
        })
    };
    walk(&function.body, &mut |statement| {
        takes_integers &=
            !matches!(statement, Statement::Assign { variable: to, value, .. } if *to == variable && !is_whole(value));
        let Statement::Loop(Loop { header: Header::While(_), body, .. }) = statement else { return };
        let mentions = Mentions::of(body);
        is_subscript |= mentions
            .reads
            .iter()
            .chain(&mentions.stores)
            .any(|own| own.index.contains(&Expression::Variable(variable)));
    });
    is_subscript || takes_integers
}

fn counted(function: &mut Function, repeat: &Loop, integers: &[bool]) -> Option<Block> {
    let Header::While(Expression::Apply(test, sides)) = &repeat.header else { return None };
    let mut sides = sides.clone();
    // `i + 1 < n` is `i < n - 1`.
    if let [Expression::Apply(Operator::Add, terms), bound] = &sides[..]
        && let [index @ Expression::Variable(_), Expression::Integer(lead)] = &terms[..]
        && test.order().is_some()
        && function.language == Language::C
    {
        sides = vec![index.clone(), Operator::Subtract.of([bound.clone(), Expression::Integer(*lead)])];
    }
    let side = sides.iter().position(|side| {
        side.as_variable()
            .is_some_and(|own| integers.get(own) == Some(&true) && Mentions::of(&repeat.body).assignments_of(own) == 1)
    })?;
    let (index, bound, mentions) = (sides[side].as_variable()?, sides.get(1 - side)?, Mentions::of(&repeat.body));
    let at = repeat.body.iter().position(|statement| statement.assigned() == Some(index))?;
    let step = match &repeat.body[at] {
        Statement::Assign { value: Expression::Apply(operator, operands), .. } => match (operator, &operands[..]) {
            (Operator::Add, [own, step] | [step, own]) if own.as_variable() == Some(index) => step.clone(),
            (Operator::Subtract, [own, step]) if own.as_variable() == Some(index) => step.clone().negated(),
            _ => return None,
        },
        _ => return None,
    };
    let (rises, is_inclusive) = match (test.order(), step.as_integer()) {
        (Some((is_less, is_inclusive)), _) => (is_less == (side == 0), is_inclusive),
        (None, Some(step @ (1 | -1))) if *test == Operator::NotEqual && function.language == Language::C => {
            (step > 0, false)
        }
        _ => return None,
    };
    // In C a step that goes the wrong way would overflow, which a program may not do.
    let is_c = function.language == Language::C;
    let goes_there = step.as_integer().map_or(is_c && mentions.keep(&step), |step| step != 0 && (step > 0) == rises);
    let may_be_stored = !is_c && !mentions.stores.is_empty() && bound.any(&|part| part.as_element().is_some());
    let rest = Mentions::of(&repeat.body[at + 1..]);
    if !goes_there || !mentions.keep(bound) || may_be_stored || rest.uses_of(index) > 0 || !rest.exits.is_empty() {
        return None;
    }

    // The bound may be a float.
    let whole = Operator::Math(if rises == is_inclusive { "floor" } else { "ceil" }).of([bound.clone()]);
    let end = whole.plus(Expression::Integer(if !is_inclusive {
        0
    } else if rises {
        1
    } else {
        -1
    }));
    let [first, last] = ["the start", "the end"].map(|name| function.temporary(name));
    let (place, [start, bound]) = (repeat.place, [first, last].map(Expression::Variable));
    [first, last].into_iter().for_each(|variable| function.variables[variable].is_integer = true);
    let rounds = Operator::Greatest.of([Expression::Integer(0), Range::count(&start, &bound, &step)]);
    let after = start.clone().plus(Operator::Multiply.of([rounds, step.clone()]));
    let header = Header::Counted(Range { index, start, end: bound, step });
    Some(vec![
        Statement::Assign { variable: first, value: Expression::Variable(index), place },
        Statement::Assign { variable: last, value: end, place },
        Statement::Loop(Loop { header, body: [&repeat.body[..at], &repeat.body[at + 1..]].concat(), ..repeat.clone() }),
        Statement::Assign { variable: index, value: after, place },
    ])
}
