//! Standard input and output, formats by flag, and casts on the way out.

use std::io::Write;
use std::process::{Output, Stdio};

use arrow_ipc::reader::StreamReader;

use crate::folder::{Folder, LEDGER, assert_transcript};

fn piped(folder: &Folder, arguments: &str, input: &[u8]) -> Output {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn every_format_passes_through_a_pipe() {
    let folder = Folder::with_ledger();
    let inputs = if cfg!(unix) { &["-", "/dev/stdin"][..] } else { &["-"] };
    for format in ["csv", "tsv", "jsonl", "csv.gz", "arrow", "parquet", "vortex"] {
        let mut command = folder.command(&format!("decompress ledger.vortex - --format {format}"));
        let bytes = command.output().unwrap().stdout;
        for input in inputs {
            let done =
                piped(&folder, &format!("compress {input} new.vortex --format {format}"), &bytes);
            assert!(done.status.success(), "{format}: {done:?}");
            assert_eq!(folder.output("decompress new.vortex -"), LEDGER, "{format}");
            std::fs::remove_file(folder.path("new.vortex")).unwrap();
        }
    }
}

#[test]
fn arrow_is_a_stream_on_standard_output_and_either_form_on_standard_input() {
    let folder = Folder::with_ledger();
    let table = folder.decompressed("ledger.vortex");
    let done = folder.command("decompress ledger.vortex - --format arrow").output().unwrap();
    assert_eq!(
        StreamReader::try_new(&done.stdout[..], None).unwrap().next().unwrap().unwrap(),
        table
    );

    let compress = "compress - new.vortex --format arrow";
    for cut in [0, 3, done.stdout.len() - 20] {
        assert_eq!(piped(&folder, compress, &done.stdout[..cut]).status.code(), Some(1));
        assert!(!folder.path("new.vortex").exists());
    }
    assert!(piped(&folder, compress, &folder.read("out.arrow")).status.success());
    assert_eq!(folder.decompressed("new.vortex"), table);
}

#[test]
fn output_is_cast_exactly_or_not_at_all() {
    let folder = Folder::with_ledger();
    assert_transcript!(folder.transcript(&[
        "decompress ledger.vortex - --rows 0,2 --columns id,amount --type amount=decimal(9,2)",
        "decompress ledger.vortex - --rows 1,3 --format jsonl --type id=text",
        "decompress ledger.vortex out.parquet --type amount=decimal(9,2)",
        "decompress ledger.vortex out.parquet --type day=int64",
        "decompress ledger.vortex some.vortex --where 'amount > 1' --columns amount,id",
        "decompress some.vortex -",
        "decompress ledger.vortex some.vortex",
        "compress - out.vortex",
    ]));
    assert_eq!(folder.names(), ["ledger.csv", "ledger.vortex", "some.vortex"]);
}

#[test]
fn uint256_stays_a_number_in_every_format() {
    let largest = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    let folder = Folder::new();
    folder.write("in.csv", format!("id,value\n1,0x{}\n2,\n3,7\n", "f".repeat(64)));
    folder.output("compress in.csv in.vortex --type value=uint256");
    let json = folder.output("decompress in.vortex - --format jsonl --rows 0");
    assert_eq!(json, format!("{{\"id\":1,\"value\":{largest}}}\n"));
    for (name, out, back) in [
        ("a.parquet", "", ""),
        ("a.arrow", "", ""),
        ("a.vortex", "", ""),
        ("a.jsonl", "", "--type value=uint256"),
        ("a.parquet", "--type value=bytes", "--type value=uint256"),
        ("a.parquet", "--type value=text", "--type value=uint256"),
    ] {
        folder.output(&format!("decompress in.vortex {name} {out}"));
        folder.output(&format!("compress {name} back.vortex {back}"));
        assert_eq!(
            folder.output("decompress back.vortex -"),
            format!("id,value\n1,{largest}\n2,\n3,7\n")
        );
    }
}

#[test]
fn a_ledger_from_spark_is_compressed_totalled_and_given_back() {
    let folder = Folder::new();
    folder.write("ledger.parquet", include_bytes!("../data/spark.parquet"));
    assert_transcript!(folder.transcript(&[
        "compress ledger.parquet ledger.vortex -q",
        "sum ledger.vortex amount --where \"booked >= '2024-01-01'\"",
        "sum ledger.vortex amount --where \"valid_to = '9999-12-31'\"",
        "decompress ledger.vortex back.parquet",
        "compress back.parquet back.vortex -q",
        "decompress back.vortex -",
    ]));
}
