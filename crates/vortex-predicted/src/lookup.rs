//! `row[i] = values[starts[key[i]] + ranks[i]]`

use std::cmp::Reverse;

use itertools::Itertools;
use vortex_array_core::{Array, Plain, Result, bail, ensure};
use vortex_encodings::Dict;

use crate::keys::Keys;

/// The values of each key in turn, the most frequent first. Unless each key has only one, also the
/// number that each key has, and the place of each row's value in the list of its key.
pub(crate) fn split(rows: &Plain, keys: &Keys) -> Result<Vec<Plain>> {
    let pairs = keys.and(&Keys::of_rows(rows)?);
    let (mut first_rows, mut counts) = (Vec::with_capacity(pairs.count), vec![0_u32; pairs.count]);
    for (row, &pair) in pairs.codes.iter().enumerate() {
        if pair as usize == first_rows.len() {
            first_rows.push(row);
        }
        counts[pair as usize] += 1;
    }
    if pairs.count == keys.count {
        return Ok(vec![rows.take(&first_rows)?]);
    }
    let key_of = |pair: usize| keys.codes[first_rows[pair]] as usize;
    let order = (0..pairs.count).sorted_by_key(|&pair| (key_of(pair), Reverse(counts[pair])));
    let (mut lengths, mut ranks) = (vec![0_u32; keys.count], vec![0; pairs.count]);
    for pair in order.clone() {
        ranks[pair] = lengths[key_of(pair)];
        lengths[key_of(pair)] += 1;
    }
    let values = rows.take(&order.map(|pair| first_rows[pair]).collect_vec())?;
    let ranks = pairs.codes.iter().map(|&pair| ranks[pair as usize]).collect();
    Ok(vec![values, Plain::primitive(lengths), Plain::primitive(ranks)])
}

/// The rows as a dictionary, whose values stay compressed.
pub(crate) fn restore(children: &[Array], keys: Keys) -> Result<Array> {
    let Keys { mut codes, count } = keys;
    let (values, total) = match children {
        [values] => (values, count as u64),
        [values, lengths, ranks] => {
            ensure!(lengths.len() == count, "{} lists for {count} keys", lengths.len());
            ensure!(ranks.len() == codes.len(), "{} ranks for {} rows", ranks.len(), codes.len());
            let (lengths, mut total) = (lengths.to_buffer::<i32>()?, 0);
            let lists = lengths.iter().map(|&length| {
                let start = total;
                total += u64::from(length as u32);
                (start as u32, length as u32)
            });
            let lists = lists.collect_vec();
            for (code, &rank) in codes.iter_mut().zip(ranks.to_buffer::<i32>()?.iter()) {
                let ((start, length), rank) = (lists[*code as usize], rank as u32);
                ensure!(rank < length, "rank {rank} in a list of {length} values");
                *code = start.wrapping_add(rank);
            }
            (values, total)
        }
        _ => bail!("a look-up cannot have {} children", children.len()),
    };
    // No list holds a value that no row has, which bounds what the dictionary decodes.
    ensure!(total <= codes.len() as u64, "{total} values for {} rows", codes.len());
    ensure!(values.len() as u64 == total, "{} values for lists of {total}", values.len());
    Dict::array(Plain::primitive(codes).into_array()?, values.clone())
}
