//! Branches and loops.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::failures::Holder;
use super::{Kind, Node, Scope, Term, Type};

type Arm<'a, E> = &'a mut dyn FnMut(bool, &[Term]) -> Result<Vec<Term>, E>;
type Step<'a, E> = &'a mut dyn FnMut(&[Term]) -> Result<Vec<Term>, E>;

/// What `arm` gives for the value of a bool. It is traced for both values, and only what it builds from the copies of
/// `inputs` that it is given waits for the condition. Both arms must give the same types, with lengths from outside.
pub fn branch<E: From<Error>>(condition: &Term, inputs: &[Term], arm: Arm<'_, E>) -> Result<Vec<Term>, E> {
    let mut trace = |holds: bool| {
        let scope = Scope::new();
        let gated = inputs.iter().map(|input| scope.bind(Kind::Gate, vec![input.clone()], input.ty().clone()));
        arm(holds, &gated.collect::<Vec<_>>()).map(|results| (scope, results))
    };
    let ((first, then), (second, otherwise)) = (trace(true)?, trace(false)?);
    let types: Vec<_> = then.iter().map(|result| result.ty().clone()).collect();
    if !types.iter().eq(otherwise.iter().map(Term::ty)) {
        return Err(Error::Internal("the arms of a branch give different types".into()).into());
    }
    Ok(Term::several(Kind::If([first, second]), [vec![condition.clone()], then, otherwise].concat(), types))
}

/// Applies `step`, which keeps its types, for as long as `condition` gives a true bool. That is traced twice.
pub fn repeat<E>(
    initial: &[Term],
    condition: &mut dyn FnMut(&[Term]) -> Result<Term, E>,
    step: Step<'_, E>,
) -> Result<Vec<Term>, E> {
    let starts = condition(initial)?;
    let (scope, types) = (Scope::new(), initial.iter().map(|term| term.ty().clone()));
    let state: Vec<_> = types.clone().enumerate().map(|(position, ty)| scope.parameter(position, ty)).collect();
    let next = step(&state)?;
    let continues = condition(&next)?;
    let operands = [starts.clone()].into_iter().chain(initial.iter().cloned()).chain([continues]).chain(next).collect();
    let node = Node::new(Kind::While(scope), operands, types.collect());
    Ok(Holder::new(node, Some(scope), None).results(|| (starts, initial.to_vec())))
}

/// Opens a body that one kernel runs on one thread. Gives a true bool, on which all that is part of the kernel must depend,
/// and what closes the body around its results. An array that a loop there carries must start as a canvas, and is changed
/// in place.
pub fn serially(is_long: bool) -> (Term, impl Fn(Vec<Term>) -> Vec<Term>) {
    let body = Scope::new();
    let close = move |results: Vec<Term>| {
        let types: Vec<_> = results.iter().map(|result| result.ty().clone()).collect();
        Term::several(Kind::Whole { body, is_long }, results, types)
    };
    (body.parameter(0, Type::scalar(DType::I64)).binary(BinaryOp::Less, &Term::one(DType::I64)), close)
}
