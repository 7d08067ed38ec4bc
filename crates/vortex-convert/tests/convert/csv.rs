//! CSV as people save it, and as we write it.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::DataType;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_array_core::Result;
use vortex_convert::{CsvOutput, FileType, Format};

use crate::support::{assert_fails, decimals, read, table, write};

fn parse(text: &str, flags: &str) -> Result<(RecordBatch, Vec<String>)> {
    read("t.csv", text.as_bytes(), flags)
}

/// The table as we print it, and its warnings.
fn reprint(text: &str, flags: &str) -> (String, String) {
    let (batch, warnings) = parse(text, flags).unwrap();
    (print(batch, CsvOutput { raw: true, escape_controls: false }), warnings.join("\n"))
}

fn column(text: &str, flags: &str) -> ArrayRef {
    parse(text, flags).unwrap().0.column(0).clone()
}

fn print(batch: RecordBatch, options: CsvOutput) -> String {
    String::from_utf8(write(Format::Csv, &[batch], options).unwrap()).unwrap()
}

fn print_column(array: ArrayRef) -> String {
    print(table([("x", array)]), CsvOutput::default())
}

#[test]
fn declared_decimals_are_exact() {
    assert_eq!(&column("x\n1.0\n123.00", "--type x=decimal(3,0)"), &decimals(&[1, 123], 3, 0));
    assert_eq!(&column("x\n2038.50", "--type x=decimal(6,2)"), &decimals(&[203_850], 6, 2));
    assert_eq!(&column("x\n-1e3", "--type x=decimal(38,6)"), &decimals(&[-1_000_000_000], 38, 6));
    assert_eq!(&column("x\n100000\n0", "--type x=decimal(5,-5)"), &decimals(&[1, 0], 5, -5));
}

#[test]
fn values_that_do_not_fit_a_declared_type_are_located() {
    for (value, name) in [
        ("1.239", "decimal(5,2)"),
        ("1000", "decimal(5,2)"),
        ("0.0001", "decimal(5,2)"),
        ("128", "int8"),
        ("-1", "uint64"),
        ("1e99", "float32"),
        ("2024-01-01T10:00", "date"),
        ("2024-01-01T10:00Z", "timestamp"),
        ("2024-01-01T10:00:00.5", "timestamp(s)"),
    ] {
        let result = parse(&format!("id,x\n1,\n2,{value}\n"), &format!("--type x={name}"));
        assert_fails(result, &["line 3", "\"x\"", value]);
    }
    assert_fails(parse("x\n1", "--type y=int8"), &["\"y\"", "\"x\""]);
}

#[test]
fn the_whole_column_sets_the_type() {
    let wide = "x\n18446744073709551615";
    assert_eq!(&column(wide, ""), &decimals(&[u64::MAX.into()], 20, 0));
    assert_eq!(*column("x\n-9223372036854775808", "").data_type(), DataType::Int64);
    assert_eq!(*column("x\n007\n12", "").data_type(), DataType::Utf8);
    let late = format!("x\n{}0.000001\n", "123\n".repeat(70_000));
    assert_eq!(&column(&late, "").slice(69_999, 2), &decimals(&[123_000_000, 1], 9, 6));
}

#[test]
fn columns_that_surprisingly_stay_text_are_explained() {
    let largest_uint256 =
        "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    for (cells, reason) in [
        (largest_uint256, "--type x=uint256"),
        ("31.12.23", "--type x=date"),
        ("15-Jan-24 09:30", "two-digit year"),
        ("12.50 EUR", "--type x='decimal"),
        ("1\n2\nn/a", "\"n/a\" on line 4"),
        ("$5.00", "unit"),
        ("\"12\"", "quotes"),
        ("+4930123456", "phone"),
        ("192.168.100.200", "IP address"),
        ("\"1,5\"", "--decimal-mark comma"),
        ("2024-01-01T10:00Z\n2024-01-01T10:00", "time zone"),
    ] {
        let (batch, warnings) = parse(&format!("x\n{cells}\n"), "").unwrap();
        assert_eq!(*batch.column(0).data_type(), DataType::Utf8);
        assert!(warnings.concat().contains(reason), "{warnings:?}");
    }
}

