//! Runs contenders in turns, so that what else the machine does falls on all alike.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use crate::{
    audit::Requests,
    meter::{self, Ending, Sink, Usage},
    rig::Rig,
    suites::Suite,
    support::{Result, spread},
};

pub(crate) const CREATE: &str = "create";
pub(crate) const NO_OP: &str = "no-op";
pub(crate) const PREVIEW: &str = "preview";
pub(crate) const CHANGE: &str = "one change";
pub(crate) const DESTROY: &str = "destroy";
/// Of a floor: the program, with no effect.
pub(crate) const RUN: &str = "run";

pub(crate) struct Rules {
    pub(crate) rounds: usize,
    pub(crate) limit: Duration,
    pub(crate) budget: Duration,
    pub(crate) only: Vec<String>,
}

pub(crate) struct Contender {
    pub(crate) name: String,
    /// A round is these, one after the other.
    pub(crate) acts: Vec<(&'static str, Command)>,
    pub(crate) sink: Sink,
    /// Its namespace, and how many ConfigMaps it must have there until it destroys them.
    pub(crate) duty: Option<(String, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) usage: Usage,
    pub(crate) server_cpu: f64,
    pub(crate) requests: Requests,
}

/// One act of one contender.
pub(crate) struct Row {
    pub(crate) contender: String,
    pub(crate) act: &'static str,
    pub(crate) samples: Vec<Sample>,
    pub(crate) mishap: Option<Mishap>,
}

/// Why a contender has dropped out.
#[derive(Clone, Copy)]
pub(crate) enum Mishap {
    /// It took longer than this many seconds.
    TooSlow(f64),
    Failed,
}

impl Row {
    /// The least, the median and the greatest.
    pub(crate) fn spread(&self, of: impl Fn(&Sample) -> f64) -> Option<[f64; 3]> {
        (!self.samples.is_empty()).then(|| spread(self.samples.iter().map(of).collect()))
    }

    pub(crate) fn median(&self, of: impl Fn(&Sample) -> f64) -> Option<f64> {
        self.spread(of).map(|[_, median, _]| median)
    }

    /// The median wall time. For one that was given up, the least that it would have been.
    pub(crate) fn time(&self) -> Option<f64> {
        let limit = if let Some(Mishap::TooSlow(limit)) = self.mishap { Some(limit) } else { None };
        self.median(|it| it.usage.wall).or(limit)
    }
}

pub(crate) struct Race {
    pub(crate) suite: Suite,
    pub(crate) size: usize,
    pub(crate) rows: Vec<Row>,
}

impl Race {
    pub(crate) fn row(&self, contender: &str, act: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.contender == contender && row.act == act)
    }
}

struct Runner {
    contender: Contender,
    rows: Vec<Row>,
    spent: Duration,
}

pub(crate) fn run(rig: &Rig, rules: &Rules, contenders: Vec<Contender>) -> Result<Vec<Row>> {
    let mut runners: Vec<_> = contenders.into_iter().map(Runner::new).collect();
    for _ in 0..rules.rounds {
        for runner in &mut runners {
            if runner.spent < rules.budget && runner.rows.iter().all(|it| it.mishap.is_none()) {
                let began = Instant::now();
                runner.round(rig, rules.limit)?;
                runner.spent += began.elapsed();
            }
        }
    }
    Ok(runners.into_iter().flat_map(|runner| runner.rows).collect())
}

impl Runner {
    fn new(contender: Contender) -> Self {
        let row = |&(act, _): &(_, _)| {
            let contender = contender.name.clone();
            Row { contender, act, samples: Vec::new(), mishap: None }
        };
        Self { rows: contender.acts.iter().map(row).collect(), contender, spent: Duration::ZERO }
    }

    fn round(&mut self, rig: &Rig, limit: Duration) -> Result<()> {
        let Contender { name, acts, sink, duty } = &mut self.contender;
        for ((act, command), row) in acts.iter_mut().zip(&mut self.rows) {
            let (_, cpu_before) = (rig.requests()?, rig.cpu());
            match meter::measure(command, *sink, limit)? {
                Ending::Done(usage) => {
                    let (server_cpu, requests) = (rig.cpu() - cpu_before, rig.requests()?);
                    eprintln!("{name}, {act}: {:.3} s", usage.wall);
                    row.samples.push(Sample { usage, server_cpu, requests });
                }
                Ending::TooSlow => row.mishap = Some(Mishap::TooSlow(limit.as_secs_f64())),
                Ending::Failed(printed) => {
                    eprintln!("{name}, {act}: failed\n{printed}");
                    row.mishap = Some(Mishap::Failed);
                }
            }
            if row.mishap.is_some() {
                return duty.iter().try_for_each(|(namespace, _)| rig.clear(namespace));
            }
            if let Some((namespace, objects)) = duty {
                let (due, found) =
                    (if *act == DESTROY { 0 } else { *objects }, rig.count(namespace)?);
                if found != due {
                    return Err(format!("{name}, {act}: it left {found} objects, not {due}").into());
                }
            }
        }
        Ok(())
    }
}
