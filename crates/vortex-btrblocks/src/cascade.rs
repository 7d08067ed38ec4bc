//! Picks a scheme for an array, and for each child in turn.

use std::cell::RefCell;

use itertools::Itertools;
use vortex_array_core::arrays::{Extension, Map, OFFSETS};
use vortex_array_core::{Array, ArrayId, DType, PType, Plain, Result, Validity, Values, ensure};
use vortex_encodings::{EncodeChild, ListView, Patches};

use crate::plan::Choices;
use crate::time_price::TimePrice;
use crate::{CascadingCompressor, Input, Scheme, SchemeId};

/// What one more array costs in a message, besides its data.
pub(crate) const NODE_BYTES: f64 = 40.0;

/// How many schemes may be stacked. It keeps arrays well within the readers' default limit.
const MAX_DEPTH: usize = 12;

/// How many slow steps an estimate looks ahead. Each multiplies the cascades to consider.
const MAX_LOOKAHEAD: usize = 2;

/// A scheme's way back into the compressor, for its children.
#[derive(Clone, Copy, Debug)]
pub struct Cascade<'a> {
    compressor: &'a CascadingCompressor,
    /// The scheme that holds this cascade, and the cascade that chose it.
    chosen: Option<(SchemeId, &'a Cascade<'a>)>,
    price: TimePrice,
    /// How many slow steps above this one are only being considered.
    lookahead: usize,
    hidden: bool,
    /// The only schemes to consider for the dtypes that they cover.
    guide: Option<&'a Choices>,
    /// Where the schemes that win are noted.
    winners: Option<&'a RefCell<Winners>>,
}

/// The schemes that made some arrays, and the price of their decoding time in bytes.
#[derive(Debug, Default)]
struct Winners {
    choices: Choices,
    price: f64,
}

/// An array that counts toward its parent only once it is [kept](Cascade::keep).
pub(crate) struct Attempt {
    array: Array,
    winners: Winners,
}

impl Attempt {
    /// The bytes, and the price of all that has to be decoded.
    pub(crate) fn cost(&self) -> f64 {
        size(&self.array) + self.winners.price
    }
}

impl<'a> Cascade<'a> {
    pub(crate) fn new(compressor: &'a CascadingCompressor) -> Self {
        let price = TimePrice::default();
        Self {
            compressor,
            chosen: None,
            price,
            lookahead: 0,
            hidden: false,
            guide: None,
            winners: None,
        }
    }

    /// Compresses the root of an array, and returns the schemes that won.
    pub(crate) fn compress_root(
        compressor: &CascadingCompressor,
        input: &Input,
        guide: Option<&Choices>,
    ) -> Result<(Array, Choices)> {
        let winners = RefCell::<Winners>::default();
        let cascade = Cascade { guide, winners: Some(&winners), ..Cascade::new(compressor) };
        Ok((cascade.compress_input(input)?, winners.into_inner().choices))
    }

    /// Compresses a child, and keeps its dtype.
    pub fn compress(&self, rows: Plain) -> Result<Array> {
        self.compress_input(&self.input(rows)?)
    }

    /// Compresses integers whose type the parent records, such as codes or offsets, under the
    /// narrowest type of the same signedness.
    pub fn compress_narrowed(&self, rows: Plain) -> Result<Array> {
        Ok(self.keep(self.attempt_narrowed(rows)?))
    }

    /// [`compress`](Self::compress), for a child that may be discarded.
    pub(crate) fn attempt(&self, rows: Plain) -> Result<Attempt> {
        self.attempt_input(&self.input(rows)?)
    }

    /// [`compress_narrowed`](Self::compress_narrowed), for a child that may be discarded.
    pub(crate) fn attempt_narrowed(&self, rows: Plain) -> Result<Attempt> {
        let width_of = |dtype: &DType| dtype.ptype().map(PType::width);
        let widest = width_of(rows.dtype());
        let mut input = self.input(rows)?.narrowed()?;
        let mut best = self.attempt_input(&input)?;
        // Schemes that take no integers this narrow get their chance on wider ones.
        for width in self.compressor.schemes().map(Scheme::min_width).sorted().dedup() {
            if width_of(input.rows().dtype()) < Some(width) && Some(width) <= widest {
                input = input.narrowed_to(width)?;
                let needs_width = |scheme: &dyn Scheme| scheme.min_width() == width;
                if self.candidates(&input)?[0].1.is_some_and(needs_width) {
                    let wider = self.attempt_input(&input)?;
                    best = if wider.cost() < best.cost() { wider } else { best };
                }
            }
        }
        Ok(best)
    }

