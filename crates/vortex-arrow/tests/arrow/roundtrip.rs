//! Arrow comes back as it went in, or is refused.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, MapFieldNames, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Int32Type};
use arrow_array::*;
use arrow_buffer::i256;
use arrow_cast::cast;
use arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit, UnionFields, UnionMode};
use vortex_array_core::{DType, DecimalType, ErrorKind, Nullability, Plain, Validity, Values};
use vortex_arrow::*;

fn batch_of(array: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("x", array, true)]).unwrap()
}

fn import(batch: &RecordBatch) -> Plain {
    from_record_batch(batch, &dtype_from_schema(&batch.schema()).unwrap()).unwrap()
}

fn column(array: impl Array + 'static) -> Plain {
    let Values::Struct(columns) = import(&batch_of(Arc::new(array))).values().clone() else {
        panic!("a batch is a struct")
    };
    columns[0].clone()
}

fn dictionary(key: DataType, value: DataType) -> DataType {
    DataType::Dictionary(key.into(), value.into())
}

/// Five rows, one of them null, in every supported type.
fn samples() -> Vec<ArrayRef> {
    use DataType::*;
    let numbers = Int32Array::from(vec![Some(7), None, Some(0), Some(7), Some(100)]);
    let longs = cast(&numbers, &Int64).unwrap();
    let text = StringArray::from(vec![Some("é"), None, Some(""), Some("é"), Some(&"x".repeat(40))]);
    let pairs = [Some([1, 2]), None, Some([3, 4]), Some([5, 6]), Some([7, 8])];
    let lists = pairs.map(|pair| pair.map(|[first, _]| [Some(first), None]));
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(lists);
    let hashes = pairs.map(|pair| pair.map(|pair| pair.map(|byte| byte as u8))).into_iter();
    let item = Arc::new(Field::new("element", Int32, true));

    let names = MapFieldNames { entry: "pair".into(), key: "k".into(), value: "v".into() };
    let mut map = MapBuilder::new(Some(names), StringBuilder::new(), Int32Builder::new());
    for value in &numbers {
        map.keys().append_value("key");
        map.values().append_option(value);
        map.append(value != Some(0)).unwrap();
    }
    let required = vec![Field::new("n", Int32, false), Field::new("s", Utf8, false)];
    let children: Vec<ArrayRef> = vec![Arc::new(numbers.clone()), Arc::new(text.clone())];

    let mut samples: Vec<ArrayRef> = vec![
        Arc::new(NullArray::new(5)),
        Arc::new(map.finish()),
        Arc::new(StructArray::new(required.into(), children, numbers.nulls().cloned())),
        Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(hashes, 2).unwrap()),
    ];
    let mut add = |source: &dyn Array, types: &[DataType]| {
        samples.extend(types.iter().map(|data_type| cast(source, data_type).unwrap()));
    };
    add(&numbers, &[Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64]);
    add(&numbers, &[Float16, Float32, Float64, Date32, Time32(TimeUnit::Second)]);
    add(&numbers, &[Decimal32(9, 2), Decimal64(18, 4), Decimal128(38, 18), Decimal256(76, 38)]);
    add(&numbers, &[Decimal256(12, 4), Decimal128(5, -1), dictionary(UInt16, Int32)]);
    add(&longs, &[Date64, Time64(TimeUnit::Nanosecond), Duration(TimeUnit::Millisecond)]);
    add(&longs, &[Timestamp(TimeUnit::Second, None)]);
    add(&longs, &[Timestamp(TimeUnit::Microsecond, Some("+01:00".into()))]);
    add(&text, &[Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView]);
    add(&text, &[dictionary(Int8, Utf8)]);
    add(&lists, &[List(item.clone()), LargeList(item.clone()), FixedSizeList(item.clone(), 2)]);
    add(&lists, &[ListView(item.clone()), LargeListView(item)]);
    samples
}

