//! Folders whose files count only as far as a log says so.

use std::io;

use vortex_array_core::{Error, ErrorKind, Result, bail};

use crate::{Location, Table};

const DELTA_LOG: &str = "_delta_log";
const ANY_READER: &str = "vxc.write_dataset(ARROW_READER, OUT)";

/// A system of tables, and the Python that reads one through that system's own reader.
struct System {
    name: &'static str,
    conversion: &'static str,
}

type NameTest = fn(&str) -> bool;

/// A folder that governs all files beside and below it, if it holds a name that passes the test.
type Log = (&'static str, Option<NameTest>, System);

const LOGS: [Log; 6] = [
    (
        DELTA_LOG,
        None,
        System {
            name: "Delta",
            conversion: "vxc.write_dataset(deltalake.DeltaTable(PATH).scan(), OUT)",
        },
    ),
    (
        "metadata",
        Some(|name| {
            name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
                && name.contains(".metadata.json")
        }),
        System {
            name: "Iceberg",
            conversion: "vxc.write_dataset(pyiceberg.table.StaticTable.from_metadata(METADATA_JSON)\
                .scan().to_arrow_batch_reader(), OUT)",
        },
    ),
    (
        "_versions",
        Some(|name| name.ends_with(".manifest")),
        System {
            name: "Lance",
            conversion: "vxc.write_dataset(lance.dataset(PATH).scanner().to_reader(), OUT)",
        },
    ),
    (
        "snapshot",
        Some(|name| is_numbered(name, "snapshot-")),
        System { name: "Paimon", conversion: ANY_READER },
    ),
    (".hoodie", None, System { name: "Hudi", conversion: ANY_READER }),
    ("_spark_metadata", None, System { name: "Spark streaming", conversion: ANY_READER }),
];

/// Systems whose log lies elsewhere, and which are known by a name in a folder of their data.
const TRACES: [(NameTest, System); 3] = [
    (
        |name| name.starts_with("ducklake-") && name.matches('-').count() >= 5,
        System {
            name: "DuckLake",
            conversion: "vxc.write_dataset(duckdb.sql(\"from lake.TABLE\"), OUT)  \
                # after ATTACH 'ducklake:CATALOG' AS lake",
        },
    ),
    (
        |name| {
            ["base_0", "delta_0", "delete_delta_0"].iter().any(|start| is_transaction(name, start))
        },
        System { name: "transactional Hive", conversion: ANY_READER },
    ),
    (|name| is_numbered(name, "_started_"), System { name: "Databricks", conversion: ANY_READER }),
];

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|number| number.parse::<u64>().is_ok())
}

/// Hive pads the number of a transaction to seven digits.
fn is_transaction(name: &str, start: &str) -> bool {
    let number = name.strip_prefix(start).and_then(|rest| rest.split('_').next());
    number.is_some_and(|number| number.len() == 6 && is_numbered(number, ""))
}

/// Whether a name is worth a [`check`].
pub(super) fn may_be_log(name: &str) -> bool {
    LOGS.iter().any(|(log, ..)| *log == name) || TRACES.iter().any(|(test, _)| test(name))
}

/// Refuses a folder if this name in it shows that it is a table.
pub(super) fn check(folder: &Location, name: &str) -> Result<()> {
    let system = match LOGS.iter().find(|(log, ..)| *log == name) {
        Some((_, Some(test), system)) => {
            let names = unless_unreadable(folder.join(name)?.names())?;
            names.iter().any(|name| test(name)).then_some(system)
        }
        Some((_, None, system)) => Some(system),
        None => TRACES.iter().find(|(test, _)| test(name)).map(|(_, system)| system),
    };
    match system {
        None => Ok(()),
        Some(_) if name == DELTA_LOG && Table::exists(folder)? => bail!(
            "the log of the table {folder} says which of its files count. Read the table whole, \
             with a filter for a part, and change it with `append` and `delete`"
        ),
        Some(System { name, conversion }) => Err(Error::unsupported(format_args!(
            "{folder} belongs to a table of {name}, so its files may hold rows that were deleted \
             or replaced. Convert it through that system's own reader, in Python: {conversion}"
        ))),
    }
}

/// Refuses the folders above a location if one is a table. It returns those that hold `wanted`.
pub(super) fn check_each(
    folders: impl Iterator<Item = Location>,
    wanted: &str,
) -> Result<Vec<Location>> {
    let mut holders = Vec::new();
    for folder in folders {
        let mut candidates = LOGS.map(|(log, ..)| log).to_vec();
        candidates.push(wanted);
        match folder.as_path() {
            // A disk answers a few questions sooner than it lists a large folder, and a store does not.
            Some(path) => candidates.retain(|name| path.join(name).exists()),
            None => {
                let names = unless_unreadable(folder.names())?;
                candidates.retain(|candidate| names.iter().any(|name| name == candidate));
            }
        }
        candidates.iter().try_for_each(|name| check(&folder, name))?;
        holders.extend(candidates.contains(&wanted).then_some(folder));
    }
    Ok(holders)
}

/// Checks the logs that a folder itself holds, but for the one that a table of ours has.
pub(super) fn check_others(folder: &Location) -> Result<()> {
    let names = unless_unreadable(folder.names())?;
    names.iter().filter(|name| *name != DELTA_LOG).try_for_each(|name| check(folder, name))
}

/// A grant often ends at the folder that it names, and a web server lists nothing.
fn unless_unreadable(names: Result<Vec<String>>) -> Result<Vec<String>> {
    use io::ErrorKind::{NotADirectory, PermissionDenied};
    names.or_else(|error| match error.kind() {
        ErrorKind::Io(PermissionDenied | NotADirectory) | ErrorKind::Unsupported => Ok(Vec::new()),
        _ => Err(error),
    })
}
