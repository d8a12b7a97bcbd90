//! Takes an existing object into the stack.

use plumb_core::{
    Problem,
    event::Op,
    provider::{Applied, Assessment, Desired, Lookup, Plan, Prior},
};

use super::{Done, Resource, replacement};
use crate::{
    Purpose,
    task::Details,
    write::{self, Existing},
};

impl Resource<'_> {
    /// The id in the `import` option, unless the record shows that it has been imported.
    pub(super) fn id_to_import(&self, named: Option<&Existing>) -> Option<&str> {
        let id = self.goal.options.import.as_deref()?;
        let has_it = |it: &Existing| {
            it.object.id == id || it.found.record.terms.import.as_deref() == Some(id)
        };
        (!named.is_some_and(has_it)).then_some(id)
    }

    /// Imports the object, and updates it if the program differs. It takes the place of `named`.
    pub(super) async fn import(&self, id: &str, named: Option<&Existing>) -> Done {
        let (task, run, limit) = (self.task, self.task.run, self.limit(false));
        let observed =
            task.read(limit, || self.provider.read(&task.cx, Lookup::Import(id))).await?;
        let mut object = observed.map(|observed| observed.object).ok_or_else(|| {
            Problem::new(format!("resource '{id}' does not exist"))
                .hint("check the id to import, and the provider's settings")
        })?;
        let as_it_is = Desired { inputs: object.inputs.clone(), identity: object.identity.clone() };
        let holder = self.claim(&as_it_is, None).await?;

        let mut update = None;
        if run.settings.purpose == Purpose::Import {
            if let Some(holder) = holder {
                return Err(Problem::new(format!(
                    "{} is in the stack already",
                    write::describe(&object)
                ))
                .detail(holder.found.record.urn.as_str())
                .into());
            }
            task.start(Op::Import, self.details(None, &as_it_is, Vec::new()));
        } else {
            let desired = self.check(Some(&object)).await?;
            if holder.is_some() {
                return self.reach(holder.as_ref(), &desired).await;
            }
            let prior = Prior { object: &object, interrupted: false };
            let mut changes = None;
            let Assessment { plan, reasons, intent, .. } =
                task.read(limit, || self.provider.plan(&task.cx, &desired, prior)).await?;
            object.private = intent.unwrap_or(object.private);
            match plan {
                Plan::Same => {}
                Plan::Equivalent(equivalent) => object = equivalent,
                Plan::Update(found) => changes = Some(found),
                Plan::Recreate => return Err(mismatch(id, "it is being deleted").into()),
                Plan::Replace { reason, .. } => return Err(mismatch(id, &reason).into()),
            }
            let details = self.details(None, &desired, changes.clone().unwrap_or_default());
            task.start(Op::Import, Details { reasons, ..details });
            update = changes.map(|_| desired);
        }

        if let Some(named) = named {
            if named.found.record.terms.protect && self.place.terms.protect {
                return Err(mismatch(id, "it would take the place of a protected object").into());
            }
            replacement::retire(task, named.found.id);
        }
        let record = run.ledger().allocate(task.urn());
        let imported = self.conclude(record, Applied { object, ready: true }, false).await?;
        let existing = run.ledger().get(record).and_then(Existing::of);
        match update.zip(existing) {
            Some((desired, existing)) => self.update(&existing, None, &desired).await,
            None => Ok(imported),
        }
    }
}

fn mismatch(id: &str, reason: &str) -> Problem {
    Problem::new(format!("cannot import `{id}` as the program declares it"))
        .detail(format!("That would take a replacement: {reason}."))
        .hint("make the resource's inputs match the existing object, its name above all")
}
