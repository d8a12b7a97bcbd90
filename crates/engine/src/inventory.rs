//! Shows providers the stack's records.

use std::sync::Mutex;

use plumb_core::{
    event::Role,
    lock,
    provider::{Inventory, Object, ProviderRef, Recorded},
};
use plumb_state::{Body, Condition, Life, Record, RecordId};

use crate::ledger::Ledger;

pub(crate) struct SharedLedger(pub(crate) Mutex<Ledger>);

impl Inventory for SharedLedger {
    fn objects(&self, wanted: &dyn Fn(&Object) -> bool) -> Vec<Recorded> {
        let ledger = lock(&self.0);
        let records = &ledger.snapshot().records;
        let recorded = |id: &RecordId, record: &Record| {
            let leaving = ledger.doomed.contains(id);
            let (object, condition) = standing(record).filter(|(object, _)| wanted(object))?;
            let provider = records.get(&record.provider()?)?;
            let Body::Provider { id, default, .. } = &provider.body else { return None };
            Some(Recorded {
                urn: record.urn.clone(),
                provider: ProviderRef {
                    urn: provider.urn.clone(),
                    id: id.clone(),
                    default: *default,
                },
                object: object.clone(),
                in_flux: condition == Condition::Interrupted,
                leaving,
            })
        };
        records.iter().filter_map(|(id, record)| recorded(id, record)).collect()
    }

    fn each_object(&self, visit: &mut dyn FnMut(&Object, bool)) {
        let ledger = lock(&self.0);
        for (id, record) in &ledger.snapshot().records {
            if let Some((object, _)) = standing(record) {
                visit(object, ledger.doomed.contains(id));
            }
        }
    }

    fn supplies(&self, provider: &ProviderRef, setting: &str) -> bool {
        let ledger = lock(&self.0);
        let records = &ledger.snapshot().records;
        let own = records.values().filter(|record| record.urn == provider.urn);
        let sources = own.filter_map(|record| record.terms.sources.get(setting)).flatten();
        sources.filter_map(|id| records.get(id)).any(|source| source.role() != Role::External)
    }
}

/// The object of a record, unless it is yet to be created or has been deleted.
fn standing(record: &Record) -> Option<(&Object, Condition)> {
    match record.life()? {
        Life::Created(_, Condition::Deleted) | Life::Creating(_) => None,
        Life::Created(object, condition) => Some((object, *condition)),
    }
}
