//! The synthetic tables and the queries of TPC-H, which the benchmark shares.

use std::sync::LazyLock;

use datafusion::arrow::array::RecordBatchReader;
use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::q_and_a::queries;
use tpchgen::text::TextPool;
use tpchgen_arrow::*;

/// The names of the tables.
pub(crate) const TABLES: [&str; 8] =
    ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"];

/// The specification's values for validation, but for queries 17 and 18, whose own find no rows at
/// a small scale.
const PARAMETERS: [&str; 22] = [
    "90",
    "15,BRASS,EUROPE",
    "BUILDING,1995-03-15",
    "1993-07-01",
    "ASIA,1994-01-01",
    "1994-01-01,0.06,24",
    "FRANCE,GERMANY",
    "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY,0.0001",
    "MAIL,SHIP,1994-01-01",
    "special,requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    "Brand#13,JUMBO PKG",
    "250",
    "Brand#12,Brand#23,Brand#34,1,10,20",
    "forest,1994-01-01,CANADA",
    "SAUDI ARABIA",
    "13,31,23,29,30,18,17",
];

/// The statements of a query, each ending in a semicolon.
pub(crate) fn query(number: usize) -> String {
    let template = queries::query(number as i32).expect("there are 22 queries");
    let text = template.replace("day (3)", "day").replace("revenue:s", "revenue");
    let values: Vec<_> = PARAMETERS[number - 1].split(',').collect();
    // From the last, so that `:1` does not match the start of `:10`.
    let values = values.iter().enumerate().rev();
    values.fold(text, |text, (index, value)| text.replace(&format!(":{}", index + 1), value))
}

/// The rows of a table.
pub(crate) fn table(name: &str, scale: f64) -> Box<dyn RecordBatchReader> {
    // Comments are cut from this text. The standard 300 MB of it are slow to make in a debug build.
    static TEXT: LazyLock<TextPool> =
        LazyLock::new(|| TextPool::new(4 << 20, Distributions::static_default()));
    let (words, text) = (Distributions::static_default(), &*TEXT);
    macro_rules! rows {
        ($arrow:ident, $generator:ident $(, $size:expr)*) => {
            Box::new($arrow::new($generator::new_with_distributions_and_text_pool($($size,)* words, text)))
        };
    }
    match name {
        "customer" => rows!(CustomerArrow, CustomerGenerator, scale, 1, 1),
        "lineitem" => rows!(LineItemArrow, LineItemGenerator, scale, 1, 1),
        "nation" => rows!(NationArrow, NationGenerator),
        "orders" => rows!(OrderArrow, OrderGenerator, scale, 1, 1),
        "part" => rows!(PartArrow, PartGenerator, scale, 1, 1),
        "partsupp" => {
            Box::new(PartSuppArrow::new(PartSuppGenerator::new_with_text_pool(scale, 1, 1, text)))
        }
        "region" => rows!(RegionArrow, RegionGenerator),
        "supplier" => rows!(SupplierArrow, SupplierGenerator, scale, 1, 1),
        _ => panic!("there is no table {name}"),
    }
}