#[test]
fn untidy_files_read_like_the_clean_one() {
    let clean = "day,sum,ok\n2024-01-31,1234.50,true\n2024-02-01,-0.25,false\n";
    let expected = table([
        ("day", Arc::new(Date32Array::from(vec![19_753, 19_754]))),
        ("sum", decimals(&[123_450, -25], 6, 2)),
        ("ok", Arc::new(BooleanArray::from(vec![true, false]))),
    ]);
    let dates = |first, second| clean.replace("2024-01-31", first).replace("2024-02-01", second);
    for text in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n,,\n  \n"),
        clean.replace('\n', ",\n"),
        clean.replace(',', ", "),
        clean.replace(',', "\t"),
        format!("sep=|\n{}", clean.replace(',', "|")),
        format!("Ledger,,\n# Exported, by hand\n\n{clean}"),
        format!("\"{}\"", clean.trim().replace(',', "\",\"").replace('\n', "\"\n\"")),
        clean.replace(',', ";").replace('.', ",").replace("1234", "1.234"),
        clean.replace("1234.50", "\"1,234.50\"").replace("-0.25", "(0.25)"),
        clean.replace("1234.50", "1.23450E+03").replace("true", "TRUE"),
        dates("31.01.2024", "01.02.2024"),
        dates("1/31/2024", "2/1/2024"),
        dates("31 Jan 2024", "\"February 1, 2024\""),
    ] {
        assert_eq!(parse(&text, "").unwrap().0, expected, "{text}");
    }
}

#[test]
fn doubts_name_the_flag_that_settles_them() {
    for (text, place, flags, settled) in [
        ("x;y\n1.234;a\n", "line 2", "--decimal-mark comma", "x,y\n1234,a\n"),
        ("x\n\"1,234\"\n", "line 2", "--decimal-mark point", "x\n1234\n"),
        ("x\n01/02/2024\n", "line 2", "--date-order dmy", "x\n2024-02-01\n"),
        ("x,y\na,1\nTotal,1\n", "line 3", "--skip-footer 1", "x,y\na,1\n"),
        ("x,y,z\n1,2,3\n4\n", "line 3", "--pad-rows", "x,y,z\n1,2,3\n4,,\n"),
        ("x\n\"a \\\"b\\\" c\"\n", "line 2", "--escape '\\'", "x\n\"a \"\"b\"\" c\"\n"),
        ("x\n\"a \\\"\"\n", "line 2", "--escape '\\'", "x\n\"a \"\"\"\n"),
        ("x,y\n\"a\" b,1\n", "line 2", "--no-quotes", "x,y\n\"\"\"a\"\" b\",1\n"),
        ("a,b,c\nw,x,y,z\n1,2,3,4\n", "line 2", "--skip-lines 1", "w,x,y,z\n1,2,3,4\n"),
        ("x,y;z\na,b;1\n", "';'", "--separator ;", "\"x,y\",z\n\"a,b\",1\n"),
    ] {
        assert_fails(parse(text, ""), &[place, flags.split(' ').next().unwrap()]);
        assert_eq!(print(parse(text, flags).unwrap().0, CsvOutput::default()), settled);
    }
}

#[test]
fn text_keeps_its_spaces_unless_trimmed() {
    assert_eq!(print_column(column("x\n a ", "")), "x\n\" a \"\n");
    assert_eq!(print_column(column("x\n a \nNA", "--trim --null NA")), "x\na\n\n");
}

#[test]
fn malformed_files_are_refused() {
    assert_fails(parse("x,y\n1,2\n3\n", ""), &["line 3", "1 cell"]);
    assert_fails(parse("x,y\n1,\"2\n3,4\n", ""), &["line 2", "never closed"]);
    assert_fails(parse("\n\n", ""), &["no rows"]);
    assert_fails(read("t.csv", b"x\nCaf\xe9\n", ""), &["line 2", "--encoding"]);
    assert_fails(parse("x,y\n1,\"2\n3,4\n5,\"6\"\n", ""), &["line 2,", "left open"]);
    assert_fails(parse(&",".repeat(100_000), ""), &["line 1", "100000 cells"]);
    assert_fails(parse(&";".repeat(100_000), ""), &["line 1", "100000 cells"]);
    assert_fails(parse(&format!("a;b\n1;2\n{}", ";".repeat(200_000)), ""), &["line 3"]);
    assert_fails(parse("a;b\n1;2\n3;\"4\n", ""), &["line 3", "never closed"]);
}

#[test]
fn timestamps_keep_their_fraction_and_instant() {
    let parsed = column("x\n1970-01-01 02:00:00.5+02:00\n1969-12-31T11:59:59.999 PM UTC", "");
    let expected = TimestampMillisecondArray::from(vec![500, -1]).with_timezone("UTC");
    assert_eq!(&*parsed, &expected as &dyn Array);
    assert_eq!(&column(&print_column(parsed.clone()), ""), &parsed);
}

