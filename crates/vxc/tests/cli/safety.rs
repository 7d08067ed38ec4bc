//! Failures lose nothing, and files cannot steer the terminal.

use std::io::Read;
use std::process::Stdio;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{Array, DictionaryArray, Int8Array, RecordBatch, StringArray};
use arrow_schema::{Field, Schema};
use vortex_file::{Role, VortexFile};

use crate::folder::{Folder, assert_transcript, decimals, table, wide_table};

/// Flips a bit in the last segment of values of each of some columns.
fn damage(folder: &Folder, name: &str, columns: &[usize]) {
    let inspection = VortexFile::open(folder.path(name)).unwrap().inspect().unwrap();
    let mut bytes = folder.read(name);
    for &column in columns {
        let segments = &inspection.columns[column].segments;
        let last = segments.iter().rfind(|segment| segment.role == Role::Data).unwrap();
        bytes[last.bytes.start as usize] ^= 1;
    }
    folder.write(name, bytes);
}

#[test]
fn damage_is_located_and_spares_other_columns() {
    let folder = Folder::with_ledger();
    folder.write("cut.vortex", &folder.read("ledger.vortex")[..100]);
    damage(&folder, "ledger.vortex", &[3, 4]);
    assert_transcript!(folder.transcript(&[
        "verify ledger.vortex",
        "sum ledger.vortex amount",
        "sum ledger.vortex id",
        "verify cut.vortex",
    ]));
}

#[test]
fn a_failure_half_way_leaves_every_file_as_it_was() {
    let folder = Folder::with_table(&wide_table(70_000));
    damage(&folder, "in.vortex", &[0]);
    let outputs = ["old.arrow", "old.csv", "old.parquet", "old.vortex"];
    outputs.iter().for_each(|name| folder.write(name, "old"));
    let before = folder.names();
    for name in outputs {
        let verb = if name == "old.vortex" { "compress" } else { "decompress" };
        let done =
            folder.command(&format!("{verb} in.vortex {name} --threads 1")).output().unwrap();
        assert_eq!(done.status.code(), Some(1));
        assert_eq!(folder.read(name), b"old");
    }
    assert_eq!(folder.names(), before);
}

#[test]
fn what_parquet_cannot_hold_is_refused() {
    let folder = Folder::with_table(&table([("x", decimals(vec![1], 5, -5))]));
    assert_transcript!(folder.transcript(&["decompress in.vortex out.parquet"]));
    assert_eq!(folder.names(), ["in.arrow", "in.vortex"]);
}

/// Undoes what a shell does to a background job, as these tests may be.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn heeding_ctrl_c(mut command: std::process::Command) -> std::process::Command {
    use std::os::unix::process::CommandExt;

    // SAFETY: `signal` is async-signal-safe, and so may run between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        });
    }
    command
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_the_old_file_and_no_other() {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};

    let folder = Folder::with_table(&wide_table(50_000));
    folder.write("old.csv", "old");
    let many_times = format!("decompress in.vortex old.csv --rows {}", [".."; 1000].join(","));
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let mut child = heeding_ctrl_c(folder.command(&many_times)).spawn().unwrap();
        let counters = format!("/proc/{}/io", child.id());
        while std::fs::read_to_string(&counters).unwrap().contains("wchar: 0\n") {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(folder.read("old.csv"), b"old");
        assert_eq!(folder.names(), ["in.arrow", "in.vortex", "old.csv"]);
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_table(&wide_table(50_000));
    let mut command = folder.command("decompress in.vortex -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.code(), &done.stderr[..]), (Some(0), &b""[..]));
}

const HOSTILE: &str = "a\x1b]0;title\x07\u{9b}\u{202e}\x7f";

fn hostile_folder() -> Folder {
    Folder::with_table(&table([
        (HOSTILE, Arc::new(StringArray::from(vec![HOSTILE]))),
        ("n", Arc::new(Int8Array::from(vec![1]))),
    ]))
}

fn assert_harmless(shown: &str) {
    assert!(shown.contains("202e"), "{shown:?}");
    assert!(!shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\x7f']), "{shown:?}");
}

#[test]
fn reports_and_errors_spell_out_control_characters() {
    let folder = hostile_folder();
    for arguments in [
        "inspect in.vortex".to_owned(),
        "inspect in.vortex --json".to_owned(),
        format!("sum in.vortex '{HOSTILE}'"),
        format!("verify '{HOSTILE}'"),
        format!("sum in.vortex n --rows '{HOSTILE}'"),
    ] {
        let done = folder.command(&arguments).output().unwrap();
        assert_harmless(str::from_utf8(&[done.stdout, done.stderr].concat()).unwrap());
    }
    let json: serde_json::Value = folder.output("inspect in.vortex --json").parse().unwrap();
    assert_eq!(json["columns"][0]["name"], HOSTILE);
    assert!(folder.output("decompress in.vortex -").contains(HOSTILE));
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_colour_and_progress_but_no_raw_values() {
    use crate::terminal::on_terminal;

    let folder = hostile_folder();
    assert_harmless(&on_terminal(folder.command("decompress in.vortex - --format csv")));
    assert!(on_terminal(folder.command("compress in.arrow in.vortex")).contains("1 of 1 rows"));
    assert!(on_terminal(folder.command("inspect in.vortex")).contains("\x1b[1mrows"));
    for arguments in ["inspect in.vortex", "decompress in.vortex -"] {
        let mut plain = folder.command(arguments);
        plain.env("NO_COLOR", "1");
        assert_harmless(&on_terminal(plain));
    }
}

#[test]
fn wrong_usage_repeats_no_credential() {
    for arguments in [
        "sum 'http://user:SECRET@[127.0.0.1/a?sig=SECRET' x",
        "verify a.vortex '--against=nosuch://user:SECRET@127.0.0.1/a'",
        "inspect a.vortex 'http://127.0.0.1/a?sig=SECRET'",
        "'http://user:SECRET@127.0.0.1/a\x1b'",
    ] {
        let done = Folder::new().command(arguments).output().unwrap();
        let said = String::from_utf8(done.stderr).unwrap();
        assert_eq!(done.status.code(), Some(2), "{said}");
        assert!(said.contains("127.0.0.1") && !said.contains("SECRET"), "{said}");
    }
}

#[test]
fn an_output_has_no_category_of_a_row_that_was_not_chosen() {
    let clients: DictionaryArray<Int8Type> = ["alice", "bartholomew"].into_iter().collect();
    let field = Field::new("client", clients.data_type().clone(), false).with_dict_is_ordered(true);
    let rows = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(clients)]);
    let folder = Folder::with_table(&rows.unwrap());
    let has_others =
        |name: &str| String::from_utf8_lossy(&folder.read(name)).contains("bartholomew");
    for choice in ["--where \"client = 'alice'\"", "--rows 0"] {
        folder.output(&format!("decompress in.vortex chosen.vortex {choice}"));
        folder.output(&format!("decompress in.vortex chosen.arrows {choice}"));
        folder.output("decompress chosen.vortex again.arrows");
        assert!(!["chosen.vortex", "chosen.arrows", "again.arrows"].into_iter().any(has_others));
    }
    folder.output("decompress in.vortex all.arrows");
    assert!(has_others("all.arrows"));
}
