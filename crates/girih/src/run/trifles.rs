//! Tells work that is over at once, so that a front end need not prepare to interrupt it.

use girih_runtime::{Devices, Stored, Tier};

use crate::terms::{Kind, Term};
use crate::{Array, Settings};

const MOST_STEPS: usize = 128;
const MOST_ELEMENTS: usize = 1 << 13;

/// Whether computing `arrays` surely takes a few milliseconds at most, and waits for no file, compiler, device or cluster.
#[doc(hidden)]
pub fn is_trifling(arrays: &[Array]) -> bool {
    let Ok(mut pending) = arrays.iter().map(Array::term).collect::<Result<Vec<_>, _>>() else { return true };
    for _ in 0..MOST_STEPS {
        match pending.pop() {
            Some(term) if is_small(term) => pending.extend(term.uses()),
            Some(_) => return false,
            None => return Settings::current().is_ok_and(|settings| is_plain(&settings.runtime)),
        }
    }
    false
}

fn is_plain(settings: &girih_runtime::Settings) -> bool {
    settings.cluster.is_none()
        && settings.tier != Tier::Native
        && !matches!(&settings.devices, Devices::Named { gpus, .. } if !gpus.is_empty())
}

fn is_small(term: &Term) -> bool {
    use Kind::*;
    let is_few = |lengths: Option<&[usize]>| {
        lengths
            .and_then(|all| all.iter().try_fold(1usize, |count, &length| count.checked_mul(length.max(1))))
            .is_some_and(|count| count <= MOST_ELEMENTS)
    };
    is_few(term.lengths())
        && match term.kind() {
            Input(input) => matches!(input.stored, Stored::Memory(_)),
            Number(_) | Argument(_) | Constant(_) | Extent(_) | Parameter { .. } | Gate => true,
            Unary(_) | Binary(_) | Select | Cast | Reinterpret | Require(_) | CheckIndex | Read => true,
            // A loop within another would multiply their lengths.
            Write(_) | Matmul { .. } | Join(_) => !term.is_traced(),
            Pattern(closing) => !term.is_traced() && is_few(closing.lengths().as_deref()),
            _ => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patterns::{map, while_loop};
    use crate::{DType, Options};

    #[test]
    fn only_what_cannot_take_long_is_trifling() {
        let few = Array::from_vec(vec![1.0; 1000], &[1000]);
        assert!(is_trifling(&[few.sum(..), (&few * 2.0).exp()]));
        let native = Options::new().tier(crate::Tier::Native);
        assert!(!native.scope(|| is_trifling(&[few.sum(..)])));
        for long in [
            Array::zeros(&[1 << 30], DType::F64).sum(..),
            (few.expand_dims(1) * &few).sum(..),
            map(&few, |x| (&few - x).abs().sum(..)),
            while_loop(few.sum(..), |x| x.greater(0), |x| x + 1.0),
            (0..1000).fold(few.clone(), |x, _| x + 1.0),
        ] {
            assert!(!is_trifling(&[long]));
        }
    }
}
