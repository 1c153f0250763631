//! Recognising a change that was reviewed before, without parsing any of it.

use super::Request;
use super::prepare::Prepared;
use crate::change::{FileStatus, Snapshot, digest};
use crate::config::CheckSettings;
use crate::evidence::Sources;
use crate::finding::Review;
use crate::secrets;
use crate::store::Store;

/// A digest of this program, the settings, and both ends of the change. `None` if the snapshot does
/// not show all of the change, which may then differ unseen.
pub(super) fn fingerprint(sources: &Sources, request: &Request) -> Option<String> {
    let Snapshot { base, head, files, .. } = &*sources.snapshot;
    let is_cut = files.iter().any(|file| file.skip.as_ref().is_some_and(|skip| skip.is_limit));
    if is_cut || !request.paths.is_empty() {
        return None;
    }
    let settings = serde_json::to_string(&*sources.settings).ok()?;
    let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    let program = format!("{} {:?}", program.len(), program.modified().ok()?);
    let ends = [program, settings, base.commit.clone(), head.clone().unwrap_or_default()];
    let files = files.iter().map(|file| {
        // A skipped file can still define what the change uses.
        let unread = file.skip.as_ref().and_then(|_| sources.tree.read(&file.path));
        let is_leak = secrets::is_secret_file(&file.path) && file.status != FileStatus::Untracked;
        let staged = is_leak.then(|| sources.repo.tracked_blob(&sources.snapshot, &file.path));
        digest([
            &digest(staged.and_then(Result::ok).flatten()),
            file.path.as_str(),
            file.old_path().as_str(),
            unread.as_ref().unwrap_or(&file.new).as_str(),
        ])
    });
    Some(digest(ends.into_iter().chain(files)))
}

/// Where the findings of a whole review are stored, before ranking and dismissals. It covers all
/// that the evidence and the gate depend on. `None` where the project's own commands have a say.
pub(super) fn key(fingerprint: &str, prepared: &Prepared, request: &Request) -> Option<String> {
    let Prepared { config, models, plan, rules_at, .. } = prepared;
    let is_measured = request.diff_only || request.skip_refuter;
    (config.settings.checks == CheckSettings::default() && !is_measured).then(|| {
        let asked = models.as_ref().map(|models| plan.identity(&config.settings.review, models));
        digest([fingerprint, &format!("{asked:?} {rules_at:?} {:?}", request.diagnostics)])
    })
}

pub(super) fn recall(store: &Store, key: String) -> Option<Review> {
    store.results(std::slice::from_ref(&key)).ok()?.remove(&key)
}

/// Stores a review in which nothing is left to ask. A store that fails has said so already.
pub(super) fn remember(store: &Store, key: String, review: &Review, results: usize) {
    if review.is_complete() {
        let mut review = review.clone();
        review.findings.iter_mut().for_each(|finding| finding.is_new = false);
        review.usage.reused = results as u32;
        store.put_results(&[(key, review)]).ok();
    }
}
