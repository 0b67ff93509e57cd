//! Drops the variables on which no store, failure or decision depends.

use crate::loops::{Function, Statement};

/// Each variable must be defined in one place.
pub(super) fn remove(function: &mut Function) {
    let mut sources = vec![Vec::new(); function.variables as usize];
    let mut needed = Vec::new();
    Statement::walk(&function.body, &mut |statement| {
        let list = match statement {
            Statement::Let(variable, _) | Statement::Assign(variable, _) => &mut sources[variable.number as usize],
            _ => &mut needed,
        };
        statement.for_each_read(|variable| list.push(variable.number as usize));
    });
    let mut is_used = vec![false; sources.len()];
    while let Some(number) = needed.pop() {
        is_used[number] = true;
        needed.append(&mut sources[number]);
    }
    sweep(&mut function.body, &is_used);
}

fn sweep(statements: &mut Vec<Statement>, is_used: &[bool]) {
    statements.retain_mut(|statement| {
        statement.bodies_mut().for_each(|body| sweep(body, is_used));
        match statement {
            Statement::Let(variable, _) | Statement::Assign(variable, _) => is_used[variable.number as usize],
            Statement::For(_) | Statement::If { .. } => statement.bodies().any(|body| !body.is_empty()),
            _ => true,
        }
    });
}
