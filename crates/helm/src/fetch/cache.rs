//! The archives that have been downloaded, by their pins' digests.
//!
//! A file appears by one rename and is checked whenever it is read, so runs need no lock.

use std::{
    io,
    path::{Path, PathBuf},
};

use plumb_core::Problem;

use crate::{Pin, chart::Package};

pub(super) struct Cache(PathBuf);

impl Cache {
    pub(super) fn new(cache: &Path) -> Self {
        Self(cache.join("charts"))
    }

    /// A damaged file is as good as none.
    pub(super) async fn get(&self, pin: &Pin) -> Option<Package> {
        super::read(self.path(pin)).await.ok().filter(|package| package.pin() == *pin)
    }

    pub(super) fn put(&self, pin: &Pin, archive: &Path) -> Result<(), Problem> {
        let put = || -> io::Result<()> {
            fs_err::create_dir_all(&self.0)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            io::copy(&mut fs_err::File::open(archive)?, &mut file)?;
            file.persist(self.path(pin))?;
            Ok(())
        };
        put().map_err(|error| {
            Problem::caused(format!("cannot keep the chart `{}` in the cache", pin.name), &error)
                .hint("set PLUMB_CACHE to a writable folder with room")
        })
    }

    fn path(&self, pin: &Pin) -> PathBuf {
        self.0.join(format!("{}.tgz", pin.digest))
    }
}
