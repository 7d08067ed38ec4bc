//! Builds files by hand, for tests of layouts that the writer does not emit.

use vortex_array_core::{Array, DType, Field, Limits, PType, Plain, Result, Scalar, edition};
use vortex_encodings::Constant;
use vortex_predicted::Relation;

use crate::format::footer::{Footer, Span};
use crate::format::layout_ids::DICT;
use crate::format::layout_plan::LayoutPlan;
use crate::format::tail::{self, Parts};
use crate::format::{dtype, schema};
use crate::{ReadOptions, Scan, VortexFile};

#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) bytes: Vec<u8>,
    pub(crate) footer: Footer,
    pub(crate) limits: Limits,
}

impl Builder {
    pub(crate) fn array(&mut self, array: &Array) -> LayoutPlan {
        let tree =
            vortex_btrblocks::session().serialize(array, &edition::CORE_2026_08_3.permitted());
        let message = tree.unwrap().to_message(&mut self.footer.array_ids).unwrap().to_bytes();
        let (offset, length) = (self.bytes.len() as u64, message.len() as u32);
        self.bytes.extend(message);
        self.footer.segments.push(Span { offset, length, alignment_exponent: 0 });
        LayoutPlan::flat(array.len(), self.footer.segments.len() as u32 - 1)
    }

    pub(crate) fn flat(&mut self, rows: Plain) -> LayoutPlan {
        self.array(&rows.into_array().unwrap())
    }

    pub(crate) fn numbers(&mut self, values: &[u8]) -> LayoutPlan {
        self.flat(Plain::primitive(values.to_vec()))
    }

    /// One row, from a dictionary of so many bytes.
    pub(crate) fn dictionary(&mut self, len: usize) -> LayoutPlan {
        let values = Constant::array(PType::U8.into(), Scalar::Int(7.into()), len).unwrap();
        LayoutPlan::new(DICT, 1, vec![self.array(&values), self.numbers(&[0])])
    }

    /// Three rows that are looked up by other columns, whose rows are alike but for the second.
    pub(crate) fn looked_up(&mut self, keys: &[u32], values: [u8; 2]) -> LayoutPlan {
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
    pub(crate) fn open_columns(self, columns: Vec<LayoutPlan>) -> Result<VortexFile> {
        let fields = (0..columns.len()).map(|at| Field::new(at.to_string(), PType::U8.into()));
        self.open(&schema::table_dtype(fields), &LayoutPlan::table(3, columns))
    }

    pub(crate) fn open(mut self, dtype: &DType, layout: &LayoutPlan) -> Result<VortexFile> {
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

pub(crate) fn pair() -> DType {
    schema::table_dtype(["a", "b"].map(|name| Field::new(name, PType::U8.into())))
}

pub(crate) fn row(values: &[Option<u8>]) -> Scalar {
    Scalar::List(values.iter().map(|v| v.map_or(Scalar::Null, |v| Scalar::Int(v.into()))).collect())
}

pub(crate) fn rows(scan: Scan) -> Result<Vec<Scalar>> {
    let batches = scan.arrays()?.map(|array| Ok(array?.decode()?.scalars().collect()));
    Ok(batches.collect::<Result<Vec<Vec<_>>>>()?.concat())
}
