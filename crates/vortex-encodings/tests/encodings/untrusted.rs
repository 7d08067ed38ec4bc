//! Small trees of encodings that ask for far more memory or work than their rows need.

use vortex_array_core::edition::VXC_2026_12_0;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Array, DType, ErrorKind, Limits, PType, Plain, Result, Scalar, i256};
use vortex_array_core::{BLOCK, Field, Session, Slots};
use vortex_encodings::{Chunked, Constant, Dict, FrameOfReference, Patches, Rle, RunEnd, Sparse};

const LIMIT: usize = 1 << 20;

fn session() -> Session {
    let mut limits = Limits::default();
    limits.max_decoded_bytes = LIMIT;
    limits.max_cascade = 64;
    let session = Session::new().with_limits(limits);
    vortex_encodings::initialize(&session);
    session
}

fn node_of(array: &Array) -> ArrayNode {
    session().serialize(array, &VXC_2026_12_0.permitted()).unwrap()
}

/// The array as it comes back from its wire format.
fn untrusted(array: &Array) -> Result<Array> {
    session().deserialize(&node_of(array), array.dtype(), array.len())
}

fn zeros(ptype: PType, len: usize) -> Array {
    Constant::array(ptype.into(), Scalar::Int(i256::ZERO), len).unwrap()
}

