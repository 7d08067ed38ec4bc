//! A dataset as bytes, for another process.

use itertools::Itertools;
use prost::Message;
use vortex_array_core::{Error, Result, edition, ensure};
use vortex_file::{ReadOptions, WriteOptions};

use super::inventory::FileSlice;
use super::logged::{Logged, LoggedTable};
use super::{Dataset, DatasetOptions, Members};
use crate::schema::Shape;
use crate::{Entry, ListedFile, Location, StoreOptions};

#[derive(Message)]
struct Manifest {
    /// A Vortex file without rows, whose reader can be trusted with any bytes.
    #[prost(bytes, tag = "1")]
    schema: Vec<u8>,
    #[prost(string, repeated, tag = "2")]
    keys: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    files: Vec<File>,
    /// Of a table, JSON of its folder, its version, its metadata and its files' entries in the log.
    #[prost(bytes, optional, tag = "4")]
    logged: Option<Vec<u8>>,
}

#[derive(Message)]
struct File {
    #[prost(string, tag = "1")]
    location: String,
    #[prost(string, tag = "2")]
    path: String,
    #[prost(uint64, tag = "3")]
    size: u64,
    #[prost(uint64, tag = "4")]
    rows: u64,
    #[prost(uint64, tag = "5")]
    start: u64,
    #[prost(uint64, tag = "6")]
    end: u64,
    #[prost(string, optional, tag = "7")]
    version: Option<String>,
}

impl Dataset {
    /// The schema, the files and their rows, for [`DatasetOptions::open_bytes`] in the same release
    /// of this crate. Paths are absolute. URLs are whole, but [`StoreOptions`] are left out.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema), or if a file has no location or a path that is not UTF-8.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (inventory, mut schema) = (self.inventory()?, Vec::new());
        let options = WriteOptions::new().with_edition(&edition::VXC_2026_12_1).with_threads(1);
        options.writer(&mut schema, inventory.common.schema())?.finish()?;
        let files = self.0.files.iter().zip(&inventory.slices).map(|(file, slice)| {
            ensure!(
                file.supplied.is_none(),
                "{} has no location at which another process could open it",
                file.entry.location()
            );
            Ok(File {
                location: absolute(file.entry.location())?,
                path: file.path().to_owned(),
                size: file.entry.size(),
                rows: slice.file_rows,
                start: slice.rows.start,
                end: slice.rows.end,
                version: file.entry.version().map(str::to_owned),
            })
        });
        let logged = self.logged().map(|Logged { table, files }| {
            let parts = (absolute(&table.folder)?, table.version, &table.metadata, &files[..]);
            serde_json::to_vec(&parts).map_err(Error::invalid)
        });
        let keys = self.0.keys.iter().map(|key| key.name().clone()).collect();
        let (files, logged) = (files.collect::<Result<_>>()?, logged.transpose()?);
        Ok(Manifest { schema, keys, files, logged }.encode_to_vec())
    }
}

impl DatasetOptions {
    /// The dataset that [`Dataset::to_bytes`] described. Nothing is listed or opened, and a file
    /// whose size or rows have changed since is an error when it is read.
    ///
    /// # Errors
    ///
    /// If the bytes describe no dataset.
    pub fn open_bytes(self, bytes: &[u8], store: &StoreOptions) -> Result<Dataset> {
        let opened = Manifest::decode(bytes).map_err(Error::invalid);
        let opened = opened.and_then(|manifest| self.open_manifest(manifest, store));
        opened.map_err(|error| error.context("the bytes describe no dataset"))
    }

    fn open_manifest(self, manifest: Manifest, store: &StoreOptions) -> Result<Dataset> {
        let shape =
            Shape::of_file(&ReadOptions::new().with_threads(1).open_bytes(manifest.schema)?)?;
        let key =
            |name: &String| shape.schema.field_with_name(name).cloned().map_err(Error::invalid);
        let keys = manifest.keys.iter().map(key).try_collect()?;
        let (mut files, mut slices) = (Vec::new(), Vec::new());
        for file in manifest.files {
            ensure!(file.start <= file.end && file.end <= file.rows, "a file lacks its rows");
            slices.push(FileSlice { rows: file.start..file.end, file_rows: file.rows });
            let location = Location::parse(file.location)?.with_options(store.clone());
            files.push(ListedFile::new(
                Entry::new(location, file.path.clone(), file.size, file.version.as_deref()),
                file.path,
            ));
        }
        let logged = manifest.logged.map(|json| parse_logged(&json, store)).transpose()?;
        if let Some(Logged { table, files: logged }) = &logged {
            let columns = table.metadata.schema.fields().len();
            let agree = (logged.len(), columns) == (files.len(), shape.names.len());
            ensure!(agree, "the table has other files or columns");
        }
        Dataset::with_shape(Members::new(self, files.into(), keys, logged), &shape.into(), slices)
    }
}

fn parse_logged(json: &[u8], store: &StoreOptions) -> Result<Logged> {
    let (folder, version, metadata, files): (String, _, _, Vec<_>) =
        serde_json::from_slice(json).map_err(Error::invalid)?;
    let folder = Location::parse(folder)?.with_options(store.clone());
    Ok(Logged { table: LoggedTable { folder, version, metadata }.into(), files: files.into() })
}

fn absolute(location: &Location) -> Result<String> {
    let text = location.absolute()?.to_unredacted();
    text.into_string().map_err(|_| Error::invalid("its name is not UTF-8").context(location))
}
