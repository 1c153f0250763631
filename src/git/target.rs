//! Choosing the branch that a change is compared with, and the commit at which they part.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::{Repo, side_by_side};
use crate::change::{Base, Scope};

const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// How many commits each attempt adds to a shallow clone.
const DEEPENING: [u32; 3] = [50, 250, 1000];

/// The branch that a change is compared with.
#[derive(Clone, Debug)]
pub struct Target {
    pub base: Base,
    /// The target's newest commit, from which settings and rules are read.
    pub tip: Option<String>,
    /// The newest commit of the change, as it was when the target was chosen.
    pub head: Option<String>,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug)]
struct Candidate {
    /// A full ref, or whatever the user wrote.
    reference: String,
    tip: String,
    committed_at: i64,
    is_remote_head: bool,
}

impl Candidate {
    fn name(&self) -> &str {
        let short =
            ["refs/remotes/", "refs/heads/"].map(|start| self.reference.strip_prefix(start));
        short.into_iter().flatten().next().unwrap_or(&self.reference)
    }

    fn remote(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/remotes/")?.split('/').next()
    }
}

impl Repo {
    /// The target of the change that ends at `scope`: `named` if given, else the nearest default
    /// branch.
    pub fn target(&self, named: Option<&str>, scope: &Scope) -> Result<Target> {
        let (ends, candidates) = side_by_side(
            || self.ends(scope),
            || named.map_or_else(|| self.default_branches(), |name| self.named_branches(name)),
        );
        let (ends, mut candidates) = (ends?, candidates?);
        let mut notices = Vec::new();
        if ends.is_empty() {
            let base = Base { name: "an empty repository".into(), commit: String::new() };
            return Ok(Target { base, tip: None, head: None, notices });
        }
        let Some(first) = candidates.first().cloned() else {
            bail!(
                "Cannot tell which branch this one will be merged into: there is no remote \
                 default branch, and no main, master, trunk or develop. Name it with `--base REF`."
            );
        };
        // What the user names is taken at its word; its copies on remotes only earn a notice.
        let is_literal = named == Some(first.reference.as_str());
        let copies = if is_literal { candidates.split_off(1) } else { Vec::new() };
        let mut steps = DEEPENING.into_iter();
        let (candidate, commit) = loop {
            let nearest = self.nearest(&candidates, &ends)?;
            if self.shallow_commits().is_empty() {
                break nearest.with_context(|| {
                    let name = first.name();
                    format!("This branch shares no history with {name}. Choose another `--base`.")
                })?;
            }
            match nearest {
                Some(found) if self.is_certain(&found.1, &found.0.tip, &ends)? => break found,
                _ => self.deepen_towards(&first, steps.next())?,
            }
            notices = vec!["This clone is shallow, so more of its history was fetched.".into()];
        };
        if copies.iter().any(|copy| copy.tip != candidate.tip) {
            let all = [std::slice::from_ref(candidate), &copies].concat();
            if let Some((copy, _)) = self.nearest(&all, &ends)?.filter(|found| found.1 != commit) {
                let (name, copy) = (candidate.name(), copy.name());
                notices.push(format!(
                    "{name} is behind {copy}, so other people's commits may be reviewed too; \
                     `--base {copy}` leaves them out."
                ));
            }
        }
        let base = Base { name: candidate.name().into(), commit };
        Ok(Target {
            base,
            tip: Some(candidate.tip.clone()),
            head: ends.into_iter().next(),
            notices,
        })
    }

    /// The newest commit of the change; `None` before the first commit.
    pub(super) fn head(&self, scope: &Scope) -> Result<Option<String>> {
        let Scope::Commit(revision) = scope else { return self.resolve("HEAD") };
        let commit = self.resolve(revision)?;
        Ok(Some(commit.with_context(|| format!("There is no commit `{revision}` here."))?))
    }

    /// The commits whose work the change holds: during a merge, both sides.
    fn ends(&self, scope: &Scope) -> Result<Vec<String>> {
        let mut ends = Vec::from_iter(self.head(scope)?);
        if matches!(scope, Scope::WorkTree | Scope::Staged) {
            let merged = std::fs::read_to_string(self.git_folder().join("MERGE_HEAD"));
            ends.extend(merged.unwrap_or_default().lines().map(str::to_owned));
        }
        Ok(ends)
    }

    /// Each remote's default branch, or what may be it; with none, the local ones. Among branches
    /// that are equally near, the earlier one is meant.
    fn default_branches(&self) -> Result<Vec<Candidate>> {
        let remote =
            ["HEAD"].iter().chain(&USUAL_NAMES).map(|name| format!("refs/remotes/*/{name}"));
        let local = USUAL_NAMES.map(|name| format!("refs/heads/{name}"));
        let patterns: Vec<String> = remote.chain(local).collect();
        let mut found = self.branches(&patterns)?;
        let with_head: Vec<Candidate> =
            found.iter().filter(|branch| branch.is_remote_head).cloned().collect();
        let has_remote = found.iter().any(|branch| branch.remote().is_some());
        found.retain(|branch| match branch.remote() {
            None => !has_remote && USUAL_NAMES.contains(&branch.name()),
            remote => branch.is_remote_head || with_head.iter().all(|head| head.remote() != remote),
        });
        let current = self.branch()?;
        found.sort_by_key(|branch| {
            let is_current = current.as_deref() == branch.name().rsplit('/').next();
            let remote = ["origin", "upstream"].iter().position(|own| branch.remote() == Some(own));
            let name = USUAL_NAMES.iter().position(|name| branch.reference.ends_with(name));
            (!is_current, Reverse(branch.committed_at), Reverse(remote), name)
        });
        Ok(found)
    }

