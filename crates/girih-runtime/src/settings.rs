//! The options of one run, with every default filled in.

use std::path::PathBuf;
use std::sync::Arc;

use girih_device::gpu::Api;
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::{Checkpoint, Session};

/// How patterns are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tier {
    /// By the size of the work.
    Auto,
    /// C, through the system's compiler.
    Native,
    /// Machine code that this process makes.
    Quick,
    Interpreter,
}

/// Which processors compute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Devices {
    /// The host, and real GPUs where they pay.
    Auto,
    /// Each of these gets tiles. Without an index, an interface stands for all its GPUs, or failing those for its
    /// software devices.
    Named { cpu: bool, gpus: Vec<(Api, Option<usize>)> },
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The most bytes that the run may hold, its results included.
    pub memory: usize,
    /// The part of that which the caller holds already.
    pub reserved: usize,
    /// What the driver of a cluster may hold beyond `memory`, which is then for each task.
    pub headroom: usize,
    pub threads: usize,
    pub devices: Devices,
    /// The most bytes to hold on each device. `None` takes most of what it has.
    pub device_memory: Option<usize>,
    /// What stays on the devices and the cluster from one run to the next.
    pub session: Session,
    pub cluster: Option<Arc<dyn Cluster>>,
    /// Whether patterns are merged into one another. Tiles are shared between them either way.
    pub fusion: bool,
    pub tier: Tier,
    /// How many runs like this one the caller means to make. All of them repay the compiling.
    pub runs: usize,
    /// Whether workers and their tasks are kept on memory nodes, if the machine has several.
    pub numa: bool,
    /// Tiles of a product that are at least this dense go to the dense kernel. `None` leaves it to a cost model.
    pub density_threshold: Option<f64>,
    /// `None` picks a temporary folder that is on disk.
    pub spill_dir: Option<PathBuf>,
    /// Where compiled kernels are kept. `None` picks the user's cache.
    pub cache_dir: Option<PathBuf>,
    /// Where finished work is kept, and found.
    pub checkpoint: Option<Arc<Checkpoint>>,
}