#[test]
fn decimals_are_printed_with_their_sign_and_scale() {
    assert_eq!(print_column(decimals(&[-5, 0], 10, 2)), "x\n-0.05\n0.00\n");
    assert_eq!(print_column(decimals(&[5], 10, 3)), "x\n0.005\n");
    assert_eq!(print_column(decimals(&[1, 0], 5, -5)), "x\n100000\n0\n");
    assert_eq!(print_column(decimals(&[123_456], 3, 2)), "x\n1234.56\n");
}

#[test]
fn text_is_harmless_in_spreadsheets_and_terminals() {
    let batch = table([("=x", Arc::new(StringArray::from(vec!["=1+1", "'@a", "\x1b[0m"])))]);
    let printed = |raw, escape_controls| print(batch.clone(), CsvOutput { raw, escape_controls });
    assert_eq!(printed(false, true), "'=x\n'=1+1\n''@a\n\\u{1b}[0m\n");
    assert_eq!(printed(true, false), "=x\n=1+1\n'@a\n\x1b[0m\n");
    assert_eq!(parse(&printed(true, false), "--raw").unwrap().0, batch);
}

#[test]
fn a_plain_number_needs_no_guard() {
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["-12.50", "'-12.50", "-1+2"]));
    assert_eq!(print_column(texts.clone()), "x\n\"-12.50\"\n''-12.50\n'-1+2\n");
    assert_eq!(&column(&print_column(texts.clone()), ""), &texts);
}

#[test]
fn lists_are_json_and_bytes_are_hex() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]);
    assert_eq!(print_column(Arc::new(lists)), "x\n\"[1,null]\"\n");
    assert_eq!(print_column(Arc::new(BinaryArray::from_vec(vec![b"\x01\xff"]))), "x\n0x01ff\n");
}

#[test]
fn a_quote_left_open_in_a_huge_file_is_blamed_on_its_line() {
    let text = format!("x,y\n1,\"2\n{}", format!("3,{}\n", "4".repeat(1 << 20)).repeat(130));
    assert_fails(parse(&text, "--separator ,"), &["line 2:", "not closed"]);
}

#[test]
fn a_second_reading_is_refused_with_a_flag_for_each() {
    let header = [("--header", 1), ("--no-header", 2)];
    let footer = [("--skip-footer 1", 3), ("--skip-footer 0", 4)];
    let short_footer = [("--skip-footer 1", 2), ("--skip-footer 0", 3)];
    let title = [("--skip-lines 1", 1), ("--skip-lines 0", 2)];
    for (text, place, readings) in [
        ("2024-01-01,cash,10.00\n2024-01-02,card,5.00\n", "line 1", header),
        ("\"2024-01-15\",\"Shop\"\n\"2024-01-16\",\"Bank\"\n", "line 1", header),
        ("Shop,card\nBank,card\n", "line 1", header),
        ("Shop,n/a\nBank,6.00\n", "line 1", header),
        ("Shop,$5.00\nBank,$6.00\n", "line 1", header),
        ("k,x\na,1\nk,x\nb,2\n", "line 3", [("--drop-lines 3", 2), ("--header", 3)]),
        ("name,,\nalice,x,y\nbob,z,w\n", "line 1", title),
        ("x\na|b\nc|d\n", "line 1", title),
        ("k,x\na,10\nb,20\nc,30\nSumme,60.00\n", "line 5", footer),
        ("k,x\na,10\nb,20\nc,30\n,60.00\n", "line 5", footer),
        ("k,x\na,10\nb,20\nc,30\nKokku,60.00\n", "line 5", footer),
        ("k,x\na,10.00\nb,5.00\nTransactions Total,15.00\n", "line 4", short_footer),
        ("k,x\na,10.00\nb,-10.00\n,0.00\n", "line 4", short_footer),
        ("day,x\n2024-01-01,4\n2024-01-02,5\nKokku,9\n", "line 4", short_footer),
        (
            "k,x\na,10\nb,-3\nSumme,7\nSeite 1,\n",
            "line 4",
            [("--skip-footer 2", 2), ("--skip-footer 0", 4)],
        ),
        (
            "k,x\na,10\nb,25\nTotal A,35\nc,4\nTotal B,4\n,39\n",
            "4,6,7",
            [("--drop-lines 4,6,7", 3), ("--keep-totals", 6)],
        ),
        ("x,y\n1,\"a\n2,b\"\n", "lines 2 to 3", [("--quotes", 1), ("--no-quotes", 2)]),
        ("x\n12000\n12E3\n", "line 3", [("--type x=text", 2), ("--type x='int64'", 2)]),
        ("x;y\n555.123.456;a\n", "line 2", [("--type x=text", 1), ("--decimal-mark comma", 1)]),
    ] {
        for (flag, rows) in readings {
            assert_fails(parse(text, ""), &[place, flag]);
            assert_eq!(parse(text, flag).expect(text).0.num_rows(), rows, "{text} {flag}");
        }
    }
    assert_fails(parse("k,x\na,0.1\nb,0.2\nc,0.4\nall,0.7\n", "--type x=float64"), &["line 5"]);
}

