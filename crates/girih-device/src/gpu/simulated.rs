//! Makes OpenCL devices slow, faulty or other than they are, so that the pipeline can be tried without a GPU.
//!
//! `GIRIH_SIMULATE_DEVICE` holds words separated by commas. The kernels still run, and their results are real.
//!
//! | word | meaning |
//! |---|---|
//! | `only=N` | the rest applies to this device alone |
//! | `hardware` | it passes for a GPU |
//! | `no_float64` | it lacks float64 |
//! | `memory=BYTES` | allocations fail beyond this, whatever it claims to have |
//! | `fail_after=N` | every launch after the first N fails |
//! | `threads_per_second=R` | kernels run one at a time, at this rate |
//! | `bytes_per_second=R` | so do uploads, and so do downloads |

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use girih_codegen::gpu::GROUP;
use girih_tile::{Budget, Error, Lease, Result};

use super::description::Api;
use super::driver::{Activity, Driver, Handle, Interval, Stream};
use super::find::Found;
use super::lock;

const VARIABLE: &str = "GIRIH_SIMULATE_DEVICE";

pub(super) fn is_asked() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|words| !words.is_empty())
}

/// The device as the environment wants it.
pub(super) fn as_asked(Found { mut description, open }: Found) -> Result<Found> {
    let (words, mut traits) = (std::env::var(VARIABLE).unwrap_or_default(), Traits::default());
    let is_other = |word: &str| word.strip_prefix("only=").is_some_and(|index| index != description.index.to_string());
    if words.is_empty() || description.api != Api::OpenCl || words.split(',').any(is_other) {
        return Ok(Found { description, open });
    }
    for word in words.split(',') {
        let (name, value) = word.split_once('=').unwrap_or((word, "0"));
        match (name, value.parse::<f64>()) {
            ("only", Ok(_)) => {}
            ("hardware", _) => (description.is_software, description.shares_memory) = (false, false),
            ("no_float64", _) => description.defect = Some("it lacks float64".into()),
            ("memory", Ok(bytes)) => traits.memory = Some(bytes as usize),
            ("fail_after", Ok(count)) => traits.launches = Some(count as usize),
            ("threads_per_second", Ok(rate @ 1.0..)) => traits.thread_rate = Some(rate),
            ("bytes_per_second", Ok(rate @ 1.0..)) => traits.byte_rate = Some(rate),
            _ => return Err(Error::Device(format!("{VARIABLE} does not take {word:?}"))),
        }
    }
    description.model += " (simulated)";
    let open = move || {
        let (memory, free_at) = (Budget::new(traits.memory.unwrap_or(usize::MAX)), Mutex::new([Instant::now(); 3]));
        let state = Arc::new(State { traits, memory, launches: AtomicUsize::new(0), free_at });
        Ok(Box::new(Simulated { real: open()?, state }) as Box<dyn Driver>)
    };
    Ok(Found { description, open: Box::new(open) })
}

#[derive(Clone, Copy, Default)]
struct Traits {
    memory: Option<usize>,
    launches: Option<usize>,
    thread_rate: Option<f64>,
    byte_rate: Option<f64>,
}

struct State {
    traits: Traits,
    memory: Budget,
    launches: AtomicUsize,
    /// For each activity, when its engine has done all that it was given.
    free_at: Mutex<[Instant; 3]>,
}

struct Simulated {
    real: Box<dyn Driver>,
    state: Arc<State>,
}

impl Driver for Simulated {
    fn build(&self, source: &str, names: &[String], cache_dir: Option<&Path>) -> Result<(Vec<Handle>, bool)> {
        self.real.build(source, names, cache_dir)
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        let lease = self.state.memory.lease(bytes).map_err(|_| Error::Device("it is out of memory".into()))?;
        Ok(Box::new((self.real.allocate(bytes)?, lease)))
    }

    fn stream(&self, staging_bytes: usize) -> Result<Box<dyn Stream>> {
        let (real, state) = (self.real.stream(staging_bytes)?, self.state.clone());
        Ok(Box::new(Delayed { real, state, intervals: Vec::new(), half_free_at: [Instant::now(); 2] }))
    }
}

fn real(memory: &Handle) -> &Handle {
    &memory.downcast_ref::<(Handle, Lease)>().expect("memory stays with its driver").0
}

/// Books each command on its engine, and makes whoever waits for it sleep until it would have ended.
struct Delayed {
    real: Box<dyn Stream>,
    state: Arc<State>,
    intervals: Vec<Interval>,
    half_free_at: [Instant; 2],
}

impl Delayed {
    fn book(&mut self, activity: Activity, amount: usize) -> Instant {
        let Traits { thread_rate, byte_rate, .. } = self.state.traits;
        let rate = if activity == Activity::Kernel { thread_rate } else { byte_rate };
        let mut free_at = lock(&self.state.free_at);
        let ready = self.intervals.last().map_or(Instant::now(), |last| last.end.max(Instant::now()));
        let start = ready.max(free_at[activity as usize]);
        let end = start + Duration::from_secs_f64(rate.map_or(0.0, |rate| amount as f64 / rate));
        free_at[activity as usize] = end;
        self.intervals.push(Interval { activity, start, end });
        end
    }
}

fn sleep_until(time: Instant) {
    std::thread::sleep(time.saturating_duration_since(Instant::now()));
}

impl Stream for Delayed {
    fn staging(&mut self, half: usize) -> Result<&mut [u8]> {
        sleep_until(self.half_free_at[half]);
        self.real.staging(half)
    }

    fn upload(&mut self, half: usize, bytes: usize, memory: &Handle, offset: usize) -> Result<()> {
        self.half_free_at[half] = self.book(Activity::Upload, bytes);
        self.real.upload(half, bytes, real(memory), offset)
    }

    fn download(&mut self, half: usize, bytes: usize, memory: &Handle, offset: usize) -> Result<()> {
        self.half_free_at[half] = self.book(Activity::Download, bytes);
        self.real.download(half, bytes, real(memory), offset)
    }

    unsafe fn launch(&mut self, kernel: &Handle, groups: usize, buffers: &[&Handle], words: &[i64]) -> Result<()> {
        let earlier = self.state.launches.fetch_add(1, Ordering::Relaxed);
        if self.state.traits.launches.is_some_and(|most| earlier >= most) {
            return Err(Error::Device("a simulated failure".into()));
        }
        self.book(Activity::Kernel, groups * GROUP);
        let buffers: Vec<_> = buffers.iter().copied().map(real).collect();
        // SAFETY: these are the caller's arguments.
        unsafe { self.real.launch(kernel, groups, &buffers, words) }
    }

    fn finish(&mut self) -> Result<Vec<Interval>> {
        self.intervals.last().into_iter().for_each(|last| sleep_until(last.end));
        let (measured, booked) = (self.real.finish()?, std::mem::take(&mut self.intervals));
        Ok(if self.state.traits.thread_rate.is_some() { booked } else { measured })
    }
}
