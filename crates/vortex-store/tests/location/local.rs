use std::io::{self, Read, Write};
use std::{fs, thread};

use vortex_array_core::ErrorKind;
use vortex_store::{Call, Entry, Found, Location};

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

/// What a log and a record need of any backend, in a folder that does not exist yet.
pub(crate) fn check_conditional_writes(folder: &Location) {
    let at = |name: &str| folder.join(name).unwrap();
    assert!(folder.list_after("").unwrap().is_empty() && folder.names().unwrap().is_empty());
    assert_eq!(at("1").read().unwrap_err().kind(), ErrorKind::Io(io::ErrorKind::NotFound));

    let increment = |old: Option<&[u8]>| Ok(vec![old.map_or(1, |old| old[0] + 1)]);
    let race = |writer: u8| {
        let created = at("1").create_new(&[writer]).map(|()| writer);
        (0..4).for_each(|_| at("2").update(increment).unwrap());
        let is_second = ErrorKind::Io(io::ErrorKind::AlreadyExists);
        created.inspect_err(|error| assert_eq!(error.kind(), is_second, "{error}")).ok()
    };
    let winners: Vec<_> = thread::scope(|scope| {
        let writers: Vec<_> = (0..6).map(|writer| scope.spawn(move || race(writer))).collect();
        writers.into_iter().filter_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!((at("1").read().unwrap(), at("2").read().unwrap()[0]), (winners.into(), 24));

    at("3/inner").create_new(b"a").unwrap();
    let after = folder.list_after("1").unwrap();
    assert_eq!(after.iter().map(Entry::relative_path).collect::<Vec<_>>(), ["2"]);
    let mut names = folder.names().unwrap();
    names.sort();
    assert_eq!(names, ["1", "2", "3"]);
}

#[test]
fn one_of_many_creates_a_file_and_no_update_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    check_conditional_writes(&folder.path().join("a/b").into());
}

#[test]
fn an_entry_gives_its_own_version_or_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let file = Location::from(folder.path().join("a"));
    write(&file, b"old");
    let Found::File(entry) = file.find().unwrap() else { panic!("no file") };
    let carried = Entry::new(file.clone(), "a".into(), entry.size(), entry.version());
    let (replaced, mut bytes) = (carried.source().unwrap(), Vec::new());
    entry.reader().unwrap().read_to_end(&mut bytes).unwrap();

    write(&file, b"new");
    let opened = fs::File::options().append(true).open(file.as_path().unwrap()).unwrap();
    opened.set_modified(entry.modified()).unwrap();
    assert!(entry.source().is_err());
    opened.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(carried.source().is_err());
    assert_eq!(replaced.read_range(0..3).unwrap(), bytes);

    let written_in_place = file.source().unwrap();
    (&opened).write_all(b"er").unwrap();
    assert!(written_in_place.read_range(0..3).is_err());
}

#[test]
fn a_relative_location_survives_a_change_of_the_working_directory() {
    let (start, folder) = (std::env::current_dir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("a"), "old").unwrap();
    std::env::set_current_dir(folder.path()).unwrap();
    let here = Location::parse(".").unwrap();
    std::env::set_current_dir(start).unwrap();
    let [entry] = &here.list(|_| true).unwrap()[..] else { panic!("not one file") };
    assert_eq!(entry.source().unwrap().read_range(0..3).unwrap(), "old");
    assert!(entry.location().absolute().unwrap().is_within(&folder.path().into()));
}

#[test]
fn an_interceptor_can_fail_a_call_after_it_took_effect() {
    let folder = tempfile::tempdir().unwrap();
    let lake = Location::from(folder.path()).with_interceptor(|call, _, proceed| {
        proceed()?;
        if call == Call::Commit { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    });
    assert!(lake.join("a").unwrap().create().unwrap().commit().is_err());
    assert_eq!(lake.names().unwrap(), ["a"]);
}
