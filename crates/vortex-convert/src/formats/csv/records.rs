//! Splits a file into records and cells.
//!
//! The `csv` crate would not say which cells were quoted, and that tells null from empty text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use memchr::memchr2;
use vortex_array_core::{Error, ErrorKind, Limits};

use crate::error::{Result, bail};
use crate::formats::input::{MAX_ROW_BYTES, TextFile};

const QUOTE_ADVICE: &str = "if quotes are ordinary text in this file, pass --no-quotes";

/// The text between two separators, less the quotes around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a str,
    pub(super) quoted: bool,
    dialect: Dialect,
}

impl<'a> Cell<'a> {
    pub(super) fn is_blank(self) -> bool {
        !self.quoted && self.text.trim().is_empty()
    }

    /// The text, with doubled quotes made single and without the escapes.
    pub(super) fn unescaped(self) -> Cow<'a, str> {
        let escape = self.dialect.escape.map(char::from).filter(|&c| self.text.contains(c));
        if escape.is_none() && !(self.quoted && self.text.contains('"')) {
            return self.text.into();
        }
        let mut text = String::with_capacity(self.text.len());
        let mut characters = self.text.chars().peekable();
        while let Some(character) = characters.next() {
            let is_prefix = Some(character) == escape || self.quoted && character == '"';
            let is_special = |&next: &char| next.is_ascii() && self.dialect.is_special(next as u8);
            text.push(
                characters.next_if(|next| is_prefix && is_special(next)).unwrap_or(character),
            );
        }
        text.into()
    }
}

/// One row of the file. It spans several lines where quoted cells do.
#[derive(Clone, Default)]
pub(super) struct Record {
    /// The line on which it starts, from 1.
    pub(super) line: u64,
    pub(super) text: String,
    /// The line on which it ends.
    pub(super) last_line: u64,
    spans: Vec<(Range<usize>, bool)>,
    dialect: Dialect,
}

impl Record {
    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..).map_while(|index| self.cell(index))
    }

    pub(super) fn cell(&self, index: usize) -> Option<Cell<'_>> {
        let (span, quoted) = self.spans.get(index)?;
        Some(Cell { text: &self.text[span.clone()], quoted: *quoted, dialect: self.dialect })
    }

    pub(super) fn width(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(Cell::is_blank)
    }
}

/// How cells are told apart.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    pub(super) quotes: bool,
    pub(super) escape: Option<u8>,
}

impl Dialect {
    /// Whether an escape makes this byte ordinary. Before any other it is ordinary itself, so that
    /// `C:\temp` and `\N` stay as they are.
    fn is_special(self, byte: u8) -> bool {
        b"\"\r\n".contains(&byte) || byte == self.separator || Some(byte) == self.escape
    }
}

pub(super) struct Records {
    file: TextFile,
    input: BufReader<Box<dyn Read + Send>>,
    dialect: Dialect,
    lines_read: u64,
    /// The line of a quote that has not been closed yet.
    open_quote: Option<u64>,
    dropped_lines: HashSet<u64>,
}

impl Records {
    pub(super) fn open(file: &TextFile, dialect: Dialect, skip_lines: u64) -> Result<Self> {
        let input = file.read()?;
        let mut records = Self {
            file: file.clone(),
            input,
            dialect,
            lines_read: 0,
            open_quote: None,
            dropped_lines: HashSet::new(),
        };
        while records.lines_read < skip_lines && records.append_line(&mut Vec::new())?.is_some() {}
        Ok(records)
    }

    /// Leaves out the records that start on these lines.
    pub(super) fn without_lines(self, lines: &[u64]) -> Self {
        Self { dropped_lines: lines.iter().copied().collect(), ..self }
    }

