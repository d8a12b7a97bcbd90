//! A folder of whole files, on this machine or in an object store.

use std::{path::PathBuf, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt as _, stream};
use object_store::{
    Error, ListResult, ObjectStore, ObjectStoreExt as _, PutMode, local::LocalFileSystem,
    path::Path,
};
use plumb_core::Problem;
use serde::de::DeserializeOwned;

use crate::{disk, envelope};

/// A folder of files that are each written in one step. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    prefix: Path,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Folder(PathBuf),
    /// Its address, with no query.
    Remote(String),
}

impl Bucket {
    /// A folder on this machine, which is created with the first file.
    pub fn folder(path: &std::path::Path) -> Result<Self, Problem> {
        // An object's path can't hold `..`.
        let resolve = |known: &std::path::Path| {
            Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?))
        };
        let folder = path.ancestors().find_map(resolve).unwrap_or_else(|| path.into());
        let prefix = Path::from_absolute_path(&folder).map_err(|error| {
            Problem::caused(format!("cannot keep state in {}", path.display()), &error)
        })?;
        let objects = Arc::new(LocalFileSystem::new().with_fsync(true));
        Ok(Self { objects, prefix, place: Place::Folder(folder) })
    }

    pub(crate) fn remote(objects: Arc<dyn ObjectStore>, address: String) -> Self {
        Self { objects, prefix: Path::default(), place: Place::Remote(address) }
    }

    /// The folder `name` inside this one. No name leads out of it.
    pub fn within(&self, name: &str) -> Self {
        let place = match &self.place {
            Place::Folder(folder) => Place::Folder(folder.join(self.part(name))),
            Place::Remote(_) => Place::Remote(self.locate(name)),
        };
        Self { objects: self.objects.clone(), prefix: self.path(name), place }
    }

    /// Whether it is a folder on this machine.
    pub fn is_local(&self) -> bool {
        matches!(self.place, Place::Folder(_))
    }

    /// The path or address of a file, for a message.
    pub fn locate(&self, name: &str) -> String {
        match &self.place {
            Place::Folder(folder) => folder.join(name).display().to_string(),
            Place::Remote(address) => format!("{address}/{name}"),
        }
    }

    /// A file's contents, or `None` if there is no such file.
    pub async fn get(&self, name: &str) -> Result<Option<Bytes>, Problem> {
        match async { self.objects.get(&self.path(name)).await?.bytes().await }.await {
            Ok(bytes) => Ok(Some(bytes)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failed("read", name, &error)),
        }
    }

    /// As [`Self::get`], for what is in the file's [`envelope`]. `remedy` is the hint for damage.
    pub(crate) async fn get_unwrapped<T: DeserializeOwned>(
        &self,
        name: &str,
        remedy: &str,
    ) -> Result<Option<T>, Problem> {
        let content = self.get(name).await?.map(|bytes| envelope::unwrap(&bytes)).transpose();
        content.map_err(|why| why.at(&self.locate(name), remedy))
    }

    /// The files directly inside, each with the time of its last change in milliseconds.
    pub async fn dated_files(&self) -> Result<Vec<(String, i64)>, Problem> {
        let files = self.list().await?.objects.into_iter();
        let dated = |it: object_store::ObjectMeta| {
            Some((it.location.filename()?.to_owned(), it.last_modified.timestamp_millis()))
        };
        Ok(files.filter_map(dated).collect())
    }

    /// The names of the files directly inside.
    pub async fn files(&self) -> Result<Vec<String>, Problem> {
        Ok(self.dated_files().await?.into_iter().map(|(name, _)| name).collect())
    }

    /// The names of the folders directly inside.
    pub async fn folders(&self) -> Result<Vec<String>, Problem> {
        let folders = self.list().await?.common_prefixes;
        Ok(folders.iter().filter_map(|it| Some(it.filename()?.to_owned())).collect())
    }

    /// Writes a file, in place of any that has the name.
    pub(crate) async fn put(&self, name: &str, contents: Bytes) -> Result<(), Problem> {
        self.write(name, contents, PutMode::Overwrite).await.map(drop)
    }

    /// Writes a file unless there is one, and returns whether it did.
    pub(crate) async fn create(&self, name: &str, contents: Bytes) -> Result<bool, Problem> {
        self.write(name, contents, PutMode::Create).await
    }

    /// As [`Self::create`], for contents that nobody else writes: a request that is sent again
    /// collides with its own first attempt.
    pub(crate) async fn claim(&self, name: &str, contents: &Bytes) -> Result<bool, Problem> {
        Ok(self.create(name, contents.clone()).await?
            || self.get(name).await?.as_ref() == Some(contents))
    }

    pub(crate) async fn delete(&self, names: Vec<String>) -> Result<(), Problem> {
        let paths: Vec<_> = names.iter().map(|name| Ok(self.path(name))).collect();
        let mut results = self.objects.delete_stream(stream::iter(paths).boxed());
        while let Some(result) = results.next().await {
            match result {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => return Err(self.failed("delete from", "", &error)),
            }
        }
        Ok(())
    }

    /// Removes the halves of files that a killed writer has left.
    pub(crate) fn remove_unfinished(&self) {
        if let Place::Folder(folder) = &self.place {
            disk::remove_unfinished(folder);
        }
    }

    async fn write(&self, name: &str, contents: Bytes, mode: PutMode) -> Result<bool, Problem> {
        if let Place::Folder(folder) = &self.place {
            disk::make_folder(folder).map_err(|error| self.failed("write", name, &error))?;
        }
        match self.objects.put_opts(&self.path(name), contents.into(), mode.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(self.failed("write", name, &error)),
        }
    }

    async fn list(&self) -> Result<ListResult, Problem> {
        let listed = self.objects.list_with_delimiter(Some(&self.prefix)).await;
        listed.map_err(|error| self.failed("list", "", &error))
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }

    /// `name` as it is stored: with slashes and lone dots escaped.
    fn part(&self, name: &str) -> String {
        self.path(name).filename().unwrap_or_default().to_owned()
    }

    fn failed(&self, verb: &str, name: &str, error: &dyn std::error::Error) -> Problem {
        let problem = Problem::caused(format!("cannot {verb} {}", self.locate(name)), error);
        problem.hint(match self.place {
            Place::Folder(_) => "make room or fix the permissions, and run the command again",
            Place::Remote(_) => "check the network, the bucket's name and the credentials",
        })
    }
}
