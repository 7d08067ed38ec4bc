//! What the values under one key have in common.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields};
use serde_json::value::RawValue;
use vortex_arrow::fields::{is_number, value_type};
use vortex_arrow::in_column;
use vortex_arrow::text::{Amount, DecimalMark, Moment, Notation, Numeral};

use super::value::{Members, Value};
use crate::error::{Context, Result, ensure};
use crate::formats::CsvInput;
use crate::formats::inference::{Currencies, Digits, Example, Moments};
use crate::formats::types::ColumnTypes;

const MAX_DEPTH: usize = 32;
/// Each row has a slot for every key, so objects that are used as maps must be stopped early.
const MAX_KEYS: usize = 10_000;

#[derive(Default)]
pub(super) enum Shape {
    #[default]
    Null,
    Boolean,
    Number(Digits),
    /// With the moments that the strings are, as long as all are in ISO 8601.
    Text(Option<Box<Moments>>),
    List(Box<Shape>),
    Object(Object),
    /// Values of several kinds, and the first that was not like those before it.
    Mixed(Example),
    /// `--type` has the say.
    Declared,
    /// It declares numbers, which strings may spell as CSV does.
    DeclaredNumber {
        currencies: Currencies,
        has_json_number: bool,
    },
}

#[derive(Default)]
pub(super) struct Object {
    /// In the order of their first appearance.
    members: Vec<Member>,
    positions: HashMap<String, usize>,
    count: u64,
}

struct Member {
    key: String,
    shape: Shape,
    /// The number of the last object that had the key.
    seen_in: u64,
}

/// The state of the first pass.
pub(super) struct Survey {
    pub(super) line: u64,
    keys: usize,
    depth: usize,
}

impl Survey {
    pub(super) fn new() -> Self {
        Self { line: 0, keys: 0, depth: 0 }
    }

    pub(super) fn observe_object(
        &mut self,
        object: &mut Object,
        members: Members<'_>,
        declared: &ColumnTypes,
    ) -> Result<()> {
        object.count += 1;
        for (guess, (key, value)) in members.0.into_iter().enumerate() {
            let is_in_place = object.members.get(guess).is_some_and(|member| member.key == key);
            let known = if is_in_place { Some(&guess) } else { object.positions.get(&*key) };
            let position = known.copied().unwrap_or(object.members.len());
            if known.is_none() {
                self.keys += 1;
                ensure!(
                    self.keys <= MAX_KEYS,
                    "there are more than {MAX_KEYS} different keys; --type COLUMN=text keeps the \
                     objects of a column as JSON"
                );
                let shape = match declared.of(&key) {
                    Some(field) if is_number(field) => Shape::DeclaredNumber {
                        currencies: Currencies::default(),
                        has_json_number: false,
                    },
                    Some(field) if !value_type(field).is_nested() => Shape::Declared,
                    _ => Shape::Null,
                };
                object.positions.insert(key.to_string(), position);
                object.members.push(Member { key: key.to_string(), shape, seen_in: 0 });
            }
            let member = &mut object.members[position];
            ensure!(member.seen_in < object.count, "an object has the key {key:?} twice");
            member.seen_in = object.count;
            self.observe(&mut member.shape, value)?;
        }
        Ok(())
    }