#[test]
fn the_tables_of_a_tree_count_together() {
    let table = zeros(PType::U64, LIMIT / 20);
    let patches = Patches::new(table.clone(), table.clone()).unwrap();
    for chunk in [
        Dict::array(zeros(PType::U8, 1), table.clone()).unwrap(),
        RunEnd::array(table.clone(), table.clone(), 1).unwrap(),
        Sparse::array(Scalar::Int(i256::ONE), &patches, table.len()).unwrap(),
    ] {
        assert!(untrusted(&chunk).is_ok());
        let three = Chunked::array(chunk.dtype().clone(), vec![chunk; 3]).unwrap();
        assert_eq!(untrusted(&three).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_broken_leaf_is_not_retried_for_each_frame_of_reference_above_it() {
    let framed =
        |codes| FrameOfReference::array(Dict::array(codes, zeros(PType::I8, 1))?, 0.into());
    let array = (0..31).try_fold(zeros(PType::I8, 1), |codes, _| framed(codes)).unwrap();
    let mut node = node_of(&array);
    let mut leaf = &mut node;
    while !leaf.children.is_empty() {
        leaf = &mut leaf.children[0];
    }
    leaf.buffers.clear();
    let error = session().deserialize(&node, array.dtype(), 1).unwrap_err();
    assert!(error.to_string().ends_with("buffer 0 is missing"), "{error}");
}

#[test]
fn runs_whose_starts_are_runs_are_read_once_each() {
    // Each level has two rows, and two blocks that start at the values 0 and 1.
    let level = |starts| {
        let slots = Slots::new()
            .with(Rle::VALUES, Plain::primitive(vec![0_u8, 1]).into_array()?)
            .with(Rle::INDICES, zeros(PType::U8, 2 * BLOCK))
            .with(Rle::STARTS, starts);
        Array::new::<Rle>(PType::U8.into(), 2, BLOCK - 1, slots)
    };
    let rows = Plain::primitive(vec![0_u8, 1]);
    let array = (0..23).try_fold(rows.clone().into_array().unwrap(), |starts, _| level(starts));
    assert_eq!(untrusted(&array.unwrap()).unwrap().decode().unwrap(), rows);
}

#[test]
fn dictionaries_with_nulls_stack_only_a_few_deep() {
    let dtype = DType::Primitive(PType::U8, true.into());
    let null = Plain::from_scalars(&dtype, &[Scalar::Null]).unwrap();
    let values = null.clone().into_array().unwrap();
    let stack =
        |depth| (0..depth).try_fold(values.clone(), |codes, _| Dict::array(codes, values.clone()));
    assert_eq!(untrusted(&stack(6).unwrap()).unwrap().decode().unwrap(), null);
    assert_eq!(stack(7).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn only_the_code_of_a_null_may_be_out_of_range_in_any_block() {
    let (dtype, len) = (DType::Primitive(PType::U8, true.into()), 3 * BLOCK);
    let values = Constant::array(dtype.clone(), Scalar::Int(i256::ONE), 1).unwrap();
    let decode = |last_is_null: bool| {
        let codes: Vec<_> = (0..len).map(|row| u8::from(row % BLOCK == BLOCK - 1)).collect();
        let valid = (0..len).map(|row| codes[row] == 0 || (row == len - 1 && !last_is_null));
        let codes = Plain::numbers(dtype.clone(), codes.clone(), valid.collect())?;
        Dict::array(codes.into_array()?, values.clone())?.decode()
    };
    assert_eq!(decode(true).unwrap().validity().null_count(), 3);
    assert_eq!(decode(false).unwrap_err().to_string(), "code 1 of 1 values");
}

#[test]
fn lone_rows_of_a_large_dictionary_are_checked_like_blocks() {
    let (dtype, count) = (DType::Primitive(PType::I32, true.into()), 32 * BLOCK as i32);
    let numbers = |values: Vec<i32>, null: usize| {
        let valid = (0..values.len()).map(|row| row != null).collect();
        Plain::numbers(dtype.clone(), values, valid).unwrap().into_array().unwrap()
    };
    let values = FrameOfReference::array(numbers((0..count).collect(), 0), 7.into()).unwrap();
    let dict = Dict::array(numbers(vec![count - 1, count, count, 5], 1), values).unwrap();
    let mut reader = dict.reader::<i32>().unwrap();
    // The first pass reads values one by one, and the second from the decoded dictionary.
    for _ in 0..2 {
        assert_eq!(reader.get(0).unwrap(), count + 6);
        assert!(reader.get(1).is_ok());
        assert_eq!(reader.get(2).unwrap_err().to_string(), "code 32768 of 32768 values");
        assert_eq!(reader.get(3).unwrap(), 12);
    }
}

#[test]
fn chunks_below_another_encoding_are_not_decoded_whole() {
    let chunks =
        vec![zeros(PType::U8, 1 << 40), Plain::primitive(vec![5_u8]).into_array().unwrap()];
    let chunked = Chunked::array(PType::U8.into(), chunks).unwrap();
    let array = untrusted(&FrameOfReference::array(chunked, i256::ONE).unwrap()).unwrap();
    let last = array.slice(array.len() - 2..array.len()).unwrap().decode().unwrap();
    assert_eq!(last, Plain::primitive(vec![1_u8, 6]));
}

#[test]
fn repeats_of_a_long_list_are_held_to_the_limit() {
    // Elements of no bytes still take an index each.
    let empty = DType::Struct([].into(), false.into());
    let (list, rows) = (Scalar::List(vec![Scalar::List(Vec::new()); 999]), 999);
    let lists = DType::List(empty.into(), false.into());
    let constant = Constant::array(lists.clone(), list.clone(), rows).unwrap();
    let patches =
        Patches::new(zeros(PType::U8, 1), Constant::array(lists.clone(), list.clone(), 1).unwrap());
    let sparse = Sparse::array(list.clone(), &patches.unwrap(), rows).unwrap();

    // A file's dictionary is decoded by itself, and then meets its codes.
    let record = DType::Struct([Field::new("a", lists)].into(), false.into());
    let values = Plain::from_scalars(&record, &[Scalar::List(vec![list])]).unwrap();
    let codes = untrusted(&zeros(PType::U8, rows)).unwrap();
    let dict = Dict::array(codes, values.into_array().unwrap());

    for array in [untrusted(&constant), untrusted(&sparse), dict] {
        assert_eq!(array.unwrap().decode().unwrap_err().kind(), ErrorKind::Limit);
    }
}
