//! One provider resource's plugin: started on first use, greeted and configured.

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Map, Problem, Value,
    package::{INTERNAL, Package},
    provider::ProviderRef,
};
use tokio::sync::OnceCell;

use super::{
    Setting,
    failure::{Error, faults, optional},
    locate::{Found, Wanted},
    logs::Logs,
    plan,
    process::{Process, rpc},
};
use crate::wire::{
    proto,
    value::{Accepts, Struct, decode, encode},
};

/// How long a plugin may take to print its port.
const PATIENCE: Duration = Duration::from_secs(120);

const PLAIN: Accepts = Accepts { secrets: false, references: false };

pub(super) struct Connection {
    pub(super) setting: Arc<Setting>,
    /// The name of the package, which for a parameterized one is not the plugin's.
    pub(super) package: String,
    resource: ProviderRef,
    recorded: Package,
    wanted: Wanted,
    settings: Map,
    started: OnceCell<Result<Started, Problem>>,
    configured: OnceCell<Result<Abilities, Problem>>,
}

struct Started {
    process: Process,
    /// What it said in the handshake. An older plugin says it only when it is configured.
    accepts: Option<Accepts>,
    _logs: Logs,
}

#[derive(Clone, Copy)]
pub(super) struct Abilities {
    pub(super) accepts: Accepts,
    /// If not, it would take a preview for a write.
    pub(super) preview: bool,
}

/// A plugin that is ready for any call.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) process: &'a Process,
    pub(super) can: Abilities,
}

impl Line<'_> {
    pub(super) fn encode(&self, properties: &Map) -> Option<Struct> {
        Some(encode(properties, self.can.accepts))
    }

    /// Reads an answer to `asked`, and keeps secret what was secret there.
    pub(super) fn decode(&self, answer: Option<Struct>, asked: &[&Map]) -> Result<Map, Problem> {
        let mut answer = decode(answer)?;
        asked.iter().for_each(|asked| plumb_core::carry_secrecy(asked, &mut answer));
        Ok(answer)
    }
}

impl Connection {
    pub(super) fn new(
        setting: Arc<Setting>,
        resource: ProviderRef,
        settings: &Map,
    ) -> Result<Self, Problem> {
        let package = resource.urn.type_token().provided_package().unwrap_or_default().to_owned();
        let recorded = Package::recorded_in(settings);
        let wanted = Wanted::new(&package, &recorded)?;
        let (settings, started, configured) = (public(settings), OnceCell::new(), OnceCell::new());
        Ok(Self { setting, package, resource, recorded, wanted, settings, started, configured })
    }

