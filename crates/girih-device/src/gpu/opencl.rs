//! OpenCL 1.2, through the system's loader of drivers.

use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use girih_codegen::gpu::GROUP;
use opencl3::command_queue::{self as commands, CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, Device,
};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use girih_tile::{Error, Result};

use super::description::{Api, Description};
use super::driver::{Activity, Driver, Handle, Interval, Stream};
use super::find::Found;
use super::lock;

const NVIDIA: u32 = 0x10de;

/// Fails with the reason why there is none.
pub(super) fn find() -> Result<Vec<Found>> {
    let none = || Error::Device("no OpenCL driver is installed, or none has a device".into());
    let mut found = Vec::new();
    for platform in opencl3::platform::get_platforms().map_err(|_| none())? {
        // One broken driver does not hide the others.
        for device in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Device::new) {
            let Ok(description) = describe(device, found.len(), &platform.name().unwrap_or_default()) else { continue };
            found.push(Found { description, open: Box::new(move || open(device)) });
        }
    }
    if found.is_empty() { Err(none()) } else { Ok(found) }
}

fn describe(device: Device, index: usize, platform: &str) -> Result<Description, ClError> {
    let defects = [
        (device.double_fp_config().unwrap_or(0) == 0, "it lacks float64"),
        (device.single_fp_config()? & CL_FP_DENORM == 0, "it flushes tiny float32 numbers to zero"),
        (device.max_work_group_size()? < GROUP, "its groups of threads are too small"),
        (!device.available()? || !device.compiler_available()?, "it is not available, or has no compiler"),
        (!device.endian_little()?, "it is big-endian"),
    ];
    Ok(Description {
        api: Api::OpenCl,
        index,
        model: device.name()?.trim().into(),
        driver: format!("{} {}", platform.trim(), device.driver_version()?.trim()),
        memory: device.global_mem_size()? as usize,
        largest_buffer: device.max_mem_alloc_size()? as usize,
        units: device.max_compute_units()? as usize,
        megahertz: device.max_clock_frequency()? as usize,
        // A simulator claims to be of every type.
        is_software: device.dev_type()? & CL_DEVICE_TYPE_CPU != 0,
        shares_memory: device.host_unified_memory().unwrap_or(false),
        is_nvidia: device.vendor_id()? == NVIDIA,
        defect: defects.into_iter().find(|&(has, _)| has).map(|(_, defect)| defect.into()),
    })
}

fn open(device: Device) -> Result<Box<dyn Driver>> {
    let options = match device.single_fp_config().map_err(failed)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT {
        0 => "-w",
        _ => "-w -cl-fp32-correctly-rounded-divide-sqrt -DROUNDS_CORRECTLY",
    };
    Ok(Box::new(OpenCl { context: Arc::new(Context::from_device(&device).map_err(failed)?), options }))
}

fn failed(error: ClError) -> Error {
    Error::Device(format!("OpenCL reports {error}"))
}

struct OpenCl {
    context: Arc<Context>,
    options: &'static str,
}

impl Driver for OpenCl {
    /// The drivers keep caches of their own.
    fn build(&self, source: &str, names: &[String], _: Option<&Path>) -> Result<(Vec<Handle>, bool)> {
        let program = Program::create_and_build_from_source(&self.context, source, self.options)
            .map_err(|log| Error::Device(format!("OpenCL's compiler failed: {}", log.trim())))?;
        // Setting arguments is the one call that threads may not make at once.
        let kernel =
            |name: &String| Ok(Box::new(Mutex::new(Kernel::create(&program, name).map_err(failed)?)) as Handle);
        Ok((names.iter().map(kernel).collect::<Result<_>>()?, false))
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // SAFETY: no host memory is given.
        let buffer = unsafe { Buffer::<u8>::create(&self.context, CL_MEM_READ_WRITE, bytes, null_mut()) };
        Ok(Box::new(buffer.map_err(failed)?))
    }

    /// Mapping a buffer that the driver has allocated on the host is the way to pinned memory.
    fn stream(&self, staging_bytes: usize) -> Result<Box<dyn Stream>> {
        let queue = CommandQueue::create_default(&self.context, CL_QUEUE_PROFILING_ENABLE).map_err(failed)?;
        let (bytes, mut mapped) = (2 * staging_bytes + ALIGNMENT, null_mut());
        // SAFETY: no host memory is given, and the range that is mapped is the buffer's.
        let pinned = unsafe {
            let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
            let pinned = Buffer::<u8>::create(&self.context, flags, bytes, null_mut()).map_err(failed)?;
            let access = CL_MAP_READ | CL_MAP_WRITE;
            queue.enqueue_map_buffer(&pinned, CL_BLOCKING, access, 0, bytes, &mut mapped, &[]).map_err(failed)?;
            mapped.cast::<u8>().write_bytes(0, bytes);
            pinned
        };
        let (mapped, commands) = (mapped.cast(), Vec::new());
        Ok(Box::new(Queue { queue, pinned, mapped, staging_bytes, commands, last_uses: [None; 2] }))
    }
}

