//! Plans that are carried from chunk to chunk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use vortex_array_core::conformance::Column;
use vortex_array_core::{Array, DType, Distinct, Plain, Result};
use vortex_btrblocks::{
    BtrBlocksCompressorBuilder, Cascade, Hints, Input, Output, Scheme, SchemeId,
};

use crate::common::{columns, noise, seeded};

/// Never wins, and counts how often it is asked.
#[derive(Debug)]
struct Bystander(Arc<AtomicUsize>);

impl Scheme for Bystander {
    fn id(&self) -> SchemeId {
        SchemeId::new("test.bystander")
    }

    fn produces(&self) -> Vec<Output> {
        Vec::new()
    }

    fn matches(&self, _: &DType) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed);
        false
    }

    fn compress(&self, _: &Input, _: &Cascade<'_>) -> Result<Option<Array>> {
        Ok(None)
    }
}

#[test]
fn a_search_is_made_only_for_changed_rows_and_old_plans() {
    let asked = Arc::<AtomicUsize>::default();
    let builder = BtrBlocksCompressorBuilder::default().with_scheme(Bystander(asked.clone()));
    let (compressor, mut plan, mut searched) = (builder.build().unwrap(), None, Vec::new());
    for chunk in 0..24_usize {
        let value = |row: usize| noise(chunk << 12 | if chunk < 3 { row } else { row / 512 }) >> 44;
        let rows = Plain::primitive((0..4096).map(value).collect());
        let hints = Hints { plan: plan.as_ref(), ..Hints::default() };
        let (array, next) = compressor.compress_with(&rows, hints).unwrap();
        plan = Some(next);
        searched
            .extend((asked.swap(0, Ordering::Relaxed) > 0).then_some((chunk, array.id().as_str())));
    }
    // Runs pack to the same size as noise does, so only the plan's age reveals them.
    assert_eq!(searched, [(0, "fastlanes.bitpacked"), (16, "vortex.runend")]);

    let rows = Plain::primitive((0..4096).map(|row| noise(row) >> 50).collect());
    let hints = Hints { plan: plan.as_ref(), ..Hints::default() };
    assert_eq!(compressor.compress_with(&rows, hints).unwrap().0.nbytes(), 4096 * 14 / 8);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_plan_and_known_codes_give_the_rows_back(column in columns(), seed: u64) {
        let compressor = BtrBlocksCompressorBuilder::default().build().unwrap();
        let (other, rows) = (Column::random(&column.dtype, seed).rows(), column.rows());
        let (_, plan) = compressor.compress_with(&other, Hints::default()).unwrap();
        let distinct = Arc::new(Distinct::of(&rows).unwrap());
        let hints = Hints { plan: Some(&plan), distinct: Some(&distinct) };
        prop_assert!(compressor.compress_with(&rows, hints).unwrap().0.decode().unwrap() == rows);
    }
}
