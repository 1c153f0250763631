//! Cached results, which alone give way to the size bound.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, now};

const MAX_BYTES: i64 = 100_000_000;
/// A use is recorded only when the last one is this old, so that most reads write nothing.
const USE_SECONDS: i64 = 3600;

impl Store {
    /// The cached results among `keys`.
    pub fn results<Value: DeserializeOwned>(
        &self,
        keys: &[String],
    ) -> Result<HashMap<String, Value>> {
        self.results_at(keys, now().as_secs() as i64)
    }

    /// Caches all of these or none. The least recently used are evicted past the size bound.
    pub fn put_results<Value: Serialize>(&self, results: &[(String, Value)]) -> Result<()> {
        self.put_results_at(results, now().as_secs() as i64, MAX_BYTES)
    }

    pub(super) fn results_at<Value: DeserializeOwned>(
        &self,
        keys: &[String],
        time: i64,
    ) -> Result<HashMap<String, Value>> {
        let (mut found, mut aged) = (HashMap::new(), Vec::new());
        self.database.read(|sql| {
            let mut query = sql.prepare("SELECT used_at, value FROM results WHERE key = ?")?;
            for key in keys {
                let row =
                    query.query_row([key], |row| <(i64, String)>::try_from(row)).optional()?;
                if let Some((used_at, json)) = row
                    && let Ok(value) = serde_json::from_str(&json)
                {
                    found.insert(key.clone(), value);
                    aged.extend((time - used_at > USE_SECONDS).then_some(key));
                }
            }
            Ok(())
        })?;
        if !aged.is_empty() {
            // A full disk is no reason to withhold what was found.
            let touch = |sql: &Connection| {
                let mut update = sql.prepare("UPDATE results SET used_at = ? WHERE key = ?")?;
                Ok(aged.iter().try_for_each(|key| update.execute(params![time, key]).map(drop))?)
            };
            self.database.write(touch).ok();
        }
        Ok(found)
    }

    pub(super) fn put_results_at<Value: Serialize>(
        &self,
        results: &[(String, Value)],
        time: i64,
        max_bytes: i64,
    ) -> Result<()> {
        self.database.write(|sql| {
            let mut insert = sql.prepare("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)")?;
            for (key, value) in results {
                let json = serde_json::to_string(value)?;
                // A key is kept twice, and each row costs some bookkeeping.
                let size = (json.len() + 2 * key.len() + 40) as i64;
                insert.execute(params![key, time, size, json])?;
            }
            evict(sql, max_bytes)
        })
    }
}

fn evict(sql: &Connection, max_bytes: i64) -> Result<()> {
    let number = |query| sql.query_row(query, [], |row| row.get::<_, i64>(0));
    // The file's own size is known at once, and is mostly far below the bound.
    let pages = number("PRAGMA page_count")? - number("PRAGMA freelist_count")?;
    if pages * number("PRAGMA page_size")? <= max_bytes
        || number("SELECT coalesce(sum(size), 0) FROM results")? <= max_bytes
    {
        return Ok(());
    }
    let oldest = "DELETE FROM results WHERE rowid IN (
        SELECT id FROM (
            SELECT rowid AS id, sum(size) OVER (ORDER BY used_at DESC, rowid DESC) AS total
            FROM results
        ) WHERE total > ?
    )";
    // Going well below the bound spares the next writes this work.
    sql.execute(oldest, [max_bytes / 4 * 3])?;
    Ok(())
}
