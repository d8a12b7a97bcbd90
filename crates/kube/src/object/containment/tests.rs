use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::{
    origin::Origin::{self, *},
    *,
};
use crate::object::{address::Address, properties};

/// An object in the Namespace `shop`, such as `apps/v1 Deployment web`. Its UID is its kind and name.
fn member(what: &str) -> Member {
    let [api_version, kind, name] = what.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{what}")
    };
    let metadata = json!({"name": name, "namespace": "shop", "uid": format!("{kind} {name}")});
    Member::new(&Kind::new(api_version, kind), json!({"metadata": metadata}))
}

impl Member {
    fn with(mut self, key: &str, value: Json) -> Self {
        self.object["metadata"][key] = value;
        self
    }

    fn spec(mut self, spec: Json) -> Self {
        self.object["spec"] = spec;
        self
    }

    fn of(self, owners: &[&str]) -> Self {
        self.with("ownerReferences", owners.iter().map(|uid| json!({"uid": uid})).collect())
    }

    /// The first of `managers` made it.
    fn by(self, managers: &[&str]) -> Self {
        let mut entries: Json = managers.iter().map(|it| json!({"manager": it})).collect();
        entries[0]["fieldsV1"] = json!({"f:spec": {"f:accessModes": {}}});
        self.with("managedFields", entries)
    }

    fn noting(self, key: &str, value: &str) -> Self {
        self.with("annotations", json!({key: value}))
    }

    fn leaving(self) -> Self {
        self.with("deletionTimestamp", json!("2026-01-01T00:00:00Z"))
    }
}

fn workload(namespace: &str, name: &str, container: &str, image: &str) -> Workload {
    let pod = json!({"containers": [{"name": container, "image": image}]});
    let metadata = json!({"namespace": namespace, "name": name});
    Workload::of(&properties(json!({"metadata": metadata, "spec": {"template": {"spec": pod}}})))
        .unwrap()
}

/// The stack records whatever is called `ours`.
fn judged(members: &[Member]) -> Vec<Origin> {
    let own = members.iter().filter(|it| it.address.name == "ours").map(|it| it.uid.clone());
    let stack = Stack {
        own: own.chain(["Tenant outside".into()]).collect(),
        workloads: vec![workload("shop", "argocd-server", "server", "quay.io/argoproj/argocd:v3")],
    };
    origins(members, &HashSet::from(["Job gone".into()]), &stack)
}

/// Each row is judged among the others, in both orders.
fn check(table: impl IntoIterator<Item = (Member, Origin)>) {
    let (mut members, mut expected): (Vec<_>, Vec<_>) = table.into_iter().unzip();
    for _ in 0..2 {
        for ((member, found), expected) in members.iter().zip(judged(&members)).zip(&expected) {
            assert_eq!(found, *expected, "{}", member.address);
        }
        members.reverse();
        expected.reverse();
    }
}

#[test]
fn an_object_is_whose_its_owners_are() {
    let orphaning =
        member("batch/v1 Job orphaning").leaving().with("finalizers", json!(["orphan"]));
    check([
        (member("apps/v1 Deployment ours"), Own),
        (member("apps/v1 ReplicaSet a").of(&["Deployment ours"]), Derived),
        (member("v1 Pod a").of(&["ReplicaSet a"]), Derived),
        (member("apps/v1 Deployment theirs"), Foreign),
        (member("v1 Pod theirs").of(&["Deployment theirs"]).by(&["argocd"]), Foreign),
        (member("v1 Pod shared").of(&["Deployment ours", "Deployment theirs"]), Foreign),
        (member("v1 Pod of-outsider").of(&["Tenant outside"]), Derived),
        (member("v1 Pod of-unknown").of(&["Tenant unreadable"]), Foreign),
        (member("v1 Pod of-gone").of(&["Job gone"]), Derived),
        (member("batch/v1 Job leaving").leaving(), Leaving),
        (member("v1 Pod of-leaving").of(&["Job leaving"]), Derived),
        (orphaning, Leaving),
        (member("v1 Pod orphaned").of(&["Job orphaning"]), Foreign),
        (member("v1 Pod egg").of(&["Pod hen"]), Foreign),
        (member("v1 Pod hen").of(&["Pod egg"]), Foreign),
    ]);
}

#[test]
fn what_every_namespace_has_is_nobody_s_and_a_mark_proves_nothing() {
    check([
        (member("v1 ServiceAccount default"), Standard),
        (member("v1 ConfigMap kube-root-ca.crt"), Standard),
        (member("v1 ConfigMap istio-ca-root-cert"), Standard),
        (member("v1 ConfigMap default"), Foreign),
        (member("v1 ConfigMap of-default").of(&["ServiceAccount default"]), Foreign),
        (
            member("v1 ConfigMap copy")
                .noting("plumb/owner", "shop-dev-1")
                .by(&["plumb-shop-dev-1"]),
            Foreign,
        ),
    ]);
}

#[test]
fn what_controllers_make_without_an_owner_follows_its_source() {
    let token = |name: &str, uid| {
        member(&format!("v1 Secret {name}")).noting("kubernetes.io/service-account.uid", uid)
    };
    let issued = |name: &str, certificate, manager| {
        member(&format!("v1 Secret {name}"))
            .noting("cert-manager.io/certificate-name", certificate)
            .by(&[manager])
    };
    check([
        (member("v1 Service ours"), Own),
        (member("v1 Service made").of(&["Service ours"]), Derived),
        (member("v1 Endpoints made"), Derived),
        (member("discovery.k8s.io/v1 EndpointSlice mirror").of(&["Endpoints made"]), Derived),
        (member("v1 Service theirs"), Foreign),
        (member("v1 Endpoints theirs").by(&["kube-controller-manager"]), Foreign),
        (member("v1 Endpoints left").by(&["kube-controller-manager"]), Derived),
        (member("v1 Endpoints manual").by(&["kubectl-create"]), Foreign),
        (member("v1 ServiceAccount ours"), Own),
        (token("token", "ServiceAccount ours"), Derived),
        (token("copied-token", "ServiceAccount elsewhere"), Foreign),
        (member("cert-manager.io/v1 Certificate ours"), Own),
        (issued("tls", "ours", "cert-manager-certificates-issuing"), Derived),
        (issued("tls-backup", "ours", "kubectl-create"), Foreign),
        (issued("their-tls", "theirs", "cert-manager-certificates-issuing"), Foreign),
    ]);
}

