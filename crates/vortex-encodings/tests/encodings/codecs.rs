//! The encodings of floats, strings, lists and timestamps: exact round trips, and broken nodes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_array_core::compute::StringTest;
use vortex_array_core::edition::{VXC_2026_12_0, form};
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    Array, Bitmap, DType, ErrorKind, ExtensionType, Limits, NativePType, Nullability, Offsets,
    Plain, Result, Scalar, Session, Strings, TimeUnit, Validity, Values,
};
use vortex_encodings::{Alp, AlpRd, ByteBool, DateTimeParts, Fsst, ListView, Rle, VarBinView};

type Encode = fn(&Plain) -> Result<Array>;

fn keep(_: &'static str, child: Plain) -> Result<Array> {
    child.into_array()
}

const OF_STRINGS: &[Encode] = &[
    VarBinView::encode,
    |rows| Fsst::encode(rows, &mut keep),
    #[cfg(feature = "onpair")]
    |rows| vortex_encodings::OnPair::encode(rows, 9, &mut keep),
    #[cfg(feature = "zstd")]
    |rows| vortex_encodings::Zstd::encode(rows, 3, &mut keep),
];

const OF_NUMBERS: &[Encode] = &[
    |rows| Rle::encode(rows, &mut keep),
    #[cfg(feature = "pco")]
    |rows| vortex_encodings::Pco::encode(rows, &mut keep),
    #[cfg(feature = "zstd")]
    |rows| vortex_encodings::Zstd::encode(rows, 3, &mut keep),
];

const OF_FLOATS: &[Encode] =
    &[|rows| Alp::encode_with(rows, &mut keep), |rows| AlpRd::encode_with(rows, &mut keep)];

fn session() -> Session {
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 24;
    let session = Session::new().with_limits(limits);
    vortex_encodings::initialize(&session);
    session
}

fn node_of(array: &Array) -> ArrayNode {
    session().serialize(array, &VXC_2026_12_0.permitted()).unwrap()
}

fn noise(seed: usize) -> u64 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn strings<T: AsRef<[u8]>>(dtype: DType, rows: &[T]) -> Plain {
    let values = Values::Strings(Strings::from_rows(rows.iter().map(T::as_ref)).unwrap());
    Plain::new(dtype, rows.len(), values, Validity::ALL_VALID).unwrap()
}

fn text(len: usize) -> Plain {
    let words = ["", "ledger ", "naïve ", "settlement of accounts ", "\0", "€"];
    let row =
        |row: usize| words[row % 6].repeat(row % 4) + &(noise(row) % 50).to_string()[row % 2..];
    strings(DType::Utf8(Nullability::NonNullable), &(0..len).map(row).collect::<Vec<_>>())
}

fn numbers<T: NativePType>(len: usize, value: impl Fn(usize) -> T) -> Plain {
    Plain::primitive((0..len).map(value).collect())
}

fn prices(len: usize) -> Plain {
    let odd = [-0.0, f64::NAN, f64::from_bits(0xfff8_0000_0000_beef), f64::INFINITY, 5e-324];
    numbers(len, |row| *odd.get(row % 37).unwrap_or(&((noise(row / 3) % 9999) as f64 / 100.0)))
}

fn timestamps(unit: TimeUnit, len: usize) -> Plain {
    let edges = [i64::MIN, i64::MAX, -1, 0];
    let moments = numbers(len, |row| *edges.get(row).unwrap_or(&(noise(row) as i64 >> 8)));
    let dtype = ExtensionType::timestamp(unit, Some("UTC"), Nullability::NonNullable).unwrap();
    moments.retyped(dtype.into(), Validity::ALL_VALID).unwrap()
}

fn lists(len: usize) -> Plain {
    let offsets = Offsets::from_lengths((0..len).map(|row| row % 4)).unwrap();
    let elements = text(offsets.span().end);
    let dtype = DType::List(elements.dtype().clone().into(), Nullability::NonNullable);
    Plain::new(dtype, len, Values::List(offsets, elements.into()), Validity::ALL_VALID).unwrap()
}

