//! What git remembers about a change. Each question is put to git once, when it is first needed.
//!
//! History is a help and no more: where git fails or is slow, there is less of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::units::Shape;
use super::{Item, ItemKind, Sources, render, rows};
use crate::change::{LineRange, RepoPath, Side, Snapshot};
use crate::git::{Blame, Commit, Repo};
use crate::secrets;

const BLAMED_FILES: usize = 24;
const BLAMES_AT_ONCE: usize = 4;
/// No further blame starts after this long.
const BLAME_TIME: Duration = Duration::from_secs(2);
const LOGGED_COMMITS: usize = 300;

pub struct History {
    repo: Repo,
    snapshot: Arc<Snapshot>,
    /// One for each changed file.
    blames: Vec<OnceLock<Blame>>,
    partners: OnceLock<Vec<Partner>>,
    messages: OnceLock<Vec<Commit>>,
}

/// A file that this change leaves alone, though it usually changes with one that it touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partner {
    pub changed: RepoPath,
    pub left_alone: RepoPath,
    /// In how many of the changed file's last `commits` both changed.
    pub together: usize,
    pub commits: usize,
    /// Whether both changed in the newest of them.
    pub is_current: bool,
}

impl History {
    pub(super) fn new(sources: &Sources) -> Self {
        Self {
            repo: sources.repo.clone(),
            snapshot: sources.snapshot.clone(),
            blames: vec![OnceLock::new(); sources.snapshot.files.len()],
            partners: OnceLock::new(),
            messages: OnceLock::new(),
        }
    }

