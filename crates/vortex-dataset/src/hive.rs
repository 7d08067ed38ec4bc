//! Folders named `key=value`, as Hive and Spark write them.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use vortex_array_core::Result;
use vortex_arrow::{UInt256, type_name};

use crate::{cast, schema};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What DuckDB writes for a null. In a column of text it is text.
const OTHER_NULL: &str = "NULL";
/// With a column's name, the key in a file's schema metadata that holds the column's Arrow type.
const TYPE_KEY: &str = "vxc.partition_type.";
/// The same for a file in the column's null partition. Its type may be a guess, as that of an empty
/// column of a CSV file is, so it counts only while the column has no value.
const NULL_TYPE_KEY: &str = "vxc.null_partition_type.";

/// What Spark escapes, on any system.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'\'')
    .add(b'*')
    .add(b'/')
    .add(b':')
    .add(b'<')
    .add(b'=')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'{')
    .add(b'|');

/// A key, and its value unless that is null.
pub(crate) type Pair = (String, Option<String>);

pub(crate) fn parse(folder: &str) -> Option<Pair> {
    let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
    Some((unescape(key), (value != NULL).then(|| unescape(value))))
}

/// The pairs among the folders of a file's path.
pub(crate) fn pairs_of(path: &str) -> impl Iterator<Item = Pair> {
    path.split('/').dropping_back(1).filter_map(parse)
}

pub(crate) fn keys_of(path: &str) -> Vec<String> {
    pairs_of(path).map(|(key, _)| key).collect()
}

/// The name of a folder. It has an `=` and no separator, so it cannot lead anywhere else.
pub(crate) fn folder_name(key: &str, value: Option<&str>) -> String {
    let key = escape(key, key.starts_with('.'));
    format!("{key}={}", value.map_or(NULL.to_owned(), |value| escape(value, value == NULL)))
}

/// Letters beyond ASCII stay as they are, as Spark would misread their escapes.
fn escape(text: &str, first_too: bool) -> String {
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let bytes = &text.as_bytes()[at..at + character.len_utf8()];
        match character {
            _ if at == 0 && first_too => escaped += percent_encoding::percent_encode_byte(bytes[0]),
            '\u{a0}'.. => escaped.push(character),
            _ => escaped.extend(percent_encode(bytes, ESCAPED)),
        }
    }
    escaped
}

/// Escapes that are no UTF-8 were not meant as such.
fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned()
}

/// The values of a partition column in a type.
pub(crate) fn typed(values: &[Option<&str>], field: &Field) -> Result<ArrayRef> {
    let is_null = |value: &str| [OTHER_NULL, ""].contains(&value) && !field.data_type().is_string();
    let values = values.iter().map(|value| value.filter(|value| !is_null(value)));
    let text: ArrayRef = Arc::new(values.collect::<StringArray>());
    cast::column(&text, &Field::new(field.name(), DataType::Utf8, true), field, 0)
}

