//! Tells waiters when to look again, with one watch per collection however many wait.
//!
//! A watch carries metadata alone, and the waiter then reads its object. So no verdict rests on a
//! stale cache, and a watch that is broken or forbidden merely turns into polling.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{Api, Collection, Ration, lock};

/// How often a watch that fails is tried again, and its waiters woken.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A waiter looks again after this long, or more, in case its watch has died unnoticed.
const RECHECK: Duration = Duration::from_secs(5);
/// How many waiters may read at once.
const READERS: usize = 16;

/// What a waiter wants to hear of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// The object with this name.
    Name(String),
    /// Any object that has this label, written `key=value`.
    Label(String),
}

pub(crate) struct Watches {
    api: Api,
    running: Mutex<HashMap<Collection, Weak<Watch>>>,
    readers: Semaphore,
    rechecks: Ration,
}

/// Ends with its last subscription.
struct Watch {
    topics: Arc<Topics>,
    _task: AbortOnDropHandle<()>,
}

type Topics = Mutex<HashMap<Topic, watch::Sender<()>>>;

pub(crate) struct Subscription {
    changes: watch::Receiver<()>,
    _watch: Arc<Watch>,
}

impl Subscription {
    /// Returns once something may have changed since the last call, or since subscribing.
    pub(crate) async fn changed(&mut self) {
        // The sender lives as long as the watch that this holds.
        let _ = self.changes.changed().await;
    }
}

impl Watches {
    pub(super) fn new(api: Api) -> Self {
        let (running, rechecks) = Default::default();
        Self { api, running, readers: Semaphore::new(READERS), rechecks }
    }

    /// Subscribe first and read afterwards, and no change is missed.
    pub(crate) fn subscribe(&self, collection: &Collection, topic: Topic) -> Subscription {
        let mut running = lock(&self.running);
        let watch = running.get(collection).and_then(Weak::upgrade).unwrap_or_else(|| {
            let topics = Arc::<Topics>::default();
            let task = tokio::spawn(relay(self.api.clone(), collection.clone(), topics.clone()));
            let watch = Arc::new(Watch { topics, _task: AbortOnDropHandle::new(task) });
            running.insert(collection.clone(), Arc::downgrade(&watch));
            watch
        });
        let changes = lock(&watch.topics).entry(topic).or_default().subscribe();
        Subscription { changes, _watch: watch }
    }

    /// Returns when a waiter that has heard of no change should look all the same.
    pub(crate) async fn recheck(&self) {
        tokio::time::sleep(RECHECK).await;
        self.rechecks.turn().await;
    }

    /// Hold this while reading, so that a burst of changes doesn't become one of connections.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.readers.acquire().await.ok()
    }
}

async fn relay(api: Api, collection: Collection, topics: Arc<Topics>) {
    let wake_all = || lock(&topics).values().for_each(|topic| topic.send_replace(()));
    loop {
        // The objects that are there are not listed: most may be other people's.
        if let Ok(extent) = api.measure(&collection).await
            && let Some(mut changes) = api.watch(&collection, &extent.version).await
        {
            // Anything may have happened before the watch began, or while it was down.
            wake_all();
            while let Some(changed) = changes.next().await {
                let labels = changed.labels.iter().flatten();
                let labels = labels.map(|(key, value)| Topic::Label(format!("{key}={value}")));
                let topics = lock(&topics);
                let concerned = labels.chain([Topic::Name(changed.name)]);
                concerned.filter_map(|it| topics.get(&it)).for_each(|it| it.send_replace(()));
            }
        }
        wake_all();
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
