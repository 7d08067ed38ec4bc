//! Appends segments to the output, and at last the tail.

use std::io::{self, BufWriter, Write};

use vortex_array_core::Result;
use vortex_array_core::edition::Member;

use super::encoder::{Encoded, Stored};
use crate::format::footer::{Footer, Span};
use crate::format::layout_plan::LayoutPlan;
use crate::format::narrow;
use crate::format::tail::{self, MAGIC, Parts};
use crate::requirement::Needs;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Sink<W: Write> {
    out: BufWriter<W>,
    position: u64,
    checksums: Option<Vec<u32>>,
    pub(super) footer: Footer,
    pub(super) needs: Needs,
}

impl<W: Write> Sink<W> {
    pub(super) fn new(out: W, checksums: bool) -> Result<Self> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        out.write_all(MAGIC)?;
        let (position, checksums) = (MAGIC.len() as u64, checksums.then(Vec::new));
        Ok(Self { out, position, checksums, footer: Footer::default(), needs: Needs::default() })
    }

    /// Writes a chunk of a column, and returns its layout.
    pub(super) fn append_chunk(&mut self, chunk: &Stored, column: usize) -> Result<LayoutPlan> {
        match chunk {
            Stored::Alone(array) => self.append(array, column),
            Stored::Predicted { layout_id, relation, children, rows } => {
                self.needs.note(Member::Layout, layout_id, Some(column));
                let children = children.iter().map(|child| self.append(child, column));
                Ok(LayoutPlan::predicted(
                    layout_id,
                    relation,
                    *rows,
                    children.collect::<Result<_>>()?,
                ))
            }
        }
    }

    /// Writes an array of a column as a segment, and returns its layout.
    pub(super) fn append(&mut self, array: &Encoded, column: usize) -> Result<LayoutPlan> {
        self.needs.note_array(&array.tree, &array.forms, Some(column));
        let message = array.tree.to_message(&mut self.footer.array_ids)?;
        let alignment_exponent = message.alignment_exponent();
        let offset = self.position.next_multiple_of(1 << alignment_exponent);
        let length = narrow(message.nbytes(), "bytes in a segment")?;
        self.out.write_all(&vec![0; (offset - self.position) as usize])?;
        if let Some(checksums) = &mut self.checksums {
            let mut hasher = crc32fast::Hasher::new();
            message.pieces().iter().for_each(|piece| hasher.update(piece));
            checksums.push(hasher.finalize());
        }
        message.pieces().iter().try_for_each(|piece| self.out.write_all(piece))?;
        let span = Span { offset, length, alignment_exponent };
        self.position = span.range().end;
        let segment = narrow(self.footer.segments.len(), "segments")?;
        self.footer.segments.push(span);
        Ok(LayoutPlan::flat(array.rows, segment))
    }

    /// Writes the tail, and returns the output and the size of the file.
    pub(super) fn finish(mut self, parts: &Parts<Vec<u8>>) -> Result<(W, u64)> {
        let tail = tail::encode(parts, self.position, self.checksums.as_deref())?;
        self.out.write_all(&tail)?;
        let out = self.out.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok((out, self.position + tail.len() as u64))
    }
}
