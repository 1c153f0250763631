//! What a review learns from its pull request.

use super::Workspace;
use crate::change::Scope;
use crate::config::{Config, Overrides};

#[derive(Clone, Debug, Default)]
pub struct PullContext {
    /// A revision to compare with, which settings and flags outrank.
    pub target: Option<String>,
    /// Under `--pr`, the head, which has been fetched.
    pub scope: Option<Scope>,
    /// Pairs of a label and a text: the description, the linked issue, the earlier threads.
    pub intent: Vec<(String, String)>,
    pub notices: Vec<String>,
}

/// Whether `review --pr N` should start. Each text is a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    Go,
    /// It is closed or merged: ask, unless `--include-closed` was given.
    Confirm(String),
    /// In a pipeline, it is a draft or its head has been reviewed: stop, unless `--force` was given.
    Skip(String),
}

impl Workspace {
    /// What to do before reviewing the pull request named by [`Workspace::for_pull_request`].
    pub async fn admit_pull_request(&self, overrides: &Overrides) -> anyhow::Result<Admission> {
        todo!()
    }

    /// A sentence on the forge, who the token is, and the branch's pull request. `None` when no
    /// remote is on a forge. An error names the remedy.
    pub async fn check_forge(&self, config: &Config) -> anyhow::Result<Option<String>> {
        todo!()
    }

    /// Asks the forge, for two seconds at most unless a pull request was named. Without an answer
    /// it gives the remembered target and a notice; only a named pull request can make it fail.
    pub(super) async fn pull_context(&self, config: &Config) -> anyhow::Result<PullContext> {
        Ok(PullContext::default())
    }
}
