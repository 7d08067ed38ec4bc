//! One column, compressed and queried through upstream's public API.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arrow_array::types::{ArrowPrimitiveType, Decimal256Type};
use arrow_array::{ArrayRef as ArrowArray, StringArray};
use arrow_schema::{DataType, Field};
use vortex_array::aggregate_fn::fns::sum::sum;
use vortex_array::arrays::{ConstantArray, PrimitiveArray};
use vortex_array::builtins::ArrayBuiltins;
use vortex_array::dtype::{DType, i256};
use vortex_array::expr::stats::Stat;
use vortex_array::scalar::{DecimalValue, Scalar};
use vortex_array::scalar_fn::fns::operators::Operator;
use vortex_array::serde::SerializeOptions;
use vortex_array::{ArrayContext, ArrayRef, Canonical, IntoArray, VortexSessionExecute};
use vortex_arrow::ArrowSessionExt;
use vortex_btrblocks::{BtrBlocksCompressor, BtrBlocksCompressorBuilder};
use vortex_session::VortexSession;

use crate::work::{Work, rows_to_take, time_each};

pub struct Column {
    session: VortexSession,
    compressor: BtrBlocksCompressor,
    field: Field,
    chunks: Vec<ArrowArray>,
    compressed: Vec<ArrayRef>,
    indices: Vec<ArrayRef>,
    median: Option<Scalar>,
    /// For each work, whether to decode a chunk before querying it.
    decode_first: [bool; Work::ALL.len()],
}

impl Column {
    pub fn load(field: Field, chunks: Vec<ArrowArray>, median: Option<&str>) -> Result<Self> {
        let session = session();
        let dtype = session.arrow().from_arrow_field(&field)?;
        let indices = |chunk: &ArrowArray| {
            let rows = rows_to_take(chunk.len()).into_iter().map(|row| row as u32);
            PrimitiveArray::from_iter(rows).into_array()
        };
        let mut column = Self {
            // Without editions, wide decimals are split into parts.
            compressor: BtrBlocksCompressorBuilder::from_session(&session)
                .disable_editions()
                .build(),
            median: median.map(|median| decimal(median, &dtype)).transpose()?,
            indices: chunks.iter().map(indices).collect(),
            compressed: Vec::new(),
            decode_first: Default::default(),
            session,
            field,
            chunks,
        };
        column.compressed = column.each(Self::compress)?;
        Ok(column)
    }

    pub fn size(&self) -> Result<usize> {
        let (ids, options) = (ArrayContext::empty(), SerializeOptions::default());
        self.compressed.iter().try_fold(0, |size, array| {
            let buffers = array.serialize(&ids, &self.session, &options)?;
            Ok(size + buffers.iter().map(|buffer| buffer.len()).sum::<usize>())
        })
    }

    /// The output for each chunk, by the route that [`time`](Self::time) takes from now on.
    pub fn answers(&mut self, work: Work) -> Result<Vec<ArrowArray>> {
        match work {
            Work::Compress | Work::Decode => self.each(Self::decode),
            Work::Filter => self.by_faster_route(work).each(Self::filter),
            Work::Take => self.by_faster_route(work).each(Self::take),
            Work::Sum => self.by_faster_route(work).each(|column, chunk| {
                let total = column.sum(chunk)?.as_decimal().decimal_value();
                let text = total.map(|total| total.as_i256().to_string());
                Ok(Arc::new(StringArray::from(vec![text])) as ArrowArray)
            }),
        }
    }

    pub fn time(&self, work: Work) -> Result<Duration> {
        // A sum is remembered as a statistic, and a second pass would only look it up.
        for array in self.compressed.iter().flat_map(ArrayRef::depth_first_traversal) {
            array.statistics().clear(Stat::Sum);
        }
        let chunks = self.chunks.len();
        match work {
            Work::Compress => time_each(chunks, |chunk| self.compress(chunk)),
            Work::Decode => time_each(chunks, |chunk| self.decode(chunk)),
            Work::Filter => time_each(chunks, |chunk| self.filter(chunk)),
            Work::Sum => time_each(chunks, |chunk| self.sum(chunk)),
            Work::Take => time_each(chunks, |chunk| self.take(chunk)),
        }
    }