    /// Reads the next record over `record`, or returns false at the end of the file.
    pub(super) fn read(&mut self, record: &mut Record) -> Result<bool> {
        while self.read_any(record)? {
            if !self.dropped_lines.contains(&record.line) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_any(&mut self, record: &mut Record) -> Result<bool> {
        let mut bytes = std::mem::take(&mut record.text).into_bytes();
        bytes.clear();
        record.spans.clear();
        let line = self.lines_read + 1;
        let Some(mut end) = self.append_line(&mut bytes)? else { return Ok(false) };

        let Dialect { separator, quotes, .. } = self.dialect;
        let max_columns = Limits::default().max_columns;
        let after_spaces = |bytes: &[u8], from: usize| {
            from + bytes[from..].iter().take_while(|&&b| b == b' ' && b != separator).count()
        };
        let mut start = 0;
        while start <= end {
            if record.spans.len() == max_columns {
                let message =
                    format!("line {line} has more than {max_columns} cells, which is the limit");
                return Err(Error::new(ErrorKind::Limit, message));
            }
            let first = after_spaces(&bytes, start);
            if quotes && bytes.get(first) == Some(&b'"') {
                let opened = self.lines_read;
                let close = self.closing_quote(&mut bytes, first + 1, &mut end)?;
                record.spans.push((first + 1..close, true));
                start = after_spaces(&bytes, close + 1);
                if start < end && bytes[start] != separator {
                    let fault = match self.lines_read {
                        closed if closed == opened => "text follows a closing quote".to_owned(),
                        closed => format!("a quote is left open up to one on line {closed}"),
                    };
                    let (column, advice) = (record.spans.len(), self.quote_advice(&bytes[..start]));
                    bail!("line {opened}, column {column}: {fault}; {advice}");
                }
            } else {
                let stop = self.bare_end(&mut bytes, start, &mut end)?;
                record.spans.push((start..stop, false));
                start = stop;
            }
            start += 1;
        }
        (record.line, record.last_line, record.dialect) = (line, self.lines_read, self.dialect);
        record.text = self.file.check_line(bytes, line)?;
        Ok(true)
    }

    /// Finds the end of a cell without quotes. An escaped line end appends a line, moving `end`.
    fn bare_end(&mut self, bytes: &mut Vec<u8>, from: usize, end: &mut usize) -> Result<usize> {
        let Dialect { separator, escape, .. } = self.dialect;
        let mut position = from;
        loop {
            let is_ordinary = |&&byte: &&u8| byte != separator && Some(byte) != escape;
            position += bytes[position..*end].iter().take_while(is_ordinary).count();
            if position == *end || bytes[position] == separator {
                return Ok(position);
            }
            position += 1;
            let next_line = bytes.len();
            if position < *end {
                position += usize::from(self.dialect.is_special(bytes[position]));
            } else if let Some(line_end) = self.append_line(bytes)? {
                (position, *end) = (next_line, line_end);
            }
        }
    }

    /// Finds the quote that ends a cell, and appends lines, moving `end`, until there is one.
    fn closing_quote(
        &mut self,
        bytes: &mut Vec<u8>,
        from: usize,
        end: &mut usize,
    ) -> Result<usize> {
        let (line, escape) = (self.lines_read, self.dialect.escape.unwrap_or(b'"'));
        self.open_quote = Some(line);
        let mut position = from;
        loop {
            let found = memchr2(b'"', escape, &bytes[position..]).map(|offset| position + offset);
            match found.map(|at| (at, bytes[at], bytes.get(at + 1))) {
                Some((at, b'"', Some(b'"'))) => position = at + 2,
                Some((at, b'"', _)) => {
                    self.open_quote = None;
                    return Ok(at);
                }
                Some((at, _, next)) => position = at + 1 + usize::from(next.is_some()),
                None => {
                    position = bytes.len();
                    let Some(line_end) = self.append_line(bytes)? else {
                        bail!("line {line}: a quote is never closed; {}", self.quote_advice(bytes))
                    };
                    *end = line_end;
                }
            }
        }
    }

    fn quote_advice(&self, record: &[u8]) -> &'static str {
        match (self.dialect.escape, memchr::memmem::find(record, b"\\\"")) {
            (None, Some(_)) => "if a backslash makes a quote ordinary, pass --escape '\\'",
            _ => QUOTE_ADVICE,
        }
    }

    /// Appends a line with its LF, CRLF or CR, and returns where that ending starts.
    fn append_line(&mut self, bytes: &mut Vec<u8>) -> Result<Option<usize>> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.lines_read += 1;
        loop {
            if bytes.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                match self.open_quote {
                    Some(line) => {
                        bail!(
                            "line {line}: a quote is not closed within {limit} MiB; {QUOTE_ADVICE}"
                        )
                    }
                    None => bail!("line {} is longer than {limit} MiB", self.lines_read),
                }
            }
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
