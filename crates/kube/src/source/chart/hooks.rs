//! Puts a chart's objects between the two resources that run its hooks.

use std::collections::{BTreeSet, HashMap};

use plumb_core::{
    Map, Problem, digest,
    provider::{Child, Failure, Object},
};

use crate::{
    hooks::{self, Action, Hook, Past, Script, Side},
    migration,
    object::{
        address::{Address, Kind},
        exposed_json, inputs, object_at, text_at,
    },
    ownership::tenure::{Origin, Tenure},
    source::{
        Venue,
        manifest::{self, Manifest},
    },
};

/// A chart that has been rendered.
pub(super) struct Rendered<'a> {
    /// The component's name.
    pub(super) name: &'a str,
    pub(super) chart: &'a str,
    pub(super) namespace: &'a str,
    pub(super) release: &'a str,
    /// Of all that it has rendered.
    pub(super) digest: String,
    pub(super) hooks: Vec<Manifest>,
    /// The kinds and names of what its `crds/` folders hold.
    pub(super) definitions: BTreeSet<(String, String)>,
}

impl Rendered<'_> {
    /// Whether hooks may rely on this object, as they do on a Namespace.
    fn comes_first(&self, child: &Child) -> bool {
        Address::of(&child.inputs).is_ok_and(|Address { kind, name, .. }| {
            kind.is("", "Namespace") || self.definitions.contains(&(kind.name, name))
        })
    }
}

/// The stack's objects in one cluster, by the names of their identities.
type Records = HashMap<String, Object>;

impl Venue<'_> {
    /// Adds nothing unless the chart has a hook that can run.
    pub(super) async fn add_hooks(
        &self,
        mut chart: Rendered<'_>,
        children: &mut Vec<Child>,
    ) -> Result<(), Failure> {
        let hooks = self.take_hooks(&mut chart).await?;
        if hooks.is_empty() {
            return Ok(());
        }
        let mut is_first = Vec::new();
        for child in &*children {
            is_first.push(chart.comes_first(child) && child.after.iter().all(|at| is_first[*at]));
        }
        let own = children.iter().zip(&is_first).filter(|(child, first)| !child.retain && !**first);
        let mut members: Vec<_> = own.map(|(child, _)| child.inputs.clone()).collect();
        self.drop_stray_namespaces(&mut members).await?;

        let recorded = self.cx.recorded(|object| self.holds(object)).into_iter();
        let records = recorded.filter_map(|it| Some((it.object.identity.clone()?.name, it.object)));
        let script = script(&chart, &members, &hooks, &records.collect())?;
        let side = |side: Side, after| {
            let inputs = Script { side, ..script.clone() }.inputs(&hooks, &chart.digest);
            let (token, name) = (hooks::TYPE.parse()?, format!("{}:{}", chart.name, side.name()));
            Ok::<_, Problem>(Child { token, name, inputs, after, retain: false, public: false })
        };
        let before = children.len();
        let (first, later): (Vec<_>, Vec<_>) = (0..before).partition(|at| is_first[*at]);
        later.into_iter().for_each(|at| children[at].after.push(before));
        children.extend([side(Side::Before, first)?, side(Side::After, (0..=before).collect())?]);
        Ok(())
    }

    async fn take_hooks(&self, chart: &mut Rendered<'_>) -> Result<Vec<Map>, Failure> {
        let mut manifests = std::mem::take(&mut chart.hooks);
        let objects = manifests.iter_mut().filter_map(|it| it.value.as_object_mut());
        for (at, metadata) in objects.filter_map(|it| object_at(it, &["metadata"])).enumerate() {
            if let (None, Some(stem)) =
                (text_at(metadata, &["name"]), text_at(metadata, &["generateName"]))
            {
                let name = format!("{stem}{:.5}", digest(format!("{at} {}", chart.digest)));
                metadata.insert("name".into(), name.into());
            }
        }
        let mut hooks: Vec<_> =
            manifest::members(manifests)?.into_iter().map(|it| it.object).collect();
        hooks.retain(|object| Hook::new(object).is_ok_and(|hook| hook.ever_runs()));
        self.place(hooks.iter_mut().collect(), chart.namespace).await?;
        self.drop_stray_namespaces(&mut hooks).await.map(|()| hooks)
    }

    /// Gives objects the addresses that their identities have.
    async fn drop_stray_namespaces(&self, objects: &mut [Map]) -> Result<(), Failure> {
        let mut scopes = HashMap::new();
        for object in objects {
            let kind = Kind::of(object)?;
            if !scopes.contains_key(&kind) {
                scopes.insert(kind.clone(), self.is_namespaced(&kind).await?);
            }
            if scopes[&kind] == Some(false) {
                object_at(object, &["metadata"]).map(|metadata| metadata.remove("namespace"));
            }
        }
        Ok(())
    }
}

