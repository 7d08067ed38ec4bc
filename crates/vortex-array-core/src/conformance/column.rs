//! Synthetic columns of any dtype.

use super::Shape;
use super::dice::Dice;
use crate::{
    BLOCK, DType, Offsets, PType, Plain, Result, Strings, Validity, Values, Width, Words, i256,
};

/// A synthetic column, described so that a failing case can be read and made again. Junk lies under
/// its nulls.
///
/// ```
/// use vortex_array_core::conformance::{Column, Shape};
/// use vortex_array_core::PType;
///
/// let mut column = Column::random(&PType::I32.into(), 7);
/// (column.shape, column.len) = (Shape::Runs, 100);
/// assert_eq!(column.rows().len(), 100);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Column {
    /// The type of the rows.
    pub dtype: DType,
    /// How the values are distributed. Floats and strings are made from integers of this shape.
    pub shape: Shape,
    /// The bits of those integers, from 2 to 256. Decimals may so exceed their precision.
    pub bits: u32,
    /// The number of rows.
    pub len: usize,
    /// The percentage of null rows, if the dtype is nullable.
    pub null_percent: usize,
    /// Decides everything else.
    pub seed: u64,
}

impl Column {
    /// A column whose shape, size of values, length and share of nulls follow from a seed. It is
    /// often very short, or ends beside a block border.
    pub fn random(dtype: &DType, seed: u64) -> Self {
        const LENGTHS: [usize; 14] =
            [0, 1, 2, 3, 5, 8, 40, 201, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 1, 5000, 5000];
        let mut dice = Dice(!seed);
        let bits = match (dtype.decimal(), dtype.ptype()) {
            (Some(decimal), _) => {
                let (within, stored) = (decimal.range().signed_bits() - 1, decimal.natural_width());
                dice.pick(&[8, within / 2 + 2, within, within, stored.bits(), stored.bits(), 256])
            }
            (_, Some(ptype)) => ptype.width().bits() / dice.pick(&[1, 1, 2]),
            _ => dice.pick(&[8, 40, 160]),
        };
        Self {
            dtype: dtype.clone(),
            shape: dice.pick(Shape::ALL),
            bits,
            len: dice.pick(&LENGTHS),
            null_percent: dice.pick(&[0, 5, 5, 60, 99, 100]),
            seed,
        }
    }

    /// The rows, which are the same on every call.
    ///
    /// # Panics
    ///
    /// If `bits` is out of range, or the rows are too many for one array.
    pub fn rows(&self) -> Plain {
        self.build().expect("the column is too large")
    }

    fn build(&self) -> Result<Plain> {
        let mut dice = Dice(self.seed);
        let mut integers = self.shape.values(self.bits, self.len, &mut dice);
        let null_percent = if self.dtype.is_nullable() { self.null_percent } else { 0 };
        let validity: Validity = (0..self.len).map(|_| dice.below(100) >= null_percent).collect();
        for (row, integer) in integers.iter_mut().enumerate() {
            *integer = if validity.is_valid(row) { *integer } else { dice.signed(256) };
        }
        let mut child = |dtype: &DType, len| {
            Self { shape: self.shape, len, ..Self::random(dtype, dice.next()) }.build()
        };
        let values = match self.dtype.storage() {
            DType::Null | DType::Extension(_) => Values::Null,
            DType::Bool(_) => Values::Bool(integers.iter().map(|&value| value & 1 == 1).collect()),
            DType::Primitive(ptype, _) => Values::Numbers(self.primitives(integers, *ptype)),
            DType::Decimal(..) => Values::Numbers(integers.into()),
            DType::Utf8(_) | DType::Binary(_) => {
                let rows: Vec<_> = integers.into_iter().map(|value| self.string(value)).collect();
                Values::Strings(Strings::from_rows(rows.iter().map(Vec::as_slice))?)
            }
            DType::Struct(fields, _) => {
                let fields = fields.iter().map(|field| child(&field.dtype, self.len));
                Values::Struct(fields.collect::<Result<_>>()?)
            }
            DType::List(element, _) | DType::Map { entry: element, .. } => {
                let offsets = Offsets::from_lengths(integers.iter().map(|v| v.as_usize() % 4))?;
                let elements = child(element, offsets.span().end)?;
                Values::List(offsets, elements.into())
            }
            DType::FixedSizeList(element, size, _) => {
                Values::FixedSizeList(child(element, self.len * *size as usize)?.into())
            }
        };
        Plain::new(self.dtype.clone(), self.len, values, validity)
    }

    /// Floats of full width have any bits, NaNs among them. The others are prices.
    fn primitives(&self, integers: Vec<i256>, ptype: PType) -> Words {
        let prices = integers.iter().map(|value| value.as_i64() as f64 / 100.0);
        match (ptype, self.bits < ptype.width().bits()) {
            (PType::F32, true) => prices.map(|price| price as f32).collect::<Vec<_>>().into(),
            (PType::F64, true) => prices.collect::<Vec<_>>().into(),
            _ => Words::from(integers).resize(ptype.width().min(Width::W64), false),
        }
    }

    /// Digits, hashes, words or, in a binary column, raw bytes. Zero is often the empty string.
    fn string(&self, value: i256) -> Vec<u8> {
        const WORDS: [&str; 8] = ["", "fee", "Zürich", "refund", "to", "台北", "a/b?c=d", "🪙"];
        let bytes = &value.to_le_bytes()[..self.bits.div_ceil(8) as usize];
        let words = || bytes.iter().map(|&byte| WORDS[usize::from(byte % 8)]).collect::<String>();
        match (Dice(self.seed).below(4), self.dtype.storage()) {
            (0, _) => value.to_string().into(),
            (1, _) => format!("0x{:040x}", value.as_u256()).into(),
            (2, DType::Binary(_)) => bytes.into(),
            _ => words().into(),
        }
    }
}
