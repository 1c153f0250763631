//! The store's format, and the steps from each earlier one.

use anyhow::{Result, bail};
use rusqlite::{Connection, TransactionBehavior};

/// The step at index N turns format N into format N + 1. A released step never changes.
pub(super) const STEPS: &[&str] = &["
    CREATE TABLE results (
        key TEXT PRIMARY KEY, used_at INTEGER NOT NULL, size INTEGER NOT NULL, value TEXT NOT NULL
    );
    CREATE INDEX results_by_use ON results (used_at, size);
    CREATE TABLE reviews (slot TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE known (id TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
"];

/// The tables whose rows cannot be had again by reviewing.
pub(super) const LASTING_TABLES: [&str; 3] = ["known", "runs", "notes"];

/// The store's format, unless it is newer than `steps` lead to.
pub(super) fn format(sql: &Connection, steps: &[&str]) -> Result<usize> {
    let found: i64 = sql.pragma_query_value(None, "user_version", |row| row.get(0))?;
    match usize::try_from(found) {
        Ok(found) if found <= steps.len() => Ok(found),
        _ => bail!(
            "The store{} has format {found}, and this prelook reads formats up to {}: a newer \
             release wrote it. It is untouched. Upgrade prelook to use it.",
            sql.path().map(|path| format!(" {path}")).unwrap_or_default(),
            steps.len()
        ),
    }
}

/// Takes all the steps that are due, or none.
pub(super) fn migrate(sql: &mut Connection, steps: &[&str]) -> Result<()> {
    if format(sql, steps)? == steps.len() {
        return Ok(());
    }
    let transaction = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for step in &steps[format(&transaction, steps)?..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", steps.len() as i64)?;
    Ok(transaction.commit()?)
}
