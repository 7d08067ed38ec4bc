//! How one column follows from others.

use std::collections::BTreeMap;

use itertools::Itertools;
use vortex_array_core::{Array, DType, PType, Plain, Result, ensure, i256};
use vortex_encodings::Dict;

use crate::Chunk;
use crate::formula::{Formula, is_exact_number};
use crate::keys::{Keys, NO_ROW};
use crate::lookup::Lookup;
use crate::metadata::Kind;
use crate::restored::Restored;
use crate::term::Term;

/// The columns that a relation names, by their index in the table. All have the same length.
pub(crate) type Sources = BTreeMap<usize, Array>;

/// How the rows of one chunk of a column follow from the same rows of other columns, and from
/// children that hold the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation(pub(crate) Kind);

impl Relation {
    /// Reads the metadata of a layout.
    ///
    /// # Errors
    ///
    /// If it is malformed, names no column, or has too many terms.
    pub fn from_metadata(bytes: &[u8]) -> Result<Self> {
        let relation = Self(Kind::from_bytes(bytes)?);
        ensure!(!relation.sources().is_empty(), "a prediction names no column");
        Ok(relation)
    }

    /// The metadata of the layout.
    pub fn to_metadata(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// The columns that the rows follow from, by their index in the table, ascending.
    pub fn sources(&self) -> Vec<usize> {
        let sources = match &self.0 {
            Kind::Lookup(lookup) => lookup.keys.clone(),
            Kind::Rate(rate) => [&rate.lookup.keys[..], &[rate.column]].concat(),
            Kind::Formula(formula) => {
                formula.all_terms().flat_map(Term::columns).chain(formula.keys.clone()).collect()
            }
        };
        sources.into_iter().sorted().dedup().collect()
    }

    /// Whether it computes with the numbers of its sources, which dictionary codes cannot stand for.
    pub fn is_formula(&self) -> bool {
        !matches!(self.0, Kind::Lookup(_))
    }

    /// Whether it stores keys, which only
    /// [`LAYOUT_V2_ID`](crate::LAYOUT_V2_ID) can hold.
    pub fn stores_keys(&self) -> bool {
        matches!(self.0, Kind::Lookup(Lookup { multipliers: Some(_), .. }) | Kind::Rate(_))
    }

    /// The dtype of each child, for a column of `dtype`.
    pub fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        match &self.0 {
            Kind::Lookup(lookup) => lookup.child_dtypes(dtype),
            Kind::Rate(rate) => rate.child_dtypes(dtype),
            Kind::Formula(formula) => formula.child_dtypes(dtype),
        }
    }

    /// The rows of a chunk, from its children and from the same rows of its
    /// [`sources`](Self::sources), in that order.
    ///
    /// Nothing is decoded yet. Taking a few rows of the result restores only those, where the
    /// relation allows. Anything else restores all rows, once.
    ///
    /// # Errors
    ///
    /// If the dtypes or the lengths of the children and the sources do not suit the relation.
    pub fn restore(&self, dtype: &DType, children: &[Array], sources: &[Array]) -> Result<Array> {
        let names = self.sources();
        ensure!(sources.len() == names.len(), "{} sources, not {}", sources.len(), names.len());
        ensure!(
            children.iter().map(Array::dtype).eq(&self.child_dtypes(dtype)),
            "the children do not suit the prediction"
        );
        let rows = sources[0].len();
        ensure!(rows < NO_ROW as usize, "a predicted chunk cannot have {rows} rows");
        ensure!(sources.iter().all(|source| source.len() == rows), "the sources differ in length");
        children[0].check_size(rows, size_of::<i256>())?;
        // A table holds nothing that no row has, which bounds what it decodes to.
        for (at, child) in children.iter().enumerate() {
            let suits = child.len() == rows || (child.len() < rows && !self.0.is_per_row(at));
            ensure!(suits, "a child has {} rows, and the prediction {rows}", child.len());
        }
        let sources = names.into_iter().zip(sources.iter().cloned()).collect();
        let restored = |dtype| Restored::array(dtype, rows, self.0.clone(), children, sources);
        if self.is_formula() {
            ensure!(is_exact_number(dtype), "a formula cannot give {dtype}");
            return restored(dtype.clone());
        }
        ensure!(Keys::supports(dtype), "a look-up cannot give {dtype}");
        Dict::array(restored(PType::U32.into())?, children[0].clone())
    }

