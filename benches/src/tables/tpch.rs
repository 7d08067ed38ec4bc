//! Two tables of TPC-H, in the Arrow types that `tpchgen` itself writes.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Date32Array, Decimal128Array, Int32Array, Int64Array, RecordBatch, StringViewArray,
};
use arrow_schema::DataType;
use itertools::Itertools;
use tpchgen::dates::TPCHDate;
use tpchgen::generators::{LineItemGenerator, OrderGenerator};

use super::{CHUNK_ROWS, Table};

/// The first rows of lineitem.
pub fn lineitem(rows: usize) -> Table {
    let items = LineItemGenerator::new(scale_factor(rows), 1, 1);
    table("lineitem", items.iter().take(rows), |items| {
        vec![
            ("l_orderkey", keys(items, |item| item.l_orderkey)),
            ("l_partkey", keys(items, |item| item.l_partkey)),
            ("l_suppkey", keys(items, |item| item.l_suppkey)),
            ("l_linenumber", integers(items, |item| item.l_linenumber)),
            ("l_quantity", cents(items, |item| item.l_quantity * 100)),
            ("l_extendedprice", cents(items, |item| item.l_extendedprice.0)),
            ("l_discount", cents(items, |item| item.l_discount.0)),
            ("l_tax", cents(items, |item| item.l_tax.0)),
            ("l_returnflag", text(items, |item| item.l_returnflag)),
            ("l_linestatus", text(items, |item| item.l_linestatus)),
            ("l_shipdate", dates(items, |item| item.l_shipdate)),
            ("l_commitdate", dates(items, |item| item.l_commitdate)),
            ("l_receiptdate", dates(items, |item| item.l_receiptdate)),
            ("l_shipinstruct", text(items, |item| item.l_shipinstruct)),
            ("l_shipmode", text(items, |item| item.l_shipmode)),
            ("l_comment", text(items, |item| item.l_comment)),
        ]
    })
}

/// About the orders to which so many rows of lineitem belong: a quarter as many.
pub fn orders(lineitem_rows: usize) -> Table {
    let orders = OrderGenerator::new(scale_factor(lineitem_rows), 1, 1);
    table("orders", orders.iter().take(lineitem_rows.div_ceil(4)), |orders| {
        vec![
            ("o_orderkey", keys(orders, |order| order.o_orderkey)),
            ("o_custkey", keys(orders, |order| order.o_custkey)),
            ("o_orderstatus", text(orders, |order| order.o_orderstatus)),
            ("o_totalprice", cents(orders, |order| order.o_totalprice.0)),
            ("o_orderdate", dates(orders, |order| order.o_orderdate)),
            ("o_orderpriority", text(orders, |order| order.o_orderpriority)),
            ("o_clerk", text(orders, |order| order.o_clerk)),
            ("o_shippriority", integers(orders, |order| order.o_shippriority)),
            ("o_comment", text(orders, |order| order.o_comment)),
        ]
    })
}

/// Scale factor 1 has a little over six million rows of lineitem.
fn scale_factor(lineitem_rows: usize) -> f64 {
    (lineitem_rows as f64 / 5e6).max(1.0)
}

fn table<R>(
    name: &str,
    rows: impl Iterator<Item = R>,
    columns: impl Fn(&[R]) -> Vec<(&'static str, ArrayRef)>,
) -> Table {
    let chunks = rows.chunks(CHUNK_ROWS);
    let batches = chunks.into_iter().map(|chunk| {
        RecordBatch::try_from_iter(columns(&chunk.collect_vec())).expect("columns of one length")
    });
    Table { name: name.to_owned(), batches: batches.collect() }
}

fn keys<R>(rows: &[R], get: impl Fn(&R) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(rows.iter().map(get)))
}

fn integers<R>(rows: &[R], get: impl Fn(&R) -> i32) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(rows.iter().map(get)))
}

fn cents<R>(rows: &[R], get: impl Fn(&R) -> i64) -> ArrayRef {
    let values = Decimal128Array::from_iter_values(rows.iter().map(|row| get(row).into()));
    Arc::new(values.with_data_type(DataType::Decimal128(15, 2)))
}

fn dates<R>(rows: &[R], get: impl Fn(&R) -> TPCHDate) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(rows.iter().map(|row| get(row).to_unix_epoch())))
}

fn text<R, T: Display>(rows: &[R], get: impl Fn(&R) -> T) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(rows.iter().map(|row| get(row).to_string())))
}
