//! Turns ranges of layouts into arrays, reading each segment once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use vortex_array_core::arrays::Struct;
use vortex_array_core::{Array, DType, Error, ErrorKind, Plain, Result, Slots, Validity};

use vortex_encodings::Dict;

use crate::file::{OpenFile, length};
use crate::format::layout::{Kind, Layout, Place, Role, overlapping};
use crate::predicate::Condition;

/// An array that is loaded once, and the row after the last that needs it.
type Entry = (Arc<OnceLock<Result<Array>>>, u64);

/// What a pass over ascending rows has loaded and may still need.
pub(super) struct Loader {
    pub(super) file: Arc<OpenFile>,
    loaded: Mutex<HashMap<(usize, Form), Entry>>,
    /// The size of the decoded dictionaries among what is loaded.
    dictionary_bytes: AtomicUsize,
}

#[derive(PartialEq, Eq, Hash)]
enum Form {
    Stored,
    Decoded,
    /// These rows of a struct that is stored whole, taken apart for all columns to share.
    Fields(Range<u64>),
}

impl Loader {
    pub(super) fn new(file: Arc<OpenFile>) -> Self {
        Self { file, loaded: Mutex::default(), dictionary_bytes: AtomicUsize::new(0) }
    }

    /// Forgets what only rows before this one need.
    pub(super) fn release_before(&self, row: u64) {
        for ((_, form), (cell, _)) in self.loaded().extract_if(|_, (_, end)| *end <= row) {
            if let (Form::Decoded, Some(Ok(values))) = (form, cell.get()) {
                self.dictionary_bytes.fetch_sub(values.nbytes(), Ordering::Relaxed);
            }
        }
    }

    /// The field of the root layout that is a column, unless the root is the only one.
    fn field_of(&self, column: usize) -> Option<usize> {
        matches!(self.file.dtype, DType::Struct(..)).then_some(column)
    }

    /// How many rows of a column from `row` on lie in the same segments.
    pub(super) fn run_from(&self, column: usize, row: u64) -> u64 {
        self.file.layouts.root.run_from(row, self.field_of(column))
    }

    /// Some rows of a column, as compressed as they are stored.
    pub(super) fn column(&self, column: usize, rows: Range<u64>) -> Result<Array> {
        self.read(&self.file.layouts.root, rows, self.field_of(column))
    }

    /// Names a column and some rows in front of an error.
    pub(super) fn locate(&self, error: Error, column: usize, rows: Range<u64>) -> Error {
        self.file.locate(error, &Place { column: Some(column), rows, role: Role::Data })
    }

    /// Whether the statistics leave it open that one of these rows passes a condition.
    pub(super) fn may_pass(&self, condition: &Condition, rows: Range<u64>) -> Result<bool> {
        let (root, field) = (&self.file.layouts.root, self.field_of(condition.column));
        // The statistics of a field know nothing of the nulls of the struct around it.
        if field.is_some() && root.dtype.is_nullable() {
            return Ok(true);
        }
        let whole = self.file.stats.get(condition.column);
        Ok(whole.is_none_or(|stats| condition.may_pass(stats, root.rows))
            && self.zones_allow(root, rows, field, condition)?)
    }

    /// The rows lie in one chunk.
    fn zones_allow(
        &self,
        layout: &Layout,
        rows: Range<u64>,
        field: Option<usize>,
        condition: &Condition,
    ) -> Result<bool> {
        match (&layout.kind, field) {
            (Kind::Chunked(chunks), _) => overlapping(chunks, rows)
                .next()
                .map_or(Ok(true), |(chunk, rows)| self.zones_allow(chunk, rows, field, condition)),
            (Kind::Struct { fields, .. }, Some(field)) => {
                self.zones_allow(&fields[field], rows, None, condition)
            }
            (Kind::Zoned { data, map, table }, _) => {
                let step = u64::from(map.zone_rows);
                if field.is_none() && step > 0 && table.rows == layout.rows.div_ceil(step) {
                    let zones = rows.start / step..rows.end.div_ceil(step);
                    let found = self.read(table, zones.clone(), None)?.decode();
                    let found = found.map_err(|error| self.file.locate(error, &table.place))?;
                    let passes = |(zone, row): (u64, _)| {
                        condition.may_pass(&map.zone(row), step.min(layout.rows - zone * step))
                    };
                    if !zones.zip(found.scalars()).any(passes) {
                        return Ok(false);
                    }
                }
                self.zones_allow(data, rows, field, condition)
            }
            _ => Ok(true),
        }
    }

