//! Numbers in a form that is quick to read.

use indicatif::HumanCount;

/// A count with its noun, as in `1 row` and `1,000 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// A bar of up to 16 cells, in steps of an eighth, for a share from 0 to 1.
pub(crate) fn bar(share: f64) -> String {
    const CELLS: f64 = 16.0;
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * CELLS * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}
