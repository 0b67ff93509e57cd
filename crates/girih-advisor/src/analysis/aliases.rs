//! Which array variables may share memory within each loop, because of what the function assigns or is known to be given.

use std::collections::BTreeMap;

use crate::model::{Expression, Function, Label, Language, LoopId, Statement, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kinship {
    /// If they overlap at all, equal subscripts mean one element.
    Same,
    /// Any element of one may be any of the other.
    Shifted,
}

/// Each pair stands in both orders.
pub type Pairs = BTreeMap<(VariableId, VariableId), Kinship>;

pub struct Aliases(Vec<Pairs>);

impl Aliases {
    pub fn new(function: &Function, given: &Pairs) -> Self {
        let mut flow = Flow {
            function,
            within: vec![Pairs::new(); function.loop_count],
            open: Vec::new(),
            exits: BTreeMap::new(),
        };
        flow.block(&function.body, &mut given.clone());
        Self(flow.within)
    }

    pub fn within(&self, repeat: LoopId, first: VariableId, second: VariableId) -> Option<Kinship> {
        self.0[repeat].get(&(first, second)).copied().or((first == second).then_some(Kinship::Same))
    }

    pub fn overlaps_itself(&self, repeat: LoopId, array: VariableId) -> bool {
        self.within(repeat, array, array) == Some(Kinship::Shifted)
    }
}

struct Flow<'a> {
    function: &'a Function,
    within: Vec<Pairs>,
    open: Vec<LoopId>,
    exits: BTreeMap<Label, Pairs>,
}

fn include(all: &mut Pairs, more: &Pairs) {
    for (&pair, &kinship) in more {
        all.entry(pair).and_modify(|own| *own = kinship.max(*own)).or_insert(kinship);
    }
}

impl Flow<'_> {
    fn block(&mut self, block: &[Statement], pairs: &mut Pairs) {
        for statement in block {
            match statement {
                Statement::Assign { variable, value, .. } if self.function.is_array(*variable) => {
                    let kinship = if value.as_variable().is_some() { Kinship::Same } else { Kinship::Shifted };
                    self.bind(*variable, &self.sources(value), kinship, pairs);
                }
                Statement::Allocate { array, .. } => self.bind(*array, &[], Kinship::Same, pairs),
                Statement::If { then, otherwise, .. } => {
                    let mut other = pairs.clone();
                    self.block(then, pairs);
                    self.block(otherwise, &mut other);
                    include(pairs, &other);
                }
                Statement::Loop(repeat) => {
                    self.open.push(repeat.id);
                    let mut before = None;
                    while before.as_ref() != Some(pairs) {
                        let mut after = before.insert(pairs.clone()).clone();
                        include(&mut self.within[repeat.id], pairs);
                        self.block(&repeat.body, &mut after);
                        include(pairs, &after);
                    }
                    self.open.pop();
                }
                Statement::Scope { label, body } => {
                    self.block(body, pairs);
                    include(pairs, &self.exits.remove(label).unwrap_or_default());
                }
                Statement::Exit { label, .. } => include(self.exits.entry(*label).or_default(), pairs),
                _ => {}
            }
        }
    }

    /// The arrays of which the value may be a view. Python's arithmetic makes a new array.
    fn sources(&self, value: &Expression) -> Vec<VariableId> {
        use crate::model::Operator::{And, Choose, Or};
        match value {
            Expression::Variable(array) => vec![*array],
            Expression::Element(element) => vec![element.array],
            Expression::Apply(operator, _)
                if self.function.language == Language::Python && ![And, Or, Choose].contains(operator) =>
            {
                Vec::new()
            }
            _ => value.operands().iter().flat_map(|operand| self.sources(operand)).collect(),
        }
    }

    fn bind(&mut self, array: VariableId, sources: &[VariableId], kinship: Kinship, pairs: &mut Pairs) {
        let mut new = Pairs::new();
        for &source in sources {
            let kin = pairs.range((source, 0)..(source + 1, 0)).map(|(&(_, other), &own)| (other, own));
            for (other, own) in kin.chain([(source, Kinship::Same)]).filter(|&(other, _)| other != array) {
                include(&mut new, &[(array, other), (other, array)].map(|pair| (pair, own.max(kinship))).into());
            }
            new.extend(pairs.get(&(source, source)).map(|&own| ((array, array), own)));
        }
        pairs.retain(|&(first, second), _| first != array && second != array);
        include(pairs, &new);
        self.open.iter().for_each(|&around| include(&mut self.within[around], &new));
    }
}
