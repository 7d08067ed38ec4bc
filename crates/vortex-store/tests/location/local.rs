use std::fs;
use std::io::Write;

use vortex_store::{Found, Location};

fn write(location: &Location, bytes: &[u8]) {
    let mut output = location.create_with_folders().unwrap();
    output.write_all(bytes).unwrap();
    output.commit().unwrap();
}

#[test]
fn a_listing_is_sorted_and_leaves_out_refused_names() {
    let folder = tempfile::tempdir().unwrap();
    let lake = Location::from(folder.path());
    for name in ["b/2", "b/_tmp/3", "a", "_SUCCESS", "b/1"] {
        write(&lake.join(name).unwrap(), name.as_bytes());
    }
    let files = lake.list(|name| !name.starts_with('_')).unwrap();
    let files: Vec<_> = files.iter().map(|file| (file.relative_path(), file.size())).collect();
    assert_eq!(files, [("a", 1), ("b/1", 3), ("b/2", 3)]);
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_an_error_unless_its_name_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("gone", folder.path().join(".lock")).unwrap();
    let lake = Location::from(folder.path());
    assert!(lake.list(|name| name != ".lock").unwrap().is_empty());
    assert!(lake.list(|_| true).unwrap_err().to_string().contains(".lock"));
}

#[test]
fn no_name_leads_outside_its_folder() {
    let lake = Location::parse("lake").unwrap();
    for path in ["", "..", "a/../../b", "/etc", "a//b", "./a", "a/"] {
        assert!(lake.join(path).is_err(), "{path}");
    }
    assert_eq!(lake.join("..a").unwrap().parent(), Some(lake));
}

#[test]
fn a_dropped_output_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = Location::from(folder.path().join("a"));
    write(&file, b"old");
    file.create().unwrap().write_all(b"newer").unwrap();
    assert_eq!(fs::read(file.as_path().unwrap()).unwrap(), b"old");
    assert!(matches!(file.find().unwrap(), Found::File(entry) if entry.size() == 3));
    file.remove().unwrap();
    assert!(matches!(file.find().unwrap(), Found::Nothing));
}
