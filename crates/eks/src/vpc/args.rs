//! The inputs of a VPC.

use ipnet::Ipv4Net;
use plumb_core::Problem;

use super::{
    endpoints::{self, Endpoint},
    layout::{Kind, Layout, Size, Spec, Strategy},
};
use crate::kit::{
    Halt, Inputs, Props,
    Shape::{self, *},
    Site, TAGS, TEXTS, Val,
};

/// More than any region has, with its Local Zones.
const MAX_ZONES: usize = 256;

const PASSED: &[(&str, Shape)] = &[
    ("assignGeneratedIpv6CidrBlock", Flag),
    ("cidrBlock", Text),
    ("enableDnsHostnames", Flag),
    ("enableDnsSupport", Flag),
    ("enableNetworkAddressUsageMetrics", Flag),
    ("instanceTenancy", Text),
    ("ipv4IpamPoolId", Text),
    ("ipv4NetmaskLength", Count),
    ("ipv6CidrBlock", Text),
    ("ipv6CidrBlockNetworkBorderGroup", Text),
    ("ipv6IpamPoolId", Text),
    ("ipv6NetmaskLength", Count),
    ("region", Text),
];

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Nat {
    None,
    Single,
    #[default]
    OnePerAz,
}

/// What a spec says besides where its subnets lie.
#[derive(Clone, Default)]
pub(super) struct Trim {
    /// Its type as the program spells it, where that reaches a tag.
    pub(super) kind: Val,
    pub(super) tags: Val,
    pub(super) ipv6: Val,
    /// The inputs that its size comes from.
    pub(super) size: Val,
}

pub(super) struct Args {
    /// The inputs of the VPC itself, but for its tags.
    pub(super) vpc: Props,
    pub(super) tags: Val,
    pub(super) layout: Layout,
    /// One for each of the layout's specs.
    pub(super) trims: Vec<Trim>,
    pub(super) zone_names: Val,
    /// Whether subnets' `Name` tags end in their zones' names, and not in numbers.
    pub(super) named_by_zone: bool,
    pub(super) nat: Nat,
    pub(super) addresses: Vec<Val>,
    pub(super) endpoints: Vec<Endpoint>,
}

impl Args {
    pub(super) fn read(site: &Site<'_>) -> Result<Self, Halt> {
        let mut inputs = site.inputs();
        let mut vpc = inputs.pass(PASSED);
        inputs.exclusive("cidrBlock", &["ipv4NetmaskLength"]);
        if inputs.asks("ipv4IpamPoolId") {
            let is_sized = inputs.asks("cidrBlock") || inputs.asks("ipv4NetmaskLength");
            let needs = "needs `ipv4NetmaskLength` or `cidrBlock`";
            inputs.refuse_if(!is_sized, "ipv4IpamPoolId", needs);
        } else {
            vpc = props! { "cidrBlock": "10.0.0.0/16" }.and(&vpc);
        }

        inputs.exclusive("availabilityZoneNames", &["numberOfAvailabilityZones"]);
        let zone_names = inputs.decisive("availabilityZoneNames", TEXTS);
        let count = inputs.decisive("numberOfAvailabilityZones", Count).known().unwrap_or(3);
        let (key, zones) = match zone_names.is_set() {
            true => ("availabilityZoneNames", zone_names.items().len()),
            false => ("numberOfAvailabilityZones", count),
        };
        let range = format!("must give from 1 to {MAX_ZONES} zones");
        inputs.refuse_if(!(1..=MAX_ZONES).contains(&zones), key, &range);

        let (layout, trims) = layout(&mut inputs, zones);
        let has = |kind| layout.specs.iter().any(|it| it.kind == kind);
        let routable = has(Kind::Public) && (has(Kind::Private) || has(Kind::Isolated));
        let (nat, addresses) = inputs.nested("natGateways", |it| nat(it, zones, routable));
        let naming = inputs.word("subnetNameTagStrategy", OneOf(&["Legacy", "AvailabilityZone"]));
        let endpoints = endpoints::read(&mut inputs);
        if endpoints.iter().any(Endpoint::needs_dns) {
            for key in ["enableDnsHostnames", "enableDnsSupport"] {
                let is_off = vpc.get(key).flag() == Some(false);
                inputs.refuse_if(is_off, key, "must be true for an endpoint with private DNS");
                vpc = Props::default().with(key, true).and(&vpc);
            }
        }
        let tags = inputs.take("tags", TAGS);
        inputs.finish()?;
        let named_by_zone = naming.as_deref() == Some("AvailabilityZone");
        Ok(Self { vpc, tags, layout, trims, zone_names, named_by_zone, nat, addresses, endpoints })
    }
}

