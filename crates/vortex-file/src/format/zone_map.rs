//! Tables of statistics with a row for each zone, in the `vortex.stats` and `vortex.zoned` forms.

use prost::Message;
use vortex_array_core::Nullability::{NonNullable, Nullable};
use vortex_array_core::{DType, DecimalType, Field, PType, Plain, Result, Scalar};

use super::layout_ids::{STATS, ZONED};
use super::schema::table_dtype;
use crate::stats::{BOUND_BYTES, Stats, is_float, is_ordered, is_string};

/// A column of a zone table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cell {
    Max,
    /// A struct of a bound and of whether none was found.
    BoundedMax,
    Min,
    BoundedMin,
    Nulls,
    Nans,
    /// Whether the bound before it may be cut short.
    Truncated,
    // The rest occur only in the files of others, and prune nothing.
    Flag,
    Sum,
    Size,
}

const AGGREGATES: [(Cell, &str); 7] = [
    (Cell::Max, "vortex.max"),
    (Cell::BoundedMax, "vortex.bounded_max"),
    (Cell::Min, "vortex.min"),
    (Cell::BoundedMin, "vortex.bounded_min"),
    (Cell::Nulls, "vortex.null_count"),
    (Cell::Nans, "vortex.nan_count"),
    (Cell::Sum, "vortex.sum"),
];

/// The cells that each bit of the metadata of `vortex.stats` stands for.
const STATS_BITS: [&[Cell]; 9] = [
    &[Cell::Flag],
    &[Cell::Flag],
    &[Cell::Flag],
    &[Cell::Max, Cell::Truncated],
    &[Cell::Min, Cell::Truncated],
    &[Cell::Sum],
    &[Cell::Nulls],
    &[Cell::Size],
    &[Cell::Nans],
];

const ZONED_VERSION: u8 = 1;
const SKIP_NANS: &[u8] = &[0x08, 0x01];

#[derive(Clone, PartialEq, Message)]
struct ZonedMetadata {
    #[prost(uint32, tag = "1")]
    zone_rows: u32,
    #[prost(message, repeated, tag = "2")]
    aggregates: Vec<Aggregate>,
}

#[derive(Clone, PartialEq, Message)]
struct Aggregate {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(bytes, tag = "2")]
    options: Vec<u8>,
}

/// The shape of the zone table of a column.
#[derive(Debug)]
pub(crate) struct ZoneMap {
    pub(crate) layout_id: &'static str,
    pub(crate) zone_rows: u32,
    /// The dtype of the table.
    pub(crate) dtype: DType,
    cells: Vec<Cell>,
}

impl ZoneMap {
    /// `None` if the table's dtype cannot be told.
    fn new(layout_id: &'static str, zone_rows: u32, cells: Vec<Cell>, of: &DType) -> Option<Self> {
        let fields = cells.iter().map(|cell| Some(Field::new("", cell.dtype(of)?)));
        let dtype = table_dtype(fields.collect::<Option<Vec<_>>>()?);
        Some(Self { layout_id, zone_rows, dtype, cells })
    }

    /// The zone map to write for a column, under either layout ID.
    pub(crate) fn for_column(layout_id: &'static str, zone_rows: u32, of: &DType) -> Option<Self> {
        let mut cells = match layout_id {
            _ if !is_ordered(of) => vec![],
            STATS => vec![Cell::Max, Cell::Truncated, Cell::Min, Cell::Truncated],
            _ if is_string(of) => vec![Cell::BoundedMax, Cell::BoundedMin],
            _ => vec![Cell::Max, Cell::Min],
        };
        cells.push(Cell::Nulls);
        cells.extend(is_float(of).then_some(Cell::Nans));
        Self::new(layout_id, zone_rows, cells, of)
    }

    /// The zone map of a `vortex.stats` layout, unless it has something that is not known here.
    pub(crate) fn from_stats(metadata: &[u8], of: &DType) -> Option<Self> {
        let (zone_rows, bits) = metadata.split_first_chunk()?;
        let set = (0..8 * bits.len()).filter(|bit| bits[bit / 8] >> (bit % 8) & 1 == 1);
        let cells: Vec<_> = set.map(|bit| STATS_BITS.get(bit).copied()).collect::<Option<_>>()?;
        Self::new(STATS, u32::from_le_bytes(*zone_rows), cells.concat(), of)
    }

    /// The same for a `vortex.zoned` layout.
    pub(crate) fn from_zoned(metadata: &[u8], of: &DType) -> Option<Self> {
        let metadata = ZonedMetadata::decode(metadata.strip_prefix(&[ZONED_VERSION])?).ok()?;
        let cells = metadata.aggregates.iter().map(|aggregate| {
            AGGREGATES.iter().find(|(_, id)| *id == aggregate.id).map(|(cell, _)| *cell)
        });
        Self::new(ZONED, metadata.zone_rows, cells.collect::<Option<_>>()?, of)
    }

