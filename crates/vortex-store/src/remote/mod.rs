//! Objects in stores and on web servers.

mod address;
mod client;
mod connection;
mod driver;
mod failure;
mod file;
mod object;
mod reader;
mod runtime;
mod upload;

use std::borrow::Cow;
use std::fmt;
use std::io;
use std::time::SystemTime;

use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use object_store::{ObjectMeta, ObjectStoreExt};
use vortex_array_core::{Error, Result};

use self::address::Address;
use self::connection::Connection;
pub(super) use self::file::RemoteFile;
use self::object::Object;
pub(super) use self::upload::Upload;
use super::options::StoreOptions;

/// A URL, and the settings with which its store is reached.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Remote {
    address: Address,
    options: StoreOptions,
}

/// An object of a listing.
pub(super) struct Listed {
    pub(super) relative_path: String,
    pub(super) remote: Remote,
    pub(super) meta: ObjectMeta,
}

impl Remote {
    pub(super) fn parse(scheme: &str, text: &str) -> Result<Self> {
        Ok(Self { address: Address::parse(scheme, text)?, options: StoreOptions::new() })
    }

    pub(super) fn with_options(self, options: StoreOptions) -> Self {
        Self { options, ..self }
    }

    pub(super) fn to_unredacted(&self) -> String {
        self.address.to_unredacted()
    }

    pub(super) fn file_name(&self) -> Option<Cow<'_, str>> {
        self.address.file_name()
    }

    pub(super) fn ends_with_slash(&self) -> bool {
        self.address.ends_with_slash()
    }

    pub(super) fn parent(&self) -> Option<Self> {
        Some(Self { address: self.address.parent()?, options: self.options.clone() })
    }

    pub(super) fn join(&self, relative_path: &str) -> Result<Self> {
        Ok(Self { address: self.address.join(relative_path)?, options: self.options.clone() })
    }

    /// The object here, as someone has seen it already.
    pub(super) fn known_file(&self, size: u64, e_tag: Option<&str>) -> RemoteFile {
        RemoteFile::new(Object::new(self.address.clone(), self.options.clone(), size, e_tag))
    }

    /// The object here, and when it was written.
    pub(super) fn find_file(&self) -> io::Result<(RemoteFile, SystemTime)> {
        if self.is_in_bucket() && self.ends_with_slash() {
            return Err(io::Error::new(
                io::ErrorKind::NotFound,
                "it names a folder, not an object",
            ));
        }
        let (object, modified) = Object::find(self.address.clone(), self.options.clone())?;
        Ok((RemoteFile::new(object), modified))
    }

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

    pub(super) fn list(&self, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Listed>> {
        let connection = self.connect_to_bucket("a web server has no listing of its files")?;
        let objects: Vec<_> =
            connection.request(|store, key| store.list(Some(&key)).try_collect())?;
        let folder = self.address.key();
        let mut listed = Vec::new();
        for meta in objects {
            let names = meta.location.prefix_match(&folder).into_iter().flatten().collect_vec();
            if !names.is_empty() && names.iter().all(|name| keep(name.as_ref())) {
                let relative_path = names.iter().map(AsRef::<str>::as_ref).join("/");
                listed.push(Listed { remote: self.join(&relative_path)?, relative_path, meta });
            }
        }
        without_folder_markers(listed, &connection)
    }

    pub(super) fn create(&self) -> Result<Upload> {
        let connection = self.connect_to_bucket(READ_ONLY)?;
        if self.ends_with_slash() {
            return Err(Error::invalid("it names a folder, not an object"));
        }
        Ok(Upload::new(connection))
    }

    pub(super) fn remove(&self) -> Result<()> {
        let connection = self.connect_to_bucket(READ_ONLY)?;
        match connection.request(|store, key| async move { store.delete(&key).await }) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn is_in_bucket(&self) -> bool {
        matches!(self.address, Address::Bucket { .. })
    }

    fn connect(&self) -> io::Result<Connection> {
        Connection::new(&self.address, &self.options)
    }

    fn connect_to_bucket(&self, otherwise: &str) -> Result<Connection> {
        if self.is_in_bucket() { Ok(self.connect()?) } else { Err(Error::unsupported(otherwise)) }
    }
}

const READ_ONLY: &str = "http:// and https:// can only be read";

/// Consoles and Hadoop mark a folder with an empty object named `folder/` or `folder_$folder$`.
/// A listing drops that slash, so a marker is told from an empty file by asking for the file.
fn without_folder_markers(listed: Vec<Listed>, connection: &Connection) -> Result<Vec<Listed>> {
    let (empty, mut files): (Vec<_>, Vec<_>) = listed.into_iter().partition(|it| it.meta.size == 0);
    let empty = empty.into_iter().filter(|it| !it.relative_path.ends_with("_$folder$"));
    let asked = empty.map(|it| {
        let key = it.meta.location.clone();
        (connection.start(|store, _| async move { store.head(&key).await }), it)
    });
    for (reply, it) in asked.collect_vec() {
        match pollster::block_on(reply) {
            Ok(_) => files.push(it),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(files)
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