/// The script of [`Side::Before`].
fn script(
    chart: &Rendered<'_>,
    members: &[Map],
    hooks: &[Map],
    records: &Records,
) -> Result<Script, Problem> {
    let names = |objects: &[Map]| {
        objects
            .iter()
            .map(|it| Ok(Address::of(it)?.to_string()))
            .collect::<Result<BTreeSet<_>, Problem>>()
    };
    let mut script = Script {
        side: Side::Before,
        chart: chart.chart.into(),
        namespace: chart.namespace.into(),
        release: chart.release.into(),
        revision: 0,
        action: Action::Keep,
        members: names(members)?,
        dropped: Vec::new(),
        inherited: BTreeSet::new(),
    };
    let (before, after) = (
        records.get(&script.name()),
        records.get(&Script { side: Side::After, ..script.clone() }.name()),
    );
    let hooked = names(hooks)?;

    let past = if let Some(before) = before {
        let Script { revision, action, dropped, inherited, .. } = Script::read(&before.inputs)?;
        let has_ended = after.is_some_and(|after| {
            hooks::is_due(after) == Ok(false)
                && Script::of(&after.inputs).is_some_and(|it| it.revision == revision)
        });
        let has_changed = hooks::digest(&before.inputs) != chart.digest;
        let earlier = hooks::all(&before.inputs)?.into_iter().filter(|it| !it.is_kept());
        let earlier = earlier.filter(|it| !hooked.contains(&it.address.to_string()));
        script.dropped = if has_ended && has_changed { Vec::new() } else { dropped };
        script.dropped.extend(earlier.map(|it| it.address.as_json()));
        script.inherited = inherited;
        Past::Hooked { revision, action, has_ended, has_changed }
    } else if records.values().any(|it| script.is_installed_by(it)) {
        Past::Unhooked { has_changed: !members.iter().all(|it| is_recorded(it, records)) }
    } else {
        Past::Absent
    };
    (script.revision, script.action) = hooks::next(past);

    let separate = hooked.difference(&script.members).filter_map(|name| records.get(name));
    let separate = separate.filter(|it| {
        text_at(&it.inputs, &["metadata", "annotations", "helm.sh/hook"]).is_some()
            && Tenure::of(it).is_ok_and(|tenure| tenure.origin != Origin::Adopted)
    });
    let uids = separate.filter_map(|it| text_at(&it.outputs, &["metadata", "uid"]));
    script.inherited.extend(uids.map(str::to_owned).collect::<Vec<_>>());
    Ok(script)
}

/// Whether the stack has this object, just as it is.
fn is_recorded(object: &Map, records: &Records) -> bool {
    let same = || {
        let recorded = records.get(&Address::of(object).ok()?.to_string())?;
        let inputs = inputs::normalise_object(object).ok()?.1;
        Some(
            exposed_json(&inputs) == exposed_json(&recorded.inputs)
                || migration::is_respelt(recorded, &inputs),
        )
    };
    same() == Some(true)
}
