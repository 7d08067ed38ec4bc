//! Each encoding by itself, over plain children: on any rows, and on children that lie.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vortex_array_core::compute::StringTest;
use vortex_array_core::conformance::{check_array, check_damaged};
use vortex_array_core::{
    Array, DType, DecimalType, ErrorKind, Limits, Nullability, Plain, Scalar, Session, Validity,
    edition, i256,
};
use vortex_hex::{
    Case, Digits, Fields, Hex, Numerals, Pieces, Positions, Spelling, Streams, Template,
};

const TEXT: DType = DType::Utf8(Nullability::NonNullable);
const BINARY: DType = DType::Binary(Nullability::NonNullable);

fn session() -> Session {
    let session = Session::new();
    vortex_hex::initialize(&session);
    session
}

fn strings(dtype: DType, rows: impl IntoIterator<Item: AsRef<[u8]>>) -> Plain {
    let rows: Vec<_> = rows.into_iter().map(|row| Scalar::Bytes(row.as_ref().to_vec())).collect();
    Plain::from_scalars(&dtype, &rows).unwrap()
}

fn plain(rows: Plain) -> Array {
    rows.into_array().unwrap()
}

fn integers(values: Vec<i256>) -> Array {
    plain(Plain::decimal(values, DecimalType::WIDEST_INTEGER, Validity::ALL_VALID).unwrap())
}

/// The rows that have a spelling, and their array.
fn hex(rows: &Plain, spelling: Spelling, checksums: bool) -> (Plain, Array) {
    let mut parsed = spelling.parse(rows.strings().unwrap()).unwrap();
    if checksums {
        parsed.find_checksums().unwrap();
    }
    let capitals = parsed.capitals.map(|capitals| plain(Plain::primitive(capitals)));
    let array = Hex::array(TEXT, spelling, plain(parsed.bytes), capitals).unwrap();
    (rows.filter(&parsed.fits).unwrap(), array)
}

/// The rows that have a template, and their array.
fn numerals(rows: &Plain, template: Template) -> (Plain, Array) {
    let (fits, integers) = template.parse(rows.strings().unwrap()).unwrap();
    (rows.filter(&fits).unwrap(), Numerals::array(TEXT, template, plain(integers)).unwrap())
}

/// Every other varying field is raw.
fn fields(rows: &Plain, widths: &[usize], mut raw: bool) -> Array {
    let array = Fields::encode(rows, widths.iter().copied(), |field| {
        raw = !raw;
        raw.then(|| field.integers()?.into_array()).transpose()
    });
    array.unwrap()
}

fn streams(rows: &Plain, tags: Vec<u8>, count: usize) -> Array {
    let streams = Streams::deal(rows, &tags, count).unwrap().into_iter().map(plain).collect();
    Streams::array(rows.dtype().clone(), plain(Plain::primitive(tags)), streams).unwrap()
}

fn pieces(rows: &Plain) -> Array {
    let widths = |len: usize| (0..len).step_by(3).map(move |start| 3.min(len - start));
    Pieces::encode(rows, widths, Plain::into_array).unwrap()
}

fn lists(rows: Vec<Option<Vec<String>>>) -> Plain {
    let list = |list: Vec<String>| list.into_iter().map(|row| Scalar::Bytes(row.into())).collect();
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(list).map_or(Scalar::Null, Scalar::List)).collect();
    let element = TEXT.with_nullability(Nullability::Nullable);
    Plain::from_scalars(&DType::List(element.into(), Nullability::Nullable), &rows).unwrap()
}

fn text_of(alphabet: &'static str, len: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(proptest::sample::select(alphabet.chars().collect::<Vec<_>>()), len)
        .prop_map(String::from_iter)
}

