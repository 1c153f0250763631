//! The repository: its target, snapshots, history and scratch checkouts.
//!
//! Every call blocks. None takes a lock, touches the user's files, index or branches, or prompts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::change::{Base, Hunk, LineRange, RepoPath, Scope, Snapshot, Text, Tree};
use crate::config::Env;

#[derive(Clone, Debug)]
pub struct Repo {}

/// The branch that a change is compared with.
#[derive(Clone, Debug)]
pub struct Target {
    pub base: Base,
    /// The target's newest commit, from which settings and rules are read.
    pub tip: Option<String>,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SnapshotOptions {
    pub scope: Scope,
    /// Files and folders to keep to; empty for all.
    pub paths: Vec<RepoPath>,
    /// Unsaved buffers, which count under [`Scope::WorkTree`].
    pub buffers: BTreeMap<RepoPath, Text>,
    pub max_file_bytes: u64,
    /// Past this many readable files, the rest are skipped unread, at a limit.
    pub max_files: usize,
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// After `insteadOf`.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub body: String,
}

impl Repo {
    pub fn discover(folder: &Path, env: &Env) -> Result<Self> {
        todo!()
    }

    /// Canonical.
    pub fn root(&self) -> &Path {
        todo!()
    }

    /// This worktree's own git folder, which holds `HEAD`.
    pub fn git_folder(&self) -> &Path {
        todo!()
    }

    pub fn common_folder(&self) -> &Path {
        todo!()
    }

    /// `None` when detached. During a rebase, the branch being rebased.
    pub fn branch(&self) -> Result<Option<String>> {
        todo!()
    }

    pub fn remotes(&self) -> Result<Vec<Remote>> {
        todo!()
    }

    /// The target of the change that ends at `scope`: `named` if given, else the nearest default
    /// branch.
    pub fn target(&self, named: Option<&str>, scope: &Scope) -> Result<Target> {
        todo!()
    }

    /// The change, and the whole repository as it stands at the change's end.
    pub fn snapshot(
        &self,
        base: &Base,
        options: &SnapshotOptions,
    ) -> Result<(Snapshot, Arc<dyn Tree>)> {
        todo!()
    }

    /// The files of a commit.
    pub fn tree_at(&self, commit: &str, max_file_bytes: u64) -> Arc<dyn Tree> {
        todo!()
    }

    /// One file of a commit, as bytes.
    pub fn blob(&self, commit: &str, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        todo!()
    }

    /// The commits after `base` up to `head`, newest first, without merges.
    pub fn commits(&self, base: &str, head: &str, limit: usize) -> Result<Vec<Commit>> {
        todo!()
    }

    /// The commits that last touched these lines of `path` as of `commit`. Gives up, with what it
    /// has, after a moment.
    pub fn blame(
        &self,
        commit: &str,
        path: &RepoPath,
        ranges: &[LineRange],
    ) -> Result<Vec<(LineRange, Commit)>> {
        todo!()
    }

    /// The newest commits up to `commit` that touched any of `paths` (any at all, if empty), each
    /// with every file that it touched. Without merges; bounded in time.
    pub fn log(
        &self,
        commit: &str,
        paths: &[RepoPath],
        limit: usize,
    ) -> Result<Vec<(Commit, Vec<RepoPath>)>> {
        todo!()
    }

    /// Fetches `source` from a remote's name or URL into `refs/prelook/NAME`, and gives its commit.
    pub fn fetch(&self, remote: &str, source: &str, name: &str) -> Result<String> {
        todo!()
    }
}

/// The hunks that git, and so a forge, finds between two texts.
pub fn hunks(old: &Text, new: &Text) -> Vec<Hunk> {
    todo!()
}
