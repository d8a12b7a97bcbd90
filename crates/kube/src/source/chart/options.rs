//! The inputs that say where a chart comes from.

use plumb_core::{Problem, Secret, Value};
use plumb_helm::{Folders, Repository, Source};

use crate::source::{Venue, inputs::Inputs};

impl Venue<'_> {
    /// Takes the inputs that `helm.v4.Chart` and `helm.v3.Release` have in common.
    pub(crate) async fn take_source(&self, inputs: &mut Inputs) -> Result<Source, Problem> {
        let mut options = inputs.object("repositoryOpts")?;
        let repository = self.take_repository(&mut options).await?;
        options.finish()?;
        Ok(Source {
            chart: inputs.required("chart")?,
            version: inputs.text("version")?,
            devel: inputs.flag("devel")?,
            repository,
            plain_http: inputs.flag("plainHttp")?,
            verify: inputs.flag("verify")?,
            keyring: self.take_file(inputs, "keyring").await?,
            dependency_update: inputs.flag("dependencyUpdate")?,
            folders: self.helm_folders(),
        })
    }

    pub(super) async fn take_repository(&self, inputs: &mut Inputs) -> Result<Repository, Problem> {
        let password = inputs.text("password")?;
        password
            .iter()
            .for_each(|it| self.sources.events.conceal(&Value::from(&**it).into_secret()));
        Ok(Repository {
            address: inputs.text("repo")?,
            username: inputs.text("username")?,
            password: password.map(Secret::new),
            authorities: self.take_file(inputs, "caFile").await?,
            certificate: self.take_file(inputs, "certFile").await?,
            key: self.take_file(inputs, "keyFile").await?.map(Secret::new),
        })
    }

    /// The contents of an asset, or of the file at a path.
    pub(super) async fn take_file(
        &self,
        inputs: &mut Inputs,
        key: &str,
    ) -> Result<Option<Vec<u8>>, Problem> {
        match inputs.value(key).as_ref().map(Value::exposed) {
            None => Ok(None),
            Some(Value::String(path)) if path.is_empty() => Ok(None),
            Some(Value::String(path)) => self.sources.read(path).await.map(Some),
            Some(Value::Asset(asset)) => self.sources.read_asset(asset).await.map(Some),
            Some(_) => Err(inputs.must_be(key, "a path or an asset")),
        }
    }

    pub(super) fn helm_folders(&self) -> Folders {
        let (helm, root) = (&self.settings.helm, &self.sources.root);
        let path = |given: &Option<String>| given.as_ref().map(|path| root.join(path));
        Folders {
            plugins: path(&helm.plugins_path),
            registry_config: path(&helm.registry_config_path),
            repository_config: path(&helm.repository_config_path),
            repository_cache: path(&helm.repository_cache),
        }
    }
}
