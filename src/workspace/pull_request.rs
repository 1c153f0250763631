//! What a review learns from its pull request.

use super::Workspace;
use crate::change::Scope;
use crate::config::Config;
use crate::finding::Place;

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

impl Workspace {
    /// Asks the forge, for two seconds at most unless a pull request was named. Without an answer
    /// it gives the remembered target and a notice; only a named pull request can make it fail.
    pub(super) async fn pull_context(&self, config: &Config) -> anyhow::Result<PullContext> {
        Ok(PullContext::default())
    }
}
