//! Finds the columns whose ratio to a target is the same in rows with the same key.

use itertools::izip;
use vortex_array_core::Result;

use super::series::Series;
use crate::term::Form;

/// The number of a series whose ratio to the target holds best, and the share of the target's bits
/// that it leaves.
pub(super) fn best_source(series: &Series<'_>, target: usize) -> Result<Option<(usize, f64)>> {
    const MIN_PAIRS: usize = 12;
    const MAX_SHARE_LEFT: f64 = 0.4;
    let pairs = |number| {
        let [now, before] = [Form::Value, Form::Previous].map(|form| series.operand(number, form));
        Result::<_>::Ok(now?.approximate.iter().zip(&before?.approximate))
    };
    let mut best = None::<(usize, f64)>;
    for source in
        (0..series.numbers.len()).filter(|&at| at != target && series.numbers[at].unit != 0)
    {
        let (mut count, mut bits, mut left) = (0, 0.0, 0.0);
        for ((&a, &b), (&x, &y)) in izip!(pairs(target)?, pairs(source)?) {
            // The larger row gives the rate, and the smaller one is predicted.
            let (wanted, given, rate) =
                if x.abs() < y.abs() { (a, x, b / y) } else { (b, y, a / x) };
            if given != 0.0 && x != y {
                count += 1;
                bits += (wanted.abs() + 1.0).log2();
                left += ((wanted - given * rate).abs() + 1.0).log2();
            }
        }
        if count >= MIN_PAIRS && left < bits * best.map_or(MAX_SHARE_LEFT, |(_, share)| share) {
            best = Some((source, left / bits));
        }
    }
    Ok(best)
}