    /// Tries a query on the compressed form and after decoding, and keeps the faster.
    fn by_faster_route(&mut self, work: Work) -> &Self {
        let [direct, decoded] = [false, true].map(|decode_first| {
            self.decode_first[work as usize] = decode_first;
            (0..3).filter_map(|_| self.time(work).ok()).min().unwrap_or(Duration::MAX)
        });
        self.decode_first[work as usize] = decoded < direct;
        self
    }

    fn each<T>(&self, job: impl Fn(&Self, usize) -> Result<T>) -> Result<Vec<T>> {
        (0..self.chunks.len()).map(|chunk| job(self, chunk)).collect()
    }

    fn compress(&self, chunk: usize) -> Result<ArrayRef> {
        let rows =
            self.session.arrow().from_arrow_array(self.chunks[chunk].clone(), &self.field)?;
        Ok(self.compressor.compress(&rows, &mut self.session.create_execution_ctx())?)
    }

    fn decode(&self, chunk: usize) -> Result<ArrowArray> {
        self.to_arrow(self.compressed[chunk].clone(), &self.field)
    }

    fn filter(&self, chunk: usize) -> Result<ArrowArray> {
        let rows = self.operand(Work::Filter, chunk)?;
        let median = ConstantArray::new(self.median.clone().context("no median")?, rows.len());
        let below = rows.binary(median.into_array(), Operator::Lt)?;
        self.to_arrow(below, &Field::new("", DataType::Boolean, self.field.is_nullable()))
    }

    fn sum(&self, chunk: usize) -> Result<Scalar> {
        Ok(sum(&self.operand(Work::Sum, chunk)?, &mut self.session.create_execution_ctx())?)
    }

    fn take(&self, chunk: usize) -> Result<ArrowArray> {
        let taken = self.operand(Work::Take, chunk)?.take(self.indices[chunk].clone())?;
        self.to_arrow(taken, &self.field)
    }

    fn operand(&self, work: Work, chunk: usize) -> Result<ArrayRef> {
        let array = self.compressed[chunk].clone();
        if !self.decode_first[work as usize] {
            return Ok(array);
        }
        Ok(array.execute::<Canonical>(&mut self.session.create_execution_ctx())?.into_array())
    }

    fn to_arrow(&self, array: ArrayRef, field: &Field) -> Result<ArrowArray> {
        let context = &mut self.session.create_execution_ctx();
        Ok(self.session.arrow().execute_arrow(array, Some(field), context)?)
    }
}

/// A session with the compressor's encodings and their kernels.
fn session() -> VortexSession {
    let session = vortex_array::array_session();
    vortex_alp::initialize(&session);
    vortex_arrow::initialize(&session);
    vortex_datetime_parts::initialize(&session);
    vortex_decimal_byte_parts::initialize(&session);
    vortex_fastlanes::initialize(&session);
    vortex_fsst::initialize(&session);
    vortex_onpair::initialize(&session);
    vortex_runend::initialize(&session);
    vortex_sequence::initialize(&session);
    vortex_sparse::initialize(&session);
    vortex_zigzag::initialize(&session);
    session
}

/// An unscaled value as a scalar of the narrowest type, which spares upstream a widening.
fn decimal(unscaled: &str, dtype: &DType) -> Result<Scalar> {
    let wide: <Decimal256Type as ArrowPrimitiveType>::Native = unscaled.parse()?;
    let value = (unscaled.parse().map(DecimalValue::I8))
        .or_else(|_| unscaled.parse().map(DecimalValue::I16))
        .or_else(|_| unscaled.parse().map(DecimalValue::I32))
        .or_else(|_| unscaled.parse().map(DecimalValue::I64))
        .or_else(|_| unscaled.parse().map(DecimalValue::I128))
        .unwrap_or(DecimalValue::I256(i256::from_le_bytes(wide.to_le_bytes())));
    let decimal = dtype.as_decimal_opt().context("the column holds no decimals")?;
    Ok(Scalar::decimal(value, *decimal, dtype.nullability()))
}
