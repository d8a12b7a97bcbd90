//! The terminal's size and echo.

use std::{
    io,
    sync::{Mutex, PoisonError},
};

use console::Term;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use crate::display::Stream;

/// The settings from before the echo was turned off.
static SAVED: Mutex<Option<Termios>> = Mutex::new(None);

/// Columns and lines, both at least 1.
pub(crate) fn size(stream: Stream) -> (usize, usize) {
    let term = if stream == Stream::Out { Term::stdout() } else { Term::stderr() };
    let (lines, columns) = term.size();
    (columns.max(1).into(), lines.max(1).into())
}

/// While this lives, what the user types is not shown.
pub(crate) struct Silence(());

impl Silence {
    pub(crate) fn begin() -> Self {
        let mut saved = SAVED.lock().unwrap_or_else(PoisonError::into_inner);
        if saved.is_none()
            && in_foreground()
            && let Ok(before) = termios::tcgetattr(io::stderr())
        {
            let mut silent = before.clone();
            silent.local_modes.remove(LocalModes::ECHO);
            let changed = termios::tcsetattr(io::stderr(), OptionalActions::Now, &silent);
            *saved = changed.ok().map(|()| before);
        }
        Self(())
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        restore();
    }
}

/// Turns the echo back on, also for an exit that runs no destructors.
pub(crate) fn restore() {
    let saved = SAVED.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(before) = saved.filter(|_| in_foreground()) {
        // It fails only if the terminal is gone.
        let _ = termios::tcsetattr(io::stderr(), OptionalActions::Now, &before);
    }
}

/// A background job that changes the terminal's settings is stopped for it.
fn in_foreground() -> bool {
    termios::tcgetpgrp(io::stderr()).ok().is_none_or(|group| group == rustix::process::getpgrp())
}
