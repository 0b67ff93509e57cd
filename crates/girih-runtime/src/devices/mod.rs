//! Which devices a run has, and what a call keeps on them.

mod rates;
mod residents;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use girih_device::gpu::{Api, Arena, Description, Equipment, Gpu, Station, find, may_have_gpu};
use girih_tile::{Cancellation, Error, Result, Tile, format_bytes};

pub use self::rates::DeviceRates;
pub(crate) use self::rates::tune;
pub(crate) use self::residents::Residents;
use crate::cluster::{Link, Uploads};
use crate::plan::{Offer, Plan, staging_bytes};
use crate::request::Request;
use crate::structure::Phase;
use crate::{Devices, Settings, cache};

/// Under `auto`, work that the host does sooner would not repay the start of a driver and its compiler.
pub const LEAST_HOST_SECONDS: f64 = 0.25;
/// The share of a device's memory that is used by default. Its driver and its libraries need some too.
const DEFAULT_SHARE: f64 = 0.8;

/// Less leaves no room for tiles beside a feeder's own buffers.
const LEAST_BYTES: usize = 64_000;

/// What a call keeps on its devices and its cluster. Clones share it, and it is freed with the last. No array may change
/// meanwhile.
#[derive(Clone, Default)]
pub struct Session(Arc<Kept>);

#[derive(Default)]
struct Kept {
    members: Mutex<Vec<Arc<Member>>>,
    /// The other processes that may use the same devices.
    neighbours: usize,
    uploads: Uploads,
    has_spread: AtomicBool,
}

/// A device, as one call uses it.
pub struct Member {
    pub arena: Arena,
    pub limit: usize,
    pub(crate) residents: Residents,
    pub rates: DeviceRates,
    /// Once it has failed, it gets no more of the call's work.
    failure: OnceLock<String>,
}

/// The processors of one run.
#[derive(Default)]
pub struct Crew {
    pub members: Vec<Arc<Member>>,
    /// Whether the host may take a device's work.
    pub has_host: bool,
    /// Whether GPUs were not even looked for.
    pub is_too_brief: bool,
    /// What was asked for and is absent.
    absences: Vec<String>,
}

/// The plan, whether it had to be made, and who runs it.
pub(crate) fn plan(
    phase: &Phase,
    request: Request,
    settings: &Settings,
    link: Option<&Link<'_>>,
    cancellation: &Cancellation,
) -> Result<(Arc<Plan>, bool, Crew)> {
    if settings.devices == Devices::Auto && (link.is_some() || may_have_gpu()) {
        let (plan, is_new) = cache::plan(phase, request.clone(), cancellation)?;
        if plan.seconds() < LEAST_HOST_SECONDS * link.map_or(settings.threads, |link| link.capacity.slots) as f64 {
            return Ok((plan, is_new, Crew { is_too_brief: link.is_none(), ..Crew::default() }));
        }
    }
    // The devices that count on a cluster are the executors'.
    let crew = if link.is_some() { Crew::default() } else { Crew::of(settings)? };
    let is_host_alone = matches!(&settings.devices, Devices::Named { gpus, .. } if gpus.is_empty());
    let offer = link.filter(|_| !is_host_alone).map_or_else(|| Ok(crew.offer(settings)), Link::offer)?;
    let (plan, is_new) = cache::plan(phase, Request { offer, ..request }, cancellation)?;
    Ok((plan, is_new, crew))
}

impl Crew {
    /// Fails if only devices were asked for, and none of them can be used.
    pub fn of(settings: &Settings) -> Result<Self> {
        let (has_host, wanted) = match &settings.devices {
            Devices::Auto => (true, may_have_gpu().then(real_gpus).into_iter().flatten().map(Ok).collect()),
            Devices::Named { cpu, gpus } => {
                (*cpu, gpus.iter().flat_map(|&(api, index)| named(api, index)).collect::<Vec<_>>())
            }
        };
        let mut crew = Self { has_host, ..Self::default() };
        for gpu in wanted {
            let opened =
                gpu.and_then(|gpu| gpu.open().map(|()| gpu).map_err(|cause| unusable(gpu.description(), cause)));
            match opened.map(|gpu| settings.session.member(gpu, settings)) {
                Ok(member) if member.limit < LEAST_BYTES => {
                    let cause = format!("`device_memory` must be at least {}", format_bytes(LEAST_BYTES as u64));
                    crew.absences.push(unusable(member.description(), cause));
                }
                Ok(member) if crew.members.iter().any(|other| Arc::ptr_eq(other, &member)) => {}
                Ok(member) => crew.members.push(member),
                Err(absence) => crew.absences.push(absence),
            }
        }
        crew.check().map(|()| crew)
    }

