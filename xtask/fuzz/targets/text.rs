//! Lines of any bytes through the compressor, which must give each back to the letter.

#![no_main]

use std::sync::LazyLock;

use vortex_array_core::compute::StringTest;
use vortex_array_core::edition::VXC_2026_12_1;
use vortex_array_core::{DType, Nullability, Plain, Scalar};
use vortex_btrblocks::schemes::{FsstScheme, OnPairScheme, ZstdScheme};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, CascadingCompressor, Scheme, session};

/// The fast and the compact preset. The codecs for text are slow to train, and would win on few rows.
static COMPRESSORS: LazyLock<[CascadingCompressor; 2]> = LazyLock::new(|| {
    let codecs = [FsstScheme.id(), OnPairScheme.id(), ZstdScheme.id()];
    let fast = BtrBlocksCompressorBuilder::default().exclude_schemes(codecs);
    [fast.clone(), fast.compact()].map(|builder| builder.build().unwrap())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&options, lines)) = bytes.split_first() else { return };
    let [compact, as_text, in_lists] = [1, 2, 4].map(|bit| options & bit != 0);
    let dtype = match as_text && str::from_utf8(lines).is_ok() {
        true => DType::Utf8(Nullability::Nullable),
        false => DType::Binary(Nullability::Nullable),
    };
    let scalar = |line: &[u8]| if line == b"~" { Scalar::Null } else { Scalar::Bytes(line.into()) };
    let values: Vec<_> = lines.split(|&byte| byte == b'\n').map(scalar).collect();
    let rows = if in_lists {
        let lists: Vec<_> = values.chunks(3).map(|list| Scalar::List(list.into())).collect();
        Plain::from_scalars(&DType::List(dtype.into(), Nullability::NonNullable), &lists)
    } else {
        Plain::from_scalars(&dtype, &values)
    };
    round_trip(&rows.unwrap(), &COMPRESSORS[usize::from(compact)]);
});

fn round_trip(rows: &Plain, compressor: &CascadingCompressor) {
    let (session, array) = (session(), compressor.compress(rows).unwrap());
    let node = session.serialize(&array, &VXC_2026_12_1.permitted()).unwrap();
    let array = session.deserialize(&node, rows.dtype(), rows.len()).unwrap();
    assert!(array.decode().unwrap() == *rows, "{array:?}");

    let some = [rows.len() - 1, 0, rows.len() / 2];
    assert!(array.take(&some).unwrap() == rows.take(&some).unwrap(), "{array:?}");
    let Ok(strings) = rows.strings() else { return };
    for wanted in some.map(|row| strings.get(row)) {
        let found = array.select_strings(StringTest::Equal(wanted)).unwrap();
        let is_right = |row| found.get(row) == (strings.get(row) == wanted);
        assert!(
            (0..rows.len()).all(|row| !rows.validity().is_valid(row) || is_right(row)),
            "{array:?}"
        );
    }
}
