//! What a review did not get to, so that a partial review looks partial.

use std::collections::BTreeMap;

use super::asker::Unanswered;
use crate::change::RepoPath;
use crate::finding::{CoverageStatus, Review};

#[derive(Default)]
pub struct Gaps {
    files: BTreeMap<RepoPath, Unanswered>,
    causes: Vec<Unanswered>,
}

impl Gaps {
    /// Notes a step that has no answer, and the files that it should have read.
    pub fn record<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        cause: &Unanswered,
    ) {
        for path in paths {
            if !matches!(self.files.get(path), Some(Unanswered::Failed(_))) {
                self.files.insert(path.clone(), cause.clone());
            }
        }
        if !self.causes.contains(cause) {
            self.causes.push(cause.clone());
        }
    }

    pub fn write_into(self, review: &mut Review, was_read: impl Fn(&RepoPath) -> bool) {
        for file in &mut review.coverage {
            let (status, reason) = match self.files.get(&file.path) {
                None if review.models.is_empty() && file.status != CoverageStatus::Skipped => {
                    (CoverageStatus::Skipped, "no model; only the built-in checks read it")
                }
                None => continue,
                Some(Unanswered::Capped(reason)) if was_read(&file.path) => {
                    (CoverageStatus::Truncated, &**reason)
                }
                Some(Unanswered::Capped(reason)) => (CoverageStatus::Skipped, &**reason),
                Some(cause) => (CoverageStatus::Failed, cause.reason()),
            };
            (file.status, file.reason, file.is_gap) = (status, Some(reason.to_owned()), true);
        }
        for cause in self.causes {
            match cause {
                Unanswered::Cancelled => {
                    review
                        .failures
                        .push("The review was cancelled. Review again to finish it.".into());
                }
                Unanswered::Capped(reason) => {
                    review.notices.push(format!("The review stopped: {reason}."))
                }
                Unanswered::Failed(reason) => review.failures.push(reason),
            }
        }
    }
}
