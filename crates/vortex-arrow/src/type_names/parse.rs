//! Reads the names of types.
//!
//! ```text
//! type  = NAME ["(" argument {"," argument} ")"]
//! child = [word ":"] type ["not null"]
//! ```

use std::str::FromStr;
use std::sync::Arc;

use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
    validate_decimal_precision_and_scale,
};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use vortex_array_core::{Error, Result, bail, ensure};

use super::{SIMPLE, TYPE_NAMES, UNITS, decimal_type, is_word_character};
use crate::UInt256;
use crate::schema::uuid_field;

const MAX_DEPTH: usize = 64;

/// A nullable field with a name, and the type that `type_name` names. Letter case does not count.
///
/// It reads whatever [`type_name`](crate::type_name) and [`exact_type_name`](crate::exact_type_name)
/// print, other usual names such as `string` and `i64`, and Arrow's own, such as `LargeUtf8`.
///
/// # Errors
///
/// If it names no type.
pub fn parse_type(column: &str, type_name: &str) -> Result<Field> {
    let mut parser = Parser { rest: type_name.trim(), depth: 0 };
    let parsed = parser.field(column).and_then(|field| {
        ensure!(parser.rest.is_empty(), "{}", parser.expected("the end"));
        Ok(field)
    });
    parsed.or_else(|error| {
        // Arrow's parser has no limit on nesting.
        let is_shallow = type_name.matches('(').count() <= MAX_DEPTH;
        let arrow = is_shallow.then(|| type_name.parse().ok()).flatten();
        arrow.map(|data_type| Field::new(column, data_type, true)).ok_or(error)
    })
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    fn field(&mut self, column: &str) -> Result<Field> {
        ensure!(self.depth < MAX_DEPTH, "a type is nested more than {MAX_DEPTH} deep");
        let name = self.word().unwrap_or_default().to_ascii_lowercase();
        let plain = |data_type| Field::new(column, data_type, true);
        if self.skip("(") {
            self.depth += 1;
            let field = match &*name {
                "dictionary" => self.dictionary(column)?,
                "extension" => self.extension(column)?,
                name => plain(self.with_arguments(name)?),
            };
            self.depth -= 1;
            self.expect(")")?;
            return Ok(field);
        }
        Ok(match (&*name, SIMPLE.iter().find(|(_, names)| names.contains(&&*name))) {
            (_, Some((data_type, _))) => plain(data_type.clone()),
            ("uint256", _) => UInt256::field(column, true),
            ("uuid", _) => uuid_field(column),
            ("timestamp", _) => plain(DataType::Timestamp(TimeUnit::Microsecond, None)),
            ("time", _) => plain(DataType::Time64(TimeUnit::Microsecond)),
            _ => bail!("expected {TYPE_NAMES}"),
        })
    }

    fn with_arguments(&mut self, name: &str) -> Result<DataType> {
        use DataType::*;
        Ok(match name {
            "decimal" => self.decimal::<Decimal256Type>(decimal_type)?,
            "decimal32" => self.decimal::<Decimal32Type>(Decimal32)?,
            "decimal64" => self.decimal::<Decimal64Type>(Decimal64)?,
            "decimal128" => self.decimal::<Decimal128Type>(Decimal128)?,
            "decimal256" => self.decimal::<Decimal256Type>(Decimal256)?,
            "bytes" => FixedSizeBinary(self.size()?),
            "time" => match self.unit()? {
                unit @ (TimeUnit::Second | TimeUnit::Millisecond) => Time32(unit),
                unit => Time64(unit),
            },
            "duration" => Duration(self.unit()?),
            "timestamp" => {
                Timestamp(self.unit()?, self.skip(",").then(|| self.zone()).transpose()?)
            }
            "list" => match self.child("item")? {
                item if self.skip(",") => FixedSizeList(item, self.size()?),
                item => List(item),
            },
            "large_list" => LargeList(self.child("item")?),
            "list_view" => ListView(self.child("item")?),
            "large_list_view" => LargeListView(self.child("item")?),
            "struct" => {
                let mut fields = Vec::new();
                while !self.rest.starts_with(')') && (fields.is_empty() || self.skip(",")) {
                    let name = self.label().ok_or_else(|| self.expected("a name and a colon"))?;
                    fields.push(self.named_child(&name)?);
                }
                Struct(fields.into())
            }
            "map" => {
                let key = Arc::unwrap_or_clone(self.child("key")?).with_nullable(false);
                self.expect(",")?;
                let entry = Field::new_struct("entries", [key.into(), self.child("value")?], false);
                Map(entry.into(), self.flag("sorted")?)
            }
            _ => bail!("expected {TYPE_NAMES}"),
        })
    }

    fn decimal<T: DecimalType>(&mut self, data_type: fn(u8, i8) -> DataType) -> Result<DataType> {
        let (precision, scale) =
            (self.number(), if self.skip(",") { self.number() } else { Some(0) });
        match precision.zip(scale) {
            Some((p, s)) if validate_decimal_precision_and_scale::<T>(p, s).is_ok() => {
                Ok(data_type(p, s))
            }
            _ => bail!(
                "a decimal has a precision from 1 to {} and a scale no larger, as in decimal(38,18)",
                T::MAX_PRECISION
            ),
        }
    }

    fn dictionary(&mut self, column: &str) -> Result<Field> {
        let keys = self.field(column)?.data_type().clone();
        ensure!(keys.is_dictionary_key_type(), "the keys of a dictionary are integers");
        self.expect(",")?;
        let values = self.field(column)?.data_type().clone();
        let field = Field::new_dictionary(column, keys, values, true);
        Ok(field.with_dict_is_ordered(self.flag("ordered")?))
    }

    fn extension(&mut self, column: &str) -> Result<Field> {
        let name = self.word().ok_or_else(|| self.expected("the name of an extension"))?;
        self.expect(",")?;
        let mut field = self.field(column)?;
        field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), name);
        if self.skip(",") {
            let metadata = self.word().ok_or_else(|| self.expected("its metadata"))?;
            field.metadata_mut().insert(EXTENSION_TYPE_METADATA_KEY.to_owned(), metadata);
        }
        Ok(field)
    }

    fn child(&mut self, usual_name: &str) -> Result<FieldRef> {
        let name = self.label();
        self.named_child(name.as_deref().unwrap_or(usual_name))
    }

    fn named_child(&mut self, name: &str) -> Result<FieldRef> {
        Ok(self.field(name)?.with_nullable(!self.skip("not null")).into())
    }

    /// A name and its colon, if they are next.
    fn label(&mut self) -> Option<String> {
        let mut ahead = *self;
        ahead.word().filter(|_| ahead.skip(":")).inspect(|_| *self = ahead)
    }

    fn unit(&mut self) -> Result<TimeUnit> {
        let unit = UNITS.into_iter().find(|(_, name)| self.skip(name));
        unit.map(|(unit, _)| unit).ok_or_else(|| Error::invalid("a unit is s, ms, us or ns"))
    }

    fn zone(&mut self) -> Result<Arc<str>> {
        if self.rest.starts_with('"') {
            return self.word().map(Arc::from).ok_or_else(|| self.expected("a time zone"));
        }
        match self.take_while(|c| is_word_character(c) || c == ':') {
            zone if zone.eq_ignore_ascii_case("utc") => Ok("UTC".into()),
            zone if zone.is_empty() => Err(self.expected("a time zone")),
            zone => Ok(zone.into()),
        }
    }

    /// Whether a last argument is there, which can only be `name`.
    fn flag(&mut self, name: &str) -> Result<bool> {
        if self.skip(",") { self.expect(name).map(|()| true) } else { Ok(false) }
    }

    fn size(&mut self) -> Result<i32> {
        self.number().filter(|size| *size >= 0).ok_or_else(|| self.expected("a size"))
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.word()?.parse().ok()
    }

    /// A word, or text in double quotes, within which a doubled quote stands for one.
    fn word(&mut self) -> Option<String> {
        if !self.rest.starts_with('"') {
            return Some(self.take_while(is_word_character)).filter(|word| !word.is_empty());
        }
        let mut parts = Vec::new();
        while let Some(opened) = self.rest.strip_prefix('"') {
            let (part, rest) = opened.split_once('"')?;
            parts.push(part);
            self.rest = rest;
        }
        self.rest = self.rest.trim_start();
        Some(parts.join("\""))
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> String {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken.to_owned()
    }

    fn skip(&mut self, token: &str) -> bool {
        let split = self.rest.split_at_checked(token.len());
        let found = split.filter(|(next, _)| next.eq_ignore_ascii_case(token));
        found.inspect(|(_, rest)| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(&format!("{token:?}"))) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest {
            "" => Error::invalid(format_args!("expected {what} at the end of the type")),
            rest => Error::invalid(format_args!("expected {what} at: {rest}")),
        }
    }
}
