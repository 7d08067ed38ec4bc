//! Which relations the search finds in synthetic columns, and which it leaves.

use itertools::Itertools;
use vortex_array_core::{DecimalType, Plain, Validity};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_predicted::{Candidate, Chunk, Effort, MAX_CHAIN, Prediction, choose, predict};

const ROWS: usize = 4096;

/// A number below `bound` for each row, unrelated to those of other seeds.
fn random(seed: u64, bound: i64) -> Vec<i64> {
    (0..ROWS as u64).map(|row| (mix(seed << 32 | row) >> 1) as i64 % bound).collect()
}

fn mix(value: u64) -> u64 {
    let mixed = (value + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 32
}

fn rows(value: impl FnMut(usize) -> i64) -> Vec<i64> {
    (0..ROWS).map(value).collect()
}

/// The predictions of the columns, each checked to give its rows back.
fn predictions(columns: Vec<Plain>, effort: Effort) -> Vec<Option<Prediction>> {
    let compressor = BtrBlocksCompressorBuilder::default().build().unwrap();
    let columns =
        columns.into_iter().map(|rows| (rows.clone(), compressor.compress(&rows).unwrap()));
    let columns = columns.collect_vec();
    let found = predict(&columns, effort, |rows| compressor.compress(rows)).unwrap();
    for (prediction, (rows, _)) in found.iter().zip(&columns) {
        let Some(Prediction { relation, children, .. }) = prediction else { continue };
        let sources = relation.sources().into_iter().map(|at| columns[at].1.clone()).collect_vec();
        let restored = relation.restore(rows.dtype(), children, &sources).unwrap();
        assert_eq!(restored.decode().unwrap(), *rows);
    }
    found
}

/// Each relation in words, with the columns named `a`, `b` and so on.
fn described(found: &[Option<Prediction>]) -> Vec<String> {
    let name = |column: usize| char::from(b'a' + column as u8).to_string();
    let found = found.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
    found.map(|(at, it)| format!("{} = {}", name(at), it.relation.describe(name))).collect()
}

fn relations<const N: usize>(columns: [Vec<i64>; N], effort: Effort) -> Vec<String> {
    described(&predictions(columns.map(Plain::primitive).into(), effort))
}

#[test]
fn unrelated_columns_are_left_alone() {
    let columns = || [random(1, 1 << 40), random(2, 50), random(3, 1000), random(4, 7)];
    assert_eq!(relations(columns(), Effort::Fast), [""; 0]);
    assert_eq!(relations(columns(), Effort::Compact), [""; 0]);
}

#[test]
fn a_sum_is_found_across_scales() {
    let (cents, units) = (random(1, 1 << 30), random(2, 1 << 20));
    let total = rows(|row| cents[row] + 100 * units[row]);
    let decimals = |values: Vec<i64>, scale| {
        Plain::decimal(values, DecimalType::new(18, scale).unwrap(), Validity::ALL_VALID).unwrap()
    };
    let columns = vec![decimals(cents, 2), decimals(units, 0), decimals(total, 2)];
    let found = predictions(columns, Effort::Fast).into_iter().flatten().collect_vec();
    let [sum] = &found[..] else { panic!("{found:?}") };
    assert_eq!(sum.relation.sources().len(), 2);
    assert!(sum.children[0].nbytes() < 100);
}

#[test]
fn a_balance_follows_from_its_account_and_the_amounts() {
    let (accounts, amounts, mut balances) = (random(1, 20), random(2, 1 << 30), [0; 20]);
    let balance = rows(|row| {
        balances[accounts[row] as usize] += amounts[row];
        balances[accounts[row] as usize]
    });
    let found = relations([accounts, amounts, balance], Effort::Fast);
    assert_eq!(found, ["c = its previous row + b + a residual, for each a"]);
}

#[test]
fn a_product_is_found_and_a_quotient_only_with_more_effort() {
    let (prices, quantities) = (random(1, 1 << 24), random(2, 1 << 20));
    let product = rows(|row| prices[row] * quantities[row]);
    let found = relations([prices.clone(), quantities.clone(), product], Effort::Fast);
    assert_eq!(found, ["c = a multiple of a times b + a residual"]);

    let totals = rows(|row| (1 << 20) + quantities[row]);
    let weights = random(3, 1 << 30);
    let shares = rows(|row| prices[row] * weights[row] / totals[row]);
    let columns = [prices, weights, totals, shares];
    assert!(relations(columns.clone(), Effort::Fast).iter().all(|it| !it.contains(" over ")));
    assert!(relations(columns, Effort::Compact).iter().any(|it| it.contains(" over ")));
}

#[test]
fn a_look_up_has_one_value_or_a_list_and_one_key_or_two() {
    let value = |key: i64| (mix(key as u64) >> 24) as i64;
    let (keys, second, rare) = (random(1, 200), random(2, 12), random(3, 10));
    let one = rows(|row| value(keys[row] / 4));
    assert_eq!(relations([keys.clone(), one], Effort::Fast), ["b = one value for each a"]);

    let few = rows(|row| value(keys[row] / 4 + i64::from(rare[row] == 0)));
    // Scattered, or the keys would follow from the values by small steps just as well.
    let found = relations([rows(|row| keys[row] * 73 % 200), few], Effort::Fast);
    assert!(matches!(&found[..], [only] if only.contains("one of a few values")), "{found:?}");

    let first = rows(|row| keys[row] % 30);
    let of_both = rows(|row| value(12 * first[row] + second[row]) % 64);
    let found = relations([first, second, of_both], Effort::Fast);
    assert_eq!(found, ["c = one value for each a and b"]);
}

#[test]
fn no_chain_is_longer_than_readers_accept() {
    // Each column is closest to the one before it.
    let next = |before: &(u64, Vec<i64>)| {
        let step = random(before.0 + 1, 16);
        Some((before.0 + 1, rows(|row| before.1[row] + step[row])))
    };
    let columns = std::iter::successors(Some((0, random(0, 1 << 40))), next).take(9);
    let found = predictions(columns.map(|it| Plain::primitive(it.1)).collect(), Effort::Compact);
    fn chain(found: &[Option<Prediction>], column: usize) -> usize {
        let sources = found[column].iter().flat_map(|it| it.relation.sources());
        sources.map(|source| 1 + chain(found, source)).max().unwrap_or(0)
    }
    assert!(found.iter().flatten().count() > MAX_CHAIN, "{:?}", described(&found));
    assert!((0..found.len()).all(|column| chain(&found, column) <= MAX_CHAIN));
}

#[test]
fn keys_are_stored_only_if_the_writer_may() {
    let keys = random(1, 200);
    let values = rows(|row| (mix(keys[row] as u64) >> 24) as i64);
    let chunk = Chunk::new([keys, values].map(Plain::primitive)).unwrap();
    for may_store_keys in [false, true] {
        let chosen =
            choose(&chunk, &[ROWS, 5 * ROWS], Effort::Fast, may_store_keys, &(), |round| {
                let look_up = |it: &Candidate| {
                    (!it.relation.is_formula()).then(|| (0, it.relation.stores_keys()))
                };
                Ok(round.iter().map(look_up).collect())
            });
        assert_eq!(chosen.unwrap(), [None, Some(may_store_keys)]);
    }
}

#[test]
fn a_value_is_its_amount_times_the_rate_of_its_key() {
    let (tokens, amounts) = (random(1, 40), random(2, 1 << 40));
    let values = rows(|row| amounts[row] * (mix(tokens[row] as u64) >> 44) as i64 / 1_000_003);
    let chunk = Chunk::new([tokens, amounts, values].map(Plain::primitive)).unwrap();
    let compressor = BtrBlocksCompressorBuilder::default().build().unwrap();
    let try_one = |it: &Candidate| {
        let (relation, children) = it.relation.split(&chunk, it.target).unwrap()?;
        let bytes = children.iter().map(|child| compressor.compress(child).unwrap().nbytes()).sum();
        Some((bytes, (bytes, relation.describe(|column| column.to_string()))))
    };
    let sizes = [ROWS, 5 * ROWS, 5 * ROWS];
    let try_all = |round: &[Candidate]| Ok(round.iter().map(try_one).collect());
    let chosen = choose(&chunk, &sizes, Effort::Fast, true, &(), try_all).unwrap();
    let [(bytes, words)] = &chosen.into_iter().flatten().collect_vec()[..] else { panic!() };
    assert!(*bytes < ROWS && words.contains("times a rate for each 0"), "{bytes}: {words}");
}