    /// Blames the removed lines of the first of these files, given by their place in the snapshot.
    pub fn load_blames(&self, files: impl IntoIterator<Item = usize>) {
        let files = files.into_iter().filter(|&file| !self.removed(file).is_empty());
        let files: Vec<usize> =
            files.take(BLAMED_FILES).filter(|&index| self.blames[index].get().is_none()).collect();
        let (next, started) = (AtomicUsize::new(0), Instant::now());
        let work = || {
            while let Some(&index) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.blames[index].get_or_init(|| {
                    let path = self.snapshot.files[index].old_path();
                    let blame =
                        || self.repo.blame(&self.snapshot.base.commit, path, &self.removed(index));
                    (started.elapsed() < BLAME_TIME)
                        .then(blame)
                        .and_then(Result::ok)
                        .unwrap_or_default()
                });
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..files.len().min(BLAMES_AT_ONCE) {
                scope.spawn(work);
            }
        });
    }

    /// Who wrote the removed lines of a file, as far as [`History::load_blames`] has found.
    pub fn blame(&self, file: usize) -> &[(LineRange, Commit)] {
        self.blames[file].get().map_or(&[], Vec::as_slice)
    }

    /// Whether an earlier review of this process has blamed some of the change.
    pub fn is_remembered(&self) -> bool {
        (0..self.blames.len()).any(|file| self.remembered(file).is_some())
    }

    fn remembered(&self, file: usize) -> Option<Blame> {
        let path = self.snapshot.files[file].old_path();
        self.repo.known_blame(&self.snapshot.base.commit, path, &self.removed(file))
    }

    fn removed(&self, file: usize) -> Vec<LineRange> {
        self.snapshot.files[file].hunks.iter().filter_map(|hunk| hunk.range(Side::Old)).collect()
    }

    /// The files that changed in two thirds or more of a changed file's commits, the closest first.
    pub fn partners(&self) -> &[Partner] {
        const LEAST_TOGETHER: usize = 3;
        const RECENT: usize = 20;
        self.partners.get_or_init(|| {
            let Snapshot { base, files, .. } = &*self.snapshot;
            let existed = || files.iter().filter(|file| file.old.line_count() > 0);
            let paths: Vec<RepoPath> = existed().map(|file| file.old_path().clone()).collect();
            let log =
                (!paths.is_empty()).then(|| self.repo.log(&base.commit, &paths, LOGGED_COMMITS));
            let log = log.and_then(Result::ok).unwrap_or_default();
            let log: Vec<_> =
                log.iter().filter(|(commit, _)| !is_upkeep(&commit.subject)).collect();
            let is_touched = |path: &RepoPath| {
                files.iter().any(|file| file.path == *path || file.old_path() == path)
            };
            let mut partners = Vec::new();
            for file in existed() {
                let commits = log.iter().map(|(_, paths)| paths);
                let commits = commits.filter(|all| all.contains(file.old_path()));
                let commits: Vec<_> = commits.take(RECENT).collect();
                let mut counts: BTreeMap<&RepoPath, usize> = BTreeMap::new();
                for path in commits.iter().copied().flatten() {
                    *counts.entry(path).or_default() += 1;
                }
                counts.retain(|path, &mut together| {
                    together >= LEAST_TOGETHER
                        && together * 3 >= commits.len() * 2
                        && !is_touched(path)
                });
                partners.extend(counts.into_iter().map(|(path, together)| Partner {
                    changed: file.path.clone(),
                    left_alone: path.clone(),
                    together,
                    commits: commits.len(),
                    is_current: commits[0].contains(path),
                }));
            }
            partners
                .sort_by_key(|partner| std::cmp::Reverse(partner.together * 100 / partner.commits));
            partners
        })
    }

    /// The branch's own messages, oldest first.
    pub(super) fn branch_messages(&self) -> Option<Item> {
        const MOST: usize = 20;
        let commits = self.messages.get_or_init(|| {
            let Snapshot { base, head, .. } = &*self.snapshot;
            let head = head.as_ref().filter(|head| **head != base.commit);
            head.and_then(|head| self.repo.commits(&base.commit, head, MOST).ok())
                .unwrap_or_default()
        });
        let text: String =
            commits.iter().rev().map(|commit| format!("- {}", message(commit))).collect();
        let why = "the branch's commit messages";
        (!text.is_empty()).then(|| Item::unplaced(ItemKind::Intent, why, text))
    }

    /// The commits behind the lines that a unit changes or removes, by their share of the lines.
    pub(super) fn behind(&self, shape: &Shape) -> Vec<Item> {
        const MOST: usize = 2;
        let Some(own) = shape.old_range else { return Vec::new() };
        let loaded = self.blames[shape.file.index].get().cloned();
        let blame = loaded.or_else(|| self.remembered(shape.file.index)).unwrap_or_default();
        let mut commits: Vec<(&Commit, u32)> = Vec::new();
        for (range, commit) in blame.iter().filter(|(range, _)| range.overlaps(own)) {
            match commits.iter_mut().find(|(known, _)| known.id == commit.id) {
                Some((_, lines)) => *lines += range.len(),
                None => commits.push((commit, range.len())),
            }
        }
        commits.sort_by_key(|&(_, lines)| std::cmp::Reverse(lines));
        let item = |(commit, _): (&Commit, u32)| Item {
            kind: ItemKind::History,
            path: Some(shape.file.path.clone()),
            range: None,
            why: match shape.name.as_str() {
                "" => "the commit behind the removed lines".into(),
                name => {
                    format!("the commit behind the lines removed from `{}`", secrets::mask(name))
                }
            },
            text: format!("{:.8} {}", commit.id, message(commit)),
        };
        commits.into_iter().take(MOST).map(item).collect()
    }
}

/// Whether a commit only raises a version, which touches files that have nothing else in common.
fn is_upkeep(subject: &str) -> bool {
    const WORDS: [&str; 5] = ["bump", "deps", "dependency", "dependencies", "upgrade"];
    let mut words = subject.split(|character: char| !character.is_alphabetic());
    words.any(|word| WORDS.iter().any(|own| own.eq_ignore_ascii_case(word)))
}

/// The subject and the start of the body, masked, without trailers such as `Signed-off-by`.
fn message(commit: &Commit) -> String {
    let is_trailer = |line: &&str| {
        line.split_once(": ").is_some_and(|(name, _)| name.to_ascii_lowercase().ends_with("-by"))
    };
    let body = secrets::mask(&commit.body);
    let lines = body.lines().filter(|line| !line.trim().is_empty() && !is_trailer(line));
    let body: String = lines.map(|line| format!("  {line}\n")).collect();
    let (body, is_whole) = render::beginning(&body, 8, 150);
    let subject = secrets::mask(&commit.subject);
    let mark = if is_whole { String::new() } else { format!("\n  {}", rows::GAP) };
    let text = format!("{}\n{body}", rows::shorten(&subject, rows::CONTEXT_BYTES));
    format!("{}{mark}\n", text.trim_end())
}
