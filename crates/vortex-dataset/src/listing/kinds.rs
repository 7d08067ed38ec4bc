//! Which files may hold rows, going by their names.

use std::path::Path;

use super::walk::split;
use crate::Entry;

/// Documents, pictures, programs and checksums.
const OTHER_EXTENSIONS: [&str; 39] = [
    "bat", "cfg", "conf", "crc", "css", "doc", "docx", "dvc", "gif", "htm", "html", "ini", "ipynb",
    "jpeg", "jpg", "js", "lock", "log", "md", "md5", "pdf", "png", "ps1", "py", "pyc", "r", "rs",
    "rst", "sh", "sha1", "sha256", "sha512", "sig", "sql", "svg", "toml", "webp", "yaml", "yml",
];
/// Names that mean the same with the extension `.txt`, or with none.
const OTHER_NAMES: [&str; 12] = [
    "changelog",
    "checksums",
    "copying",
    "licence",
    "license",
    "makefile",
    "md5sums",
    "notes",
    "notice",
    "readme",
    "requirements",
    "sha256sums",
];
/// Formats in which an empty file is one of no rows, rather than one that was cut short.
const TEXT_EXTENSIONS: [&str; 5] = ["csv", "json", "jsonl", "ndjson", "tsv"];

/// Whether a file that the caller cannot read must not be skipped.
pub(super) fn may_hold_rows(path: &str, entry: &Entry) -> bool {
    let name = split(path).1.to_ascii_lowercase();
    entry.size() > 0
        && !OTHER_NAMES.contains(&name.trim_end_matches(".txt"))
        && !has_extension(&name, &OTHER_EXTENSIONS)
}

pub(super) fn is_empty_text(path: &str, entry: &Entry) -> bool {
    entry.size() == 0 && has_extension(path, &TEXT_EXTENSIONS)
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let own = Path::new(path).extension().unwrap_or_default();
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
}
