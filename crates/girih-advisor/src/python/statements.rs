//! Python's statements.

use girih_tile::{Error, Result};
use tree_sitter::Node;

use super::Translator;
use super::expressions::{PLAIN_DATA, items};
use crate::model::{Block, Builder, Exit, Expression, Measure, Opaque, Place, Returned, Statement};
use crate::syntax::{Parts, bare, descend, excerpt};

impl Translator<'_> {
    pub(super) fn statements(&mut self, block: Node<'_>) -> Result<()> {
        block.parts().into_iter().try_for_each(|node| self.deeper(self.place(node), |this| this.statement(node)))
    }

    fn nested(&mut self, block: Node<'_>) -> Result<Block> {
        Ok(self.collect(|this| this.statements(block))?.0)
    }

    fn statement(&mut self, node: Node<'_>) -> Result<()> {
        let place = self.place(node);
        match node.kind() {
            "pass_statement" => {}
            "expression_statement" => node.parts().into_iter().try_for_each(|part| self.effect(part))?,
            "if_statement" => self.branch(node, &node.fields("alternative"))?,
            "for_statement" => self.each(node)?,
            "while_statement" => self.as_long_as(node)?,
            "break_statement" | "continue_statement" => {
                let message = format!("line {}: `{}` is outside any loop; write `return`", place.line, self.text(node));
                let labels = self.draft.loops.last().ok_or_else(|| Error::format(&self.frame.source.file, message))?;
                self.emit(Statement::Exit { label: labels[usize::from(node.kind() == "continue_statement")], place });
            }
            "return_statement" => self.leave(node.parts().first().copied(), place)?,
            "raise_statement" if !node.parts().is_empty() => {
                let exception = node.parts()[0];
                let message = self.arguments(exception).and_then(|arguments| arguments.positional.first().copied());
                let raise = self.raise(
                    self.text(exception.child_by_field_name("function").unwrap_or(exception)),
                    message,
                    place,
                );
                self.emit(raise);
            }
            "assert_statement" => {
                let condition = self.expression(node.parts()[0])?;
                let otherwise = vec![self.raise("AssertionError".into(), node.parts().get(1).copied(), place)];
                self.emit(Statement::If { condition, then: Block::new(), otherwise, place });
            }
            _ => self.foreign_statement(node)?,
        }
        Ok(())
    }

    /// A statement that is not modelled. The loops in it still get their advice.
    fn foreign_statement(&mut self, node: Node<'_>) -> Result<()> {
        let (text, place) = (self.text(node), self.place(node));
        let keyword =
            text.split(|letter: char| !letter.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        let instead = match node.kind() {
            "try_statement" => "test with `if`, or put the `try` around the call",
            "match_statement" => "write `if` and `elif`",
            "global_statement" | "nonlocal_statement" => "return the new value",
            _ => "move it outside the function",
        };
        let (mut blocks, mut targets, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        descend(node, |inner| {
            match inner.kind() {
                "function_definition" | "class_definition" => return false,
                "block" if inner.parts().iter().all(|part| part.kind() != "case_clause") => blocks.push(inner),
                "as_pattern_target" => targets.extend(inner.parts()),
                "identifier" if self.is_local(&self.text(inner)) => {
                    parts.extend(self.variable(inner).map(Expression::Variable))
                }
                _ => {}
            }
            blocks.last() != Some(&inner)
        });
        let cause = Opaque::effect(format!("the `{keyword}` statement"), instead, parts, place);
        self.emit(Statement::Evaluate(cause.clone()));
        targets.into_iter().try_for_each(|target| self.store(target, cause.clone()))?;
        blocks.into_iter().try_for_each(|block| self.nested(block).map(|block| self.perhaps(&cause, block, place)))
    }

    fn raise(&mut self, name: String, message: Option<Node<'_>>, place: Place) -> Statement {
        let inside_quotes = |node: Node<'_>| {
            let is_quote = |part: &Node<'_>| matches!(part.kind(), "string_start" | "string_end");
            let parts = node.parts().into_iter().filter(|part| !is_quote(part));
            if node.kind() == "string" { parts.map(|part| self.text(part)).collect() } else { self.text(node) }
        };
        let exit =
            Exit::Raise { function: self.frame.number, name, message: message.map(inside_quotes).unwrap_or_default() };
        Statement::Exit { label: self.draft.function.add_exit(exit), place }
    }

    fn effect(&mut self, node: Node<'_>) -> Result<()> {
        let (node, place) = (bare(node), self.place(node));
        match node.kind() {
            "string" | "concatenated_string" | "ellipsis" => {}
            "assignment" => self.assignment(node)?,
            "augmented_assignment" => {
                let (target, symbol) = (bare(node.field("left")), node.field("operator").kind().trim_end_matches('='));
                let mut operands = self.expressions(&[target, node.field("right")])?;
                if let Some(variable) = operands[0].as_variable() {
                    let own = &mut self.draft.function.variables[variable];
                    own.is_assumed_number |= own.may_be_row;
                    if own.is_array {
                        operands[0] = self.element(variable, Vec::new(), &self.text(target), place).into();
                    }
                }
                let (own, value) = (operands[0].as_element().cloned(), self.operation(symbol, operands, node));
                match own {
                    Some(element) => self.emit(Statement::Store { element, value }),
                    None => self.store(target, value)?,
                }
            }
            "call" if self.appends(node)? => {}
            _ => {
                let values = if node.kind() == "call" { self.results(node)? } else { vec![self.expression(node)?] };
                for value in values.into_iter().filter(|value| value.as_variable().is_none()) {
                    self.saved(value, "an unused value", place);
                }
            }
        }
        Ok(())
    }

    /// `items.append(value)` stores at a count, and raises it.
    fn appends(&mut self, call: Node<'_>) -> Result<bool> {
        let (method, place) = (call.field("function"), self.place(call));
        let is_append = method.child_by_field_name("attribute").is_some_and(|name| self.text(name) == "append");
        let arguments = self.arguments(call).filter(|_| is_append).map(|arguments| arguments.positional);
        let Some(&[item]) = arguments.as_deref() else { return Ok(false) };
        let Some(list) = self.array(method.field("object")) else { return Ok(false) };
        let name = format!("len({})", self.draft.function.name_of(list));
        let count = *self.frame.names.entry(name.clone()).or_insert_with(|| self.draft.function.temporary(&name));
        let instead = "make an array beforehand, and write `out[n] = value` and `n += 1`";
        let value = Opaque::value("the call of `append`", instead, vec![self.expression(item)?], place);
        let element = self.element(list, vec![Expression::Variable(count)], &self.text(method), place);
        self.emit(Statement::Store { element, value });
        self.assign(count, Expression::Variable(count).plus(Expression::Integer(1)), place);
        Ok(true)
    }

    fn assignment(&mut self, mut node: Node<'_>) -> Result<()> {
        let (mut targets, place) = (Vec::new(), self.place(node));
        while node.kind() == "assignment" {
            targets.push(node.field("left"));
            let Some(right) = node.child_by_field_name("right") else { return Ok(()) };
            node = bare(right);
        }
        if let [target] = targets[..] {
            if let Some(targets) = items(target) {
                return self.unpack(&targets, node);
            }
            if let Some(array) = self.variable(target).filter(|_| target.kind() == "identifier")
                && let Some(allocation) = self.allocation(node)?
            {
                self.draft.function.variables[array].is_array = true;
                self.emit(Statement::Allocate { array, allocation, place });
                return Ok(());
            }
        }
        let (is_view, holds_arrays) = (self.is_view(node), holds_arrays(node));
        for target in targets.iter().filter(|target| target.kind() == "identifier" && (is_view || holds_arrays)) {
            let Some(array) = self.array(*target) else { continue };
            self.draft.function.variables[array].is_indirect |= holds_arrays;
        }
        let mut value = self.expression(node)?;
        if targets.len() > 1 {
            value = self.saved(value, &self.text(targets[0]), place);
        }
        targets.into_iter().try_for_each(|target| self.store(target, value.clone()))
    }

    /// Whether it is plainly an array that shares another's memory.
    fn is_view(&self, node: Node<'_>) -> bool {
        let attribute = node.child_by_field_name("function").unwrap_or(node).child_by_field_name("attribute");
        attribute.is_some_and(|name| super::library::gives_view(&self.text(name)))
            || node.kind() == "subscript" && node.fields("subscript").iter().any(|at| at.kind() == "slice")
    }

    /// All the values are computed before any is assigned.
    fn unpack(&mut self, targets: &[Node<'_>], source: Node<'_>) -> Result<()> {
        let place = self.place(source);
        let mut values = match (items(source), self.shape_of(source)?) {
            (Some(nodes), _) => self.expressions(&nodes)?,
            (_, Some((array, skipped))) => {
                (skipped..).take(targets.len()).map(|axis| Expression::Measure(array, Measure::Length(axis))).collect()
            }
            _ if source.kind() == "call" => self.results(source)?,
            _ => vec![self.expression(source)?],
        };
        if values.len() != targets.len() {
            let what = format!("unpacking `{}`", excerpt(&self.text(source)));
            values = vec![Opaque::value(what, "assign each item by itself", values, place); targets.len()];
        }
        let names: Option<Vec<_>> =
            targets.iter().map(|&to| self.variable(to).filter(|_| to.kind() == "identifier")).collect();
        let is_spoiled = |(at, value): (usize, &Expression)| {
            names.as_ref().is_none_or(|names| value.variables().iter().any(|own| names[..at].contains(own)))
        };
        if values.iter().enumerate().any(is_spoiled) {
            values =
                values.into_iter().zip(targets).map(|(value, &to)| self.saved(value, &self.text(to), place)).collect();
        }
        targets.iter().zip(values).try_for_each(|(&target, value)| self.store(target, value))
    }

    pub(super) fn store(&mut self, target: Node<'_>, value: Expression) -> Result<()> {
        let (target, place) = (bare(target), self.place(target));
        let what = format!("assigning to `{}`", excerpt(&self.text(target)));
        if target.kind() == "subscript"
            && let Some(element) = self.subscripted(target)?
        {
            self.emit(Statement::Store { element, value });
        } else if let Some(variable) = self.variable(target) {
            self.draft.function.variables[variable].may_be_row |= value.as_element().is_some();
            self.assign(variable, value, place);
            if target.kind() == "attribute" {
                self.emit(Statement::Evaluate(Opaque::value(what, "return the new value", Vec::new(), place)));
            }
        } else if let Some(targets) = items(target) {
            let item = Opaque::value(what, "assign each item by itself", vec![value], place);
            targets.into_iter().try_for_each(|target| self.deeper(place, |this| this.store(target, item.clone())))?;
        } else {
            self.emit(Statement::Evaluate(Opaque::effect(what, PLAIN_DATA, vec![value], place)));
        }
        Ok(())
    }

    fn branch(&mut self, node: Node<'_>, alternatives: &[Node<'_>]) -> Result<()> {
        let (condition, place) = (self.expression(node.field("condition"))?, self.place(node));
        let then = self.nested(node.field("consequence"))?;
        let (otherwise, ()) = self.collect(|this| match alternatives {
            [] => Ok(()),
            [last] if last.kind() == "else_clause" => this.statements(last.field("body")),
            [next, rest @ ..] => this.deeper(place, |this| this.branch(*next, rest)),
        })?;
        self.emit(Statement::If { condition, then, otherwise, place });
        Ok(())
    }

    fn leave(&mut self, value: Option<Node<'_>>, place: Place) -> Result<()> {
        let value = value.map(bare).filter(|value| value.kind() != "none");
        let nodes = value.map(|value| items(value).unwrap_or(vec![value])).unwrap_or_default();
        if self.frame.leaving.is_none() && nodes.iter().any(|&node| sliced(node).is_some()) {
            let mut parts = nodes.iter().map(|&node| self.result(node)).collect::<Result<Vec<_>>>()?;
            let returned = if value.and_then(items).is_some() { Returned::Tuple(parts) } else { parts.remove(0) };
            let label = self.draft.function.add_exit(Exit::Return(returned));
            self.emit(Statement::Exit { label, place });
            return Ok(());
        }
        let (values, is_tuple) = match (value, value.and_then(items)) {
            (_, Some(nodes)) => (self.expressions(&nodes)?, true),
            (Some(call), _) if call.kind() == "call" => (self.results(call)?, false),
            _ => (self.expressions(value.as_slice())?, false),
        };
        let (label, mut results) = self.frame.leaving.clone().unzip();
        let results = results.get_or_insert_default();
        for value in values.iter().skip(results.len()) {
            // The function ends here, so its own variables can stand for its results.
            let own = value.as_variable().filter(|_| label.is_none());
            results.push(own.unwrap_or_else(|| self.draft.function.temporary("the result")));
        }
        let returned = match results[..] {
            [] if !is_tuple => Returned::Nothing,
            [only] if !is_tuple => Returned::Variable(only),
            _ => Returned::Tuple(results.iter().copied().map(Returned::Variable).collect()),
        };
        results
            .iter()
            .zip(values)
            .filter(|(result, value)| value.as_variable() != Some(**result))
            .for_each(|(&result, value)| self.assign(result, value, place));
        self.frame.leaving = label.map(|label| (label, results.clone()));
        let label = label.unwrap_or_else(|| self.draft.function.add_exit(Exit::Return(returned)));
        self.emit(Statement::Exit { label, place });
        Ok(())
    }

    /// One of the function's own results, which may be a slice.
    fn result(&mut self, node: Node<'_>) -> Result<Returned> {
        let named = |this: &mut Self, node: Option<Node<'_>>, default: i64| {
            let value = node.map_or(Ok(Expression::Integer(default)), |node| this.expression(node))?;
            Result::Ok(value.as_variable().unwrap_or_else(|| {
                let variable = this.draft.function.temporary("the result");
                this.assign(variable, value, node.map(|node| this.place(node)).unwrap_or_default());
                variable
            }))
        };
        Ok(match sliced(node).and_then(|(whole, bounds)| Some((self.array(whole)?, bounds))) {
            Some((array, [start, end])) => {
                Returned::Slice([array, named(self, start, 0)?, named(self, end, i64::MAX)?])
            }
            None => Returned::Variable(named(self, Some(node), 0)?),
        })
    }
}

/// The parts of `whole[start:end]`.
fn sliced(node: Node<'_>) -> Option<(Node<'_>, [Option<Node<'_>>; 2])> {
    let node = Some(bare(node)).filter(|node| node.kind() == "subscript")?;
    let [slice] = node.fields("subscript")[..] else { return None };
    let colons: Vec<_> = slice.children(&mut slice.walk()).filter(|part| part.kind() == ":").collect();
    let ("slice", [colon]) = (slice.kind(), &colons[..]) else { return None };
    Some((node.field("value"), [colon.prev_named_sibling(), colon.next_named_sibling()]))
}

/// Whether it is a list or a tuple, perhaps repeated, whose items may be arrays that overlap.
fn holds_arrays(node: Node<'_>) -> bool {
    let sides = if node.kind() == "binary_operator" { node.parts() } else { vec![node] };
    let is_sequence = |side: &Node<'_>| matches!(side.kind(), "list" | "tuple" | "expression_list");
    let mut items = sides.into_iter().filter(is_sequence).flat_map(Parts::parts);
    items.any(|item| {
        matches!(item.kind(), "identifier" | "attribute" | "subscript" | "list" | "call" | "binary_operator")
    })
}
