//! Works out each loop's pattern from the dependences between its iterations.
//!
//! Scalars come first: [`liveness`] and the shapes of their [`updates`] give each its role in a loop ([`scalars`]). The
//! function is then run on symbols ([`trace`]), which makes each subscript a polynomial. For each pair of accesses that
//! [`aliases`] cannot tell apart, [`dependence`] asks whether two iterations can meet at an element, by the [`quick`]
//! tests and then the exact one ([`omega`]). The [`verdict`] follows, with its [`assumptions`]. Every other doubt counts
//! as a dependence.

mod aliases;
mod assumptions;
mod compaction;
mod dependence;
mod liveness;
mod omega;
mod polynomial;
mod quick;
mod scalars;
mod solver;
mod symbols;
mod trace;
mod updates;
mod verdict;

pub use self::aliases::{Aliases, Kinship, Pairs};
pub use self::compaction::Compaction;
pub use self::dependence::{Dependence, Finder};
pub use self::liveness::Liveness;
pub use self::omega::{System, gcd, has_solution};
pub use self::polynomial::Polynomial;
pub use self::scalars::{Role, Scalars};
pub use self::solver::Test;
pub use self::symbols::Constraint;
pub use self::trace::{Access, Trace};
pub use self::updates::{Fold, Nan, Update};
pub use self::verdict::{Blocker, Pattern, Verdict};
use crate::model::{Function, loops_of};
use crate::normal::name_running_values;

/// A function, with all that is known of its loops. Each list has an entry for each loop's id.
pub struct Analysis {
    pub function: Function,
    pub aliases: Aliases,
    pub liveness: Liveness,
    pub scalars: Vec<Scalars>,
    pub trace: Trace,
    pub verdicts: Vec<Verdict>,
}

impl Analysis {
    /// `overlaps` are the variables from outside that are known to share memory.
    pub fn new(mut function: Function, overlaps: &Pairs) -> Self {
        let aliases = Aliases::new(&function, overlaps);
        name_running_values(&mut function, &aliases);
        function.number_elements();
        let (liveness, mut scalars) = (Liveness::new(&function), vec![Scalars::default(); function.loop_count]);
        loops_of(&function.body)
            .into_iter()
            .for_each(|repeat| scalars[repeat.id] = Scalars::new(&function, repeat, &liveness, &aliases));
        let trace = Trace::new(&function, &scalars, &aliases);
        let mut analysis = Self { function, aliases, liveness, scalars, trace, verdicts: Vec::new() };
        let (finder, mut verdicts) = (Finder::new(&analysis), vec![Verdict::default(); analysis.function.loop_count]);
        loops_of(&analysis.function.body)
            .into_iter()
            .for_each(|repeat| verdicts[repeat.id] = Verdict::new(&finder, repeat));
        analysis.verdicts = verdicts;
        analysis
    }
}