const ALIGNMENT: usize = 64;

struct Queue {
    queue: CommandQueue,
    pinned: Buffer<u8>,
    mapped: *mut u8,
    staging_bytes: usize,
    /// Since the last `finish`, each with the time at which it was queued.
    commands: Vec<(Activity, Instant, Event)>,
    /// For each half, the position of the last command that uses it.
    last_uses: [Option<usize>; 2],
}

// SAFETY: the mapping belongs to the queue, and OpenCL's objects may be used from any thread.
unsafe impl Send for Queue {}

impl Queue {
    fn half(&self, half: usize) -> *mut u8 {
        assert!(half < 2);
        self.mapped.wrapping_add(self.mapped.align_offset(ALIGNMENT) + half * self.staging_bytes)
    }

    /// A driver may hold commands back until it is told to send them.
    fn note(&mut self, activity: Activity, queued: Instant, event: Result<Event, ClError>) -> Result<()> {
        self.commands.push((activity, queued, event.map_err(failed)?));
        self.queue.flush().map_err(failed)
    }

    fn transfer(
        &mut self,
        activity: Activity,
        half: usize,
        bytes: usize,
        memory: &Handle,
        offset: usize,
    ) -> Result<()> {
        assert!(bytes <= self.staging_bytes);
        let (queue, memory, host, queued) = (self.queue.get(), buffer(memory).get(), self.half(half), Instant::now());
        // SAFETY: the half is lent out again only once this command has ended, and OpenCL checks the buffer's range.
        let event = unsafe {
            match activity {
                Activity::Upload => commands::enqueue_write_buffer(
                    queue,
                    memory,
                    CL_NON_BLOCKING,
                    offset,
                    bytes,
                    host.cast(),
                    0,
                    null(),
                ),
                _ => {
                    commands::enqueue_read_buffer(queue, memory, CL_NON_BLOCKING, offset, bytes, host.cast(), 0, null())
                }
            }
        };
        self.last_uses[half] = event.is_ok().then_some(self.commands.len());
        self.note(activity, queued, event.map(Event::new).map_err(ClError))
    }
}

fn buffer(memory: &Handle) -> &Buffer<u8> {
    memory.downcast_ref().expect("memory stays with its driver")
}

impl Stream for Queue {
    fn staging(&mut self, half: usize) -> Result<&mut [u8]> {
        if let Some(position) = self.last_uses[half] {
            self.commands[position].2.wait().map_err(failed)?;
        }
        // SAFETY: the half lies within the mapping, is initialised, and no command uses it now.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.half(half), self.staging_bytes) })
    }

    fn upload(&mut self, half: usize, bytes: usize, memory: &Handle, offset: usize) -> Result<()> {
        self.transfer(Activity::Upload, half, bytes, memory, offset)
    }

    fn download(&mut self, half: usize, bytes: usize, memory: &Handle, offset: usize) -> Result<()> {
        self.transfer(Activity::Download, half, bytes, memory, offset)
    }

    unsafe fn launch(&mut self, kernel: &Handle, groups: usize, buffers: &[&Handle], words: &[i64]) -> Result<()> {
        let kernel = kernel.downcast_ref::<Mutex<Kernel>>().expect("a kernel stays with its driver");
        let kernel = lock(kernel);
        // SAFETY: OpenCL checks the arguments' number and sizes, and the caller vouches for what the kernel does.
        let (queued, event) = unsafe {
            (0..)
                .zip(buffers)
                .try_for_each(|(at, memory)| kernel.set_arg(at, &buffer(memory).get()))
                .map_err(failed)?;
            (buffers.len() as u32..).zip(words).try_for_each(|(at, word)| kernel.set_arg(at, word)).map_err(failed)?;
            (
                Instant::now(),
                self.queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &(groups * GROUP), &GROUP, &[]),
            )
        };
        drop(kernel);
        self.note(Activity::Kernel, queued, event)
    }

    fn finish(&mut self) -> Result<Vec<Interval>> {
        self.queue.finish().map_err(failed)?;
        self.last_uses = [None; 2];
        let interval = |(activity, queued, event): (Activity, Instant, Event)| {
            // `finish` does not tell of a command that failed.
            match event.command_execution_status()?.0 {
                status @ ..0 => Err(ClError(status)),
                _ => {
                    let origin = event.profiling_command_queued()?;
                    let moved = |time: u64| queued + Duration::from_nanos(time.saturating_sub(origin));
                    let (start, end) = (event.profiling_command_start()?, event.profiling_command_end()?);
                    Ok(Interval { activity, start: moved(start), end: moved(end) })
                }
            }
        };
        self.commands.drain(..).map(interval).collect::<Result<_, _>>().map_err(failed)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that was made with the queue, and nothing borrows it any more.
        let _ = unsafe { self.queue.enqueue_unmap_mem_object(self.pinned.get(), self.mapped.cast(), &[]) };
        let _ = self.queue.finish();
    }
}
