//! Reads a column of lists as the rows of a matrix.
//!
//! Each value or null has a repetition level, which is 0 where a row begins. If a chunk has exactly `width` of them for
//! each row, it is *regular*: a row's page follows from the pages' headers. Otherwise some lists are null, and rows must
//! be counted.

use std::sync::Arc;

use girih_tile::{DType, Error, IoContext, Result, Span};

use super::footer::Footer;
use super::hybrid::Runs;
use super::pages::{Mark, Marks, Pages};
use crate::columnar::{PIECE, fill_missing, ragged};

#[derive(Debug)]
pub struct Lists {
    pub footer: Arc<Footer>,
    pub column: usize,
    pub width: usize,
}

/// Where rows go.
pub struct Target<'a> {
    pub dtype: DType,
    pub columns: Span,
    pub elements: &'a mut [u8],
}

/// A walk over some rows of one chunk.
struct Walk<'a> {
    lists: &'a Lists,
    group: usize,
    rows: Span,
    is_regular: bool,
    /// The rows that have begun.
    begun: usize,
    /// The length so far of the last of them.
    filled: usize,
    decoded: Vec<u8>,
}

impl Lists {
    /// The width is the length of the first list that is not null.
    pub fn new(footer: &Arc<Footer>, column: usize, context: IoContext<'_>) -> Result<Self> {
        let mut lists = Self { footer: footer.clone(), column, width: 0 };
        let mut length = None;
        'search: for group in 0..footer.groups() {
            let mut pages = lists.pages(group, Mark::default(), context);
            while !pages.is_at_end() {
                let header = pages.peek()?;
                let levels = pages.load(header)?;
                let (mut repetitions, mut room) = (Runs::of_flags(&levels), [0; PIECE]);
                for piece in Span::new(0, header.levels).chunks(PIECE) {
                    let flags = flags_of(&mut repetitions, piece, &mut room, &pages)?;
                    for (&flag, level) in flags.iter().zip(pages.read(piece.len())?.levels) {
                        length = match (flag, length) {
                            (0, Some(_)) => break 'search,
                            (0, None) => lists.length_of_start(level),
                            (_, length) => length.map(|length| length + 1),
                        };
                    }
                }
            }
        }
        lists.width = length.unwrap_or(0);
        Ok(lists)
    }

    /// The length so far of a list whose first definition level is this, or `None` if it is null.
    fn length_of_start(&self, level: i16) -> Option<usize> {
        let with_items = self.footer.leaves[self.column].column.repeated_ancestor_def_level();
        (level >= with_items - 1).then_some(usize::from(level >= with_items))
    }

    fn pages(&self, group: usize, from: Mark, context: IoContext<'_>) -> Pages {
        Pages::new(&self.footer, group, self.column, from, context.pool.budget(), context.cancellation)
    }

    pub fn is_regular(&self, group: usize) -> bool {
        self.footer.span(group).len().checked_mul(self.width) == Some(self.footer.chunk(group, self.column).levels)
    }

    /// Fails at the first of a group's rows that has another length.
    pub fn check(&self, group: usize, context: IoContext<'_>) -> Result<()> {
        let mut walk = self.walk(group, Span::new(0, self.footer.span(group).len()), false);
        walk.run(&mut self.pages(group, Mark::default(), context), None).map(drop)
    }

    /// Reads some of a group's rows. Returns the bytes read.
    pub fn read(
        &self,
        (group, rows): (usize, Span),
        target: Target<'_>,
        marks: &Marks,
        context: IoContext<'_>,
    ) -> Result<u64> {
        let mut pages = self.pages(group, marks.before(group, self.column, rows.start), context);
        match self.walk(group, rows, self.is_regular(group)).run(&mut pages, Some(target)) {
            Ok(mark) => marks.add(group, self.column, mark),
            // The rows before a ragged one were taken to be whole, so its number may be wrong.
            Err(error @ Error::Format { .. }) => {
                drop(pages);
                return Err(self.check(group, context).err().unwrap_or(error));
            }
            Err(error) => return Err(error),
        }
        Ok(pages.bytes_read)
    }

    fn walk(&self, group: usize, rows: Span, is_regular: bool) -> Walk<'_> {
        Walk { lists: self, group, rows, is_regular, begun: 0, filled: 0, decoded: Vec::new() }
    }
}

