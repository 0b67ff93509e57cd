//! The records that pass between the driver and the executors: a header in JSON, and then any bytes.
//!
//! They last no longer than the processes that exchange them, so both sides must be the same build.

use std::io;
use std::path::PathBuf;

use girih_tile::{Budget, DType, Error, Order, Region, Result, Tile, TileMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::request::{Arrangement, Axes};

/// The number after the version changes with anything that records hold or that plans depend on.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "/1\n");

pub(super) fn seal(header: &impl Serialize, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut record = BUILD.as_bytes().to_vec();
    let written = serde_json::to_writer(&mut record, header);
    written.map_err(|error| Error::Value(format!("this cannot be sent to a cluster: {error}")))?;
    record.reserve_exact(bytes.len() + 1);
    record.push(b'\n');
    record.extend_from_slice(bytes);
    Ok(record)
}

pub(super) fn unseal<Header: DeserializeOwned>(record: &[u8]) -> Result<(Header, &[u8])> {
    let rest = record.strip_prefix(BUILD.as_bytes()).ok_or_else(|| {
        Error::Cluster("the driver and the executors have different versions of Girih; install one wheel on all".into())
    })?;
    let (header, bytes) = rest.split_at(rest.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let header = serde_json::from_slice(header).map_err(|error| Error::Internal(format!("a bad record: {error}")))?;
    Ok((header, &bytes[1..]))
}

/// A tile with the elements that `bytes` starts with, in row-major order.
pub(super) fn tile_of(dtype: DType, region: Region, bytes: &[u8], budget: &Budget) -> Result<Tile> {
    let mut tile = TileMut::unset(dtype, region, Order::RowMajor, budget)?;
    let target = tile.as_bytes_mut(Order::RowMajor).expect("a new tile is dense");
    target.copy_from_slice(bytes.get(..target.len()).ok_or_else(|| Error::Internal("a record is cut short".into()))?);
    Ok(tile.freeze())
}

/// Calls `take` with the elements in row-major order.
pub(super) fn with_bytes<T>(tile: &Tile, take: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    take(tile.to_dense(&Budget::unlimited())?.as_bytes(Order::RowMajor).expect("it is dense"))
}

/// An array among a record's bytes. Its axes lie in the order that they had, since kernels are compiled for that.
#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    dtype: DType,
    slowest_first: Axes,
    /// With its axes in that order.
    region: Region,
    offset: usize,
}

impl Packed {
    pub fn new(tile: &Tile, bytes: &mut Vec<u8>) -> Result<Self> {
        let (slowest_first, offset) = (Arrangement::of(tile).slowest_first, bytes.len());
        let tile = tile.permuted(&slowest_first);
        with_bytes(&tile, |elements| {
            bytes.extend_from_slice(elements);
            Ok(Self { dtype: tile.dtype(), slowest_first, region: tile.region().clone(), offset })
        })
    }

    pub fn unpack(&self, bytes: &[u8], budget: &Budget) -> Result<Tile> {
        let mut axes = self.slowest_first.clone();
        self.slowest_first.iter().enumerate().for_each(|(position, &axis)| axes[axis] = position);
        Ok(tile_of(self.dtype, self.region.clone(), &bytes[self.offset..], budget)?.permuted(&axes))
    }
}

/// An error that repeating the task would not cure. It goes to the driver as a reply, and so keeps its kind.
#[derive(Serialize, Deserialize)]
pub(super) enum Fault {
    Format(PathBuf, String),
    Missing(PathBuf, String),
    Forbidden(PathBuf, String),
    MemoryLimit(String),
    Value(String),
    Type(String),
    Index(String),
    LinAlg(String),
    Device(String),
    Cluster(String),
    Unsupported(String),
    Repeats,
    Internal(String),
}

impl TryFrom<Error> for Fault {
    /// One that another attempt may not meet.
    type Error = Error;

    fn try_from(error: Error) -> Result<Self> {
        Ok(match error {
            Error::Format { path, message, .. } => Self::Format(path, message),
            Error::Io { path, kind: io::ErrorKind::NotFound, message, .. } => Self::Missing(path, message),
            Error::Io { path, kind: io::ErrorKind::PermissionDenied, message, .. } => Self::Forbidden(path, message),
            Error::MemoryLimit(message) => Self::MemoryLimit(message),
            Error::Value(message) => Self::Value(message),
            Error::Type(message) => Self::Type(message),
            Error::Index(message) => Self::Index(message),
            Error::LinAlg(message) => Self::LinAlg(message),
            Error::Device(message) => Self::Device(message),
            Error::Cluster(message) => Self::Cluster(message),
            Error::Unsupported(message) => Self::Unsupported(message),
            Error::Repeats => Self::Repeats,
            Error::Internal(message) => Self::Internal(message),
            passing => return Err(passing),
        })
    }
}

impl Fault {
    pub fn into_error(self) -> Error {
        let unseen = |path, kind, cause: String| {
            let advice = "every executor must be able to open it at this same path, as on a shared file system";
            Error::io(path, io::Error::new(kind, format!("an executor cannot see this path ({cause}); {advice}")))
        };
        match self {
            Self::Format(path, message) => Error::format(path, message),
            Self::Missing(path, _) if !path.exists() => {
                Error::io(path, io::Error::new(io::ErrorKind::NotFound, "it was removed before an executor opened it"))
            }
            Self::Missing(path, cause) => unseen(path, io::ErrorKind::NotFound, cause),
            Self::Forbidden(path, cause) => unseen(path, io::ErrorKind::PermissionDenied, cause),
            Self::MemoryLimit(message) => Error::MemoryLimit(message),
            Self::Value(message) => Error::Value(message),
            Self::Type(message) => Error::Type(message),
            Self::Index(message) => Error::Index(message),
            Self::LinAlg(message) => Error::LinAlg(message),
            Self::Device(message) => Error::Device(format!("on an executor, {message}")),
            Self::Cluster(message) => Error::Cluster(message),
            Self::Unsupported(message) => Error::Unsupported(message),
            Self::Repeats => Error::Repeats,
            Self::Internal(message) => Error::Internal(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_keeps_its_values_and_the_order_of_its_axes() {
        let tile = Tile::from_vec((0..24).collect::<Vec<i64>>(), &[2, 3, 4]).unwrap().permuted(&[2, 0, 1]);
        let mut bytes = vec![9];
        let record = seal(&Packed::new(&tile, &mut bytes).unwrap(), &bytes).unwrap();
        let (packed, bytes) = unseal::<Packed>(&record).unwrap();
        let copy = packed.unpack(bytes, &Budget::unlimited()).unwrap();
        assert_eq!((copy.to_f64_vec(), copy.strides()), (tile.to_f64_vec(), tile.strides()));
    }

    #[test]
    fn a_record_of_another_build_is_refused() {
        assert!(matches!(unseal::<u8>(b"0.0.1/1\n7\n"), Err(Error::Cluster(message)) if message.contains("versions")));
    }
}
