//! What can be assigned to, and pointers to it.

use girih_tile::Result;
use tree_sitter::Node;

use super::types::Type;
use super::{Binding, Translator};
use crate::model::{Builder, Expression, Opaque, Operator, Place, Statement, VariableId};
use crate::syntax::{Parts, bare, excerpt};

#[derive(Clone)]
pub(super) enum Value {
    Number(Expression, Type),
    /// The subscripts of the first item that it points to, and that item's type.
    Pointer(VariableId, Vec<Expression>, Type),
}

pub(super) enum Location {
    Variable(Binding),
    /// With whether the subscripts have reached a union, within which nothing is told apart.
    Memory {
        array: VariableId,
        index: Vec<Expression>,
        ty: Type,
        is_blurred: bool,
    },
}

impl Value {
    pub fn moved(self, operator: Operator, distance: Expression) -> Self {
        let Self::Pointer(array, mut index, ty) = self else { return self };
        if let Some(last) = index.pop() {
            index.push(if operator == Operator::Add { last.plus(distance) } else { operator.of([last, distance]) });
        }
        Self::Pointer(array, index, ty)
    }

    /// A pointer's own value is not modelled.
    pub fn number(self, place: Place) -> Expression {
        match self {
            Self::Number(value, _) => value,
            Self::Pointer(array, index, _) => {
                let parts =
                    index.into_iter().chain([Expression::Measure(array, crate::model::Measure::Rank)]).collect();
                Opaque::value("a pointer", "", parts, place)
            }
        }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn location(&mut self, node: Node<'a>) -> Result<Location> {
        self.deeper(self.place(node), |this| this.locate(bare(node)))
    }

    fn locate(&mut self, node: Node<'a>) -> Result<Location> {
        let place = self.place(node);
        let pointer = match node.kind() {
            "identifier" => {
                let binding = self.look_up(self.file.text(node));
                if !self.draft.function.is_array(binding.variable) || binding.ty.item().is_some() {
                    return Ok(Location::Variable(binding));
                }
                Value::Pointer(binding.variable, vec![Expression::Integer(0)], binding.ty)
            }
            "subscript_expression" => {
                let base = self.pointer(node.field("argument"))?;
                base.moved(Operator::Add, self.value(node.field("index"))?.number(place))
            }
            "pointer_expression" => self.pointer(node.field("argument"))?,
            "field_expression" => return self.member(node),
            _ => self.pointer(node)?,
        };
        Ok(self.target(pointer, node))
    }

    fn target(&mut self, pointer: Value, node: Node<'a>) -> Location {
        let Value::Pointer(array, index, ty) = self.as_pointer(pointer, node) else { unreachable!("it was made one") };
        Location::Memory { array, is_blurred: index.is_empty(), index, ty }
    }

    fn member(&mut self, node: Node<'a>) -> Result<Location> {
        let owner = node.field("argument");
        let whole = match node.field("operator").kind() {
            "->" => self.pointer(owner)?,
            _ => self.location(owner).map(|location| self.address(location))?,
        };
        let Location::Memory { array, mut index, is_blurred, .. } = self.target(whole, owner) else { unreachable!() };
        let field = self.file.types.fields.get(self.file.text(node.field("field"))).cloned();
        let (number, ty) = field.unwrap_or((None, Type::Other));
        let number = number.filter(|_| !is_blurred);
        index.extend(number.map(Expression::Integer));
        Ok(Location::Memory { array, index, ty, is_blurred: number.is_none() })
    }

    fn pointer(&mut self, node: Node<'a>) -> Result<Value> {
        self.value(node).map(|value| self.as_pointer(value, node))
    }

    /// A value of unknown type that is used as a pointer.
    fn as_pointer(&mut self, value: Value, node: Node<'a>) -> Value {
        let first = Expression::Integer(0);
        match value {
            Value::Number(Expression::Variable(array), Type::Other) => Value::Pointer(array, vec![first], Type::Other),
            Value::Number(Expression::Element(element), Type::Other) => {
                self.draft.function.variables[element.array].is_indirect = true;
                Value::Pointer(element.array, [element.index, vec![first]].concat(), Type::Other)
            }
            Value::Number(value, ty) => {
                let array = self.draft.function.temporary(&excerpt(self.file.text(node)));
                self.draft.function.variables[array].is_array = true;
                self.assign(array, value, self.place(node));
                Value::Pointer(array, vec![first], ty.item().cloned().unwrap_or_default())
            }
            pointer => pointer,
        }
    }

    pub(super) fn address(&mut self, location: Location) -> Value {
        match location {
            Location::Variable(Binding { variable, ty, .. }) => {
                self.draft.function.variables[variable].is_array |= ty == Type::Other;
                Value::Pointer(variable, vec![Expression::Integer(0)], ty)
            }
            Location::Memory { array, is_blurred: true, ty, .. } => Value::Pointer(array, Vec::new(), ty),
            Location::Memory { array, index, ty, .. } => Value::Pointer(array, index, ty),
        }
    }

    pub(super) fn load(&mut self, location: &Location, node: Node<'a>) -> Value {
        match location {
            Location::Variable(Binding { variable, ty, offset }) => match ty.item() {
                Some(item) => Value::Pointer(
                    *variable,
                    vec![offset.map_or(Expression::Integer(0), Expression::Variable)],
                    item.clone(),
                ),
                None => Value::Number(Expression::Variable(*variable), ty.clone()),
            },
            Location::Memory { array, index, ty, is_blurred } => match ty.item() {
                Some(item) if *is_blurred => Value::Pointer(*array, Vec::new(), item.clone()),
                Some(item) => {
                    self.draft.function.variables[*array].is_indirect |= matches!(ty, Type::Pointer(_));
                    Value::Pointer(*array, [&index[..], &[Expression::Integer(0)]].concat(), item.clone())
                }
                None => {
                    let element = self.element(*array, index.clone(), self.file.text(node), self.place(node));
                    Value::Number(element.into(), ty.clone())
                }
            },
        }
    }

    pub(super) fn store(&mut self, location: &Location, value: Value, node: Node<'a>) {
        let place = self.place(node);
        match (location, value) {
            (
                Location::Variable(Binding { variable, offset: Some(offset), ty }),
                Value::Pointer(array, mut index, item),
            ) if ty.item() == Some(&item) && stays_in_its_row(&index) => {
                let distance = index.pop().expect("it has a subscript");
                // The subscripts may use the offset that is about to change.
                if !index.is_empty() {
                    let row =
                        self.element(array, index, self.draft.function.variables[array].name.clone().as_str(), place);
                    self.assign(*variable, row.into(), place);
                } else if array != *variable {
                    self.assign(*variable, Expression::Variable(array), place);
                }
                self.assign(*offset, distance, place);
            }
            (Location::Variable(Binding { variable, offset, ty }), value) => {
                let value = match value {
                    Value::Pointer(array, index, _) => {
                        let parts = index.into_iter().chain([Expression::Variable(array)]).collect();
                        Opaque::value("a pointer", "", parts, place)
                    }
                    Value::Number(value, own) => super::expressions::converted(value, &own, ty),
                };
                self.assign(*variable, value, place);
                offset.iter().for_each(|&offset| self.assign(offset, Expression::Integer(0), place));
            }
            (Location::Memory { array, index, ty, .. }, value) => {
                let value = match value {
                    Value::Number(value, own) => super::expressions::converted(value, &own, ty),
                    pointer => pointer.number(place),
                };
                let element = self.element(*array, index.clone(), self.file.text(node), place);
                self.emit(Statement::Store { element, value });
            }
        }
    }
}

/// A pointer to the very first element of a matrix is often walked through all its rows.
fn stays_in_its_row(index: &[Expression]) -> bool {
    index.len() == 1 || index.iter().any(|at| at.as_integer() != Some(0))
}
