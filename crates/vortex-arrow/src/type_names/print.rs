//! Prints the names of types.

use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use itertools::Itertools;

use super::{SIMPLE, UNITS, decimal_type, is_word_character};
use crate::UInt256;
use crate::fields::child_fields;
use crate::schema::is_uuid_field;

/// What a field's values are, as people write it: `decimal(38,18)`, `uint256`, `list(text)`.
///
/// It leaves out how Arrow lays the values out, which [`exact_type_name`] tells.
pub fn type_name(field: &Field) -> String {
    Printer { is_exact: false }.field(field)
}

/// The name that [`parse_type`](crate::parse_type) reads as the very same Arrow type and extension.
/// It lacks only the other metadata of inner fields, and what a map calls its entries.
///
/// ```
/// use arrow_schema::{DataType, Field};
/// use vortex_arrow::{exact_type_name, parse_type, type_name};
///
/// let fees = Field::new_large_list("fees", Field::new("fee", DataType::Decimal64(9, 2), false), true);
/// assert_eq!(type_name(&fees), "list(decimal(9,2))");
/// assert_eq!(exact_type_name(&fees), "large_list(fee: decimal64(9,2) not null)");
/// assert_eq!(parse_type("fees", &exact_type_name(&fees))?, fees);
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
pub fn exact_type_name(field: &Field) -> String {
    Printer { is_exact: true }.field(field)
}

#[derive(Clone, Copy)]
struct Printer {
    is_exact: bool,
}

impl Printer {
    fn field(self, field: &Field) -> String {
        let storage = || self.data_type(field.data_type(), field.dict_is_ordered() == Some(true));
        match (field.extension_type_name(), field.extension_type_metadata()) {
            _ if UInt256::marks(field) => "uint256".to_owned(),
            _ if is_uuid_field(field) => "uuid".to_owned(),
            (Some(name), metadata) if self.is_exact => {
                let metadata =
                    metadata.map(|text| format!(",{}", quoted(text))).unwrap_or_default();
                format!("extension({},{}{metadata})", word(name), storage())
            }
            _ => storage(),
        }
    }

    fn data_type(self, data_type: &DataType, is_ordered: bool) -> String {
        use DataType::*;
        let flag = |is_set, name| if is_set && self.is_exact { name } else { "" };
        let list = |layout, item| {
            let name = if self.is_exact { layout } else { "list" };
            format!("{name}({})", self.child(item, Some("item")))
        };
        match data_type {
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
                let bits = data_type.primitive_width().map(|bytes| (8 * bytes).to_string());
                let bits = bits.filter(|_| self.is_exact && *data_type != decimal_type(*p, *s));
                format!("decimal{}({p},{s})", bits.unwrap_or_default())
            }
            LargeUtf8 | Utf8View if !self.is_exact => self.data_type(&Utf8, false),
            LargeBinary | BinaryView if !self.is_exact => self.data_type(&Binary, false),
            FixedSizeBinary(size) => format!("bytes({size})"),
            Time32(unit) | Time64(unit) => format!("time({})", unit_name(unit)),
            Duration(unit) => format!("duration({})", unit_name(unit)),
            Timestamp(unit, None) => format!("timestamp({})", unit_name(unit)),
            Timestamp(unit, Some(zone)) => {
                let is_bare = word(&zone.replace(':', "")).starts_with(is_word_character);
                let is_canonical = &**zone == "UTC" || !zone.eq_ignore_ascii_case("utc");
                let zone = if is_bare && is_canonical { zone.to_string() } else { quoted(zone) };
                format!("timestamp({},{zone})", unit_name(unit))
            }
            Dictionary(_, values) if !self.is_exact => self.data_type(values, false),
            Dictionary(keys, values) => {
                let [keys, values] = [keys, values].map(|part| self.data_type(part, false));
                format!("dictionary({keys},{values}{})", flag(is_ordered, ",ordered"))
            }
            List(item) => list("list", item),
            LargeList(item) => list("large_list", item),
            ListView(item) => list("list_view", item),
            LargeListView(item) => list("large_list_view", item),
            FixedSizeList(item, size) => format!("list({},{size})", self.child(item, Some("item"))),
            Struct(fields) => {
                format!("struct({})", fields.iter().map(|f| self.child(f, None)).format(", "))
            }
            Map(entry, sorted) if let [key, value] = child_fields(entry.data_type()) => {
                let key = Field::clone(key).with_nullable(true).into();
                let (key, value) =
                    (self.child(&key, Some("key")), self.child(value, Some("value")));
                format!("map({key},{value}{})", flag(*sorted, ",sorted"))
            }
            _ => match SIMPLE.iter().find(|(simple, _)| simple == data_type) {
                Some((_, names)) => names[0].to_owned(),
                None => data_type.to_string(),
            },
        }
    }

    /// A field within another. One with a usual name has its own only where that matters.
    fn child(self, field: &FieldRef, usual_name: Option<&str>) -> String {
        let is_named = usual_name.is_none_or(|usual| self.is_exact && usual != field.name());
        let name = if is_named { word(field.name()) + ": " } else { String::new() };
        let not_null = if self.is_exact && !field.is_nullable() { " not null" } else { "" };
        format!("{name}{}{not_null}", self.field(field))
    }
}

fn unit_name(unit: &TimeUnit) -> &'static str {
    UNITS.iter().find(|(known, _)| known == unit).map_or("", |(_, name)| name)
}

/// The text, in quotes unless it is one word.
fn word(text: &str) -> String {
    let is_word = !text.is_empty() && text.chars().all(is_word_character);
    if is_word { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
