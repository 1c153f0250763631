//! The two ends of a pull request's change, fetched into `refs/prelook/` where they are missing.

use anyhow::{Context, Result, anyhow, ensure};

use super::Remotes;
use crate::change::{Base, Scope};
use crate::forge::{PullRequest, PullState};
use crate::git::Repo;

/// Both ends are in the local repository.
#[derive(Clone, Debug)]
pub struct Range {
    pub base: Base,
    /// The whole id.
    pub head: String,
}

impl Range {
    /// Blocks.
    pub(super) fn fetch(repo: &Repo, remotes: &Remotes, pull: &PullRequest) -> Result<Self> {
        let fetcher = Fetcher { repo, remotes, pull };
        let head = fetcher.head()?;
        let Base { name, commit } = fetcher.base(&head)?;
        // The usual name reads better, where it means the same.
        let is_same =
            |name: &String| repo.merge_base(name, &head).ok().flatten().as_ref() == Some(&commit);
        let usual = remotes.tracking_branch(&pull.project, &pull.target_branch).filter(is_same);
        Ok(Self { base: Base { name: usual.unwrap_or(name), commit }, head })
    }
}

struct Fetcher<'a> {
    repo: &'a Repo,
    remotes: &'a Remotes,
    pull: &'a PullRequest,
}

impl Fetcher<'_> {
    /// Gives the ref that now holds `source`.
    fn fetch(&self, project: &str, source: &str, name: &str) -> Result<String> {
        ensure!(!source.contains([':', '*']), "`{source}` is not a ref.");
        let name = format!("pull/{}/{name}", self.pull.number);
        self.repo.fetch(&self.remotes.fetch_source(project)?, source, &name)?;
        Ok(format!("refs/prelook/{name}"))
    }

    fn head(&self) -> Result<String> {
        let pull = self.pull;
        let branch = format!("refs/heads/{}", pull.head_branch);
        let sources = [
            pull.head_ref.as_ref().map(|source| (&pull.project, source)),
            pull.head_project.as_ref().map(|project| (project, &branch)),
            Some((&pull.project, &pull.head)),
        ];
        let (mut sources, mut failure) = (sources.into_iter().flatten(), None);
        loop {
            if let Some(head) = self.repo.resolve(&pull.head)? {
                return Ok(head);
            }
            let Some((project, source)) = sources.next() else {
                let failure = failure.unwrap_or_else(|| anyhow!("it has just moved; try again"));
                return Err(failure
                    .context(format!("Cannot fetch the head of pull request #{}", pull.number)));
            };
            failure = failure.or(self.fetch(project, source, "head").err());
        }
    }

    fn base(&self, head: &str) -> Result<Base> {
        let pull = self.pull;
        if let Some(base) = self.named_base(head) {
            return Ok(base);
        }
        let branch = format!("refs/heads/{}", pull.target_branch);
        let target = self.fetch(&pull.project, &branch, "target");
        let named = self.named_base(head).or_else(|| {
            // A shallow clone, or a target that has been deleted, may lack it still.
            self.fetch(&pull.project, pull.base.as_ref()?, "base").ok();
            self.named_base(head)
        });
        if let Some(base) = named {
            return Ok(base);
        }
        let number = pull.number;
        let target =
            target.with_context(|| format!("Cannot fetch the target of pull request #{number}"))?;
        let base = self.base_with(&target, head)?;
        ensure!(
            self.may_begin_at(&base, head),
            "Cannot tell where pull request #{number} began. Run `git fetch --unshallow`, or review it with `--base`."
        );
        Ok(base)
    }

    /// From the commits that the forge names, as far as they are here.
    fn named_base(&self, head: &str) -> Option<Base> {
        let before_merge = self.pull.merge_commit.as_ref().map(|merge| format!("{merge}^1"));
        let named = self.pull.base.iter().chain(&before_merge);
        let present = named.filter_map(|revision| self.repo.resolve(revision).ok().flatten());
        let mut bases = present.filter_map(|commit| self.base_with(&commit, head).ok());
        bases.find(|base| self.may_begin_at(base, head))
    }

    fn base_with(&self, target: &str, head: &str) -> Result<Base> {
        Ok(self.repo.target(Some(target), &Scope::Commit(head.to_owned()))?.base)
    }

    /// Once merged, the head is part of the target, so the range starts from what the target was.
    fn may_begin_at(&self, base: &Base, head: &str) -> bool {
        self.pull.state == PullState::Open || base.commit != head
    }
}
