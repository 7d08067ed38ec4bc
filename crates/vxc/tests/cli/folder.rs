//! A scratch folder to run the command in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, RecordBatch};
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;
use arrow_select::concat::concat_batches;
use itertools::Itertools;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::minio::{self, Minio};

pub(crate) const LEDGER: &str = "\
id,day,booked,account,amount,settled
0,2024-01-30,2024-01-30T09:30:00Z,cash,5726.920000000000000000,true
1,2024-01-31,2024-01-31T23:59:59Z,fees,1.000000000000000001,false
2,2024-02-01,2024-02-01T00:00:00Z,cash,-0.050000000000000000,true
3,2024-02-02,,it's,,
4,2024-02-29,2024-02-29T12:00:00Z,,1.000000000000000000,false
";

pub(crate) struct Folder(TempDir, Vec<(&'static str, String)>);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap(), Vec::new())
    }

    /// A folder whose commands reach `s3://bucket/` on a server.
    pub(crate) fn with_store(server: &Minio) -> Self {
        let variables = vec![
            ("AWS_ENDPOINT_URL", format!("http://{}", server.address)),
            ("AWS_ACCESS_KEY_ID", minio::KEY.to_owned()),
            ("AWS_SECRET_ACCESS_KEY", minio::SECRET.to_owned()),
            ("AWS_REGION", "us-east-1".to_owned()),
        ];
        Self(TempDir::new().unwrap(), variables)
    }

    /// A folder with `ledger.csv` and `ledger.vortex`.
    pub(crate) fn with_ledger() -> Self {
        let folder = Self::new();
        folder.write("ledger.csv", LEDGER);
        folder.output("compress ledger.csv ledger.vortex");
        folder
    }

    /// A folder with `in.arrow` and `in.vortex`.
    pub(crate) fn with_table(table: &RecordBatch) -> Self {
        let folder = Self::new();
        folder.write_arrow("in.arrow", table);
        folder.output("compress in.arrow in.vortex");
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn write_arrow(&self, name: &str, table: &RecordBatch) {
        let file = File::create(self.path(name)).unwrap();
        let mut writer = FileWriter::try_new(file, &table.schema()).unwrap();
        writer.write(table).unwrap();
        writer.finish().unwrap();
    }

    /// The table in a Vortex file, by way of `vxc decompress`.
    pub(crate) fn decompressed(&self, name: &str) -> RecordBatch {
        self.output(&format!("decompress {name} out.arrow"));
        let reader =
            FileReader::try_new(File::open(self.path("out.arrow")).unwrap(), None).unwrap();
        concat_batches(&reader.schema(), &reader.map(Result::unwrap).collect_vec()).unwrap()
    }

    /// The command, with arguments that are split as a shell would split them.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vxc"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").envs(self.1.clone());
        command
    }

    /// The standard output of a command that has to succeed.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &str) -> String {
        let done = self.command(arguments).output().unwrap();
        assert!(done.status.success(), "{arguments}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap()
    }

    /// The standard error of a command that has to fail.
    #[track_caller]
    pub(crate) fn error(&self, arguments: &str) -> String {
        let done = self.command(arguments).output().unwrap();
        let said = String::from_utf8(done.stderr).unwrap();
        assert_eq!(done.status.code(), Some(1), "{arguments}: {said}");
        said
    }

    /// Runs a command that has to fail, with a text in its error.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, reason: &str) {
        let said = self.error(arguments);
        assert!(said.contains(reason), "{arguments}: {said}");
    }

    /// The total of the column `x`.
    #[track_caller]
    pub(crate) fn sum(&self, source: &str) -> String {
        self.output(&format!("sum {source} x")).trim_end().to_owned()
    }

    /// Writes a Parquet or a Vortex file with the rows of some CSV.
    pub(crate) fn write_as(&self, name: &str, csv: &str) {
        self.write(".rows.csv", csv);
        self.write(name, "");
        self.output("compress .rows.csv .rows.vortex");
        let format = if name.ends_with(".vortex") { "vortex" } else { "parquet" };
        self.output(&format!("decompress .rows.vortex .rows --format {format}"));
        fs::rename(self.path(".rows"), self.path(name)).unwrap();
    }

    /// The paths of all files below a folder, hidden ones too.
    pub(crate) fn files(&self, folder: &str) -> Vec<String> {
        let entries = WalkDir::new(self.path(folder)).sort_by_file_name().into_iter();
        let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
        let below =
            |path: &Path| path.strip_prefix(self.path(folder)).unwrap().display().to_string();
        files.map(|file| below(file.path())).collect()
    }

    /// Each command with its output, its standard error behind `!`, and any exit code but 0.
    pub(crate) fn transcript(&self, commands: &[&str]) -> String {
        let run = |arguments: &&str| {
            let done = self.command(arguments).output().unwrap();
            let mut text = format!("$ vxc {}\n", arguments.replace('\x1b', "<ESC>"));
            text += str::from_utf8(&done.stdout).unwrap();
            text.extend(
                str::from_utf8(&done.stderr)
                    .unwrap()
                    .lines()
                    .map(|line| format!("! {line}").trim_end().to_owned() + "\n"),
            );
            if !done.status.success() {
                text += &format!("exit {}\n", done.status.code().unwrap());
            }
            text
        };
        let here = format!("{}/", self.0.path().canonicalize().unwrap().display());
        commands.iter().map(run).join("\n").replace(&here, "")
    }
}

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub(crate) fn decimals(values: impl Into<Decimal128Array>, precision: u8, scale: i8) -> ArrayRef {
    Arc::new(values.into().with_precision_and_scale(precision, scale).unwrap())
}

/// A column `x` of irregular decimals that need more than 64 bits.
pub(crate) fn wide_table(rows: u64) -> RecordBatch {
    let value = |row: u64| {
        i128::from(row.pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15)) * 257 + i128::from(row % 251)
    };
    table([("x", decimals((0..rows).map(value).collect_vec(), 38, 18))])
}

/// A snapshot without the figures and schemes that follow the clock or the compressor's tuning.
macro_rules! assert_transcript {
    ($transcript:expr) => {
        insta::with_settings!({ omit_expression => true, filters => vec![
            (r"(?m)^(! (bytes|time) +).*", "$1[figures]"),
            (r"(?m)^  (schemes|--compact) .*\n(   .*\n)*", ""),
            (r"bytes \d+\.\.\d+", "bytes [range]"),
        ] }, { insta::assert_snapshot!($transcript) })
    };
}
pub(crate) use assert_transcript;
