//! Chance that no call accounts for, such as the order of a map's `values`.

use plumb_core::{Problem, provider::Failure};

use super::{
    memo::Stored,
    settle::{Settled, Settler},
};
use crate::{ObjectId, document};

impl Settler<'_> {
    /// Finds the changed fields that differ again in a second run, and decides about each.
    ///
    /// Says whether `--rotate` has let one change.
    pub(super) async fn hold_loose(
        &self,
        prior: &Stored,
        settled: &mut Settled,
        remarks: &mut Vec<String>,
    ) -> Result<bool, Failure> {
        if settled.pass.documents == prior.memo.documents {
            return Ok(false);
        }
        let (request, again) = (self.request, self.template.run(&settled.script).await?);
        let [old, new, again] = [&prior.memo.documents, &settled.pass.documents, &again.documents]
            .map(|documents| document::fields(documents, request.home));
        let is_same = prior.memo.inputs == self.inputs;

        let (mut kept, mut rotated) = (Vec::new(), false);
        for (field, value) in new.iter().filter(|(field, value)| again.get(field) != Some(value)) {
            let Some(stored) = old.get(field).filter(|stored| *stored != value) else { continue };
            let (object, path) = (&field.object, &field.path);
            if !prior.settled && request.rotate.has(object) {
                rotated = true;
            } else if is_same || request.keep.has(object) {
                remarks.push(format!("kept `{path}` of {object}"));
                kept.push((field.clone(), (*stored).clone()));
            } else if object.is_secret() && !path.starts_with("metadata") {
                return Err(self.undecided(object, path).into());
            } else {
                remarks.push(format!(
                    "`{path}` of {object} differs in every render, and takes its new value"
                ));
            }
        }
        kept.iter().for_each(|(field, value)| settled.pass.overwrite(field, value, request.home));
        Ok(rotated)
    }

    fn undecided(&self, secret: &ObjectId, path: &str) -> Problem {
        let urn = (self.request.urn_of)(secret);
        Problem::new(format!("cannot tell whether `{path}` of {secret} is meant to change"))
            .detail("It differs in every render, by no function whose result can be kept.")
            .detail("The chart's objects were not changed.")
            .hint(format!("to leave it as it is, add `--keep '{urn}'`"))
            .hint(format!("to take its new value, add `--rotate '{urn}'`"))
    }
}
