//! `vxc editions`

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};
use vortex_array_core::Edition;
use vortex_array_core::edition::Member;
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_convert::DEFAULT_EDITION;

use super::choices::choices_text;
use super::readers::readers_of;
use crate::terminal::{self, FAINT, STRONG};

const MEMBERS: [(Member, &str); 5] = [
    (Member::Array, "arrays"),
    (Member::Form, "forms"),
    (Member::Layout, "layouts"),
    (Member::DType, "dtypes"),
    (Member::Aggregate, "aggregates"),
];

#[derive(Args)]
#[command(after_help = "\
Each edition has all that those above it have. Its oldest reader, and every later release, opens
what `vxc compress --edition` writes for it.

Examples:
  vxc editions
  vxc editions --json | jq -r '.[] | select(.oldest_reader == \"0.85.0\") | .name'")]
pub(crate) struct Editions {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Editions {
    pub(super) fn run(self) -> Result<()> {
        let all: Vec<_> = Edition::all().iter().map(|edition| Entry::of(edition)).try_collect()?;
        if self.json {
            return terminal::print_json(&all.iter().map(Entry::json).collect());
        }
        let earlier = [None].into_iter().chain(all.iter().map(Some));
        let entries = all.iter().zip(earlier).map(|(entry, base)| entry.text(base));
        terminal::print([choices_text()].into_iter().chain(entries).join("\n\n"))
    }
}

/// An edition, and the schemes that compress under it.
struct Entry {
    edition: &'static Edition,
    schemes: Vec<String>,
    /// Those that only `--compact` runs.
    compact_schemes: Vec<String>,
    /// Each replaced scheme, and the one that runs in its place.
    replaced: Vec<(String, String)>,
}

impl Entry {
    fn of(edition: &'static Edition) -> Result<Self> {
        let build = |builder: BtrBlocksCompressorBuilder| {
            builder.retain_allowed_encodings(&edition.permitted()).build()
        };
        let default = build(BtrBlocksCompressorBuilder::default())?;
        let compact = build(BtrBlocksCompressorBuilder::default().compact())?;
        let schemes = default.schemes().map(|scheme| scheme.id().to_string()).collect_vec();
        let compact_schemes = compact.schemes().map(|scheme| scheme.id().to_string());
        let compact_schemes = compact_schemes.filter(|id| !schemes.contains(id)).collect();
        let replaced = compact.schemes().flat_map(|scheme| {
            scheme.replaces().into_iter().map(|old| (old.to_string(), scheme.id().to_string()))
        });
        Ok(Self { edition, schemes, compact_schemes, replaced: replaced.collect() })
    }

    fn json(&self) -> Value {
        let adds = MEMBERS.map(|(member, key)| (key, self.edition.added(member).collect_vec()));
        let replaced = self.replaced.iter().map(|(old, new)| json!({ "scheme": old, "by": new }));
        json!({
            "name": self.edition.name(),
            "default": self.edition == DEFAULT_EDITION,
            "oldest_reader": self.edition.oldest_reader(),
            "adds": Value::from_iter(adds),
            "schemes": self.schemes,
            "compact_schemes": self.compact_schemes,
            "replaced_schemes": replaced.collect_vec(),
        })
    }

    /// What is new since the edition before.
    fn text(&self, base: Option<&Self>) -> String {
        let new = |list: fn(&Self) -> Vec<String>| {
            let known = base.map(list).unwrap_or_default();
            list(self).into_iter().filter(|item| !known.contains(item)).collect_vec()
        };
        let added = MEMBERS
            .map(|(member, label)| (label, self.edition.added(member).map_into().collect_vec()));
        let schemes = [
            ("schemes", new(|entry| entry.schemes.clone())),
            ("--compact", new(|entry| entry.compact_schemes.clone())),
            ("replaced", new(Self::replacements)),
        ];
        let lists = added.into_iter().chain(schemes).filter(|(_, items)| !items.is_empty());
        let lists = lists.map(|(label, items)| labelled_list(label, &items));
        [self.heading()].into_iter().chain(lists).join("\n")
    }

    fn replacements(&self) -> Vec<String> {
        self.replaced.iter().map(|(old, new)| format!("{old} by {new}")).collect()
    }

    fn heading(&self) -> String {
        let default = if self.edition == DEFAULT_EDITION { " (default)" } else { "" };
        let readers = readers_of(self.edition);
        format!("{STRONG}{}{STRONG:#}{default}, read by {readers}", self.edition.name())
    }
}

/// A label with its items beside it, wrapped to fit 80 columns.
fn labelled_list(label: &str, items: &[String]) -> String {
    const INDENT: &str = "              ";
    let lines = textwrap::fill(&items.join(", "), 80 - INDENT.len());
    format!("  {FAINT}{label:12}{FAINT:#}{}", lines.replace('\n', &format!("\n{INDENT}")))
}
