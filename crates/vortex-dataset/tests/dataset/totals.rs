//! Totals of compressed files, against those of the same rows in memory.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vortex_arrow::UInt256;
use vortex_dataset::{DatasetScan, Totals, TotalsQuery, cast};

use crate::support::{Lake, lines, text};

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(14);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// The keys `n` and `s` and the amount `x`, as text.
type Row = [Option<String>; 3];

fn ledgers() -> impl Strategy<Value = (Field, Vec<Row>)> {
    let amount = |data_type| Field::new("x", data_type, true);
    let amounts = select(vec![
        (amount(DataType::Int8), "-?[0-9]{1,2}"),
        (amount(DataType::UInt64), "[0-9]{1,19}"),
        (amount(DataType::Decimal128(38, 18)), r"-?[0-9]{1,20}\.[0-9]{1,18}"),
        (amount(DataType::Decimal256(76, 38)), r"-?[0-9]{1,38}\.[0-9]{1,38}"),
        (UInt256::field("x", true), "[0-9]{1,77}"),
    ]);
    amounts.prop_flat_map(|(field, amount)| {
        let row = ["-?[0-3]", "(|same first sixteen)[ab]{0,2}", amount].map(prop::option::of);
        (Just(field), prop::collection::vec(row, 0..200))
    })
}

fn batch_of(amount: &Field, rows: &[Row]) -> RecordBatch {
    let key = |name, data_type| Field::new(name, data_type, true);
    let fields = [key("n", DataType::Int64), key("s", DataType::Utf8), amount.clone()];
    let columns = fields.iter().enumerate().map(|(index, field)| {
        let values = text(rows.iter().map(|row| row[index].as_ref()));
        cast::column(&values, &fields[1], field, 0).unwrap()
    });
    RecordBatch::try_new(Schema::new(fields.to_vec()).into(), columns.collect()).unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    /// Repeats make the files use dictionaries, and one of them has constants.
    #[test]
    fn totals_of_compressed_files_equal_those_in_memory(
        (amount, rows) in ledgers(),
        keys in select(vec![&[][..], &["n"], &["s"], &["n", "s"]]),
        filtered: bool,
    ) {
        let repeated = rows.iter().cycle().take(6 * rows.len()).cloned().collect_vec();
        let constant = rows.iter().take(1).cycle().take(rows.len()).cloned().collect_vec();
        let lake = Lake::new();
        lake.write_chunks("a.vortex", &batch_of(&amount, &repeated), 700);
        lake.write("b.vortex", &batch_of(&amount, &constant));

        let mut rows = [repeated, constant].concat();
        rows.retain(|[n, ..]| !filtered || n.as_ref().is_some_and(|n| n.parse() != Ok(1)));
        let scan = |scan: DatasetScan| match filtered {
            true => scan.with_predicate("n <> 1".parse().unwrap()),
            false => scan,
        };
        let query = TotalsQuery::new().by(keys.to_vec()).sum(["x"]).min(["x"]).max(["x"]).mean(["x"]);
        let (dataset, batch) = (lake.dataset(), batch_of(&amount, &rows));
        let mut in_memory = Totals::new(&batch.schema(), &query)?;
        in_memory.add_batch(&batch)?;
        let want = lines(in_memory.finish()?);
        prop_assert_eq!(&lines(scan(dataset.scan()).totals(&query)?.finish()?), &want);

        let mut merged = Totals::new(&*dataset.schema()?, &query)?;
        for split in dataset.splits(3)? {
            merged.merge_bytes(&scan(split.scan()).totals(&query)?.to_bytes()?)?;
        }
        prop_assert_eq!(&lines(merged.finish()?), &want);
    }
}
