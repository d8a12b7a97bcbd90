//! Takes programs out of a conda package.

use std::{
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use fs_err::os::unix::fs::OpenOptionsExt;

/// Writes `bin/<program>` of the archive called `name` to `into/<program>`, for each program.
/// A Terraform provider is somewhere under `plugins/` instead.
pub(crate) fn programs(
    name: &str,
    archive: impl Read + Seek,
    programs: &[&str],
    into: &Path,
) -> io::Result<()> {
    let archive = BufReader::new(archive);
    match name.strip_suffix(".conda") {
        Some(stem) => {
            let mut zip = zip::ZipArchive::new(archive)?;
            let payload = zip.by_name(&format!("pkg-{stem}.tar.zst"))?;
            from_tar(zstd::Decoder::new(payload)?, programs, into)
        }
        None => from_tar(bzip2::bufread::MultiBzDecoder::new(archive), programs, into),
    }
}

/// Paths come from `programs` and never from the archive, so no entry can land outside `into`.
fn from_tar(tar: impl Read, programs: &[&str], into: &Path) -> io::Result<()> {
    let mut missing = programs.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        let wanted = missing.iter().position(|program| {
            path == Path::new("bin").join(program)
                || (path.starts_with("plugins") && path.ends_with(program))
        });
        let Some(index) = wanted.filter(|_| entry.header().entry_type().is_file()) else {
            continue;
        };
        let target = into.join(missing.swap_remove(index));
        let mut file =
            fs_err::OpenOptions::new().write(true).create_new(true).mode(0o755).open(target)?;
        io::copy(&mut entry, &mut file)?;
        file.sync_all()?;
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("the package does not hold {}", missing.join(" or "))))
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;
    use crate::testing::{names_in, tar, tar_bz2};

    #[test]
    fn only_the_wanted_programs_leave_a_conda_archive() {
        let payload = tar(&[("bin/a", "A"), ("bin/b", "B"), ("share/c", "no"), ("bin/c", "C")]);
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file("pkg-x-1.tar.zst", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&zstd::encode_all(&payload[..], 0).unwrap()).unwrap();
        let archive = Cursor::new(zip.finish().unwrap().into_inner());

        let dir = tempfile::tempdir().unwrap();
        programs("x-1.conda", archive, &["a", "c"], dir.path()).unwrap();
        assert_eq!(names_in(dir.path()), ["a", "c"]);
        assert_eq!(fs_err::read_to_string(dir.path().join("c")).unwrap(), "C");
    }

    #[test]
    fn a_missing_program_is_named() {
        let archive = Cursor::new(tar_bz2(&[("bin/a", "A")]));
        let dir = tempfile::tempdir().unwrap();
        let error = programs("x-1.tar.bz2", archive, &["a", "b"], dir.path()).unwrap_err();
        assert_eq!(error.to_string(), "the package does not hold b");
    }
}