    /// The configured plugin, or `None` while a setting is unknown.
    pub(super) async fn line(&self) -> Result<Option<Line<'_>>, Problem> {
        if self.settings.values().any(Value::contains_unknown) {
            return Ok(None);
        }
        let started = self.started().await?;
        let can = self.configured.get_or_init(|| self.configure(started)).await.clone()?;
        Ok(Some(Line { process: &started.process, can }))
    }

    /// As [`Self::line`], for what no preview does.
    pub(super) async fn known_line(&self) -> Result<Line<'_>, Problem> {
        self.line().await?.ok_or_else(|| {
            Problem::new(format!("the settings of the {} provider are not known yet", self.package))
                .hint("first run `plumb up` for the resources that they come from")
        })
    }

    /// Turns a failed call into a problem. `doing` completes "the plugin cannot …".
    pub(super) fn cannot(&self, doing: &str) -> impl Fn(Error) -> Problem {
        move |error| error.into_problem(&self.package, doing)
    }

    /// Whether the plugin wants its resources replaced when its settings change from `old`.
    pub(super) async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        let old = public(old);
        let is_setting = |(key, _): &(&String, _)| *key != "version";
        if old.iter().filter(is_setting).eq(self.settings.iter().filter(is_setting)) {
            return Ok(false);
        }
        let Started { process, accepts, .. } = self.started().await?;
        let encode = |settings| Some(encode(settings, accepts.unwrap_or(PLAIN)));
        let (urn, name, r#type) = names(&self.resource.urn);
        let request = proto::DiffRequest {
            id: self.resource.id.clone(),
            olds: encode(&old),
            old_inputs: encode(&old),
            news: encode(&self.settings),
            ignore_changes: Vec::new(),
            urn,
            name,
            r#type,
        };
        let answer = optional(rpc!(process.diff_config(request)));
        let answer = answer.map_err(self.cannot("compare its settings"))?;
        Ok(answer.is_some_and(|answer| !plan::fixed(&answer).is_empty()))
    }

    async fn started(&self) -> Result<&Started, Problem> {
        self.started.get_or_init(|| self.start()).await.as_ref().map_err(Problem::clone)
    }

    async fn start(&self) -> Result<Started, Problem> {
        let Setting { workspace, launch, events } = &*self.setting;
        let Found { mut command, folder } = self.wanted.find(&self.setting).await?;
        let logs = Logs::serve(events.clone()).await?;
        command
            .arg(&logs.address)
            .current_dir(workspace.folder())
            .env("PULUMI_PROJECT", launch.project.as_str())
            .env("PULUMI_ROOT_DIRECTORY", &workspace.root);
        // One that is too large is left out: the calls that need it carry it too.
        let _ = launch.export_config(&mut command);
        let process = Process::start(&self.wanted.name, command, events, PATIENCE).await?;

        let folder = folder.map(|it| it.to_string_lossy().into_owned());
        let request = proto::ProviderHandshakeRequest {
            engine_address: logs.address.clone(),
            root_directory: folder.clone(),
            program_directory: folder,
            configure_with_urn: true,
        };
        let answer = optional(rpc!(process.handshake(request))).map_err(self.cannot("start"))?;
        let accepts = answer
            .map(|it| Accepts { secrets: it.accept_secrets, references: it.accept_resources });
        self.parameterize(&process).await?;
        Ok(Started { process, accepts, _logs: logs })
    }

    async fn parameterize(&self, process: &Process) -> Result<(), Problem> {
        let Some(base) = &self.recorded.base else { return Ok(()) };
        let value = Some(proto::parameterize_request::ParametersValue {
            name: self.package.clone(),
            version: self.recorded.version.clone().unwrap_or_default(),
            value: base.parameter.clone(),
        });
        let answer = rpc!(process.parameterize(proto::ParameterizeRequest { value }));
        let doing = format!("serve the package `{}`", self.package);
        let served = answer.map_err(|error| error.into_problem(&base.name, &doing))?.name;
        if served != self.package {
            return Err(Problem::new(format!("the {} plugin cannot {doing}", base.name))
                .detail(format!("Given that package's parameter, it serves `{served}`."))
                .hint("generate the package's SDK again"));
        }
        Ok(())
    }

    async fn configure(&self, started: &Started) -> Result<Abilities, Problem> {
        let Started { process, accepts, .. } = started;
        let settings = self.checked_settings(started).await?;
        let (urn, name, r#type) = names(&self.resource.urn);
        let variable = |(key, value): (&String, &Value)| {
            let json = || Some(value.to_exposed_json()?.to_string());
            let text = value.as_str().map(str::to_owned).or_else(json)?;
            Some((format!("{}:config:{key}", self.package), text)).filter(|_| key != "version")
        };
        let request = proto::ConfigureRequest {
            variables: settings.iter().filter_map(variable).collect(),
            args: Some(encode(&settings, accepts.unwrap_or(Accepts::ALL))),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            id: Some(self.resource.id.clone()),
            urn: Some(urn),
            name: Some(name),
            r#type: Some(r#type),
        };
        let answer = rpc!(process.configure(request)).map_err(self.cannot("be configured"))?;
        let told = Accepts { secrets: answer.accept_secrets, references: answer.accept_resources };
        let preview = accepts.is_some() || answer.supports_preview;
        Ok(Abilities { accepts: accepts.unwrap_or(told), preview })
    }

    async fn checked_settings(&self, started: &Started) -> Result<Map, Problem> {
        let accepts = started.accepts.unwrap_or(PLAIN);
        let line = Line { process: &started.process, can: Abilities { accepts, preview: false } };
        let (process, (urn, name, r#type)) = (line.process, names(&self.resource.urn));
        let (olds, news) = (line.encode(&Map::new()), line.encode(&self.settings));
        let request = proto::CheckRequest { urn, name, r#type, olds, news, ..Default::default() };
        let answer = optional(rpc!(process.check_config(request)));
        match answer.map_err(self.cannot("check its settings"))?.unwrap_or_default() {
            proto::CheckResponse { failures, .. } if !failures.is_empty() => Err(Problem {
                details: faults(&failures),
                ..Problem::new(format!("the {} plugin rejects its settings", self.package))
            }),
            proto::CheckResponse { inputs: None, .. } => Ok(self.settings.clone()),
            proto::CheckResponse { inputs, .. } => line.decode(inputs, &[&self.settings]),
        }
    }
}

/// The `urn`, `name` and `type` of a request.
pub(super) fn names(urn: &plumb_core::Urn) -> (String, String, String) {
    (urn.to_string(), urn.name().to_owned(), urn.type_token().to_string())
}

/// The settings that are meant for the plugin.
fn public(settings: &Map) -> Map {
    let mut settings = settings.clone();
    settings.remove(INTERNAL);
    settings
}
