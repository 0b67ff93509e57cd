//! Options, in three layers: the defaults, the environment, and the scopes of the current thread.

mod device;
pub(crate) mod environment;
pub(crate) mod machine;
mod setting;
mod settings;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use girih_runtime::Checkpoint;
use girih_runtime::cluster::Cluster;
use girih_tile::{Cancellation, Result};

pub use self::device::Device;
use self::setting::Setting;
pub use self::setting::{Tier, size_of_option};
pub use self::settings::{Settings, runtime_settings};

type ProgressCallback = Arc<dyn Fn(&Progress<'_>) + Send + Sync>;

thread_local! {
    /// The open scopes, outermost first. A closed one leaves a gap until those inside it are closed too.
    static SCOPES: RefCell<Vec<Option<Options>>> = const { RefCell::new(Vec::new()) };
}

/// Options for the calls that one thread makes within a [`scope`](Self::scope).
///
/// What a scope does not set comes from the scopes around it, then from the environment variable `GIRIH_<NAME>`, and
/// last from the default.
///
/// | name | as text | default |
/// |---|---|---|
/// | `memory` | bytes, or such as `512MB`, `8GiB` | half of the machine's or the container's memory |
/// | `threads` | a count | the cores available |
/// | `device` | `auto`, or any of `cpu`, `opencl`, `cuda`, `opencl:N`, `cuda:N` joined by `+` | `auto` |
/// | `device_memory` | as `memory` | most of each device's |
/// | `density_threshold` | from 0 to 1 | a cost model |
/// | `fusion` | `true`, `false` | `true` |
/// | `tier` | `auto`, `native`, `quick`, `interpreter` | `auto` |
/// | `numa` | `true`, `false` | `false` |
/// | `spill_dir` | a folder | a temporary folder that is on disk |
/// | `cache_dir` | a folder | the user's cache |
/// | `progress` | `true`, `false` | left to the program that shows it |
///
/// ```
/// use girih::{Options, Settings};
///
/// let _outer = Options::new().memory(512_000_000).threads(2).enter();
/// let inner = Options::new().threads(1).scope(Settings::current)?;
/// assert_eq!((inner.memory(), inner.threads()), (512_000_000, 1));
/// assert_eq!(Settings::current()?.threads(), 2);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "options have no effect outside their scope"]
pub struct Options {
    /// `None` undoes what the scopes around this one set.
    chosen: BTreeMap<&'static str, Option<Setting>>,
    /// `Some(None)` undoes that of the scopes around this one.
    cluster: Option<Option<Arc<dyn Cluster>>>,
    reserved: usize,
    checkpoint: Option<Arc<Checkpoint>>,
    cancellation: Option<Cancellation>,
    on_progress: Option<ProgressCallback>,
}

impl Options {
    /// The names that [`set`](Self::set) takes.
    pub const NAMES: &[&str] = &[
        "memory",
        "threads",
        "device",
        "device_memory",
        "density_threshold",
        "fusion",
        "tier",
        "numa",
        "spill_dir",
        "cache_dir",
        "progress",
    ];

    /// Options that set nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// All that this thread's open scopes set. A scope of these on another thread carries them over to it.
    pub fn current() -> Self {
        SCOPES.with_borrow(|scopes| scopes.iter().flatten().fold(Self::new(), Self::overridden_by))
    }

    /// These options, except where `inner` sets or resets one.
    #[doc(hidden)]
    pub fn overridden_by(mut self, inner: &Self) -> Self {
        self.chosen.extend(inner.chosen.clone());
        self.cluster = inner.cluster.clone().or(self.cluster);
        self.reserved = self.reserved.saturating_add(inner.reserved);
        self.checkpoint = inner.checkpoint.clone().or(self.checkpoint);
        self.cancellation = inner.cancellation.clone().or(self.cancellation);
        self.on_progress = inner.on_progress.clone().or(self.on_progress);
        self
    }

    /// Runs `work` with these options.
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guard = self.enter();
        work()
    }

    /// Opens a scope on this thread that lasts until the guard is dropped.
    pub fn enter(&self) -> OptionsGuard {
        SCOPES.with_borrow_mut(|scopes| {
            scopes.push(Some(self.clone()));
            OptionsGuard { position: scopes.len() - 1, on_one_thread: PhantomData }
        })
    }

    /// Sets an option from text, as the environment does.
    pub fn set(&mut self, name: &str, text: impl AsRef<OsStr>) -> Result<()> {
        let setting = Setting::parse(name, text.as_ref())?;
        self.chosen.insert(setting.name(), Some(setting));
        Ok(())
    }

    /// Returns an option to its value outside all scopes.
    pub fn reset(&mut self, name: &str) -> Result<()> {
        let known = Self::NAMES.iter().find(|&&known| known == name).ok_or_else(|| setting::unknown(name))?;
        self.chosen.insert(known, None);
        Ok(())
    }

    /// The most bytes by which a call may grow the process, its results included.
    pub fn memory(self, bytes: usize) -> Self {
        self.with(Setting::Memory(bytes))
    }

    /// Counts bytes that the caller holds against the limit, so that several calls can keep to it together. The
    /// reservations of nested scopes add up.
    pub fn reserve(self, bytes: usize) -> Self {
        Self { reserved: self.reserved.saturating_add(bytes), ..self }
    }

    /// The number of threads that compute. The results do not depend on it.
    pub fn threads(self, count: usize) -> Self {
        self.with(Setting::Threads(count))
    }

    /// Where tiles are computed.
    pub fn device(self, device: Device) -> Self {
        self.with(Setting::Device(device))
    }

    /// The most bytes that a call may hold on each GPU. Larger data passes through it in tiles.
    pub fn device_memory(self, bytes: usize) -> Self {
        self.with(Setting::DeviceMemory(bytes))
    }

    /// Sends the tiles of a product that are at least this dense to the dense kernel, and the rest to the sparse one, in
    /// place of the cost model's choice.
    pub fn density_threshold(self, density: f64) -> Self {
        self.with(Setting::DensityThreshold(density))
    }

    /// Whether patterns are merged into one another.
    pub fn fusion(self, on: bool) -> Self {
        self.with(Setting::Fusion(on))
    }

    /// Whether to pin workers to memory nodes, and keep each tile on the node that reads it. It changes no result, and
    /// does nothing on a machine with one node.
    pub fn numa(self, on: bool) -> Self {
        self.with(Setting::Numa(on))
    }

    /// How patterns are run.
    pub fn tier(self, tier: Tier) -> Self {
        self.with(Setting::Tier(tier))
    }

    /// The folder for intermediate arrays that do not fit in memory.
    pub fn spill_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.with(Setting::SpillDir(folder.into()))
    }

    /// The folder for compiled kernels.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.with(Setting::CacheDir(folder.into()))
    }

    /// Whether progress is wanted. If not, the callback of [`on_progress`](Self::on_progress) is not called.
    pub fn progress(self, on: bool) -> Self {
        self.with(Setting::Progress(on))
    }

    /// Calls `callback` on the computing call's own thread, several times a second during long work.
    pub fn on_progress(self, callback: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(callback)), ..self }
    }

    /// Lets any thread stop the scope's calls, which then fail with [`Error::Cancelled`](crate::Error::Cancelled).
    ///
    /// ```
    /// use girih::{Array, Cancellation, Error, Options};
    ///
    /// let cancellation = Cancellation::default();
    /// let options = Options::new().cancellation(cancellation.clone());
    /// cancellation.cancel();
    /// assert_eq!(options.scope(|| Array::arange(0, 9, 1).sum(..).compute()).err(), Some(Error::Cancelled));
    /// # Ok::<(), girih::Error>(())
    /// ```
    pub fn cancellation(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// Runs large stages on a cluster, or with `None` on this machine.
    #[doc(hidden)]
    pub fn cluster(self, cluster: Option<Arc<dyn Cluster>>) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// Keeps finished work there, and takes what it has.
    #[doc(hidden)]
    pub fn checkpoint(self, checkpoint: Arc<Checkpoint>) -> Self {
        Self { checkpoint: Some(checkpoint), ..self }
    }

    fn with(mut self, setting: Setting) -> Self {
        self.chosen.insert(setting.name(), Some(setting));
        self
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Options").field(&self.chosen.values().flatten().collect::<Vec<_>>()).finish()
    }
}

/// Ends the scope that [`Options::enter`] opened when it is dropped. Guards may be dropped in any order.
#[derive(Debug)]
#[must_use = "the scope ends when the guard is dropped"]
pub struct OptionsGuard {
    position: usize,
    on_one_thread: PhantomData<*const ()>,
}

impl Drop for OptionsGuard {
    fn drop(&mut self) {
        // The options are dropped outside the borrow, since a callback's own drop may use them. If the thread is
        // ending, the scopes may be gone already.
        let _closed = SCOPES.try_with(|scopes| {
            let mut scopes = scopes.borrow_mut();
            let closed = scopes[self.position].take();
            while scopes.pop_if(|scope| scope.is_none()).is_some() {}
            closed
        });
    }
}

/// How far one run has come. A call such as a fit may make several runs.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a>(pub(crate) girih_runtime::Progress<'a>);

impl Progress<'_> {
    /// The name of the stage under way.
    pub fn stage(&self) -> &str {
        self.0.stage
    }

    /// The projected share of the run that is done, from 0 to 1; inside a loop, the share of the round.
    pub fn fraction(&self) -> f64 {
        self.0.fraction
    }

    /// The round of the innermost loop, from 1.
    pub fn round(&self) -> Option<u64> {
        self.0.round
    }
}
