//! Chooses bins for numbers, in one pass over them and without sorting.

mod cells;
mod frequent;
mod grid;
mod tally;

use vortex_array_core::{Bitmap, Validity, Word, i256, vectorized};

use self::cells::{Costs, Group, Spacing};
use self::frequent::Frequent;
use self::grid::{Divisor, MAX_STEPS};
pub(crate) use self::grid::{Grid, spread_bits};
use self::tally::Tally;
use crate::binned::model::Bin;
use crate::binned::weights::SYMBOLS;

/// The tokens that are left when null, and each side of each step, has one.
const MAX_SINGLES: usize = SYMBOLS - 1 - 2 * MAX_STEPS;

/// Up to so many tokens share a symbol in pairs, and their bins fit vector registers.
pub(crate) const FEW_BINS: usize = 16;

/// About what a bin and its weight take in the model.
const BITS_PER_BIN: f64 = 28.0;

#[derive(Clone, Copy)]
pub(crate) enum Effort {
    /// Coarse cells, for the estimate from a sample with windows of so many neighbouring rows.
    Sample { window: usize },
    /// Fine cells, for all rows.
    Thorough,
}

/// Numbers, each counted in one slot: its cell, its place among the frequent numbers, or null.
pub(crate) struct Census<W> {
    divisors: Vec<Divisor<W>>,
    spacing: Spacing,
    rows: usize,
    /// For each number, the multiple of its step.
    multiples: Vec<W>,
    slots: Vec<u32>,
    /// Where each row is among the numbers, unless those are the rows.
    positions: Option<Vec<u32>>,
    /// The rows in each slot: first the cells, then the frequent numbers, then null.
    counts: Vec<usize>,
    /// The cell and the multiple of each frequent number.
    frequent: Vec<(usize, W)>,
}

/// The bins of a census.
struct Choice {
    /// The frequent numbers that have a bin of their own.
    singles: Vec<usize>,
    groups: Vec<Group>,
    bits: f64,
}

impl Choice {
    fn bin_count(&self) -> usize {
        self.singles.len() + self.groups.len()
    }
}

impl<W: Word> Census<W> {
    pub(crate) fn take(
        mut numbers: Vec<W>,
        validity: &Validity,
        grid: &Grid,
        effort: Effort,
    ) -> Self {
        let (divisors, centre) = (grid.divisors::<W>(), grid.centre.resize::<W>());
        let magnitudes = vectorized!(numbers.iter_mut().fold(W::ZERO, move |all, number| {
            *number = number.wrapping_sub(centre);
            all | *number ^ *number >> (W::WIDTH.bits() - 1)
        }));
        let finest = if divisors.len() <= 4 { 5 } else { 3 };
        let (precision, window) = match effort {
            Effort::Sample { window } => (finest - 2, window),
            Effort::Thorough => (finest, 1),
        };
        let spacing = Spacing::new(precision, magnitudes.bit_length());
        let cells = 2 * divisors.len() * spacing.cells_per_side;
        // Small numbers each have a cell to themselves already.
        let is_coarse = magnitudes.bit_length() > precision + 1;
        let frequent = Frequent::find(if is_coarse { &numbers } else { &[] }, window, MAX_SINGLES);

        let rows = numbers.len();
        let tally = matches!(effort, Effort::Thorough)
            .then(|| Tally::of(&numbers, magnitudes.bit_length()));
        let (numbers, mut tally) = match tally.flatten() {
            Some(Tally { numbers, counts, positions }) => (numbers, Some((counts, positions))),
            None => (numbers, None),
        };
        let mut slots = vec![0; numbers.len()];
        let multiples = classify(&numbers, &divisors, spacing, &mut slots);
        let found = frequent.found.iter().map(|&(_, row)| {
            let position = tally.as_ref().map_or(row, |(_, positions)| positions[row] as usize);
            (slots[position] as usize, multiples[position])
        });
        let found: Vec<_> = found.collect();
        if !found.is_empty() {
            for (slot, &number) in slots.iter_mut().zip(&numbers) {
                let (position, is_frequent) = frequent.look_up(number);
                *slot =
                    std::hint::select_unpredictable(is_frequent, (cells + position) as u32, *slot);
            }
        }
        let null = cells + found.len();
        let nulls = validity.bitmap().map(|valid| !valid);
        let nulls = nulls.iter().flat_map(Bitmap::ones);
        let (mut counts, mut multiples) = (vec![0; null + 1], multiples);
        if let Some((of_numbers, positions)) = &mut tally {
            // Null is one more number.
            for row in nulls {
                of_numbers[std::mem::replace(&mut positions[row], slots.len() as u32) as usize] -=
                    1;
                counts[null] += 1;
            }
            slots
                .iter()
                .zip(of_numbers)
                .for_each(|(&slot, count)| counts[slot as usize] += *count as usize);
            slots.push(null as u32);
            multiples.push(W::ZERO);
        } else {
            nulls.for_each(|row| slots[row] = null as u32);
            slots.iter().for_each(|&slot| counts[slot as usize] += 1);
        }
        let positions = tally.map(|(_, positions)| positions);
        Self { divisors, spacing, rows, multiples, slots, positions, counts, frequent: found }
    }

