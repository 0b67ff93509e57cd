//! The role in one loop of each scalar that it assigns.

use std::collections::{BTreeMap, BTreeSet};

use super::{Aliases, Blocker, Fold, Liveness, Polynomial, Update};
use crate::model::{
    Element, ElementId, Expression, Function, Loop, Mentions, Operator, Place, Statement, VariableId, walk,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Each iteration sets it before any use, and nothing needs it afterwards.
    Private,
    /// The same, but the last value that it is given is needed.
    Last,
    /// Each iteration adds the same to it.
    Induction,
    /// It is only updated. The others are set whenever it improves, as the position of a minimum is.
    Reduction(Fold, Vec<VariableId>),
    Companion,
    /// It is updated by what does not depend on it, and is also used.
    Scan(Fold),
}

#[derive(Clone, Default)]
pub struct Scalars {
    pub roles: BTreeMap<VariableId, Role>,
    /// The stores to one fixed element that accompany a reduction.
    pub companion_stores: BTreeSet<ElementId>,
    /// For a variable that has none of the roles.
    pub blocker: Option<Blocker>,
}

impl Scalars {
    pub fn new(function: &Function, repeat: &Loop, liveness: &Liveness, aliases: &Aliases) -> Self {
        let (mentions, mut scalars) = (Mentions::of(&repeat.body), Self::default());
        let (updates, index) = (updates_in(&repeat.body), repeat.range().map(|range| range.index));
        let assigned: BTreeSet<_> =
            mentions.assigned.iter().copied().chain(index).filter(|&own| !function.is_array(own)).collect();
        for &variable in &assigned {
            let own: Vec<_> =
                updates.iter().filter(|(_, update)| update.own[0].as_variable() == Some(variable)).collect();
            let role = match (
                liveness.exposed[repeat.id].contains(&variable),
                liveness.after[repeat.id].contains(&variable),
            ) {
                (false, false) => Some(Role::Private),
                (false, true) => Some(Role::Last),
                (true, _) => scalars.carried(repeat, &mentions, variable, &own),
            };
            match role {
                Some(role) => _ = scalars.roles.insert(variable, role),
                None => scalars.block(function, repeat, variable),
            }
        }
        for role in scalars.roles.clone().into_values() {
            let Role::Reduction(_, companions) = role else { continue };
            scalars.roles.extend(companions.into_iter().map(|companion| (companion, Role::Companion)));
        }
        let scans: BTreeSet<_> = scalars
            .roles
            .iter()
            .filter(|(_, role)| matches!(role, Role::Scan(_)))
            .map(|(&variable, _)| variable)
            .collect();
        let aliases = &|first, second| aliases.within(repeat.id, first, second).is_some();
        let mut taint = Taint { aliases, tainted: scans.clone(), scans, steers: false, feeding_back: None };
        taint.spread(&repeat.body, false);
        if let Some(variable) = taint.feeding_back {
            scalars.roles.remove(&variable);
            scalars.block(function, repeat, variable);
        }
        scalars
    }

