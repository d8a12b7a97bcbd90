//! A goal's place in the stack: its references resolved, and what it inherits.

use std::collections::BTreeMap;

use plumb_core::{Problem, Urn, monitor::Goal, provider::Desired};
use plumb_state::{Body, Record, RecordId, Terms};

use crate::{
    Settings, alias,
    ledger::{Declared, Inheritance, Ledger},
    selection::Standing,
    task::Stop,
};

#[derive(Debug, Default)]
pub(crate) struct Placement {
    /// Its URN, and then those that it may have had before.
    pub(crate) urns: Vec<Urn>,
    /// The providers that it was given or has inherited, by package.
    pub(crate) providers: BTreeMap<String, Urn>,
    pub(crate) parent: Option<RecordId>,
    pub(crate) dependencies: Vec<RecordId>,
    /// The checked inputs of those that are objects.
    pub(crate) needs: Vec<Desired>,
    pub(crate) terms: Terms,
    pub(crate) standing: Standing,
    /// A resource that it needs, and that this run does not create.
    pub(crate) lacks: Option<Urn>,
    /// A resource in its `replaceWith` that this run replaces.
    pub(crate) replaced_with: Option<Urn>,
}

impl Placement {
    pub(crate) fn new(
        settings: &Settings,
        ledger: &Ledger,
        urn: &Urn,
        goal: &Goal,
    ) -> Result<Self, Stop> {
        let options = &goal.options;
        let others = goal.dependencies.iter().chain(&options.replace_with);
        let named = goal
            .parent
            .iter()
            .chain(&goal.provider)
            .chain(&options.deleted_with)
            .chain(others.clone());
        let needs = named.map(|urn| Ok((urn, succeeded(ledger, urn)?)));
        let needs = needs.collect::<Result<BTreeMap<_, _>, Stop>>()?;
        let id = |urn: &Urn| needs.get(urn).and_then(|need| need.id);
        let parent = goal.parent.as_ref().and_then(|urn| needs.get(urn));

        let urns = urns_of(settings, ledger, urn, goal);
        let mut providers = parent.map(|parent| parent.providers.clone()).unwrap_or_default();
        providers.extend(goal.providers.clone());
        let mut dependencies: Vec<_> = others.filter_map(id).collect();
        dependencies.extend(goal.dependencies.iter().flat_map(|urn| &needs[urn].members));
        dependencies.sort();
        dependencies.dedup();

        let inherited = parent.map(|parent| parent.handed_down).unwrap_or_default();
        let terms = terms_of(goal, inherited, id);

        let standings: Vec<_> = needs.values().map(|need| need.standing).collect();
        Ok(Self {
            standing: settings.selection.standing(&urns, &standings),
            lacks: needs.iter().find(|(_, need)| need.id.is_none()).map(|(urn, _)| (*urn).clone()),
            replaced_with: options.replace_with.iter().find(|urn| needs[urn].replaced).cloned(),
            parent: parent.and_then(|parent| parent.id),
            needs: goal.dependencies.iter().filter_map(|urn| needs[urn].desired.clone()).collect(),
            urns,
            providers,
            dependencies,
            terms,
        })
    }

    pub(crate) fn record(&self, urn: &Urn, body: Body) -> Record {
        let (dependencies, terms) = (self.dependencies.clone(), self.terms.clone());
        Record { urn: urn.clone(), parent: self.parent, dependencies, terms, body }
    }
}

/// The `urn` of `goal`, and then those that it may have had before.
pub(crate) fn urns_of(settings: &Settings, ledger: &Ledger, urn: &Urn, goal: &Goal) -> Vec<Urn> {
    let (stack, project) = (settings.stack.as_str(), settings.project.as_str());
    let parent = goal.parent.as_ref().and_then(|parent| ledger.declared(parent));
    let former_parent = parent.and_then(|parent| parent.former_urn.as_ref());
    let mut urns = vec![urn.clone()];
    urns.extend(alias::former_urns(stack, project, goal, former_parent));
    urns
}

/// The options that are recorded. `id` gives the record of a resource that they name.
fn terms_of(
    goal: &Goal,
    inherited: Inheritance,
    id: impl Fn(&Urn) -> Option<RecordId> + Copy,
) -> Terms {
    let options = &goal.options;
    let sources = goal.sources.iter().map(|(key, urns)| {
        let mut ids: Vec<_> = urns.iter().filter_map(id).collect();
        ids.sort();
        (key.clone(), ids)
    });
    Terms {
        protect: options.protect.unwrap_or(inherited.protect),
        retain_on_delete: options.retain_on_delete.unwrap_or(inherited.retain_on_delete),
        deleted_with: options.deleted_with.as_ref().and_then(id).or(inherited.deleted_with),
        replace_with: options.replace_with.iter().filter_map(id).collect(),
        timeouts: options.timeouts,
        hooks: options.hooks.clone(),
        secret_outputs: options.secret_outputs.clone(),
        ignored: options.ignore_changes.iter().map(ToString::to_string).collect(),
        import: options.import.clone(),
        sources: sources.filter(|(_, ids)| !ids.is_empty()).collect(),
        trigger: options.replacement_trigger.clone(),
    }
}

/// A resource that another refers to. SDKs go on to register the dependents of one that failed.
fn succeeded<'a>(ledger: &'a Ledger, urn: &Urn) -> Result<&'a Declared, Stop> {
    match ledger.declared(urn) {
        Some(declared) => Ok(declared),
        None if ledger.is_declared(urn) => Err(Stop::Skipped),
        None => {
            Err(Problem::new(format!("it refers to `{urn}`, which the program has not declared"))
                .into())
        }
    }
}