fn near_hex() -> impl Strategy<Value = String> {
    let digits = prop_oneof![
        text_of("0123456789abcdef", 0..140),
        text_of("0123456789ABCDEF", 0..70),
        text_of("09afAF", 38..42),
        text_of("afAF", 60..68),
        text_of("0123456789abcdefg/:@G`é", 0..40),
    ];
    (proptest::sample::select(&["0x", "0x", "0x", "\\x", ""][..]), digits)
        .prop_map(|(prefix, digits)| format!("{prefix}{digits}"))
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(55),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn hex_takes_just_the_rows_of_its_spelling(text in vec(near_hex(), 0..60), case in 0_usize..3, prefix in 0_usize..3) {
        let (case, prefix) = ([Case::Lower, Case::Upper, Case::Mixed][case], ["0x", "\\x", ""][prefix]);
        let is_spelt = |digits: &str| {
            let has = |test: fn(&u8) -> bool| digits.as_bytes().iter().any(test);
            let case_suits = match case {
                Case::Lower => !has(u8::is_ascii_uppercase),
                Case::Upper => !has(u8::is_ascii_lowercase),
                Case::Mixed => !has(u8::is_ascii_uppercase) || digits.len() <= 62,
            };
            case_suits && digits.len().is_multiple_of(2) && !has(|byte| !byte.is_ascii_hexdigit())
        };
        let expected = strings(TEXT, text.iter().filter(|row| row.strip_prefix(prefix).is_some_and(is_spelt)));
        let (_, array) = hex(&strings(TEXT, &text), Spelling::new(prefix, case).unwrap(), true);
        check_array(&session(), &array, &expected);
    }

    #[test]
    fn any_text_that_a_template_takes_comes_back(
        text in vec(prop_oneof![text_of("0019.-", 0..6), text_of("09af", 0..70), text_of("019", 70..82)], 0..200),
        (digits, min_digits, min_scale, more) in (0_usize..3, 1_u8..4, 0_u8..2, 0_u8..3),
    ) {
        let template = Template::new("№", [Digits::Decimal, Digits::LowerHex, Digits::UpperHex][digits], "5").unwrap();
        let template = template.with_places(min_digits, min_scale..=min_scale + more).unwrap();
        let (fitting, array) = numerals(&strings(TEXT, text.iter().map(|row| format!("№{row}5"))), template);
        check_array(&session(), &array, &fitting);
    }

    #[test]
    fn any_integer_has_a_text_that_its_template_takes(
        values in vec((any::<[u8; 32]>(), 0_u32..256), 0..40),
        (digits, min_digits, min_scale, more) in (0_usize..3, 1_u8..30, 0_u8..20, 0_u8..30),
    ) {
        let values = values.into_iter().map(|(bytes, shift)| i256::from_le_bytes(bytes) >> shift);
        let values = integers(values.chain([i256::MIN, i256::MAX, i256::ZERO]).collect());
        let template = Template::new("", [Digits::Decimal, Digits::LowerHex, Digits::UpperHex][digits], "").unwrap();
        let template = template.with_places(min_digits, min_scale..=min_scale + more).unwrap();
        let text = Numerals::array(TEXT, template.clone(), values.clone()).unwrap().decode().unwrap();
        prop_assert_eq!(template.parse(text.strings().unwrap()).unwrap().1, values.decode().unwrap());
    }

    #[test]
    fn fields_of_any_widths(
        widths in vec(1_usize..=32, 0..5),
        len in prop_oneof![1_usize..40, 1020_usize..1030],
        (varying, seed, raw) in any::<(u128, u32, bool)>(),
    ) {
        let byte = |row: usize, at: usize| match varying >> (at / 3) & 1 {
            0 => at as u8,
            _ => ((row * 131 + at + seed as usize).wrapping_mul(0x9e37_79b9) >> 13) as u8,
        };
        let row = |row| (0..widths.iter().sum()).map(|at| byte(row, at)).collect::<Vec<_>>();
        let rows = strings(BINARY, (0..len).map(row));
        check_array(&session(), &fields(&rows, &widths, raw), &rows);
    }

    #[test]
    fn streams_and_pieces_of_any_rows(tagged in vec((0_u8..4, text_of("aé", 0..80)), 0..40), copies in prop_oneof![Just(1), Just(70)]) {
        let (tags, text): (Vec<_>, Vec<_>) = vec![tagged; copies].concat().into_iter().unzip();
        let valid = strings(TEXT, text);
        check_array(&session(), &pieces(&valid), &valid);

        let dtype = TEXT.with_nullability(Nullability::Nullable);
        let rows = valid.retyped(dtype, tags.iter().map(|&tag| tag < 3).collect()).unwrap();
        check_array(&session(), &streams(&rows, tags, 3), &rows);
    }

    #[test]
    fn positions_of_any_lists(rows in vec(proptest::option::of(vec(text_of("ab", 0..5), 0..7)), 0..90), count in 1_usize..9) {
        let rows = lists(rows);
        check_array(&session(), &Positions::encode(&rows, count, Plain::into_array).unwrap(), &rows);
    }
}

