//! A file that may hold rows is counted once or refused, by every command that reads a folder.

use crate::folder::Folder;
use crate::minio::Minio;

/// Every way of reading a source must fail, with a text in its error.
#[track_caller]
fn assert_refused(folder: &Folder, source: &str, reason: &str) {
    folder.write_as("first.vortex", "x\n1\n");
    for command in [
        "compress {} out/",
        "compress {} all.vortex",
        "append {} table/",
        "verify first.vortex --against {}",
    ] {
        folder.refuses(&command.replace("{}", source), reason);
    }
}

#[test]
fn the_folder_of_another_systems_log_is_refused_from_within_too() {
    let folder = Folder::new();
    folder.write_as("iceberg/data/part-0.parquet", "x\n1\n");
    folder.write("iceberg/metadata/00001-a.metadata.json", "{}");
    folder.write_as("delta/day=1/part-0.parquet", "x\n1\n");
    folder.write("delta/_delta_log/00000000000000000000.json", "{}");
    folder.write_as("duck/main/t/ducklake-0199c2a4-6f0e-7d3a-9b1c-5e8f7a2d4c61.parquet", "x\n1\n");
    for (source, way) in [
        ("iceberg/", "pyiceberg"),
        ("iceberg/data/", "pyiceberg"),
        ("delta/", "deltalake"),
        ("delta/day=1/", "deltalake"),
        ("'delta/day=1/*.parquet'", "deltalake"),
        ("duck/main/t/", "ducklake:"),
    ] {
        assert_refused(&folder, source, way);
    }
}

#[test]
fn a_file_of_no_known_format_is_refused_and_a_document_is_not() {
    for name in ["000000_0", "mar.csv.bz2", "metadata.json"] {
        let folder = Folder::new();
        folder.write_as("lake/jan.parquet", "x\n1\n");
        folder.write("lake/README.md", "A synthetic ledger");
        let said = folder.transcript(&["compress lake/ jan.vortex -q"]);
        assert!(said.contains("warning: left out 1 file") && !said.contains("exit"), "{said}");
        folder.write_as(&format!("lake/{name}"), "x\n10\n");
        assert_refused(&folder, "lake/", name);
    }
}

#[test]
fn a_folder_of_two_formats_is_all_or_nothing() {
    let folder = Folder::new();
    folder.write_as("lake/a.vortex", "x\n1\n");
    folder.write_as("lake/b.parquet", "x\n10\n");
    for command in
        ["sum lake/ x", "totals lake/", "inspect lake/", "verify lake/", "decompress lake/ -"]
    {
        folder.refuses(command, "b.parquet");
    }
    folder.output("compress lake/ out/");
    assert_eq!(folder.sum("out/"), "11");
}

#[test]
fn a_glob_takes_the_folders_that_it_matches() {
    let folder = Folder::new();
    folder.write_as("lake/a.parquet", "x\n1\n");
    folder.write_as("lake/b.parquet/day=1/part-0.parquet", "x\n10\n");
    for output in ["all.vortex", "out/"] {
        folder.output(&format!("compress 'lake/*.parquet' {output}"));
        assert_eq!(folder.sum(output), "11");
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_a_partition_does_not_double_it() {
    let folder = Folder::new();
    folder.write_as("lake/day=1/a.vortex", "x\n1\n");
    std::os::unix::fs::symlink("day=1", folder.path("lake/latest")).unwrap();
    assert_eq!(folder.output("totals lake/ --by day --sum x"), "day,rows,sum_x\n1,1,1\n");
}

#[test]
fn an_empty_csv_among_others_has_no_rows() {
    let folder = Folder::new();
    folder.write("lake/a.csv", "x\n1\n");
    folder.write("lake/b.csv", "");
    for output in ["all.vortex", "out/"] {
        folder.output(&format!("compress lake/ {output}"));
        folder.output(&format!("verify {output} --against lake/"));
        assert_eq!(folder.sum(output), "1");
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_folder_in_a_store_may_be_named_as_a_file() {
    let server = Minio::start();
    let folder = Folder::with_store(&server);
    folder.write_as("lake/day=1/a.vortex", "x\n1\n");
    folder.write_as("lake/day=2/a.vortex", "x\n10\n");
    folder.output("decompress lake/ s3://bucket/sales.parquet/ --format parquet");
    folder.output("compress s3://bucket/sales.parquet s3://bucket/out/");
    folder.output("verify s3://bucket/out --against s3://bucket/sales.parquet");
    assert_eq!(folder.sum("s3://bucket/out"), "11");
}
