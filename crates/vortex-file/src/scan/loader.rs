//! Turns the segments that were supplied for a row group into arrays.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use vortex_array_core::arrays::Struct;
use vortex_array_core::{Array, Error, Plain, Result, Slots, bail, ensure};
use vortex_encodings::Dict;

use super::indexes::address;
use super::memoized::Memoized;
use super::walk::{Part, Zones};
use crate::format::layout::{Kind, Layout, Predicted, overlapping};
use crate::open_file::{OpenFile, length};
use crate::parts::{dictionary_parts, field_of, into_fields};
use crate::predicate::Condition;
use crate::segment::Segment;

/// All that a row group may need. It reuses what the previous group holds, so a segment is asked for
/// and parsed once, and is freed with the last group that needs it.
pub(super) struct Loader {
    file: Arc<OpenFile>,
    /// By their index, which is their order in the file.
    segments: BTreeMap<usize, Arc<Segment>>,
    /// The size of those that the previous group does not hold.
    own_bytes: u64,
    /// Dictionaries, their pages, predicted chunks and their sources, by the key of their layout.
    derived: HashMap<usize, Arc<Derived>>,
    /// The group's rows of structs that are stored whole, likewise.
    fields: HashMap<usize, OnceLock<Result<Array>>>,
    /// The size of the decoded dictionaries that the scan holds.
    dictionary_bytes: Arc<AtomicUsize>,
    /// The size of the predicted chunks that this group has restored, and of their sources.
    restored_bytes: AtomicUsize,
}

/// An array that is made of others, the first time that it is needed.
#[derive(Default)]
struct Derived {
    array: OnceLock<Result<Array>>,
    charge: OnceLock<Charge>,
    /// For a page of a dictionary, whether values have been taken from it.
    was_used: AtomicBool,
    /// For a dictionary, which values pass each condition, by the condition's address.
    passing: Mutex<HashMap<usize, Result<Option<Array>>>>,
}

/// Bytes that count toward a total for as long as this lives.
struct Charge(Arc<AtomicUsize>, usize);

