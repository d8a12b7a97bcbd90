//! The files in a sandbox's folder.

use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use fs_err::os::unix::fs::OpenOptionsExt;
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub root: PathBuf,
}

impl Layout {
    /// Held by a command while it starts, stops or resets the sandbox.
    pub(crate) fn command_lock(&self) -> PathBuf {
        self.root.join("command.lock")
    }

    /// Held by the supervisor from before its first write, so that there is only one.
    pub(crate) fn owner_lock(&self) -> PathBuf {
        self.root.join("owner.lock")
    }

    /// Held by the supervisor once [`Self::record`] is its own, so that no stale pid is believed.
    pub(crate) fn alive_lock(&self) -> PathBuf {
        self.root.join("alive.lock")
    }

    /// What the supervisor last said about itself.
    pub(crate) fn record(&self) -> PathBuf {
        self.root.join("status.json")
    }

    /// Where the servers' programs are, from the command to the supervisor.
    pub(crate) fn programs(&self) -> PathBuf {
        self.root.join("programs.json")
    }

    /// All that a reset removes. It is one folder, so that one rename forgets it together.
    pub(crate) fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    /// Exists while admission webhooks are to be called.
    pub(crate) fn webhooks(&self) -> PathBuf {
        self.data().join("webhooks")
    }

    /// What [`Self::data`] is called while it is being removed.
    pub(crate) fn discarded(&self) -> PathBuf {
        self.root.join("data.discarded")
    }

    /// The servers' working directory, with their database, sockets and credentials.
    pub(crate) fn cluster(&self) -> PathBuf {
        self.data().join("cluster")
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.root.join("kubeconfig")
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.data().join("logs")
    }

    pub(crate) fn log(&self, name: &str) -> PathBuf {
        self.logs().join(format!("{name}.log"))
    }

    /// Makes the folders, and closes them to other users: etcd's socket has no other protection.
    pub(crate) fn create(&self) -> io::Result<()> {
        for dir in [self.root.clone(), self.cluster(), self.logs()] {
            fs_err::create_dir_all(&dir)?;
            fs_err::set_permissions(&dir, Permissions::from_mode(0o700))?;
        }
        Ok(())
    }
}

/// An empty file that only its owner can read.
pub(crate) fn create_private(path: &Path) -> io::Result<fs_err::File> {
    fs_err::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// Replaces a private file in one step, so that a reader never sees half of it.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let partial = path.with_added_extension("partial");
    let mut file = create_private(&partial)?;
    file.write_all(content.as_ref())?;
    file.sync_all()?;
    fs_err::rename(partial, path)
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write(path, serde_json::to_vec_pretty(value)?)
}

/// `None` if there is no such file. The error quotes nothing, since the file may hold secrets.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes).map(Some).map_err(|_| {
        let text = format!("`{}` is damaged, or is from another release of plumb", path.display());
        io::Error::new(io::ErrorKind::InvalidData, text)
    })
}

/// Turns "not found" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
