//! What a user can do with one repository. It wires the rooms below; those above act through it.
//!
//! Functions that are not `async` block, so a server calls them off its async threads.

mod ask;
mod checks;
mod publish;
mod pull_request;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::change::{Base, RepoPath, Scope, Text};
use crate::config::{Config, Env, Overrides};
use crate::evidence::{Evidence, Packet};
use crate::finding::{Events, Finding, Outcome, Place, Review};
use crate::git::Repo;
use crate::store::{Known, Run, Store};

/// Cloning is cheap.
#[derive(Clone)]
pub struct Workspace {
    repo: Repo,
    env: Env,
    /// The pull request whose review is the current one here, in place of the branch's.
    pull_request: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// `base` and `review.depth` come this way too.
    pub overrides: Overrides,
    pub scope: Scope,
    /// Files and folders to keep to; empty for all.
    pub paths: Vec<RepoPath>,
    /// Unsaved buffers.
    pub buffers: BTreeMap<RepoPath, Text>,
    /// What other language servers already show; the message is in `note`.
    pub diagnostics: Vec<Place>,
    pub intent: Option<String>,
    /// Ignore stored results.
    pub fresh: bool,
    /// The branch whose current review this becomes, if not the one that is checked out.
    pub branch: Option<String>,
    /// Switches for measuring what the evidence and the refuter earn.
    pub diff_only: bool,
    pub skip_refuter: bool,
}

impl Workspace {
    /// The repository that holds `folder`. Writes nothing.
    pub fn open(folder: &Path, env: &Env) -> Result<Self> {
        todo!()
    }

    /// The same repository, with the review of this pull request as its current review.
    pub fn for_pull_request(&self, number: u64) -> Self {
        todo!()
    }

    /// The same repository with a store that forgets and no forge, for measuring.
    pub fn isolated(&self) -> Result<Self> {
        todo!()
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    /// The store, opened at first use.
    pub fn store(&self) -> Result<Store> {
        todo!()
    }

    /// Names the current review in the store. A branch switch changes it.
    pub fn slot(&self) -> Result<String> {
        todo!()
    }

    /// Files that are written, or first created, when [`Workspace::current`] may have changed.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        todo!()
    }

    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        todo!()
    }

    /// Reviews, and stores the result as the current review. An error means that nothing could be
    /// done, as when another review is running. A review that is cancelled or fails on the way is
    /// returned and stored, incomplete.
    pub async fn review(
        &self,
        request: Request,
        events: Events,
        cancel: CancellationToken,
    ) -> Result<Review> {
        todo!()
    }

    /// What a review would send. Calls no model.
    pub async fn evidence(&self, request: Request) -> Result<(Evidence, Vec<Packet>)> {
        todo!()
    }

    /// The current review. Creates no store.
    pub fn current(&self) -> Result<Option<Review>> {
        todo!()
    }

    /// Writes the current review as Markdown, and gives the file.
    pub fn report_file(&self) -> Result<PathBuf> {
        todo!()
    }

    /// Whether any process is running a review of this branch.
    pub fn is_running(&self) -> Result<bool> {
        todo!()
    }

    /// Stops the running review, in whichever process. False if there is none.
    pub fn cancel(&self) -> Result<bool> {
        todo!()
    }

    /// Hides the findings until the next review.
    pub fn clear(&self) -> Result<()> {
        todo!()
    }

    /// Shows the findings past the budget too, and undoes [`Workspace::clear`].
    pub fn show_all(&self) -> Result<()> {
        todo!()
    }

    /// Here and below, `id` may be any unique beginning of one.
    pub fn dismiss(&self, id: &str, reason: &str) -> Result<Finding> {
        todo!()
    }

    pub fn restore(&self, id: &str) -> Result<Finding> {
        todo!()
    }

    /// Writes a finding's fix to the files on disk, and settles the finding.
    pub fn apply(&self, id: &str) -> Result<Finding> {
        todo!()
    }

    /// Records what became of a finding. `Applied` and `FixedByHand` settle it; `Ignored` opens a
    /// settled one again, as after an undo.
    pub fn record(&self, id: &str, outcome: Outcome) -> Result<()> {
        todo!()
    }

    /// The rules file, and the text to append to it so that findings like this one stay away.
    pub fn team_rule(&self, id: &str) -> Result<(RepoPath, String)> {
        todo!()
    }
}
