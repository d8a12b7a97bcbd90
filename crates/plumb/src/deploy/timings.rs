//! Times the phases of a command, for `--timings`.

use std::time::{Duration, Instant};

use plumb_engine::Timeline;

use crate::display::{Stream, Ui, timings};

pub(super) struct Timings {
    /// When the last phase ended.
    mark: Instant,
    phases: Vec<(&'static str, Duration)>,
    /// Of the last pass, with what it is called and how long it took.
    timeline: Option<(&'static str, Duration, Timeline)>,
}

impl Timings {
    pub(super) fn start() -> Self {
        Self { mark: Instant::now(), phases: Vec::new(), timeline: None }
    }

    /// Ends a phase, which began where the last one ended.
    pub(super) fn lap(&mut self, name: &'static str) {
        let began = std::mem::replace(&mut self.mark, Instant::now());
        self.phases.push((name, self.mark - began));
    }

    /// As [`Self::lap`], for a pass of the engine.
    pub(super) fn pass(&mut self, noun: &'static str, timeline: Timeline) {
        self.timeline = Some((noun, self.mark.elapsed(), timeline));
        self.lap(noun);
    }

    /// The last pass: what it is called, how long it took, and its work.
    pub(super) fn last_pass(&self) -> Option<(&'static str, Duration, &Timeline)> {
        self.timeline.as_ref().map(|(noun, took, timeline)| (*noun, *took, timeline))
    }

    pub(super) fn show(&self, ui: &Ui) {
        if !self.phases.is_empty() {
            ui.paragraph(Stream::Err, &timings::phases(&self.phases));
        }
        if let Some((noun, took, timeline)) = self.last_pass() {
            ui.paragraph(Stream::Err, &timings::critical_path(noun, took, timeline));
        }
    }
}
