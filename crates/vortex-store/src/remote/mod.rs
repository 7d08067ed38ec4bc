//! Objects in stores and on web servers.

mod address;
mod client;
mod conditional;
mod connection;
mod driver;
mod failure;
mod file;
mod listing;
mod object;
mod reader;
mod runtime;
mod settings;
mod transport;
mod upload;

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use object_store::ObjectStoreExt;
use vortex_array_core::{Error, Result, ensure};

use self::address::Address;
use self::connection::Connection;
use self::file::RemoteFile;
use self::object::Object;
use self::upload::Upload;
use crate::StoreOptions;
use crate::backend::{Backend, Change, FileVersion, Kind, Listed, Sink, Stat};
use crate::local::Local;

const NAMES_A_FOLDER: &str = "it names a folder, not an object";

pub(crate) fn parse(scheme: &str, text: &str) -> Result<Arc<dyn Backend>> {
    if scheme.eq_ignore_ascii_case("file") {
        let path = url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
        let path = path.ok_or_else(|| Error::invalid("the file:// URL names no local path"))?;
        return Ok(Arc::new(Local::new(path)));
    }
    Ok(Arc::new(Remote { address: Address::parse(scheme, text)?, options: StoreOptions::new() }))
}

/// A URL, and the settings with which its store is reached.
#[derive(Clone)]
struct Remote {
    address: Address,
    options: StoreOptions,
}

impl Remote {
    fn with_address(&self, address: Address) -> Arc<dyn Backend> {
        Arc::new(Self { address, options: self.options.clone() })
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

    fn connect_to_write(&self) -> Result<Connection> {
        let connection = self.connect_to_bucket("http:// and https:// can only be read")?;
        ensure!(!self.ends_with_slash(), "{NAMES_A_FOLDER}");
        Ok(connection)
    }

    fn find_file(&self) -> io::Result<Stat> {
        if self.is_in_bucket() && self.ends_with_slash() {
            return Err(io::Error::new(ErrorKind::NotFound, NAMES_A_FOLDER));
        }
        let (object, modified) = Object::find(self.address.clone(), self.options.clone())?;
        Ok(Stat { size: object.size(), modified, file: RemoteFile::shared(object) })
    }
}

impl Backend for Remote {
    fn to_unredacted(&self) -> OsString {
        self.address.to_unredacted().into()
    }

    fn as_path(&self) -> Option<&Path> {
        None
    }

    fn file_name(&self) -> Option<Cow<'_, str>> {
        self.address.file_name()
    }

    fn ends_with_slash(&self) -> bool {
        self.address.ends_with_slash()
    }

    fn parent(&self) -> Option<Arc<dyn Backend>> {
        self.address.parent().map(|parent| self.with_address(parent))
    }

    fn join(&self, relative_path: &str) -> Result<Arc<dyn Backend>> {
        self.address.join(relative_path).map(|child| self.with_address(child))
    }

    fn with_options(&self, options: StoreOptions) -> Arc<dyn Backend> {
        Arc::new(Self { address: self.address.clone(), options })
    }

    fn absolute(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(self.clone()))
    }

    fn canonical(&self) -> Result<Arc<dyn Backend>> {
        Ok(self.with_address(self.address.canonical()))
    }

    fn find(&self) -> Result<Kind> {
        match self.find_file() {
            // Some tools mark a folder with an empty object of its name.
            Ok(stat) if stat.size == 0 && self.is_folder().unwrap_or(false) => Ok(Kind::Folder),
            Ok(stat) => Ok(Kind::File(stat)),
            Err(error) => match error.kind() {
                ErrorKind::NotFound if self.is_folder()? => Ok(Kind::Folder),
                ErrorKind::NotFound => Ok(Kind::Nothing),
                // A grant on `lake/*` does not cover `lake`.
                ErrorKind::PermissionDenied if self.is_folder().unwrap_or(false) => {
                    Ok(Kind::Folder)
                }
                _ => Err(error.into()),
            },
        }
    }

    fn file(&self) -> Result<Stat> {
        Ok(self.find_file()?)
    }

    fn known_file(&self, size: u64, version: Option<&str>) -> Arc<dyn FileVersion> {
        RemoteFile::shared(Object::new(self.address.clone(), self.options.clone(), size, version))
    }

    fn list(&self, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Listed>> {
        self.list_objects(None, |path| {
            path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]).all(keep)
        })
    }

    fn list_after(&self, name: &str) -> Result<Vec<Listed>> {
        self.list_objects(Some(name), |path| !path.contains('/') && path > name)
    }

    fn names(&self) -> Result<Vec<String>> {
        self.list_names()
    }

    fn read(&self) -> Result<Bytes> {
        let read = |store: Arc<dyn object_store::ObjectStore>, key| async move {
            store.get(&key).await?.bytes().await
        };
        Ok(self.connect()?.request(read)?)
    }

    fn reader(&self) -> Result<Box<dyn Read + Send>> {
        self.find_file()?.file.reader()
    }

    fn create(&self, _: bool) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Upload::new(self.connect_to_write()?)))
    }

    fn create_new(&self, bytes: &[u8]) -> Result<()> {
        self.connect_to_write()?.create_new(bytes)
    }

    fn update(&self, change: &mut Change<'_>) -> Result<()> {
        self.connect_to_write()?.update(change)
    }

    fn remove(&self) -> Result<()> {
        match self.connect_to_write()?.request(|store, key| async move { store.delete(&key).await })
        {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
