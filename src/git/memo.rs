//! Answers of git that cannot change, kept for the next review of a server.

use std::collections::HashMap;
use std::sync::Mutex;

use super::lock;

/// Past this, all is forgotten.
const MOST_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Memo<Value>(Mutex<(HashMap<String, Value>, usize)>);

impl<Value: Clone> Memo<Value> {
    pub fn get(&self, key: &str) -> Option<Value> {
        lock(&self.0).0.get(key).cloned()
    }

    /// `bytes` is about the size of `value`.
    pub fn keep(&self, key: String, value: Value, bytes: usize) {
        let (values, used) = &mut *lock(&self.0);
        if *used > MOST_BYTES {
            (*values, *used) = Default::default();
        }
        *used += key.len() + bytes;
        values.insert(key, value);
    }
}