    /// The children that [`restore`](Self::restore) needs to give the column `target` of a chunk,
    /// and the relation to store with them. That is this one, fitted to the rows, so a relation that
    /// was found in one chunk serves any other. `None` if the columns cannot take part in it.
    ///
    /// # Errors
    ///
    /// If the chunk lacks a column.
    pub fn split(&self, chunk: &Chunk, target: usize) -> Result<Option<(Self, Vec<Plain>)>> {
        let (columns, sources) = (chunk.columns(), self.sources());
        let mut named = sources.iter().chain([&target]);
        ensure!(named.clone().all(|&at| at < columns.len()), "the chunk lacks a column");
        if chunk.rows() == 0 || !named.all(|&at| Keys::supports(columns[at].rows.dtype())) {
            return Ok(None);
        }
        Ok(match &self.0 {
            Kind::Lookup(lookup) => {
                let (lookup, children) = lookup.split(chunk, target)?;
                Some((Self(Kind::Lookup(lookup)), children))
            }
            Kind::Rate(rate) => rate
                .split(chunk, target)?
                .map(|(rate, children)| (Self(Kind::Rate(rate)), children)),
            Kind::Formula(formula) => formula
                .split(chunk, target)?
                .map(|(formula, children)| (Self(Kind::Formula(formula)), children)),
        })
    }

