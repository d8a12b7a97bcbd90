//! Keeps an input that was looked up, such as the newest image, for as long as its basis lasts.
//!
//! The value is the child's record. A memo says which basis each value was looked up for, so a run
//! that fails or leaves the child out changes nothing about what the next one does.

use std::collections::BTreeMap;

use plumb_core::{Problem, Secret};

use super::{Child, Site, Val};

/// The basis of a value that the program gave, or that is known to be outdated.
const NONE: &str = "";

pub(crate) struct Pin<'a> {
    site: &'a Site<'a>,
    key: String,
    basis: Val,
    held: Val,
    /// What the memo says that `held` was looked up for.
    noted: Option<String>,
    /// Whether it is looked up again although its basis lasts.
    renews: bool,
}

fn written(val: &Val) -> Option<String> {
    val.value.to_exposed_json().filter(|json| !json.is_null()).map(|json| json.to_string())
}

impl<'a> Child<'a> {
    /// The input at `path`, which follows from `basis`.
    pub(crate) fn pin(&self, path: &str, basis: Val) -> Pin<'a> {
        self.pin_of(path, self.recorded(path), basis)
    }

    /// As [`Self::pin`], for a value that is `held` in some other way.
    pub(crate) fn pin_of(&self, what: &str, held: Val, basis: Val) -> Pin<'a> {
        let cx = self.site.shop.context();
        let key = format!("lookup {} {} {what}", cx.urn(), self.name);
        let memo = cx.memos().get(&key).and_then(|it| serde_json::from_str(it.text.expose()).ok());
        let mut notes: BTreeMap<String, String> = memo.unwrap_or_default();
        let noted = written(&held).and_then(|held| notes.remove(&held));
        Pin { site: self.site, key, basis, held, noted, renews: false }
    }
}

impl Pin<'_> {
    /// The recorded value if nothing says what it was for, as after a migration. It is kept unless
    /// the caller finds it [`Self::outdated`].
    pub(crate) fn unexplained(&self) -> Option<&Val> {
        (self.held.is_set() && self.noted.is_none()).then_some(&self.held)
    }

    /// For a release, which `--upgrade` moves to the newest. A network must never move for that.
    pub(crate) fn upgradable(self) -> Self {
        Self { renews: self.site.upgrade, ..self }
    }

    pub(crate) fn outdated(self, outdated: bool) -> Self {
        Self { noted: self.noted.or(outdated.then(|| NONE.into())), ..self }
    }

    /// What is `given`, or else what is held, or else what `lookup` finds.
    pub(crate) async fn settle(
        self,
        given: &Val,
        lookup: impl Future<Output = Result<Val, Problem>>,
    ) -> Result<Val, Problem> {
        let basis = written(&self.basis);
        let noted = self.noted.or(basis.clone());
        let (value, basis) = if given.is_set() {
            (given.clone(), Some(NONE.to_owned()))
        } else if self.held.is_set() && basis.is_some() && noted == basis && !self.renews {
            (self.basis.result(self.held.value.exposed().clone()), basis)
        } else {
            let found = lookup.await?;
            (Val { from: self.basis.from.clone(), ..self.basis.result(found.value) }, basis)
        };
        let notes = [written(&self.held).zip(noted), written(&value).zip(basis)];
        let notes: serde_json::Value = notes.into_iter().flatten().collect();
        self.site.shop.context().memos().keep(&self.key, Secret::new(notes.to_string().into()));
        Ok(value)
    }
}
