//! What people see.

use std::io::Read;

use itertools::Itertools;
use rustix::pty::{self, OpenptFlags};
use unicode_width::UnicodeWidthStr;

use crate::folder::{Folder, assert_transcript};
use crate::lake::converted_month;

/// What a command shows on a terminal, which does not tell its size and so has 80 columns.
pub(crate) fn on_terminal(mut command: std::process::Command) -> String {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = pty::openpt(flags).unwrap();
    pty::unlockpt(&screen).unwrap();
    let terminal = pty::ioctl_tiocgptpeer(&screen, flags).unwrap();
    command.env("TERM", "xterm").stdout(terminal.try_clone().unwrap()).stderr(terminal);
    let mut child = command.spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal reports its end as an error.
    std::fs::File::from(screen).read_to_end(&mut shown).unwrap_err();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

fn shown(folder: &Folder, arguments: &str) -> String {
    let mut command = folder.command(arguments);
    command.env("NO_COLOR", "1");
    let text = on_terminal(command).replace("\r\n", "\n");
    // A progress bar erases itself.
    text.rsplit("\x1b[2K").next().unwrap().to_owned()
}

#[test]
fn rows_and_totals_are_aligned_unless_a_format_is_named() {
    let folder = converted_month();
    let commands = ["decompress out/ -", "totals out/ --by account --sum amount --mean amount"];
    assert_transcript!(commands.map(|command| shown(&folder, command)).join("\n"));
    for command in commands {
        assert_eq!(shown(&folder, &format!("{command} --format csv")), folder.output(command));
    }
}

#[test]
fn no_line_is_wider_than_the_terminal_and_no_value_of_a_row_is_cut() {
    let (folder, wide, memo) = (Folder::new(), "9".repeat(76), "paid by transfer ".repeat(9));
    let header = "a rather long name for a column,memo,small";
    folder.write("in.csv", format!("{header}\n-{wide},{},1.5\n{wide},摘要,2\n", memo.trim()));
    folder.output("compress in.csv in.vortex");
    let helps = ["", "compress", "decompress", "sum", "totals", "inspect", "verify", "editions"];
    let jobs = [
        "decompress in.vortex -",
        "totals in.vortex --by memo --sum 'a rather long name for a column'",
        "inspect in.vortex --cascades",
        "verify in.vortex --against in.csv",
        "editions",
    ];
    for arguments in
        helps.map(|name| format!("{name} --help")).into_iter().chain(jobs.map(String::from))
    {
        let text = shown(&folder, &arguments);
        assert!(text.lines().all(|line| line.width() <= 80), "{text}");
    }
    let words = shown(&folder, jobs[0]).split_whitespace().join(" ");
    assert!(words.contains(&format!("-{wide} memo {memo}small 1.5")), "{words}");
}