#[test]
fn ordinary_files_of_other_programs_are_read_without_a_word() {
    for (text, flags, expected) in [
        (",colour\napple,red\npear,green\n", "", "column_1,colour\napple,red\npear,green\n"),
        (",,x\na,b,c\nd,e,f\n", "", "column_1,column_2,x\na,b,c\nd,e,f\n"),
        ("\"hash\",\"x\"\n\"0xaa\",\"1.5\",\"\"\n", "", "hash,x\n0xaa,1.5\n"),
        ("id,x\n1,a\n2,b\n3,c\n", "", "id,x\n1,a\n2,b\n3,c\n"),
        ("k,x\na,10\nb,20\nc,30\n", "", "k,x\na,10\nb,20\nc,30\n"),
        ("k,x\n,5\na,-5\nb,7\n,7\nc,1\n", "", "k,x\n,5\na,-5\nb,7\n,7\nc,1\n"),
        ("k,\"2024\"\na,5\n", "", "k,\"2024\"\na,5\n"),
        ("type,x\ntype,5\n", "", "type,x\ntype,5\n"),
        ("id,x\n1,\"Main St\nTown, ST\"\n", "", "id,x\n1,\"Main St\nTown, ST\"\n"),
        ("x\n'-5 adj\n-6 adj\n", "", "x\n'-5 adj\n-6 adj\n"),
        ("x;y\n1.234.567;0,5\n", "", "x,y\n1234567,0.5\n"),
        ("id,x\n1,\"two\nlines\"\n", "", "id,x\n1,\"two\nlines\"\n"),
        ("x,y\na\\,b\\\nc,C:\\temp\\\\\n", "--escape '\\'", "x,y\n\"a,b\nc\",C:\\temp\\\n"),
    ] {
        assert_eq!(reprint(text, flags), (expected.to_owned(), String::new()));
    }
}

#[test]
fn a_declared_type_reads_the_spellings_of_banks_and_databases() {
    for (cells, flags, expected) in [
        (
            "$1,234.50 -$4.50 ($30.00) $-1 $.50 2",
            "decimal(18,2)",
            "1234.50 -4.50 -30.00 -1.00 0.50 2.00",
        ),
        ("1.234,50\u{a0}€ -4,50€ €3", "decimal(18,2)", "1234.50 -4.50 3.00"),
        ("CHF1'234.50 2\u{a0}CHF", "float64", "1234.5 2.0"),
        ("R$5,10 R$\u{a0}1.000,00-", "decimal(18,2)", "5.10 -1000.00"),
        ("0x1f 0 1e3", "uint256", "31 0 1000"),
        ("0x1f", "int8", "31"),
        ("100USDT 0.5USDT", "decimal(9,1)", "100.0 0.5"),
        (
            "20240131093000 20240131T093000.5",
            "timestamp(ms)",
            "2024-01-31T09:30:00 2024-01-31T09:30:00.500",
        ),
        ("t f Y no 1 FALSE", "bool", "true false true false true false"),
        (
            "31.12.23 01.02.69 20240131 15-Jan-24",
            "date",
            "2023-12-31 1969-02-01 2024-01-31 2024-01-15",
        ),
        ("24-01-15", "date --date-order ymd", "2024-01-15"),
        ("infinity -infinity", "date", "+5881580-07-11 -5877641-06-24"),
        (
            "1706659200 1706659200500",
            "timestamp(ms,UTC)",
            "2024-01-31T00:00:00Z 2024-01-31T00:00:00.500Z",
        ),
        ("0x01ff \\x02", "bytes", "0x01ff 0x02"),
    ] {
        let text = format!("x\n{}\n", cells.replace(' ', "\n"));
        let (table, warnings) = reprint(&text, &format!("--separator tab --type x={flags}"));
        assert_eq!(
            (table, warnings),
            (format!("x\n{}\n", expected.replace(' ', "\n")), String::new())
        );
    }
}