#[test]
fn a_claim_follows_its_stateful_set_and_a_volume_its_claim() {
    let templates = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let claim = |name: &str| member(&format!("v1 PersistentVolumeClaim {name}"));
    let volume = |name: &str, claim: &str| {
        member(&format!("v1 PersistentVolume {name}"))
            .spec(json!({"claimRef": {"uid": format!("PersistentVolumeClaim {claim}")}}))
    };
    let provisioned =
        |name, claim| volume(name, claim).noting("pv.kubernetes.io/provisioned-by", "ebs");
    check([
        (member("apps/v1 StatefulSet ours").spec(templates), Own),
        (claim("data-ours-0").by(&["kube-controller-manager", "kubectl-edit"]), Derived),
        (claim("data-ours-1").by(&["kubectl-create", "kube-controller-manager"]), Foreign),
        (claim("data-ours-backup"), Foreign),
        (claim("data-not-ours-0"), Foreign),
        (claim("written").by(&["argocd"]), Foreign),
        (provisioned("a", "data-ours-0").by(&["csi-provisioner"]), Derived),
        (provisioned("restored", "data-ours-0").by(&["kubectl-create"]), Foreign),
        (provisioned("theirs", "written"), Foreign),
        (volume("static", "data-ours-0"), Foreign),
    ]);
}

#[test]
fn what_only_the_stack_s_workloads_wrote_is_the_stack_s() {
    let repository = json!({"argocd.argoproj.io/secret-type": "repository"});
    check([
        (member("v1 Secret argocd-initial-admin-secret").by(&["argocd-server"]), Written),
        (member("argoproj.io/v1alpha1 AppProject default").by(&["argocd-server"]), Written),
        (member("v1 Secret edited").by(&["argocd-server", "kubectl-edit"]), Foreign),
        (member("v1 Secret unsigned"), Foreign),
        (member("v1 Secret repo").by(&["argocd-server"]).with("labels", repository), Foreign),
        (member("argoproj.io/v1alpha1 Application a").by(&["argocd-server"]), Foreign),
    ]);
}

#[test]
fn a_manager_is_matched_to_a_workload_by_name() {
    let webhook =
        workload("a", "cert-manager-webhook", "it", "quay.io/jetstack/cert-manager-webhook:v1");
    let controller = workload("a", "cert-manager", "cert-manager-controller", "it");
    let istiod = workload("a", "istiod", "discovery", "registry:5000/istio/pilot@sha256:00");
    let argo = workload("a", "argocd-application-controller", "it", "quay.io/argoproj/argocd:v3");
    let (operator, job) =
        (workload("a", "web", "manager", "it"), workload("a", "job", "it", "bitnami/kubectl"));
    for (workload, manager, namespace, expected) in [
        (&webhook, "cert-manager-webhook", "b", true),
        (&webhook, "webhook", "a", true),
        (&webhook, "webhook", "b", false),
        (&webhook, "hook", "a", false),
        (&webhook, "", "a", false),
        (&controller, "cert-manager-leader-election", "a", true),
        (&istiod, "pilot-discovery", "a", true),
        (&argo, "argocd", "a", true),
        (&argo, "argocd-application-controller", "a", false),
        (&operator, "manager", "a", true),
        (&operator, "manager", "b", false),
        (&operator, "web-of-another-team", "a", false),
        (&job, "kubectl", "a", false),
    ] {
        assert_eq!(workload.runs(manager, Some(namespace)), expected, "{manager} in {namespace}");
    }
}

#[test]
fn an_account_names_what_matters_and_counts_the_rest() {
    let mut members = vec![
        member("apps/v1 Deployment ours"),
        member("v1 ServiceAccount default"),
        member("v1 PersistentVolumeClaim db").of(&["Deployment ours"]),
        member("v1 Secret admin").by(&["argocd"]),
        member("v1 Service theirs"),
        member("v1 ConfigMap owned").of(&["Service theirs"]),
    ];
    for number in 0..100 {
        members.push(member(&format!("v1 Pod p{number}")).of(&["Deployment ours"]));
        members.push(member(&format!("v1 Secret s{number:02}")));
    }
    let outer =
        Address { kind: Kind::new("v1", "Namespace"), namespace: None, name: "shop".into() };
    let account = |members| Account::new(&outer, std::iter::zip(members, judged(members)));
    let expected = "\
it takes with it what is not this stack's:
  Secret s00, s01, s02, s03, s04, and 95 more
  Service theirs
  ConfigMap owned
it takes with it the data in:
  PersistentVolumeClaim db
it takes with it what this stack's workloads wrote:
  Secret admin
it takes with it what controllers made: Pod (100)
it holds 1 of this stack's own objects";
    assert_eq!(account(&members[..]).reasons().join("\n"), expected);

    let kinds: Vec<_> = (0..30).map(|number| member(&format!("a.io/v1 Kind{number} it"))).collect();
    assert_eq!(account(&kinds[..]).foreign()[8..], ["and 22 of other kinds"]);
}
