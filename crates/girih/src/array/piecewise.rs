//! Functions that are given by a table of points in order.

use girih_tile::{DType, Error, Result};

use super::{Array, Side};
use crate::terms::{Extent, describe};

impl Array {
    /// For each element, the int64 number of its bin. Bin 0 comes before the first of the `edges`, which must ascend or
    /// descend. A bin holds its lower edge, or with `holds_upper` its upper one.
    pub fn digitize(&self, edges: impl Into<Self>, holds_upper: bool) -> Self {
        let edges = edges.into();
        Self::attempt(|| {
            length_of(&edges, "the edges of bins")?;
            let (earlier, later) = (edges.at(..-1), edges.at(1..));
            let (falls, rises) = (later.less(&earlier).any(..), later.greater(&earlier).any(..));
            let ascending = falls.select(edges.flip(..), &edges);
            let is_ordered = !(&falls & rises);
            let table =
                ascending.term()?.provided(is_ordered.term()?, "the edges of bins must ascend or descend", &[])?;
            let places = Self::new(table).search_sorted(self, if holds_upper { Side::Left } else { Side::Right });
            falls.select(edges.length(0) - &places, &places).term().cloned()
        })
    }

    /// For each element, the float64 height of the broken line through the ascending `points` with these `heights`.
    /// Outside them it is `left` or `right`, or else the nearest height.
    #[doc(alias = "interp")]
    pub fn interpolate(&self, points: &Self, heights: &Self, left: Option<&Self>, right: Option<&Self>) -> Self {
        Self::attempt(|| {
            let [own, other] = [length_of(points, "the points")?, length_of(heights, "the heights")?];
            let Some(length) = own.unified(other).filter(|length| *length != 0) else {
                return Err(Error::Value(format!("a line cannot pass through {own} points with {other} heights")));
            };
            let [points, heights] = [points, heights]
                .map(|vector| Self::attempt(|| vector.term()?.with_length(&length)).astype(DType::F64));
            let x = self.astype(DType::F64);
            let next = points.search_sorted(&x, Side::Right);
            let ends = [(&next - 1).maximum(0), next.minimum(points.length(0) - 1)];
            let [[x0, y0], [x1, y1]] = ends.map(|end| [points.at(&end), heights.at(&end)]);
            let slope = (&y1 - &y0) / (&x1 - &x0);
            // Beside an infinite height, only the other end gives a number. Between equal heights, neither need do so.
            let (forwards, backwards) = (&slope * (&x - &x0) + &y0, slope * (&x - x1) + &y1);
            let between = forwards.isnan().select(backwards, &forwards);
            let mut line = (x.equal(x0) | y0.equal(y1)).select(y0, between);
            for (is_outside, height) in [(x.less(points.at(0)), left), (x.greater(points.at(-1)), right)] {
                line = height.map_or(line.clone(), |height| is_outside.select(height, &line));
            }
            x.isnan().select(&x, line).term().cloned()
        })
    }
}

fn length_of<'a>(vector: &'a Array, name: &str) -> Result<&'a Extent> {
    match vector.term()?.shape() {
        [length] => Ok(length),
        shape => Err(Error::Value(format!("{name} must be a vector, not of shape {}", describe(shape)))),
    }
}
