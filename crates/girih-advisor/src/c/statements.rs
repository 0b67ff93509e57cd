//! C's statements. Every loop starts as a `while`, in which a count is found later.

use girih_tile::Result;
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::places::{Location, Value};
use super::types::{Declared, Type};
use super::{Binding, Translator};
use crate::model::{
    Allocation, Block, Builder, ElementType, Exit, Expression, Header, Opaque, Origin, Place, Statement, VariableId,
};
use crate::syntax::{Parts, bare};

const ALLOCATORS: [&str; 5] = ["malloc", "calloc", "aligned_alloc", "alloca", "__builtin_alloca"];

impl<'a> Translator<'a> {
    pub(super) fn body(&mut self, definition: Node<'a>) -> Result<()> {
        let body = self.nested(definition.field("body"))?;
        self.scope(self.frame.leaving, body);
        Ok(())
    }

    fn nested(&mut self, node: Node<'a>) -> Result<Block> {
        Ok(self.collect(|this| this.statement(node))?.0)
    }

    fn statement(&mut self, node: Node<'a>) -> Result<()> {
        let opens_scope = matches!(node.kind(), "compound_statement" | "for_statement");
        self.frame.scopes.extend(opens_scope.then(FxHashMap::default));
        self.deeper(self.place(node), |this| this.perform(node))?;
        self.frame.scopes.pop_if(|_| opens_scope);
        Ok(())
    }

