//! Any relation gives any rows back, and means what the specification says.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vortex_array_core::Nullability::Nullable;
use vortex_array_core::{Array, DType, DecimalType, Plain, Scalar, Width, Word, i256};

use crate::Relation;
use crate::formula::Formula;
use crate::metadata::Kind;
use crate::term::{Form, Term};

const ROWS: usize = 24;
const SOURCES: usize = 3;

fn decimals(values: impl IntoIterator<Item = Option<i256>>) -> Plain {
    let values: Vec<_> = values.into_iter().map(|v| v.map_or(Scalar::Null, Scalar::Int)).collect();
    Plain::from_scalars(&DType::Decimal(DecimalType::WIDEST_INTEGER, Nullable), &values).unwrap()
}

/// Small numbers, which repeat as keys do, among the extremes of a word and any others.
fn number(width: Width) -> impl Strategy<Value = i256> + Clone {
    let spare = 256 - width.bits();
    prop_oneof![
        3 => (-2..3_i128).prop_map(i256::new),
        1 => select(vec![i256::MIN >> spare, i256::MAX >> spare]),
        1 => any::<[u64; 4]>().prop_map(move |limbs| i256::from_limbs(limbs) >> spare),
    ]
}

fn column(width: Width) -> impl Strategy<Value = Plain> {
    vec(prop::option::weighted(0.85, number(width)), ROWS).prop_map(decimals)
}

fn term(width: Width) -> impl Strategy<Value = Term> {
    let (source, factor) = (|| prop::option::of(0..SOURCES), number(width));
    let shift = prop_oneof![Just(0), 0..=(width.bits() - 1) as u8];
    (0..SOURCES, select(&Form::ALL[..]), factor.clone(), source(), source(), shift, factor)
        .prop_map(|(column, form, multiplier, times, over, shift, unit)| match shift {
            0 => Term::multiple(column, form, multiplier),
            _ => Term { column, form, multiplier, times, over, shift, unit },
        })
}

fn kind(width: Width) -> impl Strategy<Value = Kind> {
    let lookup = vec(0..SOURCES, 1..3).prop_map(|keys| Kind::Lookup { keys, has_lists: false });
    let parts =
        (vec(0..SOURCES, 0..3), any::<bool>(), vec(term(width), 1..3), vec(term(width), 0..3));
    let formula = parts.prop_map(move |(keys, running, terms, alternatives)| {
        Kind::Formula(Formula { width, keys, running, terms, alternatives })
    });
    prop_oneof![1 => lookup, 3 => formula]
}

fn arrays(columns: impl IntoIterator<Item = Plain>) -> Vec<Array> {
    columns.into_iter().map(|rows| rows.into_array().unwrap()).collect()
}

fn restore(relation: &Relation, children: &[Array], table: &[Array]) -> Option<Plain> {
    let sources = relation.sources().into_iter().map(|at| table.get(at).cloned());
    let sources = sources.collect::<Option<Vec<_>>>()?;
    relation.restore(table[0].dtype(), children, &sources).and_then(|rows| rows.decode()).ok()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rows_come_back_and_damaged_metadata_is_no_panic(
        (kind, rows, table) in select(vec![Width::W64, Width::W128, Width::W256])
            .prop_flat_map(|width| (kind(width), column(width), vec(column(Width::W256), SOURCES))),
        bit in 0..8_u32,
    ) {
        let table = arrays(table);
        let (relation, children) = Relation(kind).split(&rows, &table.iter().enumerate().collect())?;
        let (metadata, children) = (relation.to_metadata(), arrays(children));
        prop_assert_eq!(&Relation::from_metadata(&metadata)?, &relation);
        prop_assert_eq!(restore(&relation, &children, &table), Some(rows));

        for at in 0..metadata.len() {
            let mut flipped = metadata.clone();
            flipped[at] ^= 1_u8 << bit;
            for bytes in [&metadata[..at], &flipped] {
                let other = Relation::from_metadata(bytes).ok();
                let rows = other.and_then(|other| restore(&other, &children, &table));
                prop_assert!(rows.is_none_or(|rows| rows.len() == ROWS));
            }
        }
    }
}

#[test]
fn a_running_formula_by_key_gives_the_rows_of_the_specification() {
    let column = |values: [Option<i128>; 5]| decimals(values.map(|value| value.map(i256::new)));
    let table = arrays([
        column([Some(1), None, Some(1), Some(1), None]),
        column([Some(10), Some(-7), Some(99), None, Some(21)]),
        column([Some(2), Some(2), Some(1), Some(1), Some(0)]),
    ]);
    // 10 * round(3 * amount / divisor / 4)
    let share = Term::multiple(1, Form::Value, i256::new(3));
    let share = Term { over: Some(2), shift: 2, unit: i256::new(10), ..share };
    let relation = Relation(Kind::Formula(Formula {
        width: Width::W128,
        keys: vec![0],
        running: true,
        terms: vec![share],
        alternatives: Vec::new(),
    }));
    let residuals = arrays([column([Some(1), Some(0), None, Some(5), Some(-1)])]);
    let expected = column([Some(41), Some(-20), None, Some(46), Some(-21)]);
    assert_eq!(restore(&relation, &residuals, &table), Some(expected));
}
