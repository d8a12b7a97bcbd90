//! A child on its way to being registered, and the resource that comes of it.

use std::collections::BTreeSet;

use plumb_core::{
    Problem, Urn, Value,
    monitor::{Goal, Options, ResourceState, Sort},
    provider::Object,
    special::{Reference, ReferenceId},
};

use super::{Halt, Props, Site, Val};

pub(crate) struct Child<'a> {
    pub(super) site: &'a Site<'a>,
    token: &'static str,
    pub(super) name: String,
    sort: Sort,
    parent: Option<Urn>,
    provider: Option<Urn>,
    after: BTreeSet<Urn>,
    ignored: Vec<&'static str>,
    pub(crate) options: Options,
}

impl<'a> Child<'a> {
    pub(super) fn new(site: &'a Site<'a>, token: &'static str, name: &str) -> Self {
        let (parent, provider, after, ignored, options) = Default::default();
        let (name, sort) = (name.to_owned(), Sort::Custom);
        Self { site, token, name, sort, parent, provider, after, ignored, options }
    }

    pub(crate) fn under(self, parent: &Resource) -> Self {
        Self { parent: parent.urn(), ..self }
    }

    pub(crate) fn through(self, provider: Option<Urn>) -> Self {
        Self { provider, ..self }
    }

    /// Makes it wait for resources that none of its inputs comes from.
    pub(crate) fn after(mut self, others: impl IntoIterator<Item = Urn>) -> Self {
        self.after.extend(others);
        self
    }

    pub(crate) fn ignoring(mut self, paths: impl IntoIterator<Item = &'static str>) -> Self {
        self.ignored.extend(paths);
        self
    }

    pub(crate) fn record(&self) -> Option<Object> {
        self.site.shop.recorded(&self.goal(Props::default()).ok()?)
    }

    /// What it was last given at `path`.
    pub(crate) fn recorded(&self, path: &str) -> Val {
        let inputs = self.record().map(|it| Value::Object((*it.inputs).clone()));
        Val::from(inputs).at(path)
    }

    /// What it last had as the output at `path`.
    pub(crate) fn recorded_output(&self, path: &str) -> Val {
        let outputs = self.record().map(|it| Value::Object((*it.outputs).clone()));
        Val::from(outputs).at(path)
    }

    /// The text that is recorded at `path` if `read` makes the same of it, and otherwise `fresh`.
    pub(crate) fn kept<T: PartialEq>(
        &self,
        path: &str,
        fresh: Val,
        read: impl Fn(&str) -> Option<T>,
    ) -> Val {
        let recorded = self.recorded(path);
        match (recorded.text(), fresh.text().and_then(&read)) {
            (Some(old), Some(new)) if read(old).as_ref() == Some(&new) => fresh.part(old.into()),
            _ => fresh,
        }
    }

    pub(crate) async fn register(self, inputs: Props) -> Result<Resource, Halt> {
        let registration = self.site.shop.register(self.goal(inputs)?).await;
        let state = registration.state.ok_or(Halt::Child)?;
        Ok(self.site.resource(registration.urn, state, self.sort != Sort::Component))
    }

    /// Registers it as a component, which [`Site::close`] gives its outputs.
    pub(crate) async fn open(self) -> Result<Resource, Halt> {
        Self { sort: Sort::Component, ..self }.register(Props::default()).await
    }

    /// Reads an object that exists, and leaves it unmanaged.
    pub(crate) async fn read(self, id: &Val) -> Result<Resource, Halt> {
        let sort = Sort::Read { id: id.known() };
        let found = Self { sort, ..self }.after(id.from.clone()).register(Props::default()).await?;
        Ok(found.reached_through(id))
    }

    fn goal(&self, inputs: Props) -> Result<Goal, Problem> {
        let mut goal = Goal::new(self.token.parse()?, &self.name, self.sort.clone());
        (goal.inputs, goal.sources) = inputs.split();
        let needs: BTreeSet<_> = goal.sources.values().flatten().chain(&self.after).collect();
        goal.dependencies = needs.into_iter().cloned().collect();
        (goal.parent, goal.provider) = (self.parent.clone(), self.provider.clone());
        let ignore_changes = self.ignored.iter().map(|it| it.parse()).collect::<Result<_, _>>()?;
        goal.options = Options { ignore_changes, ..self.options.clone() };
        Ok(goal)
    }
}

/// A resource that has been declared. As a [`Val`] it is a reference.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    reference: Val,
    outputs: Val,
    /// Whether an output that is absent may yet come.
    pending: bool,
}

impl Resource {
    pub(super) fn unknown(val: &Val) -> Self {
        Self { reference: val.clone(), outputs: val.clone(), pending: true }
    }

    /// Adds the secrecy and the origins of the value that led to it.
    pub(super) fn reached_through(self, way: &Val) -> Self {
        let pass = |val: Val| Val { from: &way.from | &val.from, ..way.part(val.value) };
        Self { reference: pass(self.reference), outputs: pass(self.outputs), ..self }
    }

    pub(crate) fn urn(&self) -> Option<Urn> {
        self.reference.urn()
    }

    pub(crate) fn id(&self) -> Val {
        self.reference.id()
    }

    /// The output at `path`.
    pub(crate) fn out(&self, path: &str) -> Val {
        let top = path.split('.').next().unwrap_or(path);
        if self.pending && !self.outputs.at(top).is_set() {
            return self.outputs.part(Value::Unknown);
        }
        self.outputs.at(path)
    }
}

impl From<&Resource> for Val {
    fn from(resource: &Resource) -> Self {
        resource.reference.clone()
    }
}

impl Site<'_> {
    /// Ends a component that [`Child::open`] began.
    pub(crate) async fn close(&self, component: &Resource, outputs: Props) {
        if let Some(urn) = component.urn() {
            self.shop.register_outputs(urn, outputs.split().0).await;
        }
    }

    pub(super) fn resource(&self, urn: Urn, state: ResourceState, is_custom: bool) -> Resource {
        let pending = self.shop.context().is_preview() || state.id.is_none();
        let id = match state.id {
            _ if !is_custom => ReferenceId::None,
            Some(id) => ReferenceId::Known(id),
            None => ReferenceId::Unknown,
        };
        let from = BTreeSet::from([urn.clone()]);
        let value = Value::Reference(Box::new(Reference { urn, id, version: None }));
        let outputs = Val { value: Value::Object((*state.outputs).clone()), from: from.clone() };
        Resource { reference: Val { value, from }, outputs, pending }
    }
}
