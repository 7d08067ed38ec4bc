//! Writes the same synthetic wide decimals for an old reader and for a recent one.

use vortex_array_core::{DecimalType, Edition, Plain, Result, Validity};
use vortex_file::WriteOptions;

fn main() -> Result<()> {
    let wei: Vec<i128> = (0..50_000).map(|row| (1 << 70) + row * row * 7919 % 1_000_003).collect();
    let rows = Plain::decimal(wei, DecimalType::new(38, 18)?, Validity::ALL_VALID)?;

    for name in ["core2025.05.0", "preview2026.11.0"] {
        let options = WriteOptions::new().with_edition(Edition::named(name)?);
        let mut writer = options.writer(std::io::sink(), rows.dtype().clone())?;
        writer.write(&rows)?;
        let summary = writer.finish()?;
        let release = summary.requirement.release.unwrap_or("none");
        println!("{name}: {} bytes, and the oldest reader is {release}", summary.bytes);
        for column in summary.plain_wide_decimals {
            println!("  this edition leaves the wide decimals of {column:?} plain");
        }
    }
    Ok(())
}
