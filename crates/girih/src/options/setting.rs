//! The value of one option, and its spelling as text.

use std::ffi::OsStr;
use std::path::PathBuf;

use girih_tile::{Error, Result};

use super::{Device, Options};

/// Far more than any machine has cores, and few enough that starting them cannot bring it down.
const MOST_THREADS: usize = 4096;

/// How patterns are run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// By the size of each kernel's work: the interpreter, the quick tier or native code.
    #[default]
    Auto,
    /// Generated C, built by the system's compiler and cached on disk.
    Native,
    /// Machine code that is made in milliseconds, with no C compiler.
    Quick,
    /// The plain interpreter, which is slow.
    Interpreter,
}

#[derive(Clone, Debug)]
pub(super) enum Setting {
    Memory(usize),
    Threads(usize),
    Device(Device),
    DeviceMemory(usize),
    DensityThreshold(f64),
    Fusion(bool),
    Numa(bool),
    Tier(Tier),
    SpillDir(PathBuf),
    CacheDir(PathBuf),
    Progress(bool),
}

impl Setting {
    pub fn parse(name: &str, raw: &OsStr) -> Result<Self> {
        let text = raw.to_string_lossy().trim().to_ascii_lowercase();
        let expected = |what: &str| Error::Value(format!("{name} must be {what}, not {raw:?}"));
        let size = || size_of_option(name, raw);
        let flag = || match &*text {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(expected("true or false")),
        };
        let setting = match (name, &*text) {
            ("memory", _) => Self::Memory(size()?),
            ("threads", _) => Self::Threads(text.parse().map_err(|_| expected("a positive whole number"))?),
            ("device", _) => Self::Device(raw.to_string_lossy().parse()?),
            ("device_memory", _) => Self::DeviceMemory(size()?),
            ("density_threshold", _) => {
                Self::DensityThreshold(text.parse().map_err(|_| expected("a number from 0 to 1"))?)
            }
            ("fusion", _) => Self::Fusion(flag()?),
            ("numa", _) => Self::Numa(flag()?),
            ("tier", "auto") => Self::Tier(Tier::Auto),
            ("tier", "native") => Self::Tier(Tier::Native),
            ("tier", "quick") => Self::Tier(Tier::Quick),
            ("tier", "interpreter") => Self::Tier(Tier::Interpreter),
            ("tier", _) => return Err(expected("auto, native, quick or interpreter")),
            ("spill_dir" | "cache_dir", "") => return Err(expected("a folder")),
            ("spill_dir", _) => Self::SpillDir(raw.into()),
            ("cache_dir", _) => Self::CacheDir(raw.into()),
            ("progress", _) => Self::Progress(flag()?),
            _ => return Err(unknown(name)),
        };
        setting.checked()
    }

    pub fn checked(self) -> Result<Self> {
        match self {
            Self::Memory(0) | Self::DeviceMemory(0) => {
                Err(Error::Value(format!("{} must be more than zero", self.name())))
            }
            Self::Threads(count) if !(1..=MOST_THREADS).contains(&count) => {
                Err(Error::Value(format!("threads must be from 1 to {MOST_THREADS}, not {count}")))
            }
            Self::DensityThreshold(density) if !(0.0..=1.0).contains(&density) => {
                Err(Error::Value(format!("density_threshold must be from 0 to 1, not {density}")))
            }
            valid => Ok(valid),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Memory(_) => "memory",
            Self::Threads(_) => "threads",
            Self::Device(_) => "device",
            Self::DeviceMemory(_) => "device_memory",
            Self::DensityThreshold(_) => "density_threshold",
            Self::Fusion(_) => "fusion",
            Self::Numa(_) => "numa",
            Self::Tier(_) => "tier",
            Self::SpillDir(_) => "spill_dir",
            Self::CacheDir(_) => "cache_dir",
            Self::Progress(_) => "progress",
        }
    }
}

pub(super) fn unknown(name: &str) -> Error {
    Error::Value(format!("there is no option {name:?}; the options are {}", Options::NAMES.join(", ")))
}

/// The bytes that a text such as `512MB` means.
pub fn size_of_option(name: &str, raw: &OsStr) -> Result<usize> {
    parse_size(&raw.to_string_lossy().trim().to_ascii_lowercase())
        .ok_or_else(|| Error::Value(format!("{name} must be a size, such as 512MB or 8GiB, not {raw:?}")))
}

/// Takes lower-case text. A bare letter is decimal, as `MB` is, so that the limit is never more than was meant.
fn parse_size(text: &str) -> Option<usize> {
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let (prefix, base) = match unit.strip_suffix('b').unwrap_or(unit) {
        binary if binary.len() == 2 => (binary.strip_suffix('i')?, 1024f64),
        decimal => (decimal, 1000f64),
    };
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|&known| known == prefix)?;
    let bytes = number.trim().replace('_', "").parse::<f64>().ok()? * base.powi(power as i32);
    (0.0..isize::MAX as f64).contains(&bytes).then_some(bytes.round() as usize)
}
