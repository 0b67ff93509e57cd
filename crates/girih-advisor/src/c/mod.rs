//! The front end for C.
//!
//! A pointer is an array variable, with a number beside it if the function moves it. A field is a subscript that is written
//! out. A scalar whose address is kept is an array of one element.

mod calls;
mod expressions;
mod places;
mod preprocess;
mod statements;
mod types;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use girih_tile::{Error, Result};
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use self::preprocess::{Expanded, expand};
use self::types::{Declared, Type, Types};
use crate::model::{Builder, Draft, Exit, Expression, Function, Label, Language, Origin, Place, Variable, VariableId};
use crate::syntax::{Parts, bare, descend, first_error, parse};

/// Each function that the file itself defines.
pub fn functions(path: &Path, text: &str, folders: &[PathBuf], macros: &[String]) -> Result<Vec<Function>> {
    let expanded = expand(path, text, folders, macros)?;
    let tree = parse(&expanded.text, tree_sitter_c::LANGUAGE.into())?;
    let (types, name) = (Types::new(tree.root_node(), &expanded.text), path.display().to_string());
    let mut file =
        File { name, expanded: &expanded, types, globals: FxHashMap::default(), definitions: FxHashMap::default() };
    let origin = |row: usize| expanded.origins.get(row).or(expanded.origins.last()).copied().unwrap_or((true, 1));
    let mut own = Vec::new();
    for node in tree.root_node().children(&mut tree.walk()) {
        let is_own = origin(node.start_position().row).0 || origin(node.end_position().row).0;
        match (first_error(node, &expanded.text), node.kind()) {
            (Some((flaw, message)), _) if is_own => {
                return Err(Error::format(path, format!("line {}: {message}", origin(flaw.start_position().row).1)));
            }
            (None, "declaration") => file.types.declared(node).into_iter().for_each(|global| file.add_global(global)),
            (None, "function_definition") => {
                file.definitions.insert(file.name_of(&file.types.declared(node)[0]), node);
                own.extend(is_own.then_some(node));
            }
            _ => {}
        }
    }
    own.into_iter().map(|node| translate(&file, node)).collect()
}

struct File<'a> {
    name: String,
    expanded: &'a Expanded,
    types: Types<'a>,
    globals: FxHashMap<&'a str, Type>,
    definitions: FxHashMap<&'a str, Node<'a>>,
}

impl<'a> File<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        &self.expanded.text[node.byte_range()]
    }

    fn name_of(&self, declared: &Declared<'_>) -> &'a str {
        declared.name.map_or("", |name| self.text(name))
    }

    fn add_global(&mut self, declared: Declared<'a>) {
        self.globals.insert(self.name_of(&declared), declared.ty);
    }
}

fn translate<'a>(file: &'a File<'a>, definition: Node<'a>) -> Result<Function> {
    let draft = Draft::new(file.name_of(&file.types.declared(definition)[0]), Language::C, &file.name);
    let (globals, callers, frame) = Default::default();
    let mut translator = Translator { file, draft, globals, callers, frame };
    translator.frame = translator.frame_of(definition);
    for parameter in translator.parameters(definition) {
        let binding = translator.declare(&parameter, Origin::Parameter);
        binding
            .offset
            .into_iter()
            .for_each(|offset| translator.assign(offset, Expression::Integer(0), Place::default()));
    }
    translator.body(definition)?;
    Ok(translator.draft.finish())
}

/// What a name means.
#[derive(Clone)]
struct Binding {
    variable: VariableId,
    ty: Type,
    /// For a pointer that moves, how far it is along its array.
    offset: Option<VariableId>,
}

/// One function's names.
#[derive(Default)]
struct Frame<'a> {
    scopes: Vec<FxHashMap<&'a str, Binding>>,
    assigned: BTreeSet<&'a str>,
    /// The names whose address is taken, other than for a call, and those of structures.
    addressed: BTreeSet<&'a str>,
    /// A `goto` can make a loop of anything.
    jump: Option<Node<'a>>,
    leaving: Label,
    result: VariableId,
}