    /// The bits of a sample and of its share of the model, when each row stands for `scale` rows.
    pub(crate) fn bits(&self, scale: f64) -> f64 {
        // A price this high keeps bins from fitting what is only chance in a sample.
        const MIN_BITS_PER_BIN: f64 = 4.0;
        self.choose((BITS_PER_BIN / scale).max(MIN_BITS_PER_BIN)).bits
    }

    /// The bins, and for each row its token and the multiple whose low bits are its raw bits. The
    /// token of a null follows those of the bins. So many bits a row may be spent on having few bins.
    pub(crate) fn into_tokens(self, spare_bits: f64) -> (Vec<Bin>, Vec<u8>, Vec<W>) {
        let (Choice { singles, groups, .. }, cells) =
            (self.choose_few(spare_bits), self.cell_count());
        let bin = |cell: usize, prefix: i256, bits: u32| {
            let step = self.divisors[cell / self.spacing.cells_per_side / 2].step.resize();
            Bin { step, prefix, bits: bits as u8 }
        };
        let of_singles = singles.iter().map(|&single| {
            let (cell, multiple) = self.frequent[single];
            (bin(cell, multiple.resize(), 0), cells + single..=cells + single)
        });
        let of_groups = groups.iter().map(|&Group { first, last, node, .. }| {
            let is_negative = first / self.spacing.cells_per_side % 2 == 1;
            let top = i256::from(node.top);
            (bin(first, if is_negative { !top } else { top }, node.bits), first..=last)
        });
        let mut bins: Vec<_> = of_singles.chain(of_groups).collect();
        // In this order each prefix is stored as a small distance from the bin before.
        bins.sort_by_key(|(bin, _)| (bin.step, bin.bits > 0, bin.first::<i256>()));

        let mut token_of = vec![bins.len() as u8; self.counts.len()];
        for (token, (_, slots)) in bins.iter().enumerate() {
            token_of[slots.clone()].fill(token as u8);
        }
        for (position, &(cell, _)) in self.frequent.iter().enumerate() {
            if singles.binary_search(&position).is_err() {
                token_of[cells + position] = token_of[cell];
            }
        }
        let tokens: Vec<_> = self.slots.iter().map(|&slot| token_of[slot as usize]).collect();
        let bins = bins.into_iter().map(|(bin, _)| bin).collect();
        match &self.positions {
            None => (bins, tokens, self.multiples),
            Some(positions) => (bins, pick(&tokens, positions), pick(&self.multiples, positions)),
        }
    }

    fn cell_count(&self) -> usize {
        self.counts.len() - self.frequent.len() - 1
    }