    fn observe(&mut self, shape: &mut Shape, raw: &RawValue) -> Result<()> {
        if matches!(shape, Shape::Declared | Shape::Mixed(_)) {
            return Ok(());
        }
        let (value, line) = (Value::parse(raw)?, self.line);
        if matches!(shape, Shape::Null) {
            *shape = match value {
                Value::Null => Shape::Null,
                Value::Boolean => Shape::Boolean,
                Value::Number => Shape::Number(Digits::default()),
                Value::Text(_) => Shape::Text(Some(Box::default())),
                Value::List(_) => Shape::List(Box::default()),
                Value::Object(_) => Shape::Object(Object::default()),
            };
        }
        ensure!(self.depth < MAX_DEPTH, "values are nested more than {MAX_DEPTH} deep");
        self.depth += 1;
        match (shape, value) {
            (_, Value::Null)
            | (Shape::Boolean, Value::Boolean)
            | (Shape::Text(None), Value::Text(_)) => {}
            (Shape::Number(digits), Value::Number) => {
                let numeral =
                    Numeral::parse_plain(raw.get()).context("an exponent is out of range")?;
                digits.observe(numeral, line, raw.get());
            }
            (Shape::Text(moments), Value::Text(text)) => {
                match (moments.as_mut(), parse_iso(&text)) {
                    (Some(moments), moment @ Some(_)) => moments.observe(moment, line, &text),
                    _ => *moments = None,
                }
            }
            (Shape::List(item), Value::List(items)) => {
                items.into_iter().try_for_each(|value| self.observe(item, value))?;
            }
            (Shape::Object(object), Value::Object(members)) => {
                self.observe_object(object, members, &ColumnTypes::default())?;
            }
            (Shape::DeclaredNumber { currencies, .. }, Value::Text(text)) => {
                if let Some(amount) = Amount::parse(text.trim()) {
                    currencies.observe(amount.currency(), line, &text);
                }
            }
            (Shape::DeclaredNumber { has_json_number, .. }, _) => *has_json_number = true,
            (shape, _) => *shape = Shape::Mixed(Example::new(line, raw.get())),
        }
        self.depth -= 1;
        Ok(())
    }
}

impl Object {
    /// A field for each key. `explain` is told the keys that surprisingly stay text, and why.
    pub(super) fn fields(&self, explain: &mut dyn FnMut(&str, String)) -> Fields {
        let field = |Member { key, shape, .. }: &Member| {
            Field::new(key, shape.data_type(key, explain), true)
        };
        self.members.iter().map(field).collect()
    }

    /// How the strings under each key are written.
    pub(super) fn notations(&self, options: &CsvInput) -> Result<Vec<Notation>> {
        let notation = |Member { key, shape, .. }: &Member| {
            let mut notation = Notation { date_order: options.date_order, ..Notation::default() };
            if let Shape::DeclaredNumber { currencies, has_json_number } = shape {
                notation.currency = currencies.only(key).map_err(in_column(key))?;
                // JSON's own numbers always have a point.
                notation.decimal_mark = options
                    .decimal_mark
                    .filter(|&mark| mark == DecimalMark::Point || !has_json_number);
            }
            Ok(notation)
        };
        self.members.iter().map(notation).collect()
    }
}

impl Shape {
    fn data_type(&self, key: &str, explain: &mut dyn FnMut(&str, String)) -> DataType {
        let inferred = match self {
            Self::Null => Ok(DataType::Null),
            Self::Boolean => Ok(DataType::Boolean),
            Self::Number(digits) => digits.data_type(key),
            Self::Text(Some(moments)) => moments.data_type(),
            Self::List(item) => Ok(DataType::new_list(item.data_type(key, explain), true)),
            Self::Object(object) if !object.members.is_empty() => {
                let mut explain = |inner: &str, why| explain(&format!("{key}.{inner}"), why);
                Ok(DataType::Struct(object.fields(&mut explain)))
            }
            Self::Mixed(value) => Err(format!(
                "{value} is not of the same kind as the values before it; --type reads both"
            )),
            Self::Text(None) | Self::Object(_) | Self::Declared | Self::DeclaredNumber { .. } => {
                Ok(DataType::Utf8)
            }
        };
        inferred.unwrap_or_else(|reason| {
            explain(key, reason);
            DataType::Utf8
        })
    }
}

/// Reads only `2024-01-31`, and `2024-01-31T09:30:00` with any fraction and offset.
fn parse_iso(text: &str) -> Option<Moment> {
    let matches = |pattern: &str| {
        let is_like =
            |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'0' && byte.is_ascii_digit();
        text.len() >= pattern.len() && text.bytes().zip(pattern.bytes()).all(is_like)
    };
    let is_iso = text.len() == 10 && matches("0000-00-00")
        || matches("0000-00-00T00:00:00")
            && text[19..].chars().all(|c| "0123456789.:+-Z".contains(c));
    is_iso.then(|| Moment::parse(text, None))?
}
