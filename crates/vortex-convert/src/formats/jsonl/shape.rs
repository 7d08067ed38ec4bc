//! What the values under one key have in common.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields};
use serde_json::value::RawValue;
use vortex_dataset::cast::Numeral;

use super::value::{Members, Value};
use crate::error::{Context, Result, ensure};
use crate::formats::spelling::{Digits, Example, Moment, Moments};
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
                let shape = declared.of(&key).map_or(Shape::Null, |_| Shape::Declared);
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
                let numeral = Numeral::parse(raw.get()).context("an exponent is out of range")?;
                digits.observe(numeral, line, raw.get());
            }
            (Shape::Text(moments), Value::Text(text)) => {
                match (moments.as_mut(), Moment::parse_iso(&text)) {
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
}

impl Shape {
    fn data_type(&self, key: &str, explain: &mut dyn FnMut(&str, String)) -> DataType {
        let verdict = match self {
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
            Self::Text(None) | Self::Object(_) | Self::Declared => Ok(DataType::Utf8),
        };
        verdict.unwrap_or_else(|reason| {
            explain(key, reason);
            DataType::Utf8
        })
    }
}
