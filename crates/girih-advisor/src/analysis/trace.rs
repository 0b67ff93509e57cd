//! Runs a function on symbols, and lists its accesses with their subscripts and the conditions under which they happen.

use std::ops::Range as Span;

use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, SymbolId};
use super::symbols::{Choice, Constraint, Symbol, Symbols};
use super::{Aliases, Role, Scalars, Update};
use crate::model::{
    Element, ElementId, Expression, Function, Header, Language, Loop, LoopId, Measure, Mentions, Operator, Origin,
    Place, Statement, VariableId, walk,
};

/// A condition with more cases than this is not used.
const MOST_CASES: usize = 8;

pub struct Access {
    /// `None` where an array is used whole.
    pub element: Option<ElementId>,
    pub array: VariableId,
    pub is_write: bool,
    pub subscripts: Vec<Polynomial>,
    /// In Python, the length of each of their axes.
    pub lengths: Vec<Polynomial>,
    /// Those around it, the outermost first.
    pub loops: Vec<LoopId>,
    pub conditions: Vec<Choice>,
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Default)]
pub struct Rounds {
    /// How many loops are around this one.
    pub depth: usize,
    /// It differs from one round to the next, and rises unless the loop `descends`.
    pub counter: SymbolId,
    pub descends: bool,
    /// The start, the end and the step of a counted loop.
    pub range: Option<[Polynomial; 3]>,
    pub count: Option<Polynomial>,
    /// The positions of its body's accesses.
    pub accesses: Span<usize>,
}

#[derive(Default)]
pub struct Trace {
    pub symbols: Symbols,
    pub accesses: Vec<Access>,
    pub loops: Vec<Rounds>,
}

impl Trace {
    pub fn new(function: &Function, scalars: &[Scalars], aliases: &Aliases) -> Self {
        let trace = Self { loops: vec![Rounds::default(); function.loop_count], ..Self::default() };
        let (values, conditions, open, known) = Default::default();
        let mut tracer =
            Tracer { function, scalars, aliases, trace, values, conditions, open, known, place: Place::default() };
        let integers = integers(function);
        for (variable, own) in function.variables.iter().enumerate() {
            let is_integer = own.is_integer || integers.contains(&variable);
            tracer.values.push(tracer.trace.symbols.add(Symbol { is_integer, ..Symbol::free(&own.name, 0) }));
        }
        tracer.block(&function.body);
        tracer.trace
    }

    pub fn accesses_of(&self, repeat: LoopId) -> &[Access] {
        &self.accesses[self.loops[repeat].accesses.clone()]
    }
}

/// The variables that keep their first value, and that Python would refuse somewhere if that were not an integer.
fn integers(function: &Function) -> Vec<VariableId> {
    fn within(value: &Expression) -> Vec<VariableId> {
        use Operator::*;
        match value {
            Expression::Apply(Add | Subtract | Multiply | FloorDivide | Remainder | Negate, operands) => {
                operands.iter().flat_map(within).collect()
            }
            _ => value.as_variable().into_iter().collect(),
        }
    }
    let mentions = Mentions::of(&function.body);
    let mut found: Vec<_> =
        mentions.reads.iter().chain(&mentions.stores).flat_map(|element| &element.index).flat_map(within).collect();
    walk(&function.body, &mut |statement| {
        if matches!(statement, Statement::Loop(repeat) if repeat.range().is_some()) {
            found.extend(statement.expressions().into_iter().flat_map(within));
        }
    });
    found.retain(|variable| function.language == Language::Python && !mentions.assigned.contains(variable));
    found
}

/// What tells a value that is read from any other.
#[derive(PartialEq, Eq, Hash)]
enum Reading {
    Measure(Polynomial, Measure),
    Element(Polynomial, Vec<Polynomial>),
}

