//! A chart, as files in memory.

mod archive;
mod folder;
mod ignore;
mod metadata;
mod package;

use std::{collections::BTreeMap, io, path::Path};

use flate2::{Compression, write::GzEncoder};

pub(crate) use self::{metadata::Requirement, package::Package};

/// Helm's own limit.
const MOST_BYTES: u64 = 100 << 20;

type Files = BTreeMap<String, Vec<u8>>;

/// What a chart may still take, of one limit for all the archives and folders in it.
struct Room(u64);

impl Room {
    fn take(&mut self, bytes: u64) -> io::Result<()> {
        let exceeded = || io::Error::other(format!("it holds over {} MiB", MOST_BYTES >> 20));
        self.0 = self.0.checked_sub(bytes).ok_or_else(exceeded)?;
        Ok(())
    }
}

/// A chart with all its dependencies, each unpacked in a folder under `charts/`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// By path from the chart's folder, with `/` between the parts.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Chart {
    /// The folders of the chart itself, which is `""`, and of its dependencies: `charts/redis/`.
    pub(crate) fn roots(&self) -> Vec<String> {
        let is_root = |folder: &&str| {
            let parts: Vec<_> = folder.split_terminator('/').collect();
            parts.chunks(2).all(|pair| matches!(pair, ["charts", _]))
                && (folder.is_empty() || folder.ends_with('/'))
        };
        let folders = self.files.keys().filter_map(|path| path.strip_suffix("Chart.yaml"));
        folders.filter(is_root).map(str::to_owned).collect()
    }

    /// Writes an archive that helm reads as this very chart.
    pub(crate) fn pack(&self, path: &Path) -> io::Result<()> {
        let file = io::BufWriter::new(fs_err::File::create(path)?);
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::none()));
        for (path, bytes) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o600);
            archive.append_data(&mut header, format!("chart/{path}"), &bytes[..])?;
        }
        io::Write::flush(&mut archive.into_inner()?.finish()?)
    }
}