    /// At most [`FEW_BINS`] if that costs no more than `spare_bits` a row, and else the best bins.
    fn choose_few(&self, spare_bits: f64) -> Choice {
        let (best, rows) = (self.choose(BITS_PER_BIN), self.rows as f64);
        let limit = FEW_BINS - usize::from(self.counts.last() > Some(&0));
        // Without raw bits, the number of bins hardly matters.
        let has_raw_bits = best.groups.iter().any(|group| group.node.bits > 0);
        if best.bin_count() <= limit || !has_raw_bits || spare_bits == 0.0 {
            return best;
        }
        let prices = (0..5)
            .map(|step| rows / 512.0 * 2_f64.powi(step))
            .filter(|&price| price > BITS_PER_BIN);
        let choices = prices.map(|price| (price, self.choose(price)));
        let mut affordable = choices.take_while(|(price, choice)| {
            let surcharge = (price - BITS_PER_BIN) * (choice.bin_count() + 1) as f64;
            choice.bits - surcharge <= best.bits + spare_bits * rows
        });
        let few = affordable.find(|(_, choice)| choice.bin_count() <= limit);
        few.map_or(best, |(_, few)| few)
    }

    fn choose(&self, per_bin: f64) -> Choice {
        let (of_cells, of_others) = self.counts.split_at(self.cell_count());
        let mut of_cells = of_cells.to_vec();
        self.frequent.iter().zip(of_others).for_each(|(&(cell, _), count)| of_cells[cell] += count);

        let mut costs = Costs { rows: self.rows, per_bin };
        let (mut singles, mut bits) = (Vec::new(), costs.of(of_others[self.frequent.len()], 0));
        for (position, (&(cell, _), &count)) in self.frequent.iter().zip(of_others).enumerate() {
            let (raw_bits, together) = (self.spacing.node(cell).bits, of_cells[cell]);
            // The model spells the number out once.
            let single = costs.of(count, 0) + f64::from(raw_bits);
            let rest = if count < together { costs.of(together - count, raw_bits) } else { 0.0 };
            if count > 1 && single + rest < costs.of(together, raw_bits) {
                singles.push(position);
                of_cells[cell] -= count;
                bits += single;
            }
        }

        let occupied = of_cells.into_iter().enumerate().filter(|&(_, count)| count > 0);
        let occupied: Vec<_> = occupied
            .map(|(cell, count)| Group {
                first: cell,
                last: cell,
                node: self.spacing.node(cell),
                count,
            })
            .collect();
        let side = |cell: &Group| cell.first / self.spacing.cells_per_side;
        loop {
            let mut groups = Vec::new();
            let sides = occupied.chunk_by(|a, b| side(a) == side(b));
            let of_groups: f64 = sides.map(|cells| costs.prune(cells, &mut groups).0).sum();
            if singles.len() + groups.len() < SYMBOLS {
                return Choice { singles, groups, bits: bits + of_groups };
            }
            costs.per_bin *= 1.5;
        }
    }
}

fn pick<T: Copy>(items: &[T], positions: &[u32]) -> Vec<T> {
    positions.iter().map(|&position| items[position as usize]).collect()
}

/// Finds each number's cell, and returns its multiple of the largest step that divides it.
fn classify<W: Word>(
    numbers: &[W],
    divisors: &[Divisor<W>],
    spacing: Spacing,
    cells: &mut [u32],
) -> Vec<W> {
    // A step divides only numbers with at least as many twos, which rules most of them out.
    let mut coarsest = [0_u8; 257];
    for (class, divisor) in divisors.iter().enumerate() {
        coarsest[divisor.twos as usize..].fill(class as u8);
    }
    let mut multiples = numbers.to_vec();
    let rows = cells.iter_mut().zip(&mut multiples);
    if divisors.len() == 1 {
        vectorized!(for (cell, number) in rows {
            *cell = spacing.cell(0, *number) as u32;
        });
    } else {
        vectorized!(for (cell, number) in rows {
            let mut class = usize::from(coarsest[number.trailing_zeros() as usize]);
            while class > 0 {
                if let Some(multiple) = divisors[class].divide(*number) {
                    *number = multiple;
                    break;
                }
                class -= 1;
            }
            *cell = spacing.cell(class, *number) as u32;
        });
    }
    multiples
}
