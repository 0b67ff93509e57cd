//! The templates' sources.

use std::collections::BTreeSet;

macro_rules! templates {
    ($($name:literal)*) => {
        const ALL: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../templates/girih_", $name, ".sv")))),*];
    };
}

templates! {
    "accumulator" "arbiter" "beats" "buffer" "bursts" "cache" "compactor" "counter" "cutter" "delay" "divider" "float_add"
    "float_compare" "float_divide" "float_from_integer" "float_multiply" "float_pack" "float_round" "float_sqrt"
    "float_to_integer" "float_unpack" "integer_divide" "leading_zeros" "metapipeline" "queue" "registers" "rotate"
    "sequence" "tile_load" "tile_store"
}

/// The files of these templates, and of those that they use.
pub fn with_their_parts(mut used: BTreeSet<&'static str>) -> impl Iterator<Item = (String, String)> {
    let is_needed = |used: &BTreeSet<&str>, name: &str| {
        !used.contains(name)
            && ALL.iter().any(|(user, text)| used.contains(user) && text.contains(&format!("girih_{name} ")))
    };
    while let Some((name, _)) = ALL.iter().find(|(name, _)| is_needed(&used, name)) {
        used.insert(name);
    }
    ALL.iter()
        .filter(move |(name, _)| used.contains(name))
        .map(|(name, text)| (format!("girih_{name}.sv"), text.to_string()))
}

pub fn template_files() -> impl Iterator<Item = String> {
    ALL.iter().map(|(name, _)| format!("girih_{name}.sv"))
}
