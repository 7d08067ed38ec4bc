//! Synthetic hashes, addresses, call data and numerals through the compressor: they come back, and take
//! little more than the bits that were drawn for them.

use vortex_array_core::conformance::check_array;
use vortex_array_core::edition::{VXC_2026_12_0, VXC_2026_12_1};
use vortex_array_core::{Array, DType, Edition, Nullability, Plain, Scalar, Word, i256};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};
use vortex_hex::{Case, Hex, Spelling};

const LEN: usize = 4000;
const TEXT: DType = DType::Utf8(Nullability::Nullable);
const BINARY: DType = DType::Binary(Nullability::Nullable);

/// A number of so many random bits, which follows from a seed.
fn noise(seed: usize, bits: u32) -> i256 {
    let mix = |bits: u64, shift: u32, factor| (bits ^ bits >> shift).wrapping_mul(factor);
    let limbs = [1, 2, 3, 4].map(|limb| {
        let bits = (4 * seed as u64 + limb).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mix(mix(mix(bits, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
    });
    (i256::from_limbs(limbs).as_u256() >> (256 - bits)).as_i256()
}

fn one_of(count: usize, seed: usize) -> usize {
    noise(seed + (1 << 40), 32).as_usize() % count
}

fn word(value: i256) -> String {
    format!("{:064x}", value.as_u256())
}

fn column<T: Into<Vec<u8>>>(dtype: DType, row: impl Fn(usize) -> Option<T>) -> Plain {
    let scalar = |index| row(index).map_or(Scalar::Null, |row| Scalar::Bytes(row.into()));
    Plain::from_scalars(&dtype, &(0..LEN).map(scalar).collect::<Vec<_>>()).unwrap()
}

fn text(row: impl Fn(usize) -> String) -> Plain {
    column(TEXT, |index| Some(row(index)))
}

fn compress(rows: &Plain, builder: BtrBlocksCompressorBuilder, edition: &Edition) -> Array {
    builder.retain_allowed_encodings(&edition.permitted()).build().unwrap().compress(rows).unwrap()
}

/// Checks both presets, each against the most bytes that a row may take, and returns the fast array.
#[track_caller]
fn check(rows: &Plain, [fast_bytes, compact_bytes]: [f64; 2]) -> Array {
    let builder = BtrBlocksCompressorBuilder::default;
    let presets = [(builder(), fast_bytes), (builder().compact(), compact_bytes)];
    let [fast, _] = presets.map(|(builder, most)| {
        let array = compress(rows, builder, &VXC_2026_12_1);
        check_array(&session(), &array, rows);
        let bytes = array.nbytes() as f64 / rows.len() as f64;
        assert!(bytes <= most, "{bytes} bytes a row, over {most}, in {array:?}");
        array
    });
    fast
}

#[test]
fn hashes_take_their_bytes_in_every_spelling() {
    let hash = |row| word(noise(row, 256));
    for prefix in ["0x", "\\x", ""] {
        check(&text(|row| format!("{prefix}{}", hash(row))), [32.1; 2]);
        check(&text(|row| format!("{prefix}{}", hash(row).to_uppercase())), [32.1; 2]);
    }
    check(&column(BINARY, |row| Some(noise(row, 256).to_be_bytes())), [32.1; 2]);
}

#[test]
fn odd_rows_and_nulls_come_back_and_cost_the_others_little() {
    let rows = column(TEXT, |row| {
        let hash = word(noise(row, 256));
        Some(match one_of(100, row) {
            0 => return None,
            1 => String::new(),
            2 => "0x".to_owned(),
            3 => format!("0x{}", &hash[1..]),
            4 => format!("0X{}", hash.to_uppercase()),
            5 => format!("gënesis_{row}"),
            _ => format!("0x{hash}"),
        })
    });
    check(&rows, [32.5; 2]);
}

#[test]
fn sorted_addresses_lose_the_bits_that_their_order_gives() {
    let mut addresses: Vec<_> = (0..LEN).map(|row| noise(row, 160)).collect();
    addresses.sort();
    check(&text(|row| format!("0x{:040x}", addresses[row])), [19.2; 2]);
}

#[test]
fn the_checksum_of_addresses_is_free_in_the_compact_preset() {
    let bytes =
        column(BINARY.non_nullable(), |row| Some(noise(row, 160).to_be_bytes()[12..].to_vec()));
    let checksums = Plain::primitive(vec![-1_i64; LEN]).into_array().unwrap();
    let spelling = Spelling::new("0x", Case::Mixed).unwrap();
    let addresses = Hex::array(TEXT, spelling, bytes.into_array().unwrap(), Some(checksums));
    let addresses = addresses.unwrap().decode().unwrap();
    let fast = check(&addresses, [23.0, 20.1]);
    assert!(fast.slot("capitals").unwrap().min_max_of(None).unwrap().unwrap().min() >= 0);

    let some_in_lower_case = text(|row| {
        let address = str::from_utf8(addresses.strings().unwrap().get(row)).unwrap();
        if one_of(3, row) == 0 { address.to_lowercase() } else { address.to_owned() }
    });
    check(&some_in_lower_case, [23.0, 20.3]);
}

#[test]
fn repeats_are_stored_once_however_rare_they_are() {
    let hashes =
        |seed: &dyn Fn(usize) -> usize| text(|row| format!("0x{}", word(noise(seed(row), 256))));
    check(
        &hashes(&|row| if one_of(10, row) == 0 { one_of(row + 1, !row >> 32) } else { row }),
        [30.0; 2],
    );
    check(&hashes(&|row| row / 4), [8.5; 2]);
    check(&hashes(&|row| one_of(200, row)), [2.7; 2]);
}

#[test]
fn a_uint256_is_compressed_as_a_number() {
    let amount = |row| match one_of(50, row) {
        0 => None,
        1 => Some([u8::MAX; 32]),
        _ => Some((noise(row, 16) * i256::new(10).pow(18)).to_be_bytes()),
    };
    check(&column(BINARY, amount), [2.8; 2]);
    check(&column(BINARY, |row| Some((noise(0, 200) + row as i128).to_be_bytes())), [0.2; 2]);
}

#[test]
fn calls_are_split_by_selector_into_words() {
    let call = |row| match one_of(4, row) {
        0 => "0x".to_owned(),
        1 => format!("0xa9059cbb{}{}", word(noise(row, 160)), word(noise(row + LEN, 32))),
        2 => format!("0x095ea7b3{}{}", word(noise(row % 5, 160)), word(-noise(row + LEN, 32))),
        _ => format!(
            "0x7ff36ab5{}",
            [noise(row, 64), 128.into(), i256::from(row as u64)].map(word).concat()
        ),
    };
    // The four kinds draw 0, 24, 4.3 and 8.5 bytes.
    check(&text(call), [10.2; 2]);
}

#[test]
fn calls_of_rare_shapes_share_their_words() {
    let call = |row| {
        let argument = |at| match at % 3 {
            0 => noise(one_of(60, 40 * row + at), 160),
            1 => noise(40 * row + at, 40),
            _ => noise(40 * row + at, 32) << 224_u32,
        };
        let words: String = (0..3 + one_of(10, row)).map(argument).map(word).collect();
        format!("0x{:08x}{words}", noise(one_of(50, row + LEN), 32))
    };
    // A call has 240 bytes on average, for which 25 are drawn.
    check(&text(call), [40.0; 2]);
}

#[test]
fn the_topics_of_logs_are_split_by_position() {
    let topics = |row| {
        let seeds = [0, 1 + one_of(4, row), 10 + one_of(256, row + LEN), LEN + row];
        let topic = |seed| Scalar::Bytes(format!("0x{}", word(noise(seed, 160))).into());
        let len = if one_of(40, row + 2 * LEN) == 0 { 4 } else { 3 };
        if row % 100 == 7 { Scalar::Null } else { Scalar::List(seeds.map(topic)[..len].to_vec()) }
    };
    let dtype = DType::List(TEXT.into(), Nullability::Nullable);
    let rows = Plain::from_scalars(&dtype, &(0..LEN).map(topics).collect::<Vec<_>>()).unwrap();
    assert_eq!(check(&rows, [3.6; 2]).id().as_str(), "vxc.positions");
}

#[test]
fn numbers_in_text_are_compressed_as_numbers() {
    check(&text(|row| (1_700_000_000 + 12 * row).to_string()), [0.1; 2]);
    check(&text(|row| format!("{:#x}", 0xffe000 + 3 * row)), [0.1; 2]);
    check(&text(|row| format!("Order#{:09}/eu", noise(row, 16))), [2.2; 2]);
    check(&text(|row| (noise(row, 24) * i256::new(10).pow(15)).to_string()), [3.2; 2]);
    check(&text(|row| ((noise(row, 16).as_f64() - 9000.0) / 100.0).to_string()), [2.2; 2]);
    let with_gaps = |row| match one_of(20, row) {
        0 => None,
        1 => Some("n/a".to_owned()),
        2 => Some(format!("C{}", noise(row, 16))),
        _ => Some(noise(row, 16).to_string()),
    };
    check(&column(TEXT, with_gaps), [2.6; 2]);
}

#[test]
fn an_older_edition_keeps_its_schemes() {
    let rows = text(|row| format!("0x{}", word(noise(row, 256))));
    let array = compress(&rows, BtrBlocksCompressorBuilder::default(), &VXC_2026_12_0);
    assert_eq!(array.id().as_str(), "vortex.fsst");
}