struct Tracer<'a> {
    function: &'a Function,
    scalars: &'a [Scalars],
    aliases: &'a Aliases,
    trace: Trace,
    /// For an array, a symbol that stands for which array it is.
    values: Vec<Polynomial>,
    conditions: Vec<Choice>,
    open: Vec<(LoopId, Mentions<'a>)>,
    known: FxHashMap<Reading, Polynomial>,
    place: Place,
}

impl<'a> Tracer<'a> {
    /// Returns whether the end can be reached.
    fn block(&mut self, block: &'a [Statement]) -> bool {
        // What follows an exit is traced too, since its loops get their advice.
        block.iter().filter(|statement| !self.statement(statement)).count() == 0
    }

    fn statement(&mut self, statement: &'a Statement) -> bool {
        self.place = statement.place();
        match statement {
            Statement::Assign { variable, value, .. } => {
                let (value, own) = (self.value(value), &self.function.variables[*variable]);
                let is_exact = self.function.language == Language::Python
                    || own.bytes.is_none()
                    || own.is_integer && own.bytes >= Some(4);
                self.values[*variable] =
                    if is_exact { value } else { self.trace.symbols.apply(Operator::ToFloat, vec![value]) };
            }
            Statement::Store { element, value } => {
                self.value(value);
                self.access(element, true);
                self.forget_elements();
            }
            Statement::Allocate { array, allocation, .. } => {
                self.value(&allocation.contents);
                self.forget(*array);
                for (axis, length) in allocation
                    .shape
                    .iter()
                    .enumerate()
                    .filter(|(_, own)| !own.as_variable().is_some_and(|own| self.function.is_array(own)))
                {
                    let length = self.value(length);
                    self.known
                        .insert(Reading::Measure(self.values[*array].clone(), Measure::Length(axis as i64)), length);
                }
            }
            Statement::If { condition, then, otherwise, .. } => return self.branch(condition, [then, otherwise]),
            Statement::Loop(repeat) => self.repeat(repeat),
            Statement::Scope { body, .. } => {
                let conditions = self.conditions.len();
                self.block(body);
                self.conditions.truncate(conditions);
                Mentions::of(body).assigned.into_iter().for_each(|variable| self.forget(variable));
            }
            Statement::Exit { .. } => return false,
            Statement::Evaluate(value) => _ = self.value(value),
        }
        true
    }

