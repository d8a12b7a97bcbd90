//! A program that is ready to run, whoever runs it.

use std::{path::Path, sync::Arc};

use plumb_core::{Events, Monitor, Problem};
use tokio_util::sync::CancellationToken;

use crate::{
    Launch,
    hosted::{Inline, Stock},
    program::Location,
    run::Launched,
};

/// A program whose dependencies are in place. It can be run many times.
#[derive(Debug)]
pub struct Prepared(pub(crate) Runner);

#[derive(Debug)]
pub(crate) enum Runner {
    /// plumb starts the program's process.
    Launched(Launched),
    /// The program is a function in an Automation API client.
    Inline(Inline),
    /// Pulumi's host for its language starts it.
    Stock(Stock),
}

impl Prepared {
    /// The inline program of the Automation API client that listens at `address`, a loopback
    /// `host:port`. `root` and `main` are the project's, and say where relative paths start.
    pub fn inline(address: &str, root: &Path, main: Option<&str>) -> Result<Self, Problem> {
        Ok(Self(Runner::Inline(Inline::new(address, Location::new(root, main)?.dir)?)))
    }

    /// What plumb starts to run it, unless that is left to another process.
    pub fn executable(&self) -> Option<&Path> {
        match &self.0 {
            Runner::Launched(program) => Some(&program.executable.path),
            Runner::Inline(_) | Runner::Stock(_) => None,
        }
    }

    /// Runs the program against `monitor`. What it prints is sent to `events` before this returns.
    ///
    /// `Ok` means that it ran to its end, and so has declared all that it wants. Work that the
    /// monitor began for it may still be under way after an `Err`.
    pub async fn run(
        &self,
        launch: Launch,
        monitor: Arc<dyn Monitor>,
        events: &Events,
        cancel: CancellationToken,
    ) -> Result<(), Problem> {
        match &self.0 {
            Runner::Launched(program) => program.run(launch, monitor, events, cancel).await,
            Runner::Inline(program) => program.run(launch, monitor, &cancel).await,
            Runner::Stock(program) => program.run(launch, monitor, events, &cancel).await,
        }
    }
}
