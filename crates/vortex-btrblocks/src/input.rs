//! The rows that a scheme is asked about, and what is known of them.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use vortex_array_core::edition::accepted_scalars;
use vortex_array_core::{
    Buffer, DType, Distinct, Interval, PType, Plain, Result, Scalar, Strings, Validity, Values,
    Width, Word, Words, i256, with_word,
};

use crate::sample;

/// Rows to compress, with facts that are worked out once for all schemes.
///
/// Null slots are overwritten: a null number repeats the valid one before it, so that
/// it adds no range, run or step, and a null string is empty. Decimals are in their narrowest width.
#[derive(Debug)]
pub struct Input {
    rows: Plain,
    /// The extension whose storage the rows are, if any.
    extension: Option<DType>,
    row_count: usize,
    range: Interval,
    sample_size: usize,
    sample: OnceCell<Plain>,
    integers: OnceCell<Buffer<i64>>,
    distinct: OnceCell<Arc<Distinct>>,
    cached: RefCell<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Input {
    pub(crate) fn new(rows: Plain) -> Result<Self> {
        let mut rows = without_junk(rows)?;
        let range = range_of(&rows)?;
        if let (DType::Decimal(..), Values::Numbers(words)) = (rows.dtype(), rows.values()) {
            rows = with_words(&rows, rows.dtype().clone(), words.resize(range.width(), false))?;
        }
        let (row_count, sample_size) = (rows.len(), sample::FULL);
        Ok(Self {
            rows,
            extension: None,
            row_count,
            range,
            sample_size,
            sample: OnceCell::new(),
            integers: OnceCell::new(),
            distinct: OnceCell::new(),
            cached: RefCell::default(),
        })
    }

    pub(crate) fn storing(self, extension: &DType) -> Self {
        Self { extension: Some(extension.clone()), ..self }
    }

    /// Whether every Vortex release takes a value of these rows as a scalar, such as a constant.
    pub(crate) fn is_accepted_scalar(&self, value: &Scalar) -> bool {
        let dtype = self.extension.as_ref().unwrap_or(self.rows.dtype());
        let Scalar::Int(value) = value else { return true };
        accepted_scalars(dtype).is_some_and(|accepted| accepted.contains(*value))
    }

    pub(crate) fn into_child(self) -> Self {
        Self { sample_size: sample::child_size(self.row_count), ..self }
    }

    /// These rows as a sample of `row_count` like them.
    pub(crate) fn standing_for(self, row_count: usize) -> Self {
        Self { row_count, ..self }
    }

    /// Like [`standing_for`](Self::standing_for), for a child, of which fewer rows are looked at.
    pub(crate) fn extrapolated_to(self, row_count: usize) -> Self {
        Self { row_count, sample_size: sample::SMALL, ..self }
    }

    /// Integers under the narrowest type of their signedness.
    pub(crate) fn narrowed(self) -> Result<Self> {
        self.narrowed_to(Width::W8)
    }

    /// Like [`narrowed`](Self::narrowed), but to no less than a given width.
    pub(crate) fn narrowed_to(self, least: Width) -> Result<Self> {
        let unsigned = self.rows.dtype().is_unsigned();
        let mut ptypes = if unsigned { PType::UNSIGNED } else { PType::SIGNED }.into_iter();
        let fitting = ptypes
            .find(|&ptype| ptype.width() >= least && Interval::of_ptype(ptype).covers(self.range));
        let Some(ptype) = fitting.filter(|_| self.rows.dtype().is_integer()) else {
            return Ok(self);
        };
        let dtype = DType::Primitive(ptype, self.rows.dtype().nullability());
        let rows =
            with_words(&self.rows, dtype, self.rows.words()?.resize(ptype.width(), unsigned))?;
        Ok(Self { rows, sample: OnceCell::new(), cached: RefCell::default(), ..self })
    }

    /// The rows, of which there is at least one. During an estimate they may be only a sample.
    pub fn rows(&self) -> &Plain {
        &self.rows
    }

    /// How many rows an estimate is for.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Whether the rows are all that an estimate is for, and no sample.
    pub(crate) fn is_whole(&self) -> bool {
        self.rows.len() == self.row_count
    }

    /// The smallest and the largest number. Floats count as the signed integers of their bits.
    pub fn range(&self) -> Interval {
        self.range
    }

    /// Up to 1024 of the rows, in windows of 32 neighbours.
    pub fn sample(&self) -> Result<&Plain> {
        if self.rows.len() <= self.sample_size {
            return Ok(&self.rows);
        }
        if let Some(sample) = self.sample.get() {
            return Ok(sample);
        }
        let mut indices = Vec::with_capacity(self.sample_size);
        sample::windows(self.rows.len(), self.sample_size)
            .for_each(|window| indices.extend(window));
        let sample = self.rows.take(&indices)?;
        Ok(self.sample.get_or_init(|| sample))
    }

    /// The one value of type `T` that is kept with these rows. Only the first call runs `make`, so
    /// a scheme can plan in its estimate and find the plan again when it compresses.
    ///
    /// # Errors
    ///
    /// Those of `make`.
    pub fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(value) = self.cached.borrow().iter().find_map(|any| any.clone().downcast().ok())
        {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        self.cached.borrow_mut().push(value.clone());
        Ok(value)
    }

    /// The distinct values of all rows, once a hint or a scheme has found them.
    pub(crate) fn distinct(&self) -> &OnceCell<Arc<Distinct>> {
        &self.distinct
    }

    /// The sample's numbers as 64-bit words.
    pub(crate) fn sample_integers(&self) -> Result<&[i64]> {
        let words = self.sample()?.words()?;
        Ok(self.integers.get_or_init(|| words.to_buffer(self.rows.dtype().is_unsigned())))
    }

    /// The bytes of all rows at `bits` each, and of their validity.
    pub(crate) fn bytes_at(&self, bits: f64) -> f64 {
        (bits + f64::from(self.rows.validity().bitmap().is_some())) * self.row_count as f64 / 8.0
    }
}

/// Other numbers with the validity of `rows`.
pub(crate) fn with_words(rows: &Plain, dtype: DType, words: impl Into<Words>) -> Result<Plain> {
    Plain::numbers(dtype, words, rows.validity().clone())
}

fn range_of(rows: &Plain) -> Result<Interval> {
    let zero = Interval::point(i256::ZERO);
    let dtype = match rows.dtype().storage() {
        DType::Primitive(ptype, _) if ptype.is_float() => ptype.to_signed().into(),
        dtype if dtype.is_number() => dtype.clone(),
        _ => return Ok(zero),
    };
    Ok(rows.retyped(dtype, Validity::ALL_VALID)?.into_array()?.min_max_of(None)?.unwrap_or(zero))
}

fn without_junk(rows: Plain) -> Result<Plain> {
    let Some(valid) = rows.validity().bitmap() else { return Ok(rows) };
    let values = match rows.values() {
        Values::Bool(bits) => Some(Values::Bool(bits & valid)),
        Values::Numbers(words) => {
            let filled = with_word!(words.width(), W => with_nulls_filled::<W>(words.as_slice(), rows.validity()));
            Some(Values::Numbers(filled))
        }
        Values::Strings(strings) if (!valid).ones().any(|row| !strings.get(row).is_empty()) => {
            let rows = strings
                .iter()
                .enumerate()
                .map(|(row, bytes)| if valid.get(row) { bytes } else { &[] });
            Some(Values::Strings(Strings::from_rows(rows)?))
        }
        _ => None,
    };
    match values {
        Some(values) => {
            Plain::new(rows.dtype().clone(), rows.len(), values, rows.validity().clone())
        }
        None => Ok(rows),
    }
}

fn with_nulls_filled<W: Word>(values: &[W], validity: &Validity) -> Words {
    let mut filled = values.to_vec();
    validity.fill_nulls(&mut filled);
    filled.into()
}
