//! The encodings that a program can read and write.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use crate::arrays::{self, Slice};
use crate::edition::Member;
use crate::serde::ArrayNode;
use crate::{
    Array, ArrayId, ArrayPlugin, DType, Deserializer, Edition, Error, Limits, Permitted, Result,
};

/// The registered plugins, and the [`Limits`] on reading. Clones share their plugins.
#[derive(Clone, Debug)]
pub struct Session {
    arrays: Arc<ArrayRegistry>,
    limits: Limits,
}

impl Session {
    /// A session that knows the plain [`arrays`].
    pub fn new() -> Self {
        let session = Self { arrays: Arc::default(), limits: Limits::default() };
        arrays::register(session.arrays());
        session
    }

    /// The same plugins under other limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The limits on reading.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The array plugins.
    pub fn arrays(&self) -> &ArrayRegistry {
        &self.arrays
    }

    /// Puts an array into its wire format, with none but the permitted IDs and
    /// [forms](crate::edition::form).
    ///
    /// # Errors
    ///
    /// If an encoding has no plugin, or needs an ID or a form that is not permitted.
    pub fn serialize(&self, array: &Array, permitted: &Permitted) -> Result<ArrayNode> {
        self.serialize_node(array, permitted, &mut BTreeSet::new())
    }

    /// Like [`serialize`](Self::serialize), and also returns the forms in use.
    pub fn serialize_with_forms(
        &self,
        array: &Array,
        permitted: &Permitted,
    ) -> Result<(ArrayNode, BTreeSet<ArrayId>)> {
        let mut forms = BTreeSet::new();
        Ok((self.serialize_node(array, permitted, &mut forms)?, forms))
    }

    fn serialize_node(
        &self,
        array: &Array,
        permitted: &Permitted,
        forms: &mut BTreeSet<ArrayId>,
    ) -> Result<ArrayNode> {
        if array.view::<Slice>().is_some() {
            return self.serialize_node(&array.decode()?.into_array()?, permitted, forms);
        }
        let serialized = self.arrays.writer_of(array.id())?.serialize(array, permitted)?;
        permitted.check(serialized.id)?;
        for form in array.encoding().forms(array)? {
            permitted.check(form)?;
            forms.insert(form);
        }
        let children = serialized.children.iter();
        let children = children.map(|child| self.serialize_node(child, permitted, forms));
        Ok(ArrayNode {
            id: serialized.id.as_str().into(),
            metadata: serialized.metadata.into(),
            buffers: serialized.buffers,
            children: children.collect::<Result<_>>()?,
        })
    }

    /// Restores an array of `len` rows of `dtype`. Nothing is decoded yet.
    ///
    /// # Errors
    ///
    /// If an ID has no plugin, a node is malformed, or the tree is past the limits.
    pub fn deserialize(&self, node: &ArrayNode, dtype: &DType, len: usize) -> Result<Array> {
        Deserializer::run(self, node, dtype, len, None)
    }

    /// The [forms](crate::edition::form) that a reader of this array has to know, besides its IDs.
    /// The errors are those of [`deserialize`](Self::deserialize).
    pub fn forms_in(
        &self,
        node: &ArrayNode,
        dtype: &DType,
        len: usize,
    ) -> Result<BTreeSet<ArrayId>> {
        let forms = RefCell::default();
        Deserializer::run(self, node, dtype, len, Some(&forms)).map(|_| forms.take())
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

/// The [`ArrayPlugin`]s of a [`Session`].
#[derive(Default)]
pub struct ArrayRegistry(RwLock<Plugins>);

#[derive(Default)]
struct Plugins {
    by_encoding: BTreeMap<ArrayId, Arc<dyn ArrayPlugin>>,
    by_serialized_id: BTreeMap<ArrayId, Arc<dyn ArrayPlugin>>,
}

impl ArrayRegistry {
    /// Adds a plugin, or a [`VTable`](crate::VTable) as its own plugin. It takes the place of any
    /// earlier one for the same in-memory encoding.
    pub fn register(&self, plugin: impl ArrayPlugin) {
        let plugin: Arc<dyn ArrayPlugin> = Arc::new(plugin);
        let mut plugins = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if plugins.by_encoding.insert(plugin.id(), plugin.clone()).is_some() {
            plugins.by_serialized_id.retain(|_, earlier| earlier.id() != plugin.id());
        }
        let ids = plugin.serialized_ids().into_iter();
        plugins.by_serialized_id.extend(ids.map(|id| (id, plugin.clone())));
    }

    /// Every serialized ID that can be read, in alphabetical order.
    pub fn serialized_ids(&self) -> Vec<ArrayId> {
        self.read(|plugins| plugins.by_serialized_id.keys().copied().collect())
    }

    fn writer_of(&self, id: ArrayId) -> Result<Arc<dyn ArrayPlugin>> {
        self.read(|plugins| plugins.by_encoding.get(&id).cloned())
            .ok_or_else(|| Error::unsupported(format_args!("no plugin is registered for {id}")))
    }

    pub(crate) fn reader_of(&self, id: &str) -> Result<Arc<dyn ArrayPlugin>> {
        self.read(|plugins| plugins.by_serialized_id.get(id).cloned()).ok_or_else(|| {
            let edition = Edition::first_with(Member::Array, id);
            let origin = edition.map(|edition| format!(", from edition {}", edition.name()));
            Error::unsupported(format_args!(
                "unknown encoding {id:?}{}",
                origin.unwrap_or_default()
            ))
        })
    }

    fn read<R>(&self, look: impl FnOnce(&Plugins) -> R) -> R {
        look(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for ArrayRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.serialized_ids()).finish()
    }
}
