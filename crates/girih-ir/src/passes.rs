//! The passes, in order. Each builds a new program, in time linear in the old one's size, and recurses only as deep
//! as blocks nest. Programs lie outside the memory limit, so the old one is dropped as soon as the new one exists.
//!
//! A pass keeps the bits of every result, unless its rule [regroups](Rule::regroups) a sum. It may drop a failure along
//! with work whose result nothing uses.

mod algebra;
mod blocks;
mod distribute;
mod fuse;
mod guard;
mod hints;
mod lift;
mod lines;
mod nests;
mod rebuild;
mod refusals;
mod rules;
mod simplify;
mod strips;
mod survey;
mod tile;

use std::collections::BTreeSet;

use girih_tile::{Cancellation, Error, Result};

use self::hints::Sizes;
pub use self::hints::{Assumptions, Hints};
pub use self::lines::{LineFold, nest_line_folds};
use self::refusals::Refusals;
pub use self::rules::Rule;
use self::simplify::simplify;
pub use self::strips::{Strip, Stripped, Wholes, cut_into_strips};
use self::survey::{Parameters, Survey};
use crate::{Program, verify};

/// Keeps the time linear. Ordinary programs are settled in two or three rounds.
const MOST_ROUNDS: usize = 8;

/// A program after all passes.
#[derive(Clone, Debug)]
pub struct Optimised {
    pub program: Program,
    /// A sentence for each rewrite that a user might have expected, and that was refused.
    pub refusals: Vec<String>,
    /// The rules that changed the program.
    pub rules: BTreeSet<Rule>,
    /// The hints that any choice rested on. The program is right whether or not they hold.
    pub assumptions: Assumptions,
}

/// Improves `program`. The root's parameters and yields keep their number and order.
pub fn optimise(program: Program, fusion: bool, hints: &Hints, cancellation: &Cancellation) -> Result<Optimised> {
    verify(&program)?;
    let program = checked("simplification", simplify(program, Parameters::Positive))?;
    let context = Context { refusals: Refusals::default(), sizes: Sizes::new(hints) };
    let mut passes = Passes { program, fusion, cancellation, context, rules: BTreeSet::new() };

    // Inlining can move a named node into a branch, from which it could not be lifted.
    passes.repeat(Rule::LiftNamedNodes)?;
    passes.fuse()?;
    // Only a fused program shows which nests are products, and which arrays a nest really walks.
    for _ in 0..MOST_ROUNDS {
        let lifted = passes.repeat(Rule::LiftNamedNodes)? | passes.repeat(Rule::LiftLoops)?;
        if !(passes.apply(&[Rule::FindProducts, Rule::RegroupChains])? || lifted) {
            break;
        }
        passes.fuse()?;
    }
    // What is left is no product, and may now be nested without being lifted again.
    for _ in 0..MOST_ROUNDS {
        if !(fusion && passes.apply(&[Rule::NestBroadcastFolds])?) {
            break;
        }
        passes.fuse()?;
    }
    // Both put loops where the rules above could not reach them.
    if passes.apply(&[Rule::TileLoops])? | passes.repeat(Rule::HoistUnderGuards)? {
        passes.fuse()?;
    }

    let Passes { program, context: Context { refusals, sizes }, rules, .. } = passes;
    let program = simplify(program, Parameters::Positive);
    verify(&program)?;
    Ok(Optimised { program, refusals: refusals.sentences(), rules, assumptions: sizes.assumptions() })
}

/// Prepares the scans and appends at the top level of an optimised program to be run a block at a time. It may
/// be one phase of a program, whose extents can be zero.
pub fn cut_into_blocks(program: Program) -> Result<Program> {
    match blocks::add_blocks(&program) {
        Some(cut) => tidy("cutting into blocks", cut, Parameters::MayBeZero),
        None => Ok(program),
    }
}

/// What a rule consults and reports, beside the program.
struct Context<'a> {
    refusals: Refusals,
    sizes: Sizes<'a>,
}

struct Passes<'a> {
    /// Always simplified.
    program: Program,
    fusion: bool,
    cancellation: &'a Cancellation,
    context: Context<'a>,
    rules: BTreeSet<Rule>,
}

impl Passes<'_> {
    /// Index maps go first, which lays bare who reads what, and where. The other rules then feed each other: inlining
    /// shows that two folds read one array, and merging them leaves a map with one reader.
    fn fuse(&mut self) -> Result<()> {
        self.repeat(Rule::FoldTransposes)?;
        if !self.fusion {
            return Ok(());
        }
        self.apply(&[Rule::InlineIndexMaps])?;
        for _ in 0..MOST_ROUNDS {
            // What an earlier round refused may have been fused since.
            self.context.refusals = Refusals::default();
            let fused = self.apply(&[Rule::InlineMaps, Rule::MergePatterns, Rule::PushIntoFlatMaps])?;
            if self.apply(&[Rule::PushIntoFilters])? {
                self.apply(&[Rule::InlineIndexMaps])?;
            // Filters merge last, since one that must stay would keep all of its record from being pushed into. Folds
            // are nested last, since they could no longer merge.
            } else if !fused && !self.apply(&[Rule::MergeFilters, Rule::NestInnerFolds])? {
                break;
            }
        }
        Ok(())
    }

    /// Applies a rule until it finds no more to do, and returns whether it did anything.
    fn repeat(&mut self, rule: Rule) -> Result<bool> {
        let mut rounds = 0;
        while rounds < MOST_ROUNDS && self.apply(&[rule])? {
            rounds += 1;
        }
        Ok(rounds > 0)
    }

    /// Applies each rule once, and returns whether any changed the program.
    fn apply(&mut self, all: &[Rule]) -> Result<bool> {
        let mut rules = all.iter();
        let mut changed = false;
        while rules.len() > 0 {
            self.cancellation.check()?;
            let survey = Survey::new(&self.program);
            let rewrite = |&rule: &Rule| Some((rule, rule.rewrite(&survey, &mut self.context)?));
            let Some((rule, rewritten)) = rules.find_map(rewrite) else { break };
            drop(survey);
            self.cancellation.check()?;
            self.program = Program::default();
            self.program = tidy(rule.name(), rewritten, Parameters::Positive)?;
            self.rules.insert(rule);
            changed = true;
        }
        Ok(changed)
    }
}

/// Each rule counts on equal reads being one node, and on each node being outside the loops that it can leave.
fn tidy(pass: &str, rewritten: Program, parameters: Parameters) -> Result<Program> {
    checked(pass, simplify(checked(pass, rewritten)?, parameters))
}

/// In a debug build, verifies what a pass has made.
fn checked(pass: &str, program: Program) -> Result<Program> {
    match cfg!(debug_assertions).then(|| verify(&program)) {
        Some(Err(Error::Internal(message))) => Err(Error::Internal(format!("after {pass}: {message}"))),
        _ => Ok(program),
    }
}
