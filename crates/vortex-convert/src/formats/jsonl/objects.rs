//! Splits a file into its objects: one on each line, or those of one array.

use std::io::{BufRead, BufReader, Read};

use serde_json::error::Category;
use vortex_array_core::Error;

use super::value::Members;
use crate::error::{Result, bail, ensure};
use crate::formats::InputOptions;
use crate::formats::input::{MAX_ROW_BYTES, TextFile};

/// What Python writes for floats that JSON lacks.
const NON_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

pub(super) struct ObjectReader {
    file: TextFile,
    input: BufReader<Box<dyn Read + Send>>,
    options: InputOptions,
    /// The line of the next byte, from 1.
    line: u64,
    /// Whether the file is an array that has not ended yet.
    in_array: bool,
    text: String,
}

impl ObjectReader {
    pub(super) fn new(file: TextFile, options: &InputOptions) -> Result<Self> {
        let (input, options) = (file.read()?, options.clone());
        let mut reader =
            Self { input, file, options, line: 1, in_array: false, text: String::new() };
        reader.in_array = reader.skip(b'[')?;
        if reader.in_array && reader.skip(b']')? {
            reader.end_array()?;
        }
        Ok(reader)
    }

    /// The next object, and the line on which it starts.
    pub(super) fn next(&mut self) -> Result<Option<(u64, Members<'_>)>> {
        if self.peek()?.is_none() && !self.in_array {
            return Ok(None);
        }
        let (line, is_item) = (self.line, self.in_array);
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        if is_item {
            self.read_item(&mut bytes)?
        } else {
            self.read_line(&mut bytes)?
        };
        ensure!(
            bytes.len() <= MAX_ROW_BYTES,
            "line {line} is longer than {} MiB",
            MAX_ROW_BYTES >> 20
        );
        self.text = self.file.check_line(bytes, line)?;

        let may_be_non_finite = NON_FINITE.iter().any(|token| self.text.contains(token));
        let quoted = if may_be_non_finite { self.quote_non_finite() } else { None };
        let members: Members<'_> = serde_json::from_str(self.text.trim_end()).map_err(|error| {
            let rule = match (is_item, error.classify()) {
                (true, Category::Data) => "; each item of the array must be an object",
                (true, _) => "",
                (false, _) => "; each line must hold one JSON object",
            };
            // The parser counts lines from the start of the object.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let line = line + error.line().max(1) as u64 - 1;
            Error::invalid(format_args!(
                "line {line}, column {}: {cause}{rule}",
                error.column().max(1)
            ))
        })?;
        if let Some(token) = quoted {
            self.check_declared(&members, token, line)?;
        }
        Ok(Some((line, members)))
    }

    fn read_line(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        self.input.by_ref().take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', bytes)?;
        self.line += 1;
        Ok(())
    }

    /// Reads up to the comma or bracket after an item of the array.
    fn read_item(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let (mut strings, mut depth) = (Strings::default(), 0_usize);
        while bytes.len() <= MAX_ROW_BYTES {
            let available = self.input.fill_buf()?;
            ensure!(!available.is_empty(), "the file ends on line {}, within its array", self.line);
            let end = available.iter().position(|&byte| {
                self.line += u64::from(byte == b'\n');
                match byte {
                    _ if strings.covers(byte) => {}
                    b',' | b']' if depth == 0 => return true,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                false
            });
            let length = end.unwrap_or(available.len());
            bytes.extend_from_slice(&available[..length]);
            self.input.consume(length);
            if end.is_some() {
                return if self.skip(b']')? { self.end_array() } else { self.skip(b',').map(drop) };
            }
        }
        Ok(())
    }

    fn end_array(&mut self) -> Result<()> {
        self.in_array = false;
        ensure!(self.peek()?.is_none(), "line {}: more follows the end of the array", self.line);
        Ok(())
    }

    /// The next byte that is no white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(space) if space.is_ascii_whitespace() => {
                    self.line += u64::from(space == b'\n')
                }
                other => return Ok(other),
            }
            self.input.consume(1);
        }
    }

    fn skip(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.input.consume(is_next.into());
        Ok(is_next)
    }

    /// Makes each bare `NaN` or `Infinity` a string, or null if `--null` names it. Returns the first
    /// that became a string.
    fn quote_non_finite(&mut self) -> Option<&'static str> {
        let (mut strings, mut first, mut copied) = (Strings::default(), None, 0);
        let mut json = String::new();
        for (at, byte) in self.text.bytes().enumerate() {
            let is_bare = !strings.covers(byte) && at >= copied;
            let starts_here =
                |token: &&str| self.text.as_bytes()[at..].starts_with(token.as_bytes());
            let Some(token) = NON_FINITE.into_iter().filter(|_| is_bare).find(starts_here) else {
                continue;
            };
            json += &self.text[copied..at];
            copied = at + token.len();
            if self.options.csv.nulls.iter().any(|null| null == token) {
                json += "null";
            } else {
                json.extend(["\"", token, "\""]);
                first.get_or_insert(token);
            }
        }
        self.text.replace_range(..copied, &json);
        first
    }

    /// Numbers are decimals unless they are declared otherwise, and no decimal is `NaN`.
    fn check_declared(&self, members: &Members<'_>, token: &str, line: u64) -> Result<()> {
        let has_one =
            |json: &str| NON_FINITE.iter().any(|token| json.contains(&format!("\"{token}\"")));
        let mut keys = members.0.iter().filter(|(_, value)| has_one(value.get()));
        match keys.find(|(key, _)| self.options.types.of(key).is_none()) {
            Some((key, _)) => bail!(
                "line {line}: {token} is no JSON number, and no decimal holds it; pass \
                 --type {key}=float64 to keep it, or --null {token} if it marks a missing value"
            ),
            None => Ok(()),
        }
    }
}

/// Follows which bytes of JSON belong to strings.
#[derive(Default)]
struct Strings {
    is_open: bool,
    is_escaped: bool,
}

impl Strings {
    /// Takes in the next byte, and tells whether it is part of a string.
    fn covers(&mut self, byte: u8) -> bool {
        let was_open = self.is_open;
        self.is_open ^= byte == b'"' && !self.is_escaped;
        self.is_escaped = was_open && !self.is_escaped && byte == b'\\';
        was_open || self.is_open
    }
}
