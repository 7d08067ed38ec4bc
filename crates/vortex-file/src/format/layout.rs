//! The tree that maps rows and columns to segments, as a reader finds it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use prost::Message;
use vortex_array_core::edition::{Member, form};
use vortex_array_core::{DType, Error, Field, Limits, Nullability, PType, Result, bail, ensure};
use vortex_predicted::Relation;

use super::file_generated::{LayoutNode, SharedDictMetadata};
use super::footer::Footer;
use super::layout_ids::{
    CHUNKED, DICT, FLAT, INDEXED, PREDICTED, PREDICTED_V2, SHARED_DICT, STATS, STRUCT, ZONED,
};
use super::zone_map::ZoneMap;
use super::{too_deep, verified};
use crate::index::Index;
use crate::requirement::Needs;

/// What the array in a segment is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Rows of a column, of one of its fields, or of their validity.
    Data,
    /// Rows as positions in a dictionary.
    Codes,
    /// The values of a dictionary that several chunks may share.
    Dictionary,
    /// The statistics of zones of rows.
    ZoneMap,
    /// What a predicted chunk stores of its own: the residual, or a table to look values up in.
    Residual,
    /// A page of the index of a column.
    Index,
}

/// What part of the table a layout serves.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// `None` if it serves all columns.
    pub(crate) column: Option<usize>,
    pub(crate) rows: Range<u64>,
    pub(crate) role: Role,
}

impl Place {
    fn with_role(&self, role: Role) -> Self {
        Self { role: if self.holds_rows() { role } else { self.role }, ..self.clone() }
    }

    /// Whether the layout's rows are the table's. Otherwise all of it serves each of them.
    pub(crate) fn holds_rows(&self) -> bool {
        matches!(self.role, Role::Data | Role::Codes)
    }

    fn narrowed(&self, rows: Range<u64>) -> Self {
        if !self.holds_rows() {
            return self.clone();
        }
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// A number that no other layout of the file has.
    pub(crate) key: usize,
    pub(crate) dtype: DType,
    pub(crate) rows: u64,
    pub(crate) place: Place,
    pub(crate) kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Flat {
        segment: usize,
    },
    /// Each chunk, none of them empty, with its first row.
    Chunked(Vec<(u64, Arc<Layout>)>),
    Struct {
        validity: Option<Arc<Layout>>,
        fields: Vec<Arc<Layout>>,
    },
    Dict {
        values: Arc<Layout>,
        codes: Arc<Layout>,
    },
    Zoned {
        data: Arc<Layout>,
        map: ZoneMap,
        table: Arc<Layout>,
    },
    Predicted(Box<Predicted>),
    /// An ID that is an error only once its rows are read.
    Unknown(Arc<str>),
}

/// A chunk of a column that follows from the same rows of other columns.
#[derive(Debug)]
pub(crate) struct Predicted {
    pub(crate) relation: Relation,
    /// Whether a column under a dictionary layout takes part as its codes. Otherwise it may not.
    pub(super) uses_codes: bool,
    /// Flat layouts, each with its own number of rows.
    pub(crate) children: Vec<Arc<Layout>>,
    /// The chunks of those columns, and the length of the longest chain of predictions that ends
    /// here. They are set once all layouts are parsed, and only where no cycle can be reached.
    pub(super) links: OnceLock<(Vec<Arc<Layout>>, usize)>,
}

impl Predicted {
    /// The chunk of each column that the relation names, which is flat or predicted.
    pub(crate) fn sources(&self) -> &[Arc<Layout>] {
        self.links.get().map_or(&[], |(sources, _)| sources)
    }
}

/// The index of a column.
pub(crate) struct IndexLayout {
    pub(crate) index: Index,
    /// Flat layouts.
    pub(crate) pages: Vec<Arc<Layout>>,
}

/// The layouts of a file.
pub(crate) struct Layouts {
    pub(crate) root: Arc<Layout>,
    /// The flat layout of each segment that has one.
    pub(crate) by_segment: Vec<Option<Arc<Layout>>>,
    /// The predicted chunks, by column and then by row.
    pub(crate) predicted: Vec<Arc<Layout>>,
    /// By their columns.
    pub(crate) indexes: BTreeMap<usize, IndexLayout>,
    /// Whether some layout can fail although each segment decodes.
    pub(crate) has_indirection: bool,
    pub(crate) needs: Needs,
}

impl Layouts {
    pub(crate) fn decode(
        bytes: &[u8],
        dtype: &DType,
        footer: &Footer,
        limits: &Limits,
    ) -> Result<Self> {
        let node = verified::<LayoutNode>(bytes, "layout", limits)?;
        let by_segment = vec![None; footer.segments.len()];
        let needs = Needs::default();
        let mut parser = Parser {
            footer,
            limits,
            by_segment,
            predicted: Vec::new(),
            indexes: BTreeMap::new(),
            file_rows: node.rows(),
            dictionaries: Vec::new(),
            needs,
            has_indirection: false,
            count: 0,
            depth: 0,
        };
        let column = (!matches!(dtype, DType::Struct(..))).then_some(0);
        let place = Place { column, rows: 0..node.rows(), role: Role::Data };
        let root = parser.parse(node, dtype, place).map_err(|error| error.context("layout"))?;
        let Parser { by_segment, predicted, indexes, has_indirection, needs, .. } = parser;
        Ok(Self { root, by_segment, predicted, indexes, has_indirection, needs })
    }
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct DictMetadata {
    #[prost(uint32, tag = "1")]
    pub(super) codes_ptype: u32,
    #[prost(bool, optional, tag = "2")]
    pub(super) codes_are_nullable: Option<bool>,
}

struct Parser<'a> {
    footer: &'a Footer,
    limits: &'a Limits,
    by_segment: Vec<Option<Arc<Layout>>>,
    predicted: Vec<Arc<Layout>>,
    indexes: BTreeMap<usize, IndexLayout>,
    file_rows: u64,
    /// The values of each dict layout so far, and the dtype of its codes.
    dictionaries: Vec<(Arc<Layout>, DType)>,
    needs: Needs,
    has_indirection: bool,
    count: usize,
    depth: usize,
}

impl Parser<'_> {
    fn parse(&mut self, node: LayoutNode<'_>, dtype: &DType, place: Place) -> Result<Arc<Layout>> {
        if self.depth >= self.limits.max_nesting {
            return Err(too_deep("tree", self.limits));
        }
        self.depth += 1;
        let layout = self.parse_node(node, dtype, place);
        self.depth -= 1;
        layout
    }

