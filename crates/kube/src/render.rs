//! The provider that writes objects to files, and never reaches a cluster.

mod files;
mod request;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, PathPattern, Problem, Provider, Value, diff,
    monitor::{Goal, Invocation, ResourceState, Returned},
    provider::{
        Applied, Assessment, Construction, Context, Desired, Failure, Identity, Known, Lookup,
        Object, Observed, Plan, Prior, ProviderRef, Removal, Target,
    },
};

use self::files::{Directory, File, Holds};
pub(crate) use self::request::{Request, is_requested};
use crate::{
    object::{
        address::{Address, Kind},
        annotations, inputs, naming, replacement, scope,
    },
    provider::check,
    release,
    settings::Settings,
    source::{self, Destination, Sources, Venue},
};

pub(crate) struct Renderer {
    request: Request,
    settings: Settings,
    sources: Arc<Sources>,
}

impl Renderer {
    pub(crate) fn new(request: Request, settings: Settings, sources: Arc<Sources>) -> Self {
        Self { request, settings, sources }
    }

    fn directory(&self) -> Result<&Directory, Problem> {
        let unknown = || Problem::new("`renderYamlToDirectory` is not known yet");
        self.request.directory.as_ref().ok_or_else(unknown)
    }

    fn file(&self, inputs: &Map) -> Result<File<'_>, Problem> {
        self.directory()?.file(&Address::of(inputs)?)
    }
}

/// The identity that an object has under a provider with these `settings`.
pub(crate) fn identity(settings: &Map, inputs: &Map) -> Result<Option<Identity>, Problem> {
    let directory =
        Request::take(&mut settings.clone(), Path::new("/"))?.and_then(|it| it.directory);
    directory.map(|it| Ok(it.file(&Address::of(inputs)?)?.identity())).transpose()
}

fn record(desired: &Desired) -> Result<Object, Problem> {
    Ok(Object {
        id: Address::of(&desired.inputs)?.id(),
        identity: desired.identity.clone(),
        inputs: desired.inputs.clone(),
        outputs: outputs(&desired.inputs)?,
        private: Map::new(),
    })
}

/// The inputs, in the SDKs' spelling.
fn outputs(inputs: &Map) -> Result<Arc<Map>, Problem> {
    let mut outputs = inputs.clone();
    if Kind::of(inputs)?.is_definition() {
        inputs::rename_extensions(&mut outputs, '-', '_');
    }
    Ok(Arc::new(outputs))
}

#[async_trait]
impl Provider for Renderer {
    async fn check(
        &self,
        cx: &Context,
        given: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        if cx.urn().type_token().as_str() == release::TYPE {
            return Err(Problem::new(
                "a `helm.v3.Release` is not supported under `renderYamlToDirectory`",
            )
            .detail("A release exists only in a cluster.")
            .hint("use `helm.v4.Chart`, or give the Release another provider")
            .into());
        }
        self.request.check_kubeconfig(std::env::var("KUBECONFIG").ok().as_deref())?;
        let (kind, mut object) = check::named(cx, given, prior)?;
        self.sources.mark_secrets(cx, &mut object);
        self.sources.learn_scope(&object);
        if let Some(namespace) =
            self.request.namespace.clone().filter(|_| scope::is_namespaced(&kind))
        {
            naming::place(&mut object, true, namespace);
        }
        let is_known = naming::is_addressed(&object) && self.request.directory.is_some();
        let identity = is_known.then(|| self.file(&object)).transpose()?.map(|it| it.identity());
        Ok(Desired { inputs: Arc::new(object), identity })
    }

    async fn plan(
        &self,
        _cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let (kind, new) = (Kind::of(&desired.inputs)?, &*desired.inputs);
        let changes = diff::between(&prior.object.inputs, new);
        let replace = |changes, reason: &str| {
            Ok(Plan::Replace { changes, reason: reason.into(), delete_first: false }.into())
        };
        // The directory may be spelt another way. A new one has replaced the provider.
        let [from, to] =
            [&prior.object.identity, &desired.identity].map(|it| Some(&it.as_ref()?.name));
        if from != to {
            return replace(changes, "it goes to another file");
        }
        if replacement::renames(&kind, new, &changes, &self.settings) {
            return replace(changes, "new data gets a new name, so that its users restart");
        }
        if !changes.is_empty() {
            return Ok(Plan::Update(changes).into());
        }
        let (plan, reason) = match self.file(new)?.compare(new)? {
            Holds::Nothing => (Plan::Recreate, "its file has vanished"),
            Holds::Other => (Plan::Update(changes), "its file was changed"),
            Holds::Same if self.request.always => (Plan::Update(changes), "`alwaysRender` is set"),
            Holds::Same => return Ok(Plan::Equivalent(record(desired)?).into()),
        };
        Ok(Assessment { reasons: vec![reason.into()], ..plan.into() })
    }

    async fn preview(
        &self,
        _cx: &Context,
        desired: &Desired,
        _target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        let id = desired.identity.as_ref().map(|_| Address::of(&desired.inputs)).transpose()?;
        Ok(ResourceState::new(id.map(|address| address.id()), outputs(&desired.inputs)?))
    }

    async fn apply(
        &self,
        _cx: &Context,
        desired: Known<'_>,
        _target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let desired = desired.get();
        self.file(&desired.inputs)?.write(&desired.inputs)?;
        Ok(Applied { object: record(desired)?, ready: true })
    }

    async fn wait(&self, _cx: &Context, object: &Object) -> Result<Object, Problem> {
        Ok(object.clone())
    }

    async fn recover(&self, _cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        let holds = self.file(&desired.inputs)?.compare(&desired.inputs)?;
        Ok((holds == Holds::Same).then(|| record(desired)).transpose()?)
    }

    async fn remove(&self, _cx: &Context, object: &Object) -> Result<Removal, Failure> {
        self.file(&object.inputs)?.remove()?;
        Ok(Removal::Gone)
    }

    async fn wait_removed(&self, _cx: &Context, _object: &Object) -> Result<(), Problem> {
        Ok(())
    }

    async fn read(&self, _cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let Lookup::Recorded(object) = lookup else {
            return Err(Problem::new(
                "a provider with `renderYamlToDirectory` cannot read or import",
            )
            .hint("give this resource a provider that reaches a cluster")
            .into());
        };
        let holds = self.file(&object.inputs)?.compare(&object.inputs)?;
        Ok((holds != Holds::Nothing).then(|| object.clone().into()))
    }

    async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        Ok(!self.request.has_directory_of(old))
    }

    fn checked_path(&self, path: &PathPattern) -> Option<PathPattern> {
        check::checked_path(path)
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        source::invoke(self, cx, invocation).await
    }

    async fn construct(
        &self,
        cx: &Context,
        goal: &Goal,
        _: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        source::construct(self, cx, goal).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        annotations::timeout(inputs)
    }
}

#[async_trait]
impl Destination for Renderer {
    fn sources(&self) -> &Sources {
        &self.sources
    }

    async fn venue<'a>(&'a self, cx: &'a Context) -> Result<Option<Venue<'a>>, Failure> {
        let namespace = self.request.namespace.as_ref().map_or(Some("default"), Value::as_str);
        Ok(namespace.map(|namespace| Venue {
            former_places: Vec::new(),
            cx,
            sources: &self.sources,
            settings: &self.settings,
            cluster: None,
            place: "files".into(),
            namespace: namespace.into(),
        }))
    }
}
