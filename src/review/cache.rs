//! Paid results, stored by the content that they depend on.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::change::{Anchor, RepoPath, Tree};
use crate::evidence::explore::{Explorer, ToolUse};
use crate::evidence::{Item, ItemKind, Sources};
use crate::store::Store;

/// What a result rests on, beyond what its key covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    code: Vec<(RepoPath, Anchor)>,
    pub tool_uses: Vec<ToolUse>,
}

impl Basis {
    /// The definitions and callers among these items.
    pub fn of(items: &[Item], tree: &dyn Tree) -> Self {
        let is_code = |item: &&Item| matches!(item.kind, ItemKind::Definition | ItemKind::Caller);
        let anchor = |item: &Item| {
            let path = item.path.clone()?;
            let anchor = Anchor::new(&tree.read(&path)?, item.range?);
            Some((path, anchor))
        };
        Self { code: items.iter().filter(is_code).filter_map(anchor).collect(), ..Self::default() }
    }

    /// `confirmed` remembers the calls that were made again, since a packet's units share them.
    fn still_holds(
        &self,
        tree: &dyn Tree,
        explorer: &Explorer,
        confirmed: &mut Vec<ToolUse>,
    ) -> bool {
        let is_intact = |(path, anchor): &(RepoPath, Anchor)| {
            tree.read(path).is_some_and(|text| anchor.place(&text).intact().is_some())
        };
        let new: Vec<_> =
            self.tool_uses.iter().filter(|used| !confirmed.contains(used)).cloned().collect();
        let holds = self.code.iter().all(is_intact) && explorer.confirms(&new);
        confirmed.extend(new.into_iter().filter(|_| holds));
        holds
    }
}

#[derive(Serialize, Deserialize)]
struct Entry<Value> {
    value: Value,
    basis: Basis,
}

/// A store that fails costs money, not the review: its first error is kept for a notice.
pub struct Cache<'a> {
    store: &'a Store,
    sources: &'a Sources,
    /// Whether to write alone, and read nothing.
    fresh: bool,
    trouble: OnceLock<String>,
}

impl<'a> Cache<'a> {
    pub fn new(store: &'a Store, sources: &'a Sources, fresh: bool) -> Self {
        Self { store, sources, fresh, trouble: OnceLock::new() }
    }

    /// The results among `keys` that still hold.
    pub fn get<Value: DeserializeOwned>(&self, keys: &[String]) -> HashMap<String, Value> {
        if self.fresh || keys.is_empty() {
            return HashMap::new();
        }
        let (explorer, mut confirmed) = (Explorer::new(self.sources.clone()), Vec::new());
        let entries = self.attempt(self.store.results::<Entry<Value>>(keys)).unwrap_or_default();
        (entries.into_iter())
            .filter(|(_, entry)| {
                entry.basis.still_holds(&*self.sources.tree, &explorer, &mut confirmed)
            })
            .map(|(key, entry)| (key, entry.value))
            .collect()
    }

    pub fn put<Value: Serialize>(
        &self,
        results: impl IntoIterator<Item = (String, Value)>,
        basis: &Basis,
    ) {
        let entry = |(key, value)| (key, Entry { value, basis: basis.clone() });
        self.attempt(self.store.put_results(&results.into_iter().map(entry).collect::<Vec<_>>()));
    }

    /// The result under `key`, which `make` gives if none is stored.
    pub fn get_or<Value: Serialize + DeserializeOwned>(
        &self,
        key: String,
        make: impl FnOnce() -> Value,
    ) -> Value {
        self.get(std::slice::from_ref(&key)).remove(&key).unwrap_or_else(|| {
            let value = make();
            self.put([(key, &value)], &Basis::default());
            value
        })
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
