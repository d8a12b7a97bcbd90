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
            let Life::Created(object, condition) = record.life()? else { return None };
            if *condition == Condition::Deleted || !wanted(object) {
                return None;
            }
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
                in_flux: *condition == Condition::Interrupted,
                leaving,
            })
        };
        records.iter().filter_map(|(id, record)| recorded(id, record)).collect()
    }

    fn supplies(&self, provider: &ProviderRef, setting: &str) -> bool {
        let ledger = lock(&self.0);
        let records = &ledger.snapshot().records;
        let own = records.values().filter(|record| record.urn == provider.urn);
        let sources = own.filter_map(|record| record.terms.sources.get(setting)).flatten();
        sources.filter_map(|id| records.get(id)).any(|source| source.role() != Role::External)
    }
}