#[test]
fn a_declared_type_guesses_nothing() {
    for (cells, name, cause) in [
        ("$5.00\n4.00\n€5.00", "decimal(9,2)", "different currencies"),
        ("5.00 USD\n5.00 EUR", "decimal(9,2)", "different currencies"),
        ("$1,234", "decimal(9,3)", "--decimal-mark"),
        ("01.02.23", "date", "--date-order"),
        ("24-01-15", "date", "--date-order ymd"),
        ("5.00 CR", "decimal(9,2)", "line 2"),
        ("5%", "decimal(9,2)", "line 2"),
        ("$5M", "int64", "line 2"),
        ("-$-5", "int64", "line 2"),
        ("ABC-123", "int64", "line 2"),
        ("-1", "uint256", "line 2"),
        ("2e77", "uint256", "line 2"),
    ] {
        let result = parse(&format!("x\n{cells}\n"), &format!("--separator tab --type x={name}"));
        assert_fails(result, &["\"x\"", cause]);
    }
}

#[test]
fn encoded_and_compressed_files_are_read() {
    let text = "name,x\nCafé €,1.5\n";
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let packed = |name: &str, parts: &[&str]| {
        let mut bytes = Vec::new();
        let compression = name.parse::<FileType>().unwrap().compression;
        for part in parts {
            compression.write(&mut bytes, |out| Ok(out.write_all(part.as_bytes())?)).unwrap();
        }
        bytes
    };
    let halves = [&text[..9], &text[9..]];
    for (name, bytes, flags) in [
        ("t.csv", utf16(&format!("\u{feff}{text}"), u16::to_le_bytes), ""),
        ("t.csv", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes), ""),
        ("t.csv", utf16(text, u16::to_le_bytes), "--encoding utf-16le"),
        ("t.csv", b"name,x\nCaf\xe9 \x80,1.5\n".to_vec(), "--encoding windows-1252"),
        ("t.csv.gz", packed("csv.gz", &halves), ""),
        ("t.csv.zst", packed("csv.zst", &halves), ""),
        ("t.txt.gz", packed("csv.gz", &halves), "--format csv"),
    ] {
        assert_eq!(print(read(name, &bytes, flags).unwrap().0, CsvOutput::default()), text);
    }
    for name in ["csv.gz", "csv.zst"] {
        let bytes = packed(name, &[text]);
        assert_fails(read(&format!("t.{name}"), &bytes[..bytes.len() - 3], ""), &[name]);
    }
    assert_fails(read("t.csv", &utf16("x\n1\n", u16::to_le_bytes), ""), &["--encoding"]);
    for name in ["utf-8", "shift_jis"] {
        assert_fails(read("t.csv", b"x\n\xff\n", &format!("--encoding {name}")), &["line 2"]);
    }
}

#[test]
fn the_ends_of_time_are_printed() {
    let days = Date32Array::from(vec![i32::MAX, -i32::MAX]);
    assert_eq!(print_column(Arc::new(days)), "x\n+5881580-07-11\n-5877641-06-24\n");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn decimals_read_back(high: i128, low: u128, shift in 4..=255_u8, scale in 0..=76_i8) {
        let value = i256::from_parts(low, high) >> shift;
        let array = Decimal256Array::from(vec![Some(value), None]);
        let array: ArrayRef = Arc::new(array.with_precision_and_scale(76, scale).unwrap());
        let text = print_column(array.clone());
        prop_assert_eq!(&column(&text, &format!("--type x=decimal(76,{scale})")), &array);
        prop_assert_eq!(print_column(column(&text, "")), text);
    }

    #[test]
    fn text_and_nulls_read_back(
        rows in prop::collection::vec(
            (prop::option::of("[a1=' \",;\t\r\n-]{0,4}"), prop::option::of(-9..9_i64)),
            0..6,
        ),
        width in 1..=2_usize,
    ) {
        let (texts, numbers): (Vec<_>, Vec<_>) =
            rows.into_iter().chain([(Some("12".to_owned()), Some(1))]).unzip();
        let batch = table([
            ("text", Arc::new(StringArray::from(texts))),
            ("number", Arc::new(Int64Array::from(numbers))),
        ]);
        let batch = batch.project(&[0, 1][..width]).unwrap();
        for (name, format) in [("t.csv", Format::Csv), ("t.tsv", Format::Tsv)] {
            let bytes = write(format, std::slice::from_ref(&batch), CsvOutput::default()).unwrap();
            prop_assert_eq!(&read(name, &bytes, "--quotes").unwrap().0, &batch);
        }
    }
}
