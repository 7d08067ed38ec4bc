//! Help, wrong usage and completions.

use crate::folder::{Folder, assert_transcript};

#[test]
fn help_has_examples() {
    assert_transcript!(Folder::new().transcript(&[
        "--help",
        "compress --help",
        "decompress --help",
        "sum -h",
        "inspect --help",
        "verify --help",
        "append -h",
        "delete -h",
        "optimize -h",
        "history -h",
        "vacuum -h",
        "editions --help",
        "completions --help",
    ]));
}

#[test]
fn wrong_usage_exits_with_2() {
    assert_transcript!(Folder::new().transcript(&[
        "compress a.csv",
        "compress a.xlsx a.vortex",
        "compress a.vortex a.parquet",
        "compress a.csv a.vortex --edition core2026.08",
        "compress a.csv a.vortex --threads 0",
        "decompress a.vortex b.xlsx",
        "append a.csv t/ --key a --replace-where 'a = 1'",
        "verify a.vortex --unordered",
        "inspekt a.vortex",
    ]));
}

#[test]
fn completions_know_the_flags_and_the_editions() {
    for shell in ["bash", "fish", "zsh"] {
        let script = Folder::new().output(&format!("completions {shell}"));
        assert!(script.contains("compact") && script.contains("core2025.05.0"), "{shell}");
    }
}