impl Walk<'_> {
    /// Returns the start of the last page that it loaded.
    fn run(&mut self, pages: &mut Pages, mut target: Option<Target<'_>>) -> Result<Mark> {
        let width = self.lists.width;
        self.begun = pages.next.rows;
        let mut mark = pages.next;
        let end = if self.is_regular { self.rows.end * width } else { usize::MAX };
        while !pages.is_at_end() && pages.next.level < end {
            let header = pages.peek()?;
            if self.is_regular && pages.next.level + header.levels <= self.rows.start * width {
                pages.pass(header);
                self.begun = pages.next.level.div_ceil(width);
                continue;
            }
            mark = Mark { rows: self.begun, ..pages.next };
            let levels = pages.load(header)?;
            let (mut repetitions, mut room) = (Runs::of_flags(&levels), [0; PIECE]);
            for piece in Span::new(0, header.levels).chunks(PIECE) {
                let flags = flags_of(&mut repetitions, piece, &mut room, pages)?;
                if self.is_regular {
                    self.check_regular(pages, flags, mark.level + piece.start)?;
                }
                if self.take(pages, flags, target.as_mut())? {
                    return Ok(mark);
                }
            }
        }
        if self.begun < self.rows.end {
            return Err(pages.damage("the column has fewer rows than its group"));
        }
        self.end_row().map(|()| mark)
    }

    fn check_regular(&self, pages: &Pages, flags: &[u8], level: usize) -> Result<()> {
        let first = level.next_multiple_of(self.lists.width) - level;
        match memchr::memchr_iter(0, flags).eq((first..flags.len()).step_by(self.lists.width)) {
            true => Ok(()),
            false => Err(pages.damage("its lists differ in length")),
        }
    }

    /// Goes through the values that have these repetition levels. Returns whether the last row has ended.
    fn take(&mut self, pages: &mut Pages, flags: &[u8], mut target: Option<&mut Target<'_>>) -> Result<bool> {
        let start_of = |row: usize| match row.checked_sub(self.begun) {
            Some(earlier) => memchr::memchr_iter(0, flags).nth(earlier).unwrap_or(flags.len()),
            None => 0,
        };
        let (start, end) = (start_of(self.rows.start), start_of(self.rows.end));
        self.begun += memchr::memchr_iter(0, &flags[..start]).count();
        pages.skip(start)?;
        let (wanted, footer) = (&flags[start..end], &self.lists.footer);
        let batch = pages.read(wanted.len())?;
        if let Some(Target { dtype, .. }) = target.as_deref() {
            self.decoded.resize(wanted.len() * dtype.size(), 0);
            footer.leaves[self.lists.column].store(&footer.input, &batch, *dtype, &mut self.decoded)?;
        }
        let mut position = 0;
        for run in wanted.chunk_by(|_, &flag| flag != 0) {
            let mut length = Some(run.len());
            if run[0] == 0 {
                self.end_row()?;
                (self.begun, self.filled) = (self.begun + 1, 0);
                length = self.lists.length_of_start(batch.levels[position]).map(|first| first + run.len() - 1);
            }
            let filled = self.filled + length.unwrap_or(self.lists.width);
            if filled > self.lists.width {
                return Err(self.ragged((position + run.len() < wanted.len()).then_some(filled)));
            }
            if let Some(target) = &mut target {
                self.place(target, Span::new(self.filled, filled), length.map(|_| position))?;
            }
            (self.filled, position) = (filled, position + run.len());
        }
        if end < flags.len() { self.end_row().map(|()| true) } else { Ok(false) }
    }

    /// Fills these columns of the present row from this position of the decoded values, or with NaN.
    fn place(&self, target: &mut Target<'_>, columns: Span, position: Option<usize>) -> Result<()> {
        let (part, size) = (columns.overlap(target.columns), target.dtype.size());
        if part.is_empty() {
            return Ok(());
        }
        let first = (self.begun - 1 - self.rows.start) * target.columns.len() + part.start - target.columns.start;
        let elements = &mut target.elements[first * size..][..part.len() * size];
        match position.map(|position| position + part.start - columns.start) {
            Some(from) => elements.copy_from_slice(&self.decoded[from * size..][..elements.len()]),
            None => fill_missing(&self.lists.footer.input, target.dtype, elements)?,
        }
        Ok(())
    }

    fn end_row(&self) -> Result<()> {
        let is_short = self.begun > self.rows.start && self.filled != self.lists.width;
        if is_short { Err(self.ragged(Some(self.filled))) } else { Ok(()) }
    }

    fn ragged(&self, length: Option<usize>) -> Error {
        let Lists { footer, column, width } = self.lists;
        let row = footer.span(self.group).start + self.begun.saturating_sub(1);
        ragged(&footer.input, &footer.leaves[*column].name, row, length, *width)
    }
}

/// The repetition levels of a piece of the page that was loaded last.
fn flags_of<'a>(repetitions: &mut Runs<'_>, piece: Span, room: &'a mut [u8], pages: &Pages) -> Result<&'a [u8]> {
    let flags = &mut room[..piece.len()];
    repetitions.read_flags(piece.start, flags).ok_or_else(|| pages.damage("its repetition levels end early"))?;
    Ok(flags)
}
