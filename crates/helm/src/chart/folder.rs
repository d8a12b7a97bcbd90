//! The files of a chart's folder.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{Files, Room, ignore::Rules};

/// What each entry takes of the room, as in an archive.
const HEADER_BYTES: u64 = 512;

/// Links are followed. As in helm, only the top folder's `.helmignore` counts.
pub(super) fn read(folder: &Path, room: &mut Room) -> io::Result<Files> {
    if !folder.join("Chart.yaml").exists() {
        return Err(io::Error::other("it has no `Chart.yaml`"));
    }
    let rules = match fs_err::read(folder.join(".helmignore")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let rules = Rules::parse(&String::from_utf8_lossy(&rules))?;

    // Each folder comes with the real paths of those around it.
    let (mut files, mut left) = (Files::new(), vec![(String::new(), Vec::<PathBuf>::new())]);
    while let Some((prefix, mut around)) = left.pop() {
        let real = fs_err::canonicalize(folder.join(&prefix))?;
        if around.contains(&real) {
            return Err(io::Error::other(format!("`{prefix}` is a link to a folder around it")));
        }
        around.push(real);
        for entry in fs_err::read_dir(folder.join(&prefix))? {
            let entry = entry?;
            let path = format!("{prefix}{}", entry.file_name().display());
            let metadata = fs_err::metadata(entry.path());
            if rules.ignore(&path, metadata.as_ref().is_ok_and(|it| it.is_dir())) {
                continue;
            }
            let metadata = metadata?;
            room.take(HEADER_BYTES)?;
            if metadata.is_dir() {
                left.push((path + "/", around.clone()));
            } else if metadata.is_file() {
                room.take(metadata.len())?;
                files.insert(path, fs_err::read(entry.path())?);
            } else {
                return Err(io::Error::other(format!("`{path}` is neither a file nor a folder")));
            }
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::testing::folder;

    #[test]
    fn links_are_followed_and_ignored_files_are_left_out() {
        let root = folder(&[
            ("web/Chart.yaml", ""),
            ("web/.helmignore", "ci/\n*.lost"),
            ("web/ci/values.yaml", ""),
            ("shared/a.yaml", "a"),
            ("shared/.a.yaml.swp", ""),
        ]);
        let web = root.path().join("web");
        symlink("../shared", web.join("templates")).unwrap();
        symlink("nowhere", web.join("link.lost")).unwrap();
        let files = read(&web, &mut Room(9999)).unwrap();
        assert_eq!(Vec::from_iter(files.keys()), [".helmignore", "Chart.yaml", "templates/a.yaml"]);

        symlink("../web", web.join("templates/back")).unwrap();
        let error = read(&web, &mut Room(9999)).unwrap_err().to_string();
        assert_eq!(error, "`templates/back/` is a link to a folder around it");
    }
}
