//! Tells a file's format from its first bytes.

use std::path::Path;

use girih_tile::Result;

use crate::input::Input;
use crate::unpack::{Codec, Unpacker};
use crate::{OpenOptions, hdf5, ipc, libsvm, npy, npz, parquet, plink, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputFormat {
    Hdf5,
    Netcdf,
    Libsvm,
    MatrixMarket,
    Npy,
    Npz,
    Plink,
    Parquet,
    Arrow,
    Text,
}

/// Formats that have a reader, by the bytes that they start with. Text has no signature: it is whatever is left.
const READABLE: &[(&[u8], InputFormat)] = &[
    (hdf5::MAGIC, InputFormat::Hdf5),
    (b"CDF\x01", InputFormat::Netcdf),
    (b"CDF\x02", InputFormat::Netcdf),
    (b"CDF\x05", InputFormat::Netcdf),
    (npy::MAGIC, InputFormat::Npy),
    (parquet::SIGNATURE, InputFormat::Parquet),
    (ipc::FILE_MAGIC, InputFormat::Arrow),
    (ipc::CONTINUATION, InputFormat::Arrow),
    (npz::MAGIC, InputFormat::Npz),
    (plink::MAGIC, InputFormat::Plink),
];

const UNREADABLE: &[(&[u8], &str)] = &[
    (b"PK\x05\x06", "an empty zip archive"),
    (b"PARE\x15", "an encrypted Parquet file"),
    (b"FEA1\0", "a Feather file of version 1"),
    (b"\xfd7zXZ\0", "a file compressed with xz"),
    (b"BZh91AY&SY", "a file compressed with bzip2"),
    (b"\x6c\x1b\x00", "a PLINK .bed file in the old order, by samples (`plink --make-bed` converts it)"),
    (b"\x6c\x1b", "a PLINK 2 .pgen file (`plink2 --make-bed` converts it)"),
    (b"MATLAB 5.0 MAT", "a MATLAB file from before version 7.3"),
    (b"\xd0\xcf\x11\xe0", "an Excel .xls or other Office file"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"version https://git-lfs", "a Git LFS pointer in place of the data"),
];

/// The mark of little-endian UTF-32 starts with that of UTF-16, so it comes first.
const WIDE_ENCODINGS: &[(&[u8], &str)] =
    &[(b"\xff\xfe\0\0", "UTF-32"), (b"\0\0\xfe\xff", "UTF-32"), (b"\xff\xfe", "UTF-16"), (b"\xfe\xff", "UTF-16")];

const HEAD_BYTES: usize = 1024;
/// Comments and rows of zeros may come before its first entry.
const LIBSVM_HEAD_BYTES: usize = 64 << 10;

pub fn format_of(input: &Input) -> Result<InputFormat> {
    let head = input.head(HEAD_BYTES)?;
    if let Some(format) = by_signature(READABLE, &head) {
        return Ok(format);
    }
    if hdf5::has_user_block(input)? {
        return Ok(InputFormat::Hdf5);
    }
    let unreadable = |name| input.error(format!("this is {name}, which Girih cannot read"));
    if let Some(name) = by_signature(UNREADABLE, &head).or_else(|| other_text_format(&head)) {
        return Err(unreadable(name));
    }
    if let Some(name) = by_signature(WIDE_ENCODINGS, &head).or_else(|| is_unmarked_utf16(&head).then_some("UTF-16")) {
        return Err(input.error(format!("this text is encoded as {name}, which Girih cannot read; save it as UTF-8")));
    }
    if npy::MAGIC.starts_with(&head) {
        return Ok(InputFormat::Npy);
    }
    if is_binary(&head) {
        return Err(unreadable("a binary file of an unknown format"));
    }
    if has_matrix_market_banner(&head) {
        return Ok(InputFormat::MatrixMarket);
    }
    if input.path.to_string_lossy().trim_end_matches(".gz").ends_with(".mtx") && is_like_matrix_market(&head) {
        return Err(input.error("line 1: the %%MatrixMarket banner is missing"));
    }
    Ok(if libsvm::recognises(&input.head(LIBSVM_HEAD_BYTES)?) { InputFormat::Libsvm } else { InputFormat::Text })
}

/// Opens a file, and unpacks it if it is compressed as a whole. What would then be refused is not unpacked first.
pub fn open_unpacked(path: &Path, options: &OpenOptions) -> Result<Input> {
    let input = Input::open(path)?;
    let Some(codec) = Codec::of(&input)? else { return Ok(input) };
    let unpacker = Unpacker::new(input, codec, options)?;
    let head = &unpacker.piece[..unpacker.piece.len().min(HEAD_BYTES)];
    let is_readable = by_signature(READABLE, head).map_or(!is_binary(head), |format| format == InputFormat::Npy);
    if !is_readable {
        let cause = "holds neither UTF-8 text nor a .npy array, and only those are read compressed; unpack it first";
        return Err(unpacker.input.error(format!("this {} file {cause}", codec.name())));
    }
    unpacker.finish(options)
}

/// Whether a file is text, Parquet or Arrow, and not in a format that only arrays have. Nothing is unpacked.
pub fn holds_table(path: &Path, options: &OpenOptions) -> Result<bool> {
    if path.is_dir() {
        return Ok(false);
    }
    let input = Input::open(path)?;
    let Some(codec) = Codec::of(&input)? else {
        return Ok(matches!(format_of(&input)?, InputFormat::Text | InputFormat::Parquet | InputFormat::Arrow));
    };
    let piece = Unpacker::new(input, codec, options)?.piece;
    let head = &piece[..piece.len().min(HEAD_BYTES)];
    Ok(!(is_binary(head) || has_matrix_market_banner(head)))
}

fn has_matrix_market_banner(head: &[u8]) -> bool {
    [&b"%%matrixmarket"[..], b"%matrixmarket"].iter().any(|banner| opening(head).starts_with(banner))
}

/// Whether a text starts with a comment or a size as that format has them, and would pass for a table of three columns.
fn is_like_matrix_market(head: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(&opening(head)).into_owned();
    let words: Vec<_> = opening.lines().next().unwrap_or_default().split_whitespace().collect();
    opening.starts_with('%') || words.len() == 3 && words.iter().all(|word| word.parse::<u64>().is_ok())
}

/// Between quotes, a string of a text table may hold any character. A quote within a word, as in `5" nail`, opens none.
fn is_binary(head: &[u8]) -> bool {
    let mut is_quoted = false;
    head.iter().zip(b"\n".iter().chain(head)).any(|(&byte, before)| {
        is_quoted ^= byte == b'"' && (is_quoted || !before.is_ascii_alphanumeric());
        !is_quoted && matches!(byte, 0..=8 | 14..=25)
    })
}

/// The start of a text in lower case, without what may come before it.
fn opening(head: &[u8]) -> Vec<u8> {
    head.strip_prefix(text::BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start().to_ascii_lowercase()
}

fn by_signature<T: Copy>(table: &[(&[u8], T)], head: &[u8]) -> Option<T> {
    table.iter().find(|(signature, _)| head.starts_with(signature)).map(|&(_, value)| value)
}

/// Text that is no table, but whose lines could pass for a title and rows of numbers.
fn other_text_format(head: &[u8]) -> Option<&'static str> {
    const OPENINGS: &[(&[u8], &str)] = &[
        (b"<!doctype html", "a web page"),
        (b"<html", "a web page"),
        (b"<?xml", "an XML file"),
        (b"{\"", "a JSON file"),
        (b"[{", "a JSON file"),
        (b"[[", "a JSON file or a printed array"),
    ];
    by_signature(OPENINGS, &opening(head))
}

/// ASCII in UTF-16 is a printable byte and a zero by turns.
fn is_unmarked_utf16(head: &[u8]) -> bool {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let alternates = |zero: usize| head.chunks_exact(2).take(16).all(|pair| pair[zero] == 0 && is_text(pair[1 - zero]));
    head.len() >= 4 && (alternates(0) || alternates(1))
}
