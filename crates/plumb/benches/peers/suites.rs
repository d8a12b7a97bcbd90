//! Who races whom, and over what.

use crate::{
    contenders::Lane,
    meter::Sink,
    projects::{self, Source},
    race::{self, CHANGE, Contender, PREVIEW, Race, Rules},
    rig::Rig,
    support::Result,
};

pub(crate) const SERVER_FLOOR: &str = "floor, API server";
pub(crate) const PEERS: [&str; 3] = ["kubectl", "helm", "OpenTofu"];
/// They are timed on a stack that has its objects.
pub(crate) const COMMANDS: [&str; 3] = ["stack output", "config get setting", "up --help"];
pub(crate) const STOCK: &str = ", stock SDK";
pub(crate) const ON_TERMINAL: &str = ", on a terminal";
pub(crate) const ON_DISK: &str = ", local state";
pub(crate) const ON_S3: &str = ", state on S3";

const UNPLANNED: &str = "--skip-preview";
/// How many objects fill the caches before a race.
const WARM_UP: usize = 10;
const CHAIN: usize = 2000;
const FAN: usize = 10_000;
const SMALL_STACK: usize = 20;
const CROWD: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Suite {
    /// ConfigMaps: plumb, its floors and its peers
    Objects,
    /// The programs' floors, with the SDKs as they are and as plumb tunes them
    Launchers,
    /// What a terminal, a preview and state on S3 add
    Variants,
    /// Six real projects' manifests, until they are ready
    Platform,
    /// A long chain of dependencies
    Chain,
    /// A wide fan of dependencies
    Fan,
    /// A small stack among many objects of others
    Crowd,
}

/// What a contender is called that runs a program: `who` is `floor`, `plumb` or `Pulumi`.
pub(crate) fn name(who: &str, source: Source) -> String {
    format!("{who}, {}", source.label())
}

/// The contenders of a race, as far as they are asked for.
struct Field<'a> {
    rig: &'a Rig,
    rules: &'a Rules,
    size: usize,
    contenders: Vec<Contender>,
}

