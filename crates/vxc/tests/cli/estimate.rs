//! `compress --estimate`.

use std::sync::Arc;

use arrow_array::{Int64Array, StringArray};
use itertools::Itertools;

use crate::folder::{Folder, table};

const CHOICES: [&str; 3] = ["", "--edition vxc2027.01.0", "--edition vxc2027.01.0 --compact"];

fn estimates(folder: &Folder, source: &str) -> Vec<f64> {
    let before = folder.files(".");
    let said = folder.output(&format!("compress {source} --estimate"));
    assert_eq!(folder.files("."), before);
    assert!(said.contains("Vortex 0.87.0") && said.contains("vxc alone"), "{said}");
    let size = |line: &str| line.split(' ').find_map(|word| word.replace(',', "").parse().ok());
    said.lines().skip(1).take(CHOICES.len()).map(|line| size(line).unwrap()).collect()
}

fn size(folder: &Folder, source: &str, flags: &str) -> f64 {
    folder.output(&format!("compress {source} out.vortex {flags}"));
    folder.read("out.vortex").len() as f64
}

#[test]
fn the_sizes_of_a_small_table_are_exact() {
    let folder = Folder::with_ledger();
    let sizes = CHOICES.map(|flags| size(&folder, "ledger.csv", flags));
    assert_eq!(estimates(&folder, "ledger.csv"), sizes);
}

#[test]
fn keys_that_return_all_through_a_table_count_once() {
    let noise = |row: u64| (row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29).wrapping_pow(3) >> 20;
    let rows = (0..200_000).map(noise).collect_vec();
    let holders = rows.iter().map(|row| format!("0x{:011x}{0:011x}", noise(row % 20_000)));
    let amounts = rows.iter().map(|row| (row >> 36) as i64);
    let folder = Folder::new();
    let holders = Arc::new(StringArray::from_iter_values(holders));
    let amounts = Arc::new(Int64Array::from_iter_values(amounts));
    folder.write_arrow("in.arrow", &table([("holder", holders), ("amount", amounts)]));
    let ratio = estimates(&folder, "in.arrow")[0] / size(&folder, "in.arrow", "");
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}
