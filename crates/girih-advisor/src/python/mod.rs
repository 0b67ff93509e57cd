//! The front end for Python. It reads source and never runs it.

mod allocations;
mod calls;
mod checks;
mod expressions;
mod file;
mod inlining;
mod library;
mod loops;
mod statements;

use std::collections::BTreeSet;

use girih_tile::{Error, Result};
use rustc_hash::FxHashMap;
use tree_sitter::Node;

pub use self::file::functions;
use crate::model::{
    Builder, Draft, Exit, Expression, Function, Label, Language, Origin, Place, Returned, Statement, Variable,
    VariableId, walk,
};
use crate::syntax::{Parts, descend, parse};

/// The source of one function, which may be indented.
#[derive(Clone, Debug)]
pub struct Definition {
    /// From its first decorator on.
    pub text: String,
    /// For messages.
    pub file: String,
    /// The line of its file on which the text starts.
    pub first_line: usize,
}

/// What a name from around a function stands for.
#[derive(Clone, Debug)]
pub enum Meaning {
    /// Something of a module, by its full name: `math.sqrt`, `numpy.zeros`, `builtins.len`.
    Library(String),
    /// A function written in Python, with the number by which its own surroundings are asked about.
    Function(usize, Definition),
    /// Data, or something unknown.
    Value,
}

/// Takes the number of a function, which is 0 for the first, and a dotted name.
pub type Surroundings<'a> = &'a mut dyn FnMut(usize, &str) -> Result<Meaning>;

/// Reads one function, with those that it calls.
pub fn function(definition: &Definition, surroundings: Surroundings<'_>) -> Result<Function> {
    with_syntax(definition, |node, source| translate(node, source, surroundings))
}

/// Some text that has been parsed.
#[derive(Clone)]
struct Source {
    text: std::rc::Rc<str>,
    file: String,
    /// What turns a row of the text into a line of the file.
    shift: isize,
}

impl Source {
    fn line(&self, node: Node<'_>) -> usize {
        node.start_position().row.saturating_add_signed(self.shift)
    }
}

fn with_syntax<T>(definition: &Definition, work: impl FnOnce(Node<'_>, Source) -> Result<T>) -> Result<T> {
    // Removing the indentation instead would change strings and continued lines.
    let opening = if definition.text.starts_with([' ', '\t']) { "if 1:\n" } else { "" };
    let shift = definition.first_line as isize - opening.lines().count() as isize;
    let source = Source { text: format!("{opening}{}", definition.text).into(), file: definition.file.clone(), shift };
    let (tree, mut found) = (parse(&source.text, tree_sitter_python::LANGUAGE.into())?, None);
    checks::check(tree.root_node(), &source)?;
    descend(tree.root_node(), |node| {
        found = found.or((node.kind() == "function_definition").then_some(node));
        found.is_none()
    });
    let place = format!("{}, line {}", definition.file, definition.first_line);
    work(
        found.ok_or_else(|| Error::Type(format!("{place}: only a function written with `def` can be lifted")))?,
        source,
    )
}

/// `node` is a function's definition, or a whole module.
fn translate(node: Node<'_>, source: Source, surroundings: Surroundings<'_>) -> Result<Function> {
    let is_module = node.kind() == "module";
    let name = if is_module { "<module>" } else { &source.text[node.field("name").byte_range()] };
    let (draft, body) = (Draft::new(name, Language::Python, &source.file), node.child_by_field_name("body"));
    let frame = Frame::new(0, 0, source, body.unwrap_or(node));
    let (outer, callers) = Default::default();
    let mut translator = Translator { draft, frame, callers, outer, surroundings };
    for parameter in node.child_by_field_name("parameters").map(|list| translator.parameters(list)).unwrap_or_default()
    {
        let variable = Variable { name: parameter.name.clone(), origin: Origin::Parameter, ..Variable::default() };
        let variable = translator.draft.function.add_variable(variable);
        translator.frame.names.insert(parameter.name, variable);
    }
    translator.statements(body.unwrap_or(node))?;
    let label = translator.draft.function.add_exit(Exit::Return(Returned::Nothing));
    translator.emit(Statement::Exit { label, place: translator.place(node) });
    let (mut function, frame) = (translator.draft.finish(), translator.frame);
    for (name, &variable) in &frame.names {
        function.variables[variable].is_in_source = true;
        function.variables[variable].outlives = is_module || frame.shared.contains(name);
    }
    find_arrays(&mut function);
    Ok(function)
}

/// A name that is given to an array, or that gives an array, is one.
fn find_arrays(function: &mut Function) {
    let mut copies = Vec::new();
    walk(&function.body, &mut |statement| {
        if let Statement::Assign { variable, value: Expression::Variable(other), .. } = statement {
            copies.push([*variable, *other]);
        }
    });
    while let Some(&pair) = copies.iter().find(|[to, from]| function.is_array(*to) != function.is_array(*from)) {
        pair.into_iter().for_each(|variable| function.variables[variable].is_array = true);
    }
}

struct Translator<'a> {
    draft: Draft,
    frame: Frame,
    /// The numbers of the functions whose calls are being written out.
    callers: Vec<usize>,
    /// The variables for names from around each function, and for attributes of parameters.
    outer: FxHashMap<(Option<usize>, String), VariableId>,
    surroundings: Surroundings<'a>,
}

