//! The constants of an `in`.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use vortex_array_core::Result;

use super::domain::Domain;
use super::literal::Literal;
use super::wanted::Wanted;

/// A list that is read and sorted once for each type of column, however many files it meets.
#[derive(Debug)]
pub(super) struct List {
    pub(super) values: Vec<Literal>,
    pub(super) has_null: bool,
    by_type_name: Mutex<HashMap<String, Arc<Wanted>>>,
}

impl List {
    pub(super) fn new(values: Vec<Literal>) -> Self {
        Self { has_null: values.contains(&Literal::Null), values, by_type_name: Mutex::default() }
    }

    /// The values of a domain that are in the list, normalized.
    pub(super) fn resolve(&self, domain: &Domain<'_>) -> Result<Arc<Wanted>> {
        let (mut known, type_name) = (self.by_type_name.lock(), domain.type_name());
        if let Some(wanted) = known.get(&type_name) {
            return Ok(wanted.clone());
        }
        let values = self.values.iter().filter(|value| **value != Literal::Null);
        let mut wanted = Wanted::any_of(values, domain)?;
        wanted.normalize();
        Ok(known.entry(type_name).or_insert(wanted.into()).clone())
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}