    fn parse_node(
        &mut self,
        node: LayoutNode<'_>,
        dtype: &DType,
        place: Place,
    ) -> Result<Arc<Layout>> {
        let Some(id) = self.footer.layout_ids.get(usize::from(node.id())) else {
            bail!("ID {} is not listed", node.id());
        };
        self.needs.note(Member::Layout, id, place.column);
        self.needs.layout_count += 1;
        let kind = match &**id {
            FLAT => self.flat(node)?,
            CHUNKED => self.chunked(node, dtype, &place)?,
            STRUCT => self.fields(node, dtype, &place)?,
            DICT => self.dict(node, dtype, &place)?,
            INDEXED => return self.indexed(node, dtype, place),
            SHARED_DICT => self.shared_dict(node, dtype, &place)?,
            PREDICTED | PREDICTED_V2 => {
                self.predicted(node, dtype, &place, **id == *PREDICTED_V2)?
            }
            STATS | ZONED => {
                let [data, table] = two_children(node)?;
                let data = self.parse_rows(data, node.rows(), dtype, place.clone())?;
                let map = if **id == *STATS { ZoneMap::from_stats } else { ZoneMap::from_zoned };
                let Some(map) = map(metadata(node), dtype) else { return Ok(data) };
                let table = self.parse(table, &map.dtype, place.with_role(Role::ZoneMap))?;
                Kind::Zoned { data, map, table }
            }
            _ => Kind::Unknown(id.clone()),
        };
        self.has_indirection |=
            matches!(kind, Kind::Dict { .. } | Kind::Predicted(_) | Kind::Unknown(_));
        self.count += 1;
        let (key, dtype, rows) = (self.count, dtype.clone(), node.rows());
        let layout = Arc::new(Layout { key, dtype, rows, place, kind });
        match layout.kind {
            Kind::Flat { segment } => self.by_segment[segment] = Some(layout.clone()),
            Kind::Predicted(_) => self.predicted.push(layout.clone()),
            _ => {}
        }
        Ok(layout)
    }

    /// Parses a child that must have as many rows as its parent.
    fn parse_rows(
        &mut self,
        node: LayoutNode<'_>,
        rows: u64,
        dtype: &DType,
        place: Place,
    ) -> Result<Arc<Layout>> {
        ensure!(node.rows() == rows, "a child has {} rows, and its parent {rows}", node.rows());
        self.parse(node, dtype, place)
    }