impl<'a> Field<'a> {
    fn add(
        &mut self,
        name: String,
        enter: impl FnOnce(Lane<'a>) -> Result<Contender>,
    ) -> Result<()> {
        let only = &self.rules.only;
        if only.is_empty() || only.iter().any(|word| name.contains(word)) {
            self.contenders.push(Contender { name, ..enter(Lane::new(self.rig, self.size)?)? });
        }
        Ok(())
    }

    fn objects(&mut self) -> Result<()> {
        self.add(SERVER_FLOOR.into(), Lane::server_floor)?;
        for (source, commands) in [(Source::Go, &COMMANDS[..]), (Source::Python, &[])] {
            let more = [&[PREVIEW, CHANGE], commands].concat();
            self.add(name("floor", source), |lane| lane.program_floor(source))?;
            self.add(name("plumb", source), |lane| lane.plumb(source, UNPLANNED, &more))?;
        }
        let source = Source::Manifests;
        self.add(name("plumb", source), |lane| lane.with_yaml()?.plumb(source, UNPLANNED, &[]))?;
        for (peer, enter) in PEERS.into_iter().zip([Lane::kubectl, Lane::helm, Lane::tofu]) {
            self.add(peer.into(), enter)?;
        }
        let Some(pulumi) = &self.rig.pulumi else { return Ok(()) };
        [Source::Go, Source::Python]
            .into_iter()
            .try_for_each(|source| self.add(name("Pulumi", source), |it| it.pulumi(pulumi, source)))
    }

    fn launchers(&mut self) -> Result<()> {
        for source in [Source::Python, Source::Node] {
            let stock = |lane: Lane<'_>| lane.with("PLUMB_TUNE_SDK", "false").program_floor(source);
            self.add(name("floor", source) + STOCK, stock)?;
            self.add(name("floor", source), |lane| lane.program_floor(source))?;
        }
        Ok(())
    }

    fn variants(&mut self) -> Result<()> {
        let (go, own) =
            (|lane: Lane<'_>| lane.plumb(Source::Go, UNPLANNED, &[]), name("plumb", Source::Go));
        self.add(own.clone(), go)?;
        self.add(own.clone() + ON_TERMINAL, |lane| {
            Ok(Contender { sink: Sink::Terminal, ..go(lane.with("TERM", "xterm-256color"))? })
        })?;
        self.add(own + ", with a preview", |lane| lane.plumb(Source::Go, "--yes", &[]))?;
        for source in [Source::Go, Source::Python] {
            // State in a bucket has no key file, so both derive their keys.
            let enter = |lane: Lane<'_>| lane.with_passphrase().plumb(source, UNPLANNED, &[]);
            self.add(name("plumb", source) + ON_DISK, enter)?;
            self.add(name("plumb", source) + ON_S3, |lane| {
                let settings = lane.rig.s3()?.environment().into_iter();
                enter(settings.fold(lane, |lane, (name, value)| lane.with(name, value)))
            })?;
        }
        Ok(())
    }

    fn platform(&mut self) -> Result<()> {
        let Some(files) = projects::platform()? else {
            eprintln!("skipped: ../shared/manifests is missing");
            return Ok(());
        };
        let (source, files) = (Source::Manifests, std::env::join_paths(files)?);
        let is_warm_up = self.size == WARM_UP;
        let load = |lane: Lane<'a>| match is_warm_up {
            true => lane.with_yaml(),
            false => Ok(lane.unchecked().with("MANIFESTS", &files)),
        };
        self.add(name("plumb", source), |lane| load(lane)?.plumb(source, UNPLANNED, &[]))?;
        let Some(pulumi) = &self.rig.pulumi else { return Ok(()) };
        self.add(name("Pulumi", source), |lane| load(lane)?.pulumi(pulumi, source))
    }

    fn shape(&mut self, shape: &str) -> Result<()> {
        let source = Source::Go;
        self.add(name("floor", source), |lane| lane.with("SHAPE", shape).program_floor(source))?;
        self.add(name("plumb", source), |it| it.with("SHAPE", shape).plumb(source, UNPLANNED, &[]))
    }

    fn crowd(&mut self) -> Result<()> {
        let (source, foreign) = (Source::Go, if self.size == WARM_UP { 0 } else { CROWD });
        self.add(name("plumb", source), |lane| lane.plumb(source, UNPLANNED, &[]))?;
        self.add(format!("{}, among {CROWD}", name("plumb", source)), |lane| {
            lane.rig.crowd(&lane.namespace, foreign)?;
            lane.unchecked().plumb(source, UNPLANNED, &[])
        })
    }
}

impl Suite {
    /// The size of each of its races.
    pub(crate) fn sizes(self, asked: &[usize]) -> Vec<usize> {
        match self {
            Self::Objects => asked.to_vec(),
            Self::Launchers | Self::Variants => asked.iter().copied().take(1).collect(),
            Self::Platform => vec![0],
            Self::Chain => vec![CHAIN],
            Self::Fan => vec![FAN],
            Self::Crowd => vec![SMALL_STACK],
        }
    }

    pub(crate) fn title(self, size: usize) -> String {
        match self {
            Self::Objects => format!("{size} ConfigMaps"),
            Self::Launchers => format!("The launchers, with {size} ConfigMaps"),
            Self::Variants => format!("Variants, with {size} ConfigMaps"),
            Self::Platform => "Six projects' manifests".into(),
            Self::Chain => format!("A chain of {size} ConfigMaps"),
            Self::Fan => format!("A fan of {size} ConfigMaps"),
            Self::Crowd => format!("{size} ConfigMaps, alone and in a crowd"),
        }
    }

    pub(crate) fn run(self, rig: &Rig, rules: &Rules, size: usize) -> Result<Race> {
        eprintln!("{}: warming up", self.title(size));
        let once = Rules { rounds: 1, only: Vec::new(), ..*rules };
        race::run(rig, &once, self.contenders(rig, rules, WARM_UP)?)?;
        eprintln!("{}", self.title(size));
        let rows = race::run(rig, rules, self.contenders(rig, rules, size)?)?;
        Ok(Race { suite: self, size, rows })
    }

    fn contenders(self, rig: &Rig, rules: &Rules, size: usize) -> Result<Vec<Contender>> {
        let mut field = Field { rig, rules, size, contenders: Vec::new() };
        match self {
            Self::Objects => field.objects(),
            Self::Launchers => field.launchers(),
            Self::Variants => field.variants(),
            Self::Platform => field.platform(),
            Self::Chain => field.shape("chain"),
            Self::Fan => field.shape("fan"),
            Self::Crowd => field.crowd(),
        }?;
        Ok(field.contenders)
    }
}
