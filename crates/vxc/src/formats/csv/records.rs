//! Splits a file into records and cells.
//!
//! The `csv` crate would not say which cells were quoted, and that tells null from empty text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use memchr::{memchr, memchr2};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Stops a stray quote from pulling the rest of a huge file into memory.
const MAX_RECORD_BYTES: usize = 128 << 20;
const QUOTE_ADVICE: &str = "if quotes are ordinary text in this file, pass --no-quotes";

/// The text between two separators, less the quotes around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a str,
    pub(super) quoted: bool,
}

impl<'a> Cell<'a> {
    pub(super) fn is_blank(self) -> bool {
        !self.quoted && self.text.trim().is_empty()
    }

    /// The text, with doubled quotes made single.
    pub(super) fn unescaped(self) -> Cow<'a, str> {
        if self.quoted && self.text.contains('"') {
            self.text.replace("\"\"", "\"").into()
        } else {
            self.text.into()
        }
    }
}

/// One row of the file. It spans several lines where quoted cells do.
#[derive(Clone, Default)]
pub(super) struct Record {
    /// The line on which it starts, from 1.
    pub(super) line: u64,
    pub(super) text: String,
    spans: Vec<(Range<usize>, bool)>,
}

impl Record {
    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> {
        let cell = |(span, quoted): &(Range<usize>, bool)| Cell {
            text: &self.text[span.clone()],
            quoted: *quoted,
        };
        self.spans.iter().map(cell)
    }

    pub(super) fn width(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(Cell::is_blank)
    }
}

/// How cells are told apart.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    pub(super) quotes: bool,
}

pub(super) struct Records {
    input: BufReader<File>,
    dialect: Dialect,
    lines_read: u64,
}

impl Records {
    pub(super) fn open(path: &Path, dialect: Dialect, skip_lines: u64) -> Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
        if input.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            input.consume(BYTE_ORDER_MARK.len());
        }
        let mut records = Self { input, dialect, lines_read: 0 };
        while records.lines_read < skip_lines && records.append_line(&mut Vec::new())?.is_some() {}
        Ok(records)
    }

    /// Reads the next record over `record`, or returns false at the end of the file.
    pub(super) fn read(&mut self, record: &mut Record) -> Result<bool> {
        let mut bytes = std::mem::take(&mut record.text).into_bytes();
        bytes.clear();
        record.spans.clear();
        let line = self.lines_read + 1;
        let Some(mut end) = self.append_line(&mut bytes)? else { return Ok(false) };

        let Dialect { separator, quotes } = self.dialect;
        let after_spaces = |bytes: &[u8], from: usize| {
            from + bytes[from..].iter().take_while(|&&b| b == b' ' && b != separator).count()
        };
        let mut start = 0;
        while start <= end {
            let first = after_spaces(&bytes, start);
            if quotes && bytes.get(first) == Some(&b'"') {
                let close = self.closing_quote(&mut bytes, first + 1, &mut end)?;
                record.spans.push((first + 1..close, true));
                start = after_spaces(&bytes, close + 1);
                ensure!(
                    start == end || bytes[start] == separator,
                    "line {}, column {}: text follows a closing quote; {QUOTE_ADVICE}",
                    self.lines_read,
                    record.spans.len()
                );
            } else {
                let length = bytes[start..end].iter().take_while(|&&b| b != separator).count();
                record.spans.push((start..start + length, false));
                start += length;
            }
            start += 1;
        }
        record.line = line;
        record.text = String::from_utf8(bytes)
            .map_err(|_| anyhow!("line {line} is not UTF-8 text; save the file as UTF-8"))?;
        Ok(true)
    }

    /// Finds the quote that ends a cell, and appends lines, moving `end`, until there is one.
    fn closing_quote(
        &mut self,
        bytes: &mut Vec<u8>,
        from: usize,
        end: &mut usize,
    ) -> Result<usize> {
        let line = self.lines_read;
        let mut position = from;
        loop {
            match memchr(b'"', &bytes[position..]).map(|offset| position + offset) {
                Some(quote) if bytes.get(quote + 1) == Some(&b'"') => position = quote + 2,
                Some(quote) => return Ok(quote),
                None => {
                    position = bytes.len();
                    match self.append_line(bytes)? {
                        Some(line_end) => *end = line_end,
                        None => bail!("line {line}: a quote is never closed; {QUOTE_ADVICE}"),
                    }
                }
            }
        }
    }

    /// Appends a line with its LF, CRLF or CR, and returns where that ending starts.
    fn append_line(&mut self, bytes: &mut Vec<u8>) -> Result<Option<usize>> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.lines_read += 1;
        loop {
            ensure!(
                bytes.len() <= MAX_RECORD_BYTES,
                "line {}: the row is longer than {} MiB; is a quote left open?",
                self.lines_read,
                MAX_RECORD_BYTES >> 20
            );
            let available = self.input.fill_buf()?;
            let ending = memchr2(b'\n', b'\r', available);
            let length = ending.map_or(available.len(), |ending| ending + 1);
            bytes.extend_from_slice(&available[..length]);
            self.input.consume(length);
            if length == 0 {
                return Ok(Some(bytes.len()));
            }
            if ending.is_some() {
                let end = bytes.len() - 1;
                if bytes[end] == b'\r' && self.input.fill_buf()?.starts_with(b"\n") {
                    bytes.push(b'\n');
                    self.input.consume(1);
                }
                return Ok(Some(end));
            }
        }
    }
}
