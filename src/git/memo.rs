//! Answers of git that cannot change, kept for the next review of a server.

use std::collections::HashMap;
use std::sync::Mutex;

use super::lock;

/// Past `MEGABYTES`, it forgets all.
#[derive(Debug, Default)]
pub(super) struct Memo<Value, const MEGABYTES: usize>(Mutex<(HashMap<String, Value>, usize)>);

impl<Value: Clone, const MEGABYTES: usize> Memo<Value, MEGABYTES> {
    pub fn get(&self, key: &str) -> Option<Value> {
        lock(&self.0).0.get(key).cloned()
    }

    /// `bytes` is about the size of `value`.
    pub fn keep(&self, key: String, value: Value, bytes: usize) {
        let (values, used) = &mut *lock(&self.0);
        let bytes = key.len() + bytes;
        if bytes > MEGABYTES << 20 {
            return;
        }
        if *used + bytes > MEGABYTES << 20 {
            (*values, *used) = Default::default();
        }
        if values.insert(key, value).is_none() {
            *used += bytes;
        }
    }
}

/// Whether `name` is an object's full id. Any other name may come to mean another object.
pub(super) fn is_id(name: &str) -> bool {
    matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