#[test]
fn every_type_comes_back_whole_and_sliced_on_either_side() {
    for sample in samples() {
        let whole = batch_of(sample);
        for rows in [0..5, 1..4, 2..5, 3..3] {
            let (want, schema) = (whole.slice(rows.start, rows.len()), whole.schema());
            assert_eq!(to_record_batch(&import(&want), &schema).unwrap(), want);
            let sliced = import(&whole).slice(rows).unwrap();
            let batch = to_record_batch(&sliced, &schema).unwrap();
            batch.column(0).to_data().validate_full().unwrap();
            assert_eq!(batch, want);
        }
    }
}

#[test]
fn the_usual_schema_holds_the_same_rows() {
    for sample in samples() {
        let rows = import(&batch_of(sample));
        let schema = Arc::new(schema_from_dtype(rows.dtype()).unwrap());
        assert_eq!(import(&to_record_batch(&rows, &schema).unwrap()), rows);
    }
}

#[test]
fn another_type_gives_an_error_or_the_same_rows() {
    let samples = samples();
    let mut types: Vec<_> = samples.iter().map(|sample| sample.data_type().clone()).collect();
    let item = Arc::new(Field::new("item", DataType::Int32, false));
    types.extend([
        DataType::FixedSizeBinary(-1),
        DataType::FixedSizeBinary(i32::MAX),
        DataType::FixedSizeList(item.clone(), -2),
        DataType::Map(item.clone(), false),
        DataType::List(item),
        DataType::Time32(TimeUnit::Nanosecond),
        DataType::Decimal128(0, 0),
        dictionary(DataType::Utf8, DataType::Utf8),
    ]);
    for sample in samples {
        let rows = column(sample.clone());
        for data_type in &types {
            match to_arrow(&rows, data_type) {
                Ok(array) => assert_eq!(from_arrow(&array, rows.dtype()).unwrap(), rows),
                Err(_) => assert_ne!(data_type, sample.data_type()),
            }
        }
    }
}

#[test]
fn wide_decimals_share_their_memory_whatever_the_precision() {
    let array = Decimal256Array::from(vec![i256::MAX, i256::MIN]);
    let array = array.with_precision_and_scale(76, 38).unwrap();
    let back = to_arrow(&column(array.clone()), array.data_type()).unwrap();
    assert_eq!(back.as_primitive::<Decimal256Type>().values().as_ptr(), array.values().as_ptr());
}

#[test]
fn narrowing_checks_the_valid_rows_only() {
    let narrowed = |second_is_valid| {
        let validity = Validity::from_iter([true, second_is_valid]);
        let rows = Plain::decimal(vec![1, 1_i128 << 31], DecimalType::new(3, 1).unwrap(), validity);
        to_arrow(&rows.unwrap(), &DataType::Decimal32(3, 1))
    };
    let want = Decimal32Array::from(vec![Some(1), None]).with_precision_and_scale(3, 1).unwrap();
    assert_eq!(*narrowed(false).unwrap(), want);
    let error = narrowed(true).unwrap_err().to_string();
    assert_eq!(error, "214748364.8 does not fit in Arrow's Decimal32");
}

#[test]
fn dictionary_keys_do_not_wrap() {
    let keyed = |count| {
        to_arrow(
            &Plain::primitive((0..count).collect()),
            &dictionary(DataType::Int8, DataType::Int32),
        )
    };
    assert_eq!(keyed(128_i32).unwrap().as_any_dictionary().values().len(), 128);
    assert!(keyed(129).unwrap_err().to_string().contains("129 distinct values"));
}

#[test]
fn fixed_size_binary_is_padded_under_nulls() {
    let rows = column(BinaryArray::from(vec![None, Some(&b"ab"[..])]));
    let array = to_arrow(&rows, &DataType::FixedSizeBinary(2)).unwrap();
    assert_eq!(array.as_fixed_size_binary().value_data(), b"\0\0ab");
}

