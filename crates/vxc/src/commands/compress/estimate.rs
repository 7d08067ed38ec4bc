//! `vxc compress --estimate`

use anstyle::Style;
use anyhow::Result;
use indicatif::HumanCount;
use vortex_convert::{Converter, InputOptions};
use vortex_dataset::Location;

use super::summary::change;
use crate::commands::choices::Choice;
use crate::terminal::figures::counted;
use crate::terminal::{self, Align, Table};

pub(super) fn run(converter: &Converter, source: &Location, input: &InputOptions) -> Result<()> {
    let choices = Choice::all();
    let options = choices.each_ref().map(|choice| choice.options.clone());
    let estimate = converter.estimate(source, input, &options)?;

    let mut table = Table::new([
        ("choice", Align::Left, Style::new()),
        ("bytes", Align::Right, Style::new()),
        ("", Align::Left, Style::new()),
        ("read by", Align::Left, Style::new()),
    ]);
    for (choice, &bytes) in choices.iter().zip(&estimate.bytes) {
        let change = estimate.source_bytes.map(|before| change(before, bytes)).unwrap_or_default();
        table.push([&choice.flags(), &HumanCount(bytes), &change, &choice.readers()]);
    }
    let (sampled, rows) = (HumanCount(estimate.sampled_rows), counted(estimate.rows, "row"));
    terminal::print(format_args!("{table}\n\nEstimated for one file, from {sampled} of {rows}."))
}
