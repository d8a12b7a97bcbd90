//! Whether each of a stack's clusters answers, is the right one, and lets the user do enough.

use plumb_core::Problem;
use plumb_kube::{
    PACKAGE,
    inspection::{Lack, Need, Visit},
};

use super::{Checkup, Verdict, under};
use crate::{
    deploy::inspection::{Inspector, Realm},
    display::text::at_most,
};

/// How many missing rights of one sort are listed.
const LISTED: usize = 12;

impl Checkup<'_> {
    pub(super) async fn clusters(&mut self, inspector: &Inspector) {
        let mut realms = inspector.realms(PACKAGE);
        if realms.is_empty() {
            realms.push(inspector.default_realm(PACKAGE));
        }
        for realm in realms {
            match greet(inspector, &realm).await {
                Ok(Some((visit, said))) => {
                    self.say("cluster", Verdict::Fine(said));
                    self.rights(&visit, &realm).await;
                    continue;
                }
                Ok(None) => {
                    let said = format!("objects are written to files{}", under(&realm));
                    self.say("cluster", Verdict::Fine(said));
                }
                Err(why) if realm.objects.is_empty() => {
                    let doubt =
                        "The stack has no objects yet. Its program may name or make a cluster.";
                    self.say("cluster", Verdict::Warning(why.detail(doubt)));
                }
                Err(why) => {
                    self.fail("cluster", why, "check the kubeconfig with `kubectl version`")
                }
            }
            self.skip(&["rights"], "a cluster");
        }
    }

    async fn rights(&mut self, visit: &Visit, realm: &Realm<'_>) {
        let user = visit.user().await.map_or("the user".into(), |name| format!("`{name}`"));
        let lacks = match visit.lacks(&realm.objects).await {
            Ok(lacks) => lacks,
            Err(why) => {
                let hint = "try them one by one with `kubectl auth can-i`";
                return self.say("rights", Verdict::Warning(why.hint(hint)));
            }
        };
        if lacks.is_empty() {
            let what = if realm.objects.is_empty() { "the usual" } else { "all the stack's" };
            self.say("rights", Verdict::Fine(format!("{user} may manage {what} kinds of object")));
        }
        for alike in lacks.chunk_by(|one, other| one.need == other.need) {
            self.say("rights", verdict(&user, alike));
        }
    }
}

async fn greet(
    inspector: &Inspector,
    realm: &Realm<'_>,
) -> Result<Option<(Visit, String)>, Problem> {
    let Some(visit) = inspector.visit(realm).await? else { return Ok(None) };
    let said =
        format!("{} runs Kubernetes {}{}", visit.site(), visit.version().await?, under(realm));
    Ok(Some((visit, said)))
}

/// All the `lacks` have one need.
fn verdict(user: &str, lacks: &[Lack]) -> Verdict {
    let (what, verdict): (_, fn(_) -> _) = match lacks[0].need {
        Need::Objects => ("the stack's objects need", Verdict::Failure),
        Need::Likely => ("most programs need", Verdict::Warning),
        Need::Speed => ("make runs faster", Verdict::Warning),
    };
    let describe = |Lack { namespace, resource, verbs, .. }: &Lack| {
        let place = namespace.as_ref().map_or("cluster-wide".into(), |it| format!("in `{it}`"));
        format!("{} on {resource}, {place}", verbs.join(", "))
    };
    let mut problem = Problem::new(format!("{user} lacks rights that {what}"));
    problem.details =
        at_most(LISTED, lacks.iter().map(describe), |more| format!("and {more} more"));
    let Lack { namespace, resource, verbs, .. } = &lacks[0];
    let role = namespace.as_ref().map_or("clusterrole".into(), |it| format!("role -n {it}"));
    verdict(problem.hint(format!(
        "have them granted; `kubectl create {role} <name> --verb={} --resource={resource}` makes a \
         role for the first, which needs a binding too",
        verbs.join(",")
    )))
}
