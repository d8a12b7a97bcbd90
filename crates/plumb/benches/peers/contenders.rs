//! How each contender is told to create, keep and destroy its objects.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use plumb_tools::Tool;

use crate::{
    meter::Sink,
    projects::{self, Source},
    race::{CHANGE, CREATE, Contender, DESTROY, NO_OP, PREVIEW, RUN},
    rig::Rig,
    support::{Result, folder, output},
};

/// One contender's part of the cluster, and what it is to put there.
pub(crate) struct Lane<'a> {
    pub(crate) rig: &'a Rig,
    pub(crate) namespace: String,
    /// `None` if it is not there to make ConfigMaps in an empty namespace.
    due: Option<usize>,
    objects: usize,
    environment: Vec<(&'static str, OsString)>,
}

impl<'a> Lane<'a> {
    pub(crate) fn new(rig: &'a Rig, objects: usize) -> Result<Self> {
        let namespace = rig.namespace()?;
        let environment =
            vec![("NAMESPACE", (&namespace).into()), ("OBJECTS", objects.to_string().into())];
        Ok(Self { rig, namespace, due: Some(objects), objects, environment })
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    pub(crate) fn unchecked(self) -> Self {
        Self { due: None, ..self }
    }

    pub(crate) fn with_passphrase(self) -> Self {
        self.with("PULUMI_CONFIG_PASSPHRASE", "bench")
    }

    /// Gives a program of manifests the lane's objects as one file.
    pub(crate) fn with_yaml(self) -> Result<Self> {
        let file = projects::chart(&self.namespace, self.objects)?;
        Ok(self.with("MANIFESTS", file))
    }

    pub(crate) fn program_floor(self, source: Source) -> Result<Contender> {
        let (runtime, options) = source.runtime();
        let mut echo = self.command(&std::env::current_exe()?, &source.project()?, "echo");
        echo.args([runtime, &options.to_string()]).arg(&self.rig.home.cache);
        Ok(self.unchecked().contender(vec![(RUN, echo)]))
    }

    pub(crate) fn server_floor(self) -> Result<Contender> {
        let (own, Self { namespace, objects, .. }) = (std::env::current_exe()?, &self);
        let acts = [(CREATE, "PATCH"), (DESTROY, "DELETE")];
        let acts = acts.map(|(act, method)| (act, format!("bare {method} {namespace} {objects}")));
        Ok(self.script(&own, self.rig.home.path(), &acts))
    }

    /// `consent` is the flag that stands for the user's, and `more` come between no-op and destroy.
    pub(crate) fn plumb(
        self,
        source: Source,
        consent: &str,
        more: &[&'static str],
    ) -> Result<Contender> {
        self.stack(Path::new(env!("CARGO_BIN_EXE_plumb")), source, consent, more)
    }

    pub(crate) fn pulumi(self, program: &Path, source: Source) -> Result<Contender> {
        let (path, state) = (std::env::var_os("PATH").unwrap_or_default(), self.rig.home.path());
        let path =
            program.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
        let backend = format!("file://{}", state.display());
        let lane =
            self.with("PATH", std::env::join_paths(path)?).with("PULUMI_BACKEND_URL", backend);
        lane.with_passphrase().stack(program, source, "--skip-preview", &[])
    }

    pub(crate) fn kubectl(self) -> Result<Contender> {
        let file = projects::chart(&self.namespace, self.objects)?;
        // A ConfigMap goes at once, and kubectl would confirm that at five objects a second.
        let apply = "apply --server-side -f objects.yaml";
        let acts =
            [(CREATE, apply), (NO_OP, apply), (DESTROY, "delete --wait=false -f objects.yaml")];
        Ok(self.script(&self.rig.tool(Tool::Kubectl)?, file.parent().unwrap_or(&file), &acts))
    }

    pub(crate) fn helm(self) -> Result<Contender> {
        let file = projects::chart(&self.namespace, self.objects)?;
        let upgrade = "upgrade --install objects ..";
        let acts = [(CREATE, upgrade), (NO_OP, upgrade), (DESTROY, "uninstall objects")];
        let namespace = self.namespace.clone();
        let lane = self.with("HELM_NAMESPACE", namespace);
        Ok(lane.script(&lane.rig.tool(Tool::Helm)?, file.parent().unwrap_or(&file), &acts))
    }

    pub(crate) fn tofu(self) -> Result<Contender> {
        let (tofu, provider) = (self.rig.tool(Tool::OpenTofu)?, Tool::TerraformKubernetes);
        let module = folder(&format!("tofu/{}", self.namespace), &[("main.tf", MODULE)])?;
        // What an earlier benchmark has left was in another cluster.
        let _ = fs_err::remove_file(module.join("terraform.tfstate"));
        let version = provider.pinned_version();
        let mirror =
            format!("plugins/registry.opentofu.org/hashicorp/kubernetes/{version}/linux_amd64");
        let link = module.join(mirror).join(provider.name());
        if !link.exists() {
            fs_err::create_dir_all(link.parent().unwrap_or(&module))?;
            fs_err::hard_link(self.rig.tool(provider)?, link)?;
        }
        output(&mut self.command(&tofu, &module, "init -plugin-dir=plugins"))?;
        let given = format!(
            "-auto-approve -var objects={} -var namespace={}",
            self.objects, self.namespace
        );
        let acts = [(CREATE, "apply"), (NO_OP, "apply"), (DESTROY, "destroy")];
        Ok(self.script(&tofu, &module, &acts.map(|(act, verb)| (act, format!("{verb} {given}")))))
    }

    /// A new stack, for a command line that is Pulumi's or like it.
    fn stack(
        self,
        program: &Path,
        source: Source,
        consent: &str,
        more: &[&'static str],
    ) -> Result<Contender> {
        let (project, stack) = (source.project()?, &self.namespace);
        let _ = fs_err::remove_file(project.join(format!("Pulumi.{stack}.yaml")));
        let command =
            |verb: &str| self.command(program, &project, &format!("{verb} --stack {stack}"));
        output(&mut command("stack init"))?;
        output(&mut command("config set setting value"))?;
        let act = |act| {
            let mut command = command(&match act {
                CREATE | NO_OP | CHANGE => format!("up {consent}"),
                DESTROY => format!("destroy {consent}"),
                PREVIEW => "preview --expect-no-changes".into(),
                verbatim => verbatim.into(),
            });
            command.envs((act == CHANGE).then_some(("CHANGE", " changed")));
            (act, command)
        };
        Ok(self.contender(
            [&[CREATE, NO_OP], more, &[DESTROY]].concat().into_iter().map(act).collect(),
        ))
    }

    fn script(
        &self,
        program: &Path,
        folder: &Path,
        acts: &[(&'static str, impl AsRef<str>)],
    ) -> Contender {
        let acts =
            acts.iter().map(|(act, line)| (*act, self.command(program, folder, line.as_ref())));
        self.contender(acts.collect())
    }

    fn command(&self, program: &Path, folder: &Path, arguments: &str) -> Command {
        let mut command = self.rig.command(program, folder);
        command.args(arguments.split(' ')).envs(self.environment.iter().cloned());
        command
    }

    fn contender(&self, acts: Vec<(&'static str, Command)>) -> Contender {
        let duty = self.due.map(|objects| (self.namespace.clone(), objects));
        Contender { name: String::new(), acts, sink: Sink::Pipe, duty }
    }
}

const MODULE: &str = include_str!("programs/objects.tf");