    /// Fails if nothing that was asked for is left.
    pub fn check(&self) -> Result<()> {
        match self.has_host || self.members.iter().any(|member| !member.has_failed()) {
            true => Ok(()),
            false => Err(Error::Device(self.troubles().collect::<Vec<_>>().join("; "))),
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.troubles().map(|trouble| trouble + "; its tiles are computed elsewhere")
    }

    fn troubles(&self) -> impl Iterator<Item = String> {
        self.absences.iter().chain(self.members.iter().filter_map(|member| member.failure.get())).cloned()
    }

    /// Tiles are cut for the device with the least memory, and work is weighed for the fastest.
    pub(crate) fn offer(&self, settings: &Settings) -> Option<Offer> {
        let working = || self.members.iter().filter(|member| !member.has_failed());
        let fastest = working().max_by(|a, b| a.rates.float32_flops.total_cmp(&b.rates.float32_flops))?;
        Some(Offer {
            api: fastest.description().api,
            count: working().count(),
            memory: working().map(|member| member.limit).min()?,
            largest_buffer: working().map(|member| member.description().largest_buffer).min()?,
            width: fastest.arena.gpu().width(),
            rates: fastest.rates,
            is_named: settings.devices != Devices::Auto,
            has_host: self.has_host,
            threads: settings.threads,
            host_memory: settings.memory,
        })
    }
}

/// Each card once, through CUDA if that works.
fn real_gpus() -> impl Iterator<Item = &'static Arc<Gpu>> {
    let real = |api| {
        find(api)
            .unwrap_or_default()
            .iter()
            .filter(|gpu| !gpu.description().is_software && gpu.description().defect.is_none())
    };
    let has_cuda = real(Api::Cuda).next().is_some();
    real(Api::Cuda).chain(real(Api::OpenCl).filter(move |gpu| !(has_cuda && gpu.description().is_nvidia)))
}

/// The devices that one name stands for, or why there are none.
fn named(api: Api, index: Option<usize>) -> Vec<Result<&'static Arc<Gpu>, String>> {
    let name = index.map_or_else(|| api.name().into(), |index| format!("{}:{index}", api.name()));
    match (find(api), index) {
        (Err(cause), _) => vec![Err(unusable(name, cause))],
        (Ok(all), Some(index)) => vec![
            all.get(index).ok_or_else(|| unusable(name, "there is none of that number; `girih devices` lists them")),
        ],
        (Ok(all), None) => {
            let has_gpu = all.iter().any(|gpu| !gpu.description().is_software);
            all.iter().filter(|gpu| gpu.description().is_software != has_gpu).map(Ok).collect()
        }
    }
}

fn unusable(name: impl fmt::Display, cause: impl fmt::Display) -> String {
    format!("the device {name} cannot be used: {cause}")
}

impl Session {
    /// For one of so many tasks on a machine.
    pub(crate) fn among(tasks: usize) -> Self {
        Self(Arc::new(Kept { neighbours: tasks.saturating_sub(1), ..Kept::default() }))
    }

    pub(crate) fn uploads(&self) -> &Uploads {
        &self.0.uploads
    }

    /// Notes that a stage has gone to the cluster, and tells whether it is the first.
    pub(crate) fn spreads(&self) -> bool {
        !self.0.has_spread.swap(true, Ordering::Relaxed)
    }

    fn member(&self, gpu: &Arc<Gpu>, settings: &Settings) -> Arc<Member> {
        let Description { memory, shares_memory, .. } = *gpu.description();
        let most = (memory as f64 * DEFAULT_SHARE) as usize / (self.0.neighbours + 1);
        let default = if shares_memory { most.min(settings.memory) } else { most };
        let limit = settings.device_memory.map_or(default, |asked| asked.min(memory));
        let mut members = self.0.members.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = members.iter().find(|known| Arc::ptr_eq(known.arena.gpu(), gpu) && known.limit == limit) {
            return known.clone();
        }
        let (arena, rates) = (Arena::new(gpu.clone(), limit), DeviceRates::of(gpu.description(), settings));
        members.push(Arc::new(Member {
            arena,
            limit,
            residents: Residents::default(),
            rates,
            failure: OnceLock::new(),
        }));
        members[members.len() - 1].clone()
    }

    /// Drops the devices' copies of an array whose memory is about to be written.
    pub fn forget(&self, tile: &Tile) {
        self.0
            .members
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(|member| member.residents.forget(tile));
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Session")
    }
}

impl Member {
    pub fn description(&self) -> &Description {
        self.arena.gpu().description()
    }

    /// A station for a thread that has the device to itself.
    pub fn sole_station<'a>(&'a self, settings: &'a Settings, cancellation: &'a Cancellation) -> Result<Station<'a>> {
        let (staging_bytes, cache_dir) = (staging_bytes(self.limit, settings.memory), settings.cache_dir.as_deref());
        Station::new(&self.arena, Equipment { staging_bytes, room: self.limit / 8, cache_dir, cancellation })
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    pub fn fail(&self, cause: &str) {
        self.failure.get_or_init(|| format!("the device {} failed: {cause}", self.description()));
    }
}
