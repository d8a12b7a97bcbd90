//! The availability zones of a VPC.

use plumb_core::{Problem, Value};

use super::{Network, SUBNET};
use crate::kit::Val;

impl Network<'_> {
    /// The names of the zones. One that has subnets stays, whatever zones the region has gained.
    pub(super) async fn zones(&self) -> Result<Val, Problem> {
        let (args, vpc) = (self.args, self.vpc.id());
        if args.zone_names.is_set() {
            return Ok(args.zone_names.clone());
        }
        let held = |zone| {
            let names = args.layout.specs.iter().map(|spec| self.subnet_name(spec, zone));
            let mut children = names.map(|it| self.site.child_named(SUBNET, &it).under(&self.vpc));
            let subnet = children.find(|it| it.record().is_some())?;
            let stays = subnet.recorded("vpcId").text() == Some(vpc.text()?);
            subnet.recorded("availabilityZone").known().filter(|_| stays)
        };
        let held: Vec<Option<String>> = (0..args.layout.zones).map(held).collect();
        if held.iter().all(Option::is_some) {
            return Ok(held.into_iter().collect());
        }
        let function = "aws:index/getAvailabilityZones:getAvailabilityZones";
        let region = props! { "region": &self.region };
        let offered = self.site.ask("the availability zones", function, region).await?.at("names");
        if offered.is_unknown() {
            return Ok(held.into_iter().map(|it| Val::from(it).or(Value::Unknown)).collect());
        }
        offered.derive(|offered| fill(held, offered))
    }
}

/// Gives each place that has no zone the first that is `offered` and not taken.
fn fill(held: Vec<Option<String>>, mut offered: Vec<String>) -> Result<Vec<String>, Problem> {
    let (wanted, all) = (held.len(), offered.len());
    offered.retain(|zone| !held.iter().flatten().any(|it| it == zone));
    let mut free = offered.into_iter();
    held.into_iter().map(|it| it.or_else(|| free.next())).collect::<Option<_>>().ok_or_else(|| {
        Problem::new(format!("the region has {all} availability zones, and {wanted} are wanted"))
            .hint("lower `numberOfAvailabilityZones`, or give `availabilityZoneNames`")
    })
}

/// A zone's name from its region's number on, such as `1a` for `us-east-1a`.
pub(super) fn suffix(zone: &str) -> &str {
    let is_word = |it: &&str| it.ends_with('-') && !it.contains(|c: char| c.is_ascii_digit());
    let words: Vec<_> = zone.split_inclusive('-').take_while(is_word).collect();
    if words.len() < 2 { zone } else { &zone[words.concat().len()..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_leaves_out_the_words_of_the_region() {
        let zones = ["us-east-1a", "us-gov-west-1b", "us-west-2-lax-1a", "zone-1"];
        assert_eq!(zones.map(suffix), ["1a", "1b", "2-lax-1a", "zone-1"]);
    }
}