    /// The relation in words, such as `fare + tip + a residual`, given the name of each column.
    pub fn describe(&self, name: impl Fn(usize) -> String) -> String {
        let names = |keys: &[usize]| keys.iter().map(|&key| name(key)).join(" and ");
        let Formula { keys, running, terms, alternatives, .. } = match &self.0 {
            Kind::Lookup(Lookup { keys, has_lists, .. }) => {
                let values = if *has_lists { "one of a few values" } else { "one value" };
                return format!("{values} for each {}", names(keys));
            }
            Kind::Rate(rate) => {
                let (column, keys) = (name(rate.column), names(&rate.lookup.keys));
                return format!("{column} times a rate for each {keys} + a residual");
            }
            Kind::Formula(formula) => formula,
        };
        let mut words = String::from(if *running { " + its previous row" } else { "" });
        for term in terms {
            words += if term.multiplier < 0 { " - " } else { " + " };
            words += &term.describe(&name);
        }
        if !alternatives.is_empty() {
            words += " + ";
            words += &alternatives.iter().map(|term| term.describe(&name)).unique().join(" or ");
        }
        words += " + a residual";
        if !keys.is_empty() {
            words += &format!(", for each {}", names(keys));
        }
        words.trim_start_matches([' ', '+']).to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use vortex_array_core::Nullability::Nullable;
    use vortex_array_core::{DecimalType, Scalar, Width, Word};

    use super::*;
    use crate::rate::Rate;
    use crate::term::Form;

    const ROWS: usize = 64;
    const SOURCES: usize = 3;

    fn decimals(values: impl IntoIterator<Item = Option<i256>>) -> Plain {
        let values: Vec<_> =
            values.into_iter().map(|v| v.map_or(Scalar::Null, Scalar::Int)).collect();
        Plain::from_scalars(&DType::Decimal(DecimalType::WIDEST_INTEGER, Nullable), &values)
            .unwrap()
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
        let lookup = (vec(0..SOURCES, 1..3), any::<bool>()).prop_map(|(keys, stores_keys)| {
            Kind::Lookup(Lookup { keys, has_lists: false, multipliers: stores_keys.then(Vec::new) })
        });
        let parts =
            (vec(0..SOURCES, 0..3), any::<bool>(), vec(term(width), 1..3), vec(term(width), 0..3));
        let formula = parts.prop_map(move |(keys, running, terms, alternatives)| {
            Kind::Formula(Formula { width, keys, running, terms, alternatives })
        });
        let rate = (0..SOURCES, vec(0..SOURCES, 1..3))
            .prop_map(|(column, keys)| Kind::Rate(Rate::new(column, keys)));
        prop_oneof![2 => lookup, 1 => rate, 3 => formula]
    }

    fn arrays(columns: impl IntoIterator<Item = Plain>) -> Vec<Array> {
        columns.into_iter().map(|rows| rows.into_array().unwrap()).collect()
    }

    fn lazy(relation: &Relation, children: &[Array], table: &[Array]) -> Option<Array> {
        let sources = relation.sources().into_iter().map(|at| table.get(at).cloned());
        let sources = sources.collect::<Option<Vec<_>>>()?;
        relation.restore(table[0].dtype(), children, &sources).ok()
    }

    fn restore(relation: &Relation, children: &[Array], table: &[Array]) -> Option<Plain> {
        lazy(relation, children, table)?.decode().ok()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 96,
            ..ProptestConfig::default()
        })]

        #[test]
        fn rows_come_back_and_damaged_metadata_is_no_panic(
            (kind, rows, table) in select(vec![Width::W64, Width::W128, Width::W256])
                .prop_flat_map(|width| (kind(width), prop_oneof![column(width), column(Width::W256)], vec(column(Width::W256), SOURCES))),
            taken in vec(0..ROWS, 1..3),
            bit in 0..8_u32,
        ) {
            let chunk = Chunk::new(table.iter().chain([&rows]).cloned())?;
            let (relation, children) = Relation(kind).split(&chunk, SOURCES)?.unwrap();
            let table = arrays(table);
            let (metadata, children) = (relation.to_metadata(), arrays(children));
            prop_assert_eq!(&Relation::from_metadata(&metadata)?, &relation);
            prop_assert_eq!(lazy(&relation, &children, &table).unwrap().take(&taken)?, rows.take(&taken)?);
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

    #[test]
    fn a_look_up_with_stored_keys_gives_the_rows_of_the_specification() {
        let column = |values: &[Option<i128>]| decimals(values.iter().map(|it| it.map(i256::new)));
        let table = arrays([
            column(&[Some(2), None, Some(2), Some(0)]),
            column(&[Some(5), Some(1), Some(5), Some(3)]),
        ]);
        let lookup = Lookup { keys: vec![0, 1], has_lists: true, multipliers: Some(vec![10, 1]) };
        let children = arrays([
            column(&[Some(70), None, Some(80), Some(90)]),
            Plain::primitive(vec![1_u32, 1, 2]),
            Plain::primitive(vec![1_u32, 0, 0, 0]),
            Plain::primitive(vec![-9_i64, 3, 25]),
        ]);
        let expected = column(&[Some(90), Some(70), Some(80), None]);
        assert_eq!(restore(&Relation(Kind::Lookup(lookup)), &children, &table), Some(expected));
    }

    #[test]
    fn a_take_does_not_look_at_other_rows() {
        let lookup = Lookup { keys: vec![0], has_lists: false, multipliers: Some(vec![1]) };
        // Only the first row has a key of the table.
        let table = arrays([Plain::primitive((0..ROWS as i64).collect())]);
        let children = arrays([Plain::primitive(vec![7_i64]), Plain::primitive(vec![0_i64])]);
        let rows = lazy(&Relation(Kind::Lookup(lookup)), &children, &table).unwrap();
        assert_eq!(rows.take(&[0]).unwrap(), Plain::primitive(vec![7_i64]));
        assert!(rows.decode().is_err());
    }
}