#[test]
fn uuids_keep_their_extension() {
    let name = HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let field = Field::new("id", DataType::FixedSizeBinary(16), false).with_metadata(name);
    let ids = FixedSizeBinaryArray::try_from_iter([[1; 16], [2; 16]].into_iter()).unwrap();
    let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(ids)]).unwrap();
    let rows = import(&batch);
    assert_eq!(rows.dtype().to_string(), "{id: uuid(list(u8, 16))}");
    let schema = schema_from_dtype(rows.dtype()).unwrap().into();
    assert_eq!(to_record_batch(&rows, &schema).unwrap(), batch);
}

#[test]
fn roots_that_are_no_table_become_one() {
    let export = |rows: &Plain| {
        to_record_batch(rows, &schema_from_dtype(rows.dtype()).unwrap().into()).unwrap()
    };
    let numbers = Plain::primitive(vec![1_i32, 2]);
    assert_eq!(*export(&numbers)["value"], Int32Array::from(vec![1, 2]));

    let field = vortex_array_core::Field::new("n", numbers.dtype().clone());
    let dtype = DType::Struct([field].into(), Nullability::Nullable);
    let validity = Validity::from_iter([false, true]);
    let rows = Plain::new(dtype, 2, Values::Struct(vec![numbers]), validity).unwrap();
    assert_eq!(*export(&rows)["n"], Int32Array::from(vec![None, Some(2)]));
}

#[test]
fn a_null_in_a_required_column_is_refused() {
    let dtype = dtype_from_schema(&Schema::new(vec![Field::new("x", DataType::Int32, false)]));
    let batch = batch_of(Arc::new(Int32Array::from(vec![None])));
    let error = from_record_batch(&batch, &dtype.unwrap()).unwrap_err();
    assert_eq!(error.to_string(), r#"column "x": a row is null, but the type is not nullable"#);
}

#[test]
fn other_types_are_refused_by_name() {
    let union = DataType::Union(UnionFields::empty(), UnionMode::Dense);
    for (data_type, name) in
        [(DataType::Interval(IntervalUnit::DayTime), "Interval"), (union, "Union")]
    {
        let schema = Schema::new(vec![Field::new("odd", data_type, true)]);
        let error = dtype_from_schema(&schema).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().starts_with(&format!(r#"column "odd": the Arrow type {name}"#)));
    }
}

#[test]
fn decoding_straight_to_arrow_gives_the_same_rows() {
    use vortex_encodings::Dict;
    for sample in samples() {
        let values = column(sample.clone());
        let code_type = DType::Primitive(vortex_array_core::PType::U8, Nullability::Nullable);
        // A null has a code that is out of range.
        let codes = Plain::numbers(
            code_type,
            vec![4_u8, 200, 0, 1, 4, 2, 3],
            (0..7).map(|row| row != 1).collect(),
        );
        let codes = codes.unwrap().into_array().unwrap();
        for values in [values.take(&[0, 2, 3, 4, 4]).unwrap(), values] {
            let array = Dict::array(codes.clone(), values.into_array().unwrap()).unwrap();
            for rows in [None, Some(&[6, 1, 0, 0, 3, 2][..]), Some(&[2])] {
                let found = decode_to_arrow(&array, rows, sample.data_type()).unwrap();
                found.to_data().validate_full().unwrap();
                assert_eq!(found.data_type(), sample.data_type());
                let expected =
                    rows.map_or_else(|| array.decode(), |rows| array.take(rows)).unwrap();
                assert_eq!(from_arrow(&found, array.dtype()).unwrap(), expected);
            }
        }
    }
}

#[test]
fn a_code_out_of_range_is_an_error_on_the_direct_way_too() {
    let values = column(StringArray::from(vec!["a"])).into_array().unwrap();
    let codes = Plain::primitive(vec![0_u16, 256]).into_array().unwrap();
    let array = vortex_encodings::Dict::array(codes, values).unwrap();
    for data_type in [DataType::Utf8View, dictionary(DataType::UInt8, DataType::Utf8)] {
        let error = decode_to_arrow(&array, None, &data_type).unwrap_err();
        assert_eq!(error.to_string(), "code 256 of 1 values");
    }
}
