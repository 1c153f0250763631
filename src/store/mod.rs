//! Results, feedback and the publish journal, in SQLite under the git common directory.
//!
//! Calls block, briefly. Several processes may use one store at once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::finding::{Finding, Outcome, Review};

/// Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Store {}

/// A finding that some review has raised, on any branch. Never evicted.
#[derive(Clone, Debug)]
pub struct Known {
    /// As it was last seen.
    pub finding: Finding,
    /// The slot of the review that last raised it.
    pub slot: String,
    /// Seconds since the epoch.
    pub first_seen: i64,
    /// Whether it ever had a place in the budget.
    pub was_shown: bool,
    pub outcome: Outcome,
}

/// One finished review, for statistics.
#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Run {
    pub started_at: i64,
    pub millis: u64,
    pub calls: u64,
    pub tokens: u64,
    pub cost: Option<f64>,
    /// Candidates that a refuter judged in this run, and those that it removed.
    pub judged: u32,
    pub refuted: u32,
}

/// The right to run a review of one slot. Dropping it, or dying, gives it up.
#[derive(Debug)]
pub struct Lease {}

impl Lease {
    /// Whether any process has asked for this review to stop.
    pub fn is_cancelled(&self) -> bool {
        todo!()
    }
}

impl Store {
    /// Opens or creates the store in `folder`. What the user should know comes with it, such as a
    /// damaged file that was set aside.
    pub fn open(folder: &Path) -> Result<(Self, Vec<String>)> {
        todo!()
    }

    /// A store that forgets, for when the folder cannot be written, and for measuring.
    pub fn in_memory() -> Result<Self> {
        todo!()
    }

    /// A file that is written after each change to a review or a note, for editors to watch.
    pub fn stamp_file(folder: &Path) -> PathBuf {
        todo!()
    }

    /// The cached results among `keys`.
    pub fn results<Value: DeserializeOwned>(
        &self,
        keys: &[String],
    ) -> Result<HashMap<String, Value>> {
        todo!()
    }

    /// Caches all of these or none. The least recently used are evicted past the size bound.
    pub fn put_results<Value: Serialize>(&self, results: &[(String, Value)]) -> Result<()> {
        todo!()
    }

    /// The current review of a slot, which names a worktree and branch, or a pull request.
    pub fn review(&self, slot: &str) -> Result<Option<Review>> {
        todo!()
    }

    /// Changes a slot's review and the known findings in one transaction, so that no other process
    /// comes between. `change` gets the review and every known finding by id; what it changes is
    /// written, unless it fails.
    pub fn update<Output>(
        &self,
        slot: &str,
        change: impl FnOnce(
            &mut Option<Review>,
            &mut std::collections::BTreeMap<String, Known>,
        ) -> Result<Output>,
    ) -> Result<Output> {
        todo!()
    }

    /// Oldest first.
    pub fn known(&self) -> Result<Vec<Known>> {
        todo!()
    }

    pub fn add_run(&self, run: &Run) -> Result<()> {
        todo!()
    }

    pub fn runs(&self) -> Result<Vec<Run>> {
        todo!()
    }

    /// A small lasting value, such as a pull request's target, a journal or a plan awaiting consent.
    pub fn note<Value: DeserializeOwned>(&self, key: &str) -> Result<Option<Value>> {
        todo!()
    }

    pub fn set_note<Value: Serialize>(&self, key: &str, value: &Value) -> Result<()> {
        todo!()
    }

    /// Reads and removes a note in one step, so that only one process gets it.
    pub fn take_note<Value: DeserializeOwned>(&self, key: &str) -> Result<Option<Value>> {
        todo!()
    }

    /// `None` while another review, in this process or another, holds the lease of that name.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>> {
        todo!()
    }

    pub fn is_leased(&self, name: &str) -> Result<bool> {
        todo!()
    }

    /// Asks the holder of the lease to stop. False if there is none.
    pub fn cancel(&self, name: &str) -> Result<bool> {
        todo!()
    }
}
