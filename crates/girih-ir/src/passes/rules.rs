//! The rewrites by name.

use super::survey::Survey;
use super::{Context, algebra, fuse, guard, lift, tile};
use crate::Program;

macro_rules! rules {
    ($($variant:ident $name:literal $rewrite:path,)*) => {
        /// One way to rewrite a program.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The new program, or `None` if the rule applies nowhere.
            pub(super) fn rewrite(self, survey: &Survey<'_>, context: &mut Context<'_>) -> Option<Program> {
                match self { $(Self::$variant => $rewrite(survey, context),)* }
            }
        }
    };
}

rules! {
    FoldTransposes "folding transposes" algebra::fold_transposes,
    FindProducts "finding products" algebra::find_products,
    RegroupChains "regrouping chains" algebra::regroup_chains,
    InlineIndexMaps "inlining index maps" fuse::inline_index_maps,
    InlineMaps "inlining maps" fuse::inline_maps,
    MergePatterns "merging patterns" fuse::merge_patterns,
    MergeFilters "merging filters" fuse::merge_filters,
    PushIntoFilters "pushing into filters" fuse::push_into_filters,
    PushIntoFlatMaps "pushing into flat maps" fuse::push_into_flat_maps,
    NestInnerFolds "nesting inner folds" fuse::nest_inner_folds,
    NestBroadcastFolds "nesting folds of broadcasts" fuse::nest_broadcast_folds,
    HoistUnderGuards "hoisting under guards" guard::hoist_under_guards,
    LiftNamedNodes "lifting named nodes" lift::lift_named_nodes,
    LiftLoops "lifting loops" lift::lift_loops,
    TileLoops "tiling loops" tile::tile_loops,
}

impl Rule {
    /// Whether it adds the same terms in other groups, and so may change how floats are rounded.
    pub fn regroups(self) -> bool {
        matches!(self, Self::FindProducts | Self::RegroupChains | Self::PushIntoFlatMaps | Self::TileLoops)
    }
}
