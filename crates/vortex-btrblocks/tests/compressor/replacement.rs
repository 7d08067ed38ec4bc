//! Which schemes run: replacement, and the filtering that comes before it.

use std::sync::Arc;

use vortex_array_core::{Array, DType, DecimalType, Edition, Plain, Result, Validity};
use vortex_btrblocks::schemes::{AffineDecimalScheme, WideDecimalScheme};
use vortex_btrblocks::{
    BtrBlocksCompressorBuilder, Cascade, CascadingCompressor, Input, Output, Scheme, SchemeId,
    session,
};

/// A name, and the names that it replaces.
#[derive(Debug)]
struct Named(&'static str, &'static [&'static str]);

impl Scheme for Named {
    fn id(&self) -> SchemeId {
        SchemeId::new(self.0)
    }

    fn replaces(&self) -> Vec<SchemeId> {
        self.1.iter().copied().map(SchemeId::new).collect()
    }

    fn produces(&self) -> Vec<Output> {
        Vec::new()
    }

    fn matches(&self, _: &DType) -> bool {
        false
    }

    fn compress(&self, _: &Input, _: &Cascade<'_>) -> Result<Option<Array>> {
        Ok(None)
    }
}

fn names(compressor: &CascadingCompressor) -> Vec<&'static str> {
    compressor.schemes().map(|scheme| scheme.id().as_str()).collect()
}

fn kept<const N: usize>(schemes: [Named; N]) -> Result<Vec<&'static str>> {
    CascadingCompressor::new(schemes.map(|scheme| Arc::new(scheme) as Arc<dyn Scheme>))
        .map(|all| names(&all))
}

#[test]
fn versions_chain_and_order_is_kept() {
    let schemes = [
        Named("z", &[]),
        Named("v1", &[]),
        Named("v3", &["v2"]),
        Named("a", &["absent"]),
        Named("v2", &["v1"]),
    ];
    assert_eq!(kept(schemes).unwrap(), ["z", "v3", "a"]);
}

#[test]
fn a_chain_passes_only_through_given_schemes() {
    assert_eq!(kept([Named("v1", &[]), Named("v3", &["v2"])]).unwrap(), ["v1", "v3"]);
}

#[test]
fn cycles_and_duplicates_are_errors_that_name_the_schemes() {
    let cycle =
        [Named("top", &["a"]), Named("a", &["b"]), Named("b", &["a", "end"]), Named("end", &[])];
    assert_eq!(kept(cycle).unwrap_err().to_string(), "schemes replace each other in a cycle: a, b");
    assert!(kept([Named("own", &["own"])]).unwrap_err().to_string().ends_with("cycle: own"));
    assert_eq!(
        kept([Named("a", &[]), Named("a", &[])]).unwrap_err().to_string(),
        "two schemes have the ID a"
    );
}

#[test]
fn excluding_a_scheme_brings_back_what_it_replaces() {
    let builder = BtrBlocksCompressorBuilder::default().exclude_schemes([AffineDecimalScheme.id()]);
    assert!(names(&builder.build().unwrap()).contains(&WideDecimalScheme.id().as_str()));
}

#[test]
fn the_edition_alone_picks_one_of_three_decimal_schemes() {
    let column = |factor: i128, bits: u32| {
        let values = (0..8192_u64)
            .map(|i| i128::from((i * i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)));
        let values: Vec<_> = values.map(|value| value * factor).collect();
        Plain::decimal(values, DecimalType::new(38, 18).unwrap(), Validity::ALL_VALID).unwrap()
    };
    let (narrow, wide) = (column(1, 20), column(10_i128.pow(16), 24));
    let lines = Edition::all().iter().map(|edition| {
        let permitted = edition.permitted();
        let compressor = BtrBlocksCompressorBuilder::default()
            .retain_allowed_encodings(&permitted)
            .build()
            .unwrap();
        let mut schemes = names(&compressor);
        schemes.retain(|name| name.starts_with("decimal"));
        let [narrow, wide] = [&narrow, &wide].map(|rows| {
            session().serialize(&compressor.compress(rows).unwrap(), &permitted).unwrap().id
        });
        format!("{}: {schemes:?} writes {narrow} and {wide}\n", edition.name())
    });
    insta::assert_snapshot!(lines.collect::<String>());
}
