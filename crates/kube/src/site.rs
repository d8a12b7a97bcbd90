//! What tells one cluster from another, and what a record notes of its own.

use std::fmt;

use plumb_core::{Map, Value, provider::Object};

use crate::{
    migration::is_migrated,
    object::{at, notes::UID, text_at},
};

/// The key of the [`Notes`] in a record's private part.
const NOTES: &str = "cluster";

/// A cluster, as one user reaches it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// The kubeconfig's name for it.
    pub context: String,
    /// Its API server's address.
    pub server: String,
    /// The UID of its `kube-system` Namespace, if the user may read that.
    pub(crate) uid: Option<String>,
    /// The provider's `clusterIdentifier`, which may be secret.
    pub(crate) identifier: Option<Value>,
    /// Of its address and its certificate authority, by which the stack that owns it knows it.
    pub(crate) fingerprint: Option<String>,
}

impl Site {
    pub(crate) fn at(context: String, url: &http::Uri) -> Self {
        let authority = url.authority().map_or("", |it| it.as_str());
        let host = authority.rsplit('@').next().unwrap_or(authority);
        let (scheme, path) =
            (url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'));
        Self { context, server: format!("{scheme}://{host}{path}"), ..Self::default() }
    }

    /// Where a recorded object was last reached. `None` unless it is in a Kubernetes cluster.
    pub fn of(object: &Object) -> Option<Self> {
        let place = &object.identity.as_ref()?.place;
        let noted = Notes::of(object).map(|notes| notes.site);
        noted.or_else(|| {
            (object.private.contains_key(UID) || is_migrated(place)).then(|| Self::of_place(place))
        })
    }

    /// What a place alone tells: it is a cluster's UID, or else its address.
    pub fn of_place(place: &str) -> Self {
        match place.contains("://") {
            true => Self { server: place.trim_end_matches('/').into(), ..Self::default() },
            false if is_migrated(place) => Self::default(),
            false => Self { uid: Some(place.into()), ..Self::default() },
        }
    }

    /// Whether the UIDs show it to be the cluster of the `recorded` sites. `None` if they can't.
    pub(crate) fn is_by_uid(&self, recorded: &[Self]) -> Option<bool> {
        Some(self.uid.as_ref()? == recorded.iter().find_map(|it| it.uid.as_ref())?)
    }

    /// As [`Self::is_by_uid`], by what the user calls the cluster.
    pub(crate) fn is_by_identifier(&self, recorded: &[Self]) -> Option<bool> {
        let own = self.identifier.as_ref()?.exposed();
        let same = recorded.iter().filter_map(|it| Some(it.identifier.as_ref()?.exposed() == own));
        same.reduce(|a, b| a || b)
    }

    /// The last resort, where there is neither a UID nor a recorded object to go by.
    pub(crate) fn is_by_name(&self, recorded: &[Self]) -> bool {
        let same_server = || recorded.iter().any(|it| it.server == self.server);
        self.is_by_identifier(recorded).unwrap_or_else(same_server)
    }

    /// The place of a cluster that the stack has no objects in yet.
    pub(crate) fn new_place(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let first = self.uid.as_ref().unwrap_or(&self.server);
        // One address may lead to several clusters in turn.
        let mut places =
            [first.clone()].into_iter().chain((2..u32::MAX).map(|n| format!("{first}+{n}")));
        places.find(|place| !is_taken(place)).unwrap_or_default()
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.context.as_str(), self.server.as_str()) {
            ("", "") if self.uid.is_none() => f.write_str("that Pulumi deployed to"),
            ("", "") => write!(f, "with the id {}", self.uid.as_deref().unwrap_or_default()),
            ("", server) => write!(f, "at {server}"),
            (context, server) => write!(f, "`{context}` at {server}"),
        }
    }
}

/// What a record keeps of how its object was reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    pub(crate) site: Site,
    /// For an object in the namespace that the provider took from its context.
    pub(crate) reliance: Option<Reliance>,
}

/// A default namespace that came from a kubeconfig, and so may differ on another machine.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reliance {
    pub(crate) namespace: String,
    /// The provider's `context` setting.
    pub(crate) context: Option<String>,
}

