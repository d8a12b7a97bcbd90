//! A Terraform provider as a [`Provider`]. It waits by itself, so a write is over when it returns.

mod check;
mod custody;
mod function;
mod lockout;
mod plan;
mod read;
mod recover;
mod resource;
mod write;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Provider, Value,
    monitor::{Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Context, Desired, Failure, Known, Lookup, Object, Observed,
        Occasion, Parting, Prior, Removal, Target,
    },
};
use tokio::sync::OnceCell;

use self::resource::Resource;
use crate::{
    Package,
    plugin::{Pool, Session},
    schema::Schema,
    settings,
};

/// The provider keeps its own time limits, so plumb's is only for one that hangs.
const TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// What one provider resource stands for.
pub(crate) struct Bridge {
    pool: Arc<Pool>,
    package: Package,
    settings: Map,
    fingerprint: OnceCell<Result<String, Problem>>,
    /// The ARN of whoever the settings log in as.
    caller: OnceCell<String>,
}

impl Bridge {
    pub(crate) fn new(pool: Arc<Pool>, package: Package, settings: &Map) -> Self {
        let (fingerprint, caller) = Default::default();
        Self { pool, package, settings: settings.clone(), fingerprint, caller }
    }

    /// Whether the settings are known. Until then the provider can only validate.
    fn is_known(&self) -> bool {
        !self.settings.values().any(Value::contains_unknown)
    }

    async fn session<'a>(
        &self,
        schema: &Arc<Schema>,
        cx: Option<&'a Context>,
    ) -> Result<Session<'a>, Problem> {
        if !self.is_known() {
            return Err(Problem::new("its provider's settings are not known yet"));
        }
        let process = self.pool.process(self.package, Some(&self.settings)).await?;
        Ok(Session { process, schema: schema.clone(), cx })
    }

    /// Starts no process. Settings that make no sense fail here.
    async fn resource<'a>(&'a self, cx: &'a Context) -> Result<Resource<'a>, Problem> {
        let catalog = self.pool.catalog(self.package).await?;
        let fingerprint = self.fingerprint.get_or_init(|| async {
            let schema = catalog.settings()?;
            let config = settings::config(&schema, &self.settings)?;
            let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
            let environment = std::env::vars_os().map(|(name, it)| (text(name), text(it)));
            Ok(settings::fingerprint(&schema, &self.settings, &config, environment))
        });
        let fingerprint = fingerprint.await.as_ref().map_err(Problem::clone)?;
        let schema = catalog.resource(&cx.urn().type_token(), settings::sdk(&self.settings))?;
        Ok(Resource { bridge: self, cx, schema, fingerprint })
    }
}

#[async_trait]
impl Provider for Bridge {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        let inputs = self.resource(cx).await?.check(inputs, prior).await?;
        Ok(Desired { inputs: inputs.into(), identity: None })
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        Ok(self.resource(cx).await?.plan(&desired.inputs, prior).await?.into())
    }

    /// Nothing is adopted. This is the last look before a creation, on which `recover` relies.
    async fn adopt(&self, cx: &Context, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        let resource = self.resource(cx).await?;
        if let Some((id, found)) = resource.look_ahead(&desired.inputs, None).await {
            resource.check_free(&id, &found.value)?;
        }
        Ok(None)
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        self.resource(cx).await?.foresee(&desired.inputs, existing(target)).await
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let (resource, inputs) = (self.resource(cx).await?, &desired.get().inputs);
        let object = match existing(target) {
            Some(object) => resource.update(inputs, object).await?,
            None => resource.create(inputs).await?,
        };
        Ok(Applied { object, ready: true })
    }

    async fn wait(&self, _: &Context, object: &Object) -> Result<Object, Problem> {
        Ok(object.clone())
    }

    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        match self.package {
            Package::Aws => self.resource(cx).await?.recover(&desired.inputs).await,
            // Their objects exist nowhere but in the state.
            Package::Random | Package::Tls => Ok(None),
        }
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        _: Occasion,
    ) -> Result<Parting, Failure> {
        let parting = self.resource(cx).await?.parting(object)?;
        if !parting.keeps {
            self.warn_of_lockout(cx, object).await;
        }
        Ok(parting)
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        self.resource(cx).await?.delete(object).await.map(|()| Removal::Gone)
    }

    async fn wait_removed(&self, _: &Context, _: &Object) -> Result<(), Problem> {
        Ok(())
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let resource = self.resource(cx).await?;
        match lookup {
            Lookup::Recorded(object) => resource.refresh(object).await,
            Lookup::Import(id) => Ok(resource.import(id).await?.map(Into::into)),
            Lookup::Get { id, properties } => {
                Ok(resource.get(id, properties).await?.map(Into::into))
            }
        }
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        self.call(cx, &invocation.token, &invocation.args).await
    }

    fn timeout(&self, _: &Map) -> Duration {
        TIMEOUT
    }
}

fn existing(target: Target<'_>) -> Option<&Object> {
    match target {
        Target::Existing(object) => Some(object),
        Target::New | Target::Successor => None,
    }
}