/// Takes one of `words`, in any case.
fn choice<T: Copy>(inputs: &mut Inputs<'_>, key: &str, words: &[(&str, T)]) -> Option<T> {
    let word = inputs.word(key, Text)?;
    let found = words.iter().find(|(it, _)| it.eq_ignore_ascii_case(&word));
    let known: Vec<_> = words.iter().map(|(it, _)| *it).collect();
    inputs.refuse_if(found.is_none(), key, &format!("must be one of `{}`", known.join("`, `")));
    found.map(|(_, it)| *it)
}

fn nat(inputs: &mut Inputs<'_>, zones: usize, routable: bool) -> (Nat, Vec<Val>) {
    let words = [("None", Nat::None), ("Single", Nat::Single), ("OnePerAz", Nat::OnePerAz)];
    let nat = choice(inputs, "strategy", &words).unwrap_or_default();
    let needs = "must be `None` unless there are public subnets, and private or isolated ones";
    inputs.refuse_if(nat != Nat::None && !routable, "strategy", needs);
    let addresses = inputs.decisive("elasticIpAllocationIds", TEXTS).items();
    let gateways = (0..zones).filter(|zone| nat.is_in(*zone)).count();
    let needs = format!("must have one id for each NAT gateway, of which there are {gateways}");
    let misfits = !addresses.is_empty() && addresses.len() != gateways;
    inputs.refuse_if(misfits, "elasticIpAllocationIds", &needs);
    (nat, addresses)
}

impl Nat {
    /// Whether this zone has a gateway.
    pub(super) fn is_in(self, zone: usize) -> bool {
        self == Self::OnePerAz || (self == Self::Single && zone == 0)
    }
}

fn layout(inputs: &mut Inputs<'_>, zones: usize) -> (Layout, Vec<Trim>) {
    use Strategy::*;
    let words = [("Legacy", Legacy), ("Auto", Auto), ("AutoMerge", AutoMerge), ("Exact", Exact)];
    let strategy = choice(inputs, "subnetStrategy", &words).unwrap_or_default();
    let mut zone_mask = mask(inputs, "availabilityZoneCidrMask");
    if strategy == Legacy {
        inputs.idle("availabilityZoneCidrMask", "it needs another `subnetStrategy` than `Legacy`");
        zone_mask = None;
    }
    let mut specs = inputs.listed("subnetSpecs", |it| spec(it, strategy, zones));
    let explicit = specs.iter().filter(|(it, _)| matches!(it.size, Size::Blocks(_))).count();
    let is_mixed = explicit > 0 && explicit < specs.len();
    inputs.refuse_if(is_mixed, "subnetSpecs", "must all have `cidrBlocks`, or none");
    let is_given = inputs.peek("subnetSpecs").is_set();
    if !is_given || strategy == AutoMerge {
        for kind in [Kind::Public, Kind::Private] {
            let own = specs.iter().position(|(it, _)| it.kind == kind && it.name.is_none());
            let usual = || (Spec { kind, name: None, size: Size::Usual }, Trim::default());
            let spec = own.map_or_else(usual, |at| specs.remove(at));
            specs.insert(0, spec);
        }
    }
    inputs.refuse_if(specs.is_empty(), "subnetSpecs", "must not be empty");
    let used = specs.iter().filter(|(it, _)| it.kind != Kind::Unused);
    let mut labels: Vec<_> = used.map(|(it, _)| it.label()).collect();
    labels.sort();
    if let Some(twins) = labels.windows(2).find(|pair| pair[0] == pair[1]) {
        let what = format!("has two subnets called `{}`; give each its own `name`", twins[0]);
        inputs.refuse_if(true, "subnetSpecs", &what);
    }
    if strategy == Legacy {
        specs.sort_by_key(|(it, _)| (it.kind != Kind::Private, it.kind));
    }
    let (specs, trims) = specs.into_iter().unzip();
    (Layout { strategy, zones, zone_mask, specs }, trims)
}

