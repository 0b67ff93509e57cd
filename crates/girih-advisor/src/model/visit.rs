//! Walks over statements and expressions.

use std::collections::BTreeSet;

use super::{
    Block, Element, ElementType, Expression, Header, Label, Loop, Opaque, Place, Range, Statement, VariableId,
};

/// Visits each statement before those inside it.
pub fn walk<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn walk_mut(block: &mut [Statement], visit: &mut dyn FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks_mut().into_iter().for_each(|inner| walk_mut(inner, visit));
    }
}

/// At any depth, in the order of the source.
pub fn loops_of(block: &[Statement]) -> Vec<&Loop> {
    let mut loops = Vec::new();
    walk(block, &mut |statement| {
        loops.extend(if let Statement::Loop(repeat) = statement { Some(repeat) } else { None })
    });
    loops
}

/// The one list of where a statement keeps its parts, for shared and for mutable references.
macro_rules! parts {
    ($blocks:ident, $expressions:ident, $operands:ident $(, $mutable:tt)?) => {
        impl Statement {
            pub fn $blocks(&$($mutable)? self) -> Vec<&$($mutable)? Block> {
                match self {
                    Self::If { then, otherwise, .. } => vec![then, otherwise],
                    Self::Loop(repeat) => vec![&$($mutable)? repeat.body],
                    Self::Scope { body, .. } => vec![body],
                    _ => Vec::new(),
                }
            }

            /// Those that it computes itself, with the subscripts of an element that it stores.
            pub fn $expressions(&$($mutable)? self) -> Vec<&$($mutable)? Expression> {
                match self {
                    Self::Assign { value, .. } | Self::Evaluate(value) | Self::If { condition: value, .. } => vec![value],
                    Self::Store { element, value } => [value].into_iter().chain(&$($mutable)? element.index).collect(),
                    Self::Allocate { allocation, .. } => {
                        [&$($mutable)? allocation.contents].into_iter().chain(&$($mutable)? allocation.shape).collect()
                    }
                    Self::Loop(repeat) => match &$($mutable)? repeat.header {
                        Header::Counted(Range { start, end, step, .. }) => vec![start, end, step],
                        Header::While(condition) => vec![condition],
                    },
                    Self::Scope { .. } | Self::Exit { .. } => Vec::new(),
                }
            }
        }

        impl Expression {
            pub fn $operands(&$($mutable)? self) -> &$($mutable)? [Self] {
                match self {
                    Self::Element(element) => &$($mutable)? element.index,
                    Self::Apply(_, operands) => operands,
                    Self::Opaque(opaque) => &$($mutable)? opaque.parts,
                    _ => &$($mutable)? [],
                }
            }
        }
    };
}

parts!(blocks, expressions, operands);
parts!(blocks_mut, expressions_mut, operands_mut, mut);

impl Statement {
    /// The variable that it gives a new value.
    pub fn assigned(&self) -> Option<VariableId> {
        match self {
            Self::Assign { variable, .. } | Self::Allocate { array: variable, .. } => Some(*variable),
            Self::Loop(repeat) => repeat.range().map(|range| range.index),
            _ => None,
        }
    }

    /// The variables that it needs itself, arrays too, once for each mention.
    pub fn uses(&self) -> Vec<VariableId> {
        let own = match self {
            Self::Store { element, .. } => Some(element.array),
            Self::Allocate { allocation, .. } => match allocation.dtype {
                ElementType::As(array) => Some(array),
                _ => None,
            },
            _ => None,
        };
        self.expressions().into_iter().flat_map(Expression::variables).chain(own).collect()
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Assign { place, .. } | Self::Allocate { place, .. } => *place,
            Self::If { place, .. } | Self::Exit { place, .. } => *place,
            Self::Store { element, .. } => element.place,
            Self::Loop(repeat) => repeat.place,
            Self::Scope { body, .. } => body.first().map(Self::place).unwrap_or_default(),
            Self::Evaluate(Expression::Opaque(opaque)) => opaque.place,
            Self::Evaluate(_) => Place::default(),
        }
    }

    /// Those that it reads or stores itself.
    pub fn elements_mut(&mut self, visit: &mut dyn FnMut(&mut Element)) {
        for expression in self.expressions_mut() {
            expression.visit_mut(&mut |inner| {
                if let Expression::Element(element) = inner {
                    visit(element);
                }
            });
        }
        if let Self::Store { element, .. } = self {
            visit(element);
        }
    }
}

impl Expression {
    /// Visits each expression after its operands.
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        self.operands().iter().for_each(|operand| operand.visit(visit));
        visit(self);
    }

    pub fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        self.operands_mut().iter_mut().for_each(|operand| operand.visit_mut(visit));
        visit(self);
    }

    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    /// Arrays too, once for each mention.
    pub fn variables(&self) -> Vec<VariableId> {
        let mut found = Vec::new();
        self.visit(&mut |inner| match inner {
            Self::Variable(variable) | Self::Measure(variable, _) => found.push(*variable),
            Self::Element(element) => found.push(element.array),
            _ => {}
        });
        found
    }

    pub fn replaced(&self, variable: VariableId, value: &Self) -> Self {
        let mut copy = self.clone();
        copy.visit_mut(&mut |inner| {
            if inner.as_variable() == Some(variable) {
                *inner = value.clone();
            }
        });
        copy
    }
}

/// What some statements do, at any depth.
#[derive(Default)]
pub struct Mentions<'a> {
    /// Once for each assignment.
    pub assigned: Vec<VariableId>,
    /// Once for each mention.
    pub used: Vec<VariableId>,
    pub stores: Vec<&'a Element>,
    pub reads: Vec<&'a Element>,
    pub opaques: Vec<&'a Opaque>,
    /// The exits to labels that lie outside.
    pub exits: Vec<(Label, Place)>,
}

impl<'a> Mentions<'a> {
    pub fn of(block: &'a [Statement]) -> Self {
        let (mut found, mut inner) = (Self::default(), BTreeSet::new());
        walk(block, &mut |statement| {
            found.assigned.extend(statement.assigned());
            found.used.extend(statement.uses());
            for expression in statement.expressions() {
                expression.visit(&mut |part| match part {
                    Expression::Element(element) => found.reads.push(element),
                    Expression::Opaque(opaque) => found.opaques.push(opaque),
                    _ => {}
                });
            }
            match statement {
                Statement::Store { element, .. } => found.stores.push(element),
                Statement::Scope { label, .. } => _ = inner.insert(*label),
                Statement::Exit { label, place } if !inner.contains(label) => found.exits.push((*label, *place)),
                _ => {}
            }
        });
        found
    }

    pub fn effect(&self) -> Option<&'a Opaque> {
        self.opaques.iter().copied().find(|opaque| opaque.has_effects)
    }

    pub fn assignments_of(&self, variable: VariableId) -> usize {
        self.assigned.iter().filter(|&&other| other == variable).count()
    }

    pub fn uses_of(&self, variable: VariableId) -> usize {
        self.used.iter().filter(|&&other| other == variable).count()
    }

    /// Whether the statements leave the value of `expression` as it is, given that other names mean other arrays.
    pub fn keep(&self, expression: &Expression) -> bool {
        !expression.any(&|part| match part {
            Expression::Variable(variable) | Expression::Measure(variable, _) => self.assigned.contains(variable),
            Expression::Element(read) => {
                self.assigned.contains(&read.array)
                    || self.effect().is_some()
                    || self.stores.iter().any(|store| store.array == read.array && store.may_meet(read))
            }
            Expression::Opaque(_) => true,
            _ => false,
        })
    }
}
