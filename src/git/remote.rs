//! Remotes, and fetching from them into `refs/prelook/`.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{Repo, lock};

const FETCH_TIME: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// After `insteadOf`.
    pub url: String,
    /// After `pushurl` and `pushInsteadOf`.
    pub push_url: String,
}

impl Repo {
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let mut remotes: Vec<Remote> = Vec::new();
        let text = self.git(&["remote", "-v"]).text()?;
        for (name, rest) in text.lines().filter_map(|line| line.split_once('\t')) {
            if let Some((url, _)) = rest.rsplit_once(" (fetch)") {
                remotes.push(Remote { name: name.into(), url: url.into(), push_url: url.into() });
            } else if let Some(url) = rest.strip_suffix(" (push)")
                && let Some(remote) = remotes.last_mut().filter(|remote| remote.name == name)
                && remote.push_url == remote.url
            {
                remote.push_url = url.into();
            }
        }
        Ok(remotes)
    }

    /// Fetches `source`, a ref or a commit, from a remote's name or URL into `refs/prelook/NAME`,
    /// and gives its commit.
    pub fn fetch(&self, remote: &str, source: &str, name: &str) -> Result<String> {
        let destination = format!("refs/prelook/{name}");
        self.run_fetch(remote, source, &destination, "--update-shallow")?;
        lock(&self.0.fetched).insert(destination.clone(), (remote.into(), source.into()));
        self.resolve(&destination)?.with_context(|| format!("`{source}` is not a commit."))
    }

    /// Fetches this many more commits of a shallow clone's history, from where `reference` came.
    pub(super) fn deepen(&self, reference: &str, commits: u32) -> Result<()> {
        let fetched = lock(&self.0.fetched).get(reference).cloned();
        let remotes = self.remotes()?;
        let short = reference.trim_start_matches("refs/remotes/");
        let tracked = remotes.iter().find_map(|remote| {
            let branch = short.strip_prefix(&remote.name)?.strip_prefix('/')?;
            Some((remote.name.clone(), format!("refs/heads/{branch}")))
        });
        let usual = remotes.iter().find(|remote| remote.name == "origin").or(remotes.first());
        let usual = usual.map(|remote| (remote.name.clone(), "HEAD".into()));
        let (remote, source) = fetched.or(tracked).or(usual).context("there is no remote")?;
        self.run_fetch(&remote, &source, "refs/prelook/deepened", &format!("--deepen={commits}"))
    }

    fn run_fetch(&self, remote: &str, source: &str, destination: &str, depth: &str) -> Result<()> {
        // Without these, git would also move the user's own refs, or start to tidy up.
        let alone = ["--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head"];
        let quiet = ["--quiet", "--no-recurse-submodules", "--no-auto-gc"];
        let what = [depth, "--", remote, &format!("+{source}:{destination}")];
        let fetch = self.git(&["fetch"]).args(alone).args(quiet).args(what);
        fetch.within(FETCH_TIME).bytes().map(drop)
    }
}
