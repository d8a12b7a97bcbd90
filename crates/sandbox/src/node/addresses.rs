//! Addresses for pods and load balancers, from the documentation ranges, which lead nowhere.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use k8s_openapi::api::core::v1::{LoadBalancerIngress, Service};
use kube::{Resource, runtime::reflector::Store};

const HOSTS_PER_NETWORK: usize = 254;

/// Hands out addresses in turn. When all are in use they are shared, which harms no traffic.
pub(super) struct Pool {
    networks: &'static [&'static str],
    /// Keeps apart the addresses of objects whose writes have not been seen yet.
    turn: AtomicUsize,
}

impl Pool {
    pub(super) fn for_pods() -> Self {
        Self { networks: &["192.0.2", "198.51.100"], turn: AtomicUsize::new(0) }
    }

    pub(super) fn for_load_balancers() -> Self {
        Self { networks: &["203.0.113"], turn: AtomicUsize::new(0) }
    }

    /// An address that none of `objects` has, if there is one.
    pub(super) fn take<K>(&self, objects: &Store<K>, address: fn(&K) -> Option<String>) -> String
    where
        K: Resource<DynamicType = ()> + Clone,
    {
        self.next(&objects.state().iter().filter_map(|object| address(object)).collect())
    }

    fn next(&self, used: &HashSet<String>) -> String {
        let size = self.networks.len() * HOSTS_PER_NETWORK;
        let draw = || {
            let index = self.turn.fetch_add(1, Ordering::Relaxed) % size;
            let network = self.networks[index / HOSTS_PER_NETWORK];
            format!("{network}.{}", index % HOSTS_PER_NETWORK + 1)
        };
        let free = std::iter::repeat_with(draw).take(size).find(|drawn| !used.contains(drawn));
        free.unwrap_or_else(draw)
    }
}

/// Whether `service` is a load balancer with no address yet.
pub(super) fn is_awaited_by(service: &Service) -> bool {
    let kind = service.spec.as_ref().and_then(|spec| spec.type_.as_deref());
    kind == Some("LoadBalancer") && ingress(service).is_none()
}

pub(super) fn of_load_balancer(service: &Service) -> Option<String> {
    ingress(service)?.ip.clone()
}

fn ingress(service: &Service) -> Option<&LoadBalancerIngress> {
    service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn addresses_in_use_are_passed_over() {
        let (pool, used) = (Pool::for_pods(), ["192.0.2.1", "192.0.2.3"].map(String::from).into());
        assert_eq!([pool.next(&used), pool.next(&used)], ["192.0.2.2", "192.0.2.4"]);
    }

    #[test]
    fn addresses_are_shared_only_when_all_are_in_use() {
        let (pool, mut used) = (Pool::for_pods(), HashSet::new());
        while used.insert(pool.next(&used)) {}
        assert_eq!(used.len(), 508);
        assert!(used.iter().all(|address| address.parse::<std::net::Ipv4Addr>().is_ok()));
        assert_ne!(pool.next(&used), pool.next(&used));
    }

    #[test]
    fn only_a_load_balancer_without_an_address_awaits_one() {
        for (kind, ingress, awaits) in [
            ("LoadBalancer", json!([]), true),
            ("LoadBalancer", json!([{"hostname": "lb.example"}]), false),
            ("ClusterIP", json!([]), false),
        ] {
            let service =
                json!({"spec": {"type": kind}, "status": {"loadBalancer": {"ingress": ingress}}});
            let service = serde_json::from_value(service).unwrap();
            assert_eq!(is_awaited_by(&service), awaits, "{kind} {ingress}");
        }
    }
}
