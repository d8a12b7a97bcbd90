//! Which addresses each subnet gets.

use ipnet::{Ipv4Net, Ipv4Subnets, Ipv6Net};
use plumb_core::Problem;
use serde_json::{Value as Json, json};

/// In the order in which a zone's subnets are listed and numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Public,
    #[default]
    Private,
    Isolated,
    /// A gap.
    Unused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Strategy {
    /// Private, public and isolated subnets in that order, with sizes by kind.
    #[default]
    Legacy,
    /// The given order, each subnet at the next address that suits its size.
    Auto,
    /// Likewise, after a private and a public subnet that the specs may change.
    AutoMerge,
    /// Likewise, with no gaps.
    Exact,
}

/// A subnet that each zone has.
#[derive(Clone, Debug, Default)]
pub(super) struct Spec {
    pub(super) kind: Kind,
    pub(super) name: Option<String>,
    pub(super) size: Size,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Size {
    /// Left to the strategy.
    #[default]
    Open,
    /// That of the default layout: half the zone if it is private, and a quarter if public.
    Usual,
    Mask(u8),
    /// One for each zone.
    Blocks(Vec<Ipv4Net>),
}

impl Spec {
    /// Its part of its resources' names.
    pub(super) fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("{:?}", self.kind).to_lowercase())
    }
}

pub(super) struct Layout {
    pub(super) strategy: Strategy,
    pub(super) zones: usize,
    /// The size of each zone's share, if that is not as large as can be.
    pub(super) zone_mask: Option<u8>,
    /// In the order of their addresses.
    pub(super) specs: Vec<Spec>,
}

/// How many bits tell `count` things apart.
fn bits(count: usize) -> u8 {
    count.next_power_of_two().trailing_zeros() as u8
}

fn start(block: Ipv4Net) -> u64 {
    block.network().to_bits().into()
}

fn span(mask: u8) -> u64 {
    1 << 32u8.saturating_sub(mask)
}

fn end(block: Ipv4Net) -> u64 {
    start(block) + span(block.prefix_len())
}

fn overlap(one: Ipv4Net, other: Ipv4Net) -> bool {
    one.contains(&other) || other.contains(&one)
}

/// The block of this size that holds the address.
fn block(address: u64, mask: u8) -> Option<Ipv4Net> {
    Some(Ipv4Net::new(u32::try_from(address).ok()?.into(), mask).ok()?.trunc())
}

impl Layout {
    /// For each zone, the block of each spec.
    pub(super) fn blocks(&self, vpc: Ipv4Net) -> Result<Vec<Vec<Ipv4Net>>, Problem> {
        let zones = (0..self.zones).map(|zone| self.zone(vpc, zone)).collect::<Option<Vec<_>>>();
        let zones = zones.ok_or_else(|| {
            Problem::new(format!("the subnets of {} zones do not fit into {vpc}", self.zones))
                .hint("use a larger `cidrBlock`, smaller subnets or fewer zones")
        })?;
        let all = zones.concat();
        let name = |at: usize| {
            let each = all.len() / self.zones;
            let (zone, spec) = (at / each + 1, &self.specs[at % each]);
            format!("`{}-{zone}` ({})", spec.label(), all[at])
        };
        for (at, block) in all.iter().enumerate() {
            if let Some(other) = all[..at].iter().position(|it| overlap(*it, *block)) {
                let message = format!("the subnets {} and {} overlap", name(other), name(at));
                return Err(Problem::new(message).hint("use smaller subnets, or fewer zones"));
            }
        }
        if self.strategy == Strategy::Exact {
            let ends = [start(vpc)].into_iter().chain(all.iter().map(|it| end(*it)));
            let starts = all.iter().map(|it| start(*it)).chain([end(vpc)]);
            if let Some(at) = ends.zip(starts).position(|(end, start)| end != start) {
                let next = if at < all.len() { name(at) } else { format!("the end of {vpc}") };
                return Err(Problem::new(format!("the subnets leave a gap before {next}"))
                    .detail("The strategy `Exact` allows none.")
                    .hint("fill it with a spec of the type `Unused`, or use the strategy `Auto`"));
            }
        }
        Ok(zones)
    }

