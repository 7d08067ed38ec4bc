//! Follows single rows back through their matches, to the literals that they are copies of.

use vortex_array_core::{Array, Result, ensure};

use super::{LISTS, LITERALS};

/// A step back costs as much as copying about so many rows.
const ROWS_PER_STEP: usize = 16;

/// The position of each row among the literals, unless expanding all rows would be quicker.
pub(super) fn to_literals(array: &Array, rows: &[usize]) -> Result<Option<Vec<usize>>> {
    let [gaps, lengths, distances] = LISTS.map(|slot| array.slot(slot)?.to_buffer::<i64>());
    let (gaps, lengths, distances) = (gaps?, lengths?, distances?);
    // For each match, the row after it and the number of rows that are copies up to there.
    let (mut ends, mut end, mut copied) = (vec![(0, 0); gaps.len()], 0, 0);
    for (out, (&gap, &length)) in ends.iter_mut().zip(gaps.iter().zip(&*lengths)) {
        let (gap, length, room) = (gap as usize, length as usize, array.len() - end);
        ensure!(gap <= room && length <= room - gap, "a match at row {end} is out of bounds");
        (end, copied) = (end + gap + length, copied + length);
        *out = (end as u32, copied as u32);
    }
    let (literals, room) = (array.slot(LITERALS)?.len(), array.len() - copied);
    ensure!(literals == room, "there are {literals} literals for {room} rows");

    let (mut positions, mut steps) = (rows.to_vec(), 0);
    for row in &mut positions {
        loop {
            let next = ends.partition_point(|&(end, _)| end as usize <= *row);
            let start = ends.get(next).map(|&(end, _)| end as usize - lengths[next] as usize);
            let Some(start) = start.filter(|&start| start <= *row) else {
                *row -= next.checked_sub(1).map_or(0, |before| ends[before].1 as usize);
                break;
            };
            let distance = distances[next] as usize;
            ensure!((1..=start).contains(&distance), "a match at row {start} is out of bounds");
            // A match that overlaps its source repeats it.
            *row = start - distance + (*row - start) % distance;
            steps += 1;
            if steps > array.len() / ROWS_PER_STEP {
                return Ok(None);
            }
        }
    }
    Ok(Some(positions))
}
