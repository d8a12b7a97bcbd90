//! Holds the medians against what plumb aims for.

use crate::{
    projects::Source::{self, Go, Manifests, Node, Python},
    race::{CHANGE, CREATE, DESTROY, NO_OP, PREVIEW, RUN, Race, Row, Sample},
    report::figure,
    suites::{COMMANDS, ON_DISK, ON_S3, ON_TERMINAL, PEERS, SERVER_FLOOR, STOCK, Suite, name},
};

#[derive(Clone, Copy)]
enum Aim {
    AtMost(f64),
    AtLeast(f64),
}

use Aim::{AtLeast, AtMost};

/// The rows of the table. A target whose contenders have not run has none.
#[derive(Default)]
struct Verdicts(Vec<String>);

pub(crate) fn table(races: &[Race], cores: usize) -> String {
    let mut verdicts = Verdicts::default();
    for race in races {
        match race.suite {
            Suite::Objects => verdicts.objects(race, cores as f64),
            Suite::Launchers => verdicts.launchers(race),
            Suite::Variants => verdicts.variants(race),
            Suite::Platform => verdicts.against_pulumi(race, Manifests, 3.0),
            Suite::Chain | Suite::Fan | Suite::Crowd => {}
        }
    }
    if let [small, large, ..] = races
        && large.suite == Suite::Objects
    {
        verdicts.growth(small, large);
    }
    format!(
        "### Targets\n\n| What | Aim | Measured | |\n|---|--:|--:|---|\n{}",
        verdicts.0.concat()
    )
}

fn time(race: &Race, contender: &str, act: &str) -> Option<f64> {
    race.row(contender, act)?.time()
}

fn ratio(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    Some(one? / other?)
}

/// The least that a first `up` can take, given both floors and the cores that they must share.
fn bound(race: &Race, source: Source, cores: f64) -> Option<f64> {
    let (program, server) =
        (race.row(&name("floor", source), RUN)?, race.row(SERVER_FLOOR, CREATE)?);
    let cpu = |row: &Row| row.median(|it| it.usage.cpu + it.server_cpu);
    Some(((cpu(program)? + cpu(server)?) / cores).max(program.time()?).max(server.time()?))
}

impl Verdicts {
    fn judge(&mut self, what: String, aim: Aim, measured: Option<f64>) {
        let Some(measured) = measured else { return };
        let (aim, is_met) = match aim {
            AtMost(most) => (format!("at most {most}"), measured <= most),
            AtLeast(least) => (format!("at least {least}"), measured >= least),
        };
        let verdict = if is_met { "met" } else { "**missed**" };
        self.0.push(format!("| {what} | {aim} | {} | {verdict} |\n", figure(measured)));
    }

    fn objects(&mut self, race: &Race, cores: f64) {
        let size = race.size;
        for source in [Go, Python] {
            let (own, case) = (name("plumb", source), format!("{size}, {}", source.label()));
            let first = ratio(time(race, &own, CREATE), bound(race, source, cores));
            self.judge(format!("{case}: create, times the floors"), AtMost(1.25), first);
            self.against_pulumi(race, source, 5.0);
            for act in [NO_OP, PREVIEW] {
                let idle = ratio(time(race, &own, act), time(race, &name("floor", source), RUN));
                self.judge(format!("{case}: {act}, times the program's floor"), AtMost(1.2), idle);
            }
            let change = ratio(time(race, &own, CHANGE), time(race, &own, NO_OP));
            self.judge(format!("{case}: one change, times the no-op"), AtMost(1.1), change);
        }
        for own in [Go, Manifests] {
            for act in [CREATE, NO_OP, DESTROY] {
                let best = PEERS.iter().filter_map(|it| time(race, it, act)).min_by(f64::total_cmp);
                let what =
                    format!("{size}, {}: {act}, times as fast as the best peer", own.label());
                self.judge(what, AtLeast(1.0), ratio(best, time(race, &name("plumb", own), act)));
            }
        }
        let own = race.rows.iter().filter(|row| row.contender.starts_with("plumb"));
        let peak = own.filter_map(|it| it.median(|it| it.usage.own_memory)).max_by(f64::total_cmp);
        self.judge(format!("{size}: plumb's highest peak, in MB"), AtMost(250.0), peak);
        let slowest = COMMANDS.iter().filter_map(|it| time(race, &name("plumb", Go), it));
        let slowest = slowest.max_by(f64::total_cmp).map(|seconds| seconds * 1000.0);
        self.judge(format!("{size}: the slowest small command, in ms"), AtMost(30.0), slowest);
    }

    fn against_pulumi(&mut self, race: &Race, source: Source, factor: f64) {
        let [theirs, ours] = ["Pulumi", "plumb"].map(|who| time(race, &name(who, source), CREATE));
        let case = match race.suite {
            Suite::Objects => format!("{}, {}", race.size, source.label()),
            other => other.title(race.size),
        };
        let what = format!("{case}: create, times as fast as Pulumi");
        self.judge(what, AtLeast(factor), ratio(theirs, ours));
    }

    fn growth(&mut self, small: &Race, large: &Race) {
        let aim = AtMost(large.size as f64 / small.size as f64 * 11.0 / 10.0);
        let mut grow = |what: &str, of: fn(&Sample) -> f64| {
            let [small_one, large_one] =
                [small, large].map(|race| race.row(&name("plumb", Go), CREATE)?.median(of));
            let what = format!("{} against {}, Go: {what} in a create", large.size, small.size);
            self.judge(what, aim, ratio(large_one, small_one));
        };
        grow("plumb's CPU time", |it| it.usage.own_cpu);
        grow("bytes written", |it| it.usage.written);
    }

    fn launchers(&mut self, race: &Race) {
        for source in [Python, Node] {
            let own = name("floor", source);
            let share = ratio(time(race, &own, RUN), time(race, &(own.clone() + STOCK), RUN));
            self.judge(
                format!("{}: our floor, times the stock one", source.label()),
                AtMost(0.5),
                share,
            );
        }
    }

    fn variants(&mut self, race: &Race) {
        for (source, act) in [Go, Python].into_iter().flat_map(|it| [(it, CREATE), (it, NO_OP)]) {
            let [far, near, shown, piped] = [ON_S3, ON_DISK, ON_TERMINAL, ""]
                .map(|variant| time(race, &(name("plumb", source) + variant), act));
            let case = format!("{}: {act}", source.label());
            self.judge(
                format!("{case} on S3, times the local time"),
                AtMost(1.3),
                ratio(far, near),
            );
            self.judge(
                format!("{case} on a terminal, times a pipe"),
                AtMost(1.1),
                ratio(shown, piped),
            );
        }
    }
}
