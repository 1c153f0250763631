//! One repository's dealings with its forge: finding a pull request, and reading it.

use anyhow::{Result, bail, ensure};
use futures::future::join_all;
use tokio::sync::OnceCell;

use super::remotes::Pushed;
use super::{Discussion, Journal, Range, Remotes};
use crate::config::Config;
use crate::forge::{self, Comment, Failure, Forge, Host, PullRequest, Rules};
use crate::git::Repo;
use crate::process::blocking;

pub struct Session {
    pub(super) forge: Box<dyn Forge>,
    pub host: Host,
    /// A variable's name, or the program that gave the token.
    pub token_source: Option<String>,
    token_advice: String,
    repo: Repo,
    remotes: Remotes,
    pushed: Pushed,
    identity: OnceCell<String>,
}

impl Session {
    /// Sends no request. An error means that no remote is on a known forge.
    pub async fn open(
        repo: &Repo,
        config: &Config,
        mut remotes: Remotes,
        branch: Option<&str>,
    ) -> Result<Self> {
        let (own, branch) = (repo.clone(), branch.map(str::to_owned));
        let pushed = blocking(move || {
            branch.map_or(Ok(Pushed::default()), |branch| Pushed::read(&own, &branch))
        })
        .await?;
        let host = remotes.choose(pushed.remote.as_deref(), config).await?;
        let (forge, token_source) = host.connect(config, repo.root()).await?;
        let identity =
            OnceCell::new_with(host.declared.as_ref().and_then(|forge| forge.user.clone()));
        let token_advice = host.token_advice(config);
        Ok(Self {
            forge,
            host,
            token_source,
            token_advice,
            repo: repo.clone(),
            remotes,
            pushed,
            identity,
        })
    }

    pub fn rules(&self) -> &Rules {
        &self.host.adapter.rules
    }

    pub fn require_token(&self) -> Result<()> {
        ensure!(
            self.token_source.is_some(),
            "There is no token for {}. {}",
            self.host.name,
            self.token_advice
        );
        Ok(())
    }

    pub async fn identity(&self) -> forge::Result<&str> {
        Ok(self.identity.get_or_try_init(|| self.forge.identity()).await?)
    }

    /// Names the pull request among those of all forges.
    pub fn name_of(&self, pull: &PullRequest) -> String {
        format!("{}/{}#{}", self.host.name, pull.project, pull.number)
    }

    pub async fn discussion(&self, pull: &PullRequest) -> forge::Result<Discussion> {
        let (identity, threads) = tokio::try_join!(self.identity(), self.forge.threads(pull))?;
        Ok(Discussion::read(threads, identity))
    }

    /// The discussion, once a write that may still be on its way has had time to land.
    pub async fn settled_discussion(
        &self,
        pull: &PullRequest,
        journal: &Journal,
    ) -> Result<Discussion> {
        let discussion = self.discussion(pull).await?;
        let Some(wait) = journal.patience(&discussion).await? else { return Ok(discussion) };
        tokio::time::sleep(wait).await;
        Ok(self.discussion(pull).await?)
    }

    pub async fn drafts(&self, pull: &PullRequest) -> forge::Result<Vec<Comment>> {
        self.forge.drafts(pull, self.identity().await?).await
    }

    pub async fn linked_issues(&self, pull: &PullRequest) -> forge::Result<Vec<forge::Issue>> {
        self.forge.linked_issues(pull).await
    }

    /// The pull request as it is now.
    pub async fn read(&self, project: &str, number: u64) -> forge::Result<PullRequest> {
        let pull = self.forge.pull_request(project, number).await?;
        // These go on to git's command line, and into comments.
        let is_commit =
            |id: &str| id.len() >= 7 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_commit(&pull.head) {
            return Err(forge::Error::malformed("the pull request's head"));
        }
        let (base, merge_commit) =
            (pull.base.filter(|id| is_commit(id)), pull.merge_commit.filter(|id| is_commit(id)));
        Ok(PullRequest { base, merge_commit, ..pull })
    }

