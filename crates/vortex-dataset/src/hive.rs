//! Folders named `key=value`, as Hive and Spark write them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use vortex_array_core::Result;
use vortex_arrow::UInt256;

use crate::cast;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What DuckDB writes for a null. In a column of text it is text.
const OTHER_NULL: &str = "NULL";
/// With a column's name, the key in a file's schema metadata that holds the column's Arrow type.
const TYPE_KEY: &str = "vxc.partition_type.";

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

/// The type that holds these values and loses nothing of their text, or else text.
pub(crate) fn infer(name: &str, values: &[Option<&str>]) -> Field {
    let known = values.iter().flatten().copied().filter(|value| *value != OTHER_NULL);
    let known = known.unique().collect_vec();
    let all = |test: fn(&str) -> bool| known.iter().copied().all(test);
    let candidates = match known.iter().map(|value| places(value)).all_equal_value() {
        _ if known.is_empty() => Vec::new(),
        Ok(Some(0)) => vec![DataType::Int64, DataType::Decimal128(38, 0)],
        Ok(Some(scale)) => vec![DataType::Decimal128(38, scale)],
        // Months, days and hours, but not codes such as `007`.
        _ if all(|value| has_shape(value, "99")) => vec![DataType::Int64],
        _ if all(|value| has_shape(value, "9999-99-99")) => vec![DataType::Date32],
        _ if all(is_timestamp) => vec![DataType::Timestamp(TimeUnit::Microsecond, None)],
        _ if all(|value| ["true", "false"].contains(&value)) => vec![DataType::Boolean],
        _ => Vec::new(),
    };
    let mut fields = candidates.into_iter().map(|data_type| Field::new(name, data_type, true));
    let found = fields.find(|field| typed(values, field).is_ok());
    found.unwrap_or_else(|| Field::new(name, DataType::Utf8, true))
}

/// The decimal places of a number that is written in the one usual way.
fn places(text: &str) -> Option<i8> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) =
        unsigned.split_once('.').map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    let is_negative_zero = unsigned != text && unsigned.trim_matches(['0', '.']).is_empty();
    let is_usual =
        is_digits(whole) && fraction.is_none_or(is_digits) && !is_padded && !is_negative_zero;
    i8::try_from(fraction.map_or(0, str::len)).ok().filter(|&places| is_usual && places <= 38)
}

fn is_timestamp(text: &str) -> bool {
    has_shape(text.split_once('.').map_or(text, |(whole, _)| whole), "9999-99-99 99:99:99")
}

/// Whether text is like a pattern in which `9` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'9' } else { byte }).eq(shape.bytes())
}

/// Notes the type of a partition column in the schema of the files, as no folder's name tells it.
pub(crate) fn declare(schema: &mut Schema, field: &Field) {
    let name = match UInt256::marks(field) {
        true => cast::type_name(field),
        false => field.data_type().to_string(),
    };
    schema.metadata.insert(format!("{TYPE_KEY}{}", field.name()), name);
}

/// The type that a file gives a partition column: by [`declare`], or by holding the column too.
pub(crate) fn declared(schema: &Schema, name: &str) -> Option<Field> {
    let Some(noted) = schema.metadata().get(&format!("{TYPE_KEY}{name}")) else {
        return schema.field_with_name(name).ok().cloned();
    };
    let uint256 = UInt256::field(name, true);
    match *noted == cast::type_name(&uint256) {
        true => Some(uint256),
        false => Some(Field::new(name, noted.parse().ok()?, true)),
    }
}

pub(crate) fn is_declaration(metadata_key: &str) -> bool {
    metadata_key.starts_with(TYPE_KEY)
}

/// Two folders that a file system which ignores letter case would take for one.
pub(crate) fn alike_but_for_case<'a>(
    mut folders: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let mut seen = HashSet::new();
    folders.find(|folder| !seen.insert(folder.to_lowercase()))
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
        let cases = [
            ("7|-12|NULL", DataType::Int64),
            ("01|12", DataType::Int64),
            ("18446744073709551616|1", DataType::Decimal128(38, 0)),
            ("0.50|-12.25", DataType::Decimal128(38, 2)),
            ("2024-02-29", DataType::Date32),
            ("2024-02-29 09:30:00.5", DataType::Timestamp(TimeUnit::Microsecond, None)),
            ("true|false", DataType::Boolean),
        ];
        let text = ["007|123", "01|1", "1.1|1.10", "2023-02-29", "0x1f", "1e3", "-0", "NULL", "1|"];
        for (values, want) in cases.into_iter().chain(text.map(|text| (text, DataType::Utf8))) {
            let found = infer("k", &values.split('|').map(Some).collect_vec());
            assert_eq!(*found.data_type(), want, "{values}");
        }
    }
}