    pub(crate) fn keep(&self, attempt: Attempt) -> Array {
        self.charge(attempt.winners.price);
        if let Some(winners) = self.winners {
            winners.borrow_mut().choices.merge(attempt.winners.choices);
        }
        attempt.array
    }

    /// Adds to the price of the array that is being made, for a step that its scheme does not always take.
    pub(crate) fn charge(&self, price: f64) {
        if let Some(winners) = self.winners {
            winners.borrow_mut().price += price;
        }
    }

    /// The validity child of these rows, if one of them is null.
    pub fn validity(&self, rows: &Plain) -> Result<Option<Array>> {
        rows.validity_child(&mut |_, valid| self.compress(valid))
    }

    /// The bytes that a child of `row_count` rows like those of `sample` would need.
    pub fn estimate(&self, sample: Plain, row_count: usize) -> Result<f64> {
        self.estimate_input(&Input::new(sample)?.extrapolated_to(row_count))
    }

    /// Whether the writer may emit an ID. A scheme needs this only to choose among the
    /// [alternatives](crate::Output::any_of) that it declared.
    pub fn permits(&self, id: ArrayId) -> bool {
        self.compressor.permits(id)
    }

    /// The cascade for the children of an array through which Vortex pushes no comparison, such as
    /// one that it does not read. Those children may take forms on which its comparisons are wrong.
    #[must_use]
    pub fn hidden_from_vortex(&self) -> Self {
        Self { hidden: true, ..*self }
    }

    pub(crate) fn is_hidden_from_vortex(&self) -> bool {
        self.hidden
    }

    /// Compresses row numbers, under the narrowest unsigned type.
    pub(crate) fn compress_positions(
        &self,
        rows: impl IntoIterator<Item = usize>,
    ) -> Result<Array> {
        self.compress_narrowed(Plain::primitive(rows.into_iter().map(|row| row as u64).collect()))
    }

    /// Compresses a child of an encoding with patches, and narrows their indices.
    pub(crate) fn compress_slot(&self, slot: &str, rows: Plain) -> Result<Array> {
        if slot == Patches::INDICES { self.compress_narrowed(rows) } else { self.compress(rows) }
    }