const ADDRESSES: [&str; 3] = [
    "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed",
    "0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed",
    "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD",
];

fn mixed() -> Spelling {
    Spelling::new("0x", Case::Mixed).unwrap()
}

#[test]
fn only_a_right_checksum_replaces_the_capitals_and_equality_minds_them() {
    let (_, array) = hex(&strings(TEXT, ADDRESSES), mixed(), true);
    let capitals = array.slot("capitals").unwrap().to_buffer::<i64>().unwrap();
    assert!(matches!(*capitals, [-1, 0, 1..=i64::MAX]), "{:?}", &*capitals);
    for (row, address) in ADDRESSES.iter().enumerate() {
        let found = array.select_strings(StringTest::Equal(address.as_bytes())).unwrap();
        assert_eq!(found.ones().collect::<Vec<_>>(), [row]);
    }
}

#[test]
fn numerals_are_written_as_specified() {
    let template =
        Template::new("$", Digits::Decimal, " due").unwrap().with_places(2, 1..=3).unwrap();
    let values = integers([0, -5, 1200, 123_456].map(i256::new).to_vec());
    let text = Numerals::array(TEXT, template, values).unwrap().decode().unwrap();
    assert_eq!(text, strings(TEXT, ["$00.0 due", "$-00.005 due", "$01.2 due", "$123.456 due"]));
}

#[test]
fn an_integer_that_is_wider_than_its_field_is_cut_for_equality_too() {
    let rows = strings(BINARY, [[1, 2], [3, 4]]);
    let wide = || integers([0x7_0102, 0x0304 - 0x1_0000].map(i256::new).to_vec());
    check_array(&session(), &Fields::encode(&rows, [2], |_| Ok(Some(wide()))).unwrap(), &rows);
}

#[test]
fn children_that_contradict_each_other_are_errors() {
    let message = |array: Array| array.decode().unwrap_err().to_string();
    let short = || plain(strings(BINARY, [[7]]));
    let with_capitals = |capitals: i64| {
        Hex::array(TEXT, mixed(), short(), Some(plain(Plain::primitive(vec![capitals])))).unwrap()
    };
    assert!(message(with_capitals(-1)).contains("names no capitals"));
    assert!(message(with_capitals(-2)).contains("names no capitals"));

    for tags in [vec![0_u8, 0], vec![0, 2], vec![0, 200]] {
        let array = Streams::array(BINARY, plain(Plain::primitive(tags)), vec![short(), short()]);
        assert!(message(array.unwrap()).contains("tags do not match"));
    }
    let rows = lists(vec![Some(vec!["a".into(), "b".into()])]);
    let longer = |child: Plain| match child.dtype().is_integer() {
        true => Plain::primitive(vec![3_u8]).into_array(),
        false => child.into_array(),
    };
    assert!(message(Positions::encode(&rows, 2, longer).unwrap()).contains("3 elements"));
}

#[test]
fn a_small_node_cannot_stand_for_more_bytes_than_the_limit() {
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 20;
    let session = session().with_limits(limits);
    let constant = fields(&strings(BINARY, [[7; 64]]), &[32, 32], true);
    let node = session.serialize(&constant, &edition::VXC_2026_12_1.permitted()).unwrap();
    let array = session.deserialize(&node, &BINARY, 100_000).unwrap();
    assert_eq!(array.decode().unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(array.slice(0..10).unwrap().decode().unwrap(), strings(BINARY, [[7; 64]; 10]));
}

#[test]
fn no_cut_or_flipped_bit_panics() {
    let (text, template) =
        (strings(TEXT, ADDRESSES), Template::new("#", Digits::Decimal, "").unwrap());
    let topics = lists(vec![Some(ADDRESSES.map(String::from).to_vec()), None, Some(Vec::new())]);
    for array in [
        hex(&text, mixed(), true).1,
        numerals(&strings(TEXT, ["#1.5", "#-20"]), template.with_places(1, 0..=2).unwrap()).1,
        fields(&strings(BINARY, ADDRESSES), &[10, 32], true),
        streams(&text, vec![1, 0, 1], 2),
        pieces(&text),
        Positions::encode(&topics, 2, Plain::into_array).unwrap(),
    ] {
        check_damaged(&session(), &array);
    }
}
