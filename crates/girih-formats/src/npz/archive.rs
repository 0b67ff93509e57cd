//! The arrays in an archive, as tile sources.

use std::sync::Arc;

use girih_tile::{Access, DType, Descriptor, Error, IoContext, Region, Result, Scalar, TileMut, TileSource};

use super::inflation::{Inflation, Member};
use super::zip::{self, Item};
use super::{FORMAT, SUFFIX};
use crate::convert::little_endian;
use crate::input::{Input, excerpt};
use crate::npy::{self, Header};
use crate::stored::{ContiguousSource, Element};
use crate::{OpenOptions, unpack};

/// The arrays that describe a sparse matrix are read whole, up to this size.
const MOST_SMALL_BYTES: u64 = 2 << 20;

pub struct Archive<'a> {
    pub input: Arc<Input>,
    pub items: Vec<Item>,
    options: &'a OpenOptions,
}

/// An array that is read from the spill file of its inflation.
#[derive(Debug)]
struct Inflated {
    array: ContiguousSource,
    inflation: Inflation,
}

impl<'a> Archive<'a> {
    pub fn open(input: Input, options: &'a OpenOptions) -> Result<Self> {
        Ok(Self { items: zip::list(&input)?, input: Arc::new(input), options })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| item.name.strip_suffix(SUFFIX))
    }

    /// Of two with one name, the last counts, as in NumPy.
    fn member(&self, name: &str) -> Result<Member> {
        let item = self.items.iter().rfind(|item| item.name.strip_suffix(SUFFIX) == Some(name));
        let item = item.ok_or_else(|| self.input.error(format!("the sparse matrix lacks its array {name:?}")))?;
        Ok(Member { input: self.input.clone(), stored: item.locate(&self.input)?, item: item.clone() })
    }

    /// A member's first `length` bytes, or all of a shorter one.
    fn head(&self, member: &Member, length: usize) -> Result<Vec<u8>> {
        let mut head = vec![0; member.item.bytes.min(length as u64) as usize];
        match member.item.is_deflated() {
            true => member.read(&mut member.stream(&self.options.cancellation), &mut head)?,
            false => self.input.read_at(&mut head, member.stored.start)?,
        }
        Ok(head)
    }

    fn error(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        self.input.error(format!("in the array {}, {cause}", excerpt(name.as_bytes())))
    }

    fn header(&self, name: &str, member: &Member) -> Result<Header> {
        Header::read(member.item.bytes, |length| self.head(member, length), |cause| self.error(name, cause))
    }

    /// Reads only the array's header.
    pub fn array(&self, name: &str) -> Result<Arc<dyn TileSource>> {
        let member = self.member(name)?;
        let header = self.header(name, &member)?;
        let descriptor = Descriptor { options: vec![("key".into(), name.into())], ..self.input.descriptor(FORMAT) };
        if !member.item.is_deflated() {
            let header = Header { offset: member.stored.start + header.offset, ..header };
            return Ok(Arc::new(npy::source(self.input.clone(), &self.input.file, header, descriptor)?));
        }
        let spill = unpack::spill_file(self.options, 0)?;
        let array = npy::source(self.input.clone(), &spill.file, header, descriptor)?;
        Ok(Arc::new(Inflated { array, inflation: Inflation::new(member, spill) }))
    }

    fn whole(&self, name: &str, member: &Member) -> Result<Vec<u8>> {
        match member.item.bytes {
            bytes @ ..=MOST_SMALL_BYTES => self.head(member, bytes as usize),
            bytes => Err(self.error(name, format!("there are {bytes} bytes; the limit is {MOST_SMALL_BYTES}"))),
        }
    }

    /// An array that is one word, in bytes or in UTF-32.
    pub fn word(&self, name: &str) -> Result<String> {
        let content = self.whole(name, &self.member(name)?)?;
        // A line feed ends the header.
        let word = content.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(word.iter().filter(|&&byte| byte != 0).copied().map(char::from).collect())
    }

    /// All of a small array of integers.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        let member = self.member(name)?;
        let Header { dtype, big_endian, offset, .. } = self.header(name, &member)?;
        if !dtype.is_integer() {
            return Err(self.error(name, format!("the elements are {dtype}, not integers")));
        }
        let mut stored = self.whole(name, &member)?.split_off(offset as usize);
        Element::Number { dtype, big_endian }.normalise(&mut stored);
        let integer = |bytes| Scalar::from_bits(dtype, little_endian(bytes)).as_integer() as i64;
        Ok(stored.chunks_exact(dtype.size()).map(integer).collect())
    }
}

impl TileSource for Inflated {
    fn dtype(&self) -> DType {
        self.array.dtype()
    }

    fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    fn access(&self) -> Access {
        let plain = self.array.access();
        Access { workspace_bytes: plain.workspace_bytes.max(Inflation::WORKSPACE_BYTES), ..plain }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        self.inflation.reach(self.array.end_of(tile)?, context)?;
        self.array.read(tile, context)
    }

    fn prefetch(&self, region: &Region) {
        self.array.prefetch(region);
    }

    fn descriptor(&self) -> Option<Descriptor> {
        self.array.descriptor()
    }
}
