//! Paid results, stored by the content that they depend on.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::change::{Anchor, LineRange, RepoPath, Tree};
use crate::evidence::{Item, ItemKind};
use crate::store::Store;

/// A result, with the code that it rests on beyond what its key covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry<Value> {
    pub value: Value,
    pub rests_on: Vec<(RepoPath, Anchor)>,
}

/// A store that fails costs money, not the review: its first error is kept for a notice.
pub struct Cache {
    store: Store,
    tree: Arc<dyn Tree>,
    /// Whether to write alone, and read nothing.
    fresh: bool,
    trouble: OnceLock<String>,
}

impl Cache {
    pub fn new(store: Store, tree: Arc<dyn Tree>, fresh: bool) -> Self {
        Self { store, tree, fresh, trouble: OnceLock::new() }
    }

    /// The results among `keys` that still hold.
    pub fn get<Value: DeserializeOwned>(&self, keys: &[String]) -> HashMap<String, Value> {
        let entries = if self.fresh { Ok(HashMap::new()) } else { self.store.results(keys) };
        let still_holds = |entry: &Entry<Value>| {
            entry.rests_on.iter().all(|(path, anchor)| {
                self.tree.read(path).is_some_and(|text| anchor.place(&text).intact().is_some())
            })
        };
        let entries = self.attempt(entries).unwrap_or_default().into_iter();
        entries
            .filter(|(_, entry)| still_holds(entry))
            .map(|(key, entry)| (key, entry.value))
            .collect()
    }

    pub fn put<Value: Serialize>(
        &self,
        results: &[(String, Value)],
        read: &[(RepoPath, LineRange)],
    ) {
        let anchor = |(path, range): &(RepoPath, LineRange)| {
            Some((path.clone(), Anchor::new(&self.tree.read(path)?, *range)))
        };
        let rests_on: Vec<_> = read.iter().filter_map(anchor).collect();
        let entries = results
            .iter()
            .map(|(key, value)| (key.clone(), Entry { value, rests_on: rests_on.clone() }));
        self.attempt(self.store.put_results(&entries.collect::<Vec<_>>()));
    }

    pub fn attempt<Value>(&self, result: anyhow::Result<Value>) -> Option<Value> {
        let note =
            |error| format!("Some results were not stored, and will be asked for again: {error:#}");
        result.map_err(|error| self.trouble.set(note(error))).ok()
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.get().cloned()
    }
}

/// The lines of today's code that these items show, apart from the units.
pub fn code_in(items: &[Item]) -> Vec<(RepoPath, LineRange)> {
    let code =
        items.iter().filter(|item| matches!(item.kind, ItemKind::Definition | ItemKind::Caller));
    code.filter_map(|item| item.path.clone().zip(item.range)).collect()
}
