//! What both front ends do alike: collect statements, and keep expressions free of effects.

use girih_tile::{Error, Result};

use super::{
    Block, Element, Exit, Expression, Function, Header, Label, Language, Loop, Mentions, Opaque, Operator, Place,
    Statement, VariableId,
};

/// How deep statements and expressions may nest. Everything after the front ends recurses on them.
pub const MOST_DEPTH: usize = 200;
/// How deep loops may nest. The integer tests grow quickly with it.
const MOST_LOOPS: usize = 20;
/// Calls that are written out can double at each level, so that stops at this many variables.
pub const MOST_VARIABLES: usize = 5000;

/// A function that a front end is writing.
pub struct Draft {
    /// It has no body yet.
    pub function: Function,
    /// The labels of `break` and `continue` for each open loop.
    pub loops: Vec<[Label; 2]>,
    /// The innermost block that is being written.
    block: Block,
    depth: usize,
}

impl Draft {
    pub fn new(name: &str, language: Language, file: &str) -> Self {
        let (variables, exits, body) = Default::default();
        let function =
            Function { name: name.into(), language, files: vec![file.into()], variables, exits, body, loop_count: 0 };
        Self { function, loops: Vec::new(), block: Block::new(), depth: 0 }
    }

    pub fn finish(self) -> Function {
        Function { body: self.block, ..self.function }
    }
}

/// A front end, with the steps that it shares with the other.
pub trait Builder: Sized {
    fn draft(&mut self) -> &mut Draft;

    fn emit(&mut self, statement: Statement) {
        self.draft().block.push(statement);
    }

    fn assign(&mut self, variable: VariableId, value: Expression, place: Place) {
        self.emit(Statement::Assign { variable, value, place });
    }

    /// Runs a step of the descent, unless that has gone too deep.
    fn deeper<T>(&mut self, place: Place, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.draft().depth >= MOST_DEPTH || self.draft().loops.len() > MOST_LOOPS {
            let limits = format!("{MOST_DEPTH} levels, or {MOST_LOOPS} loops");
            let message = format!("line {}: the code nests deeper than {limits}; name some of its parts", place.line);
            return Err(Error::format(&self.draft().function.files[place.file], message));
        }
        self.draft().depth += 1;
        let result = step(self);
        self.draft().depth -= 1;
        result
    }

    /// The statements that `fill` emits, and what it gives.
    fn collect<T>(&mut self, fill: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Block, T)> {
        let outer = std::mem::take(&mut self.draft().block);
        let result = fill(self);
        let inner = std::mem::replace(&mut self.draft().block, outer);
        Ok((inner, result?))
    }

    /// The value as it is now, in a form that later statements do not change.
    fn saved(&mut self, value: Expression, name: &str, place: Place) -> Expression {
        if matches!(value, Expression::Integer(_) | Expression::Float(_) | Expression::Bool(_)) {
            return value;
        }
        let variable = self.draft().function.temporary(name);
        self.assign(variable, value, place);
        Expression::Variable(variable)
    }

