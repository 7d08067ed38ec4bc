//! Scans of layouts that only other writers emit.

use vortex_array_core::Nullability::{NonNullable, Nullable};
use vortex_array_core::{
    Array, DType, ErrorKind, Field, Limits, PType, Plain, Result, Scalar, Validity, edition,
};
use vortex_encodings::Constant;
use vortex_predicted::{MAX_CHAIN, Relation};

use crate::format::footer::{Footer, Span};
use crate::format::layout_ids::{CHUNKED, DICT, STRUCT};
use crate::format::layout_plan::LayoutPlan;
use crate::format::tail::{self, Parts};
use crate::format::{dtype, schema};
use crate::index::IndexBuilder;
use crate::{Predicate, ReadOptions, Scan, VortexFile};

#[derive(Default)]
struct Builder {
    bytes: Vec<u8>,
    footer: Footer,
    limits: Limits,
}

impl Builder {
    fn array(&mut self, array: &Array) -> LayoutPlan {
        let tree =
            vortex_btrblocks::session().serialize(array, &edition::CORE_2026_08_3.permitted());
        let message = tree.unwrap().to_message(&mut self.footer.array_ids).unwrap().to_bytes();
        let (offset, length) = (self.bytes.len() as u64, message.len() as u32);
        self.bytes.extend(message);
        self.footer.segments.push(Span { offset, length, alignment_exponent: 0 });
        LayoutPlan::flat(array.len(), self.footer.segments.len() as u32 - 1)
    }

    fn flat(&mut self, rows: Plain) -> LayoutPlan {
        self.array(&rows.into_array().unwrap())
    }

    fn numbers(&mut self, values: &[u8]) -> LayoutPlan {
        self.flat(Plain::primitive(values.to_vec()))
    }

    /// One row, from a dictionary of so many bytes.
    fn dictionary(&mut self, len: usize) -> LayoutPlan {
        let values = Constant::array(PType::U8.into(), Scalar::Int(7.into()), len).unwrap();
        LayoutPlan::new(DICT, 1, vec![self.array(&values), self.numbers(&[0])])
    }

    /// Three rows that are looked up by other columns, whose rows are alike but for the second.
    fn looked_up(&mut self, keys: &[u32], values: [u8; 2]) -> LayoutPlan {
        let mut builder = flatbuffers::FlatBufferBuilder::new();
        let (keys, table) = (builder.create_vector(keys), builder.start_table());
        builder.push_slot_always(flatbuffers::field_index_to_field_offset(1), keys);
        let table = builder.end_table(table);
        builder.finish_minimal(table);
        let relation = Relation::from_metadata(builder.finished_data()).unwrap();
        LayoutPlan::predicted(
            vortex_predicted::LAYOUT_ID,
            &relation,
            3,
            vec![self.numbers(&values)],
        )
    }

    /// Opens a table of three rows, whose columns are named by their positions.
    fn open_columns(self, columns: Vec<LayoutPlan>) -> Result<VortexFile> {
        let fields = (0..columns.len()).map(|at| Field::new(at.to_string(), PType::U8.into()));
        self.open(&schema::table_dtype(fields), &LayoutPlan::table(3, columns))
    }

    fn open(mut self, dtype: &DType, layout: &LayoutPlan) -> Result<VortexFile> {
        let parts = Parts {
            dtype: dtype::encode(dtype)?,
            layout: layout.encode(&mut self.footer.layout_ids),
            statistics: None,
            footer: self.footer.encode(),
            arrow_schema: None,
            orders: None,
            edition: None,
        };
        self.bytes.extend(tail::encode(&parts, self.bytes.len() as u64, None)?);
        let session = vortex_btrblocks::session().with_limits(self.limits);
        ReadOptions::new().with_session(session).with_threads(1).open_bytes(self.bytes)
    }
}

fn pair() -> DType {
    schema::table_dtype(["a", "b"].map(|name| Field::new(name, PType::U8.into())))
}

fn row(values: &[Option<u8>]) -> Scalar {
    Scalar::List(values.iter().map(|v| v.map_or(Scalar::Null, |v| Scalar::Int(v.into()))).collect())
}

fn rows(scan: Scan) -> Result<Vec<Scalar>> {
    let batches = scan.arrays()?.map(|array| Ok(array?.decode()?.scalars().collect()));
    Ok(batches.collect::<Result<Vec<Vec<_>>>>()?.concat())
}