    fn branch(&mut self, condition: &Expression, blocks: [&'a [Statement]; 2]) -> bool {
        let (cases, values, conditions) = (self.cases(condition), self.values.clone(), self.conditions.clone());
        let mut ends = Vec::new();
        for (block, holds) in blocks.into_iter().zip(cases) {
            (self.values, self.conditions) = (values.clone(), [&conditions[..], &[holds]].concat());
            if self.block(block) {
                ends.push((self.values.clone(), self.conditions.clone()));
            }
        }
        (self.values, self.conditions) = ends.first().cloned().unwrap_or((values, conditions.clone()));
        if let [_, (other, _)] = &ends[..] {
            self.conditions = conditions;
            (0..other.len()).filter(|&at| ends[0].0[at] != other[at]).for_each(|variable| self.forget(variable));
        }
        !ends.is_empty()
    }

    /// What follows if a condition holds, and if it does not. A case with no constraint says nothing.
    fn cases(&mut self, condition: &Expression) -> [Choice; 2] {
        let any = || vec![Vec::new()];
        let both = |first: Choice, second: Choice| match first.len() * second.len() > MOST_CASES {
            true => first,
            false => first.iter().flat_map(|one| second.iter().map(|other| [&one[..], other].concat())).collect(),
        };
        let either = |first: Choice, second: Choice| {
            Some([first, second].concat())
                .filter(|all| all.len() <= MOST_CASES && !all.iter().any(Vec::is_empty))
                .unwrap_or_else(any)
        };
        let (operator, sides) = match condition {
            Expression::Apply(Operator::Not, operands) => {
                let [holds, fails] = self.cases(&operands[0]);
                return [fails, holds];
            }
            Expression::Apply(operator @ (Operator::And | Operator::Or), operands) => {
                let ([holds, fails], [then, otherwise]) = (self.cases(&operands[0]), self.cases(&operands[1]));
                return match operator {
                    Operator::And => [both(holds, then), either(fails, otherwise)],
                    _ => [either(holds, then), both(fails, otherwise)],
                };
            }
            Expression::Apply(operator, sides)
                if operator.order().is_some() || matches!(operator, Operator::Equal | Operator::NotEqual) =>
            {
                (*operator, [self.value(&sides[0]), self.value(&sides[1])])
            }
            _ => (Operator::NotEqual, [self.value(condition), Polynomial::default()]),
        };
        let ([left, right], differ) =
            (&sides, [0, 1].map(|side| vec![Constraint::below(&sides[side], &sides[1 - side])]).into());
        match operator.order() {
            _ if !sides.iter().all(|side| self.trace.symbols.is_integer(side)) => [any(), any()],
            None if operator == Operator::Equal => [Constraint::equal(left, right).alone(), differ],
            None => [differ, Constraint::equal(left, right).alone()],
            Some((is_less, takes_ties)) => {
                let (lesser, greater) = if is_less { (left, right) } else { (right, left) };
                let lesser = lesser.shifted(i128::from(!takes_ties));
                [Constraint::at_most(&lesser, greater).alone(), Constraint::below(greater, &lesser).alone()]
            }
        }
    }

    fn repeat(&mut self, repeat: &'a Loop) {
        let range = repeat.range().map(|range| [&range.start, &range.end, &range.step].map(|bound| self.value(bound)));
        let (mentions, before, conditions) = (Mentions::of(&repeat.body), self.values.clone(), self.conditions.len());
        let mut changed = mentions.assigned.clone();
        changed.extend(repeat.range().map(|range| range.index));
        if mentions.effect().is_some() {
            changed.extend(self.outer_scalars());
        }
        self.open.push((repeat.id, mentions));
        self.forget_elements();
        changed.iter().for_each(|&variable| self.forget(variable));
        let first = self.trace.accesses.len();
        let (rounds, index, done) = self.count(repeat, range);
        for (&variable, _) in self.scalars[repeat.id].roles.iter().filter(|(_, role)| **role == Role::Induction) {
            let value = done
                .as_ref()
                .and_then(|done| before[variable].plus(&self.stride(repeat, variable)?.times(done)).if_small());
            self.values[variable] = value.unwrap_or(self.values[variable].clone());
        }
        match &repeat.header {
            Header::Counted(range) => self.values[range.index] = index,
            Header::While(condition) => {
                let [holds, _] = self.cases(condition);
                self.conditions.push(holds);
            }
        }
        self.block(&repeat.body);
        self.open.pop();
        self.conditions.truncate(conditions);
        self.forget_elements();
        changed.iter().for_each(|&variable| self.forget(variable));
        self.trace.loops[repeat.id] = Rounds { accesses: first..self.trace.accesses.len(), ..rounds };
    }

    /// Gives a loop its counter. Returns its index too, and the number of rounds before this one if that can be told.
    fn count(&mut self, repeat: &Loop, range: Option<[Polynomial; 3]>) -> (Rounds, Polynomial, Option<Polynomial>) {
        let (symbols, zero) = (&mut self.trace.symbols, Polynomial::default());
        let name = repeat.range().map_or("the round", |range| self.function.name_of(range.index));
        let mut symbol = Symbol {
            is_integer: true,
            is_free: false,
            loops: [repeat.id].into(),
            ..Symbol::free(name, self.open.len())
        };
        let count = range.as_ref().and_then(|[start, end, step]| match step.as_constant()? {
            unit @ (1 | -1) => Some(end.minus(start).scaled(unit)),
            _ => Some(symbols.apply(
                Operator::FloorDivide,
                vec![end.minus(start).plus(step).shifted(-step.as_constant()?.signum()), step.clone()],
            )),
        });
        let (counter, own) = (symbols.all.len(), Polynomial::symbol(symbols.all.len()));
        let mut rounds =
            Rounds { depth: self.open.len() - 1, counter, range: range.clone(), count, ..Rounds::default() };
        let (mut index, mut done, mut bounds) =
            (own.clone(), Some(own.clone()), vec![Constraint::at_most(&zero, &own)]);
        if let Some([start, end, step]) = &range {
            // A window that slides with an outer loop moves with it.
            let slides = |&&around: &&LoopId| symbols.moves_with(end, around) && symbols.moves_with(start, around);
            symbol.loops.extend(self.open.iter().map(|(around, _)| around).filter(slides));
            symbol.typical = [0, 1].map(|scale| (symbols.typical(start)[scale] + symbols.typical(end)[scale]) / 2.0);
            match step.as_constant().filter(|&step| step != 0) {
                Some(step) => {
                    (index, done) = match step.abs() {
                        1 => (own.clone(), Some(own.minus(start).scaled(step))),
                        _ => (start.plus(&own.scaled(step)), done),
                    };
                    let [start, at, end] = [start, &index, end].map(|value| value.scaled(step.signum()));
                    (bounds, rounds.descends) =
                        (vec![Constraint::at_most(&start, &at), Constraint::below(&at, &end)], step == -1);
                    symbol.typical = symbol.typical.map(|middle| middle / step.abs() as f64);
                }
                None => {
                    let between = |sign: i128| {
                        let [start, at, end, step] = [start, &own, end, step].map(|value| value.scaled(sign));
                        vec![
                            Constraint::below(&zero, &step),
                            Constraint::at_most(&start, &at),
                            Constraint::below(&at, &end),
                        ]
                    };
                    self.conditions.push(vec![between(1), between(-1)]);
                    (done, bounds) = (None, Vec::new());
                }
            }
        }
        symbols.add(symbol);
        self.conditions.push(vec![bounds]);
        (rounds, index, done)
    }

    /// What each round adds to an induction variable.
    fn stride(&mut self, repeat: &Loop, variable: VariableId) -> Option<Polynomial> {
        let own = &self.function.variables[variable];
        let terms = Update::increments(repeat, variable)
            .map(|(is_negated, term)| self.value(term).scaled(if is_negated { -1 } else { 1 }));
        Some(terms.fold(Polynomial::default(), |sum, term| sum.plus(&term)))
            .filter(|_| own.bytes.is_none_or(|bytes| own.is_integer && bytes >= 4))
    }

    fn outer_scalars(&self) -> Vec<VariableId> {
        let is_outer = |&variable: &VariableId| {
            self.function.variables[variable].outlives
                || matches!(self.function.variables[variable].origin, Origin::Outer(_))
        };
        (0..self.values.len()).filter(|&variable| is_outer(&variable) && !self.function.is_array(variable)).collect()
    }

    fn unknown(&mut self, name: &str, is_integer: bool) -> Polynomial {
        let loops = self.open.iter().map(|(repeat, _)| *repeat).collect();
        self.trace.symbols.add(Symbol {
            loops,
            is_integer,
            is_data: !self.open.is_empty(),
            ..Symbol::free(name, self.open.len())
        })
    }

    fn forget(&mut self, variable: VariableId) {
        let own = &self.function.variables[variable];
        self.values[variable] = self.unknown(&own.name, own.is_integer);
    }

    fn forget_elements(&mut self) {
        self.known.retain(|reading, _| matches!(reading, Reading::Measure(..)));
    }

    fn value(&mut self, expression: &Expression) -> Polynomial {
        match expression {
            &Expression::Integer(value) => {
                Polynomial::constant(value).if_small().unwrap_or_else(|| self.unknown("…", true))
            }
            &Expression::Bool(value) => Polynomial::constant(value),
            Expression::Float(value) => self.trace.symbols.add(Symbol::free(&value.to_string(), 0)),
            &Expression::Variable(variable) => {
                if self.function.is_array(variable) {
                    self.record(None, variable, false, Vec::new(), self.place, self.function.name_of(variable));
                }
                self.values[variable].clone()
            }
            Expression::Element(element) => self.read(element),
            &Expression::Measure(array, measure) => self.measure(array, measure),
            Expression::Apply(Operator::SameShape, _) => self.unknown("…", true),
            Expression::Apply(operator, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand)).collect();
                self.trace.symbols.apply(*operator, operands)
            }
            Expression::Opaque(opaque) => {
                opaque.parts.iter().for_each(|part| _ = self.value(part));
                if opaque.has_effects {
                    self.forget_elements();
                    self.outer_scalars().into_iter().for_each(|variable| self.forget(variable));
                }
                self.unknown("…", false)
            }
        }
    }

    fn measure(&mut self, array: VariableId, measure: Measure) -> Polynomial {
        let (identity, symbols, name) =
            (self.values[array].clone(), &mut self.trace.symbols, self.function.name_of(array));
        let add = || {
            let name = match measure {
                Measure::Length(0) => format!("len({name})"),
                Measure::Length(axis) => format!("{name}.shape[{axis}]"),
                Measure::Size => format!("{name}.size"),
                Measure::Rank => format!("{name}.ndim"),
            };
            let facts =
                vec![Constraint::at_most(&Polynomial::default(), &Polynomial::symbol(symbols.all.len())).alone()];
            symbols.add(Symbol {
                facts,
                is_integer: true,
                is_data: false,
                ..symbols.derived(name, std::slice::from_ref(&identity))
            })
        };
        self.known.entry(Reading::Measure(identity.clone(), measure)).or_insert_with(add).clone()
    }

    /// An element changes with its subscripts, and with each loop that may store to it.
    fn read(&mut self, element: &Element) -> Polynomial {
        let (subscripts, identity) = (self.access(element, false), self.values[element.array].clone());
        let stores = |(repeat, mentions): &(LoopId, Mentions<'_>)| {
            let may_store = |store: &&Element| match self.aliases.within(*repeat, store.array, element.array) {
                Some(super::Kinship::Same) => store.may_meet(element),
                kinship => kinship.is_some(),
            };
            mentions.effect().is_some() || mentions.stores.iter().any(may_store)
        };
        let (depth, symbols) = (self.open.iter().rposition(stores).map_or(0, |at| at + 1), &mut self.trace.symbols);
        let mut symbol =
            symbols.derived(element.text.clone(), &[&subscripts[..], std::slice::from_ref(&identity)].concat());
        symbol.loops.extend(self.open[..depth].iter().map(|(repeat, _)| *repeat));
        (symbol.depth, symbol.is_integer) =
            (symbol.depth.max(depth), self.function.variables[element.array].is_integer);
        symbol.is_data = symbol.depth > 0;
        self.known.entry(Reading::Element(identity, subscripts)).or_insert_with(|| symbols.add(symbol)).clone()
    }

    fn access(&mut self, element: &Element, is_write: bool) -> Vec<Polynomial> {
        let subscripts: Vec<_> = element.index.iter().map(|subscript| self.value(subscript)).collect();
        self.record(Some(element.id), element.array, is_write, subscripts.clone(), element.place, &element.text);
        subscripts
    }

    fn record(
        &mut self,
        element: Option<ElementId>,
        array: VariableId,
        is_write: bool,
        subscripts: Vec<Polynomial>,
        place: Place,
        text: &str,
    ) {
        let axes = (0..subscripts.len() as i64).filter(|_| self.function.language == Language::Python);
        let lengths =
            axes.collect::<Vec<_>>().into_iter().map(|axis| self.measure(array, Measure::Length(axis))).collect();
        let (loops, conditions) = (self.open.iter().map(|(repeat, _)| *repeat).collect(), self.conditions.clone());
        self.trace.accesses.push(Access {
            element,
            array,
            is_write,
            subscripts,
            lengths,
            loops,
            conditions,
            place,
            text: text.into(),
        });
    }
}
