//! What the compressor promises to schemes, and demands of them.

use std::sync::atomic::{AtomicUsize, Ordering};

use vortex_array_core::conformance::Column;
use vortex_array_core::{
    Array, DType, DecimalType, Nullability, PType, Plain, Result, VTable, Validity, edition,
};
use vortex_btrblocks::{
    BtrBlocksCompressorBuilder, Cascade, Input, Output, Scheme, SchemeId, session,
};
use vortex_encodings::Constant;

/// Stores the first row for all, and so forgets the nulls.
#[derive(Debug)]
struct FirstRow(&'static AtomicUsize);

impl FirstRow {
    fn plan(&self, input: &Input) -> Result<Array> {
        let rows = input.rows();
        let plan = input.cached(|| {
            self.0.fetch_add(1, Ordering::Relaxed);
            Constant::array(rows.dtype().clone(), rows.scalar_at(0)?, rows.len())
        })?;
        Ok(Array::clone(&plan))
    }
}

impl Scheme for FirstRow {
    fn id(&self) -> SchemeId {
        SchemeId::new("test.first_row")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Constant::ID.into()]
    }

    fn matches(&self, _: &DType) -> bool {
        true
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        Ok(Some(self.plan(input)?.nbytes() as f64))
    }

    fn compress(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<Array>> {
        self.plan(input).map(Some)
    }
}

fn sevens(validity: Validity, plans: &'static AtomicUsize) -> Result<Array> {
    let dtype = DType::Primitive(PType::I32, Nullability::Nullable);
    let compressor = BtrBlocksCompressorBuilder::empty().with_scheme(FirstRow(plans)).build()?;
    compressor.compress(&Plain::numbers(dtype, vec![7_i32; 100], validity)?)
}

#[test]
fn a_scheme_that_forgets_its_nulls_is_an_error_that_names_it() {
    static PLANS: AtomicUsize = AtomicUsize::new(0);
    let error = sevens((0..100).map(|row| row != 50).collect(), &PLANS).unwrap_err().to_string();
    assert!(error.starts_with("scheme test.first_row changed which rows are null"), "{error}");
}

#[test]
fn a_plan_made_for_the_estimate_is_not_made_again() {
    static PLANS: AtomicUsize = AtomicUsize::new(0);
    assert_eq!(sevens(Validity::ALL_VALID, &PLANS).unwrap().id(), Constant::ID);
    assert_eq!(PLANS.load(Ordering::Relaxed), 1);
}

#[test]
fn compact_is_never_larger_than_fast() {
    let decimal = DType::Decimal(DecimalType::new(38, 18).unwrap(), Nullability::Nullable);
    let dtypes = [PType::I64.into(), decimal, DType::Utf8(Nullability::Nullable)];
    for edition in [&edition::PREVIEW_2026_11_0, &edition::VXC_2026_12_1] {
        let permitted = edition.permitted();
        let fast = BtrBlocksCompressorBuilder::default().retain_allowed_encodings(&permitted);
        let compressors = [fast.clone(), fast.compact()].map(|builder| builder.build().unwrap());
        for (seed, dtype) in dtypes.iter().cycle().take(45).enumerate() {
            let rows = Column::random(dtype, seed as u64).rows();
            let [fast, compact] = compressors.each_ref().map(|compressor| {
                let node = session().serialize(&compressor.compress(&rows).unwrap(), &permitted);
                node.unwrap().to_message(&mut Vec::new()).unwrap().nbytes()
            });
            assert!(compact <= fast, "{compact} > {fast} bytes for {dtype}, seed {seed}");
        }
    }
}
