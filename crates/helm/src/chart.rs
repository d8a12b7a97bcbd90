//! A chart, as files in memory.

use std::{collections::BTreeMap, io, path::Path};

use flate2::{Compression, write::GzEncoder};
use plumb_core::{Problem, yaml};
use serde_json::Value as Json;

use crate::{Pin, digest};

/// A chart with all its dependencies, each unpacked in a folder under `charts/`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// By path from the chart's folder, with `/` between the parts.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Chart {
    pub(crate) fn from_folder(folder: &Path) -> io::Result<Self> {
        let (mut chart, mut left) = (Self::default(), vec![String::new()]);
        while let Some(prefix) = left.pop() {
            for entry in fs_err::read_dir(folder.join(&prefix))? {
                let entry = entry?;
                let path = format!("{prefix}{}", entry.file_name().display());
                if entry.path().is_dir() {
                    left.push(path + "/");
                } else {
                    chart.files.insert(path, fs_err::read(entry.path())?);
                }
            }
        }
        Ok(chart)
    }

    pub(crate) fn pin(&self) -> Result<Pin, Problem> {
        let text = self.files.get("Chart.yaml").ok_or(Problem::new("it has no `Chart.yaml`"))?;
        let metadata: Json = yaml::document(&String::from_utf8_lossy(text))
            .map_err(|error| Problem::caused("cannot read its `Chart.yaml`", &error))?;
        let field = |key: &str| metadata[key].as_str().map(str::to_owned);
        let files = self.files.iter().map(|(path, bytes)| format!("{} {path}\n", digest(bytes)));
        Ok(Pin {
            name: field("name").unwrap_or_default(),
            version: field("version").unwrap_or_default(),
            app_version: field("appVersion"),
            digest: digest(files.collect::<String>()),
        })
    }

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
