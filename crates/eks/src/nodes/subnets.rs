//! Picks the subnets that nodes run in.

use futures::future::join_all;
use ipnet::Ipv4Net;
use plumb_core::Problem;
use serde::Deserialize;

use crate::kit::{Child, Site, Val};

const GET_TABLE: &str = "aws:ec2/getRouteTable:getRouteTable";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Route {
    gateway_id: Option<String>,
    cidr_block: Option<String>,
}

/// For the input at `path`: those `given`, or else those `among` that have no route to an internet
/// gateway, or else all of them.
pub(crate) async fn inner(
    site: &Site<'_>,
    child: &Child<'_>,
    path: &str,
    given: &Val,
    among: &Val,
) -> Result<Val, Problem> {
    let lookup = async {
        if among.value.contains_unknown() {
            return Ok(among.spelt());
        }
        let routes = join_all(among.items().into_iter().map(|it| routes(site, it))).await;
        let routes = routes.into_iter().collect::<Result<Val, _>>()?;
        list![among, routes].derive(|(ids, routes): (Vec<String>, Vec<Option<Vec<Route>>>)| {
            let subnets = ids.iter().zip(routes.iter().map(|it| it.iter().flatten()));
            let private = subnets.filter_map(|(id, mut routes)| {
                (!routes.any(Route::leads_outside)).then(|| id.clone())
            });
            Ok(Some(private.collect()).filter(|it: &Vec<_>| !it.is_empty()).unwrap_or(ids))
        })
    };
    let pin = child.pin(path, among.clone());
    let ids = |val: &Val| val.known::<Vec<String>>().unwrap_or_default();
    let has_strays =
        pin.unexplained().is_some_and(|it| ids(it).iter().any(|id| !ids(among).contains(id)));
    pin.outdated(has_strays).settle(given, lookup).await
}

async fn routes(site: &Site<'_>, subnet: Val) -> Result<Val, Problem> {
    if let Ok(table) = site.try_ask(GET_TABLE, props! { "subnetId": &subnet }).await? {
        return Ok(table.at("routes"));
    }
    // A subnet with no table of its own has its VPC's main one.
    let what = "the routes of the cluster's subnets";
    let found = site.ask(what, "aws:ec2/getSubnet:getSubnet", props! { "id": subnet }).await?;
    let main = props! { "name": "association.main", "values": list!["true"] };
    let args = props! { "vpcId": found.at("vpcId"), "filters": list![main] };
    Ok(site.ask(what, GET_TABLE, args).await?.at("routes"))
}

impl Route {
    fn leads_outside(&self) -> bool {
        let block = self.cidr_block.as_ref().and_then(|it| it.parse::<Ipv4Net>().ok());
        self.gateway_id.as_ref().is_some_and(|it| !it.is_empty())
            && block.is_some_and(|it| !(it.network().is_private() && it.broadcast().is_private()))
    }
}
