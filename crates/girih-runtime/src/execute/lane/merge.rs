//! Computes any box of the merge of some sorted runs, without what comes before it.
//!
//! A search finds how much of each run lies before either end of the box. The stretches between are laid end to end and
//! sorted, which keeps equal keys in the order of their runs. Every task can thus start anywhere, and nothing is carried
//! from one to the next.

use girih_tile::{Order, Region, Result, Span, TileMut};

use super::Lane;
use crate::graph::{ArrayId, Merge};

impl Lane<'_> {
    pub(super) fn merge(
        &mut self,
        merge: Merge,
        inputs: &[ArrayId],
        domain: &Region,
        outputs: &mut [TileMut],
    ) -> Result<()> {
        let (graph, last) = (&self.shared.plan.graph, domain.len() - 1);
        let (length, merged_length) = (graph[inputs[0]].shape[last], merge.run_length.saturating_mul(merge.fan));
        let batch: Region = domain.iter().take(last).copied().collect();
        batch.try_for_each_index(|index| {
            let along = |span: Span| index.iter().map(|&at| Span::new(at, at + 1)).chain([span]).collect::<Region>();
            for wanted in domain[last].blocks(merged_length) {
                let first = wanted.start - wanted.start % merged_length;
                let runs: Vec<_> = Span::new(first, length.min(first.saturating_add(merged_length)))
                    .chunks(merge.run_length)
                    .collect();
                let mut key = |at: usize| {
                    let position: Vec<_> = index.iter().copied().chain([at]).collect();
                    let key = self.fetch(inputs[0], &along(Span::new(at, at + 1)))?.get(&position).sort_key();
                    Ok(if merge.descending { !key } else { key })
                };
                let starts = split(&runs, wanted.start - first, &mut key)?;
                let ends = split(&runs, wanted.end - first, &mut key)?;
                let mut gathered = Vec::new();
                for &input in inputs {
                    let mut tile = self.pool.take(graph[input].dtype, along(wanted), Order::RowMajor)?;
                    let mut filled = wanted.start;
                    for (&start, &end) in starts.iter().zip(&ends).filter(|(start, end)| start < end) {
                        let stretch = self.fetch(input, &along(Span::new(start, end)))?;
                        tile.paste(&along(Span::new(filled, filled + end - start)), &stretch);
                        filled += end - start;
                    }
                    gathered.push(tile.freeze());
                }
                girih_kernels::sort(&gathered, outputs, merge.descending, &self.context())?;
            }
            Ok(())
        })
    }
}

/// The position in each run before which the first `count` elements of the merge lie.
///
/// Each run keeps the range in which that position may be. If fewer than `count` elements lie before the middles of the
/// ranges, the least of the middle elements is among the first `count`; otherwise the greatest is not. Either way one
/// range is halved, for one read.
fn split(runs: &[Span], count: usize, key: &mut dyn FnMut(usize) -> Result<u64>) -> Result<Vec<usize>> {
    let total: usize = runs.iter().map(|run| run.len()).sum();
    let narrowed = |run: &Span| Span::new(run.end - run.len().min(total - count), run.start + run.len().min(count));
    let mut ranges: Vec<_> = runs.iter().map(narrowed).collect();
    let middle = |range: Span| range.start.midpoint(range.end);
    // A position breaks a tie between keys, as the earlier run comes first.
    let mut element =
        |range: Span| (!range.is_empty()).then(|| key(middle(range)).map(|key| (key, middle(range)))).transpose();
    let mut middles = ranges.iter().map(|&range| element(range)).collect::<Result<Vec<_>>>()?;
    loop {
        let before: usize = runs.iter().zip(&ranges).map(|(run, &range)| middle(range) - run.start).sum();
        let open = middles.iter().enumerate().filter_map(|(run, element)| Some(((*element)?, run)));
        let Some(((_, at), run)) = (if before < count { open.min() } else { open.max() }) else {
            return Ok(ranges.iter().map(|range| range.start).collect());
        };
        let Span { start, end } = ranges[run];
        ranges[run] = if before < count { Span::new(at + 1, end) } else { Span::new(start, at) };
        middles[run] = element(ranges[run])?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_takes_the_first_elements_of_the_stable_merge() {
        let keys = [1, 3, 3, 7, 0, 3, 3, 9, 3, 4];
        let runs: Vec<_> = Span::new(0, keys.len()).chunks(4).collect();
        let mut merged: Vec<_> = (0..keys.len()).collect();
        merged.sort_by_key(|&at| keys[at]);
        for count in 0..=keys.len() {
            let taken = |run: &Span| run.start + merged[..count].iter().filter(|&&at| run.contains(at)).count();
            assert_eq!(
                split(&runs, count, &mut |at| Ok(keys[at])).unwrap(),
                runs.iter().map(taken).collect::<Vec<_>>()
            );
        }
    }
}
