//! A chart as a tree of its dependencies, and its digest.

use std::{collections::BTreeMap, io, path::Path};

use plumb_core::digest;

use super::{
    Chart, Files, MOST_BYTES, Room, archive, folder,
    metadata::{self, Metadata, Requirement},
};
use crate::Pin;

/// How deep dependencies may nest. An archive can hold itself.
const MOST_LEVELS: usize = 32;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(crate) struct Package {
    pub(crate) metadata: Metadata,
    /// Its own, without those of its dependencies.
    files: Files,
    pub(crate) dependencies: Vec<Package>,
    /// The digests of further dependencies, whose files have not been loaded.
    pub(crate) absent: Vec<String>,
}

impl Package {
    /// Reads a folder or an archive.
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let (mut room, metadata) = (Room(MOST_BYTES), fs_err::metadata(path)?);
        if metadata.is_dir() {
            return Self::of(folder::read(path, &mut room)?, &mut room, 0);
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is neither a file nor a folder"));
        }
        Room(MOST_BYTES).take(metadata.len())?;
        Self::of(archive::read(&fs_err::read(path)?, &mut room)?, &mut room, 0)
    }

    fn of(all: Files, room: &mut Room, level: usize) -> io::Result<Self> {
        if level > MOST_LEVELS {
            return Err(io::Error::other(format!("dependencies nest over {MOST_LEVELS} deep")));
        }
        let (mut files, mut nested) = (Files::new(), BTreeMap::<String, Files>::new());
        let within = |name: &str, error| io::Error::other(format!("charts/{name}: {error}"));
        for (path, mut bytes) in all {
            if bytes.starts_with(BYTE_ORDER_MARK) {
                bytes.drain(..BYTE_ORDER_MARK.len());
            }
            match path.strip_prefix("charts/").map(|rest| (rest, rest.split_once('/'))) {
                None => drop(files.insert(path, bytes)),
                Some((rest, _)) if rest.starts_with(['_', '.']) || rest.ends_with(".prov") => {}
                Some((_, Some((name, rest)))) => {
                    nested.entry(name.into()).or_default().insert(rest.into(), bytes);
                }
                Some((name, None)) => {
                    let unpacked = archive::read(&bytes, room).map_err(|it| within(name, it))?;
                    nested.insert(name.into(), unpacked);
                }
            }
        }
        let metadata = Metadata::of(&files)?;
        let dependencies = nested.into_iter().map(|(name, files)| {
            Self::of(files, room, level + 1).map_err(|error| within(&name, error))
        });
        let dependencies = dependencies.collect::<Result<_, _>>()?;
        Ok(Self { metadata, files, dependencies, absent: Vec::new() })
    }

    /// The dependencies that it declares and `charts/` lacks. Like helm, this goes by name alone.
    pub(crate) fn missing(&self) -> io::Result<Vec<Requirement>> {
        let declared = metadata::listed(&self.files, ["requirements.yaml", "Chart.yaml"])?;
        let mut missing = declared.unwrap_or_default();
        missing.retain(|it| self.dependencies.iter().all(|has| has.metadata.name != it.name));
        Ok(missing)
    }

    /// What its lock file lists, if it has one.
    pub(crate) fn locked(&self) -> io::Result<Option<Vec<Requirement>>> {
        metadata::listed(&self.files, ["requirements.lock", "Chart.lock"])
    }

    pub(crate) fn pin(&self) -> Pin {
        let Metadata { name, version, app_version, .. } = &self.metadata;
        let (name, version, app_version) = (name.clone(), version.clone(), app_version.clone());
        Pin { name, version, app_version, digest: self.digest() }
    }

    /// A dependency counts by its own digest, so that it need not be at hand, and it makes no
    /// difference how it was packed. Stacks store digests: the way to compute them must not change.
    fn digest(&self) -> String {
        let files = self.files.iter().map(|(path, bytes)| digest(path) + &digest(bytes) + "\n");
        let mut dependencies = Vec::from_iter(self.dependencies.iter().map(Self::digest));
        dependencies.extend_from_slice(&self.absent);
        dependencies.sort();
        dependencies.dedup();
        digest(files.collect::<String>() + &dependencies.join("\n"))
    }

    /// Each dependency's folder has its name, unless that is taken or could mislead helm.
    pub(crate) fn into_chart(self) -> Chart {
        let Self { mut files, dependencies, .. } = self;
        let names = Vec::from_iter(dependencies.iter().map(|it| it.metadata.name.clone()));
        for (dependency, name) in dependencies.into_iter().zip(&names) {
            let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
            let folder = match is_plain && names.iter().filter(|it| *it == name).count() == 1 {
                true => name.clone(),
                false => format!("{:.16}", dependency.digest()),
            };
            let nested = dependency.into_chart().files.into_iter();
            files.extend(nested.map(|(path, bytes)| (format!("charts/{folder}/{path}"), bytes)));
        }
        Chart { files }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::server::archive;

    fn read(files: &[(&str, &[u8])], room: u64) -> io::Result<Package> {
        let files = files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec()));
        Package::of(files.collect(), &mut Room(room), 0)
    }

    const WEB: (&str, &[u8]) = ("Chart.yaml", b"name: web\nversion: 1.0\nappVersion: 2");
    const DB: &[u8] = b"name: db\nversion: 1.0.0";
    const LIB: &[u8] = b"name: lib\nversion: 1.0.0";

    #[test]
    fn archives_at_any_depth_are_the_same_as_folders() {
        let lib = archive(&[("Chart.yaml", LIB)]);
        let db = archive(&[("Chart.yaml", DB), ("charts/lib-1.0.0.tgz", &lib)]);
        let packed = [WEB, ("charts/db-1.0.0.tgz", &db), ("charts/.keep", b"")];
        let loose = [WEB, ("charts/x/Chart.yaml", DB), ("charts/x/charts/y/Chart.yaml", LIB)];
        let [packed, loose] = [packed, loose].map(|files| read(&files, MOST_BYTES).unwrap());
        assert_eq!(packed.pin(), loose.pin());
        assert_eq!((&*packed.pin().version, packed.pin().app_version), ("1.0", Some("2".into())));
        let chart = packed.into_chart();
        assert_eq!(chart.roots(), ["", "charts/db/", "charts/db/charts/lib/"]);
        assert_eq!(chart, loose.into_chart());
    }

    #[test]
    fn two_versions_of_a_dependency_get_a_folder_each() {
        let newer: &[u8] = b"name: db\nversion: 2.0.0";
        let files = [WEB, ("charts/a/Chart.yaml", DB), ("charts/b/Chart.yaml", newer)];
        assert_eq!(read(&files, MOST_BYTES).unwrap().into_chart().roots().len(), 3);
    }

    #[test]
    fn a_bad_dependency_is_named_by_its_path() {
        let db = archive(&[("Chart.yaml", DB), ("big", &[0; 6000])]);
        let deep = (0..40).fold(archive(&[WEB]), |it, _| archive(&[WEB, ("charts/a.tgz", &it)]));
        for (files, room, expected) in [
            (&[WEB, ("charts/a.tgz", &db), ("charts/b.tgz", &db)][..], 10_000, "b.tgz: it holds"),
            (&[WEB, ("charts/a.tgz", &deep)], MOST_BYTES, "nest over 32 deep"),
            (&[WEB, ("charts/a/values.yaml", b"")], 0, "charts/a: it has no `Chart.yaml`"),
            (&[WEB, ("charts/a/Chart.yaml", b"[")], 0, "charts/a: Chart.yaml: "),
            (&[WEB, ("charts/a/Chart.yaml", b"name: a")], 0, "a `name` and a `version`"),
        ] {
            let error = read(files, room).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
