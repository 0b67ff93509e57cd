//! The options with every layer applied.

use std::path::Path;

use girih_tile::{Cancellation, Result};

use super::{Device, Options, Progress, ProgressCallback, Setting, Tier, environment, machine};

/// The value of each option that a call on this thread would use. See [`Options`] for their meanings.
#[derive(Clone)]
pub struct Settings {
    pub(crate) runtime: girih_runtime::Settings,
    pub(crate) cancellation: Cancellation,
    on_progress: Option<ProgressCallback>,
    device: Device,
    progress: Option<bool>,
}

impl Settings {
    /// What tells long work to stop.
    #[doc(hidden)]
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Fails if a scope or a `GIRIH_<NAME>` variable holds a wrong value.
    pub fn current() -> Result<Self> {
        let Options { mut chosen, cluster, reserved, checkpoint, cancellation, on_progress } = Options::current();
        let cluster = cluster.flatten();
        let defaults = cluster.as_ref().map(|cluster| cluster.defaults());
        let (mut memory, mut threads, mut spill_dir, mut cache_dir, mut progress) = (None, None, None, None, None);
        let (mut device, mut fusion, mut numa, mut tier) = (Device::auto(), true, false, girih_runtime::Tier::Auto);
        let (mut device_memory, mut density_threshold) = (None, None);
        for (position, name) in Options::NAMES.iter().enumerate() {
            let setting = match chosen.remove(name).flatten() {
                Some(setting) => Some(setting.checked()?),
                None => match defaults.and_then(|defaults| defaults.options.iter().find(|(own, _)| own == name)) {
                    Some((_, text)) => Some(Setting::parse(name, text.as_ref())?),
                    None => environment::setting(position)?,
                },
            };
            match setting {
                Some(Setting::Memory(bytes)) => memory = Some(bytes),
                Some(Setting::Threads(count)) => threads = Some(count),
                Some(Setting::Device(chosen)) => device = chosen,
                Some(Setting::DeviceMemory(bytes)) => device_memory = Some(bytes),
                Some(Setting::DensityThreshold(density)) => density_threshold = Some(density),
                Some(Setting::Fusion(on)) => fusion = on,
                Some(Setting::Numa(on)) => numa = on,
                Some(Setting::Tier(Tier::Native)) => tier = girih_runtime::Tier::Native,
                Some(Setting::Tier(Tier::Quick)) => tier = girih_runtime::Tier::Quick,
                Some(Setting::Tier(Tier::Interpreter)) => tier = girih_runtime::Tier::Interpreter,
                Some(Setting::SpillDir(folder)) => spill_dir = Some(folder),
                Some(Setting::CacheDir(folder)) => cache_dir = Some(folder),
                Some(Setting::Progress(on)) => progress = Some(on),
                Some(Setting::Tier(Tier::Auto)) | None => {}
            }
        }
        let (own_memory, threads) =
            (memory.unwrap_or_else(|| machine::memory() / 2), threads.unwrap_or_else(machine::cores));
        let memory = memory.or(defaults.map(|defaults| defaults.task_memory)).unwrap_or(own_memory);
        let runtime = girih_runtime::Settings {
            memory,
            reserved: reserved.saturating_add(crate::run::held_bytes()),
            headroom: own_memory.saturating_sub(memory),
            threads,
            devices: device.for_runtime(),
            device_memory,
            session: girih_runtime::Session::default(),
            cluster,
            fusion,
            tier,
            runs: 1,
            numa,
            density_threshold,
            spill_dir,
            cache_dir,
            checkpoint,
        };
        Ok(Self { runtime, cancellation: cancellation.unwrap_or_default(), on_progress, device, progress })
    }

    /// The memory limit, in bytes.
    pub fn memory(&self) -> usize {
        self.runtime.memory
    }

    /// The most that results may take. On a cluster, that can be more than a task has.
    pub(crate) fn own_memory(&self) -> usize {
        self.runtime.memory + self.runtime.headroom
    }

    /// The number of threads that compute.
    pub fn threads(&self) -> usize {
        self.runtime.threads
    }

    /// Where tiles are computed.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The most bytes to hold on each GPU, if that was chosen.
    pub fn device_memory(&self) -> Option<usize> {
        self.runtime.device_memory
    }

    /// The density from which a tile of a product goes to the dense kernel, if one was chosen.
    pub fn density_threshold(&self) -> Option<f64> {
        self.runtime.density_threshold
    }

    /// Whether patterns are merged into one another.
    pub fn fusion(&self) -> bool {
        self.runtime.fusion
    }

    /// Whether workers are pinned to memory nodes.
    pub fn numa(&self) -> bool {
        self.runtime.numa
    }

    /// How patterns are run.
    pub fn tier(&self) -> Tier {
        match self.runtime.tier {
            girih_runtime::Tier::Auto => Tier::Auto,
            girih_runtime::Tier::Native => Tier::Native,
            girih_runtime::Tier::Quick => Tier::Quick,
            girih_runtime::Tier::Interpreter => Tier::Interpreter,
        }
    }

    /// The folder for spills, if one was chosen.
    pub fn spill_dir(&self) -> Option<&Path> {
        self.runtime.spill_dir.as_deref()
    }

    /// The folder for compiled kernels, if one was chosen.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.runtime.cache_dir.as_deref()
    }

    /// Whether progress is wanted, if that was said.
    pub fn progress(&self) -> Option<bool> {
        self.progress
    }

    pub(crate) fn progress_callback(&self) -> Option<impl Fn(&girih_runtime::Progress<'_>)> {
        let callback = self.on_progress.as_ref().filter(|_| self.progress != Some(false))?;
        Some(move |progress: &girih_runtime::Progress<'_>| callback(&Progress(*progress)))
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.runtime.fmt(formatter)
    }
}

/// The current options, as the runtime takes them.
pub fn runtime_settings() -> Result<girih_runtime::Settings> {
    Ok(Settings::current()?.runtime)
}