    /// Each segment is handed out once, so that a small file cannot stand for many large ones.
    fn flat(&self, node: LayoutNode<'_>) -> Result<Kind> {
        let segments = node.segments().unwrap_or_default();
        ensure!(segments.len() == 1, "{FLAT} has {} segments", segments.len());
        let segment = segments.get(0) as usize;
        let unused = matches!(self.by_segment.get(segment), Some(None));
        ensure!(unused, "segment {segment} is missing or used twice");
        Ok(Kind::Flat { segment })
    }

    fn chunked(&mut self, node: LayoutNode<'_>, dtype: &DType, place: &Place) -> Result<Kind> {
        let (mut chunks, mut start) = (Vec::new(), 0);
        for child in children(node).into_iter().filter(|child| child.rows() > 0) {
            ensure!(child.rows() <= node.rows() - start, "chunks exceed {} rows", node.rows());
            let end = start + child.rows();
            chunks.push((start, self.parse(child, dtype, place.narrowed(start..end))?));
            start = end;
        }
        ensure!(start == node.rows(), "chunks have {start} of {} rows", node.rows());
        Ok(Kind::Chunked(chunks))
    }

    fn fields(&mut self, node: LayoutNode<'_>, dtype: &DType, place: &Place) -> Result<Kind> {
        let DType::Struct(fields, _) = dtype else { bail!("{STRUCT} cannot hold {dtype}") };
        let mut children = children(node);
        // Old releases wrote no validity, even for a nullable struct.
        let validity = if dtype.is_nullable() && children.len() > fields.len() {
            self.needs.note(Member::Form, form::STRUCT_LAYOUT_VALIDITY.as_str(), place.column);
            let bools = DType::Bool(Nullability::NonNullable);
            Some(self.parse_rows(children.remove(0), node.rows(), &bools, place.clone())?)
        } else {
            None
        };
        let (found, wanted) = (children.len(), fields.len());
        ensure!(found == wanted, "{STRUCT} has {found} children for {wanted} fields");
        let fields = children.into_iter().zip(fields.iter()).enumerate();
        let fields = fields.map(|(index, (child, Field { dtype, .. }))| {
            let column = place.column.or((place.role != Role::ZoneMap).then_some(index));
            self.parse_rows(child, node.rows(), dtype, Place { column, ..place.clone() })
        });
        Ok(Kind::Struct { validity, fields: fields.collect::<Result<_>>()? })
    }

    fn predicted(
        &mut self,
        node: LayoutNode<'_>,
        dtype: &DType,
        place: &Place,
        is_v2: bool,
    ) -> Result<Kind> {
        let relation = Relation::from_metadata(metadata(node))?;
        ensure!(is_v2 || !relation.stores_keys(), "{PREDICTED} cannot store keys");
        let (nodes, dtypes) = (children(node), relation.child_dtypes(dtype));
        let (found, wanted) = (nodes.len(), dtypes.len());
        ensure!(found == wanted, "{PREDICTED} has {found} children, not {wanted}");
        let children = nodes.into_iter().zip(dtypes).map(|(node, dtype)| {
            let child = self.parse(node, &dtype, place.with_role(Role::Residual))?;
            ensure!(matches!(child.kind, Kind::Flat { .. }), "a child of {PREDICTED} is not flat");
            Ok(child)
        });
        let (children, links) = (children.collect::<Result<_>>()?, OnceLock::new());
        Ok(Kind::Predicted(Predicted { relation, uses_codes: is_v2, children, links }.into()))
    }

    /// Notes the index, and returns the layout of the rows.
    fn indexed(
        &mut self,
        node: LayoutNode<'_>,
        dtype: &DType,
        place: Place,
    ) -> Result<Arc<Layout>> {
        let is_whole = place.role == Role::Data && place.rows == (0..self.file_rows);
        let Some(column) = place.column.filter(|_| is_whole) else {
            bail!("{INDEXED} is not over all rows of a column");
        };
        let children = children(node);
        let Some((data, pages)) = children.split_first() else { bail!("{INDEXED} has no child") };
        let index = Index::from_metadata(metadata(node), node.rows(), pages.len(), self.limits)?;
        let pages = pages.iter().map(|page| {
            let page = self.parse(*page, &PType::U64.into(), place.with_role(Role::Index))?;
            ensure!(matches!(page.kind, Kind::Flat { .. }), "a page of {INDEXED} is not flat");
            Ok(page)
        });
        let pages = pages.collect::<Result<_>>()?;
        self.indexes.insert(column, IndexLayout { index, pages });
        self.parse_rows(*data, node.rows(), dtype, place)
    }

