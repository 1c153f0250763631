//! Units, symbols and parse checks, with one table row for each language.
//!
//! Every call blocks. No tree-sitter type leaves this module, and no tree outlives its parse.

mod build;
mod language;
mod nodes;
mod outline;
mod rules;
mod symbols;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::change::{RepoPath, Text};

pub use language::{Language, Modules};
pub use outline::{Call, Item, ItemKind, Outline, Parameter, ParameterKind, Reference};
pub use symbols::{COMMON_JS_EXPORTS, Expr, ExprId, Origin, Symbol, SymbolId, Symbols};

/// The size of the texts whose outlines one generation of the cache holds. An outline takes about
/// ten times the memory of its text.
const GENERATION_BYTES: usize = 2 << 20;

/// The outline of a text, kept by content. `None` for a file with no grammar, or one whose parse
/// passes the time limit.
pub fn outline(path: &RepoPath, text: &Text) -> Option<Arc<Outline>> {
    let language = Language::of(path, text)?;
    let mut hasher = DefaultHasher::new();
    text.as_str().hash(&mut hasher);
    let slot = cache().slot((language, text.as_str().len(), hasher.finish()));
    slot.get_or_init(|| build::outline(language, text.as_str()).map(Arc::new)).clone()
}

/// Whether `new` has syntax errors that `old` did not. False for a file with no grammar.
pub fn breaks_parse(path: &RepoPath, old: &Text, new: &Text) -> bool {
    outline(path, old).zip(outline(path, new)).is_some_and(|(old, new)| new.errors > old.errors)
}

/// A text's language, length and hash.
type Key = (Language, usize, u64);
/// Threads that want the same text wait for one parse.
type Slot = Arc<OnceLock<Option<Arc<Outline>>>>;

/// Two generations: what is not used while the newer one fills up is dropped.
#[derive(Default)]
struct Cache {
    newer: HashMap<Key, Slot>,
    older: HashMap<Key, Slot>,
    newer_bytes: usize,
}

impl Cache {
    fn slot(&mut self, key: Key) -> Slot {
        if let Some(slot) = self.newer.get(&key) {
            return slot.clone();
        }
        let slot = self.older.remove(&key).unwrap_or_default();
        if self.newer_bytes > GENERATION_BYTES {
            self.older = std::mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
        self.newer_bytes += key.1 + size_of::<Outline>();
        self.newer.insert(key, slot.clone());
        slot
    }
}

fn cache() -> MutexGuard<'static, Cache> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}
