//! The folder of installed plugins, which is shared with Pulumi and with other processes.
//!
//! A plugin's folder appears and disappears by one rename, under the lock that Pulumi takes too.

use std::{
    env,
    fs::{File, Permissions},
    io::{self, Read as _, Seek as _},
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
};

use plumb_core::{Events, Problem};
use plumb_tools::{FileLock, tarball};
use semver::Version;

use super::{Name, origin::Origin, source::MANIFEST};

const HOME: &str = "PULUMI_HOME";
const PREFIX: &str = "resource-";

/// How an executable file begins: a script, ELF, and two kinds of Mach-O.
const EXECUTABLE: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// `$PULUMI_HOME/plugins`.
#[derive(Clone, Debug)]
pub struct Store(pub(crate) PathBuf);

/// One version of a plugin, and its place in the store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The plugin.
    pub name: Name,
    /// Its version.
    pub version: Version,
    /// Its folder.
    pub folder: PathBuf,
}

/// Where a plugin is installed from.
#[derive(Clone, Copy, Debug)]
pub enum Supply<'a> {
    /// A `.tar.gz`, or the executable itself.
    File(&'a Path),
    /// This download address, or else Pulumi's own releases.
    Server(Option<&'a str>),
}

impl Store {
    /// The store of this user.
    pub fn locate() -> Result<Self, Problem> {
        let named = env::var_os(HOME).filter(|it| !it.is_empty()).map(PathBuf::from);
        let home = named.or_else(|| Some(env::home_dir()?.join(".pulumi")));
        let folder = home.and_then(|home| std::path::absolute(home.join("plugins")).ok());
        folder.map(Self).ok_or_else(|| {
            Problem::new("cannot tell where plugins are kept")
                .hint(format!("set {HOME} to an absolute path"))
        })
    }

    /// The resource plugins that are wholly installed, by name and then oldest first.
    pub fn list(&self) -> Result<Vec<Entry>, Problem> {
        let children = match fs_err::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            children => children.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let children = children.map_err(|it| Problem::caused("cannot list the plugins", &it))?;
        let read = |child: fs_err::DirEntry| {
            let (name, version) = parse_folder(child.file_name().to_str()?)?;
            Some(self.entry(name, version)).filter(Entry::is_whole)
        };
        let mut entries: Vec<_> = children.into_iter().filter_map(read).collect();
        entries.sort();
        Ok(entries)
    }

    /// The newest installed version of a plugin that `suits`.
    pub fn newest(
        &self,
        name: &Name,
        suits: impl Fn(&Version) -> bool,
    ) -> Result<Option<Entry>, Problem> {
        Ok(self.list()?.into_iter().rfind(|it| it.name == *name && suits(&it.version)))
    }

    /// The place of a plugin, whether or not it is installed.
    pub fn entry(&self, name: Name, version: Version) -> Entry {
        Entry { folder: self.0.join(format!("{PREFIX}{name}-v{version}")), name, version }
    }
}

/// The version of a plugin's latest release at `server`, or else among Pulumi's own.
pub async fn latest(
    name: &Name,
    server: Option<&str>,
    events: &Events,
) -> Result<Version, Problem> {
    let activity = events.activity(format!("looking for the latest {name} plugin"));
    Origin::of(name, server)?.latest(&activity).await
}

impl Entry {
    /// Installs it, unless it is there and `again` is not set. A failure leaves what was there.
    pub async fn install(
        &self,
        supply: Supply<'_>,
        again: bool,
        events: &Events,
    ) -> Result<(), Problem> {
        let label = format!("the {} plugin {}", self.name, self.version);
        let failed = |error: io::Error| Problem::caused(format!("cannot install {label}"), &error);
        let lock = self.lock(events).await.map_err(failed)?;
        if self.is_whole() && !again {
            return Ok(());
        }
        let file = match supply {
            Supply::File(path) => fs_err::File::open(path).map_err(failed)?.into_file(),
            Supply::Server(address) => {
                // The file has no name, so nothing is left of it however this process ends.
                let mut file = tempfile::tempfile_in(self.store()).map_err(failed)?;
                let activity = events.activity(format!("downloading {label}"));
                let origin = Origin::of(&self.name, address)?;
                origin.download(&self.name, &self.version, &mut file, &activity).await?;
                file
            }
        };
        let _unpacking = events.activity(format!("unpacking {label}"));
        let entry = self.clone();
        let placing = tokio::task::spawn_blocking(move || {
            // The thread goes on if the caller is cancelled, so it is the one to hold the lock.
            let _lock = lock;
            let staged = entry.aside("new");
            let placed = entry.stage(file, &staged).and_then(|()| entry.swap_in(&staged));
            placed.and(clear(&staged))
        });
        placing.await.map_err(io::Error::other).flatten().map_err(failed)
    }

    /// Removes it.
    pub async fn remove(&self, events: &Events) -> Result<(), Problem> {
        let removed = self.lock(events).await.and_then(|_lock| self.evict());
        removed
            .map_err(|it| Problem::caused(format!("cannot remove the {} plugin", self.name), &it))
    }

    fn is_whole(&self) -> bool {
        self.folder.is_dir() && !self.partial_marker().exists()
    }

    /// Pulumi keeps this file while it unpacks.
    fn partial_marker(&self) -> PathBuf {
        self.folder.with_added_extension("partial")
    }

    fn store(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// A working folder that no listing takes for a plugin. Only the lock's holder uses it.
    fn aside(&self, purpose: &str) -> PathBuf {
        self.store().join(format!(".{}-v{}.{purpose}", self.name, self.version))
    }

    async fn lock(&self, events: &Events) -> io::Result<FileLock> {
        fs_err::create_dir_all(self.store())?;
        let path = self.folder.with_added_extension("lock");
        if let Some(lock) = FileLock::try_acquire(&path)? {
            return Ok(lock);
        }
        let _waiting = events.activity(format!("waiting for another install of {}", self.name));
        FileLock::acquire(&path).await
    }

    fn stage(&self, mut file: File, staged: &Path) -> io::Result<()> {
        clear(staged)?;
        fs_err::create_dir(staged)?;
        let executable = staged.join(self.name.executable());
        let mut head = Vec::new();
        file.rewind()?;
        (&file).take(4).read_to_end(&mut head)?;
        file.rewind()?;
        if EXECUTABLE.iter().any(|magic| head.starts_with(magic)) {
            io::copy(&mut file, &mut fs_err::File::create(&executable)?)?;
        } else if head.starts_with(b"\x1f\x8b") {
            tarball::unpack(file, staged)?;
        } else {
            return Err(io::Error::other("it is neither a .tar.gz archive nor an executable"));
        }
        match fs_err::symlink_metadata(&executable) {
            Ok(found) if found.is_file() => {
                fs_err::set_permissions(&executable, Permissions::from_mode(0o755))?;
                fs_err::File::open(&executable)?.sync_all()
            }
            _ if executable.is_file() || staged.join(MANIFEST).is_file() => Ok(()),
            _ => Err(io::Error::other(format!(
                "the archive holds neither {} nor {MANIFEST}",
                self.name.executable()
            ))),
        }
    }

    fn swap_in(&self, staged: &Path) -> io::Result<()> {
        self.evict()?;
        fs_err::rename(staged, &self.folder)
    }

    fn evict(&self) -> io::Result<()> {
        let old = self.aside("old");
        clear(&old)?;
        unless_missing(fs_err::rename(&self.folder, &old))?;
        unless_missing(fs_err::remove_file(self.partial_marker()))?;
        clear(&old)
    }
}

fn clear(folder: &Path) -> io::Result<()> {
    unless_missing(fs_err::remove_dir_all(folder))
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Both a name and a version may hold `-v`.
fn parse_folder(folder: &str) -> Option<(Name, Version)> {
    let rest = folder.strip_prefix(PREFIX)?;
    rest.match_indices("-v")
        .find_map(|(at, _)| Some((rest[..at].parse().ok()?, rest[at + 2..].parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_resource_plugins_are_listed_in_order_of_version() {
        let folder = tempfile::tempdir().unwrap();
        for name in [
            "resource-a-vault-v1.10.0",
            "resource-a-vault-v1.9.0-vnext",
            "resource-b-v1.0.0",
            "language-c-v1.0.0",
        ] {
            fs_err::create_dir(folder.path().join(name)).unwrap();
        }
        for name in ["resource-b-v1.0.0.partial", "resource-d-v1.0.0-rc.lock"] {
            fs_err::write(folder.path().join(name), "").unwrap();
        }
        let listed = Store(folder.path().into()).list().unwrap();
        let listed: Vec<_> =
            listed.iter().map(|it| format!("{} {}", it.name, it.version)).collect();
        assert_eq!(listed, ["a-vault 1.9.0-vnext", "a-vault 1.10.0"]);
    }

    #[tokio::test]
    async fn installs_take_turns_mend_a_broken_one_and_lose_nothing_when_they_fail() {
        let (folder, events) = (tempfile::tempdir().unwrap(), Events::discard());
        let store = Store(folder.path().join("plugins"));
        let entry = store.entry("dice".parse().unwrap(), Version::new(1, 0, 0));
        fs_err::create_dir_all(entry.folder.join("half")).unwrap();
        fs_err::write(entry.partial_marker(), "").unwrap();
        let file = folder.path().join("file");
        let install = |again| entry.install(Supply::File(&file), again, &events);

        fs_err::write(&file, "#!/bin/sh").unwrap();
        tokio::try_join!(install(false), install(true), install(true)).unwrap();
        fs_err::write(&file, "<html>").unwrap();
        assert!(install(true).await.is_err());

        assert_eq!(store.list().unwrap(), std::slice::from_ref(&entry));
        assert!(!entry.folder.join("half").exists());
        let kept = fs_err::read_to_string(entry.folder.join("pulumi-resource-dice"));
        assert_eq!(kept.unwrap(), "#!/bin/sh");
        assert_eq!(fs_err::read_dir(&store.0).unwrap().count(), 2, "the plugin and its lock");
    }
}
