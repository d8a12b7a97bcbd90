//! Finds where a value lands that the chart hashes or cuts, by drawing it anew.

use plumb_core::provider::Failure;

use super::settle::Settler;
use crate::{
    chance::{Draw, Landing},
    document,
    template::{Pass, Script},
};

impl Settler<'_> {
    /// Each costs a run, so only those are followed that a Secret's own template draws.
    pub(super) async fn probe(&self, pass: &mut Pass, script: &Script) -> Result<(), Failure> {
        let (home, secrets) =
            (self.request.home, pass.documents.iter().filter(|it| it.object["kind"] == "Secret"));
        let files: Vec<_> = secrets.map(|secret| &secret.source).collect();
        let is_lost = |draw: &Draw| draw.landings.is_empty() && files.contains(&&draw.call.file);
        for at in 0..pass.draws.len() {
            if !is_lost(&pass.draws[at]) {
                continue;
            }
            let mut draws = pass.draws.clone();
            draws.remove(at);
            let other = self.template.run(&Script { draws, ..script.clone() }).await?;
            let [ours, theirs] =
                [&pass.documents, &other.documents].map(|it| document::fields(it, home));
            let changed = ours.into_iter().filter(|(field, value)| {
                field.object.is_secret() && theirs.get(field).is_some_and(|other| other != value)
            });
            pass.draws[at].landings =
                changed.map(|(field, _)| Landing { field, label: Vec::new() }).collect();
        }
        Ok(())
    }
}
