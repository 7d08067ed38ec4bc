//! The type of a sum or a mean, and totals as values of that type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Decimal128Array, Decimal256Array, Int64Array, StringArray, UInt64Array,
};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, TimeUnit};
use ethnum::u256;
use vortex_array_core::{DecimalType, Error, Interval, Result, Sum, i256};
use vortex_arrow::fields::exact_scale;
use vortex_arrow::{UInt256, decimal_type, type_name};

use crate::{Total, Totals};

/// A count of rows has at most so many digits.
const SUM_DIGITS: u8 = 20;
/// The places that a mean has beyond those of its column, as in Spark and MySQL.
const MEAN_PLACES: u8 = 4;

/// The scale of a column of integers, decimals or `uint256`.
///
/// # Errors
///
/// If the column has another type, and so no exact sum.
pub fn scale_of_sum(field: &Field) -> Result<i8> {
    exact_scale(field).ok_or_else(|| {
        let (name, type_name) = (field.name(), type_name(field));
        Error::invalid(format_args!(
            "column {name:?} is {type_name}, and only integers and decimals have an exact sum"
        ))
    })
}

/// What is reported of a [`Total`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    /// The sum, at the scale of its column.
    Sum,
    /// The mean, with four more places than its column, rounded half away from zero.
    Mean,
}

impl Measure {
    /// `sum` or `mean`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
        }
    }

    fn more_places(self) -> u8 {
        if self == Self::Mean { MEAN_PLACES } else { 0 }
    }

    fn of(self, total: Total, more_places: u8) -> Option<Sum> {
        match self {
            Self::Sum => total.value(),
            Self::Mean => total.mean(more_places),
        }
    }
}

/// The type of a column of sums or means.
///
/// ```
/// use arrow_array::Int64Array;
/// use arrow_schema::DataType;
/// use vortex_totals::{Measure, ResultType, Total};
///
/// let mean = ResultType::declared(Measure::Mean, &DataType::Int64).unwrap();
/// assert_eq!(mean.field("mean").data_type(), &DataType::Decimal128(24, 4));
/// assert_eq!(mean.array(&[Total::of(&Int64Array::from(vec![1, 2]))?])?.len(), 1);
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ResultType {
    measure: Measure,
    more_places: u8,
    storage: Storage,
}

#[derive(Clone, Copy, Debug)]
enum Storage {
    Int64,
    UInt64,
    UInt256,
    Duration(TimeUnit),
    Decimal(DecimalType),
    Text { scale: i8 },
}

