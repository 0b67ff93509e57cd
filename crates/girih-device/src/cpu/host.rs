//! What generated code may ask for while it runs: memory whose size it has computed, and the pages of its inputs.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use girih_codegen::loops::{Buffer, Signature, Storage};
use girih_tile::{Error, IoContext, Order, Pages, Region, Result, TileMut};

/// Generated code knows only the first field.
#[repr(C)]
pub(super) struct Host<'a> {
    ask: unsafe extern "C" fn(*mut c_void, i64, i64) -> *mut u8,
    signature: &'a Signature,
    paged: &'a mut [Option<Pages>],
    context: IoContext<'a>,
    /// The memory of each growing buffer.
    grown: Vec<Option<TileMut>>,
    pub refusal: Option<Error>,
}

impl<'a> Host<'a> {
    pub fn new(signature: &'a Signature, paged: &'a mut [Option<Pages>], context: IoContext<'a>) -> Self {
        Self { ask, signature, paged, context, grown: Vec::new(), refusal: None }
    }

    fn answer(&mut self, buffer: usize, value: usize) -> Result<*mut u8> {
        let Buffer { dtype, storage } = &self.signature.buffers[buffer];
        if let Storage::Pages(position) = *storage {
            let pages = self.paged[position].as_mut().expect("the launch has been checked");
            pages.load(value, self.context)?;
            return Ok(pages.elements_ptr());
        }
        self.grown.resize_with(self.signature.buffers.len(), || None);
        let held = &mut self.grown[buffer];
        held.take_if(|tile| tile.region().volume() < value);
        if let Some(tile) = held {
            return Ok(tile.as_mut_ptr());
        }
        // A few sizes, so that the pool can serve the next launch too.
        let step = 1 << value.max(1 << 8).ilog2().saturating_sub(2);
        let region = Region::whole(&[value.max(1).next_multiple_of(step)]);
        Ok(held.insert(self.context.pool.take(*dtype, region, Order::RowMajor)?).as_mut_ptr())
    }
}

/// # Safety
/// `host` must point to a `Host` that nothing else is using.
unsafe extern "C" fn ask(host: *mut c_void, buffer: i64, value: i64) -> *mut u8 {
    // SAFETY: as promised.
    let host = unsafe { &mut *host.cast::<Host<'_>>() };
    let answer = catch_unwind(AssertUnwindSafe(|| host.answer(buffer as usize, value.max(0) as usize)));
    answer.unwrap_or_else(|_| Err(Error::Internal("a panic while serving a kernel".into()))).unwrap_or_else(|error| {
        host.refusal = Some(error);
        std::ptr::null_mut()
    })
}
