//! Writes that fail or are killed leave the old file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use vortex_array_core::{ErrorKind, Plain};
use vortex_file::{AtomicFile, VortexFile, Writer};

use crate::support::*;

fn old_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.vortex");
    fs::write(&path, write(chunks_of(4), &ledger(10))).unwrap();
    (folder, path)
}

fn half_written(path: &Path) -> Writer<AtomicFile> {
    let batch = ledger(10_000);
    let mut writer = chunks_of(2000).with_threads(1).create(path, batch.schema()).unwrap();
    writer.write_batch(&batch).unwrap();
    writer
}

fn assert_intact(path: &Path) {
    assert_eq!(read(&VortexFile::open(path).unwrap().scan()).unwrap(), ledger(10));
}

fn files_in(folder: &TempDir) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_dropped_or_failed_writer_leaves_only_the_old_file() {
    let (folder, path) = old_file();
    drop(half_written(&path));
    let mut writer = half_written(&path);
    assert!(writer.write(&Plain::primitive(vec![1_u8])).is_err() && writer.finish().is_err());
    assert_intact(&path);
    assert_eq!(files_in(&folder), 1);
}

#[test]
fn a_killed_writer_leaves_the_old_file() {
    const TARGET: &str = "VORTEX_FILE_TEST_TARGET";
    if let Some(path) = env::var_os(TARGET) {
        let _unfinished = half_written(path.as_ref());
        println!("\nhalf written");
        // Waits to be killed, or for the parent to go away.
        return drop(io::stdin().read(&mut [0]));
    }
    let (folder, path) = old_file();
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["a_killed_writer_leaves_the_old_file", "--nocapture"])
        .env(TARGET, &path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let started = lines.any(|line| line.unwrap() == "half written");
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && started);
    assert_intact(&path);
    assert!(!cfg!(target_os = "linux") || files_in(&folder) == 1);
}

#[test]
fn a_full_disk_is_an_error_at_any_point() {
    let batch = ledger(10);
    let size = write(chunks_of(4), &batch).len();
    for room in [0, size / 2, size - 1] {
        let mut disk = vec![0; room];
        let mut writer = chunks_of(4).writer(&mut disk[..], batch.schema()).unwrap();
        let error = writer.write_batch(&batch).and_then(|()| writer.finish()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::WriteZero));
    }
}

#[test]
fn a_file_can_be_rewritten_in_place() {
    let (folder, path) = old_file();
    let old = VortexFile::open(&path).unwrap();
    let mut writer = chunks_of(100).create(&path, old.schema().unwrap()).unwrap();
    for array in old.scan().arrays().unwrap() {
        writer.write(&array.unwrap().decode().unwrap()).unwrap();
    }
    assert!(writer.finish().unwrap().bytes < old.size());
    assert_intact(&path);
    assert_eq!(files_in(&folder), 1);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, path) = old_file();
    let link = folder.path().join("latest.vortex");
    symlink(&path, &link).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let mut file = AtomicFile::create(&link).unwrap();
    file.write_all(b"new").unwrap();
    file.commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(AtomicFile::create(folder.path()).is_err());
}