    fn dict(&mut self, node: LayoutNode<'_>, dtype: &DType, place: &Place) -> Result<Kind> {
        let [values, codes] = two_children(node)?;
        let metadata = DictMetadata::decode(metadata(node)).map_err(Error::invalid)?;
        let nullable = metadata.codes_are_nullable.unwrap_or(dtype.is_nullable());
        let code = DType::Primitive(PType::from_wire(metadata.codes_ptype)?, nullable.into());
        let values = self.parse(values, dtype, place.with_role(Role::Dictionary))?;
        let codes = self.parse_rows(codes, node.rows(), &code, place.with_role(Role::Codes))?;
        self.dictionaries.push((values.clone(), code));
        Ok(Kind::Dict { values, codes })
    }

    fn shared_dict(&mut self, node: LayoutNode<'_>, dtype: &DType, place: &Place) -> Result<Kind> {
        // Values that shared others in turn could make a small tree stand for a huge one.
        ensure!(place.role == Role::Data, "{SHARED_DICT} holds no rows of a column");
        let [codes] = children(node)[..] else { bail!("{SHARED_DICT} has not one child") };
        let number =
            verified::<SharedDictMetadata>(metadata(node), SHARED_DICT, self.limits)?.dictionary();
        let found = self.dictionaries.get(number as usize).filter(|(it, _)| it.dtype == *dtype);
        let Some((values, code)) = found.cloned() else {
            bail!("{SHARED_DICT} follows no dictionary {number} of {dtype}");
        };
        let codes = self.parse_rows(codes, node.rows(), &code, place.with_role(Role::Codes))?;
        Ok(Kind::Dict { values, codes })
    }
}

fn metadata(node: LayoutNode<'_>) -> &[u8] {
    node.metadata().map_or(&[], |metadata| metadata.bytes())
}

fn children(node: LayoutNode<'_>) -> Vec<LayoutNode<'_>> {
    node.children().into_iter().flatten().collect()
}

fn two_children(node: LayoutNode<'_>) -> Result<[LayoutNode<'_>; 2]> {
    let wrong = |found: Vec<_>| Error::invalid(format_args!("{} children, not 2", found.len()));
    children(node).try_into().map_err(wrong)
}

/// The chunks that overlap some rows, each with the part of those rows that it holds.
pub(crate) fn overlapping(
    chunks: &[(u64, Arc<Layout>)],
    rows: Range<u64>,
) -> impl Iterator<Item = (&Layout, Range<u64>)> {
    let first = chunks.partition_point(|(start, chunk)| start + chunk.rows <= rows.start);
    let chunks = chunks[first..].iter().take_while(move |(start, _)| *start < rows.end);
    chunks.map(move |(start, chunk)| {
        (&**chunk, rows.start.saturating_sub(*start)..chunk.rows.min(rows.end - start))
    })
}

impl Layout {
    /// This layout and, if it is predicted, all that it is made from at any remove, each once.
    pub(crate) fn dependencies(&self) -> Vec<&Self> {
        let (mut found, mut seen, mut next) = (vec![self], HashSet::new(), 0);
        while let Some(&layout) = found.get(next) {
            if let Kind::Predicted(predicted) = &layout.kind {
                let parts = predicted.children.iter().chain(predicted.sources());
                found.extend(parts.map(|part| &**part).filter(|part| seen.insert(part.key)));
            }
            next += 1;
        }
        found
    }

    /// How many rows from `row` on, which must exist, lie in the same segments. With a `field`,
    /// only the segments of that field of the struct count.
    pub(crate) fn run_from(&self, row: u64, field: Option<usize>) -> u64 {
        let rest = self.rows - row;
        match &self.kind {
            Kind::Flat { .. } | Kind::Predicted(_) | Kind::Unknown(_) => rest,
            Kind::Chunked(chunks) => overlapping(chunks, row..self.rows)
                .next()
                .map_or(rest, |(chunk, rows)| chunk.run_from(rows.start, field)),
            Kind::Struct { validity, fields } => {
                let fields = field.map_or(&fields[..], |field| &fields[field..=field]);
                validity
                    .iter()
                    .chain(fields)
                    .fold(rest, |run, child| run.min(child.run_from(row, None)))
            }
            Kind::Dict { codes, .. } => codes.run_from(row, None),
            Kind::Zoned { data, .. } => data.run_from(row, field),
        }
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::ErrorKind;

    use super::*;
    use crate::format::layout_plan::LayoutPlan;
    use crate::testing::*;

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
}
