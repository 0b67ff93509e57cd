//! Where a pattern that suits a device feeds one that suits the host, the two can overlap: while the device computes one
//! chunk, the one before is copied back, and the host finishes the one before that.

use serde::Serialize;

use super::fission::{fission, lines};
use super::listed;
use super::measures::Meter;
use super::transformations::{later_siblings, shared_arrays};
use crate::analysis::{Finder, Pattern};
use crate::model::Loop;

/// An iteration with fewer operations than this costs more to copy than the device saves.
const LEAST_OFFLOADED: f64 = 20.0;

/// A split of the work between a device and the host.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pipeline {
    /// The line at which the device's part begins.
    pub device_line: usize,
    /// The line at which the host's part begins.
    pub host_line: usize,
    /// The stages, in words.
    pub detail: String,
}

pub(super) fn propose(finder: &Finder<'_>, repeat: &Loop, is_on_device: &dyn Fn(&Loop) -> bool) -> Option<Pipeline> {
    if is_on_device(repeat) { across_loops(finder, repeat, is_on_device) } else { within_loop(finder, repeat) }
}

fn stages(device: &str, copied: &str, host: &str) -> String {
    format!(
        "go by chunks, and overlap three stages: the device runs {device}, {copied} is copied back, and the host runs {host}"
    )
}

fn across_loops(finder: &Finder<'_>, repeat: &Loop, is_on_device: &dyn Fn(&Loop) -> bool) -> Option<Pipeline> {
    let analysis = finder.analysis;
    let mut consumers =
        later_siblings(analysis, repeat).into_iter().map(|(later, _)| later).filter(|later| !is_on_device(later));
    consumers.find_map(|later| {
        let (arrays, waits) = shared_arrays(finder, [repeat, later], |[made, used]| made.is_write && !used.is_write);
        let names = Some(listed(arrays.iter().map(|&array| analysis.function.name_of(array))))
            .filter(|names| !names.is_empty())?;
        let host = format!("the {} loop at line {}", analysis.verdicts[later.id].pattern, later.place.line);
        let [own, other] = [repeat, later].map(|own| analysis.trace.loops[own.id].descends);
        let detail = match waits || own != other {
            true => format!(
                "split here: the device makes all of {names} before the host runs {host}, which needs it out of order"
            ),
            false => stages("this loop", &format!("its part of {names}"), &host),
        };
        Some(Pipeline { device_line: repeat.place.line, host_line: later.place.line, detail })
    })
}

fn within_loop(finder: &Finder<'_>, repeat: &Loop) -> Option<Pipeline> {
    let (meter, line) = (Meter { analysis: finder.analysis, scale: 0 }, repeat.place.line);
    let (device_line, host_line, detail) = match finder.analysis.verdicts[repeat.id].pattern {
        Pattern::Map | Pattern::Stencil => return None,
        Pattern::Sequential => {
            let split = fission(finder, repeat).filter(|split| split.goes_first)?;
            (
                *split.free.first()?,
                *split.bound.first()?,
                stages(&format!("{} as a map", lines(&split.free)), "what that gives", &lines(&split.bound)),
            )
        }
        _ if meter.operations(&repeat.body) < LEAST_OFFLOADED || finder.analysis.trace.loops[repeat.id].depth > 0 => {
            return None;
        }
        pattern => {
            (line, line, stages("a map that computes each iteration's share", "that", &format!("the {pattern}")))
        }
    };
    Some(Pipeline { device_line, host_line, detail: format!("split the loop, {detail}") })
}
