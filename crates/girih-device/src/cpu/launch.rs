//! Calls a loaded kernel, having checked all that its code takes on trust.

use std::ffi::c_void;
use std::ptr::null_mut;

use girih_codegen::Specialisation;
use girih_codegen::loops::{Buffer, Extent, Fault, Signature, Storage, TileId, Word};
use girih_ir::{Launch, check_index, check_segment};
use girih_tile::{Error, IoContext, Layout, Order, Pages, Region, Result, Span, TileMut};
use smallvec::SmallVec;

use super::host::Host;
use super::{Code, Key};
use crate::CompiledKernel;

/// A kernel, and the code that was made from it.
pub(super) struct CpuKernel {
    pub key: Key,
    pub signature: Signature,
    pub code: Code,
}

impl CompiledKernel for CpuKernel {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<()> {
        self.key.kernel.check(launch)?;
        if launch.domain.volume() == 0 {
            return Ok(());
        }
        self.check_promises(launch)?;
        let words: SmallVec<[i64; 32]> = self.signature.words.iter().map(|&(_, word)| evaluate(word, launch)).collect();
        let mut scratch = Vec::new();
        let addresses = self.signature.passed_buffers().map(|(_, buffer)| address(buffer, launch, &mut scratch));
        let addresses = addresses.collect::<Result<SmallVec<[_; 16]>>>()?;
        let mut details = [0; Fault::MOST_DETAILS];
        let cancelled = launch.cancellation.flag().as_ptr().cast();
        let mut host = Host::new(
            &self.signature,
            launch.paged,
            IoContext { pool: launch.pool, cancellation: launch.cancellation },
        );
        // SAFETY: the arguments follow the signature that the code was made from, and the two checks above are the
        // conditions under which lowered code stays within its buffers. Outputs and scratch are exclusive, the flag is
        // read atomically, and the code and all the memory outlive the call.
        let status = unsafe {
            (self.code.entry_point)(
                addresses.as_ptr(),
                words.as_ptr(),
                details.as_mut_ptr(),
                cancelled,
                (&raw mut host).cast(),
            )
        };
        Fault::from_status(status).map_or(Ok(()), |fault| Err(explain(fault, details, &self.signature, host.refusal)))
    }

    fn source(&self) -> String {
        self.key.source().unwrap_or_default()
    }
}

impl CpuKernel {
    fn check_promises(&self, launch: &Launch<'_>) -> Result<()> {
        let Specialisation { unit_axes, scalars, paged, has_all_keys, bounds, short_axes: _, streams_outputs: _ } =
            &self.key.specialisation;
        let pages_hold = (0..launch.paged.len()).filter(|&at| launch.paged[at].is_some()).eq(paged.iter().copied());
        let keys_hold = !has_all_keys
            || launch.outputs.iter().enumerate().all(|(position, tile)| {
                let needed = self.key.kernel.output_region(position, launch.domain, launch.scalars);
                needed.volume() == 0 || tile.region().contains(&needed)
            });
        let units_hold = unit_axes.iter().enumerate().all(|(position, axis)| {
            let tile = launch.input_layout(position);
            let is_unit = |axis| tile.strides().get(axis) == Some(&1) || tile.shape().get(axis) <= Some(&1);
            tile.region().volume() == 0 || axis.is_none_or(is_unit)
        });
        let scalars_hold = (launch.scalars.iter().zip(scalars))
            .all(|(given, promised)| promised.is_none_or(|promised| *given == promised.into()));
        let bounds_hold = (launch.scalars.iter().zip(bounds))
            .all(|(given, bound)| bound.is_none_or(|bound| given.bits() as i64 <= bound));
        let is_inside = self.key.kernel.contains(launch.domain, launch.scalars);
        match units_hold && pages_hold && keys_hold && scalars_hold && bounds_hold && is_inside {
            true => Ok(()),
            false => Err(Error::Internal(format!(
                "a launch on {:?} with {:?} is outside its domain, or breaks {:?}",
                launch.domain, launch.scalars, self.key.specialisation
            ))),
        }
    }
}

fn evaluate(word: Word, launch: &Launch<'_>) -> i64 {
    let layout = |tile| -> &Layout {
        match tile {
            TileId::Input(position) => launch.input_layout(position),
            TileId::Output(position) => &launch.outputs[position],
        }
    };
    match word {
        Word::Slots(position) => launch.paged[position].as_ref().map_or(0, Pages::slots) as i64,
        _ => crate::words::evaluate(word, launch.domain, launch.scalars, launch.first, layout),
    }
}

/// Where a buffer starts. Memory that is taken for it is kept in `scratch`.
fn address(buffer: &Buffer, launch: &mut Launch<'_>, scratch: &mut Vec<TileMut>) -> Result<*mut c_void> {
    Ok(match &buffer.storage {
        Storage::Tile(TileId::Input(position)) => launch.arrays[*position].as_ptr().cast_mut().cast(),
        Storage::Tile(TileId::Output(position)) => launch.outputs[*position].as_mut_ptr().cast(),
        Storage::Scratch(extents) => {
            let lengths = extents.iter().map(|extent| match *extent {
                Extent::Constant(length) => length,
                Extent::Scalar(position) => launch.scalars[position].bits() as i64,
            });
            let region: Region = lengths.map(|length| Span::new(0, length.max(0) as usize)).collect();
            let mut tile = launch.pool.take(buffer.dtype, region, Order::RowMajor)?;
            let address = tile.as_mut_ptr().cast();
            scratch.push(tile);
            address
        }
        Storage::Pages(position) => launch.paged[*position].as_mut().map_or(null_mut(), Pages::elements_ptr).cast(),
        Storage::Tags(position) => launch.paged[*position].as_mut().map_or(null_mut(), Pages::tags_ptr).cast(),
        Storage::Local(_) | Storage::Growing => null_mut(),
        Storage::Shared(_) | Storage::Temporary(_) | Storage::Faults => unreachable!("only a GPU has these"),
    })
}

fn explain(fault: Fault, details: [i64; Fault::MOST_DETAILS], signature: &Signature, refusal: Option<Error>) -> Error {
    let [first, second, third, _] = details;
    let unchecked = || Error::Internal(format!("the unchecked index {first} is outside an axis of size {second}"));
    match fault {
        Fault::Complaint => signature.complaints[first as usize].error(details[1..].iter().copied()),
        Fault::Refused => refusal.unwrap_or_else(unchecked),
        Fault::Index => check_index(first, second).err().unwrap_or_else(unchecked),
        Fault::Key => Error::Index(format!("group key {first} is out of range for size {second}")),
        Fault::Segment => check_segment([first, second, third]).err().unwrap_or_else(unchecked),
        Fault::Unchecked => unchecked(),
        Fault::Cancelled => Error::Cancelled,
    }
}
