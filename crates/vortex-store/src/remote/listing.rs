//! The objects under a prefix.

use std::io::ErrorKind;

use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use vortex_array_core::{Error, Result};

use super::connection::Connection;
use super::{Remote, object};
use crate::backend::{Backend, Listed, Stat};

const NO_LISTING: &str = "a web server has no listing of its files";

impl Remote {
    /// Whether any object has this as its folder.
    pub(super) fn is_folder(&self) -> Result<bool> {
        if !self.is_in_bucket() {
            return Ok(false);
        }
        let first = self
            .connect()?
            .request(|store, key| async move { store.list(Some(&key)).next().await.transpose() })?;
        Ok(first.is_some())
    }

    /// The objects whose paths below this folder pass `keep`. The store may skip up to `after`.
    pub(super) fn list_objects(
        &self,
        after: Option<&str>,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Listed>> {
        let (connection, folder) = (self.connect_to_bucket(NO_LISTING)?, self.address.key());
        let offset = after.filter(|name| !name.is_empty());
        let offset = offset.map(|name| Path::parse(format!("{folder}/{name}")));
        let offset = offset.transpose().map_err(Error::invalid)?;
        let objects: Vec<_> = connection.request(|store, key| match &offset {
            Some(offset) => store.list_with_offset(Some(&key), offset).try_collect(),
            None => store.list(Some(&key)).try_collect(),
        })?;
        let kept = objects.into_iter().filter_map(|meta: ObjectMeta| {
            let names = meta.location.prefix_match(&folder)?.collect_vec();
            let path = names.iter().map(AsRef::<str>::as_ref).join("/");
            (!path.is_empty() && keep(&path)).then(|| (path, meta.clone()))
        });
        let listed = |(path, meta): (String, ObjectMeta)| {
            let file = self.join(&path)?.known_file(meta.size, Some(&object::version_of(&meta)));
            Ok((path, Stat { size: meta.size, modified: meta.last_modified.into(), file }))
        };
        without_folder_markers(kept.collect(), &connection)?.into_iter().map(listed).collect()
    }

    pub(super) fn list_names(&self) -> Result<Vec<String>> {
        let found = self
            .connect_to_bucket(NO_LISTING)?
            .request(|store, key| async move { store.list_with_delimiter(Some(&key)).await })?;
        let folder = self.address.key();
        let keys = found.objects.iter().map(|meta| &meta.location).chain(&found.common_prefixes);
        Ok(keys.filter(|key| **key != folder).filter_map(Path::filename).map_into().collect())
    }
}

/// Consoles and Hadoop mark a folder with an empty object named `folder/` or `folder_$folder$`.
/// A listing drops that slash, so a marker is told from an empty file by asking for the file.
fn without_folder_markers(
    listed: Vec<(String, ObjectMeta)>,
    connection: &Connection,
) -> Result<Vec<(String, ObjectMeta)>> {
    let (empty, mut files): (Vec<_>, Vec<_>) = listed.into_iter().partition(|it| it.1.size == 0);
    let empty = empty.into_iter().filter(|(path, _)| !path.ends_with("_$folder$"));
    let asked = empty.map(|it| {
        let key = it.1.location.clone();
        (connection.start(|store, _| async move { store.head(&key).await }), it)
    });
    for (reply, it) in asked.collect_vec() {
        match pollster::block_on(reply) {
            Ok(_) => files.push(it),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(files)
}
