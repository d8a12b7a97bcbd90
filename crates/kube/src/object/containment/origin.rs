//! Who made an object. Whatever no rule accounts for is somebody else's.
//!
//! Labels and plumb's own mark get copied, so no rule takes them for proof.

use std::collections::HashSet;

use super::{Member, Workload, workload::is_proxy};

/// The ConfigMaps that are put in every Namespace.
const STANDARD_MAPS: &[&str] =
    &["kube-root-ca.crt", "istio-ca-root-cert", "istio-ca-crl", "openshift-service-ca.crt"];

/// The manager of Kubernetes' own controllers.
const CONTROL_PLANE: &str = "kube-controller-manager";

/// What is known of the stack.
#[derive(Default)]
pub(crate) struct Stack {
    /// The UIDs of the objects that are its to delete.
    pub(crate) own: HashSet<String>,
    pub(crate) workloads: Vec<Workload>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The stack records it.
    Own,
    /// Every Namespace has it.
    Standard,
    /// It is being deleted already.
    Leaving,
    /// A controller made it for an object of the stack, or for one that is gone.
    Derived,
    /// One of the stack's workloads wrote it, to judge by its field managers.
    Written,
    Foreign,
}

/// The origin of each of `members`. `gone` are the UIDs of owners that no longer exist.
pub(crate) fn origins(members: &[Member], gone: &HashSet<String>, stack: &Stack) -> Vec<Origin> {
    let mut sources = Sources::new(members, stack.own.iter().chain(gone));
    let mut origins = vec![Origin::Foreign; members.len()];
    // Each round follows the chains one link further. A circle of owners is never entered.
    loop {
        let mut settled = true;
        for (member, origin) in members.iter().zip(&mut origins) {
            if *origin == Origin::Foreign {
                *origin = judge(member, stack, &sources);
                sources.note(member, *origin);
                settled &= *origin == Origin::Foreign;
            }
        }
        if settled {
            return origins;
        }
    }
}

fn judge(member: &Member, stack: &Stack, sources: &Sources<'_>) -> Origin {
    if stack.own.contains(&member.uid) {
        Origin::Own
    } else if member.is_terminating() {
        Origin::Leaving
    } else if is_standard(member) {
        Origin::Standard
    } else if member.owners().next().is_some() {
        // It outlives all its owners but the last.
        let is_ours = member.owners().all(|owner| sources.uids.contains(owner.uid));
        if is_ours { Origin::Derived } else { Origin::Foreign }
    } else if sources.explain(member) {
        Origin::Derived
    } else if is_written_by(member, &stack.workloads) {
        Origin::Written
    } else {
        Origin::Foreign
    }
}

fn is_standard(member: &Member) -> bool {
    let name = member.address.name.as_str();
    (member.is("", "ServiceAccount") && name == "default")
        || (member.is("", "ConfigMap") && STANDARD_MAPS.contains(&name))
}

/// Every writer counts: what a person has added to a controller's object is that person's data.
fn is_written_by(member: &Member, workloads: &[Workload]) -> bool {
    let namespace = member.address.namespace.as_deref();
    let is_ours = |manager| workloads.iter().any(|workload| workload.runs(manager, namespace));
    let mut writers = member.writers().filter(|manager| *manager != CONTROL_PLANE).peekable();
    !member.holds_data()
        && !is_entrusted(member)
        && writers.peek().is_some()
        && writers.all(is_ours)
}

/// What Argo CD's server stores for its users: applications, projects, repositories and clusters.
fn is_entrusted(member: &Member) -> bool {
    let is_built_in = member.is("argoproj.io", "AppProject") && member.address.name == "default";
    (member.address.kind.group == "argoproj.io" && !is_built_in)
        || member.object["metadata"]["labels"]["argocd.argoproj.io/secret-type"].is_string()
}

/// An object's namespace and name.
type Name<'a> = (Option<&'a str>, &'a str);

/// The objects found to be the stack's so far, by what controllers make things for.
#[derive(Default)]
struct Sources<'a> {
    uids: HashSet<&'a str>,
    accounts: HashSet<&'a str>,
    certificates: HashSet<Name<'a>>,
    claim_stems: HashSet<(Option<&'a str>, String)>,
    services: HashSet<Name<'a>>,
    /// Everybody's.
    all_services: HashSet<Name<'a>>,
}

impl<'a> Sources<'a> {
    fn new(members: &'a [Member], uids: impl Iterator<Item = &'a String>) -> Self {
        let services = members.iter().filter(|member| member.is("", "Service"));
        Self {
            uids: uids.map(String::as_str).collect(),
            all_services: services.map(name_of).collect(),
            ..Self::default()
        }
    }

    fn note(&mut self, member: &'a Member, origin: Origin) {
        if origin == Origin::Foreign || (origin == Origin::Leaving && member.orphans()) {
            return;
        }
        let name = name_of(member);
        if member.is("", "ServiceAccount") {
            self.accounts.insert(&member.uid);
        } else if member.is("", "Service") {
            self.services.insert(name);
        } else if member.is("cert-manager.io", "Certificate") {
            self.certificates.insert(name);
        } else if member.is("apps", "StatefulSet") {
            self.claim_stems.extend(member.claim_stems().map(|stem| (name.0, stem)));
        }
        if origin != Origin::Standard {
            self.uids.insert(&member.uid);
        }
    }

    /// Whether a controller that sets no owner made `member` for one of these.
    fn explain(&self, member: &Member) -> bool {
        let (namespace, name) = name_of(member);
        let by_hand = || member.provisioners().any(is_proxy);
        match (member.address.kind.group.as_str(), member.address.kind.name.as_str()) {
            ("", "Endpoints") if self.all_services.contains(&(namespace, name)) => {
                self.services.contains(&(namespace, name))
            }
            // Those of a Service that has just been deleted.
            ("", "Endpoints") => member.writers().eq([CONTROL_PLANE]),
            ("", "Secret") => {
                let account = member.annotation("kubernetes.io/service-account.uid");
                let certificate = member.annotation("cert-manager.io/certificate-name");
                account.is_some_and(|uid| self.accounts.contains(uid))
                    || (certificate.is_some_and(|it| self.certificates.contains(&(namespace, it)))
                        && member.writers().any(|manager| manager.starts_with("cert-manager")))
            }
            ("", "PersistentVolumeClaim") => {
                name.rsplit_once('-').is_some_and(|(stem, ordinal)| {
                    ordinal.parse::<u32>().is_ok()
                        && self.claim_stems.contains(&(namespace, stem.to_owned()))
                        && !by_hand()
                })
            }
            ("", "PersistentVolume") => {
                let claim = member.object["spec"]["claimRef"]["uid"].as_str();
                claim.is_some_and(|uid| self.uids.contains(uid))
                    && member.annotation("pv.kubernetes.io/provisioned-by").is_some()
                    && !by_hand()
            }
            _ => false,
        }
    }
}

fn name_of(member: &Member) -> Name<'_> {
    (member.address.namespace.as_deref(), &member.address.name)
}