fn mask(inputs: &mut Inputs<'_>, key: &str) -> Option<u8> {
    let mask: u32 = inputs.decisive(key, Count).known()?;
    inputs.refuse_if(mask > 32, key, "must be at most 32");
    Some(mask.min(32) as u8)
}

fn spec(inputs: &mut Inputs<'_>, strategy: Strategy, zones: usize) -> (Spec, Trim) {
    use Kind::*;
    let spelling = inputs.need("type", Text);
    let kinds =
        [("Public", Public), ("Private", Private), ("Isolated", Isolated), ("Unused", Unused)];
    let kind = choice(inputs, "type", &kinds).unwrap_or_default();
    let name = inputs.word("name", Text);

    let (mask, count) = (mask(inputs, "cidrMask"), inputs.decisive("size", Count).known::<u32>());
    let by_count = count.filter(|it| it.is_power_of_two()).map(|it| 32 - it.ilog2() as u8);
    inputs.refuse_if(count.is_some() && by_count.is_none(), "size", "must be a power of two");
    let differ = mask.zip(by_count).is_some_and(|(one, other)| one != other);
    inputs.refuse_if(differ, "size", "does not match `cidrMask`");
    let mask = mask.or(by_count);
    let mut size = mask.map_or(Size::Open, Size::Mask);

    let given = inputs.decisive("cidrBlocks", TEXTS);
    if strategy == Strategy::Legacy {
        inputs.idle("cidrBlocks", "it needs the `subnetStrategy` `Auto` or `Exact`");
    } else if given.is_set() {
        inputs.veil_for(&given);
        let texts: Vec<String> = given.known().unwrap_or_default();
        let blocks: Vec<_> = inputs.accept(texts.iter().map(|it| ipv4(it)).collect());
        let refusals = [
            (strategy == Strategy::AutoMerge, "does not go with the strategy `AutoMerge`"),
            (blocks.len() != zones, "must have one block for each zone"),
            (
                blocks.iter().any(|it| mask.is_some_and(|mask| mask != it.prefix_len())),
                "does not match `cidrMask` or `size`",
            ),
        ];
        refusals.into_iter().for_each(|(fault, what)| inputs.refuse_if(fault, "cidrBlocks", what));
        size = Size::Blocks(blocks);
    }
    let trim = Trim {
        kind: (strategy != Strategy::Legacy).then_some(spelling).into(),
        tags: inputs.take("tags", TAGS),
        ipv6: inputs.take("assignIpv6AddressOnCreation", Flag),
        size: list![given, inputs.peek("cidrMask"), inputs.peek("size")],
    };
    (Spec { kind, name, size }, trim)
}

pub(super) fn ipv4(text: &str) -> Result<Ipv4Net, Problem> {
    text.parse().ok().filter(|it: &Ipv4Net| it.trunc() == *it).ok_or_else(|| {
        Problem::new(format!("`{text}` is not a block of IPv4 addresses"))
            .hint("write its first address and its mask, as in `10.0.0.0/16`")
    })
}