    fn perform(&mut self, node: Node<'a>) -> Result<()> {
        let place = self.place(node);
        match node.kind() {
            "compound_statement" | "else_clause" | "attributed_statement" => {
                node.parts().into_iter().try_for_each(|part| self.statement(part))?;
            }
            "expression_statement" => {
                for part in node.parts() {
                    let is_assignment = part.kind() == "assignment_expression" && part.field("operator").kind() == "=";
                    if !(is_assignment && self.allocates(part.field("left"), part.field("right"))?) {
                        self.effect(part)?;
                    }
                }
            }
            "declaration" => {
                let lasts = node.parts().iter().any(|&part| matches!(self.file.text(part), "static" | "extern"));
                self.file.types.declared(node).iter().try_for_each(|declared| self.declaration(declared, lasts))?;
            }
            "if_statement" => {
                let (condition, then) = (self.condition(node)?, self.nested(node.field("consequence"))?);
                let otherwise =
                    node.child_by_field_name("alternative").map_or(Ok(Block::new()), |rest| self.nested(rest))?;
                self.emit(Statement::If { condition, then, otherwise, place });
            }
            "for_statement" | "while_statement" | "do_statement" => self.iteration(node)?,
            "switch_statement" => self.switch(node)?,
            "break_statement" | "continue_statement" => {
                let label =
                    self.draft.loops.last().map(|labels| labels[usize::from(node.kind() == "continue_statement")]);
                self.emit(Statement::Exit { label: label.unwrap_or(self.frame.leaving), place });
            }
            "return_statement" => {
                if let Some(&value) = node.parts().first() {
                    self.number(value).map(|value| self.assign(self.frame.result, value, place))?;
                }
                self.emit(Statement::Exit { label: self.frame.leaving, place });
            }
            "goto_statement" | "labeled_statement" => {
                // Whatever was known before a jump need not hold after it.
                let bindings = self.frame.scopes.iter().flat_map(FxHashMap::values);
                let mut variables: Vec<_> =
                    bindings.flat_map(|own| own.offset.into_iter().chain([own.variable])).collect();
                variables.retain(|&variable| !self.draft.function.is_array(variable) && self.frame.jump.is_some());
                variables.sort_unstable();
                for variable in variables {
                    self.assign(
                        variable,
                        Opaque::effect("a `goto` or its label", "", vec![Expression::Variable(variable)], place),
                        place,
                    );
                }
                node.parts().into_iter().skip(1).try_for_each(|part| self.statement(part))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn condition(&mut self, node: Node<'a>) -> Result<Expression> {
        node.child_by_field_name("condition").map_or(Ok(Expression::Bool(true)), |condition| self.number(condition))
    }

    fn declaration(&mut self, declared: &Declared<'a>, lasts: bool) -> Result<()> {
        let Some(name) = declared.name.filter(|_| declared.parameters.is_none()) else { return Ok(()) };
        let binding = self.declare(declared, if lasts { Origin::Outer(0) } else { Origin::Local });
        if lasts {
            return Ok(());
        }
        let (place, is_scalar) =
            (self.place(name), declared.ty.bytes().is_some() || matches!(declared.ty, Type::Pointer(_)));
        let is_aggregate = matches!(declared.ty, Type::Array(_))
            || declared.ty == Type::Other && declared.value.is_none_or(|value| value.kind() == "initializer_list");
        self.draft.function.variables[binding.variable].is_array |= is_aggregate;
        self.make_room(&binding, place);
        match declared.value {
            Some(value) if self.allocates(name, value)? => {}
            Some(value) if is_aggregate => {
                _ = self.number(value).map(|value| self.saved(value, "the first values", place))?
            }
            Some(value) => {
                let (value, location) = (self.value(value)?, self.location(name)?);
                self.store(&location, value, name);
            }
            None if is_scalar && !self.draft.function.is_array(binding.variable) => {
                self.store(
                    &Location::Variable(binding),
                    Value::Number(Opaque::value("no value", "", Vec::new(), place), Type::Other),
                    name,
                );
            }
            None => {}
        }
        Ok(())
    }

    /// Gives a new variable memory of its own, if it is modelled as an array and is no pointer.
    pub(super) fn make_room(&mut self, binding: &Binding, place: Place) {
        if self.draft.function.is_array(binding.variable) && !matches!(binding.ty, Type::Pointer(_)) {
            self.allocate(binding.variable, Vec::new(), place);
        }
    }

    fn allocate(&mut self, array: VariableId, shape: Vec<Expression>, place: Place) {
        let (dtype, contents) = (ElementType::OfContents, Expression::Integer(0));
        self.draft.function.variables[array].is_array = true;
        self.emit(Statement::Allocate {
            array,
            allocation: Allocation { shape, is_like: false, dtype, contents },
            place,
        });
    }

    /// Whether a pointer is given new memory, which is then noted.
    fn allocates(&mut self, target: Node<'a>, mut value: Node<'a>) -> Result<bool> {
        while bare(value).kind() == "cast_expression" {
            value = bare(value).field("value");
        }
        let callee = bare(value).child_by_field_name("function").map(|callee| self.file.text(callee));
        if bare(target).kind() != "identifier" || !callee.is_some_and(|callee| ALLOCATORS.contains(&callee)) {
            return Ok(false);
        }
        let (binding, place) = (self.look_up(self.file.text(bare(target))), self.place(target));
        let shape =
            bare(value).field("arguments").parts().into_iter().map(|size| self.number(size)).collect::<Result<_>>()?;
        self.allocate(binding.variable, shape, place);
        binding.offset.into_iter().for_each(|offset| self.assign(offset, Expression::Integer(0), place));
        Ok(true)
    }

    fn iteration(&mut self, node: Node<'a>) -> Result<()> {
        let place = self.place(node);
        match node.child_by_field_name("initializer") {
            Some(start) if start.kind() == "declaration" => self.statement(start)?,
            start => start.map_or(Ok(()), |start| self.effect(start))?,
        }
        let fill = |this: &mut Self| {
            let (body, header) = this.collect(|this| {
                let (mut statements, condition) = this.collect(|this| this.condition(node))?;
                if node.kind() != "do_statement" {
                    let header = this.tested((statements, condition), place);
                    this.round(|this| this.statement(node.field("body")))?;
                    return node
                        .child_by_field_name("update")
                        .map_or(Ok(()), |step| this.effect(step))
                        .map(|()| header);
                }
                this.round(|this| this.statement(node.field("body")))?;
                let variable = this.draft.function.temporary("the condition");
                statements.push(Statement::Assign { variable, value: condition, place });
                Ok::<Header, _>(this.tested((statements, Expression::Variable(variable)), place))
            })?;
            Ok((header, body))
        };
        self.repeat(place, !self.callers.is_empty(), fill, |_| Ok(()))
    }

    /// Any case may or may not run.
    fn switch(&mut self, node: Node<'a>) -> Result<()> {
        let (subject, place) = (self.condition(node)?, self.place(node));
        let cause = Opaque::value("a case", "", vec![self.saved(subject, "the subject", place)], place);
        let label = self.draft.function.add_exit(Exit::Scope("break"));
        self.draft.loops.push([label, self.draft.loops.last().map_or(self.frame.leaving, |labels| labels[1])]);
        let (cases, ()) = self.collect(|this| {
            for case in node.field("body").parts() {
                let parts = if case.kind() == "case_statement" { case.parts() } else { vec![case] };
                let (block, ()) = this.collect(|this| parts.into_iter().try_for_each(|part| this.statement(part)))?;
                this.perhaps(&cause, block, place);
            }
            Ok(())
        })?;
        self.draft.loops.pop();
        self.scope(label, cases);
        Ok(())
    }
}