/// Each encoding with rows that it takes.
fn cases(len: usize) -> Vec<(Encode, Plain)> {
    let singles = numbers(len, |row| [-0.0, f32::NAN, 0.0, row as f32 / 8.0][(row % 9).min(3)]);
    let date_time_parts: Encode = |rows| DateTimeParts::encode(rows, &mut keep);
    let groups: [(&[Encode], Vec<Plain>); 6] = [
        (OF_STRINGS, vec![text(len)]),
        (OF_FLOATS, vec![prices(len), singles, numbers(len, |row| f64::from_bits(noise(row)))]),
        (OF_NUMBERS, vec![prices(len), numbers(len, |row| noise(row / 7) as i16)]),
        (&[ByteBool::encode], vec![Plain::bools((0..len).map(|row| row % 3 == 0).collect())]),
        (&[|rows| ListView::encode(rows, &mut keep)], vec![lists(len)]),
        (
            &[date_time_parts],
            [TimeUnit::Seconds, TimeUnit::Nanoseconds].map(|unit| timestamps(unit, len)).into(),
        ),
    ];
    let pairs = groups.iter().flat_map(|(encodings, inputs)| {
        encodings.iter().flat_map(|&encode| inputs.iter().map(move |rows| (encode, rows.clone())))
    });
    pairs.collect()
}

fn with_nulls(rows: &Plain, is_valid: impl Fn(usize) -> bool) -> Plain {
    let dtype = rows.dtype().with_nullability(Nullability::Nullable);
    rows.retyped(dtype, (0..rows.len()).map(is_valid).collect()).unwrap()
}

/// Plain values compare floats by their bits.
fn assert_round_trip(encode: Encode, rows: &Plain) {
    let (len, node) = (rows.len(), node_of(&encode(rows).unwrap()));
    let array = session().deserialize(&node, rows.dtype(), len).unwrap();
    let forms = session().forms_in(&node, rows.dtype(), len).unwrap();
    assert!(forms.is_subset(&[form::PCO_VALIDITY, form::ZSTD_VALIDITY].into()), "{array:?}");
    assert_eq!(array.decode().unwrap(), *rows, "{array:?}");
    for range in [len / 3..len / 2, len - len.min(5)..len] {
        let slice = array.slice(range.clone()).unwrap().decode().unwrap();
        assert_eq!(slice, rows.slice(range).unwrap(), "{array:?}");
    }
    for indices in [[0, len / 2, len / 2, len - 1], [len - 1, 0, len / 3, 0]] {
        assert_eq!(array.take(&indices).unwrap(), rows.take(&indices).unwrap(), "{array:?}");
    }
}

#[test]
fn rows_come_back_with_any_nulls_and_from_slices() {
    for (encode, rows) in [1, 1024, 2500].into_iter().flat_map(cases) {
        assert_round_trip(encode, &rows);
        assert_round_trip(encode, &with_nulls(&rows, |_| false));
        let some_null = with_nulls(&rows, |row| noise(row) >> 62 != 0);
        assert_round_trip(encode, &some_null.slice(rows.len() / 9..rows.len()).unwrap());
    }
}

