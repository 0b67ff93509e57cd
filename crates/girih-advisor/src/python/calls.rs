//! Calls: of the libraries, and of functions whose source is at hand, which are written out in place.

use girih_tile::{DType, Result};
use tree_sitter::Node;

use super::expressions::{PLAIN_DATA, bare, items};
use super::{Definition, Frame, Meaning, Translator, library, with_syntax};
use crate::model::{Allocation, Builder, ElementType, Exit, Expression, Measure, Opaque, Operator, Statement};
use crate::syntax::{Parts, descend, excerpt};

const KNOWN_CALLS: &str = "call only `math`, NumPy's functions of single numbers, and plain Python functions";
/// Calls that are written out can double at each level.
const MOST_VARIABLES: usize = 5000;

pub(super) struct Parameter<'a> {
    pub name: String,
    default: Option<Node<'a>>,
    is_variadic: bool,
}

/// What stands between a call's brackets.
pub(super) struct Arguments<'a> {
    pub positional: Vec<Node<'a>>,
    pub named: Vec<(String, Node<'a>)>,
}

impl<'a> Arguments<'a> {
    /// The argument at this position, or with this name.
    pub fn get(&self, position: usize, name: &str) -> Option<Node<'a>> {
        self.positional.get(position).or(self.named.iter().find(|(own, _)| own == name).map(|(_, node)| node)).copied()
    }

    /// Whether all have a place among these parameters.
    fn fit(&self, names: &[&str]) -> bool {
        names
            .get(self.positional.len()..)
            .is_some_and(|rest| self.named.iter().all(|(name, _)| rest.contains(&&**name)))
    }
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

    /// `None` if it is no call, or if it spreads a sequence.
    pub(super) fn arguments<'a>(&self, call: Node<'a>) -> Option<Arguments<'a>> {
        let list = call.child_by_field_name("arguments").filter(|list| list.kind() == "argument_list")?;
        let (named, positional): (Vec<_>, Vec<_>) =
            list.parts().into_iter().partition(|node| node.kind() == "keyword_argument");
        let named = named.into_iter().map(|node| (self.text(node.field("name")), node.field("value"))).collect();
        Some(Arguments { positional, named })
            .filter(|own| !own.positional.iter().any(|node| node.kind().contains("splat")))
    }

    /// For a call of a library: the function's full name, and the arguments.
    pub(super) fn library_call<'a>(&mut self, node: Node<'a>) -> Result<Option<(String, Arguments<'a>)>> {
        let Some(arguments) = self.arguments(bare(node)) else { return Ok(None) };
        let Meaning::Library(name) = self.meaning(bare(node).field("function"))? else { return Ok(None) };
        Ok(Some((name, arguments)))
    }

    pub(super) fn call(&mut self, node: Node<'_>) -> Result<Expression> {
        Ok(match <[_; 1]>::try_from(self.results(node)?) {
            Ok([result]) => result,
            Err(results) => {
                let what = format!("`{}`, which gives {} values,", excerpt(&self.text(node)), results.len());
                Opaque::value(what, "give each value a name of its own", results, self.place(node))
            }
        })
    }

    /// What a call gives: nothing, a value, or the items of a tuple.
    pub(super) fn results(&mut self, node: Node<'_>) -> Result<Vec<Expression>> {
        let Some(arguments) = self.arguments(node) else {
            return Ok(vec![self.unknown(node, "the call", KNOWN_CALLS)]);
        };
        if let Some(allocation) = self.allocation(node)? {
            let (array, place) = (self.function.temporary(&excerpt(&self.text(node))), self.place(node));
            self.function.variables[array].is_array = true;
            self.emit(Statement::Allocate { array, allocation, place });
            return Ok(vec![Expression::Variable(array)]);
        }
        let meaning = self.meaning(node.field("function"))?;
        let known = match &meaning {
            Meaning::Library(name) if arguments.named.is_empty() => self.library(name, &arguments.positional)?,
            Meaning::Function(number, definition) => self.inline(*number, definition, &arguments, node)?,
            _ => None,
        };
        known.map_or_else(|| self.foreign(node, &meaning, &arguments).map(|value| vec![value]), Ok)
    }

    fn library(&mut self, name: &str, nodes: &[Node<'_>]) -> Result<Option<Vec<Expression>>> {
        let value = match (name, nodes) {
            ("builtins.len", &[rows]) => {
                self.rows_of(rows)?.map(|(array, axis)| Expression::Measure(array, Measure::Length(axis)))
            }
            ("builtins.float", &[text]) if text.kind() == "string" => {
                self.text(text).trim_matches(['"', '\'']).parse().ok().map(Expression::Float)
            }
            ("builtins.min" | "builtins.max", [_, _, ..]) => {
                let operator = if name == "builtins.min" { Operator::Least } else { Operator::Greatest };
                self.expressions(nodes)?.into_iter().reduce(|best, next| operator.of([best, next]))
            }
            ("math.hypot", [_, _, _, ..]) => {
                self.expressions(nodes)?.into_iter().reduce(|all, next| Operator::Math("hypot").of([all, next]))
            }
            ("numpy.clip", [_, _, _]) => {
                let (mut operands, names) = (self.expressions(nodes)?.into_iter(), ["maximum", "minimum"]);
                let first = operands.next();
                first.map(|first| {
                    operands.zip(names).fold(first, |value, (bound, name)| Operator::NumPy(name).of([value, bound]))
                })
            }
            ("builtins.divmod", [_, _]) => {
                let operands = self.expressions(nodes)?;
                let both = [Operator::FloorDivide, Operator::Remainder];
                return Ok(Some(both.map(|operator| Expression::Apply(operator, operands.clone())).into()));
            }
            _ => match library::operator(name, nodes.len()) {
                Some(operator) => Some(Expression::Apply(operator, self.expressions(nodes)?)),
                None => None,
            },
        };
        Ok(value.map(|value| vec![value]))
    }

    /// A call that is not modelled.
    fn foreign(&mut self, node: Node<'_>, meaning: &Meaning, arguments: &Arguments<'_>) -> Result<Expression> {
        let (callee, place) = (node.field("function"), self.place(node));
        let mut nodes: Vec<_> =
            arguments.positional.iter().chain(arguments.named.iter().map(|(_, node)| node)).copied().collect();
        let (name, is_harmless) = match (meaning, callee.child_by_field_name("attribute")) {
            (Meaning::Library(name), _) => {
                (name.clone(), library::is_harmless(name) || library::is_known(name) && !name.starts_with("numpy"))
            }
            (Meaning::Value, Some(method)) => {
                // A queue's `get` takes no key, and takes an item away.
                let (name, has_key) = (self.text(method), !arguments.positional.is_empty());
                let is_harmless = library::is_harmless(&name) && (name != "get" || has_key);
                nodes.push(callee.field("object"));
                (name, is_harmless)
            }
            _ => Default::default(),
        };
        let (mut what, parts) = (format!("the call of `{}`", excerpt(&self.text(callee))), self.expressions(&nodes)?);
        let takes_arrays = library::takes_arrays(&name);
        for variable in parts.iter().filter_map(Expression::as_variable).filter(|_| takes_arrays) {
            self.function.variables[variable].is_array |= self.function.variables[variable].may_be_row;
        }
        let has_output = arguments.get(usize::MAX, "out").is_some()
            || takes_arrays && nodes.len() - arguments.named.len() > 2 && !name.starts_with("builtins.");
        let instead = match meaning {
            Meaning::Function(number, _) if self.callers.contains(number) || *number == self.frame.number => {
                what = format!("the recursive call of `{}`", self.text(callee));
                "write a `while` loop"
            }
            Meaning::Function(..) => "pass each parameter once, by position or by name, and take no `*args`",
            Meaning::Library(name) if name == "builtins.print" => {
                "return the values, and print them outside the function"
            }
            Meaning::Library(name) if name.contains("random") => {
                "draw the numbers beforehand, and pass them as an array"
            }
            Meaning::Library(name) if name.starts_with("math.") => {
                "compute it beforehand, and pass the values as an array"
            }
            Meaning::Library(name) if name == "builtins.round" => "scale the number, as in `round(x * 100) / 100`",
            Meaning::Library(name) if name == "builtins.complex" => "keep the real and the imaginary part apart",
            Meaning::Library(name) if name.ends_with("_like") => {
                "give the lengths, as in `np.zeros(a.shape[1], a.dtype)`"
            }
            _ if is_harmless => "write it as a loop over the elements, or compute it outside the function",
            _ => KNOWN_CALLS,
        };
        Ok(match is_harmless && !has_output {
            true => Opaque::value(what, instead, parts, place),
            false => Opaque::effect(what, instead, parts, place),
        })
    }

    /// The new array that a call makes, if it does.
    pub(super) fn allocation(&mut self, node: Node<'_>) -> Result<Option<Allocation>> {
        let (node, copy) = (bare(node), |array| {
            let whole = Expression::Variable(array);
            Allocation { shape: vec![whole.clone()], is_like: true, dtype: ElementType::As(array), contents: whole }
        });
        let Some((name, arguments)) = self.library_call(node)? else {
            let method = node.child_by_field_name("function").filter(|callee| callee.kind() == "attribute");
            let is_bare = self.arguments(node).is_some_and(|arguments| arguments.fit(&[]));
            let method = method.filter(|method| is_bare && self.text(method.field("attribute")) == "copy");
            return Ok(method.and_then(|method| self.array(method.field("object"))).map(copy));
        };
        let (Some(name), Some(first)) = (name.strip_prefix("numpy."), arguments.get(0, "shape")) else {
            return Ok(None);
        };
        let (kind, is_like) = name.strip_suffix("_like").map_or((name, false), |kind| (kind, true));
        let parameters: &[&str] = if kind == "full" { &["shape", "fill_value", "dtype"] } else { &["shape", "dtype"] };
        let contents = match (kind, arguments.get(1, "fill_value")) {
            ("copy", None) if arguments.named.is_empty() => return Ok(self.array(first).map(copy)),
            _ if !arguments.fit(parameters) => return Ok(None),
            ("zeros" | "empty", _) => Expression::Float(0.0),
            ("ones", _) => Expression::Float(1.0),
            ("full", Some(value)) => self.expression(value)?,
            _ => return Ok(None),
        };
        let like =
            if is_like { self.array(first) } else { self.shape_of(first)?.filter(|own| own.1 == 0).map(|own| own.0) };
        let shape = match like {
            Some(array) => vec![Expression::Variable(array)],
            None if is_like => return Ok(None),
            None => self.expressions(
                &items(first).or((first.kind() == "list").then(|| first.parts())).unwrap_or(vec![first]),
            )?,
        };
        let dtype = match arguments.get(parameters.len() - 1, "dtype") {
            Some(dtype) => self.element_type(dtype)?,
            None => Some(like.filter(|_| is_like).map_or(ElementType::OfContents, ElementType::As)),
        };
        Ok(dtype.map(|dtype| Allocation { shape, is_like: like.is_some(), dtype, contents }))
    }

    fn element_type(&mut self, node: Node<'_>) -> Result<Option<ElementType>> {
        Ok(match (self.meaning(node)?, node.child_by_field_name("attribute")) {
            (Meaning::Library(name), _) => library::dtype(&name).map(ElementType::Named),
            (_, Some(attribute)) if self.text(attribute) == "dtype" => {
                self.array(node.field("object")).map(ElementType::As)
            }
            _ if node.kind() == "string" => {
                DType::from_name(self.text(node).trim_matches(['"', '\''])).map(ElementType::Named)
            }
            _ => None,
        })
    }

    /// Writes out a function's body for one call. `None` if that cannot be done.
    fn inline(
        &mut self,
        number: usize,
        definition: &Definition,
        arguments: &Arguments<'_>,
        call: Node<'_>,
    ) -> Result<Option<Vec<Expression>>> {
        if self.callers.contains(&number) || number == self.frame.number {
            return Ok(None);
        }
        if self.function.variables.len() > MOST_VARIABLES {
            return Ok(Some(vec![self.unknown(call, "so many calls within calls, such as", PLAIN_DATA)]));
        }
        let nodes: Vec<_> =
            arguments.positional.iter().chain(arguments.named.iter().map(|(_, node)| node)).copied().collect();
        let (values, place) = (self.expressions(&nodes)?, self.place(call));
        with_syntax(definition, |node, source| {
            self.function.files.push(source.file.clone());
            let frame = Frame::new(number, self.function.files.len() - 1, source, node.field("body"));
            let (caller, loops) = (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.loops));
            self.callers.push(caller.number);
            let results = self.called(node, arguments, values, place);
            self.callers.pop();
            (self.frame, self.loops) = (caller, loops);
            results
        })
    }

    fn called(
        &mut self,
        definition: Node<'_>,
        arguments: &Arguments<'_>,
        values: Vec<Expression>,
        place: crate::model::Place,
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
                let variable = self.function.temporary(name);
                self.assign(variable, value, place);
                variable
            });
            self.frame.names.insert(name.into(), variable);
        }
        let label = self.function.add_exit(Exit::Scope("return"));
        self.frame.leaving = Some((label, Vec::new()));
        let (body, ()) = self.collect(|this| this.statements(definition.field("body")))?;
        self.scope(label, body);
        Ok(self.frame.leaving.take().map(|(_, results)| results.into_iter().map(Expression::Variable).collect()))
    }
}
