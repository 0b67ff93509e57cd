//! Calls of functions whose source is at hand, which are written out in place.

use girih_tile::Result;
use tree_sitter::Node;

use super::calls::Arguments;
use super::expressions::PLAIN_DATA;
use super::{Definition, Frame, Translator, with_syntax};
use crate::model::{Builder, Exit, Expression, MOST_VARIABLES, Place};
use crate::syntax::{Parts, descend};

pub(super) struct Parameter<'a> {
    pub name: String,
    default: Option<Node<'a>>,
    is_variadic: bool,
}

impl Translator<'_> {
    pub(super) fn parameters<'a>(&self, list: Node<'a>) -> Vec<Parameter<'a>> {
        let parameter = |node: Node<'a>| {
            let mut name = None;
            descend(node, |part| {
                name = name.or((part.kind() == "identifier").then_some(part));
                name.is_none()
            });
            let (default, is_variadic) = (node.child_by_field_name("value"), self.text(node).starts_with('*'));
            Some(Parameter { name: self.text(name?), default, is_variadic })
        };
        list.parts().into_iter().filter_map(parameter).collect()
    }

    /// Writes out a function's body for one call. `None` if that cannot be done.
    pub(super) fn inline(
        &mut self,
        number: usize,
        definition: &Definition,
        arguments: &Arguments<'_>,
        call: Node<'_>,
    ) -> Result<Option<Vec<Expression>>> {
        if self.callers.contains(&number) || number == self.frame.number {
            return Ok(None);
        }
        if self.draft.function.variables.len() > MOST_VARIABLES {
            return Ok(Some(vec![self.unknown(call, "so many calls within calls, such as", PLAIN_DATA)]));
        }
        let (values, place) = (self.expressions(&arguments.nodes())?, self.place(call));
        with_syntax(definition, |node, source| {
            self.draft.function.files.push(source.file.clone());
            let frame = Frame::new(number, self.draft.function.files.len() - 1, source, node.field("body"));
            let (caller, loops) = (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.draft.loops));
            self.callers.push(caller.number);
            let results = self.called(node, arguments, values, place);
            self.callers.pop();
            (self.frame, self.draft.loops) = (caller, loops);
            results
        })
    }

    fn called(
        &mut self,
        definition: Node<'_>,
        arguments: &Arguments<'_>,
        values: Vec<Expression>,
        place: Place,
    ) -> Result<Option<Vec<Expression>>> {
        let parameters = self.parameters(definition.field("parameters"));
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        if parameters.iter().any(|parameter| parameter.is_variadic) || !arguments.fit(&names) {
            return Ok(None);
        }
        let (mut bound, count) = (Vec::new(), arguments.positional.len());
        for (position, Parameter { name, default, .. }) in parameters.iter().enumerate() {
            let named = arguments.named.iter().position(|(own, _)| own == name).map(|at| count + at);
            bound.push(match ((position < count).then_some(position).or(named), default) {
                (Some(at), _) => values[at].clone(),
                // It was computed when the function was defined, so only a written number is sure to be the same now.
                (None, &Some(default)) => match self.expression(default)? {
                    value if value.variables().is_empty() => value,
                    _ => self.unknown(default, "the default", "pass the argument"),
                },
                (None, None) => return Ok(None),
            });
        }
        for (name, value) in names.into_iter().zip(bound) {
            let variable = value.as_variable().filter(|_| !self.frame.locals.contains(name)).unwrap_or_else(|| {
                let variable = self.draft.function.temporary(name);
                self.assign(variable, value, place);
                variable
            });
            self.frame.names.insert(name.into(), variable);
        }
        let label = self.draft.function.add_exit(Exit::Scope("return"));
        self.frame.leaving = Some((label, Vec::new()));
        let (body, ()) = self.collect(|this| this.statements(definition.field("body")))?;
        self.scope(label, body);
        Ok(self.frame.leaving.take().map(|(_, results)| results.into_iter().map(Expression::Variable).collect()))
    }
}