    /// Some rows of a layout, or of one field of its struct.
    fn read(&self, layout: &Layout, rows: Range<u64>, field: Option<usize>) -> Result<Array> {
        let here = |error| self.file.locate(error, &layout.place);
        let child = |child: &Arc<Layout>| self.read(child, rows.clone(), None);
        let array = match (&layout.kind, field) {
            (Kind::Zoned { data, .. }, _) => return self.read(data, rows, field),
            (Kind::Chunked(chunks), _) => {
                let parts =
                    overlapping(chunks, rows).map(|(chunk, rows)| self.read(chunk, rows, field));
                return self.join(layout, parts.collect::<Result<_>>()?);
            }
            (Kind::Struct { validity, fields }, _) => {
                let slots = Slots::new().with_validity(validity.as_ref().map(child).transpose()?);
                if let Some(field) = field {
                    return column_of(&layout.dtype, &slots, child(&fields[field])?).map_err(here);
                }
                let fields = fields.iter().map(child).collect::<Result<Vec<_>>>()?;
                let len = length(rows.end - rows.start);
                Array::new::<Struct>(
                    layout.dtype.clone(),
                    len,
                    (),
                    slots.with_all(Struct::FIELD, fields),
                )
            }
            (_, Some(field)) => {
                let whole = self.once(layout, Form::Fields(rows.clone()), || {
                    into_fields(self.read(layout, rows, None)?).map_err(here)
                })?;
                let child =
                    whole.slots().all(Struct::FIELD).nth(field).expect("a slot for each field");
                column_of(&layout.dtype, whole.slots(), child.clone())
            }
            (Kind::Flat { segment }, None) => self
                .once(layout, Form::Stored, || self.file.array(*segment, layout))
                .and_then(|array| array.slice(length(rows.start)..length(rows.end))),
            (Kind::Dict { values, codes }, None) => {
                let values = self.once(values, Form::Decoded, || {
                    let stored = self.read(values, 0..values.rows, None)?;
                    self.decode_dictionary(&stored).map_err(here)
                })?;
                Dict::array(child(codes)?, values)
            }
            (Kind::Unknown(id), None) => {
                Err(Error::unsupported(format_args!("unknown layout {id:?}")))
            }
        };
        array.map_err(here)
    }

    /// All dictionaries that are in use together are held to the limit on decoded bytes.
    fn decode_dictionary(&self, stored: &Array) -> Result<Array> {
        self.check_decoded(self.dictionary_bytes.load(Ordering::Relaxed))?;
        let values = stored.decode()?.into_array()?;
        self.dictionary_bytes.fetch_add(values.nbytes(), Ordering::Relaxed);
        Ok(values)
    }

    /// Scans never cross chunks, so only dictionaries and zone tables come in several parts.
    fn join(&self, layout: &Layout, parts: Vec<Array>) -> Result<Array> {
        if let [only] = &parts[..] {
            return Ok(only.clone());
        }
        let mut bytes = 0;
        let parts = parts.iter().map(|part| {
            let part = part.decode()?;
            bytes += part.nbytes();
            self.check_decoded(bytes).map(|()| part)
        });
        let joined = parts
            .collect::<Result<Vec<_>>>()
            .and_then(|parts| Plain::concat(&layout.dtype, &parts));
        joined.and_then(Plain::into_array).map_err(|error| self.file.locate(error, &layout.place))
    }

    /// Fails if so many bytes are more than may be decoded together.
    pub(super) fn check_decoded(&self, bytes: usize) -> Result<()> {
        let limit = self.file.session.limits().max_decoded_bytes;
        if bytes > limit {
            let message = format_args!("decoding needs more than the limit of {limit} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn once(
        &self,
        layout: &Layout,
        form: Form,
        load: impl FnOnce() -> Result<Array>,
    ) -> Result<Array> {
        let end = match &form {
            Form::Fields(rows) => layout.place.rows.start + rows.end,
            Form::Stored | Form::Decoded => layout.place.rows.end,
        };
        let fresh = || (Arc::default(), end);
        let cell = self.loaded().entry((layout.key, form)).or_insert_with(fresh).0.clone();
        cell.get_or_init(load).clone()
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<(usize, Form), Entry>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Rows of a struct in any encoding, as an array with a slot for each field.
fn into_fields(array: Array) -> Result<Array> {
    if array.view::<Struct>().is_some() { Ok(array) } else { array.decode()?.into_array() }
}

/// A field as a column: null wherever the struct that has these slots is.
fn column_of(parent: &DType, slots: &Slots, field: Array) -> Result<Array> {
    if !parent.is_nullable() {
        return Ok(field);
    }
    let rows = field.decode()?;
    let validity = match slots.get(Slots::VALIDITY) {
        Some(valid) => Validity::from(valid.decode()?.bits()?.clone()),
        None => Validity::ALL_VALID,
    };
    let dtype = rows.dtype().with_nullability(parent.nullability());
    rows.retyped(dtype, validity.and(rows.validity()))?.into_array()
}
