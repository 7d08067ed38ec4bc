//! Signals, terminals, and files that change under the command.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

use crate::folder::{Folder, wide_table};

/// Waits until a file in the process's folder of `/proc` says something.
fn wait_for(child: &mut Child, name: &str, is_ready: impl Fn(&str) -> bool) {
    while !is_ready(&fs::read_to_string(format!("/proc/{}/{name}", child.id())).unwrap()) {
        assert!(child.try_wait().unwrap().is_none(), "the command ended early");
        sleep(Duration::from_millis(1));
    }
}

/// Runs `command` until it has started its output, and waits for the rest of an Arrow stream.
fn stalled(folder: &Folder, mut command: Command) -> (Child, Vec<u8>) {
    let stream = folder.command("decompress in.vortex - --format arrow").output().unwrap().stdout;
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // No pipe holds this much, so the write returns only once batches are being read.
    let (start, rest) = stream.split_at(stream.len() - 8);
    child.stdin.as_mut().unwrap().write_all(start).unwrap();
    (child, rest.to_vec())
}

const FROM_PIPE: &str = "compress - old.vortex --format arrow -q";

#[test]
fn a_signal_after_the_last_batch_leaves_the_old_file() {
    let folder = Folder::with_table(&wide_table(100_000));
    folder.write("old.vortex", "old");
    let (mut child, _) = stalled(&folder, folder.command(FROM_PIPE));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    // This closes the pipe, which ends the stream as if all were well.
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(folder.read("old.vortex"), b"old");
}

#[test]
fn a_signal_stops_a_filter_that_matches_nothing() {
    let folder = Folder::with_table(&wide_table(50_000));
    folder.write("old.csv", "old");
    let rows = [".."; 30_000].join(",");
    let arguments = format!("decompress in.vortex old.csv --where 'x = 1.5' --rows {rows}");
    let mut child = folder.command(&arguments).spawn().unwrap();
    let catches_sigterm = |status: &str| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t")).unwrap();
        u64::from_str_radix(mask, 16).unwrap() >> (Signal::TERM.as_raw() - 1) & 1 == 1
    };
    wait_for(&mut child, "status", catches_sigterm);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(folder.read("old.csv"), b"old");
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::with_table(&wide_table(100_000));
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("."));
    shell.args(["-c", &format!("trap '' INT; exec \"$0\" {FROM_PIPE}"), env!("CARGO_BIN_EXE_vxc")]);
    let (mut child, rest) = stalled(&folder, shell);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.stdin.as_mut().unwrap().write_all(&rest).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(folder.read("old.vortex") == folder.read("in.vortex"));
}

#[test]
fn a_terminal_is_asked_before_one_vortex_file_replaces_another() {
    let folder = Folder::with_ledger();
    for (verb, answer) in [("compress", "\n"), ("decompress", "n\n"), ("compress", "y\n")] {
        folder.write("second.vortex", "old");
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let screen = pty::openpt(flags).unwrap();
        pty::unlockpt(&screen).unwrap();
        let terminal = pty::ioctl_tiocgptpeer(&screen, flags).unwrap();
        let mut command = folder.command(&format!("{verb} ledger.vortex second.vortex"));
        let mut child =
            command.stdin(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
        drop(command);
        let (mut screen, mut shown) = (File::from(screen), Vec::new());
        screen.write_all(answer.as_bytes()).unwrap();
        // A terminal reports its end as an error.
        screen.read_to_end(&mut shown).unwrap_err();
        assert!(String::from_utf8(shown).unwrap().contains("Replace second.vortex"));
        assert_eq!(child.wait().unwrap().success(), answer == "y\n");
        assert_eq!(folder.read("second.vortex") != b"old", answer == "y\n");
    }
    folder.write("second.vortex", "old");
    folder.output("compress ledger.vortex second.vortex");
    assert_eq!(folder.read("second.vortex"), folder.read("ledger.vortex"));
}

#[test]
fn a_signal_leaves_a_table_as_it_was() {
    let folder = Folder::with_table(&wide_table(100_000));
    folder.output("decompress in.vortex first.vortex --rows 0");
    folder.output("append first.vortex t/");
    let before = folder.files("t");
    let (mut child, _) = stalled(&folder, folder.command("append - t/ --format arrow -q"));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(folder.files("t"), before);
}