#[test]
fn layouts_nest_freely() {
    let mut file = Builder::default();
    let a = LayoutPlan::chunked(vec![file.numbers(&[1]), file.numbers(&[]), file.numbers(&[2, 3])]);
    let values = LayoutPlan::chunked(vec![file.numbers(&[10]), file.numbers(&[20])]);
    let codes = LayoutPlan::chunked(vec![file.numbers(&[1, 0]), file.numbers(&[1])]);
    let columns = LayoutPlan::table(3, vec![a, LayoutPlan::new(DICT, 3, vec![values, codes])]);
    let whole_rows = file.flat(Plain::from_scalars(&pair(), &[row(&[Some(4), Some(20)])]).unwrap());
    let file = file.open(&pair(), &LayoutPlan::chunked(vec![columns, whole_rows])).unwrap();

    let expected = [(1, 20), (2, 10), (3, 20), (4, 20)].map(|(a, b)| row(&[Some(a), Some(b)]));
    assert_eq!(rows(file.scan()).unwrap(), expected);
    let total = file.scan().with_predicate(Predicate::is_in("b", [20])).sum("a").unwrap();
    assert_eq!(total, Some(8.into()));
    assert_eq!(file.inspect().unwrap().shared.len(), 1);
}

#[test]
fn a_nullable_struct_may_or_may_not_have_a_validity() {
    for (valid, second) in [(Some([true, false]), [None, None]), (None, [Some(2), Some(4)])] {
        let mut file = Builder::default();
        let validity = valid.map(|valid| file.flat(Plain::bools(valid.into_iter().collect())));
        let children = validity.into_iter().chain([file.numbers(&[1, 2]), file.numbers(&[3, 4])]);
        let layout = LayoutPlan::new(STRUCT, 2, children.collect());
        let file = file.open(&pair().with_nullability(Nullable), &layout).unwrap();
        assert_eq!(rows(file.scan()).unwrap(), [row(&[Some(1), Some(3)]), row(&second)]);
    }
}

