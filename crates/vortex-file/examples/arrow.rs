//! Writes synthetic Arrow batches with a configured compressor, and reads some rows back.

use std::sync::Arc;

use arrow_array::{Decimal128Array, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use vortex_array_core::compute::Comparison;
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::Number;
use vortex_file::{Predicate, VortexFile, WriteOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let schema = Arc::new(Schema::new(vec![
        Field::new("id", DataType::Int64, false),
        Field::new("amount", DataType::Decimal128(38, 18), false),
    ]));
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("ledger.vortex");

    let compressor = BtrBlocksCompressorBuilder::default().compact();
    let mut writer =
        WriteOptions::new().with_compressor(compressor).create(&path, schema.clone())?;
    for start in (0..200_000).step_by(10_000) {
        let ids = start..start + 10_000;
        let cents = ids.clone().map(|id| i128::from(id) * 7919 % 1_000_000);
        let amounts = Decimal128Array::from_iter_values(cents.map(|cents| cents * 10_i128.pow(16)));
        writer.write_batch(&RecordBatch::try_new(
            schema.clone(),
            vec![
                Arc::new(Int64Array::from_iter_values(ids)),
                Arc::new(amounts.with_precision_and_scale(38, 18)?),
            ],
        )?)?;
    }
    let summary = writer.finish()?;
    println!("wrote {} rows in {} bytes", summary.rows, summary.bytes);

    let large = Predicate::compare("amount", Comparison::Greater, "9990.5".parse::<Number>()?);
    let scan = VortexFile::open(&path)?.scan().with_predicate(large);
    for batch in scan.batches()? {
        println!("read a batch of {} large amounts", batch?.num_rows());
    }
    if let Some(total) = scan.sum("amount")? {
        println!("they add up to {}", total.to_decimal_string(18));
    }
    Ok(())
}
