//! The children of an array.

use crate::{Array, Plain, Result};

/// Turns the rows of a child into an array, given the name of its slot. It is how every encoding
/// leaves the storage of its children to its caller. It may narrow integers in the slots that the
/// encoding says so of, and must keep any other dtype.
///
/// `&mut |_, child| child.into_array()` leaves every child plain.
pub type EncodeChild<'a> = &'a mut dyn FnMut(&'static str, Plain) -> Result<Array>;

impl Plain {
    /// The [validity child](Slots::VALIDITY) of these rows, if one of them is null.
    ///
    /// # Errors
    ///
    /// If `child` fails.
    pub fn validity_child(&self, child: EncodeChild<'_>) -> Result<Option<Array>> {
        let valid = self.validity().bitmap().cloned();
        valid.map(|valid| child(Slots::VALIDITY, Self::bools(valid))).transpose()
    }
}

/// The named children of an array, in the order in which they are serialized. There is no other way
/// to hold a child, so one walk serves every encoding. A name may repeat.
#[derive(Clone, Debug, Default)]
pub struct Slots(Vec<(&'static str, Array)>);

impl Slots {
    /// The name of the boolean child that says which rows are not null. The default
    /// [`VTable::validity`](crate::VTable::validity) reads it, and construction checks it.
    pub const VALIDITY: &str = "validity";

    /// No children.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a child.
    #[must_use]
    pub fn with(self, name: &'static str, child: Array) -> Self {
        self.with_all(name, [child])
    }

    /// Adds any number of children under one name. An `Option` is none or one.
    #[must_use]
    pub fn with_all(
        mut self,
        name: &'static str,
        children: impl IntoIterator<Item = Array>,
    ) -> Self {
        self.0.extend(children.into_iter().map(|child| (name, child)));
        self
    }

    /// Adds the [validity](Self::VALIDITY) child, if there is one.
    #[must_use]
    pub fn with_validity(self, validity: Option<Array>) -> Self {
        self.with_all(Self::VALIDITY, validity)
    }

    pub(crate) fn limited_to(mut self, bytes: usize) -> Self {
        self.0 = self.0.into_iter().map(|(name, child)| (name, child.limited_to(bytes))).collect();
        self
    }

    /// The first child with this name.
    pub fn get(&self, name: &str) -> Option<&Array> {
        self.iter().find(|(slot, _)| *slot == name).map(|(_, child)| child)
    }

    /// Every child with this name.
    pub fn all(&self, name: &'static str) -> impl DoubleEndedIterator<Item = &Array> + Clone {
        self.0.iter().filter(move |(slot, _)| *slot == name).map(|(_, child)| child)
    }

    /// Every child, with its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'static str, &Array)> {
        self.0.iter().map(|(name, child)| (*name, child))
    }
}