impl Notes {
    pub(crate) fn of(object: &Object) -> Option<Self> {
        let notes = at(&object.private, &[NOTES])?.as_object()?;
        let text = |key| text_at(notes, &[key]).map(str::to_owned);
        let site = Site {
            context: text("context").unwrap_or_default(),
            server: text("server")?,
            uid: text("uid"),
            identifier: notes.get("identifier").cloned(),
            fingerprint: text("fingerprint"),
        };
        let reliance = text("namespace")
            .map(|namespace| Reliance { namespace, context: text("chosenContext") });
        Some(Self { site, reliance })
    }

    pub(crate) fn write(self, private: &mut Map) {
        let Self { site: Site { context, server, uid, identifier, fingerprint }, reliance } = self;
        let (namespace, chosen) = reliance.map(|it| (it.namespace, it.context)).unzip();
        let texts = [
            ("context", Some(context)),
            ("server", Some(server)),
            ("uid", uid),
            ("fingerprint", fingerprint),
            ("namespace", namespace),
            ("chosenContext", chosen.flatten()),
        ];
        let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Value::String(text?))));
        let notes = texts.chain(identifier.map(|it| ("identifier", it)));
        private.insert(NOTES.into(), Value::Object(notes.map(|(k, v)| (k.into(), v)).collect()));
    }

    /// Whether the two differ at most in what each teammate's kubeconfig has its own way.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        (&self.site.uid, &self.site.identifier, &self.reliance)
            == (&other.site.uid, &other.site.identifier, &other.reliance)
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::provider::Identity;

    use super::*;

    /// From `uid identifier server`, with `-` for what is not known.
    fn site(text: &str) -> Site {
        let mut parts = text.split(' ').map(|it| (it != "-").then(|| it.to_owned()));
        let mut next = || parts.next().flatten();
        let (uid, identifier) = (next(), next().map(Value::String));
        Site { uid, identifier, server: next().unwrap_or_default(), ..Site::default() }
    }

    fn object(place: &str, private: Map) -> Object {
        let identity = Some(Identity { place: place.into(), name: "a".into() });
        let (id, inputs, outputs) = Default::default();
        Object { id, identity, inputs, outputs, private }
    }

    #[test]
    fn uids_decide_before_identifiers_and_those_before_addresses() {
        for (reached, recorded, same) in [
            ("1 a x", &["1 b y"][..], true),
            ("1 a x", &["- a x", "2 a x"], false),
            ("- a x", &["1 a y"], true),
            ("1 a x", &["- b x"], false),
            ("- a x", &["1 - y", "1 - x"], true),
            ("- - x", &["1 a y"], false),
        ] {
            let (it, recorded) =
                (site(reached), Vec::from_iter(recorded.iter().map(|it| site(it))));
            let verdict = it.is_by_uid(&recorded).unwrap_or_else(|| it.is_by_name(&recorded));
            assert_eq!(verdict, same, "{reached} and {recorded:?}");
        }
    }

    #[test]
    fn a_second_cluster_at_one_address_gets_a_place_of_its_own() {
        assert_eq!(site("1 - x").new_place(|place| place == "x"), "1");
        assert_eq!(site("- - x").new_place(|place| place == "x"), "x+2");
    }

    #[test]
    fn notes_come_back_from_a_record_and_hold_no_password() {
        let url = "https://me:hunter2@127.0.0.1:1/k8s/".parse().unwrap();
        let identifier = Some(Value::from("prod").into_secret());
        let site = Site { identifier, fingerprint: Some("f".into()), ..Site::at("c".into(), &url) };
        assert_eq!(site.to_string(), "`c` at https://127.0.0.1:1/k8s");
        let reliance = Some(Reliance { namespace: "shop".into(), context: Some("c".into()) });
        let (notes, mut private) = (Notes { site, reliance }, Map::new());
        notes.clone().write(&mut private);
        assert_eq!(Notes::of(&object("p", private)), Some(notes));
    }

    #[test]
    fn a_record_without_notes_is_known_by_its_place() {
        let of = |place| Site::of(&object(place, Map::from([("uid".into(), "u".into())]))).unwrap();
        assert_eq!(of("1").uid.as_deref(), Some("1"));
        assert_eq!((of("https://x/").uid, &*of("https://x/").server), (None, "https://x"));
        assert_eq!(Site::of(&object("1", Map::new())), None);
    }
}
