//! A dataset as bytes, for another process.

use std::path;
use std::sync::Arc;

use itertools::Itertools;
use prost::Message;
use vortex_array_core::{Error, Result, edition, ensure};
use vortex_file::{ReadOptions, WriteOptions};

use super::table::Piece;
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
    e_tag: Option<String>,
}

impl Dataset {
    /// The schema, the files and their rows, for [`DatasetOptions::open_bytes`] in the same release
    /// of this crate. Paths are absolute. URLs are whole, but [`StoreOptions`] are left out.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema), or if a file has no location or a path that is not UTF-8.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (table, mut schema) = (self.table()?, Vec::new());
        let options = WriteOptions::new().with_edition(&edition::VXC_2026_12_1).with_threads(1);
        options.writer(&mut schema, table.common.schema())?.finish()?;
        let files = self.0.files.iter().zip(&table.pieces).map(|(file, piece)| {
            ensure!(
                file.supplied.is_none(),
                "{} has no location at which another process could open it",
                file.entry.location()
            );
            Ok(File {
                location: absolute(file.entry.location())?,
                path: file.path().to_owned(),
                size: file.entry.size(),
                rows: piece.file_rows,
                start: piece.rows.start,
                end: piece.rows.end,
                e_tag: file.entry.version().map(str::to_owned),
            })
        });
        let keys = self.partition_columns().map(str::to_owned).collect();
        Ok(Manifest { schema, keys, files: files.collect::<Result<_>>()? }.encode_to_vec())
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
        let (mut files, mut pieces) = (Vec::new(), Vec::new());
        for file in manifest.files {
            ensure!(file.start <= file.end && file.end <= file.rows, "a file lacks its rows");
            pieces.push(Piece { rows: file.start..file.end, file_rows: file.rows });
            let location = Location::parse(file.location)?.with_options(store.clone());
            files.push(ListedFile::new(
                Entry::new(location, file.path.clone(), file.size, file.e_tag.as_deref()),
                file.path,
            ));
        }
        Dataset::with_shape(Members::new(self, files.into(), keys), &Arc::new(shape), pieces)
    }
}

fn absolute(location: &Location) -> Result<String> {
    let text = match location.as_path() {
        Some(path) => path::absolute(path)?.into_os_string(),
        None => location.to_unredacted(),
    };
    text.into_string().map_err(|_| Error::invalid("its name is not UTF-8").context(location))
}
