//! plumb against its floors and its peers, interleaved on one real control plane.
//!
//! `docs/performance.md` gives the method and the results.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "the tables are the result")]

mod audit;
mod chart;
mod contenders;
mod floors;
mod meter;
mod projects;
mod race;
mod report;
mod rig;
mod s3;
mod suites;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use std::{path::PathBuf, time::Duration};

use clap::Parser;

use self::{floors::Floor, race::Rules, rig::Rig, suites::Suite, support::Result};

/// Measures plumb, its floors and its peers, and prints the results as Markdown
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Args {
    /// The suites to run. All, if none is named
    suites: Vec<Suite>,
    /// The numbers of objects. All suites but `objects` use the first
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
    /// How often each contender runs
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// The seconds after which a command is given up
    #[arg(long, default_value_t = 600)]
    limit: u64,
    /// The seconds after which a contender begins no further round of a race
    #[arg(long, default_value_t = 600)]
    budget: u64,
    /// Run only the contenders that have one of these words in their names
    #[arg(long, value_name = "WORD")]
    only: Vec<String>,
    /// A `pulumi` to race, with its language hosts and Kubernetes provider beside it or installed
    #[arg(long, value_name = "PATH")]
    pulumi: Option<PathBuf>,
    /// Draw the first race of `objects` in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Cargo passes it.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    #[command(subcommand)]
    floor: Option<Floor>,
}

fn main() -> Result<()> {
    // It fails if it has been done before.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Args { mut suites, sizes, rounds, limit, budget, only, pulumi, chart, floor, .. } =
        Args::parse();
    if let Some(floor) = floor {
        return floor.run();
    }
    if suites.is_empty() {
        suites = <Suite as clap::ValueEnum>::value_variants().to_vec();
    }
    // The crowd stays in the cluster, so its suite is the last.
    suites.sort();
    let [limit, budget] = [limit, budget].map(Duration::from_secs);
    let (rig, rules) = (Rig::start(pulumi)?, Rules { rounds, limit, budget, only });

    let mut races = Vec::new();
    for suite in suites {
        for size in suite.sizes(&sizes) {
            let race = races.push_mut(suite.run(&rig, &rules, size)?);
            println!("{}", report::table(race));
        }
    }
    println!("{}", targets::table(&races, std::thread::available_parallelism()?.get()));
    if let Some((file, race)) = chart.zip(races.iter().find(|it| it.suite == Suite::Objects)) {
        fs_err::write(file, chart::draw(race))?;
    }
    Ok(())
}
