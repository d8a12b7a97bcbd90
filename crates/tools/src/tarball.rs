//! Unpacks a whole `.tar.gz` that somebody else made.

use std::{
    io::{self, BufReader, Read},
    path::{Component, Path},
};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

/// The most that an archive may unpack to.
pub const MAX_BYTES: u64 = 8 << 30;

/// Unpacks `archive` in the folder `into`. After an error, that folder must not be used.
///
/// An entry or a link that leads out of the folder is an error, and so is a device or a pipe.
pub fn unpack(archive: impl Read, into: &Path) -> io::Result<()> {
    let mut tar = tar::Archive::new(MultiGzDecoder::new(BufReader::new(archive)).take(MAX_BYTES));
    for entry in tar.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let refuse = |what| Err(io::Error::other(format!("`{}` {what}", path.display())));
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let reached = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Regular | EntryType::Directory => path.clone(),
            EntryType::Symlink => path.parent().unwrap_or(&path).join(target),
            EntryType::Link => target,
            _ => return refuse("is neither a file, a folder nor a link"),
        };
        if !(stays_inside(&path) && stays_inside(&reached) && entry.unpack_in(into)?) {
            return refuse("leads out of the archive's folder");
        }
    }
    // The checksum comes last.
    let mut rest = tar.into_inner();
    io::copy(&mut rest, &mut io::sink())?;
    match rest.limit() {
        0 => Err(io::Error::other(format!("it unpacks to over {} GiB", MAX_BYTES >> 30))),
        _ => Ok(()),
    }
}

/// By its words alone. The `tar` crate sees to it that nothing is written through a link.
fn stays_inside(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_some()
}

#[cfg(test)]
mod tests {
    use std::io::Write as _;

    use super::*;
    use crate::testing::names_in;

    /// Each entry is a path and, for a symbolic link, its target.
    fn archive(entries: &[(&str, Option<&str>)]) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, target) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            if let Some(target) = target {
                header.set_entry_type(EntryType::Symlink);
                header.set_link_name(target).unwrap();
            }
            header.set_size(0);
            header.set_mode(0o755);
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&tar.into_inner().unwrap()).unwrap();
        gzip.finish().unwrap()
    }

    #[test]
    fn files_and_inner_links_are_unpacked() {
        let into = tempfile::tempdir().unwrap();
        let whole = archive(&[("./lib/tool", None), ("bin/tool", Some("../lib/tool"))]);
        unpack(&whole[..], into.path()).unwrap();
        assert!(into.path().join("bin/tool").is_file());
    }

    #[test]
    fn nothing_lands_outside_the_folder() {
        for entries in [
            &[("../out", None)][..],
            &[("up", Some("..")), ("up/out", None)],
            &[("here", Some(".")), ("here/up", Some("..")), ("up/out", None)],
        ] {
            let outer = tempfile::tempdir().unwrap();
            let into = outer.path().join("into");
            fs_err::create_dir(&into).unwrap();
            assert!(unpack(&archive(entries)[..], &into).is_err(), "{entries:?}");
            assert_eq!(names_in(outer.path()), ["into"]);
        }
    }

    #[test]
    fn an_archive_that_is_cut_short_is_refused() {
        let (into, whole) = (tempfile::tempdir().unwrap(), archive(&[("tool", None)]));
        assert!(unpack(&whole[..whole.len() - 4], into.path()).is_err());
    }
}