    async fn read_if_there(
        &self,
        project: &str,
        number: u64,
    ) -> forge::Result<Option<PullRequest>> {
        match self.read(project, number).await {
            Err(error) if error.failure == Failure::Missing => Ok(None),
            pull => pull.map(Some),
        }
    }

    /// The pull request of that number in a remote's project, or else in the one it was forked from.
    pub async fn numbered(&self, number: u64) -> Result<PullRequest> {
        let mut projects = self.remotes.projects();
        for project in &projects {
            if let Some(pull) = self.read_if_there(project, number).await? {
                return Ok(pull);
            }
        }
        if let Some(last) = projects.last()
            && let Ok(Some(parent)) = self.forge.parent(last).await
            && !projects.contains(&parent)
        {
            if let Some(pull) = self.read_if_there(&parent, number).await? {
                return Ok(pull);
            }
            projects.push(parent);
        }
        let advice = match self.token_source {
            Some(_) => "Check the number, and that the token may read the project.",
            None => &self.token_advice,
        };
        bail!(
            "{} shows no pull request #{number} in {}. {advice}",
            self.host.name,
            projects.join(" or ")
        )
    }

    /// The open pull request whose head is the branch as it was pushed.
    pub async fn of_branch(&self) -> Result<Option<PullRequest>> {
        if let Some(number) = self.pushed.number {
            return self.numbered(number).await.map(Some);
        }
        let projects = self.remotes.projects();
        for head in self.remotes.head_projects(&self.pushed) {
            let mut found = self.search(&projects, &head).await?;
            if found.is_empty() && !self.pushed.names.is_empty() {
                let parent = self.forge.parent(&head).await?;
                let is_new =
                    |parent: &String| !projects.iter().any(|own| own.eq_ignore_ascii_case(parent));
                found = self.search(&Vec::from_iter(parent.filter(is_new)), &head).await?;
            }
            match &found[..] {
                [] => {}
                [(project, number)] => return Ok(Some(self.read(project, *number).await?)),
                several => {
                    let names: Vec<_> = several
                        .iter()
                        .map(|(project, number)| format!("{project}#{number}"))
                        .collect();
                    bail!(
                        "This branch has several open pull requests: {}. Choose one with `--pr N`.",
                        names.join(", ")
                    )
                }
            }
        }
        Ok(None)
    }

    /// One project that the token cannot see does not hide the others.
    async fn search(&self, projects: &[String], head: &str) -> Result<Vec<(String, u64)>> {
        for name in &self.pushed.names {
            let lists =
                join_all(projects.iter().map(|project| self.forge.find(project, head, name))).await;
            let has_answer = lists.iter().any(Result::is_ok);
            let mut found = Vec::new();
            for (project, list) in projects.iter().zip(lists) {
                match list {
                    Err(error)
                        if has_answer
                            && matches!(error.failure, Failure::Missing | Failure::Forbidden) => {}
                    list => found.extend(list?.into_iter().map(|number| (project.clone(), number))),
                }
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// The revisions that may stand for the pull request's target here, best first.
    pub fn local_targets(&self, pull: &PullRequest) -> Vec<String> {
        let branch = &pull.target_branch;
        let tracking = |project: &str| self.remotes.tracking_branch(project, branch);
        let in_fork = pull.head_project.as_deref().and_then(tracking);
        [tracking(&pull.project), pull.base.clone(), in_fork, Some(branch.clone())]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Fetches whatever is missing of the pull request's change, into `refs/prelook/`.
    pub async fn range(&self, pull: &PullRequest) -> Result<Range> {
        let (repo, remotes, pull) = (self.repo.clone(), self.remotes.clone(), pull.clone());
        blocking(move || Range::fetch(&repo, &remotes, &pull)).await
    }
}
