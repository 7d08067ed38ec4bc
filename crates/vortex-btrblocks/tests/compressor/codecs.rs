//! The schemes for floats, strings, timestamps and maps: which one is chosen, and that it is exact.

use vortex_array_core::edition::{CORE_2025_05_0, CORE_2025_06_0, PREVIEW_2026_11_0};
use vortex_array_core::{
    Array, DType, Edition, ExtensionType, NativePType, Nullability, Offsets, Plain, Strings,
    TimeUnit, Validity, Values,
};
use vortex_btrblocks::BtrBlocksCompressorBuilder as Builder;

use crate::common::noise;

const ROWS: usize = 20_000;

fn numbers<T: NativePType>(value: impl Fn(u64) -> T) -> Plain {
    Plain::primitive((0..ROWS).map(noise).map(value).collect())
}

fn text(row: impl Fn(u64) -> String) -> Plain {
    let rows: Vec<_> = (0..ROWS).map(noise).map(row).collect();
    let strings = Strings::from_rows(rows.iter().map(String::as_bytes)).unwrap();
    let dtype = DType::Utf8(Nullability::NonNullable);
    Plain::new(dtype, ROWS, Values::Strings(strings), Validity::ALL_VALID).unwrap()
}

/// Sentences from a vocabulary of 200 words.
fn prose() -> Plain {
    let letters = |word| noise(word).to_le_bytes().map(|byte| char::from(b'a' + byte % 26));
    let word = |byte: u8| String::from_iter(letters(usize::from(byte % 200)));
    text(|bits| bits.to_le_bytes().map(word).join(" "))
}

/// Compresses the rows, checks that they come back from the wire with and without nulls, and returns
/// their array.
fn compressed(builder: Builder, edition: &Edition, rows: &Plain) -> Array {
    let (session, permitted) = (vortex_btrblocks::session(), edition.permitted());
    let compressor = builder.retain_allowed_encodings(&permitted).build().unwrap();
    let round_trip = |rows: &Plain| {
        let node = session.serialize(&compressor.compress(rows).unwrap(), &permitted).unwrap();
        let array = session.deserialize(&node, rows.dtype(), rows.len()).unwrap();
        assert!(array.decode().unwrap() == *rows, "{array:?}");
        array
    };
    let validity = (0..rows.len()).map(|row| row % 7 != 0).collect();
    let nullable = rows.retyped(rows.dtype().with_nullability(Nullability::Nullable), validity);
    round_trip(&nullable.unwrap().slice(5..rows.len() / 4).unwrap());
    round_trip(rows)
}

#[track_caller]
fn assert_takes(array: &Array, id: &str, bits_per_row: usize) {
    assert_eq!(array.id().as_str(), id, "{array:?}");
    assert!(8 * array.nbytes() <= bits_per_row * array.len(), "{array:?}");
}

fn oldest(rows: &Plain) -> Array {
    compressed(Builder::default(), &CORE_2025_05_0, rows)
}

#[test]
fn prices_become_integers_and_odd_floats_patches() {
    let odd = [-0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY];
    let price = |bits: u64| *odd.get(bits as usize % 999).unwrap_or(&((bits >> 44) as f64 / 100.0));
    assert_takes(&oldest(&numbers(price)), "vortex.alp", 22);
    assert_takes(&oldest(&numbers(|bits| (bits >> 48) as f32 / 4.0)), "vortex.alp", 25);
}

#[test]
fn floats_of_full_precision_lose_their_top_bits() {
    assert_takes(&oldest(&numbers(|bits| bits as f64 / 3e17)), "vortex.alprd", 58);
}

#[test]
fn whole_seconds_in_nanoseconds_are_split_unless_they_precede_1970() {
    let dtype =
        ExtensionType::timestamp(TimeUnit::Nanoseconds, None, Nullability::NonNullable).unwrap();
    let moments = |per_second: i64| {
        let moments = numbers(|bits| (bits >> 38) as i64 * per_second);
        moments.retyped(dtype.clone().into(), Validity::ALL_VALID).unwrap()
    };
    assert_takes(&oldest(&moments(1_000_000_000)), "vortex.datetimeparts", 30);
    assert_takes(&oldest(&moments(-1_000_000_000)), "vortex.ext", 58);
}

#[test]
fn each_kind_of_string_finds_its_scheme() {
    let newest = |rows: &Plain| compressed(Builder::default(), &PREVIEW_2026_11_0, rows);
    assert_takes(&newest(&text(|bits| format!("category {}", bits % 7))), "vortex.dict", 4);
    assert_takes(&newest(&text(|bits| format!("0x{bits:016x}"))), "vortex.fsst", 85);
    assert_takes(&oldest(&prose()), "vortex.fsst", 380);
    #[cfg(feature = "onpair")]
    assert_takes(&newest(&prose()), "vortex.onpair", 130);
}

#[test]
fn the_entries_of_a_map_are_a_list_view() {
    let (keys, values) = (text(|bits| (bits % 9).to_string()), numbers(|bits| bits as u8));
    let dtype = DType::map(keys.dtype().clone(), values.dtype().clone(), false, false.into());
    let entry = dtype.element().unwrap().clone();
    let entries = Plain::new(entry, ROWS, Values::Struct(vec![keys, values]), Validity::ALL_VALID);
    let offsets = Offsets::from_lengths((0..ROWS / 2).map(|row| row % 4)).unwrap();
    let lists = Values::List(offsets, entries.unwrap().into());
    let maps = Plain::new(dtype, ROWS / 2, lists, Validity::ALL_VALID).unwrap();
    let array = compressed(Builder::default(), &PREVIEW_2026_11_0, &maps);
    assert_eq!(array.slot("entries").unwrap().id().as_str(), "vortex.listview");
}

#[test]
#[cfg(all(feature = "pco", feature = "zstd"))]
fn the_compact_preset_entropy_codes_where_the_edition_allows() {
    let compact = |edition, rows: &Plain| compressed(Builder::default().compact(), edition, rows);
    let skewed = numbers(|bits| bits.trailing_zeros());
    assert_takes(&compact(&CORE_2025_06_0, &skewed), "vortex.pco", 3);
    assert_ne!(compact(&CORE_2025_05_0, &skewed).id().as_str(), "vortex.pco");

    let labels = text(|bits| format!("level {}", bits.trailing_zeros()));
    let codes = compact(&PREVIEW_2026_11_0, &labels).slot("codes").unwrap().clone();
    assert_takes(&codes, "vortex.pco", 3);

    let echoes = text(|bits| format!("{bits:016x}").repeat(9));
    assert_takes(&compact(&CORE_2025_06_0, &echoes), "vortex.zstd", 140);
}

#[test]
fn a_timestamp_is_a_constant_only_if_vortex_takes_it_as_a_scalar() {
    let is_constant = |zone, seconds: i64| {
        let dtype = ExtensionType::timestamp(TimeUnit::Seconds, zone, Nullability::NonNullable);
        let rows =
            numbers(|_| seconds).retyped(dtype.unwrap().into(), Validity::ALL_VALID).unwrap();
        let array = compressed(Builder::default(), &PREVIEW_2026_11_0, &rows);
        assert!(array.nbytes() < 100, "{array:?}");
        array
            .slots()
            .get("storage")
            .is_some_and(|storage| storage.id().as_str() == "vortex.constant")
    };
    let (last_day_of_9999, ordinary) = (253_402_214_400, 1_700_000_000);
    assert!(is_constant(Some("UTC"), ordinary));
    assert!(!is_constant(Some("+00:00"), ordinary));
    assert!(!is_constant(None, last_day_of_9999));
}
