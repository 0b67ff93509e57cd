//! A small language of image filters, with a rewrite of its own, built from Girih's public items alone.
//!
//! The language knows something that the compiler cannot see: a stencil whose weights are a column times a row is two
//! thin stencils. It leaves all else to the patterns that it is translated into: fusion, vectors, threads, and images
//! larger than memory.
//!
//! `cargo run --release --example filters`

use girih::patterns::tabulate;
use girih::{Array, DType, Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Source,
    /// The weighted sum of a window at each pixel. The result is smaller by the window's margin.
    Stencil(Box<Filter>, Vec<Vec<f64>>),
    /// The length of the vector that two filters give.
    Magnitude(Box<Filter>, Box<Filter>),
}

impl Filter {
    fn stencil<const WIDTH: usize>(&self, weights: &[[f64; WIDTH]]) -> Self {
        Self::Stencil(Box::new(self.clone()), weights.iter().map(|row| row.to_vec()).collect())
    }

    pub fn blurred(&self) -> Self {
        let bell = [1.0, 4.0, 6.0, 4.0, 1.0];
        self.stencil(&bell.map(|down| bell.map(|across| down * across / 256.0)))
    }

    /// Sobel's operator.
    pub fn edges(&self) -> Self {
        let across = self.stencil(&[[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]]);
        let down = self.stencil(&[[-1.0, -2.0, -1.0], [0.0, 0.0, 0.0], [1.0, 2.0, 1.0]]);
        Self::Magnitude(Box::new(across), Box::new(down))
    }

    /// The rewrite.
    pub fn separated(self) -> Self {
        match self {
            Self::Source => self,
            Self::Magnitude(x, y) => Self::Magnitude(Box::new(x.separated()), Box::new(y.separated())),
            Self::Stencil(input, weights) => {
                let stages = factors(&weights).map_or(vec![weights], Vec::from);
                stages.into_iter().fold(input.separated(), |input, weights| Self::Stencil(Box::new(input), weights))
            }
        }
    }

    /// The translation. Like any array, the result is lazy.
    pub fn apply(&self, image: &Array) -> Array {
        match self {
            Self::Source => image.clone(),
            Self::Magnitude(x, y) => (x.apply(image).square() + y.apply(image).square()).sqrt(),
            Self::Stencil(input, weights) => {
                let input = input.apply(image);
                let Ok(&[height, width]) = input.shape() else {
                    return Error::Value(format!("an image must be a matrix, not {input:?}")).into();
                };
                let shape = [(height + 1).saturating_sub(weights.len()), (width + 1).saturating_sub(weights[0].len())];
                tabulate(shape, |[i, j]| {
                    let taps =
                        (0i64..).zip(weights).flat_map(|(down, row)| (0i64..).zip(row).map(move |tap| (down, tap)));
                    let terms = taps.filter(|(_, (_, weight))| **weight != 0.0);
                    terms.fold(Array::from(0.0), |sum, (down, (across, &weight))| {
                        sum + input.at((&i + down, &j + across)) * weight
                    })
                })
            }
        }
    }
}

/// A column and a row whose product is `weights`, if there are such.
fn factors(weights: &[Vec<f64>]) -> Option<[Vec<Vec<f64>>; 2]> {
    let row = weights.iter().find(|row| row.iter().any(|&weight| weight != 0.0))?;
    let pivot = row.iter().position(|&weight| weight != 0.0)?;
    let column: Vec<_> = weights.iter().map(|other| vec![other[pivot] / row[pivot]]).collect();
    let is_multiple = |(other, scale): (&Vec<f64>, &Vec<f64>)| other.iter().zip(row).all(|(a, b)| *a == scale[0] * b);
    let is_wide = weights.len() > 1 && row.len() > 1;
    (is_wide && weights.iter().zip(&column).all(is_multiple)).then(|| [column, vec![row.clone()]])
}

/// Rings around a corner.
pub fn rings(side: usize) -> Array {
    tabulate([side, side], |[i, j]| ((i.square() + j.square()).astype(DType::F64) / 900.0).floor() % 2.0)
}

pub fn main() -> Result<()> {
    let (image, written) = (rings(500).persist()?, Filter::Source.blurred().edges());
    for (name, filter) in [("as written", written.clone()), ("separated", written.separated())] {
        let strength = filter.apply(&image).mean(..);
        let operations = girih::explain(&[&strength])?.flops();
        println!(
            "{name}: the mean edge is {:.6}, by {operations:.2e} operations",
            strength.compute()?.to_vec::<f64>()[0]
        );
    }
    Ok(())
}