#[test]
#[cfg(all(feature = "pco", feature = "zstd"))]
fn ranges_decode_only_their_own_pages() {
    let long_text = strings(DType::Utf8(Nullability::NonNullable), &vec!["page ".repeat(999); 999]);
    let counts = numbers(320_000, |row| row as u64 % 1000);
    for (encode, rows) in [
        (OF_NUMBERS[1], &counts),
        (OF_NUMBERS[2], &counts),
        (OF_STRINGS[OF_STRINGS.len() - 1], &long_text),
    ] {
        let rows = with_nulls(rows, |row| row % 11 != 0);
        assert_round_trip(encode, &rows);
        let mut node = node_of(&encode(&rows).unwrap());
        node.buffers.last_mut().unwrap().bytes.clear();
        let array = session().deserialize(&node, rows.dtype(), rows.len()).unwrap();
        assert_eq!(array.slice(5..99).unwrap().decode().unwrap(), rows.slice(5..99).unwrap());
        assert_eq!(array.decode().unwrap_err().kind(), ErrorKind::Invalid);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_bytes_come_back(
        rows in prop::collection::vec(prop::collection::vec(prop_oneof![Just(0), Just(255), any::<u8>()], 0..40), 1..60),
    ) {
        let rows = strings(DType::Binary(Nullability::NonNullable), &rows);
        OF_STRINGS.iter().for_each(|&encode| assert_round_trip(encode, &rows));
    }
}

#[test]
fn fsst_reads_its_codes_from_a_buffer_too() {
    let rows = with_nulls(&text(100), |row| row != 7);
    let mut node = node_of(&Fsst::encode(&rows, &mut keep).unwrap());
    let codes = node.children.remove(0);
    node.metadata = [&node.metadata[..], &[0x10], &codes.metadata[1..]].concat().into();
    node.buffers.extend(codes.buffers);
    node.children.extend(codes.children);
    assert_eq!(session().deserialize(&node, rows.dtype(), 100).unwrap().decode().unwrap(), rows);
    assert!(
        session().forms_in(&node, rows.dtype(), 100).unwrap().contains(&form::FSST_CODES_BUFFER)
    );
}

#[test]
fn list_views_may_overlap_but_not_overrun() {
    let rows = lists(4);
    let view = |offsets: [u8; 4]| {
        let mut child = |slot, child| match slot {
            "offsets" => Plain::primitive(offsets.to_vec()).into_array(),
            _ => keep(slot, child),
        };
        ListView::encode(&rows, &mut child).unwrap().decode()
    };
    let overlapping = view([0, 5, 1, 0]).unwrap();
    let Values::List(_, elements) = overlapping.values() else { panic!("no list") };
    assert_eq!(**elements, text(6).take(&[5, 1, 2, 0, 1, 2]).unwrap());
    assert!(view([0, 0, 1, 4]).unwrap_err().to_string().contains("exceed 6 elements"));
}

#[test]
fn stated_lengths_are_checked_before_they_are_allocated() {
    let rows = text(4);
    let mut child = |slot, child| match slot {
        Fsst::LENGTHS => Plain::primitive(vec![1_u32 << 28; 4]).into_array(),
        _ => keep(slot, child),
    };
    let node = node_of(&Fsst::encode(&rows, &mut child).unwrap());
    let array = session().deserialize(&node, rows.dtype(), 4).unwrap();
    assert_eq!(array.decode().unwrap_err().kind(), ErrorKind::Limit);
}

/// Calls `visit` with copies of a node, each of which has one part changed or cut short.
fn for_each_damage(node: &ArrayNode, visit: &mut dyn FnMut(ArrayNode)) {
    let damaged = |bytes: &[u8]| {
        // The start of a buffer is where the codecs keep their own metadata.
        let places =
            (0..bytes.len()).filter(|at| *at < 24 || at % 23 == 0 || at + 1 == bytes.len());
        let changed =
            |at: usize, bits: u8| [&bytes[..at], &[bytes[at] ^ bits], &bytes[at + 1..]].concat();
        let copies = places.flat_map(|at| {
            [bytes[..at].to_vec(), changed(at, 0xff), changed(at, 1 << (noise(at) >> 61))]
        });
        copies.collect::<Vec<_>>()
    };
    let mut visit_with = |change: &dyn Fn(&mut ArrayNode)| {
        let mut copy = node.clone();
        change(&mut copy);
        visit(copy);
    };
    visit_with(&|node| drop(node.children.pop()));
    visit_with(&|node| drop(node.buffers.pop()));
    for bytes in damaged(&node.metadata) {
        visit_with(&|node| node.metadata = bytes.clone().into());
    }
    for (index, buffer) in node.buffers.iter().enumerate() {
        for bytes in damaged(&buffer.bytes) {
            visit_with(&|node| node.buffers[index].bytes = bytes.clone().into());
        }
    }
    for (index, child) in node.children.iter().enumerate() {
        for_each_damage(child, &mut |child| {
            visit_with(&|node| node.children[index] = child.clone())
        });
    }
}

#[test]
fn damage_gives_an_error_or_as_many_rows_and_never_a_panic() {
    let session = session();
    for (encode, rows) in cases(70) {
        let (rows, mut errors) = (with_nulls(&rows, |row| row % 5 != 0), 0);
        for_each_damage(&node_of(&encode(&rows).unwrap()), &mut |node| {
            let read = session.deserialize(&node, rows.dtype(), 70).and_then(|array| {
                let mask = Bitmap::from_ranges([3..4, 68..70], 70);
                Ok((array.filter(&mask), array.decode()?))
            });
            match read {
                Ok((_, whole)) => assert_eq!(whole.len(), 70),
                Err(_) => errors += 1,
            }
        });
        assert!(errors > 0, "no damage to {} was noticed", rows.dtype());
    }
}

#[test]
fn fsst_finds_equal_rows_by_their_codes() {
    let row =
        |at: usize| [&b"ledger entry "[..at % 14], &[(at * at % 251) as u8][..at % 2]].concat();
    let rows: Vec<_> = (0..300).map(row).collect();
    let scalars: Vec<_> = rows.iter().map(|row| Scalar::Bytes(row.clone())).collect();
    let plain = Plain::from_scalars(&DType::Binary(false.into()), &scalars).unwrap();
    let array = Fsst::encode(&plain, &mut keep).unwrap();
    let longer = rows.iter().take(40).map(|row| [row, &b"e"[..]].concat());
    for wanted in rows.iter().cloned().chain(longer) {
        let found =
            array.slice(7..300).unwrap().select_strings(StringTest::Equal(&wanted)).unwrap();
        assert!(found.iter().eq(rows[7..].iter().map(|row| *row == wanted)), "{wanted:?}");
    }
}
