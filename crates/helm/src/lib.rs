//! Charts, fetched and rendered by the real `helm`.
//!
//! A [`Source`] is resolved to a [`Pin`], which stands for one [`Chart`]. [`Helm::render`] makes
//! objects of it, and gives the same ones again whatever the chart draws from chance: `template`
//! has helm ask plumb for each such value, `chance` knows which value belongs to which call, and
//! `render` decides what is kept. `release` has helm install such a render.

mod chance;
mod chart;
mod document;
mod encoding;
mod fetch;
mod loopback;
mod program;
mod release;
mod render;
mod secrecy;
mod source;
mod template;
#[cfg(test)]
mod testing;

use std::path::PathBuf;

pub use hyper::body::Bytes;
use jiff::Timestamp;
use plumb_core::Events;
use plumb_tools::{Tool, Toolbox};
use tokio::sync::OnceCell;

pub use crate::{
    chart::Chart,
    document::{Document, ObjectId},
    release::{Body, Conduct, Payload, Relay, Release, Revision, Step, whole},
    render::{Cluster, Pick, PostRenderer, Render, Request, split_api},
    secrecy::Secrets,
    source::{Folders, Pin, Repository, Source},
};
use crate::{fetch::Fetcher, program::Program};

/// The charts of one command.
pub struct Helm {
    /// Where relative paths start.
    root: PathBuf,
    toolbox: Toolbox,
    /// Which helm it asks the toolbox for.
    tool: Tool,
    fetcher: Fetcher,
    events: Events,
    /// The moment at which certificates are judged.
    now: Timestamp,
    program: OnceCell<Program>,
}

impl Helm {
    /// Relative paths start at `root`, and downloads are kept under `cache`. With `upgrade`,
    /// floating versions are resolved anew.
    pub fn new(root: PathBuf, cache: PathBuf, upgrade: bool, events: Events) -> Self {
        let fetcher = Fetcher::new(&cache, upgrade);
        let (toolbox, tool) = (Toolbox::new(cache, events.clone()), Tool::Helm);
        Self {
            root,
            toolbox,
            tool,
            fetcher,
            events,
            now: Timestamp::now(),
            program: OnceCell::new(),
        }
    }
}