    fn carried(
        &mut self,
        repeat: &Loop,
        mentions: &Mentions<'_>,
        variable: VariableId,
        own: &[&(&Statement, Update<'_>)],
    ) -> Option<Role> {
        let fold = own.first()?.1.fold;
        if own.len() != mentions.assignments_of(variable) || own.iter().any(|(_, update)| update.fold != fold) {
            return None;
        }
        let is_used = mentions.uses_of(variable) > own.iter().map(|(_, update)| update.own.len()).sum();
        let (mut variables, mut stores) = (Vec::new(), Vec::new());
        let index = repeat.range().map(|range| range.index);
        let is_fixed =
            |value: &Expression| mentions.keep(value) && !index.is_some_and(|own| value.variables().contains(&own));
        for companion in own.iter().flat_map(|(_, update)| &update.companions) {
            let is_alone =
                |element: &Element| mentions.uses_of(element.array) == 1 && element.index.iter().all(is_fixed);
            match companion {
                _ if own.len() > 1 || is_used => return None,
                Statement::Assign { variable, .. }
                    if mentions.uses_of(*variable) == 0 && mentions.assignments_of(*variable) == 1 =>
                {
                    variables.push(*variable);
                }
                Statement::Store { element, .. } if is_alone(element) => stores.push(element.id),
                _ => return None,
            }
        }
        self.companion_stores.extend(stores);
        let is_steady = |(statement, update): &&(&Statement, Update<'_>)| {
            let is_plain = |term: &Expression| is_fixed(term) && Polynomial::of_variables(term).is_some();
            repeat.body.iter().any(|direct| std::ptr::eq(direct, *statement))
                && update.terms.iter().all(|(_, term)| is_plain(term) || matches!(term, Expression::Float(_)))
                && !matches!(statement, Statement::Assign { value: Expression::Apply(Operator::AsElement, _), .. })
        };
        Some(match is_used {
            false => Role::Reduction(fold, variables),
            true if fold == Fold::Of(Operator::Add) && own.iter().all(is_steady) => Role::Induction,
            true => Role::Scan(fold),
        })
    }

    fn block(&mut self, function: &Function, repeat: &Loop, variable: VariableId) {
        let (mut write, mut read) = (Place::default(), None);
        walk(&repeat.body, &mut |statement| {
            read = read.or(statement.uses().contains(&variable).then(|| statement.place()));
            write = if statement.assigned() == Some(variable) { statement.place() } else { write };
        });
        let read = read.filter(|_| repeat.range().is_some()).unwrap_or(repeat.place);
        self.blocker.get_or_insert(Blocker::Scalar { name: function.name_of(variable).into(), write, read });
    }
}

/// Each statement that is an update, at any depth. One that sets a value under a comparison stands for those inside it.
pub fn updates_in(block: &[Statement]) -> Vec<(&Statement, Update<'_>)> {
    let within = |statement| match Update::of(statement) {
        Some(update) => vec![(statement, update)],
        None => statement.blocks().into_iter().flat_map(|inner| updates_in(inner)).collect(),
    };
    block.iter().flat_map(within).collect()
}

/// Follows the values of scans through one iteration, to see whether any reaches what is added to one.
struct Taint<'a> {
    aliases: &'a dyn Fn(VariableId, VariableId) -> bool,
    scans: BTreeSet<VariableId>,
    tainted: BTreeSet<VariableId>,
    /// Whether an exit depends on a scan, and with it all that follows.
    steers: bool,
    feeding_back: Option<VariableId>,
}

impl Taint<'_> {
    fn touches<'e>(&self, values: impl IntoIterator<Item = &'e Expression>) -> bool {
        let is_tainted = |own: VariableId| self.tainted.iter().any(|&other| (self.aliases)(own, other));
        let reads =
            |part: &Expression| part.as_variable().or(part.as_element().map(|read| read.array)).is_some_and(is_tainted);
        self.steers || values.into_iter().any(|value| value.any(&reads))
    }

    fn spread(&mut self, block: &[Statement], is_steered: bool) {
        for statement in block {
            if let Some(update) = Update::of(statement)
                && let Some(variable) = update.own[0].as_variable().filter(|own| self.scans.contains(own))
            {
                if is_steered || self.touches(update.terms.iter().map(|(_, term)| *term).chain(update.conditions)) {
                    self.feeding_back = Some(variable);
                }
                continue;
            }
            // An inner loop's next round sees what this one left.
            let mut before = None;
            while before.replace((self.tainted.len(), self.steers)) != before {
                let is_tainted = is_steered || self.touches(statement.expressions());
                match statement {
                    _ if !is_tainted => {}
                    Statement::Store { element, .. } => _ = self.tainted.insert(element.array),
                    Statement::Exit { .. } => self.steers = true,
                    _ => self.tainted.extend(statement.assigned()),
                }
                statement.blocks().into_iter().for_each(|inner| self.spread(inner, is_tainted));
                if !matches!(statement, Statement::Loop(_)) {
                    break;
                }
            }
        }
    }
}
