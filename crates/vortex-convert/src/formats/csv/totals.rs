//! Notices a row of totals by its arithmetic, whatever its label and language.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, downcast_integer};
use arrow_buffer::i256;
use arrow_schema::DataType;

/// The running sum of a column of integers or decimals.
#[derive(Clone, Default)]
pub(super) struct RunningSum {
    /// Wraps around, which leaves the comparison with `last` as good as exact.
    sum: i256,
    nonzero_values: u64,
    last: i256,
    /// The line of `last`, and the number of rows after it.
    line: u64,
    rows_after: u64,
}

impl RunningSum {
    /// Adds a batch, whose rows start on `lines`. A column of another type stays at zero.
    pub(super) fn add(&mut self, column: &dyn Array, lines: &[u64]) {
        macro_rules! add {
            ($t:ty) => {
                self.add_values::<$t>(column, lines, |value| i256::from_i128(value.into()))
            };
        }
        let data_type = column.data_type();
        downcast_integer! {
            data_type => (add),
            DataType::Decimal128(..) => add!(Decimal128Type),
            DataType::Decimal256(..) => self.add_values::<Decimal256Type>(column, lines, |v| v),
            _ => {}
        }
    }

    fn add_values<T: ArrowPrimitiveType>(
        &mut self,
        column: &dyn Array,
        lines: &[u64],
        widen: impl Fn(T::Native) -> i256,
    ) {
        for (value, &line) in column.as_primitive::<T>().iter().zip(lines) {
            self.rows_after += 1;
            if let Some(value) = value.map(&widen) {
                self.sum = self.sum.wrapping_add(value);
                self.nonzero_values += u64::from(value != i256::ZERO);
                (self.last, self.line, self.rows_after) = (value, line, 0);
            }
        }
    }

    /// If the last value is the sum of those above it: its line, and the rows from there on.
    pub(super) fn footer(&self) -> Option<(u64, u64)> {
        const LONGEST_FOOTER: u64 = 5;
        // Rows that are numbered 1, 2, 3 add up too.
        let may_count_rows = (i256::ZERO..=i256::from(3)).contains(&self.last);
        let is_total = self.sum == self.last.wrapping_add(self.last)
            && self.nonzero_values > 2
            && !may_count_rows;
        (is_total && self.rows_after < LONGEST_FOOTER).then_some((self.line, self.rows_after + 1))
    }
}