    fn zone(&self, vpc: Ipv4Net, zone: usize) -> Option<Vec<Ipv4Net>> {
        let zone_mask = self.zone_mask.unwrap_or(vpc.prefix_len() + bits(self.zones));
        let origin = start(vpc) + zone as u64 * span(zone_mask);
        let mut blocks: Vec<Ipv4Net> = Vec::new();
        // This strategy makes room for a gap when it sizes subnets, and then leaves none.
        let is_placed = |it: &&Spec| self.strategy != Strategy::Legacy || it.kind != Kind::Unused;
        for (at, spec) in self.specs.iter().filter(is_placed).enumerate() {
            if let Size::Blocks(given) = &spec.size {
                blocks.push(*given.get(zone)?);
                continue;
            }
            let mask = self.mask(spec, zone_mask);
            let after = |blocks: &[Ipv4Net]| blocks.last().map_or(origin, |last| end(*last));
            let mut next = block(after(&blocks).next_multiple_of(span(mask)), mask)?;
            if self.strategy == Strategy::Legacy {
                // It counts as if the earlier subnets of its kind were of its own size.
                let first = self.specs.iter().position(|it| it.kind == spec.kind)?;
                let counted = after(&blocks[..first]) + (at - first) as u64 * span(mask);
                let counted = block(counted, mask)?;
                if !blocks.last().is_some_and(|last| overlap(*last, counted)) {
                    next = counted;
                }
            }
            blocks.push(Some(next).filter(|it| vpc.contains(it) || spec.kind == Kind::Unused)?);
        }
        Some(blocks)
    }

    fn mask(&self, spec: &Spec, zone: u8) -> u8 {
        let usual = if spec.kind == Kind::Private { 1 } else { 2 };
        match (&spec.size, self.strategy) {
            (Size::Mask(mask), _) => *mask,
            (Size::Usual, Strategy::Legacy | Strategy::Exact) => zone + usual,
            (Size::Usual, _) => zone.max(16) + usual,
            (_, Strategy::Legacy) => {
                let largest = match spec.kind {
                    Kind::Private => 19,
                    Kind::Public => 20,
                    Kind::Isolated | Kind::Unused => 24,
                };
                (zone + u8::from(self.specs.len() > 1)).max(largest)
            }
            _ => zone + bits(self.specs.len()),
        }
    }

    /// The specs with which the strategy `Auto` gives these blocks, as the output `subnetLayout`.
    pub(super) fn resolved(&self, zone: &[Ipv4Net]) -> Json {
        let describe = |kind: Kind, block: Ipv4Net| {
            let mask = block.prefix_len();
            json!({"type": format!("{kind:?}"), "cidrMask": mask, "size": span(mask)})
        };
        let (mut specs, mut last) = (Vec::new(), None::<Ipv4Net>);
        for (spec, &block) in self.specs.iter().zip(zone) {
            let mut described = describe(spec.kind, block);
            if let Size::Blocks(given) = &spec.size {
                let given: Vec<_> = given.iter().map(Ipv4Net::to_string).collect();
                described = json!({"type": described["type"], "cidrBlocks": given});
            } else if let Some(last) = last.filter(|last| end(*last) < start(block)) {
                let (from, to) = (last.broadcast().to_bits() + 1, block.network().to_bits() - 1);
                let gaps = Ipv4Subnets::new(from.into(), to.into(), 0);
                specs.extend(gaps.map(|gap| describe(Kind::Unused, gap)));
            }
            if let Some(name) = &spec.name {
                described["name"] = json!(name);
            }
            specs.push(described);
            last = Some(block);
        }
        specs.into()
    }
}

/// The /64 with this number in a VPC's IPv6 block.
pub(super) fn ipv6_block(vpc: &str, number: usize) -> Result<String, Problem> {
    let vpc = vpc.parse::<Ipv6Net>().ok();
    let block = vpc.and_then(|vpc| vpc.subnets(64).ok()?.nth(number));
    block.map(|it| it.to_string()).ok_or_else(|| {
        Problem::new("a subnet is to assign IPv6 addresses, but the VPC has no block for it")
            .hint("set `assignGeneratedIpv6CidrBlock` or `ipv6CidrBlock`")
    })
}
