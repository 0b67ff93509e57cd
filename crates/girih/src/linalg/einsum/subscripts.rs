//! From the subscripts of `einsum` to labels. Letters come first in the order of their codes, and then the axes of `...`.

use girih_tile::{Error, Result};

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The letters of one array, and where among them its `...` stands.
struct Group {
    labels: Vec<usize>,
    ellipsis: Option<usize>,
}

/// The labels of each operand, given their ranks, and those of the output.
pub(super) fn parse(subscripts: &str, ranks: &[usize]) -> Result<(Vec<Vec<usize>>, Vec<usize>)> {
    labels(&subscripts.replace(' ', ""), ranks)
        .map_err(|cause| Error::Value(format!("the subscripts {subscripts:?} are wrong: {cause}")))
}

fn labels(text: &str, ranks: &[usize]) -> Result<(Vec<Vec<usize>>, Vec<usize>), String> {
    let (inputs, output) = text.split_once("->").map_or((text, None), |(inputs, output)| (inputs, Some(output)));
    let groups = inputs.split(',').map(Group::parse).collect::<Result<Vec<_>, _>>()?;
    if groups.len() != ranks.len() {
        return Err(format!("they name {} operands, but there are {}", groups.len(), ranks.len()));
    }
    let unnamed = |(at, (group, &rank)): (usize, (&Group, &usize))| {
        let count = rank.checked_sub(group.labels.len()).filter(|&count| count == 0 || group.ellipsis.is_some());
        count.ok_or_else(|| format!("they name {} axes of operand {at}, which has {rank}", group.labels.len()))
    };
    let counts = groups.iter().zip(ranks).enumerate().map(unnamed).collect::<Result<Vec<_>, _>>()?;
    let most = counts.iter().copied().max().unwrap_or(0);
    let uses = |label: usize| groups.iter().flat_map(|group| &group.labels).filter(|&&own| own == label).count();
    let output = match output {
        Some(output) => Group::parse(output)?,
        None => Group { labels: (0..LETTERS.len()).filter(|&label| uses(label) == 1).collect(), ellipsis: Some(0) },
    };
    for (at, &label) in output.labels.iter().enumerate() {
        if uses(label) == 0 || output.labels[..at].contains(&label) {
            let fault = if uses(label) == 0 { "is in no operand" } else { "is repeated" };
            return Err(format!("the output's {} {fault}", &LETTERS[label..=label]));
        }
    }
    if most > 0 && output.ellipsis.is_none() {
        return Err("the output lacks the `...` that the operands have".into());
    }
    let inputs = groups.into_iter().zip(counts).map(|(group, count)| group.expanded(count, most));
    Ok((inputs.collect(), output.expanded(most, most)))
}

impl Group {
    fn parse(text: &str) -> Result<Self, String> {
        let label = |letter: char| LETTERS.find(letter).ok_or_else(|| format!("{letter:?} is out of place"));
        let labels = text.replacen("...", "", 1).chars().map(label).collect::<Result<_, _>>()?;
        Ok(Self { labels, ellipsis: text.find("...") })
    }

    /// With the last `count` of the `most` axes that any `...` stands for.
    fn expanded(mut self, count: usize, most: usize) -> Vec<usize> {
        let at = self.ellipsis.unwrap_or(0);
        self.labels.splice(at..at, (most - count..most).map(|axis| LETTERS.len() + axis));
        self.labels
    }
}