impl ResultType {
    /// The type for an engine that must know it before it reads a row.
    ///
    /// A sum of decimals has 20 more digits and a mean four, up to 76. A sum of integers has 64
    /// bits, and one of 32 bytes is a `uint256`. A duration keeps its type. Other types have no
    /// exact total.
    pub fn declared(measure: Measure, input: &DataType) -> Option<Self> {
        use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
        let whole = |storage| Some(Self { measure, more_places: 0, storage });
        let (precision, scale) = match (measure, input) {
            (_, &(Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s))) => {
                (p, s)
            }
            (_, &DataType::Duration(unit)) => return whole(Storage::Duration(unit)),
            (Measure::Sum, &UInt256::STORAGE) => return whole(Storage::UInt256),
            (Measure::Sum, _) if input.is_signed_integer() => return whole(Storage::Int64),
            (Measure::Sum, _) if input.is_unsigned_integer() => return whole(Storage::UInt64),
            (Measure::Mean, &UInt256::STORAGE) => (DECIMAL256_MAX_PRECISION, 0),
            (Measure::Mean, _) if input.is_integer() => (SUM_DIGITS, 0),
            _ => return None,
        };
        let more_digits = if measure == Measure::Sum { SUM_DIGITS } else { MEAN_PLACES };
        let precision = precision.saturating_add(more_digits).min(DECIMAL256_MAX_PRECISION);
        let own_scale = scale.saturating_add_unsigned(measure.more_places()).min(precision as i8);
        let storage = Storage::Decimal(DecimalType::new(precision, own_scale).ok()?);
        Some(Self { measure, more_places: own_scale.abs_diff(scale), storage })
    }

    /// The first type that holds all these totals: a decimal of 38 digits, one of 76, or text.
    pub(crate) fn fitted(
        measure: Measure,
        input: &Field,
        totals: impl Iterator<Item = Total>,
    ) -> Result<Self> {
        let more_places = measure.more_places();
        let scale = scale_of_sum(input)?.saturating_add_unsigned(more_places);
        let mut values = totals.filter_map(|total| measure.of(total, more_places));
        let range = values.try_fold(Interval::point(i256::ZERO), |range, value| {
            Some(range.hull(Interval::point(value.to_i256()?)))
        });
        let precisions = [DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION].into_iter();
        let mut decimals = precisions.flat_map(|precision| DecimalType::new(precision, scale));
        let decimal = range.and_then(|range| decimals.find(|found| found.range().covers(range)));
        let storage = decimal.map_or(Storage::Text { scale }, Storage::Decimal);
        Ok(Self { measure, more_places, storage })
    }

    /// A nullable field of this type.
    pub fn field(self, name: impl Into<String>) -> Field {
        match self.storage {
            Storage::Int64 => Field::new(name, DataType::Int64, true),
            Storage::UInt64 => Field::new(name, DataType::UInt64, true),
            Storage::Duration(unit) => Field::new(name, DataType::Duration(unit), true),
            Storage::UInt256 => UInt256::field(name, true),
            Storage::Decimal(decimal) => Field::new(name, arrow_decimal(decimal), true),
            Storage::Text { .. } => {
                let mark = (EXTENSION_TYPE_NAME_KEY.to_owned(), Totals::NUMBER_TEXT.to_owned());
                Field::new(name, DataType::Utf8, true).with_metadata(HashMap::from([mark]))
            }
        }
    }

    /// A value for each total, which is null if it has no values.
    ///
    /// # Errors
    ///
    /// If a value does not fit. The message gives it.
    pub fn array(self, totals: &[Total]) -> Result<ArrayRef> {
        Ok(match self.storage {
            Storage::Int64 | Storage::Duration(_) => {
                let narrow = |sum: Sum| i64::try_from(sum.to_i256()?).ok();
                let values = Int64Array::from(self.values(totals, narrow)?);
                arrow_cast::cast(&values, self.field("").data_type()).map_err(Error::invalid)?
            }
            Storage::UInt64 => {
                let narrow = |sum: Sum| u64::try_from(sum.to_i256()?).ok();
                Arc::new(UInt64Array::from(self.values(totals, narrow)?))
            }
            Storage::UInt256 => Arc::new(UInt256::array(self.values(totals, to_uint256)?)),
            Storage::Decimal(decimal) => {
                let range = decimal.range();
                let narrow =
                    |sum: Sum| sum.to_i256().filter(|&it| range.covers(Interval::point(it)));
                match arrow_decimal(decimal) {
                    data_type @ DataType::Decimal128(..) => {
                        let values = self.values(totals, |sum| Some(narrow(sum)?.as_i128()))?;
                        Arc::new(Decimal128Array::from(values).with_data_type(data_type))
                    }
                    data_type => {
                        let wide = |it: i256| arrow_buffer::i256::from_le_bytes(it.to_le_bytes());
                        let values = self.values(totals, |sum| narrow(sum).map(wide))?;
                        Arc::new(Decimal256Array::from(values).with_data_type(data_type))
                    }
                }
            }
            Storage::Text { scale } => {
                let digits = |sum: Sum| Some(sum.to_decimal_string(scale));
                Arc::new(StringArray::from(self.values(totals, digits)?))
            }
        })
    }

    fn values<T>(
        self,
        totals: &[Total],
        narrow: impl Fn(Sum) -> Option<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut values = Vec::with_capacity(totals.len());
        for &total in totals {
            let value = self.measure.of(total, self.more_places);
            values.push(value.map(|it| narrow(it).ok_or_else(|| self.overflow(it))).transpose()?);
        }
        Ok(values)
    }

    fn overflow(self, value: Sum) -> Error {
        let (scale, holder) = match self.storage {
            Storage::Decimal(it) => {
                (it.scale(), format!("decimal({},{})", it.precision(), it.scale()))
            }
            Storage::Duration(_) => (0, "a duration".into()),
            Storage::UInt256 => (0, "uint256".into()),
            _ => (0, "64 bits; cast the column to decimal(20,0)".into()),
        };
        let (measure, value) = (self.measure.name(), value.to_decimal_string(scale));
        Error::invalid(format_args!("the {measure} {value} does not fit in {holder}"))
    }
}

fn arrow_decimal(decimal: DecimalType) -> DataType {
    decimal_type(decimal.precision(), decimal.scale())
}

fn to_uint256(sum: Sum) -> Option<u256> {
    let [a, b, c, d, 0, 0] = sum.limbs() else { return None };
    let word = |high, low| u128::from(high) << 64 | u128::from(low);
    Some(u256::from_words(word(d, c), word(b, a)))
}
