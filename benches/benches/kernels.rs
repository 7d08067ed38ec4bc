//! The kernels on one chunk, each beside a plain copy of its rows.

use std::hint::black_box;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use fastlanes::BitPacking;
use vortex_array_core::edition::{PREVIEW_2026_11_0, VXC_2026_12_0};
use vortex_array_core::word::Word;
use vortex_array_core::{BLOCK, Bitmap, NativePType, Plain, Result, i256};
use vortex_arrow::{dtype_from_schema, from_arrow};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_decimal_byte_parts::{DecimalBytePartsArray, split};
use vortex_encodings::BitPacked;
use vxc_benches::settle_allocator;
use vxc_benches::tables::{CHUNK_ROWS, SHAPES, Shape};

fn main() -> Result<()> {
    settle_allocator();
    let criterion = &mut Criterion::default().configure_from_args();
    for name in ["price_15_2", "signed_38_10", "signed_76_18", "allowance_76_0"] {
        byte_parts(criterion, Shape::named(name).expect("a shape"))?;
    }
    unpack::<u16, i16, 5, { 64 * 5 }>(criterion)?;
    unpack::<u32, i32, 11, { 32 * 11 }>(criterion)?;
    unpack::<u32, i32, 24, { 32 * 24 }>(criterion)?;
    unpack::<u64, i64, 41, { 16 * 41 }>(criterion)?;
    SHAPES.iter().try_for_each(|shape| cascade(criterion, shape))?;
    criterion.final_summary();
    Ok(())
}

fn byte_parts(criterion: &mut Criterion, shape: &Shape) -> Result<()> {
    let rows = chunk(shape)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let half = Bitmap::from_words((0..CHUNK_ROWS / 64).map(|_| rng.u64(..)).collect(), CHUNK_ROWS);
    let with_nulls = rows.retyped(rows.dtype().clone(), half.into())?;

    let mut group = beside_a_copy(criterion, format!("byte_parts/{}", shape.name), &rows)?;
    for (nulls, rows) in [("no_nulls", rows), ("mixed_nulls", with_nulls)] {
        let parts = DecimalBytePartsArray::encode(&rows)?;
        let lower_parts = parts.lower_parts().count();
        assert_eq!(parts.decode()?, rows);
        group.bench_function(format!("split/{nulls}"), |b| b.iter(|| split(&rows, lower_parts)));
        group.bench_function(format!("assemble/{nulls}"), |b| b.iter(|| parts.decode()));
    }
    Ok(())
}

/// Unpacks `T` from `BITS` bits, a block at a time. `W` is our word for it, and a block packs into
/// `PACKED` of them.
fn unpack<T, W, const BITS: usize, const PACKED: usize>(criterion: &mut Criterion) -> Result<()>
where
    T: BitPacking + NativePType + TryFrom<u64> + Default,
    W: Word,
{
    let mut rng = fastrand::Rng::with_seed(1);
    let values: Vec<T> = (0..CHUNK_ROWS).flat_map(|_| rng.u64(..1 << BITS).try_into()).collect();
    let mut theirs = vec![[T::default(); PACKED]; CHUNK_ROWS / BLOCK];
    for (block, packed) in values.as_chunks().0.iter().zip(&mut theirs) {
        T::pack::<BITS, PACKED>(block, packed);
    }
    let rows = Plain::primitive(values);
    let mut ours =
        BitPacked::encode_with(&rows, i256::ZERO, BITS as u32, &mut |_, child| child.into_array())?
            .reader::<W>()?;

    let name = format!("unpack/{BITS}_bits_to_{}", rows.dtype());
    let mut group = beside_a_copy(criterion, name, &rows)?;
    let (mut our_block, mut their_block) =
        (Aligned([W::ZERO; BLOCK]), Aligned([T::default(); BLOCK]));
    group.bench_function("vxc", |b| {
        let starts = (0..CHUNK_ROWS).step_by(BLOCK);
        b.iter(|| starts.clone().try_for_each(|row| ours.read(row, black_box(&mut our_block.0))));
    });
    group.bench_function("fastlanes", |b| {
        let mut unpack = |packed| T::unpack::<BITS, PACKED>(packed, black_box(&mut their_block.0));
        b.iter(|| theirs.iter().for_each(&mut unpack));
    });
    Ok(())
}

#[repr(align(64))]
struct Aligned<T>([T; BLOCK]);

fn cascade(criterion: &mut Criterion, shape: &Shape) -> Result<()> {
    let rows = chunk(shape)?;
    let mut group = beside_a_copy(criterion, format!("cascade/{}", shape.name), &rows)?;
    for edition in [&PREVIEW_2026_11_0, &VXC_2026_12_0] {
        let builder = BtrBlocksCompressorBuilder::default();
        let compressor = builder.retain_allowed_encodings(&edition.permitted()).build()?;
        let (array, name) = (compressor.compress(&rows)?, edition.name());
        assert_eq!(array.decode()?, rows);
        group.bench_function(format!("compress/{name}"), |b| b.iter(|| compressor.compress(&rows)));
        group.bench_function(format!("decode/{name}"), |b| b.iter(|| array.decode()));
    }
    Ok(())
}

fn chunk(shape: &Shape) -> Result<Plain> {
    let table = dtype_from_schema(&shape.schema())?;
    let column = &table.fields().expect("a table has fields")[0];
    from_arrow(shape.table(CHUNK_ROWS).batches[0].column(0), &column.dtype)
}

/// A group that starts with the time to copy the rows.
fn beside_a_copy<'a>(
    criterion: &'a mut Criterion,
    name: String,
    rows: &Plain,
) -> Result<BenchmarkGroup<'a, WallTime>> {
    let bytes = rows.words()?.bytes();
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(rows.len() as u64));
    group.bench_function("copy", |b| b.iter(|| black_box(bytes).to_vec()));
    Ok(group)
}