/// The type that holds these values and tells them all apart, or else text.
pub(crate) fn infer(name: &str, values: &[Option<&str>]) -> Field {
    use DataType::*;
    use TimeUnit::{Microsecond, Nanosecond};

    let known = values.iter().flatten().copied().filter(|value| *value != OTHER_NULL);
    let known = known.unique().collect_vec();
    let all = |test: fn(&str) -> bool| known.iter().copied().all(test);
    let timestamps = |zone: Option<&str>| {
        [Microsecond, Nanosecond].map(|unit| Timestamp(unit, zone.map(Into::into))).to_vec()
    };
    let scales: Option<Vec<_>> = known.iter().map(|value| places(value)).collect();
    // Floats have no zeros to spare, unlike the versions `1.9` and `1.10`.
    let scales = scales.filter(|scales| scales.iter().all_equal() || all(is_float));
    let candidates = match scales.and_then(|scales| scales.into_iter().max()) {
        _ if known.is_empty() => Vec::new(),
        Some(0) => vec![Int64, Decimal128(38, 0), Decimal256(76, 0)],
        Some(scale) => vec![Decimal128(38, scale), Decimal256(76, scale)],
        // Months, days and hours, but not codes such as `007`.
        _ if all(|value| has_shape(value, "99")) => vec![Int64],
        _ if all(is_float)
            && known.iter().any(|value| value.contains(|c| ('1'..='9').contains(&c))) =>
        {
            vec![Float64]
        }
        _ if all(|value| has_shape(value, "9999-99-99")) => vec![Date32],
        _ if all(|value| after_timestamp(value) == Some("")) => timestamps(None),
        _ if all(|value| {
            after_timestamp(value).is_some_and(|zone| zone.starts_with(['Z', '+', '-']))
        }) =>
        {
            timestamps(Some("UTC"))
        }
        _ if all(|value| after_time(value) == Some("")) => {
            vec![Time64(Microsecond), Time64(Nanosecond)]
        }
        _ if all(|value| ["true", "false"].contains(&value))
            || all(|value| ["True", "False"].contains(&value)) =>
        {
            vec![Boolean]
        }
        _ => Vec::new(),
    };
    let uint256 = candidates.contains(&Decimal256(76, 0)).then(|| UInt256::field(name, true));
    let fields = candidates.into_iter().map(|data_type| Field::new(name, data_type, true));
    let found = fields.chain(uint256).find(|field| typed(values, field).is_ok());
    found.unwrap_or_else(|| Field::new(name, Utf8, true))
}

/// The type in which the names of folders mean what they do in either of two.
pub(crate) fn common_type(left: &Field, right: &Field) -> Option<Field> {
    // The same digits are another value in a float of another width.
    let is_float = |field: &Field| field.data_type().is_floating();
    let is_float32 = |field: &Field| is_float(field) && *field.data_type() != DataType::Float64;
    let is_alike = schema::same_type(left, right) || !is_float32(left) && !is_float32(right);
    schema::widen(left, right).filter(|_| is_alike)
}

/// The decimal places of a number that is written in the one usual way. Arrow and Spark write a
/// small decimal as `1.50E-10`.
fn places(text: &str) -> Option<i8> {
    let (text, shift) = text.split_once("E-").unwrap_or((text, "0"));
    let shift = shift.parse::<u8>().ok()?;
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) =
        unsigned.split_once('.').map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    let is_negative_zero = unsigned != text && unsigned.trim_matches(['0', '.']).is_empty();
    let is_usual =
        is_digits(whole) && fraction.is_none_or(is_digits) && !is_padded && !is_negative_zero;
    i8::try_from(fraction.map_or(0, str::len) + usize::from(shift))
        .ok()
        .filter(|&places| is_usual && places <= 38)
}

/// Whether text is a float as Arrow, DuckDB or Spark prints one: `2.5`, `2.0`, `1e+20`, `1.0E-5`.
fn is_float(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "+0"));
    let is_shortest = |places| places < 2 || !digits.ends_with('0');
    // `12E3` is a code.
    let is_marked = exponent.starts_with(['+', '-']) || digits.contains('.');
    ["nan", "NaN", "inf", "Infinity"].contains(&unsigned)
        || places(digits).is_some_and(is_shortest) && is_marked && exponent.parse::<i16>().is_ok()
}

/// What follows a date and a time of day, if text starts with those.
fn after_timestamp(text: &str) -> Option<&str> {
    let (date, time) = text.split_once([' ', 'T'])?;
    after_time(time).filter(|_| has_shape(date, "9999-99-99"))
}

fn after_time(text: &str) -> Option<&str> {
    let (time, rest) = text.split_at_checked("99:99:99".len())?;
    let after_fraction =
        rest.strip_prefix('.').map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
    has_shape(time, "99:99:99").then_some(after_fraction.unwrap_or(rest))
}

/// Whether text is like a pattern in which `9` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'9' } else { byte }).eq(shape.bytes())
}

/// Notes the type of a partition column in the schema of the files, as no folder's name tells it.
pub(crate) fn declare(schema: &mut Schema, field: &Field) {
    let name = match UInt256::marks(field) {
        true => type_name(field),
        false => field.data_type().to_string(),
    };
    schema.metadata.insert(format!("{TYPE_KEY}{}", field.name()), name);
}

