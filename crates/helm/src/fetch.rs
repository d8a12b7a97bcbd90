//! From a source to a chart.

use plumb_core::{Problem, provider::Memos};

use crate::{Chart, Helm, Pin, Source};

impl Helm {
    /// Finds out which chart `source` stands for.
    pub async fn pin(&self, source: &Source, _memos: &dyn Memos) -> Result<Pin, Problem> {
        self.local(source)?.pin()
    }

    /// The chart that `source` was pinned to.
    pub async fn load(&self, source: &Source, _pin: &Pin) -> Result<Chart, Problem> {
        self.local(source)
    }

    fn local(&self, source: &Source) -> Result<Chart, Problem> {
        let folder = self.root.join(&source.chart);
        if source.repository.address.is_some() || !folder.is_dir() {
            return Err(Problem::unsupported("a chart that is not in a folder"));
        }
        Chart::from_folder(&folder)
            .map_err(|error| Problem::caused(format!("cannot read `{}`", source.chart), &error))
    }
}