/// One function's names.
struct Frame {
    number: usize,
    /// A position in [`Function::files`].
    file: usize,
    source: Source,
    names: FxHashMap<String, VariableId>,
    /// The names that it assigns.
    locals: BTreeSet<String>,
    /// Those that other functions can see.
    shared: BTreeSet<String>,
    /// For a function that is called: how it is left, and the variables of its results.
    leaving: Option<(Label, Vec<VariableId>)>,
}

impl Frame {
    fn new(number: usize, file: usize, source: Source, body: Node<'_>) -> Self {
        let (mut locals, mut shared) = (BTreeSet::new(), BTreeSet::new());
        let note = |root: Node<'_>, names: &mut BTreeSet<String>, enters: &dyn Fn(&str) -> bool| {
            descend(root, |node| {
                names.extend((node.kind() == "identifier").then(|| source.text[node.byte_range()].to_owned()));
                enters(node.kind())
            });
        };
        let is_target = |kind: &str| !matches!(kind, "subscript" | "attribute");
        descend(body, |node| {
            match node.kind() {
                "assignment" | "augmented_assignment" | "for_statement" => {
                    note(node.field("left"), &mut locals, &is_target)
                }
                "named_expression" => note(node.field("name"), &mut locals, &is_target),
                "as_pattern_target" => note(node, &mut locals, &is_target),
                "global_statement" | "nonlocal_statement" | "function_definition" | "class_definition" | "lambda" => {
                    note(node, &mut shared, &|_| true);
                    return false;
                }
                _ => {}
            }
            true
        });
        Self { number, file, source, names: FxHashMap::default(), locals, shared, leaving: None }
    }
}

impl Builder for Translator<'_> {
    fn draft(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl Translator<'_> {
    fn text(&self, node: Node<'_>) -> String {
        self.frame.source.text[node.byte_range()].to_owned()
    }

    fn place(&self, node: Node<'_>) -> Place {
        Place { file: self.frame.file, line: self.frame.source.line(node), column: node.start_position().column }
    }

    fn is_local(&self, name: &str) -> bool {
        self.frame.locals.contains(name) || self.frame.names.contains_key(name)
    }

    /// The names in `a.b.c`.
    fn path(&self, mut node: Node<'_>) -> Option<Vec<String>> {
        let mut names = Vec::new();
        while node.kind() == "attribute" {
            names.push(self.text(node.field("attribute")));
            node = node.field("object");
        }
        (node.kind() == "identifier").then(|| [self.text(node)].into_iter().chain(names.into_iter().rev()).collect())
    }

    fn meaning(&mut self, node: Node<'_>) -> Result<Meaning> {
        match self.path(node).filter(|path| !self.is_local(&path[0])) {
            Some(path) => (self.surroundings)(self.frame.number, &path.join(".")),
            None => Ok(Meaning::Value),
        }
    }

    /// The variable for a name, or for an attribute of something that comes from outside.
    fn variable(&mut self, node: Node<'_>) -> Option<VariableId> {
        let mut path = self.path(node)?;
        let mut origin = Origin::Outer(self.frame.number);
        if self.is_local(&path[0]) {
            let root =
                *self.frame.names.entry(path[0].clone()).or_insert_with(|| self.draft.function.temporary(&path[0]));
            if path.len() == 1 {
                return Some(root);
            }
            let is_kept = !self.frame.locals.contains(&path[0]) && !self.draft.function.is_array(root);
            let Variable { name, origin: own, .. } = self.draft.function.variables[root].clone();
            (path[0], origin) = (name, Some(own).filter(|own| is_kept && *own != Origin::Local)?);
        }
        let (name, number) = (path.join("."), if let Origin::Outer(number) = origin { Some(number) } else { None });
        let variable = Variable { name: name.clone(), origin, outlives: true, ..Variable::default() };
        Some(*self.outer.entry((number, name)).or_insert_with(|| self.draft.function.add_variable(variable)))
    }
}
