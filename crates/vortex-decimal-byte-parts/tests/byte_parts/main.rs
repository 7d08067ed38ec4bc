//! The wire formats, and every way to break them.

use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    Array, Bitmap, DType, DecimalType, Edition, ErrorKind, Nullability, PType, Plain, Scalar,
    Session, Validity, edition, i256,
};
use vortex_decimal_byte_parts::{DecimalByteParts, DecimalBytePartsArray, DecimalBytePartsPlugin};

static OWN: &Edition = &edition::VXC_2026_12_0;
static PREVIEW: &Edition = &edition::PREVIEW_2026_11_0;

fn session() -> Session {
    let session = Session::new();
    vortex_decimal_byte_parts::initialize(&session);
    session
}

fn rows(precision: u8, values: &[i256]) -> Plain {
    let decimal = DecimalType::new(precision, 2).unwrap();
    Plain::decimal(values.to_vec(), decimal, Validity::ALL_VALID).unwrap()
}

fn narrow() -> Plain {
    rows(38, &[i256::new(-300), i256::new(7)])
}

/// An `i8` MSP and one `u8` lower part.
fn wide() -> Plain {
    rows(38, &[i256::new(-1 << 64) + 5, i256::new(3 << 64)])
}

fn serialize(rows: &Plain, edition: &Edition) -> ArrayNode {
    session()
        .serialize(&DecimalBytePartsArray::encode(rows).unwrap(), &edition.permitted())
        .unwrap()
}

fn refusal(node: &ArrayNode) -> String {
    session().deserialize(node, wide().dtype(), 2).unwrap_err().to_string()
}

/// The FlatBuffers v2 of [`wide`], with other types in its metadata.
fn with_types(msp: u8, count: u8, lower: &[u8]) -> ArrayNode {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let lower = builder.create_vector(lower);
    let table = builder.start_table();
    builder.push_slot_always(4, msp);
    builder.push_slot_always(6, count);
    builder.push_slot_always(8, lower);
    let table = builder.end_table(table);
    builder.finish_minimal(table);
    let mut node = serialize(&wide(), OWN);
    node.metadata = builder.finished_data().to_vec().into();
    node
}

#[test]
fn the_layout_and_the_edition_choose_the_id() {
    let cases = [(narrow(), OWN), (wide(), OWN), (wide(), PREVIEW)];
    let trees = cases.map(|(rows, edition)| {
        let node = serialize(&rows, edition);
        let array = session().deserialize(&node, rows.dtype(), 2).unwrap();
        assert_eq!(DecimalBytePartsArray::try_from(array).unwrap().decode().unwrap(), rows);
        node.to_string()
    });
    insta::assert_snapshot!(trees.concat());
}

#[test]
fn the_frozen_metadata_is_that_of_existing_files() {
    for (value, bytes) in [(1, [8, 4]), (1 << 8, [8, 5]), (1 << 16, [8, 6]), (1 << 32, [8, 7])] {
        let node = serialize(&rows(38, &[i256::new(value)]), &edition::CORE_2025_05_0);
        assert_eq!((&*node.id, &node.metadata[..]), ("vortex.decimal_byte_parts", &bytes[..]));
    }
}

#[test]
fn children_come_back_with_their_recorded_types() {
    let array = session().deserialize(&with_types(4, 1, &[0]), wide().dtype(), 2).unwrap();
    let dtypes: Vec<_> = array.slots().iter().map(|(_, part)| part.dtype().clone()).collect();
    assert_eq!(dtypes, [PType::I8.into(), PType::U8.into()]);
}

#[test]
fn lower_parts_are_refused_where_no_id_can_hold_them() {
    let refused = |rows: &Plain, edition: &Edition| {
        let array = DecimalBytePartsArray::encode(rows).unwrap();
        let error = session().serialize(&array, &edition.permitted()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotPermitted);
        error.to_string()
    };
    insta::assert_snapshot!(refused(&wide(), &edition::CORE_2026_08_3), @"edition core2026.08.3 does not permit vortex.decimal_byte_parts.v2; the first edition that does is preview2026.11.0");
    insta::assert_snapshot!(refused(&rows(38, &[i256::MAX]), PREVIEW), @"vortex.decimal_byte_parts.v2 cannot hold decimal(38,2) with 3 lower parts; vortex.decimal_byte_parts_v2 can");
}

macro_rules! refusals {
    ($($name:ident: $node:expr => $message:literal,)+) => {$(
        #[test]
        fn $name() {
            let message = refusal(&$node);
            assert!(message.contains($message), "{message}");
        }
    )+};
}

fn edited(rows: &Plain, edition: &Edition, edit: impl FnOnce(&mut ArrayNode)) -> ArrayNode {
    let mut node = serialize(rows, edition);
    edit(&mut node);
    node
}

fn with_metadata(rows: &Plain, metadata: &'static [u8]) -> ArrayNode {
    edited(rows, PREVIEW, |node| node.metadata = metadata.into())
}