    pub(crate) fn metadata(&self) -> Vec<u8> {
        if self.layout_id == STATS {
            let set = (0..STATS_BITS.len()).filter(|&bit| self.cells.contains(&STATS_BITS[bit][0]));
            let bits: u16 = set.map(|bit| 1 << bit).sum();
            return [&self.zone_rows.to_le_bytes()[..], &bits.to_le_bytes()].concat();
        }
        let aggregates = self.cells.iter().filter_map(|cell| {
            let id = AGGREGATES.iter().find(|(known, _)| known == cell)?.1.to_owned();
            let options = match cell {
                Cell::Max | Cell::Min => SKIP_NANS.to_vec(),
                Cell::BoundedMax | Cell::BoundedMin => (BOUND_BYTES as u64).to_le_bytes().to_vec(),
                _ => Vec::new(),
            };
            Some(Aggregate { id, options })
        });
        let metadata =
            ZonedMetadata { zone_rows: self.zone_rows, aggregates: aggregates.collect() };
        [vec![ZONED_VERSION], metadata.encode_to_vec()].concat()
    }

    /// The table of these zones.
    pub(crate) fn table(&self, zones: &[Stats]) -> Result<Plain> {
        let row = |zone| Scalar::List(self.cells.iter().map(|cell| cell.value(zone)).collect());
        Plain::from_scalars(&self.dtype, &zones.iter().map(row).collect::<Vec<_>>())
    }

    /// What a row of the table says.
    pub(crate) fn zone(&self, row: Scalar) -> Stats {
        let mut stats = Stats::default();
        let Scalar::List(values) = row else { return stats };
        for (cell, value) in self.cells.iter().zip(values) {
            match (cell, value) {
                (Cell::Max, max) => stats.max = Some(max),
                (Cell::BoundedMax, Scalar::List(pair)) if pair[1] == Scalar::Bool(false) => {
                    stats.max = pair.into_iter().next();
                }
                (Cell::Min | Cell::BoundedMin, min) => stats.min = Some(min),
                (Cell::Nulls, Scalar::Int(count)) => stats.nulls = Some(count.as_u64()),
                (Cell::Nans, Scalar::Int(count)) => stats.nans = Some(count.as_u64()),
                _ => {}
            }
        }
        stats
    }
}

impl Cell {
    fn dtype(self, of: &DType) -> Option<DType> {
        let bound = is_ordered(of).then(|| of.with_nullability(Nullable));
        let count = DType::Primitive(PType::U64, Nullable);
        match self {
            Self::Max | Self::Min | Self::BoundedMin => bound,
            Self::BoundedMax => {
                let fields = [Field::new("", bound?), Field::new("", DType::Bool(NonNullable))];
                Some(DType::Struct(fields.into(), Nullable))
            }
            Self::Nulls | Self::Size => Some(count),
            Self::Nans => is_float(of).then_some(count),
            Self::Truncated => Some(DType::Bool(NonNullable)),
            Self::Flag => Some(DType::Bool(Nullable)),
            Self::Sum => sum_dtype(of),
        }
    }

    fn value(self, zone: &Stats) -> Scalar {
        let count = |count: Option<u64>| count.map(|count| Scalar::Int(count.into()));
        let value = match self {
            Self::Max => zone.max.clone(),
            Self::Min | Self::BoundedMin => zone.min.clone(),
            // Strings always have a lower bound, unless every row is null.
            Self::BoundedMax => zone.min.is_some().then(|| {
                let unknown = Scalar::Bool(zone.max.is_none());
                Scalar::List(vec![zone.max.clone().unwrap_or(Scalar::Null), unknown])
            }),
            Self::Nulls => count(zone.nulls),
            Self::Nans => count(zone.nans),
            Self::Truncated => Some(Scalar::Bool(matches!(zone.min, Some(Scalar::Bytes(_))))),
            Self::Flag | Self::Sum | Self::Size => None,
        };
        value.unwrap_or(Scalar::Null)
    }
}

fn sum_dtype(of: &DType) -> Option<DType> {
    let ptype = match of.storage() {
        DType::Decimal(decimal, _) => {
            let wider = DecimalType::new((decimal.precision() + 10).min(76), decimal.scale());
            return Some(DType::Decimal(wider.ok()?, Nullable));
        }
        DType::Primitive(ptype, _) if ptype.is_float() => PType::F64,
        DType::Primitive(ptype, _) if ptype.is_signed() => PType::I64,
        DType::Primitive(..) | DType::Bool(_) => PType::U64,
        _ => return None,
    };
    Some(DType::Primitive(ptype, Nullable))
}