    /// Operands from left to right. One is saved if the statements of a later one would change it.
    fn in_order<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        place: Place,
        mut translate: impl FnMut(&mut Self, T) -> Result<Expression>,
    ) -> Result<Vec<Expression>> {
        let mut values = Vec::new();
        for item in items {
            let (statements, value) = self.collect(|this| translate(this, item))?;
            if !statements.is_empty() {
                let mentions = Mentions::of(&statements);
                // Another name may mean the same array.
                let reads = |part: &Expression| part.as_element().is_some() && !mentions.stores.is_empty();
                for earlier in
                    values.iter_mut().filter(|earlier| !mentions.keep(earlier) || Expression::any(earlier, &reads))
                {
                    *earlier = self.saved(Expression::clone(earlier), "an operand", place);
                }
            }
            self.draft().block.extend(statements);
            values.push(value);
        }
        Ok(values)
    }

    /// One of two values, each with the statements that it needs.
    fn choice(&mut self, condition: Expression, arms: [(Block, Expression); 2], place: Place) -> Expression {
        if arms.iter().all(|(statements, _)| statements.is_empty()) {
            let [(_, then), (_, otherwise)] = arms;
            return Operator::Choose.of([condition, then, otherwise]);
        }
        let variable = self.draft().function.temporary("a choice");
        let [then, otherwise] =
            arms.map(|(statements, value)| [statements, vec![Statement::Assign { variable, value, place }]].concat());
        self.emit(Statement::If { condition, then, otherwise, place });
        Expression::Variable(variable)
    }

    /// `and` or `or`, whose right operand may need statements.
    fn shortcut(
        &mut self,
        operator: Operator,
        left: Expression,
        right: (Block, Expression),
        place: Place,
    ) -> Expression {
        if right.0.is_empty() {
            return operator.of([left, right.1]);
        }
        let left = self.saved(left, "an operand", place);
        let kept = (Block::new(), left.clone());
        self.choice(left, if operator == Operator::And { [right, kept] } else { [kept, right] }, place)
    }

    /// Opens a loop for `break` and `continue`. `fill` gives its header and its body, which [`round`](Self::round)
    /// helps to make, and `after` what follows unless it is left by `break`.
    fn repeat(
        &mut self,
        place: Place,
        is_inlined: bool,
        fill: impl FnOnce(&mut Self) -> Result<(Header, Block)>,
        after: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let labels = ["break", "continue"].map(|keyword| self.draft().function.add_exit(Exit::Scope(keyword)));
        let id = self.draft().function.loop_count;
        self.draft().function.loop_count += 1;
        self.draft().loops.push(labels);
        let (header, body) = fill(self)?;
        self.draft().loops.pop();
        let (after, ()) = self.collect(after)?;
        self.scope(labels[0], [vec![Statement::Loop(Loop { id, place, header, body, is_inlined })], after].concat());
        Ok(())
    }

    /// Emits the part of a round that `continue` leaves.
    fn round(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let ((body, ()), [_, label]) = (self.collect(fill)?, *self.draft().loops.last().expect("a loop is open"));
        self.scope(label, body);
        Ok(())
    }

    /// The header of a `while` whose condition may need statements, which are emitted as the start of its body.
    fn tested(&mut self, (statements, condition): (Block, Expression), place: Place) -> Header {
        if statements.is_empty() {
            return Header::While(condition);
        }
        self.draft().block.extend(statements);
        let [label, _] = *self.draft().loops.last().expect("a loop is open");
        self.emit(Statement::If {
            condition,
            then: Block::new(),
            otherwise: vec![Statement::Exit { label, place }],
            place,
        });
        Header::While(Expression::Bool(true))
    }

    /// Emits `body`, in a scope if anything leaves by `label`.
    fn scope(&mut self, label: Label, mut body: Block) {
        body.pop_if(|last| matches!(last, Statement::Exit { label: own, .. } if *own == label));
        match Mentions::of(&body).exits.iter().any(|&(own, _)| own == label) {
            true => self.emit(Statement::Scope { label, body }),
            false => self.draft().block.extend(body),
        }
    }

    /// Emits statements that may or may not run, for a reason that is not modelled.
    fn perhaps(&mut self, cause: &Expression, then: Block, place: Place) {
        self.emit(Statement::If { condition: cause.clone(), then, otherwise: Block::new(), place });
    }

    fn element(&mut self, array: VariableId, index: Vec<Expression>, text: &str, place: Place) -> Element {
        self.draft().function.variables[array].is_array = true;
        Element { id: 0, array, index, place, text: text.split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

impl Opaque {
    /// A value that depends on its parts alone.
    pub fn value(what: impl Into<String>, instead: &'static str, parts: Vec<Expression>, place: Place) -> Expression {
        Expression::Opaque(Box::new(Self { what: what.into(), instead, parts, has_effects: false, place }))
    }

    /// A step that may do anything.
    pub fn effect(what: impl Into<String>, instead: &'static str, parts: Vec<Expression>, place: Place) -> Expression {
        Expression::Opaque(Box::new(Self { what: what.into(), instead, parts, has_effects: true, place }))
    }
}
