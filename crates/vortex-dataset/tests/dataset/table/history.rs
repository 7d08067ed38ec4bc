use std::time::Duration;

use vortex_dataset::{DEFAULT_KEEP, parse_duration};

use super::*;

#[test]
fn history_has_the_exact_change_of_each_total() {
    let (_lake, table) = sample();
    let huge = 10_i128.pow(38) - 1;
    append(&table, ledger(&[(3, 5, "a", huge), (3, 6, "b", huge)]), &by_day()).unwrap();
    delete(&table, "id = 2");
    let told = table.history().unwrap().into_iter().map(|commit| {
        let totals =
            commit.totals.iter().map(|(name, change)| format!("{name} {change}")).join(" ");
        format!("{} +{} -{} {totals}", commit.operation, commit.rows_added, commit.rows_removed)
    });
    assert_eq!(
        told.collect_vec(),
        [
            "append +4 -0 id 10 amount 3.25",
            "append +2 -0 id 11 amount 1999999999999999999999999999999999999.98",
            "delete +0 -1 id -2 amount -2.50",
        ]
    );
}

#[test]
fn a_time_chooses_the_version_that_was_the_newest() {
    let (lake, table) = sample();
    (1..4).for_each(|id| drop(delete(&table, &format!("id = {id}"))));
    let at = |time| table.dataset(Some(AsOf::Time(time))).map(|dataset| dataset.version().unwrap());
    let (history, instant) = (table.history().unwrap(), Duration::from_micros(1));
    for commit in &history[1..] {
        assert_eq!(at(commit.time).unwrap(), commit.version);
        assert_eq!(at(commit.time - instant).unwrap(), commit.version - 1);
    }
    assert!(lake.message(at(history[0].time - instant)).contains("before version 0"));
    assert!(lake.message(try_rows(&table, Some(4))).contains("the newest is 3"));

    let time = |seconds| AsOf::Time(std::time::UNIX_EPOCH + Duration::from_secs(seconds));
    assert_eq!("20".parse::<AsOf>().unwrap(), AsOf::Version(20));
    assert_eq!("1970-01-02".parse::<AsOf>().unwrap(), time(86_400));
    assert_eq!("1970-01-01 02:00:00+01:00".parse::<AsOf>().unwrap(), time(3_600));
    assert!("-1".parse::<AsOf>().is_err());
    assert_eq!(parse_duration("7d").unwrap(), DEFAULT_KEEP);
    assert_eq!(parse_duration("0s").unwrap(), Duration::ZERO);
    assert!(["-1s", "1mo", "7"].iter().all(|text| parse_duration(text).is_err()));
}

#[test]
fn erased_values_are_nowhere_after_a_vacuum() {
    for key in ["day", "customer"] {
        let lake = Lake::new();
        let table = Table::new(lake.at("t"));
        let options = AppendOptions { partition_by: Some(vec![key.into()]), ..by_day() };
        for id in 0..11 {
            let rows = [(1, id, "ann", 1), (1, 100 + id, "zsofia", 987_654_321)];
            append(&table, ledger(&rows[..1 + usize::from(id == 3)]), &options).unwrap();
        }
        fs::write(path(&table).join("notes.txt"), "ours to keep").unwrap();
        delete(&table, "customer = 'zsofia'");
        let traces = || {
            let names = WalkDir::new(path(&table)).into_iter().flatten();
            let names = names.map(|found| found.file_name().to_string_lossy().into_owned());
            let all = contents(&table).into_values();
            let all = all.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain(names);
            all.filter(|text| text.contains("zsofia") || text.contains("9876543")).count()
        };
        assert_eq!(table.vacuum(DEFAULT_KEEP).unwrap().files, 0);
        assert!(traces() > 0 && try_rows(&table, Some(10)).unwrap().contains("zsofia"));

        let vacuumed = table.vacuum(Duration::ZERO).unwrap();
        assert_eq!((vacuumed.files, vacuumed.oldest_version, traces()), (1, 11, 0));
        let checkpoints = contents(&table).into_keys();
        assert_eq!(
            checkpoints.filter(|file| file.extension() == Some("parquet".as_ref())).count(),
            1
        );
        assert!(lake.message(try_rows(&table, Some(10))).contains("has been vacuumed"));
        assert!(path(&table).join("notes.txt").exists());
        table.verify(Some(AsOf::Version(11))).unwrap();
    }
}