/// Makes the declarations of a file count only for the keys to which its path gives a value.
pub(crate) fn declare_nulls(schema: &mut SchemaRef, path: &str) {
    for (key, _) in pairs_of(path).filter(|(_, value)| value.is_none()) {
        let metadata = &mut Arc::make_mut(schema).metadata;
        if let Some(noted) = metadata.remove(&format!("{TYPE_KEY}{key}")) {
            metadata.insert(format!("{NULL_TYPE_KEY}{key}"), noted);
        }
    }
}

/// The type that [`declare`] has noted for a partition column.
pub(crate) fn declared(schema: &Schema, name: &str) -> Option<Field> {
    noted(schema, TYPE_KEY, name)
}

/// The type that [`declare_nulls`] has.
pub(crate) fn declared_for_nulls(schema: &Schema, name: &str) -> Option<Field> {
    noted(schema, NULL_TYPE_KEY, name)
}

fn noted(schema: &Schema, prefix: &str, name: &str) -> Option<Field> {
    let noted = schema.metadata().get(&format!("{prefix}{name}"))?;
    let uint256 = UInt256::field(name, true);
    match *noted == type_name(&uint256) {
        true => Some(uint256),
        false => Some(Field::new(name, noted.parse().ok()?, true)),
    }
}

pub(crate) fn is_declaration(metadata_key: &str) -> bool {
    metadata_key.starts_with(TYPE_KEY) || metadata_key.starts_with(NULL_TYPE_KEY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_from_one_visible_name() {
        for text in ["..", "../x", "a/b\\c", "50%", "%41", "a=b", "é ü", "\n\u{9b}", NULL, ".git"]
        {
            let name = folder_name(text, Some(text));
            assert!(
                !name.starts_with('.') && !name.contains(['/', '\\', '\n', '\u{9b}']),
                "{name}"
            );
            assert_eq!(parse(&name), Some((text.to_owned(), Some(text.to_owned()))));
        }
        assert_eq!(folder_name("at", Some("é 09:30")), "at=é 09%3A30");
        assert_eq!(parse(&folder_name("k", None)), Some(("k".to_owned(), None)));
        assert_eq!(parse("k=100%"), Some(("k".to_owned(), Some("100%".to_owned()))));
    }

    #[test]
    fn a_type_is_inferred_only_where_no_text_is_lost() {
        let utc = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        let cases = [
            ("7|-12|NULL", DataType::Int64),
            ("01|12", DataType::Int64),
            ("18446744073709551616|1", DataType::Decimal128(38, 0)),
            ("0.50|-12.25", DataType::Decimal128(38, 2)),
            ("2024-02-29", DataType::Date32),
            ("2024-02-29 09:30:00.5", DataType::Timestamp(TimeUnit::Microsecond, None)),
            ("true|false", DataType::Boolean),
            ("0E-18|1.00000000E-10|1.500000000000000000", DataType::Decimal128(38, 18)),
            ("9.5|10.25|100", DataType::Decimal128(38, 2)),
            ("1.0E-5|100.0|1e+20|-inf|NaN|-0", DataType::Float64),
            ("2024-02-29 09:30:00.000000001", DataType::Timestamp(TimeUnit::Nanosecond, None)),
            ("2024-02-29 09:30:00.000Z|2024-02-29 09:30:00+0100|2024-02-29 09:30:00-05", utc),
            ("09:30:00.000000|10:00:00", DataType::Time64(TimeUnit::Microsecond)),
            (&"9".repeat(39), DataType::Decimal256(76, 0)),
            (&"9".repeat(77), DataType::FixedSizeBinary(32)),
        ];
        let text = [
            "007|123",
            "01|1",
            "1.1|1.10",
            "2023-02-29",
            "0x1f",
            "1e3",
            "-0",
            "NULL",
            "1|",
            "inf|nan",
        ];
        for (values, want) in cases.into_iter().chain(text.map(|text| (text, DataType::Utf8))) {
            let found = infer("k", &values.split('|').map(Some).collect_vec());
            assert_eq!(*found.data_type(), want, "{values}");
        }
    }
}
