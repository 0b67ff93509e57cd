//! Calls: of the C library, and of functions whose source is at hand, which are written out in place.

use girih_tile::Result;
use tree_sitter::Node;

use super::Translator;
use super::places::{Location, Value};
use super::types::Type;
use crate::model::{Builder, Expression, MOST_VARIABLES, Opaque, Operator, Origin};
use crate::syntax::{Parts, bare, excerpt};

/// The functions of the C library that only compute. Each also has forms that end in `f` and `l`.
const PURE: &str = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh asinh \
                    acosh atanh hypot erf erfc tgamma fabs floor ceil trunc round rint lround nearbyint fmod remainder copysign \
                    fma fdim ldexp isnan isinf isinf_sign isfinite signbit inf huge_val nan expect popcount clz ctz \
                    creal cimag cabs carg conj cexp clog csqrt cpow";

impl<'a> Translator<'a> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Result<Value> {
        let (callee, nodes, place) =
            (self.file.text(bare(node.field("function"))), node.field("arguments").parts(), self.place(node));
        let is_address = |node: &&Node<'_>| node.kind() == "pointer_expression" && node.field("operator").kind() == "&";
        let changed: Vec<_> = nodes.iter().filter(is_address).map(|node| bare(node.field("argument"))).collect();
        let changed: Vec<_> = changed.into_iter().filter(|node| node.kind() == "identifier").collect();
        let values = nodes.iter().map(|&node| self.value(node)).collect::<Result<Vec<_>>>()?;
        if let Some(&definition) =
            self.file.definitions.get(callee).filter(|_| changed.is_empty() && !self.is_local(callee))
            && let Some(result) = self.inline(definition, &values, node)?
        {
            return Ok(result);
        }
        let is_own = self.file.definitions.contains_key(callee) || self.is_local(callee);
        let name = callee.trim_start_matches("__builtin_");
        let is_called =
            |own: &&str| name.strip_prefix(*own).is_some_and(|ending| matches!(ending, "" | "f" | "l" | "ll"));
        let (what, mut operands) = (format!("the call of `{}`", excerpt(callee)), Vec::new());
        for value in values {
            operands.extend(if let Value::Pointer(array, ..) = value {
                Some(Expression::Variable(array))
            } else {
                None
            });
            operands.push(value.number(place));
        }
        let operator = match ["fmin", "fmax", "abs", "labs", "llabs"].into_iter().find(is_called).filter(|_| !is_own) {
            Some("fmin") if operands.len() == 2 => Some((Operator::Least, Type::Float(8))),
            Some("fmax") if operands.len() == 2 => Some((Operator::Greatest, Type::Float(8))),
            Some(_) => Some((Operator::Math("abs"), Type::Integer(8))),
            None => PURE
                .split_whitespace()
                .find(is_called)
                .filter(|_| !is_own)
                .map(|name| (Operator::Math(name), Type::Float(8))),
        };
        if let Some((operator, ty)) = operator {
            return Ok(Value::Number(Expression::Apply(operator, operands), ty));
        }
        let result = self.saved(Opaque::effect(&what, "", operands, place), &what, place);
        for node in changed {
            if let location @ Location::Variable(_) = self.location(node)? {
                self.store(&location, Value::Number(Opaque::effect(&what, "", Vec::new(), place), Type::Other), node);
            }
        }
        Ok(Value::Number(Opaque::value(what, "", vec![result], place), Type::Other))
    }

    /// Writes out a function's body for one call. `None` if that cannot be done.
    fn inline(&mut self, definition: Node<'a>, values: &[Value], call: Node<'a>) -> Result<Option<Value>> {
        let (parameters, declared) = (self.parameters(definition), self.file.types.declared(definition).remove(0));
        let is_open = self.callers.contains(&definition) || self.file.name_of(&declared) == self.draft.function.name;
        // Outside all loops, a call's inside would tell little.
        let is_wanted = !(self.draft.loops.is_empty() && self.callers.is_empty())
            && self.draft.function.variables.len() < MOST_VARIABLES;
        if is_open || !is_wanted || parameters.len() != values.len() || declared.ty.item().is_some() {
            return Ok(None);
        }
        self.callers.push(definition);
        let frame = self.frame_of(definition);
        let (caller, loops) = (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.draft.loops));
        for (parameter, value) in parameters.iter().zip(values) {
            let binding = self.declare(parameter, Origin::Local);
            self.make_room(&binding, self.place(call));
            let location = self.location(parameter.name.unwrap_or(call))?;
            self.store(&location, value.clone(), call);
        }
        self.body(definition)?;
        self.callers.pop();
        self.draft.loops = loops;
        Ok(Some(Value::Number(Expression::Variable(std::mem::replace(&mut self.frame, caller).result), declared.ty)))
    }
}
