//! The files of a chart's archive.

use std::io::{self, Read as _};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::{Files, Room};

pub(super) fn read(archive: &[u8], room: &mut Room) -> io::Result<Files> {
    if !archive.starts_with(b"\x1f\x8b") {
        return Err(io::Error::other("it is not a `.tgz` archive"));
    }
    // Unpacked as a whole, so that headers count too, and the checksum at the end is read.
    let mut tar = Vec::new();
    MultiGzDecoder::new(archive).take(room.0 + 1).read_to_end(&mut tar)?;
    room.take(tar.len() as u64)?;

    let mut files = Files::new();
    for entry in tar::Archive::new(&tar[..]).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refusal = |why| io::Error::other(format!("`{}` {why}", name.escape_debug()));
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            EntryType::Regular => {}
            _ => return Err(refusal("is neither a file nor a folder")),
        }
        let path = within(&name).ok_or_else(|| refusal("lies outside the chart's folder"))?;
        entry.read_to_end(files.entry(path).insert_entry(Vec::new()).into_mut())?;
    }
    Ok(files)
}

/// The path below the archive's top folder. Archives that were made on Windows have backslashes.
fn within(name: &str) -> Option<String> {
    let (top, rest) = name.split_once(['/', '\\'])?;
    let parts: Vec<_> = rest.split(['/', '\\']).filter(|it| !matches!(*it, "" | ".")).collect();
    let is_inside = !matches!(top, "" | "..") && !parts.is_empty() && !parts.contains(&"..");
    is_inside.then(|| parts.join("/"))
}

#[cfg(test)]
mod tests {
    use std::io::Write as _;

    use super::*;

    fn archive(name: &str, kind: EntryType, bytes: &[u8]) -> Vec<u8> {
        let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        tar.append(&header, bytes).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&tar.into_inner().unwrap()).unwrap();
        gzip.finish().unwrap()
    }

    #[test]
    fn paths_start_below_the_top_folder() {
        for name in ["web/templates/a", "./templates/a", r"web\templates\a", "web/./templates//a"] {
            let files = read(&archive(name, EntryType::Regular, b"x"), &mut Room(9999)).unwrap();
            assert_eq!(files, Files::from([("templates/a".into(), b"x".into())]), "{name}");
        }
    }

    #[test]
    fn a_bad_archive_is_refused() {
        let file = |name| archive(name, EntryType::Regular, b"x");
        let whole = file("web/a");
        for (archive, expected) in [
            (file("web/../../a"), "`web/../../a` lies outside"),
            (file(r"web\..\a"), "lies outside"),
            (file("../a"), "lies outside"),
            (file("/etc/a"), "lies outside"),
            (file("Chart.yaml"), "lies outside"),
            (archive("web/a", EntryType::Symlink, b""), "neither a file nor a folder"),
            (archive("web/a", EntryType::GNUSparse, b""), ""),
            (archive("web/a", EntryType::Regular, &[0; 10_000]), "it holds over 100 MiB"),
            (whole[..whole.len() - 4].to_vec(), ""),
            (b"<html>".to_vec(), "not a `.tgz` archive"),
        ] {
            let error = read(&archive, &mut Room(9999)).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
