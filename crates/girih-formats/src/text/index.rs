//! Counts a table's rows, and notes where some of them start.
//!
//! The file is cut into equal blocks, and the first row that starts in each is marked, so the index does not depend
//! on the number of threads. Each thread scans a run of blocks on the guess that its first line break is not within
//! quotes. A run that does not start where the one before it ended was guessed wrongly, and is scanned again.

use std::ops::Range;
use std::thread;

use girih_tile::{Cancellation, Error, Span};

use super::cursor::{BUFFER_BYTES, Cursor, Line};
use super::fault::{Fault, Parsed};
use super::record::Record;
use super::table::Table;
use crate::OpenOptions;
use crate::input::Input;

const LEAST_BLOCK_BYTES: u64 = 16 << 10;
/// Bounds the index at 2 MiB.
const MOST_BLOCKS: u64 = 1 << 17;
/// A thread is not worth starting for fewer.
const LEAST_BLOCKS_IN_A_RUN: u64 = 16;
/// Bounds the scan's buffers, which hold no lease, at 4 MiB.
const MOST_THREADS: usize = 32;

#[derive(Clone, Copy, Debug)]
struct Mark {
    row: usize,
    offset: u64,
}

pub struct RowIndex {
    /// Ends with a mark for the end of the table.
    marks: Vec<Mark>,
    pub rows: usize,
    /// The most rows from one mark to the next.
    pub widest_gap: usize,
}

/// The rows that start in some blocks, numbered from 0.
struct Run {
    marks: Vec<Mark>,
    rows: usize,
    /// From the first row of this run to the first row after it.
    bytes: Range<u64>,
}

struct Scan<'a> {
    input: &'a Input,
    table: &'a Table,
    block_bytes: u64,
    cancellation: &'a Cancellation,
}

impl RowIndex {
    pub fn build(input: &Input, table: &Table, options: &OpenOptions) -> Parsed<Self> {
        let block_bytes = table.body.end.div_ceil(MOST_BLOCKS).max(LEAST_BLOCK_BYTES);
        let scan = Scan { input, table, block_bytes, cancellation: &options.cancellation };
        let threads = options.threads.clamp(1, MOST_THREADS) as u64;
        let run_bytes = table.body.end.div_ceil(block_bytes).div_ceil(threads).max(LEAST_BLOCKS_IN_A_RUN) * block_bytes;
        let cuts = (table.body.start / run_bytes + 1..table.body.end.div_ceil(run_bytes)).map(|run| run * run_bytes);
        let runs = scan.in_parallel(&cuts.chain([table.body.end]).collect::<Vec<_>>())?;

        let mut marks = Vec::with_capacity(runs.iter().map(|run| run.marks.len()).sum::<usize>() + 1);
        let mut rows = 0;
        for run in runs {
            marks.extend(run.marks.iter().map(|mark| Mark { row: rows + mark.row, ..*mark }));
            rows += run.rows;
        }
        marks.push(Mark { row: rows, offset: table.body.end });
        let widest_gap = marks.windows(2).map(|pair| pair[1].row - pair[0].row).max().unwrap_or(1);
        Ok(Self { marks, rows, widest_gap })
    }

    /// Bytes that hold `rows`, which must be in the table, and how many other rows come first in them.
    pub fn locate(&self, rows: Span) -> (Range<u64>, usize) {
        let first = self.marks[self.marks.partition_point(|mark| mark.row <= rows.start) - 1];
        let after = self.marks[self.marks.partition_point(|mark| mark.row < rows.end)];
        (first.offset..after.offset, rows.start - first.row)
    }
}

impl std::fmt::Debug for RowIndex {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "RowIndex({} rows, {} marks)", self.rows, self.marks.len())
    }
}

impl Scan<'_> {
    /// Scans the runs that end at `ends`, the first of them on this thread.
    fn in_parallel(&self, ends: &[u64]) -> Parsed<Vec<Run>> {
        thread::scope(|scope| {
            let guess = |pair: &[u64]| {
                let (start, end) = (pair[0], pair[1]);
                thread::Builder::new().spawn_scoped(scope, move || self.run(start - 1..end, true)).ok()
            };
            let guesses: Vec<_> = ends.windows(2).map(guess).collect();
            let mut runs = vec![self.run(self.table.body.start..ends[0], false)?];
            for (guess, &end) in guesses.into_iter().zip(&ends[1..]) {
                let start = runs[runs.len() - 1].bytes.end;
                let joined = guess.map(|thread| thread.join()).transpose();
                runs.push(match joined.map_err(|_| Error::Internal("a scan of a text file panicked".into()))? {
                    Some(Ok(run)) if run.bytes.start == start => run,
                    _ => self.run(start..end, false)?,
                });
            }
            Ok(runs)
        })
    }

    fn run(&self, bytes: Range<u64>, starts_within_a_line: bool) -> Parsed<Run> {
        let (mut buffer, rest) = (vec![0; BUFFER_BYTES], bytes.start..self.table.body.end);
        let mut cursor = Cursor::new(self.input, rest, self.table.delimiter, &mut buffer, self.cancellation);
        if starts_within_a_line {
            cursor.skip_line()?;
        }
        self.next_row(&mut cursor)?;
        let (start, mut marks, mut rows, mut next_block) = (cursor.offset(), Vec::new(), 0, 0);
        while cursor.offset() < bytes.end {
            let offset = cursor.offset();
            if offset >= next_block {
                marks.push(Mark { row: rows, offset });
                next_block = (offset / self.block_bytes + 1) * self.block_bytes;
            }
            cursor.skip_record()?;
            self.next_row(&mut cursor)?;
            rows += 1;
        }
        Ok(Run { marks, rows, bytes: start..cursor.offset() })
    }

    /// Moves to the next row, or to the end of the table.
    fn next_row(&self, cursor: &mut Cursor) -> Parsed<()> {
        while cursor.next_line()? == Line::Comment {
            if self.table.has_row_names && !cursor.buffered().starts_with(b"# ") {
                self.check_comment(cursor)?;
            }
            cursor.skip_line()?;
        }
        Ok(())
    }

    /// Keeps a row named `#7` or `#ff0000` from being dropped as a comment.
    fn check_comment(&self, cursor: &mut Cursor) -> Parsed<()> {
        let offset = cursor.offset();
        let record = Record::read(cursor, self.table.delimiter, false);
        if record.is_ok_and(|record| record.fields == self.table.fields() && record.numbers > 0 && record.texts == 0) {
            let cause = "this could be a comment or a row whose name starts with '#'; put a space after the '#' of \
                         a comment, or quotes around the name";
            return Err(Fault::in_line(offset, cause));
        }
        cursor.seek(offset);
        Ok(())
    }
}