#[test]
fn an_unknown_layout_fails_only_when_it_is_read() {
    let mut file = Builder::default();
    let layout =
        LayoutPlan::table(1, vec![file.numbers(&[1]), LayoutPlan::new("acme.heap", 1, vec![])]);
    let file = file.open(&pair(), &layout).unwrap();
    assert_eq!(rows(file.scan().with_columns(["a"])).unwrap(), [row(&[Some(1)])]);
    let error = rows(file.scan()).unwrap_err();
    assert_eq!(error.to_string(), r#"column "b": rows 0..1: unknown layout "acme.heap""#);
    assert_eq!(file.verify().unwrap().faults.len(), 1);
    assert_eq!(file.inspect().unwrap().requirement.release, None);
}

#[test]
fn a_code_past_the_dictionary_is_a_fault() {
    let mut file = Builder::default();
    let dtype = DType::Primitive(PType::U8, Nullable);
    let nullable =
        |value: u8| Plain::numbers(dtype.clone(), vec![value], Validity::ALL_VALID).unwrap();
    let layout = LayoutPlan::new(DICT, 1, vec![file.flat(nullable(9)), file.flat(nullable(1))]);
    assert_eq!(file.open(&dtype, &layout).unwrap().verify().unwrap().faults.len(), 1);
}

#[test]
fn an_endless_dictionary_is_a_fault() {
    let mut file = Builder::default();
    let layout = file.dictionary(1 << 50);
    let faults = file.open(&PType::U8.into(), &layout).unwrap().verify().unwrap().faults;
    assert_eq!(faults[0].error.kind(), ErrorKind::Limit);
}

#[test]
fn the_dictionaries_in_use_count_together() {
    let scan = |columns: usize, chunks: usize| {
        let mut file = Builder::default();
        file.limits.max_decoded_bytes = 1000;
        let mut column =
            |_| LayoutPlan::chunked((0..chunks).map(|_| file.dictionary(600)).collect());
        let layout = LayoutPlan::table(chunks as u64, (0..columns).map(&mut column).collect());
        let dtype = schema::table_dtype(vec![Field::new("a", PType::U8.into()); columns]);
        rows(file.open(&dtype, &layout)?.scan())
    };
    assert_eq!(scan(1, 9).unwrap().len(), 9);
    assert_eq!(scan(9, 1).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_tiny_file_streams_trillions_of_rows() {
    let mut file = Builder::default();
    let dtype = DType::Primitive(PType::I64, NonNullable);
    let layout =
        file.array(&Constant::array(dtype.clone(), Scalar::Int(7.into()), 1 << 42).unwrap());
    let scan = file.open(&dtype, &layout).unwrap().scan();
    let sizes = scan.batches().unwrap().take(3).map(|batch| batch.unwrap().num_rows());
    assert_eq!(sizes.collect::<Vec<_>>(), [1 << 16; 3]);
    assert_eq!(scan.with_indices([(1 << 42) - 1, 0]).sum("value").unwrap(), Some(14.into()));
}

#[test]
fn segments_are_not_shared_and_depth_is_limited() {
    let mut file = Builder::default();
    let twice = LayoutPlan::chunked(vec![file.numbers(&[1]), LayoutPlan::flat(1, 0)]);
    let error = file.open(&PType::U8.into(), &twice).unwrap_err();
    assert!(error.to_string().ends_with("segment 0 is missing or used twice"));

    for depth in [64, 500] {
        let mut file = Builder::default();
        let deep = (0..depth)
            .fold(file.numbers(&[1]), |inner, _| LayoutPlan::new(CHUNKED, 1, vec![inner]));
        assert_eq!(file.open(&PType::U8.into(), &deep).unwrap_err().kind(), ErrorKind::Limit);
    }
}

/// A file whose column 0 is stored, and whose others are predicted from these columns.
fn predicted_from(sources: &[&[u32]]) -> Result<VortexFile> {
    let mut file = Builder::default();
    let mut columns = vec![file.numbers(&[7, 8, 7])];
    columns.extend(sources.iter().zip(1..).map(|(keys, at)| file.looked_up(keys, [at, 0])));
    file.open_columns(columns)
}

#[test]
fn predictions_may_form_short_chains_in_any_order() {
    assert_eq!(MAX_CHAIN, 4);
    for sources in [[&[0][..], &[1], &[0, 2], &[1, 2, 3]], [&[2], &[3], &[4], &[0]]] {
        let file = predicted_from(&sources).unwrap();
        let (alike, second) = (row(&[7, 1, 2, 3, 4].map(Some)), row(&[8, 0, 0, 0, 0].map(Some)));
        assert_eq!(rows(file.scan()).unwrap(), [alike.clone(), second, alike]);
        assert_eq!(file.scan().with_indices([2, 1, 0]).sum("4").unwrap(), Some(8.into()));
    }
}

#[test]
fn cycles_long_chains_and_missing_sources_are_refused() {
    let cases: [(&[&[u32]], _); 6] = [
        (&[&[1]], "column 1 is predicted from itself"),
        (&[&[0, 2], &[3], &[1]], "column 1 is predicted from itself"),
        (&[&[0], &[1], &[2], &[3], &[4]], "more than 4 predictions"),
        (&[&[2], &[3], &[4], &[5], &[0]], "more than 4 predictions"),
        (&[&[2], &[3], &[4], &[5], &[6], &[1]], "more than 4 predictions"),
        (&[&[2]], "predicted from 2, which has no chunk"),
    ];
    for (sources, wanted) in cases {
        let message = predicted_from(sources).unwrap_err().to_string();
        assert!(message.contains(wanted), "{sources:?}: {message}");
    }
}

#[test]
fn a_prediction_is_a_whole_chunk_beside_its_sources() {
    let mut file = Builder::default();
    let cut = LayoutPlan::chunked(vec![file.numbers(&[7]), file.numbers(&[8, 7])]);
    let columns = vec![cut, file.looked_up(&[0], [1, 0])];
    assert!(file.open_columns(columns).unwrap_err().to_string().ends_with("no chunk of rows 0..3"));

    let mut file = Builder::default();
    let dictionary = vec![file.looked_up(&[0], [1, 0]), file.numbers(&[0, 1, 2])];
    let columns = vec![file.numbers(&[7, 8, 7]), LayoutPlan::new(DICT, 3, dictionary)];
    assert!(file.open_columns(columns).unwrap_err().to_string().ends_with("no chunk of a column"));

    let mut file = Builder::default();
    let columns = vec![file.numbers(&[7, 8, 9]), file.looked_up(&[0], [1, 0])];
    let faults = file.open_columns(columns).unwrap().verify().unwrap().faults;
    assert!(faults[0].error.to_string().starts_with(r#"column "1": rows 0..3"#));
}

/// Twelve rows in three chunks, from a dictionary in the pages `[10, 20]`, `[30, null]` and `[50]`.
/// The pages are the file's first segments.
fn paged_dictionary() -> (Builder, DType, LayoutPlan, Vec<Option<u8>>) {
    let (mut file, dtype) = (Builder::default(), DType::Primitive(PType::U8, Nullable));
    let values = [Some(10), Some(20), Some(30), None, Some(50)];
    let codes =
        [0, 1, 9, 0, 2, 3, 1, 2, 4, 9, 0, 4].map(|code| Some(code).filter(|&code| code < 9));
    let mut chunked = |all: &[Option<u8>], len| {
        let plain = |chunk| {
            let Scalar::List(scalars) = row(chunk) else { unreachable!() };
            Plain::from_scalars(&dtype, &scalars).unwrap()
        };
        LayoutPlan::chunked(all.chunks(len).map(|chunk| file.flat(plain(chunk))).collect())
    };
    let layout = LayoutPlan::new(DICT, 12, vec![chunked(&values, 2), chunked(&codes, 4)]);
    (file, dtype, layout, codes.iter().map(|code| values[usize::from((*code)?)]).collect())
}

#[test]
fn a_filter_on_codes_keeps_the_rows_that_one_on_values_would() {
    let (file, dtype, layout, values) = paged_dictionary();
    let file = file.open(&dtype, &layout).unwrap();
    let cases: [(_, fn(Option<u8>) -> bool); 6] = [
        ("value in (10, 50)", |value| matches!(value, Some(10 | 50))),
        ("value <> 20", |value| value.is_some_and(|value| value != 20)),
        ("value = 40", |_| false),
        ("value is null", |value| value.is_none()),
        ("value is not null", |value| value.is_some()),
        ("value > 20 or value is null", |value| value.is_none_or(|value| value > 20)),
    ];
    for (predicate, passes) in cases {
        let wanted = values.iter().filter(|value| passes(**value)).map(|value| row(&[*value]));
        let found = rows(file.scan().with_predicate(predicate.parse().unwrap())).unwrap();
        assert_eq!(found, Vec::from_iter(wanted), "{predicate}");
    }
}

#[test]
fn a_look_up_needs_only_the_pages_of_its_values() {
    let (mut file, dtype, layout, values) = paged_dictionary();
    let last_page = file.footer.segments[2].range();
    file.bytes[last_page.start as usize..last_page.end as usize].fill(0xff);
    let file = file.open(&dtype, &layout).unwrap();
    for indices in [&[0, 2, 4, 5, 7, 9, 10][..], &[9], &[10, 5, 1, 1]] {
        let wanted = indices.iter().map(|&index| row(&[values[index as usize]]));
        assert_eq!(
            rows(file.scan().with_indices(indices.to_vec())).unwrap(),
            Vec::from_iter(wanted)
        );
    }
    let error = rows(file.scan().with_indices([8])).unwrap_err().to_string();
    assert!(error.starts_with(r#"column "value": the dictionary of rows 0..12"#), "{error}");
}

#[test]
fn an_index_that_loses_a_row_is_a_fault() {
    let faults = |indexed: &[u8]| {
        let mut file = Builder::default();
        let mut builder = IndexBuilder::new(&PType::U8.into(), 2).unwrap();
        builder.push(&Plain::primitive(indexed.to_vec())).unwrap();
        let (index, pages) = builder.finish().unwrap();
        let data = file.numbers(&[7, 8, 9]);
        let layout = data.indexed(index, pages.map(|page| file.flat(page.unwrap())).collect());
        file.open(&PType::U8.into(), &layout).unwrap().verify().unwrap().faults
    };
    assert!(faults(&[8, 7, 9]).is_empty());
    assert_eq!(
        faults(&[7, 9, 8])[0].error.to_string(),
        r#"column "value": the index of rows 0..3: it does not lead to every row"#
    );
}
