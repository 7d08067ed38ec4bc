//! A panel of bars for each measure. The background is clear and every colour is a middle tone, so
//! that the chart suits light and dark pages.

use itertools::Itertools;

use super::Report;
use super::markdown::number;
use super::means::{counts, geometric_mean};
use crate::contestants::{DEFAULT, NEWEST, NEWEST_COMPACT, PARQUET, UPSTREAM};
use crate::race::{Measure, Standings};
use crate::work::Work;

const INK: &str = "#747d88";
const BARS: [(&str, &str); 5] = [
    (DEFAULT, "#2f81f7"),
    (NEWEST, "#2f81f7"),
    (NEWEST_COMPACT, "#2f81f7"),
    (UPSTREAM, "#d9822b"),
    (PARQUET, INK),
];

const PANEL_WIDTH: usize = 420;
const PANEL_HEIGHT: usize = 160;
const LABEL_WIDTH: usize = 168;
const LONGEST_BAR: f64 = 195.0;
const LINE: usize = 22;
const TOP: usize = 44;

impl Report {
    pub(super) fn chart(&self) -> String {
        let (subject, tables) = match self.file_count {
            0 => ("synthetic decimals", self.synthetic().collect_vec()),
            _ => ("real tables", self.real().collect_vec()),
        };
        let panels = Measure::all().enumerate().map(|(index, measure)| {
            let (x, y) = (index % 2 * PANEL_WIDTH, TOP + index / 2 * PANEL_HEIGHT);
            format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", self.panel(measure, &tables))
        });
        let panels = panels.collect_vec();
        let (width, height) = (2 * PANEL_WIDTH, TOP + panels.len().div_ceil(2) * PANEL_HEIGHT);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">
<text x="8" y="22" font-size="15">Single columns of {subject}, without prediction, on one core. Longer is better, and vxc is blue.</text>
{}</svg>
"#,
            panels.concat()
        )
    }

    fn panel(&self, measure: Measure, tables: &[&Standings]) -> String {
        let bars = BARS.iter().filter(|(name, _)| self.contestants.contains(name)).collect_vec();
        let all_right = |table: &&Standings| {
            counts(table, measure) && bars.iter().all(|bar| table.figure(measure, bar.0).is_some())
        };
        let tables = tables.iter().copied().filter(all_right).collect_vec();
        let (unit, scale) = match measure {
            Measure::Size => ("rows a kilobyte", 1e3),
            Measure::Time(Work::Take) => ("rows taken a millisecond", 1e6),
            Measure::Time(_) => ("million rows a second", 1e3),
        };
        let rate = |name| {
            let figures = tables.iter().filter_map(|table| table.figure(measure, name));
            geometric_mean(figures).map_or(0.0, |mean| scale / mean)
        };
        let best = bars.iter().map(|bar| rate(bar.0)).fold(f64::MIN_POSITIVE, f64::max);
        let mut drawn = bars.iter().enumerate().map(|(index, &&(name, colour))| {
            let (y, length) = ((index + 1) * LINE + 16, rate(name) / best * LONGEST_BAR);
            let (top, after) = (y - 12, LABEL_WIDTH as f64 + length + 6.0);
            format!(
                r#"<text x="8" y="{y}">{name}</text>
<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1}" height="15" rx="2" fill="{colour}"/>
<text x="{after:.1}" y="{y}">{}</text>
"#,
                number(rate(name))
            )
        });
        let title = format!("{}: {unit} ({} tables)", measure.name(), tables.len());
        format!("<text x=\"8\" y=\"14\" font-weight=\"bold\">{title}</text>\n{}", drawn.join(""))
    }
}
