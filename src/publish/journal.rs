//! The write that was under way when a publish was cut off.
//!
//! Markers show all that has landed. They cannot show a request that the forge is still working on,
//! so the next run gives that one a moment to appear before it decides what is missing.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Discussion;
use crate::process::blocking;
use crate::store::Store;

/// How long after it was last heard of a write may still land.
const SETTLING: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Journal {
    store: Store,
    key: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    at: SystemTime,
    head: String,
    /// The findings whose comments were sent; none means the summary.
    ids: Vec<String>,
}

impl Journal {
    /// `pull` names the pull request among all forges.
    pub fn new(store: Store, pull: &str) -> Self {
        Self { store, key: format!("journal:{pull}") }
    }

    /// Notes that comments for `ids`, or with none the summary, may land from now on.
    pub async fn expect(&self, head: &str, ids: Vec<String>) -> Result<()> {
        let (journal, entry) =
            (self.clone(), Entry { at: SystemTime::now(), head: head.into(), ids });
        blocking(move || journal.store.set_note(&journal.key, &entry)).await
    }

    pub async fn close(&self) -> Result<()> {
        let journal = self.clone();
        blocking(move || journal.store.take_note::<Entry>(&journal.key).map(drop)).await
    }

    /// How long to wait for a write that `discussion` does not show yet.
    pub async fn patience(&self, discussion: &Discussion) -> Result<Option<Duration>> {
        let journal = self.clone();
        let entry: Option<Entry> = blocking(move || journal.store.note(&journal.key)).await?;
        let missing = entry.filter(|entry| match &entry.ids[..] {
            [] => discussion.summary.is_none(),
            ids => !ids.iter().all(|id| discussion.has_comment(id, &entry.head)),
        });
        Ok(missing.and_then(|entry| SETTLING.checked_sub(entry.at.elapsed().ok()?)))
    }
}
