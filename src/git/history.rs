//! Commits: their messages, their parents, and the lines and files that they touched.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::command::Git;
use super::{Repo, lock};
use crate::change::{LineRange, RepoPath};

/// History only adds to the evidence, so a review does not wait long for it.
const PATIENCE: Duration = Duration::from_millis(1500);
const REMEMBERED_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub body: String,
}

impl Repo {
    pub fn merge_base(&self, first: &str, second: &str) -> Result<Option<String>> {
        self.git(&["merge-base", "--", first, second]).answer()
    }

    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        let arguments = ["rev-list", "--parents", "-n1", "--end-of-options", commit, "--"];
        Ok(self.git(&arguments).text()?.split(' ').skip(1).map(str::to_owned).collect())
    }

    /// The commits after `base` up to `head`, newest first, without merges.
    pub fn commits(&self, base: &str, head: &str, limit: usize) -> Result<Vec<Commit>> {
        let range = if base.is_empty() { head.to_owned() } else { format!("{base}..{head}") };
        let output = self.log_of(limit).args(["--end-of-options", &range, "--"]).bytes()?;
        Ok(parse_log(&output).into_iter().map(|(commit, _)| commit).collect())
    }

    /// The commits that last touched these lines of `path` as of `commit`. Gives up, with what it
    /// has, after a moment.
    pub fn blame(
        &self,
        commit: &str,
        path: &RepoPath,
        ranges: &[LineRange],
    ) -> Result<Vec<(LineRange, Commit)>> {
        let Some(content) = self.blob(commit, path)? else { return Ok(Vec::new()) };
        // git refuses a range that starts past the end.
        let last = content.split_inclusive(|&byte| byte == b'\n').count() as u32;
        let within = ranges.iter().filter(|range| range.start <= last && range.end > 0);
        let options: Vec<String> = within
            .map(|range| format!("-L{},{}", range.start.max(1), range.end.min(last)))
            .collect();
        if options.is_empty() {
            return Ok(Vec::new());
        }
        let blame = self.git(&["blame", "--incremental", "--no-textconv", "--no-ignore-revs-file"]);
        let blame = blame.args(options).args([commit]).paths([path.as_str()]);
        let (cut_off, (output, _)) = (self.shallow_commits(), self.walk(commit, blame)?);
        let output = String::from_utf8_lossy(&output);
        // The oldest commits of a shallow clone only seem to have written what they hold.
        let mut lines: Vec<(LineRange, &str)> = output.lines().filter_map(parse_blame).collect();
        lines.retain(|(_, id)| !cut_off.iter().any(|other| other == id));
        lines.sort_unstable();
        let ids: BTreeSet<&str> = lines.iter().map(|&(_, id)| id).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let log = self.formatted_log().args(["--no-walk"]).args(ids).args(["--"]);
        let commits = parse_log(&log.bytes()?);
        let with_commit = |(range, id): (LineRange, &str)| {
            Some((range, commits.iter().find(|(commit, _)| commit.id == id)?.0.clone()))
        };
        Ok(lines.into_iter().filter_map(with_commit).collect())
    }

    /// The newest commits up to `commit` that touched any of `paths` (any at all, if empty), each
    /// with every file that it touched. Without merges; bounded in time.
    pub fn log(
        &self,
        commit: &str,
        paths: &[RepoPath],
        limit: usize,
    ) -> Result<Vec<(Commit, Vec<RepoPath>)>> {
        if commit.is_empty() {
            return Ok(Vec::new());
        }
        let files = ["--name-only", "--full-diff", "--no-renames", "--root", "-O/dev/null"];
        let log = self.log_of(limit).args(files).args(["--end-of-options", commit]);
        let (output, is_whole) =
            self.walk(commit, log.paths(paths.iter().map(RepoPath::as_str)))?;
        let mut commits = parse_log(&output);
        if !is_whole {
            // Its list of files may have been cut short.
            commits.pop();
        }
        let cut_off = self.shallow_commits();
        commits.retain(|(commit, _)| !cut_off.contains(&commit.id));
        Ok(commits)
    }

    /// Runs a walk through the history of `commit`, within bounds: a partial clone would fetch at every
    /// step. Gives what it printed, and whether that is all.
    fn walk(&self, commit: &str, git: Git) -> Result<(Arc<[u8]>, bool)> {
        let key = git.arguments();
        if let Some(output) = lock(&self.0.walks).get(&key) {
            return Ok((output.clone(), true));
        }
        let finished =
            git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_FLUSH", "1").within(PATIENCE).finish()?;
        let (is_whole, output) = (finished.succeeded(), Arc::<[u8]>::from(finished.output));
        let is_fixed = commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_whole && is_fixed && self.shallow_commits().is_empty() {
            let mut walks = lock(&self.0.walks);
            if walks.iter().map(|(key, output)| key.len() + output.len()).sum::<usize>()
                > REMEMBERED_BYTES
            {
                walks.clear();
            }
            walks.insert(key, output.clone());
        }
        Ok((output, is_whole))
    }

    fn log_of(&self, limit: usize) -> Git {
        self.formatted_log().args(["--no-merges", &format!("-n{}", limit.min(i32::MAX as usize))])
    }

    fn formatted_log(&self) -> Git {
        let plain = ["--no-show-signature", "--no-color", "--no-notes", "--encoding=UTF-8"];
        let format = ["log", "-z", "--format=%x00%H%x00%s%x00%b"];
        self.0.launcher.git_with(&["log.follow=false"], &format).args(plain)
    }
}

/// Reads `ID OLD_LINE LINE COUNT`. The other lines of git's output begin with a word.
fn parse_blame(line: &str) -> Option<(LineRange, &str)> {
    let [id, _, start, count] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (start, count): (u32, u32) = (start.parse().ok()?, count.parse().ok()?);
    (id.len() >= 40).then(|| (LineRange::new(start, start + count.saturating_sub(1)), id))
}

/// An empty field opens each commit, since no path is empty. Its files follow its message.
fn parse_log(output: &[u8]) -> Vec<(Commit, Vec<RepoPath>)> {
    let output = String::from_utf8_lossy(output);
    let mut fields = output.split('\0');
    let mut commits: Vec<(Commit, Vec<RepoPath>)> = Vec::new();
    while let Some(field) = fields.next() {
        if field.is_empty() {
            let mut next = || fields.next().map(|field| field.trim().to_owned());
            if let (Some(id), Some(subject), Some(body)) = (next(), next(), next()) {
                commits.push((Commit { id, subject, body }, Vec::new()));
            }
        } else if let Some((_, files)) = commits.last_mut() {
            files.extend(RepoPath::new(field.trim_start_matches('\n')));
        }
    }
    commits
}
