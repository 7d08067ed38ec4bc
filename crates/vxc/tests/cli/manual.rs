//! The examples of the manual.

use std::fs;

use itertools::Itertools;

use crate::folder::Folder;

const MANUAL: &str = include_str!("../../README.md");

/// Whether a line is the one that the manual shows, where `…` stands for any text.
fn is_shown(line: &str, shown: &str) -> bool {
    match shown.split_once('…') {
        None => line == shown,
        Some((start, end)) => line.strip_prefix(start).is_some_and(|rest| {
            rest.char_indices()
                .map(|(at, _)| &rest[at..])
                .chain([""])
                .any(|rest| is_shown(rest, end))
        }),
    }
}

#[test]
fn a_ledger_goes_through_its_month() {
    let (_, section) = MANUAL.split_once("### A month of a ledger").unwrap();
    let (section, _) = section.split_once("\n## ").unwrap();
    let blocks = section.split("```").filter_map(|block| block.strip_prefix("console"));
    let steps = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect_vec();
    assert!(steps.len() > 20);

    let folder = Folder::new();
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        if let Some(name) = command.strip_prefix("cat ") {
            folder.write(name, shown);
            continue;
        }
        let done = folder.command(command.strip_prefix("vxc ").unwrap()).output().unwrap();
        let said = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        let is_same = said
            .lines()
            .zip_longest(shown.lines())
            .all(|pair| pair.both().is_some_and(|(line, shown)| is_shown(line.trim_end(), shown)));
        assert!(is_same, "$ {command}\n{said}");
        assert_eq!(done.status.success(), !shown.starts_with("error:"), "{command}");
    }
    for file in folder.files("ledger") {
        let bytes = folder.read(&format!("ledger/{file}"));
        assert!(!String::from_utf8_lossy(&bytes).contains("alice"), "{file}");
    }
}

#[test]
fn a_lake_keeps_its_total_when_it_is_compacted_and_converted_again() {
    let (_, examples) = MANUAL.split_once("\n\nvxc compress lake/ out/\n").unwrap();
    let examples = examples.lines().map_while(|line| line.strip_prefix("vxc "));
    let examples = ["compress lake/ out/"].into_iter().chain(examples).collect_vec();
    let folder = Folder::new();
    let run = || examples.iter().map(|example| folder.output(example)).collect_vec().pop().unwrap();

    let rows = ["cash,5726.920000000000000001\n", "fees,-0.000000000000000003\n"];
    let days = ["2024-01-30", "2024-01-31", "2024-02-01"];
    for (day, (part, row)) in days.iter().cartesian_product(rows.iter().enumerate()) {
        folder.write_as(
            &format!("lake/day={day}/part-{part}.parquet"),
            &format!("account,amount\n{row}"),
        );
    }
    let totals =
        "account,rows,sum_amount\ncash,2,11453.840000000000000002\nfees,2,-0.000000000000000006\n";
    assert_eq!(run(), totals);

    fs::remove_dir_all(folder.path("lake")).unwrap();
    for day in days {
        let all = format!("account,amount\n{}", rows.concat());
        folder.write_as(&format!("lake/day={day}/compacted.parquet"), &all);
    }
    assert_eq!(run(), totals);
}