    /// The bytes of the children that `encode` would make of all rows, going by those of the sample.
    pub(crate) fn estimate_children(
        &self,
        input: &Input,
        encode: impl FnOnce(&Plain, EncodeChild<'_>) -> Result<Array>,
    ) -> Result<f64> {
        let mut bytes = 0.0;
        encode(input.sample()?, &mut |_, child| {
            bytes += self.estimate(child.clone(), input.row_count())? + NODE_BYTES;
            child.into_array()
        })?;
        Ok(bytes)
    }

    pub(crate) fn estimate_input(&self, input: &Input) -> Result<f64> {
        Ok(self.candidates(input)?[0].0)
    }

    /// The bytes that [`compress_narrowed`](Self::compress_narrowed) would need for these very rows.
    pub(crate) fn estimate_narrowed(&self, rows: Plain) -> Result<f64> {
        self.estimate_input(&self.input(rows)?.narrowed()?)
    }

    /// An estimate is worth trying if it is below this share of the best result so far.
    pub(crate) fn worth_trying(&self) -> f64 {
        if self.is_compact() { 1.0 } else { 0.94 }
    }

    /// Whether size matters far more than time.
    pub(crate) fn is_compact(&self) -> bool {
        self.compressor.is_compact()
    }

    /// How often the scheme that holds this cascade has been chosen on the way here.
    pub(crate) fn own_nesting(&self) -> usize {
        self.chosen.map_or(0, |(id, _)| self.nesting(id))
    }

    pub(crate) fn nesting(&self, id: SchemeId) -> usize {
        self.path().filter(|&chosen| chosen == id).count()
    }

    /// Whether the compressor has a scheme, and may still choose it on the way here.
    pub(crate) fn may_choose(&self, id: SchemeId) -> bool {
        let mut schemes = self.compressor.schemes();
        schemes.any(|scheme| scheme.id() == id && self.nesting(id) < scheme.max_nesting())
    }

    fn path(&self) -> impl Iterator<Item = SchemeId> {
        std::iter::successors(self.chosen, |(_, above)| above.chosen).map(|(id, _)| id)
    }

    /// The bytes that a step of some [slowness](Scheme::slowness) over the input has to save.
    pub(crate) fn time_price(&self, slowness: f64, input: &Input) -> f64 {
        const COMPACT_DISCOUNT: f64 = 1.0 / 16.0;
        let price = self.price_for(input).bytes(slowness, input.row_count());
        if self.is_compact() { price * COMPACT_DISCOUNT } else { price }
    }

    /// The bytes that a scheme has to save on the input.
    pub(crate) fn price_of(&self, scheme: &dyn Scheme, input: &Input) -> f64 {
        let queries = if self.is_compact() { 0.0 } else { scheme.query_slowness() };
        self.time_price(scheme.slowness() + queries, input)
    }

    /// The cascade for the children of rows that have lost some bits to a step at the root.
    pub(crate) fn after_saving(&self, bits: f64) -> Self {
        if self.path().count() == 1 {
            Self { price: self.price.less(bits), ..*self }
        } else {
            *self
        }
    }

    /// The cascade in which to estimate a step of some slowness, unless that looks too far ahead.
    pub(crate) fn considering(&self, slowness: f64) -> Option<Self> {
        let lookahead = self.lookahead + usize::from(slowness > 0.0);
        (lookahead <= MAX_LOOKAHEAD).then_some(Self { lookahead, ..*self })
    }

    fn price_for(&self, input: &Input) -> TimePrice {
        if self.chosen.is_some() { self.price } else { TimePrice::for_root(input) }
    }

    fn below(&'a self, scheme: &dyn Scheme, input: &Input) -> Self {
        let guide = self.guide_below(input, Some(scheme.id()));
        Self { chosen: Some((scheme.id(), self)), price: self.price_for(input), guide, ..*self }
    }

    fn below_plain(&self, input: &Input) -> Self {
        Self { guide: self.guide_below(input, None), ..*self }
    }

    fn guide_below(&self, input: &Input, scheme: Option<SchemeId>) -> Option<&'a Choices> {
        self.guide?.below(input.rows().dtype(), scheme)
    }

    fn input(&self, rows: Plain) -> Result<Input> {
        Input::new(rows).map(|input| if self.chosen.is_some() { input.into_child() } else { input })
    }

    fn compress_input(&self, input: &Input) -> Result<Array> {
        Ok(self.keep(self.attempt_input(input)?))
    }

    /// Samples mislead at times, so every candidate that promises clearly less than the best result
    /// so far is tried as well.
    fn attempt_input(&self, input: &Input) -> Result<Attempt> {
        let mut best: Option<Attempt> = None;
        for (estimate, scheme) in self.candidates(input)? {
            let least = best.as_ref().map_or(f64::INFINITY, Attempt::cost);
            if estimate >= least * if scheme.is_some() { self.worth_trying() } else { 1.0 } {
                continue;
            }
            let below = RefCell::<Winners>::default();
            let Some(array) = Cascade { winners: Some(&below), ..*self }.run(scheme, input)? else {
                continue;
            };
            let Winners { choices, price } = below.into_inner();
            let winners = Winners {
                choices: Choices::of(input.rows().dtype(), scheme.map(Scheme::id), choices),
                price: price + scheme.map_or(0.0, |scheme| self.price_of(scheme, input)),
            };
            best =
                Some(Attempt { array, winners }).filter(|attempt| attempt.cost() < least).or(best);
        }
        match best {
            Some(best) => Ok(best),
            None => {
                Ok(Attempt { array: self.keep_plain(input.rows())?, winners: Winners::default() })
            }
        }
    }

