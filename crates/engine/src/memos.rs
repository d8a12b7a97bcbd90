//! The memos of a run: those that are stored, and those that it keeps.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use plumb_core::{
    Secret, lock,
    provider::{Memo, Memos},
};
use plumb_state::{Entry, Journal};

pub(crate) type Texts = BTreeMap<String, Secret<Arc<str>>>;

pub(crate) struct MemoBook {
    pages: Mutex<Pages>,
    /// `None` in a run that stores none.
    journal: Option<Arc<dyn Journal>>,
}

struct Pages {
    stored: Texts,
    /// What this run has kept, and the preview before it.
    settled: Texts,
    kept: BTreeSet<String>,
}

impl MemoBook {
    pub(crate) fn new(stored: Texts, previewed: Texts, journal: Option<Arc<dyn Journal>>) -> Self {
        let pages = Pages { stored, settled: previewed, kept: BTreeSet::new() };
        Self { pages: Mutex::new(pages), journal }
    }

    /// What a preview passes on to its update.
    pub(crate) fn settled(&self) -> Texts {
        lock(&self.pages).settled.clone()
    }

    /// The entries that forget what this run has not kept or, with `all`, everything.
    pub(crate) fn obsolete(&self, all: bool) -> Vec<Entry> {
        let Pages { stored, kept, .. } = &*lock(&self.pages);
        let keys = stored.keys().filter(|key| all || !kept.contains(*key));
        keys.map(|key| Entry::Memo(key.clone(), None)).collect()
    }
}

impl Memos for MemoBook {
    fn starting_with(&self, prefix: &str) -> Vec<Memo> {
        let Pages { stored, settled, .. } = &*lock(&self.pages);
        let all = stored.iter().chain(settled).filter(|(key, _)| key.starts_with(prefix));
        let memo = |(key, text): (&String, &Secret<Arc<str>>)| Memo {
            key: key.clone(),
            text: text.clone(),
            settled: settled.contains_key(key),
        };
        all.collect::<BTreeMap<_, _>>().into_iter().map(memo).collect()
    }

    fn keep(&self, key: &str, text: Secret<Arc<str>>) {
        let mut pages = lock(&self.pages);
        if let Some(journal) =
            self.journal.as_ref().filter(|_| pages.stored.get(key) != Some(&text))
        {
            journal.append(Entry::Memo(key.into(), Some(text.clone())));
            pages.stored.insert(key.into(), text.clone());
        }
        pages.settled.insert(key.into(), text);
        pages.kept.insert(key.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(pairs: &[(&str, &str)]) -> Texts {
        pairs.iter().map(|(key, text)| (key.to_string(), Secret::new((*text).into()))).collect()
    }

    #[test]
    fn a_preview_s_memos_come_first_and_only_those_kept_again_last() {
        let stored = texts(&[("a 1", "old"), ("a 2", "old"), ("b", "old")]);
        let book = MemoBook::new(stored, texts(&[("a 2", "new")]), None);
        let found = book.starting_with("a ");
        let found: Vec<_> = found.iter().map(|it| (&**it.text.expose(), it.settled)).collect();
        assert_eq!(found, [("old", false), ("new", true)]);

        book.keep("b", Secret::new("old".into()));
        assert_eq!(book.obsolete(false), ["a 1", "a 2"].map(|key| Entry::Memo(key.into(), None)));
        assert_eq!(book.obsolete(true).len(), 3);
    }
}
