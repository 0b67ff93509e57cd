//! Stores at a count that goes up by one beside them: `out[n] = x; n += 1`. No two iterations then share an element.

use std::collections::BTreeMap;

use super::scalars::updates_in;
use super::{Analysis, Fold, Polynomial, Role};
use crate::model::{Block, Element, ElementId, Expression, Loop, Mentions, Operator, Statement, VariableId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compaction {
    pub array: VariableId,
    pub counter: VariableId,
    /// The axis that the count runs along, and what is added to the count that an item finds.
    pub axis: usize,
    pub offset: i64,
    /// How many loops, from the one in question inwards, are around the increment.
    pub loops: usize,
    /// Whether some rounds store nothing.
    pub is_conditional: bool,
}

/// By store. An array has these only if all its accesses in the loop are such, at one place.
pub fn compactions(analysis: &Analysis, repeat: &Loop) -> BTreeMap<ElementId, Compaction> {
    let (mentions, mut found) = (Mentions::of(&repeat.body), BTreeMap::new());
    for (&counter, _) in
        analysis.scalars[repeat.id].roles.iter().filter(|(_, role)| **role == Role::Scan(Fold::Of(Operator::Add)))
    {
        let updates = updates_in(&repeat.body);
        let Some((increment, _)) = updates.iter().find(|(_, update)| {
            update.own[0].as_variable() == Some(counter)
                && matches!(update.terms[..], [(false, Expression::Integer(1))])
        }) else {
            continue;
        };
        if mentions.assignments_of(counter) == 1 {
            let place = Compaction { array: 0, counter, axis: 0, offset: 0, loops: 1, is_conditional: false };
            Search { repeat, mentions: &mentions, increment, found: &mut found }.block(&repeat.body, place);
        }
    }
    let is_alone = |own: &Compaction| {
        let accesses = analysis.trace.accesses_of(repeat.id).iter();
        let mut rivals =
            accesses.filter(|access| analysis.aliases.within(repeat.id, access.array, own.array).is_some());
        rivals.all(|access| access.element.and_then(|id| found.get(&id)) == Some(own))
            && !analysis.aliases.overlaps_itself(repeat.id, own.array)
    };
    found.iter().filter(|(_, own)| is_alone(own)).map(|(&id, &own)| (id, own)).collect()
}

struct Search<'a> {
    repeat: &'a Loop,
    mentions: &'a Mentions<'a>,
    increment: &'a Statement,
    found: &'a mut BTreeMap<ElementId, Compaction>,
}

impl Search<'_> {
    /// Looks for the block of the increment.
    fn block(&mut self, block: &Block, place: Compaction) {
        if !block.iter().any(|statement| std::ptr::eq(statement, self.increment)) {
            for statement in block {
                let is_loop = matches!(statement, Statement::Loop(_));
                let inner = Compaction {
                    loops: place.loops + usize::from(is_loop),
                    is_conditional: place.is_conditional || !is_loop,
                    ..place
                };
                statement.blocks().into_iter().for_each(|block| self.block(block, inner));
            }
            return;
        }
        // The count, and copies of it, by how far each is ahead of the count that the item finds.
        let mut counts = BTreeMap::from([(place.counter, 0)]);
        let leaves = |statement: &Statement| !Mentions::of(std::slice::from_ref(statement)).exits.is_empty();
        let first = block.iter().rposition(leaves).map_or(0, |at| at + 1);
        if block[..first].iter().any(|statement| std::ptr::eq(statement, self.increment)) {
            return;
        }
        for statement in &block[first..] {
            match statement {
                Statement::Assign { variable, value, .. } if self.mentions.assignments_of(*variable) == 1 => {
                    counts.extend(ahead(value, &counts).map(|offset| (*variable, offset)));
                }
                _ => self.stores(statement, &counts, place),
            }
        }
    }

    /// Each item has the same inner loops.
    fn stores(&mut self, statement: &Statement, counts: &BTreeMap<VariableId, i64>, place: Compaction) {
        let index = self.repeat.range().map(|range| range.index);
        let is_fixed = |bound: &&Expression| {
            self.mentions.keep(bound) && !index.is_some_and(|own| bound.variables().contains(&own))
        };
        match statement {
            Statement::Store { element: Element { id, array, index, .. }, .. } => {
                let counted =
                    index.iter().enumerate().find_map(|(axis, subscript)| Some((axis, ahead(subscript, counts)?)));
                self.found
                    .extend(counted.map(|(axis, offset)| (*id, Compaction { array: *array, axis, offset, ..place })));
            }
            Statement::Loop(inner) if inner.range().is_some() && statement.expressions().iter().all(is_fixed) => {
                inner.body.iter().for_each(|statement| self.stores(statement, counts, place));
            }
            _ => {}
        }
    }
}

fn ahead(value: &Expression, counts: &BTreeMap<VariableId, i64>) -> Option<i64> {
    let value = Polynomial::of_variables(value)?;
    counts
        .iter()
        .find_map(|(&count, offset)| Some(value.minus(&Polynomial::symbol(count)).as_constant()? as i64 + offset))
}