    fn run(&self, scheme: Option<&dyn Scheme>, input: &Input) -> Result<Option<Array>> {
        let Some(scheme) = scheme else {
            return self.below_plain(input).keep_plain(input.rows()).map(Some);
        };
        let Some(array) = scheme.compress(input, &self.below(scheme, input))? else {
            return Ok(None);
        };
        let (rows, id) = (input.rows(), scheme.id());
        ensure!(
            array.dtype() == rows.dtype() && array.len() == rows.len(),
            "scheme {id} changed the dtype or the length"
        );
        ensure!(
            array.validity()? == *rows.validity(),
            "scheme {id} changed which rows are null; `Cascade::validity` gives its validity child"
        );
        Ok(Some(array))
    }

    /// The estimate of each scheme that applies, and of using none, best first.
    fn candidates(&self, input: &Input) -> Result<Vec<(f64, Option<&'a dyn Scheme>)>> {
        let dtype = input.rows().dtype();
        let guide = self.guide.filter(|guide| guide.covers(dtype));
        let is_guided_to = |scheme| guide.is_none_or(|guide| guide.below(dtype, scheme).is_some());
        let plain = self.below_plain(input).plain_estimate(input, is_guided_to(None))?;
        let mut candidates = vec![(plain, None)];
        if input.rows().is_empty() || self.path().count() >= MAX_DEPTH {
            return Ok(candidates);
        }
        for scheme in self.compressor.schemes().filter(|scheme| is_guided_to(Some(scheme.id()))) {
            let price = self.price_of(scheme, input);
            let could_win = candidates.iter().all(|(bytes, _)| *bytes > price);
            if could_win
                && scheme.matches(dtype)
                && self.nesting(scheme.id()) < scheme.max_nesting()
                && let Some(below) = self.below(scheme, input).considering(scheme.slowness())
            {
                let estimate = scheme.estimate(input, &below)?;
                candidates.extend(estimate.map(|bytes| (bytes + price, Some(scheme))));
            }
        }
        if candidates.len() == 1 && !is_guided_to(None) {
            return Self { guide: None, ..*self }.candidates(input);
        }
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(candidates)
    }

    fn plain_estimate(&self, input: &Input, with_storage: bool) -> Result<f64> {
        const BYTES_PER_OFFSET: f64 = 1.5;
        let rows = input.rows();
        let bytes = match (rows.dtype(), rows.values()) {
            (DType::Extension(extension), Values::Numbers(_)) if with_storage => {
                let sample = input.sample()?;
                let storage =
                    sample.retyped(extension.storage().clone(), sample.validity().clone())?;
                return self.estimate(storage, input.row_count());
            }
            (_, Values::Strings(strings)) => {
                strings.offsets().span().len() as f64 + BYTES_PER_OFFSET * rows.len() as f64
            }
            _ => rows.nbytes() as f64,
        };
        Ok(bytes * input.row_count() as f64 / rows.len().max(1) as f64)
    }

    /// The plain array of these rows, whose children are compressed all the same.
    fn keep_plain(&self, rows: &Plain) -> Result<Array> {
        rows.clone().into_array_with(&mut |slot, child| match slot {
            OFFSETS => {
                let offsets = child.words()?.clone();
                self.compress_narrowed(Plain::numbers(
                    PType::U32.into(),
                    offsets,
                    Validity::ALL_VALID,
                )?)
            }
            Extension::STORAGE => self.compress_input(&self.input(child)?.storing(rows.dtype())),
            // Vortex reads the entries of a map in no other encoding.
            Map::ENTRIES => ListView::encode(&child, &mut |slot, child| match slot {
                OFFSETS | ListView::SIZES => self.compress_narrowed(child),
                _ => self.compress(child),
            }),
            _ => self.compress(child),
        })
    }
}

/// The bytes that an array adds to a message, beyond those of any one node.
pub(crate) fn size(array: &Array) -> f64 {
    fn descendants(array: &Array) -> usize {
        array.slots().iter().map(|(_, child)| 1 + descendants(child)).sum()
    }
    array.nbytes() as f64 + NODE_BYTES * descendants(array) as f64
}
