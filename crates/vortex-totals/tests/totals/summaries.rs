//! Totals that were stored in place of rows.

use proptest::prelude::*;
use vortex_totals::{GroupSummary, Total, Totals};

use crate::model::{batch_of, everything_by, expected, ledgers, lines, seeded};

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn summaries_give_the_totals_of_their_rows((amount, rows) in ledgers()) {
        let batch = batch_of(amount, &rows);
        let mut totals = Totals::new(&batch.schema(), &everything_by(&["n", "s"]))?;
        for row in 0..rows.len() {
            let row = batch.slice(row, 1);
            let (keys, values) = row.columns().split_at(2);
            let summed = &[Total::of(&values[0])?];
            totals.add_group(&GroupSummary { keys, rows: 1, summed, minima: values, maxima: values })?;
        }
        prop_assert!(totals.add_group(&GroupSummary::default()).is_err());
        prop_assert_eq!(lines(totals.finish()?), expected(amount, &rows, &["n", "s"]));
    }

    #[test]
    fn digits_give_the_total_back((amount, rows) in ledgers(), scale in -5..=76_i8) {
        let total = Total::of(batch_of(amount, &rows).column(2))?;
        prop_assert_eq!(Total::from_digits(&total.to_digits(scale), scale, total.count)?, total);
    }
}

#[test]
fn digits_take_a_larger_scale_and_never_lose_one() {
    assert_eq!(Total::from_digits("-12.5", 3, 1).unwrap().to_digits(3), "-12.500");
    for text in ["", "-", ".5", "1.234", "1e3", "--1", "1.2.3", &"9".repeat(120)] {
        assert!(Total::from_digits(text, 2, 1).is_err(), "{text}");
    }
}