refusals! {
    an_unsigned_msp: with_types(0, 1, &[0]) => "the MSP is the unsigned u8",
    a_float_msp: with_types(10, 1, &[0]) => "the MSP is the float f64",
    a_signed_lower_part: with_types(4, 1, &[4]) => "lower part 0 is i8",
    an_unknown_type: with_types(4, 1, &[11]) => "unknown physical type 11",
    a_count_unlike_the_types: with_types(4, 2, &[0]) => "count is 2, but 1 types are listed",
    a_count_unlike_the_children: with_types(4, 2, &[0, 0]) => "2 lower parts are not 2 children",
    more_than_three_lower_parts: with_types(4, 4, &[0; 4]) => "4 lower parts are more than 3",
    no_lower_part_under_v2: with_types(4, 0, &[]) => "v2 needs at least one lower part",
    no_lower_part_under_vortex_v2: with_metadata(&wide(), b"\x08\x04") => "v2 needs at least one",
    a_signed_part_under_vortex_v2: with_metadata(&wide(), b"\x08\x04\x12\x01\x07") => "lower part 0 is i64",
    a_count_under_the_frozen_id: with_metadata(&narrow(), b"\x08\x05\x10\x01") => "frozen format has no lower",
    a_child_under_the_frozen_id: edited(&narrow(), OWN, |node| node.children.push(node.children[0].clone()))
        => "frozen format has no lower parts",
    a_short_child: edited(&wide(), OWN, |node| node.children[1].buffers[0].bytes.truncate(1))
        => "lower part 0: vortex.primitive: 1 values for 2 rows",
    broken_flatbuffers: edited(&wide(), OWN, |node| node.metadata.truncate(7)) => "broken metadata",
    broken_protobuf: with_metadata(&narrow(), b"\x08") => "broken metadata",
}

#[test]
fn a_dtype_that_is_no_decimal() {
    let error = session().deserialize(&serialize(&wide(), OWN), &PType::I64.into(), 2).unwrap_err();
    assert!(error.to_string().ends_with("the dtype i64 is no decimal"), "{error}");
}

#[test]
fn construction_checks_lengths_and_nullability() {
    let part = |dtype: DType, len| {
        Plain::numbers(dtype, vec![0_u8; len], Validity::ALL_VALID)?.into_array()
    };
    let refused = |lower: Array| {
        let msp = part(PType::I8.into(), 2).unwrap();
        DecimalBytePartsArray::try_new(DecimalType::WIDEST_INTEGER, msp, vec![lower])
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refused(part(PType::U8.into(), 3).unwrap()), "lower part 0 has 3 rows, not 2");
    let nullable = DType::Primitive(PType::U8, Nullability::Nullable);
    assert_eq!(refused(part(nullable, 2).unwrap()), "lower part 0 is nullable");
}

#[test]
fn the_vtable_alone_points_to_the_plugin() {
    let session = Session::new();
    session.arrays().register(DecimalByteParts);
    let (rows, node) = (narrow(), serialize(&narrow(), OWN));
    let array = DecimalBytePartsArray::encode(&rows).unwrap();
    let errors = [
        session.serialize(&array, &OWN.permitted()).unwrap_err(),
        session.deserialize(&node, rows.dtype(), 2).unwrap_err(),
    ];
    assert!(
        errors.iter().all(|error| error.to_string().contains("register DecimalBytePartsPlugin"))
    );

    session.arrays().register(DecimalBytePartsPlugin);
    assert_eq!(session.serialize(&array, &OWN.permitted()).unwrap(), node);
}

#[test]
fn rows_are_picked_from_the_parts() {
    let values = vec![i256::MIN, i256::MAX, i256::new(-1), i256::MAX];
    let validity = Validity::from_iter([true, false, true, true]);
    let rows = Plain::decimal(values, DecimalType::WIDEST_INTEGER, validity).unwrap();
    let array = DecimalBytePartsArray::encode(&rows).unwrap();
    let mask = Bitmap::from_iter([false, true, false, true]);

    let slice = DecimalBytePartsArray::try_from(array.slice(1..3).unwrap()).unwrap();
    assert_eq!(slice.decode().unwrap(), rows.slice(1..3).unwrap());
    assert_eq!(array.take(&[3, 0, 0, 1]).unwrap(), rows.take(&[3, 0, 0, 1]).unwrap());
    assert_eq!(array.filter(&mask).unwrap(), rows.filter(&mask).unwrap());
    assert_eq!(array.scalar_at(2).unwrap(), Scalar::Int(i256::new(-1)));
}

#[test]
fn junk_under_a_null_changes_no_byte() {
    let nodes = [0, 10_i128.pow(30)].map(|junk| {
        let validity = Validity::from_iter([true, false]);
        serialize(
            &Plain::decimal(vec![1, junk], DecimalType::new(3, 0).unwrap(), validity).unwrap(),
            OWN,
        )
    });
    assert_eq!(nodes[0], nodes[1]);
}