    /// What `name` resolves to, and then the branches of that name on remotes.
    fn named_branches(&self, name: &str) -> Result<Vec<Candidate>> {
        let is_plain = name != "HEAD" && !name.contains(['*', '?', '[']);
        let pattern = [format!("refs/remotes/*/{name}")];
        let (tip, copies) = side_by_side(
            || self.resolve(name),
            || if is_plain { self.branches(&pattern) } else { Ok(Vec::new()) },
        );
        let reference = name.to_owned();
        let own =
            tip?.map(|tip| Candidate { reference, tip, committed_at: 0, is_remote_head: false });
        let found: Vec<Candidate> = own.into_iter().chain(copies?).collect();
        if found.is_empty() {
            bail!(
                "The base `{name}` is no branch or commit of this repository. Fetch it, or name \
                 another with `--base`."
            );
        }
        Ok(found)
    }

    fn branches(&self, patterns: &[String]) -> Result<Vec<Candidate>> {
        let format = "--format=%(refname) %(symref) %(objectname) %(committerdate:unix)";
        let text = self.git(&["for-each-ref", format]).args(patterns).text()?;
        let parse = |line: &str| {
            let [name, link, tip, time] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Candidate {
                reference: if link.is_empty() { name } else { link }.into(),
                tip: tip.into(),
                committed_at: time.parse().ok()?,
                is_remote_head: name.ends_with("/HEAD"),
            })
        };
        Ok(text.lines().filter_map(parse).collect())
    }

    /// The candidate that leaves the fewest commits to review, and its merge base.
    fn nearest<'a>(
        &self,
        candidates: &'a [Candidate],
        ends: &[String],
    ) -> Result<Option<(&'a Candidate, String)>> {
        let mut tips = BTreeSet::new();
        let distinct: Vec<&Candidate> =
            candidates.iter().filter(|candidate| tips.insert(&candidate.tip)).collect();
        let found = self.merge_bases(&distinct, ends)?;
        if found.iter().all(|(_, commit)| *commit == found[0].1) {
            return Ok(found.into_iter().next());
        }
        // Of several commits, these are the ones that no other descends from.
        let commits = found.iter().map(|(_, commit)| commit);
        let newest = self.git(&["merge-base", "--independent"]).args(commits).text()?;
        let mut counted = Vec::new();
        for (candidate, commit) in found.into_iter().filter(|found| newest.contains(&found.1)) {
            let mut count = 0;
            if newest.lines().count() > 1 {
                let list = self.git(&["rev-list", "--count"]).args(ends);
                count = list.args(["--not", &commit, "--"]).text()?.parse().unwrap_or(u64::MAX);
            }
            counted.push((count, (candidate, commit)));
        }
        Ok(counted.into_iter().min_by_key(|&(count, _)| count).map(|(_, found)| found))
    }

    fn merge_bases<'a>(
        &self,
        candidates: &[&'a Candidate],
        ends: &[String],
    ) -> Result<Vec<(&'a Candidate, String)>> {
        let Some((&first, rest)) = candidates.split_first() else { return Ok(Vec::new()) };
        let (rest, commit) = side_by_side(
            || self.merge_bases(rest, ends),
            || self.git(&["merge-base", &first.tip]).args(ends).answer(),
        );
        Ok(commit?.map(|commit| (first, commit)).into_iter().chain(rest?).collect())
    }

    /// Whether no newer merge base than `base` can hide behind the edge of a shallow clone.
    fn is_certain(&self, base: &str, tip: &str, ends: &[String]) -> Result<bool> {
        if base == tip || ends == [base] {
            return Ok(true);
        }
        let newer = self.git(&["rev-list", tip]).args(ends).args(["--not", base, "--"]).text()?;
        let cut_off = self.shallow_commits();
        Ok(!newer.lines().any(|commit| cut_off.iter().any(|other| other == commit)))
    }

    fn deepen_towards(&self, candidate: &Candidate, commits: Option<u32>) -> Result<()> {
        let reason = match commits.map(|commits| self.deepen(&candidate.reference, commits)) {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => format!("fetching more did not work ({error})"),
            None => format!("{} more commits did not help", DEEPENING.iter().sum::<u32>()),
        };
        bail!(
            "This clone is too shallow to tell where the branch left {}, and {reason}. Run `git \
             fetch --unshallow`, or check out with `fetch-depth: 0` in CI.",
            candidate.name()
        )
    }
}
