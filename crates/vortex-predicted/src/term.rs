//! `unit * round(multiplier * operand * times / over / 2^shift)`

use std::fmt::Write;

use vortex_array_core::{Width, Word, i256};

/// Which number of a column a term starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Value,
    /// The value of the previous row with the same key, or zero.
    Previous,
    /// The value less the previous one.
    Step,
}

impl Form {
    /// By their numbers in the metadata.
    pub(crate) const ALL: [Self; 3] = [Self::Value, Self::Previous, Self::Step];
}

/// One part of a prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub(crate) column: usize,
    pub(crate) form: Form,
    pub(crate) multiplier: i256,
    /// A column whose value multiplies the term.
    pub(crate) times: Option<usize>,
    /// A column whose value divides it.
    pub(crate) over: Option<usize>,
    pub(crate) shift: u8,
    /// What the rounded result is multiplied by, so that it has the factor that the rows share.
    pub(crate) unit: i256,
}

impl Term {
    pub(crate) fn multiple(column: usize, form: Form, multiplier: i256) -> Self {
        Self { column, form, multiplier, times: None, over: None, shift: 0, unit: i256::ONE }
    }

    /// Whether the term is no more than its multiplier times its operand.
    pub(crate) fn is_multiple(&self) -> bool {
        *self == Self::multiple(self.column, self.form, self.multiplier)
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        [Some(self.column), self.times, self.over].into_iter().flatten()
    }

    /// The term for the numbers of one row. The shift must be less than the bits of the word.
    #[inline(always)]
    pub(crate) fn evaluate<W: Word>(&self, operand: W, times: Option<W>, over: Option<W>) -> W {
        // Wide columns often hold zeros, and their products are slow.
        if W::WIDTH > Width::W64 && operand == W::ZERO {
            return W::ZERO;
        }
        let mut value = operand;
        if self.multiplier != 1 {
            value = value.wrapping_mul(self.multiplier.resize());
        }
        if let Some(times) = times {
            value = value.wrapping_mul(times);
        }
        if let Some(over) = over {
            let quotient = value.resize::<i256>().checked_div(over.resize());
            value = quotient.map_or(W::ZERO, Word::resize);
        }
        if let Some(below) = u32::from(self.shift).checked_sub(1) {
            value = value.wrapping_add(1_i8.resize::<W>() << below) >> (below + 1);
        }
        if self.unit == 1 { value } else { value.wrapping_mul(self.unit.resize()) }
    }

    /// The term in words, without its sign and without the factor that aligns scales.
    pub(crate) fn describe(&self, name: &impl Fn(usize) -> String) -> String {
        let magnitude = self.multiplier.unsigned_abs().to_string();
        let aligns_scales = self.is_multiple() && magnitude.trim_end_matches('0') == "1";
        let mut words = String::from(if aligns_scales { "" } else { "a multiple of " });
        words += match self.form {
            Form::Value => "",
            Form::Previous => "the previous ",
            Form::Step => "the step of ",
        };
        words += &name(self.column);
        for (operation, column) in [("times", self.times), ("over", self.over)] {
            if let Some(column) = column {
                let _ = write!(words, " {operation} {}", name(column));
            }
        }
        words
    }
}