struct Translator<'a> {
    file: &'a File<'a>,
    draft: Draft,
    globals: FxHashMap<&'a str, Binding>,
    /// The functions whose calls are being written out.
    callers: Vec<Node<'a>>,
    frame: Frame<'a>,
}

impl Builder for Translator<'_> {
    fn draft(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl<'a> Translator<'a> {
    fn place(&self, node: Node<'_>) -> Place {
        let line = self.file.expanded.origins.get(node.start_position().row).map_or(0, |origin| origin.1);
        Place { file: 0, line, column: node.start_position().column }
    }

    fn frame_of(&mut self, definition: Node<'a>) -> Frame<'a> {
        let (leaving, result) =
            (self.draft.function.add_exit(Exit::Scope("return")), self.draft.function.temporary("the result"));
        self.draft.function.variables[result].outlives = self.callers.is_empty();
        let mut frame = Frame { scopes: vec![FxHashMap::default()], leaving, result, ..Frame::default() };
        descend(definition, |node| {
            let name = |field| self.file.text(bare(node.field(field)));
            match node.kind() {
                "assignment_expression" => _ = frame.assigned.insert(name("left")),
                "update_expression" => _ = frame.assigned.insert(name("argument")),
                "pointer_expression" if node.field("operator").kind() == "&" => {
                    let is_passed = node.parent().is_some_and(|parent| parent.kind() == "argument_list");
                    if is_passed { &mut frame.assigned } else { &mut frame.addressed }.insert(name("argument"));
                }
                "field_expression" if node.field("operator").kind() == "." => {
                    _ = frame.addressed.insert(name("argument"))
                }
                "goto_statement" => frame.jump = frame.jump.or(Some(node)),
                _ => {}
            }
            true
        });
        frame
    }

    fn parameters(&self, definition: Node<'a>) -> Vec<Declared<'a>> {
        let list = self.file.types.declared(definition)[0].parameters.map(Parts::parts).unwrap_or_default();
        let decayed = |declared: Declared<'a>| match declared.ty {
            Type::Array(item) => Declared { ty: Type::Pointer(item), ..declared },
            _ => declared,
        };
        list.into_iter()
            .flat_map(|node| self.file.types.declared(node))
            .filter(|own| own.name.is_some())
            .map(decayed)
            .collect()
    }

    fn binding(&mut self, name: &str, ty: Type, origin: Origin, is_restricted: bool) -> Binding {
        let is_pointer = matches!(ty, Type::Pointer(_));
        let moves = is_pointer && (origin == Origin::Local || self.frame.assigned.contains(name));
        let variable = self.draft.function.add_variable(Variable {
            name: name.into(),
            is_array: ty.bytes().is_none() && ty != Type::Other || self.frame.addressed.contains(name),
            is_integer: matches!(ty.innermost(), Type::Integer(_)),
            bytes: ty.innermost().bytes(),
            is_exclusive: is_restricted || !is_pointer,
            is_in_source: self.callers.is_empty(),
            outlives: matches!(origin, Origin::Outer(_)),
            origin,
            ..Variable::default()
        });
        let offset = moves.then(|| {
            self.draft.function.add_variable(Variable { name: name.into(), is_integer: true, ..Variable::default() })
        });
        Binding { variable, ty, offset }
    }

    fn declare(&mut self, declared: &Declared<'a>, origin: Origin) -> Binding {
        let name = self.file.name_of(declared);
        let binding = self.binding(name, declared.ty.clone(), origin, declared.is_restricted);
        self.frame.scopes.last_mut().expect("a function has a scope").insert(name, binding.clone());
        binding
    }

    fn is_local(&self, name: &str) -> bool {
        self.frame.scopes.iter().any(|scope| scope.contains_key(name))
    }

    fn look_up(&mut self, name: &'a str) -> Binding {
        if let Some(binding) = self.frame.scopes.iter().rev().chain([&self.globals]).find_map(|scope| scope.get(name)) {
            return binding.clone();
        }
        let binding =
            self.binding(name, self.file.globals.get(name).cloned().unwrap_or_default(), Origin::Outer(0), false);
        self.globals.insert(name, binding.clone());
        binding
    }
}
