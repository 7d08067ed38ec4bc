//! Totals as the values of a result.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Decimal128Array, Decimal256Array, FixedSizeBinaryArray, Int64Array, UInt64Array,
};
use datafusion::arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DECIMAL256_MAX_SCALE, DataType,
    Decimal256Type, DecimalType, i256,
};
use datafusion::common::exec_datafusion_err;
use datafusion::error::Result;
use vortex_array_core::Sum;
use vortex_arrow::UInt256;
use vortex_dataset::Total;

/// A count of rows has at most so many digits.
const SUM_MORE_DIGITS: u8 = 20;
const MEAN_MORE_PLACES: i8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Sum,
    Mean,
}

/// What an aggregate gives for one type of input.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    kind: Kind,
    more_places: u8,
    pub(super) data_type: DataType,
}

impl Outcome {
    /// There is none for a type that is left to DataFusion, such as a float.
    pub(super) fn new(kind: Kind, input: &DataType) -> Option<Self> {
        use DataType::*;
        let (precision, scale) = match (kind, input) {
            (_, &(Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s))) => {
                (p, s)
            }
            (Kind::Mean, &UInt256::STORAGE) => (DECIMAL256_MAX_PRECISION, 0),
            (Kind::Sum, Int64 | UInt64 | &UInt256::STORAGE) => {
                return Some(Self { kind, more_places: 0, data_type: input.clone() });
            }
            _ => return None,
        };
        let (more_digits, new_scale) = match kind {
            Kind::Sum => (SUM_MORE_DIGITS, scale),
            Kind::Mean => {
                (MEAN_MORE_PLACES as u8, DECIMAL256_MAX_SCALE.min(scale + MEAN_MORE_PLACES))
            }
        };
        let data_type = match precision + more_digits {
            digits @ ..=DECIMAL128_MAX_PRECISION => Decimal128(digits, new_scale),
            digits => Decimal256(digits.min(DECIMAL256_MAX_PRECISION), new_scale),
        };
        Some(Self { kind, more_places: new_scale.abs_diff(scale), data_type })
    }

    /// A value for each total, which is null if it has no rows.
    pub(super) fn array(&self, totals: &[Total]) -> Result<ArrayRef> {
        let within = |precision: u8| {
            move |sum: Sum| {
                let value = i256::from_le_bytes(sum.to_i256()?.to_le_bytes());
                Decimal256Type::is_valid_decimal_precision(value, precision).then_some(value)
            }
        };
        let data_type = self.data_type.clone();
        Ok(match data_type {
            DataType::Int64 => Arc::new(
                self.values::<Int64Array, i64>(totals, |sum| sum.to_i256()?.try_into().ok())?,
            ),
            DataType::UInt64 => Arc::new(
                self.values::<UInt64Array, u64>(totals, |sum| sum.to_i256()?.try_into().ok())?,
            ),
            DataType::Decimal128(precision, _) => {
                let values: Decimal128Array =
                    self.values(totals, |sum| within(precision)(sum)?.to_i128())?;
                Arc::new(values.with_data_type(data_type))
            }
            DataType::Decimal256(precision, _) => {
                let values: Decimal256Array = self.values(totals, within(precision))?;
                Arc::new(values.with_data_type(data_type))
            }
            _ => {
                let values: Vec<_> = self.values(totals, uint256_bytes)?;
                Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                    values.into_iter(),
                    32,
                )?)
            }
        })
    }

    fn values<A: FromIterator<Option<T>>, T>(
        &self,
        totals: &[Total],
        narrow: impl Fn(Sum) -> Option<T>,
    ) -> Result<A> {
        let exact = totals.iter().map(|total| match self.kind {
            Kind::Sum => total.value(),
            Kind::Mean => total.mean(self.more_places),
        });
        let narrowed = |value: Sum| {
            narrow(value).ok_or_else(|| exec_datafusion_err!("{}", self.overflow(value)))
        };
        exact.map(|value| value.map(narrowed).transpose()).collect()
    }

    fn overflow(&self, value: Sum) -> String {
        let what = if self.kind == Kind::Sum { "sum" } else { "mean" };
        let (scale, holder) = match self.data_type {
            DataType::Decimal128(p, s) | DataType::Decimal256(p, s) => {
                (s, format!("decimal({p},{s})"))
            }
            UInt256::STORAGE => (0, "uint256".into()),
            _ => (0, "64 bits; cast the column to decimal(20,0)".into()),
        };
        format!("the {what} {} does not fit in {holder}", value.to_decimal_string(scale))
    }
}

fn uint256_bytes(sum: Sum) -> Option<[u8; 32]> {
    let [a, b, c, d, 0, 0] = sum.limbs() else { return None };
    [d, c, b, a].map(u64::to_be_bytes).as_flattened().try_into().ok()
}
