use std::{io, path::Path, time::SystemTime};

use jiff::{Timestamp, tz::TimeZone};
use plumb_core::Problem;
use plumb_host::plugin::{Entry, Store};
use serde_json::json;

use crate::{
    context::Context,
    display::{Stream, text},
};

/// List the installed provider plugins
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

/// What the file system knows of a plugin.
struct Listed {
    entry: Entry,
    size: u64,
    installed: Timestamp,
    used: Timestamp,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        let list: io::Result<Vec<_>> = Store::locate()?.list()?.into_iter().map(examine).collect();
        let list = list.map_err(|error| Problem::caused("cannot list the plugins", &error))?;
        if self.json {
            let item = |it: Listed| {
                json!({
                    "name": it.entry.name.as_str(),
                    "kind": "resource",
                    "version": it.entry.version.to_string(),
                    "size": it.size,
                    "installTime": format!("{:.3}", it.installed),
                    "lastUsedTime": format!("{:.3}", it.used),
                })
            };
            cx.ui.json(&list.into_iter().map(item).collect());
            return Ok(());
        }
        let row = |it: Listed| {
            [
                it.entry.name.to_string(),
                it.entry.version.to_string(),
                format!("{:.1} MiB", it.size as f64 / f64::from(1 << 20)),
                it.installed.to_zoned(TimeZone::system()).strftime("%F %R %Z").to_string(),
            ]
        };
        let rows = list.into_iter().map(row).collect();
        cx.ui.lines(Stream::Out, &text::table(["NAME", "VERSION", "SIZE", "INSTALLED"], rows));
        Ok(())
    }
}

fn examine(entry: Entry) -> io::Result<Listed> {
    let time = |time: io::Result<SystemTime>| Timestamp::try_from(time?).map_err(io::Error::other);
    let folder = fs_err::metadata(&entry.folder)?;
    let executable = fs_err::metadata(entry.folder.join(entry.name.executable()));
    Ok(Listed {
        size: size(&entry.folder)?,
        installed: time(folder.modified())?,
        used: time(executable.unwrap_or(folder).accessed())?,
        entry,
    })
}

fn size(folder: &Path) -> io::Result<u64> {
    let one = |child: io::Result<fs_err::DirEntry>| {
        let child = child?;
        let found = child.metadata()?;
        if found.is_dir() { size(&child.path()) } else { Ok(found.len()) }
    };
    fs_err::read_dir(folder)?.map(one).sum()
}