impl Charge {
    fn new(total: &Arc<AtomicUsize>, bytes: usize) -> Self {
        total.fetch_add(bytes, Ordering::Relaxed);
        Self(total.clone(), bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl Loader {
    /// A loader that holds nothing yet.
    pub(super) fn new(file: &Arc<OpenFile>, previous: Option<&Self>) -> Self {
        Self {
            file: file.clone(),
            segments: BTreeMap::new(),
            own_bytes: 0,
            derived: HashMap::default(),
            fields: HashMap::default(),
            dictionary_bytes: previous.map(|it| it.dictionary_bytes.clone()).unwrap_or_default(),
            restored_bytes: 0.into(),
        }
    }

    /// Makes room for a part, or takes it over from the previous loader or the file's cache.
    pub(super) fn hold(&mut self, part: Part<'_>, previous: Option<&Self>) {
        match part {
            Part::Segment(index) => {
                let held = || previous?.segments.get(&index).cloned();
                let new = || {
                    self.own_bytes += u64::from(self.file.footer.segments[index].length);
                    self.file.segment(index)
                };
                self.segments.entry(index).or_insert_with(|| held().unwrap_or_else(new));
            }
            Part::Shared(layout) => {
                let held = || previous?.derived.get(&layout.key).cloned();
                let new = || {
                    let array = self.file.cache.array(layout.key).map(|array| Ok(array).into());
                    Arc::new(Derived { array: array.unwrap_or_default(), ..Derived::default() })
                };
                self.derived.entry(layout.key).or_insert_with(|| held().unwrap_or_else(new));
            }
            Part::Rows(layout) => drop(self.fields.entry(layout.key).or_default()),
        }
    }

    /// The bytes of the file that it holds and the previous loader does not.
    pub(super) fn own_bytes(&self) -> u64 {
        self.own_bytes
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.segments.values()
    }

    pub(super) fn segment(&self, index: usize) -> &Arc<Segment> {
        &self.segments[&index]
    }

    /// Leaves all that was loaded without an error in the file's cache.
    pub(super) fn cache(&self) {
        let cache = &self.file.cache;
        self.segments().for_each(|segment| cache.keep_segment(segment));
        // An array may share the memory of its segments, which is counted only if it is their own.
        if !self.derived.is_empty() && self.segments().all(|segment| !segment.pins_more()) {
            for (&key, derived) in &self.derived {
                derived.array.get().into_iter().flatten().for_each(|it| cache.keep_array(key, it));
            }
        }
    }

    /// Gives a reply to each segment that lies within it.
    pub(super) fn supply(&self, offset: u64, reply: &Bytes) {
        let first = self.file.footer.segments.partition_point(|span| span.offset < offset);
        let end = offset.saturating_add(reply.len() as u64);
        let within = self.segments.range(first..).map(|(_, segment)| segment);
        within.take_while(|it| it.range.end <= end).for_each(|it| it.supply(offset, reply));
    }

    /// All the rows of the group in a column, as compressed as they are stored.
    pub(super) fn column(&self, column: usize, rows: Range<u64>) -> Result<Array> {
        self.read(&self.file.layouts.root, rows, self.file.field_of(column))
    }

    pub(super) fn rows(&self, layout: &Layout, rows: Range<u64>) -> Result<Array> {
        self.read(layout, rows, None)
    }

    pub(super) fn whole(&self, layout: &Layout) -> Result<Array> {
        self.rows(layout, 0..layout.rows)
    }

    /// Some rows of a zone table.
    pub(super) fn zones(&self, zones: &Zones<'_>) -> Result<Plain> {
        let found = self.read(zones.table, zones.zones.clone(), None)?.decode();
        found.map_err(self.at(zones.table))
    }

    /// Some rows of a layout, or of one field of its struct.
    fn read(&self, layout: &Layout, rows: Range<u64>, field: Option<usize>) -> Result<Array> {
        let here = &self.at(layout);
        let child = |child: &Arc<Layout>| self.read(child, rows.clone(), None);
        let array = match (&layout.kind, field) {
            (Kind::Zoned { data, .. }, _) => return self.read(data, rows, field),
            (Kind::Chunked(chunks), _) => {
                let parts =
                    overlapping(chunks, rows).map(|(chunk, rows)| self.read(chunk, rows, field));
                return self.join(layout, parts.collect::<Result<_>>()?);
            }
            (Kind::Struct { validity, fields }, _) => {
                let slots = Slots::new().with_validity(validity.as_ref().map(child).transpose()?);
                if let Some(field) = field {
                    return field_of(&layout.dtype, &slots, child(&fields[field])?).map_err(here);
                }
                let fields = fields.iter().map(child).collect::<Result<Vec<_>>>()?;
                let (len, slots) = (rows.end - rows.start, slots.with_all(Struct::FIELD, fields));
                Array::new::<Struct>(layout.dtype.clone(), length(len), (), slots)
            }
            (_, Some(field)) => {
                let take_apart = || into_fields(self.read(layout, rows, None)?).map_err(here);
                let whole = self.fields[&layout.key].get_or_init(take_apart).clone()?;
                let child =
                    whole.slots().all(Struct::FIELD).nth(field).expect("a slot for each field");
                field_of(&layout.dtype, whole.slots(), child.clone())
            }
            (Kind::Flat { .. }, None) => self
                .chunk(layout)
                .and_then(|array| slice(&array, length(rows.start)..length(rows.end))),
            (Kind::Dict { values, codes }, None) => {
                Dict::array(child(codes)?, self.decoded(values)?)
            }
            (Kind::Predicted(predicted), None) => {
                let restore = || self.restore(layout, predicted);
                let whole = self.derived[&layout.key].array.get_or_init(restore).clone();
                whole.and_then(|array| slice(&array, length(rows.start)..length(rows.end)))
            }
            (Kind::Unknown(id), None) => {
                Err(Error::unsupported(format_args!("unknown layout {id:?}")))
            }
        };
        array.map_err(here)
    }

    /// A dictionary or one of its pages, decoded once for the scan. All that are in use together are
    /// held to the limit on decoded bytes.
    fn decoded(&self, values: &Layout) -> Result<Array> {
        let derived = &self.derived[&values.key];
        let decode = |stored: Array| {
            self.file.check_decoded(self.dictionary_bytes.load(Ordering::Relaxed))?;
            let values = stored.decode()?.into_array()?;
            derived.charge.get_or_init(|| Charge::new(&self.dictionary_bytes, values.nbytes()));
            Ok(values)
        };
        let load = || decode(self.whole(values)?).map_err(self.at(values));
        derived.array.get_or_init(load).clone()
    }

    /// Some values of a page of a dictionary. In some encodings a few cost as much as all, so a page
    /// that is used again is decoded and kept.
    pub(super) fn take_values(&self, page: &Layout, positions: &[usize]) -> Result<Plain> {
        let derived = &self.derived[&page.key];
        let is_kept =
            derived.was_used.swap(true, Ordering::Relaxed) || derived.array.get().is_some();
        let values = if is_kept { self.decoded(page) } else { self.whole(page) }?;
        values.take(positions).map_err(self.at(page))
    }

    /// Names the column and the rows of a layout in front of an error.
    pub(super) fn at(&self, layout: &Layout) -> impl Fn(Error) -> Error {
        |error| self.file.locate(error, &layout.place)
    }

    /// What `test` gives for a dictionary and a condition, the first time in the scan.
    pub(super) fn passing_values(
        &self,
        values: &Layout,
        condition: &Condition,
        test: impl FnOnce() -> Result<Option<Array>>,
    ) -> Result<Option<Array>> {
        let mut passing = self.derived[&values.key].passing.lock();
        passing.entry(address(condition)).or_insert_with(test).clone()
    }

    /// All predicted chunks of a row group together are held to the limit on decoded bytes.
    fn restore(&self, layout: &Layout, predicted: &Predicted) -> Result<Array> {
        let sources = predicted.sources().iter().map(|it| self.whole(it));
        let sources = sources.collect::<Result<Vec<_>>>();
        let sources = sources.map_err(|error| error.context("a source of its prediction"))?;
        let children = predicted.children.iter().map(|child| self.stored(child));
        let children = children.collect::<Result<Vec<_>>>()?;
        self.file.check_decoded(self.restored_bytes.load(Ordering::Relaxed))?;
        let array = predicted.relation.restore(&layout.dtype, &children, &sources)?;
        let (found, wanted) = (array.len() as u64, layout.rows);
        ensure!(found == wanted, "the prediction gave {found} of {wanted} rows");
        self.restored_bytes.fetch_add(array.nbytes(), Ordering::Relaxed);
        Ok(array)
    }

    /// The array of a flat layout, decoded only once if other columns are predicted from it.
    fn chunk(&self, layout: &Layout) -> Result<Array> {
        let is_shared = layout.place.holds_rows() && layout.dtype.is_number();
        let Some(derived) = self.derived.get(&layout.key).filter(|_| is_shared) else {
            return self.stored(layout);
        };
        let memoize = || {
            let array = Memoized::array(self.stored(layout)?)?;
            let before = self.restored_bytes.fetch_add(array.nbytes(), Ordering::Relaxed);
            self.file.check_decoded(before).map(|()| array)
        };
        derived.array.get_or_init(memoize).clone()
    }

    /// The whole array of a flat layout.
    fn stored(&self, layout: &Layout) -> Result<Array> {
        let Kind::Flat { segment } = layout.kind else { bail!("a layout is not flat") };
        let parse = |bytes: &Bytes| self.file.array(&self.file.tree(segment, bytes)?, layout);
        self.segments[&segment].array(parse)
    }

    /// Row groups never cross chunks, so only what is read whole comes in several parts.
    fn join(&self, layout: &Layout, parts: Vec<Array>) -> Result<Array> {
        if let [only] = &parts[..] {
            return Ok(only.clone());
        }
        let mut bytes = 0;
        let parts = parts.iter().map(|part| {
            let part = part.decode()?;
            bytes += part.nbytes();
            self.file.check_decoded(bytes).map(|()| part)
        });
        let joined = parts
            .collect::<Result<Vec<_>>>()
            .and_then(|parts| Plain::concat(&layout.dtype, &parts));
        joined.and_then(Plain::into_array).map_err(self.at(layout))
    }
}

/// Some rows of an array. Those of a dictionary are a dictionary still, for whoever wants its codes.
pub(super) fn slice(array: &Array, rows: Range<usize>) -> Result<Array> {
    match dictionary_parts(array) {
        Some((codes, values)) if rows.len() < array.len() => {
            Dict::array(codes.slice(rows)?, values.clone())
        }
        _ => array.slice(rows),
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::Nullability::{NonNullable, Nullable};
    use vortex_array_core::{DType, ErrorKind, Field, PType, Plain, Scalar};
    use vortex_encodings::Constant;

    use crate::Predicate;
    use crate::format::layout_ids::{DICT, STRUCT};
    use crate::format::layout_plan::LayoutPlan;
    use crate::format::schema;
    use crate::testing::*;

    #[test]
    fn layouts_nest_freely() {
        let mut file = Builder::default();
        let a =
            LayoutPlan::chunked(vec![file.numbers(&[1]), file.numbers(&[]), file.numbers(&[2, 3])]);
        let values = LayoutPlan::chunked(vec![file.numbers(&[10]), file.numbers(&[20])]);
        let codes = LayoutPlan::chunked(vec![file.numbers(&[1, 0]), file.numbers(&[1])]);
        let columns = LayoutPlan::table(3, vec![a, LayoutPlan::new(DICT, 3, vec![values, codes])]);
        let whole_rows =
            file.flat(Plain::from_scalars(&pair(), &[row(&[Some(4), Some(20)])]).unwrap());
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
            let children =
                validity.into_iter().chain([file.numbers(&[1, 2]), file.numbers(&[3, 4])]);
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
}
