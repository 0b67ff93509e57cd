//! Which variables may be used before they are next assigned.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Exit, Function, Header, Label, Loop, Mentions, Statement, VariableId, loops_of};

type Live = BTreeSet<VariableId>;

/// Each list has an entry for each loop.
pub struct Liveness {
    /// Those whose value at the start of a round may be used in that round.
    pub exposed: Vec<Live>,
    /// Those that may be used once the loop has ended, in any way.
    pub after: Vec<Live>,
}

impl Liveness {
    pub fn new(function: &Function) -> Self {
        let each = vec![Live::new(); function.loop_count];
        let mut liveness = Self { exposed: each.clone(), after: each };
        for repeat in loops_of(&function.body).into_iter().rev() {
            let mut live = liveness.before(&repeat.body, Live::new(), &mut BTreeMap::new(), false);
            match &repeat.header {
                Header::Counted(range) => _ = live.remove(&range.index),
                Header::While(condition) => live.extend(condition.variables()),
            }
            liveness.exposed[repeat.id] = live;
        }
        let lasting: Live =
            (0..function.variables.len()).filter(|&variable| function.variables[variable].outlives).collect();
        let at_exit = |exit: &Exit| lasting.iter().copied().chain(exit.variables()).collect();
        liveness.before(
            &function.body,
            lasting.clone(),
            &mut function.exits.iter().map(at_exit).enumerate().collect(),
            true,
        );
        liveness
    }

    /// Whether a round may need the value that the one before left, or the code after the loop may.
    pub fn is_carried(&self, repeat: &Loop, variable: VariableId) -> bool {
        self.exposed[repeat.id].contains(&variable) || self.after[repeat.id].contains(&variable)
    }

    /// What is live before `block`. Only the `last` pass enters loops, which the others know by what they expose.
    fn before(
        &mut self,
        block: &[Statement],
        mut live: Live,
        labels: &mut BTreeMap<Label, Live>,
        is_last: bool,
    ) -> Live {
        for statement in block.iter().rev() {
            match statement {
                Statement::If { then, otherwise, .. } => {
                    let other = self.before(otherwise, live.clone(), labels, is_last);
                    live = &self.before(then, live, labels, is_last) | &other;
                }
                Statement::Loop(repeat) => {
                    live.extend(
                        Mentions::of(&repeat.body).exits.iter().filter_map(|(label, _)| labels.get(label)).flatten(),
                    );
                    let after = live.clone();
                    live.extend(&self.exposed[repeat.id]);
                    if is_last {
                        self.after[repeat.id] = after;
                        self.before(&repeat.body, live.clone(), labels, true);
                    }
                }
                Statement::Scope { label, body } => {
                    labels.insert(*label, live.clone());
                    live = self.before(body, live, labels, is_last);
                }
                Statement::Exit { label, .. } => live = labels.get(label).cloned().unwrap_or_default(),
                _ => statement.assigned().into_iter().for_each(|variable| _ = live.remove(&variable)),
            }
            live.extend(statement.uses());
        }
        live
    }
}
