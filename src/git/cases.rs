//! What measuring needs of git: scratch repositories, and the origins of lines.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use git2::build::{CheckoutBuilder, TreeUpdateBuilder};
use git2::{FileMode, Repository, RepositoryInitOptions, Signature, Time};

use super::Repo;
use crate::change::RepoPath;

pub type Files = BTreeMap<RepoPath, String>;

/// 2025-01-06 09:00 UTC.
const FIRST_COMMIT_TIME: i64 = 1_736_154_000;
const DAY: i64 = 24 * 3600;

/// Where a line first stood.
pub struct Origin {
    pub commit: String,
    pub path: RepoPath,
    pub line: u32,
}

/// Makes a repository from messages and whole trees, with the last commit on the branch `change`
/// and the one before it on `main`, and gives those two, oldest first. The same input always gives
/// the same commits.
pub fn build_repository(folder: &Path, commits: &[(String, Files)]) -> Result<(String, String)> {
    let mut options = RepositoryInitOptions::new();
    options.no_reinit(true).external_template(false).initial_head("change");
    let repository = Repository::init_opts(folder, &options)?;
    let empty = repository.find_tree(repository.treebuilder(None)?.write()?)?;
    let mut last: Option<git2::Commit<'_>> = None;
    for (day, (message, files)) in (0..).zip(commits) {
        let mut builder = TreeUpdateBuilder::new();
        for (path, content) in files {
            builder.upsert(path.as_str(), repository.blob(content.as_bytes())?, FileMode::Blob);
        }
        let tree = repository.find_tree(builder.create_updated(&repository, &empty)?)?;
        let time = Time::new(FIRST_COMMIT_TIME + day * DAY, 0);
        let author = Signature::new("developer", "developer@example.invalid", &time)?;
        let (message, parents) = (format!("{}\n", message.trim()), Vec::from_iter(&last));
        let id = repository.commit(Some("HEAD"), &author, &author, &message, &tree, &parents)?;
        last = Some(repository.find_commit(id)?);
    }
    let head = last.context("There is no commit.")?;
    let base = head.parent(0)?;
    repository.branch("main", &base, false)?;
    repository.checkout_head(Some(CheckoutBuilder::new().force().disable_filters(true)))?;
    Ok((base.id().to_string(), head.id().to_string()))
}

impl Repo {
    /// `None` for a root, a merge, or the edge of a shallow clone.
    pub fn only_parent(&self, commit: &str) -> Result<Option<String>> {
        let mut parents = self.parents(commit)?;
        Ok(parents.pop().filter(|_| parents.is_empty()))
    }

    /// How many lines each file gained and lost between two commits.
    pub fn changed_lines(&self, old: &str, new: &str) -> Result<Vec<(RepoPath, u64)>> {
        let listing =
            self.git(&["diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new]).text()?;
        let file = |record: &str| {
            let mut fields = record.splitn(3, '\t');
            let lines = fields.by_ref().take(2).filter_map(|count| count.parse::<u64>().ok()).sum();
            Some((RepoPath::new(fields.next()?)?, lines))
        };
        Ok(listing.split('\0').filter_map(file).collect())
    }

    /// Where these lines of `path`, as of `commit`, were written, through renames and changes of
    /// whitespace. Unlike [`Repo::blame`] it never gives up, so that it always gives the same.
    pub fn origins(&self, commit: &str, path: &RepoPath, lines: &[u32]) -> Result<Vec<Origin>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let blame = ["blame", "--line-porcelain", "-w", "--no-textconv", "--no-ignore-revs-file"];
        let blame = self.0.launcher.git_with(&["core.quotePath=false"], &blame);
        let ranges = lines.iter().map(|line| format!("-L{line},{line}"));
        let output = blame.args(ranges).args([commit]).paths([path.as_str()]).text()?;
        let records: Vec<&str> = output.split('\n').collect();
        let origin = |record: &[&str]| {
            let mut header = record.first()?.split(' ');
            let name = record.iter().find_map(|line| line.strip_prefix("filename "))?;
            Some(Origin {
                commit: header.next()?.into(),
                line: header.next()?.parse().ok()?,
                path: if name.starts_with('"') { path.clone() } else { RepoPath::new(name)? },
            })
        };
        Ok(records.split_inclusive(|line| line.starts_with('\t')).filter_map(origin).collect())
    }

    /// The commits that added `text` to `path` or took it away, each with its one parent, newest
    /// first. Amended and rebased commits count while a reflog has them.
    pub fn commits_touching(&self, text: &str, path: &RepoPath) -> Result<Vec<(String, String)>> {
        let log = self.git(&["log", "--all", "--reflog", "--no-merges", "--full-history"]);
        let log =
            log.args(["--no-show-signature", "--no-textconv", "--no-follow", "--format=%H %P"]);
        let output = log.args(["-S", text]).paths([path.as_str()]).text()?;
        let pairs = output.lines().filter_map(|line| line.trim().split_once(' '));
        Ok(pairs.map(|(commit, parent)| (commit.into(), parent.into())).collect())
    }
}
